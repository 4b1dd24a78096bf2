#include "ir/shapes/rules/contents.h"

#include "ir/shapes/rules/integer.h"

struct facts input_facts(struct infer *cx)
{
	int count = infer_input_count(cx);
	const struct fact **facts = infer_alloc(cx, count * sizeof(*facts));

	for (int i = 0; i < count; i++)
		facts[i] = infer_input(cx, i);
	return (struct facts){ count, facts };
}

int contents_count(struct dims shape)
{
	int count = 1;

	if (!dims_known(shape))
		return -1;
	for (int axis = 0; axis < shape.count; axis++) {
		/* Formulas are negative as numbers. */
		if (shape.at[axis] < 0 || shape.at[axis] > MAX_INT_CONTENTS)
			return -1;
		count *= shape.at[axis];
		if (count > MAX_INT_CONTENTS)
			return -1;
	}
	return count;
}

struct element *contents_add(struct infer *cx, struct fact *out)
{
	int count = contents_count(out->shape);

	if (count <= 0 || out->shape.count > MAX_RANK ||
	    (dtype_is_float(out->dtype) && count > MAX_FLOAT_CONTENTS))
		return NULL;

	struct element *contents = infer_alloc(cx, count * sizeof *contents);

	for (int i = 0; i < count; i++)
		contents[i] = ELEMENT_UNKNOWN;
	out->contents = contents;
	out->n_contents = count;
	return contents;
}

bool contents_output(struct infer *cx, int index, struct fact *out)
{
	bool telling = false;

	for (int i = 0; i < out->n_contents && !telling; i++)
		telling = !element_is_unknown(out->contents[i]);
	if (!telling) {
		out->contents = NULL;
		out->n_contents = 0;
	}
	return infer_output(cx, index, out);
}

const struct fact *scalar_fact(struct infer *cx, enum dtype dtype, struct element element)
{
	struct fact fact = fact_tensor(dtype, DIMS_SCALAR);

	fact.contents = &element;
	fact.n_contents = 1;
	return infer_intern(cx, &fact);
}

struct fact contents_reshaped(struct infer *cx, const struct fact *in, struct dims shape)
{
	struct fact out = fact_tensor(in->dtype, shape);

	if (in->contents && contents_count(shape) == in->n_contents) {
		out.contents = in->contents;
		out.n_contents = in->n_contents;
	}
	contents_set_extremes(cx, &out,
			      out.contents ? EXTREMES_UNKNOWN : contents_extremes(cx, in));
	return out;
}

bool contents_output_reshaped(struct infer *cx, const struct fact *in, struct dims shape)
{
	struct fact out = contents_reshaped(cx, in, shape);

	return infer_output(cx, 0, &out);
}

void contents_index(struct dims shape, int position, int64_t *index)
{
	for (int axis = shape.count - 1; axis >= 0; axis--) {
		int size = shape.at[axis];

		index[axis] = position % size;
		position /= size;
	}
}

int contents_position(struct dims shape, const int64_t *index)
{
	int position = 0;

	for (int axis = 0; axis < shape.count; axis++) {
		if (index[axis] < 0 || index[axis] >= shape.at[axis])
			return -1;
		position = position * shape.at[axis] + index[axis];
	}
	return position;
}

struct element contents_at(const struct fact *fact, const int64_t *index)
{
	int position = fact->n_contents ? contents_position(fact->shape, index) : -1;

	return position < 0 ? ELEMENT_UNKNOWN : fact->contents[position];
}

struct element contents_only(const struct fact *fact)
{
	return fact->n_contents == 1 ? fact->contents[0] : ELEMENT_UNKNOWN;
}

struct element contents_broadcast(const struct fact *fact, struct dims shape, int position)
{
	int64_t index[MAX_RANK];

	if (fact->n_contents <= 1 || fact->shape.count > shape.count)
		return contents_only(fact);
	contents_index(shape, position, index);

	int64_t *own = index + shape.count - fact->shape.count;

	for (int axis = 0; axis < fact->shape.count; axis++)
		if (fact->shape.at[axis] == 1)
			own[axis] = 0;
	return contents_at(fact, own);
}

struct extremes contents_extremes(struct infer *cx, const struct fact *fact)
{
	if (fact->extremes)
		return *fact->extremes;
	if (!fact->contents || !fact->n_contents || dtype_is_float(fact->dtype) ||
	    fact->dtype == DTYPE_UINT64)
		return EXTREMES_UNKNOWN;

	struct extremes extremes = { fact->contents[0].dim, fact->contents[0].dim };

	infer_spend(cx, fact->n_contents * COST_VALUE);

	for (int i = 1; i < fact->n_contents; i++) {
		extremes.least = integer_min(cx, extremes.least, fact->contents[i].dim);
		extremes.greatest = integer_max(cx, extremes.greatest, fact->contents[i].dim);
	}
	return extremes;
}

void contents_set_extremes(struct infer *cx, struct fact *out, struct extremes extremes)
{
	if (out->contents || (extremes.least == DIM_UNKNOWN && extremes.greatest == DIM_UNKNOWN))
		return;

	struct extremes *copy = infer_alloc(cx, sizeof *copy);

	*copy = extremes;
	out->extremes = copy;
}

bool contents_exist(struct infer *cx, struct dims shape)
{
	for (int axis = 0; axis < shape.count; axis++)
		if (!infer_proves_le(cx, 1, shape.at[axis]))
			return false;
	return dims_known(shape);
}
