#include "repl/selector.h"

#include "ir/graph/group.h"
#include "ir/graph/suggest.h"
#include "ir/graph/walk.h"
#include "passes/flow.h"
#include "passes/links.h"
#include "repl/command.h"

enum {
	MAX_SELECTOR_DEPTH = 64
};

struct selector {
	const struct graph *graph;
	struct shapes *shapes;
	int depth;
	GError **err;
};

static struct selection *apply(struct selector selector, const char *text);

static struct selection *apply_part(struct selector selector, const char *text, size_t length)
{
	g_autofree char *part = g_strndup(text, length);

	return apply(selector, part);
}

/* A name at the edge of a group means the value outside, and the node within that computes it. */
static void add_named_value(struct selection *selection, const struct value *value)
{
	const struct node *producer = value_within_engine(value)->producer;

	if (value_is_inner_twin(value))
		return;
	bitset_add(selection->values, value->id);
	if (producer)
		bitset_add(selection->nodes, producer->id);
}

/* Where a node and a value share the name, each is meant where its kind is wanted. */
static struct selection *by_name(const struct graph *graph, const char *name)
{
	g_autoptr(Selection) of_nodes = selection_new(graph), of_values = selection_new(graph);

	for (const struct node *node = graph->main->first; node && !interrupted;
	     node = node_following(node))
		if (!strcmp(node->name, name))
			selection_add_node(of_nodes, node);
	for (uint32_t id = 0; id < graph->values->len && !interrupted; id++)
		if (!strcmp(graph_value(graph, id)->name, name) &&
		    value_is_live(graph_value(graph, id)))
			add_named_value(of_values, graph_value(graph, id));
	if (selection_is_empty(of_values))
		return selection_is_empty(of_nodes) ? NULL : g_steal_pointer(&of_nodes);
	if (!selection_is_empty(of_nodes)) {
		g_free(of_values->nodes);
		of_values->nodes = g_steal_pointer(&of_nodes->nodes);
	}
	of_values->is_of_values = true;
	return g_steal_pointer(&of_values);
}

static struct selection *by_id(struct selector selector, const char *text, guint64 id)
{
	const struct graph *graph = selector.graph;
	g_autoptr(Selection) selection = selection_new(graph);

	if (*text == '@' && id < graph->nodes->len && node_is_live(graph_node(graph, id)))
		selection_add_node(selection, graph_node(graph, id));
	if (*text == '%' && id < graph->values->len && value_is_live(graph_value(graph, id)))
		selection_add_value(selection, graph_value(graph, id));
	selection->is_of_values = *text == '%';
	if (!selection_is_empty(selection))
		return g_steal_pointer(&selection);
	error_set(selector.err, "the graph has no %s %s", *text == '@' ? "node" : "value", text);
	return NULL;
}

static bool is_pattern(const char *text)
{
	return strpbrk(text, "*?");
}

/* GLib steps through the text as UTF-8, which a name need not be. */
static bool matches(GPatternSpec *pattern, const char *name)
{
	g_autofree char *valid =
		g_utf8_validate(name, -1, NULL) ? NULL : g_utf8_make_valid(name, -1);

	return g_pattern_spec_match_string(pattern, valid ? valid : name);
}

static GPatternSpec *compile(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);

	return g_pattern_spec_new(valid);
}

static struct selection *by_pattern(const struct graph *graph, const char *text)
{
	g_autoptr(GPatternSpec) pattern = compile(text);
	struct selection *selection = selection_new(graph);

	for_each_graph_node (node, graph)
		if (matches(pattern, node->name))
			selection_add_node(selection, node);
	for (uint32_t id = 0; id < graph->values->len; id++)
		if (value_is_live(graph_value(graph, id)) &&
		    matches(pattern, graph_value(graph, id)->name))
			add_named_value(selection, graph_value(graph, id));
	selection->is_of_values = !bitset_count(selection->nodes);
	return selection;
}

/* The namespace may be left out, and the overload may be added: conv2d, aten::add.Tensor. */
static bool matches_torch_op(GPatternSpec *pattern, const char *text, const struct op_type *type)
{
	if (strcmp(type->domain, DOMAIN_TORCH) != 0)
		return false;
	const char *overload = *type->overload ? type->overload : "default";
	g_autofree char *full =
		g_strconcat(type->name, strchr(text, '.') ? "." : NULL, overload, NULL);
	g_autofree char *name = g_ascii_strdown(full, -1);
	const char *colons = strstr(name, "::");

	return matches(pattern, name) || (colons && matches(pattern, colons + strlen("::")));
}

/* Case is ignored, or `assert count op:conv is 0` would pass on a model full of them. */
static struct selection *by_op(const struct graph *graph, const char *text)
{
	g_autofree char *lower = g_ascii_strdown(text, -1);
	g_autoptr(GPatternSpec) pattern = compile(lower);
	g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
	struct selection *selection = selection_new(graph);
	GHashTableIter types;
	gpointer key;

