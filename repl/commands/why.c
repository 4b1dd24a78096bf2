/* Asking where a shape comes from. */
#include "views/why.h"

#include "repl/command.h"

static bool why_run(struct repl *repl, const struct args *args, GError **err)
{
	g_autoptr(Selection) selection = args_select_some(repl, args, 0, G_MAXUINT, err);

	if (!selection)
		return false;
	g_autoptr(GPtrArray) values = selection_values(selection);
	g_autoptr(Tracer) tracer = tracer_new(repl->graph, repl->shapes);

	view_why(repl->out, tracer, repl->shapes, values);
	return true;
}

const struct command cmd_why = {
	.name = "why",
	.topic = "Shapes",
	.summary = "say where each dimension of a value comes from",
	.details =
		"Each is followed back through the nodes that change it to an input, a weight, a "
		"constant or an attribute; nodes that only pass it on are counted. For an "
		"unknown one, it names the node that lost it and the reason.",
	.example = "why /layer4/layer4.1/Add",
	.params = { { "X", ARG_SELECTOR, .repeats = true } },
	.traits = CMD_NEEDS_GRAPH,
	.run = why_run,
};
