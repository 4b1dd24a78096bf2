/* Ops that make a tensor from sizes and numbers. */
#include "ir/shapes/rules/computed.h"
#include "ir/shapes/rules/movement.h"
#include "ir/shapes/rules/torch/promotion.h"
#include "ir/shapes/rules/torch/tensors.h"

static bool overload_has(const struct infer *cx, const char *word)
{
	return strstr(infer_node(cx)->type->overload, word);
}

/* Some overloads put a generator or names of axes before the type. */
static enum dtype option_dtype(struct infer *cx, int place, enum dtype fallback)
{
	return dtype_at(cx, place + overload_has(cx, "generator") + overload_has(cx, "names"),
			fallback);
}

static bool takes_filler(const struct infer *cx)
{
	enum op op = torch_op(cx);

	return op == OP_ATEN_FULL || op == OP_ATEN_FULL_LIKE || op == OP_ATEN_NEW_FULL;
}

/* `place` is the one after the size. */
static bool output_filled(struct infer *cx, struct dims shape, int place, enum dtype fallback)
{
	enum dtype dtype = option_dtype(cx, place + takes_filler(cx), fallback);
	struct element filler = ELEMENT_UNKNOWN;

	if (takes_filler(cx)) {
		struct fact value = cast_fact(cx, tensor_at(cx, place, "fill_value"), dtype);

		filler = contents_only(&value);
	} else if (strstr(node_traits(infer_node(cx))->name, "zeros")) {
		filler = element_of_number(dtype, 0);
	} else if (strstr(node_traits(infer_node(cx))->name, "ones")) {
		filler = element_of_number(dtype, 1);
	}
	return output_fact(
		cx, filled_fact(cx, dtype, shape,
				dtype && !dtype_is_complex(dtype) ? filler : ELEMENT_UNKNOWN));
}

bool infer_torch_filled(struct infer *cx)
{
	enum op op = torch_op(cx);

	return output_filled(cx, sizes_at(cx, 0, "size"),
			     op == OP_ATEN_EMPTY_STRIDED || op == OP_ATEN_EMPTY_PERMUTED ? 2 : 1,
			     op == OP_ATEN_FULL
				     ? promote_number(tensor_at(cx, 1, "fill_value")->dtype)
				     : DEFAULT_FLOAT);
}

bool infer_torch_filled_like(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");

	return output_filled(cx, in->shape, 1, in->dtype);
}

bool infer_torch_new_filled(struct infer *cx)
{
	return output_filled(cx, sizes_at(cx, 1, "size"), 2, tensor_at(cx, 0, "self")->dtype);
}

bool infer_torch_shape_as_tensor(struct infer *cx)
{
	return output_sizes(cx, tensor_at(cx, 0, "self")->shape);
}

enum {
	START,
	END,
	STEP,
	BOUNDS
};

/* Whole bounds are counted as integers, whatever their type and the result's. */
static bool output_range(struct infer *cx, const struct argument bounds[BOUNDS], enum dtype dtype)
{
	struct element whole[BOUNDS], real[BOUNDS];
	bool are_whole = true;
	dim_t length = DIM_UNKNOWN;

	for (int i = 0; i < BOUNDS; i++) {
		struct element given = argument_element(bounds[i], element_of_dim(i == STEP));

		if (element_is_unknown(given))
			return infer_output_tensor(cx, 0, dtype,
						   DIMS(argument_size_from(cx, bounds[i])));
		whole[i] = element_of_dim(argument_int(bounds[i], i == STEP));
		real[i] =
			element_cast(cx,
				     argument_is_none(bounds[i]) ? DTYPE_INT64
								 : argument_tensor_dtype(bounds[i]),
				     DTYPE_FLOAT64, given);
		are_whole &= !element_is_unknown(whole[i]);
	}
	if (whole[STEP].dim == 0)
		return infer_fail(cx, "the step is 0");
	if (!are_whole) {
		if (dtype_is_float(dtype))
			length = range_steps(cx, DTYPE_FLOAT64, real[START], real[END], real[STEP]);
		if (length == DIM_UNKNOWN)
			infer_lose(cx, "the length depends on how floats are rounded");
		return infer_output_tensor(cx, 0, dtype, DIMS(length));
	}
	length = range_steps(cx, DTYPE_INT64, whole[START], whole[END], whole[STEP]);

	struct fact range = fact_tensor(DTYPE_INT64, dims_of(&length, 1));

	range_elements(cx, whole[START], whole[END], whole[STEP], &range);
	return output_fact(cx, cast_fact(cx, &range, dtype));
}

