/* Finds what is wrong with a graph's structure, in the model and in its functions. */
#pragma once

#include "ir/graph/problem.h"

/* Dangling names, names defined twice, cycles, unknown ops, and missing or defective tensors. */
void graph_verify(const struct graph *graph, struct problems *problems);
/* Whether its op is unknown to us, and is not PyTorch's or torchvision's, which libtorch runs. */
bool node_is_unheard_of(const struct node *node);
