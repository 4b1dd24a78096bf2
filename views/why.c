#include "views/why.h"

#include "ir/graph/error.h"
#include "views/spell.h"
#include "views/words.h"

enum {
	MAX_ELEMENTS_SHOWN = 8,
	/* Of a long line of steps, so many at each end are shown. */
	TEXT_ENDS = 2,
	JSON_ENDS = 500,
	MAX_SIDES_SHOWN = 3,
	WIDEST_SIZE = 24,
	GAP = 2,
	NARROWEST_STORY = 32, /* with less room, it goes under its size */
};

static const char *const kind_names[] = {
	[STEP_CHANGE] = "change",     [STEP_OP] = "op",
	[STEP_CONSTANT] = "constant", [STEP_ATTRIBUTE] = "attribute",
	[STEP_WEIGHT] = "weight",     [STEP_UNTRACED] = "untraced",
	[STEP_MEASURED] = "measured", [STEP_DECLARED] = "declared",
	[STEP_INPUT] = "input",       [STEP_DATA] = "data",
	[STEP_LOST] = "lost",
};

struct asker {
	struct tracer *tracer;
	struct shapes *shapes;
};

/* A type or a rank needs explaining only if it is unknown or taken on trust. */
static bool is_worth_tracing(struct shapes *shapes, const struct value *value, int number)
{
	const struct fact *fact = invocation_first_fact(shapes, NULL, value);
	struct part part = part_at(fact, number);
	bool is_known = element_known(part_get(fact, part));

	if (part.kind <= PART_RANK)
		return !is_known ||
		       (value->producer && shapes_source(shapes, value) == SOURCE_DECLARED);
	if (part.kind == PART_ELEMENT)
		return fact->contents && fact->n_contents <= MAX_ELEMENTS_SHOWN && value->producer;
	return part.kind != PART_EXTREME && part.member < 0;
}

/* The trail, or one with no step if there is nothing to say. */
static struct trail explain(const struct asker *asker, const struct value *value, int number)
{
	if (!is_worth_tracing(asker->shapes, value, number))
		return (struct trail){ 0 };
	struct trail trail = trace(asker->tracer, value, number);

	if (trail.step && number < FIRST_AXIS_PART && trail.step->kind != STEP_DECLARED &&
	    element_known(trail.step->size))
		trail.step = NULL;
	return trail;
}

static bool is_at_an_end(const struct step *step, const struct step *last, uint64_t ends)
{
	return last->length <= 2 * ends + 1 || step->length <= ends ||
	       step->length > last->length - ends;
}

static void append_part(GString *text, struct part part)
{
	static const char *const names[] = { "type", "rank", "axis", "element", "", "length" };

	if (part.kind == PART_EXTREME)
		g_string_append(text, part.index ? "greatest element" : "least element");
	else
		g_string_append(text, names[part.kind]);
	if (part.kind == PART_AXIS || part.kind == PART_ELEMENT)
		g_string_append_printf(text, " %d", part.index);
}

static json_t *size_json(const struct step *step)
{
	if (step->part.kind == PART_DTYPE && element_known(step->size))
		return json_text(dtype_name((enum dtype)step->size.dim));
	return element_json(step->size);
}

static json_t *settings_json(const struct step *step)
{
	json_t *settings = json_object();

	for (int i = 0; i < step->n_settings; i++) {
		g_autofree char *name = text_escape(step->settings[i].name);
		double number = step->settings[i].number;

		if (!json_object_get(settings, name))
			json_object_set_new(settings, name, json_array());
		json_array_append_new(json_object_get(settings, name),
				      ABS(number) < 0x1p53 && number == (double)(int64_t)number
					      ? json_integer((int64_t)number)
					      : element_json(element_of_real(number)));
	}
	return settings;
}

