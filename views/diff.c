#include "views/diff.h"

#include "ir/graph/equal.h"
#include "ir/graph/error.h"
#include "ir/graph/journal.h"
#include "ir/graph/paddle.h"
#include "views/elements.h"
#include "views/python.h"
#include "views/spell.h"

#include <inttypes.h>

enum {
	LISTED_ELEMENTS = 8
};

struct diff *diff_new(void)
{
	struct diff *diff = g_new0(struct diff, 1);

	diff->list = g_array_new(false, false, sizeof(struct diff_entry));
	return diff;
}

void diff_free(struct diff *diff)
{
	g_array_unref(diff->list);
	arena_clear(&diff->texts);
	g_clear_pointer(&diff->other, graph_free);
	g_free(diff);
}

static void append_names(GString *text, struct value *const *values, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		g_string_append_printf(text, "%s%s", i ? ", " : "",
				       values[i] ? values[i]->name : "_");
}

static void append_elements(GString *text, const struct tensor *tensor)
{
	bool listed = tensor->count <= LISTED_ELEMENTS &&
		      (dtype_is_float(tensor->dtype) || dtype_is_integer(tensor->dtype) ||
		       tensor->dtype == DTYPE_BOOL);
	g_autoptr(GBytes) bytes = listed ? tensor_read(tensor, NULL) : NULL;

	if (!bytes)
		return;
	struct tensor read = { .dtype = tensor->dtype, .data = g_bytes_get_data(bytes, NULL) };

	g_string_append(text, tensor->rank ? " [" : " ");
	for (int64_t i = 0; i < tensor->count; i++)
		append_element(g_string_append(text, i ? ", " : ""), &read, i, false);
	g_string_append(text, tensor->rank ? "]" : "");
}

void append_node_line(GString *text, const struct node *node)
{
	if (node->op == OP_RETURN) {
		append_names(
			g_string_append(text, node->block->owner ? "block results: " : "outputs: "),
			node->in, node->n_in);
		return;
	}
	append_names(text, node->out, node->n_out);
	if (!strcmp(node->type->domain, DOMAIN_TORCH)) {
		g_string_append_printf(text, "%s%s", node->n_out ? " = " : "", node->type->name);
		append_call(text, node);
		return;
	}
	g_string_append_printf(text, " = %s(", node->type->name);
	append_names(text, node->in, node->n_in);
	for (uint32_t i = 0, shown = node->n_in; i < node->n_attrs; i++) {
		const struct attr *attr = &node->attrs[i];

		if (attr_is_usual_in_paddle(node, attr))
			continue;
		g_autofree char *value =
			attr->kind == ATTR_BLOCK ? g_strdup("{...}") : attr_text(node, attr);

		g_string_append_printf(text, "%s%s=%s", shown++ ? ", " : "", attr->name, value);
		if (attr->kind == ATTR_TENSOR && attr->count == 1)
			append_elements(text, attr->tensors[0]);
	}
	g_string_append_c(text, ')');
}

const char *with_quiet_changes(struct diff *diff, const char *line, const struct node *before,
			       const struct node *after)
{
	for (uint32_t i = 0; i < after->n_attrs; i++) {
		const struct attr *attr = &after->attrs[i], *old = node_attr(before, attr->name);

		if (!attr_is_usual_in_paddle(after, attr))
			continue;
		g_autofree char *was = old ? attr_text(after, old) : NULL;
		g_autofree char *is = attr_text(after, attr);

		if (g_strcmp0(was, is) != 0)
			line = arena_printf(&diff->texts, "%s, now %s=%s", line, attr->name, is);
	}
	return line;
}

void append_value_line(GString *text, const struct value *value)
{
	g_string_append_printf(text, "%s = %s", value->name, value_role(value));
	if (value->tensor) {
		append_tensor_type(g_string_append_c(text, ' '), value->tensor);
		append_elements(text, value->tensor);
	} else if (value_declared_type(value)) {
		append_declared_type(g_string_append_c(text, ' '), value_declared_type(value));
	}
}

void append_model_line(GString *text, const struct graph *graph)
{
	guint functions = 0;

	if (graph_is_torch(graph) || graph_is_paddle(graph))
		g_string_append_printf(text, "model: %s", graph->format);
	else
		g_string_append_printf(text, "model: opset %d", graph_opset(graph, DOMAIN_ONNX));
	for (guint i = 0; i < graph->functions->len; i++)
		functions += !((struct function *)graph->functions->pdata[i])->removed;
	if (functions)
		g_string_append_printf(text, ", functions: %u", functions);
	for (uint32_t i = 0; i < graph->n_bindings; i++)
		g_string_append_printf(text, ", %s=%" PRId64, graph->bindings[i].symbol,
				       graph->bindings[i].size);
}

static void add_subject(struct diff *diff, GHashTable *seen, const struct node *node,
			const struct value *value)
{
	struct diff_entry subject = { node, value };

	if (g_hash_table_add(seen, node ? (gpointer)node : (gpointer)value))
		g_array_append_val(diff->list, subject);
}

