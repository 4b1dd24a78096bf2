/* What the algebra can tell about a relation, and how one is written. */
#include "ir/shapes/solve/relation.h"

#include "ir/shapes/dim_formula.h"

static enum truth truth_of_equal(dim_t a, dim_t b)
{
	if (dim_proves_le(a, b) && dim_proves_le(b, a))
		return TRUTH_ALWAYS;
	return dim_proves_different(a, b) ? TRUTH_NEVER : TRUTH_UNDECIDED;
}

enum truth relation_truth(struct relation relation)
{
	dim_t a = relation.a, b = relation.b;
	enum truth same, a_one, b_one;

	switch (relation.kind) {
	case DEMAND_EQUAL:
		return truth_of_equal(a, b);
	case DEMAND_AT_MOST:
		if (dim_proves_le(a, b))
			return TRUTH_ALWAYS;
		return dim_proves_le(dim_add(b, 1), a) ? TRUTH_NEVER : TRUTH_UNDECIDED;
	case DEMAND_MULTIPLE:
		same = truth_of_equal(dim_mod(a, b), 0);
		return same == TRUTH_NEVER && !dim_proves_different(b, 0) ? TRUTH_UNDECIDED : same;
	default:
		same = truth_of_equal(a, b);
		a_one = truth_of_equal(a, 1);
		b_one = truth_of_equal(b, 1);
		return MAX(same, MAX(a_one, b_one));
	}
}

struct relation relation_substitute(struct relation relation,
				    dim_t (*replace)(dim_t symbol, void *data), void *data)
{
	return (struct relation){ relation.kind, dim_substitute(relation.a, replace, data),
				  dim_substitute(relation.b, replace, data) };
}

GArray *relation_symbols(struct relation relation)
{
	GArray *symbols = g_array_new(false, false, sizeof(dim_t));

	dim_list_symbols(relation.a, symbols);
	dim_list_symbols(relation.b, symbols);
	return symbols;
}

bool stretches_alone(dim_t size, dim_t other)
{
	return !dim_proves_different(size, 1) &&
	       !(dim_proves_le(dim_min(other, 2), size) && dim_proves_le(dim_min(size, 1), other));
}

static dim_t replace_one(dim_t symbol, void *data)
{
	const dim_t *from_to = data;

	return symbol == from_to[0] ? from_to[1] : symbol;
}

static bool has_symbol(dim_t dim, dim_t symbol)
{
	return dim_substitute(dim, replace_one, (dim_t[]){ symbol, 0 }) != dim;
}

/* Whether the relation holds wherever a = b, as seen by solving that for one symbol. */
static bool follows_from_equal(dim_t a, dim_t b, struct relation relation)
{
	g_autoptr(GArray) symbols = relation_symbols((struct relation){ DEMAND_EQUAL, a, b });
	dim_t gap = dim_sub(a, b), other_gap = dim_sub(relation.a, relation.b);

	if (dim_proves_different(a, b))
		return true;
	if (dim_exact_div(other_gap, gap) != DIM_UNKNOWN)
		return true;
	for (guint i = 0; i < symbols->len; i++) {
		dim_t symbol = g_array_index(symbols, dim_t, i), value = dim_sub(symbol, gap);

		if (has_symbol(value, symbol))
			value = dim_add(symbol, gap);
		if (has_symbol(value, symbol))
			continue;
		/* The symbol's least size is worth keeping: the value may not show it. */
		value = dim_max(value, dim_lower_bound(symbol));
		if (relation_truth(relation_substitute(relation, replace_one,
						       (dim_t[]){ symbol, value })) == TRUTH_ALWAYS)
			return true;
	}
	return false;
}

bool relation_implies(struct relation a, struct relation b)
{
	switch (a.kind) {
	case DEMAND_EQUAL:
		return follows_from_equal(a.a, a.b, b);
	case DEMAND_AT_MOST:
		return b.kind == DEMAND_AT_MOST &&
		       dim_proves_le(dim_sub(b.a, b.b), dim_sub(a.a, a.b));
	case DEMAND_MULTIPLE:
		return b.kind == DEMAND_MULTIPLE && dim_exact_div(b.a, a.a) != DIM_UNKNOWN &&
		       dim_exact_div(a.b, b.b) != DIM_UNKNOWN && dim_proves_different(a.b, 0);
	default:
		return follows_from_equal(a.a, a.b, b) &&
		       (!stretches_alone(a.a, a.b) || follows_from_equal(a.a, 1, b)) &&
		       (!stretches_alone(a.b, a.a) || follows_from_equal(a.b, 1, b));
	}
}

static void append_comparison(GString *text, dim_t a, const char *sign, dim_t b)
{
	dim_format(text, a);
	g_string_append_printf(text, " %s ", sign);
	dim_format(text, b);
}

static void append_operand(GString *text, dim_t dim)
{
	bool bare = dim_as_symbol(dim) || (dim_is_const(dim) && dim >= 0);

	g_string_append(text, bare ? "" : "(");
	dim_format(text, dim);
	g_string_append(text, bare ? "" : ")");
}

static int plainness(dim_t dim)
{
	return dim_as_symbol(dim) ? 2 : !dim_is_const(dim);
}

void relation_format(GString *text, struct relation relation)
{
	bool swap = plainness(relation.b) > plainness(relation.a);
	dim_t left = swap ? relation.b : relation.a, right = swap ? relation.a : relation.b;

	switch (relation.kind) {
	case DEMAND_AT_MOST:
		append_comparison(text, left, swap ? ">=" : "<=", right);
		break;
	case DEMAND_MULTIPLE:
		if (!dim_proves_different(relation.b, 0)) {
			append_comparison(text, relation.b, "==", 0);
			g_string_append(text, " or ");
		}
		append_operand(text, relation.a);
		g_string_append(text, " % ");
		append_operand(text, relation.b);
		g_string_append(text, " == 0");
		break;
	default:
		append_comparison(text, left, "==", right);
		if (relation.kind == DEMAND_BROADCAST && stretches_alone(left, right))
			append_comparison(g_string_append(text, " or "), left, "==", 1);
		if (relation.kind == DEMAND_BROADCAST && stretches_alone(right, left))
			append_comparison(g_string_append(text, " or "), right, "==", 1);
	}
}
