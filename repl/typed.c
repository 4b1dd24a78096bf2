#include "repl/typed.h"

#include "ir/graph/attr_items.h"
#include "ir/graph/bounds.h"
#include "ir/graph/error.h"
#include "ir/graph/paddle_nodes.h"
#include "passes/paddle_edits.h"
#include "repl/scalars.h"

#include <inttypes.h>
#include <math.h>

enum {
	MAX_FILLED_ELEMENTS = 1 << 28
};

/* Brackets within brackets, with words at the innermost level. */
typedef struct typed {
	GPtrArray *words;
	int rank;
	int64_t dims[MAX_RANK];
	const char *rest;
} Typed;

static void typed_clear(struct typed *literal)
{
	g_ptr_array_unref(literal->words);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Typed, typed_clear)

static bool take(struct typed *literal, char wanted)
{
	literal->rest += strspn(literal->rest, " \t");
	return *literal->rest == wanted && literal->rest++;
}

static bool take_item(struct typed *literal, int depth)
{
	int64_t count = 0;

	if (depth == literal->rank) {
		size_t length = strcspn(literal->rest, "[],:");
		char *word = g_strstrip(g_strndup(literal->rest, length));

		g_ptr_array_add(literal->words, word);
		literal->rest += length;
		return *word;
	}
	if (!take(literal, '['))
		return false;
	for (; !take(literal, ']'); count++)
		if ((count && !take(literal, ',')) || !take_item(literal, depth + 1))
			return false;
	if (literal->dims[depth] < 0)
		literal->dims[depth] = count;
	return literal->dims[depth] == count;
}

/* Commas alone make a list too: 1,-1 */
static bool parse_literal(struct typed *literal, const char *text, enum dtype *dtype, GError **err)
{
	const char *colon = strrchr(text, ':');
	g_autofree char *body = g_strndup(text, colon ? (size_t)(colon - text) : strlen(text));
	g_autofree char *listed =
		*body != '[' && strchr(body, ',') ? g_strdup_printf("[%s]", body) : g_strdup(body);

	for (literal->rest = listed; literal->rank < MAX_RANK && take(literal, '[');)
		literal->dims[literal->rank++] = -1;
	literal->rest = listed;
	bool whole = take_item(literal, 0) && !(colon && *literal->rest);
	const char *suffix = colon ? colon + 1 : literal->rest;

	*dtype = dtype_from_name(suffix);
	literal->rest = NULL;
	if (!whole)
		return fail(
			err,
			"`%s` is not a number or a list such as [1, -1] with rows of one length",
			text);
	return *dtype || !*suffix || fail(err, "`%s` is not a type", suffix);
}

static bool parse_integer(const char *word, int64_t *number)
{
	bool truth;

	if (!parse_truth(word, &truth))
		return g_ascii_string_to_signed(word, 10, INT64_MIN, INT64_MAX, number, NULL);
	*number = truth;
	return true;
}

static enum attr_kind plainest_kind(const struct typed *literal)
{
	enum attr_kind kind = ATTR_INT;
	int64_t integer;
	double real;

	for (guint i = 0; i < literal->words->len; i++)
		if (!parse_integer(literal->words->pdata[i], &integer))
			kind = MAX(kind, parse_real(literal->words->pdata[i], &real) ? ATTR_FLOAT
										     : ATTR_STRING);
	return kind;
}

static bool store(enum dtype dtype, void *data, size_t index, const char *word, GError **err)
{
	int64_t integer;
	guint64 large;
	double real;

	if (dtype == DTYPE_UINT64 &&
	    g_ascii_string_to_unsigned(word, 10, 0, G_MAXUINT64, &large, NULL)) {
		dtype_store_int(dtype, data, index, (int64_t)large);
		return true;
	}
	if (dtype_is_float(dtype) && parse_real(word, &real)) {
		dtype_store_real(dtype, data, index, real);
		if (isfinite(dtype_load_real(dtype, data, index)) || !isfinite(real))
			return true;
	} else if (!dtype_is_float(dtype) && parse_integer(word, &integer)) {
		dtype_store_int(dtype, data, index, integer);
		if (dtype_load_int(dtype, data, index) == integer &&
		    (integer >= 0 || !dtype_is_unsigned(dtype)))
			return true;
	}
	return fail(err, "`%s` is not a value of type %s", word, dtype_name(dtype));
}

