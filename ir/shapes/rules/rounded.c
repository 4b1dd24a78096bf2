/*
 * Each result is a lost symbol that remembers its op and operands. For any box of input sizes,
 * interval arithmetic then bounds it, and a claim is proved by halving boxes until it holds in
 * each.
 */
#include "ir/shapes/rules/rounded.h"

#include "ir/shapes/analysis.h"

#include <float.h>
#include <math.h>

enum {
	/* Marks a float's symbol; no ratio has a divisor this large. */
	ROUNDED_DIVISOR = INT32_MAX,
	MAX_ROOTS = 2,
	MAX_STEPS = 32, /* in one result, counting a shared one each time */
	MAX_SYMBOLS = 4,
	MAX_WORK = 1 << 18, /* symbols looked at for one question */
	USUAL_SIZE = 1024,
};

/* Several times the relative error of one operation on float32. */
#define SLACK 0x1p-20

struct definition {
	struct element a, b;
	uint32_t op, node;
	/* The fields above identify it. */
	int steps;
	dim_t roots[MAX_ROOTS]; /* the input symbols that it follows; 0 past the last */
	dim_t symbol;
};

struct box {
	dim_t roots[MAX_ROOTS];
	struct enclosure sizes[MAX_ROOTS];
	dim_t positive[MAX_SYMBOLS]; /* symbols that nodes have demanded to be at least 1 */
	int *work;
};

/* Like the symbols, these last as long as the process. */
static GHashTable *by_identity, *by_symbol;

static const struct definition *definition_of(dim_t symbol)
{
	return by_symbol ? g_hash_table_lookup(by_symbol, GSIZE_TO_POINTER(symbol)) : NULL;
}

bool rounded_holds(struct element a)
{
	return a.divisor == ROUNDED_DIVISOR;
}

static struct enclosure widen(double low, double high)
{
	return (struct enclosure){ low < FLT_MIN ? fmin(low, 0) : low * (1 - SLACK),
				   high * (1 + SLACK) + FLT_MIN };
}

static struct enclosure enclose_symbol(dim_t symbol, void *data);

static struct enclosure enclose_element(struct element a, struct box *box)
{
	if (!a.divisor)
		return (struct enclosure){ a.real, a.real };
	if (rounded_holds(a))
		return enclose_symbol(a.dim, box);

	struct enclosure above = dim_enclose(a.dim, enclose_symbol, box);

	return widen(above.low / (double)a.divisor, above.high / (double)a.divisor);
}

/* No operand is negative, so every op is monotonic. */
static struct enclosure enclose_result(const struct definition *result, struct box *box)
{
	struct enclosure a = enclose_element(result->a, box), b = a;

	if (result->a.dim != result->b.dim || result->a.divisor != result->b.divisor)
		b = enclose_element(result->b, box);
	switch (a.low >= 0 && b.low >= 0 ? result->op : OP_UNKNOWN) {
	case OP_ADD:
		return widen(a.low + b.low, a.high + b.high);
	case OP_MUL:
		return widen(a.low * b.low, a.high * b.high);
	case OP_DIV:
		return widen(a.low / b.high, b.low > 0 ? a.high / b.low : INFINITY);
	case OP_RECIPROCAL:
		return widen(1 / a.high, a.low > 0 ? 1 / a.low : INFINITY);
	case OP_SQRT:
		return widen(sqrt(a.low), sqrt(a.high));
	case OP_CAST:
		return widen(a.low, a.high);
	case OP_MIN:
		return (struct enclosure){ fmin(a.low, b.low), fmin(a.high, b.high) };
	case OP_MAX:
		return (struct enclosure){ fmax(a.low, b.low), fmax(a.high, b.high) };
	case OP_FLOOR:
		return (struct enclosure){ floor(a.low), floor(a.high) };
	case OP_CEIL:
		return (struct enclosure){ ceil(a.low), ceil(a.high) };
	default:
		return (struct enclosure){ 0, INFINITY };
	}
}

static struct enclosure enclose_symbol(dim_t symbol, void *data)
{
	struct box *box = data;

	if (++*box->work > MAX_WORK)
		return (struct enclosure){ 0, INFINITY };
	for (int i = 0; i < MAX_ROOTS; i++)
		if (box->roots[i] == symbol)
			return box->sizes[i];

	struct enclosure range = enclose_result(definition_of(symbol), box);

	for (int i = 0; i < MAX_SYMBOLS; i++)
		if (box->positive[i] == symbol)
			range = (struct enclosure){ fmax(range.low, 1), fmax(range.high, 1) };
	return range;
}

static bool add_root(dim_t *roots, dim_t root)
{
	for (int i = 0; root && i < MAX_ROOTS; i++) {
		if (!roots[i] || roots[i] == root) {
			roots[i] = root;
			return true;
		}
	}
	return !root;
}

/* Adds what a formula follows to `total`. False if that is too much, or not the inputs' sizes. */
static bool trace(dim_t dim, struct definition *total, GArray *symbols)
{
	g_array_set_size(symbols, 0);
	dim_list_symbols(dim, symbols);
	for (guint i = 0; i < symbols->len; i++) {
		dim_t symbol = g_array_index(symbols, dim_t, i);
		const struct definition *known = definition_of(symbol);

		if (!known && (dim_as_symbol(symbol)->kind != SYMBOL_INPUT ||
			       !add_root(total->roots, symbol)))
			return false;
		for (int root = 0; known && root < MAX_ROOTS; root++)
			if (!add_root(total->roots, known->roots[root]))
				return false;
		/* A symbol may occur many times in a formula, so those are not nested. */
		if (known && symbol != dim && total->op != OP_UNKNOWN)
			return false;
		total->steps += known ? known->steps : 0;
	}
	return dim != DIM_UNKNOWN && symbols->len <= MAX_SYMBOLS && total->steps <= 2 * MAX_STEPS;
}

