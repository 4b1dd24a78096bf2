/* Showing and writing what values hold. */
#include "views/data.h"
#include "ir/formats/file_name.h"
#include "ir/formats/npy.h"
#include "ir/formats/npz_writer.h"
#include "passes/subscript.h"
#include "repl/lets.h"
#include "repl/runner.h"
#include "repl/selector.h"

enum {
	MOST_IN_FULL = 4 /* values that `print` shows at length; more make a table */
};

/* A value, or a part of one, that was asked for. A run hands values over in its own order. */
struct item {
	const struct value *value;
	const char *subscripts;
	char *title;
	struct item *same; /* the next that wants this value */

	char *text;
	json_t *json;
	GPtrArray *cells;
};

typedef struct job {
	struct repl *repl;
	GPtrArray *items, *values, *lets;
	GHashTable *by_value;
	bool (*take)(struct job *job, struct item *item, const struct literal *data,
		     const char *remark, GError **err);

	bool all, brief, as_table;
	const char *path;
	struct npz_writer *writer;
	enum dtype bare; /* a type that NumPy lacks has been written */
} Job;

static void item_free(void *data)
{
	struct item *item = data;

	g_free(item->title);
	free(item->text);
	json_decref(item->json);
	g_ptr_array_unref(item->cells);
	g_free(item);
}

static struct job job_new(struct repl *repl)
{
	return (struct job){ repl, g_ptr_array_new_with_free_func(item_free), g_ptr_array_new(),
			     g_ptr_array_new(), g_hash_table_new(NULL, NULL) };
}

