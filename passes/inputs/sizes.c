/*
 * Sizes for the inputs' symbols. Data and samples decide some. The rest are tried one after the
 * other, from a size that suits their role outwards, against the demands of the model's nodes.
 */
#include "ir/graph/error.h"
#include "passes/inputs/leaf.h"

#include <inttypes.h>

enum {
	SEARCH_RADIUS = 2048,
	IMAGE_STRIDE = 32,
	MAX_TRIALS = 1 << 22, /* of a demand */
	MAX_SEARCHED = 256,   /* symbols; any further ones keep their first size */
};

enum role {
	ROLE_BATCH,
	ROLE_CHANNELS,
	ROLE_IMAGE,
	ROLE_SEQUENCE,
	ROLE_CACHE,
	ROLE_AUDIO,
};

/* For each of the two samples. */
static const int64_t usual_sizes[][2] = {
	[ROLE_BATCH] = { 1, 2 },      [ROLE_CHANNELS] = { 3, 4 }, [ROLE_IMAGE] = { 224, 256 },
	[ROLE_SEQUENCE] = { 16, 24 }, [ROLE_CACHE] = { 8, 11 },   [ROLE_AUDIO] = { 16000, 24000 },
};

struct variable {
	dim_t symbol;
	const struct leaf *leaf; /* that gave its size, or else the first that has it */
	enum role role;
	int64_t size;    /* negative until it is chosen */
	int64_t avoid;   /* its size in the first sample */
	int64_t example; /* what that should be, or 0 */
	int place;       /* among the free ones; -1 if its size is given */

	GArray *demands; /* those in which it is the last free one */
	int culprit;     /* the latest other place in those; -1 if there is none */
	GArray *candidates;
	guint tried;
};

struct search {
	GPtrArray *variables, *free;
	GHashTable *by_symbol;
	GHashTable *fixed;        /* the sizes that inputs have as numbers */
	const struct feed *first; /* may be NULL */
	int64_t trials;
};

static bool mentions(const char *name, const char *words)
{
	g_auto(GStrv) each = g_strsplit(words, " ", -1);

	for (char **word = each; *word; word++)
		if (strcasestr(name, *word))
			return true;
	return false;
}

static bool is_few_channels(dim_t dim)
{
	return dim >= 1 && dim <= 4;
}

static enum role role_of(const struct leaf *leaf, int axis, const char *symbol)
{
	struct dims shape = leaf->shape;
	bool is_signal = leaf->usage.purpose == PURPOSE_DATA && leaf->type->dtype != DTYPE_INT64;
	bool is_cache = mentions(leaf->name, "past cache");

	/* An unnamed dimension is called after its input, which says nothing of the axis. */
	symbol = strstr(symbol, "_dim") ? "" : symbol;
	if (mentions(symbol, "batch"))
		return ROLE_BATCH;
	if (mentions(symbol, "height width"))
		return ROLE_IMAGE;
	if (mentions(symbol, "past cache"))
		return ROLE_CACHE;
	if (axis && axis == shape.count - 1 && shape.count <= 3 && is_signal &&
	    (mentions(leaf->name, "audio wav input_values") || mentions(symbol, "samples")))
		return ROLE_AUDIO;
	if (mentions(symbol, "seq len step time token frame") && !is_cache)
		return ROLE_SEQUENCE;
	if (!axis)
		return shape.count > 1 || is_signal ? ROLE_BATCH : ROLE_SEQUENCE;
	if (is_cache)
		return ROLE_CACHE;
	if (is_signal && shape.count == 4)
		return axis == 1 && !is_few_channels(shape.at[3]) ? ROLE_CHANNELS : ROLE_IMAGE;
	if (is_signal && shape.count == 3 && !dim_is_const(shape.at[1]) &&
	    !dim_is_const(shape.at[2]) && is_few_channels(shape.at[0]))
		return ROLE_IMAGE;
	return ROLE_SEQUENCE;
}

static void variable_free(void *item)
{
	struct variable *variable = item;

	g_array_unref(variable->demands);
	g_array_unref(variable->candidates);
	g_free(variable);
}

static struct variable *variable_of(const struct search *search, dim_t symbol)
{
	return g_hash_table_lookup(search->by_symbol, &symbol);
}

