#include "ir/expansion/paddle/nn.h"

bool nn_says(struct expander *ex, const char *attr, const char *text)
{
	return !strcmp(ex_attr_text(ex, attr, ""), text);
}

void nn_refuse(struct expander *ex, bool is_asked, const char *what)
{
	if (is_asked)
		ex_give_up(ex, "nndb does not compute it with %s", what);
}

struct value *nn_number(struct expander *ex, const struct value *value, double number)
{
	return ex_real(ex, ex_dtype(ex, value), number);
}

struct value *nn_reals(struct expander *ex, enum dtype dtype, struct reals numbers,
		       struct ints shape)
{
	void *data = ex_alloc(ex, numbers.count * sizeof(double));

	if (!dtype_is_float(dtype)) {
		ex_fail(ex, "it needs floats, not %s", dtype_name(dtype));
		return NULL;
	}
	for (int i = 0; i < numbers.count; i++)
		dtype_store_real(dtype, data, i, numbers.at[i]);
	return ex_tensor(ex, dtype, shape, data);
}

struct value *nn_with(struct expander *ex, enum op op, struct value *value, double number)
{
	if (number == 0 ? op == OP_ADD || op == OP_SUB
			: number == 1 && (op == OP_MUL || op == OP_DIV || op == OP_POW))
		return value;
	return EX(ex, op, value, nn_number(ex, value, number));
}

struct value *nn_clip(struct expander *ex, struct value *value, double least, double most)
{
	return EX(ex, OP_CLIP, value, nn_number(ex, value, least), nn_number(ex, value, most));
}

struct value *nn_round_away(struct expander *ex, struct value *value)
{
	struct value *even = EX(ex, OP_ROUND, value);
	struct value *is_half =
		nn_with(ex, OP_EQUAL, EX(ex, OP_ABS, EX(ex, OP_SUB, value, even)), 0.5);
	struct value *away =
		EX(ex, OP_ADD, value, nn_with(ex, OP_MUL, EX(ex, OP_SIGN, value), 0.5));

	return EX(ex, OP_WHERE, is_half, away, even);
}

struct value *nn_filled(struct expander *ex, struct value *value, double number)
{
	return ex_filled(ex, ex_all_sizes(ex, value), nn_number(ex, value, number));
}

struct value *nn_reduce(struct expander *ex, enum op op, struct value *value, struct ints axes,
			bool keeps_axes)
{
	return ex_node(ex, op, VALUES(value, axes.count ? ex_vector(ex, axes) : NULL),
		       ATTRS(ex_int_attr(ex, "keepdims", keeps_axes)));
}

struct value *nn_reshape(struct expander *ex, struct value *value, struct ints shape)
{
	return EX(ex, OP_RESHAPE, value, ex_vector(ex, shape));
}

struct value *nn_slice(struct expander *ex, struct value *value, int axis, int64_t from, int64_t to)
{
	return EX(ex, OP_SLICE, value, ex_vector(ex, INTS(from)), ex_vector(ex, INTS(to)),
		  ex_vector(ex, INTS(axis)));
}

struct value *nn_transposed(struct expander *ex, struct value *value)
{
	int rank = ex_rank(ex, value);
	struct ints order = ex_counting(ex, 0, rank);

	if (rank < 2)
		return value;
	order.at[rank - 2] = rank - 1;
	order.at[rank - 1] = rank - 2;
	return ex_transpose(ex, value, order);
}

struct value *nn_pick(struct expander *ex, struct value *value, int axis, int64_t place)
{
	return ex_gather(ex, value, ex_int(ex, DTYPE_INT64, place), axis);
}

struct value **nn_best(struct expander *ex, struct value *value, struct value *limit)
{
	struct value *count = nn_size(ex, value, -1);

	count = ex_unsqueeze(ex, limit ? EX(ex, OP_MIN, count, limit) : count, INTS(0));
	return ex_node_with(ex, OP_TOP_K, VALUES(value, count), NO_ATTRS, 2);
}

struct value *nn_size(struct expander *ex, struct value *value, int axis)
{
	return ex_element(ex, ex_all_sizes(ex, value), axis);
}

struct value *nn_along(struct expander *ex, struct value *vector, int axis, int rank)
{
	return ex_unsqueeze(ex, vector, ex_counting(ex, 1, rank - axis - 1));
}

