/* Ops on sequences and optionals. A size that differs between members is DIM_UNKNOWN. */
#include "ir/shapes/rules/body.h"
#include "ir/shapes/rules/contents.h"
#include "ir/shapes/rules/operands.h"

static const struct fact any_sequence = { TYPE_SEQUENCE, .shape = { -1, NULL },
					  .length = DIM_UNKNOWN };
static const struct fact any_tensor = { TYPE_TENSOR, .shape = { -1, NULL } };

static bool read_input(struct infer *cx, int index, const struct fact *any,
		       const struct fact **fact)
{
	*fact = infer_input(cx, index);
	if ((*fact)->kind == TYPE_UNKNOWN || (*fact)->kind == TYPE_OPTIONAL)
		*fact = infer_intern(cx, any);
	return (*fact)->kind == any->kind ||
	       infer_fail_as(cx, "type", "input %d must be a %s", index,
			     any->kind == TYPE_TENSOR ? "tensor" : "sequence");
}

static const struct fact *any_member(struct infer *cx, const struct fact *sequence)
{
	return sequence->member ? sequence->member : infer_intern(cx, &any_tensor);
}

/* Counts a negative position from the end. An insertion may be one past the last member. */
static bool read_position(struct infer *cx, int index, dim_t length, bool is_insertion,
			  dim_t *position)
{
	dim_t last = is_insertion ? length : dim_sub(length, 1);
	dim_t given = infer_has_input(cx, index) ? infer_input_int(cx, index) : last;

	*position = dim_upper_bound(given) < 0 ? dim_add(given, length) : given;
	if (length == 0 && !is_insertion)
		return infer_fail(cx, "the sequence is empty");
	if (dim_is_const(given) && dim_is_const(length) && (given < -length || given > last))
		return infer_fail(cx, "position %" PRId64 " is outside a sequence of %" PRId64,
				  given, length);
	return true;
}

static bool output_scalar(struct infer *cx, enum dtype dtype, dim_t content)
{
	return infer_output(cx, 0, scalar_fact(cx, dtype, element_of_dim(content)));
}

bool infer_sequence_empty(struct infer *cx)
{
	enum dtype dtype = dtype_from_onnx(infer_attr_int(cx, "dtype", DTYPE_FLOAT32));

	return infer_output(cx, 0, sequence_of(cx, NULL, 0, dtype));
}

bool infer_sequence_construct(struct infer *cx)
{
	int count = infer_input_count(cx);
	const struct fact **members = infer_alloc(cx, count * sizeof(*members));
	enum dtype dtype;

	for (int i = 0; i < count; i++)
		if (!read_input(cx, i, &any_tensor, &members[i]))
			return false;
	return infer_common_dtype(cx, ALL_INPUTS, &dtype) &&
	       infer_output(cx, 0, sequence_of(cx, members, count, dtype));
}

/* Puts in `added` at the position, or takes out the member there if it is NULL. */
static const struct fact *splice(struct infer *cx, const struct fact *sequence, dim_t position,
				 const struct fact *added)
{
	const struct fact *member = any_member(cx, sequence);
	struct fact result = { TYPE_SEQUENCE,
			       .member = added ? fact_join(cx, member, added) : member,
			       .length = dim_add(sequence->length, added ? 1 : -1) };

	if (added && sequence->length == 0)
		return sequence_of(cx, &added, 1, added->dtype);
	if (!sequence->members || !dim_is_const(position))
		return infer_intern(cx, &result);
	const struct fact **members = infer_alloc(cx, result.length * sizeof(*members));

	for (int i = 0; i < result.length; i++) {
		if (i < position)
			members[i] = sequence->members[i];
		else if (added)
			members[i] = i == position ? added : sequence->members[i - 1];
		else
			members[i] = sequence->members[i + 1];
	}
	return sequence_of(cx, members, result.length, member->dtype);
}

bool infer_sequence_insert(struct infer *cx)
{
	const struct fact *sequence, *added;
	dim_t position;

	if (!read_input(cx, 0, &any_sequence, &sequence) ||
	    !read_input(cx, 1, &any_tensor, &added) ||
	    !read_position(cx, 2, sequence->length, true, &position))
		return false;
	enum dtype dtype = any_member(cx, sequence)->dtype;

	return unify_dtype(cx, &dtype, added->dtype) &&
	       infer_output(cx, 0, splice(cx, sequence, position, added));
}

bool infer_sequence_erase(struct infer *cx)
{
	const struct fact *sequence;
	dim_t position;

	return read_input(cx, 0, &any_sequence, &sequence) &&
	       read_position(cx, 1, sequence->length, false, &position) &&
	       infer_output(cx, 0, splice(cx, sequence, position, NULL));
}

