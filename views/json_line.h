/*
 * The part of out.c for an answer with so many small parts that a tree of them would take most of
 * the time.
 */
#pragma once

#include "views/out.h"

#include <stdint.h>

/* These begin the next member of the object or the list that is open, and give `line`. */
GString *json_key(GString *line, const char *key);
GString *json_item(GString *line);
/* Takes the value. */
void json_put(GString *line, json_t *value);
/* As json_text. */
void json_put_text(GString *line, const char *text);
void json_put_count(GString *line, uint64_t count);
/* Writes the finished object as the command's answer. */
void out_json_line(struct out *out, GString *line);
