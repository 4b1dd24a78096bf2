/*
 * Goes through the log of a run with the values of the tape in the place of data. A kernel adds its
 * node to the tape and a move adds nothing, so branches, loops and calls leave only what they ran.
 */
#include "ir/engines/program.h"
#include "ir/engines/sketch.h"
#include "ir/graph/aliases.h"
#include "ir/graph/build.h"
#include "ir/graph/error.h"
#include "ir/graph/reference.h"
#include "passes/trace/tape.h"

#define NO_ATTRIBUTES ((struct attr_list){ 0 })

struct replay {
	struct recording *recording;
	struct run *run;
	struct graph *graph;
	struct shapes *shapes;
	struct copier copier;
	GHashTable *unnamed;   /* by slot: what lies in one that holds no value of the graph */
	GHashTable *collected; /* by slot: a GPtrArray for a scan output */
	GHashTable *state;     /* by path: what the run has made of a module's attribute */
	GHashTable *decisions; /* by node: its latest */
	GHashTable *effects;   /* by node: whether it has any, plus one */

	/* The instruction in hand. */
	const struct program *program;
	const struct instruction *instruction;
	const struct node *node;
	const uint32_t *inputs, *outputs;
	bool has_jumped;
	GPtrArray *types; /* of its outputs */
};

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

static bool is_written(const struct replay *replay, const struct value *value)
{
	const struct aliases *aliases = shapes_aliases(replay->shapes);

	return aliases && aliases_is_written(aliases, value);
}

static struct value *add_leaf(struct replay *replay, enum leaf_kind kind, const struct value *old,
			      const struct literal *data)
{
	return recording_add_leaf(replay->recording,
				  (struct leaf){ kind, old->name, data, value_declared_type(old),
						 replay->graph, is_written(replay, old) });
}

static struct value *add_literal(struct replay *replay, struct literal data)
{
	return recording_add_leaf(replay->recording, (struct leaf){ LEAF_LITERAL, "", &data });
}

static struct value *add_number(struct replay *replay, enum dtype dtype, int rank, int64_t number)
{
	g_auto(Arena) arena = { 0 };

	return add_literal(
		replay, literal_tensor(tensor_new(&arena, dtype, rank, (int64_t[]){ 1 }, &number)));
}

static struct value *find_constant(const struct value *old, void *data)
{
	struct replay *replay = data;
	const struct tensor *tensor = value_constant(old);

	if (!tensor) {
		recording_fail(replay->recording,
			       "%s was computed before `trace start`, and the run no longer had it",
			       old->name);
		return add_literal(replay, literal_none());
	}
	if (!old->producer)
		return add_leaf(replay, LEAF_WEIGHT, old,
				&(struct literal){ LITERAL_TENSOR, .tensor = tensor });
	copier_copy(&replay->copier, old->producer, replay->recording->tape->main);
	return copier_read(&replay->copier, old);
}

static void set_value(struct replay *replay, const struct value *old, struct value *value)
{
	g_hash_table_insert(replay->copier.copies, (void *)old, value);
	if (value)
		g_hash_table_insert(replay->recording->names[false], (char *)old->name, value);
}

/* NULL for one that the machine has filled by itself. */
static struct value *read_slot(struct replay *replay, uint32_t slot)
{
	const struct value *old = slot == NO_SLOT ? NULL : replay->program->values->pdata[slot];

	return old ? copier_read(&replay->copier, old)
		   : g_hash_table_lookup(replay->unnamed, GUINT_TO_POINTER(slot));
}

static void write_slot(struct replay *replay, uint32_t slot, struct value *value)
{
	const struct value *old = replay->program->values->pdata[slot];

	if (old)
		set_value(replay, old, value);
	else
		g_hash_table_insert(replay->unnamed, GUINT_TO_POINTER(slot), value);
}

static void note_result(struct replay *replay, uint32_t index, struct value *value)
{
	const struct value *old = replay->program->values->pdata[replay->outputs[index]];

	if (value && value->producer) {
		struct taped *known = taped(replay->recording, value);

		known->actual = replay->types->pdata[index];
		known->run = replay->recording->census.runs;
		if (old && !*value->name)
			value->name = old->name;
	}
	write_slot(replay, replay->outputs[index], value);
}

static bool holds_object(const struct literal *literal)
{
	for_each_item (item, literal)
		if (holds_object(item))
			return true;
	return literal->kind == LITERAL_OBJECT;
}

