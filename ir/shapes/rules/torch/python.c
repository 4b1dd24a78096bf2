/* Arithmetic and comparisons on Python's numbers. */
#include "ir/shapes/rules/torch/python.h"

#include "ir/shapes/rules/contents.h"
#include "ir/shapes/rules/integer.h"

uint32_t python_operand_count(const struct infer *cx)
{
	const struct node *node = infer_node(cx);
	uint32_t count = torch_positional_count(node);

	for (uint32_t i = 0; i < node->n_attrs; i++)
		count += node->attrs[i].kind == ATTR_LITERAL;
	return count;
}

struct argument python_operand(struct infer *cx, uint32_t place)
{
	const struct node *node = infer_node(cx);
	uint32_t next = torch_positional_count(node);

	if (place < next)
		return argument_of_input(cx, place);
	for (uint32_t i = 0; i < node->n_attrs; i++)
		if (node->attrs[i].kind == ATTR_LITERAL && next++ == place)
			return argument_of_literal(cx, node->attrs[i].literal);
	return argument_of_input(cx, node->n_in);
}

const char *python_op_name(const struct infer *cx)
{
	const char *name = infer_node(cx)->type->name, *colon = strrchr(name, ':');

	return colon ? colon + 1 : name;
}

bool python_output_int(struct infer *cx, dim_t number)
{
	return infer_output(cx, 0, scalar_fact(cx, DTYPE_INT64, element_of_dim(number)));
}

bool python_output_bool(struct infer *cx, dim_t truth)
{
	return infer_output(cx, 0, scalar_fact(cx, DTYPE_BOOL, element_of_dim(truth)));
}

struct number {
	enum dtype dtype; /* unknown for anything but a bool, an int or a float */
	struct element is;
};

static struct number number_of(const struct fact *fact)
{
	bool is_plain = fact->dtype == DTYPE_BOOL || fact->dtype == DTYPE_INT64 ||
			fact->dtype == DTYPE_FLOAT64;

	if (fact->kind != TYPE_TENSOR || fact->shape.count || !is_plain)
		return (struct number){ DTYPE_UNKNOWN, ELEMENT_UNKNOWN };
	return (struct number){ fact->dtype, contents_only(fact) };
}

static struct element as(struct infer *cx, enum dtype dtype, struct number number)
{
	return number.dtype && dtype ? element_cast(cx, number.dtype, dtype, number.is)
				     : ELEMENT_UNKNOWN;
}

static enum dtype common_dtype(struct number a, struct number b)
{
	if (!a.dtype || !b.dtype)
		return DTYPE_UNKNOWN;
	return a.dtype == DTYPE_FLOAT64 || b.dtype == DTYPE_FLOAT64 ? DTYPE_FLOAT64 : DTYPE_INT64;
}

static struct number apply(struct infer *cx, enum op op, enum dtype dtype, struct number a,
			   struct number b)
{
	return (struct number){ dtype,
				element_binary(cx, op, dtype, as(cx, dtype, a), as(cx, dtype, b)) };
}

static struct number truth_of(dim_t truth)
{
	return (struct number){ DTYPE_BOOL, element_of_dim(truth) };
}

static dim_t both(struct infer *cx, dim_t a, dim_t b)
{
	return element_binary(cx, OP_AND, DTYPE_BOOL, element_of_dim(a), element_of_dim(b)).dim;
}

static bool is_list(const struct fact *fact)
{
	return fact->kind == TYPE_SEQUENCE || (fact->kind == TYPE_TENSOR && fact->shape.count == 1);
}

dim_t python_equal(struct infer *cx, const struct fact *a, const struct fact *b)
{
	struct number x = number_of(a), y = number_of(b);

	if (a->text && b->text)
		return a->text == b->text;
	if (x.dtype && y.dtype)
		return apply(cx, OP_EQUAL, common_dtype(x, y), x, y).is.dim;
	if (a->kind != TYPE_TENSOR || b->kind != TYPE_TENSOR || !is_list(a) || !is_list(b))
		return DIM_UNKNOWN;
	struct list left = list_of_fact(cx, a), right = list_of_fact(cx, b);
	dim_t equal = integer_equal(cx, left.length, right.length);

	if (equal != 1 || !left.items || !right.items)
		return equal ? DIM_UNKNOWN : 0;
	for (dim_t i = 0; i < left.length; i++)
		equal = both(cx, equal, python_equal(cx, left.items[i], right.items[i]));
	return equal;
}

