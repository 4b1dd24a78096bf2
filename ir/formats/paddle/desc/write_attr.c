/* Attributes. Paddle wants each in the kind that it had in the file. */
#include "ir/formats/paddle/desc/writer.h"

static Paddle__Attr *find_or_add(struct desc_writer *writer, Paddle__Op *op, const char *name)
{
	Paddle__Attr *attr = (Paddle__Attr *)desc_find_attr(op, name);

	if (attr)
		return attr;
	Paddle__Attr **attrs = arena_new(&writer->arena, Paddle__Attr *, op->n_attrs + 1);

	for (size_t i = 0; i < op->n_attrs; i++)
		attrs[i] = op->attrs[i];
	op->attrs = attrs;
	return attrs[op->n_attrs++] = arena_new(&writer->arena, Paddle__Attr, 1);
}

Paddle__Attr *desc_set_attr(struct desc_writer *writer, Paddle__Op *op, const char *name,
			    enum desc_attr_kind kind)
{
	Paddle__Attr *attr = find_or_add(writer, op, name);
	ProtobufCMessage old = attr->base;

	paddle__attr__init(attr);
	if (old.descriptor)
		attr->base = old;
	attr->name = (char *)name;
	attr->has_kind = true;
	attr->kind = kind;
	return attr;
}

void desc_set_int(struct desc_writer *writer, Paddle__Op *op, const char *name, int32_t number)
{
	Paddle__Attr *attr = desc_set_attr(writer, op, name, DESC_INT);

	attr->has_integer = true;
	attr->integer = number;
}

void desc_set_bool(struct desc_writer *writer, Paddle__Op *op, const char *name, bool truth)
{
	Paddle__Attr *attr = desc_set_attr(writer, op, name, DESC_BOOL);

	attr->has_truth = true;
	attr->truth = truth;
}

void desc_set_block(struct desc_writer *writer, Paddle__Op *op, const char *name,
		    const struct out_block *block)
{
	Paddle__Attr *attr = desc_set_attr(writer, op, name, DESC_BLOCK);

	attr->has_block = true;
	attr->block = (int32_t)block->index;
}

/* An attribute of any kind, as literals. */
struct items {
	bool is_list;
	uint32_t count;
	const struct literal *at;
};

static struct items items_of(struct arena *arena, const struct attr *attr)
{
	if (attr->kind == ATTR_LITERAL)
		return literal_has_items(attr->literal)
			       ? (struct items){ true, attr->literal->count, attr->literal->items }
			       : (struct items){ false, 1, attr->literal };
	struct literal *items = arena_new(arena, struct literal, attr->count);

	for (uint32_t i = 0; i < attr->count; i++)
		items[i] = attr->kind == ATTR_INT     ? literal_int(attr->ints[i])
			   : attr->kind == ATTR_FLOAT ? literal_float(attr->floats[i])
			   : attr->kind == ATTR_STRING
				   ? literal_bytes(attr->strings[i].data, attr->strings[i].size)
				   : literal_none();
	return (struct items){ attr->is_list || attr->count != 1, attr->count, items };
}

/* Each kind of one item with that of a list, from the narrowest to the widest. */
static const enum desc_attr_kind kinds[][2] = {
	{ DESC_BOOL, DESC_BOOLS },     { DESC_INT, DESC_INTS },       { DESC_LONG, DESC_LONGS },
	{ DESC_FLOAT, DESC_FLOATS },   { DESC_DOUBLE, DESC_DOUBLES }, { DESC_STRING, DESC_STRINGS },
	{ DESC_SCALAR, DESC_SCALARS },
};

static bool item_fits(const struct literal *item, enum desc_attr_kind kind, bool is_asked_for)
{
	bool is_integer = item->kind == LITERAL_INT || item->kind == LITERAL_BOOL;

	switch (kind) {
	case DESC_BOOL:
		return item->kind == LITERAL_BOOL ||
		       (is_asked_for && is_integer && (uint64_t)item->integer <= 1);
	case DESC_INT:
		return is_integer && item->integer == (int32_t)item->integer;
	case DESC_LONG:
		return is_integer;
	case DESC_STRING:
		return item->kind == LITERAL_STRING;
	case DESC_SCALAR:
		return is_integer || item->kind == LITERAL_FLOAT || item->kind == LITERAL_COMPLEX;
	default:
		return is_integer || item->kind == LITERAL_FLOAT;
	}
}

static bool all_fit(struct items items, enum desc_attr_kind kind, bool is_asked_for)
{
	for (uint32_t i = 0; i < items.count; i++)
		if (!item_fits(&items.at[i], kind, is_asked_for))
			return false;
	return true;
}

/* The kind that is asked for if it can hold them, or else the narrowest; -1 if there is none. */
static int choose_kind(struct items items, int asked_for)
{
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (((int)kinds[i][1] == asked_for ||
		     ((int)kinds[i][0] == asked_for && !items.is_list)) &&
		    all_fit(items, kinds[i][0], true))
			return asked_for;
	for (size_t i = !items.count; i < G_N_ELEMENTS(kinds); i++)
		if (all_fit(items, kinds[i][0], false))
			return kinds[i][items.is_list];
	return -1;
}

