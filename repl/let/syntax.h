/* What follows `let`: y, i = TopK(Relu(x.npy), [2], axis=-1) */
#pragma once

#include "ir/graph/arena.h"

#include <stdbool.h>

enum term_kind {
	TERM_WORD, /* a name, a number, a file */
	TERM_QUOTED,
	TERM_LIST,
	TERM_CALL,
};

struct term {
	enum term_kind kind;
	const char *text;    /* without quotes or `type`; of a call, its op */
	const char *keyword; /* that it is given under, or NULL */
	const char *type;    /* written after a number or a list, or NULL */
	struct term *first;  /* of the items or the arguments */
	struct term *next;
	unsigned count;
	bool starts_quoted;  /* then a leading ~ is no home folder */
	struct datum *datum; /* once it has been worked out */
};

#define for_each_term(each, holder)                                                                \
	for (struct term *each = (holder)->first; each; each = each->next)

struct assignment {
	const char **names;
	unsigned n_names;
	struct term *term;
	const char *text; /* of the term */
};

/* `text` has the quotes of a token's `typed`. */
bool assignment_parse(const char *text, struct arena *arena, struct assignment *assignment,
		      GError **err);

bool term_is_integer(const struct term *term);
/* An integer is one too, but a bool is not. */
bool term_is_number(const struct term *term);
bool term_is_bool(const struct term *term);
bool term_is_none(const struct term *term);
/* A number or a bool, or a list of nothing else at any depth. */
bool term_is_literal(const struct term *term);
/* Whether the test holds for all that lies within its lists. */
bool term_is_all(const struct term *term, bool (*test)(const struct term *term));
/* As typed.h reads it. Free it. */
char *term_text(const struct term *term);
