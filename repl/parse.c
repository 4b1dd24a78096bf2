#include "repl/parse.h"

#include "ir/graph/error.h"

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

enum {
	MAX_BRACKET_DEPTH = 256
};

struct parser {
	const char *line, *at;
	GHashTable
		*variables; /* NULL while completing: then nothing is expanded and nothing fails */
	GError **err;
};

bool is_variable_name(const char *name)
{
	return *name && !g_ascii_isdigit(*name) && !name[strspn(name, NAME_CHARACTERS)];
}

char *token_path(const struct token *token)
{
	const char *text = token->text;

	if (!token->quoted && text[0] == '~' && (!text[1] || text[1] == '/'))
		return g_strconcat(g_get_home_dir(), text + 1, NULL);
	return g_strdup(text);
}

static void token_clear(gpointer token)
{
	g_free(((struct token *)token)->text);
	g_free(((struct token *)token)->typed);
}

void statement_free(struct statement *statement)
{
	g_array_unref(statement->words);
	token_clear(&statement->target);
	g_free(statement->shell);
	g_free(statement);
}

/* $NAME or ${NAME}. Any other dollar sign is an ordinary character. */
static bool take_dollar(struct parser *parser, GString *word)
{
	bool braced = parser->at[1] == '{';
	const char *start = parser->at + 1 + braced;
	g_autofree char *name = g_strndup(start, strspn(start, NAME_CHARACTERS));

	if (!parser->variables || !is_variable_name(name) ||
	    (braced && start[strlen(name)] != '}')) {
		g_string_append_c(word, *parser->at++);
		return true;
	}
	const char *value = g_hash_table_lookup(parser->variables, name);

	if (!value)
		return fail(parser->err,
			    "$%s is not defined; give -D %s=VALUE, or put single quotes around it",
			    name, name);
	g_string_append(word, value);
	parser->at = start + strlen(name) + braced;
	return true;
}

static bool take_quoted(struct parser *parser, GString *word)
{
	char quote = *parser->at++;

	while (*parser->at != quote) {
		if (!*parser->at)
			return !parser->variables ||
			       fail(parser->err, "the quote %c is not closed", quote);
		if (quote == '"' && *parser->at == '$') {
			if (!take_dollar(parser, word))
				return false;
			continue;
		}
		if (quote == '"' && *parser->at == '\\' && parser->at[1] &&
		    strchr("\"\\$", parser->at[1]))
			parser->at++;
		g_string_append_c(word, *parser->at++);
	}
	parser->at++;
	return true;
}

static bool ends_word(char c)
{
	return !c || g_ascii_isspace(c) || strchr(";>|", c);
}

/* A shape such as [1, 3, 224, 224] is one word, spaces and all. Gives where its bracket closes. */
static const char *closing_bracket(const char *at)
{
	int depth = 0;

	for (; *at && !strchr(";>|#'\"", *at) && depth <= MAX_BRACKET_DEPTH; at++) {
		depth += (*at == '[' || *at == '(') - (*at == ']' || *at == ')');
		if (!depth)
			return at;
	}
	return NULL;
}

static void append_typed(GString *typed, const char *piece, bool is_quoted)
{
	g_string_append(typed, is_quoted ? "\"" : "");
	for (; *piece; piece++)
		g_string_append_c(g_string_append(typed, strchr("\"\\", *piece) ? "\\" : ""),
				  *piece);
	g_string_append(typed, is_quoted ? "\"" : "");
}

static bool take_word(struct parser *parser, struct token *token)
{
	g_autoptr(GString) word = g_string_new(NULL), typed = g_string_new(NULL);
	const char *bracket_end = parser->at;

	*token = (struct token){ .from = parser->at - parser->line,
				 .quoted = *parser->at && strchr("'\"\\", *parser->at) };
	while (parser->at < bracket_end || !ends_word(*parser->at)) {
		size_t length = word->len;
		char c = *parser->at;
		bool opens = (c == '[' || c == '(') && parser->at >= bracket_end;
		const char *closing = opens ? closing_bracket(parser->at) : NULL;

		bracket_end = closing ? closing : bracket_end;
		if (c == '\'' || c == '"' || c == '$') {
			if (!(c == '$' ? take_dollar : take_quoted)(parser, word))
				return false;
		} else {
			parser->at += c == '\\' && parser->at[1];
			g_string_append_c(word, *parser->at++);
		}
		append_typed(typed, word->str + length, strchr("'\"\\", c));
	}
	token->typed = g_string_free(g_steal_pointer(&typed), false);
	token->text = g_string_free(g_steal_pointer(&word), false);
	return true;
}

