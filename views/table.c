#include "views/table.h"

#include "ir/graph/arena.h"
#include "views/words.h"

enum {
	BATCH_ROWS = 4096,
	GAP = 2,
	/* A few very long names must not push every row's next column off the screen. */
	WIDEST_COLUMN = 56,
	NARROWEST_CUT = 12,
};

struct cell {
	const char *text;
	enum style style;
	int width;
};

struct table {
	struct out *out;
	const char *alignments;
	guint n_columns;
	int margin;
	int *widths;
	GArray *cells;
	struct arena texts;
};

struct table *table_new(struct out *out, const char *alignments)
{
	struct table *table = g_new(struct table, 1);
	guint n_columns = strlen(alignments);

	*table = (struct table){ out,
				 alignments,
				 n_columns,
				 out->column,
				 g_new0(int, n_columns),
				 g_array_new(false, false, sizeof(struct cell)) };
	return table;
}

static void write_cut(struct out *out, const struct cell *cell, int place)
{
	g_autofree char *text = text_escape(cell->text);
	char *end = text;
	int room = out->width - place - (int)strlen("...");

	if (room < NARROWEST_CUT)
		return;
	while (*end && (room -= g_unichar_iswide(g_utf8_get_char(end)) ? 2 : 1) >= 0)
		end = g_utf8_next_char(end);
	*end = '\0';
	out_pad(out, place);
	out_printf(out, cell->style, "%s...", text);
}

static void write_row(const struct table *table, const struct cell *row)
{
	struct out *out = table->out;
	int start = table->margin, hang = table->margin;

	for (guint i = 0; i < table->n_columns; i++) {
		int slack = table->alignments[i] == 'r' ? table->widths[i] - row[i].width : 0;
		int earliest = out->column > table->margin ? out->column + GAP : 0;
		int place = MAX(start + slack, earliest);
		int latest = out->width - row[i].width;

		if (table->alignments[i] == 'c' && out->is_terminal && earliest > latest) {
			if (row[i].width)
				write_cut(out, &row[i], earliest);
			break;
		}
		/* A cell that would pass the edge moves left if it can, and otherwise down. */
		if (row[i].width && out->is_terminal && earliest && place > latest) {
			place = earliest <= latest
					? latest
					: MAX(MIN(hang + GAP, latest), table->margin + GAP);
			if (earliest > latest)
				out_newline(out);
		}
		if (row[i].width) {
			out_pad(out, place);
			out_text(out, row[i].style, row[i].text);
			hang = place;
		}
		start += table->widths[i] ? table->widths[i] + GAP : 0;
	}
	out_newline(out);
}

static void write_batch(struct table *table)
{
	const struct cell *cells = (struct cell *)table->cells->data;

	for (guint i = 0; i < table->cells->len; i++) {
		int *width = &table->widths[i % table->n_columns];

		*width = MAX(*width, MIN(cells[i].width, WIDEST_COLUMN));
	}
	for (guint i = 0; i + table->n_columns <= table->cells->len; i += table->n_columns)
		write_row(table, cells + i);
	g_array_set_size(table->cells, 0);
	arena_reset(&table->texts);
}

void table_free(struct table *table)
{
	write_batch(table);
	arena_clear(&table->texts);
	g_array_unref(table->cells);
	g_free(table->widths);
	g_free(table);
}

void table_text(struct table *table, enum style style, const char *text)
{
	struct cell cell = { arena_strdup(&table->texts, text), style, text_width(text) };

	if (g_array_append_val(table->cells, cell)->len == BATCH_ROWS * table->n_columns)
		write_batch(table);
}

void table_printf(struct table *table, enum style style, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	table_text(table, style, text);
}

void table_ending(struct table *table, enum style style, const char *text, int room)
{
	enum {
		LEAST_ROOM = 20
	};
	const char *end = text + strlen(text);

	room = MAX(room, LEAST_ROOM);
	if (text_width(text) <= room) {
		table_text(table, style, text);
		return;
	}
	for (const char *earlier; (earlier = g_utf8_find_prev_char(text, end)) &&
				  text_width(earlier) + strlen("...") <= room;)
		end = earlier;
	table_printf(table, style, "...%s", end);
}