static void add_nested(struct diff *diff, GHashTable *seen, const struct node *owner)
{
	const struct block *block;

	for (uint32_t i = 0; (block = node_block(owner, i)); i++) {
		for_each_node (node, block) {
			add_subject(diff, seen, node, NULL);
			add_nested(diff, seen, node);
		}
	}
}

/* A renamed result shows in its producer's line. */
static void list_subjects(struct diff *diff, struct graph *graph, size_t from, size_t to)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	for (size_t i = MIN(from, to); i < MAX(from, to); i++) {
		const struct edit *edit = journal_entry(graph, i);

		add_subject(diff, seen, edit->node, edit->value);
		if (edit->kind == EDIT_PLACE_NODE)
			add_nested(diff, seen, edit->node);
		if (edit->kind == EDIT_NAME && edit->value->producer)
			add_subject(diff, seen, edit->value->producer, NULL);
	}
}

/* NULL if the subject is not in the graph now. */
static const char *describe(struct diff *diff, const struct graph *graph,
			    const struct diff_entry *subject, GString *text)
{
	g_string_truncate(text, 0);
	if (subject->node && node_is_live(subject->node))
		append_node_line(text, subject->node);
	else if (subject->value && !subject->value->producer && value_is_live(subject->value))
		append_value_line(text, subject->value);
	else if (!subject->node && !subject->value)
		append_model_line(text, graph);
	return text->len ? arena_strdup(&diff->texts, text->str) : NULL;
}

/* What a line leaves out, but an edit can change. */
struct hidden {
	const struct tensor *tensor;
	const struct attr *attrs;
	uint32_t n_attrs;
	const char *name;
};

static struct hidden hidden_part(const struct diff_entry *subject)
{
	const struct node *node = subject->node;

	if (node && node->op != OP_RETURN)
		return (struct hidden){ NULL, node->attrs, node->n_attrs, node->name };
	return (struct hidden){ subject->value ? subject->value->tensor : NULL, .name = "" };
}

static bool data_differs(const struct diff_entry *subject, struct hidden was, struct hidden is)
{
	if (was.attrs == is.attrs)
		return was.tensor && is.tensor && tensors_compare(was.tensor, is.tensor) != SAME;
	struct node before = { .attrs = was.attrs, .n_attrs = was.n_attrs };
	enum sameness sameness = node_attrs_compare(&before, subject->node);

	return sameness == DIFFERENT || (sameness == CANNOT_TELL && !subject->node->has_blocks);
}

static void tell_hidden_change(struct diff *diff, struct diff_entry *subject, struct hidden was)
{
	struct hidden is = hidden_part(subject);
	const struct value *result = subject->node ? node_output(subject->node, 0) : NULL;

	if (was.attrs != is.attrs)
		subject->after = with_quiet_changes(
			diff, subject->after,
			&(struct node){ .attrs = was.attrs, .n_attrs = was.n_attrs },
			subject->node);
	if (!strcmp(subject->before, subject->after) && data_differs(subject, was, is))
		subject->after = arena_printf(&diff->texts, "%s, with other data", subject->after);
	/* A node that is called as its result is has the new name in its line already. */
	if (strcmp(was.name, is.name) != 0 && !(result && !strcmp(result->name, is.name) &&
						strcmp(subject->before, subject->after) != 0))
		subject->after = arena_printf(&diff->texts, "%s, now %s%s", subject->after,
					      *is.name ? "named " : "nameless", is.name);
}

/* The model itself, then inputs and weights, then nodes, then results. */
static uint64_t rank_of(const struct diff_entry *difference)
{
	if (difference->node)
		return ((uint64_t)2 << 32) + difference->node->id;
	return difference->value ? ((uint64_t)1 << 32) + difference->value->id : 0;
}

static gint by_rank(gconstpointer a, gconstpointer b)
{
	return (rank_of(a) > rank_of(b)) - (rank_of(a) < rank_of(b));
}

struct diff *diff_in_history(struct graph *graph, size_t from, size_t to)
{
	size_t now = journal_position(graph);
	struct diff *diff = diff_new();
	g_autoptr(GString) text = g_string_new(NULL);
	guint kept = 0;

	list_subjects(diff, graph, from, to);
	struct diff_entry *all = (struct diff_entry *)diff->list->data;
	g_autofree struct hidden *hidden = g_new0(struct hidden, diff->list->len + 1);

	journal_seek(graph, from);
	for (guint i = 0; i < diff->list->len; i++) {
		all[i].before = describe(diff, graph, &all[i], text);
		hidden[i] = hidden_part(&all[i]);
	}
	journal_seek(graph, to);
	for (guint i = 0; i < diff->list->len; i++) {
		all[i].after = describe(diff, graph, &all[i], text);
		if (all[i].before && all[i].after)
			tell_hidden_change(diff, &all[i], hidden[i]);
		if (g_strcmp0(all[i].before, all[i].after) != 0)
			all[kept++] = all[i];
	}
	g_array_set_size(diff->list, kept);
	g_array_sort(diff->list, by_rank);
	journal_seek(graph, now);
	return diff;
}

