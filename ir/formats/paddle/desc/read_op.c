/* Ops and their attributes. */
#include "ir/formats/paddle/desc/reader.h"

static struct literal read_scalar(const Paddle__Scalar *scalar)
{
	switch (scalar ? scalar->kind : 0) {
	case SCALAR_BOOL:
		return literal_bool(scalar->truth);
	case SCALAR_LONG:
		return literal_int(scalar->integer);
	case SCALAR_DOUBLE:
		return literal_float(scalar->real);
	case SCALAR_COMPLEX:
		return (struct literal){ LITERAL_COMPLEX,
					 .number = { scalar->pair ? scalar->pair->real : 0,
						     scalar->pair ? scalar->pair->imaginary : 0 } };
	default:
		return literal_none();
	}
}

static struct literal read_literal(struct arena *arena, const Paddle__Attr *proto)
{
	if (proto->kind == DESC_BOOL)
		return literal_bool(proto->truth);
	if (proto->kind == DESC_DOUBLE)
		return literal_float(proto->wide_real);
	if (proto->kind == DESC_SCALAR)
		return read_scalar(proto->scalar);
	size_t count = proto->kind == DESC_BOOLS     ? proto->n_truths
		       : proto->kind == DESC_DOUBLES ? proto->n_wide_reals
						     : proto->n_scalars;
	struct literal *items = arena_new(arena, struct literal, count);

	for (size_t i = 0; i < count; i++)
		items[i] = proto->kind == DESC_BOOLS     ? literal_bool(proto->truths[i])
			   : proto->kind == DESC_DOUBLES ? literal_float(proto->wide_reals[i])
							 : read_scalar(proto->scalars[i]);
	return literal_items(LITERAL_LIST, items, count);
}

static struct attr of_ints(struct arena *arena, const int32_t *numbers, size_t count)
{
	int64_t *wide = arena_new(arena, int64_t, count);

	for (size_t i = 0; i < count; i++)
		wide[i] = numbers[i];
	return (struct attr){ .kind = ATTR_INT, .count = count, .ints = wide };
}

static struct attr of_longs(struct arena *arena, const int64_t *numbers, size_t count)
{
	return (struct attr){ .kind = ATTR_INT,
			      .count = count,
			      .ints = arena_copy(arena, numbers, count * sizeof(*numbers)) };
}

static struct attr of_floats(struct arena *arena, const float *numbers, size_t count)
{
	return (struct attr){ .kind = ATTR_FLOAT,
			      .count = count,
			      .floats = arena_copy(arena, numbers, count * sizeof(*numbers)) };
}

static struct attr of_texts(struct arena *arena, const ProtobufCBinaryData *texts, size_t count)
{
	struct blob *blobs = arena_new(arena, struct blob, count);

	for (size_t i = 0; i < count; i++)
		blobs[i] = (struct blob){ arena_copy(arena, texts[i].data, texts[i].len),
					  texts[i].len };
	return (struct attr){ .kind = ATTR_STRING, .count = count, .strings = blobs };
}

/* ATTR_NONE for blocks, variables and kinds that we do not know. */
static struct attr read_items(struct arena *arena, const Paddle__Attr *proto)
{
	struct literal literal;

	switch (proto->kind) {
	case DESC_INT:
		return of_ints(arena, &proto->integer, 1);
	case DESC_INTS:
		return of_ints(arena, proto->integers, proto->n_integers);
	case DESC_LONG:
		return of_longs(arena, &proto->wide_integer, 1);
	case DESC_LONGS:
		return of_longs(arena, proto->wide_integers, proto->n_wide_integers);
	case DESC_FLOAT:
		return of_floats(arena, &proto->real, 1);
	case DESC_FLOATS:
		return of_floats(arena, proto->reals, proto->n_reals);
	case DESC_STRING:
		return of_texts(arena, &proto->text, 1);
	case DESC_STRINGS:
		return of_texts(arena, proto->texts, proto->n_texts);
	case DESC_BOOL:
	case DESC_BOOLS:
	case DESC_DOUBLE:
	case DESC_DOUBLES:
	case DESC_SCALAR:
	case DESC_SCALARS:
		literal = read_literal(arena, proto);
		return (struct attr){ .kind = ATTR_LITERAL,
				      .count = 1,
				      .literal = arena_copy(arena, &literal, sizeof(literal)) };
	default:
		return (struct attr){ 0 };
	}
}

