/* Lists and tuples. */
#include "ir/shapes/join.h"
#include "ir/shapes/rules/integer.h"
#include "ir/shapes/rules/torch/python.h"

static const struct fact **new_items(struct infer *cx, dim_t count)
{
	if (count < 0 || count > MAX_SEQUENCE_MEMBERS)
		return NULL;
	return infer_alloc(cx, (count + 1) * sizeof(struct fact *));
}

struct list list_of_fact(struct infer *cx, const struct fact *fact)
{
	bool of_numbers = fact->kind == TYPE_TENSOR && fact->shape.count == 1;
	struct list list = { DIM_UNKNOWN, &fact_unknown };

	if (of_numbers)
		list = (struct list){ fact->shape.at[0],
				      scalar_fact(cx, fact->dtype, ELEMENT_UNKNOWN) };
	else if (fact->kind != TYPE_TENSOR && fact->kind != TYPE_OPTIONAL)
		list = (struct list){ fact->length, fact->member ? fact->member : &fact_unknown };
	list.items = new_items(cx, list.length);
	for (dim_t i = 0; list.items && i < list.length; i++)
		list.items[i] = fact->contents  ? scalar_fact(cx, fact->dtype, fact->contents[i])
				: fact->members ? fact->members[i]
						: list.member;
	return list;
}

struct list list_of_items(struct infer *cx, const struct fact **items, dim_t count)
{
	struct list list = { count, count ? items[0] : &fact_unknown, items };

	for (dim_t i = 1; i < count; i++)
		list.member = fact_join(cx, list.member, items[i]);
	return list;
}

struct list list_concatenate(struct infer *cx, struct list head, struct list tail)
{
	if (head.length == 0 || tail.length == 0)
		return head.length ? head : tail;
	struct list both = { dim_add(head.length, tail.length),
			     fact_join(cx, head.member, tail.member) };

	both.items = head.items && tail.items ? new_items(cx, both.length) : NULL;
	for (dim_t i = 0; both.items && i < both.length; i++)
		both.items[i] = i < head.length ? head.items[i] : tail.items[i - head.length];
	return both;
}

const struct fact *list_fact(struct infer *cx, struct list list, const struct value *like)
{
	const struct type *type = like ? value_declared_type(like) : NULL;
	struct fact fact = { TYPE_SEQUENCE, .member = list.member, .length = list.length,
			     .members = list.items };

	if (!type || type->kind != TYPE_TENSOR)
		return infer_intern(cx, &fact);
	fact = fact_tensor(type->dtype, dims_of(&list.length, 1));
	if (!list.items)
		return infer_intern(cx, &fact);
	struct element *contents = infer_alloc(cx, (list.length + 1) * sizeof(*contents));

	for (dim_t i = 0; i < list.length; i++)
		contents[i] = list.items[i]->n_contents == 1 && list.items[i]->dtype == type->dtype
				      ? list.items[i]->contents[0]
				      : ELEMENT_UNKNOWN;
	fact.contents = contents;
	fact.n_contents = list.length;
	return infer_intern(cx, &fact);
}

bool list_output(struct infer *cx, struct list list)
{
	return infer_output(cx, 0, list_fact(cx, list, node_output(infer_node(cx), 0)));
}

static struct list list_at(struct infer *cx, uint32_t place)
{
	return list_of_fact(cx, python_operand(cx, place).fact);
}

static bool is_spelled(const struct value *value, const char *prefix)
{
	const struct type *type = value ? value_declared_type(value) : NULL;

	return type && type->spelling && g_str_has_prefix(type->spelling, prefix);
}

static bool is_on_dict(struct infer *cx)
{
	return infer_input(cx, 0)->kind == TYPE_MAP || is_spelled(node_input(cx->node, 0), "Dict[");
}

bool infer_pack(struct infer *cx)
{
	int count = infer_input_count(cx);
	const struct fact **items = infer_alloc(cx, (count + 1) * sizeof(*items));

	for (int i = 0; i < count; i++)
		items[i] = infer_input(cx, i);
	return list_output(cx, list_of_items(cx, items, count));
}

