#include "ir/shapes/input_symbols.h"

#include "ir/graph/bounds.h"

struct input_symbols {
	const struct graph *graph;
	struct arena arena;
	GArray *list;
	bool caches_may_be_empty;
	GHashTable *names;    /* taken by a symbol, or kept for the spelling that is that name */
	GHashTable *meanings; /* spelling -> dim_t, without bindings */
	GHashTable *resolved; /* spelling -> dim_t, with them */
	GHashTable *shapes;   /* input -> struct dims[] */
	GHashTable *bound;    /* name -> struct binding */

	/* The dimension that is being read. */
	const struct value *input;
	int axis;
};

/* Formulas are written in Python's syntax. */
static const char *const reserved_words[] = {
	"False",  "None",  "True",   "and",      "as",   "assert", "async",  "await",
	"break",  "class", "def",    "continue", "del",  "elif",   "else",   "except",
	"for",    "from",  "global", "finally",  "if",   "import", "in",     "is",
	"lambda", "not",   "or",     "nonlocal", "pass", "raise",  "return", "try",
	"while",  "with",  "yield",  "min",      "max",  NULL,
};

static const char *const no_names[] = { "", "?", "None", "-1", NULL };

static bool is_word_character(char c)
{
	return g_ascii_isalnum(c) || c == '_';
}

static bool is_identifier(const char *text)
{
	for (const char *c = text; *c; c++)
		if (!is_word_character(*c))
			return false;
	return *text && !g_ascii_isdigit(*text) && !g_strv_contains(reserved_words, text);
}

static bool is_hyphenated_word(const char *text)
{
	for (const char *c = text; *c; c++)
		if (!is_word_character(*c) && *c != '-')
			return false;
	return strchr(text, '-');
}

static bool is_named(const struct declared_dim *dim)
{
	return dim->size < 0 && dim->name && !g_strv_contains(no_names, dim->name);
}

static const char *unused_name(struct input_symbols *symbols, const char *wish)
{
	g_autoptr(GString) name = g_string_new(NULL);

	for (const char *c = wish; *c; c++) {
		if (!is_word_character(*c))
			continue;
		if (name->len && !is_word_character(c[-1]))
			g_string_append_c(name, '_');
		g_string_append_c(name, *c);
	}
	if (!name->len || g_ascii_isdigit(name->str[0]))
		g_string_prepend(name, name->len ? "dim_" : "dim");
	if (!is_identifier(name->str))
		g_string_append_c(name, '_');
	size_t stem = name->len;

	/* Counting on from the number of symbols keeps many like spellings from being quadratic. */
	for (guint number = 2; g_hash_table_contains(symbols->names, name->str); number++) {
		g_string_truncate(name, stem);
		g_string_append_printf(name, "_%u",
				       number < 10 ? number : number + symbols->list->len);
	}
	return arena_strdup(&symbols->arena, name->str);
}

static bool sounds_like_a_cache(const char *name)
{
	return strcasestr(name, "past") || strcasestr(name, "cache");
}

static bool is_cache_length(const struct value *input, int axis, const char *name)
{
	const struct type *type = value_declared_type(input);

	for_each_use (use, input) {
		int64_t joined = attr_int(node_attr(use->node, "axis"), 0);

		if (use->node->op == OP_CONCAT && (joined == axis || joined == axis - type->rank))
			return true;
	}
	return !strcasestr(name, "batch") &&
	       (sounds_like_a_cache(name) || sounds_like_a_cache(input->name));
}

static dim_t new_symbol(struct input_symbols *symbols, const char *name, const char *spelling)
{
	bool may_be_empty = symbols->caches_may_be_empty &&
			    is_cache_length(symbols->input, symbols->axis, name);
	struct symbol symbol = { name, SYMBOL_INPUT, !may_be_empty, MAX_SYMBOL_SIZE };
	struct input_symbol entry = { dim_symbol(&symbol), spelling, symbols->input,
				      symbols->axis };

	g_hash_table_add(symbols->names, (char *)name);
	g_array_append_val(symbols->list, entry);
	return entry.symbol;
}

static dim_t remember(struct input_symbols *symbols, GHashTable *table, const char *key, dim_t dim)
{
	g_hash_table_insert(table, arena_strdup(&symbols->arena, key),
			    arena_copy(&symbols->arena, &dim, sizeof(dim)));
	return dim;
}

