#include "passes/driver.h"

#include "ir/graph/error.h"
#include "ir/graph/paddle.h"
#include "ir/graph/torch.h"
#include "passes/guard.h"
#include "passes/rewrites/backward_slices.h"
#include "passes/shadowing.h"

/* Real models settle in a handful. */
enum {
	MAX_SWEEPS = 200
};

const struct pass *const all_passes[] = {
#define PASS(name) &pass_##name,
#include "passes/rewrites/all.def"
#undef PASS
	NULL
};

struct driver {
	struct rewriter *rw;
	struct history *history;
	struct guard *guard;
	struct option_values options;
	bool offered[OP_COUNT];
	size_t pass_start;   /* the journal's position before the pass that is running */
	GHashTable *settled; /* pass -> 1 + the journal's position when it last found nothing */
};

struct plan *plan_new(const struct pass *pass)
{
	struct plan *plan = g_new(struct plan, 1);

	*plan = (struct plan){ pass, g_ptr_array_new_with_free_func((GDestroyNotify)plan_free) };
	return plan;
}

void plan_free(struct plan *plan)
{
	g_ptr_array_unref(plan->parts);
	g_free(plan);
}

static const struct option_value *find_given(const struct rewriter *rw, const char *name,
					     bool is_text)
{
	const GArray *given = rw->options->given;

	for (guint i = given ? given->len : 0; i-- > 0;) {
		const struct option_value *value = &g_array_index(given, struct option_value, i);

		if (!strcmp(value->name, name) && (value->text != NULL) == is_text)
			return value;
	}
	return NULL;
}

int64_t rw_option(const struct rewriter *rw, const char *name)
{
	const struct option_value *given = find_given(rw, name, false);

	for_each_option (option, rw->options->pass)
		if (!strcmp(option->name, name))
			return given ? given->number : option->fallback;
	g_assert_not_reached();
}

const struct selection *rw_option_selection(const struct rewriter *rw, const char *name)
{
	const struct option_value *given = find_given(rw, name, false);

	return given ? given->selection : NULL;
}

const char *rw_option_text(const struct rewriter *rw, const char *name)
{
	const struct option_value *given = find_given(rw, name, true);

	return given ? given->text : NULL;
}

void rw_remark(struct rewriter *rw, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *remark = g_strdup_vprintf(format, args);
	va_end(args);
	if (!g_ptr_array_find_with_equal_func(rw->options->remarks, remark, g_str_equal, NULL))
		g_ptr_array_add(rw->options->remarks, g_steal_pointer(&remark));
}

bool rw_compute(struct rewriter *rw, const GPtrArray *values, value_visitor visit, void *context,
		GError **err)
{
	struct computer computer = rw->options->computer;

	return computer.compute ? computer.compute(computer.self, values, visit, context, err)
				: fail(err, "there is no engine");
}

static bool goes_on(struct rewriter *rw)
{
	return !rw->error && keep_going(&rw->error);
}

/* Closes the rewrite that began at `start`, if there was one. */
static void record(struct driver *driver, size_t start, const char *reason, const struct node *node)
{
	struct rewriter *rw = driver->rw;

	if (rw->error)
		return;
	if (!reason != (journal_position(rw->graph) == start)) {
		rw_fail(rw, reason ? "it reports a rewrite but made none"
				   : "it edits without a reason");
	} else if (reason) {
		rw_remove_orphans(rw, start);
		if (!driver->history->open->rewrites->len)
			rename_shadowing_values(rw);
		if (driver->options.pass->changes_outputs && rw->graph->measurement)
			edit_set_measurement(rw->graph, NULL);
		history_add_rewrite(driver->history, reason, node);
	}
}

static void offer(struct driver *driver, struct node *node,
		  const char *(*rewrite)(struct rewriter *rw, struct node *node))
{
	struct rewriter *rw = driver->rw;
	size_t start = journal_position(rw->graph);

	rw->at = node;
	record(driver, start, rewrite(rw, node), node);
}

static void sweep_block(struct driver *driver, struct block *block)
{
	const struct pass *pass = driver->options.pass;
	struct rewriter *rw = driver->rw;

	for (struct node *node = block->first, *next; node && goes_on(rw); node = next) {
		struct block *nested;

		next = node->next;
		prefetch_after(rw->graph, node);
		for (uint32_t i = 0; node->has_blocks && (nested = node_block(node, i)); i++)
			sweep_block(driver, nested);
		if (node->op == OP_CALL && pass->enters_modules && graph_is_torch(rw->graph))
			sweep_block(driver, node->type->function->body);
		if (driver->offered[node->op] && node->attached && !rw->error &&
		    (pass->takes_unsound || rw_is_sound(rw, node)))
			offer(driver, node, pass->rewrite);
		/* Any pass may uncover these, and a sweep follows each one that has edited. */
		if (node->op == OP_SLICE && node->attached && !rw->error &&
		    journal_position(rw->graph) != driver->pass_start && rw_is_sound(rw, node))
			offer(driver, node, restate_open_ends);
		while (next && !next->attached)
			next = next->next;
	}
	for (uint32_t i = 0; pass->rewrite_param && i < block->n_params && goes_on(rw); i++) {
		size_t start = journal_position(rw->graph);

		rw->at = NULL;
		if (block->params[i]->kind == VALUE_PARAM)
			record(driver, start, pass->rewrite_param(rw, block->params[i]), NULL);
	}
}