bool infer_unpack(struct infer *cx)
{
	struct list list = list_at(cx, 0);

	if (!infer_demand_equal(cx, list.length, infer_output_count(cx),
				"the numbers of members and of outputs"))
		return false;
	for (int i = 0; i < infer_output_count(cx); i++)
		infer_output(cx, i, list.items ? list.items[i] : list.member);
	return true;
}

/* Counts a negative index from the end. Leaves it unknown unless the list has `items`. */
static bool find_place(struct infer *cx, struct list list, dim_t *index)
{
	if (!list.items || !dim_is_const(*index)) {
		*index = DIM_UNKNOWN;
		return true;
	}
	if (*index < -list.length || *index >= list.length)
		return infer_fail(cx, "index %" PRId64 " is out of range for length %" PRId64,
				  *index, list.length);
	*index += *index < 0 ? list.length : 0;
	return true;
}

bool infer_get_item(struct infer *cx)
{
	if (is_on_dict(cx))
		return infer_dict_item(cx);
	if (infer_input(cx, 0)->kind == TYPE_OPAQUE)
		return true;
	struct list list = list_at(cx, 0);
	dim_t index = argument_int(python_operand(cx, 1), DIM_UNKNOWN);

	if (!find_place(cx, list, &index))
		return false;
	if (index == DIM_UNKNOWN && list.items && list.length)
		list = list_of_items(cx, list.items, list.length);
	return infer_output(cx, 0, index == DIM_UNKNOWN ? list.member : list.items[index]);
}

bool infer_len(struct infer *cx)
{
	const struct fact *fact = python_operand(cx, 0).fact;

	if (fact->text)
		return python_output_int(cx, strlen(fact->text));
	if (fact->kind == TYPE_TENSOR)
		return python_output_int(cx,
					 fact->shape.count > 0 ? fact->shape.at[0] : DIM_UNKNOWN);
	return fact->kind == TYPE_OPTIONAL || python_output_int(cx, fact->length);
}

bool infer_list_copy(struct infer *cx)
{
	return infer_input(cx, 0)->kind == TYPE_OPAQUE || list_output(cx, list_at(cx, 0));
}

bool infer_contains(struct infer *cx)
{
	const struct fact *whole = python_operand(cx, 0).fact;
	struct list list = list_of_fact(cx, whole->keys ? whole->keys : whole);
	dim_t found = 0;

	if (!list.items || (is_on_dict(cx) && !whole->keys && list.length))
		return true;
	for (dim_t i = 0; i < list.length; i++) {
		dim_t equal = python_equal(cx, list.items[i], python_operand(cx, 1).fact);

		found = element_binary(cx, OP_OR, DTYPE_BOOL, element_of_dim(found),
				       element_of_dim(equal))
				.dim;
	}
	return python_output_bool(cx, found);
}

/* As Python puts a slice's bound within the list. */
static dim_t clamp_bound(struct infer *cx, dim_t bound, dim_t length)
{
	if (infer_proves_le(cx, 0, bound))
		return integer_min(cx, bound, length);
	return infer_proves_le(cx, bound, -1) ? integer_max(cx, dim_add(bound, length), 0)
					      : DIM_UNKNOWN;
}

static struct list slice(struct infer *cx, struct list list, dim_t start, dim_t end, dim_t step)
{
	struct list part = { DIM_UNKNOWN, list.member };

	if (!dim_is_const(step) || step < 1)
		return part;
	start = clamp_bound(cx, start, list.length);
	end = clamp_bound(cx, end, list.length);
	part.length = integer_max(cx, dim_ceildiv(dim_sub(end, start), step), 0);
	if (!list.items || !dim_is_const(start) || !dim_is_const(part.length))
		return part;
	for (dim_t i = 0; i < part.length; i++)
		list.items[i] = list.items[start + i * step];
	return list_of_items(cx, list.items, part.length);
}

static dim_t attr_bound(struct infer *cx, const char *name)
{
	const struct literal *literal = node_literal(cx->node, name);

	return dim_const(literal ? literal_as_int(literal, DIM_UNKNOWN)
				 : attr_int(node_attr(cx->node, name), DIM_UNKNOWN));
}