/* Text for the shell goes as it is typed, up to a semicolon that is not quoted. */
static char *take_shell_text(struct parser *parser)
{
	const char *start = parser->at;
	char quote = 0;

	for (; *parser->at && (quote || *parser->at != ';'); parser->at++) {
		char c = *parser->at;

		if (c == '\\' && quote != '\'' && parser->at[1])
			parser->at++;
		else if (c == quote || (!quote && (c == '\'' || c == '"')))
			quote = quote ? 0 : c;
		else if (c == '#' && !quote && g_ascii_isspace(parser->at[-1]))
			break;
	}
	return g_strstrip(g_strndup(start, parser->at - start));
}

static void skip_spaces(struct parser *parser)
{
	while (g_ascii_isspace(*parser->at))
		parser->at++;
}

static bool take_redirection(struct parser *parser, struct statement *statement)
{
	bool piped = *parser->at++ == '|', appends = !piped && *parser->at == '>';

	if (statement->redirection && parser->variables)
		return fail(parser->err, "the output is redirected twice");
	token_clear(&statement->target);
	statement->target = (struct token){ 0 };
	statement->redirection = piped ? TO_PIPE : appends ? TO_END_OF_FILE : TO_FILE;
	parser->at += appends;
	skip_spaces(parser);
	if (piped)
		statement->target.text = take_shell_text(parser);
	else if (!take_word(parser, &statement->target))
		return false;
	if (!parser->variables || (*statement->target.text && statement->words->len))
		return true;
	if (!statement->words->len)
		return fail(parser->err, "there is no command before the %c", piped ? '|' : '>');
	return fail(parser->err, piped ? "| needs a command after it" : "> needs a file after it");
}

static struct statement *take_statement(struct parser *parser)
{
	struct statement *statement = g_new0(struct statement, 1);

	statement->words = g_array_new(false, false, sizeof(struct token));
	g_array_set_clear_func(statement->words, token_clear);
	skip_spaces(parser);
	if (*parser->at == '!') {
		parser->at++;
		statement->shell = take_shell_text(parser);
	}
	for (; *parser->at && *parser->at != ';'; skip_spaces(parser)) {
		struct token word;
		bool redirects = *parser->at == '>' || *parser->at == '|';

		if (*parser->at == '#') {
			parser->at += strlen(parser->at);
		} else if (redirects ? !take_redirection(parser, statement)
				     : !take_word(parser, &word)) {
			statement_free(statement);
			return NULL;
		} else if (!redirects) {
			g_array_append_val(statement->words, word);
		}
	}
	return statement;
}

GPtrArray *parse_line(const char *line, GHashTable *variables, GError **err)
{
	g_autoptr(GPtrArray) statements =
		g_ptr_array_new_with_free_func((GDestroyNotify)statement_free);
	struct parser parser = { line, line, variables, err };

	do {
		struct statement *statement = take_statement(&parser);

		if (!statement)
			return NULL;
		if (statement->words->len || statement->shell)
			g_ptr_array_add(statements, statement);
		else
			statement_free(statement);
	} while (*parser.at++);
	return g_steal_pointer(&statements);
}

struct statement *parse_partial(const char *line)
{
	/* One more character makes sure that the word at the cursor exists. */
	g_autofree char *longer = g_strconcat(line, "x", NULL);
	struct parser parser = { longer, longer };
	struct statement *statement = take_statement(&parser);

	while (*parser.at++) {
		statement_free(statement);
		statement = take_statement(&parser);
	}
	GArray *words = statement->words;
	char *last = words->len ? g_array_index(words, struct token, words->len - 1).text : NULL;

	if (statement->redirection)
		last = statement->target.text;
	if (last && *last)
		last[strlen(last) - 1] = '\0';
	return statement;
}
