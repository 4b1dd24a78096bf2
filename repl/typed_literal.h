/* Arguments of PyTorch's ops as people type them: None, True, 1e-5, [batch, -1], float16, tanh. */
#pragma once

#include "ir/graph/graph.h"

struct literal_request {
	struct graph *graph;
	const char *argument; /* its name, which says whether it is a dtype or a device; or NULL */
	/*
	 * The type that it had, as "List[float]"; NULL for a new one. Quotes do not reach us, so
	 * this also tells a string from the name of a value. %ID is always a value.
	 */
	const char *annotation;
	GPtrArray *values; /* gets what its LITERAL_INPUTs stand for; NULL allows none */
};

/* The literal is made in the graph's arena. */
bool typed_literal(const struct literal_request *request, const char *text, struct literal *literal,
		   GError **err);
