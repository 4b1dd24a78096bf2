#include "ir/formats/onnx/reader.h"

/* The first version of the format did not say which field an attribute uses. */
static enum onnx_attr_kind guess_kind(const Onnx__Attr *proto)
{
	const bool present[ONNX_ATTR_KIND_COUNT] = {
		[ONNX_ATTR_FLOAT] = proto->has_f,       [ONNX_ATTR_INT] = proto->has_i,
		[ONNX_ATTR_STRING] = proto->has_s,      [ONNX_ATTR_TENSOR] = proto->tensor,
		[ONNX_ATTR_GRAPH] = proto->graph,       [ONNX_ATTR_FLOATS] = proto->n_floats,
		[ONNX_ATTR_INTS] = proto->n_ints,       [ONNX_ATTR_STRINGS] = proto->n_strings,
		[ONNX_ATTR_TENSORS] = proto->n_tensors, [ONNX_ATTR_GRAPHS] = proto->n_graphs,
	};

	for (int kind = 0; kind < ONNX_ATTR_KIND_COUNT; kind++)
		if (present[kind])
			return kind;
	return ONNX_ATTR_UNDEFINED;
}

/* The items of an attribute, single or listed, as the message holds them. */
struct items {
	enum attr_kind kind;
	bool is_list;
	const void *at;
	size_t count;
};

static struct items find_items(const Onnx__Attr *proto, int kind)
{
	switch (kind) {
	case ONNX_ATTR_FLOAT:
		return (struct items){ ATTR_FLOAT, false, &proto->f, 1 };
	case ONNX_ATTR_INT:
		return (struct items){ ATTR_INT, false, &proto->i, 1 };
	case ONNX_ATTR_STRING:
		return (struct items){ ATTR_STRING, false, &proto->s, 1 };
	case ONNX_ATTR_TENSOR:
		return (struct items){ ATTR_TENSOR, false, &proto->tensor, !!proto->tensor };
	case ONNX_ATTR_SPARSE_TENSOR:
		return (struct items){ ATTR_TENSOR, false, &proto->sparse_tensor,
				       !!proto->sparse_tensor };
	case ONNX_ATTR_GRAPH:
		return (struct items){ ATTR_BLOCK, false, &proto->graph, !!proto->graph };
	case ONNX_ATTR_TYPE:
		return (struct items){ ATTR_TYPE, false, &proto->type, !!proto->type };
	case ONNX_ATTR_FLOATS:
		return (struct items){ ATTR_FLOAT, true, proto->floats, proto->n_floats };
	case ONNX_ATTR_INTS:
		return (struct items){ ATTR_INT, true, proto->ints, proto->n_ints };
	case ONNX_ATTR_STRINGS:
		return (struct items){ ATTR_STRING, true, proto->strings, proto->n_strings };
	case ONNX_ATTR_TENSORS:
		return (struct items){ ATTR_TENSOR, true, proto->tensors, proto->n_tensors };
	case ONNX_ATTR_SPARSE_TENSORS:
		return (struct items){ ATTR_TENSOR, true, proto->sparse_tensors,
				       proto->n_sparse_tensors };
	case ONNX_ATTR_GRAPHS:
		return (struct items){ ATTR_BLOCK, true, proto->graphs, proto->n_graphs };
	case ONNX_ATTR_TYPES:
		return (struct items){ ATTR_TYPE, true, proto->types, proto->n_types };
	default:
		return (struct items){ ATTR_NONE };
	}
}

static const struct tensor *const *read_tensors(struct reader *reader, struct items items,
						bool sparse)
{
	const struct tensor **tensors =
		arena_new(reader->arena, const struct tensor *, items.count);

	for (size_t i = 0; i < items.count; i++)
		tensors[i] =
			sparse ? read_sparse_tensor(reader, ((Onnx__SparseTensor **)items.at)[i])
			       : read_tensor(reader, ((Onnx__Tensor **)items.at)[i]);
	return tensors;
}

static struct block *const *read_blocks(struct reader *reader, struct items items,
					struct node *owner, struct names *names)
{
	struct block **blocks = arena_new(reader->arena, struct block *, items.count);

