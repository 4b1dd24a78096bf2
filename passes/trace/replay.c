/*
 * Goes through the log of a run with the values of the tape in the place of data. A kernel adds its
 * node to the tape and a move adds nothing, so branches, loops and calls leave only what they ran.
 */
#include "passes/trace/replay.h"

#include "ir/engines/sketch.h"
#include "ir/graph/aliases.h"
#include "ir/graph/error.h"
#include "ir/graph/uninitialized.h"

bool replay_is_written(const struct replay *replay, const struct value *value)
{
	const struct aliases *aliases = shapes_aliases(replay->shapes);

	return aliases && aliases_is_written(aliases, value);
}

struct value *replay_add_leaf(struct replay *replay, enum leaf_kind kind, const struct value *old,
			      const struct literal *data)
{
	return recording_add_leaf(replay->recording,
				  (struct leaf){ kind, old->name, data, value_declared_type(old),
						 replay->graph, replay_is_written(replay, old) });
}

struct value *replay_add_literal(struct replay *replay, struct literal data)
{
	return recording_add_leaf(replay->recording, (struct leaf){ LEAF_LITERAL, "", &data });
}

struct value *replay_add_number(struct replay *replay, enum dtype dtype, int rank, int64_t number)
{
	g_auto(Arena) arena = { 0 };

	return replay_add_literal(
		replay, literal_tensor(tensor_new(&arena, dtype, rank, (int64_t[]){ 1 }, &number)));
}

struct value *replay_find_constant(const struct value *old, void *data)
{
	struct replay *replay = data;
	const struct tensor *tensor = value_constant(old);

	if (!tensor) {
		recording_fail(replay->recording,
			       "%s was computed before `trace start`, and the run no longer had it",
			       old->name);
		return replay_add_literal(replay, literal_none());
	}
	if (!old->producer)
		return replay_add_leaf(replay, LEAF_WEIGHT, old,
				       &(struct literal){ LITERAL_TENSOR, .tensor = tensor });
	copier_copy(&replay->copier, old->producer, replay->recording->tape->main);
	return copier_read(&replay->copier, old);
}

void replay_set_value(struct replay *replay, const struct value *old, struct value *value)
{
	g_hash_table_insert(replay->copier.copies, (void *)old, value);
	if (value && !old->block->function)
		g_hash_table_insert(replay->recording->names[false], (char *)old->name, value);
}

struct value *replay_read(struct replay *replay, uint32_t slot)
{
	const struct value *old = slot == NO_SLOT ? NULL : replay->program->values->pdata[slot];

	return old ? copier_read(&replay->copier, old)
		   : g_hash_table_lookup(replay->unnamed, GUINT_TO_POINTER(slot));
}

static void write_slot(struct replay *replay, uint32_t slot, struct value *value)
{
	const struct value *old = replay->program->values->pdata[slot];

	if (old)
		replay_set_value(replay, old, value);
	else
		g_hash_table_insert(replay->unnamed, GUINT_TO_POINTER(slot), value);
}

void replay_note_result(struct replay *replay, uint32_t index, struct value *value)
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
		replay_set_value(replay, node->out[0], value);
	return value;
}

/* The latest branch on what the mask is cast from; NULL if there is none. */
static struct decision *branch_behind(const struct recording *recording, const struct value *mask)
{
	const struct value *condition =
		node_is_desc_op(mask->producer, "cast") ? node_input(mask->producer, 0) : NULL;

	if (!condition || !taped(recording, condition)->is_condition)
		return NULL;
	for (guint i = recording->decisions->len; i-- > 0;) {
		struct decision *decision = recording->decisions->pdata[i];

		if (decision->frozen.kind == FROZEN_BRANCH &&
		    g_ptr_array_find(decision->conditions, condition, NULL))
			return decision;
	}
	return NULL;
}

/* A ProgramDesc's if ends in a select_input, which must be frozen with it. False for other ops. */
static bool replay_selection(struct replay *replay)
{
	const struct node *node = replay->node;

	if (!node_is_desc_op(node, "select_input") || node->n_in != 3 || !node->in[2] ||
	    replay->instruction->n_out != 1)
		return false;
	struct decision *decision =
		branch_behind(replay->recording, copier_read(&replay->copier, node->in[2]));

	if (!decision)
		return false;
	struct value *chosen = copier_read(&replay->copier, node->in[decision->frozen.amount]);
	struct outcome outcome = { decision, chosen, replay->recording->tape->main->last };

	write_slot(replay, replay->outputs[0], chosen);
	g_array_append_val(replay->recording->outcomes, outcome);
	return true;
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
			replay_note_result(replay, i, replay_read(replay, replay->outputs[i]));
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

static void add_condition(struct replay *replay, struct decision *decision, uint32_t slot)
{
	struct value *condition = replay_read(replay, slot);

	if (!condition)
		return;
	g_ptr_array_add(decision->conditions, condition);
	taped(replay->recording, condition)->is_condition = true;
}

void replay_note_outcome(struct replay *replay, uint32_t slot, const struct value *value)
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
	add_condition(replay, decision, replay->inputs[0]);
}

/* The machine makes up the condition of a loop that is given none. */
static struct value *true_for(struct replay *replay, uint32_t slot)
{
	const struct value *old = replay->program->values->pdata[slot];
	const struct type *type = old ? value_declared_type(old) : NULL;

	return old ? replay_add_number(replay, DTYPE_BOOL, type && type->rank == 1, true) : NULL;
}

static void replay_move(struct replay *replay)
{
	g_autoptr(GPtrArray) moved = g_ptr_array_new();

	for (uint32_t i = 0; i < replay->instruction->n_in; i++)
		g_ptr_array_add(moved, replay_read(replay, replay->inputs[i]));
	for (uint32_t i = 0; i < moved->len; i++) {
		struct value *value =
			moved->pdata[i] ? moved->pdata[i] : true_for(replay, replay->outputs[i]);

		write_slot(replay, replay->outputs[i], value);
		replay_note_outcome(replay, replay->outputs[i], value);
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
		add_condition(replay, decision, replay->inputs[0]);
	add_condition(replay, decision, replay->inputs[1]);
	if (replay->has_jumped)
		return;
	decision->frozen.amount++;
	write_slot(replay, replay->outputs[0],
		   type->spelling ? replay_add_literal(replay, literal_int(round))
				  : replay_add_number(replay, DTYPE_INT64, type->rank, round));
}

static void replay_instruction(struct replay *replay, int64_t round)
{
	switch (replay->instruction->opcode) {
	case DO_NOTHING:
		if (replay->node && node_output(replay->node, 0) &&
		    value_constant(replay->node->out[0]))
			replay_set_value(replay, replay->node->out[0],
					 copier_read(&replay->copier, replay->node->out[0]));
		break;
	case DO_RUN:
		if (!replay_selection(replay))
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
		write_slot(replay, replay->outputs[0], replay_read(replay, replay->inputs[0]));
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

		replay_set_value(replay, ret->in[i], offer.port.value);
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