struct attr *desc_read_attrs(struct desc_reader *reader, const Paddle__Op *op, struct node *node,
			     uint32_t extra)
{
	struct arena *arena = &reader->graph->arena;
	size_t room = extra;

	for (size_t i = 0; i < op->n_attrs; i++)
		room += !desc_is_bookkeeping(text_or_empty(op->attrs[i]->name));
	struct attr *attrs = arena_new(arena, struct attr, room);

	for (size_t i = 0; i < op->n_attrs; i++) {
		const Paddle__Attr *proto = op->attrs[i];
		const char *name = text_or_empty(proto->name);

		if (desc_is_bookkeeping(name))
			continue;
		struct attr attr = read_items(arena, proto);

		if (!attr.kind)
			continue;
		attr.name = arena_strdup(arena, name);
		attr.source_kind = proto->kind + 1;
		attr.is_list = proto->kind == DESC_INTS || proto->kind == DESC_LONGS ||
			       proto->kind == DESC_FLOATS || proto->kind == DESC_STRINGS;
		attrs[node->n_attrs++] = attr;
	}
	node->attrs = attrs;
	return attrs;
}

static struct slot_names slot_names_of(struct arena *arena, struct operands operands)
{
	const char **names = arena_new(arena, const char *, operands.count);

	for (uint32_t i = 0; i < operands.count; i++)
		names[i] = operands.at[i].slot;
	return (struct slot_names){ operands.count, names };
}

struct node *desc_add_node(struct desc_reader *reader, struct desc_block *in,
			   const struct desc_op *op, struct operands inputs,
			   struct operands outputs, enum op kind)
{
	struct graph *graph = reader->graph;
	struct op_slots slots = { slot_names_of(&reader->scratch, inputs),
				  slot_names_of(&reader->scratch, outputs) };
	struct value **read = arena_new(&reader->scratch, struct value *, inputs.count);

	/* First, since this may add nodes. */
	for (uint32_t i = 0; i < inputs.count; i++)
		if (inputs.at[i].variable)
			read[i] = desc_value_of(reader, in, inputs.at[i].variable);
	const struct op_type *type =
		paddle_op_type(graph, DOMAIN_PADDLE, text_or_empty(op->proto->type), slots, kind);
	struct node *node = graph_new_node(graph, type, "", inputs.count, outputs.count);

	block_link_node(in->block, node, NULL);
	graph->n_live_nodes++;
	for (uint32_t i = 0; i < inputs.count; i++) {
		node->in[i] = read[i];
		node_link_input(node, i);
	}
	desc_read_origin(graph, op, node);
	return node;
}

static struct operands without_unread_spares(struct operands outputs)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < outputs.count; i++)
		if (!outputs.at[i].is_spare || outputs.at[i].variable->n_reads)
			outputs.at[kept++] = outputs.at[i];
	return (struct operands){ kept, outputs.at };
}

static void read_plain(struct desc_reader *reader, struct desc_block *in, const struct desc_op *op)
{
	struct operands outputs = without_unread_spares(op->outputs);
	struct node *node = desc_add_node(reader, in, op, op->inputs, outputs, OP_UNKNOWN);

	desc_read_other_blocks(reader, op, node, desc_read_attrs(reader, op->proto, node, 0));
	for (uint32_t i = 0; i < outputs.count; i++)
		desc_set_output(reader, node, i, outputs.at[i].variable);
}

static void add_port(GArray *ports, const struct desc_op *op, struct value *value)
{
	const Paddle__Attr *column = desc_find_attr(op->proto, "col");
	struct port port = { column ? column->integer : ports->len, value };

	g_array_append_val(ports, port);
}

void desc_read_ops(struct desc_reader *reader, struct desc_block *block)
{
	for (size_t i = 0; i < block->proto->n_ops && desc_goes_on(reader); i++) {
		const struct desc_op *op = &block->ops[i];

		switch (op->form) {
		case FORM_FEED:
			add_port(reader->feeds, op,
				 desc_new_version(reader, op->outputs.at->variable, VALUE_INPUT,
						  block->block));
			break;
		case FORM_FETCH:
			add_port(reader->fetches, op,
				 desc_value_of(reader, block, op->inputs.at->variable));
			break;
		case FORM_LOOP:
			desc_read_loop(reader, block, op);
			break;
		case FORM_BRANCH:
			desc_read_branch(reader, block, op);
			break;
		case FORM_ENGINE:
			desc_read_engine(reader, block, op);
			break;
		case FORM_PLAIN:
			if (!desc_read_choice_of_arrays(reader, block, op))
				read_plain(reader, block, op);
		}
	}
}
