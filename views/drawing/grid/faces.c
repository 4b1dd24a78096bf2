#include "views/drawing/grid/faces.h"

enum {
	LEAST_COLUMNS = 8,
	BRIEF_COLUMNS = 24,
	TITLE_COLUMNS = 40,
	LINE_COLUMNS = 60,
};

struct writer {
	struct arena *arena;
	bool unicode;
	struct face face;
	int x;
};

static bool is_combining(gunichar c)
{
	return g_unichar_iszerowidth(c);
}

size_t glyph_size(const char *text)
{
	const char *end = g_utf8_next_char(text);

	while (*end && is_combining(g_utf8_get_char(end)))
		end = g_utf8_next_char(end);
	return end - text;
}

int glyph_width(const char *text)
{
	return 1 + g_unichar_iswide(g_utf8_get_char(text));
}

/* Terminals differ on these, or they could be taken for a part of the drawing. */
static bool is_doubtful(gunichar c)
{
	static const gunichar ranges[][2] = {
		{ 0x0590, 0x08ff },   /* written from right to left */
		{ 0x1100, 0x11ff },   /* parts of Hangul syllables */
		{ 0x2500, 0x25ff },   /* lines and arrowheads */
		{ 0xfe00, 0xfe0f },   /* variation selectors */
		{ 0x1f1e6, 0x1f1ff }, /* halves of flags */
		{ 0x1f3fb, 0x1f3ff }, /* skin tones */
	};

	for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++)
		if (c >= ranges[i][0] && c <= ranges[i][1])
			return true;
	return !g_unichar_isprint(c) || g_unichar_type(c) == G_UNICODE_SPACING_MARK;
}

static GString *make_safe(const char *text, bool unicode)
{
	GString *safe = g_string_new(NULL);
	size_t in_cell = 0; /* bytes so far, or 0 if a mark has nothing to combine with */

	for (; *text; text = g_utf8_next_char(text)) {
		gunichar c = g_utf8_get_char(text);
		size_t size = g_utf8_next_char(text) - text;
		bool fits = !is_combining(c) ||
			    (in_cell && in_cell + size < sizeof((struct cell){ 0 }.text));

		if (c < 0x80 || (unicode && fits && !is_doubtful(c))) {
			g_string_append_len(safe, text, size);
			in_cell = size + (is_combining(c) ? in_cell : 0);
			continue;
		}
		in_cell = 0;
		if (c == 0x2026)
			g_string_append(safe, "...");
		else
			g_string_append_printf(safe, c > 0xffff ? "\\U%08x" : "\\u%04x", c);
	}
	return safe;
}

static int measure(const char *text)
{
	int width = 0;

	for (; *text; text += glyph_size(text))
		width += glyph_width(text);
	return width;
}

/* Names differ most at their ends, so the cut is near the start. */
static void shorten(GString *text, int columns, bool unicode)
{
	const char *ellipsis = unicode ? "…" : "...", *from = text->str, *to;
	int excess = measure(text->str) - columns;

	if (excess <= 0)
		return;
	for (int kept = 0; kept < columns / 4; from += glyph_size(from))
		kept += glyph_width(from);
	excess += measure(ellipsis);
	for (to = from; excess > 0; to += glyph_size(to))
		excess -= glyph_width(to);
	gssize place = from - text->str;

	g_string_insert(g_string_erase(text, place, to - from), place, ellipsis);
}

/* Goes on in the present row, after a space. */
static void add(struct writer *writer, enum ink ink, const char *text, int columns)
{
	if (!text || !*text)
		return;
	g_autoptr(GString) safe = make_safe(text, writer->unicode);
	struct phrase *phrase = arena_new(writer->arena, struct phrase, 1);

	shorten(safe, columns, writer->unicode);
	writer->face.height += !writer->x;
	*phrase = (struct phrase){ writer->x, writer->face.height - 1, ink,
				   arena_strdup(writer->arena, safe->str), writer->face.phrases };
	writer->face.phrases = phrase;
	writer->face.width = MAX(writer->face.width, writer->x + measure(safe->str));
	writer->x += measure(safe->str) + 1;
}

static void add_row(struct writer *writer, enum ink ink, const char *text)
{
	writer->x = 0;
	add(writer, ink, text, LINE_COLUMNS);
}

static enum ink ink_of(enum line_role role)
{
	static const enum ink inks[] = {
		[LINE_TITLE] = INK_TITLE,     [LINE_NAME] = INK_NAME,
		[LINE_DETAIL] = INK_DETAIL,   [LINE_CONSTANT] = INK_CONSTANT,
		[LINE_WARNING] = INK_WARNING,
	};

