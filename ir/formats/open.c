#include "ir/formats/open.h"

#include "ir/engines/locate.h"
#include "ir/formats/onnx/onnx.h"
#include "ir/formats/paddle/desc/desc.h"
#include "ir/formats/paddle/folder.h"
#include "ir/formats/pir/pir.h"
#include "ir/formats/pt2/pt2.h"
#include "ir/formats/sniff.h"
#include "ir/formats/torchscript/torchscript.h"
#include "ir/graph/build.h"
#include "ir/graph/error.h"
#include "ir/graph/paddle.h"

static bool uses_torchvision(const struct graph *graph)
{
	for (guint id = 0; id < graph->nodes->len; id++)
		if (g_str_has_prefix(graph_node(graph, id)->type->name, "torchvision::"))
			return true;
	return false;
}

/* A .pt2 opens without its operators, but cannot run. A second copy of them would not load. */
static void supply_torchvision(const struct graph *graph, struct engines *engines)
{
	if (!engines || !uses_torchvision(graph))
		return;
	for (guint i = 0; i < engines->settings.libraries->len; i++)
		if (strstr(engines->settings.libraries->pdata[i], "torchvision"))
			return;
	if (settings_add_torchvision(&engines->settings))
		engines_stop(engines);
}

static bool read_model(struct graph *graph, struct data_file *file, struct open_options options,
		       GError **err)
{
	enum format format;

	if (file->unavailable)
		return fail(err, "%s", file->unavailable);
	if (!sniff_format(file, &format, err))
		return false;
	if (options.method && format != FORMAT_TORCHSCRIPT)
		return fail(err, "only a TorchScript module has methods to choose from");
	if (options.weights && format != FORMAT_PADDLE && format != FORMAT_PIR)
		return fail(err, "only a Paddle program can be given a file of weights");
	switch (format) {
	case FORMAT_TORCHSCRIPT:
		graph->format = "torchscript";
		return torchscript_read(graph, file, options, err);
	case FORMAT_PT2:
		graph->format = "pt2";
		if (!pt2_read(graph, file, err))
			return false;
		supply_torchvision(graph, options.engines);
		return true;
	case FORMAT_PADDLE:
		return desc_read(graph, file, options.weights, err);
	case FORMAT_PIR:
		graph->format = FORMAT_NAME_PIR;
		return pir_read(graph, file, options.weights, err);
	default:
		return onnx_read(graph, file, err);
	}
}

struct graph *graph_open(const char *path, struct open_options options, GError **err)
{
	g_autoptr(Graph) graph = graph_new("onnx");
	g_autofree char *model = g_file_test(path, G_FILE_TEST_IS_DIR)
					 ? paddle_program_in(path, err)
					 : g_strdup(path);

	if (model) {
		g_ptr_array_add(graph->files, data_file_open(model));
		if (read_model(graph, graph->files->pdata[0], options, err))
			return g_steal_pointer(&graph);
	}
	g_prefix_error(err, "%s: ", model ? model : path);
	return NULL;
}
