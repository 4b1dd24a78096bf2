#include "views/table.h"

#include "ir/graph/arena.h"
#include "views/words.h"

enum {
	BATCH_ROWS = 4096,
	GAP = 2,
	WIDEST_COLUMN = 56,
	NARROWEST_COLUMN = 8,
	NARROWEST_CUT = 12,
	NARROWEST_NAME = 20,
	WIDEST_REMARK = 12, /* after the figures, for which room is made too */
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
	guint figures_end; /* after the last column that is aligned right */
	int margin;
	int *widths;
	GArray *cells;
	struct arena texts;
};

struct table *table_new(struct out *out, const char *alignments)
{
	struct table *table = g_new(struct table, 1);
	guint n_columns = strlen(alignments);
	const char *figure = strrchr(alignments, 'r');

	*table = (struct table){ out,
				 alignments,
				 n_columns,
				 figure ? figure + 1 - alignments : 0,
				 out->column,
				 g_new0(int, n_columns),
				 g_array_new(false, false, sizeof(struct cell)) };
	return table;
}

static void write_cut(struct out *out, const struct cell *cell, int place)
{
	int room = out->width - place, head = room - (int)strlen("...");

	if (head < NARROWEST_CUT)
		return;
	g_autofree char *text = text_shorten(cell->text, room, head, "...");

	out_pad(out, place);
	out_text(out, cell->style, text);
}

static void write_row(const struct table *table, const struct cell *row)
{
	struct out *out = table->out;
	int start = table->margin;

	for (guint i = 0; i < table->n_columns; i++) {
		int own =
			start + (table->alignments[i] == 'r' ? table->widths[i] - row[i].width : 0);
		int earliest = out->column > table->margin ? out->column + GAP : 0;
		int latest = out->is_terminal ? out->width - row[i].width : G_MAXINT;
		int place = MAX(own, earliest);
		bool keeps_column = out->is_terminal && i < table->figures_end;

		start += table->widths[i] ? table->widths[i] + GAP : 0;
		if (!row[i].width)
			continue;
		if (table->alignments[i] == 'c' && earliest > latest) {
			write_cut(out, &row[i], earliest);
			break;
		}
		/* A cell that would pass the edge moves left if it can, and otherwise down. */
		if (earliest && (earliest > latest || (keeps_column && earliest > own))) {
			out_newline(out);
			place = MAX(keeps_column && own > latest ? 0 : MIN(own, latest),
				    table->margin + GAP);
		} else if (earliest) {
			place = MIN(place, latest);
		}
		out_pad(out, place);
		out_text(out, row[i].style, row[i].text);
	}
	out_newline(out);
}

static struct cell *cell_at(const struct table *table, guint index)
{
	return &g_array_index(table->cells, struct cell, index);
}

/* A wider cell runs past its column, so that a few long names do not stretch every row. */
static int column_limit(const struct table *table, guint column)
{
	const struct out *out = table->out;

	if (!out->is_terminal)
		return WIDEST_COLUMN;
	return column < table->figures_end ? out->width
					   : MAX(out->width - WIDEST_COLUMN, WIDEST_COLUMN);
}

static int widest_within(const struct table *table, guint column, int limit)
{
	int widest = 0;

	for (guint i = column; i < table->cells->len; i += table->n_columns)
		if (cell_at(table, i)->width <= limit)
			widest = MAX(widest, cell_at(table, i)->width);
	return widest;
}

/* A name that has to be shortened anyway makes room for the rest of its row. */
static void shorten_names(struct table *table, guint column, int start)
{
	int line = table->out->width - table->margin - GAP;

	for (guint i = 0; i + table->n_columns <= table->cells->len; i += table->n_columns) {
		struct cell *row = cell_at(table, i);
		int room = table->out->width - start;

		if (row[column].width <= line)
			continue;
		for (guint k = column + 1; k < table->n_columns; k++)
			if (row[k].width && table->alignments[k] != 'c')
				room -= GAP + row[k].width;
		g_autofree char *end = text_shorten(
			row[column].text, CLAMP(room, NARROWEST_NAME, WIDEST_COLUMN), 0, "...");

		row[column].text = arena_strdup(&table->texts, end);
		row[column].width = text_width(end);
	}
}

/* The width, up to the present one, at which the next column lines up in the most rows. */
static int tidiest_width(const struct table *table, guint column, int start)
{
	int best = table->widths[column], most = 0;

	for (int width = best; width > 0; width--) {
		int room = table->out->width - start - width - GAP, count = 0;

		for (guint i = column; i + 1 < table->cells->len; i += table->n_columns)
			count += cell_at(table, i)->width <= width &&
				 cell_at(table, i + 1)->width <= room;
		if (count > most) {
			most = count;
			best = width;
		}
	}
	return best;
}

static int excess_of_figures(const struct table *table)
{
	int end = table->margin - GAP;

	for (guint i = 0; i < table->n_columns; i++)
		if (table->widths[i] &&
		    (i < table->figures_end || table->widths[i] <= WIDEST_REMARK))
			end += GAP + table->widths[i];
	return end - table->out->width;
}

/* Figures are read down their columns, so the text before them gives way. */
static void fit_figures(struct table *table)
{
	for (guint i = 0; i < table->figures_end; i++) {
		int limit = MAX(table->widths[i] - excess_of_figures(table), NARROWEST_COLUMN);

		if (table->alignments[i] != 'r' && limit < table->widths[i])
			table->widths[i] = widest_within(table, i, limit);
	}
}

static void write_batch(struct table *table)
{
	const struct out *out = table->out;
	int start = table->margin;

	for (guint i = 0; i < table->n_columns; i++) {
		bool gives_way = out->is_terminal && table->alignments[i] == 'n';

		if (gives_way)
			shorten_names(table, i, start);
		int widest = widest_within(table, i, column_limit(table, i));

		table->widths[i] = MAX(table->widths[i], widest);
		if (gives_way)
			table->widths[i] = tidiest_width(table, i, start);
		start += table->widths[i] ? table->widths[i] + GAP : 0;
	}
	if (out->is_terminal)
		fit_figures(table);
	for (guint i = 0; i + table->n_columns <= table->cells->len; i += table->n_columns)
		write_row(table, cell_at(table, i));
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