	return inks[role];
}

bool box_is_outlined(const struct box *box, enum detail detail)
{
	const struct line *second = box->lines->next;

	if (box_is_terminal(box) && !(second && second->next))
		return detail == DETAIL_FULL && !box_is_stub(box);
	return detail >= DETAIL_NORMAL;
}

enum mark box_mark(const struct box *box)
{
	return box->marks ? g_bit_nth_lsf(box->marks, -1) : MARK_NONE;
}

/* With these, marks can be told apart without colour. */
static void add_marks(struct writer *writer, unsigned marks)
{
	static const char signs[MARK_COUNT] = { ' ', '+', '~', '-', '*' };
	char text[MARK_COUNT] = { 0 }, *end = text;

	for (enum mark mark = MARK_ADDED; mark < MARK_COUNT; mark++)
		if (marks & MARK_BIT(mark))
			*end++ = signs[mark];
	add(writer, INK_MARK, text, MARK_COUNT);
}

static void add_op(struct writer *writer, const struct box *box, enum detail detail)
{
	char id[16];

	g_snprintf(id, sizeof(id), "@%u", box->node->id);
	add(writer, INK_TITLE, box->lines->text, TITLE_COLUMNS);
	add(writer, INK_NAME, id, sizeof(id));
	if (detail >= DETAIL_NORMAL)
		add(writer, INK_NAME, box->brief,
		    detail == DETAIL_FULL ? TITLE_COLUMNS : BRIEF_COLUMNS);
}

static void add_terminal(struct writer *writer, const struct box *box, enum detail detail)
{
	const struct line *name = box->lines, *role = name->next;
	int columns = detail == DETAIL_FULL ? TITLE_COLUMNS : BRIEF_COLUMNS;

	if (box->count > 1) {
		add(writer, box_is_stub(box) ? INK_NAME : INK_TITLE, name->text, TITLE_COLUMNS);
		return;
	}
	if (role)
		add(writer, ink_of(role->role), role->text, LINE_COLUMNS);
	if (!role || !box_is_stub(box))
		add(writer, INK_TITLE, name->text, columns);
}

struct face box_face(struct arena *arena, const struct box *box, struct canvas_look look)
{
	struct writer writer = { arena, look.unicode };
	const struct line *second = box->lines->next;

	add_marks(&writer, box->marks);
	if (box->kind == BOX_OP) {
		add_op(&writer, box, look.detail);
	} else if (box->kind == BOX_FOLD) {
		add(&writer, INK_TITLE, box->lines->text, LINE_COLUMNS);
		add(&writer, INK_NAME,
		    look.detail > DETAIL_BARE ? arena_printf(arena, "(%s)", second->text) : NULL,
		    TITLE_COLUMNS);
	} else {
		add_terminal(&writer, box, look.detail);
	}
	if (!second || !box_is_outlined(box, look.detail))
		return writer.face;
	for (const struct line *line = second->next; line; line = line->next)
		if (look.detail == DETAIL_FULL || line->role == LINE_WARNING ||
		    box_is_terminal(box))
			add_row(&writer, ink_of(line->role), line->text);
	return writer.face;
}

struct face edge_face(struct arena *arena, const struct edge *edge, struct canvas_look look)
{
	struct writer writer = { arena, look.unicode };
	enum ink ink = edge->is_unknown ? INK_WARNING : INK_SHAPE;

	if (edge->n_values > 1)
		add_row(&writer, INK_NAME, arena_printf(arena, "%u values", edge->n_values));
	else if (look.detail == DETAIL_LOW)
		add(&writer, ink, edge->sizes, LINE_COLUMNS);
	else if (look.detail > DETAIL_LOW && edge->type)
		add_row(&writer, ink, edge->type);
	else if (look.detail > DETAIL_LOW)
		for (const struct line *line = edge->lines; line; line = line->next)
			add_row(&writer, ink, line->text);
	return writer.face;
}

struct face text_face(struct arena *arena, const char *text, enum ink ink, bool unicode)
{
	struct writer writer = { arena, unicode };

	add(&writer, ink, text, TITLE_COLUMNS);
	return writer.face;
}

struct face face_within(struct arena *arena, struct face face, int columns, bool unicode)
{
	struct writer writer = { arena, unicode };

	if (!face.width || face.width <= columns)
		return face;
	if (columns >= LEAST_COLUMNS)
		add(&writer, face.phrases->ink, face.phrases->text, columns);
	return writer.face;
}
