#include "passes/faults/verification.h"

#include "ir/graph/equal.h"
#include "ir/graph/error.h"
#include "ir/graph/journal.h"
#include "passes/faults/pairing.h"
#include "passes/flow.h"
#include "passes/spool.h"

/* Values are looked at in ever longer stretches, so that an early difference costs short runs. */
enum {
	FIRST_STRETCH = 64,
	LONGEST_STRETCH = 1024,
	LATEST_ROUND = 255, /* of a loop that is looked at by itself */
};

struct verifier {
	struct engines *engines;
	struct graph *graph;
	struct shapes *shapes;
	size_t base;
	struct tolerance tolerance;
	const struct history *history;
	struct samples samples;

	/* Of the earlier state, for each sample. */
	struct feed *feeds[MAX_SAMPLES];
	struct spool *results[MAX_SAMPLES];
	bool is_declared[MAX_SAMPLES];

	/* Of the state that was judged last. */
	struct pairing *pairing;
	enum keenness keenness;
};

void verdict_free(struct verdict *verdict)
{
	for (int i = 0; i < verdict->count; i++) {
		g_array_unref(verdict->outcomes[i].outputs);
		g_free(verdict->outcomes[i].failure);
		g_free(verdict->outcomes[i].skipped);
	}
	g_ptr_array_unref(verdict->remarks);
	g_ptr_array_unref(verdict->weights);
	g_free(verdict);
}

const struct outcome *verdict_complaint(const struct verdict *verdict)
{
	for (const struct outcome *outcome = verdict->outcomes;
	     outcome < verdict->outcomes + verdict->count; outcome++) {
		for (guint i = 0; i < outcome->outputs->len; i++)
			if (differs(&outcome_output(outcome, i)->difference))
				return outcome;
		if (outcome->failure)
			return outcome;
	}
	return NULL;
}

void verifier_free(struct verifier *verifier)
{
	for (int i = 0; i < MAX_SAMPLES; i++) {
		g_clear_pointer(&verifier->feeds[i], feed_free);
		g_clear_pointer(&verifier->results[i], spool_free);
	}
	g_clear_pointer(&verifier->pairing, pairing_free);
	samples_clear(&verifier->samples);
	g_free(verifier);
}

static const struct value *origin_of(const struct verifier *verifier, const struct value *input)
{
	const struct lineage *lineage = verifier->pairing ? verifier->pairing->lineage : NULL;
	const struct value *origin = lineage ? lineage_origin(lineage, input) : NULL;

	return origin && !bitset_has(lineage->stored, origin->id) ? origin : NULL;
}

/* For the state that the graph is in. Where it has been cut, it gets what the earlier one gave. */
static struct feed *make_feed(const struct verifier *verifier, int sample, GError **err)
{
	const struct supply *supply = verifier->samples.at[sample];
	g_autoptr(Feed) feed = feed_blank(verifier->graph, supply->first->seed);

	for (uint32_t i = 0; i < feed->count; i++) {
		const struct value *origin = origin_of(verifier, feed->inputs[i]);
		const struct literal *data =
			origin ? spool_get(verifier->results[sample], origin, &feed->arena)
			       : supply_find(supply, feed->inputs[i], &feed->arena);

		if (!data) {
			error_set(err, "nothing of the earlier graph stands for the input %s",
				  feed->inputs[i]->name);
			return NULL;
		}
		feed->data[i] = origin ? literal_as_type(data, value_declared_type(feed->inputs[i]),
							 &feed->arena)
				       : *data;
	}
	return g_steal_pointer(&feed);
}

struct verifier *verifier_new(struct engines *engines, const struct sample_request *request,
			      struct tolerance tolerance, GError **err)
{
	g_autoptr(Verifier) verifier = g_new(struct verifier, 1);
	size_t now = journal_position(request->graph);

	*verifier = (struct verifier){ engines,       request->graph, request->shapes,
				       request->base, tolerance,      request->history };
	bool done = samples_choose(&verifier->samples, request, err);

	journal_seek(request->graph, request->base);
	for (int i = 0; done && i < verifier->samples.count; i++) {
		verifier->results[i] = spool_new();
		done = (verifier->feeds[i] = make_feed(verifier, i, err));
		verifier->is_declared[i] =
			done && feed_has_declared_sizes(verifier->feeds[i], request->graph);
	}
	journal_seek(request->graph, now);
	return done ? g_steal_pointer(&verifier) : NULL;
}

