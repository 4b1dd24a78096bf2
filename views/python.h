/* Spells the arguments of PyTorch's ops as Python would. What is long is cut short. */
#pragma once

#include "ir/graph/torch_codes.h"

#include <jansson.h>

/*
 * `node` gives names to the inputs in it, and `argument` is its own name, which tells a dtype from
 * a number. Either may be NULL.
 */
void append_literal(GString *text, const struct literal *literal, const struct node *node,
		    const char *argument);
/* An input is {"value": NAME}, and what JSON has no form for is its text. */
json_t *literal_json(const struct literal *literal, const struct node *node, const char *argument);

/* Appends the constant that a positional argument is. False, and nothing, if it is none. */
bool append_constant_input(GString *text, const struct node *node, uint32_t place);
/* Appends the arguments in their parentheses. */
void append_call(GString *text, const struct node *node);

/* Whether all that it does is to give an input a name. */
static inline bool attr_is_input(const struct attr *attr)
{
	return attr->kind == ATTR_LITERAL && attr->literal->kind == LITERAL_INPUT;
}

/* The name of the argument that the input is, or is part of; NULL if it has none. Free it. */
char *input_argument(const struct node *node, uint32_t input);