bool infer_sequence_at(struct infer *cx)
{
	const struct fact *sequence;
	dim_t position;

	if (!read_input(cx, 0, &any_sequence, &sequence) ||
	    !read_position(cx, 1, sequence->length, false, &position))
		return false;
	bool is_listed = sequence->members && dim_is_const(position);

	return output_with_fresh_sizes(
		cx, 0, is_listed ? sequence->members[position] : any_member(cx, sequence));
}

bool infer_sequence_length(struct infer *cx)
{
	const struct fact *sequence;

	if (!read_input(cx, 0, &any_sequence, &sequence))
		return false;
	/* The data may well decide a length that is unknown. */
	if (sequence->length == DIM_UNKNOWN)
		return output_scalar(cx, DTYPE_INT64, infer_size_from(cx, 0));
	return output_scalar(cx, DTYPE_INT64, sequence->length);
}

/* Holds the members' other sizes to `sizes`, and adds up those along `axis` unless it is -1. */
static bool unify_members(struct infer *cx, const struct fact *sequence, int axis, dim_t *sizes)
{
	int rank = sequence->member->shape.count;

	for (int i = 0; i < rank; i++)
		sizes[i] = i == axis ? 0 : DIM_UNKNOWN;
	for (dim_t k = 0; k < sequence->length; k++) {
		struct dims each = sequence->members[k]->shape;

		for (int i = 0; i < rank; i++) {
			if (i == axis)
				sizes[i] = dim_add(sizes[i], dims_at_or(each, i, DIM_UNKNOWN));
			else if (!infer_unify(cx, &sizes[i], dims_at_or(each, i, DIM_UNKNOWN),
					      "the members' sizes"))
				return false;
		}
	}
	return true;
}

/* Along the first axis, the members' elements simply follow one another. */
static void join_contents(struct infer *cx, const struct fact *sequence, struct fact *whole)
{
	dim_t count = dims_product(whole->shape);

	if (!sequence->members || count < 0 || count > max_contents(whole->dtype))
		return;
	struct element *contents = infer_alloc(cx, count * sizeof(*contents));
	int filled = 0;

	for (dim_t i = 0; i < sequence->length; i++) {
		const struct fact *member = sequence->members[i];

		if (!member->contents || member->n_contents > count - filled)
			return;
		memcpy(contents + filled, member->contents, member->n_contents * sizeof(*contents));
		filled += member->n_contents;
	}
	whole->contents = contents;
	whole->n_contents = filled;
}

bool infer_concat_from_sequence(struct infer *cx)
{
	const struct fact *sequence;
	int64_t axis = infer_attr_int(cx, "axis", 0);
	bool stacks = infer_attr_int(cx, "new_axis", 0);

	if (!read_input(cx, 0, &any_sequence, &sequence))
		return false;
	const struct fact *member = any_member(cx, sequence);
	struct fact whole = fact_tensor(member->dtype, member->shape);
	dim_t *sizes = infer_copy_dims(cx, member->shape);

	if (!dims_known(member->shape))
		return infer_output(cx, 0, &whole);
	if (!infer_axis(cx, &axis, member->shape.count + stacks))
		return false;
	if (sequence->members) {
		if (!unify_members(cx, sequence, stacks ? -1 : axis, sizes))
			return false;
	} else if (!stacks) {
		sizes[axis] = dim_mul(sizes[axis], sequence->length);
	}
	whole.shape.at = sizes;
	if (stacks)
		whole.shape = shape_with_axis(cx, whole.shape, axis, sequence->length);
	if (axis == 0)
		join_contents(cx, sequence, &whole);
	return output_with_fresh_sizes(cx, 0, &whole);
}

struct split {
	const struct fact *whole;
	int axis;
	bool drops_axis;
};

static const struct fact *piece_of(struct infer *cx, const struct split *split, dim_t size)
{
	struct dims shape = split->whole->shape;
	struct fact piece =
		fact_tensor(split->whole->dtype,
			    split->drops_axis ? shape_without_axis(cx, shape, split->axis)
					      : shape_with_size(cx, shape, split->axis, size));

	return infer_intern(cx, &piece);
}

static bool output_pieces(struct infer *cx, const struct fact *piece, dim_t count)
{
	return output_with_fresh_sizes(
		cx, 0, &(struct fact){ TYPE_SEQUENCE, .member = piece, .length = count });
}

