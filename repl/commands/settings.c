/* The program's own settings. */
#include "ir/engines/locate.h"
#include "repl/command.h"
#include "repl/scalars.h"
#include "views/table.h"

#include <inttypes.h>

enum {
	MAX_THREADS = 1024,
	MIN_MEMORY = 1 << 20,
};

static char *get_colour(const struct repl *repl)
{
	g_auto(GStrv) choices = g_strsplit(WHEN_CHOICES, "|", -1);

	return g_strdup(choices[repl->colour]);
}

static bool set_colour(struct repl *repl, const char *word, GError **err)
{
	int choice = parse_choice(word, WHEN_CHOICES, err);

	if (choice >= 0)
		repl->colour = choice;
	return choice >= 0;
}

static char *get_pager(const struct repl *repl)
{
	return g_strdup(repl->use_pager ? "on" : "off");
}

static bool set_pager(struct repl *repl, const char *word, GError **err)
{
	int choice = parse_choice(word, "on|off", err);

	if (choice >= 0)
		repl->use_pager = !choice;
	return choice >= 0;
}

static char *get_path(const struct repl *repl, enum engine_kind kind)
{
	const char *path = repl->engines->settings.paths[kind];

	return g_strdup(path ? path : "auto");
}

static bool set_path(struct repl *repl, enum engine_kind kind, const char *word, GError **err)
{
	g_autofree char *path = strcmp(word, "auto") ? g_canonicalize_filename(word, NULL) : NULL;
	struct engine_settings trial = { 0 };

	trial.paths[kind] = path;
	g_autoptr(GPtrArray) found = installations_find(&trial, kind, err);

	if (!found || (path && !installations_first(found, kind, err)) ||
	    !repl_release_engines(repl, err))
		return false;
	g_free(repl->engines->settings.paths[kind]);
	repl->engines->settings.paths[kind] = g_steal_pointer(&path);
	return true;
}

static char *get_onnxruntime(const struct repl *repl)
{
	return get_path(repl, ENGINE_ONNXRUNTIME);
}

static bool set_onnxruntime(struct repl *repl, const char *word, GError **err)
{
	return set_path(repl, ENGINE_ONNXRUNTIME, word, err);
}

static char *get_libtorch(const struct repl *repl)
{
	return get_path(repl, ENGINE_LIBTORCH);
}

static bool set_libtorch(struct repl *repl, const char *word, GError **err)
{
	return set_path(repl, ENGINE_LIBTORCH, word, err);
}

static char *get_threads(const struct repl *repl)
{
	int threads = repl->engines->settings.threads;

	return threads ? g_strdup_printf("%d", threads) : g_strdup("auto");
}

static bool set_threads(struct repl *repl, const char *word, GError **err)
{
	guint64 threads = 0;

	if (strcmp(word, "auto") != 0 &&
	    !g_ascii_string_to_unsigned(word, 10, 1, MAX_THREADS, &threads, NULL))
		return fail(err, "threads is auto or from 1 to %d, not `%s`", MAX_THREADS, word);
	if (!repl_release_engines(repl, err))
		return false;
	repl->engines->settings.threads = (int)threads;
	return true;
}

#define UNITS "KMGT" /* each is 1024 of the one before */

static char *get_memory(const struct repl *repl)
{
	uint64_t amount = repl->engines->settings.memory;
	int unit = -1;

	for (; amount && amount % 1024 == 0 && UNITS[unit + 1]; unit++)
		amount /= 1024;
	return amount ? g_strdup_printf("%" PRIu64 "%.*s", amount, unit >= 0, &UNITS[MAX(unit, 0)])
		      : g_strdup("unlimited");
}

static bool set_memory(struct repl *repl, const char *word, GError **err)
{
	int64_t bytes = 0;

	if (strcmp(word, "unlimited") != 0 &&
	    (!parse_bytes(word, 1024, &bytes) || bytes < MIN_MEMORY))
		return fail(err, "memory is unlimited or a size from 1M up, such as 4G, not `%s`",
			    word);
	if (!repl_release_engines(repl, err))
		return false;
	repl->engines->settings.memory = bytes;
	return true;
}

static char *get_dialect(const struct repl *repl)
{
	return g_strdup(repl->dialect < 0 ? "auto" : dialect_name(repl->dialect));
}

static bool set_dialect(struct repl *repl, const char *word, GError **err)
{
	int choice = parse_choice(word, "auto|" DIALECT_NAMES, err);

	if (choice >= 0)
		repl->dialect = choice - 1;
	return choice >= 0;
}

#define SETTING_NAMES "color|pager|onnxruntime|libtorch|threads|memory|dialect"

/* In the order of SETTING_NAMES. */
static const struct setting {
	const char *name, *summary;
	const char *choices, *other; /* the words that it takes, and what else */
	char *(*get)(const struct repl *repl);
	bool (*set)(struct repl *repl, const char *word, GError **err);
} settings[] = {
	{ "color", "colour the output", WHEN_CHOICES, "", get_colour, set_colour },
	{ "pager", "page long answers at the prompt", "on|off", "", get_pager, set_pager },
	{ "onnxruntime", "where ONNX Runtime is", "auto", "|PATH", get_onnxruntime,
	  set_onnxruntime },
	{ "libtorch", "where libtorch is", "auto", "|PATH", get_libtorch, set_libtorch },
	{ "threads", "how many an engine computes with", "auto", "|N", get_threads, set_threads },
	{ "memory", "the most for an engine, as 4G", "unlimited", "|SIZE", get_memory, set_memory },
	{ "dialect", "of `let`", "auto|" DIALECT_NAMES, "", get_dialect, set_dialect },
};

static void show_settings(struct repl *repl, const char *only, bool in_text)
{
	json_auto_t *values = json_object();
	g_autoptr(Table) table = table_new(repl->out, "lll");

	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
		g_autofree char *value = settings[i].get(repl);

		json_object_set_new(values, settings[i].name, json_text(value));
		if (in_text && !repl->out->json && (!only || !strcmp(only, settings[i].name))) {
			table_text(table, STYLE_PLAIN, settings[i].name);
			table_text(table, STYLE_BOLD, value);
			table_printf(table, STYLE_FAINT, "%s: %s%s", settings[i].summary,
				     settings[i].choices, settings[i].other);
		}
	}
	if (repl->out->json)
		out_json(repl->out, json_pack("{sO}", "settings", values));
}

static bool set_run(struct repl *repl, const struct args *args, GError **err)
{
	const char *name = args_word(args, 0);
	g_autofree char *value = args_path(args, 1);

	if (value && !settings[parse_choice(name, SETTING_NAMES, NULL)].set(repl, value, err))
		return false;
	show_settings(repl, name, !value);
	return true;
}

static void complete_setting(struct repl *repl, const GPtrArray *earlier, GPtrArray *words)
{
	int index = parse_choice(earlier->pdata[0], SETTING_NAMES, NULL);

	if (index >= 0)
		g_ptr_array_add(words, (char *)settings[index].choices);
}

const struct command cmd_set = {
	.name = "set",
	.topic = "Files",
	.summary = "change or list the settings",
	.details = "Without a value, shows the setting and its choices. To keep one, put the "
		   "command in ~/.config/nndb/init.",
	.example = "set pager off",
	.params = { { "NAME", ARG_CHOICE, .optional = true, .choices = SETTING_NAMES },
		    { "VALUE", .optional = true, .complete = complete_setting } },
	.run = set_run,
};
