#include "repl/command.h"

#include "ir/graph/suggest.h"
#include "repl/pipeline.h"
#include "repl/selector.h"

const struct command *const commands[] = {
#define COMMAND(name) &cmd_##name,
#include "repl/commands/all.def"
#undef COMMAND
	NULL
};

static char *hint_for_unknown(const char *name, const struct suggestion *near)
{
	g_autoptr(GHashTable) pipelines = pipelines_new();

	if (pass_find(name) || g_hash_table_contains(pipelines, name))
		return g_strdup_printf("; did you mean `pass %s`?", name);
	if (!strcmp(name, "exit"))
		return g_strdup("; did you mean `quit`?");
	return near->best ? suggestion_text(near) : g_strdup("; `help` lists them");
}

const struct command *command_find(const char *name, bool allow_prefix, GError **err)
{
	struct suggestion near = { name };
	g_autoptr(GString) longer = g_string_new(NULL);
	const struct command *prefixed = NULL;
	int prefixes = 0;

	for (const struct command *const *command = commands; *command; command++) {
		if (!strcmp((*command)->name, name))
			return *command;
		suggest(&near, (*command)->name);
		if (*name && g_str_has_prefix((*command)->name, name)) {
			g_string_append_printf(longer, "%s%s", prefixes++ ? ", " : "",
					       (*command)->name);
			prefixed = *command;
		}
	}
	if (prefixes == 1 && allow_prefix)
		return prefixed;
	g_autofree char *hint = hint_for_unknown(name, &near);

	if (prefixes == 1)
		error_set(err, "unknown command `%s`; did you mean `%s`? Scripts need whole names",
			  name, prefixed->name);
	else if (prefixes)
		error_set(err, "`%s` is ambiguous: %s", name, longer->str);
	else
		error_set(err, "unknown command `%s`%s", name, hint);
	return NULL;
}

const struct flag *command_flag(const struct command *command, const char *word)
{
	size_t length = strcspn(word, "=");

	for_each_flag (flag, command) {
		if (word[0] == '-' && flag->letter && word[1] == flag->letter && !word[2])
			return flag;
		if (g_str_has_prefix(word, "--") && length - 2 == strlen(flag->name) &&
		    !strncmp(word + 2, flag->name, length - 2))
			return flag;
	}
	return NULL;
}

const struct param *command_param(const struct command *command, guint index)
{
	for (guint i = 0; i < MAX_PARAMS && command->params[i].name; i++)
		if (i == index || command->params[i].repeats)
			return &command->params[i];
	return NULL;
}

static const char *param_text(const struct param *param)
{
	return param->kind == ARG_CHOICE ? param->choices : param->name;
}

char *command_usage(const struct command *command)
{
	GString *usage = g_string_new(command->name);

	for (guint i = 0; i < MAX_PARAMS && command->params[i].name; i++) {
		const struct param *param = &command->params[i];

		g_string_append_printf(usage, " %s%s%s%s", param->optional ? "[" : "",
				       param_text(param), param->repeats ? "..." : "",
				       param->optional ? "]" : "");
	}
	for_each_flag (flag, command) {
		if (flag->letter)
			g_string_append_printf(usage, " [-%c", flag->letter);
		else
			g_string_append_printf(usage, " [--%s", flag->name);
		if (flag->value.name)
			g_string_append_printf(usage, " %s", param_text(&flag->value));
		g_string_append_c(usage, ']');
	}
	return g_string_free(usage, false);
}

int parse_choice(const char *word, const char *choices, GError **err)
{
	g_auto(GStrv) list = g_strsplit(choices, "|", -1);
	struct suggestion near = { word };

	for (int i = 0; list[i]; i++) {
		if (!strcmp(list[i], word))
			return i;
		suggest(&near, list[i]);
	}
	g_autofree char *listed = g_strjoinv(", ", list), *hint = suggestion_text(&near);

	error_set(err, "`%s` is not one of %s%s", word, listed, hint);
	return -1;
}

bool parse_count(const char *text, const char *what, uint64_t min, uint64_t *count, GError **err)
{
	return g_ascii_string_to_unsigned(text, 10, min, INT64_MAX, count, NULL) ||
	       fail(err, "%s must be a whole number from %" G_GUINT64_FORMAT " up, not `%s`", what,
		    min, text);
}

bool parse_device(const char *word, int *cuda, GError **err)
{
	guint64 index = 0;

	if (strcmp(word, "cpu") != 0 && strcmp(word, "cuda") != 0 &&
	    !(g_str_has_prefix(word, "cuda:") &&
	      g_ascii_string_to_unsigned(word + strlen("cuda:"), 10, 0, INT8_MAX, &index, NULL)))
		return fail(err, "a device is cpu, cuda or cuda:N, not `%s`", word);
	*cuda = strcmp(word, "cpu") ? (int)index : -1;
	return true;
}

static bool fits(const struct param *param, const char *word, GError **err)
{
	return param->kind != ARG_CHOICE || parse_choice(word, param->choices, err) >= 0;
}

static bool misuse(const struct command *command, const char *what, const char *word, GError **err)
{
	g_autofree char *usage = command_usage(command);

	return fail(err, "%s %s; usage: %s", what, word, usage);
}

