/* Ops that change the type of the elements. */
#include "ir/shapes/rules/computed.h"

static struct extremes cast_extremes(struct infer *cx, const struct fact *in, enum dtype to)
{
	if (!in->extremes || !dtype_is_integer(to))
		return EXTREMES_UNKNOWN;

	dim_t least = element_cast(cx, in->dtype, to, element_of_dim(in->extremes->least)).dim;
	dim_t greatest =
		element_cast(cx, in->dtype, to, element_of_dim(in->extremes->greatest)).dim;

	/* If one end may have wrapped around, the other need not be an extreme. */
	if (least == DIM_UNKNOWN || greatest == DIM_UNKNOWN)
		return EXTREMES_UNKNOWN;
	return (struct extremes){ least, greatest };
}

struct fact cast_fact(struct infer *cx, const struct fact *in, enum dtype to)
{
	if (in->kind == TYPE_TENSOR && in->dtype == to && to != DTYPE_UNKNOWN)
		return *in;

	struct fact out = fact_tensor(to, in->shape);
	struct element *contents = in->contents ? contents_add(cx, &out) : NULL;

	for (int i = 0; contents && i < out.n_contents; i++)
		contents[i] = element_cast(cx, in->dtype, to, in->contents[i]);
	contents_set_extremes(cx, &out, cast_extremes(cx, in, to));
	return out;
}

static bool cast_to(struct infer *cx, enum dtype to)
{
	struct fact out = cast_fact(cx, infer_input(cx, 0), to);

	return contents_output(cx, 0, &out);
}

static bool read_target(struct infer *cx, enum dtype *to)
{
	if (!operand_dtype(cx, "to", DTYPE_UNKNOWN, to))
		return false;
	return infer_attr(cx, "to") || infer_fail(cx, "the attribute to is missing");
}

bool infer_cast(struct infer *cx)
{
	enum dtype to;

	return read_target(cx, &to) && cast_to(cx, to);
}

bool infer_cast_like(struct infer *cx)
{
	return cast_to(cx, infer_input_dtype(cx, 1));
}

bool infer_bit_cast(struct infer *cx)
{
	enum dtype from = infer_input_dtype(cx, 0), to;

	if (!read_target(cx, &to))
		return false;
	if (from != DTYPE_UNKNOWN && to != DTYPE_UNKNOWN && dtype_bits(from) != dtype_bits(to))
		return infer_fail(cx, "the widths differ: %s has %d bits and %s has %d",
				  dtype_name(from), dtype_bits(from), dtype_name(to),
				  dtype_bits(to));
	return infer_output_tensor(cx, 0, to, infer_input_shape(cx, 0));
}
