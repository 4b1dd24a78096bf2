/* Changing the graph by hand. */
#include "ir/graph/group.h"
#include "ir/graph/paddle.h"
#include "ir/graph/suggest.h"
#include "ir/graph/torch.h"
#include "passes/edits/edits.h"
#include "repl/command.h"
#include "repl/paddle_edit.h"
#include "repl/scalars.h"
#include "repl/torch_edit.h"
#include "repl/typed.h"
#include "views/diff.h"
#include "views/overview.h"

enum {
	EDIT_DIFF_LIMIT = 20
};

#define EDITS (CMD_NEEDS_GRAPH | CMD_EDITS_GRAPH)

/* The first error of shape inference, and how many there are. Free it. */
static char *first_clash(struct shapes *shapes, guint *count)
{
	g_autoptr(Problems) problems = problems_new();
	char *first = NULL;

	*count = 0;
	shapes_list_problems(shapes, problems);
	for (guint i = 0; i < problems->list->len; i++)
		if (problems_at(problems, i)->severity == SEVERITY_ERROR && !(*count)++)
			first = g_strdup(problems_at(problems, i)->message);
	return first;
}

/* An edit that breaks the model is allowed, since a repair may take several. */
static bool report_edit(struct repl *repl)
{
	struct graph *graph = repl->graph;
	size_t start = repl->history->open->start;
	guint errors;

	refresh_defects(graph);
	refresh_declarations(graph, repl->shapes, start);
	g_autoptr(Diff) diff = diff_in_history(graph, start, journal_position(graph));
	g_autofree char *clash = first_clash(repl->shapes, &errors);

	if (repl->out->json)
		out_json(repl->out, diff_json(diff));
	else if (diff->list->len)
		print_diff(repl->out, diff, EDIT_DIFF_LIMIT);
	else
		out_line(repl->out, "nothing has changed");
	if (clash)
		repl_note(repl, "the model now has %u error%s, which `check` lists: %s", errors,
			  plural(errors), clash);
	return true;
}

static struct value *one_value(struct repl *repl, const struct args *args, guint index,
			       GError **err)
{
	g_autoptr(Selection) selection = args_select_some(repl, args, index, index + 1, err);
	uint32_t count = selection ? bitset_count(selection->values) : 0;

	if (selection && count != 1)
		error_set(err, "`%s` stands for %u values, and one is needed",
			  args_word(args, index), count);
	return count == 1 ? graph_value(repl->graph, bitset_next(selection->values, 0)) : NULL;
}

static void note_unranked(struct repl *repl, struct value *const *values, uint32_t count)
{
	for (uint32_t i = 0;
	     i < count && !graph_is_torch(repl->graph) && !graph_is_paddle(repl->graph); i++) {
		const struct fact *fact = shapes_fact(repl->shapes, values[i]);

		if (fact->kind == TYPE_UNKNOWN ||
		    (fact->kind == TYPE_TENSOR && !dims_known(fact->shape))) {
			repl_note(repl, "the rank of %s is unknown, which onnx.checker refuses",
				  values[i]->name);
			return;
		}
	}
}

static bool extract_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autoptr(Selection) selection = args_select_some(repl, args, 0, G_MAXUINT, err);

	if (!selection ||
	    !extract_selection(repl->graph, repl->shapes, selection, SIZES_COMPUTED, err))
		return false;
	const struct block *model = repl->graph->main;

	view_interface(repl->out, repl->graph, repl->shapes);
	note_unranked(repl, model->inputs, model->n_inputs);
	note_unranked(repl, model->ret.in, model->ret.n_in);
	return true;
}

const struct command cmd_extract = {
	.name = "extract",
	.topic = "Edit",
	.summary = "keep a selection as a model of its own",
	.details =
		"What it reads from outside becomes typed inputs, and what is used outside becomes "
		"outputs. Its weights, constants and functions come along.",
	.example = "extract scope:layer2.0",
	.params = { { "SEL", ARG_SELECTOR, .repeats = true } },
	.traits = EDITS,
	.run = extract_run,
};

