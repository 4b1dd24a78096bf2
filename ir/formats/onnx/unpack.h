/* Decodes ONNX messages from a file, leaving large tensor data where it is. */
#pragma once

#include "ir/formats/wire.h"
#include "onnx.pb-c.h"

/*
 * The model without the main graph's nodes. Those can be millions, so `node_runs` gets the spans of
 * their fields, to be unpacked one at a time.
 */
Onnx__Model *unpack_model(struct wire *wire, struct arena *arena, GArray *node_runs, GError **err);
Onnx__Node *unpack_node(struct wire *wire, struct span span, struct arena *arena, GError **err);
/* A file that holds one tensor. */
Onnx__Tensor *unpack_tensor(struct wire *wire, struct arena *arena, GError **err);
