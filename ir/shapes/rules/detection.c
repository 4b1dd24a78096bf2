/* Regions of an image [N, C, H, W], and the choice among boxes. */
#include "ir/shapes/rules/layer.h"

static bool output_regions(struct infer *cx, dim_t regions, dim_t height, dim_t width)
{
	return infer_check_rank(cx, 0, 4, 4) &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, 0),
				   DIMS(regions, layer_input_dim(cx, 0, 1), height, width));
}

/* Input 1 has each region's corners, and input 2 says which image it is in. */
static bool output_indexed_regions(struct infer *cx, dim_t height, dim_t width)
{
	dim_t regions = layer_input_dim(cx, 1, 0);

	return layer_demand_shape(cx, 1, DIMS(DIM_UNKNOWN, 4),
				  "a region's length and its 4 coordinates") &&
	       infer_check_rank(cx, 2, 1, 1) &&
	       infer_unify(cx, &regions, layer_input_dim(cx, 2, 0),
			   "the numbers of regions and of batch indices") &&
	       output_regions(cx, regions, height, width);
}

bool infer_roi_align(struct infer *cx)
{
	int64_t height, width;

	return layer_attr_count(cx, "output_height", 1, &height) &&
	       layer_attr_count(cx, "output_width", 1, &width) &&
	       output_indexed_regions(cx, height, width);
}

bool infer_crop_and_resize(struct infer *cx)
{
	struct dims size = layer_input_sizes(cx, 3);

	return layer_demand_elements(cx, 3, 2, "the length of crop_size and the image's axes") &&
	       output_indexed_regions(cx, layer_dim(size, 0), layer_dim(size, 1));
}

bool infer_max_roi_pool(struct infer *cx)
{
	struct dims pooled = infer_attr_ints(cx, "pooled_shape");

	if (pooled.count != 2)
		return infer_fail(cx, "pooled_shape has %d entries but needs 2",
				  MAX(pooled.count, 0));
	return layer_demand_shape(cx, 1, DIMS(DIM_UNKNOWN, 5),
				  "a region's length and its index and 4 coordinates") &&
	       output_regions(cx, layer_input_dim(cx, 1, 0), pooled.at[0], pooled.at[1]);
}

/* Boxes are [N, boxes, 4] and scores [N, classes, boxes]. Each row of the output names one box. */
bool infer_non_max_suppression(struct infer *cx)
{
	dim_t batch = layer_input_dim(cx, 0, 0), boxes = layer_input_dim(cx, 0, 1);
	dim_t limit = infer_has_input(cx, 2) ? infer_input_int(cx, 2) : 0;
	dim_t per_class = limit == DIM_UNKNOWN ? boxes : dim_min(boxes, dim_max(limit, 0));
	dim_t most = dim_mul(dim_mul(batch, layer_input_dim(cx, 1, 1)), per_class);

	return layer_demand_shape(cx, 0, DIMS(batch, boxes, 4),
				  "a box's length and its 4 coordinates") &&
	       layer_demand_shape(cx, 1, DIMS(batch, DIM_UNKNOWN, boxes),
				  "the scores and the boxes") &&
	       infer_output_tensor(
		       cx, 0, DTYPE_INT64,
		       DIMS(dim_proves_le(limit, 0) ? 0 : infer_data_size(cx, 0, most), 3));
}
