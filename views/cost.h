#pragma once

#include "passes/cost.h"
#include "views/out.h"

/* `depth` is the number of levels of scopes to show; 0 picks one that suits a screen. */
void view_cost(struct out *out, const struct cost *cost, uint64_t depth);

/* A number past 64 bits is a string of digits, like a formula. */
json_t *amount_json(const struct amount *amount);
json_t *sampled_json(double number);
/* The sizes that formulas are sampled at. */
json_t *sample_json(const struct cost *cost);
void print_sample(struct out *out, const struct cost *cost);
