#include "views/drawing/canvas.h"

#include "views/drawing/grid/dot.h"
#include "views/drawing/grid/paint.h"

static const struct cell blank = { " ", .box = -1, .edge = -1 };

bool canvas_can_draw(GError **err)
{
	return dot_is_installed(err);
}

struct canvas *canvas_new(const struct picture *picture, struct canvas_look look,
			  const int *columns)
{
	struct canvas *canvas = g_new0(struct canvas, 1);
	g_autoptr(GPtrArray) arrays =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	struct layout layout = { .arrays = arrays, .picture = picture, .look = look };

	canvas->picture = picture;
	canvas->boxes = g_new0(struct rect, picture->boxes->len);
	canvas->n_paths = picture->edges->len;
	canvas->paths = g_new(GArray *, canvas->n_paths);
	for (uint32_t i = 0; i < canvas->n_paths; i++)
		canvas->paths[i] = g_array_new(false, false, sizeof(struct point));
	if (!picture->boxes->len || !canvas_can_draw(NULL))
		return canvas;
	layout_layers(&layout, columns);
	layout_columns(&layout);
	layout_rows(&layout);
	canvas->width = layout.width;
	canvas->height = layout.height;
	canvas->cells = g_new(struct cell, (size_t)layout.width * layout.height);
	for (size_t i = 0; i < (size_t)layout.width * layout.height; i++)
		canvas->cells[i] = blank;
	for (guint i = 0; i < picture->boxes->len; i++)
		canvas->boxes[i] = ((struct item *)layout.items->pdata[i])->rect;
	paint(canvas, &layout);
	arena_clear(&layout.arena);
	return canvas;
}

void canvas_free(struct canvas *canvas)
{
	for (uint32_t i = 0; i < canvas->n_paths; i++)
		g_array_unref(canvas->paths[i]);
	g_free(canvas->paths);
	g_free(canvas->boxes);
	g_free(canvas->cells);
	g_free(canvas);
}

const struct cell *canvas_cell(const struct canvas *canvas, int x, int y)
{
	if (x < 0 || y < 0 || x >= canvas->width || y >= canvas->height)
		return &blank;
	return &canvas->cells[(size_t)y * canvas->width + x];
}

const char *detail_name(enum detail detail)
{
	static const char *const names[DETAIL_COUNT] = { "bare", "low", "normal", "full" };

	return names[detail];
}
