#include "ir/shapes/fact_table.h"

#include "ir/shapes/budget.h"

enum {
	FIRST_CAPACITY = 256
};

static size_t count_members(const struct fact *fact)
{
	return fact->members ? fact->length : 0;
}

static uint32_t hash_fact(const struct fact *fact)
{
	uint64_t hash = hash_mix(fact->kind << 8 | fact->dtype, (uint64_t)fact->shape.count << 16);

	for (int i = 0; i < fact->shape.count; i++)
		hash = hash_mix(hash, fact->shape.at[i]);
	for (int i = 0; i < fact->n_contents; i++)
		hash = hash_mix(hash, fact->contents[i].dim);
	if (fact->extremes)
		hash = hash_mix(hash_mix(hash, fact->extremes->least), fact->extremes->greatest);
	if (fact->kind == TYPE_TENSOR)
		return hash;
	for (dim_t i = 0; fact->members && i < fact->length; i++)
		hash = hash_mix(hash, (uintptr_t)fact->members[i]);
	hash = hash_mix(hash_mix(hash, (uintptr_t)fact->keys), (uintptr_t)fact->text);
	return hash_mix(hash_mix(hash, (uintptr_t)fact->member), fact->length);
}

static bool same_bytes(const void *a, const void *b, size_t size)
{
	return a == b || (a && b && !memcmp(a, b, size));
}

static bool same_fact(const struct fact *a, const struct fact *b)
{
	if (a->kind != b->kind || a->dtype != b->dtype || a->shape.count != b->shape.count ||
	    a->n_contents != b->n_contents || a->member != b->member || a->length != b->length ||
	    a->keys != b->keys || a->text != b->text || a->is_unset != b->is_unset)
		return false;
	for (int i = 0; i < a->shape.count; i++)
		if (a->shape.at[i] != b->shape.at[i])
			return false;
	return same_bytes(a->contents, b->contents, a->n_contents * sizeof(*a->contents)) &&
	       same_bytes(a->extremes, b->extremes, sizeof(*a->extremes)) &&
	       same_bytes(a->members, b->members, count_members(a) * sizeof(*a->members));
}

static void grow(struct fact_table *table)
{
	uint32_t capacity = MAX(FIRST_CAPACITY, table->capacity * 2);
	const struct interned_fact **slots = g_new0(const struct interned_fact *, capacity);

	for (uint32_t i = 0; i < table->capacity; i++) {
		if (!table->slots[i])
			continue;
		uint32_t slot = table->slots[i]->hash;

		while (slots[slot & (capacity - 1)])
			slot++;
		slots[slot & (capacity - 1)] = table->slots[i];
	}
	g_free(table->slots);
	table->slots = slots;
	table->capacity = capacity;
}

static const void *keep(struct arena *arena, const void *data, size_t size)
{
	return data ? memcpy(arena_alloc_raw(arena, size), data, size) : NULL;
}

static int depth_of(const struct fact *interned)
{
	return interned && interned != &fact_unknown
		       ? ((const struct interned_fact *)interned)->depth
		       : 0;
}

/* With itself; none for NULL. */
static int count_parts(const struct fact *interned)
{
	if (!interned || interned == &fact_unknown)
		return interned != NULL;
	return 1 + ((const struct interned_fact *)interned)->n_parts;
}

static void add_part(struct interned_fact *whole, const struct fact *part)
{
	whole->n_parts += count_parts(part);
	if (part)
		whole->depth = MAX(whole->depth, depth_of(part) + 1);
}

static struct interned_fact *copy_fact(struct arena *arena, const struct fact *fact, uint32_t hash)
{
	struct interned_fact *copy = arena_new(arena, struct interned_fact, 1);

	copy->fact = *fact;
	copy->hash = hash;
	copy->fact.shape.at = keep(arena, fact->shape.at, fact->shape.count * sizeof(dim_t));
	copy->fact.contents =
		keep(arena, fact->contents, fact->n_contents * sizeof(struct element));
	copy->fact.extremes = keep(arena, fact->extremes, sizeof(struct extremes));
	copy->fact.members = keep(arena, fact->members, count_members(fact) * sizeof(void *));
	for (int i = 0; i < fact->shape.count; i++)
		copy->has_doubtful_size |= dim_lower_bound(fact->shape.at[i]) < 0;
	add_part(copy, fact->member);
	add_part(copy, fact->keys);
	for (size_t i = 0; i < count_members(fact); i++)
		add_part(copy, fact->members[i]);
	return copy;
}

