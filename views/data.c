#include "views/data.h"

#include "ir/formats/npz_writer.h"
#include "passes/statistics.h"
#include "views/elements.h"
#include "views/spell.h"

#include <inttypes.h>

enum {
	MOST_IN_JSON = 1024, /* elements */
	MOST_IN_SUMMARY = 24,
	MOST_MEMBERS = 16,
	INDENT = 2,
	LABEL_END = 8,
	N_COLUMNS = 8,
	NARROW = 60, /* in fewer columns, the statistics take more lines */
};

static const char *const kind_names[] = {
	[LITERAL_NONE] = "None",     [LITERAL_BOOL] = "bool",       [LITERAL_INT] = "int",
	[LITERAL_FLOAT] = "float",   [LITERAL_COMPLEX] = "complex", [LITERAL_STRING] = "str",
	[LITERAL_DEVICE] = "device", [LITERAL_TENSOR] = "tensor",   [LITERAL_LIST] = "list",
	[LITERAL_TUPLE] = "tuple",   [LITERAL_DICT] = "dict",       [LITERAL_INPUT] = "object",
	[LITERAL_OBJECT] = "object",
};

/* Data that is one array, read into memory. */
typedef struct array {
	struct arena arena;
	GBytes *bytes;
	bool present, summarized;
	struct tensor tensor;
	struct statistics statistics;
} Array;

