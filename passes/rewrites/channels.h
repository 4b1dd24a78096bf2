/* Folds a scale and a shift for each output channel into a Conv, a ConvTranspose or a Gemm. */
#pragma once

#include "passes/rewrites/fusion.h"

struct layer {
	struct node *node;
	enum dtype dtype;
	int rank; /* of the weight and of the output, whose axis 1 holds the channels */
	int64_t channels, groups;
	bool inputs_first; /* the weight is [inputs, channels / groups, ...] */
};

/* False unless such a layer makes the value, for the node in hand alone. */
bool find_layer(struct rewriter *rw, const struct value *value, struct layer *layer);

/*
 * The same for a node whose second input is the weight. `as` is the ONNX node that it stands for.
 */
bool describe_layer(struct rewriter *rw, struct node *node, const struct node *as,
		    struct layer *layer);

/*
 * A number for each channel, from a constant that varies by channel at most when it is broadcast
 * against the output; otherwise NULL. Free it.
 */
double *channel_operand(struct rewriter *rw, const struct layer *layer, const struct value *value);

/*
 * What a BatchNormalization does to each channel, by its scale, bias, mean and variance. Free the
 * numbers, also after a failure.
 */
bool normalization_by_channel(struct rewriter *rw, const struct layer *layer,
			      const struct node *norm, struct value *const *statistics,
			      double **scale, double **shift);

/* A new constant; NULL, with nothing changed, if the layer's weight cannot take the scale. */
struct value *scaled_weight(struct rewriter *rw, const struct layer *layer, const double *scale);
/*
 * Replaces the node in hand with a layer that gives `output * scale + shift`; either may be NULL.
 * False, with nothing changed, if the weights cannot take that.
 */
bool absorb_into_layer(struct rewriter *rw, const struct layer *layer, const double *scale,
		       const double *shift);