static dim_t known_meaning(const char *spelling, void *data)
{
	const struct input_symbols *symbols = data;
	const dim_t *meaning = g_hash_table_lookup(symbols->meanings, spelling);

	return meaning ? *meaning : DIM_UNKNOWN;
}

static dim_t symbol_spelled(const char *spelling, void *data)
{
	struct input_symbols *symbols = data;
	dim_t symbol = known_meaning(spelling, symbols);

	if (symbol != DIM_UNKNOWN)
		return symbol;
	const char *copy = arena_strdup(&symbols->arena, spelling);

	symbol = is_identifier(copy) ? new_symbol(symbols, copy, NULL)
				     : new_symbol(symbols, unused_name(symbols, copy), copy);
	return remember(symbols, symbols->meanings, copy, symbol);
}

/* For trying whether a spelling is a formula, without making symbols of its words. */
static dim_t any_word(const char *word, void *data)
{
	return dim_symbol(&(struct symbol){ word, SYMBOL_INPUT, 1, MAX_SYMBOL_SIZE });
}

static dim_t word_used_elsewhere(const char *word, void *data)
{
	return input_symbols_have_name(data, word) ? any_word(word, data) : DIM_UNKNOWN;
}

static dim_t reserve_word(const char *word, void *data)
{
	struct input_symbols *symbols = data;

	if (is_identifier(word))
		g_hash_table_add(symbols->names, arena_strdup(&symbols->arena, word));
	return any_word(word, data);
}

static bool is_formula(const char *spelling, dim_t (*lookup)(const char *, void *), void *data)
{
	dim_t dim = dim_parse(spelling, lookup, data);

	return dim != DIM_UNKNOWN && !dim_is_const(dim) && !dim_as_symbol(dim) &&
	       dim_upper_bound(dim) > 0;
}

static void list_tensor_types(const struct type *type, GPtrArray *types)
{
	if (type && type->kind == TYPE_OPTIONAL)
		type = type->element;
	if (type && type->kind == TYPE_TENSOR)
		g_ptr_array_add(types,
				type->rank >= 0 && type->rank <= MAX_RANK ? (gpointer)type : NULL);
	for (uint32_t i = 0; type && type->kind != TYPE_TENSOR && i < type->n_members; i++)
		list_tensor_types(type->members[i], types);
}

/* Of the input itself or of its members, depth first; NULL for one without a shape. */
static GPtrArray *tensor_types_of(const struct value *input)
{
	GPtrArray *types = g_ptr_array_new();

	list_tensor_types(value_is_model_input(input) ? value_declared_type(input) : NULL, types);
	return types;
}

/* A spelling that is an identifier keeps its name, wherever it comes. */
static void reserve_names(struct input_symbols *symbols, const struct type *type)
{
	for (int axis = 0; type && axis < type->rank; axis++) {
		const char *spelling = type->dims[axis].name;

		if (!is_named(&type->dims[axis]) || is_hyphenated_word(spelling))
			continue;
		if (is_identifier(spelling))
			reserve_word(spelling, symbols);
		else if (is_formula(spelling, any_word, NULL))
			dim_parse(spelling, reserve_word, symbols);
	}
}

static dim_t read_dim(struct input_symbols *symbols, const struct declared_dim *dim,
		      GHashTable *formulas)
{
	if (dim->size >= 0)
		return dim->size;
	if (!is_named(dim)) {
		g_autofree char *wish =
			g_strdup_printf("%s_dim%d", symbols->input->name, symbols->axis);

		return new_symbol(symbols, unused_name(symbols, wish), NULL);
	}
	if (g_hash_table_contains(formulas, dim->name))
		return dim_parse(dim->name, symbol_spelled, symbols);
	return symbol_spelled(dim->name, symbols);
}

static void find_formulas(struct input_symbols *symbols, const struct type *type, GHashTable *found)
{
	for (int axis = 0; type && axis < type->rank; axis++) {
		const char *spelling = type->dims[axis].name;

		if (is_named(&type->dims[axis]) && !is_identifier(spelling) &&
		    is_formula(spelling,
			       is_hyphenated_word(spelling) ? word_used_elsewhere : any_word,
			       symbols))
			g_hash_table_add(found, (char *)spelling);
	}
}

static dim_t bound_size(dim_t symbol, void *data)
{
	const struct input_symbols *symbols = data;
	const struct binding *binding =
		g_hash_table_lookup(symbols->bound, dim_as_symbol(symbol)->name);

	return binding ? dim_const(binding->size) : symbol;
}

