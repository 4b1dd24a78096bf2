/* Ops that join a list of tensors. */
#include "ir/shapes/rules/computed.h"
#include "ir/shapes/rules/movement.h"
#include "ir/shapes/rules/torch/promotion.h"
#include "ir/shapes/rules/torch/tensors.h"

struct parts {
	const struct fact **at;
	int count;
	dim_t times; /* a list of unknown length is one part, so many times */
	enum dtype dtype;
};

/* The parts come in their common type. */
static struct parts read_parts(struct infer *cx)
{
	struct facts tensors = tensors_at(cx, 0, "tensors");
	const struct fact *list = argument_at(cx, 0, "tensors").fact;
	const struct fact *any = as_tensor(list->kind == TYPE_SEQUENCE ? list->member : NULL);
	struct parts parts = { .times = 1 };

	if (tensors.count < 0) {
		tensors = (struct facts){ 1, &any };
		parts.times = list->kind == TYPE_SEQUENCE ? list->length : DIM_UNKNOWN;
	}
	for (int i = 0; i < tensors.count; i++)
		parts.dtype =
			i ? promote_types(parts.dtype, tensors.at[i]->dtype) : tensors.at[i]->dtype;
	parts.at = infer_alloc(cx, tensors.count * sizeof(*parts.at));
	for (; parts.count < tensors.count; parts.count++) {
		struct fact part = cast_fact(cx, tensors.at[parts.count], parts.dtype);

		parts.at[parts.count] = infer_intern(cx, &part);
	}
	return parts;
}

static void reshape_part(struct infer *cx, const struct fact **part, struct dims shape)
{
	struct fact reshaped = contents_reshaped(cx, *part, shape);

	*part = infer_intern(cx, &reshaped);
}

static bool output_joined(struct infer *cx, struct parts parts, int rank, dim_t axis)
{
	struct dims shape = shape_of_rank(cx, rank);
	dim_t total = 0;

	for (int i = 0; i < parts.count; i++) {
		struct dims own = parts.at[i]->shape;

		if (dims_known(own) && own.count != rank)
			return infer_fail(cx, "the ranks differ: %d and %d", rank, own.count);
		total = dim_add(total, layer_dim(own, axis));
		for (int other = 0; other < own.count; other++)
			if (other != axis &&
			    !unify_size(cx, &shape, other, own.at[other],
					"the sizes along an axis that is not joined"))
				return false;
	}

	struct fact out = fact_tensor(
		parts.dtype, shape_with_size(cx, shape, axis, dim_mul(total, parts.times)));

	if (parts.times == 1)
		concat_elements(cx, (struct facts){ parts.count, parts.at }, axis, &out);
	return output_fact(cx, out);
}

/* The highest that is known, or -1. */
static int common_rank(struct parts parts)
{
	int rank = -1;

	for (int i = 0; i < parts.count; i++)
		rank = MAX(rank, parts.at[i]->shape.count);
	return rank;
}

/* Beside tensors of any rank, cat accepts and skips those of shape [0]. */
static int drop_empty_vectors(struct infer *cx, struct parts *parts)
{
	int rank = common_rank(*parts), kept = 0;
	bool is_sure = false, has_unranked = false;

	for (int i = 0; i < parts->count; i++) {
		struct dims shape = parts->at[i]->shape;

		has_unranked |= !dims_known(shape);
		is_sure |= shape.count > 1 || contents_exist(cx, shape);
		if (rank == 1 || shape.count != 1 || contents_exist(cx, shape))
			parts->at[kept++] = parts->at[i];
	}
	parts->count = kept;
	return is_sure || !has_unranked ? rank : -1;
}

static bool are_all_empty_vectors(struct parts parts)
{
	for (int i = 0; i < parts.count; i++)
		if (parts.at[i]->shape.count != 1 || parts.at[i]->shape.at[0] != 0)
			return false;
	return true;
}

bool infer_torch_cat(struct infer *cx)
{
	struct parts parts = read_parts(cx);
	int least_rank = torch_op(cx) == OP_ATEN_VSTACK ? 2 : torch_op(cx) == OP_ATEN_HSTACK;
	dim_t axis = int_at(cx, 1, "dim", 0);

	if (!parts.count)
		return infer_fail(cx, "the list is empty");
	for (int i = 0; i < parts.count; i++)
		while (dims_known(parts.at[i]->shape) && parts.at[i]->shape.count < least_rank)
			reshape_part(cx, &parts.at[i],
				     infer_join_dims(cx, DIMS(1), parts.at[i]->shape));
	if (torch_op(cx) == OP_ATEN_HSTACK)
		axis = dims_known(parts.at[0]->shape) ? parts.at[0]->shape.count > 1 : DIM_UNKNOWN;
	if (are_all_empty_vectors(parts))
		return output_like(cx, 0, parts.at[0]);

	int rank = drop_empty_vectors(cx, &parts);
	struct fact outline = fact_tensor(parts.dtype, shape_of_rank(cx, rank));

	if (!can_place(outline.shape, axis))
		return output_without_axes(cx, &outline, 0);
	return infer_axis(cx, &axis, rank) && output_joined(cx, parts, rank, axis);
}

bool infer_torch_stack(struct infer *cx)
{
	struct parts parts = read_parts(cx);
	struct fact outline = fact_tensor(parts.dtype, shape_of_rank(cx, common_rank(parts)));
	dim_t axis = int_at(cx, 1, "dim", 0);
	int rank = outline.shape.count;

	if (!parts.count)
		return infer_fail(cx, "the list is empty");
	if (!can_place(outline.shape, axis) || rank == MAX_RANK)
		return output_without_axes(cx, &outline, 1);
	if (!infer_axis(cx, &axis, rank + 1))
		return false;
	for (int i = 0; i < parts.count; i++) {
		struct dims shape =
			dims_known(parts.at[i]->shape) ? parts.at[i]->shape : outline.shape;

		if (shape.count != rank)
			return infer_fail(cx, "the ranks differ: %d and %d", rank, shape.count);
		reshape_part(cx, &parts.at[i], shape_with_axis(cx, shape, axis, 1));
	}
	return output_joined(cx, parts, rank + 1, axis);
}