const struct tensor *typed_tensor(struct rewriter *rw, const char *text, const struct fact *like,
				  GError **err)
{
	g_auto(Typed) literal = { g_ptr_array_new_with_free_func(g_free) };
	dim_t size = dims_all_const(like->shape) ? dims_product(like->shape) : DIM_UNKNOWN;
	enum dtype dtype;
	void *data;

	if (!parse_literal(&literal, text, &dtype, err))
		return NULL;
	if (!dtype)
		dtype = like->dtype                           ? like->dtype
			: plainest_kind(&literal) == ATTR_INT ? DTYPE_INT64
							      : DTYPE_FLOAT32;
	if (dtype != DTYPE_BOOL && !dtype_is_integer(dtype) &&
	    (!dtype_is_float(dtype) || dtype == DTYPE_FLOAT8_E8M0FNU)) {
		error_set(err, "a constant of type %s cannot be typed", dtype_name(dtype));
		return NULL;
	}
	bool fills = dim_is_const(size) &&
		     (!literal.rank ||
		      (literal.rank == 1 && like->shape.count > 1 && size == literal.words->len));

	if (fills && size > MAX_FILLED_ELEMENTS) {
		error_set(err, "that would fill %" PRId64 " elements, past the limit of %d", size,
			  MAX_FILLED_ELEMENTS);
		return NULL;
	}
	struct tensor *tensor = rw_new_tensor(rw, dtype, fills ? like->shape.count : literal.rank,
					      fills ? like->shape.at : literal.dims, &data);

	if (!tensor)
		error_set(err, "%s", rw->error->message);
	for (int64_t i = 0; tensor && i < tensor->count; i++)
		if (!keep_going(err) ||
		    !store(dtype, data, i, literal.words->pdata[literal.rank ? i : 0], err))
			return NULL;
	return tensor;
}

/* Of a new attribute, `alpha=1` does not say that it is a float. */
static bool is_float_attr(const char *name)
{
	static const char *const names[] = {
		"alpha",    "beta",    "gamma",         "bias",          "epsilon",
		"momentum", "ratio",   "scale",         "seed",          "lambd",
		"min",      "max",     "mean",          "low",           "high",
		"clip",     "softcap", "spatial_scale", "cubic_coeff_a", "extrapolation_value",
		NULL
	};

	return g_strv_contains(names, name);
}

/* Nor does `axes=1` say that it is a list. */
static bool is_list_attr(const char *name)
{
	static const char *const names[] = { "axes",
					     "perm",
					     "pads",
					     "strides",
					     "dilations",
					     "kernel_shape",
					     "output_padding",
					     "output_shape",
					     "split",
					     "starts",
					     "ends",
					     "shape",
					     "activations",
					     "scan_input_axes",
					     "scan_input_directions",
					     "scan_output_axes",
					     "scan_output_directions",
					     NULL };

	return g_strv_contains(names, name);
}

static bool fill_attr(struct rewriter *rw, const struct typed *literal, struct attr *attr,
		      GError **err)
{
	struct arena *arena = &rw->graph->arena;
	enum dtype dtype = attr->kind == ATTR_INT ? DTYPE_INT64 : DTYPE_FLOAT32;
	struct blob *items = arena_new(arena, struct blob, literal->words->len);

	attr->count = literal->words->len;
	attr->strings = items;
	for (guint i = 0; i < attr->count; i++) {
		const char *word = literal->words->pdata[i];

		if (attr->kind == ATTR_STRING)
			items[i] = (struct blob){ arena_strdup(arena, word), strlen(word) };
		else if (!store(dtype, items, i, word, err))
			return false;
	}
	return true;
}