static bool split_by_sizes(struct infer *cx, const struct split *split, struct dims sizes)
{
	const struct fact **pieces = infer_alloc(cx, sizes.count * sizeof(*pieces));
	dim_t total = 0;

	for (int i = 0; i < sizes.count; i++) {
		if (dim_upper_bound(sizes.at[i]) < 0)
			return infer_fail(cx, "piece %d has a negative size", i);
		pieces[i] = i && sizes.at[i] == sizes.at[i - 1] ? pieces[i - 1]
								: piece_of(cx, split, sizes.at[i]);
		total = dim_add(total, sizes.at[i]);
	}
	return infer_demand_equal(cx, total, split->whole->shape.at[split->axis],
				  "the sum of the pieces and the whole") &&
	       infer_output(cx, 0, sequence_of(cx, pieces, sizes.count, split->whole->dtype));
}

/* The last piece takes what is left. */
static bool split_evenly(struct infer *cx, const struct split *split, dim_t size)
{
	dim_t total = split->whole->shape.at[split->axis];

	if (!infer_demand_at_most(cx, 1, size, "1 and the size of a piece"))
		return false;
	dim_t count = dim_ceildiv(total, size);

	if (dim_mod(total, size) == 0)
		return output_pieces(cx, piece_of(cx, split, size), count);
	if (count < 1 || count > MAX_SEQUENCE_MEMBERS)
		return output_pieces(cx, piece_of(cx, split, DIM_UNKNOWN), count);
	dim_t *sizes = infer_new_dims(cx, count);

	for (int i = 0; i < count; i++)
		sizes[i] = i < count - 1 ? size : dim_sub(total, dim_mul(size, i));
	return split_by_sizes(cx, split, dims_of(sizes, count));
}

bool infer_split_to_sequence(struct infer *cx)
{
	struct split split = { 0 };
	struct dims given = infer_input_shape(cx, 1);
	int64_t axis = infer_attr_int(cx, "axis", 0);
	bool keeps_axis = infer_attr_int(cx, "keepdims", 1);

	if (!read_input(cx, 0, &any_tensor, &split.whole) || !infer_check_rank(cx, 1, 0, 1))
		return false;
	/* Only a list of sizes overrides keepdims. */
	split.drops_axis = !keeps_axis && given.count != 1;
	if (!dims_known(split.whole->shape) ||
	    (split.drops_axis && infer_has_input(cx, 1) && infer_input_int(cx, 1) != 1)) {
		struct fact piece = fact_tensor(split.whole->dtype, DIMS_UNKNOWN);

		return output_pieces(cx, &piece, DIM_UNKNOWN);
	}
	if (!infer_axis(cx, &axis, split.whole->shape.count))
		return false;
	split.axis = axis;
	if (!infer_has_input(cx, 1) || given.count == 0)
		return split_evenly(cx, &split, given.count ? 1 : infer_input_int(cx, 1));
	struct dims sizes = infer_input_ints(cx, 1);

	if (dims_known(sizes) && given.count == 1)
		return split_by_sizes(cx, &split, sizes);
	return output_pieces(cx, piece_of(cx, &split, DIM_UNKNOWN),
			     given.count == 1 ? given.at[0] : DIM_UNKNOWN);
}

bool infer_optional(struct infer *cx)
{
	const struct attr *type = infer_attr(cx, "type");
	struct fact optional = { TYPE_OPTIONAL, .member = infer_input(cx, 0),
				 .length = infer_has_input(cx, 0) };

	if (optional.member->kind == TYPE_OPTIONAL)
		return infer_fail_as(cx, "type", "the input must be a tensor or a sequence");
	if (!optional.length && type && type->kind == ATTR_TYPE && type->count == 1)
		optional.member = infer_fact_of_type(cx, type->types[0]);
	return infer_output(cx, 0, &optional);
}

bool infer_optional_has_element(struct infer *cx)
{
	const struct fact *input = infer_input(cx, 0);

	if (!infer_has_input(cx, 0))
		return output_scalar(cx, DTYPE_BOOL, 0);
	bool is_plain = input->kind != TYPE_OPTIONAL && input->kind != TYPE_UNKNOWN;

	return output_scalar(cx, DTYPE_BOOL, is_plain ? 1 : input->length);
}

bool infer_optional_get_element(struct infer *cx)
{
	const struct fact *input = infer_input(cx, 0);

	if (input->kind != TYPE_OPTIONAL)
		return infer_output(cx, 0, input);
	if (input->length == 0)
		return infer_fail(cx, "the optional is empty");
	return !input->member || output_with_fresh_sizes(cx, 0, input->member);
}