/* A module's attribute is one more name for a value. False if the node has to be copied. */
static bool replay_attribute(struct replay *replay, const char *path)
{
	const struct node *node = replay->node;
	const struct literal *stored = node_literal(node, "value");
	struct value *value = g_hash_table_lookup(replay->state, path);

	if (node->op == OP_PRIM_SET_ATTR) {
		g_hash_table_insert(replay->state, (char *)path,
				    copier_read(&replay->copier, node_input(node, 0)));
		return true;
	}
	if (!value && stored && stored->kind == LITERAL_INPUT)
		value = copier_read(&replay->copier, node_input(node, stored->integer));
	if (!value && stored && !node->n_in && !holds_object(stored))
		value = recording_add_leaf(replay->recording,
					   (struct leaf){ LEAF_LITERAL, "", stored,
							  value_declared_type(node->out[0]) });
	if (value)
		set_value(replay, node->out[0], value);
	return value;
}

static void replay_kernel(struct replay *replay)
{
	const struct node *node = replay->node;
	bool is_state = node->op == OP_PRIM_SET_ATTR ||
			(node->op == OP_PRIM_GET_ATTR && node_output(node, 0));
	const char *path = is_state ? attr_string(node_attr(node, "path"), NULL) : NULL;

	if (!path || !replay_attribute(replay, path)) {
		copier_copy(&replay->copier, node, replay->recording->tape->main);
		for (uint32_t i = 0; i < replay->instruction->n_out; i++)
			note_result(replay, i, read_slot(replay, replay->outputs[i]));
	}
	if (path && node->op == OP_PRIM_GET_ATTR)
		g_hash_table_insert(replay->state, (char *)path,
				    copier_read(&replay->copier, node->out[0]));
}

static bool has_effects(struct replay *replay, const struct node *node)
{
	int known = GPOINTER_TO_INT(g_hash_table_lookup(replay->effects, node));

	if (!known) {
		known = 1 + node_has_effects(node);
		g_hash_table_insert(replay->effects, (void *)node, GINT_TO_POINTER(known));
	}
	return known - 1;
}

static struct decision *begin_decision(struct replay *replay, enum frozen_kind kind)
{
	const struct node *node = replay->node;
	const char *name = *node->name || !node_output(node, 0) ? node->name : node->out[0]->name;
	struct decision *decision = g_new(struct decision, 1);

	*decision = (struct decision){ { kind, ON_NOTHING, node->id, name, node->type->name, 1 },
				       node,
				       g_ptr_array_new(),
				       replay->recording->census.runs,
				       .by_length = node->op == OP_SCAN,
				       .has_effects = has_effects(replay, node) };
	g_ptr_array_add(replay->recording->decisions, decision);
	g_hash_table_insert(replay->decisions, (void *)node, decision);
	return decision;
}

static void add_condition(struct decision *decision, struct value *condition)
{
	if (condition)
		g_ptr_array_add(decision->conditions, condition);
}

static void note_outcome(struct replay *replay, uint32_t slot, const struct value *value)
{
	const struct value *old = replay->program->values->pdata[slot];
	struct outcome outcome = { g_hash_table_lookup(replay->decisions, replay->node), value,
				   replay->recording->tape->main->last };

	if (!outcome.decision || !old || old->producer != replay->node)
		return;
	outcome.decision->has_ended = true;
	g_array_append_val(replay->recording->outcomes, outcome);
}

static bool raises(const struct block *block)
{
	for_each_node (node, block)
		if (node->op == OP_PRIM_RAISE)
			return true;
	return false;
}

static void replay_branch(struct replay *replay)
{
	struct decision *decision = begin_decision(replay, FROZEN_BRANCH);
	const struct block *branches[2];

	decision->frozen.amount = !replay->has_jumped;
	decision->is_guard =
		node_branches(replay->node, branches) && raises(branches[!replay->has_jumped]);
	add_condition(decision, read_slot(replay, replay->inputs[0]));
}

/* The machine makes up the condition of a loop that is given none. */
static struct value *true_for(struct replay *replay, uint32_t slot)
{
	const struct value *old = replay->program->values->pdata[slot];
	const struct type *type = old ? value_declared_type(old) : NULL;

	return old ? add_number(replay, DTYPE_BOOL, type && type->rank == 1, true) : NULL;
}

static void replay_move(struct replay *replay)
{
	g_autoptr(GPtrArray) moved = g_ptr_array_new();

	for (uint32_t i = 0; i < replay->instruction->n_in; i++)
		g_ptr_array_add(moved, read_slot(replay, replay->inputs[i]));
	for (uint32_t i = 0; i < moved->len; i++) {
		struct value *value =
			moved->pdata[i] ? moved->pdata[i] : true_for(replay, replay->outputs[i]);

		write_slot(replay, replay->outputs[i], value);
		note_outcome(replay, replay->outputs[i], value);
	}
}

