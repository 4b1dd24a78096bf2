/*
 * Walks back from a slot with a stack of its own, and keeps the trail of every slot that it meets.
 */
#include "ir/graph/error.h"
#include "passes/why/lead.h"

struct pending {
	struct slot slot;
	struct trail *trail;
	const struct trail *passes; /* once that is known, which spares a second look */
	bool is_node;
};

struct tracer *tracer_new(const struct graph *graph, struct shapes *shapes)
{
	struct tracer *tracer = g_new(struct tracer, 1);

	*tracer = (struct tracer){
		shapes,
		invocations_new(shapes),
		prober_new(shapes),
		g_new0(struct visit *, graph->values->len),
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
		g_array_new(false, false, sizeof(struct pending)),
		g_array_new(false, false, sizeof(struct source)),
	};
	return tracer;
}

void tracer_free(struct tracer *tracer)
{
	invocations_free(tracer->invocations);
	prober_free(tracer->prober);
	g_free(tracer->visits);
	g_hash_table_unref(tracer->visits_within);
	g_array_unref(tracer->stack);
	g_array_unref(tracer->sources);
	arena_clear(&tracer->arena);
	g_free(tracer);
}

static struct visit *new_visit(struct tracer *tracer, const struct invocation *invocation,
			       const struct value *value)
{
	const struct fact *fact = invocation_first_fact(tracer->shapes, invocation, value);

	fact = fact ? fact : &fact_unknown;
	struct visit *visit = arena_alloc(&tracer->arena,
					  sizeof(*visit) + part_count(fact) * sizeof(struct trail));

	visit->fact = fact;
	return visit;
}

struct visit *visit_of(struct tracer *tracer, const struct invocation *invocation,
		       const struct value *value)
{
	if (!invocation) {
		if (!tracer->visits[value->id])
			tracer->visits[value->id] = new_visit(tracer, NULL, value);
		return tracer->visits[value->id];
	}
	GHashTable *visits = g_hash_table_lookup(tracer->visits_within, invocation);

	if (!visits)
		g_hash_table_insert(tracer->visits_within, (void *)invocation,
				    visits = g_hash_table_new(NULL, NULL));
	struct visit *visit = g_hash_table_lookup(visits, value);

	if (!visit)
		g_hash_table_insert(visits, (void *)value,
				    visit = new_visit(tracer, invocation, value));
	return visit;
}

static struct trail *trail_of(struct tracer *tracer, struct slot slot)
{
	return &visit_of(tracer, slot.invocation, slot.value)->trails[slot.part];
}

static const struct source *source_at(const struct tracer *tracer, guint index)
{
	return &g_array_index(tracer->sources, struct source, index);
}

/* Equal formulas are one size, but equal numbers are only if they come from the same step. */
static uint32_t find_cancelled(struct tracer *tracer)
{
	uint32_t cancelled = 0;
	guint count = MIN(tracer->sources->len, MAX_CANCELLING);

	for (guint i = 0; i < count; i++) {
		const struct step *step = trail_of(tracer, source_at(tracer, i)->slot)->step;

		for (guint k = i + 1; k < count && !(cancelled >> i & 1); k++)
			if ((source_at(tracer, i)->cancels & ~cancelled) >> k & 1 &&
			    (!element_is_const(step->size) ||
			     trail_of(tracer, source_at(tracer, k)->slot)->step == step))
				cancelled |= (uint32_t)1 << i | (uint32_t)1 << k;
	}
	return cancelled;
}

bool step_is_trivial(const struct step *step)
{
	return (step->kind == STEP_CONSTANT || step->kind == STEP_OP) && step->size.divisor == 1 &&
	       step->size.dim >= -1 && step->size.dim <= 1;
}

static int weight_of(const struct step *step)
{
	if (step_is_trivial(step))
		return 0;
	return (int)step->origin->kind + (element_is_const(step->size) ? 0 : STEP_LOST);
}

