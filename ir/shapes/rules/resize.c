/* Resizing and resampling. */
#include "ir/shapes/rules/layer.h"
#include "ir/shapes/rules/operands.h"

#include <math.h>
#include <string.h>

enum {
	MAX_NUMERATOR = 16,
	MAX_DENOMINATOR = 1024,
};

/*
 * Sizes are scaled in float32. A whole scale is exact for results below 2^24. Any other is the
 * float nearest to some p/q, and size*p//q is exact while size*p < 2^23, provided that the float is
 * not so far below p/q that a whole product could round to less than itself.
 */
static dim_t scale_formula(dim_t size, float scale)
{
	if (scale == floorf(scale))
		return scale < 0x1p24f ? dim_mul(size, (int64_t)scale) : DIM_UNKNOWN;
	for (int p = 1; p <= MAX_NUMERATOR; p++) {
		double q = round(p / (double)scale);

		if (q >= 1 && q <= MAX_DENOMINATOR && (float)(p / q) == scale)
			return scale * q > p * (1 - 0x1p-25)
				       ? dim_floordiv(dim_mul(size, p), (int64_t)q)
				       : DIM_UNKNOWN;
	}
	return DIM_UNKNOWN;
}

static dim_t size_of_float(float size)
{
	return size >= 0 && size < 0x1p62f ? (int64_t)size : DIM_UNKNOWN;
}

static bool scale_size(struct infer *cx, dim_t *size, float scale)
{
	if (!(scale > 0))
		return infer_fail(cx, "a scale is %g but must be positive", scale);
	if (scale == 1 || *size == DIM_UNKNOWN)
		return true;
	*size = dim_is_const(*size) ? size_of_float((float)*size * scale)
				    : scale_formula(*size, scale);
	if (*size == DIM_UNKNOWN)
		infer_lose(cx, "no formula follows the rounding of this float32 scale");
	return true;
}

static bool scale_by_element(struct infer *cx, int index, dim_t *size, struct element scale)
{
	if (!scale.divisor)
		return scale_size(cx, size, (float)scale.real);
	if (dim_is_const(scale.dim))
		return scale_size(cx, size, (float)((double)scale.dim / (double)scale.divisor));
	/* Only a division by a power of two leaves the scale exact. */
	if (scale.dim != DIM_UNKNOWN && scale.divisor > 0 && !(scale.divisor & (scale.divisor - 1)))
		*size = dim_floordiv(dim_mul(*size, scale.dim), scale.divisor);
	else
		*size = infer_size_from(cx, index);
	return true;
}

/* The shape that is being resized, and the axes that scales or sizes apply to. */
struct resize {
	dim_t *dims;
	int rank;
	struct dims axes;
};

static bool resize_by_scales(struct infer *cx, struct resize *resize, int index)
{
	const struct fact *scales = infer_input(cx, index);

	if (!layer_demand_elements(cx, index, resize->axes.count,
				   "the numbers of scales and of axes"))
		return false;
	for (int i = 0; i < resize->axes.count; i++) {
		bool known = scales->contents && i < scales->n_contents;

		if (!scale_by_element(cx, index, &resize->dims[resize->axes.at[i]],
				      known ? scales->contents[i] : element_of_dim(DIM_UNKNOWN)))
			return false;
	}
	return true;
}

/* One scale serves all the axes: the smallest or the largest of those that the sizes ask for. */
static void resize_keeping_ratio(struct infer *cx, struct resize *resize, struct dims sizes,
				 bool smallest)
{
	float scale = smallest ? INFINITY : 0;
	bool known = dims_all_const(sizes);

	for (int i = 0; known && i < resize->axes.count; i++) {
		dim_t size = resize->dims[resize->axes.at[i]];

		known = dim_is_const(size) && size > 0;
		if (known)
			scale = (smallest ? fminf : fmaxf)(scale, (float)sizes.at[i] / (float)size);
	}
	for (int i = 0; i < resize->axes.count; i++) {
		dim_t *size = &resize->dims[resize->axes.at[i]];

		*size = known ? size_of_float(roundf(scale * (float)*size)) : DIM_UNKNOWN;
	}
	if (!known)
		infer_lose(cx, "keeping the aspect ratio of dynamic sizes rounds in float32");
}

