#include "passes/rewrites/channels.h"

#include <math.h>

enum {
	MAX_CHANNELS = 1 << 20,
	MAX_COPIED_BYTES = 1024, /* of a weight that other nodes still need as it is */
};

static const double SMALLEST_NORMAL_HALF = 0x1p-14;

bool find_layer(struct rewriter *rw, const struct value *value, struct layer *layer)
{
	enum op op = value->producer ? value->producer->op : OP_UNKNOWN;
	struct node *node = sole_producer(rw, value, op);

	return node && (op == OP_CONV || op == OP_CONV_TRANSPOSE || op == OP_GEMM) &&
	       describe_layer(rw, node, node, layer);
}

bool describe_layer(struct rewriter *rw, struct node *node, const struct node *as,
		    struct layer *layer)
{
	enum op op = as->op;
	const struct fact *weight = rw_fact(rw, node->in[1]);

	*layer = (struct layer){
		node,
		weight->dtype,
		weight->shape.count,
		.groups = op == OP_CONV_TRANSPOSE ? attr_int(node_attr(as, "group"), 1) : 1,
		.inputs_first = op == OP_CONV_TRANSPOSE ||
				(op == OP_GEMM && !attr_int(node_attr(as, "transB"), 0)),
	};
	if (!(is_float_or_half(layer->dtype) || layer->dtype == DTYPE_FLOAT64) || layer->rank < 2 ||
	    !dims_all_const(weight->shape) || layer->groups < 1 || layer->groups > MAX_CHANNELS ||
	    weight->shape.at[0] % layer->groups)
		return false;
	int64_t per_group = weight->shape.at[layer->inputs_first];

	if (per_group < 1 || per_group > MAX_CHANNELS / layer->groups)
		return false;
	layer->channels = per_group * layer->groups;
	return true;
}

static double *read_channels(struct rewriter *rw, const struct layer *layer,
			     const struct tensor *tensor)
{
	g_autoptr(GBytes) bytes = dtype_is_float(tensor->dtype) ? rw_read(rw, tensor) : NULL;
	double *numbers = bytes ? g_new(double, layer->channels) : NULL;

	for (int64_t c = 0; numbers && c < layer->channels; c++)
		numbers[c] = dtype_load_real(tensor->dtype, g_bytes_get_data(bytes, NULL),
					     tensor->count == 1 ? 0 : c);
	return numbers;
}

/* NULL unless it is a constant vector with a number for each channel. Free it. */
static double *channel_vector(struct rewriter *rw, const struct layer *layer,
			      const struct value *value)
{
	const struct tensor *tensor = rw_constant(rw, value);

	return tensor && tensor->rank == 1 && tensor->count == layer->channels
		       ? read_channels(rw, layer, tensor)
		       : NULL;
}

double *channel_operand(struct rewriter *rw, const struct layer *layer, const struct value *value)
{
	const struct tensor *tensor = rw_constant(rw, value);

	if (!tensor || tensor->rank > layer->rank)
		return NULL;
	int axis = tensor->rank - layer->rank + 1;
	bool by_channel = axis >= 0 && tensor->dims[axis] == layer->channels &&
			  tensor->count == layer->channels;

	return by_channel || tensor->count == 1 ? read_channels(rw, layer, tensor) : NULL;
}

bool normalization_by_channel(struct rewriter *rw, const struct layer *layer,
			      const struct node *norm, struct value *const *statistics,
			      double **scale, double **shift)
{
	g_autofree double *mean = channel_vector(rw, layer, statistics[2]);
	g_autofree double *variance = channel_vector(rw, layer, statistics[3]);
	double epsilon = attr_float(node_attr(norm, "epsilon"), 1e-5F);

	*scale = channel_vector(rw, layer, statistics[0]);
	*shift = channel_vector(rw, layer, statistics[1]);
	if (!*scale || !*shift || !mean || !variance)
		return false;
	for (int64_t c = 0; c < layer->channels; c++) {
		(*scale)[c] /= sqrt(variance[c] + epsilon);
		(*shift)[c] -= mean[c] * (*scale)[c];
	}
	return true;
}

/* The weight is a series of runs, each of which belongs to one channel. */
struct runs {
	int64_t count, length;
	int64_t period, per_group; /* runs until the channels repeat, and until the next group */
};

static struct runs runs_of(const struct layer *layer, const struct tensor *weight)
{
	int64_t count = weight->dims[0] * (layer->inputs_first ? weight->dims[1] : 1);

	return (struct runs){ count, weight->count / count, layer->channels / layer->groups,
			      count / layer->groups };
}

