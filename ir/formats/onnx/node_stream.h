/*
 * Unpacks the main graph's nodes in batches. For a large graph a second thread does so while the
 * reader builds the graph from the batch before, which saves about a fifth of the time.
 */
#pragma once

#include "ir/formats/onnx/unpack.h"

/* The stream has the wire to itself until it is closed. */
struct node_stream *node_stream_open(struct wire *wire, const struct node_fields *nodes);
/* Of Onnx__Node, valid until the next call. NULL at the end, and after a failure. */
const GPtrArray *node_stream_next(struct node_stream *stream);
/* False if a node could not be unpacked. */
bool node_stream_close(struct node_stream *stream, GError **err);