static double real_of(const struct literal *item)
{
	return item->kind == LITERAL_FLOAT ? item->number.real : (double)item->integer;
}

static ProtobufCBinaryData text_of(const struct literal *item)
{
	return (ProtobufCBinaryData){ item->text.size, (uint8_t *)item->text.data };
}

static Paddle__Scalar *scalar_of(struct arena *arena, const struct literal *item)
{
	Paddle__Scalar scalar = PADDLE__SCALAR__INIT;
	Paddle__Complex pair = PADDLE__COMPLEX__INIT;

	scalar.has_kind = true;
	if ((scalar.has_truth = item->kind == LITERAL_BOOL)) {
		scalar.kind = SCALAR_BOOL;
		scalar.truth = item->integer != 0;
	} else if ((scalar.has_integer = item->kind == LITERAL_INT)) {
		scalar.kind = SCALAR_LONG;
		scalar.integer = item->integer;
	} else if ((scalar.has_real = item->kind == LITERAL_FLOAT)) {
		scalar.kind = SCALAR_DOUBLE;
		scalar.real = item->number.real;
	} else {
		pair.has_real = pair.has_imaginary = true;
		pair.real = item->number.real;
		pair.imaginary = item->number.imaginary;
		scalar.kind = SCALAR_COMPLEX;
		scalar.pair = arena_copy(arena, &pair, sizeof(pair));
	}
	return arena_copy(arena, &scalar, sizeof(scalar));
}

#define SET_ONE(field, expression)                                                                 \
	proto->has_##field = true;                                                                 \
	proto->field = expression;                                                                 \
	break
#define SET_ALL(field, expression)                                                                 \
	proto->n_##field = items.count;                                                            \
	proto->field = arena_alloc(arena, items.count * sizeof(__typeof__(*proto->field)));        \
	for (uint32_t i = 0; i < items.count; i++, item++)                                         \
		proto->field[i] = expression;                                                      \
	break

static void set_items(struct arena *arena, Paddle__Attr *proto, struct items items)
{
	const struct literal *item = items.at;

	switch (proto->kind) {
	case DESC_BOOL:
		SET_ONE(truth, item->integer != 0);
	case DESC_BOOLS:
		SET_ALL(truths, item->integer != 0);
	case DESC_INT:
		SET_ONE(integer, (int32_t)item->integer);
	case DESC_INTS:
		SET_ALL(integers, (int32_t)item->integer);
	case DESC_LONG:
		SET_ONE(wide_integer, item->integer);
	case DESC_LONGS:
		SET_ALL(wide_integers, item->integer);
	case DESC_FLOAT:
		SET_ONE(real, (float)real_of(item));
	case DESC_FLOATS:
		SET_ALL(reals, (float)real_of(item));
	case DESC_DOUBLE:
		SET_ONE(wide_real, real_of(item));
	case DESC_DOUBLES:
		SET_ALL(wide_reals, real_of(item));
	case DESC_STRING:
		SET_ONE(text, text_of(item));
	case DESC_STRINGS:
		SET_ALL(texts, text_of(item));
	case DESC_SCALARS:
		SET_ALL(scalars, scalar_of(arena, item));
	default:
		proto->scalar = scalar_of(arena, item);
	}
}

/* Whether the node has no say in it. */
static bool is_kept(const Paddle__Attr *old, const struct node *node)
{
	const char *name = text_or_empty(old->name);

	if (desc_is_bookkeeping(name) || node_attr(node, name))
		return true;
	/* The node's inputs say whether these are still there. */
	for (uint32_t i = 0; i < node->n_in; i++)
		if (node->in[i] && !strcmp(node_input_slot(node, i), name))
			return true;
	return old->kind == DESC_BLOCK || old->kind == DESC_BLOCKS ||
	       (old->kind == DESC_VARIABLES && !old->n_variables) ||
	       (uint32_t)old->kind >= DESC_ATTR_KINDS;
}

void desc_write_attrs(struct desc_writer *writer, const struct node *node, Paddle__Op *op)
{
	size_t kept = 0;

	for (size_t i = 0; i < op->n_attrs; i++)
		if (is_kept(op->attrs[i], node))
			op->attrs[kept++] = op->attrs[i];
	op->n_attrs = kept;
	for (const struct attr *attr = node->attrs; attr && attr < node->attrs + node->n_attrs;
	     attr++) {
		if (attr->kind == ATTR_BLOCK)
			continue;
		const Paddle__Attr *old = desc_find_attr(op, attr->name);
		struct items items = items_of(&writer->arena, attr);
		int kind = choose_kind(items, old ? old->kind : attr->source_kind - 1);

		if (kind < 0)
			desc_cannot_write(writer, node,
					  arena_printf(&writer->arena,
						       "Paddle has no attribute such as its %s",
						       attr->name));
		else
			set_items(&writer->arena, desc_set_attr(writer, op, attr->name, kind),
				  items);
	}
}