static bool resize_to_sizes(struct infer *cx, struct resize *resize, int index)
{
	const char *policy = infer_attr_string(cx, "keep_aspect_ratio_policy", "stretch");
	bool stretch = !strcmp(policy, "stretch"), not_larger = !strcmp(policy, "not_larger");
	struct dims sizes = layer_input_sizes(cx, index);

	if (!stretch && !not_larger && strcmp(policy, "not_smaller") != 0)
		return infer_fail(cx,
				  "keep_aspect_ratio_policy is \"%s\", not stretch, not_larger or "
				  "not_smaller",
				  policy);
	if (dims_known(sizes) && sizes.count != resize->axes.count)
		return infer_fail(cx, "there are %d sizes for %d axes", sizes.count,
				  resize->axes.count);
	if (!stretch && resize->axes.count > 1) {
		resize_keeping_ratio(cx, resize, sizes, not_larger);
		return true;
	}
	for (int i = 0; i < resize->axes.count; i++)
		resize->dims[resize->axes.at[i]] =
			dims_known(sizes) ? sizes.at[i] : infer_size_from(cx, index);
	return true;
}

/* `length` counts the scales or sizes. The rank stays negative if nothing tells it. */
static bool resize_begin(struct infer *cx, dim_t length, struct resize *resize)
{
	struct dims data = infer_input_shape(cx, 0), given = infer_attr_ints(cx, "axes");
	int rank = data.count;

	*resize = (struct resize){ .rank = -1 };
	if (rank < 0 && given.count <= 0 && length > 0 && length <= MAX_RANK)
		rank = length;
	if (rank < 0)
		return true;

	int count = given.count > 0 ? given.count : rank;
	dim_t *axes = infer_new_dims(cx, count);
	axis_set seen = 0;

	for (int i = 0; i < count; i++) {
		axes[i] = given.count > 0 ? given.at[i] : i;
		if (!infer_axis(cx, &axes[i], rank))
			return false;
		if (axis_set_has(seen, axes[i]))
			return infer_fail(cx, "axis %" PRId64 " is named twice", axes[i]);
		seen |= (axis_set)1 << axes[i];
	}
	resize->dims = dims_known(data) ? infer_copy_dims(cx, data) : infer_new_dims(cx, rank);
	resize->rank = rank;
	resize->axes = dims_of(axes, count);
	return true;
}

static bool resize_end(struct infer *cx, const struct resize *resize)
{
	return infer_output_tensor(cx, 0, infer_input_dtype(cx, 0),
				   dims_of(resize->dims, resize->rank));
}

/* An empty tensor stands for an input that is left out. */
static dim_t given_length(struct infer *cx, int index)
{
	struct dims shape = infer_input_shape(cx, index);

	if (!infer_has_input(cx, index))
		return 0;
	return dims_known(shape) ? dims_product(shape) : DIM_UNKNOWN;
}

static bool resize_by_input(struct infer *cx, int index,
			    bool (*apply)(struct infer *, struct resize *, int))
{
	struct resize resize;

	return resize_begin(cx, given_length(cx, index), &resize) &&
	       (resize.rank < 0 || apply(cx, &resize, index)) && resize_end(cx, &resize);
}

/* Its length is not known, so the input may hold the scales or leave the choice to the sizes. */
static bool resize_by_either(struct infer *cx, struct resize *resize, int index)
{
	for (int i = 0; i < resize->axes.count; i++)
		resize->dims[resize->axes.at[i]] = infer_size_from(cx, index);
	return infer_lose(cx, "either the scales or the sizes may be empty");
}

/* The region of interest never changes the output's size. */
bool infer_resize(struct infer *cx)
{
	if (infer_opset(cx) == 10)
		return resize_by_input(cx, 1, resize_by_scales);

	dim_t scales = given_length(cx, 2), sizes = given_length(cx, 3);

	if (scales == 0 && sizes == 0)
		return infer_fail(cx, "it needs either scales or sizes");
	if (scales > 0 && sizes > 0)
		return infer_fail(cx, "it has both scales and sizes");
	if (scales == 0 || sizes > 0)
		return resize_by_input(cx, 3, resize_to_sizes);
	return resize_by_input(cx, 2,
			       sizes == 0 || scales > 0 ? resize_by_scales : resize_by_either);
}

