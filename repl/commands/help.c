/* The manual in brief, made from the command table. */
#include "repl/command.h"
#include "repl/selector.h"
#include "views/table.h"

enum {
	SUMMARY_COLUMN = 15,
	FLAG_SUMMARY_COLUMN = 24
};

static const char *const selectors[][2] = {
	{ "NAME  %12  @7", "a value or node by name; value 12; node 7" },
	{ "*attn*", "names that match; ? is any one character" },
	{ "op:Conv", "by op" },
	{ "scope:layer1.0", "by module scope, whole or just its end" },
	{ "dtype:float64", "by element type" },
	{ "is:PROPERTY", SELECTOR_PROPERTIES },
	{ "A..B  ..B  A..", "on a path from A to B; ancestors; descendants" },
	{ "X~2", "within two nodes of X" },
	{ "S T  S&T  not:S", "union; intersection; complement" },
};

static json_t *command_json(const struct command *command)
{
	g_autofree char *usage = command_usage(command);
	json_t *flags = json_array();

	for_each_flag (flag, command)
		json_array_append_new(flags, json_pack("{ss ss# ss}", "name", flag->name, "letter",
						       &flag->letter, flag->letter != 0, "summary",
						       flag->summary));
	return json_pack("{ss ss ss ss ss so}", "name", command->name, "summary", command->summary,
			 "topic", command->topic, "usage", usage, "example", command->example,
			 "flags", flags);
}

static void list_commands(struct out *out)
{
	for (int i = 0; commands[i]; i++) {
		if (!i || strcmp(commands[i]->topic, commands[i - 1]->topic) != 0) {
			out_text(out, STYLE_BOLD, commands[i]->topic);
			out_newline(out);
		}
		out_printf(out, STYLE_OP, "  %s", commands[i]->name);
		out_pad(out, SUMMARY_COLUMN);
		out_line(out, "%s", commands[i]->summary);
	}
	out_newline(out);
	out_line(out, "`help COMMAND` says more, and `help selectors` tells how to name things.");
}

/* A long one breaks only before a bracket. */
static void print_usage(struct out *out, const struct command *command)
{
	g_autofree char *usage = command_usage(command);
	g_auto(GStrv) parts = g_strsplit(usage, " [", -1);

	out_text(out, STYLE_BOLD, parts[0]);
	for (char **part = parts + 1; *part; part++) {
		if (out->column + (int)(strlen(" [") + strlen(*part)) > out->width) {
			out_newline(out);
			out_pad(out, (int)strlen(command->name));
		}
		out_printf(out, STYLE_BOLD, " [%s", *part);
	}
	out_newline(out);
}

static void describe(struct out *out, const struct command *command)
{
	print_usage(out, command);
	out_pad(out, 2);
	out_printf(out, STYLE_PLAIN, "%c%s.", g_ascii_toupper(*command->summary),
		   command->summary + 1);
	out_newline(out);
	g_auto(GStrv) lines = g_strsplit(command->details, "\n", -1);

	for (char **line = lines; *line; line++) {
		out_pad(out, 2);
		out_wrapped(out, STYLE_PLAIN, *line);
		out_newline(out);
	}
	for_each_flag (flag, command) {
		out_pad(out, 2);
		if (flag->letter)
			out_printf(out, STYLE_OP, "-%c, ", flag->letter);
		out_printf(out, STYLE_OP, "--%s %s", flag->name,
			   flag->value.name ? flag->value.name : "");
		if (out->column >= FLAG_SUMMARY_COLUMN)
			out_newline(out);
		out_pad(out, FLAG_SUMMARY_COLUMN);
		out_wrapped(out, STYLE_PLAIN, flag->summary);
		out_newline(out);
	}
	out_text(out, STYLE_FAINT, "  Example: ");
	out_line(out, "%s", command->example);
}

static void describe_selectors(struct out *out)
{
	json_auto_t *list = json_array();
	g_autoptr(Table) table = table_new(out, "ll");

	for (size_t i = 0; i < G_N_ELEMENTS(selectors); i++) {
		json_array_append_new(list, json_pack("{ss ss}", "form", selectors[i][0], "summary",
						      selectors[i][1]));
		if (!out->json) {
			table_text(table, STYLE_OP, selectors[i][0]);
			table_text(table, STYLE_PLAIN, selectors[i][1]);
		}
	}
	if (out->json)
		out_json(out, json_pack("{s[] sO}", "commands", "selectors", list));
}

static bool help_run(struct repl *repl, const struct args *args, GError **err)
{
	const char *name = args_word(args, 0);

	if (!g_strcmp0(name, "selectors")) {
		describe_selectors(repl->out);
		return true;
	}
	const struct command *one = name ? command_find(name, repl->at_prompt, err) : NULL;

	if (name && !one)
		return false;
	if (repl->out->json) {
		json_t *list = json_array();

		for (int i = 0; commands[i]; i++)
			if (!one || commands[i] == one)
				json_array_append_new(list, command_json(commands[i]));
		out_json(repl->out, json_pack("{so}", "commands", list));
	} else if (one) {
		describe(repl->out, one);
	} else {
		list_commands(repl->out);
	}
	return true;
}

static void complete_topic(struct repl *repl, const GPtrArray *earlier, GPtrArray *words)
{
	g_ptr_array_add(words, "selectors");
}

const struct command cmd_help = {
	.name = "help",
	.topic = "Files",
	.summary = "list the commands, or explain one",
	.details = "`help selectors` lists the ways to name nodes and values. The full manual is "
		   "nndb-commands(7).",
	.example = "help walk",
	.params = { { "COMMAND", ARG_COMMAND, .optional = true, .complete = complete_topic } },
	.run = help_run,
};