static bool looks_like_flag(const struct token *word)
{
	return !word->quoted && word->text[0] == '-' && word->text[1] &&
	       !g_ascii_isdigit(word->text[1]);
}

static bool take_flag(struct args *args, const GArray *words, guint *at, GError **err)
{
	const struct token *word = &g_array_index(words, struct token, *at);
	const struct flag *flag = command_flag(args->command, word->text);
	char *equals = strchr(word->text, '=');

	if (!flag && args->command->params[0].kind == ARG_COMMAND &&
	    args->command->params[0].repeats)
		return fail(
			err,
			"%s is no flag of `%s`; put `--` before a check that has flags of its own",
			word->text, args->command->name);
	if (!flag)
		return misuse(args->command, "unknown flag", word->text, err);
	struct token *value = &args->flags[flag - args->command->flags];

	if (!flag->value.name) {
		value->text = word->text + strlen(word->text);
		return !equals || misuse(args->command, "no value goes in", word->text, err);
	}
	if (equals)
		value->text = equals + 1;
	else if (++*at < words->len)
		*value = word[1];
	else
		return misuse(args->command, "a value must follow", word->text, err);
	return fits(&flag->value, value->text, err);
}

bool args_parse(struct args *args, const struct statement *statement, GError **err)
{
	const struct command *command = args->command;
	bool takes_any = command->traits & CMD_TAKES_ANY_WORD, flags_ended = false;

	args->statement = statement;
	args->words = g_ptr_array_new();
	for (guint at = 1; at < statement->words->len; at++) {
		struct token *word = &g_array_index(statement->words, struct token, at);
		const struct param *param = command_param(command, args_count(args));

		if (!flags_ended && looks_like_flag(word) &&
		    (!takes_any || command_flag(command, word->text))) {
			flags_ended = !strcmp(word->text, "--");
			if (!flags_ended && !take_flag(args, statement->words, &at, err))
				return false;
		} else if (!param) {
			return misuse(command, "unexpected argument", word->text, err);
		} else if (!fits(param, word->text, err)) {
			return false;
		} else {
			g_ptr_array_add(args->words, word);
		}
	}
	for (guint i = args_count(args); i < MAX_PARAMS && command->params[i].name; i++)
		if (!command->params[i].optional)
			return misuse(command, "missing", command->params[i].name, err);
	return true;
}

const char *args_word(const struct args *args, guint index)
{
	return index < args_count(args) ? ((struct token *)args->words->pdata[index])->text : NULL;
}

char *args_text(const struct args *args)
{
	const GArray *words = args->statement->words;
	GString *text = g_string_new(args->command->name);

	for (guint i = 1; i < words->len; i++)
		g_string_append_printf(text, " %s", g_array_index(words, struct token, i).text);
	return g_string_free(text, false);
}

char *args_path(const struct args *args, guint index)
{
	return index < args_count(args) ? token_path(args->words->pdata[index]) : NULL;
}

static const struct token *flag_token(const struct args *args, const char *name)
{
	for_each_flag (flag, args->command)
		if (!strcmp(flag->name, name))
			return &args->flags[flag - args->command->flags];
	g_assert_not_reached();
}

const char *args_flag(const struct args *args, const char *name)
{
	return flag_token(args, name)->text;
}

GPtrArray *args_flag_all(const struct args *args, const char *name)
{
	const GArray *words = args->statement->words;
	GPtrArray *values = g_ptr_array_new();

	for (guint at = 1; at < words->len; at++) {
		const struct token *word = &g_array_index(words, struct token, at);
		const struct flag *flag =
			looks_like_flag(word) && !g_ptr_array_find(args->words, word, NULL)
				? command_flag(args->command, word->text)
				: NULL;
		char *equals = strchr(word->text, '=');

		if (!flag || !flag->value.name)
			continue;
		at += !equals;
		if (!strcmp(flag->name, name))
			g_ptr_array_add(values, equals ? equals + 1 : word[1].text);
	}
	return values;
}

char *args_flag_path(const struct args *args, const char *name)
{
	return args_flag(args, name) ? token_path(flag_token(args, name)) : NULL;
}

struct selection *args_select(struct repl *repl, const struct args *args, guint from, guint to,
			      GError **err)
{
	if (from >= MIN(to, args_count(args)))
		return selection_of_all(repl->graph);
	g_autoptr(Selection) all = selection_new(repl->graph);

	all->is_of_values = true;
	for (guint i = from; i < MIN(to, args_count(args)); i++) {
		g_autoptr(Selection) part =
			selector_apply(repl->graph, repl->shapes, args_word(args, i), err);

		if (!part)
			return NULL;
		selection_unite(all, part);
	}
	return keep_going(err) ? g_steal_pointer(&all) : NULL;
}

struct selection *args_select_some(struct repl *repl, const struct args *args, guint from, guint to,
				   GError **err)
{
	g_autoptr(Selection) selection = args_select(repl, args, from, to, err);

	if (!selection || !selection_is_empty(selection))
		return g_steal_pointer(&selection);
	if (from >= args_count(args)) {
		error_set(err, "the model is empty");
		return NULL;
	}
	g_autofree char *hint = selector_hint(repl->graph, args_word(args, from));

	error_set(err, "nothing matches `%s`%s", args_word(args, from), hint);
	return NULL;
}
