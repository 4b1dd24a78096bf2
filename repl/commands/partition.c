/* Dividing the model between an accelerator and the host. */
#include "views/partition.h"

#include "ir/graph/group.h"
#include "ir/graph/paddle.h"
#include "passes/driver.h"
#include "passes/partition/dump.h"
#include "passes/partition/enclose.h"
#include "passes/partition/profile.h"
#include "repl/command.h"
#include "repl/converter.h"
#include "repl/stepper.h"

/* A command's flags, checked before anything is done. */
typedef struct request {
	struct support *support; /* NULL if the groups that are there are meant */
	uint64_t min_size;
	char *folder, *converter;
} Request;

static void request_clear(struct request *request)
{
	g_clear_pointer(&request->support, support_free);
	g_free(request->folder);
	g_free(request->converter);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static void take_op_list(struct repl *repl, struct support *support, const char *list, bool excepts)
{
	g_auto(GStrv) names = g_strsplit_set(list ? list : "", ", ", -1);

	for (char **name = names; *name; name++) {
		g_autofree char *doubt = **name ? support_doubt(repl->graph, *name) : NULL;

		if (doubt)
			repl_note(repl, "%s", doubt);
		if (**name && excepts)
			support_except(support, *name);
		else if (**name)
			support_add(support, *name, NULL);
	}
}

static bool take_support(struct repl *repl, const struct args *args, struct request *request,
			 GError **err)
{
	g_autofree char *profile = args_flag_path(args, "profile");
	const char *ops = args_flag(args, "ops"), *except = args_flag(args, "except");

	if (!profile && !ops && !except)
		return (graph_has_engines(repl->graph) && !args_flag(args, "min-size") &&
			!args_flag(args, "step")) ||
		       fail(err,
			    "say what the accelerator supports, with --ops, --except or --profile");
	request->support = support_new();
	request->support->takes_the_rest = !profile && !ops;
	if (profile && !profile_read(request->support, profile, err))
		return false;
	take_op_list(repl, request->support, ops, false);
	take_op_list(repl, request->support, except, true);
	return true;
}

static bool take_request(struct repl *repl, const struct args *args, struct request *request,
			 GError **err)
{
	g_autofree char *converter = args_flag_path(args, "converter");
	const char *min_size = args_flag(args, "min-size");

	request->folder = args_flag_path(args, "dump");
	if (request->folder && !*request->folder)
		return fail(err, "--dump needs the name of a folder");
	if (converter && !request->folder)
		return fail(err, "--converter needs --dump, whose folders it is run on");
	return (!min_size || parse_count(min_size, "--min-size", 0, &request->min_size, err)) &&
	       (!converter || (request->converter = converter_find(converter, err))) &&
	       take_support(repl, args, request, err);
}

static bool deliver(struct repl *repl, const struct request *request, GError **err)
{
	g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(g_free);

	if (!request->folder)
		return true;
	if (!dump_groups(repl->graph, repl->shapes, repl->engines, request->folder, remarks, err))
		return false;
	repl_note_all(repl, remarks);
	return !request->converter ||
	       converter_run(request->converter, repl->graph, request->folder, err);
}

/* NULL on failure. */
static struct report *report_and_deliver(struct repl *repl, const struct request *request,
					 const struct layout *layout, GError **err)
{
	g_autoptr(Report) report = report_new(repl->graph, repl->shapes, layout);

	return keep_going(err) && deliver(repl, request, err) ? g_steal_pointer(&report) : NULL;
}

/* Groups pay no heed to earlier ones, nor to where TorchScript's modules end. */
static bool flatten(struct repl *repl, GError **err)
{
	g_autoptr(Plan) plan = plan_new(&pass_inline_calls);

	dissolve_groups(repl->history);
	return !graph_is_torch(repl->graph) || !graph_has_op(repl->graph, OP_PRIM_CALL) ||
	       plan_run(plan, NULL, repl->history, err);
}

static const char *engine_op(const struct graph *graph, const struct support *support)
{
	if (support->engine)
		return support->engine;
	return graph_is_paddle(graph) ? "dlnne_engine" : "engine";
}

static struct layout *rewrite(struct repl *repl, const struct request *request, GError **err)
{
	if (!flatten(repl, err))
		return NULL;
	g_autoptr(Layout) layout =
		layout_find(repl->graph, repl->shapes, request->support, request->min_size);

	if (layout)
		enclose_groups(repl->history, layout, engine_op(repl->graph, request->support));
	return keep_going(err) ? g_steal_pointer(&layout) : NULL;
}

/* A pause comes before the first group, with what prepares for it done. */
static bool step_in(struct repl *repl, bool pauses, GError **err)
{
	const struct change *change = repl->history->open;

	stepper_start(repl->stepper, "partition", pauses);
	return stepper_advance(repl->stepper, pauses ? STRIDE_REWRITES : STRIDE_ALL,
			       change_run(change, change->runs->len - 1)->first, err);
}

static bool partition_anew(struct repl *repl, const struct args *args,
			   const struct request *request, GError **err)
{
	g_autofree char *text = args_text(args);
	const struct change *change = history_begin(repl->history, text);
	g_autoptr(Layout) layout = rewrite(repl, request, err);
	g_autoptr(Report) report = layout ? report_and_deliver(repl, request, layout, err) : NULL;

	if (!report) {
		history_abandon(repl->history);
		return false;
	}
	if (!step_in(repl, args_flag(args, "step"), err))
		return false;
	/* The graph has changed, so it is too late to give up. */
	interrupted = false;
	if (stepper_paused_in(repl->stepper))
		view_progress(repl->out, repl->graph, change, change->done,
			      stepper_where(repl->stepper));
	else
		view_partition(repl->out, report, request->folder, args_flag(args, "all"));
	if (!layout->n_groups && graph_is_paddle(repl->graph))
		repl_note(repl,
			  "ops go by Paddle's names; for ONNX's, `save FILE.onnx` and load that");
	return true;
}

static bool partition_run(struct repl *repl, const struct args *args, GError **err)
{
	g_auto(Request) request = { .min_size = 1 };

	if (!take_request(repl, args, &request, err))
		return false;
	if (request.support)
		return stepper_check_idle(repl->stepper, err) &&
		       partition_anew(repl, args, &request, err);
	g_autoptr(Report) report = report_and_deliver(repl, &request, NULL, err);

	if (report)
		view_partition(repl->out, report, request.folder, args_flag(args, "all"));
	return report;
}

static void complete_profile(struct repl *repl, const GPtrArray *earlier, GPtrArray *words)
{
	for (const struct shipped_profile *profile = shipped_profiles; profile->name; profile++)
		g_ptr_array_add(words, (char *)profile->name);
}

const struct command cmd_partition = {
	.name = "partition",
	.topic = "Deploy",
	.summary = "group what an accelerator supports, and show what breaks it up",
	.details = "Connected supported nodes merge as far as they can without a cycle, and each "
		   "group becomes one engine node. A new partition replaces the last one; "
		   "with no ops given, the groups that are there are reported or dumped. "
		   "nndb-profile(5) describes profiles.",
	.example = "partition --except MaxPool --min-size 3",
	.flags = { { "ops", .value = { "A,B", ARG_OPS }, .summary = "these ops are supported" },
		   { "except", .value = { "A,B", ARG_OPS },
		     .summary = "these are not; alone, all others are" },
		   { "profile", .value = { "FILE", ARG_FILE, .complete = complete_profile },
		     .summary = "a file, or tensorrt (for ONNX) or dlnne (for Paddle)" },
		   { "min-size", .value = { "N" },
		     .summary = "groups of fewer ops stay on the host (1)" },
		   { "dump", .value = { "DIR", ARG_FILE },
		     .summary = "write each group as a model in DIR/KEY" },
		   { "converter", .value = { "PROGRAM", ARG_FILE },
		     .summary = "run this on each of those folders" },
		   { "step", .summary = "pause before the first group" },
		   { "all", .summary = "list every group and every reason" } },
	.traits = CMD_NEEDS_GRAPH,
	.run = partition_run,
};