static enum op op_named(const char *name)
{
	static const struct {
		const char *name;
		enum op op;
	} ops[] = {
		{ "add", OP_ADD },      { "sym_sum", OP_ADD },      { "sum", OP_ADD },
		{ "sub", OP_SUB },      { "mul", OP_MUL },          { "div", OP_DIV },
		{ "truediv", OP_DIV },  { "mod", OP_MOD },          { "remainder", OP_MOD },
		{ "pow", OP_POW },      { "min", OP_MIN },          { "sym_min", OP_MIN },
		{ "max", OP_MAX },      { "sym_max", OP_MAX },      { "lt", OP_LESS },
		{ "gt", OP_GREATER },   { "le", OP_LESS_OR_EQUAL }, { "ge", OP_GREATER_OR_EQUAL },
		{ "and_", OP_AND },     { "__and__", OP_AND },      { "or_", OP_OR },
		{ "__or__", OP_OR },    { "__xor__", OP_XOR },      { "not_", OP_NOT },
		{ "__not__", OP_NOT },  { "sym_not", OP_NOT },      { "neg", OP_NEG },
		{ "abs", OP_ABS },      { "floor", OP_FLOOR },      { "ceil", OP_CEIL },
		{ "sqrt", OP_SQRT },    { "sym_sqrt", OP_SQRT },    { "_sym_sqrt", OP_SQRT },
		{ "pos", OP_IDENTITY },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(ops); i++)
		if (!strcmp(ops[i].name, name))
			return ops[i].op;
	return OP_UNKNOWN;
}

static const struct number no_number = { DTYPE_UNKNOWN, { .dim = DIM_UNKNOWN, .divisor = 1 } };

static struct number unary(struct infer *cx, enum op op, struct number a)
{
	enum dtype dtype = op == OP_SQRT ? DTYPE_FLOAT64 : common_dtype(a, a);
	struct number result = { dtype, as(cx, dtype, a) };

	switch (op) {
	case OP_NOT:
		return truth_of(dim_sub(1, as(cx, DTYPE_BOOL, a).dim));
	case OP_FLOOR:
	case OP_CEIL:
		if (dtype == DTYPE_FLOAT64)
			result.is = element_unary(cx, op, dtype, result.is);
		return (struct number){ DTYPE_INT64, as(cx, DTYPE_INT64, result) };
	case OP_NEG:
	case OP_ABS:
	case OP_SQRT:
		return (struct number){ dtype, element_unary(cx, op, dtype, result.is) };
	default:
		return op == OP_IDENTITY ? result : no_number;
	}
}

static struct number binary(struct infer *cx, enum op op, struct number a, struct number b)
{
	enum dtype dtype = common_dtype(a, b);

	switch (op) {
	case OP_LESS:
	case OP_GREATER:
	case OP_LESS_OR_EQUAL:
	case OP_GREATER_OR_EQUAL:
		return truth_of(apply(cx, op, dtype, a, b).is.dim);
	case OP_AND:
	case OP_OR:
	case OP_XOR:
		if (a.dtype == DTYPE_BOOL && b.dtype == DTYPE_BOOL)
			return apply(cx, op, DTYPE_BOOL, a, b);
		return apply(cx,
			     op == OP_AND  ? OP_BITWISE_AND
			     : op == OP_OR ? OP_BITWISE_OR
					   : OP_BITWISE_XOR,
			     dtype == DTYPE_INT64 ? dtype : DTYPE_UNKNOWN, a, b);
	case OP_DIV:
		return apply(cx, op, dtype ? DTYPE_FLOAT64 : dtype, a, b);
	case OP_MOD:
		return dtype == DTYPE_INT64 ? apply(cx, op, dtype, a, b) : no_number;
	case OP_ADD:
	case OP_SUB:
	case OP_MUL:
	case OP_POW:
	case OP_MIN:
	case OP_MAX:
		return apply(cx, op, dtype, a, b);
	default:
		return no_number;
	}
}

static struct number reduce(struct infer *cx, enum op op, struct list list)
{
	if (!list.items || !list.length || (op != OP_ADD && op != OP_MIN && op != OP_MAX))
		return no_number;
	struct number result = number_of(list.items[0]);