bool nn_has_channels_last(struct expander *ex)
{
	return g_str_has_suffix(ex_attr_text(ex, "data_format|data_layout", ""), "C");
}

int nn_channel_axis(struct expander *ex, int rank)
{
	return ex_axis(ex, nn_has_channels_last(ex) ? -1 : 1, rank);
}

struct value *nn_channels_first(struct expander *ex, struct value *value)
{
	if (!nn_has_channels_last(ex))
		return value;
	struct ints order = ex_counting(ex, 0, ex_rank(ex, value));

	for (int i = 1; i < order.count; i++)
		order.at[i] = i == 1 ? order.count - 1 : i - 1;
	return ex_transpose(ex, value, order);
}

struct value *nn_channels_back(struct expander *ex, struct value *value)
{
	if (!nn_has_channels_last(ex))
		return value;
	struct ints order = ex_counting(ex, 0, ex_rank(ex, value));

	for (int i = 1; i < order.count; i++)
		order.at[i] = i == order.count - 1 ? 1 : i + 1;
	return ex_transpose(ex, value, order);
}

/* Always has `count` numbers, which are safe to add, multiply and, from 1 up, divide by. */
static struct ints checked(struct expander *ex, struct ints given, int count, int64_t least,
			   const char *what)
{
	struct ints numbers = ex_new_ints(ex, count);

	if (given.count && given.count != count)
		ex_fail(ex, "its %s have %d entries but need %d", what, given.count, count);
	for (int i = 0; i < count; i++) {
		int64_t number = i < given.count ? given.at[i] : least;

		if (number < least || number > INT32_MAX)
			ex_fail(ex, "one of its %s is %" PRId64, what, number);
		numbers.at[i] = CLAMP(number, least, INT32_MAX);
	}
	return numbers;
}

static void read_pads(struct expander *ex, struct nn_windows *windows)
{
	struct ints given = ex_attr_ints(ex, "paddings");
	int count = windows->count, each = given.count == 2 * count ? 2 : 1;

	given = checked(ex, given, each * count, 0, "paddings");
	for (int i = 0; i < count; i++) {
		windows->pads.at[i] = given.at[each * i];
		windows->pads.at[count + i] = given.at[each * i + each - 1];
	}
}

static void pad_to_same(struct expander *ex, const struct value *data, struct nn_windows *windows)
{
	struct dims shape = ex_fact(data)->shape;
	bool skips = false;

	for (int i = 0; i < windows->count; i++) {
		int64_t kernel = windows->kernel.at[i], stride = windows->strides.at[i];
		dim_t size = i + 2 < shape.count ? shape.at[i + 2] : DIM_UNKNOWN;
		dim_t rest = stride == 1 || kernel == 1 ? 0 : dim_mod(size, stride);
		int64_t total = dim_is_const(rest) ? MAX(kernel - (rest ? rest : stride), 0) : 0;

		windows->dilations.at[i] = 1;
		windows->pads.at[i] = total / 2;
		windows->pads.at[windows->count + i] = total - total / 2;
		windows->pads_follow_size |= !dim_is_const(rest);
		skips |= stride > kernel;
	}
	if (!windows->pads_follow_size)
		return;
	windows->pads = ex_new_ints(ex, 2 * windows->count);
	nn_refuse(ex, skips, "SAME padding, dynamic sizes and a stride above the kernel's size");
}

struct nn_windows nn_read_windows(struct expander *ex, const struct value *data, struct ints kernel)
{
	int count = MIN(kernel.count, MAX_RANK);
	struct nn_windows windows = {
		count,
		checked(ex, kernel, count, 1, "kernel sizes"),
		checked(ex, ex_attr_ints(ex, "strides"), count, 1, "strides"),
		checked(ex, ex_attr_ints(ex, "dilations"), count, 1, "dilations"),
		ex_new_ints(ex, 2 * count),
	};

	if (nn_says(ex, "padding_algorithm", "SAME"))
		pad_to_same(ex, data, &windows);
	else if (!nn_says(ex, "padding_algorithm", "VALID"))
		read_pads(ex, &windows);
	return windows;
}

struct attr nn_padding_attr(struct expander *ex, const struct nn_windows *windows)
{
	return windows->pads_follow_size ? ex_text_attr(ex, "auto_pad", "SAME_UPPER")
					 : ex_ints_attr(ex, "pads", windows->pads);
}