/* The recording may have begun within the loop, and the rounds are then counted from there. */
static void replay_round(struct replay *replay, int64_t round)
{
	struct decision *decision = g_hash_table_lookup(replay->decisions, replay->node);
	const struct type *type = replay->types->pdata[0];

	if (!decision)
		decision = begin_decision(replay, FROZEN_LOOP);
	if (!decision->frozen.amount)
		add_condition(decision, read_slot(replay, replay->inputs[0]));
	add_condition(decision, read_slot(replay, replay->inputs[1]));
	if (replay->has_jumped)
		return;
	decision->frozen.amount++;
	write_slot(replay, replay->outputs[0],
		   type->spelling ? add_literal(replay, literal_int(round))
				  : add_number(replay, DTYPE_INT64, type->rank, round));
}

static struct attr int_attr(struct replay *replay, const char *name, bool is_list, int64_t number)
{
	return (struct attr){ name, ATTR_INT, is_list, 1,
			      .ints = arena_copy(&replay->recording->tape->arena, &number,
						 sizeof(number)) };
}

static struct value *add_onnx_op(struct replay *replay, enum op op, struct value_list inputs,
				 struct attr_list attrs)
{
	struct graph *tape = replay->recording->tape;
	struct value *value = append_op(
		tape,
		graph_op_type(tape, DOMAIN_ONNX, op_table[op].name, "", replay->node->type->opset),
		inputs, attrs);

	if (replay->node->scope)
		value->producer->scope = graph_scope(tape, replay->node->scope->path);
	return value;
}

static int axis_among(const struct replay *replay, int rank)
{
	int axis = way_axis(replay->instruction->argument);

	return axis < 0 ? axis + rank : axis;
}

static void replay_slice(struct replay *replay, int64_t round)
{
	const struct type *part = replay->types->pdata[0];
	bool is_backwards = way_is_backwards(replay->instruction->argument);
	struct value *index = add_number(replay, DTYPE_INT64, 0, is_backwards ? -1 - round : round);

	note_result(replay, 0,
		    add_onnx_op(replay, OP_GATHER,
				VALUES(read_slot(replay, replay->inputs[0]), index),
				ATTRS(int_attr(replay, "axis", false,
					       axis_among(replay, part->rank + 1)))));
}

static void replay_collect(struct replay *replay)
{
	void *slot = GUINT_TO_POINTER(replay->outputs[0]);

	if (!g_hash_table_contains(replay->collected, slot))
		g_hash_table_insert(replay->collected, slot, g_ptr_array_new());
	g_ptr_array_add(g_hash_table_lookup(replay->collected, slot),
			read_slot(replay, replay->inputs[0]));
}

static struct value *add_empty(struct replay *replay, const struct type *type)
{
	g_auto(Arena) arena = { 0 };
	int64_t *dims = arena_new(&arena, int64_t, type->rank);

	for (int i = 0; i < type->rank; i++)
		dims[i] = type->dims[i].size;
	return add_literal(replay,
			   literal_tensor(tensor_new(&arena, type->dtype, type->rank, dims, "")));
}

static struct value *add_stack(struct replay *replay, const GPtrArray *parts, int axis)
{
	enum {
		FIRST_OPSET_WITH_AXES_AS_INPUT = 13
	};
	struct value *axes = replay->node->type->opset >= FIRST_OPSET_WITH_AXES_AS_INPUT
				     ? add_number(replay, DTYPE_INT64, 1, axis)
				     : NULL;
	bool is_backwards = way_is_backwards(replay->instruction->argument);
	g_autofree struct value **layers = g_new(struct value *, parts->len);

	for (guint i = 0; i < parts->len; i++)
		layers[is_backwards ? parts->len - 1 - i : i] =
			axes ? add_onnx_op(replay, OP_UNSQUEEZE, VALUES(parts->pdata[i], axes),
					   NO_ATTRIBUTES)
			     : add_onnx_op(replay, OP_UNSQUEEZE, VALUES(parts->pdata[i]),
					   ATTRS(int_attr(replay, "axes", true, axis)));
	return add_onnx_op(replay, OP_CONCAT, (struct value_list){ parts->len, layers },
			   ATTRS(int_attr(replay, "axis", false, axis)));
}

