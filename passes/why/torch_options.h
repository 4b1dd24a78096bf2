/* The arguments of PyTorch's ops that `why` treats as ONNX's attributes. */
#pragma once

#include "ir/graph/graph.h"

/* The name of the option that this input holds, such as "stride"; NULL if it holds none. */
const char *torch_option_name(const struct node *node, uint32_t input);
/* Whether the input is a constant, or a list that is made of them on the spot. */
bool torch_option_is_constant(const struct node *node, uint32_t input);
/* Such an option says which size goes where, and is no part of any. */
bool torch_option_picks_axes(const char *name);