static const struct fact *find_or_add(struct fact_table *table, const struct fact *fact)
{
	uint32_t hash = hash_fact(fact);

	table->work +=
		COST_ELEMENT +
		(MAX(fact->shape.count, 0) + fact->n_contents + count_members(fact)) * COST_NUMBER;
	if (table->count >= table->capacity / 2)
		grow(table);
	for (uint32_t probe = hash;; probe++) {
		const struct interned_fact **slot = &table->slots[probe & (table->capacity - 1)];

		if (!*slot) {
			*slot = copy_fact(&table->arena, fact, hash);
			table->count++;
			table->n_members += count_members(fact);
			return &(*slot)->fact;
		}
		if ((*slot)->hash == hash && same_fact(&(*slot)->fact, fact))
			return &(*slot)->fact;
	}
}

static bool contents_worth_keeping(const struct fact *fact)
{
	if (fact->n_contents > max_contents(fact->dtype) || !dims_all_const(fact->shape) ||
	    dims_product(fact->shape) != fact->n_contents)
		return false;
	for (int i = 0; i < fact->n_contents; i++)
		if (!fact->contents[i].divisor || fact->contents[i].dim != DIM_UNKNOWN)
			return true;
	return !fact->n_contents;
}

static const struct fact *intern_tensor(struct fact_table *table, const struct fact *fact)
{
	struct fact plain = fact_tensor(fact->dtype, fact->shape);
	const struct extremes *extremes = fact->extremes;

	if (plain.shape.count < 0 || plain.shape.count > MAX_RANK)
		plain.shape = DIMS_UNKNOWN;
	else if (!plain.shape.count)
		plain.shape = DIMS_SCALAR;
	if (fact->contents && dims_known(plain.shape) && contents_worth_keeping(fact)) {
		plain.contents = fact->contents;
		plain.n_contents = fact->n_contents;
	}
	if (extremes && (extremes->least != DIM_UNKNOWN || extremes->greatest != DIM_UNKNOWN))
		plain.extremes = extremes;
	plain.is_unset = fact->is_unset;
	return find_or_add(table, &plain);
}

/* Containers can share parts and so double at each level, and every walk would follow that. */
static bool has_room_for(const struct fact *part, int *n_parts)
{
	*n_parts += count_parts(part);
	return *n_parts <= MAX_FACT_PARTS && depth_of(part) < MAX_NESTING;
}

/* False if they are too many or too deep. */
static bool intern_members(struct fact_table *table, const struct fact *fact,
			   const struct fact **members, int *n_parts)
{
	for (dim_t i = 0; i < fact->length; i++) {
		members[i] = i && fact->members[i] == fact->members[i - 1]
				     ? members[i - 1]
				     : fact_table_intern(table, fact->members[i]);
		if (!has_room_for(members[i], n_parts))
			return false;
	}
	return true;
}

static const struct fact *intern_container(struct fact_table *table, const struct fact *fact)
{
	struct fact plain = { fact->kind, fact->kind == TYPE_MAP ? fact->dtype : DTYPE_UNKNOWN,
			      DIMS_UNKNOWN, .length = fact->length, .text = fact->text };
	g_autofree const struct fact **members = NULL;
	int n_parts = 0;

	if (fact->member && fact->member->kind != TYPE_UNKNOWN)
		plain.member = fact_table_intern(table, fact->member);
	if (!has_room_for(plain.member, &n_parts)) {
		plain.member = NULL;
	} else if (fact->members && fact->length > 0 && fact->length <= MAX_SEQUENCE_MEMBERS &&
		   table->n_members < MAX_LISTED_MEMBERS) {
		const struct fact *keys = fact->keys ? fact_table_intern(table, fact->keys) : NULL;

		members = g_new(const struct fact *, fact->length);
		if (has_room_for(keys, &n_parts) &&
		    intern_members(table, fact, members, &n_parts)) {
			plain.members = members;
			plain.keys = keys;
		}
	}
	return find_or_add(table, &plain);
}

const struct fact *fact_table_intern(struct fact_table *table, const struct fact *fact)
{
	if (fact->kind == TYPE_TENSOR)
		return intern_tensor(table, fact);
	return fact->kind == TYPE_UNKNOWN ? &fact_unknown : intern_container(table, fact);
}

void fact_table_clear(struct fact_table *table)
{
	arena_clear(&table->arena);
	g_free(table->slots);
}