static bool edit_input(struct repl *repl, struct rewriter *rw, uint32_t index, const char *text,
		       GError **err)
{
	struct node *node = rw->at;
	const struct value *old = node_input(node, index);
	size_t start = journal_position(repl->graph);

	if (index >= node_traits(node)->inputs.max || index > node->n_in + 16)
		return fail(err, "@%u %s cannot have an input %u", node->id, node->type->name,
			    index);
	const struct tensor *tensor =
		*text ? typed_tensor(rw, text, old ? shapes_fact(repl->shapes, old) : &fact_unknown,
				     err)
		      : NULL;
	g_autofree char *role = g_strdup_printf("input%u", index);

	if (*text && !tensor)
		return false;
	rw_set_input(rw, node, index, tensor ? rw_add_constant(rw, role, tensor) : NULL);
	if (old && value_constant(old))
		rw_remove_orphans(rw, start);
	return true;
}

static bool edit_op(struct graph *graph, struct node *node, const char *name, GError **err)
{
	const struct op_type *old = node->type;
	const struct op_type *type =
		graph_op_type(graph, old->domain, name, old->overload, old->opset);
	const struct op_traits *traits = &op_table[type->op];

	if (type->op == OP_UNKNOWN)
		return fail(err, "no op `%s` is known in the domain of @%u", name, node->id);
	if (node->has_blocks || old->function || type->function || traits->family == FAMILY_CONTROL)
		return fail(err, "only an op on tensors can be changed into another");
	if (node->n_in < traits->inputs.min || node->n_in > traits->inputs.max ||
	    node->n_out < traits->outputs.min || node->n_out > traits->outputs.max)
		return fail(err, "%s cannot have the %u input%s and %u output%s of @%u", name,
			    node->n_in, plural(node->n_in), node->n_out, plural(node->n_out),
			    node->id);
	if (type != old)
		edit_set_op_type(graph, node, type);
	return true;
}

static bool edit_node(struct repl *repl, struct rewriter *rw, const char *word, GError **err)
{
	const char *text = strchr(word, '=') + 1;
	g_autofree char *name = g_strndup(word, text - 1 - word);
	const struct attr *old = node_attr(rw->at, name);
	struct attr attr;
	uint32_t index;

	if (graph_is_torch(repl->graph))
		return torch_edit_node(rw, repl->shapes, name, text, err);
	if (paddle_edit_takes(rw, name))
		return paddle_edit_node(rw, repl->shapes, name, text, err);
	if (!old && *text && !strcmp(name, "op"))
		return edit_op(repl->graph, rw->at, text, err);
	if (!old && parse_input_number(name, &index))
		return edit_input(repl, rw, index, text, err);
	if (!*text && (!old || old->kind == ATTR_BLOCK))
		return fail(err, "@%u has no attribute %s that can be removed", rw->at->id, name);
	if (!*text)
		rw_remove_attr(rw, rw->at, name);
	else if (typed_attr(rw, name, text, old, &attr, err))
		rw_set_attr(rw, rw->at, attr);
	else
		return false;
	return true;
}

static bool is_list_of_integers(const struct fact *fact)
{
	for (int i = 0; fact->contents && i < fact->n_contents; i++)
		if (!dim_is_const(fact->contents[i].dim))
			return false;
	return fact->contents && fact->shape.count == 1 && dtype_is_integer(fact->dtype);
}

/* Takes input1[0]=5 for input1=[5,...], with the other elements as they are. */
static bool edit_element(struct repl *repl, struct rewriter *rw, const char *word, GError **err)
{
	const struct node *node = rw->at;
	const char *bracket = strchr(word, '['), *text = strchr(word, '=') + 1;
	g_autofree char *name = g_strndup(word, bracket - word);
	char *end;
	int64_t place = g_ascii_strtoll(bracket + 1, &end, 10);
	uint32_t index;

	if (!parse_input_number(name, &index) || end == bracket + 1 ||
	    !g_str_has_prefix(end, "]=") || !*text || strpbrk(text, "[],"))
		return fail(err, "expected one element of an input, as in input1[0]=0, not `%s`",
			    word);
	const struct value *old = node_input(node, index);
	const struct fact *list = old ? shapes_fact(repl->shapes, old) : &fact_unknown;

	if (!is_list_of_integers(list))
		return fail(err, "%s of @%u is not a short list of known integers", name, node->id);
	if (place < -list->n_contents || place >= list->n_contents)
		return fail(err, "%s of @%u has only %d element%s", name, node->id,
			    list->n_contents, plural(list->n_contents));
	g_autoptr(GString) whole = g_string_new(name);

	for (int i = 0; i < list->n_contents; i++) {
		g_string_append(whole, i ? "," : "=[");
		if (i == place || i == place + list->n_contents)
			g_string_append(whole, text);
		else
			g_string_append_printf(whole, "%" G_GINT64_FORMAT, list->contents[i].dim);
	}
	return edit_node(repl, rw, g_string_append_c(whole, ']')->str, err);
}

