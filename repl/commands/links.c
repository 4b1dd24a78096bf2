/* Following the edges. */
#include "views/links.h"
#include "ir/graph/walk.h"
#include "repl/command.h"
#include "views/listing.h"

static bool links_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autoptr(Selection) selection = args_select_some(repl, args, 0, G_MAXUINT, err);

	if (!selection)
		return false;
	g_auto(Links) links = links_find(repl->shapes, selection);

	view_links(repl->out, &links);
	return true;
}

const struct command cmd_links = {
	.name = "links",
	.topic = "Links",
	.summary = "say which inputs reach a value, and which outputs it reaches",
	.details =
		"Also whether it is dead (it reaches no output) or foldable (it reaches one, and "
		"depends on no input's data, no dynamic dimension and nothing random).",
	.example = "links /layer4/layer4.1/Add",
	.params = { { "X", ARG_SELECTOR, .repeats = true } },
	.traits = CMD_NEEDS_GRAPH,
	.run = links_run,
};

static bool path_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autoptr(Selection) from = args_select_some(repl, args, 0, 1, err);
	g_autoptr(Selection) to = from ? args_select_some(repl, args, 1, 2, err) : NULL;
	g_autoptr(GPtrArray) chain = g_ptr_array_new();

	if (!to)
		return false;
	view_path(repl->out, repl->shapes, chain,
		  flow_path(repl->graph, from->values, to->values, chain));
	return true;
}

const struct command cmd_path = {
	.name = "path",
	.topic = "Links",
	.summary = "show a chain of nodes from one value to another",
	.details = "The shortest that carries A's data to B or, if there is none, its shape.",
	.example = "path image /layer1/layer1.0/Add",
	.params = { { "A", ARG_SELECTOR }, { "B", ARG_SELECTOR } },
	.traits = CMD_NEEDS_GRAPH,
	.run = path_run,
};

#define WALK_ORDERS "bfs|dfs|topo"

static bool walk_run(struct repl *repl, const struct args *args, GError **err)
{
	static const enum walk_order orders[] = { WALK_BREADTH_FIRST, WALK_PREORDER,
						  WALK_TOPOLOGICAL };
	enum walk_order order = orders[parse_choice(args_word(args, 0), WALK_ORDERS, NULL)];
	g_autoptr(Selection) from = NULL;

	if (args_flag(args, "post") && order != WALK_PREORDER)
		return fail(err, "--post goes with dfs only");
	if (args_count(args) > 1 && !(from = args_select_some(repl, args, 1, G_MAXUINT, err)))
		return false;
	g_autoptr(GPtrArray) nodes =
		walk(repl->graph, from, args_flag(args, "post") ? WALK_POSTORDER : order,
		     args_flag(args, "reverse"));

	view_nodes(repl->out, repl->shapes, nodes);
	return true;
}

const struct command cmd_walk = {
	.name = "walk",
	.topic = "Links",
	.summary = "visit nodes breadth-first, depth-first or in topological order",
	.details =
		"From the given nodes, or else from the ends of the graph. An If or a Loop is one "
		"node, which reads all that its blocks read.",
	.example = "walk bfs --reverse /layer1/layer1.0/Add",
	.params = { { "ORDER", ARG_CHOICE, .choices = WALK_ORDERS },
		    { "FROM", ARG_SELECTOR, .optional = true, .repeats = true } },
	.flags = { { "reverse", .summary = "go towards the inputs" },
		   { "post", .summary = "with dfs, list a node after all that it leads to" } },
	.traits = CMD_NEEDS_GRAPH,
	.run = walk_run,
};

static bool boundary_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autoptr(Selection) selection = args_select_some(repl, args, 0, G_MAXUINT, err);

	if (!selection)
		return false;
	g_auto(Boundary) boundary = boundary_find(selection);

	view_boundary(repl->out, repl->shapes, &boundary);
	return true;
}

const struct command cmd_boundary = {
	.name = "boundary",
	.topic = "Links",
	.summary = "list the inputs, parameters and outputs of a set of nodes",
	.details = "A value that is used both inside and outside is an output; one used only "
		   "inside is not.",
	.example = "boundary scope:layer2.0",
	.params = { { "SEL", ARG_SELECTOR, .repeats = true } },
	.traits = CMD_NEEDS_GRAPH,
	.run = boundary_run,
};