static void sweep_inputs(struct driver *driver)
{
	struct rewriter *rw = driver->rw;
	const struct block *main = rw->graph->main;

	for (uint32_t i = 0; i < main->n_inputs && goes_on(rw);) {
		size_t start = journal_position(rw->graph);
		struct value *input = main->inputs[i];

		rw->at = NULL;
		if (input->kind == VALUE_INPUT)
			record(driver, start, driver->options.pass->rewrite_input(rw, input), NULL);
		i += main->inputs[i] == input;
	}
}

static void sweep(struct driver *driver)
{
	const struct pass *pass = driver->options.pass;
	struct rewriter *rw = driver->rw;

	rw->nested_in = NULL;
	shapes_catch_up(rw->shapes);
	rw->state = pass->begin ? pass->begin(rw) : NULL;
	if (pass->rewrite_input)
		sweep_inputs(driver);
	sweep_block(driver, rw->graph->main);
	if (pass->rewrite_model && goes_on(rw)) {
		size_t start = journal_position(rw->graph);

		rw->at = NULL;
		record(driver, start, pass->rewrite_model(rw), NULL);
	}
	if (rw->state && pass->end)
		pass->end(rw->state);
}

static void choose_ops(struct driver *driver, const struct pass *pass)
{
	driver->options.pass = pass;
	for (int op = 0; op < OP_COUNT; op++)
		driver->offered[op] = pass->rewrite && !pass->match;
	for (const enum op *op = pass->match; op && *op; op++)
		driver->offered[*op] = true;
}

/* The graph knows every op that it has ever held, which spares most passes their sweep. */
static bool may_find_work(const struct driver *driver)
{
	GHashTableIter types;
	gpointer type;

	g_hash_table_iter_init(&types, driver->rw->graph->op_types);
	while (g_hash_table_iter_next(&types, &type, NULL))
		if (driver->offered[((const struct op_type *)type)->op])
			return true;
	return driver->options.pass->rewrite_input || driver->options.pass->rewrite_param ||
	       driver->options.pass->rewrite_model;
}

static void sweep_until_settled(struct driver *driver)
{
	struct rewriter *rw = driver->rw;
	size_t before = SIZE_MAX;

	for (int sweeps = 0; before != journal_position(rw->graph) && goes_on(rw); sweeps++) {
		before = journal_position(rw->graph);
		if (sweeps == MAX_SWEEPS)
			rw_fail(rw, "it still finds work after the limit of %d sweeps", MAX_SWEEPS);
		else
			sweep(driver);
	}
}

static void run_pass(struct driver *driver, const struct pass *pass)
{
	struct rewriter *rw = driver->rw;
	struct change *change = driver->history->open;
	struct pass_run run = { pass->name, change->rewrites->len };
	gint64 started = g_get_monotonic_time();

	if (GPOINTER_TO_SIZE(g_hash_table_lookup(driver->settled, pass)) ==
	    journal_position(rw->graph) + 1)
		return;
	choose_ops(driver, pass);
	driver->pass_start = journal_position(rw->graph);
	if (may_find_work(driver))
		sweep_until_settled(driver);
	run.end = change->rewrites->len;
	if (run.end > run.first && !rw->error)
		guard_check(driver->guard, rw, pass->changes_outputs);
	run.seconds = (double)(g_get_monotonic_time() - started) / G_USEC_PER_SEC;
	g_array_append_val(change->runs, run);
	g_hash_table_insert(driver->settled, (gpointer)pass,
			    GSIZE_TO_POINTER(journal_position(rw->graph) + 1));
	if (!goes_on(rw))
		g_prefix_error(&rw->error, "%s failed and was rolled back: ", pass->name);
}

static void decline(struct driver *driver, const struct pass *pass, bool is_among_many)
{
	rw_remark(driver->rw, "%s %s not rewrite Paddle's ops; `save FILE.onnx` converts the model",
		  is_among_many ? "some of the passes" : pass->name, is_among_many ? "do" : "does");
}

static void run_plan(struct driver *driver, const struct plan *plan, bool is_in_pipeline)
{
	struct rewriter *rw = driver->rw;
	size_t before;
	int rounds = 0;

	if (plan->pass && !plan->pass->knows_paddle && graph_is_paddle(rw->graph))
		decline(driver, plan->pass, is_in_pipeline);
	else if (plan->pass)
		run_pass(driver, plan->pass);
	do {
		before = journal_position(rw->graph);
		if (rounds++ == MAX_SWEEPS)
			rw_fail(rw, "the passes still undo each other's work after %d rounds",
				MAX_SWEEPS);
		for (guint i = 0; i < plan->parts->len && !rw->error; i++)
			run_plan(driver, plan->parts->pdata[i], is_in_pipeline || plan->repeats);
	} while (plan->repeats && before != journal_position(rw->graph) && !rw->error);
}

bool plan_run(const struct plan *plan, GArray *options, struct history *history, GError **err)
{
	g_auto(Rewriter) rw = rewriter_open(history->graph);
	g_autoptr(GHashTable) settled = g_hash_table_new(NULL, NULL);
	struct driver driver = { &rw, history,
				 .options = { options, .remarks = history->open->remarks },
				 .settled = settled };
	g_autoptr(Guard) guard = guard_new(&rw);

	driver.guard = guard;
	driver.options.computer = plan->computer;
	rw.options = &driver.options;
	run_plan(&driver, plan, false);
	if (!rw.error)
		return true;
	/* Edits that belong to no rewrite are not there to be stepped through. */
	change_seek(history, history->open, history->open->rewrites->len);
	g_propagate_error(err, g_steal_pointer(&rw.error));
	return false;
}
