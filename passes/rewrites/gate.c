#include "passes/rewrites/gate.h"

/* No usual form is deeper, and this bounds the recursion. */
enum {
	MAX_DEPTH = 6
};

static const struct node *sole_arithmetic(const struct rewriter *rw, const struct value *value)
{
	enum op op = value->producer ? value->producer->op : OP_UNKNOWN;

	return op == OP_ADD || op == OP_MUL || op == OP_DIV || op == OP_POW
		       ? sole_producer(rw, value, op)
		       : NULL;
}

struct product {
	struct value *terms[2];
	int n_terms;
	int rank; /* the highest among the constants */
	double factor;
};

static bool collect_factors(struct rewriter *rw, const struct node *node, int depth,
			    struct product *product)
{
	for (int i = 0; i < 2; i++) {
		const struct node *inner = sole_arithmetic(rw, node->in[i]);
		bool divides = node->op == OP_DIV && i == 1;
		double number;

		if (constant_number(rw, node->in[i], MAX_RANK, &number)) {
			product->factor *= divides ? 1 / number : number;
			product->rank = MAX(product->rank, rw_constant(rw, node->in[i])->rank);
		} else if (divides || product->n_terms == 2) {
			return false;
		} else if (inner && (inner->op == OP_MUL || inner->op == OP_DIV)) {
			if (depth == MAX_DEPTH || !collect_factors(rw, inner, depth + 1, product))
				return false;
		} else {
			product->terms[product->n_terms++] = node->in[i];
		}
	}
	return true;
}

bool match_gated(struct rewriter *rw, bool (*accepts)(struct rewriter *, const struct gated *),
		 struct gated *gated)
{
	struct product product = { .factor = 1 };

	if (!collect_factors(rw, rw->at, 0, &product) || product.n_terms != 2)
		return false;
	for (int side = 0; side < 2; side++) {
		if (!value_has_one_use(product.terms[!side]))
			continue;
		const struct fact *fact = rw_fact(rw, product.terms[side]);

		*gated = (struct gated){ product.terms[side], product.terms[!side], product.factor,
					 fact->dtype, MAX(fact->shape.count, 0) };
		if (is_float_or_half(gated->dtype) && product.rank <= gated->rank &&
		    accepts(rw, gated))
			return true;
	}
	return false;
}

static bool multiply(struct polynomial *a, struct polynomial b)
{
	struct polynomial product = { 0 };

	for (int i = 0; i <= MAX_DEGREE; i++) {
		for (int k = 0; k <= MAX_DEGREE; k++) {
			if (i + k <= MAX_DEGREE)
				product.at[i + k] += a->at[i] * b.at[k];
			else if (a->at[i] != 0 && b.at[k] != 0)
				return false;
		}
	}
	*a = product;
	return true;
}

static bool expand(struct rewriter *rw, const struct value *value, const struct value *variable,
		   int rank, int depth, struct polynomial *result)
{
	const struct node *node = sole_arithmetic(rw, value);
	struct polynomial other;
	double number;

	*result = (struct polynomial){ { 0, value == variable } };
	if (value == variable || constant_number(rw, value, rank, &result->at[0]))
		return true;
	if (!node || depth == MAX_DEPTH ||
	    !expand(rw, node->in[0], variable, rank, depth + 1, result))
		return false;
	if (node->op == OP_DIV || node->op == OP_POW) {
		other = *result;
		if (!constant_number(rw, node->in[1], rank, &number))
			return false;
		if (node->op == OP_DIV)
			return multiply(result, (struct polynomial){ { 1 / number } });
		return (number == 2 || (number == 3 && multiply(result, other))) &&
		       multiply(result, other);
	}
	if (!expand(rw, node->in[1], variable, rank, depth + 1, &other))
		return false;
	if (node->op == OP_MUL)
		return multiply(result, other);
	/* Terms of one power could cancel, and lose digits that the algebra does not see. */
	for (int i = 0; i <= MAX_DEGREE; i++) {
		if (result->at[i] != 0 && other.at[i] != 0)
			return false;
		result->at[i] += other.at[i];
	}
	return true;
}

bool is_polynomial(struct rewriter *rw, const struct gated *gated, const struct value *value,
		   const struct value *variable, struct polynomial wanted)
{
	struct polynomial found;

	if (!expand(rw, value, variable, gated->rank, 0, &found))
		return false;
	for (int i = 0; i <= MAX_DEGREE; i++)
		if (!is_near(gated->dtype, found.at[i], wanted.at[i]))
			return false;
	return true;
}

const struct value *strip_constants(struct rewriter *rw, const struct value *value)
{
	const struct node *node;

	for (int depth = 0; depth < MAX_DEPTH && (node = sole_arithmetic(rw, value)); depth++)
		value = node->in[rw_constant(rw, node->in[0]) != NULL];
	return value;
}
