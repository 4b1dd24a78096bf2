/* Takes up a run, at its start or where it is paused, and finds its values on the tape. */
#include "ir/graph/build.h"
#include "ir/graph/reference.h"
#include "ir/graph/torch.h"
#include "passes/trace/replay.h"

void replay_free(struct replay *replay)
{
	g_hash_table_unref(replay->copier.copies);
	g_hash_table_unref(replay->unnamed);
	g_hash_table_unref(replay->collected);
	g_hash_table_unref(replay->state);
	g_hash_table_unref(replay->decisions);
	g_hash_table_unref(replay->effects);
	g_ptr_array_unref(replay->types);
	g_free(replay);
}

static bool has_fixed_sizes(const struct type *type)
{
	for (int i = 0; type && i < type->rank; i++)
		if (type->dims[i].size < 0)
			return false;
	return type && type->rank >= 0;
}

static void take_input(struct replay *replay, const struct value *old, const struct literal *data)
{
	struct recording *recording = replay->recording;
	struct run_input input = { recording->census.runs,
				   replay_add_leaf(replay, LEAF_INPUT, old, data) };

	replay_set_value(replay, old, input.value);
	taped(recording, input.value)->is_taken_up |= input.value->producer != NULL;
	if (!value_is_model_input(old))
		return;
	taped(recording, input.value)->has_fixed_sizes = has_fixed_sizes(value_declared_type(old));
	g_array_append_val(recording->run_inputs, input);
}

static void take_held(struct replay *replay)
{
	struct value **values = (struct value **)replay->program->values->pdata;
	guint count = replay->program->values->len;
	g_autoptr(GError) error = NULL;
	g_auto(Arena) arena = { 0 };
	const struct type **types = run_types(replay->run, values, count, &arena, &error);

	for (guint i = 0; i < count && !error; i++) {
		g_auto(Arena) scratch = { 0 };
		bool changed;

		if (!types[i] || value_constant(values[i]))
			continue;
		const struct literal *data =
			run_fetch(replay->run, values[i], &scratch, &changed, &error);

		if (data)
			take_input(replay, values[i], data);
	}
	if (error)
		recording_fail(replay->recording, "%s", error->message);
}

void recording_follow(struct recording *recording, struct run *run, struct graph *graph,
		      struct shapes *shapes, const struct feed *feed, bool from_start)
{
	struct replay *replay = g_new(struct replay, 1);

	*replay = (struct replay){
		recording,
		run,
		graph,
		shapes,
		{ recording->tape, g_hash_table_new(NULL, NULL), replay_find_constant, replay },
		g_hash_table_new(NULL, NULL),
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
		g_hash_table_new(g_str_hash, g_str_equal),
		g_hash_table_new(NULL, NULL),
		g_hash_table_new(NULL, NULL),
		run_program(run),
		.types = g_ptr_array_new(),
	};
	g_clear_pointer(&recording->replay, replay_free);
	recording->replay = replay;
	recording->run_has_ended = false;
	recording->census.runs++;
	graph_borrow(recording->tape, graph);
	recording_count(recording, graph);
	for (uint32_t i = 0; from_start && i < feed->count; i++)
		take_input(replay, feed->inputs[i], &feed->data[i]);
	if (!from_start)
		take_held(replay);
}

struct value *recording_find(const struct recording *recording, const struct value *value)
{
	return recording->replay ? g_hash_table_lookup(recording->replay->copier.copies, value)
				 : NULL;
}

struct value *recording_snapshot(struct recording *recording, const struct value *value,
				 bool is_held)
{
	struct graph *tape = recording->tape;
	struct value *found = recording_find(recording, value);

	/* What a run does not hold is computed anew, up to the last round and the last write. */
	if (!found || (!is_held && !recording->run_has_ended &&
		       (run_repeats_value(value) || value_is_model_output(value))))
		return NULL;
	if (!replay_is_written(recording->replay, value))
		return found;
	const struct type *type = taped(recording, found)->actual;

	/* Where a block was given it, or gave it, the tape does not tell. */
	if (!type || type->kind != TYPE_TENSOR || type->spelling ||
	    (!is_held && !value_is_model_input(value) &&
	     (!value->producer || value->producer->has_blocks)))
		return NULL;
	struct node *clone = graph_new_node(tape, torch_op_type(tape, "aten::clone"), "", 1, 1);
	struct node *before = found->producer ? found->producer->next : tape->main->first;

	clone->in[0] = found;
	clone->out[0] = graph_new_value(tape, "");
	clone->out[0]->declared = found->declared;
	place_node(clone, tape->main, is_held ? NULL : before);
	taped(recording, clone->out[0])->actual = type;
	taped(recording, clone->out[0])->original = found;
	return clone->out[0];
}
