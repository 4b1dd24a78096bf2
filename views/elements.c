#include "views/elements.h"

#include "views/words.h"

#include <inttypes.h>
#include <math.h>

enum {
	ROUNDED_DIGITS = 5,
	MOST_EXACT = 16,     /* elements that are shown with all their digits */
	MOST_UNELIDED = 200, /* elements */
	MOST_SHOWN = 2000,   /* even of a high rank */
	LONGEST_STRING = 60,
	WIDEST_CELL = 24,
};

static enum dtype part_dtype(enum dtype dtype)
{
	return dtype == DTYPE_COMPLEX64    ? DTYPE_FLOAT32
	       : dtype == DTYPE_COMPLEX128 ? DTYPE_FLOAT64
					   : DTYPE_UNKNOWN;
}

static void append_real(GString *text, double number, enum dtype dtype, bool rounded)
{
	char digits[32] = "nan";

	dtype = dtype == DTYPE_FLOAT64 ? dtype : DTYPE_FLOAT32;
	for (int count = ROUNDED_DIGITS; count <= DBL_DECIMAL_DIG && !isnan(number); count++) {
		g_snprintf(digits, sizeof(digits), "%.*g", count, number);
		if (rounded || dtype_round(dtype, g_ascii_strtod(digits, NULL)) == number)
			break;
	}
	g_string_append(text, digits);
}

static void append_string(GString *text, struct blob string, bool cut)
{
	size_t size = cut ? MIN(string.size, LONGEST_STRING) : string.size;

	while (size && size < string.size && (string.data[size] & 0xc0) == 0x80)
		size--;
	g_string_append_c(text, '"');
	for (size_t i = 0; i < size; i++) {
		if (string.data[i])
			g_string_append_c(text, string.data[i]);
		else
			g_string_append(text, "\\x00");
	}
	g_string_append(text, size < string.size ? "\"..." : "\"");
}

void append_element(GString *text, const struct tensor *tensor, int64_t index, bool rounded)
{
	enum dtype dtype = tensor->dtype, part = part_dtype(dtype);

	if (dtype == DTYPE_STRING) {
		append_string(text, tensor->strings[index], rounded);
	} else if (part) {
		double imaginary = dtype_load_real(part, tensor->data, 2 * index + 1);

		append_real(text, dtype_load_real(part, tensor->data, 2 * index), part, rounded);
		g_string_append(text, signbit(imaginary) && !isnan(imaginary) ? "" : "+");
		append_real(text, imaginary, part, rounded);
		g_string_append_c(text, 'j');
	} else if (dtype_is_float(dtype)) {
		append_real(text, dtype_load_real(dtype, tensor->data, index), dtype, rounded);
	} else if (dtype == DTYPE_BOOL) {
		g_string_append(text,
				dtype_load_int(dtype, tensor->data, index) ? "true" : "false");
	} else {
		g_string_append_printf(text, dtype == DTYPE_UINT64 ? "%" PRIu64 : "%" PRId64,
				       dtype_load_int(dtype, tensor->data, index));
	}
}

/* The elements are gone through twice: to find the widest, and then with `out` to write them. */
struct printer {
	const struct tensor *tensor;
	struct out *out;
	bool rounded, elides;
	int margin, width;
	int64_t shown;
	GString *cell;
};

/* How many are kept at each end of an axis. */
static int64_t edge(const struct printer *printer, int axis)
{
	int rank = printer->tensor->rank, below = rank - 1 - axis;

	if (!printer->elides)
		return INT64_MAX / 4;
	return !below || rank == 2 ? 3 : below == 1 ? 2 : 1;
}

static void put(const struct printer *printer, enum style style, const char *text)
{
	if (printer->out)
		out_text(printer->out, style, text);
}

static void print_cell(struct printer *printer, int64_t index)
{
	g_string_truncate(printer->cell, 0);
	append_element(printer->cell, printer->tensor, index, printer->rounded);
	const char *text = printer->cell->str;
	bool is_odd = printer->tensor->dtype != DTYPE_STRING && strchr(text, 'n');

	printer->shown++;
	if (printer->out)
		out_pad(printer->out, printer->out->column + printer->width - text_width(text));
	else
		printer->width = MAX(printer->width, MIN(text_width(text), WIDEST_CELL));
	put(printer, is_odd ? STYLE_WARNING : STYLE_PLAIN, text);
}

static void separate(const struct printer *printer, int axis, int next_width)
{
	struct out *out = printer->out;
	int rank = printer->tensor->rank;

	if (!out)
		return;
	if (axis == rank - 1 && out->column + 2 + next_width + rank <= out->width) {
		out_text(out, STYLE_PLAIN, "  ");
		return;
	}
	out_newline(out);
	out_pad(out, printer->margin + axis + 1);
}

static void print_axis(struct printer *printer, int axis, int64_t first)
{
	if (axis == printer->tensor->rank) {
		print_cell(printer, first);
		return;
	}
	int64_t size = printer->tensor->dims[axis], kept = edge(printer, axis);

	put(printer, STYLE_FAINT, "[");
	for (int64_t i = 0; i < size && !(printer->out && out_stopped(printer->out)); i++) {
		bool gives_up = printer->elides && printer->shown >= MOST_SHOWN;
		bool skips = gives_up || (i == kept && size > 2 * kept + 1);

		if (i)
			separate(printer, axis, skips ? 3 : printer->width);
		if (skips) {
			put(printer, STYLE_FAINT, "...");
			i = gives_up ? size : size - kept - 1;
		} else {
			print_axis(printer, axis + 1, first * size + i);
		}
	}
	put(printer, STYLE_FAINT, "]");
}

void view_elements(struct out *out, const struct tensor *tensor, bool all)
{
	g_autoptr(GString) cell = g_string_new(NULL);
	struct printer printer = { tensor, .rounded = !all && tensor->count > MOST_EXACT,
				   .elides = !all && tensor->count > MOST_UNELIDED,
				   .margin = out->column, .cell = cell };

	if (!tensor->count) {
		out_line(out, "[]");
		return;
	}
	print_axis(&printer, 0, 0);
	printer.out = out;
	printer.shown = 0;
	print_axis(&printer, 0, 0);
	out_newline(out);
}

json_t *real_json(double number)
{
	if (isfinite(number))
		return json_real(number);
	return json_string(isnan(number) ? "nan" : number > 0 ? "inf" : "-inf");
}

static json_t *element_at_json(const struct tensor *tensor, int64_t index)
{
	enum dtype dtype = tensor->dtype, part = part_dtype(dtype);

	if (dtype == DTYPE_STRING) {
		struct blob string = tensor->strings[index];
		g_autofree char *text =
			g_utf8_make_valid(string.size ? string.data : "", (gssize)string.size);

		return json_string(text);
	}
	if (part)
		return json_pack("[oo]", real_json(dtype_load_real(part, tensor->data, 2 * index)),
				 real_json(dtype_load_real(part, tensor->data, 2 * index + 1)));
	if (dtype_is_float(dtype))
		return real_json(dtype_load_real(dtype, tensor->data, index));
	int64_t number = dtype_load_int(dtype, tensor->data, index);

	if (dtype == DTYPE_UINT64 && number < 0)
		return json_sprintf("%" PRIu64, (uint64_t)number);
	return dtype == DTYPE_BOOL ? json_boolean(number) : json_integer(number);
}

json_t *elements_json(const struct tensor *tensor)
{
	json_t *list = json_array();

	for (int64_t i = 0; i < tensor->count; i++)
		json_array_append_new(list, element_at_json(tensor, i));
	return list;
}