static bool typed_plain_attr(struct rewriter *rw, const char *name, const char *text,
			     const struct attr *old, struct attr *attr, GError **err)
{
	g_auto(Typed) literal = { g_ptr_array_new_with_free_func(g_free) };
	bool names_type = !strcmp(name, "to") || !strcmp(name, "dtype");
	enum dtype dtype = names_type ? dtype_from_name(text) : DTYPE_UNKNOWN;

	name = arena_strdup(&rw->graph->arena, name);
	if (old && old->kind == ATTR_STRING && !old->is_list) {
		*attr = rw_attr_string(rw, name, text);
	} else if (dtype) {
		*attr = rw_attr_int(rw, name, dtype);
	} else if (old && old->kind == ATTR_TENSOR && old->count == 1) {
		const struct tensor *was = old->tensors[0];
		struct fact like = fact_tensor(was->dtype, dims_of(was->dims, was->rank));
		const struct tensor *tensor = typed_tensor(rw, text, &like, err);

		*attr = rw_attr_tensor(rw, name, tensor);
		return tensor;
	} else if (old && old->kind > ATTR_STRING) {
		return fail(err,
			    "%s holds a block, a type or several tensors, which cannot be typed",
			    name);
	} else {
		if (!parse_literal(&literal, text, &dtype, err))
			return false;
		if (literal.rank > 1 || (old && !old->is_list && literal.rank))
			return fail(err, "%s takes %s, not `%s`", name,
				    literal.rank > 1 ? "a flat list" : "one value", text);
		*attr = (struct attr){ name, old ? old->kind : plainest_kind(&literal),
				       literal.rank || (old ? old->is_list : is_list_attr(name)) };
		if (!old && attr->kind == ATTR_INT && is_float_attr(name))
			attr->kind = ATTR_FLOAT;
		return fill_attr(rw, &literal, attr, err);
	}
	return true;
}

/* Paddle's bools, 64-bit floats and scalars. `kind` is that of the items. */
static bool typed_literal_attr(struct rewriter *rw, const char *name, const char *text,
			       enum literal_kind kind, bool is_list, struct attr *attr,
			       GError **err)
{
	g_auto(Typed) typed = { g_ptr_array_new_with_free_func(g_free) };
	enum dtype dtype;

	if (!parse_literal(&typed, text, &dtype, err))
		return false;
	if (typed.rank > is_list)
		return fail(err, "%s takes %s, not `%s`", name,
			    is_list ? "a flat list" : "one value", text);
	struct literal *items = arena_new(&rw->graph->arena, struct literal, typed.words->len);

	dtype = kind == LITERAL_BOOL  ? DTYPE_BOOL
		: kind == LITERAL_INT ? DTYPE_INT64
				      : DTYPE_FLOAT64;
	for (guint i = 0; i < typed.words->len; i++) {
		int64_t number = 0;

		if (!store(dtype, &number, 0, typed.words->pdata[i], err))
			return false;
		items[i] = dtype == DTYPE_FLOAT64
				   ? literal_float(dtype_load_real(dtype, &number, 0))
				   : (struct literal){ kind, .integer = number };
	}
	struct literal whole =
		is_list ? literal_items(LITERAL_LIST, items, typed.words->len) : *items;

	*attr = rw_attr_literal(rw, name, &whole);
	return true;
}

static bool typed_paddle_attr(struct rewriter *rw, const char *name, const char *text,
			      const struct attr *old, struct attr *attr, GError **err)
{
	enum dtype dtype = dtype_from_name(text);

	if (paddle_attr_names_dtype(name) && (dtype || graph_is_pir(rw->graph))) {
		if (dtype_to_paddle(dtype) < 0)
			return fail(err, "`%s` is not a type that Paddle has", text);
		*attr = graph_is_pir(rw->graph) ? rw_attr_string(rw, name, dtype_name(dtype))
						: rw_attr_int(rw, name, dtype_to_paddle(dtype));
		return true;
	}
	if (!old && parse_truth(text, &(bool){ false }))
		return typed_literal_attr(rw, name, text, LITERAL_BOOL, false, attr, err);
	/* An empty list of PIR does not say what it would hold. */
	if (old && old->is_list && !old->count && !old->source_kind)
		old = NULL;
	if (!old || old->kind != ATTR_LITERAL)
		return typed_plain_attr(rw, name, text, old, attr, err);
	return typed_literal_attr(rw, name, text,
				  attr_length(old) && attr_item(old, 0).kind <= LITERAL_INT
					  ? attr_item(old, 0).kind
					  : LITERAL_FLOAT,
				  literal_has_items(old->literal), attr, err);
}

bool typed_attr(struct rewriter *rw, const char *name, const char *text, const struct attr *old,
		struct attr *attr, GError **err)
{
	if (!graph_is_paddle(rw->graph))
		return typed_plain_attr(rw, name, text, old, attr, err);
	if (!typed_paddle_attr(rw, arena_strdup(&rw->graph->arena, name), text, old, attr, err))
		return false;
	/* Paddle insists on the width that it has given an attribute. */
	attr->source_kind = old ? old->source_kind : 0;
	return true;
}
