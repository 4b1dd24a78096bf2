#include "views/measuring.h"

#include "ir/engines/sketch.h"
#include "ir/graph/measurement.h"
#include "passes/links.h"
#include "views/listing.h"
#include "views/spell.h"

#include <inttypes.h>

static const struct type *measured_tensor(const struct graph *graph, const struct value *value,
					  int sample)
{
	const struct type *type = measured_type(graph, value, sample);

	return type && type->kind == TYPE_TENSOR ? type : NULL;
}

json_t *measured_json(const struct graph *graph, const struct value *value)
{
	if (!measured_type(graph, value, 0) && !measured_type(graph, value, 1))
		return NULL;
	json_t *samples = json_array();

	for (int sample = 0; sample < graph->measurement->n_samples; sample++) {
		const struct type *type = measured_tensor(graph, value, sample);
		json_t *shape = type ? json_array() : json_null();

		for (int i = 0; type && i < type->rank; i++)
			json_array_append_new(shape, type->dims[i].size < 0
							     ? json_null()
							     : json_integer(type->dims[i].size));
		json_array_append_new(samples, shape);
	}
	return samples;
}

static bool follows_inputs(const struct fact *fact)
{
	for (int i = 0; i < fact->shape.count; i++)
		if (!dim_is_known(fact->shape.at[i]) ||
		    dim_mentions(fact->shape.at[i], SYMBOL_DATA))
			return false;
	return fact->kind == TYPE_TENSOR && dims_known(fact->shape);
}

char *measured_text(struct shapes *shapes, const struct value *value)
{
	const struct graph *graph = shapes_graph(shapes);

	if (!graph->measurement)
		return NULL;
	if (follows_inputs(shapes_fact(shapes, value)))
		return shapes_source(shapes, value) == SOURCE_MEASURED ? g_strdup("measured")
								       : NULL;
	GString *text = g_string_new(NULL);

	for (int sample = 0; sample < MAX_SAMPLES; sample++) {
		const struct type *type = measured_tensor(graph, value, sample);

		if (!type)
			continue;
		g_string_append(text, text->len ? " and [" : "measured [");
		for (int i = 0; i < type->rank; i++) {
			g_string_append(text, i ? ", " : "");
			if (type->dims[i].size < 0)
				g_string_append(text, "varying");
			else
				g_string_append_printf(text, "%" PRId64, type->dims[i].size);
		}
		g_string_append_c(text, ']');
	}
	return g_string_free(text, !text->len);
}

struct tally {
	uint64_t measured, completed, foldable, unreached, contradicted;
};

static struct tally count_values(const struct measure_report *report)
{
	g_autoptr(Bitset) foldable = links_foldable(report->graph, report->shapes);
	g_autoptr(GPtrArray) values = graph_list_values(report->graph);
	g_autoptr(Problems) problems = problems_new();
	struct tally tally = { 0 };

	for (guint i = 0; i < values->len; i++) {
		const struct value *value = values->pdata[i];
		bool is_seen = measured_type(report->graph, value, 0) ||
			       measured_type(report->graph, value, 1);

		if (value_constant(value))
			continue;
		tally.measured += is_seen;
		tally.unreached += !is_seen;
		tally.completed += shapes_source(report->shapes, value) == SOURCE_MEASURED;
		tally.foldable += is_seen && bitset_has(foldable, value->id);
	}
	shapes_list_problems(report->shapes, problems);
	for (guint i = 0; i < problems->list->len; i++)
		tally.contradicted += !strcmp(problems_at(problems, i)->kind, "measured");
	return tally;
}

static void print_samples(struct out *out, const struct graph *graph)
{
	for (int sample = 0; sample < graph->measurement->n_samples; sample++) {
		g_autoptr(GString) text = g_string_new(NULL);
		g_autofree char *label = g_strdup_printf("sample %d", sample + 1);

		for (uint32_t i = 0; i < graph->main->n_inputs; i++) {
			const struct type *type =
				measured_type(graph, graph->main->inputs[i], sample);

			if (!type)
				continue;
			g_string_append_printf(text, "%s%s ", text->len ? ", " : "",
					       graph->main->inputs[i]->name);
			sketch_format(text, type);
		}
		out_field(out, label, LABEL_WIDTH, STYLE_PLAIN,
			  text->len ? text->str : "no inputs");
	}
}

static void print_tally(struct out *out, const struct measure_report *report, struct tally tally)
{
	out_label(out, "values", LABEL_WIDTH);
	out_printf(out, STYLE_PLAIN,
		   "%" PRIu64 " measured, %" PRIu64 " of them new to inference, %" PRIu64
		   " foldable",
		   tally.measured, tally.completed, tally.foldable);
	if (tally.unreached)
		out_printf(out, STYLE_FAINT, "; %" PRIu64 " not reached", tally.unreached);
	out_newline(out);
	if (report->path) {
		out_label(out, "constants", LABEL_WIDTH);
		out_line(out, "%u in %s", report->constants->len, report->path);
	}
	if (tally.contradicted) {
		out_label(out, "problems", LABEL_WIDTH);
		out_printf(out, STYLE_ERROR, "%" PRIu64 " measured shape%s inference; see `check`",
			   tally.contradicted,
			   tally.contradicted == 1 ? " contradicts" : "s contradict");
		out_newline(out);
	}
}

void view_measurement(struct out *out, const struct measure_report *report)
{
	const struct node *ret = &report->graph->main->ret;
	struct tally tally = count_values(report);

	if (!out->json) {
		print_samples(out, report->graph);
		list_values(out, report->shapes, "outputs", ret->in, ret->n_in);
		print_tally(out, report, tally);
		return;
	}
	json_t *names = report->path ? json_texts(report->constants) : json_null();

	out_json(out, json_pack("{si so sI sI sI sI sI so sf}", "samples",
				report->graph->measurement->n_samples, "outputs",
				values_json(ret->in, ret->n_in, report->shapes), "measured",
				(json_int_t)tally.measured, "completed",
				(json_int_t)tally.completed, "foldable", (json_int_t)tally.foldable,
				"unreached", (json_int_t)tally.unreached, "contradicted",
				(json_int_t)tally.contradicted, "constants", names, "seconds",
				report->seconds));
}
