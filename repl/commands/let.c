/* Running one op at the prompt. */
#include "passes/rewrites/opset_changes.h"
#include "repl/let/evaluation.h"
#include "repl/runner.h"
#include "repl/selector.h"
#include "views/data.h"
#include "views/tracing.h"

static bool is_unnamed(const char *name)
{
	return !strcmp(name, "_");
}

static char *typed_text(const struct args *args)
{
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < args_count(args); i++)
		g_string_append_printf(text, "%s%s", i ? " " : "",
				       ((const struct token *)args->words->pdata[i])->typed);
	return g_string_free(text, false);
}

static bool take_flags(struct evaluation *evaluation, const struct args *args, GError **err)
{
	const char *dialect = args_flag(args, "dialect"), *opset = args_flag(args, "opset");
	guint64 version = 0;

	evaluation->has_chosen = dialect;
	if (dialect)
		evaluation->dialect = parse_choice(dialect, DIALECT_NAMES, NULL);
	if (opset && !g_ascii_string_to_unsigned(opset, 10, 1, NEWEST_OPSET, &version, NULL))
		return fail(err, "the opset is from 1 to %d, not `%s`", NEWEST_OPSET, opset);
	evaluation->opset = (int)version;
	return true;
}

/* Gives a datum for each name. */
static struct datum **evaluate(struct evaluation *evaluation, struct assignment *assignment,
			       GError **err)
{
	struct term *term = assignment->term;

	if (term->kind == TERM_CALL) {
		const struct typed_op *op = evaluate_op(evaluation, term, assignment->n_names, err);

		return op ? (struct datum **)op->results->pdata : NULL;
	}
	if (assignment->n_names > 1) {
		error_set(err, "%s is one value, and cannot have %u names", assignment->text,
			  assignment->n_names);
		return NULL;
	}
	return evaluate_term(evaluation, term, DTYPE_UNKNOWN, err) ? &term->datum : NULL;
}

static void record_op(struct repl *repl, const struct typed_op *op)
{
	g_autofree struct value **arguments = g_new(struct value *, op->arguments->len + 1);
	g_autofree struct value **results = g_new(struct value *, op->results->len);
	g_autofree struct literal *data = g_new(struct literal, op->results->len);

	for (guint i = 0; i < op->arguments->len; i++)
		arguments[i] = datum_taped(repl, op->arguments->pdata[i]);
	for (guint i = 0; i < op->results->len; i++)
		data[i] = *((const struct datum *)op->results->pdata[i])->leaf.data;
	recording_add_call(
		repl->recording, op->graph,
		(struct value_list){ op->inputs->len, (struct value **)op->inputs->pdata },
		arguments, data, results);
	for (guint i = 0; i < op->results->len; i++) {
		struct datum *result = op->results->pdata[i];

		result->taped = results[i];
		result->taped_in = repl->n_recordings;
	}
}

static void take_writes(struct repl *repl, const struct typed_op *op)
{
	for (guint i = 0; i < MIN(op->overwritten->len, op->results->len); i++) {
		struct datum *result = op->results->pdata[i];

		for (guint k = 0; repl->recording && k < repl->lets->len; k++) {
			const struct let *let = repl->lets->pdata[k];

			if (let->datum == op->overwritten->pdata[i] && !let->is_hidden)
				recording_bind(repl->recording, let->value->name, result->taped);
		}
		lets_replace(repl, op->overwritten->pdata[i], result);
	}
}

static bool has_name(const struct repl *repl, const struct datum *datum)
{
	for (guint i = 0; i < repl->lets->len; i++)
		if (((const struct let *)repl->lets->pdata[i])->datum == datum)
			return true;
	return false;
}

static void note_hidden(struct repl *repl, const char *name)
{
	for (guint id = 0; repl->graph && id < repl->graph->values->len; id++) {
		const struct value *value = graph_value(repl->graph, id);

		if (value_is_live(value) && !strcmp(value->name, name)) {
			repl_note(repl, "this hides the model's %s, which is still %%%u", name, id);
			return;
		}
	}
}

