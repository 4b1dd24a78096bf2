/* Interning: each formula is stored once, and its place in the pool is its identity. */
#include "ir/graph/arena.h"
#include "ir/graph/hash.h"
#include "ir/shapes/dim_formula.h"

#include <string.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

enum {
	CACHE_BITS = 12
};

struct formula **dim_pool;
static size_t pool_count = 1; /* place 0 is DIM_UNKNOWN */
static size_t pool_room;
static GHashTable *interned;
static struct arena storage;

void *dim_pool_copy(const void *data, size_t size)
{
	return memcpy(arena_alloc_raw(&storage, size), data, size);
}

static int symbol_compare(const struct symbol *a, const struct symbol *b)
{
	int by_name = strcmp(a->name, b->name);

	if (a->kind != b->kind)
		return ORDER(a->kind, b->kind);
	if (by_name)
		return by_name;
	if (a->node != b->node)
		return ORDER(a->node, b->node);
	return a->min != b->min ? ORDER(a->min, b->min) : ORDER(a->max, b->max);
}

static int terms_compare(const struct formula *a, const struct formula *b)
{
	for (int i = 0; i < a->term_count && i < b->term_count; i++) {
		int order = term_compare(&a->terms[i], &b->terms[i]);

		if (!order)
			order = ORDER(a->terms[i].coefficient, b->terms[i].coefficient);
		if (order)
			return order;
	}
	return ORDER(a->term_count, b->term_count);
}

static int formula_compare(const struct formula *a, const struct formula *b)
{
	if (a->kind == FORMULA_SUM || b->kind == FORMULA_SUM)
		return terms_compare(a, b);
	if (a->kind != b->kind)
		return ORDER(a->kind, b->kind);
	if (a->kind == FORMULA_SYMBOL)
		return symbol_compare(a->symbol, b->symbol);
	for (int i = 0; i < a->operand_count && i < b->operand_count; i++)
		if (a->operands[i] != b->operands[i])
			return dim_compare(a->operands[i], b->operands[i]);
	return ORDER(a->operand_count, b->operand_count);
}

int dim_compare(dim_t a, dim_t b)
{
	if (a == b)
		return 0;
	if (dim_is_formula(a) && dim_is_formula(b))
		return formula_compare(formula_of(a), formula_of(b));
	if (dim_is_formula(a) || dim_is_formula(b))
		return dim_is_formula(a) ? -1 : 1;
	return ORDER(a, b);
}

int term_compare(const struct term *a, const struct term *b)
{
	if (a->degree != b->degree)
		return ORDER(b->degree, a->degree);
	for (int i = 0; i < a->degree; i++)
		if (a->atoms[i] != b->atoms[i])
			return formula_compare(dim_pool[a->atoms[i]], dim_pool[b->atoms[i]]);
	return 0;
}

static guint formula_hash(gconstpointer formula)
{
	return ((const struct formula *)formula)->hash;
}

static gboolean formula_equal(gconstpointer left, gconstpointer right)
{
	const struct formula *a = left, *b = right;

	return a->kind == b->kind && formula_compare(a, b) == 0;
}

/* Gives a new formula its own copy of all that the probe only points at. */
static dim_t store(const struct formula *probe)
{
	struct formula *formula = dim_pool_copy(probe, sizeof *probe);
	struct term itself = { 1, 1, { pool_count } };

	formula->dim = atom_dim(pool_count);
	if (probe->kind == FORMULA_SUM) {
		formula->terms = dim_pool_copy(probe->terms, sizeof itself * probe->term_count);
	} else {
		formula->terms = dim_pool_copy(&itself, sizeof itself);
		formula->term_count = 1;
	}
	if (probe->operands)
		formula->operands =
			dim_pool_copy(probe->operands, sizeof(dim_t) * probe->operand_count);
	if (probe->symbol) {
		struct symbol symbol = *probe->symbol;

		symbol.name = arena_strdup(&storage, symbol.name);
		formula->symbol = dim_pool_copy(&symbol, sizeof symbol);
	}
	if (pool_count >= pool_room) {
		pool_room = MAX(2 * pool_room, 256);
		dim_pool = g_renew(struct formula *, dim_pool, pool_room);
	}
	dim_pool[pool_count++] = formula;
	g_hash_table_add(interned, formula);
	return formula->dim;
}

