/*
 * The inputs are chosen for the graph as it is now, since that has what `input` and `bind` said. If
 * it has lost an input of the earlier state, the last state that still had them all supplies that.
 */
#include "passes/faults/samples.h"

#include "ir/graph/error.h"
#include "ir/graph/journal.h"

void samples_clear(struct samples *samples)
{
	for (int i = 0; i < MAX_SAMPLES; i++)
		g_clear_pointer(&samples->at[i], supply_free);
	g_clear_pointer(&samples->feeds, g_ptr_array_unref);
	g_clear_pointer(&samples->remarks, g_ptr_array_unref);
}

size_t position_with_inputs_declared(const struct history *history)
{
	size_t position = 0;

	for (guint i = 0; i < history->done; i++) {
		const struct change *change = history_change(history, i);

		if (!g_str_has_prefix(change->command, "input ") &&
		    !g_str_has_prefix(change->command, "bind "))
			break;
		position = change_position(change, change->done);
	}
	return position;
}

static bool has_two_files(const struct feed *feed)
{
	for (uint32_t i = 0; i < feed->count; i++) {
		const struct type *type = value_declared_type(feed->inputs[i]);

		if (type && type->n_samples > 1 && type->samples[1].data)
			return true;
	}
	return false;
}

/* For the state that the graph is in. */
static bool add_feeds(struct samples *samples, const struct sample_request *request,
		      const struct feed *first, GError **err)
{
	if (!first) {
		struct feed *made =
			feed_new(request->graph, request->shapes,
				 (struct feed_request){ request->archive, 0, request->seed }, err);

		if (!made)
			return false;
		g_ptr_array_add(samples->feeds, made);
		g_ptr_array_extend(samples->remarks, made->remarks, NULL, NULL);
		first = made;
	}
	struct feed *second =
		feed_new(request->graph, request->shapes,
			 (struct feed_request){ NULL, 1, request->seed, first }, NULL);

	if (second)
		g_ptr_array_add(samples->feeds, second);
	if (second && (has_two_files(second) || !feeds_have_same_shapes(first, second)))
		samples->count = 2;
	else
		second = NULL;
	samples->count = MAX(samples->count, 1);
	supply_add_feed(samples->at[0], first);
	supply_add_feed(samples->at[1], second ? second : first);
	return keep_going(err);
}

/* An input that has been made a constant is that constant on both sides. */
static void add_constants(struct samples *samples, const struct feed *earlier)
{
	for (uint32_t i = 0; i < earlier->count; i++) {
		const struct value *input = earlier->inputs[i];
		struct arena *arena = &samples->at[0]->arena;

		if (input->kind != VALUE_PARAM)
			continue;
		struct literal *data = arena_new(arena, struct literal, 1);

		*data = literal_tensor(input->tensor);
		for (int k = 0; k < MAX_SAMPLES; k++)
			supply_add(samples->at[k], input, data);
		g_ptr_array_add(samples->remarks,
				arena_printf(arena,
					     "input %s is a constant now, so both sides get that",
					     input->name));
	}
}

static bool covers_base(const struct samples *samples, const struct sample_request *request,
			const struct feed *earlier)
{
	size_t now = journal_position(request->graph);
	g_auto(Arena) arena = { 0 };
	bool covers = true;

	journal_seek(request->graph, request->base);
	for (uint32_t i = 0; covers && i < earlier->count; i++)
		covers = supply_find(samples->at[0], earlier->inputs[i], &arena);
	journal_seek(request->graph, now);
	return covers;
}

static bool has_all_inputs(const struct feed *earlier)
{
	for (uint32_t i = 0; i < earlier->count; i++)
		if (!value_is_model_input(earlier->inputs[i]))
			return false;
	return true;
}

static void seek_last_with_inputs(const struct sample_request *request, const struct feed *earlier)
{
	for (guint i = request->history->done; i-- > 0 && !has_all_inputs(earlier);) {
		const struct change *change = history_change(request->history, i);

		journal_seek(request->graph, MAX(change->start, request->base));
	}
	if (!has_all_inputs(earlier))
		journal_seek(request->graph, request->base);
}

/* Whether some input is what a node of the earlier state computes. */
static bool is_cut(const struct sample_request *request)
{
	g_autoptr(Feed) now = feed_blank(request->graph, 0);
	size_t position = journal_position(request->graph);
	bool cut = false;

	journal_seek(request->graph, request->base);
	for (uint32_t i = 0; i < now->count; i++)
		cut |= now->inputs[i]->kind == VALUE_RESULT ||
		       (now->inputs[i]->kind == VALUE_DETACHED &&
			!strchr(now->inputs[i]->name, '.'));
	journal_seek(request->graph, position);
	return cut;
}

bool samples_choose(struct samples *samples, const struct sample_request *request, GError **err)
{
	struct graph *graph = request->graph;
	size_t now = journal_position(graph);

	*samples = (struct samples){
		.feeds = g_ptr_array_new_with_free_func((GDestroyNotify)feed_free),
		.remarks = g_ptr_array_new(),
	};
	for (int i = 0; i < MAX_SAMPLES; i++)
		samples->at[i] = supply_new();
	journal_seek(graph, request->base);
	g_autoptr(Feed) earlier = feed_blank(graph, 0);

	journal_seek(graph, now);
	add_constants(samples, earlier);
	if (!is_cut(request) && add_feeds(samples, request, request->last, NULL) &&
	    covers_base(samples, request, earlier))
		return true;
	if (!keep_going(err))
		return false;
	seek_last_with_inputs(request, earlier);
	bool done = add_feeds(samples, request, NULL, err);

	journal_seek(graph, now);
	return done;
}