static const struct let *bind_name(struct repl *repl, const char *name, struct datum *datum,
				   const char *text)
{
	if (!lets_find(repl, name))
		note_hidden(repl, name);
	if (datum->leaf.kind != LEAF_WEIGHT && !has_name(repl, datum))
		datum->leaf.name = arena_strdup(&datum->home->arena, name);
	if (repl->recording)
		recording_bind(repl->recording, name, datum_taped(repl, datum));
	return lets_bind(repl, name, datum, text);
}

static bool answer(struct repl *repl, const GPtrArray *lets, GError **err)
{
	json_auto_t *values = json_array();

	for (guint i = 0; i < lets->len; i++) {
		const struct let *let = lets->pdata[i];
		const struct literal *data = let->datum->leaf.data;
		json_t *json =
			repl->out->json ? data_json(let->value->name, data, false, err) : NULL;

		if (repl->out->json ? json_array_append_new(values, json)
				    : !view_summary(repl->out, let->value->name, data, err))
			return false;
	}
	if (repl->out->json)
		out_json(repl->out, json_pack("{sO}", "values", values));
	return true;
}

static bool list_lets(struct repl *repl)
{
	g_autoptr(GArray) rows = lets_describe(repl->lets);

	if (!rows->len && !repl->out->json)
		repl_note(repl, "nothing is named yet; try `let y = Relu([-1.5, 2])`");
	view_lets(repl->out, rows);
	return true;
}

static bool let_run(struct repl *repl, const struct args *args, GError **err)
{
	g_auto(Evaluation) evaluation = evaluation_open(repl, repl_dialect(repl));
	g_autoptr(GPtrArray) named = g_ptr_array_new();
	g_autofree char *text = typed_text(args);
	g_auto(Arena) arena = { 0 };
	struct assignment assignment;
	struct datum **results;

	if (!args_count(args))
		return list_lets(repl);
	if (!take_flags(&evaluation, args, err) ||
	    !assignment_parse(text, &arena, &assignment, err) ||
	    !(results = evaluate(&evaluation, &assignment, err)) || !keep_going(err))
		return false;
	if (results[0]->leaf.kind == LEAF_WEIGHT &&
	    !tensor_is_readable(results[0]->leaf.data->tensor))
		return fail(err, "the weight %s cannot be read; `check` says why",
			    results[0]->leaf.name);
	for (guint i = 0; i < evaluation.ops->len; i++) {
		if (repl->recording)
			record_op(repl, evaluation.ops->pdata[i]);
		take_writes(repl, evaluation.ops->pdata[i]);
	}
	repl->n_typed_ops += evaluation.ops->len;
	for (unsigned i = 0; i < assignment.n_names; i++)
		if (!is_unnamed(assignment.names[i]))
			g_ptr_array_add(named, (void *)bind_name(repl, assignment.names[i],
								 results[i], assignment.text));
	return answer(repl, named, err);
}

static void complete_op(struct repl *repl, const GPtrArray *earlier, GPtrArray *words)
{
	if (!earlier->len || !g_str_has_suffix(earlier->pdata[earlier->len - 1], "="))
		return;
	list_op_names(repl_dialect(repl), words);
}

const struct command cmd_let = {
	.name = "let",
	.topic = "Deploy",
	.summary = "run one op at once, and name its result",
	.details =
		"let NAME[, NAME...] = OP(ARG, ..., key=VALUE)\n"
		"let NAME = ARG\n"
		"An ARG is another such name, a value or weight of the model, a .npy file, a "
		"literal such as 0.5 or [[1, 2], [3, 4]]:float16, or a call. The op is of the "
		"model's kind, or else ONNX's; aten::relu is always PyTorch's. The model does not "
		"change. `print`, `dump` and `shape` take the names, and `let` alone lists them.",
	.example = "let p = Softmax(Mul(is:output, 0.5), axis=-1)",
	.params = { { "WORD", ARG_OPERAND, .optional = true, .repeats = true,
		      .complete = complete_op } },
	.flags = { { "dialect", .value = { "KIND", ARG_CHOICE, .choices = DIALECT_NAMES },
		     .summary = "whose op it is" },
		   { "opset", .value = { "N" }, .summary = "the version of an ONNX op" } },
	.traits = CMD_TAKES_ANY_WORD,
	.run = let_run,
};