/* The length of the attributes that both lines of a node end with, as in ", group=1)". */
static size_t common_attributes(const char *a, const char *b)
{
	const char *end = a + strlen(a), *in_a = end, *in_b = b + strlen(b);

	while (in_a > a && in_b > b && in_a[-1] == in_b[-1])
		in_a--, in_b--;
	for (; (in_a = strstr(in_a, ", ")); in_a++)
		if (in_a[2 + strspn(in_a + 2, G_CSET_a_2_z G_CSET_A_2_Z "_")] == '=')
			return end - in_a;
	return 0;
}

/* In a long line, the attributes that stay would hide what changes. */
static void print_line(struct out *out, enum style style, const char *line, const char *other)
{
	bool is_long = other && MAX(strlen(line), strlen(other)) > (size_t)out->width;
	size_t left_out = is_long ? common_attributes(line, other) : 0;
	g_autofree char *shown = g_strdup_printf("%.*s%s", (int)(strlen(line) - left_out), line,
						 left_out ? ", ...)" : "");

	out_pad(out, out->column + 1);
	(out->is_terminal ? out_wrapped : out_text)(out, style, shown);
	out_newline(out);
}

static void print_side(struct out *out, const struct diff_entry *difference, const char *sign,
		       const char *line, const char *other)
{
	enum style style = *sign == '-' ? STYLE_REMOVED : STYLE_GOOD;

	if (!line)
		return;
	out_text(out, style, sign);
	if (difference->value)
		out_printf(out, STYLE_FAINT, " %%%u ", difference->value->id);
	else if (difference->node && difference->node->op != OP_RETURN)
		out_printf(out, STYLE_FAINT, " @%u ", difference->node->id);
	print_line(out, style, line, other);
}

void print_diff(struct out *out, const struct diff *diff, guint limit)
{
	for (guint i = 0; i < MIN(diff->list->len, limit) && !out_stopped(out); i++) {
		const struct diff_entry *difference =
			&g_array_index(diff->list, struct diff_entry, i);

		print_side(out, difference, "-", difference->before, difference->after);
		print_side(out, difference, "+", difference->after, difference->before);
	}
	if (diff->list->len > limit) {
		out_printf(out, STYLE_FAINT, "  and %u more", diff->list->len - limit);
		out_newline(out);
	}
}

static json_t *difference_json(const struct diff_entry *difference)
{
	const struct node *node = difference->node;
	json_t *object = json_pack("{ss so so}", "kind",
				   difference->value               ? "value"
				   : node && node->op != OP_RETURN ? "node"
								   : "model",
				   "before", json_text(difference->before), "after",
				   json_text(difference->after));

	if (difference->value)
		json_object_update_new(object,
				       json_pack("{sI so}", "id", (json_int_t)difference->value->id,
						 "name", json_text(difference->value->name)));
	else if (node && node->op != OP_RETURN)
		json_object_update_new(object, json_pack("{sI so so}", "id", (json_int_t)node->id,
							 "name", json_text(node->name), "op",
							 json_text(node->type->name)));
	return object;
}

json_t *diff_json(const struct diff *diff)
{
	json_t *added = json_array(), *removed = json_array(), *changed = json_array();

	for (guint i = 0; i < diff->list->len; i++) {
		const struct diff_entry *difference =
			&g_array_index(diff->list, struct diff_entry, i);

		json_array_append_new(!difference->before  ? added
				      : !difference->after ? removed
							   : changed,
				      difference_json(difference));
	}
	return json_pack("{so so so}", "added", added, "removed", removed, "changed", changed);
}

static void print_totals(struct out *out, const struct diff *diff)
{
	guint added = 0, removed = 0;

	for (guint i = 0; i < diff->list->len; i++) {
		added += !g_array_index(diff->list, struct diff_entry, i).before;
		removed += !g_array_index(diff->list, struct diff_entry, i).after;
	}
	if (diff->list->len)
		out_printf(out, STYLE_BOLD, "%u added, %u removed, %u changed", added, removed,
			   diff->list->len - added - removed);
	else
		out_text(out, STYLE_BOLD, "no differences");
	if (diff->renamed)
		out_printf(out, STYLE_PLAIN, "; %" PRIu64 " value%s renamed", diff->renamed,
			   plural(diff->renamed));
	if (diff->uncompared)
		out_printf(out, STYLE_WARNING,
			   "; %" PRIu64 " weight%s not compared, as data is missing",
			   diff->uncompared, plural(diff->uncompared));
	out_newline(out);
}

void view_diff(struct out *out, const struct diff *diff)
{
	if (out->json) {
		json_t *answer = diff_json(diff);

		json_object_update_new(answer,
				       json_pack("{sI sI}", "renamed", (json_int_t)diff->renamed,
						 "uncompared", (json_int_t)diff->uncompared));
		out_json(out, answer);
		return;
	}
	print_diff(out, diff, G_MAXUINT);
	print_totals(out, diff);
}
