#include "views/tui/details_text.h"

#include "ir/graph/neighbours.h"
#include "ir/graph/source.h"
#include "passes/profile.h"
#include "views/python.h"
#include "views/spell.h"
#include "views/tui/graph_pane.h"
#include "views/tui/outline_pane.h"
#include "views/words.h"

enum {
	LISTED = 24,
	LISTED_USERS = 8,
	LISTED_NUMBERS = 8,
	LONGEST_NAME = 160, /* in columns; `show` gives all of it */
};

static void print_line(struct out *out, enum style style, const char *text)
{
	out_text(out, style, text);
	out_newline(out);
}

static void print_heading(struct out *out, const char *title)
{
	print_line(out, STYLE_BOLD, title);
}

static void print_name(struct out *out, enum style style, const char *name)
{
	g_autofree char *text =
		text_shorten(name, LONGEST_NAME, LONGEST_NAME / 2, glyph(GLYPH_MORE));

	print_line(out, style, text);
}

static void print_rest(struct out *out, uint32_t count)
{
	if (count <= LISTED)
		return;
	out_printf(out, STYLE_FAINT, "  and %u more", count - LISTED);
	out_newline(out);
}

static void print_answer(struct out *out, const char *title, const GString *answer)
{
	if (!answer || !answer->len)
		return;
	print_heading(out, title);
	fputs(answer->str, out->stream);
}

static void print_type(struct out *out, struct shapes *shapes, const struct value *value)
{
	g_autofree char *type = value_text(shapes, value);

	print_line(out, STYLE_TYPE, type);
}

/* A weight's numbers would push all else out of sight. */
static void print_input_type(struct out *out, struct shapes *shapes, const struct value *value)
{
	if (!value->tensor || value->tensor->count <= LISTED_NUMBERS) {
		print_type(out, shapes, value);
		return;
	}
	g_autoptr(GString) type = g_string_new(NULL);

	append_tensor_type(type, value->tensor);
	print_line(out, STYLE_TYPE, type->str);
}

static const char *source_word(struct shapes *shapes, const struct value *value)
{
	switch (shapes_source(shapes, value)) {
	case SOURCE_INFERRED:
		return "inferred";
	case SOURCE_MEASURED:
		return "measured";
	case SOURCE_DECLARED:
		return value->declared && value->declared->by_user ? "given" : "declared";
	case SOURCE_STORED:
		return "stored";
	}
	return "";
}

static bool is_among(const GPtrArray *problems, const char *message)
{
	for (guint i = 0; problems && i < problems->len; i++)
		if (!strcmp(((struct problem *)problems->pdata[i])->message, message))
			return true;
	return false;
}

static void print_outputs(struct out *out, struct shapes *shapes, const struct node *node,
			  const GPtrArray *problems)
{
	const char *loss = shapes_loss(shapes, node);

	print_heading(out, node->n_out == 1 ? "Output" : "Outputs");
	for (uint32_t i = 0; i < MIN(node->n_out, LISTED); i++) {
		if (!node->out[i])
			continue;
		out_pad(out, 2);
		print_type(out, shapes, node->out[i]);
		out_printf(out, STYLE_FAINT, "  %%%u, %s", node->out[i]->id,
			   source_word(shapes, node->out[i]));
		/* A name made of the node's own says nothing new. */
		if (*node->name && g_str_has_prefix(node->out[i]->name, node->name)) {
			out_newline(out);
			continue;
		}
		out_text(out, STYLE_FAINT, ": ");
		print_name(out, STYLE_FAINT, node->out[i]->name);
	}
	print_rest(out, node->n_out);
	if (loss && !is_among(problems, loss)) {
		out_pad(out, 2);
		print_line(out, STYLE_WARNING, loss);
	}
}

/* All calls have the same op, so they go by their names. */
static void print_neighbour(struct out *out, enum style style, const struct node *node)
{
	out_printf(out, STYLE_FAINT, "  @%u ", node->id);
	print_name(out, style,
		   node->op == OP_PRIM_CALL && *node->name ? node->name : node->type->name);
}

