/* Finding where two models part. */
#include "passes/compare.h"

#include "ir/formats/file_name.h"
#include "ir/formats/open.h"
#include "ir/formats/tensor_file.h"
#include "ir/graph/torch.h"
#include "passes/inputs.h"
#include "repl/runner.h"
#include "repl/tolerance.h"
#include "views/comparison.h"

/* All that a request borrows and the prompt does not own. */
typedef struct setting {
	struct compare_request request;
	char *path; /* of the other side, or NULL */
	struct graph *graph;
	struct shapes *shapes;
	struct data_file *file;
	struct engines *engines[SIDES];
	struct feed *feeds[SIDES];
} Setting;

static void setting_clear(struct setting *setting)
{
	for (int side = 0; side < SIDES; side++) {
		g_clear_pointer(&setting->feeds[side], feed_free);
		g_clear_pointer(&setting->engines[side], engines_free);
	}
	g_clear_pointer(&setting->request.saved, archive_free);
	g_clear_pointer(&setting->file, data_file_free);
	g_clear_pointer(&setting->shapes, shapes_free);
	g_clear_pointer(&setting->graph, graph_free);
	g_free(setting->path);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Setting, setting_clear)

static bool open_saved(struct setting *setting, GError **err)
{
	setting->file = data_file_open(setting->path);
	if (setting->file->unavailable)
		return fail(err, "%s: %s", setting->path, setting->file->unavailable);
	if (!(setting->request.saved = archive_open(setting->file, err)))
		g_prefix_error(err, "%s: ", setting->path);
	return setting->request.saved;
}

static bool open_other(struct repl *repl, const struct args *args, struct setting *setting,
		       GError **err)
{
	struct run_request *theirs = &setting->request.runs[THEIRS];
	bool changes_engine = args_flag(args, "device") || args_flag(args, "optimized");

	setting->path = args_count(args) ? args_path(args, 0) : NULL;
	if (!setting->path)
		return changes_engine ||
		       fail(err,
			    "compare with what? Give a model, an .npz, --device or --optimized");
	if (has_extension(setting->path, ".npz") || numpy_file_kind(setting->path) == NUMPY_ARCHIVE)
		return changes_engine ? fail(err, "an .npz is not run; give inputs with --inputs")
				      : open_saved(setting, err);
	theirs->graph = setting->graph =
		graph_open(setting->path, (struct open_options){ repl->engines }, err);
	if (setting->graph)
		theirs->shapes = setting->shapes = shapes_new(setting->graph);
	return setting->graph;
}

/* A worker has one seed, one device, and the modules of one TorchScript file. */
static bool choose_engines(struct repl *repl, const struct args *args, struct setting *setting,
			   GError **err)
{
	struct run_request *ours = &setting->request.runs[OURS],
			   *theirs = &setting->request.runs[THEIRS];
	int cuda = repl->engines->settings.cuda;

	if (args_flag(args, "device") && !parse_device(args_flag(args, "device"), &cuda, err))
		return false;
	theirs->optimizes = args_flag(args, "optimized");
	if (theirs->optimizes && graph_is_torch(theirs->graph))
		return fail(err,
			    "only ONNX Runtime has an optimizer to turn on; libtorch runs each "
			    "node by itself");
	bool both_torch = graph_is_torch(ours->graph) && graph_is_torch(theirs->graph);
	bool has_state = graph_runs_need_own_workers(theirs->graph);

	if (runner_paused_at(repl) && graph_runs_need_own_workers(ours->graph))
		ours->engines = setting->engines[OURS] = engines_like(repl->engines);
	if (cuda != repl->engines->settings.cuda || has_state ||
	    (!strcmp(theirs->graph->format, "torchscript") &&
	     (both_torch || runner_paused_at(repl))) ||
	    (both_torch && graph_runs_need_own_workers(ours->graph))) {
		theirs->engines = setting->engines[THEIRS] = engines_like(repl->engines);
		theirs->engines->settings.cuda = cuda;
	}
	return true;
}

/* The members of a list, a tuple or a dict are saved as NAME.0 or NAME.key. */
static bool holds_input(const struct archive *archive, const struct value *input)
{
	const struct type *type = value_declared_type(input);
	bool has_members = type && type->kind != TYPE_TENSOR && type->kind != TYPE_UNKNOWN;
	g_autofree char *prefix = g_strconcat(input->name, ".", NULL);
	const struct member *member;

	for (size_t i = 0; has_members && (member = archive_member(archive, i)); i++)
		if (g_str_has_prefix(member->name, prefix))
			return true;
	return npz_find(archive, input->name);
}