/* Within one kernel, ONNX Runtime keeps halves as floats, and so would hide an overflow. */
static struct run_request request_for(const struct verifier *verifier, const struct feed *feed)
{
	return (struct run_request){ verifier->engines, verifier->graph, verifier->shapes, feed,
				     verifier->pairing->precision ? RUN_BY_NODE : RUN_AT_SPEED };
}

static bool run_earlier(struct verifier *verifier, int sample, const GPtrArray *values,
			GError **err)
{
	struct spool *spool = verifier->results[sample];
	size_t now = journal_position(verifier->graph);
	bool knows_all = true;

	for (guint i = 0; i < values->len; i++)
		knows_all &= spool_knows(spool, values->pdata[i]);
	if (knows_all)
		return true;
	journal_seek(verifier->graph, verifier->base);
	bool done = spool_fill(spool, request_for(verifier, verifier->feeds[sample]), values, false,
			       err);

	journal_seek(verifier->graph, now);
	return done;
}

static GPtrArray *one_side(const struct value_pair *pairs, guint count, bool earlier)
{
	GPtrArray *values = g_ptr_array_new();

	for (guint i = 0; i < count; i++)
		g_ptr_array_add(values, (void *)(earlier ? pairs[i].earlier : pairs[i].now));
	return values;
}

/* `both` tells whether each side has the value. The earlier one is "theirs". */
static bool compare_pair(const struct verifier *verifier, struct value_pair pair, struct spool *now,
			 struct spool *earlier, struct compared_value *compared, bool *both,
			 GError **err)
{
	g_auto(Arena) arena = { 0 };
	const struct literal *ours = spool_get(now, pair.now, &arena);
	const struct literal *theirs = ours ? spool_get(earlier, pair.earlier, &arena) : NULL;
	struct tolerance tolerance = verifier->tolerance;

	tolerance.precision = verifier->pairing->precision;
	tolerance.keenness = verifier->keenness;
	*compared = (struct compared_value){ pair.now, pair.now->name };
	*both = theirs;
	return !theirs || difference_of(ours, theirs, tolerance, &compared->difference, err);
}

static GPtrArray *list_needs(const struct verifier *verifier)
{
	const GArray *outputs = verifier->pairing->outputs;
	GPtrArray *needs = one_side((struct value_pair *)outputs->data, outputs->len, true);
	g_autoptr(Feed) inputs = feed_blank(verifier->graph, 0);

	for (uint32_t i = 0; i < inputs->count; i++)
		if (origin_of(verifier, inputs->inputs[i]))
			g_ptr_array_add(needs, (void *)origin_of(verifier, inputs->inputs[i]));
	return needs;
}

/* Fails only at Ctrl-C, and for data that cannot be kept or read. */
static bool try_sample(struct verifier *verifier, int sample, bool any_size,
		       struct outcome *outcome, GError **err)
{
	const GArray *pairs = verifier->pairing->outputs;
	g_autoptr(GPtrArray) needs = list_needs(verifier);
	g_autoptr(GPtrArray) outputs =
		one_side((struct value_pair *)pairs->data, pairs->len, false);
	g_autoptr(Spool) results = spool_new();
	g_autoptr(GError) error = NULL;
	g_autoptr(Feed) feed = NULL;

	g_clear_pointer(&outcome->skipped, g_free);
	if (!any_size && !verifier->is_declared[sample])
		outcome->skipped = g_strdup("the earlier graph is declared for other sizes");
	else if (!run_earlier(verifier, sample, needs, &error))
		outcome->skipped =
			g_strconcat("the earlier graph does not run: ", error->message, NULL);
	else if (!(feed = make_feed(verifier, sample, &error)))
		outcome->skipped = g_strdup(error->message);
	else if (!any_size && !feed_has_declared_sizes(feed, verifier->graph))
		outcome->skipped = g_strdup("the graph is declared for other sizes");
	else if (!spool_fill(results, request_for(verifier, feed), outputs, true, &error))
		outcome->failure = g_strdup(error->message);
	for (guint i = 0; !outcome->skipped && !outcome->failure && i < pairs->len; i++) {
		struct compared_value compared;
		bool both;

		if (!compare_pair(verifier, g_array_index(pairs, struct value_pair, i), results,
				  verifier->results[sample], &compared, &both, err))
			return false;
		if (both)
			g_array_append_val(outcome->outputs, compared);
	}
	if (!outcome->skipped && !outcome->failure && pairs->len && !outcome->outputs->len)
		outcome->skipped = g_strdup("the earlier graph does not come to these outputs");
	return keep_going(err) && spool_check(results, err) &&
	       spool_check(verifier->results[sample], err);
}