static int64_t channel_of_run(const struct runs *runs, int64_t run)
{
	return run / runs->per_group * runs->period + run % runs->period;
}

/* Whether no channel overflows, or sinks to where a half has few digits left. */
static bool survives_scaling(const struct layer *layer, const struct runs *runs, const void *data,
			     const double *scale)
{
	g_autofree double *largest = g_new0(double, layer->channels);

	for (int64_t run = 0; run < runs->count; run++) {
		double *peak = &largest[channel_of_run(runs, run)];

		for (int64_t i = run * runs->length; i < (run + 1) * runs->length; i++) {
			double size = fabs(dtype_load_real(layer->dtype, data, i));

			*peak = size > *peak ? size : *peak;
		}
	}
	for (int64_t c = 0; c < layer->channels; c++) {
		double peak = fabs(largest[c] * scale[c]);

		if (!isfinite(dtype_round(layer->dtype, peak)) ||
		    (layer->dtype == DTYPE_FLOAT16 && peak > 0 && peak < SMALLEST_NORMAL_HALF))
			return false;
	}
	return true;
}

struct value *scaled_weight(struct rewriter *rw, const struct layer *layer, const double *scale)
{
	const struct tensor *old = rw_constant(rw, layer->node->in[1]);

	if (!old || !old->count || old->storage == STORED_SPARSE ||
	    (!value_has_one_use(layer->node->in[1]) && tensor_bytes(old) > MAX_COPIED_BYTES))
		return NULL;
	g_autoptr(GBytes) bytes = rw_read(rw, old);
	const void *from = bytes ? g_bytes_get_data(bytes, NULL) : NULL;
	struct runs runs = runs_of(layer, old);
	void *to;

	if (!from || !survives_scaling(layer, &runs, from, scale))
		return NULL;
	const struct tensor *made = rw_new_tensor(rw, old->dtype, old->rank, old->dims, &to);

	for (int64_t run = 0; made && run < runs.count; run++) {
		double factor = scale[channel_of_run(&runs, run)];

		for (int64_t i = run * runs.length; i < (run + 1) * runs.length; i++)
			dtype_store_real(old->dtype, to, i,
					 dtype_load_real(old->dtype, from, i) * factor);
	}
	return made ? rw_add_constant(rw, "weight", made) : NULL;
}

/* NULL if the old bias is no constant for each channel, or the new one is not finite. */
static double *moved_bias(struct rewriter *rw, const struct layer *layer, const double *scale,
			  const double *shift)
{
	const struct value *old = node_input(layer->node, 2);
	bool is_gemm = layer->node->op == OP_GEMM;
	double beta = is_gemm ? attr_float(node_attr(layer->node, "beta"), 1) : 1;
	g_autofree double *bias = NULL;

	if (!old)
		bias = g_new0(double, layer->channels);
	else
		bias = is_gemm ? channel_operand(rw, layer, old) : channel_vector(rw, layer, old);
	for (int64_t c = 0; bias && c < layer->channels; c++) {
		bias[c] = beta * bias[c] * (scale ? scale[c] : 1) + (shift ? shift[c] : 0);
		if (!isfinite(dtype_round(layer->dtype, bias[c])))
			return NULL;
	}
	return g_steal_pointer(&bias);
}

static struct value *add_bias(struct rewriter *rw, const struct layer *layer, const double *bias)
{
	void *data;
	const struct tensor *tensor = rw_new_tensor(rw, layer->dtype, 1, &layer->channels, &data);

	for (int64_t c = 0; tensor && c < layer->channels; c++)
		dtype_store_real(layer->dtype, data, c, bias[c]);
	return tensor ? rw_add_constant(rw, "bias", tensor) : NULL;
}

bool absorb_into_layer(struct rewriter *rw, const struct layer *layer, const double *scale,
		       const double *shift)
{
	struct node *old = layer->node, *last = rw->at;
	g_autofree double *numbers = moved_bias(rw, layer, scale, shift);

	if (!numbers)
		return false;
	rw->at = old; /* which the new constants are named after */
	struct value *weight = scale ? scaled_weight(rw, layer, scale) : old->in[1];
	struct value *bias =
		weight && (shift || node_input(old, 2)) ? add_bias(rw, layer, numbers) : NULL;

	rw->at = last;
	if (!weight)
		return false;
	struct node *made = rw_replace_node(
		rw, last, 1,
		(struct new_node){ old->op, VALUES(old->in[0], weight, bias), ATTRS_OF(old), old });

	rw_remove_attr(rw, made, "beta");
	return true;
}