static void job_clear(struct job *job)
{
	g_ptr_array_unref(job->items);
	g_ptr_array_unref(job->values);
	g_ptr_array_unref(job->lets);
	g_hash_table_unref(job->by_value);
	g_clear_pointer(&job->writer, npz_writer_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)

static gboolean has_value(const void *let, const void *value)
{
	return ((const struct let *)let)->value == value;
}

static void add_item(struct job *job, const struct value *value, const char *subscripts)
{
	struct item *same = g_hash_table_lookup(job->by_value, value);

	for (const struct item *other = same; other; other = other->same)
		if (!strcmp(other->subscripts, subscripts))
			return;
	struct item item = { value, subscripts, g_strconcat(value->name, subscripts, NULL), same,
			     .cells = g_ptr_array_new_with_free_func(g_free) };

	if (!same && !g_ptr_array_find_with_equal_func(job->lets, value, has_value, NULL))
		g_ptr_array_add(job->values, (void *)value);
	g_ptr_array_add(job->items, g_memdup2(&item, sizeof(item)));
	g_hash_table_insert(job->by_value, (void *)value, job->items->pdata[job->items->len - 1]);
}

/* False unless the word is a name that `let` has given, perhaps with subscripts. */
static bool add_let(struct job *job, const char *word)
{
	g_autofree char *name = g_strndup(word, strcspn(word, "["));
	struct let *let = lets_find(job->repl, word);

	if (!let && !(let = lets_find(job->repl, name)))
		return false;
	if (!g_ptr_array_find(job->lets, let, NULL))
		g_ptr_array_add(job->lets, let);
	add_item(job, let->value, word + strlen(let->value->name));
	return true;
}

/* The longest start of the word that selects something is the selector; subscripts may follow. */
static bool add_word(struct job *job, const char *word, GError **err)
{
	struct repl *repl = job->repl;

	if (add_let(job, word))
		return true;
	if (!repl->graph)
		return lets_refuse(repl, word, err);
	const struct node *results = &repl->graph->main->ret;

	for (const char *end = word + strlen(word);;) {
		g_autofree char *text = g_strndup(word, end - word);
		const char *bracket = g_str_has_suffix(text, "]") ? strrchr(text, '[') : NULL;
		bool is_last = !bracket || bracket == text;
		g_autoptr(Selection) selection =
			selector_apply(repl->graph, repl->shapes, text, is_last ? err : NULL);
		g_autoptr(GPtrArray) values = selection ? selection_values(selection) : NULL;

		/* The outputs come in the model's order, and not as they are computed. */
		for (uint32_t i = 0; !strcmp(text, "is:output") && i < results->n_in; i++)
			if (results->in[i])
				add_item(job, results->in[i], end);
		for (guint i = 0; values && i < values->len; i++)
			add_item(job, values->pdata[i], end);
		if (values && values->len)
			return true;
		if (is_last) {
			g_autofree char *hint = values ? selector_hint(repl->graph, text) : NULL;

			return values && fail(err, "`%s` matches no value%s", text, hint);
		}
		end = word + (bracket - text);
	}
}

static bool add_words(struct job *job, const struct args *args, GError **err)
{
	for (guint i = 0; i < args_count(args); i++)
		if (!add_word(job, args_word(args, i), err))
			return false;
	return true;
}

static bool visit(const struct value *value, const struct literal *data, const char *remark,
		  void *context, GError **err)
{
	struct job *job = context;

	for (struct item *item = g_hash_table_lookup(job->by_value, value); item;
	     item = item->same) {
		g_auto(Arena) arena = { 0 };
		struct literal part = data ? *data : literal_none();

		if ((data && !subscript_apply(&part, item->subscripts, &arena, err)) ||
		    !job->take(job, item, data ? &part : NULL, remark, err)) {
			g_prefix_error(err, "%s: ", item->title);
			return false;
		}
	}
	return true;
}

static bool visit_all(struct job *job, GError **err)
{
	for (guint i = 0; i < job->lets->len; i++) {
		const struct let *let = job->lets->pdata[i];

		if (!visit(let->value, let->datum->leaf.data, NULL, job, err))
			return false;
	}
	return !job->values->len || runner_visit(job->repl, job->values, visit, job, err);
}

static bool take_as_text(struct job *job, struct item *item, const struct literal *data,
			 const char *remark, GError **err)
{
	struct out out = *job->repl->out;
	size_t size;

	if (!(out.stream = open_memstream(&item->text, &size)))
		return fail(err, "out of memory");
	bool shown = !data || (job->brief ? view_statistics(&out, item->title, data, err)
					  : view_data(&out, item->title, data, job->all, err));

	if (!data) {
		out_text(&out, STYLE_BOLD, item->title);
		out_line(&out, "  not computed: the run does not come to it");
	}
	if (remark) {
		out_printf(&out, STYLE_FAINT, "  (%s)", remark);
		out_newline(&out);
	}
	fclose(out.stream);
	return shown;
}

static bool take_to_print(struct job *job, struct item *item, const struct literal *data,
			  const char *remark, GError **err)
{
	if (!job->repl->out->json)
		return job->as_table ? data_row(item->title, data, item->cells, err)
				     : take_as_text(job, item, data, remark, err);
	item->json = data ? data_json(item->title, data, job->all, err)
			  : json_pack("{sosnsnsn}", "name", json_text(item->title), "kind", "dtype",
				      "shape");
	if (item->json && remark)
		json_object_set_new(item->json, "remark", json_text(remark));
	return item->json;
}

static json_t *item_json(const void *item, void *unused)
{
	json_t *json = ((const struct item *)item)->json;

	return json ? json_incref(json) : json_null();
}

static bool print_run(struct repl *repl, const struct args *args, GError **err)
{
	g_auto(Job) job = job_new(repl);
	g_autoptr(GPtrArray) cells = g_ptr_array_new();

	if (!add_words(&job, args, err))
		return false;
	job.take = take_to_print;
	job.all = args_flag(args, "all");
	job.brief = args_flag(args, "statistics");
	job.as_table = !job.all && job.items->len > MAX(MOST_IN_FULL, args_count(args));
	if (!visit_all(&job, err))
		return false;
	if (repl->out->json) {
		out_json_list(repl->out, json_object(), "values", job.items, item_json, NULL);
		return true;
	}
	for (guint i = 0; i < job.items->len; i++) {
		struct item *item = job.items->pdata[i];

		g_ptr_array_extend(cells, item->cells, NULL, NULL);
		if (item->text)
			fprintf(repl->out->stream, "%s%s", i ? "\n" : "", item->text);
	}
	repl->out->used = true;
	if (job.as_table)
		view_data_rows(repl->out, cells);
	return true;
}

const struct command cmd_print = {
	.name = "print",
	.topic = "Run",
	.summary = "show what a value or a weight holds",
	.details =
		"Shows the elements, their statistics and a histogram; many values make a table. "
		"X may end in a subscript as in NumPy. A weight comes from the file. Any other "
		"value is computed from the last run's inputs, or from random ones.",
	.example = "print image[0, :, :2, -1]",
	.params = { { "X", ARG_OPERAND, .repeats = true } },
	.flags = { { "all", 'a', .summary = "show every element, with all its digits" },
		   { "statistics", .summary = "leave out the elements" } },
	.traits = CMD_NEEDS_GRAPH | CMD_TAKES_LETS,
	.run = print_run,
};

static bool take_to_dump(struct job *job, struct item *item, const struct literal *data,
			 const char *remark, GError **err)
{
	g_auto(Arena) arena = { 0 };
	const struct tensor *tensor = data ? literal_as_array(data, &arena) : NULL;

	if (remark)
		repl_note(job->repl, "%s: %s", item->title, remark);
	if (tensor && !npy_has_dtype(tensor->dtype))
		job->bare = tensor->dtype;
	if (!data && job->writer) {
		repl_note(job->repl, "%s is left out: the run does not come to it", item->title);
		return true;
	}
	if (job->writer)
		return npz_writer_add(job->writer, item->title, data, err);
	if (!data)
		return fail(err, "the run does not come to it");
	return tensor ? npy_write(job->path, tensor, err)
		      : fail(err, "it is not one array; write it to an .npz");
}

static void report_dump(const struct job *job)
{
	const GPtrArray *written = job->writer ? npz_writer_names(job->writer) : NULL;
	const char *only = ((struct item *)job->items->pdata[0])->title;
	guint count = written ? written->len : 1;
	json_auto_t *names = json_array();

	if (job->bare)
		repl_note(job->repl, "NumPy loads %s as bare bytes; use `.view(ml_dtypes.%s)`",
			  dtype_name(job->bare), dtype_name(job->bare));
	for (guint i = 0; i < count; i++)
		json_array_append_new(names, json_text(written ? written->pdata[i] : only));
	if (job->repl->out->json)
		out_json(job->repl->out,
			 json_pack("{sosO}", "file", json_text(job->path), "names", names));
	else
		out_line(job->repl->out, "wrote %u array%s to %s", count, plural(count), job->path);
}

static bool dump_run(struct repl *repl, const struct args *args, GError **err)
{
	g_auto(Job) job = job_new(repl);
	g_autofree char *path = args_flag_path(args, "output");
	bool is_archive = path && has_extension(path, ".npz");

	if (!path || (!is_archive && !has_extension(path, ".npy")))
		return fail(err, "say where to write, with -o FILE.npy or -o FILE.npz");
	if (!add_words(&job, args, err))
		return false;
	if (!is_archive && job.items->len > 1)
		return fail(err, "an .npy file holds one value, and these are %u; write an .npz",
			    job.items->len);
	job.take = take_to_dump;
	job.path = path;
	if ((is_archive && !(job.writer = npz_writer_new(path, err))) || !visit_all(&job, err) ||
	    (is_archive && !npz_writer_finish(job.writer, err)))
		return false;
	report_dump(&job);
	return true;
}

const struct command cmd_dump = {
	.name = "dump",
	.topic = "Run",
	.summary = "write values to a file for NumPy",
	.details = "An .npy file holds one value, and an .npz any number by name; the members of a "
		   "list, a tuple or a dict are NAME.0 and NAME.key. Values come as for `print`.",
	.example = "dump is:input -o inputs.npz",
	.params = { { "SEL", ARG_OPERAND, .repeats = true } },
	.flags = { { "output", 'o', { "FILE", ARG_FILE }, "an .npy or .npz file" } },
	.traits = CMD_NEEDS_GRAPH | CMD_TAKES_LETS,
	.run = dump_run,
};
