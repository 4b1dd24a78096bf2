/*
 * Each call owns its copy of the body, so inlining only moves nodes, and they keep their ids. The
 * sweep comes to the innermost calls first: a module that is kept has none left when its turn
 * comes.
 */
#include "ir/graph/error.h"
#include "ir/graph/group.h"
#include "ir/graph/suggest.h"
#include "passes/inline.h"
#include "passes/partition/enclose.h"
#include "passes/rewrites/kept_module.h"
#include "passes/rewrites/torch_edits.h"

static const char *class_of(const struct node *node)
{
	bool is_call = node->op == OP_PRIM_CALL || node->op == OP_CALL;

	return is_call ? attr_string(node_attr(node, "class"), NULL) : NULL;
}

/* Any tail of the qualified name will do: Conv2d, conv.Conv2d. So will TorchScript's own prefix. */
static bool is_class(const char *class, const char *name)
{
	static const char prefix[] = "__torch__.";

	name += g_str_has_prefix(name, prefix) ? strlen(prefix) : 0;
	size_t extra = strlen(class) - strlen(name);

	return *name && g_str_has_suffix(class, name) && (!extra || class[extra - 1] == '.');
}

static bool is_kept(char *const *names, const struct node *call)
{
	const char *class = class_of(call);

	for (; class && *names; names++)
		if (is_class(class, *names))
			return true;
	return false;
}

static bool is_within_kept(char *const *names, const struct node *node)
{
	while ((node = node->block->owner))
		if (is_kept(names, node))
			return true;
	return false;
}

static bool check_class(const struct graph *graph, const char *name, GError **err)
{
	struct suggestion near = { name };
	bool has_classes = false;

	for_each_graph_node (node, graph) {
		const char *class = class_of(node);

		if (!class)
			continue;
		if (is_class(class, name))
			return true;
		has_classes = true;
		suggest(&near, strchr(name, '.') ? class : class_short_name(class));
	}
	g_autofree char *hint = suggestion_text(&near);

	if (!has_classes)
		return fail(err, "cannot keep `%s`: the model has no calls of modules", name);
	return fail(err, "the model calls no module of class `%s`%s", name, hint);
}

static bool check_classes(const struct graph *graph, const char *text, GError **err)
{
	g_auto(GStrv) names = g_strsplit(text, ",", -1);

	for (char **name = names; *name && graph_is_torch(graph); name++)
		if (!check_class(graph, *name, err))
			return false;
	return true;
}

static void *list_kept(struct rewriter *rw)
{
	const char *text = rw_option_text(rw, "keep");

	return g_strsplit(text ? text : "", ",", -1);
}

/* As PyTorch's own inliner does, so that F.relu(x, inplace=True) leaves one op and not two. */
static const char *inline_branch(struct rewriter *rw, struct node *node)
{
	struct block *taken = (struct block *)branch_taken(node, NULL);

	if (!taken || taken->n_inputs || taken->ret.n_in != node->n_out)
		return NULL;
	move_out_block(rw, node, taken);
	return "a constant argument decides the branch";
}

static const char *inline_call(struct rewriter *rw, struct node *call)
{
	struct block *body = node_block(call, 0);

	if (call->op == OP_PRIM_IF)
		return inline_branch(rw, call);
	if (!body || body->n_inputs != call->n_in || body->ret.n_in != call->n_out)
		return NULL;
	if (node_is_engine(call)) {
		dissolve_group(rw->graph, call);
		return "the group takes the place of its engine node";
	}
	if (is_kept(rw->state, call) && !is_within_kept(rw->state, call)) {
		keep_module(rw, call);
		return "the module stays one node";
	}
	move_out_block(rw, call, body);
	return "the body takes the place of its call";
}

const struct pass pass_inline_calls = {
	.name = "inline-calls",
	.summary = "put the body of each TorchScript call in its place",
	.options = { { "keep", OPTION_TEXT, .summary = "modules of these classes stay single nodes",
		       .form = "CLASS,...", .check = check_classes } },
	.match = OPS(OP_PRIM_CALL, OP_PRIM_IF),
	.takes_unsound = true,
	.rewrite = inline_call,
	.begin = list_kept,
	.end = (GDestroyNotify)g_strfreev,
};
