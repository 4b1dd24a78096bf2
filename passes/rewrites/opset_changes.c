/* A version that only adds types, or attributes whose defaults change nothing, needs no entry. */
#include "passes/rewrites/opset_changes.h"

#include <float.h>

enum {
	MAX_GROUPED_CHANNELS = 1 << 20
};

static struct value *add_reals(struct upgrade *up, const char *role, enum dtype dtype, int rank,
			       int64_t count, const float *numbers)
{
	void *data;
	const struct tensor *tensor = rw_new_tensor(up->rw, dtype, rank, &count, &data);

	for (int64_t i = 0; tensor && i < count; i++)
		dtype_store_real(dtype, data, i, numbers[i]);
	return tensor ? rw_add_constant(up->rw, role, tensor) : NULL;
}

static void set_string(struct upgrade *up, const char *name, const char *text)
{
	rw_set_attr(up->rw, up->node, rw_attr_string(up->rw, name, text));
}

static bool string_is(const struct upgrade *up, const char *name, const char *text)
{
	return !strcmp(attr_string(node_attr(up->node, name), ""), text);
}

/* Puts a node of this op and with one output in its place. */
static void become(struct upgrade *up, enum op op)
{
	up->node =
		rw_replace_node(up->rw, up->node, 1,
				(struct new_node){ op, INPUTS_OF(up->node), ATTRS_OF(up->node) });
}

/* Attributes that became inputs. */

static const char *move_ints(struct upgrade *up, const char *name, uint32_t index)
{
	const struct attr *attr = node_attr(up->node, name);

	if (attr && attr->kind != ATTR_INT)
		return "an attribute that should hold integers does not";
	/* An empty list meant the same as none, but an empty input does not. */
	if (attr && (attr->count || (up->node->op == OP_SLICE && index < 3) ||
		     up->node->op == OP_PAD || up->node->op == OP_UNSQUEEZE))
		rw_set_input(up->rw, up->node, index,
			     rw_add_ints(up->rw, name, attr->ints, attr->count));
	rw_remove_attr(up->rw, up->node, name);
	return NULL;
}

/* The input has the type of the data. */
static const char *move_number(struct upgrade *up, const char *name, uint32_t index)
{
	const struct attr *attr = node_attr(up->node, name);
	enum dtype dtype = up->data->dtype;
	bool is_typed = dtype_is_float(dtype);

	if (!attr)
		return NULL;
	if (!is_typed && (dtype || up->target < 15))
		return "its input is not known to be of a float type";
	struct value *number = add_reals(up, name, is_typed ? dtype : DTYPE_FLOAT32, 0, 1,
					 &(float){ (float)attr_float(attr, 0) });

	if (!is_typed)
		number = rw_add_node(
			up->rw, (struct new_node){ OP_CAST_LIKE, VALUES(number, up->node->in[0]) });
	rw_set_input(up->rw, up->node, index, number);
	rw_remove_attr(up->rw, up->node, name);
	return NULL;
}

static const char *axes_to_input(struct upgrade *up)
{
	return move_ints(up, "axes", 1);
}

static const char *split_to_input(struct upgrade *up)
{
	return move_ints(up, "split", 1);
}

static const char *k_to_input(struct upgrade *up)
{
	return move_ints(up, "k", 1);
}

static const char *slice_to_inputs(struct upgrade *up)
{
	const char *problem = move_ints(up, "starts", 1);

	problem = problem ? problem : move_ints(up, "ends", 2);
	return problem ? problem : move_ints(up, "axes", 3);
}

static const char *pad_to_inputs(struct upgrade *up)
{
	const char *problem = move_ints(up, "pads", 1);

	if (attr_float(node_attr(up->node, "value"), 1) == 0)
		rw_remove_attr(up->rw, up->node, "value");
	return problem ? problem : move_number(up, "value", 2);
}

static const char *clip_to_inputs(struct upgrade *up)
{
	/* The old defaults are the limits of float, whatever the type. */
	if (up->data->dtype == DTYPE_FLOAT64 && !node_attr(up->node, "min"))
		rw_set_attr(up->rw, up->node, rw_attr_float(up->rw, "min", -FLT_MAX));
	if (up->data->dtype == DTYPE_FLOAT64 && !node_attr(up->node, "max"))
		rw_set_attr(up->rw, up->node, rw_attr_float(up->rw, "max", FLT_MAX));
	const char *problem = move_number(up, "min", 1);

	return problem ? problem : move_number(up, "max", 2);
}