/* NULL if the edit gives no cause to doubt this attribute. Free it. */
static char *doubt_attr(const struct node *node, const struct node *before, const char *name)
{
	bool is_new = !node_attr(before, name);
	struct suggestion near = { name };

	if (op_attributes_are_known(node->type))
		return is_new || node->type != before->type ? why_op_lacks_attr(node->type, name)
							    : NULL;
	if (!is_new)
		return NULL;
	for (uint32_t i = 0; i < before->n_attrs; i++)
		suggest(&near, before->attrs[i].name);
	g_autofree char *hint = suggestion_text(&near);

	return g_strdup_printf(
		"`%s` is new to this %s, and nndb cannot tell whether it takes that%s", name,
		node->type->name, hint);
}

/* These are only notes, as a repair may take several edits. `said` keeps them from repeating. */
static void note_doubtful_attrs(struct repl *repl, const struct node *node,
				const struct node *before, GHashTable *said)
{
	for (uint32_t i = 0; i < node->n_attrs; i++) {
		char *doubt = doubt_attr(node, before, node->attrs[i].name);

		if (doubt && g_hash_table_add(said, doubt))
			repl_note(repl, "%s", doubt);
	}
}

static bool edit_nodes(struct repl *repl, const struct args *args, struct rewriter *rw,
		       GError **err)
{
	g_autoptr(Selection) selection = args_select_some(repl, args, 0, 1, err);
	g_autoptr(GPtrArray) nodes = selection ? selection_nodes(selection) : NULL;
	g_autoptr(GHashTable) said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	if (nodes && !nodes->len)
		return fail(err, "`%s` is no node, so it has no attributes", args_word(args, 0));
	for (guint i = 0; nodes && i < nodes->len; i++) {
		const struct node before = *(struct node *)nodes->pdata[i];

		rw->at = nodes->pdata[i];
		if (node_is_engine(rw->at))
			return fail(err, "@%u stands for a group; edit the nodes within it",
				    rw->at->id);
		for (guint k = 1; k < args_count(args) && node_is_live(rw->at); k++) {
			const char *word = args_word(args, k);

			if (!strchr(word, '=') || *word == '=')
				return fail(err, "expected NAME=VALUE with no spaces, not `%s`",
					    word);
			bool has_subscript = word[strcspn(word, "[=")] == '[';

			if (!(has_subscript ? edit_element : edit_node)(repl, rw, word, err))
				return false;
		}
		note_doubtful_attrs(repl, rw->at, &before, said);
	}
	return nodes;
}

static bool edit_value(struct repl *repl, struct rewriter *rw, struct value *value,
		       const char *text, GError **err)
{
	if (value_declared_type(value) && value_declared_type(value)->spelling)
		return torch_edit_value(rw, value, text, err);
	const struct tensor *tensor = typed_tensor(rw, text, shapes_fact(repl->shapes, value), err);

	return tensor && set_constant(repl->graph, value, tensor, err);
}

static bool edit_run(struct repl *repl, const struct args *args, GError **err)
{
	g_auto(Rewriter) rw = rewriter_open(repl->graph);
	guint last = args_count(args) - 1;
	const char *text = args_word(args, last);

	if (strchr(text, '=') || last > 2 || (last == 2 && strcmp(args_word(args, 1), "=") != 0))
		return edit_nodes(repl, args, &rw, err) && report_edit(repl);
	struct value *value = one_value(repl, args, 0, err);

	if (!value || !edit_value(repl, &rw, value, text, err))
		return false;
	if (value->uses && value->uses->next)
		repl_note(repl, "%s has several users; `edit NODE input1=...` changes it for one",
			  value->name);
	return report_edit(repl);
}

