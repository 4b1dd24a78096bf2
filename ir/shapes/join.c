#include "ir/shapes/join.h"

static dim_t dim_join(dim_t a, dim_t b)
{
	return a == b ? a : DIM_UNKNOWN;
}

static const struct fact *join_tensors(struct infer *cx, const struct fact *a, const struct fact *b)
{
	struct fact both =
		fact_tensor(a->dtype == b->dtype ? a->dtype : DTYPE_UNKNOWN, DIMS_UNKNOWN);
	struct element contents[MAX_INT_CONTENTS];
	dim_t sizes[MAX_RANK];

	if (a->shape.count == b->shape.count)
		both.shape = dims_of(sizes, a->shape.count);
	for (int i = 0; i < both.shape.count; i++)
		sizes[i] = dim_join(a->shape.at[i], b->shape.at[i]);
	if (a->contents && b->contents && dims_same(a->shape, b->shape)) {
		both.contents = contents;
		both.n_contents = a->n_contents;
	}
	for (int i = 0; i < both.n_contents; i++) {
		bool same = a->contents[i].dim == b->contents[i].dim &&
			    a->contents[i].divisor == b->contents[i].divisor;

		contents[i] = same ? a->contents[i] : element_of_dim(DIM_UNKNOWN);
	}
	return infer_intern(cx, &both);
}

static const struct fact *join_containers(struct infer *cx, const struct fact *a,
					  const struct fact *b)
{
	struct fact both = { a->kind, a->dtype == b->dtype ? a->dtype : DTYPE_UNKNOWN,
			     .length = dim_join(a->length, b->length) };
	g_autofree const struct fact **members = NULL;

	/* Anything holds for all the members of one that has none. */
	if ((a->length == 0) != (b->length == 0))
		both.member = a->length == 0 ? b->member : a->member;
	else if (a->member && b->member)
		both.member = fact_join(cx, a->member, b->member);
	if (a->members && b->members && a->length == b->length && a->keys == b->keys) {
		both.keys = a->keys;
		both.members = members = g_new(const struct fact *, a->length);
		for (dim_t i = 0; i < a->length; i++)
			members[i] = fact_join(cx, a->members[i], b->members[i]);
	}
	return infer_intern(cx, &both);
}

static const struct fact *as_optional(struct infer *cx, const struct fact *fact)
{
	struct fact optional = { TYPE_OPTIONAL, .member = fact, .length = 1 };

	return fact->kind == TYPE_OPTIONAL ? fact : infer_intern(cx, &optional);
}

const struct fact *fact_join(struct infer *cx, const struct fact *a, const struct fact *b)
{
	infer_spend(cx, COST_VALUE);
	if (a == b || b->is_unset)
		return a;
	if (a->is_unset)
		return b;
	/* In TorchScript, any value passes for an optional that holds it. */
	if (cx->shapes->is_torch && a->kind && b->kind &&
	    (a->kind == TYPE_OPTIONAL) != (b->kind == TYPE_OPTIONAL))
		return join_containers(cx, as_optional(cx, a), as_optional(cx, b));
	if (a->kind != b->kind)
		return &fact_unknown;
	return a->kind == TYPE_TENSOR ? join_tensors(cx, a, b) : join_containers(cx, a, b);
}

const struct fact *sequence_of(struct infer *cx, const struct fact *const *members, int count,
			       enum dtype dtype)
{
	struct fact any = fact_tensor(dtype, DIMS_UNKNOWN);
	struct fact sequence = { TYPE_SEQUENCE, .member = count ? members[0] : &any,
				 .length = count, .members = members };

	for (int i = 1; i < count; i++)
		sequence.member = fact_join(cx, sequence.member, members[i]);
	return infer_intern(cx, &sequence);
}

static dim_t unless_local(dim_t symbol, void *data)
{
	const struct locals *locals = data;
	uint32_t number = GPOINTER_TO_UINT(
		g_hash_table_lookup(locals->shapes->fresh_numbers, dim_as_symbol(symbol)));

	return number > locals->from && number <= locals->to ? DIM_UNKNOWN : symbol;
}

dim_t dim_without_locals(const struct locals *locals, dim_t dim)
{
	return dim_substitute(dim, unless_local, (void *)locals);
}

static const struct fact *tensor_without_locals(struct infer *cx, const struct locals *locals,
						const struct fact *fact)
{
	if (fact->is_unset)
		return fact;
	struct fact lasting = fact_tensor(fact->dtype, fact->shape);
	struct element contents[MAX_INT_CONTENTS];
	dim_t sizes[MAX_RANK];

	lasting.shape.at = sizes;
	for (int i = 0; i < fact->shape.count; i++)
		sizes[i] = dim_without_locals(locals, fact->shape.at[i]);
	lasting.contents = fact->contents ? contents : NULL;
	lasting.n_contents = fact->n_contents;
	for (int i = 0; fact->contents && i < fact->n_contents; i++) {
		contents[i] = fact->contents[i];
		if (contents[i].divisor &&
		    dim_without_locals(locals, contents[i].dim) == DIM_UNKNOWN)
			contents[i] = element_of_dim(DIM_UNKNOWN);
	}
	return infer_intern(cx, &lasting);
}

const struct fact *fact_without_locals(struct infer *cx, const struct locals *locals,
				       const struct fact *fact)
{
	if (fact->kind == TYPE_TENSOR)
		return tensor_without_locals(cx, locals, fact);
	struct fact lasting = *fact;
	g_autofree const struct fact **members = NULL;

	lasting.length = dim_without_locals(locals, fact->length);
	if (fact->member)
		lasting.member = fact_without_locals(cx, locals, fact->member);
	if (fact->members) {
		lasting.members = members = g_new(const struct fact *, fact->length);
		for (dim_t i = 0; i < fact->length; i++)
			members[i] = fact_without_locals(cx, locals, fact->members[i]);
	}
	return infer_intern(cx, &lasting);
}