static json_t *step_json(const struct step *step)
{
	json_t *object = json_pack("{ss so so}", "kind", kind_names[step->kind], "size",
				   size_json(step), "value", json_text(step->slot.value->name));

	if (step->part.kind == PART_AXIS || step->part.kind == PART_ELEMENT)
		json_object_set_new(object, step->part.kind == PART_AXIS ? "axis" : "element",
				    json_integer(step->part.index));
	if (step->node)
		json_object_update_new(object, json_pack("{so sI so}", "node",
							 json_text(node_title(step->node)),
							 "node_id", (json_int_t)step->node->id,
							 "op", json_text(step->node->type->name)));
	if (step->slot.invocation)
		json_object_set_new(object, "within",
				    json_integer(invocation_site(step->slot.invocation, NULL)->id));
	if (step->n_settings)
		json_object_set_new(object, "attributes", settings_json(step));
	if (step->reason)
		json_object_set_new(object, "reason", json_text(step->reason));
	return object;
}

static json_t *change_json(const struct step *step)
{
	json_t *object = step_json(step), *sides = json_array();

	for (int i = 1; i < step->n_sources; i++) {
		const struct step *side = step->sources[i].step;

		json_array_append_new(sides, json_pack("{so so}", "size", size_json(side), "origin",
						       step_json(side->origin)));
	}
	json_object_set_new(object, "with", sides);
	return object;
}

static json_t *trail_json(struct trail trail)
{
	const struct step *last = trail.step;
	json_t *steps = json_array();

	for (const struct step *step = last; step->n_sources; step = step->sources[0].step)
		if (is_at_an_end(step, last, JSON_ENDS))
			json_array_append_new(steps, change_json(step));
	return json_pack("{so so sI sI}", "origin", step_json(last->origin), "steps", steps,
			 "steps_left_out", (json_int_t)(last->length - json_array_size(steps)),
			 "passed_on", (json_int_t)(trail.passed + last->passed));
}

static json_t *why_json(const void *value, void *data)
{
	static const char *const keys[] = { "dtype_from",    "rank_from", "shape_from",
					    "contents_from", NULL,        "length_from" };
	const struct asker *asker = data;
	const struct fact *fact = invocation_first_fact(asker->shapes, NULL, value);
	json_t *object = value_json(value, asker->shapes);

	json_object_set_new(object, keys[PART_AXIS], json_array());
	for (int number = 0; number < part_count(fact); number++) {
		struct trail trail = explain(asker, value, number);
		enum part_kind kind = part_at(fact, number).kind;

		if (!trail.step)
			continue;
		if (kind != PART_AXIS && kind != PART_ELEMENT) {
			json_object_set_new(object, keys[kind], trail_json(trail));
			continue;
		}
		if (!json_object_get(object, keys[kind]))
			json_object_set_new(object, keys[kind], json_array());
		json_array_append_new(json_object_get(object, keys[kind]), trail_json(trail));
	}
	return object;
}

static void append_node(GString *text, const struct step *step)
{
	const struct invocation *invocation = step->slot.invocation;

	if (invocation)
		g_string_append_printf(text, "%s within ", step->node->type->name);
	const struct node *site = invocation_site(invocation, step->node);

	g_string_append_printf(text, "@%u %s", site->id, site->type->name);
}

/* A setting at which its attribute does nothing. */
static bool is_idle(const struct step *step, int index)
{
	static const char *const factors[] = { "strides",  "dilations", "group", "stride",
					       "dilation", "groups",    "step",  NULL };
	const char *name = step->settings[index].name;

	for (int i = 0; i < step->n_settings; i++)
		if (step->settings[i].name == name &&
		    step->settings[i].number != (g_strv_contains(factors, name) ? 1 : 0))
			return false;
	return step->kind == STEP_CHANGE;
}

static void append_settings(GString *text, const struct step *step)
{
	for (int i = 0; i < step->n_settings; i++) {
		const char *name = step->settings[i].name;

		if (is_idle(step, i))
			continue;
		if (i && step->settings[i - 1].name == name)
			g_string_append(text, strcmp(name, "pads") ? " " : "+");
		else
			g_string_append_printf(text, ", %s ",
					       g_str_has_prefix(name, "kernel_s") ? "kernel"
					       : !strcmp(name, "strides")         ? "stride"
					       : !strcmp(name, "dilations")       ? "dilation"
										  : name);
		g_string_append_printf(text, "%.9g", step->settings[i].number);
	}
}

