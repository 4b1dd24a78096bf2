#include "ir/formats/onnx/node_stream.h"

#include "ir/graph/error.h"

enum {
	BATCH_BYTES = 48 << 10,
	BATCHES = 4,
	NODES_WORTH_A_THREAD = 10000,
};

/* An empty one ends the stream. */
struct batch {
	struct arena arena;
	GPtrArray *nodes;
};

struct node_stream {
	struct batch batches[BATCHES], *current;
	GThread *thread; /* may be NULL */
	GAsyncQueue *spent, *filled;
	gint closing;

	/* While there is a thread, these are its own. */
	struct wire *wire;
	const GArray *runs;
	guint next_run;
	struct span rest;
	GError *error;
};

static void fill(struct node_stream *stream, struct batch *batch)
{
	struct wire_field field;

	arena_reset(&batch->arena);
	g_ptr_array_set_size(batch->nodes, 0);
	for (uint64_t bytes = 0; bytes < BATCH_BYTES && !stream->error;
	     bytes += span_size(field.whole)) {
		if (!span_size(stream->rest) && stream->next_run == stream->runs->len)
			return;
		if (!span_size(stream->rest))
			stream->rest = g_array_index(stream->runs, struct span, stream->next_run++);
		if (!keep_going(&stream->error) ||
		    !wire_next(stream->wire, &stream->rest, &field, &stream->error))
			return;
		Onnx__Node *node =
			unpack_node(stream->wire, field.payload, &batch->arena, &stream->error);

		if (node)
			g_ptr_array_add(batch->nodes, node);
	}
}

static gpointer fill_ahead(gpointer data)
{
	struct node_stream *stream = data;

	for (bool more = true; more;) {
		struct batch *batch = g_async_queue_pop(stream->spent);

		if (g_atomic_int_get(&stream->closing))
			break;
		fill(stream, batch);
		more = batch->nodes->len;
		g_async_queue_push(stream->filled, batch);
	}
	return NULL;
}

struct node_stream *node_stream_open(struct wire *wire, const struct node_fields *nodes)
{
	struct node_stream *stream = g_new(struct node_stream, 1);

	*stream = (struct node_stream){ .spent = g_async_queue_new(),
					.filled = g_async_queue_new(),
					.wire = wire,
					.runs = nodes->runs };
	for (int i = 0; i < BATCHES; i++) {
		stream->batches[i].nodes = g_ptr_array_new();
		g_async_queue_push(stream->spent, &stream->batches[i]);
	}
	if (nodes->count >= NODES_WORTH_A_THREAD)
		stream->thread = g_thread_try_new("unpack", fill_ahead, stream, NULL);
	return stream;
}

const GPtrArray *node_stream_next(struct node_stream *stream)
{
	if (stream->thread && stream->current)
		g_async_queue_push(stream->spent, stream->current);
	stream->current = stream->thread ? g_async_queue_pop(stream->filled) : stream->batches;
	if (!stream->thread)
		fill(stream, stream->current);
	return stream->current->nodes->len ? stream->current->nodes : NULL;
}

bool node_stream_close(struct node_stream *stream, GError **err)
{
	if (stream->thread) {
		g_atomic_int_set(&stream->closing, true);
		g_async_queue_push(stream->spent, stream->batches); /* only to wake it */
		g_thread_join(stream->thread);
	}
	bool whole = !stream->error;

	if (stream->error)
		g_propagate_error(err, stream->error);
	for (int i = 0; i < BATCHES; i++) {
		arena_clear(&stream->batches[i].arena);
		g_ptr_array_unref(stream->batches[i].nodes);
	}
	g_async_queue_unref(stream->spent);
	g_async_queue_unref(stream->filled);
	g_free(stream);
	return whole;
}