bool infer_tuple_slice(struct infer *cx)
{
	return list_output(
		cx, slice(cx, list_at(cx, 0), attr_bound(cx, "beg"), attr_bound(cx, "end"), 1));
}

static struct list repeat(struct infer *cx, struct list list, dim_t times)
{
	struct list all = { dim_mul(list.length, integer_max(cx, times, 0)), list.member };

	all.items = list.items ? new_items(cx, all.length) : NULL;
	for (dim_t i = 0; all.items && i < all.length; i++)
		all.items[i] = list.items[i % list.length];
	return all;
}

bool infer_list_op(struct infer *cx)
{
	const char *name = python_op_name(cx);
	bool list_is_first = is_spelled(node_input(cx->node, 0), "List[");

	if (!strcmp(name, "add") || !strcmp(name, "add_"))
		return list_output(cx, list_concatenate(cx, list_at(cx, 0), list_at(cx, 1)));
	if (!strcmp(name, "mul") || !strcmp(name, "mul_"))
		return list_output(
			cx, repeat(cx, list_at(cx, !list_is_first),
				   argument_int(python_operand(cx, list_is_first), DIM_UNKNOWN)));
	if (!strcmp(name, "copy"))
		return list_output(cx, list_at(cx, 0));
	if (strcmp(name, "slice") != 0 || !list_is_first)
		return true;
	return list_output(cx, slice(cx, list_at(cx, 0), argument_int(python_operand(cx, 1), 0),
				     argument_int(python_operand(cx, 2), INT64_MAX),
				     argument_int(python_operand(cx, 3), 1)));
}

static struct list single(struct infer *cx, uint32_t input)
{
	const struct fact **items = new_items(cx, 1);

	items[0] = infer_input(cx, input);
	return list_of_items(cx, items, 1);
}

/* Puts `added` in the place of `removed` members, from a place that may be unknown. */
static struct list splice(struct infer *cx, struct list list, dim_t place, int removed,
			  struct list added)
{
	if (place == DIM_UNKNOWN)
		return list_concatenate(
			cx, (struct list){ dim_sub(list.length, removed), list.member }, added);
	struct list tail =
		list_of_items(cx, list.items + place + removed, list.length - place - removed);

	return list_concatenate(
		cx, list_concatenate(cx, list_of_items(cx, list.items, place), added), tail);
}

bool infer_list_change(struct infer *cx)
{
	if (is_on_dict(cx))
		return infer_dict_change(cx);
	struct list list = list_at(cx, 0), nothing = list_of_items(cx, new_items(cx, 0), 0);
	dim_t index = argument_int(python_operand(cx, 1), -1);
	enum op op = cx->node->op;

	if (op == OP_PRIM_APPEND || op == OP_PRIM_EXTEND) {
		list = list_concatenate(cx, list,
					op == OP_PRIM_APPEND ? single(cx, 1) : list_at(cx, 1));
	} else if (op == OP_PRIM_INSERT) {
		index = clamp_bound(cx, index, list.length);
		list = splice(cx, list, list.items && dim_is_const(index) ? index : DIM_UNKNOWN, 0,
			      single(cx, 2));
	} else if (op == OP_PRIM_SET_ITEM || op == OP_PRIM_POP) {
		if (!find_place(cx, list, &index))
			return false;
		if (op == OP_PRIM_POP)
			infer_output(cx, 0, index == DIM_UNKNOWN ? list.member : list.items[index]);
		list = splice(cx, list, index, 1, op == OP_PRIM_POP ? nothing : single(cx, 2));
	} else if (!strcmp(python_op_name(cx), "reverse")) {
		for (dim_t i = 0; list.items && i < list.length / 2; i++) {
			const struct fact *item = list.items[i];

			list.items[i] = list.items[list.length - 1 - i];
			list.items[list.length - 1 - i] = item;
		}
	} else {
		list = (struct list){ strcmp(python_op_name(cx), "clear") ? DIM_UNKNOWN : 0,
				      list.member };
	}
	cx->changed = list_fact(cx, list, cx->node->in[0]);
	return (op != OP_PRIM_APPEND && op != OP_PRIM_SET_ITEM) || infer_output(cx, 0, cx->changed);
}
