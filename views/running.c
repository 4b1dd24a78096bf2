#include "views/running.h"

#include "ir/engines/sketch.h"
#include "ir/formats/npz_writer.h"
#include "ir/graph/error.h"
#include "ir/graph/group.h"
#include "ir/graph/source.h"
#include "passes/statistics.h"
#include "views/diff.h"
#include "views/listing.h"
#include "views/spell.h"
#include "views/table.h"
#include "views/words.h"

#include <inttypes.h>
#include <math.h>

enum {
	LISTED_OUTPUTS = 24,
	SUMMED_ELEMENTS = 1 << 22,
};

/* Values with the types that the run holds of them. */
struct held {
	struct value *const *values;
	uint32_t count;
	const struct type **types;
	struct run *run;
};

static bool ask_types(struct run *run, struct held *held, struct arena *arena, GError **err)
{
	held->run = run;
	return (held->types = run_types(run, held->values, held->count, arena, err));
}

static json_t *held_json(struct held held)
{
	json_t *list = json_array();

	for (uint32_t i = 0; i < held.count; i++) {
		const struct tensor *stored =
			held.values[i] ? value_constant(held.values[i]) : NULL;
		const struct type *type = held.types[i];
		bool is_tensor = type && type->kind == TYPE_TENSOR;
		json_t *shape = stored || is_tensor ? json_array() : json_null();

		for (int k = 0; k < (stored ? stored->rank : is_tensor ? type->rank : 0); k++)
			json_array_append_new(
				shape, json_integer(stored ? stored->dims[k] : type->dims[k].size));
		json_array_append_new(
			list,
			json_pack("{so ss? so}", "name",
				  json_text(held.values[i] ? held.values[i]->name : ""), "dtype",
				  stored      ? dtype_name(stored->dtype)
				  : is_tensor ? dtype_name(type->dtype)
					      : NULL,
				  "shape", shape));
	}
	return list;
}

/* Enough to see at a glance whether a result is sane. True if it holds a NaN. */
static bool add_range(struct table *table, struct run *run, const struct value *value,
		      const struct type *type)
{
	double count = type && type->kind == TYPE_TENSOR ? 1 : INFINITY;
	g_auto(Arena) arena = { 0 };
	struct statistics seen = { 0 };
	bool changed;

	for (int i = 0; type && i < type->rank; i++)
		count *= (double)type->dims[i].size;
	const struct literal *data =
		count <= SUMMED_ELEMENTS ? run_fetch(run, value, &arena, &changed, NULL) : NULL;
	const struct tensor *tensor = data ? literal_as_array(data, &arena) : NULL;

	if (!tensor || !tensor->count || !statistics_of(tensor, &seen, NULL))
		table_text(table, STYLE_FAINT, "");
	else if (seen.nans || seen.infinities)
		table_printf(table, STYLE_ERROR, "%" PRId64 " %s",
			     seen.nans ? seen.nans : seen.infinities,
			     seen.nans ? "NaN" : "infinite");
	else if (seen.min == seen.max)
		table_printf(table, STYLE_FAINT, "%s%.*g", seen.count > 1 ? "all " : "",
			     dtype_is_float(tensor->dtype) ? 4 : 15, seen.min);
	else
		table_printf(table, STYLE_FAINT, "%.4g to %.4g", seen.min, seen.max);
	return seen.nans;
}

/* True if it has shown a NaN. */
static bool print_held(struct out *out, struct held held)
{
	g_autoptr(Table) table = table_new(out, "lll");
	g_autoptr(GString) text = g_string_new(NULL);
	bool has_nan = false;

	for (uint32_t i = 0; i < MIN(held.count, LISTED_OUTPUTS); i++) {
		if (!held.values[i])
			continue;
		g_string_truncate(text, 0);
		if (value_constant(held.values[i]))
			append_tensor_type(text, value_constant(held.values[i]));
		else if (held.types[i])
			sketch_format(text, held.types[i]);
		table_text(table, STYLE_PLAIN, held.values[i]->name);
		table_text(table, STYLE_TYPE, text->str);
		has_nan |= add_range(table, held.run, held.values[i],
				     value_constant(held.values[i]) ? NULL : held.types[i]);
	}
	if (held.count > LISTED_OUTPUTS) {
		table_printf(table, STYLE_FAINT, "and %u more", held.count - LISTED_OUTPUTS);
		table_text(table, STYLE_FAINT, "");
		table_text(table, STYLE_FAINT, "");
	}
	return has_nan;
}