static bool is_all_skipped(const struct verdict *verdict)
{
	for (int i = 0; i < verdict->count; i++)
		if (!verdict->outcomes[i].skipped)
			return false;
	return true;
}

static gpointer copy_text(gconstpointer text, gpointer unused)
{
	return g_strdup(text);
}

static struct verdict *verdict_new(const struct verifier *verifier)
{
	struct verdict *verdict = g_new0(struct verdict, 1);
	const struct pairing *pairing = verifier->pairing;
	g_autoptr(GPtrArray) needs = list_needs(verifier);
	guint cuts = needs->len - pairing->outputs->len;

	verdict->round = -1;
	verdict->weights = g_ptr_array_new();
	verdict->remarks = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_extend(verdict->remarks, verifier->samples.remarks, copy_text, NULL);
	g_ptr_array_extend(verdict->remarks, pairing->remarks, copy_text, NULL);
	if (cuts)
		g_ptr_array_add(verdict->remarks,
				g_strdup_printf("the graph is cut at %u input%s, fed with what the "
						"whole graph computes there",
						cuts, plural(cuts)));
	if (pairing->precision && !verifier->tolerance.has_rtol)
		g_ptr_array_add(verdict->remarks,
				g_strdup_printf("the tolerance is that of %s, which it computes in",
						dtype_name(pairing->precision)));
	for (; verdict->count < verifier->samples.count; verdict->count++)
		verdict->outcomes[verdict->count] =
			(struct outcome){ verifier->samples.at[verdict->count]->first->sizes,
					  g_array_new(false, false,
						      sizeof(struct compared_value)) };
	return verdict;
}

/* A weight that has only been rounded to another type is the same weight. */
static bool weight_differs(const struct verifier *verifier, const struct tensor *now,
			   const struct tensor *earlier)
{
	struct difference difference;

	if (now->dtype == earlier->dtype)
		return tensors_compare(now, earlier) == DIFFERENT;
	return difference_of_tensors(now, earlier, verifier->tolerance, &difference, NULL) &&
	       differs(&difference);
}

/* Tells whether one of them holds floats. */
static bool list_weights(const struct verifier *verifier, GPtrArray *names)
{
	g_autoptr(GPtrArray) values = graph_list_values(verifier->graph);
	bool has_floats = false;

	for (guint i = 0; i < values->len && !interrupted; i++) {
		const struct value *value = values->pdata[i];
		const struct tensor *earlier =
			g_hash_table_lookup(verifier->pairing->lineage->old_data, value);

		if (!earlier || !value_constant(value) ||
		    !weight_differs(verifier, value_constant(value), earlier))
			continue;
		g_ptr_array_add(names, (char *)value->name);
		has_floats |= dtype_is_float(earlier->dtype);
	}
	return has_floats;
}

struct verdict *verifier_judge(struct verifier *verifier, GError **err)
{
	g_clear_pointer(&verifier->pairing, pairing_free);
	verifier->pairing = pairing_new(verifier->history, verifier->shapes, verifier->base);
	const GPtrArray *remarks = verifier->pairing->remarks;
	g_autoptr(Verdict) verdict = verdict_new(verifier);

	if (!verifier->pairing->outputs->len) {
		error_set(err, "no output can be compared%s%s", remarks->len ? "; " : "",
			  remarks->len ? (char *)remarks->pdata[remarks->len - 1] : "");
		return NULL;
	}
	bool has_cause = list_weights(verifier, verdict->weights);

	/* A GPU may choose another kernel, with another rounding, for a rewritten node. */
	verifier->keenness = verifier->engines->settings.cuda >= 0 ? KEEN_ACROSS_ENGINES
			     : has_cause                           ? KEEN_FOR_A_CAUSE
								   : KEEN_ON_ONE_ENGINE;
	/* Sizes that one side is not made for prove little, so they count only if no others do. */
	for (int any_size = 0; any_size < 2 && (!any_size || is_all_skipped(verdict)); any_size++)
		for (int i = 0; i < verdict->count; i++)
			if (!try_sample(verifier, i, any_size, &verdict->outcomes[i], err))
				return NULL;
	if (is_all_skipped(verdict)) {
		error_set(err, "%s", verdict->outcomes[0].skipped);
		return NULL;
	}
	verdict->agrees = !verdict_complaint(verdict);
	return g_steal_pointer(&verdict);
}

/* Where the first value that differs is sought. */
struct stretch {
	int sample;
	const struct feed *feed;
	const struct value_pair *pairs;
	guint count;
	int64_t round; /* of the loop around them; negative for the last */
};