static void replay_stack(struct replay *replay)
{
	void *slot = GUINT_TO_POINTER(replay->inputs[0]);
	const GPtrArray *parts = g_hash_table_lookup(replay->collected, slot);
	const struct type *whole = replay->types->pdata[0];
	int axis = CLAMP(axis_among(replay, whole->rank), 0, whole->rank - 1);

	if (whole->dims[axis].size != (parts ? parts->len : 0)) {
		recording_fail(replay->recording,
			       "it began within @%u, which had gathered scan outputs by then",
			       replay->node->id);
		return;
	}
	struct value *stacked = parts ? add_stack(replay, parts, axis) : add_empty(replay, whole);

	g_hash_table_remove(replay->collected, slot);
	note_result(replay, 0, stacked);
	note_outcome(replay, replay->outputs[0], stacked);
}

static void replay_instruction(struct replay *replay, int64_t round)
{
	switch (replay->instruction->opcode) {
	case DO_NOTHING:
		if (replay->node && node_output(replay->node, 0) &&
		    value_constant(replay->node->out[0]))
			set_value(replay, replay->node->out[0],
				  copier_read(&replay->copier, replay->node->out[0]));
		break;
	case DO_RUN:
		replay_kernel(replay);
		break;
	case DO_MOVE:
		replay_move(replay);
		break;
	case DO_JUMP_UNLESS:
		replay_branch(replay);
		break;
	case DO_ENTER_LOOP:
		begin_decision(replay, FROZEN_LOOP);
		break;
	case DO_NEXT_ROUND:
		replay_round(replay, round);
		break;
	case DO_LENGTH:
		write_slot(replay, replay->outputs[0], read_slot(replay, replay->inputs[0]));
		break;
	case DO_SLICE:
		replay_slice(replay, round);
		break;
	case DO_COLLECT:
		replay_collect(replay);
		break;
	case DO_STACK:
		replay_stack(replay);
		break;
	default:
		break;
	}
}

/* Gives the start of the next. */
static const int64_t *replay_entry(struct replay *replay, const int64_t *word)
{
	const struct instruction *instruction = program_at(replay->program, word[0]);
	int64_t round = word[2];

	replay->instruction = instruction;
	replay->node = program_origin(replay->program, word[0]).own;
	replay->inputs = (const uint32_t *)replay->program->operands->data + instruction->first;
	replay->outputs = replay->inputs + instruction->n_in;
	replay->has_jumped = word[1] != word[0] + 1;
	g_ptr_array_set_size(replay->types, 0);
	word += 3;
	for (uint32_t i = 0; i < instruction->n_out && instruction->opcode != DO_MOVE; i++) {
		struct literal sketch = literal_bytes(word + 1, *word * sizeof(*word));

		g_ptr_array_add(replay->types,
				(void *)sketch_type(&sketch, &replay->recording->tape->arena));
		word += 1 + *word;
	}
	replay_instruction(replay, round);
	return word;
}

static void offer_outputs(struct replay *replay)
{
	const struct node *ret = &replay->graph->main->ret;

	for (uint32_t i = 0; i < ret->n_in; i++) {
		struct offer offer = { { copier_read(&replay->copier, ret->in[i]),
					 ret->in[i]->name } };

		set_value(replay, ret->in[i], offer.port.value);
		g_array_append_val(replay->recording->offers, offer);
	}
}

void recording_take_log(struct recording *recording, const GArray *log)
{
	const int64_t *word = (const int64_t *)log->data;
	struct replay *replay = recording->replay;

	if (log->len > MAX_LOG_WORDS)
		recording_fail(recording, "it has grown past the limit of %d ops",
			       MAX_RECORDED_OPS);
	while (log->len && word < (const int64_t *)log->data + log->len &&
	       !recording->census.failure) {
		word = replay_entry(replay, word);
		recording_count(recording, replay->graph);
		if (interrupted)
			recording_fail(recording, "it was interrupted");
	}
	recording->run_has_ended = run_state(replay->run)->halt == HALT_END;
	if (recording->run_has_ended && !recording->census.failure)
		offer_outputs(replay);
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
				   add_leaf(replay, LEAF_INPUT, old, data) };

	set_value(replay, old, input.value);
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
		{ recording->tape, g_hash_table_new(NULL, NULL), find_constant, replay },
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

static bool lies_in_loop(const struct value *value)
{
	for (const struct block *block = value->block; block->owner; block = block->owner->block)
		if (run_repeats(block->owner))
			return true;
	return false;
}

struct value *recording_snapshot(struct recording *recording, const struct value *value,
				 bool is_held)
{
	struct graph *tape = recording->tape;
	struct value *found = recording_find(recording, value);

	/* What a run does not hold is computed anew, up to the last round and the last write. */
	if (!found || (!is_held && !recording->run_has_ended &&
		       (lies_in_loop(value) || value_is_model_output(value))))
		return NULL;
	if (!is_written(recording->replay, value))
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
