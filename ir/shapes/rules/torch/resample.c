/* Resizing and sampling images [N, C, D...], and torchvision's regions. */
#include "ir/shapes/rules/torch/tensors.h"

/* The product is a double, which is then rounded down. */
static dim_t scaled_size(struct infer *cx, dim_t size, struct element scale)
{
	struct element real = element_cast(cx, DTYPE_INT64, DTYPE_FLOAT64, element_of_dim(size));

	real = element_binary(cx, OP_MUL, DTYPE_FLOAT64, real, scale);
	return element_cast(cx, DTYPE_FLOAT64, DTYPE_INT64, real).dim;
}

static void scale_image(struct infer *cx, struct argument scales, dim_t *image, int spatial)
{
	const struct fact *fact = scales.fact;
	bool are_known = fact->n_contents == 1 || fact->n_contents == spatial;

	for (int i = 0; i < spatial; i++) {
		struct element scale =
			are_known ? fact->contents[i % fact->n_contents] : ELEMENT_UNKNOWN;

		image[i] =
			element_is_unknown(scale)
				? argument_size_from(cx, scales)
				: scaled_size(cx, image[i],
					      element_cast(cx, fact->dtype, DTYPE_FLOAT64, scale));
		if (!dim_is_known(image[i]) && !element_is_unknown(scale))
			infer_lose(cx, "no formula follows the rounding of this scale");
	}
}

/* Either the sizes or the scales are given. */
static bool output_resized(struct infer *cx, const struct fact *in, int rank, const char *size_name,
			   struct argument scales)
{
	struct argument given = argument_at(cx, 1, size_name);
	struct dims shape = dims_known(in->shape) ? in->shape : shape_of_rank(cx, rank), sizes;

	if (!dims_known(shape))
		return output_like(cx, 0, in);

	dim_t *out = infer_copy_dims(cx, shape);

	if (argument_is_none(given)) {
		scale_image(cx, scales, out + 2, rank - 2);
	} else {
		if (!per_axis_at(cx, 1, size_name, rank - 2, DIM_UNKNOWN, &sizes))
			return false;
		sizes = operand_sizes(cx, sizes, argument_source(cx, given));
		memcpy(out + 2, sizes.at, sizes.count * sizeof(*out));
	}
	return infer_output_tensor(cx, 0, in->dtype, dims_of(out, rank));
}

bool infer_torch_upsample(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, SELF);
	const char *name = node_traits(infer_node(cx))->name;
	int rank = 2 + *strpbrk(name, "123") - '0';

	return demand_rank(cx, in, rank, rank, "the input") &&
	       output_resized(cx, in, rank, "output_size",
			      argument_at(cx, strstr(name, "nearest") ? 2 : 3, "scale_factors"));
}

bool infer_torch_interpolate(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "input");

	return demand_rank(cx, in, 3, 5, "the input") &&
	       output_resized(cx, in, in->shape.count, "size", argument_at(cx, 2, "scale_factor"));
}

/* The grid is [N, O..., len(D)]. */
bool infer_torch_grid_sampler(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "input"), *grid = tensor_at(cx, 1, "grid");
	int rank = MAX(in->shape.count, grid->shape.count);
	dim_t *sizes = infer_new_dims(cx, rank);

	if (rank < 0)
		return output_like(cx, 0, in);
	if (!demand_rank(cx, in, MAX(rank, 4), 5, "the input") ||
	    !demand_rank(cx, grid, MAX(rank, 4), 5, "the grid"))
		return false;
	for (int axis = 0; axis < rank; axis++)
		sizes[axis] =
			axis < 2 ? layer_dim(in->shape, axis) : layer_dim(grid->shape, axis - 1);
	return infer_unify(cx, &sizes[0], layer_dim(grid->shape, 0), "the batch sizes") &&
	       infer_demand_equal(cx, layer_dim(grid->shape, -1), rank - 2,
				  "the grid's coordinates and the data's axes") &&
	       infer_output_tensor(cx, 0, in->dtype, dims_of(sizes, rank));
}

bool infer_torch_affine_grid(struct infer *cx)
{
	struct dims size = sizes_at(cx, 1, "size"), shape = DIMS_UNKNOWN;

	if (size.count > 2)
		shape = infer_join_dims(cx, shape_without_axis(cx, size, 1), DIMS(size.count - 2));
	return infer_output_tensor(cx, 0, tensor_at(cx, 0, "theta")->dtype, shape);
}

bool infer_torch_roi_align(struct infer *cx)
{
	const struct fact *in = tensor_at(cx, 0, "input"), *regions = tensor_at(cx, 1, "rois");
	struct dims shape = DIMS(layer_dim(regions->shape, 0), layer_dim(in->shape, 1),
				 size_at(cx, 3, "pooled_height"), size_at(cx, 4, "pooled_width"));

	return demand_rank(cx, in, 4, 4, "the input") &&
	       infer_demand_equal(cx, layer_dim(regions->shape, 1), 5,
				  "a region's length and its index and 4 coordinates") &&
	       infer_output_tensor(cx, 0, in->dtype, shape) &&
	       infer_output_tensor(cx, 1, DTYPE_INT32, shape);
}

/* The best box always stays. */
bool infer_torch_nms(struct infer *cx)
{
	const struct fact *boxes = tensor_at(cx, 0, "dets");
	dim_t count = layer_dim(boxes->shape, 0);

	return demand_rank(cx, boxes, 2, 2, "the list of boxes") &&
	       infer_demand_equal(cx, layer_dim(boxes->shape, 1), 4,
				  "a box's length and its 4 coordinates") &&
	       infer_unify(cx, &count, layer_dim(tensor_at(cx, 1, "scores")->shape, 0),
			   "the numbers of boxes and of scores") &&
	       infer_output_tensor(cx, 0, DTYPE_INT64,
				   DIMS(infer_data_size(cx, infer_proves_le(cx, 1, count), count)));
}
