/* Pooling: by windows, over everything, and to a given size. */
#include "ir/expansion/paddle/nn.h"

#include <float.h>

#define KERNEL "kernel_size|ksize"

struct pooled {
	struct value *result;
	struct value *places; /* of the maxima, within the whole input; may be NULL */
};

static struct pooled pool_node(struct expander *ex, struct value *data, bool is_max,
			       const struct nn_windows *windows, bool rounds_up, bool counts_pads)
{
	struct attr_list attrs =
		ATTRS(ex_ints_attr(ex, "kernel_shape", windows->kernel),
		      ex_ints_attr(ex, "strides", windows->strides), nn_padding_attr(ex, windows),
		      ex_int_attr(ex, "ceil_mode", rounds_up),
		      ex_int_attr(ex, "count_include_pad", counts_pads));
	bool has_places = ex_output_count(ex, "Mask");

	attrs.count -= is_max;
	struct value **out = ex_node_with(ex, is_max ? OP_MAX_POOL : OP_AVERAGE_POOL, VALUES(data),
					  attrs, 1 + has_places);

	return (struct pooled){ out[0], has_places ? out[1] : NULL };
}

static struct value *pad_space(struct expander *ex, struct value *data, struct ints pads,
			       double filler)
{
	int count = pads.count / 2;
	struct ints all = ex_new_ints(ex, pads.count + 4);

	for (int i = 0; i < count; i++) {
		all.at[2 + i] = pads.at[i];
		all.at[count + 4 + i] = pads.at[count + i];
	}
	return EX(ex, OP_PAD, data, ex_vector(ex, all), nn_number(ex, data, filler));
}

/*
 * Paddle keeps a last window that lies wholly in the padding, and where an average counts the
 * padding, it counts as much at the end as at the beginning. ONNX's pools do neither.
 */
static struct value *pool_padded_by_hand(struct expander *ex, struct value *data, bool is_max,
					 struct nn_windows windows, bool rounds_up,
					 bool counts_pads)
{
	int count = windows.count;
	struct ints pads = windows.pads, counted = ex_new_ints(ex, 2 * count);
	struct ints uncounted = ex_new_ints(ex, 2 * count);

	nn_refuse(ex, windows.pads_follow_size, "SAME padding of dynamic sizes in the average");
	for (int i = 0; i < count && rounds_up; i++)
		pads.at[count + i] += windows.strides.at[i] - 1;
	for (int i = 0; i < 2 * count; i++) {
		counted.at[i] = counts_pads ? MIN(pads.at[i], pads.at[i % count]) : 0;
		uncounted.at[i] = pads.at[i] - counted.at[i];
	}
	windows.pads = ex_new_ints(ex, 2 * count);
	data = pool_node(ex, pad_space(ex, data, pads, is_max ? -FLT_MAX : 0), is_max, &windows,
			 false, false)
		       .result;
	if (is_max)
		return data;
	struct value *ones = nn_filled(ex, nn_channels_first(ex, ex_input(ex, "X")), 1);

	ones = pad_space(ex, pad_space(ex, ones, counted, 1), uncounted, 0);
	return EX(ex, OP_DIV, data, pool_node(ex, ones, false, &windows, false, false).result);
}

static struct pooled pool_by_windows(struct expander *ex, struct value *data, bool is_max)
{
	struct nn_windows windows = nn_read_windows(ex, data, ex_ints_argument(ex, KERNEL, KERNEL));
	bool rounds_up = ex_attr_int(ex, "ceil_mode", 0) && !windows.pads_follow_size;
	bool counts_pads = !is_max && !ex_attr_int(ex, "exclusive", 1);
	bool is_plain = !(counts_pads && windows.pads_follow_size), is_padded = false;

	for (int i = 0; i < windows.count; i++) {
		int64_t begin = windows.pads.at[i], end = windows.pads.at[windows.count + i];
		int64_t reach = end + (rounds_up ? windows.strides.at[i] - 1 : 0);

		is_padded |= begin > 0;
		is_plain &= MAX(begin, reach) < windows.kernel.at[i];
	}
	counts_pads &= is_padded || windows.pads_follow_size;
	for (int i = 0; i < windows.count && counts_pads; i++)
		is_plain &= !rounds_up && windows.pads.at[windows.count + i] <= windows.pads.at[i];
	if (is_plain)
		return pool_node(ex, data, is_max, &windows, rounds_up, counts_pads);
	return (struct pooled){ pool_padded_by_hand(ex, data, is_max, windows, rounds_up,
						    counts_pads) };
}

