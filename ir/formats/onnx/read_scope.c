/* Finds the module that a node came from, in whichever way its exporter left it. */
#include "ir/formats/onnx/reader.h"

static const struct scope *scope_from_name(struct reader *reader, const char *name, const char *end)
{
	size_t size = end - name;

	if (size != reader->scope_source->len ||
	    memcmp(name, reader->scope_source->str, size) != 0) {
		g_string_append_len(g_string_truncate(reader->scope_source, 0), name, size);
		scope_path_from_name(g_string_truncate(reader->scope_path, 0), name, end);
		reader->scope = graph_scope(reader->graph, reader->scope_path->str);
	}
	return reader->scope;
}

/* A Python list such as ['', 'layer1', 'layer1.0', 'relu']. The last item names the op itself. */
static const struct scope *scope_from_list(struct reader *reader, const char *list)
{
	g_auto(GStrv) pieces = g_strsplit(list, "'", -1);
	guint count = g_strv_length(pieces);

	/* PyTorch makes up a module for the nodes that its own passes add. */
	if (count < 5 || g_str_has_prefix(pieces[count - 4], "_empty_nn_module_stack"))
		return NULL;
	return graph_scope(reader->graph, pieces[count - 4]);
}

/* A node that an optimizer made has lost its metadata, but its weights still name the module. */
static const struct scope *scope_from_weights(struct reader *reader, const struct node *node)
{
	for (uint32_t i = 1; i < node->n_in; i++) {
		const struct value *weight = node->in[i];
		const char *dot = weight && weight->tensor ? strrchr(weight->name, '.') : NULL;

		if (dot && !strcmp(dot, ".weight")) {
			g_autofree char *path = g_strndup(weight->name, dot - weight->name);

			return graph_scope(reader->graph, path);
		}
	}
	return NULL;
}

const struct scope *read_scope(struct reader *reader, const struct node *node)
{
	const char *list = notes_property(node->notes, "pkg.torch.onnx.name_scopes");
	const char *slash = strrchr(node->name, '/');

	if (list)
		return scope_from_list(reader, list);
	return slash ? scope_from_name(reader, node->name, slash)
		     : scope_from_weights(reader, node);
}
