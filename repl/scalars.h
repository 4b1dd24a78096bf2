/* Single words as people type them. Each gives false unless the whole word is of its kind. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* true or false, in any case. */
bool parse_truth(const char *word, bool *truth);
/* Also nan and inf. */
bool parse_real(const char *word, double *number);
/* 4096, 64k or 1.5MB, where each prefix is `base` times the one before; in 4GiB, 1024 times. */
bool parse_bytes(const char *word, int base, int64_t *bytes);
/* input0, input1 and so on. */
bool parse_input_number(const char *word, uint32_t *index);
