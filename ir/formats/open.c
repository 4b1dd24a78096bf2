#include "ir/formats/open.h"

#include "ir/formats/onnx/onnx.h"
#include "ir/formats/sniff.h"
#include "ir/graph/build.h"
#include "ir/graph/error.h"

static bool read_model(struct graph *graph, struct data_file *file, GError **err)
{
	if (file->unavailable)
		return fail(err, "%s", file->unavailable);
	const char *stranger = sniff_stranger(file);

	return stranger ? fail(err, "%s", stranger) : onnx_read(graph, file, err);
}

struct graph *graph_open(const char *path, GError **err)
{
	g_autoptr(Graph) graph = graph_new("onnx");
	struct data_file *file = data_file_open(path);

	g_ptr_array_add(graph->files, file);
	if (read_model(graph, file, err))
		return g_steal_pointer(&graph);
	g_prefix_error(err, "%s: ", path);
	return NULL;
}
