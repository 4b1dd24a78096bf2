/*
 * Where a command's answer goes, as text or as one line of JSON. Everything written here is
 * escaped, so no name from a model can steer the terminal.
 */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

enum style {
	STYLE_PLAIN,
	STYLE_FAINT, /* ids, labels, asides */
	STYLE_BOLD,
	STYLE_OP,
	STYLE_TYPE,
	STYLE_GOOD,
	STYLE_REMOVED,
	STYLE_WARNING,
	STYLE_ERROR,
};

struct out {
	FILE *stream;
	bool json, colour;
	bool unicode;     /* whether bars and the like may go beyond ASCII */
	bool is_terminal; /* then a table's long rows are broken; elsewhere a row is a line */
	int width;        /* to wrap at */
	int column;
	bool used; /* a whole line has been written */
};

/* Whether nobody is reading any more, after Ctrl-C or a closed pipe. Long listings poll it. */
bool out_stopped(const struct out *out);

void out_text(struct out *out, enum style style, const char *text);
/* In the colour of an SGR code such as "1;34"; NULL is none. */
void out_coloured(struct out *out, const char *code, const char *text);
void out_printf(struct out *out, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
void out_newline(struct out *out);
/* Plain text and a newline. */
void out_line(struct out *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Spaces up to the column, if it lies ahead. */
void out_pad(struct out *out, int column);
/* A faint label, then spaces up to the column and at least one. */
void out_label(struct out *out, const char *label, int column);
/* Text that is broken at spaces to fit the width; further lines start at the present column. */
void out_wrapped(struct out *out, enum style style, const char *text);
/* A label, which may be empty, then wrapped text from the column on, and a newline. */
void out_field(struct out *out, const char *label, int column, enum style style, const char *text);

/* Writes the object as the command's answer, and takes it. */
void out_json(struct out *out, json_t *answer);
/* The same, with one more key for a list that is made and written item by item. */
void out_json_list(struct out *out, json_t *answer, const char *key, const GPtrArray *items,
		   json_t *(*convert)(const void *item, void *data), void *data);
/* A string from any bytes; null for NULL. */
json_t *json_text(const char *text);
json_t *json_texts(const GPtrArray *texts);
/* As json_object_set_new, for a key of any bytes. */
void json_set_named(json_t *object, const char *key, json_t *value);