static const struct node *node_in_hand(const struct run_state *state)
{
	return state->halt == HALT_WATCH ? state->last : state->next;
}

static const char *alarm_name(unsigned raised)
{
	return raised & ALARM_NAN ? "nan" : raised & ALARM_INF ? "inf" : "magnitude";
}

static json_t *stop_json(struct run_report report)
{
	const struct run_state *state = run_state(report.run);

	if (!report.is_paused)
		return json_null();
	const struct node *node = node_in_hand(state);
	g_autofree char *source = node_source(node);
	json_t *rounds = json_array();

	for (guint i = 0; i < state->rounds->len; i++)
		json_array_append_new(rounds,
				      json_integer(g_array_index(state->rounds, int64_t, i)));
	json_t *stop = json_pack("{ss so so so so}", "reason",
				 state->halt == HALT_WATCH ? "watch"
				 : report.breakpoint       ? "breakpoint"
							   : "step",
				 "node", node_json(node, NULL), "breakpoint",
				 report.breakpoint ? json_integer(report.breakpoint) : json_null(),
				 "source", json_text(source), "iterations", rounds);

	if (state->halt == HALT_WATCH)
		json_object_update_new(
			stop, json_pack("{ss so so}", "found", alarm_name(state->raised), "value",
					json_text(state->alarming ? state->alarming->name : NULL),
					"inherited_from",
					json_text(state->source ? state->source->name : NULL)));
	return stop;
}

static void print_node(struct out *out, const struct node *node)
{
	print_node_tag(out, node);
	out_line(out, " %s", node_title(node));
}

static void print_alarm(struct out *out, struct run_report report)
{
	const struct run_state *state = run_state(report.run);
	const char *found = state->raised & ALARM_NAN   ? "NaN"
			    : state->raised & ALARM_INF ? "an infinity"
							: "a magnitude past the limit";

	out_printf(out, STYLE_WARNING, "watch %u: ", report.breakpoint);
	out_printf(out, STYLE_PLAIN, "%s in ", found);
	out_text(out, STYLE_BOLD, state->alarming ? state->alarming->name : "an output");
	if (state->source)
		out_printf(out, STYLE_PLAIN, ", and already in the %s %s",
			   value_role(state->source), state->source->name);
	out_newline(out);
}

static void print_stop(struct out *out, struct run_report report)
{
	const struct run_state *state = run_state(report.run);

	if (state->halt == HALT_WATCH)
		print_alarm(out, report);
	else if (report.breakpoint)
		out_printf(out, STYLE_WARNING, "breakpoint %u: ", report.breakpoint);
	out_text(out, STYLE_PLAIN, "paused ");
	if (state->rounds->len)
		out_printf(out, STYLE_PLAIN, "in iteration %" PRId64 ", ",
			   g_array_index(state->rounds, int64_t, state->rounds->len - 1));
	out_text(out, STYLE_PLAIN, state->halt == HALT_WATCH ? "after " : "before ");
	print_node(out, node_in_hand(state));
}

static void print_end(struct out *out, const struct run_state *state, struct held outputs)
{
	if (print_held(out, outputs)) {
		out_text(out, STYLE_FAINT,
			 "after `watch nan`, a run stops where the first NaN is made");
		out_newline(out);
	}
	out_text(out, STYLE_PLAIN, "finished in ");
	out_text(out, STYLE_PLAIN, seconds_word(state->seconds).text);
	if (state->preparing_seconds >= 0.01) {
		out_text(out, STYLE_FAINT, ", after ");
		out_text(out, STYLE_FAINT, seconds_word(state->preparing_seconds).text);
		out_text(out, STYLE_FAINT, " to load");
	}
	out_newline(out);
}

static void print_step(struct out *out, struct run_report report, struct held computed)
{
	if (report.n_run > 1) {
		out_printf(out, STYLE_FAINT, "ran %" PRIu64 " node%s", report.n_run,
			   plural((gint64)report.n_run));
		if (report.over)
			out_printf(out, STYLE_FAINT, " of %s", report.over->path);
		out_newline(out);
	}
	if (computed.count &&
	    (computed.types[0] || (computed.values[0] && value_constant(computed.values[0]))))
		print_held(out, computed);
}

