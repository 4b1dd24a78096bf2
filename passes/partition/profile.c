#include "passes/partition/profile.h"

#include "ir/formats/sniff.h"
#include "ir/graph/data_file.h"
#include "ir/graph/error.h"
#include "ir/graph/suggest.h"

#include <math.h>

#define BLANKS " \t\r\f\v"

enum {
	MAX_PROFILE_BYTES = 1 << 20
};

static const char *const limit_names[LIMIT_ATTR] = {
	[LIMIT_DOMAIN] = "domain",   [LIMIT_TYPES] = "types",       [LIMIT_RANKS] = "ranks",
	[LIMIT_STATIC] = "shapes",   [LIMIT_CONSTANT] = "constant", [LIMIT_INPUTS] = "inputs",
	[LIMIT_OUTPUTS] = "outputs",
};

/* An end of a range may be left open. */
static double parse_bound(const char *text, double open)
{
	char *end;
	double number = g_ascii_strtod(text, &end);

	if (!strcmp(text, "true") || !strcmp(text, "false"))
		return *text == 't';
	return !*text ? open : *end ? NAN : number;
}

static bool parse_choice_of(struct arena *arena, enum limit_kind kind, const char *word,
			    struct choice *choice, GError **err)
{
	g_auto(GStrv) ends = g_strsplit(word, "..", 2);
	struct suggestion near = { word };

	if (!*word)
		return fail(err,
			    "a value is missing; write a list without spaces, as in ranks=3,4");
	*choice = (struct choice){ arena_strdup(arena, word), parse_bound(ends[0], -INFINITY),
				   parse_bound(ends[1] ? ends[1] : ends[0], INFINITY) };
	if (kind == LIMIT_ATTR || kind == LIMIT_DOMAIN)
		return true;
	if (kind == LIMIT_STATIC)
		return !strcmp(word, "static") || fail(err, "expected static, not `%s`", word);
	if (kind != LIMIT_TYPES)
		return choice->low <= choice->high ||
		       fail(err, "expected a number or a range such as 2..4, not `%s`", word);
	choice->word = dtype_name(dtype_from_name(word));
	if (dtype_from_name(word))
		return true;
	for (int dtype = 1; dtype < DTYPE_COUNT; dtype++)
		suggest(&near, dtype_name(dtype));
	g_autofree char *hint = suggestion_text(&near);

	return fail(err, "unknown type `%s`%s", word, hint);
}

/* Gives what follows a prefix such as "in1." or "out0.". */
static const char *parse_port(const char *name, struct limit *limit)
{
	bool is_input = g_str_has_prefix(name, "in");
	const char *digits = name + (is_input ? 2 : g_str_has_prefix(name, "out") ? 3 : 0);
	char *end;
	guint64 index = g_ascii_strtoull(digits, &end, 10);

	if (digits == name || !g_ascii_isdigit(*digits) || *end != '.')
		return name;
	limit->port = is_input ? PORT_INPUT : PORT_OUTPUT;
	limit->index = MIN(index, UINT32_MAX);
	return end + 1;
}

static bool parse_limit_name(struct arena *arena, const char *name, struct limit *limit,
			     GError **err)
{
	struct suggestion near = { parse_port(name, limit) };

	if (g_str_has_prefix(name, "attr.") && name[strlen("attr.")]) {
		limit->kind = LIMIT_ATTR;
		limit->attr = arena_strdup(arena, name + strlen("attr."));
		return true;
	}
	for (limit->kind = 0; limit->kind < LIMIT_ATTR; limit->kind++) {
		if (!strcmp(limit_names[limit->kind], near.typed))
			return limit->port == PORT_FIRST ||
			       (limit->kind >= LIMIT_TYPES && limit->kind <= LIMIT_STATIC) ||
			       fail(err,
				    "only types, ranks and shapes apply to one input or output");
		suggest(&near, limit_names[limit->kind]);
	}
	g_autofree char *hint = suggestion_text(&near);

	if (near.best)
		return fail(err, "unknown limit `%s`%s", near.typed, hint);
	return fail(err, "unknown limit `%s`; for an attribute, write attr.%s", name, name);
}

static bool parse_limit(struct arena *arena, const char *word, struct limit *limit, GError **err)
{
	g_auto(GStrv) sides = g_strsplit(word, "=", 2);
	g_auto(GStrv) words = g_strsplit(sides[1], ",", -1);
	guint count = g_strv_length(words);
	struct choice *choices = arena_new(arena, struct choice, count);

	if (!*sides[0] || !count)
		return fail(err, "write a limit without spaces around the =, as in ranks=4");
	if (!parse_limit_name(arena, sides[0], limit, err))
		return false;
	for (guint i = 0; i < count; i++)
		if (!parse_choice_of(arena, limit->kind, words[i], &choices[i], err))
			return false;
	limit->allowed = arena_strdup(arena, sides[1]);
	limit->choices = choices;
	limit->n_choices = count;
	return true;
}

