/*
 * Pairs, runs both sides, and drops the pairs that prove wrong. If errors are left, both run again,
 * one going on from the other's data at each pair, which shows the error that each node adds.
 */
#include "ir/graph/error.h"
#include "ir/graph/words.h"
#include "passes/compare/work.h"

/* A relative error that is worth the second runs, though within tolerance. */
#define NOTABLE 1e-4

typedef struct work Work;

static void work_clear(struct work *work)
{
	for (int side = 0; side < SIDES && work->anatomies[side]; side++) {
		for (uint32_t id = 0; id < work->anatomies[side]->graph->values->len; id++)
			g_slist_free(work->by_value[side][id]);
		g_free(work->by_value[side]);
		anatomy_free(work->anatomies[side]);
	}
	g_ptr_array_unref(work->proposals);
	g_ptr_array_unref(work->weights);
	g_clear_error(&work->failure);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Work, work_clear)

void comparison_free(struct comparison *comparison)
{
	g_ptr_array_unref(comparison->pairs);
	g_ptr_array_unref(comparison->weights);
	g_ptr_array_unref(comparison->unpaired[OURS]);
	g_ptr_array_unref(comparison->unpaired[THEIRS]);
	g_ptr_array_unref(comparison->remarks);
	arena_clear(&comparison->arena);
	g_free(comparison);
}

/* An optimizer keeps what it is asked to show, so it is asked only for what it rarely fuses. */
static bool outlasts_fusion(const struct anatomy *anatomy, const struct value *value)
{
	const struct role *role = role_of(anatomy, value);

	if (role->is_output)
		return true;
	if (value->block->owner || has_word("pad transpose", role->step->kind))
		return false;
	const struct role *base = role_of(anatomy, role->base);

	if (base->rounded ? strcmp(role->step->kind, "dequantize") != 0 : role != base)
		return false;
	for (const GSList *each = base->readers; each; each = each->next) {
		const struct step *reader = each->data;

		if (reader->is_layer && has_word("conv matmul", reader->kind))
			return true;
	}
	return false;
}

static void leave_room_for_fusion(struct work *work)
{
	for (guint i = 0; i < work->proposals->len; i++) {
		struct proposal *proposal = work->proposals->pdata[i];

		proposal->is_dropped =
			!outlasts_fusion(work->anatomies[THEIRS], proposal->pair.values[THEIRS]);
	}
}

static void list_pairs_of(struct work *work, const struct value *value)
{
	GPtrArray *pairs = work->comparison->pairs;
	guint place = pairs->len;

	for (GSList *each = value ? work->by_value[OURS][value->id] : NULL; each; each = each->next)
		if (!((struct proposal *)each->data)->is_dropped)
			g_ptr_array_insert(pairs, (gint)place, each->data);
}

static void list_pairs(struct work *work)
{
	const struct anatomy *anatomy = work->anatomies[OURS];
	struct comparison *comparison = work->comparison;
	g_autoptr(Bitset) seen = bitset_new(anatomy->graph->values->len);

	g_ptr_array_set_size(comparison->pairs, 0);
	for (guint i = 0; i < anatomy->steps->len; i++) {
		const struct node *node = ((const struct step *)anatomy->steps->pdata[i])->node;

		for (uint32_t k = 0; k < node->n_out; k++)
			list_pairs_of(work, node->out[k]);
	}
	for (guint i = 0; i < anatomy->outputs->len; i++) {
		const struct value *output = anatomy->outputs->pdata[i];

		if (!role_of(anatomy, output)->step && bitset_add(seen, output->id))
			list_pairs_of(work, output);
	}
	comparison->first = NULL;
	for (guint i = comparison->pairs->len; i-- > 0;)
		if (differs(&((const struct pair *)comparison->pairs->pdata[i])->difference))
			comparison->first = comparison->pairs->pdata[i];
}

static bool has_notable_error(const struct comparison *comparison)
{
	for (guint i = 0; i < comparison->pairs->len; i++)
		if (((const struct pair *)comparison->pairs->pdata[i])->difference.relative >
		    NOTABLE)
			return true;
	return comparison->first;
}

/* What follows a difference that could not be fed away has inherited it after all. */
static void forget_tainted(struct work *work)
{
	const struct anatomy *anatomy = work->anatomies[OURS];
	g_autoptr(Bitset) tainted = bitset_new(anatomy->graph->values->len);

	for (guint i = 0; i < anatomy->steps->len; i++) {
		const struct step *step = anatomy->steps->pdata[i];
		bool inherits = false;

		for (uint32_t k = 0; k < step->reads.count; k++)
			inherits |= bitset_has(tainted, step->reads.at[k]->id);
		for (uint32_t k = 0; k < step->node->n_out; k++) {
			const struct value *value = step->node->out[k];
			bool taints = inherits;

			for (GSList *each = value ? work->by_value[OURS][value->id] : NULL; each;
			     each = each->next) {
				struct proposal *proposal = each->data;

				if (proposal->is_dropped || !proposal->pair.has_local)
					continue;
				taints = !proposal->is_fed && differs(&proposal->pair.local);
				proposal->pair.has_local =
					!inherits || !differs(&proposal->pair.local);
			}
			if (value && taints)
				bitset_add(tainted, value->id);
		}
	}
}

static bool introduces_error(const struct comparison *comparison, const struct proposal *proposal)
{
	return proposal && !proposal->is_dropped &&
	       (&proposal->pair == comparison->first ||
		(proposal->pair.has_local && differs(&proposal->pair.local)));
}

