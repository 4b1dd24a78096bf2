/* One entry describes a command. Parsing, completion and `help` all read it. */
#pragma once

#include "ir/graph/selection.h"
#include "repl/parse.h"
#include "repl/repl.h"

/* What an argument is completed from. */
enum arg_kind {
	ARG_WORD,
	ARG_CHOICE, /* one of `choices`, which is also checked */
	ARG_FILE,
	ARG_SELECTOR,
	ARG_OPERAND, /* a selector, or a name that `let` has given */
	ARG_SCOPE,
	ARG_OPS, /* with commas between them */
	ARG_INPUT,
	ARG_SYMBOL,
	ARG_COMMAND,
};

struct param {
	const char *name;
	enum arg_kind kind;
	bool optional, repeats;
	const char *choices; /* as "bfs|dfs|topo" */
	/* For words that no kind describes: appends those that may follow the earlier words. */
	void (*complete)(struct repl *repl, const GPtrArray *earlier, GPtrArray *words);
};

struct flag {
	const char *name; /* without the dashes */
	char letter;
	struct param value; /* nameless if the flag takes none */
	const char *summary;
};

enum {
	MAX_PARAMS = 4,
	MAX_FLAGS = 8,
};

struct args {
	const struct command *command;
	const struct statement *statement;
	GPtrArray *words;              /* const struct token: what is left without the flags */
	struct token flags[MAX_FLAGS]; /* with no text unless the flag is given */
};

enum command_trait {
	CMD_NEEDS_GRAPH = 1 << 0,
	CMD_EDITS_GRAPH = 1 << 1, /* its edits are one entry of the history, or are rolled back */
	CMD_TAKES_ANY_WORD = 1 << 2, /* a word with a dash is no flag, unless it is its own */
	CMD_TAKES_LETS = 1 << 3,     /* it needs no graph once `let` has named something */
};

/*
 * `run` writes its answer to `repl->out`. For a negative verdict it writes the answer first and
 * then fails. It fails without an error only if the failure has been reported already.
 */
struct command {
	const char *name, *topic, *summary;
	const char *details, *example; /* for `help NAME` */
	struct param params[MAX_PARAMS];
	struct flag flags[MAX_FLAGS];
	unsigned traits;
	bool (*run)(struct repl *repl, const struct args *args, GError **err);
};

#define for_each_flag(each, command)                                                               \
	for (const struct flag *each = (command)->flags;                                           \
	     each < (command)->flags + MAX_FLAGS && each->name; each++)

#define COMMAND(name) extern const struct command cmd_##name;
#include "repl/commands/all.def"
#undef COMMAND

/* Ends with NULL. */
extern const struct command *const commands[];

const struct command *command_find(const char *name, bool allow_prefix, GError **err);
/* NULL unless the word, which may go on with =VALUE, names one of the command's flags. */
const struct flag *command_flag(const struct command *command, const char *word);
/* The parameter that takes this argument; NULL past the last. */
const struct param *command_param(const struct command *command, guint index);
/* walk bfs|dfs|topo [--reverse] [FROM...] */
char *command_usage(const struct command *command);

/* Sorts the statement's words after the first. The result borrows from it; free `args->words`. */
bool args_parse(struct args *args, const struct statement *statement, GError **err);

static inline guint args_count(const struct args *args)
{
	return args->words->len;
}

/* NULL past the last. */
const char *args_word(const struct args *args, guint index);
/* The command as it was typed, but for quotes. Free it. */
char *args_text(const struct args *args);
/* With ~ expanded. Free it. */
char *args_path(const struct args *args, guint index);
/* NULL if the flag is not given; an empty string for one that takes no value. */
const char *args_flag(const struct args *args, const char *name);
/* The values of a flag that may repeat. Free the array. */
GPtrArray *args_flag_all(const struct args *args, const char *name);
char *args_flag_path(const struct args *args, const char *name);

/* A whole number from `min` up; `what` names it in the error. */
bool parse_count(const char *text, const char *what, uint64_t min, uint64_t *count, GError **err);
/* The place of the word among choices such as "on|off"; -1 and an error if it is none of them. */
int parse_choice(const char *word, const char *choices, GError **err);
/* The GPU's index, or -1 for the CPU. */
bool parse_device(const char *word, int *cuda, GError **err);

/* The union of the selectors from `from` up to `to`; everything if there are none. */
struct selection *args_select(struct repl *repl, const struct args *args, guint from, guint to,
			      GError **err);
/* The same, but refuses a selection that is empty. */
struct selection *args_select_some(struct repl *repl, const struct args *args, guint from, guint to,
				   GError **err);
