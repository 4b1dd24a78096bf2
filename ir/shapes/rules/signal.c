/* Signals, whose last axis holds a real number or the two parts of a complex one, and images. */
#include "ir/shapes/rules/layer.h"
#include "ir/shapes/rules/window.h"

#include <string.h>

static enum dtype output_datatype(struct infer *cx)
{
	return dtype_from_onnx(infer_attr_int(cx, "output_datatype", DTYPE_FLOAT32));
}

/* The spectrum of a real signal is symmetric, so these bins tell all of it. */
static dim_t unique_bins(dim_t length)
{
	return dim_add(dim_floordiv(length, 2), 1);
}

bool infer_window_function(struct infer *cx)
{
	return infer_output_tensor(cx, 0, output_datatype(cx), DIMS(layer_input_size(cx, 0)));
}

bool infer_mel_weight_matrix(struct infer *cx)
{
	dim_t bins = unique_bins(layer_input_size(cx, 1));

	return infer_output_tensor(cx, 0, output_datatype(cx), DIMS(bins, layer_input_size(cx, 0)));
}

static dim_t dft_axis(struct infer *cx)
{
	if (infer_opset(cx) < 20)
		return infer_attr_int(cx, "axis", 1);
	return infer_has_input(cx, 2) ? infer_input_int(cx, 2) : -2;
}

bool infer_dft(struct infer *cx)
{
	struct dims signal = infer_input_shape(cx, 0);
	enum dtype dtype = infer_input_dtype(cx, 0);
	bool onesided = infer_attr_int(cx, "onesided", 0),
	     inverse = infer_attr_int(cx, "inverse", 0);
	bool to_real = onesided && inverse, has_length = infer_has_input(cx, 1);
	dim_t axis = dft_axis(cx);

	if (!dims_known(signal))
		return infer_output_tensor(cx, 0, dtype, DIMS_UNKNOWN);
	if (!infer_check_rank(cx, 0, 2, MAX_RANK) ||
	    !infer_demand_at_most(cx, layer_dim(signal, -1), 2,
				  "the last axis and the 2 parts of a number"))
		return false;

	int last = signal.count - 1;
	dim_t *out = infer_copy_dims(cx, signal);

	out[last] = to_real ? 1 : 2;
	if (dim_is_const(axis)) {
		if (!infer_axis(cx, &axis, signal.count))
			return false;
		if (axis == last)
			return infer_fail(cx, "axis %d holds the parts of a number, not a signal",
					  last);
		if (has_length)
			out[axis] = layer_input_size(cx, 1);
		else if (to_real)
			out[axis] = dim_mul(2, dim_sub(out[axis], 1));
		if (onesided && !inverse)
			out[axis] = unique_bins(out[axis]);
	} else if (onesided || has_length) {
		for (int i = 0; i < last; i++)
			out[i] = infer_size_from(cx, 2);
	}
	return infer_output_tensor(cx, 0, dtype, dims_of(out, signal.count));
}

bool infer_stft(struct infer *cx)
{
	enum {
		SIGNAL,
		STEP,
		WINDOW,
		LENGTH
	};
	struct window frame = { .kernel = layer_input_dim(cx, WINDOW, 0),
				.stride = layer_input_size(cx, STEP),
				.dilation = 1 };

	if (!infer_check_rank(cx, SIGNAL, 2, 3) || !infer_check_rank(cx, WINDOW, 1, 1) ||
	    !infer_demand_at_most(cx, 1, frame.stride, "frame_step"))
		return false;
	if (infer_has_input(cx, LENGTH) && !infer_has_input(cx, WINDOW))
		frame.kernel = layer_input_size(cx, LENGTH);
	else if (!infer_unify(cx, &frame.kernel, infer_input_int(cx, LENGTH),
			      "the window's length and frame_length"))
		return false;

	dim_t frames = window_count(&frame, layer_input_dim(cx, SIGNAL, 1));
	dim_t bins = infer_attr_int(cx, "onesided", 1) ? unique_bins(frame.kernel) : frame.kernel;

	return window_demand_fit(cx, frames) &&
	       infer_output_tensor(cx, 0, infer_input_dtype(cx, SIGNAL),
				   DIMS(layer_input_dim(cx, SIGNAL, 0), frames, bins, 2));
}

bool infer_image_decoder(struct infer *cx)
{
	bool gray = !strcmp(infer_attr_string(cx, "pixel_format", "RGB"), "Grayscale");
	dim_t height = infer_data_size(cx, 0, DIM_UNKNOWN),
	      width = infer_data_size(cx, 0, DIM_UNKNOWN);

	return infer_check_rank(cx, 0, 1, 1) &&
	       infer_output_tensor(cx, 0, DTYPE_UINT8, DIMS(height, width, gray ? 1 : 3));
}