static void print_input(struct out *out, struct shapes *shapes, const struct node *node,
			uint32_t index)
{
	const struct value *value = node->in[index];
	g_autofree char *argument = input_argument(node, index);
	g_autoptr(GString) constant = g_string_new(NULL);

	if (argument)
		out_printf(out, STYLE_FAINT, "%s ", argument);
	if (append_constant_input(constant, node, index)) {
		print_line(out, STYLE_PLAIN, constant->str);
		return;
	}
	print_input_type(out, shapes, value);
	if (value->producer) {
		print_neighbour(out, STYLE_FAINT, value->producer);
		return;
	}
	out_printf(out, value->kind == VALUE_UNDEFINED ? STYLE_ERROR : STYLE_FAINT, "  %%%u %s ",
		   value->id, value_role(value));
	print_name(out, STYLE_FAINT, value->name);
}

static void print_inputs(struct out *out, struct shapes *shapes, const struct node *node)
{
	if (node->n_in)
		print_heading(out, node->n_in == 1 ? "Input" : "Inputs");
	for (uint32_t i = 0; i < MIN(node->n_in, LISTED); i++) {
		out_printf(out, STYLE_FAINT, "%u ", i);
		if (node->in[i])
			print_input(out, shapes, node, i);
		else
			print_line(out, STYLE_FAINT, "left out");
	}
	print_rest(out, node->n_in);
}

static void print_attrs(struct out *out, const struct node *node)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < node->n_attrs; i++) {
		if (attr_is_input(&node->attrs[i]) || ++count > LISTED)
			continue;
		g_autofree char *text = attr_text(node, &node->attrs[i]);

		if (count == 1)
			print_heading(out, "Attributes");
		out_printf(out, STYLE_FAINT, "  %s ", node->attrs[i].name);
		print_line(out, STYLE_PLAIN, text);
	}
	print_rest(out, count);
}

static void print_problems(struct out *out, const GPtrArray *problems)
{
	for (guint i = 0; problems && i < MIN(problems->len, LISTED); i++) {
		const struct problem *problem = problems->pdata[i];
		bool is_error = problem->severity == SEVERITY_ERROR;

		out_text(out, is_error ? STYLE_ERROR : STYLE_WARNING,
			 is_error ? "error: " : "warning: ");
		print_line(out, STYLE_PLAIN, problem->message);
	}
}

static void print_figures(struct out *out, const struct tui *tui, struct figures figures)
{
	const char *sample = survey_sample(tui);

	if (!sample || !(figures.macs > 0 || figures.parameters > 0 || figures.has_doubt))
		return;
	print_heading(out, "Cost");
	if (figures.parameters > 0)
		out_line(out, "  %s parameters", count_word(figures.parameters).text);
	if (figures.macs > 0) {
		out_printf(out, STYLE_PLAIN, "  %s MACs", count_word(figures.macs).text);
		out_printf(out, STYLE_FAINT, "%s%s", *sample ? " at " : "", sample);
		out_newline(out);
	}
	if (figures.has_doubt)
		print_line(out, STYLE_WARNING, "  some work cannot be counted");
}

static void print_usage(struct out *out, const struct profile *profile, const struct node *node)
{
	const struct usage *usage = &profile->by_node[node->id];

	print_heading(out, "Profile");
	out_line(out, "  %s, %.1f%% of the run", seconds_word(usage->seconds).text,
		 100 * usage->seconds / profile->seconds);
	if (profile->has_memory)
		out_line(out, "  %s alive as it ends", bytes_word(usage->peak).text);
}

/* The file and the line come first, where no wrapping breaks them. */
static void print_source(struct out *out, const char *source)
{
	const char *slash = strrchr(source, '/');
	g_autofree char *folder = slash ? g_strndup(source, slash + 1 - source) : NULL;

	print_heading(out, "Source");
	out_pad(out, 2);
	print_name(out, STYLE_PLAIN, slash ? slash + 1 : source);
	if (!folder)
		return;
	out_pad(out, 2);
	print_name(out, STYLE_FAINT, folder);
}

static void print_place(struct out *out, const struct node *node)
{
	g_autofree char *source = node_source(node);

	if (node->scope) {
		print_heading(out, "Scope");
		out_pad(out, 2);
		print_name(out, STYLE_PLAIN, node->scope->path);
	}
	if (source)
		print_source(out, source);
}