static void add_variables(struct search *search, const struct leaf *leaf, int axis)
{
	g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(dim_t));

	dim_list_symbols(leaf->shape.at[axis], symbols);
	if (dim_is_const(leaf->shape.at[axis]))
		g_hash_table_add(search->fixed, (void *)&leaf->shape.at[axis]);
	for (guint i = 0; i < symbols->len; i++) {
		dim_t symbol = g_array_index(symbols, dim_t, i);

		if (variable_of(search, symbol))
			continue;
		struct variable *variable = g_new(struct variable, 1);

		*variable = (struct variable){
			symbol,
			leaf,
			role_of(leaf, axis, dim_as_symbol(symbol)->name),
			.size = -1,
			.avoid = -1,
			.place = -1,
			.demands = g_array_new(false, false, sizeof(struct demand)),
			.culprit = -1,
			.candidates = g_array_new(false, false, sizeof(int64_t)),
		};
		g_ptr_array_add(search->variables, variable);
		g_hash_table_insert(search->by_symbol, &variable->symbol, variable);
	}
}

static int64_t sampled_size(const struct leaf *leaf, int axis)
{
	return leaf->sample && leaf->sample->rank == leaf->shape.count
		       ? leaf->sample->dims[axis].size
		       : -1;
}

/* Negative if neither data nor a sample says. */
static int64_t given_size(const struct leaf *leaf, int axis)
{
	if (leaf->data)
		return leaf->data->dims[axis];
	return leaf->sample_is_spent ? -1 : sampled_size(leaf, axis);
}

static bool take_given(struct search *search, const struct leaf *leaf, int axis, GError **err)
{
	struct variable *variable = variable_of(search, leaf->shape.at[axis]);
	int64_t size = given_size(leaf, axis);

	if (variable && leaf->sample_is_spent)
		variable->example = sampled_size(leaf, axis);
	if (!variable || size < 0 || variable->size == size)
		return true;
	if (variable->size < 0) {
		variable->size = size;
		variable->leaf = leaf;
		return true;
	}
	const char *name = dim_as_symbol(variable->symbol)->name;
	g_autofree char *why = g_strdup_printf("%s is %" PRId64 " in %s", name, variable->size,
					       variable->leaf->name);

	if (leaf->data)
		return leaf_refuse(leaf, leaf->type, why, err);
	/* Data has come first, and it outranks a sample of sizes. */
	return variable->leaf->data ||
	       fail(err, "the sample of input %s makes %s %" PRId64 ", but %s", leaf->name, name,
		    size, why);
}

static int64_t size_of(dim_t symbol, void *search)
{
	return variable_of(search, symbol)->size;
}

static bool holds(struct search *search, const struct demand *demand)
{
	int64_t a, b;

	search->trials++;
	if (!dim_evaluate(demand->a, size_of, search, &a) ||
	    !dim_evaluate(demand->b, size_of, search, &b))
		return false;
	switch (demand->kind) {
	case DEMAND_EQUAL:
		return a == b;
	case DEMAND_AT_MOST:
		return a <= b;
	case DEMAND_MULTIPLE:
		return b == -1 || (b ? a % b == 0 : a == 0);
	default:
		return a == b || a == 1 || b == 1;
	}
}

static void add_demand(struct search *search, struct demand demand)
{
	g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(dim_t));
	int last = -1, before = -1;

	if (demand.a == DIM_UNKNOWN || demand.b == DIM_UNKNOWN)
		return;
	dim_list_symbols(demand.a, symbols);
	dim_list_symbols(demand.b, symbols);
	for (guint i = 0; i < symbols->len; i++) {
		const struct variable *variable =
			variable_of(search, g_array_index(symbols, dim_t, i));

		if (!variable)
			return;
		before = MAX(before, MIN(last, variable->place));
		last = MAX(last, variable->place);
	}
	if (last < 0)
		return;
	struct variable *variable = search->free->pdata[last];

	g_array_append_val(variable->demands, demand);
	variable->culprit = MAX(variable->culprit, before);
}

static bool is_companion(const struct leaf *leaf)
{
	return leaf->usage.purpose > PURPOSE_INDEX;
}

/* Sizes that must agree even where no demand is known to say so. */
static bool are_twins(const struct variable *a, const struct variable *b)
{
	return a->role == b->role && a->leaf != b->leaf &&
	       (a->role == ROLE_BATCH || a->role == ROLE_CACHE || is_companion(a->leaf) ||
		is_companion(b->leaf));
}