static struct value *divide_up(struct expander *ex, struct value *a, struct value *b)
{
	return EX(ex, OP_DIV, EX(ex, OP_ADD, a, nn_with(ex, OP_SUB, b, 1)), b);
}

/* Windows side by side, as [windows, longest]; a short one repeats its last place. */
struct uneven_windows {
	struct value *places, *is_within, *lengths;
};

static struct uneven_windows spread_windows(struct expander *ex, struct value *size,
					    struct value *count)
{
	struct value *index = ex_unsqueeze(ex, ex_count_to(ex, count), INTS(1));
	struct value *start = EX(ex, OP_DIV, EX(ex, OP_MUL, index, size), count);
	struct value *end =
		divide_up(ex, EX(ex, OP_MUL, nn_with(ex, OP_ADD, index, 1), size), count);
	struct value *longest = nn_with(ex, OP_ADD, divide_up(ex, size, count), 1);
	struct value *places = EX(ex, OP_ADD, start, ex_count_to(ex, longest));

	return (struct uneven_windows){ EX(ex, OP_MIN, places, nn_with(ex, OP_SUB, end, 1)),
					EX(ex, OP_LESS, places, end), EX(ex, OP_SUB, end, start) };
}

static struct value *average_along(struct expander *ex, struct value *data, int axis,
				   struct uneven_windows windows)
{
	struct ints later = ex_counting(ex, 2, ex_rank(ex, data) - axis - 1);
	struct value *lengths = ex_cast(ex, windows.lengths, ex_dtype(ex, data));
	struct value *terms = EX(ex, OP_WHERE, ex_unsqueeze(ex, windows.is_within, later),
				 ex_gather(ex, data, windows.places, axis), nn_number(ex, data, 0));

	terms = EX(ex, OP_DIV, terms, ex_unsqueeze(ex, lengths, later));
	return nn_reduce(ex, OP_REDUCE_SUM, terms, INTS(axis + 1), false);
}

static struct pooled maximum_along(struct expander *ex, struct pooled data, int axis,
				   struct uneven_windows windows)
{
	struct value *members = ex_gather(ex, data.result, windows.places, axis);
	struct attr_list within = ATTRS(ex_int_attr(ex, "axis", axis + 1));
	struct value *places = ex_node(ex, OP_GATHER_ELEMENTS,
				       VALUES(ex_gather(ex, data.places, windows.places, axis),
					      ex_node(ex, OP_ARG_MAX, VALUES(members), within)),
				       within);

	return (struct pooled){ nn_reduce(ex, OP_REDUCE_MAX, members, INTS(axis + 1), false),
				ex_squeeze(ex, places, INTS(axis + 1)) };
}

/* From the last axis on, so that the first of equal maxima wins. */
static struct pooled pool_unevenly(struct expander *ex, struct value *data, bool is_max,
				   struct value *sizes)
{
	struct value *places = ex_positions(ex, ex_flattened(ex, data), 0);
	struct pooled pooled = { data, EX(ex, OP_RESHAPE, places, ex_all_sizes(ex, data)) };

	for (int axis = ex_rank(ex, data) - 1; axis >= 2; axis--) {
		struct uneven_windows windows = spread_windows(ex, nn_size(ex, data, axis),
							       ex_element(ex, sizes, axis - 2));

		if (is_max)
			pooled = maximum_along(ex, pooled, axis, windows);
		else
			pooled.result = average_along(ex, pooled.result, axis, windows);
	}
	return pooled;
}

/* False unless the sizes are numbers that the counts divide. */
static bool find_even_windows(struct expander *ex, const struct value *data, struct ints counts,
			      struct nn_windows *windows)
{
	struct dims shape = ex_fact(data)->shape;
	struct ints kernel = ex_new_ints(ex, counts.count);

	if (shape.count != counts.count + 2)
		return false;
	for (int i = 0; i < counts.count; i++) {
		dim_t size = shape.at[i + 2];

		if (!dim_is_const(size) || counts.at[i] < 1 || size % counts.at[i])
			return false;
		kernel.at[i] = size / counts.at[i];
	}
	*windows = (struct nn_windows){ counts.count, kernel, kernel,
					.pads = ex_new_ints(ex, 2 * counts.count) };
	return true;
}

static struct pooled pool_to_size(struct expander *ex, struct value *data, bool is_max)
{
	int count = MAX(ex_rank(ex, data) - 2, 0);
	struct value *sizes = ex_vector_argument(ex, KERNEL, KERNEL);
	struct nn_windows windows;

