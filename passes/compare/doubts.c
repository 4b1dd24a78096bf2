/*
 * Tells a wrong pair from a fault. Both give a large difference, but that of a fault goes on into
 * the values that are computed from it, and that of a wrong pair does not.
 */
#include "passes/compare/work.h"

#include <math.h>

/* Relative errors, and factors between them. */
#define JUMP 3    /* from the error before a pair to one that needs an explanation */
#define FADING 20 /* the most that a gross error shrinks from one pair to the next */
#define NOISE 1e-6
#define UNKNOWN (-1.0)

struct sweep {
	struct work *work;
	const struct anatomy *anatomy;
	bool local;
	/* By our ids: the error of the nearest pairs before it that agree, and of those after it.
	 */
	double *calm, *after;
};

static const struct difference *found_for(const struct sweep *sweep,
					  const struct proposal *proposal)
{
	if (proposal->is_dropped || (sweep->local && !proposal->pair.has_local))
		return NULL;
	return sweep->local ? &proposal->pair.local : &proposal->pair.difference;
}

static double error_of(const struct difference *found)
{
	return found->max_abs == INFINITY || isnan(found->relative) ? 2 : found->relative;
}

static bool are_strangers(const struct difference *found)
{
	return found->mismatch == MISMATCH_KIND ||
	       !default_rtol(found->dtypes[OURS]) != !default_rtol(found->dtypes[THEIRS]);
}

/* Whether the value has a partner that is closer, and not just a copy of the same. */
static bool has_better(const struct sweep *sweep, const struct proposal *proposal, int side)
{
	const struct work *work = sweep->work;
	const struct difference *found = found_for(sweep, proposal);

	for (GSList *each = work->by_value[side][proposal->pair.values[side]->id]; each;
	     each = each->next) {
		const struct proposal *rival = each->data;
		const struct difference *closer = found_for(sweep, rival);

		if (closer && !are_strangers(closer) &&
		    base_of(work->anatomies[!side], rival->pair.values[!side]) !=
			    base_of(work->anatomies[!side], proposal->pair.values[!side]) &&
		    (rival->is_firm || error_of(closer) < error_of(found)))
			return true;
	}
	return false;
}

static void find_calm(struct sweep *sweep, const struct step *step)
{
	double before = 0;

	for (uint32_t i = 0; i < step->reads.count; i++)
		before = MAX(before, sweep->calm[step->reads.at[i]->id]);
	for (uint32_t i = 0; i < step->node->n_out; i++) {
		const struct value *value = step->node->out[i];

		if (!value)
			continue;
		sweep->calm[value->id] = before;
		for (GSList *each = sweep->work->by_value[OURS][value->id]; each;
		     each = each->next) {
			const struct difference *found = found_for(sweep, each->data);

			if (found && !differs(found))
				sweep->calm[value->id] = MAX(error_of(found), before / 2);
		}
	}
}

static bool holds(const struct sweep *sweep, const struct proposal *proposal)
{
	const struct difference *found = found_for(sweep, proposal);
	uint32_t id = proposal->pair.values[OURS]->id;
	double error = error_of(found), calm = sweep->calm[id], after = sweep->after[id];

	if (proposal->is_firm || (sweep->local && proposal->is_fed) || !differs(found))
		return true;
	if (after == UNKNOWN)
		return sweep->local || proposal->is_named || proposal->is_sound;
	if (found->mismatch == MISMATCH_SHAPE)
		return after == INFINITY && (proposal->is_named || proposal->is_sound);
	return error < JUMP * calm || (after > error / FADING && after > 2 * calm) ||
	       (error < RESEMBLING && after > 30 * calm && after > NOISE);
}

static void judge(struct sweep *sweep, const struct step *step)
{
	double after = UNKNOWN;

	for (uint32_t i = 0; i < step->node->n_out; i++) {
		const struct value *value = step->node->out[i];
		double own = UNKNOWN;

		for (GSList *each = value ? sweep->work->by_value[OURS][value->id] : NULL; each;
		     each = each->next) {
			struct proposal *proposal = each->data;
			const struct difference *found = found_for(sweep, proposal);

			if (found && !(proposal->is_dropped = !holds(sweep, proposal)))
				own = MAX(own, found->mismatch == MISMATCH_SHAPE ? INFINITY
										 : error_of(found));
		}
		if (value)
			after = MAX(after, own == UNKNOWN ? sweep->after[value->id] : own);
	}
	for (uint32_t i = 0; i < step->reads.count; i++) {
		double *known = &sweep->after[step->reads.at[i]->id];

		*known = MAX(*known, after);
	}
}

static void drop_outdone(struct sweep *sweep)
{
	const GPtrArray *proposals = sweep->work->proposals;

	for (guint i = 0; i < proposals->len; i++) {
		struct proposal *proposal = proposals->pdata[i];
		const struct difference *found = found_for(sweep, proposal);

		if (found && !proposal->is_firm &&
		    &proposal->pair != sweep->work->comparison->first)
			proposal->is_dropped =
				are_strangers(found) || has_better(sweep, proposal, OURS) ||
				(differs(found) && has_better(sweep, proposal, THEIRS));
	}
}

void drop_wrong_pairs(struct work *work, bool local)
{
	const struct anatomy *anatomy = work->anatomies[OURS];
	uint32_t n_values = anatomy->graph->values->len;
	g_autofree double *calm = g_new0(double, n_values + 1),
			  *after = g_new(double, n_values + 1);
	struct sweep sweep = { work, anatomy, local, calm, after };

	for (uint32_t id = 0; id < n_values; id++)
		after[id] = UNKNOWN;
	drop_outdone(&sweep);
	for (guint i = 0; i < anatomy->steps->len; i++)
		find_calm(&sweep, anatomy->steps->pdata[i]);
	for (guint i = anatomy->steps->len; i-- > 0;)
		judge(&sweep, anatomy->steps->pdata[i]);
}