static void print_node(struct out *out, struct tui *tui, const struct node *node,
		       const struct findings_at_cursor *findings)
{
	out_printf(out, STYLE_FAINT, "@%u ", node->id);
	print_name(out, STYLE_OP, node->type->name);
	if (*node->name)
		print_name(out, STYLE_BOLD, node->name);
	if (!node_is_live(node)) {
		print_line(out, STYLE_REMOVED, "It has been removed.");
		print_attrs(out, node);
		print_place(out, node);
		return;
	}
	print_problems(out, survey_problems_of(tui, node));
	print_answer(out, "Data", findings->own_data);
	if (node == tui->now.run_at)
		print_answer(out, "Data of the inputs", findings->input_data);
	print_outputs(out, tui->now.shapes, node, survey_problems_of(tui, node));
	print_inputs(out, tui->now.shapes, node);
	print_attrs(out, node);
	print_place(out, node);
	if (tui->now.profile && profile_seconds(tui->now.profile, node) > 0)
		print_usage(out, tui->now.profile, node);
	if (survey_costs(tui))
		print_figures(out, tui, survey_costs(tui)[node->id]);
}

static void print_users(struct out *out, const struct value *value)
{
	g_autoptr(GPtrArray) users = g_ptr_array_new();

	value_users(value, users);
	if (users->len)
		print_heading(out, users->len == 1 ? "User" : "Users");
	for (guint i = 0; i < MIN(users->len, LISTED_USERS); i++)
		print_neighbour(out, STYLE_PLAIN, users->pdata[i]);
	if (users->len <= LISTED_USERS)
		return;
	out_printf(out, STYLE_FAINT, "  and %u more", users->len - LISTED_USERS);
	out_newline(out);
}

static void print_value(struct out *out, struct shapes *shapes, const struct value *value,
			const struct findings_at_cursor *findings)
{
	out_printf(out, STYLE_FAINT, "%%%u ", value->id);
	print_line(out, value->kind == VALUE_UNDEFINED ? STYLE_ERROR : STYLE_OP,
		   value->producer ? "output" : value_role(value));
	print_name(out, STYLE_BOLD, value->name);
	out_pad(out, 2);
	print_type(out, shapes, value);
	out_printf(out, STYLE_FAINT, "  %s", source_word(shapes, value));
	if (value->tensor)
		out_printf(out, STYLE_FAINT, ", %s",
			   bytes_word((double)tensor_bytes(value->tensor)).text);
	if (value->tensor && !tensor_is_readable(value->tensor))
		out_text(out, STYLE_WARNING, ", but the data cannot be read");
	out_newline(out);
	/* The first line would only repeat a weight's name and type. */
	if (value->tensor && findings->own_data &&
	    g_str_has_prefix(strchrnul(findings->own_data->str, '\n'), "\n "))
		fputs(strchr(findings->own_data->str, '\n') + 1, out->stream);
	else
		print_answer(out, "Data", findings->own_data);
	print_users(out, value);
}

/* False unless the cursor stands for several nodes, of which its own is only one. */
static bool print_group(struct out *out, const struct tui *tui)
{
	const struct entry *entry = outline_chosen_scope(tui);
	const struct box *fold = graph_pane_fold(tui);
	uint32_t count = entry ? entry->n_nodes : fold ? fold->count : 0;

	if (!entry && (!fold || fold->node->has_blocks))
		return false;
	out_printf(out, STYLE_OP, "%s of %u node%s", entry ? "scope" : "fold", count,
		   plural(count));
	out_newline(out);
	if (entry) {
		print_name(out, STYLE_BOLD, entry->scope->path);
		if (fold && fold->scope == entry->scope && fold->count > count)
			out_line(out, "  folded with %u more", fold->count - count);
		print_figures(out, tui, entry->figures);
	}
	return true;
}

GString *details_text(struct tui *tui, const struct findings_at_cursor *findings, int width)
{
	GString *text = g_string_new(NULL);
	struct out out = out_to_string(text, width);

	if (print_group(&out, tui)) {
		out_newline(&out);
		out_text(&out, STYLE_FAINT, "In it: ");
	}
	if (tui->cursor.node)
		print_node(&out, tui, tui->cursor.node, findings);
	else if (tui->cursor.value)
		print_value(&out, tui->now.shapes, tui->cursor.value, findings);
	print_answer(&out, "Links", findings->links);
	print_answer(&out, "Where the shape comes from", findings->why);
	if (tui->cursor.node != tui->now.run_at)
		print_answer(&out, "Data of the inputs", findings->input_data);
	fclose(out.stream);
	return text;
}
