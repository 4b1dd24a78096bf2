#include "repl/let/syntax.h"

#include "ir/graph/bounds.h"
#include "ir/graph/dtype.h"
#include "ir/graph/error.h"

#define FORM "let NAME = OP(ARG, ..., key=VALUE)"

struct reader {
	const char *at;
	struct arena *arena;
	GError **err;
};

static char peek(struct reader *reader)
{
	while (g_ascii_isspace(*reader->at))
		reader->at++;
	return *reader->at;
}

static bool take(struct reader *reader, char wanted)
{
	return peek(reader) == wanted && reader->at++;
}

static bool expected(struct reader *reader, const char *what)
{
	enum {
		SHOWN = 24
	};

	if (!peek(reader))
		return fail(reader->err, "expected %s at the end of the line", what);
	return fail(reader->err, "expected %s before `%.*s`", what, SHOWN, reader->at);
}

static bool ends_word(char c)
{
	return !c || g_ascii_isspace(c) || strchr(",()[]=", c);
}

/* Its text is empty if there is none. */
static void take_word(struct reader *reader, struct term *term)
{
	g_autoptr(GString) word = g_string_new(NULL);
	bool in_quotes = false;

	term->starts_quoted = *reader->at == '"';
	for (; *reader->at && (in_quotes || !ends_word(*reader->at)); reader->at++) {
		if (*reader->at == '"') {
			in_quotes = !in_quotes;
			term->kind = TERM_QUOTED;
			continue;
		}
		reader->at += *reader->at == '\\' && reader->at[1];
		g_string_append_c(word, *reader->at);
	}
	term->text = arena_strdup(reader->arena, word->str);
}

static void split_type(struct reader *reader, struct term *term)
{
	const char *colon = strchr(term->text, ':');
	struct term number = *term;

	if (!colon || term->kind != TERM_WORD)
		return;
	number.text = arena_copy(reader->arena, term->text, colon - term->text);
	number.type = colon + 1;
	if (term_is_literal(&number))
		*term = number;
}

static struct term *take_term(struct reader *reader, int depth);

static bool take_items(struct reader *reader, struct term *holder, char closing, int depth)
{
	struct term **last = &holder->first;

	if (depth > MAX_NESTING)
		return fail(reader->err, "it nests deeper than the limit of %d", MAX_NESTING);
	for (bool has_keywords = false; !take(reader, closing); holder->count++) {
		struct term *item = take_term(reader, depth + 1);
		const char *keyword = item ? item->text : NULL;

		if (item && holder->kind == TERM_CALL && item->kind == TERM_WORD &&
		    take(reader, '=')) {
			for_each_term (earlier, holder)
				if (!g_strcmp0(earlier->keyword, keyword))
					return fail(reader->err, "%s is given twice", keyword);
			if ((item = take_term(reader, depth + 1)))
				item->keyword = keyword;
			has_keywords = true;
		} else if (item && has_keywords) {
			return fail(reader->err,
				    "in %s, an argument without a name follows one with",
				    holder->text);
		}
		if (!item)
			return false;
		*last = item;
		last = &item->next;
		if (!take(reader, ',') && peek(reader) != closing)
			return expected(reader, closing == ')' ? "a comma or )" : "a comma or ]");
	}
	return true;
}

static bool take_list(struct reader *reader, struct term *term, int depth)
{
	struct term suffix = { TERM_WORD };

	term->kind = TERM_LIST;
	if (!take_items(reader, term, *reader->at++ == '(' ? ')' : ']', depth))
		return false;
	take_word(reader, &suffix);
	term->type = *suffix.text ? suffix.text + (*suffix.text == ':') : NULL;
	return true;
}

static struct term *take_term(struct reader *reader, int depth)
{
	struct term *term = arena_new(reader->arena, struct term, 1);
	bool is_taken = true;

	term->text = "";
	if (peek(reader) == '[' || peek(reader) == '(') {
		is_taken = take_list(reader, term, depth);
	} else if (ends_word(peek(reader))) {
		is_taken = expected(reader, "a value");
	} else {
		take_word(reader, term);
		split_type(reader, term);
	}
	if (is_taken && term->kind != TERM_LIST && take(reader, '(')) {
		term->kind = TERM_CALL;
		is_taken = take_items(reader, term, ')', depth);
	}
	if (is_taken && term->type && !dtype_from_name(term->type))
		is_taken = fail(reader->err, "`%s` is not a type", term->type);
	return is_taken ? term : NULL;
}

static bool take_names(struct reader *reader, struct assignment *assignment)
{
	assignment->names = arena_new(reader->arena, const char *, strlen(reader->at) + 1);
	do {
		struct term name = { TERM_WORD };

		peek(reader);
		take_word(reader, &name);
		if (!*name.text)
			return expected(reader, "a name");
		if (term_is_literal(&name) || term_is_none(&name) || strchr("%@-", *name.text))
			return fail(reader->err, "`%s` cannot be the name of a value", name.text);
		for (unsigned i = 0; i < assignment->n_names; i++)
			if (!strcmp(assignment->names[i], name.text) && strcmp(name.text, "_") != 0)
				return fail(reader->err, "%s is named twice", name.text);
		assignment->names[assignment->n_names++] = name.text;
	} while (take(reader, ','));
	return take(reader, '=') || fail(reader->err, "expected " FORM);
}

bool assignment_parse(const char *text, struct arena *arena, struct assignment *assignment,
		      GError **err)
{
	struct reader reader = { text, arena, err };

	*assignment = (struct assignment){ 0 };
	if (!take_names(&reader, assignment))
		return false;
	peek(&reader);
	assignment->text = reader.at;
	return (assignment->term = take_term(&reader, 0)) &&
	       (!peek(&reader) || expected(&reader, "the end of the command"));
}

bool term_is_integer(const struct term *term)
{
	return term->kind == TERM_WORD &&
	       g_ascii_string_to_signed(term->text, 10, INT64_MIN, INT64_MAX, NULL, NULL);
}

bool term_is_number(const struct term *term)
{
	char *end;

	g_ascii_strtod(term->text, &end);
	return term->kind == TERM_WORD && *term->text && !*end;
}

bool term_is_bool(const struct term *term)
{
	return term->kind == TERM_WORD && (!g_ascii_strcasecmp(term->text, "true") ||
					   !g_ascii_strcasecmp(term->text, "false"));
}

bool term_is_none(const struct term *term)
{
	return term->kind == TERM_WORD && !strcmp(term->text, "None");
}

bool term_is_all(const struct term *term, bool (*test)(const struct term *term))
{
	if (term->kind != TERM_LIST)
		return test(term);
	for_each_term (item, term)
		if (!term_is_all(item, test))
			return false;
	return true;
}

static bool is_scalar(const struct term *term)
{
	return term_is_number(term) || term_is_bool(term);
}

bool term_is_literal(const struct term *term)
{
	return term_is_all(term, is_scalar);
}

static void append_term(GString *text, const struct term *term)
{
	g_string_append(text, term->text);
	if (term->kind >= TERM_LIST) {
		g_string_append_c(text, term->kind == TERM_LIST ? '[' : '(');
		for_each_term (item, term)
			append_term(g_string_append(text, item == term->first ? "" : ", "), item);
		g_string_append_c(text, term->kind == TERM_LIST ? ']' : ')');
	}
	if (term->type)
		g_string_append_printf(text, ":%s", term->type);
}

char *term_text(const struct term *term)
{
	GString *text = g_string_new(NULL);

	append_term(text, term);
	return g_string_free(text, false);
}
