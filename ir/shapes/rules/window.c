#include "ir/shapes/rules/window.h"

#include <string.h>

dim_t window_extent(const struct window *window)
{
	return dim_add(dim_mul(dim_sub(window->kernel, 1), window->dilation), 1);
}

dim_t window_count(const struct window *window, dim_t size)
{
	dim_t padding = dim_add(window->pad_begin, window->pad_end);
	dim_t slack = dim_sub(dim_add(padding, window->stride), window_extent(window));

	return dim_floordiv(dim_add(size, slack), window->stride);
}

/*
 * Rounding up counts the windows that start less than `pad_end - extent + stride` past the end of
 * the data. Dropping a last one that starts at or past that end pulls the limit back by up to a
 * stride.
 */
dim_t window_count_ceil(const struct window *window, dim_t size)
{
	dim_t spare = dim_sub(window->pad_end, window_extent(window));
	dim_t limit = dim_min(dim_add(spare, window->stride), dim_max(spare, 0));

	return dim_ceildiv(dim_add(size, dim_add(window->pad_begin, limit)), window->stride);
}

dim_t window_span(const struct window *window, dim_t count)
{
	dim_t padded = dim_add(dim_mul(dim_sub(count, 1), window->stride), window_extent(window));

	return dim_sub(padded, dim_add(window->pad_begin, window->pad_end));
}

bool window_demand_fit(struct infer *cx, dim_t count)
{
	if (dim_is_const(count) && count < 1)
		return infer_fail(cx,
				  "the window does not fit in the padded input: the output size "
				  "would be %" PRId64,
				  count);
	return infer_demand_at_most(cx, 1, count, "the number of windows");
}

static bool read_auto_pad(struct infer *cx, enum auto_pad *auto_pad)
{
	const char *name = infer_attr_string(cx, "auto_pad", "");

	*auto_pad = AUTO_PAD_NONE;
	if (!strcmp(name, "VALID"))
		*auto_pad = AUTO_PAD_VALID;
	else if (!strcmp(name, "SAME_UPPER") || !strcmp(name, "SAME_LOWER"))
		*auto_pad = AUTO_PAD_SAME;
	else if (*name && strcmp(name, "NOTSET") != 0)
		return infer_fail(cx,
				  "auto_pad is \"%s\", not NOTSET, VALID, SAME_UPPER or SAME_LOWER",
				  name);
	return true;
}

/* An absent or empty list means the default for every axis. */
static bool read_list(struct infer *cx, const char *name, int count, int64_t least,
		      struct dims *list)
{
	*list = infer_attr_ints(cx, name);
	if (list->count > 0 && list->count != count)
		return infer_fail(cx, "%s has %d entries but needs %d", name, list->count, count);
	for (int i = 0; i < list->count; i++)
		if (list->at[i] < least)
			return infer_fail(cx, "%s is %s, but each must be at least %" PRId64, name,
					  infer_dims_text(cx, *list), least);
	return true;
}

bool windows_read(struct infer *cx, struct dims kernel, struct windows *windows)
{
	int count = kernel.count;
	struct dims strides, dilations, pads = DIMS_UNKNOWN;

	windows->at = infer_alloc(cx, count * sizeof(struct window));
	if (!read_auto_pad(cx, &windows->auto_pad) ||
	    !read_list(cx, "strides", count, 1, &strides) ||
	    !read_list(cx, "dilations", count, 1, &dilations))
		return false;
	if (windows->auto_pad == AUTO_PAD_NONE &&
	    !read_list(cx, "pads", 2 * count, INT64_MIN, &pads))
		return false;
	for (int i = 0; i < count; i++) {
		if (dim_is_const(kernel.at[i]) && kernel.at[i] < 1)
			return infer_fail(cx, "the kernel is %s, but each size must be at least 1",
					  infer_dims_text(cx, kernel));
		windows->at[i] = (struct window){
			.kernel = kernel.at[i],
			.stride = dims_at_or(strides, i, 1),
			.dilation = dims_at_or(dilations, i, 1),
			.pad_begin = dims_at_or(pads, i, 0),
			.pad_end = dims_at_or(pads, count + i, 0),
		};
	}
	return true;
}
