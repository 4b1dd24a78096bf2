/* What inference finds besides facts: clashes, losses and demands. */
#include "ir/graph/error.h"
#include "ir/shapes/exported.h"
#include "ir/shapes/measured.h"

enum {
	MAX_INPUTS_SHOWN = 6
};

const struct node *infer_site(const struct infer *cx)
{
	if (cx->whole)
		return cx->whole->node;
	return cx->place.frame ? cx->place.frame->site : cx->node;
}

void infer_record(struct infer *cx, struct finding finding)
{
	finding.top = cx->shapes->top->id;
	finding.node = infer_site(cx);
	g_array_append_val(cx->shapes->findings, finding);
	infer_spend(cx, COST_STEP);
}

const char *infer_keep_text(struct infer *cx, const char *text)
{
	infer_spend(cx, strlen(text) * COST_NUMBER);
	return g_string_chunk_insert_const(cx->shapes->messages, text);
}

bool infer_lose(struct infer *cx, const char *reason)
{
	infer_record(cx, (struct finding){ FINDING_LOSS, .text = infer_keep_text(cx, reason) });
	return true;
}

static void describe_node(GString *text, const struct infer *cx)
{
	const struct node *node = cx->node;

	if (cx->place.frame)
		g_string_append_printf(text, "in function %s: ", cx->place.frame->call->type->name);
	g_string_append_printf(text, "%s(", node->type->name);
	for (uint32_t i = 0; i < MIN(node->n_in, MAX_INPUTS_SHOWN); i++) {
		g_string_append(text, i ? ", " : "");
		if (cx->inputs[i])
			fact_format(text, cx->inputs[i]);
		else
			g_string_append(text, "none");
	}
	if (node->n_in > MAX_INPUTS_SHOWN)
		g_string_append_printf(text, " and %u more", node->n_in - MAX_INPUTS_SHOWN);
	g_string_append_c(text, ')');
}

G_GNUC_PRINTF(3, 0)
static void record_failure(struct infer *cx, const char *topic, const char *format, va_list args)
{
	if (cx->failed)
		return;
	g_autoptr(GString) text = g_string_new(NULL);

	describe_node(text, cx->whole ? cx->whole : cx);
	g_string_append(text, ": ");
	g_string_append_vprintf(text, format, args);
	infer_record(cx, (struct finding){ FINDING_ERROR, .topic = topic, .op = cx->node->op,
					   .text = infer_keep_text(cx, text->str) });
	cx->failed = true;
}

bool infer_fail(struct infer *cx, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	record_failure(cx, "shape", format, args);
	va_end(args);
	return false;
}

bool infer_fail_as(struct infer *cx, const char *topic, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	record_failure(cx, topic, format, args);
	va_end(args);
	return false;
}

void findings_keep(struct shapes *shapes, guint first, unsigned kinds)
{
	struct finding *all = (struct finding *)shapes->findings->data;
	guint kept = first;

	for (guint i = first; i < shapes->findings->len; i++)
		if (kinds >> all[i].kind & 1)
			all[kept++] = all[i];
	g_array_set_size(shapes->findings, kept);
}

bool findings_have_error(const struct shapes *shapes, guint first)
{
	for (guint i = first; i < shapes->findings->len; i++)
		if (g_array_index(shapes->findings, struct finding, i).kind == FINDING_ERROR)
			return true;
	return false;
}

const struct finding *findings_of(const struct shapes *shapes, const struct node *top,
				  size_t *count)
{
	uint32_t state = shapes->nodes[top->id];

	*count = 0;
	if (state < NODE_FINDINGS)
		return NULL;
	size_t start = state - NODE_FINDINGS;
	const struct finding *first = &g_array_index(shapes->findings, struct finding, start);

	while (start + *count < shapes->findings->len && first[*count].top == top->id)
		++*count;
	return first;
}

static const char too_much_work[] = "its blocks and calls are too many or too deep to follow";

void findings_give_up(struct shapes *shapes, const struct node *top, guint first)
{
	struct finding finding = { FINDING_WARNING, top->id, top, .topic = "limit",
				   .text = too_much_work };

	g_array_set_size(shapes->findings, first);
	g_array_append_val(shapes->findings, finding);
}

bool was_given_up(const struct shapes *shapes, const struct node *top)
{
	size_t count;
	const struct finding *found = findings_of(shapes, top, &count);

	return count && found->kind == FINDING_WARNING && found->text == too_much_work;
}

/* A call answers for all the calls below it, which may meet the same clash again and again. */
static void add_problem(struct problems *problems, const struct finding *found,
			GHashTable *last_sites)
{
	if (g_hash_table_lookup(last_sites, found->text) == found->node)
		return;
	g_hash_table_insert(last_sites, (void *)found->text, (void *)found->node);
	problems_add(problems, found->kind == FINDING_ERROR ? SEVERITY_ERROR : SEVERITY_WARNING,
		     found->topic, found->node, "%s", found->text);
}

void shapes_list_problems(struct shapes *shapes, struct problems *problems)
{
	struct contradictions *contradictions = contradictions_new(shapes, problems);
	g_autoptr(GHashTable) last_sites = g_hash_table_new(NULL, NULL);

	for_each_node (node, shapes->graph->main) {
		if (!infer_in_turn(shapes, node))
			break;
		size_t count;
		const struct finding *found = findings_of(shapes, node, &count);

		for (size_t i = 0; i < count; i++)
			if (found[i].kind <= FINDING_WARNING)
				add_problem(problems, &found[i], last_sites);
		contradictions_check_node(contradictions, node);
	}
	if (!interrupted)
		contradictions_check_results(contradictions, shapes->graph->main);
	contradictions_finish(contradictions);
	if (!interrupted)
		measured_check(shapes, problems);
}

GArray *shapes_list_demands(struct shapes *shapes)
{
	GArray *demands = g_array_new(false, false, sizeof(struct demand));

	export_list_ranges(shapes, demands);
	for_each_node (node, shapes->graph->main) {
		if (!infer_in_turn(shapes, node))
			break;
		size_t count;
		const struct finding *found = findings_of(shapes, node, &count);

		for (size_t i = 0; i < count; i++) {
			if (found[i].kind != FINDING_DEMAND)
				continue;
			struct demand demand = { found[i].node, found[i].relation, found[i].a,
						 found[i].b, found[i].what };

			g_array_append_val(demands, demand);
		}
	}
	return demands;
}