static const char *dft_axis_to_input(struct upgrade *up)
{
	int64_t axis = attr_int(node_attr(up->node, "axis"), 1);
	const struct tensor *scalar =
		tensor_new(&up->rw->graph->arena, DTYPE_INT64, 0, NULL, &axis);

	rw_set_input(up->rw, up->node, 2, rw_add_constant(up->rw, "axis", scalar));
	rw_remove_attr(up->rw, up->node, "axis");
	return NULL;
}

static const char *scales_to_input(struct upgrade *up)
{
	const struct attr *scales = node_attr(up->node, "scales");

	if (!scales || scales->kind != ATTR_FLOAT)
		return "it has no scales";
	rw_set_input(up->rw, up->node, 1,
		     add_reals(up, "scales", DTYPE_FLOAT32, 1, scales->count, scales->floats));
	rw_remove_attr(up->rw, up->node, "scales");
	return NULL;
}

/* Dropout and normalization. */

static const char *drop_mask(struct upgrade *up)
{
	const struct value *mask = node_output(up->node, 1);

	if (mask && mask->uses)
		return "its mask is used, and at inference the old opset does not define that";
	if (up->node->n_out > 1)
		become(up, OP_DROPOUT);
	return NULL;
}

static const char *ratio_to_input(struct upgrade *up)
{
	const struct attr *ratio = node_attr(up->node, "ratio");

	if (ratio)
		rw_set_input(up->rw, up->node, 1,
			     add_reals(up, "ratio", DTYPE_FLOAT32, 0, 1,
				       &(float){ (float)attr_float(ratio, 0.5) }));
	rw_remove_attr(up->rw, up->node, "ratio");
	return drop_mask(up);
}

static const char *drop_spatial(struct upgrade *up)
{
	if (!attr_int(node_attr(up->node, "spatial"), 1) && up->data->shape.count != 2)
		return "it has statistics for each position, by spatial=0";
	rw_remove_attr(up->rw, up->node, "spatial");
	return NULL;
}

static const char *drop_statistics(struct upgrade *up)
{
	for (uint32_t i = 1; i < up->node->n_out; i++)
		if (up->node->out[i])
			return "it is in training mode, whose outputs have changed";
	if (up->node->n_out > 1)
		become(up, OP_BATCH_NORMALIZATION);
	return NULL;
}

/* The scale and the bias had a number for each group, and now have one for each channel. */
static const char *spread_over_channels(struct upgrade *up)
{
	struct rewriter *rw = up->rw;
	dim_t channels = up->data->shape.count >= 2 ? up->data->shape.at[1] : DIM_UNKNOWN;
	int64_t groups = attr_int(node_attr(up->node, "num_groups"), 0);

	if (!dim_is_const(channels) || channels < 1 || channels > MAX_GROUPED_CHANNELS ||
	    groups < 1 || channels % groups)
		return "the number of channels in each group is not known";
	g_autofree int64_t *indices = g_new(int64_t, channels);

	for (int64_t c = 0; c < channels; c++)
		indices[c] = c / (channels / groups);
	for (uint32_t i = 1; i <= 2; i++) {
		struct dims shape = rw_fact(rw, up->node->in[i])->shape;

		if (dims_known(shape) && !dims_same(shape, DIMS(groups)))
			return "its scale and bias do not have a number for each group";
	}
	struct value *group_of =
		groups < channels ? rw_add_ints(rw, "groups", indices, channels) : NULL;

	for (uint32_t i = 1; group_of && i <= 2; i++)
		rw_set_input(rw, up->node, i,
			     rw_add_node(rw, (struct new_node){ OP_GATHER, VALUES(up->node->in[i],
										  group_of) }));
	if (up->data->dtype == DTYPE_FLOAT64)
		rw_set_attr(rw, up->node, rw_attr_int(rw, "stash_type", DTYPE_FLOAT64));
	return NULL;
}

