#include "ir/shapes/rules/torch/tensors.h"

#include "ir/shapes/join.h"

const struct fact *as_tensor(const struct fact *fact)
{
	static const struct fact any = { TYPE_TENSOR, .shape = { -1, NULL } };

	return fact && fact->kind == TYPE_TENSOR ? fact : &any;
}

dim_t size_at(struct infer *cx, int place, const char *names)
{
	struct argument argument = argument_at(cx, place, names);
	dim_t size = argument_int(argument, DIM_UNKNOWN);

	return size == DIM_UNKNOWN ? argument_size_from(cx, argument) : size;
}

struct dims sizes_at(struct infer *cx, int place, const char *names)
{
	struct argument argument = argument_at(cx, place, names);
	struct dims sizes = argument_ints(cx, argument, DIMS_UNKNOWN);

	return operand_sizes(cx, sizes.count > MAX_RANK ? DIMS_UNKNOWN : sizes,
			     argument_source(cx, argument));
}

bool per_axis_at(struct infer *cx, int place, const char *names, int count, dim_t fallback,
		 struct dims *list)
{
	struct dims given = ints_at(cx, place, names);
	dim_t *entries = infer_new_dims(cx, count);

	*list = dims_of(entries, count);
	if (given.count > 1 && given.count != count)
		return infer_fail(cx, "%s has %d entries but needs %d", names, given.count, count);
	for (int i = 0; dims_known(given) && i < count; i++)
		entries[i] = given.count ? given.at[i % given.count] : fallback;
	return true;
}

struct facts tensors_at(struct infer *cx, int place, const char *names)
{
	struct facts members = argument_members(cx, argument_at(cx, place, names));
	const struct fact **tensors = infer_alloc(cx, MAX(members.count, 0) * sizeof(*tensors));

	for (int i = 0; i < members.count; i++)
		tensors[i] = as_tensor(members.at[i]);
	return (struct facts){ members.count, tensors };
}

struct dims shape_of_rank(struct infer *cx, int rank)
{
	return rank < 0 ? DIMS_UNKNOWN : dims_of(infer_new_dims(cx, rank), rank);
}

bool unify_size(struct infer *cx, struct dims *shape, int axis, dim_t size, const char *what)
{
	dim_t own = layer_dim(*shape, axis);

	axis += axis < 0 ? shape->count : 0;
	if (axis < 0 || axis >= shape->count || own == size)
		return true;
	if (!infer_demand_equal(cx, own, size, what))
		return false;
	if (own == DIM_UNKNOWN || (!dim_is_known(own) && dim_is_known(size)))
		*shape = shape_with_size(cx, *shape, axis, size);
	return true;
}

bool output_fact(struct infer *cx, struct fact fact)
{
	return contents_output(cx, 0, &fact);
}

bool output_like(struct infer *cx, int index, const struct fact *tensor)
{
	return infer_output_tensor(cx, index, tensor->dtype, tensor->shape);
}

bool output_without_axes(struct infer *cx, const struct fact *tensor, int rank_change)
{
	if (!dims_known(tensor->shape))
		return output_like(cx, 0, tensor);
	return infer_lose(cx, "the axes are not constant") &&
	       infer_output_tensor(cx, 0, tensor->dtype,
				   shape_of_rank(cx, MAX(tensor->shape.count + rank_change, 0)));
}

bool output_without_rank(struct infer *cx, const struct fact *tensor)
{
	if (dims_known(tensor->shape))
		infer_lose(cx, "the rank depends on an argument that is not known");
	return infer_output_tensor(cx, 0, tensor->dtype, DIMS_UNKNOWN);
}

bool output_list(struct infer *cx, const struct fact *members, int count)
{
	const struct fact **interned = infer_alloc(cx, count * sizeof(*interned));

	for (int i = 0; i < count; i++)
		interned[i] = infer_intern(cx, &members[i]);
	return infer_output(cx, 0, sequence_of(cx, interned, count, DTYPE_UNKNOWN));
}

bool output_uniform_list(struct infer *cx, struct fact member, dim_t length)
{
	struct fact list = { TYPE_SEQUENCE, .shape = DIMS_UNKNOWN, .member = &member,
			     .length = length };

	return infer_output(cx, 0, &list);
}
