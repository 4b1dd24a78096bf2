/* Opening the full-screen view. */
#include "repl/command.h"
#include "repl/inspector.h"

static bool tui_command_run(struct repl *repl, const struct args *args, GError **err)
{
	if (!inspector_run(repl, err))
		return false;
	if (repl->out->json)
		out_json(repl->out, json_object());
	return true;
}

const struct command cmd_tui = {
	.name = "tui",
	.topic = "Look",
	.summary = "walk the graph in a full-screen view",
	.details = "There, ? lists the keys, : takes any command, and q comes back. The cursor "
		   "starts where it was, or on what `show` has shown since.",
	.example = "tui",
	.traits = CMD_NEEDS_GRAPH,
	.run = tui_command_run,
};