/* One that differs throughout may have been rearranged, unless an error arises where it is read. */
static void list_weights(struct work *work)
{
	g_autoptr(Bitset) seen = bitset_new(work->anatomies[OURS]->graph->values->len);

	for (guint i = 0; i < work->weights->len; i++) {
		struct weight_proposal *weight = work->weights->pdata[i];

		if (!weight->is_changed && differs(&weight->pair.difference) &&
		    introduces_error(work->comparison, weight->witness))
			weight->is_changed = !weight->may_be_scaled ||
					     (weight->is_unscaled &&
					      weight->pair.difference.relative < RESEMBLING);
		if (weight->is_changed && bitset_add(seen, weight->pair.values[OURS]->id))
			g_ptr_array_add(work->comparison->weights, &weight->pair);
	}
}

static void list_unpaired(struct work *work, int side)
{
	const struct anatomy *anatomy = work->anatomies[side];
	struct comparison *comparison = work->comparison;
	g_autoptr(Bitset) paired = bitset_new(anatomy->graph->values->len);

	for (guint i = 0; i < comparison->pairs->len; i++)
		bitset_add(
			paired,
			base_of(anatomy, ((struct pair *)comparison->pairs->pdata[i])->values[side])
				->id);
	for (guint i = 0; i < anatomy->outputs->len; i++) {
		const struct value *output = anatomy->outputs->pdata[i];

		if (!bitset_has(paired, base_of(anatomy, output)->id) && !work->failure)
			g_ptr_array_add(comparison->remarks,
					arena_printf(&comparison->arena,
						     "the %soutput %s has no counterpart",
						     side == THEIRS ? "other side's " : "",
						     output->name));
	}
	for (guint i = 0; i < anatomy->steps->len; i++) {
		const struct step *step = anatomy->steps->pdata[i];

		for (uint32_t k = 0; k < step->node->n_out && step->data.count; k++) {
			const struct value *value = step->node->out[k];

			if (value && !step->passes_on && !bitset_has(paired, value->id) &&
			    !(work->are_alike && !work->request->runs[THEIRS].optimizes))
				g_ptr_array_add(comparison->unpaired[side], (void *)value->name);
		}
	}
}

static void remark_on_chance(struct work *work)
{
	const struct pair *first = work->comparison->first;
	const struct anatomy *anatomy = work->anatomies[OURS];

	for (guint i = 0; first && i < anatomy->steps->len; i++) {
		const struct step *step = anatomy->steps->pdata[i];

		if (node_is_random(step->node) && node_output(step->node, 0)) {
			g_ptr_array_add(
				work->comparison->remarks,
				arena_printf(&work->comparison->arena,
					     "%s is random, so the two sides may differ by chance",
					     step->node->out[0]->name));
			return;
		}
		if (step == role_of(anatomy, first->values[OURS])->step)
			return;
	}
}

static bool find_pairs(struct work *work, GError **err)
{
	const struct compare_request *request = work->request;

	for (int side = 0; side < (request->saved ? 1 : SIDES); side++) {
		const struct run_request *run = &request->runs[side];

		work->anatomies[side] = anatomy_new(run->graph, run->shapes);
		work->by_value[side] = g_new0(GSList *, run->graph->values->len + 1);
	}
	if (request->saved)
		pair_saved(work);
	else
		pair_models(work);
	if (request->runs[THEIRS].optimizes)
		leave_room_for_fusion(work);
	return keep_going(err) &&
	       (work->proposals->len || work->weights->len ||
		fail(err, "%s",
		     request->saved ? "none of its members is named after a computed value"
				    : "the two models have no value in common"));
}

static bool find_differences(struct work *work, GError **err)
{
	struct comparison *comparison = work->comparison;

	if (!work->proposals->len)
		return true;
	if (!measure_differences(work, err))
		return false;
	for (guint i = 0; i < work->proposals->len; i++) {
		struct proposal *proposal = work->proposals->pdata[i];

		proposal->is_dropped |= !proposal->is_measured;
	}
	drop_wrong_pairs(work, false);
	list_pairs(work);
	if (work->failure) {
		g_ptr_array_add(comparison->remarks,
				arena_strdup(&comparison->arena, work->failure->message));
		return comparison->first || fail(err, "%s", work->failure->message);
	}
	if (!comparison->pairs->len)
		return fail(err, "the two models have no value in common");
	if (!has_notable_error(comparison))
		return true;
	if (!measure_local_differences(work, err))
		return false;
	drop_wrong_pairs(work, true);
	forget_tainted(work);
	list_pairs(work);
	return true;
}

struct comparison *compare(const struct compare_request *request, GError **err)
{
	g_autoptr(Comparison) comparison = g_new(struct comparison, 1);

	*comparison = (struct comparison){ .pairs = g_ptr_array_new(),
					   .weights = g_ptr_array_new(),
					   .unpaired = { g_ptr_array_new(), g_ptr_array_new() },
					   .remarks = g_ptr_array_new() };
	g_auto(Work) work = { request, comparison, .proposals = g_ptr_array_new(),
			      .weights = g_ptr_array_new() };

	if (!find_pairs(&work, err) || !compare_weights(&work, err) ||
	    !find_differences(&work, err))
		return NULL;
	list_weights(&work);
	for (int side = 0; side < SIDES && work.anatomies[side]; side++)
		list_unpaired(&work, side);
	remark_on_chance(&work);
	return g_steal_pointer(&comparison);
}