static struct box box_up_to(const dim_t *roots, int64_t size, int *work)
{
	struct box box = { .work = work };

	for (int i = 0; i < MAX_ROOTS && roots[i]; i++) {
		const struct symbol *root = dim_as_symbol(roots[i]);

		box.roots[i] = roots[i];
		box.sizes[i] = (struct enclosure){ (double)root->min,
						   (double)CLAMP(size, root->min, root->max) };
	}
	return box;
}

static bool stays_below(const struct definition *result, int64_t size, double limit)
{
	int work = 0;
	struct box box = box_up_to(result->roots, size, &work);

	return enclose_result(result, &box).high < limit;
}

static dim_t intern(struct definition *result)
{
	g_autoptr(GBytes) identity = g_bytes_new(result, offsetof(struct definition, steps));

	if (!by_identity) {
		by_identity = g_hash_table_new(g_bytes_hash, g_bytes_equal);
		by_symbol = g_hash_table_new(NULL, NULL);
	}

	struct definition *kept = g_hash_table_lookup(by_identity, identity);

	if (kept)
		return kept->symbol;

	g_autofree char *name = g_strdup_printf("rounded_%u", g_hash_table_size(by_identity));

	result->symbol =
		dim_symbol(&(struct symbol){ name, SYMBOL_LOST, 0, MAX_SYMBOL_SIZE, result->node });
	if (result->symbol == DIM_UNKNOWN)
		return DIM_UNKNOWN;
	kept = g_memdup2(result, sizeof *result);
	g_hash_table_insert(by_identity, g_steal_pointer(&identity), kept);
	g_hash_table_insert(by_symbol, GSIZE_TO_POINTER(kept->symbol), kept);
	return kept->symbol;
}

struct element rounded_apply(struct infer *cx, enum op op, enum dtype dtype, struct element a,
			     struct element b)
{
	g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(dim_t));
	struct definition result = { a, b, op, infer_site(cx)->id, .steps = 1 };
	bool twice = a.dim == b.dim && a.divisor == b.divisor;

	if ((dtype != DTYPE_FLOAT32 && dtype != DTYPE_FLOAT64) ||
	    (a.divisor && !trace(a.dim, &result, symbols)) ||
	    (b.divisor && !twice && !trace(b.dim, &result, symbols)) || !result.roots[0] ||
	    result.steps > MAX_STEPS || !stays_below(&result, MAX_SYMBOL_SIZE, FLT_MAX))
		return ELEMENT_UNKNOWN;

	dim_t symbol = intern(&result);

	return symbol == DIM_UNKNOWN
		       ? ELEMENT_UNKNOWN
		       : (struct element){ .dim = symbol, .divisor = ROUNDED_DIVISOR };
}

dim_t rounded_to_integer(struct infer *cx, struct element a)
{
	dim_t whole = rounded_apply(cx, OP_FLOOR, DTYPE_FLOAT64, a, a).dim;

	infer_lose(cx, "the result depends on how floats are rounded");
	/* What passes the largest size at usual sizes is not a size. */
	if (whole == DIM_UNKNOWN || !stays_below(definition_of(whole), USUAL_SIZE, MAX_SYMBOL_SIZE))
		return DIM_UNKNOWN;
	return whole;
}

static bool holds_in(dim_t slack, struct box box)
{
	return dim_enclose(slack, enclose_symbol, &box).low >= 0;
}

/* Errors are relative, so a range is halved by ratio. */
static double middle(struct enclosure range)
{
	return fmax(floor(sqrt(range.low * range.high)), range.low);
}

/* The root whose range keeps the claim from holding, or else the widest. */
static int root_to_halve(dim_t slack, const struct box *box)
{
	int widest = 0;

	for (int i = 0; i < MAX_ROOTS && box->roots[i]; i++) {
		struct enclosure range = box->sizes[i], best = box->sizes[widest];
		struct box thin = *box;

		thin.sizes[i] = (struct enclosure){ middle(range), middle(range) };
		if (range.low < range.high && holds_in(slack, thin))
			return i;
		if ((range.high + 1) / (range.low + 1) > (best.high + 1) / (best.low + 1))
			widest = i;
	}
	return widest;
}

static bool holds_throughout(dim_t slack, struct box box)
{
	while (!holds_in(slack, box)) {
		int root = root_to_halve(slack, &box);
		struct enclosure *range = &box.sizes[root];
		struct box lower = box;

		if (range->low == range->high || *box.work > MAX_WORK)
			return false;
		lower.sizes[root].high = middle(*range);
		range->low = middle(*range) + 1;
		if (!holds_throughout(slack, lower))
			return false;
	}
	return true;
}

bool rounded_proves_le(struct infer *cx, dim_t a, dim_t b)
{
	if (!by_symbol || dim_is_const(a) == dim_is_const(b) ||
	    (dim_is_known(a) && dim_is_known(b)))
		return false;

	g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(dim_t));
	struct definition total = { 0 };
	dim_t slack = dim_sub(b, a);
	int work = 0;

	if (!trace(slack, &total, symbols) || !total.steps)
		return false;

	struct box box = box_up_to(total.roots, MAX_SYMBOL_SIZE, &work);

	for (guint i = 0; i < symbols->len; i++)
		if (infer_proves_le(cx, 1, g_array_index(symbols, dim_t, i)))
			box.positive[i] = g_array_index(symbols, dim_t, i);
	return holds_throughout(slack, box);
}