static void append_place(GString *text, const struct step *step)
{
	if (step->node)
		append_node(g_string_append(text, "from "), step);
	else
		g_string_append_printf(text, "from %s %s", kind_names[step->kind],
				       step->slot.value->name);
	const struct tensor *tensor = value_constant(step->slot.value);

	if (step->part.kind != PART_ELEMENT || !tensor || tensor->count > 1)
		append_part(g_string_append(text, ", "), step->part);
}

static void append_story(GString *text, const struct step *step)
{
	static const char *const verbs[] = {
		[STEP_CHANGE] = "by ",
		[STEP_OP] = "set by ",
		[STEP_ATTRIBUTE] = "set by ",
		[STEP_UNTRACED] = "not followed beyond ",
		[STEP_MEASURED] = "measured in a run after ",
		[STEP_DECLARED] = "declared in the file and taken on trust after ",
		[STEP_DATA] = "decided by the data at ",
		[STEP_LOST] = "lost at ",
	};

	if (step->kind == STEP_INPUT || step->kind == STEP_WEIGHT || step->kind == STEP_CONSTANT) {
		append_place(text, step);
		return;
	}
	g_string_append(text, verbs[step->kind]);
	if (step->node)
		append_node(text, step);
	else
		g_string_append_printf(text, "%s%s",
				       step->slot.value->kind == VALUE_INPUT ? "input " : "",
				       step->slot.value->name);
	append_settings(text, step);
	if (step->reason)
		g_string_append_printf(text, ": %s", step->reason);
}

struct line {
	char *label, *size, *story;
	enum style style;
	uint64_t passed;
};

static void line_clear(void *data)
{
	struct line *line = data;

	g_free(line->label);
	g_free(line->size);
	g_free(line->story);
}

static struct line *last_line(GArray *lines)
{
	return &g_array_index(lines, struct line, lines->len - 1);
}

static void add_line(GArray *lines, enum style style, char *size, char *story)
{
	struct line line = { NULL, size, story, style };

	g_array_append_val(lines, line);
}

static void add_step(GArray *lines, const struct step *step, bool is_side)
{
	GString *size = g_string_new(is_side ? "  with " : ""), *story = g_string_new(NULL);
	bool is_doubtful = step->kind == STEP_LOST || step->kind == STEP_DECLARED;

	if (step->part.kind == PART_DTYPE && element_known(step->size))
		g_string_append(size, dtype_name((enum dtype)step->size.dim));
	else
		element_format(size, step->size,
			       step->size.divisor == 1 ? DTYPE_INT64 : DTYPE_FLOAT32);
	append_story(story, step);
	if (is_side && step->origin != step)
		append_story(g_string_append(story, ", first "), step->origin);
	add_line(lines,
		 is_doubtful ? STYLE_WARNING
		 : is_side   ? STYLE_FAINT
			     : STYLE_PLAIN,
		 g_string_free(size, false), g_string_free(story, false));
}

/* Where ones add up, as the lengths of joined lists do, they are all that there is to tell. */
static bool is_worth_a_line(const struct step *step, int source)
{
	return !step_is_trivial(step->sources[source].step) ||
	       (step->node->op == OP_CONCAT && element_is_const(step->size));
}

static void add_sides(GArray *lines, const struct step *step)
{
	int count = 0;

	for (int i = 1; i < step->n_sources; i++)
		count += is_worth_a_line(step, i);
	int shown = count > MAX_SIDES_SHOWN ? MAX_SIDES_SHOWN - 1 : count;

	for (int i = 1, left = shown; left; i++) {
		if (is_worth_a_line(step, i)) {
			add_step(lines, step->sources[i].step, true);
			left--;
		}
	}
	if (count > shown)
		add_line(lines, STYLE_FAINT, g_strdup("  with ..."),
			 g_strdup_printf("%d more", count - shown));
}

