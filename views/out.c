#include "views/out.h"

#include "ir/graph/error.h"
#include "views/json_line.h"
#include "views/words.h"

enum {
	JSON_FLAGS = JSON_ENSURE_ASCII | JSON_ENCODE_ANY
};

bool out_stopped(const struct out *out)
{
	return interrupted || ferror(out->stream);
}

void out_text(struct out *out, enum style style, const char *text)
{
	static const char *const codes[] = {
		[STYLE_FAINT] = "2",    [STYLE_BOLD] = "1",     [STYLE_OP] = "36",
		[STYLE_TYPE] = "33",    [STYLE_GOOD] = "32",    [STYLE_REMOVED] = "31",
		[STYLE_WARNING] = "35", [STYLE_ERROR] = "1;31",
	};

	out_coloured(out, codes[style], text);
}

void out_coloured(struct out *out, const char *code, const char *text)
{
	bool coloured = out->colour && code && *text;
	g_autofree char *escaped = text_is_plain(text) ? NULL : text_escape(text);

	if (interrupted)
		return;
	if (coloured)
		fprintf(out->stream, "\033[%sm", code);
	fputs(escaped ? escaped : text, out->stream);
	if (coloured)
		fputs("\033[0m", out->stream);
	out->column += text_width(text);
}

void out_printf(struct out *out, enum style style, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	out_text(out, style, text);
}

void out_newline(struct out *out)
{
	if (!interrupted || out->column)
		fputc('\n', out->stream);
	out->column = 0;
	out->used = true;
}

void out_line(struct out *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	out_text(out, STYLE_PLAIN, text);
	out_newline(out);
}

void out_pad(struct out *out, int column)
{
	for (; out->column < column && !interrupted; out->column++)
		fputc(' ', out->stream);
}

void out_label(struct out *out, const char *label, int column)
{
	out_text(out, STYLE_FAINT, label);
	out_pad(out, MAX(column, out->column + 1));
}

void out_wrapped(struct out *out, enum style style, const char *text)
{
	int margin = out->column;

	while (*text) {
		size_t gap = strspn(text, " ");
		g_autofree char *word = g_strndup(text + gap, strcspn(text + gap, " "));

		if (out->column > margin &&
		    out->column + (int)gap + text_width(word) > out->width) {
			out_newline(out);
			out_pad(out, margin);
		} else {
			out_pad(out, out->column + (int)gap);
		}
		out_text(out, style, word);
		text += gap + strlen(word);
	}
}

void out_field(struct out *out, const char *label, int column, enum style style, const char *text)
{
	out_label(out, label, column);
	out_wrapped(out, style, text);
	out_newline(out);
}

void out_json(struct out *out, json_t *answer)
{
	if (!interrupted) {
		json_dumpf(answer, out->stream, JSON_FLAGS);
		fputc('\n', out->stream);
		out->used = true;
	}
	json_decref(answer);
}

static int append_json(const char *piece, size_t size, void *text)
{
	g_string_append_len(text, piece, size);
	return 0;
}

/* The line is written only when whole, so that Ctrl-C never leaves half of one. */
void out_json_list(struct out *out, json_t *answer, const char *key, const GPtrArray *items,
		   json_t *(*convert)(const void *item, void *data), void *data)
{
	g_autoptr(GString) line = g_string_new("{");

	json_dump_callback(answer, append_json, line, JSON_FLAGS | JSON_EMBED);
	g_string_append_printf(line, "%s\"%s\": [", json_object_size(answer) ? ", " : "", key);
	json_decref(answer);
	for (guint i = 0; i < items->len && !interrupted; i++) {
		json_auto_t *item = convert(items->pdata[i], data);

		g_string_append(line, i ? ", " : "");
		json_dump_callback(item, append_json, line, JSON_FLAGS);
	}
	if (!interrupted)
		out_json_line(out, g_string_append(line, "]}"));
}

json_t *json_text(const char *text)
{
	g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

	return valid ? json_string_nocheck(valid) : json_null();
}

json_t *json_texts(const GPtrArray *texts)
{
	json_t *list = json_array();

	for (guint i = 0; i < texts->len; i++)
		json_array_append_new(list, json_text(texts->pdata[i]));
	return list;
}

void json_set_named(json_t *object, const char *key, json_t *value)
{
	g_autofree char *valid = g_utf8_make_valid(key, -1);

	json_object_set_new_nocheck(object, valid, value);
}

GString *json_item(GString *line)
{
	char last = line->str[line->len - 1];

	return last == '{' || last == '[' ? line
					  : g_string_append_c(g_string_append_c(line, ','), ' ');
}

GString *json_key(GString *line, const char *key)
{
	json_put_text(json_item(line), key);
	return g_string_append_c(g_string_append_c(line, ':'), ' ');
}

void json_put(GString *line, json_t *value)
{
	json_dump_callback(value, append_json, line, JSON_FLAGS);
	json_decref(value);
}

void json_put_text(GString *line, const char *text)
{
	if (text && text_is_plain(text) && !strpbrk(text, "\"\\"))
		g_string_append_c(g_string_append(g_string_append_c(line, '"'), text), '"');
	else
		json_put(line, json_text(text));
}

void json_put_count(GString *line, uint64_t count)
{
	char digits[sizeof("18446744073709551615")], *end = digits + sizeof(digits), *first = end;

	do
		*--first = (char)('0' + count % 10);
	while (count /= 10);
	g_string_append_len(line, first, end - first);
}

void out_json_line(struct out *out, GString *line)
{
	fputs(g_string_append_c(line, '\n')->str, out->stream);
	out->used = true;
}
