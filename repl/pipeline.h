/* Named lists of passes, and the words that stand for a plan: simplify, to-half keep=op:Softmax. */
#pragma once

#include "passes/driver.h"
#include "repl/repl.h"

struct pipeline {
	GStrv words; /* passes, pipelines and options */
	bool repeats;
	const char *summary; /* NULL for one of the user's */
};

/* From names to pipelines, with those that are built in. */
GHashTable *pipelines_new(void);
bool pipeline_define(struct repl *repl, const char *name, char *const *words, bool repeats,
		     GError **err);
/* The names in order; they are borrowed. Free the array. */
GPtrArray *pipeline_names(const struct repl *repl);

const struct pass *pass_find(const char *name);
/* For a command's parameter. */
void complete_pass(struct repl *repl, const GPtrArray *earlier, GPtrArray *words);

/* An array of struct option_value that frees what they hold. */
GArray *option_values_new(void);
/* With no `options` to fill, selectors are not evaluated, and no model is needed. */
struct plan *plan_parse(struct repl *repl, char *const *words, GArray *options, GError **err);