	if (ex_attr_int(ex, "global_pooling", 0))
		sizes = nn_filled(ex, ex_sizes(ex, data, 2, count + 2), 1);
	if (ex_size(ex, sizes, 0) != count)
		ex_fail(ex, "it needs a size for each of %d axes", count);
	if (ex_is_known(sizes)) {
		struct ints counts = ex_known_ints(ex, sizes, "the size");
		bool is_global = true;

		for (int i = 0; i < counts.count; i++) {
			is_global &= counts.at[i] == 1;
			nn_refuse(ex, counts.at[i] < 1, "a size below 1");
		}
		if (is_global && !ex_output_count(ex, "Mask"))
			return (struct pooled){ EX(
				ex, is_max ? OP_GLOBAL_MAX_POOL : OP_GLOBAL_AVERAGE_POOL, data) };
		if (find_even_windows(ex, data, counts, &windows))
			return pool_node(ex, data, is_max, &windows, false, false);
	}
	return pool_unevenly(ex, data, is_max, sizes);
}

static struct pooled pool(struct expander *ex, struct value *data, bool is_max)
{
	if (ex_attr_int(ex, "adaptive", 0) || ex_attr_int(ex, "global_pooling", 0))
		return pool_to_size(ex, data, is_max);
	return pool_by_windows(ex, data, is_max);
}

static void expand_pool(struct expander *ex)
{
	bool is_max = nn_says(ex, "pooling_type", "max");
	struct value *data = nn_channels_first(ex, ex_input(ex, "X"));

	if (!is_max && !nn_says(ex, "pooling_type", "avg"))
		ex_fail(ex, "its pooling_type is neither max nor avg");
	/* Paddle's kernel takes the size for a window's too. Its layers use another op for this. */
	nn_refuse(ex,
		  is_max && ex_attr_int(ex, "adaptive", 0) && !ex_attr_int(ex, "global_pooling", 0),
		  "adaptive maxima, which Paddle computes wrongly");
	ex_output(ex, "Out", nn_channels_back(ex, pool(ex, data, is_max).result));
}

/* Paddle counts places within a channel. */
static void expand_pool_with_index(struct expander *ex)
{
	struct value *data = ex_input(ex, "X");
	struct pooled pooled = pool(ex, data, true);
	struct value *area =
		nn_reduce(ex, OP_REDUCE_PROD, ex_sizes(ex, data, 2, MAX_RANK), INTS(0), false);

	ex_output(ex, "Out", pooled.result);
	if (pooled.places)
		ex_output(ex, "Mask",
			  ex_cast(ex, EX(ex, OP_MOD, pooled.places, area), DTYPE_INT32));
}

static void expand_unpool(struct expander *ex)
{
	struct value *data = ex_input(ex, "X"),
		     *sizes = ex_required_vector(ex, "output_size", "output_size");
	int rank = 4;

	if (ex_rank(ex, data) != rank || ex_rank(ex, ex_input(ex, "Indices")) != rank ||
	    ex_vector_length(ex, sizes) != 2) {
		ex_fail(ex, "it needs data and indices of rank 4, a height and a width");
		return;
	}
	struct value *shape = ex_spliced_shape(ex, data, 2, rank, sizes);
	struct value *planes =
		ex_filled(ex, ex_spliced_shape(ex, data, 2, rank, EX(ex, OP_REDUCE_PROD, sizes)),
			  nn_number(ex, data, 0));

	planes = ex_node(ex, OP_SCATTER_ELEMENTS,
			 VALUES(planes, ex_merge_axes(ex, ex_input(ex, "Indices"), 2, rank),
				ex_merge_axes(ex, data, 2, rank)),
			 ATTRS(ex_int_attr(ex, "axis", 2)));
	ex_output(ex, "Out", EX(ex, OP_RESHAPE, planes, shape));
}

const struct op_definition paddle_pools[] = {
	DESC_OP("pool2d", expand_pool, FAMILY_POOL, "X", "Out"),
	PIR_OP("pool2d", expand_pool, FAMILY_POOL, "X kernel_size", "Out", .sizing = "kernel_size"),
	PADDLE_OP("pool3d", expand_pool, FAMILY_POOL, "X", "Out"),
	PADDLE_OP("max_pool2d_with_index", expand_pool_with_index, FAMILY_POOL, "X", "Out Mask~"),
	PADDLE_OP("max_pool3d_with_index", expand_pool_with_index, FAMILY_POOL, "X", "Out Mask~"),
	PADDLE_OP("unpool", expand_unpool, FAMILY_POOL, "X Indices output_size?", "Out",
		  .sizing = "output_size"),
	{ 0 },
};
