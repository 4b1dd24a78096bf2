/* Splits a line into statements and words, much as a shell does. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum redirection {
	TO_SCREEN,
	TO_FILE,
	TO_END_OF_FILE,
	TO_PIPE,
};

struct token {
	char *text;
	bool quoted; /* then it is never a flag, and a leading ~ is no home folder */
	size_t from; /* its place in the line */
	/* Of a word: with double quotes around what was quoted, and \\ and \" in those. */
	char *typed;
};

struct statement {
	GArray *words; /* struct token */
	enum redirection redirection;
	struct token target; /* a file, or the shell command of a pipe */
	char *shell;         /* the text of a !COMMAND, which has no words */
};

/* An array of statements that frees them; NULL for a line that is malformed. */
GPtrArray *parse_line(const char *line, GHashTable *variables, GError **err);
/* The last statement of a line that is still being typed. Its last word may be empty. */
struct statement *parse_partial(const char *line);
void statement_free(struct statement *statement);

/* The token as a file name, with ~ expanded. Free it. */
char *token_path(const struct token *token);
bool is_variable_name(const char *name);
