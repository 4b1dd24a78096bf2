/* Encodes a few of a graph's nodes as an ONNX model of their own, for an engine to run. */
#pragma once

#include "ir/graph/graph.h"
#include "ir/shapes/shapes.h"

struct fragment {
	GPtrArray *nodes;     /* neighbours in one block */
	GPtrArray *inputs;    /* values */
	GPtrArray *constants; /* values whose tensors the model holds */
	GPtrArray *weights;   /* values whose tensors the engine adds to it */
	GPtrArray *outputs;
	uint64_t seed;  /* for a random node that has none */
	bool optimized; /* the engine is to rewrite it as it likes */
};

struct fragment_writer;

struct fragment_writer *fragment_writer_new(const struct graph *graph, struct shapes *shapes);
void fragment_writer_free(struct fragment_writer *writer);

/*
 * A kernel's code, as ir/engines/worker/onnxruntime.h describes it; NULL on failure. It lasts until
 * the next call. Values are named by their place, so fragments that do the same are the same.
 * `culprit` is set if one node is to blame.
 */
const struct literal *fragment_code(struct fragment_writer *writer, const struct fragment *fragment,
				    const struct node **culprit, GError **err);