/* Softmax and its kin took all axes from `axis` on as one. */
static const char *flatten_from_axis(struct upgrade *up)
{
	struct rewriter *rw = up->rw;
	struct dims shape = up->data->shape;
	int64_t axis = attr_int(node_attr(up->node, "axis"), 1);
	bool is_ranked = axis >= -shape.count && axis < shape.count;
	struct value *x = up->node->in[0];

	if (axis == -1 ||
	    (is_ranked && dims_product(dims_slice(shape, (axis + shape.count) % shape.count + 1,
						  shape.count)) == 1)) {
		rw_set_attr(rw, up->node, rw_attr_int(rw, "axis", axis));
		return NULL;
	}
	struct value *rows =
		rw_add_node(rw, (struct new_node){ OP_FLATTEN, VALUES(x),
						   ATTRS(rw_attr_int(rw, "axis", axis)) });
	struct value *result = rw_add_node(
		rw, (struct new_node){ up->node->op, VALUES(rows), .heir_of = up->node });
	struct value *sizes = rw_add_node(rw, (struct new_node){ OP_SHAPE, VALUES(x) });
	g_autofree char *name = g_strconcat(up->node->name, "_Reshape", NULL);

	up->node = rw_replace_node(rw, up->node, 1,
				   (struct new_node){ OP_RESHAPE, VALUES(result, sizes) });
	edit_rename_node(rw->graph, up->node, rw_node_name(rw, name));
	if (up->target >= 14)
		rw_set_attr(rw, up->node, rw_attr_int(rw, "allowzero", 1));
	return NULL;
}

/* Resizing. */

static const char *rename_bilinear(struct upgrade *up)
{
	if (string_is(up, "mode", "bilinear"))
		set_string(up, "mode", "linear");
	else if (string_is(up, "mode", "bicubic"))
		set_string(up, "mode", "cubic");
	return NULL;
}

static void place_scales(struct upgrade *up, const char *rounding)
{
	struct value *scales = up->node->in[1];

	rw_set_input(up->rw, up->node, 2, scales);
	rw_set_input(up->rw, up->node, 1,
		     up->target < 13 ? add_reals(up, "roi", DTYPE_FLOAT32, 1, 0, &(float){ 0 })
				     : NULL);
	set_string(up, "coordinate_transformation_mode", "asymmetric");
	if (!string_is(up, "mode", "linear"))
		set_string(up, "nearest_mode", rounding);
}

static const char *upsample_to_resize(struct upgrade *up)
{
	if (!node_input(up->node, 1))
		return "it has no scales";
	rename_bilinear(up);
	up->was_upsample = true;
	become(up, OP_RESIZE);
	return NULL;
}

/* Both are true where the scales are not constant. */
static void read_directions(struct upgrade *up, bool *grows, bool *shrinks)
{
	const struct tensor *scales = rw_constant(up->rw, up->node->in[1]);
	g_autoptr(GBytes) bytes = scales && scales->dtype == DTYPE_FLOAT32 && scales->count <= 64
					  ? rw_read(up->rw, scales)
					  : NULL;

	*grows = *shrinks = !bytes;
	for (int64_t i = 0; bytes && i < scales->count; i++) {
		double scale = dtype_load_real(DTYPE_FLOAT32, g_bytes_get_data(bytes, NULL), i);

		*grows |= scale > 1;
		*shrinks |= scale < 1;
	}
}

/* The nearest element was rounded up on an axis that shrinks, and down on one that grows. */
static const char *spell_out_resize(struct upgrade *up)
{
	struct rewriter *rw = up->rw;
	struct value *scales = node_input(up->node, 1);
	bool grows = true, shrinks = false;

	if (!scales)
		return "it has no scales";
	if (!up->was_upsample)
		read_directions(up, &grows, &shrinks);
	if (string_is(up, "mode", "linear") || !grows || !shrinks) {
		place_scales(up, shrinks ? "ceil" : "floor");
		return NULL;
	}
	struct value *one = add_reals(up, "one", DTYPE_FLOAT32, 0, 1, &(float){ 1 });

	place_scales(up, "ceil");
	rw_set_input(rw, up->node, 2,
		     rw_add_node(rw, (struct new_node){ OP_MIN, VALUES(scales, one) }));
	rw_set_input(rw, up->node, 0,
		     rw_add_node(rw, (struct new_node){ OP_RESIZE, INPUTS_OF(up->node),
							ATTRS_OF(up->node) }));
	rw_set_input(rw, up->node, 2,
		     rw_add_node(rw, (struct new_node){ OP_MAX, VALUES(scales, one) }));
	set_string(up, "nearest_mode", "floor");
	return NULL;
}

static const char *omit_empty_inputs(struct upgrade *up)
{
	if (string_is(up, "coordinate_transformation_mode", "tf_half_pixel_for_nn"))
		return "its mode tf_half_pixel_for_nn no longer exists";
	for (uint32_t i = 1; i <= 2; i++) {
		const struct tensor *tensor = rw_constant(up->rw, node_input(up->node, i));

		if (tensor && !tensor->count)
			rw_set_input(up->rw, up->node, i, NULL);
	}
	return NULL;
}

static const char *keep_unshifted_rois(struct upgrade *up)
{
	set_string(up, "coordinate_transformation_mode", "output_half_pixel");
	return NULL;
}