static bool is_taken(const struct search *search, int64_t size)
{
	for (guint i = 0; i < MIN(search->variables->len, MAX_SEARCHED); i++)
		if (((struct variable *)search->variables->pdata[i])->size == size)
			return true;
	return g_hash_table_contains(search->fixed, &size);
}

static void offer(struct variable *variable, int64_t size)
{
	if (size >= 1 && size != variable->avoid)
		g_array_append_val(variable->candidates, size);
}

static void offer_others(const struct search *search, struct variable *variable, bool only_twins)
{
	for (guint i = MIN(search->variables->len, MAX_SEARCHED); i-- > 0;) {
		const struct variable *other = search->variables->pdata[i];

		if (!only_twins)
			offer(variable, other->size);
		else if (other->size >= 1 && are_twins(variable, other))
			g_array_append_val(variable->candidates, other->size);
	}
}

/* The better come first. */
static void list_candidates(const struct search *search, struct variable *variable, int sample)
{
	int64_t usual = usual_sizes[variable->role][sample];
	int64_t step = variable->role == ROLE_IMAGE ? IMAGE_STRIDE : 1;

	g_array_set_size(variable->candidates, 0);
	variable->tried = 0;
	offer(variable, sample ? 0 : variable->example);
	offer_others(search, variable, true);
	for (int64_t i = 0; i < IMAGE_STRIDE; i++)
		if (!sample || !is_taken(search, usual + i * step))
			offer(variable, usual + i * step);
	offer_others(search, variable, false);
	for (int64_t i = 0; i < SEARCH_RADIUS && variable->demands->len; i++) {
		offer(variable, usual + i);
		offer(variable, usual - i - 1);
	}
	for (guint i = 0; i < variable->demands->len; i++) {
		const struct demand *demand = &g_array_index(variable->demands, struct demand, i);

		offer(variable, dim_is_const(demand->a) ? demand->a : demand->b);
	}
	g_array_append_val(variable->candidates, variable->avoid);
}

static const struct demand *first_unmet(struct search *search, const struct variable *variable)
{
	for (guint i = 0; i < variable->demands->len; i++)
		if (!holds(search, &g_array_index(variable->demands, struct demand, i)))
			return &g_array_index(variable->demands, struct demand, i);
	return NULL;
}

static bool try_further(struct search *search, struct variable *variable)
{
	while (variable->tried < variable->candidates->len && search->trials < MAX_TRIALS) {
		variable->size = g_array_index(variable->candidates, int64_t, variable->tried++);
		if (variable->size >= 0 && !first_unmet(search, variable))
			return true;
	}
	variable->size = -1;
	return false;
}

/*
 * A symbol that finds no size sends the search back to the latest one that it shares a demand
 * with. Without `goes_back`, it takes its first candidate and the result is false.
 */
static bool choose(struct search *search, int sample, bool goes_back)
{
	struct variable **free = (struct variable **)search->free->pdata;
	bool all_well = true, returned = false;

	search->trials = 0;
	for (guint i = 0; i < search->free->len; i++)
		free[i]->size = -1;
	for (int at = 0; at < (int)search->free->len;) {
		struct variable *variable = free[at];

		if (!returned)
			list_candidates(search, variable, sample);
		returned = !try_further(search, variable);
		if (returned && goes_back) {
			if (variable->culprit < 0 || search->trials >= MAX_TRIALS)
				return false;
			while (at > variable->culprit)
				free[at--]->size = -1;
			continue;
		}
		if (returned)
			variable->size = MAX(g_array_index(variable->candidates, int64_t, 0), 1);
		all_well &= !returned;
		returned = false;
		at++;
	}
	return all_well;
}

#define for_each_axis(leaf, axis, leaves)                                                          \
	for (struct leaf *leaf = (struct leaf *)(leaves)->data;                                    \
	     leaf && leaf < (struct leaf *)(leaves)->data + (leaves)->len; leaf++)                 \
		for (int axis = 0; axis < leaf->shape.count; axis++)