static bool holds_an_input(const struct archive *archive, const struct graph *graph)
{
	const struct block *main = graph->main;

	for (uint32_t i = 0; i < main->n_inputs; i++)
		if (value_is_model_input(main->inputs[i]) && holds_input(archive, main->inputs[i]))
			return true;
	return false;
}

/* The data is chosen for one side, and given to the other. */
static bool feed_from(struct repl *repl, struct setting *setting, int side, const char *archive,
		      GError **err)
{
	struct run_request *runs = setting->request.runs;

	for (int each = 0; each < SIDES; each++)
		g_clear_pointer(&setting->feeds[each], feed_free);
	if (side == OURS && !archive)
		runs[side].feed = runner_feed(repl, err);
	else
		runs[side].feed = setting->feeds[side] =
			feed_new(side == OURS ? repl->graph : setting->graph, runs[side].shapes,
				 (struct feed_request){ archive }, err);
	if (!runs[side].feed || setting->request.saved)
		return runs[side].feed;
	runs[!side].feed = setting->feeds[!side] =
		feed_for_other(runs[side].feed, runs[!side].graph, err);
	if (!runs[!side].feed)
		g_prefix_error(err, "the other model cannot take the same inputs: ");
	return runs[!side].feed;
}

static bool choose_inputs(struct repl *repl, const struct args *args, struct setting *setting,
			  GError **err)
{
	g_autofree char *given = args_flag_path(args, "inputs");
	const struct archive *saved = setting->request.saved;
	const char *archive =
		!given && saved && holds_an_input(saved, repl->graph) ? setting->path : given;
	g_autoptr(GError) error = NULL;
	int side = OURS;

	if (saved && !archive && !runner_has_run(repl))
		repl_note(repl, "%s has no inputs, so nndb makes up values; --inputs gives others",
			  setting->path);
	if (!feed_from(repl, setting, side, archive, &error)) {
		if (!setting->graph || !feed_from(repl, setting, side = THEIRS, archive, NULL))
			return fail(err, "%s", error->message);
		if (!archive)
			repl_note(repl, "the inputs are made up to fit %s", setting->path);
	}
	if (given)
		repl_note_all(repl, setting->feeds[side]->remarks);
	return true;
}

static bool compare_run(struct repl *repl, const struct args *args, GError **err)
{
	struct run_request own = runner_request(repl, NULL, RUN_BY_NODE);
	g_auto(Setting) setting = { { { own, own } } };

	if (!args_tolerance(args, &setting.request.tolerance, err) ||
	    !open_other(repl, args, &setting, err) || !choose_engines(repl, args, &setting, err) ||
	    !choose_inputs(repl, args, &setting, err))
		return false;
	g_autoptr(Comparison) comparison = compare(&setting.request, err);

	if (!comparison)
		return false;
	const GPtrArray *weights = comparison->weights;

	repl_note_all(repl, comparison->remarks);
	view_comparison(repl->out, comparison, args_flag(args, "all"));
	if (comparison->first) {
		repl->answer_value = comparison->first->values[OURS];
		return fail(err, "the first value that differs is %s", repl->answer_value->name);
	}
	if (weights->len)
		repl->answer_value = ((const struct pair *)weights->pdata[0])->values[OURS];
	return !weights->len ||
	       fail(err, "%u weight%s", weights->len, weights->len == 1 ? " differs" : "s differ");
}

const struct command cmd_compare = {
	.name = "compare",
	.topic = "Find a fault",
	.summary = "find the first value that differs from another model's",
	.details = "Runs both on the same inputs and pairs their values, also across formats. "
		   "MODEL may be an .npz of saved tensors; without one, the other side is this "
		   "model on another device or with the engine's optimizer on. A `!` marks a value "
		   "that differs even when both sides compute it from the same inputs.",
	.example = "compare --optimized",
	.params = { { "MODEL", ARG_FILE, .optional = true } },
	.flags = { { "inputs", .value = { "FILE.npz", ARG_FILE },
		     .summary = "in place of the last run's" },
		   TOLERANCE_FLAGS,
		   { "device", .value = { "DEVICE" }, .summary = "where the other side runs" },
		   { "optimized", .summary = "the other side runs with the engine's optimizer on" },
		   { "all", .summary = "list every pair, and every value without one" } },
	.traits = CMD_NEEDS_GRAPH,
	.run = compare_run,
};
