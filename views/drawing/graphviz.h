/* A picture as a Graphviz graph, with its colours and fonts. */
#pragma once

#include "views/drawing/picture.h"

#include <cgraph.h>

/* Box N is the node "nN", and cluster N the subgraph "cluster_N". Free it with agclose. */
Agraph_t *picture_to_graphviz(const struct picture *picture, bool with_clusters);