bool infer_torch_arange(struct infer *cx)
{
	bool has_start = overload_has(cx, "start"), has_step = overload_has(cx, "step");
	struct argument bounds[] = { argument_at(cx, has_start ? 0 : NO_PLACE, "start"),
				     argument_at(cx, has_start, "end"),
				     argument_at(cx, has_step ? 2 : NO_PLACE, "step") };
	enum dtype dtype = DTYPE_INT64;

	for (int i = 0; i < BOUNDS; i++)
		if (!argument_is_none(bounds[i]))
			dtype = promote_types(dtype,
					      promote_number(argument_tensor_dtype(bounds[i])));
	return output_range(cx, bounds, dtype_at(cx, 1 + has_start + has_step, dtype));
}

bool infer_torch_linspace(struct infer *cx)
{
	enum dtype ends =
		promote_types(tensor_at(cx, 0, "start")->dtype, tensor_at(cx, 1, "end")->dtype);
	int place = torch_op(cx) == OP_ATEN_LOGSPACE ? 4 : 3;

	return infer_output_tensor(cx, 0,
				   dtype_at(cx, place, promote_number(promote_to_float(ends))),
				   DIMS(size_at(cx, 2, "steps")));
}

bool infer_torch_eye(struct infer *cx)
{
	bool is_oblong = torch_overload_is(cx, "m");
	dim_t rows = size_at(cx, 0, "n");

	return infer_output_tensor(cx, 0, dtype_at(cx, 1 + is_oblong, DEFAULT_FLOAT),
				   DIMS(rows, is_oblong ? size_at(cx, 1, "m") : rows));
}

bool infer_torch_window(struct infer *cx)
{
	return infer_output_tensor(cx, 0,
				   dtype_at(cx, 1 + overload_has(cx, "periodic"), DEFAULT_FLOAT),
				   DIMS(size_at(cx, 0, "window_length")));
}

/* Lists of lists of numbers, as one tensor. */
static struct fact nested_numbers(struct infer *cx, const struct fact *list)
{
	if (list->kind != TYPE_SEQUENCE || !list->member || list->length < 1)
		return *as_tensor(list);

	struct fact row = nested_numbers(cx, list->member);

	return fact_tensor(row.dtype, infer_join_dims(cx, DIMS(list->length), row.shape));
}

bool infer_torch_tensor(struct infer *cx)
{
	struct argument data = argument_at(cx, 0, "data|t");
	struct fact in = nested_numbers(cx, data.fact);

	return output_fact(
		cx,
		cast_fact(cx, &in,
			  dtype_at(cx, 1, data.is_tensor ? in.dtype : promote_number(in.dtype))));
}

bool infer_torch_scalar_tensor(struct infer *cx)
{
	struct fact number = cast_fact(cx, tensor_at(cx, 0, "s"), dtype_at(cx, 1, DEFAULT_FLOAT));

	return contents_output_reshaped(cx, &number, DIMS_SCALAR);
}

bool infer_torch_randint(struct infer *cx)
{
	int place = 1 + overload_has(cx, "low");

	if (torch_op(cx) == OP_ATEN_RANDPERM)
		return infer_output_tensor(cx, 0, option_dtype(cx, 1, DTYPE_INT64),
					   DIMS(size_at(cx, 0, "n")));

	/* Its default is int64, but an explicit None asks for floats. */
	bool is_left_out = !node_literal(infer_node(cx), "dtype") &&
			   torch_positional_count(infer_node(cx)) <= (uint32_t)place + 1;

	return infer_output_tensor(
		cx, 0, option_dtype(cx, place + 1, is_left_out ? DTYPE_INT64 : DTYPE_UNKNOWN),
		sizes_at(cx, place, "size"));
}

bool infer_torch_randint_like(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");

	return infer_output_tensor(cx, 0, option_dtype(cx, 2 + overload_has(cx, "low"), in->dtype),
				   in->shape);
}

bool infer_torch_normal(struct infer *cx)
{
	struct argument mean = argument_at(cx, 0, "mean"), deviation = argument_at(cx, 1, "std");
	struct dims shape = argument_shape(mean);

	if (torch_overload_is(cx, "float_float"))
		return infer_output_tensor(cx, 0, dtype_at(cx, 4, DEFAULT_FLOAT),
					   sizes_at(cx, 2, "size"));
	return (argument_is_none(deviation) ||
		infer_broadcast(cx, shape, argument_shape(deviation), &shape)) &&
	       infer_output_tensor(cx, 0, argument_tensor_dtype(mean.is_tensor ? mean : deviation),
				   shape);
}

bool infer_torch_multinomial(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "self");

	return demand_rank(cx, in, 1, 2, "the input") &&
	       infer_output_tensor(cx, 0, DTYPE_INT64,
				   layer_with_last(cx, in->shape, size_at(cx, 1, "num_samples")));
}