/* The scales were two attributes in opset 1, one in opset 7, and are an input from opset 9. */
bool infer_upsample(struct infer *cx)
{
	const struct attr *attr = infer_attr(cx, "scales");
	const float image[] = { 1, 1, (float)attr_float(infer_attr(cx, "height_scale"), NAN),
				(float)attr_float(infer_attr(cx, "width_scale"), NAN) };
	bool listed = attr && attr->kind == ATTR_FLOAT;
	int64_t count = listed ? attr->count : G_N_ELEMENTS(image);
	struct resize resize;

	if (infer_has_input(cx, 1))
		return resize_by_input(cx, 1, resize_by_scales);
	if (!listed && isnan(image[2]))
		return infer_fail(cx, "it has no scales");
	if (!resize_begin(cx, count, &resize))
		return false;
	if (resize.rank >= 0 && resize.rank != count)
		return infer_fail(cx, "there are %" PRId64 " scales for %d axes", count,
				  resize.rank);
	for (int axis = 0; axis < resize.rank; axis++)
		if (!scale_size(cx, &resize.dims[axis], listed ? attr->floats[axis] : image[axis]))
			return false;
	return resize_end(cx, &resize);
}

/* Samples [N, C, D...] at the points of a grid [N, O..., len(D)]. */
bool infer_grid_sample(struct infer *cx)
{
	struct dims data = infer_input_shape(cx, 0), grid = infer_input_shape(cx, 1);
	int rank = MAX(data.count, grid.count);

	if (!infer_check_rank(cx, 0, 3, MAX_RANK) || !infer_check_rank(cx, 1, 3, MAX_RANK))
		return false;
	if (rank < 0)
		return infer_output_tensor(cx, 0, infer_input_dtype(cx, 0), DIMS_UNKNOWN);
	if (dims_known(data) && dims_known(grid) && data.count != grid.count)
		return infer_fail(cx, "the data has rank %d but the grid has rank %d", data.count,
				  grid.count);

	dim_t *out = infer_new_dims(cx, rank);

	for (int axis = 0; axis < rank; axis++)
		out[axis] = axis < 2 ? layer_dim(data, axis) : layer_dim(grid, axis - 1);
	return infer_unify(cx, &out[0], layer_dim(grid, 0), "the batch sizes") &&
	       infer_demand_equal(cx, layer_dim(grid, -1), rank - 2,
				  "the grid's coordinates and the data's axes") &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, 0), dims_of(out, rank));
}

/* Makes the grid for an image of the given size [N, C, D...]. */
bool infer_affine_grid(struct infer *cx)
{
	struct dims size = layer_input_sizes(cx, 1);
	enum dtype dtype = infer_input_dtype(cx, 0);
	dim_t spatial = dims_known(size) ? size.count - 2 : layer_input_dim(cx, 0, 1);

	if (!dim_is_const(spatial))
		return infer_lose(cx, "the length of the size is not known") &&
		       infer_output_tensor(cx, 0, dtype, DIMS_UNKNOWN);
	if (spatial != 2 && spatial != 3)
		return infer_fail(cx, "the grid would have %" PRId64 " axes, not 2 or 3", spatial);

	dim_t *out = infer_new_dims(cx, spatial + 2);

	out[0] = layer_dim(size, 0);
	for (int i = 0; i < spatial; i++)
		out[i + 1] = layer_dim(size, i + 2);
	out[spatial + 1] = spatial;
	return layer_demand_shape(cx, 0, DIMS(DIM_UNKNOWN, spatial, spatial + 1),
				  "the matrices and the grid's axes") &&
	       infer_unify(cx, &out[0], layer_input_dim(cx, 0, 0), "the batch sizes") &&
	       infer_output_tensor(cx, 0, dtype, dims_of(out, spatial + 2));
}
