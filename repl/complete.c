#include "repl/complete.h"

#include "repl/lets.h"
#include "repl/selector.h"
#include "views/words.h"

struct completer {
	struct repl *repl;
	const char *word; /* all that is typed of it */
	const char *part; /* the end of it that is being completed */
	GHashTable *found;
};

/* A name that would steer the terminal is not offered; its id still selects it. */
static void offer(struct completer *completer, const char *candidate, size_t length,
		  const char *ending)
{
	if (!*candidate || !g_str_has_prefix(candidate, completer->part))
		return;
	g_autofree char *safe = text_is_plain(candidate) ? NULL : text_escape(candidate);

	if (!safe || !strcmp(safe, candidate))
		g_hash_table_add(completer->found,
				 g_strdup_printf("%.*s%.*s%s",
						 (int)(completer->part - completer->word),
						 completer->word, (int)length, candidate, ending));
}

static void offer_word(struct completer *completer, const char *candidate)
{
	offer(completer, candidate, strlen(candidate), "");
}

static void offer_choices(struct completer *completer, const char *choices)
{
	g_auto(GStrv) list = g_strsplit(choices, "|", -1);

	for (char **choice = list; *choice; choice++)
		offer_word(completer, *choice);
}

/* Names such as /encoder/layer.0/Add are offered a level at a time, as files are. */
static void offer_name(struct completer *completer, const char *name)
{
	if (!g_str_has_prefix(name, completer->part))
		return;
	const char *slash = strchr(name + MAX(strlen(completer->part), *name == '/'), '/');

	offer(completer, name, slash ? (size_t)(slash + 1 - name) : strlen(name), "");
}

static void offer_files(struct completer *completer)
{
	const char *slash = strrchr(completer->part, '/');
	g_autofree char *typed =
		g_strndup(completer->part, slash ? slash + 1 - completer->part : 0);
	g_autofree char *folder = token_path(&(struct token){ *typed ? typed : "." });
	g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
	const char *name;

	completer->part += strlen(typed);
	while (dir && (name = g_dir_read_name(dir))) {
		g_autofree char *path = g_build_filename(folder, name, NULL);

		if (*name != '.' || *completer->part == '.')
			offer(completer, name, strlen(name),
			      g_file_test(path, G_FILE_TEST_IS_DIR) ? "/" : "");
	}
}

static void offer_scopes(struct completer *completer, const struct graph *graph)
{
	size_t typed = strlen(completer->part);

	for (guint id = 0; id < graph->scopes->len; id++) {
		const struct scope *scope = graph->scopes->pdata[id];

		if ((size_t)(scope->name - scope->path) <= typed)
			offer_word(completer, scope->path);
	}
}

static bool skip(struct completer *completer, const char *prefix)
{
	bool present = g_str_has_prefix(completer->part, prefix);

	completer->part += present ? strlen(prefix) : 0;
	return present;
}

static void offer_ops(struct completer *completer, const struct graph *graph)
{
	for_each_graph_node (node, graph) {
		const char *colons = strstr(node->type->name, "::");

		offer_word(completer, node->type->name);
		if (colons && *completer->part)
			offer_word(completer, colons + strlen("::"));
	}
}

static void offer_selectors(struct completer *completer, const struct graph *graph)
{
	const char *and = strrchr(completer->part, '&');

	completer->part = and? and+1 : completer->part;
	skip(completer, "not:");
	const char *dots = strstr(completer->part, "..");

	completer->part = dots ? dots + 2 : completer->part;
	if (skip(completer, "op:")) {
		offer_ops(completer, graph);
	} else if (skip(completer, "scope:")) {
		offer_scopes(completer, graph);
	} else if (skip(completer, "is:")) {
		offer_choices(completer, SELECTOR_PROPERTIES);
	} else if (skip(completer, "dtype:")) {
		for (int dtype = 1; dtype < DTYPE_COUNT; dtype++)
			offer_word(completer, dtype_name(dtype));
	} else {
		offer_choices(completer, "op:|scope:|dtype:|is:|not:");
		for_each_graph_node (node, graph)
			offer_name(completer, node->name);
		for (guint id = 0; id < graph->values->len; id++)
			if (value_is_live(graph_value(graph, id)))
				offer_name(completer, graph_value(graph, id)->name);
	}
}

