/*
 * Tells a wrong pair from a fault. Both give a large difference, but that of a fault goes on into
 * the values that are computed from it, and that of a wrong pair does not.
 */
#include "ir/graph/words.h"
#include "passes/compare/work.h"

#include <math.h>

/* Relative errors, and factors between them. */
#define JUMP 3    /* from the error before a pair to one that needs an explanation */
#define FADING 20 /* the most that a gross error shrinks from one pair to the next */
#define FLOAT32_NOISE 1e-5
#define UNKNOWN (-1.0)

struct sweep {
	struct work *work;
	const struct anatomy *anatomy;
	bool local;
	/*
	 * By our ids: the error of the nearest pairs before it that agree, and of those after it.
	 */
	double *calm, *after;
	GHashTable *doubted; /* the proposals whose error does not go on */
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

/* As much as rounding may account for. */
static bool is_noise(const struct sweep *sweep, const struct proposal *proposal)
{
	double rtol = default_rtol(proposal_precision(sweep->work, proposal));

	return error_of(found_for(sweep, proposal)) <=
	       (rtol > default_rtol(DTYPE_FLOAT32) ? rtol / JUMP : FLOAT32_NOISE);
}

bool are_rivals(const struct work *work, const struct proposal *a, const struct proposal *b,
		int side)
{
	return base_of(work->anatomies[!side], a->pair.values[!side]) !=
	       base_of(work->anatomies[!side], b->pair.values[!side]);
}

static bool are_strangers(const struct difference *found)
{
	return found->mismatch == MISMATCH_KIND ||
	       !default_rtol(found->dtypes[OURS]) != !default_rtol(found->dtypes[THEIRS]);
}

static bool has_better(const struct sweep *sweep, const struct proposal *proposal, int side)
{
	const struct work *work = sweep->work;
	const struct difference *found = found_for(sweep, proposal);

	for (GSList *each = work->by_value[side][proposal->pair.values[side]->id]; each;
	     each = each->next) {
		const struct proposal *rival = each->data;
		const struct difference *closer = found_for(sweep, rival);

		if (!closer || are_strangers(closer) || !are_rivals(work, proposal, rival, side))
			continue;
		/* Past a fault, which is closer is a matter of chance. */
		bool is_blurred = differs(closer) && differs(found) &&
				  rival->is_sound != proposal->is_sound &&
				  MAX(error_of(closer), error_of(found)) <
					  JUMP * MIN(error_of(closer), error_of(found));

		if (rival->is_firm ||
		    (is_blurred ? rival->is_sound : error_of(closer) < error_of(found)))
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

			if (found && (!differs(found) || is_noise(sweep, each->data)))
				sweep->calm[value->id] = MAX(error_of(found), before / 2);
		}
	}
}

/*
 * Exporters transpose in steps of their own, so a fault further on may seem to bear out a wrong
 * pair. But if the pair were at fault, feeding it would have cured what reads it.
 */
static bool feeding_was_vain(const struct sweep *sweep, const struct proposal *proposal)
{
	const struct value *value = proposal->pair.values[OURS];
	const struct step *step = role_of(sweep->anatomy, value)->step;

	return sweep->local && !sweep->work->are_alike && step &&
	       has_word("transpose", step->kind) && error_of(&proposal->pair.local) > RESEMBLING &&
	       sweep->after[value->id] > 0;
}

static bool holds(const struct sweep *sweep, const struct proposal *proposal)
{
	const struct difference *found = found_for(sweep, proposal);
	uint32_t id = proposal->pair.values[OURS]->id;
	double error = error_of(found), calm = sweep->calm[id], after = sweep->after[id];

	if (!proposal->is_firm && feeding_was_vain(sweep, proposal))
		return false;
	if (proposal->is_firm || (sweep->local && proposal->is_fed) || !differs(found) ||
	    is_noise(sweep, proposal))
		return true;
	if (after == UNKNOWN)
		return sweep->local ||
		       (proposal->is_likely &&
			(sweep->work->failure || sweep->anatomy->roles[id].is_output));
	if (found->mismatch == MISMATCH_SHAPE)
		return after == INFINITY && proposal->is_likely;
	return error < JUMP * calm || (after > error / FADING && after > 2 * calm) ||
	       ((error < RESEMBLING || proposal->is_likely) && after > FADING * calm);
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

			if (!found)
				continue;
			if (!holds(sweep, proposal))
				g_hash_table_add(sweep->doubted, proposal);
			else if (found->mismatch == MISMATCH_SHAPE)
				own = INFINITY;
			else
				own = MAX(own, is_noise(sweep, proposal) ? 0 : error_of(found));
		}
		if (value)
			after = MAX(after, own == UNKNOWN ? sweep->after[value->id] : own);
	}
	for (uint32_t i = 0; i < step->reads.count; i++) {
		double *known = &sweep->after[step->reads.at[i]->id];

		*known = MAX(*known, after);
	}
}

/* An error that fades at once needs no explanation if it was inherited. */
static void drop_unexplained(struct sweep *sweep, const struct step *step, double *errors)
{
	double before = 0;

	for (uint32_t i = 0; i < step->reads.count; i++)
		before = MAX(before, errors[step->reads.at[i]->id]);
	for (uint32_t i = 0; i < step->node->n_out; i++) {
		const struct value *value = step->node->out[i];

		if (value)
			errors[value->id] = before;
		for (GSList *each = value ? sweep->work->by_value[OURS][value->id] : NULL; each;
		     each = each->next) {
			struct proposal *proposal = each->data;
			const struct difference *found = found_for(sweep, proposal);

			if (found && g_hash_table_contains(sweep->doubted, proposal))
				proposal->is_dropped = sweep->local ||
						       found->mismatch == MISMATCH_SHAPE ||
						       error_of(found) >= JUMP * before;
			if (found && !proposal->is_dropped)
				errors[value->id] = error_of(found);
		}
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
	g_autofree double *errors = g_new0(double, n_values + 1);
	g_autoptr(GHashTable) doubted = g_hash_table_new(NULL, NULL);
	struct sweep sweep = { work, anatomy, local, calm, after, doubted };

	for (uint32_t id = 0; id < n_values; id++)
		after[id] = UNKNOWN;
	drop_outdone(&sweep);
	for (guint i = 0; i < anatomy->steps->len; i++)
		find_calm(&sweep, anatomy->steps->pdata[i]);
	for (guint i = anatomy->steps->len; i-- > 0;)
		judge(&sweep, anatomy->steps->pdata[i]);
	for (guint i = 0; i < anatomy->steps->len; i++)
		drop_unexplained(&sweep, anatomy->steps->pdata[i], errors);
}