	for (dim_t i = 1; i < list.length; i++)
		result = binary(cx, op, result, number_of(list.items[i]));
	return result;
}

static dim_t whole(struct infer *cx, uint32_t place)
{
	struct number number = number_of(python_operand(cx, place).fact);

	return number.dtype == DTYPE_INT64 ? number.is.dim : DIM_UNKNOWN;
}

static dim_t range_length(struct infer *cx, dim_t start, dim_t stop, dim_t step)
{
	if (!dim_is_const(step) || !step)
		return DIM_UNKNOWN;
	return integer_max(cx, dim_ceildiv(dim_sub(stop, start), step), 0);
}

static struct number compute(struct infer *cx, const char *name)
{
	const struct fact *first = python_operand(cx, 0).fact, *second = python_operand(cx, 1).fact;
	struct number a = number_of(first), b = number_of(second), integer = { DTYPE_INT64 };
	uint32_t count = python_operand_count(cx);

	if (!strcmp(name, "eq"))
		return truth_of(python_equal(cx, first, second));
	if (!strcmp(name, "ne"))
		return truth_of(dim_sub(1, python_equal(cx, first, second)));
	if (!strcmp(name, "sym_ite") && dim_is_const(a.is.dim))
		return number_of(python_operand(cx, a.is.dim ? 1 : 2).fact);
	if (!strcmp(name, "floordiv") && common_dtype(a, b) == DTYPE_INT64)
		integer.is = element_of_dim(dim_floordiv(whole(cx, 0), whole(cx, 1)));
	else if (!strcmp(name, "__range_length"))
		integer.is =
			element_of_dim(range_length(cx, whole(cx, 0), whole(cx, 1), whole(cx, 2)));
	else if (!strcmp(name, "__derive_index"))
		integer.is =
			element_of_dim(dim_add(whole(cx, 1), dim_mul(whole(cx, 0), whole(cx, 2))));
	else if (count == 1 && is_list(first))
		return reduce(cx, op_named(name), list_of_fact(cx, first));
	else if (count == 1)
		return unary(cx, op_named(name), a);
	else
		return count == 2 ? binary(cx, op_named(name), a, b) : no_number;
	return integer;
}

/* Unknown for a Scalar, which may be an int or a float. */
static enum dtype declared_dtype(const struct infer *cx)
{
	const struct value *output = node_output(infer_node(cx), 0);
	const struct type *type = output ? value_declared_type(output) : NULL;

	return type && type->kind == TYPE_TENSOR ? type->dtype : DTYPE_UNKNOWN;
}

static bool output_number(struct infer *cx, struct number number)
{
	enum dtype dtype = declared_dtype(cx) ? declared_dtype(cx) : number.dtype;

	return !number.dtype || infer_output(cx, 0, scalar_fact(cx, dtype, as(cx, dtype, number)));
}

bool infer_torch_python_op(struct infer *cx)
{
	const struct value *output = node_output(infer_node(cx), 0);
	const struct type *type = output ? value_declared_type(output) : NULL;

	if (type && type->spelling && g_str_has_prefix(type->spelling, "List["))
		return infer_list_op(cx);
	return output_number(cx, compute(cx, python_op_name(cx)));
}

/* int(x), float(x), bool(x) and x.item(), of a tensor or a number. */
bool infer_as_number(struct infer *cx)
{
	struct argument given = python_operand(cx, 0);
	enum dtype from = argument_tensor_dtype(given);
	enum dtype to = from == DTYPE_BOOL       ? DTYPE_BOOL
			: dtype_is_float(from)   ? DTYPE_FLOAT64
			: dtype_is_integer(from) ? DTYPE_INT64
						 : DTYPE_UNKNOWN;

	if (given.is_tensor && !infer_demand_equal(cx, dims_product(argument_shape(given)), 1,
						   "the number of elements and 1"))
		return false;
	return !to ||
	       output_number(cx, (struct number){ to, element_cast(cx, from, to,
								   contents_only(given.fact)) });
}

/* The tensor has the widest type of its kind. */
bool infer_num_to_tensor(struct infer *cx)
{
	struct number number = number_of(python_operand(cx, 0).fact);

	return infer_output(cx, 0, scalar_fact(cx, number.dtype, number.is));
}