static dim_t intern(const struct formula *probe)
{
	const struct formula *found;

	if (probe->size > MAX_FORMULA_SIZE || probe->depth > MAX_FORMULA_DEPTH)
		return DIM_UNKNOWN;
	if (!interned)
		interned = g_hash_table_new(formula_hash, formula_equal);
	found = g_hash_table_lookup(interned, probe);
	if (found)
		return found->dim;
	return pool_count < DIM_BAND ? store(probe) : DIM_UNKNOWN;
}

/* Accounts for an operand or a factor. */
static void include_part(struct formula *whole, dim_t dim)
{
	const struct formula *part = dim_is_formula(dim) ? formula_of(dim) : NULL;

	whole->hash = hash_mix(whole->hash, dim);
	whole->size = MIN(whole->size + (part ? part->size : 1), MAX_FORMULA_SIZE + 1);
	if (!part)
		return;
	whole->depth = MAX(whole->depth, part->depth);
	whole->symbol_kinds |= part->symbol_kinds;
	whole->has_extreme |= part->has_extreme;
	whole->symbol_bits |= part->symbol_bits;
}

dim_t dim_symbol(const struct symbol *symbol)
{
	uint64_t hash = hash_mix(g_str_hash(symbol->name), (uint64_t)symbol->node << 32);
	struct formula probe = {
		.kind = FORMULA_SYMBOL,
		.hash = hash_mix(hash_mix(hash, symbol->min), symbol->max),
		.symbol = symbol,
		.symbol_bits = (uint64_t)1 << (hash >> 58),
		.symbol_kinds = 1U << symbol->kind,
		.size = 1,
	};

	return intern(&probe);
}

dim_t dim_atom(enum formula_kind kind, const dim_t *operands, int count)
{
	struct formula probe = {
		.kind = kind, .hash = kind, .operands = operands, .operand_count = count, .size = 1
	};

	for (int i = 0; i < count; i++) {
		if (operands[i] == DIM_UNKNOWN)
			return DIM_UNKNOWN;
		include_part(&probe, operands[i]);
	}
	probe.depth++;
	probe.has_extreme |= kind != FORMULA_FLOORDIV;
	return intern(&probe);
}

dim_t poly_intern(const struct poly *poly)
{
	const struct term *first = poly->terms;
	struct formula probe = { .kind = FORMULA_SUM, .terms = first, .term_count = poly->count };

	if (poly->failed)
		return DIM_UNKNOWN;
	if (poly->count == 0 || first->degree == 0)
		return dim_const(poly_constant(poly));
	if (poly->count == 1 && first->degree == 1 && first->coefficient == 1)
		return atom_dim(first->atoms[0]);
	for (const struct term *term = first; term < first + poly->count; term++) {
		include_part(&probe, 0);
		probe.hash = hash_mix(probe.hash, term->coefficient);
		for (int i = 0; i < term->degree; i++)
			include_part(&probe, atom_dim(term->atoms[i]));
	}
	return intern(&probe);
}

dim_t dim_cached(dim_operation *operation, dim_t a, dim_t b)
{
	static struct entry {
		dim_operation *operation;
		dim_t a, b, result;
	} cache[1 << CACHE_BITS];
	struct entry *entry =
		&cache[hash_mix(hash_mix((uintptr_t)operation, a), b) >> (64 - CACHE_BITS)];

	if (a == DIM_UNKNOWN || b == DIM_UNKNOWN)
		return DIM_UNKNOWN;
	if (entry->operation != operation || entry->a != a || entry->b != b) {
		dim_t result = operation(a, b);

		*entry = (struct entry){ operation, a, b, result };
	}
	return entry->result;
}

const struct symbol *dim_as_symbol(dim_t dim)
{
	return dim_is_formula(dim) ? formula_of(dim)->symbol : NULL;
}

bool dim_has_extreme(dim_t dim)
{
	return dim_is_formula(dim) && formula_of(dim)->has_extreme;
}

bool dim_mentions(dim_t dim, enum symbol_kind kind)
{
	return dim_is_formula(dim) && (formula_of(dim)->symbol_kinds >> kind & 1);
}
