/* Ops on Python's own values: numbers, lists and strings. */
#include "ir/shapes/rules/torch/arguments.h"

bool infer_torch_python_op(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_as_declared(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_as_number(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_assert(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_contains(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_dict_construct(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_dict_values(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_get_attr(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_get_item(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_is(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_len(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_list_change(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_list_copy(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_num_to_tensor(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_pack(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_prim_call(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_prim_constant(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_prim_if(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_prim_loop(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_raise(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_tensor_dtype(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_tensor_is_float(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_tensor_numel(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_tensor_rank(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_tensor_size(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_to_list(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_tuple_slice(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_unchecked_cast(struct infer *cx)
{
	return infer_unknown(cx);
}

bool infer_unpack(struct infer *cx)
{
	return infer_unknown(cx);
}