	for (size_t i = 0; i < items.count; i++)
		blocks[i] = read_block(reader, ((Onnx__Graph **)items.at)[i], owner, names);
	return blocks;
}

static const struct type *const *read_types(struct reader *reader, struct items items)
{
	const struct type **types = arena_new(reader->arena, const struct type *, items.count);

	for (size_t i = 0; i < items.count; i++)
		types[i] = read_type(reader, ((Onnx__Type **)items.at)[i]);
	return types;
}

static const struct notes *read_attr_notes(struct reader *reader, const Onnx__Attr *proto, int kind)
{
	struct oddities oddities = { omitted_unless(proto->name, ATTRIBUTE_NAME) |
				     omitted_unless(proto->kind, ATTRIBUTE_KIND) };
	int used = proto->reference && *proto->reference ? ONNX_ATTR_UNDEFINED : kind;
	Onnx__Attr strays = ONNX__ATTR__INIT;

	if ((used == ONNX_ATTR_FLOAT && !proto->has_f) ||
	    (used == ONNX_ATTR_INT && !proto->has_i) || (used == ONNX_ATTR_STRING && !proto->has_s))
		oddities.omitted |= 1U << attr_items_field(kind);
	strays.has_f = proto->has_f && used != ONNX_ATTR_FLOAT;
	strays.f = proto->f;
	strays.has_i = proto->has_i && used != ONNX_ATTR_INT;
	strays.i = proto->i;
	strays.has_s = proto->has_s && used != ONNX_ATTR_STRING;
	strays.s = proto->s;
	strays.n_floats = used == ONNX_ATTR_FLOATS ? 0 : proto->n_floats;
	strays.floats = proto->floats;
	strays.n_ints = used == ONNX_ATTR_INTS ? 0 : proto->n_ints;
	strays.ints = proto->ints;
	strays.n_strings = used == ONNX_ATTR_STRINGS ? 0 : proto->n_strings;
	strays.strings = proto->strings;
	strays.has_kind = proto->has_kind && !proto->kind;
	strays.reference = if_blank(proto->reference);
	if (strays.has_f || strays.has_i || strays.has_s || strays.n_floats || strays.n_ints ||
	    strays.n_strings || strays.has_kind || strays.reference)
		oddities.strays = &strays.base;
	return read_notes(reader, &proto->base, proto->has_doc ? &proto->doc : NULL, NULL, 0,
			  oddities);
}

struct attr read_attr(struct reader *reader, const Onnx__Attr *proto, struct node *owner,
		      struct names *names)
{
	int kind = proto->kind ? proto->kind : (int)guess_kind(proto);
	struct items items = find_items(proto, kind);
	struct attr attr = {
		.name = arena_strdup(reader->arena, or_empty(proto->name)),
		.kind = items.kind,
		.is_list = items.is_list,
		.source_kind = kind,
		.notes = read_attr_notes(reader, proto, kind),
	};

	if (proto->reference && *proto->reference) {
		attr.reference = arena_strdup(reader->arena, proto->reference);
		return attr;
	}
	attr.count = items.count;
	switch (items.kind) {
	case ATTR_INT:
		attr.ints = arena_copy(reader->arena, items.at, items.count * sizeof(*attr.ints));
		break;
	case ATTR_FLOAT:
		attr.floats =
			arena_copy(reader->arena, items.at, items.count * sizeof(*attr.floats));
		break;
	case ATTR_STRING:
		attr.strings = read_blobs(reader, items.at, items.count);
		break;
	case ATTR_TENSOR:
		attr.tensors = read_tensors(reader, items,
					    kind == ONNX_ATTR_SPARSE_TENSOR ||
						    kind == ONNX_ATTR_SPARSE_TENSORS);
		break;
	case ATTR_BLOCK:
		attr.blocks = read_blocks(reader, items, owner, names);
		break;
	case ATTR_TYPE:
		attr.types = read_types(reader, items);
		break;
	case ATTR_LITERAL:
	case ATTR_NONE:
		break;
	}
	return attr;
}