/* Puts the limits among the words in front of `*limits`, and the other words into `names`. */
static bool sort_words(struct arena *arena, char **words, const struct limit **limits,
		       GPtrArray *names, GError **err)
{
	const struct limit **link = limits, *rest = *limits;

	for (; *words; words++) {
		if (!strchr(*words, '=')) {
			char *state;

			for (char *name = strtok_r(*words, ",", &state); name;
			     name = strtok_r(NULL, ",", &state))
				g_ptr_array_add(names, name);
			continue;
		}
		struct limit *limit = arena_new(arena, struct limit, 1);

		if (!parse_limit(arena, *words, limit, err))
			return false;
		limit->next = rest;
		*link = limit;
		link = &limit->next;
	}
	return true;
}

static bool set_engine(struct support *support, const GPtrArray *names, GError **err)
{
	if (names->len != 1 ||
	    !g_regex_match_simple("^[A-Za-z_][A-Za-z0-9_]*$", names->pdata[0], G_REGEX_RAW, 0))
		return fail(err, "`engine` takes one name of letters, digits and underscores");
	support->engine = arena_strdup(&support->arena, names->pdata[0]);
	return true;
}

static bool parse_statement(struct support *support, char *line, GError **err)
{
	g_auto(GStrv) words = g_strsplit_set(g_strstrip(line), BLANKS, -1);
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	const struct limit *limits = NULL;

	if (!*words)
		return true;
	bool is_all = !strcmp(*words, "all"), is_engine = !strcmp(*words, "engine");

	if (!is_all && !is_engine && strcmp(*words, "ops") != 0)
		return fail(err, "a line starts with ops, all or engine, not with `%s`", *words);
	if (!sort_words(&support->arena, words + 1, is_all ? &support->common : &limits, names,
			err))
		return false;
	if (is_engine)
		return limits ? fail(err, "`engine` takes no limits")
			      : set_engine(support, names, err);
	if (is_all)
		return !names->len || fail(err, "`all` takes only limits, and `%s` is none",
					   (char *)names->pdata[0]);
	for (guint i = 0; i < names->len; i++)
		support_add(support, names->pdata[i], limits);
	return names->len || fail(err, "`ops` needs the name of an op");
}

/* The next line without its comment, and those that a backslash joins to it. */
static char *take_statement(char ***lines)
{
	GString *statement = g_string_new(NULL);

	for (bool goes_on = true; goes_on && **lines;) {
		char *line = *(*lines)++;

		line[strcspn(line, "#")] = '\0';
		goes_on = g_str_has_suffix(g_strchomp(line), "\\");
		g_string_append_len(statement, line, (gssize)strlen(line) - goes_on);
		g_string_append_c(statement, ' ');
	}
	return g_string_free(statement, false);
}

static bool parse_profile(struct support *support, const char *name, const char *text, GError **err)
{
	text += g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	g_auto(GStrv) lines = g_regex_split_simple("\r?\r?\n|\r", text, G_REGEX_RAW, 0);

	for (char **line = lines; *line;) {
		guint number = line - lines + 1;
		g_autofree char *statement = take_statement(&line);

		if (!parse_statement(support, statement, err)) {
			g_prefix_error(err, "%s:%u: ", name, number);
			return false;
		}
	}
	return g_hash_table_size(support->rules) || fail(err, "the profile %s lists no op", name);
}

static void refuse_missing(const char *name, const char *reason, GError **err)
{
	g_autoptr(GString) shipped = g_string_new(NULL);

	for (const struct shipped_profile *each = shipped_profiles; each->name; each++)
		g_string_append_printf(shipped, "%s%s", shipped->len ? ", " : "", each->name);
	error_set(err, "cannot read the profile %s: %s; built in are %s", name, reason,
		  shipped->str);
}

static char *read_text(const struct data_file *file, GError **err)
{
	if (file->unavailable) {
		refuse_missing(file->path, file->unavailable, err);
		return NULL;
	}
	size_t size = MIN(data_file_size(file), MAX_PROFILE_BYTES);
	g_autofree char *text = g_malloc0(size + 1);

	if (!data_file_read(file, 0, text, size, err))
		return NULL;
	if (strlen(text) == data_file_size(file))
		return g_steal_pointer(&text);
	error_set(err, "%s is no profile, which is UTF-8 text of at most 1 MB", file->path);
	return NULL;
}

bool profile_read(struct support *support, const char *name, GError **err)
{
	for (const struct shipped_profile *each = shipped_profiles; each->name; each++)
		if (!strcmp(each->name, name))
			return parse_profile(support, name, each->text, err);
	struct data_file *file = data_file_open(name);
	g_autofree char *text = read_text(file, err);

	data_file_free(file);
	return text && parse_profile(support, name, text, err);
}
