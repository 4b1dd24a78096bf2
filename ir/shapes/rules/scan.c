/* Scan and SequenceMap, whose bodies run once for each slice or member of their inputs. */
#include "ir/shapes/rules/body.h"
#include "ir/shapes/rules/operands.h"

struct scan {
	struct body body;
	/*
	 * Opset 8 has the sequences' lengths as a first input, and a batch axis on all the others.
	 */
	bool is_batched;
	dim_t batch, length;
};

/* Takes an axis off the shape, and demands that its size be `*size`. */
static bool take_axis(struct infer *cx, struct dims *shape, int64_t axis, dim_t *size,
		      const char *what)
{
	if (!dims_known(*shape))
		return true;
	if (!infer_axis(cx, &axis, shape->count) || !infer_unify(cx, size, shape->at[axis], what))
		return false;
	*shape = shape_without_axis(cx, *shape, axis);
	return true;
}

static bool put_axis(struct infer *cx, struct dims *shape, int64_t axis, dim_t size)
{
	if (!dims_known(*shape))
		return true;
	if (!infer_axis(cx, &axis, shape->count + 1))
		return false;
	*shape = shape_with_axis(cx, *shape, axis, size);
	return true;
}

static bool pass_slices(struct infer *cx, struct scan *scan)
{
	struct body *body = &scan->body;
	struct dims axes = infer_attr_ints(cx, "scan_input_axes");

	for (int i = 0; i < body->n_args; i++) {
		int input = i + scan->is_batched, scanned = i - body->n_carried;
		struct fact part =
			fact_tensor(infer_input_dtype(cx, input), infer_input_shape(cx, input));

		if (scan->is_batched && !take_axis(cx, &part.shape, 0, &scan->batch, "the batches"))
			return false;
		if (scanned >= 0 && !take_axis(cx, &part.shape, dims_at_or(axes, scanned, 0),
					       &scan->length, "the lengths to scan"))
			return false;
		body->args[i] = infer_intern(cx, &part);
	}
	return true;
}

static bool output_stacks(struct infer *cx, struct scan *scan)
{
	struct body *body = &scan->body;
	struct dims axes = infer_attr_ints(cx, "scan_output_axes");

	for (int i = 0; i < infer_output_count(cx); i++) {
		int scanned = i - body->n_carried;
		const struct fact *part = scanned < 0 && !infer_proves_le(cx, 1, scan->length)
						  ? body->invariants[i]
						  : body_result(cx, body, i);
		struct fact whole = fact_tensor(
			part->kind == TYPE_TENSOR ? part->dtype : DTYPE_UNKNOWN, part->shape);

		if (scanned >= 0 &&
		    !put_axis(cx, &whole.shape, dims_at_or(axes, scanned, 0), scan->length))
			return false;
		if (scan->is_batched)
			put_axis(cx, &whole.shape, 0, scan->batch);
		output_with_fresh_sizes(cx, i, &whole);
	}
	return true;
}

bool infer_scan(struct infer *cx)
{
	struct scan scan = { .is_batched = infer_opset(cx) < 9, DIM_UNKNOWN, DIM_UNKNOWN };
	int n_args = infer_input_count(cx) - scan.is_batched;
	int64_t n_scanned = infer_attr_int(cx, "num_scan_inputs", 0);

	if (n_scanned < 1 || n_scanned > n_args || n_args - n_scanned > infer_output_count(cx))
		return infer_fail_as(cx, "arity",
				     "num_scan_inputs is %" PRId64
				     ", with %d inputs and %d outputs",
				     n_scanned, n_args, infer_output_count(cx));
	if (!body_open(cx, &scan.body, "body", n_args, infer_output_count(cx)))
		return false;
	scan.body.n_carried = n_args - n_scanned;
	if (!pass_slices(cx, &scan))
		return false;
	body_settle(cx, &scan.body);
	body_close(cx, &scan.body, infer_proves_le(cx, 1, scan.length));
	return output_stacks(cx, &scan);
}

/* What holds of all members if `index` is negative. Other inputs are passed whole. */
static void pass_members(struct infer *cx, struct body *body, int index)
{
	for (int i = 0; i < body->n_args; i++) {
		const struct fact *input = infer_input(cx, i);

		if (input->kind != TYPE_SEQUENCE)
			body->args[i] = input;
		else if (index >= 0 && input->members && index < input->length)
			body->args[i] = input->members[index];
		else
			body->args[i] = input->member ? input->member : &fact_unknown;
	}
}

/* States the outputs member by member. False if that is not possible. */
static bool map_each_member(struct infer *cx, struct body *body, dim_t length)
{
	int64_t start = cx->shapes->budget.n_visited;
	int n_outputs = infer_output_count(cx);

	if (length < 1 || length > MAX_UNROLLED_ROUNDS || length * n_outputs > MAX_LIST_LENGTH)
		return false;
	const struct fact **mapped = arena_new(cx->scratch, const struct fact *, length *n_outputs);

	for (int member = 0; member < length; member++) {
		if (body->has_clashed || !budget_may_unroll(&cx->shapes->budget, start))
			return false;
		pass_members(cx, body, member);
		body_try(cx, body);
		for (int i = 0; i < n_outputs; i++)
			mapped[i * length + member] = body->results[i];
	}
	for (int i = 0; i < n_outputs; i++)
		infer_output(cx, i, sequence_of(cx, mapped + i * length, length, DTYPE_UNKNOWN));
	return true;
}

bool infer_sequence_map(struct infer *cx)
{
	struct body body;
	dim_t length = DIM_UNKNOWN;

	if (!body_open(cx, &body, "body", infer_input_count(cx), infer_output_count(cx)))
		return false;
	for (int i = 0; i < body.n_args; i++)
		if (infer_input(cx, i)->kind == TYPE_SEQUENCE &&
		    !infer_unify(cx, &length, infer_input(cx, i)->length, "the sequences' lengths"))
			return false;
	bool is_mapped = map_each_member(cx, &body, length);

	body.locals.from = cx->shapes->n_fresh;
	pass_members(cx, &body, -1);
	body_settle(cx, &body);
	body_close(cx, &body, infer_proves_le(cx, 1, length));
	for (int i = 0; !is_mapped && i < infer_output_count(cx); i++) {
		struct fact sequence = { TYPE_SEQUENCE, .member = body_result(cx, &body, i),
					 .length = length };

		output_with_fresh_sizes(cx, i, &sequence);
	}
	return true;
}