const struct command cmd_edit = {
	.name = "edit",
	.topic = "Edit",
	.summary = "set a constant or an attribute",
	.details = "edit VALUE [0,-1]          make a value this constant\n"
		   "edit NODES axis=1 ...      set attributes; axis= removes one\n"
		   "edit NODES input1=[0,-1]   give an input a constant of its own\n"
		   "edit NODES input1[0]=0     the same, with one element changed\n"
		   "edit NODES op=NAME         change the op\n"
		   "A constant keeps its type unless one is given, as in [1,2]:int32.\n"
		   "A PyTorch op takes its arguments as in Python, dim=1 or bias=None.\n"
		   "A Paddle op takes its inputs by their slots too, as Y=[1,2].",
	.example = "edit /maxpool/MaxPool ceil_mode=1",
	.params = { { "X", ARG_SELECTOR }, { "CHANGE", .repeats = true } },
	.traits = EDITS | CMD_TAKES_ANY_WORD,
	.run = edit_run,
};

static bool rename_run(struct repl *repl, const struct args *args, GError **err)
{
	const char *old = args_word(args, 0), *new = args_word(args, 1);
	g_autoptr(Selection) selection = args_select_some(repl, args, 0, 1, err);

	if (!selection)
		return false;
	struct node *node = bitset_count(selection->nodes) == 1
				    ? graph_node(repl->graph, bitset_next(selection->nodes, 0))
				    : NULL;
	bool means_node = node && (*old == '@' || !strcmp(node->name, old));

	for_each_bit (id, selection->values)
		means_node &= strcmp(graph_value(repl->graph, id)->name, old) != 0;
	if (means_node)
		return rename_node(repl->graph, node, new, err) && report_edit(repl);
	struct value *value = one_value(repl, args, 0, err);

	if (!value)
		return false;
	/* PyTorch calls a node what it calls its result. */
	if (graph_is_torch(repl->graph) && value->producer &&
	    !strcmp(value->producer->name, value->name) &&
	    !rename_node(repl->graph, value->producer, new, err))
		return false;
	return rename_value(repl->graph, value, new, err) && report_edit(repl);
}

const struct command cmd_rename = {
	.name = "rename",
	.topic = "Edit",
	.summary = "rename a value or a node",
	.details = "A node is meant if A is its name or its @id; otherwise a value.",
	.example = "rename is:output logits",
	.params = { { "A", ARG_SELECTOR }, { "B" } },
	.traits = EDITS,
	.run = rename_run,
};

static bool replace_run(struct repl *repl, const struct args *args, GError **err)
{
	struct value *old = one_value(repl, args, 0, err);
	struct value *new = old ? one_value(repl, args, 1, err) : NULL;

	return new &&replace_value(repl->graph, old, new, err) && report_edit(repl);
}

const struct command cmd_replace = {
	.name = "replace",
	.topic = "Edit",
	.summary = "make the users of one value read another",
	.details = "The model's outputs keep their names. What is left unused stays until `pass "
		   "eliminate-dead-code`.",
	.example = "replace /layer1/layer1.0/Add /maxpool/MaxPool",
	.params = { { "A", ARG_SELECTOR }, { "B", ARG_SELECTOR } },
	.traits = EDITS,
	.run = replace_run,
};

static bool remove_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autoptr(Selection) selection = args_select_some(repl, args, 0, G_MAXUINT, err);

	return selection && remove_selection(repl->graph, selection, err) && report_edit(repl);
}

const struct command cmd_remove = {
	.name = "remove",
	.topic = "Edit",
	.summary = "remove nodes, or unused inputs and weights",
	.details = "The users of a removed node read its first input that is not a constant.",
	.example = "remove op:Relu&scope:layer4",
	.params = { { "SEL", ARG_SELECTOR, .repeats = true } },
	.traits = EDITS,
	.run = remove_run,
};

static bool output_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autoptr(Selection) selection = args_select_some(repl, args, 1, G_MAXUINT, err);
	g_autoptr(GPtrArray) values = selection ? selection_values(selection) : NULL;
	bool adds = !strcmp(args_word(args, 0), "add");

	if (!values || !(adds ? add_outputs : drop_outputs)(repl->graph, values, err))
		return false;
	view_interface(repl->out, repl->graph, repl->shapes);
	return true;
}

const struct command cmd_output = {
	.name = "output",
	.topic = "Edit",
	.summary = "add outputs to the model, or drop them",
	.details = "A new output is saved with its inferred type.",
	.example = "output add /avgpool/GlobalAveragePool",
	.params = { { "ACTION", ARG_CHOICE, .choices = "add|drop" },
		    { "SEL", ARG_SELECTOR, .repeats = true } },
	.traits = EDITS,
	.run = output_run,
};