	g_hash_table_iter_init(&types, graph->op_types);
	while (g_hash_table_iter_next(&types, &key, NULL)) {
		const struct op_type *type = key;
		g_autofree char *full = g_strdup_printf("%s.%s", type->domain, type->name);
		g_autofree char *name = g_ascii_strdown(full, -1);

		if (matches(pattern, name + strlen(type->domain) + 1) ||
		    (strchr(text, '.') && matches(pattern, name)) ||
		    matches_torch_op(pattern, text, type))
			g_hash_table_add(wanted, key);
	}
	for_each_graph_node (node, graph)
		if (g_hash_table_contains(wanted, node->type))
			selection_add_node(selection, node);
	return selection;
}

static void add_scopes(const struct graph *graph, const char *text, struct bitset *found)
{
	g_autoptr(GPatternSpec) pattern = compile(text);

	for (guint id = 0; id < graph->scopes->len; id++) {
		const struct scope *scope = graph->scopes->pdata[id];

		if ((scope->parent && bitset_has(found, scope->parent->id)) ||
		    matches(pattern, scope->path))
			bitset_add(found, id);
	}
}

struct bitset *selector_scopes(const struct graph *graph, const char *pattern)
{
	g_autofree char *folder = g_strconcat(pattern, "/", NULL);
	g_autoptr(GString) path = g_string_new(NULL);
	struct bitset *found = bitset_new(graph->scopes->len);

	scope_path_from_name(path, folder, folder + strlen(pattern));
	add_scopes(graph, path->str, found);
	if (!bitset_count(found))
		add_scopes(graph, g_string_prepend(path, "*.")->str, found);
	return found;
}

static struct selection *by_scope(const struct graph *graph, const char *text)
{
	g_autoptr(Bitset) scopes = selector_scopes(graph, text);
	struct selection *selection = selection_new(graph);

	for_each_graph_node (node, graph)
		if (node->scope && bitset_has(scopes, node->scope->id))
			selection_add_node(selection, node);
	return selection;
}

static struct selection *by_dtype(struct selector selector, const char *text)
{
	enum dtype dtype = dtype_from_name(text);
	struct suggestion near = { text };

	if (!dtype) {
		for (int other = 1; other < DTYPE_COUNT; other++)
			suggest(&near, dtype_name(other));
		g_autofree char *hint = suggestion_text(&near);

		error_set(selector.err, "unknown type `%s`%s", text, hint);
		return NULL;
	}
	g_autoptr(GPtrArray) values = graph_list_values(selector.graph);
	struct selection *selection = selection_new(selector.graph);

	for (guint i = 0; i < values->len; i++) {
		const struct fact *fact = shapes_fact(selector.shapes, values->pdata[i]);

		if (fact->kind == TYPE_TENSOR && fact->dtype == dtype)
			selection_add_value(selection, values->pdata[i]);
	}
	selection->is_of_values = true;
	return selection;
}

/* In the order of SELECTOR_PROPERTIES. */
enum property_kind {
	IS_INPUT,
	IS_OUTPUT,
	IS_PARAM,
	IS_UNKNOWN,
	IS_DYNAMIC,
	IS_FOLDABLE,
	IS_DEAD
};

static bool has_property(struct shapes *shapes, const struct value *value, enum property_kind kind,
			 const struct bitset *marked)
{
	switch (kind) {
	case IS_INPUT:
		return value_is_model_input(value);
	case IS_OUTPUT:
		return value_is_model_output(value);
	case IS_PARAM:
		return value->kind == VALUE_PARAM;
	case IS_UNKNOWN:
		return !shapes_is_known(shapes, value);
	case IS_DYNAMIC:
		return shapes_is_dynamic(shapes, value);
	default:
		return bitset_has(marked, value->id) == (kind == IS_FOLDABLE);
	}
}

static struct selection *by_property(struct selector selector, const char *text)
{
	const struct graph *graph = selector.graph;
	int kind = parse_choice(text, SELECTOR_PROPERTIES, selector.err);

	if (kind < 0)
		return NULL;
	g_autoptr(Bitset) marked = kind == IS_DEAD       ? flow_alive(graph)
				   : kind == IS_FOLDABLE ? links_foldable(graph, selector.shapes)
							 : NULL;
	g_autoptr(GPtrArray) values = graph_list_values(graph);
	struct selection *selection = selection_new(graph);

	for (guint i = 0; i < values->len; i++)
		if (has_property(selector.shapes, values->pdata[i], kind, marked))
			selection_add_value(selection, values->pdata[i]);
	selection->is_of_values = !marked || !bitset_count(selection->nodes);
	/* A node is dead or foldable only if all its outputs are. */
	for (guint i = 0; marked && i < values->len; i++) {
		const struct value *value = values->pdata[i];

		if (value->producer && !bitset_has(selection->values, value->id))
			bitset_remove(selection->nodes, value->producer->id);
	}
	return selection;
}

static struct selection *by_range(struct selector selector, const char *text, const char *dots)
{
	const struct graph *graph = selector.graph;
	g_autoptr(Selection) from = NULL, to = NULL;

	if ((dots > text && !(from = apply_part(selector, text, dots - text))) ||
	    (dots[2] && !(to = apply(selector, dots + 2))))
		return NULL;
	g_autoptr(Bitset) between =
		flow_between(graph, from ? from->values : NULL, to ? to->values : NULL);
	struct selection *selection = selection_new(graph);