static void offer_from_model(struct completer *completer, enum arg_kind kind)
{
	const struct graph *graph = completer->repl->graph;

	if (kind == ARG_SELECTOR || kind == ARG_OPERAND)
		offer_selectors(completer, graph);
	if (kind == ARG_OPS && strchr(completer->part, ','))
		completer->part = strrchr(completer->part, ',') + 1;
	if (kind == ARG_OPS)
		offer_ops(completer, graph);
	if (kind == ARG_SCOPE)
		offer_scopes(completer, graph);
	for (uint32_t i = 0; kind == ARG_INPUT && i < graph->main->n_inputs; i++)
		if (value_is_model_input(graph->main->inputs[i]))
			offer_word(completer, graph->main->inputs[i]->name);
	const GArray *symbols =
		kind == ARG_SYMBOL ? shapes_input_symbols(completer->repl->shapes) : NULL;

	for (guint i = 0; symbols && i < symbols->len; i++) {
		const char *name =
			dim_as_symbol(g_array_index(symbols, struct input_symbol, i).symbol)->name;

		offer(completer, name, strlen(name), "=");
	}
}

/* In a call, only what follows the last bracket, comma or equals sign is a name. */
static void offer_lets(struct completer *completer)
{
	const GPtrArray *lets = completer->repl->lets;

	for (const char *at = completer->part; *at; at++)
		if (strchr("([,= ", *at))
			completer->part = at + 1;
	for (guint i = 0; i < lets->len; i++)
		offer_word(completer, ((const struct let *)lets->pdata[i])->value->name);
}

static void offer_param(struct completer *completer, const struct param *param,
			const GPtrArray *earlier)
{
	g_autoptr(GPtrArray) words = g_ptr_array_new();

	if (param->kind == ARG_OPERAND)
		offer_lets(completer);
	if (param->complete)
		param->complete(completer->repl, earlier, words);
	for (guint i = 0; i < words->len; i++)
		offer_choices(completer, words->pdata[i]);
	for (int i = 0; param->kind == ARG_COMMAND && commands[i]; i++)
		offer_word(completer, commands[i]->name);
	if (param->kind == ARG_CHOICE)
		offer_choices(completer, param->choices);
	else if (param->kind == ARG_FILE)
		offer_files(completer);
	else if (completer->repl->graph)
		offer_from_model(completer, param->kind);
}

static void offer_arguments(struct completer *completer, const struct command *command,
			    const GArray *words)
{
	g_autoptr(GPtrArray) earlier = g_ptr_array_new();
	const struct param *of_flag = NULL;

	for (guint i = 1; i + 1 < words->len; i++) {
		char *word = g_array_index(words, struct token, i).text;
		const struct flag *flag = of_flag ? NULL : command_flag(command, word);

		if (!flag && !of_flag)
			g_ptr_array_add(earlier, word);
		of_flag = flag && flag->value.name && !strchr(word, '=') ? &flag->value : NULL;
	}
	const struct param *param = of_flag ? of_flag : command_param(command, earlier->len);

	if (param && *completer->word != '-') {
		offer_param(completer, param, earlier);
		return;
	}
	for_each_flag (flag, command) {
		g_autofree char *word = g_strconcat("--", flag->name, NULL);

		offer_word(completer, word);
	}
}

static void offer_for(struct completer *completer, const struct statement *statement)
{
	const GArray *words = statement->words;

	if (statement->shell || statement->redirection == TO_PIPE || !words->len)
		return;
	completer->word = statement->redirection
				  ? statement->target.text
				  : g_array_index(words, struct token, words->len - 1).text;
	completer->part = completer->word;
	const struct command *command =
		command_find(g_array_index(words, struct token, 0).text, true, NULL);

	if (statement->redirection)
		offer_files(completer);
	else if (words->len == 1)
		offer_param(completer, &(struct param){ .kind = ARG_COMMAND }, NULL);
	else if (command)
		offer_arguments(completer, command, words);
}

GPtrArray *complete_line(struct repl *repl, const char *line)
{
	g_autoptr(GHashTable) found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct statement *statement = parse_partial(line);
	GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
	GHashTableIter each;
	gpointer word;

	offer_for(&(struct completer){ repl, .found = found }, statement);
	statement_free(statement);
	for (g_hash_table_iter_init(&each, found); g_hash_table_iter_next(&each, &word, NULL);) {
		g_hash_table_iter_steal(&each);
		g_ptr_array_add(words, word);
	}
	return words;
}