/* Lists each step once, with the main one first. Gives their number. */
static int gather_sources(struct tracer *tracer, struct trail *trails, uint32_t left_out)
{
	int count = 0, best = 0;

	for (guint i = 0; i < tracer->sources->len; i++) {
		struct trail trail = *trail_of(tracer, source_at(tracer, i)->slot);
		bool is_new = i >= MAX_CANCELLING || !(left_out >> i & 1);

		for (int k = 0; k < count && is_new; k++)
			is_new = trails[k].step != trail.step;
		if (!is_new)
			continue;
		if (count && weight_of(trail.step) > weight_of(trails[best].step))
			best = count;
		trails[count++] = trail;
	}
	if (best) {
		struct trail main = trails[best];

		memmove(trails + 1, trails, best * sizeof(*trails));
		trails[0] = main;
	}
	return count;
}

static struct trail make_step(struct tracer *tracer, struct slot slot, const struct lead *lead)
{
	const struct fact *fact = visit_of(tracer, slot.invocation, slot.value)->fact;
	struct part part = part_at(fact, slot.part);
	struct step *step = arena_new(&tracer->arena, struct step, 1);
	struct trail *sources = arena_new(&tracer->arena, struct trail, tracer->sources->len);

	*step = (struct step){ lead->kind, slot,         part,           part_get(fact, part),
			       lead->node, lead->reason, .origin = step, .sources = sources };
	if (lead->dependence) {
		step->settings = lead->dependence->settings;
		step->n_settings = lead->dependence->n_settings;
	}
	step->n_sources = gather_sources(tracer, sources, find_cancelled(tracer));
	if (!step->n_sources || step_is_trivial(sources[0].step))
		step->n_sources = gather_sources(tracer, sources, 0);
	if (!step->n_sources)
		return (struct trail){ step };
	/* Both branches of an If lead back to the same place. */
	if (node_is_if(lead->node) && step->n_sources == 1)
		return (struct trail){ sources[0].step, sources[0].passed + 1 };
	step->origin = sources[0].step->origin;
	step->length = sources[0].step->length + 1;
	step->passed = sources[0].step->passed + sources[0].passed;
	return (struct trail){ step };
}

static void push(struct tracer *tracer, struct slot slot, struct trail *trail)
{
	struct pending pending = { slot, trail };

	g_array_append_val(tracer->stack, pending);
}

/* Until it has a step, a trail's count says whether the slot is waiting for its sources. */
static void advance(struct tracer *tracer, struct pending *pending)
{
	struct slot slot = pending->slot;
	struct trail *trail = pending->trail;
	struct lead lead = find_lead(tracer, slot);
	bool has_waited = trail->passed, is_ready = true;

	trail->passed = true;
	if (lead.passes) {
		pending->passes = trail_of(tracer, source_at(tracer, 0)->slot);
		pending->is_node = lead.node;
	}
	for (guint i = 0; i < tracer->sources->len; i++) {
		struct slot source = source_at(tracer, i)->slot;
		struct trail *earlier = trail_of(tracer, source);

		is_ready &= earlier->step != NULL;
		if (!earlier->step && !has_waited)
			push(tracer, source, earlier);
	}
	if (!is_ready && has_waited) {
		g_array_set_size(tracer->sources, 0);
		lead = (struct lead){ .kind = STEP_LOST, lead.node, "it is part of a cycle" };
	} else if (!is_ready || lead.passes) {
		return;
	}
	*trail = make_step(tracer, slot, &lead);
}

struct trail trace(struct tracer *tracer, const struct value *value, int part)
{
	struct slot slot = { NULL, value, part };
	GArray *stack = tracer->stack;

	if (interrupted)
		return (struct trail){ 0 };
	push(tracer, slot, trail_of(tracer, slot));
	while (stack->len && !interrupted) {
		struct pending *top = &g_array_index(stack, struct pending, stack->len - 1);

		if (top->trail->step)
			g_array_set_size(stack, stack->len - 1);
		else if (top->passes && top->passes->step)
			*top->trail = (struct trail){ top->passes->step,
						      top->passes->passed + top->is_node };
		else
			advance(tracer, top);
	}
	return interrupted ? (struct trail){ 0 } : *trail_of(tracer, slot);
}
