/* Walks back from a slot with a stack of its own, and keeps the trail of every slot that it meets.
 */
#include "ir/graph/error.h"
#include "passes/why/lead.h"

struct tracer *tracer_new(const struct graph *graph, struct shapes *shapes)
{
	struct tracer *tracer = g_new(struct tracer, 1);

	*tracer = (struct tracer){
		shapes,
		invocations_new(shapes),
		prober_new(shapes),
		g_new0(struct visit *, graph->values->len),
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
		g_array_new(false, false, sizeof(struct slot)),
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
	const struct fact *fact = invocation_fact(tracer->shapes, invocation, value);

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
static bool cancels_out(struct tracer *tracer, const struct source *source)
{
	const struct step *step = trail_of(tracer, source->slot)->step;

	if (!source->cancels || !element_is_const(step->size))
		return source->cancels;
	for (guint i = 0; i < tracer->sources->len; i++)
		if (source_at(tracer, i)->cancels == source->cancels &&
		    trail_of(tracer, source_at(tracer, i)->slot)->step != step)
			return false;
	return true;
}

bool step_is_trivial(const struct step *step)
{
	return step->kind == STEP_CONSTANT && step->size.divisor == 1 && step->size.dim >= -1 &&
	       step->size.dim <= 1;
}

static int weight_of(const struct step *step)
{
	if (step_is_trivial(step))
		return 0;
	return (int)step->origin->kind + (element_is_const(step->size) ? 0 : STEP_LOST);
}

/* Lists each step once, with the main one first. Gives their number. */
static int gather_sources(struct tracer *tracer, struct trail *trails, bool with_cancelled)
{
	int count = 0, best = 0;

	for (guint i = 0; i < tracer->sources->len; i++) {
		struct trail trail = *trail_of(tracer, source_at(tracer, i)->slot);
		bool is_new = with_cancelled || !cancels_out(tracer, source_at(tracer, i));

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
	step->n_sources = gather_sources(tracer, sources, false);
	if (!step->n_sources || step_is_trivial(sources[0].step))
		step->n_sources = gather_sources(tracer, sources, true);
	if (!step->n_sources)
		return (struct trail){ step };
	/* Both branches of an If lead back to the same place. */
	if (lead->node->op == OP_IF && step->n_sources == 1)
		return (struct trail){ sources[0].step, sources[0].passed + 1 };
	step->origin = sources[0].step->origin;
	step->length = sources[0].step->length + 1;
	step->passed = sources[0].step->passed + sources[0].passed;
	return (struct trail){ step };
}

/* Until it has a step, a trail's count says whether the slot is waiting for its sources. */
static void advance(struct tracer *tracer, struct slot slot, struct trail *trail)
{
	struct lead lead = find_lead(tracer, slot);
	bool has_waited = trail->passed, is_ready = true;

	trail->passed = true;
	for (guint i = 0; i < tracer->sources->len; i++) {
		struct slot source = source_at(tracer, i)->slot;

		if (trail_of(tracer, source)->step)
			continue;
		is_ready = false;
		if (!has_waited)
			g_array_append_val(tracer->stack, source);
	}
	if (!is_ready && !has_waited)
		return;
	if (!is_ready) {
		g_array_set_size(tracer->sources, 0);
		lead = (struct lead){ .kind = STEP_LOST, lead.node, "it is part of a cycle" };
	}
	if (lead.passes) {
		*trail = *trail_of(tracer, source_at(tracer, 0)->slot);
		trail->passed += lead.node != NULL;
	} else {
		*trail = make_step(tracer, slot, &lead);
	}
}

struct trail trace(struct tracer *tracer, const struct value *value, int part)
{
	struct slot goal = { NULL, value, part };
	GArray *stack = tracer->stack;

	if (interrupted)
		return (struct trail){ 0 };
	g_array_append_val(stack, goal);
	while (stack->len && !interrupted) {
		struct slot slot = g_array_index(stack, struct slot, stack->len - 1);
		struct trail *trail = trail_of(tracer, slot);

		if (!trail->step)
			advance(tracer, slot, trail);
		if (trail->step)
			g_array_set_size(stack, stack->len - 1);
	}
	return interrupted ? (struct trail){ 0 } : *trail_of(tracer, goal);
}
