/* What views, edits and passes ask of a node of a Paddle program. Each takes any node. */
#pragma once

#include "ir/graph/paddle.h"

/* As PIR's full and a ProgramDesc's fill_constant, whose attributes give their result. */
bool node_is_paddle_constant(const struct node *node);
/* An op without results, such as an assertion, which is there only for its effect. */
bool node_is_paddle_effect(const struct node *node);
/* A dropout that is not in test mode. */
bool paddle_drops_out(const struct node *node);

/* The first input in the slot; NULL if there is none. */
struct value *node_slot_input(const struct node *node, const char *slot);

/* It tells a kernel or a device how to work, and has no bearing on the result. */
bool paddle_attr_is_noise(const struct node *node, const struct attr *attr);
/* Whether an attribute of this name holds an element type: a number, or in PIR a name. */
bool paddle_attr_names_dtype(const char *name);