static void add_trail(GArray *lines, struct trail trail, struct part part)
{
	const struct step *last = trail.step, *step = last;
	GString *label = g_string_new(NULL);
	guint first = lines->len;

	for (; step->n_sources; step = step->sources[0].step) {
		if (is_at_an_end(step, last, TEXT_ENDS)) {
			add_step(lines, step, false);
			add_sides(lines, step);
		} else if (step->length == TEXT_ENDS + 1) {
			add_line(lines, STYLE_FAINT, g_strdup("..."),
				 g_strdup_printf("%" G_GUINT64_FORMAT " more changes",
						 last->length - TEXT_ENDS - TEXT_ENDS));
		}
	}
	add_step(lines, step, false);
	append_part(label, part);
	g_array_index(lines, struct line, first).label = g_string_free(label, false);
	last_line(lines)->passed = trail.passed + last->passed;
}

/* Neighbours that are lost in the same way are told once. */
static void merge_repeat(GArray *lines)
{
	struct line *line = last_line(lines);

	for (struct line *other = line; line->label && other-- > (struct line *)lines->data;) {
		if (other->style == STYLE_WARNING && !strcmp(other->story, line->story)) {
			g_free(line->story);
			line->story = g_strdup("likewise");
			line->passed = 0;
		}
		if (strcmp(other->story, "likewise") != 0 || !other->label)
			return;
	}
}

static void print_passed(struct out *out, uint64_t passed, int margin)
{
	g_autofree char *text = g_strdup_printf("(via %" G_GUINT64_FORMAT " node%s)", passed,
						plural((gint64)passed));

	if (out->column + 1 + text_width(text) > out->width)
		out_newline(out);
	out_pad(out, MAX(margin, out->column + 1));
	out_text(out, STYLE_FAINT, text);
}

static void print_lines(struct out *out, const GArray *lines)
{
	int labels = 0, sizes = 0;

	for (guint i = 0; i < lines->len; i++) {
		const struct line *line = &g_array_index(lines, struct line, i);

		labels = MAX(labels, line->label ? text_width(line->label) : 0);
		if (text_width(line->size) <= WIDEST_SIZE)
			sizes = MAX(sizes, text_width(line->size));
	}
	bool is_stacked =
		out->is_terminal && out->width - (labels + GAP + sizes + GAP) < NARROWEST_STORY;
	int margin = is_stacked ? 2 * GAP : labels + GAP + sizes + GAP;

	for (guint i = 0; i < lines->len; i++) {
		const struct line *line = &g_array_index(lines, struct line, i);

		out_label(out, line->label ? line->label : "",
			  is_stacked && !line->label ? GAP : labels + GAP);
		out_text(out, line->label ? STYLE_TYPE : line->style, line->size);
		if (out->column + GAP > margin)
			out_newline(out);
		out_pad(out, margin);
		out_wrapped(out, line->style, line->story);
		if (line->passed)
			print_passed(out, line->passed, margin);
		out_newline(out);
	}
}

static void print_value(struct out *out, const struct asker *asker, const struct value *value)
{
	const struct fact *fact = invocation_first_fact(asker->shapes, NULL, value);
	g_autofree char *type = fact_text(fact);
	g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct line));

	g_array_set_clear_func(lines, line_clear);
	for (int number = 0; number < part_count(fact); number++) {
		struct trail trail = explain(asker, value, number);

		if (trail.step) {
			add_trail(lines, trail, part_at(fact, number));
			merge_repeat(lines);
		}
	}
	if (interrupted)
		return;
	out_text(out, STYLE_BOLD, value->name);
	if (out->column + GAP + text_width(type) > out->width)
		out_newline(out);
	out_printf(out, STYLE_TYPE, "  %s", type);
	out_newline(out);
	if (!lines->len)
		out_line(out, "a scalar has no dimensions");
	print_lines(out, lines);
}

void view_why(struct out *out, struct tracer *tracer, struct shapes *shapes,
	      const GPtrArray *values)
{
	struct asker asker = { tracer, shapes };

	if (out->json) {
		out_json_list(out, json_object(), "values", values, why_json, &asker);
		return;
	}
	for (guint i = 0; i < values->len && !out_stopped(out); i++) {
		if (i)
			out_newline(out);
		print_value(out, &asker, values->pdata[i]);
	}
}