/* A run that fails has still given the values before that. */
static void fill(const struct verifier *verifier, struct stretch stretch, bool earlier,
		 struct spool *spool)
{
	g_autoptr(GPtrArray) values = one_side(stretch.pairs, stretch.count, earlier);
	struct run_request request =
		request_for(verifier, earlier ? verifier->feeds[stretch.sample] : stretch.feed);
	size_t now = journal_position(verifier->graph);

	journal_seek(verifier->graph, earlier ? verifier->base : now);
	if (stretch.round < 0)
		spool_fill(spool, request, values, false, NULL);
	else
		spool_fill_round(spool, request, values, stretch.round);
	journal_seek(verifier->graph, now);
}

/* Sets `first` only if one differs. `is_over` tells whether one does, or else no pair had data. */
static bool search_stretch(const struct verifier *verifier, struct stretch stretch,
			   struct verdict *verdict, bool *is_over, GError **err)
{
	g_autoptr(Spool) now = spool_new(), earlier = spool_new();

	fill(verifier, stretch, false, now);
	fill(verifier, stretch, true, earlier);
	if (!spool_check(now, err) || !spool_check(earlier, err))
		return false;
	*is_over = true;
	for (guint i = 0; i < stretch.count; i++) {
		struct compared_value compared;
		bool both;

		if (!compare_pair(verifier, stretch.pairs[i], now, earlier, &compared, &both, err))
			return false;
		*is_over &= !both;
		if (both && differs(&compared.difference)) {
			verdict->first = compared;
			verdict->round = stretch.round;
			return *is_over = true;
		}
	}
	return keep_going(err);
}

static const struct node *outermost_loop(const struct value *value)
{
	const struct node *loop = NULL;

	for (const struct block *block = value->block; block->owner; block = block->owner->block)
		loop = run_repeats(block->owner) ? block->owner : loop;
	return loop;
}

/*
 * By a loop's last round a difference has gone all the way round, so seek the round of its birth.
 */
static bool search_rounds(const struct verifier *verifier, struct stretch stretch,
			  const GArray *pairs, struct verdict *verdict, GError **err)
{
	const struct node *loop = outermost_loop(verdict->first.value);
	g_autoptr(GArray) inside = g_array_new(false, false, sizeof(struct value_pair));
	int64_t good = -1, over = LATEST_ROUND + 1;

	for (guint i = 0; loop && i < pairs->len; i++)
		if (outermost_loop(g_array_index(pairs, struct value_pair, i).now) == loop)
			g_array_append_val(inside, g_array_index(pairs, struct value_pair, i));
	stretch.pairs = (struct value_pair *)inside->data;
	stretch.count = inside->len;
	while (loop && over - good > 1) {
		bool is_over;

		stretch.round = MIN(MAX(2 * good + 1, 0), good + (over - good) / 2);
		if (!search_stretch(verifier, stretch, verdict, &is_over, err))
			return false;
		*(is_over ? &over : &good) = stretch.round;
	}
	return true;
}

bool verifier_explain(struct verifier *verifier, struct verdict *verdict, GError **err)
{
	const struct outcome *outcome = verdict_complaint(verdict);
	g_autoptr(Bitset) wrong = bitset_new(verifier->graph->values->len);
	const struct compared_value *fallback = NULL;

	if (!outcome)
		return keep_going(err);
	for (guint i = outcome->outputs->len; i-- > 0;) {
		if (!differs(&outcome_output(outcome, i)->difference))
			continue;
		fallback = outcome_output(outcome, i);
		bitset_add(wrong, fallback->value->id);
	}
	int sample = (int)(outcome - verdict->outcomes);
	g_autoptr(Bitset) causes = fallback ? flow_ancestors(verifier->graph, wrong) : NULL;
	g_autoptr(GArray) pairs = pairing_list_computed(verifier->pairing, verifier->graph, causes);
	g_autoptr(Feed) feed = make_feed(verifier, sample, err);
	struct stretch stretch = { sample, feed, .round = -1 };
	bool is_over;

	if (!feed)
		return false;
	for (guint at = 0, count = FIRST_STRETCH; at < pairs->len && !verdict->first.value;
	     at += count, count = MIN(4 * count, LONGEST_STRETCH)) {
		stretch.pairs = &g_array_index(pairs, struct value_pair, at);
		stretch.count = MIN(count, pairs->len - at);
		if (!search_stretch(verifier, stretch, verdict, &is_over, err))
			return false;
	}
	if (verdict->first.value)
		return search_rounds(verifier, stretch, pairs, verdict, err);
	if (fallback)
		verdict->first = *fallback;
	return true;
}