	for_each_bit (id, between)
		selection_add_value(selection, graph_value(graph, id));
	return selection;
}

static struct selection *by_intersection(struct selector selector, const char *text,
					 const char *and)
{
	g_autoptr(Selection) left = apply_part(selector, text, and-text);
	g_autoptr(Selection) right = left ? apply(selector, and+1) : NULL;

	if (!right)
		return NULL;
	selection_intersect(left, right);
	return g_steal_pointer(&left);
}

static struct selection *by_term(struct selector selector, const char *text)
{
	guint64 id;

	if (strchr("@%", *text) &&
	    g_ascii_string_to_unsigned(text + 1, 10, 0, G_MAXUINT64, &id, NULL))
		return by_id(selector, text, id);
	if (g_str_has_prefix(text, "op:"))
		return by_op(selector.graph, text + strlen("op:"));
	if (g_str_has_prefix(text, "scope:"))
		return by_scope(selector.graph, text + strlen("scope:"));
	if (g_str_has_prefix(text, "dtype:"))
		return by_dtype(selector, text + strlen("dtype:"));
	if (g_str_has_prefix(text, "is:"))
		return by_property(selector, text + strlen("is:"));
	if (is_pattern(text))
		return by_pattern(selector.graph, text);
	g_autofree char *hint = selector_hint(selector.graph, text);

	error_set(selector.err, "no node or value is named `%s`%s", text, hint);
	return NULL;
}

/* From loosest to tightest: &, not:, .., ~N. */
static struct selection *apply(struct selector selector, const char *text)
{
	const char *and = strchr(text, '&'), *dots = strstr(text, ".."),
		   *tilde = strrchr(text, '~');
	struct selection *selection;
	guint64 radius;

	if (!*text || ++selector.depth > MAX_SELECTOR_DEPTH) {
		error_set(selector.err, *text ? "the selector has too many parts"
					      : "a selector, or a part of one, is empty");
		return NULL;
	}
	selection = by_name(selector.graph, text);
	if (interrupted)
		g_clear_pointer(&selection, selection_free);
	if (selection || !keep_going(selector.err))
		return selection;
	if (and)
		return by_intersection(selector, text, and);
	if (g_str_has_prefix(text, "not:")) {
		if ((selection = apply(selector, text + strlen("not:"))))
			selection_invert(selection);
		return selection;
	}
	if (dots)
		return by_range(selector, text, dots);
	if (!tilde || !g_ascii_string_to_unsigned(tilde + 1, 10, 0, G_MAXUINT64, &radius, NULL))
		return by_term(selector, text);
	if ((selection = apply_part(selector, text, tilde - text)))
		selection_widen(selection, radius);
	return selection;
}

struct selection *selector_apply(const struct graph *graph, struct shapes *shapes, const char *text,
				 GError **err)
{
	return apply((struct selector){ graph, shapes, 0, err }, text);
}

static char *hint_with_prefix(const char *prefix, const struct suggestion *near)
{
	g_autofree char *best = near->best ? g_strconcat(prefix, near->best, NULL) : NULL;

	return suggestion_text(&(struct suggestion){ .best = best });
}

char *selector_hint(const struct graph *graph, const char *text)
{
	bool of_op = g_str_has_prefix(text, "op:"), of_scope = g_str_has_prefix(text, "scope:");
	const char *bare = of_op || of_scope ? strchr(text, ':') + 1 : text;
	struct suggestion name = { bare }, op = { bare }, scope = { bare };

	if (is_pattern(text) || g_str_has_prefix(text, "is:") || strchr(text, '&'))
		return g_strdup("");
	if (g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32, NULL, NULL))
		return g_strdup_printf("; ids are written @%s for a node and %%%s for a value",
				       text, text);
	for (guint id = 0; id < graph->scopes->len && !of_op; id++)
		suggest(&scope, ((struct scope *)graph->scopes->pdata[id])->path);
	for (uint32_t id = 0; id < graph->values->len && bare == text && !interrupted; id++)
		if (value_is_live(graph_value(graph, id)))
			suggest(&name, graph_value(graph, id)->name);
	for_each_graph_node (node, graph) {
		if (bare == text && *node->name && !interrupted)
			suggest(&name, node->name);
		const char *colons = strstr(bare, "::") ? NULL : strstr(node->type->name, "::");

		if (!of_scope && (!node->prev || node->prev->type != node->type))
			suggest(&op, colons ? colons + strlen("::") : node->type->name);
	}
	if (of_op || (op.best && !op.distance))
		return hint_with_prefix("op:", &op);
	if (of_scope && !scope.best)
		return g_strdup(graph->scopes->len ? "; `scopes` lists them"
						   : "; the model has no scopes");
	if (of_scope || (scope.best && !scope.distance))
		return hint_with_prefix("scope:", &scope);
	g_autoptr(Bitset) endings = selector_scopes(graph, text);

	scope.best = text;
	return bitset_count(endings) ? hint_with_prefix("scope:", &scope) : suggestion_text(&name);
}
