/* A window that slides along an axis, as in convolution and pooling. */
#pragma once

#include "ir/shapes/rule.h"

struct window {
	dim_t kernel;
	dim_t stride, dilation; /* at least 1 */
	dim_t pad_begin, pad_end;
};

/* The distance from the window's first element to its last, both included. */
dim_t window_extent(const struct window *window);
/* The number of places where it fits within the padded axis. */
dim_t window_count(const struct window *window, dim_t size);
/* Also counts a last window that hangs over the end, unless it would start in the padding. */
dim_t window_count_ceil(const struct window *window, dim_t size);
/* The smallest size at which window_count is `count`: what a transposed convolution gives. */
dim_t window_span(const struct window *window, dim_t count);
/* Demands that a count of windows be at least 1. */
bool window_demand_fit(struct infer *cx, dim_t count);

/* ONNX's spelling of windows. */

enum auto_pad {
	AUTO_PAD_NONE,
	AUTO_PAD_VALID,
	AUTO_PAD_SAME,
};

struct windows {
	enum auto_pad auto_pad; /* if there is one, the pads are zero */
	struct window *at;
};

/* A window for each size in `kernel`, from the attributes strides, dilations, pads and auto_pad. */
bool windows_read(struct infer *cx, struct dims kernel, struct windows *windows);

/* The output of a node with Conv's attributes. Shapes have their channels first. */
bool conv_shape(struct infer *cx, struct dims data, struct dims weights, struct dims *result);
/* The same for the attributes of MaxPool, and for global pooling. */
bool pool_shape(struct infer *cx, struct dims data, struct dims *result);
bool global_pool_shape(struct infer *cx, struct dims data, struct dims *result);
