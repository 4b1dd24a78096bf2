#include "views/drawing/canvas.h"

#include "views/drawing/grid/dot.h"
#include "views/drawing/grid/paint.h"

static const struct cell blank = { " ", .box = -1, .edge = -1 };

bool canvas_can_draw(GError **err)
{
	return dot_is_installed(err);
}

static struct canvas *canvas_blank(const struct picture *picture, int width, int height)
{
	struct canvas *canvas = g_new(struct canvas, 1);

	*canvas = (struct canvas){ picture,
				   width,
				   height,
				   .cells = g_new(struct cell, (size_t)width * height),
				   .boxes = g_new0(struct rect, picture->boxes->len),
				   .paths = g_new(GArray *, picture->edges->len),
				   .n_paths = picture->edges->len };
	for (size_t i = 0; i < (size_t)width * height; i++)
		canvas->cells[i] = blank;
	for (uint32_t i = 0; i < canvas->n_paths; i++)
		canvas->paths[i] = g_array_new(false, false, sizeof(struct point));
	return canvas;
}

/* False as soon as it is clear that the drawing will be wider. */
static bool lay_out(struct layout *layout, const int *columns, int width)
{
	layout_layers(layout);
	if (layout_least_width(layout) > width)
		return false;
	layout_order(layout, columns);
	layout_columns(layout);
	layout_rows(layout);
	return layout->width <= width;
}

static struct canvas *canvas_within(const struct picture *picture, struct canvas_look look,
				    const int *columns, int width)
{
	if (!picture->boxes->len || !canvas_can_draw(NULL))
		return canvas_blank(picture, 0, 0);
	g_autoptr(GPtrArray) arrays =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	struct layout layout = { .arrays = arrays, .picture = picture, .look = look };
	struct canvas *canvas = NULL;

	if (lay_out(&layout, columns, width)) {
		canvas = canvas_blank(picture, layout.width, layout.height);
		paint(canvas, &layout);
	}
	arena_clear(&layout.arena);
	return canvas;
}

struct canvas *canvas_new(const struct picture *picture, struct canvas_look look,
			  const int *columns)
{
	return canvas_within(picture, look, columns, G_MAXINT);
}

struct canvas *canvas_fitted(const struct picture *picture, struct canvas_look *look,
			     const int *columns, int width)
{
	for (; look->abreast != 1; look->abreast = look->abreast ? look->abreast - 1 : 2) {
		struct canvas *canvas = canvas_within(picture, *look, columns, width);

		if (canvas)
			return canvas;
	}
	return canvas_new(picture, *look, columns);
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