static void array_clear(struct array *array)
{
	g_clear_pointer(&array->bytes, g_bytes_unref);
	arena_clear(&array->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Array, array_clear)

static bool array_read(struct array *array, const struct literal *data, GError **err)
{
	bool is_empty_list = data->kind == LITERAL_LIST && !data->count;
	const struct tensor *tensor = is_empty_list ? NULL : literal_as_array(data, &array->arena);

	if (!tensor)
		return true;
	array->present = true;
	array->tensor = *tensor;
	if (tensor->storage == STORED_AS_STRINGS && !tensor->defect)
		return true;
	if (!(array->bytes = tensor_read(tensor, err)))
		return false;
	array->tensor.storage = STORED_IN_MEMORY;
	array->tensor.data = g_bytes_get_data(array->bytes, NULL);
	array->tensor.length = g_bytes_get_size(array->bytes);
	array->summarized = true;
	return statistics_of(&array->tensor, &array->statistics, err);
}

static uint32_t member_step(const struct literal *data)
{
	return data->kind == LITERAL_DICT ? 2 : 1;
}

/* As out[0] or out[boxes], which is how `print` takes it. */
static char *member_name(const char *name, const struct literal *data, uint32_t index)
{
	g_autofree char *dotted = literal_item_name("", data, index);

	return g_strdup_printf("%s[%s]", name, dotted + 1);
}

static char *type_text(const struct literal *data)
{
	GString *text = g_string_new(NULL);

	if (data->kind == LITERAL_TENSOR)
		append_tensor_type(text, data->tensor);
	else if (literal_has_items(data))
		g_string_printf(text, "%s of %u", kind_names[data->kind],
				data->count / member_step(data));
	else if (data->kind == LITERAL_OBJECT && data->text.size)
		g_string_append_len(text, data->text.data, (gssize)data->text.size);
	else
		g_string_append(text, kind_names[data->kind]);
	return g_string_free(text, false);
}

/* Taken from the tensor, since a double does not hold every integer. */
static char *extreme_text(const struct array *array, int64_t index, double number, bool rounded)
{
	GString *text = g_string_new(NULL);

	if (dtype_is_integer(array->tensor.dtype) || dtype_is_float(array->tensor.dtype))
		append_element(text, &array->tensor, index, rounded);
	else
		g_string_printf(text, "%.5g", number);
	return g_string_free(text, false);
}

static void print_extreme(struct out *out, const char *label, const struct array *array,
			  int64_t index, double number)
{
	g_autofree char *text = extreme_text(array, index, number, false);
	g_autoptr(GString) place = g_string_new("]");

	for (int axis = array->tensor.rank - 1; axis >= 0; axis--) {
		g_autofree char *part = g_strdup_printf("%s%" PRId64, axis ? ", " : " at [",
							index % array->tensor.dims[axis]);

		g_string_prepend(place, part);
		index /= array->tensor.dims[axis];
	}
	out_pad(out, INDENT);
	out_label(out, label, LABEL_END);
	out_text(out, STYLE_PLAIN, text);
	out_text(out, STYLE_FAINT, place->str);
	out_newline(out);
}

static void print_histogram(struct out *out, const struct statistics *statistics)
{
	static const char *const bars[2][9] = {
		{ " ", ".", ":", "-", "=", "+", "*", "#", "@" },
		{ " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" },
	};
	bool is_narrow = out->width < NARROW;
	bool doubles = !is_narrow || INDENT + 2 * statistics->n_bins + 2 <= out->width;
	int64_t tallest = 1;

	for (int i = 0; i < statistics->n_bins; i++)
		tallest = MAX(tallest, statistics->bins[i]);
	out_pad(out, is_narrow ? INDENT : LABEL_END);
	if (!is_narrow)
		out_printf(out, STYLE_FAINT, "%.5g ", statistics->min);
	out_text(out, STYLE_FAINT, "|");
	for (int i = 0; i < statistics->n_bins; i++) {
		/* Rounded up, so that a single outlier shows. */
		const char *bar =
			bars[out->unicode][(statistics->bins[i] * 8 + tallest - 1) / tallest];

		out_printf(out, STYLE_TYPE, "%s%s", bar, doubles ? bar : "");
	}
	out_text(out, STYLE_FAINT, "|");
	if (!is_narrow)
		out_printf(out, STYLE_FAINT, " %.5g", statistics->max);
	out_newline(out);
}

static void break_if_narrow(struct out *out)
{
	if (out->width < NARROW)
		out_newline(out);
}

static void print_count(struct out *out, const char *label, int64_t count, bool is_alarming)
{
	out_label(out, label, LABEL_END);
	out_printf(out, count && is_alarming ? STYLE_WARNING : STYLE_PLAIN, "%" PRId64, count);
}

static void print_statistics(struct out *out, const struct array *array)
{
	const struct statistics *statistics = &array->statistics;
	enum dtype dtype = array->tensor.dtype;
	bool is_whole = dtype_is_integer(dtype) || dtype == DTYPE_BOOL;
	bool is_complex = !is_whole && !dtype_is_float(dtype);

	if (statistics->finite) {
		print_extreme(out, "min", array, statistics->min_at, statistics->min);
		print_extreme(out, "max", array, statistics->max_at, statistics->max);
		out_pad(out, INDENT);
		out_label(out, "mean", LABEL_END);
		out_printf(out, STYLE_PLAIN, "%.5g", statistics->mean);
		break_if_narrow(out);
		out_label(out, "  deviation", 0);
		out_printf(out, STYLE_PLAIN, "%.5g", statistics->deviation);
		if (is_complex || statistics->finite < statistics->count)
			out_printf(out, STYLE_FAINT, "  (of the %s)",
				   is_complex ? "finite magnitudes" : "finite elements");
		out_newline(out);
	}
	out_pad(out, INDENT);
	if (!is_whole) {
		print_count(out, "NaN", statistics->nans, true);
		print_count(out, "  infinite", statistics->infinities, true);
		break_if_narrow(out);
	}
	print_count(out, is_whole ? "zero" : "  zero", statistics->zeros, false);
	out_printf(out, STYLE_FAINT, "  of %" PRId64, statistics->count);
	out_newline(out);
	if (statistics->n_bins > 1)
		print_histogram(out, statistics);
}

bool view_data(struct out *out, const char *name, const struct literal *data, bool all,
	       GError **err)
{
	g_auto(Array) array = { 0 };
	g_autofree char *type = type_text(data);

	if (!array_read(&array, data, err))
		return false;
	out_text(out, STYLE_BOLD, name);
	out_printf(out, STYLE_TYPE, "  %s", type);
	if (array.present && !array.tensor.rank)
		out_text(out, STYLE_PLAIN, " = ");
	else
		out_newline(out);
	if (array.present) {
		out_pad(out, INDENT);
		view_elements(out, &array.tensor, all);
		if (array.summarized && array.tensor.count > 1 && data->kind == LITERAL_TENSOR)
			print_statistics(out, &array);
		return true;
	}
	uint32_t step = member_step(data), count = literal_has_items(data) ? data->count / step : 0;

	for (uint32_t i = 0; i < count && (all || i < MOST_MEMBERS); i++) {
		g_autofree char *inner = member_name(name, data, i * step + step - 1);

		if (!view_data(out, inner, &data->items[i * step + step - 1], all, err))
			return false;
	}
	if (!all && count > MOST_MEMBERS)
		out_line(out, "... and %u more; `--all` shows them", count - MOST_MEMBERS);
	return true;
}

bool view_statistics(struct out *out, const char *name, const struct literal *data, GError **err)
{
	const struct tensor *tensor = data->kind == LITERAL_TENSOR ? data->tensor : NULL;

	if (!tensor || tensor->count < 2 || tensor->storage == STORED_AS_STRINGS)
		return view_data(out, name, data, false, err);
	g_auto(Array) array = { 0 };
	g_autofree char *type = type_text(data);

	if (!array_read(&array, data, err))
		return false;
	out_text(out, STYLE_BOLD, name);
	out_printf(out, STYLE_TYPE, "  %s", type);
	out_newline(out);
	print_statistics(out, &array);
	return true;
}

bool view_summary(struct out *out, const char *name, const struct literal *data, GError **err)
{
	g_auto(Array) array = { 0 };
	g_autofree char *type = type_text(data);
	const struct statistics *statistics = &array.statistics;

	if (!array_read(&array, data, err))
		return false;
	bool shows_all =
		array.present && (array.tensor.count <= MOST_IN_SUMMARY || !array.summarized);

	out_text(out, STYLE_BOLD, name);
	out_printf(out, STYLE_TYPE, "  %s", type);
	if (shows_all) {
		if (array.tensor.rank > 1 || array.tensor.count > N_COLUMNS)
			out_newline(out);
		out_text(out, STYLE_PLAIN, out->column ? " = " : "  ");
		view_elements(out, &array.tensor, false);
		return true;
	}
	if (array.present && statistics->finite)
		out_printf(out, STYLE_PLAIN, "  min %.5g, max %.5g, mean %.5g", statistics->min,
			   statistics->max, statistics->mean);
	if (statistics->nans)
		out_printf(out, STYLE_WARNING, "  %" PRId64 " NaN", statistics->nans);
	if (statistics->infinities)
		out_printf(out, STYLE_WARNING, "  %" PRId64 " infinite", statistics->infinities);
	out_newline(out);
	return true;
}

static json_t *statistics_json(const struct array *array)
{
	const struct statistics *statistics = &array->statistics;
	double numbers[] = { statistics->min, statistics->max, statistics->mean,
			     statistics->deviation };
	const char *const keys[] = { "min", "max", "mean", "deviation" };
	json_t *bins = json_array();
	json_t *answer = json_object();

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		json_object_set_new(answer, keys[i],
				    statistics->finite ? real_json(numbers[i]) : json_null());
	for (int i = 0; i < statistics->n_bins; i++)
		json_array_append_new(bins, json_integer(statistics->bins[i]));
	json_object_update_new(answer, json_pack("{sIsIsIso}", "nan", (json_int_t)statistics->nans,
						 "inf", (json_int_t)statistics->infinities, "zero",
						 (json_int_t)statistics->zeros, "histogram", bins));
	return answer;
}

static void add_array_json(json_t *answer, const struct array *array, bool all)
{
	json_t *shape = json_array();

	for (int axis = 0; axis < array->tensor.rank; axis++)
		json_array_append_new(shape, json_integer(array->tensor.dims[axis]));
	json_object_set_new(answer, "dtype", json_string(dtype_name(array->tensor.dtype)));
	json_object_set_new(answer, "shape", shape);
	if (array->summarized)
		json_object_update_new(answer, statistics_json(array));
	if (all || array->tensor.count <= MOST_IN_JSON)
		json_object_set_new(answer, "contents", elements_json(&array->tensor));
}

json_t *data_json(const char *name, const struct literal *data, bool all, GError **err)
{
	g_auto(Array) array = { 0 };
	json_auto_t *answer = json_pack("{sosssnsn}", "name", json_text(name), "kind",
					kind_names[data->kind], "dtype", "shape");

	if (!array_read(&array, data, err))
		return NULL;
	if (array.present) {
		add_array_json(answer, &array, all);
	} else if (literal_has_items(data)) {
		json_t *members = json_array();

		json_object_set_new(answer, "members", members);
		for (uint32_t i = member_step(data) - 1; i < data->count; i += member_step(data)) {
			g_autofree char *inner = member_name(name, data, i);

			if (json_array_append_new(members,
						  data_json(inner, &data->items[i], all, err)))
				return NULL;
		}
	}
	return json_incref(answer);
}

bool data_row(const char *name, const struct literal *data, GPtrArray *cells, GError **err)
{
	g_auto(Array) array = { 0 };
	const struct statistics *statistics = &array.statistics;
	char *row[N_COLUMNS] = { 0 };

	if (data && !array_read(&array, data, err))
		return false;
	row[0] = g_strdup(name);
	row[1] = data ? type_text(data) : g_strdup("not computed");
	if (statistics->finite) {
		row[2] = extreme_text(&array, statistics->min_at, statistics->min, true);
		row[3] = extreme_text(&array, statistics->max_at, statistics->max, true);
		row[4] = g_strdup_printf("%.5g", statistics->mean);
		row[5] = g_strdup_printf("%.5g", statistics->deviation);
	}
	row[6] = statistics->nans ? g_strdup_printf("%" PRId64 " NaN", statistics->nans) : NULL;
	row[7] = statistics->infinities ? g_strdup_printf("%" PRId64 " inf", statistics->infinities)
					: NULL;
	for (int i = 0; i < N_COLUMNS; i++)
		g_ptr_array_add(cells, row[i] ? row[i] : g_strdup(""));
	return true;
}

void view_data_rows(struct out *out, const GPtrArray *cells)
{
	static const char *const titles[N_COLUMNS] = { "value", "type",      "min", "max",
						       "mean",  "deviation", "",    "" };
	static const enum style styles[N_COLUMNS] = {
		[1] = STYLE_TYPE, [6] = STYLE_WARNING, [7] = STYLE_WARNING
	};
	g_autoptr(Table) table = table_new(out, "llrrrrrr");

	for (int i = 0; i < N_COLUMNS; i++)
		table_text(table, STYLE_FAINT, titles[i]);
	for (guint i = 0; i < cells->len; i++)
		table_text(table, styles[i % N_COLUMNS], cells->pdata[i]);
}
