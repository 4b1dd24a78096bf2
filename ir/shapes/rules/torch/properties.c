/* What a tensor tells of itself, and the types of values at run time. */
#include "ir/shapes/changes.h"
#include "ir/shapes/rules/torch/python.h"

bool infer_as_declared(struct infer *cx)
{
	return true;
}

static struct dims shape_of_self(struct infer *cx)
{
	return argument_shape(python_operand(cx, 0));
}

bool infer_tensor_size(struct infer *cx)
{
	struct dims shape = shape_of_self(cx);

	if (!dims_known(shape))
		return true;
	if (python_operand_count(cx) > 1) {
		dim_t axis = argument_int(python_operand(cx, 1), DIM_UNKNOWN);

		return !dim_is_const(axis) || (infer_axis(cx, &axis, shape.count) &&
					       python_output_int(cx, shape.at[axis]));
	}
	struct element sizes[MAX_RANK];
	dim_t rank = shape.count;
	struct fact fact = fact_tensor(DTYPE_INT64, dims_of(&rank, 1));

	for (int i = 0; i < shape.count; i++)
		sizes[i] = element_of_dim(shape.at[i]);
	fact.contents = sizes;
	fact.n_contents = shape.count;
	return infer_output(cx, 0, &fact);
}

bool infer_tensor_rank(struct infer *cx)
{
	return !dims_known(shape_of_self(cx)) || python_output_int(cx, shape_of_self(cx).count);
}

bool infer_tensor_numel(struct infer *cx)
{
	return python_output_int(cx, dims_product(shape_of_self(cx)));
}

bool infer_tensor_dtype(struct infer *cx)
{
	int code = dtype_to_torch(argument_tensor_dtype(python_operand(cx, 0)));

	return code < 0 || python_output_int(cx, code);
}

bool infer_tensor_is_float(struct infer *cx)
{
	enum dtype dtype = argument_tensor_dtype(python_operand(cx, 0));

	return !dtype || python_output_bool(cx, dtype_is_float(dtype));
}

bool infer_to_list(struct infer *cx)
{
	const struct fact *tensor = python_operand(cx, 0).fact;

	if (tensor->shape.count == 0)
		return infer_as_number(cx);
	return tensor->shape.count != 1 || list_output(cx, list_of_fact(cx, tensor));
}

/* Its fact may be no more than what such a type declares, which is not what the value is. */
static bool is_untyped(const struct value *value, const struct fact *fact)
{
	return fact->kind == TYPE_OPAQUE && !fact->text &&
	       (!strcmp(value_annotation(value), "Any") ||
		g_str_has_prefix(value_annotation(value), "Union["));
}

static dim_t is_none(struct infer *cx, int input)
{
	struct argument argument = argument_of_input(cx, input);

	if (argument_is_none(argument))
		return 1;
	return argument_is_given(argument) && !is_untyped(cx->node->in[input], argument.fact)
		       ? 0
		       : DIM_UNKNOWN;
}

bool infer_is(struct infer *cx)
{
	dim_t a = is_none(cx, 0), b = is_none(cx, 1), same = a == 1 ? b : b == 1 ? a : DIM_UNKNOWN;

	if (!a && !b && !strcmp(value_annotation(cx->node->in[0]), "bool") &&
	    !strcmp(value_annotation(cx->node->in[1]), "bool"))
		same = python_equal(cx, infer_input(cx, 0), infer_input(cx, 1));
	return python_output_bool(cx, cx->node->op == OP_PRIM_IS ? same : dim_sub(1, same));
}

/* As isinstance calls it, for the kinds of value that cannot be each other; otherwise NULL. */
static const char *class_of(const char *spelling)
{
	if (!strcmp(spelling, "list") || g_str_has_prefix(spelling, "List["))
		return "list";
	if (!strcmp(spelling, "tuple") || g_str_has_prefix(spelling, "Tuple["))
		return "tuple";
	if (g_str_has_prefix(spelling, "Dict["))
		return "dict";
	return strcmp(spelling, "Tensor") ? NULL : "Tensor";
}

/* It goes by the type that the value had before it was passed as a Union or as Any. */
bool infer_is_instance(struct infer *cx)
{
	const struct type *type = value_declared_type(value_original(cx->node->in[0]));
	const struct attr *types = infer_attr(cx, "types");
	dim_t truth = 0;

	if (!type || !types || types->kind != ATTR_STRING ||
	    (!type->spelling && type->kind != TYPE_TENSOR))
		return true;
	const char *own = type->spelling ? type->spelling : "Tensor", *class = class_of(own);

	for (uint32_t i = 0; i < types->count; i++) {
		const struct blob *text = &types->strings[i];
		g_autofree char *asked = g_strndup(text->size ? text->data : "", text->size);

		if (!strcmp(asked, own) || !g_strcmp0(asked, class))
			return python_output_bool(cx, 1);
		if (!class || !class_of(asked) || !strcmp(class, class_of(asked)))
			truth = DIM_UNKNOWN;
	}
	return python_output_bool(cx, truth);
}

bool infer_unchecked_cast(struct infer *cx)
{
	const struct fact *fact = infer_input(cx, 0);
	const struct type *type = cx->node->out[0] ? value_declared_type(cx->node->out[0]) : NULL;

	if (fact->kind == TYPE_OPTIONAL && type && type->kind != TYPE_OPTIONAL)
		fact = fact->member ? fact->member : &fact_unknown;
	/* From Any or a Union, the fact may be that of a branch which is not taken. */
	if (type && type->kind != TYPE_OPTIONAL && fact->kind != type->kind)
		return true;
	return is_untyped(cx->node->in[0], fact) || infer_output(cx, 0, fact);
}
