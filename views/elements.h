/* A tensor's elements, as text and as JSON. The tensor is in memory, or holds strings. */
#pragma once

#include "ir/graph/tensor.h"
#include "views/out.h"

/* In nested brackets. Unless `all`, many elements are rounded, and very many are elided. */
void view_elements(struct out *out, const struct tensor *tensor, bool all);
/* With the fewest digits that give the same element back, or with `rounded` at most five. */
void append_element(GString *text, const struct tensor *tensor, int64_t index, bool rounded);

/* "nan", "inf" and "-inf" are strings. */
json_t *real_json(double number);
/* A flat list. A complex number is a pair, and an integer past int64 a string. */
json_t *elements_json(const struct tensor *tensor);