static dim_t bind(struct input_symbols *symbols, dim_t dim)
{
	if (symbols->graph->n_bindings)
		dim = dim_substitute(dim, bound_size, symbols);
	return dim_upper_bound(dim) < 0 ? DIM_UNKNOWN : dim;
}

static struct dims read_shape(struct input_symbols *symbols, const struct type *type,
			      GHashTable *formulas)
{
	dim_t *sizes = arena_new(&symbols->arena, dim_t, type->rank);

	for (int axis = 0; axis < type->rank; axis++) {
		const struct declared_dim *dim = &type->dims[axis];

		symbols->axis = axis;
		/* A list of numbers may well be empty, which no symbol is. */
		sizes[axis] = type->spelling && dim->size < 0 && !is_named(dim)
				      ? DIM_UNKNOWN
				      : bind(symbols, read_dim(symbols, dim, formulas));
	}
	return dims_of(sizes, type->rank);
}

static void read_input(struct input_symbols *symbols, const struct value *input,
		       GHashTable *formulas)
{
	g_autoptr(GPtrArray) types = tensor_types_of(input);

	if (!types->len || g_hash_table_contains(symbols->shapes, input))
		return;
	struct dims *shapes = arena_new(&symbols->arena, struct dims, types->len);

	symbols->input = input;
	for (guint i = 0; i < types->len; i++)
		shapes[i] = types->pdata[i] ? read_shape(symbols, types->pdata[i], formulas)
					    : DIMS_UNKNOWN;
	g_hash_table_insert(symbols->shapes, (void *)input, shapes);
}

struct input_symbols *input_symbols_new(const struct graph *graph, bool caches_may_be_empty)
{
	struct input_symbols *symbols = g_new0(struct input_symbols, 1);
	g_autoptr(GHashTable) formulas = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) types = g_ptr_array_new();
	const struct block *main = graph->main;

	symbols->graph = graph;
	symbols->caches_may_be_empty = caches_may_be_empty;
	symbols->list = g_array_new(false, false, sizeof(struct input_symbol));
	symbols->names = g_hash_table_new(g_str_hash, g_str_equal);
	symbols->meanings = g_hash_table_new(g_str_hash, g_str_equal);
	symbols->resolved = g_hash_table_new(g_str_hash, g_str_equal);
	symbols->bound = g_hash_table_new(g_str_hash, g_str_equal);
	symbols->shapes = g_hash_table_new(NULL, NULL);
	for (uint32_t i = 0; i < graph->n_bindings; i++)
		g_hash_table_insert(symbols->bound, (char *)graph->bindings[i].symbol,
				    (void *)&graph->bindings[i]);
	for (uint32_t i = 0; i < main->n_inputs; i++)
		g_ptr_array_extend_and_steal(types, tensor_types_of(main->inputs[i]));
	for (guint i = 0; i < types->len; i++)
		reserve_names(symbols, types->pdata[i]);
	for (guint i = 0; i < types->len; i++)
		find_formulas(symbols, types->pdata[i], formulas);
	for (uint32_t i = 0; i < main->n_inputs; i++)
		read_input(symbols, main->inputs[i], formulas);
	return symbols;
}

void input_symbols_free(struct input_symbols *symbols)
{
	g_array_unref(symbols->list);
	g_hash_table_unref(symbols->names);
	g_hash_table_unref(symbols->meanings);
	g_hash_table_unref(symbols->resolved);
	g_hash_table_unref(symbols->bound);
	g_hash_table_unref(symbols->shapes);
	arena_clear(&symbols->arena);
	g_free(symbols);
}

const GArray *input_symbols_list(const struct input_symbols *symbols)
{
	return symbols->list;
}

bool input_symbols_have_name(const struct input_symbols *symbols, const char *name)
{
	return g_hash_table_contains(symbols->names, name);
}

const struct dims *input_symbols_shapes(const struct input_symbols *symbols,
					const struct value *input)
{
	return g_hash_table_lookup(symbols->shapes, input);
}

dim_t input_symbols_resolve(struct input_symbols *symbols, const char *spelling)
{
	const dim_t *resolved = g_hash_table_lookup(symbols->resolved, spelling);

	if (resolved)
		return *resolved;
	dim_t dim = known_meaning(spelling, symbols);

	if (dim == DIM_UNKNOWN && is_formula(spelling, known_meaning, symbols))
		dim = dim_parse(spelling, known_meaning, symbols);
	return remember(symbols, symbols->resolved, spelling, bind(symbols, dim));
}
