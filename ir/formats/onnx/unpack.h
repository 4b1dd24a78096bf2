/* Decodes ONNX messages from a file, leaving large tensor data where it is. */
#pragma once

#include "ir/formats/wire.h"
#include "onnx.pb-c.h"

struct node_fields {
	GArray *runs; /* struct span, each of fields that follow one another */
	size_t count;
};

/*
 * The model without the main graph's nodes. Those can be millions, so `nodes` gets the spans of
 * their fields, to be unpacked one at a time.
 */
Onnx__Model *unpack_model(struct wire *wire, struct arena *arena, struct node_fields *nodes,
			  GError **err);
Onnx__Node *unpack_node(struct wire *wire, struct span span, struct arena *arena, GError **err);
/* A file that holds one tensor. */
Onnx__Tensor *unpack_tensor(struct wire *wire, struct arena *arena, GError **err);