/* The rest. */

static const char *count_outputs(struct upgrade *up)
{
	if (!node_input(up->node, 1))
		rw_set_attr(up->rw, up->node, rw_attr_int(up->rw, "num_outputs", up->node->n_out));
	return NULL;
}

static const char *rename_scatter(struct upgrade *up)
{
	become(up, OP_SCATTER_ELEMENTS);
	return NULL;
}

static const char *refuse_integers(struct upgrade *up)
{
	return dtype_is_integer(up->data->dtype) ? "it no longer takes integers" : NULL;
}

static const char *refuse_batched_scan(struct upgrade *up)
{
	(void)up;
	return "it no longer has a batch axis and sequence lengths";
}

static const char *refuse_withdrawn(struct upgrade *up)
{
	(void)up;
	return "it was experimental, and has been withdrawn";
}

const struct opset_change opset_changes[] = {
	{ 9, OPS(OP_BATCH_NORMALIZATION), drop_spatial },
	{ 9, OPS(OP_SCAN), refuse_batched_scan },
	{ 9, OPS(OP_UPSAMPLE), scales_to_input },
	{ 10, OPS(OP_MS_AFFINE, OP_MS_IMAGE_SCALER, OP_MS_PARAMETRIC_SOFTPLUS, OP_MS_SCALED_TANH),
	  refuse_withdrawn },
	{ 10, OPS(OP_DROPOUT), drop_mask },
	{ 10, OPS(OP_SLICE), slice_to_inputs },
	{ 10, OPS(OP_TOP_K), k_to_input },
	{ 10, OPS(OP_UPSAMPLE), upsample_to_resize },
	{ 11, OPS(OP_CLIP), clip_to_inputs },
	{ 11, OPS(OP_PAD), pad_to_inputs },
	{ 11, OPS(OP_RESIZE), spell_out_resize },
	{ 11, OPS(OP_SCATTER), rename_scatter },
	{ 12, OPS(OP_DROPOUT), ratio_to_input },
	{ 13, OPS(OP_ERF), refuse_integers },
	{ 13, OPS(OP_HARDMAX, OP_LOG_SOFTMAX, OP_SOFTMAX), flatten_from_axis },
	{ 13, OPS(OP_REDUCE_SUM, OP_SQUEEZE, OP_UNSQUEEZE), axes_to_input },
	{ 13, OPS(OP_RESIZE), omit_empty_inputs },
	{ 13, OPS(OP_SPLIT), split_to_input },
	{ 14, OPS(OP_BATCH_NORMALIZATION), drop_statistics },
	{ 16, OPS(OP_ROI_ALIGN), keep_unshifted_rois },
	{ 18,
	  OPS(OP_REDUCE_L1, OP_REDUCE_L2, OP_REDUCE_LOG_SUM, OP_REDUCE_LOG_SUM_EXP, OP_REDUCE_MAX,
	      OP_REDUCE_MEAN, OP_REDUCE_MIN, OP_REDUCE_PROD, OP_REDUCE_SUM_SQUARE),
	  axes_to_input },
	{ 18, OPS(OP_SPLIT), count_outputs },
	{ 20, OPS(OP_DFT), dft_axis_to_input },
	{ 20, OPS(OP_GRID_SAMPLE), rename_bilinear },
	{ 21, OPS(OP_GROUP_NORMALIZATION), spread_over_channels },
	{ 0 },
};

bool change_applies(const struct opset_change *change, enum op op, int from, int to)
{
	for (const enum op *each = change->ops; *each; each++)
		if (*each == op)
			return from < change->opset && change->opset <= to;
	return false;
}

bool op_fits_version(const struct op_type *type, int version)
{
	if (version == type->opset || type->op == OP_CALL)
		return true;
	if (type->op == OP_UNKNOWN || *op_table[type->op].domain || version < type->opset ||
	    type->opset < OLDEST_RAISED_OPSET || version > NEWEST_OPSET)
		return false;
	for (const struct opset_change *change = opset_changes; change->opset; change++)
		if (change_applies(change, type->op, type->opset, version))
			return false;
	return true;
}

uint32_t first_format_version(int opset)
{
	static const int newest_opsets[] = {
		[3] = 8,  [4] = 9,   [5] = 10,  [6] = 11,  [7] = 14,           [8] = 18,
		[9] = 20, [10] = 22, [11] = 23, [12] = 24, [13] = NEWEST_OPSET
	};
	uint32_t version = 0;

	while (newest_opsets[version] < opset)
		version++;
	return version;
}
