/*
 * A node's code is a record of `op`, `overload`, the annotations of its `inputs` and `outputs`, the
 * count of `positional` inputs, its named `arguments`, and its other `attributes`.
 */
#include "ir/engines/torch_code.h"

#include "ir/graph/data_file.h"
#include "ir/graph/torch.h"

#include <unistd.h>

struct literal torch_annotation(const struct type *type)
{
	if (type && !type->spelling && type->kind == TYPE_TENSOR)
		return literal_string("Tensor");
	return literal_string(type ? type->spelling : NULL);
}

static struct literal annotations(struct value *const *values, uint32_t count, const char *absent,
				  struct arena *arena)
{
	struct literal *items = arena_new(arena, struct literal, count);

	for (uint32_t i = 0; i < count; i++)
		items[i] = values[i] ? torch_annotation(value_declared_type(values[i]))
				     : literal_string(absent);
	return literal_items(LITERAL_LIST, items, count);
}

static struct literal shim_item(const struct attr *attr, uint32_t index)
{
	switch (attr->kind) {
	case ATTR_INT:
		return literal_int(attr->ints[index]);
	case ATTR_STRING:
		return literal_bytes(attr->strings[index].data, attr->strings[index].size);
	case ATTR_TYPE:
		return torch_annotation(attr->types[index]);
	case ATTR_LITERAL:
		return *attr->literal;
	default:
		return literal_none();
	}
}

static struct literal attr_value(const struct attr *attr, struct arena *arena)
{
	if (!attr->is_list)
		return attr->count ? shim_item(attr, 0) : literal_none();
	struct literal *items = arena_new(arena, struct literal, attr->count);

	for (uint32_t i = 0; i < attr->count; i++)
		items[i] = shim_item(attr, i);
	return literal_items(LITERAL_LIST, items, attr->count);
}

static struct literal attrs_record(const struct node *node, bool arguments, struct arena *arena)
{
	struct literal *items = arena_new(arena, struct literal, 2 * (size_t)node->n_attrs);
	size_t count = 0;

	for (const struct attr *attr = node->attrs; attr < node->attrs + node->n_attrs; attr++) {
		if ((attr->kind == ATTR_LITERAL) != arguments || attr->kind == ATTR_BLOCK)
			continue;
		items[count++] = literal_string(attr->name);
		items[count++] = attr_value(attr, arena);
	}
	return literal_items(LITERAL_DICT, items, count);
}

struct literal torch_record(struct literal record, struct arena *arena)
{
	record.items = arena_copy(arena, record.items, record.count * sizeof(struct literal));
	return record;
}

struct literal torch_node_code(const struct node *node, struct arena *arena)
{
	return torch_record(
		RECORD(FIELD("op", literal_string(node->type->name)),
		       FIELD("overload", literal_string(node->type->overload)),
		       FIELD("inputs", annotations(node->in, node->n_in, "NoneType", arena)),
		       FIELD("outputs", annotations(node->out, node->n_out, NULL, arena)),
		       FIELD("positional", literal_int(torch_positional_count(node))),
		       FIELD("arguments", attrs_record(node, true, arena)),
		       FIELD("attributes", attrs_record(node, false, arena))),
		arena);
}

static bool names_class(const char *text)
{
	return text && strstr(text, "__torch__");
}

static bool needs_file(const struct literal *literal)
{
	for_each_item (item, literal)
		if (needs_file(item))
			return true;
	return literal->kind == LITERAL_OBJECT || names_class(literal_as_string(literal, NULL));
}

static bool node_needs_file(const struct node *node)
{
	for (const struct attr *attr = node->attrs; attr < node->attrs + node->n_attrs; attr++) {
		/* A call's class is only a label. */
		for (uint32_t i = 0; i < attr->count && strcmp(attr->name, "class") != 0; i++) {
			struct literal item = shim_item(attr, i);

			if (needs_file(&item))
				return true;
		}
	}
	return false;
}

static bool graph_needs_file(const struct graph *graph)
{
	for (uint32_t id = 0; id < graph->values->len; id++) {
		const struct type *type = value_declared_type(graph_value(graph, id));

		if (type && names_class(type->spelling))
			return true;
	}
	for (uint32_t id = 0; id < graph->nodes->len; id++)
		if (node_needs_file(graph_node(graph, id)))
			return true;
	return false;
}

struct literal torch_run_request(const struct graph *graph, struct arena *arena)
{
	if (strcmp(graph->format, "torchscript") != 0 || !graph_needs_file(graph))
		return literal_none();
	const struct data_file *file = graph->files->pdata[0];
	g_autofree char *path = descriptor_path(getpid(), file->fd);

	return torch_record(RECORD(FIELD("do", literal_string("attach")),
				   FIELD("file", literal_string(arena_strdup(arena, path)))),
			    arena);
}
