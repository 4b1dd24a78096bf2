/* Changes that keep an input well formed, so that it gets past the parser and into our own code. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Each is false, and changes nothing, if the input is not of its kind. */
bool mutate_protobuf(GByteArray *input, GRand *random);
bool mutate_json(GByteArray *input, GRand *random);
bool mutate_words(GByteArray *input, GRand *random);
/* libFuzzer's own, which takes any bytes. */
bool mutate_bytes(GByteArray *input, GRand *random);