static void collect_demands(struct search *search, GArray *leaves, struct shapes *shapes)
{
	for_each_axis (leaf, axis, leaves) {
		dim_t dim = leaf->shape.at[axis];
		const struct declared_dim *declared = &leaf->type->dims[axis];

		if (declared->min)
			add_demand(search,
				   (struct demand){ NULL, DEMAND_AT_MOST, declared->min, dim });
		if (declared->max)
			add_demand(search,
				   (struct demand){ NULL, DEMAND_AT_MOST, dim, declared->max });
		if (given_size(leaf, axis) >= 0 && !dim_as_symbol(dim))
			add_demand(search, (struct demand){ NULL, DEMAND_EQUAL, dim,
							    given_size(leaf, axis) });
		else if (!dim_as_symbol(dim))
			add_demand(search, (struct demand){ NULL, DEMAND_AT_MOST, 1, dim });
	}
	g_autoptr(GArray) demands = shapes_list_demands(shapes);

	for (guint i = 0; i < demands->len; i++)
		add_demand(search, g_array_index(demands, struct demand, i));
}

static void choose_free(struct search *search, GArray *leaves, struct shapes *shapes, int sample,
			struct feed *feed)
{
	bool found = true;

	for (guint i = 0; i < search->variables->len; i++) {
		struct variable *variable = search->variables->pdata[i];

		if (variable->size < 0 && search->free->len == MAX_SEARCHED) {
			variable->size = usual_sizes[variable->role][sample];
		} else if (variable->size < 0) {
			variable->place = (int)search->free->len;
			g_ptr_array_add(search->free, variable);
		}
	}
	if (search->free->len)
		collect_demands(search, leaves, shapes);
	for (int round = 0; round <= sample; round++) {
		for (guint i = 0; round && i < search->free->len; i++) {
			struct variable *variable = search->free->pdata[i];
			const int64_t *taken =
				search->first
					? g_hash_table_lookup(search->first->sizes,
							      dim_as_symbol(variable->symbol)->name)
					: NULL;

			variable->avoid = taken ? *taken : variable->size;
		}
		found = choose(search, round, true) || choose(search, round, false);
	}
	if (!found)
		g_ptr_array_add(feed->remarks,
				g_strdup("found no input sizes that every node accepts; see "
					 "`constraints`, and give sizes with `bind`"));
}

static bool settle(struct search *search, GArray *leaves, struct shapes *shapes, int sample,
		   struct feed *feed, GError **err)
{
	for_each_axis (leaf, axis, leaves)
		add_variables(search, leaf, axis);
	for (int with_data = 1; with_data >= 0; with_data--)
		for_each_axis (leaf, axis, leaves)
			if ((leaf->data != NULL) == with_data &&
			    !take_given(search, leaf, axis, err))
				return false;
	choose_free(search, leaves, shapes, sample, feed);
	for (guint i = 0; i < search->variables->len; i++) {
		const struct variable *variable = search->variables->pdata[i];

		g_hash_table_insert(
			feed->sizes,
			(char *)arena_printf(&feed->arena, "%s",
					     dim_as_symbol(variable->symbol)->name),
			arena_copy(&feed->arena, &variable->size, sizeof(variable->size)));
	}
	for_each_axis (leaf, axis, leaves) {
		int64_t *size = &leaf->sizes[axis];

		if (!dim_evaluate(leaf->shape.at[axis], size_of, search, size) || *size < 0)
			return fail(err,
				    "found no size for axis %d of input %s; give one with `input`",
				    axis, leaf->name);
		if (!leaf->data || leaf->data->dims[axis] == *size)
			continue;
		g_autofree char *why = g_strdup_printf("axis %d must be %" PRId64, axis, *size);

		return leaf_refuse(leaf, leaf->type, leaf->type->dims[axis].size < 0 ? why : NULL,
				   err);
	}
	return keep_going(err);
}

bool leaves_size(GArray *leaves, struct shapes *shapes, const struct feed_request *request,
		 struct feed *feed, GError **err)
{
	g_autoptr(GPtrArray) variables = g_ptr_array_new_with_free_func(variable_free);
	g_autoptr(GPtrArray) free = g_ptr_array_new();
	g_autoptr(GHashTable) by_symbol = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autoptr(GHashTable) fixed = g_hash_table_new(g_int64_hash, g_int64_equal);

	return settle(&(struct search){ variables, free, by_symbol, fixed, request->first }, leaves,
		      shapes, request->sample, feed, err);
}