bool view_run(struct out *out, struct run_report report, GError **err)
{
	const struct run_state *state = run_state(report.run);
	const struct node *ret = &report.graph->main->ret,
			  *shown = report.n_run ? report.shown : NULL;
	struct held outputs = { ret->in, report.is_paused ? 0 : ret->n_in };
	struct held computed = { shown ? shown->out : NULL,
				 shown && report.is_paused ? shown->n_out : 0 };
	g_auto(Arena) arena = { 0 };

	if (!ask_types(report.run, report.is_paused ? &computed : &outputs, &arena, err))
		return false;
	if (out->json) {
		out_json(out,
			 json_pack("{so so so sf sf}", "stopped", stop_json(report), "computed",
				   held_json(computed), "outputs", held_json(outputs), "seconds",
				   state->seconds, "load_seconds", state->preparing_seconds));
	} else if (report.is_paused) {
		print_step(out, report, computed);
		print_stop(out, report);
	} else {
		print_end(out, state, outputs);
	}
	return true;
}

static void print_frame(struct out *out, const struct node *owner, const struct block *block,
			const int64_t *round)
{
	g_autofree char *source = node_source(owner);
	const char *class = attr_string(node_attr(owner, "class"), NULL);

	out_label(out, "  within", LABEL_WIDTH);
	print_node_tag(out, owner);
	if (node_is_engine(owner))
		out_printf(out, STYLE_PLAIN, " %s, group %u", engine_key(owner), node_group(owner));
	else if (owner->op == OP_PRIM_CALL)
		out_printf(out, STYLE_PLAIN, " %s%s%s", class ? class : "", class ? "." : "",
			   attr_string(node_attr(owner, "name"), ""));
	else if (round)
		out_printf(out, STYLE_PLAIN, ", iteration %" PRId64, *round);
	else
		out_printf(out, STYLE_PLAIN, ", the %s branch",
			   block == attr_block(node_attr(owner, "then")) ||
					   block == attr_block(node_attr(owner, "then_branch"))
				   ? "then"
				   : "else");
	if (source)
		out_printf(out, STYLE_FAINT, "  %s", source);
	out_newline(out);
}

static void print_frames(struct out *out, const struct node *node, const GArray *rounds)
{
	guint loops = 0;

	for (const struct node *owner = node->block->owner; owner; owner = owner->block->owner)
		loops += run_repeats(owner);
	for (const struct block *block = node->block; block->owner; block = block->owner->block)
		print_frame(out, block->owner, block,
			    run_repeats(block->owner) ? &g_array_index(rounds, int64_t, --loops)
						      : NULL);
}

static json_t *modules_json(const struct scope *scope)
{
	json_t *modules = json_array();

	for (; scope; scope = scope->parent)
		json_array_insert_new(modules, 0, json_text(scope->path));
	return modules;
}

bool view_run_place(struct out *out, struct run_report report, GError **err)
{
	const struct run_state *state = run_state(report.run);
	const struct node *node = node_in_hand(state);
	struct held inputs = { node->in, node->n_in };
	g_autofree char *source = node_source(node);
	g_auto(Arena) arena = { 0 };

	if (!ask_types(report.run, &inputs, &arena, err))
		return false;
	if (out->json) {
		out_json(out, json_pack("{so so so}", "stopped", stop_json(report), "modules",
					modules_json(node->scope), "inputs", held_json(inputs)));
		return true;
	}
	g_autoptr(GString) line = g_string_new(NULL);

	print_stop(out, report);
	append_node_line(line, node);
	out_field(out, "  node", LABEL_WIDTH, STYLE_PLAIN, line->str);
	if (inputs.count) {
		out_label(out, "  inputs", LABEL_WIDTH);
		print_held(out, inputs);
	}
	if (node->scope) {
		out_label(out, "  module", LABEL_WIDTH);
		out_line(out, "%s", node->scope->path);
	}
	if (source) {
		out_label(out, "  source", LABEL_WIDTH);
		out_line(out, "%s", source);
	}
	print_frames(out, node, state->rounds);
	return true;
}
