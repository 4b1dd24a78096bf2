/* What the machine does itself for scan inputs and outputs, spelled as ONNX ops. */
#include "ir/graph/build.h"
#include "passes/trace/replay.h"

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

void replay_slice(struct replay *replay, int64_t round)
{
	const struct type *part = replay->types->pdata[0];
	bool is_backwards = way_is_backwards(replay->instruction->argument);
	struct value *index =
		replay_add_number(replay, DTYPE_INT64, 0, is_backwards ? -1 - round : round);

	replay_note_result(replay, 0,
			   add_onnx_op(replay, OP_GATHER,
				       VALUES(replay_read(replay, replay->inputs[0]), index),
				       ATTRS(int_attr(replay, "axis", false,
						      axis_among(replay, part->rank + 1)))));
}

void replay_collect(struct replay *replay)
{
	void *slot = GUINT_TO_POINTER(replay->outputs[0]);

	if (!g_hash_table_contains(replay->collected, slot))
		g_hash_table_insert(replay->collected, slot, g_ptr_array_new());
	g_ptr_array_add(g_hash_table_lookup(replay->collected, slot),
			replay_read(replay, replay->inputs[0]));
}

static struct value *add_empty(struct replay *replay, const struct type *type)
{
	g_auto(Arena) arena = { 0 };
	int64_t *dims = arena_new(&arena, int64_t, type->rank);

	for (int i = 0; i < type->rank; i++)
		dims[i] = type->dims[i].size;
	return replay_add_literal(
		replay, literal_tensor(tensor_new(&arena, type->dtype, type->rank, dims, "")));
}

static struct value *add_stack(struct replay *replay, const GPtrArray *parts, int axis)
{
	enum {
		FIRST_OPSET_WITH_AXES_AS_INPUT = 13
	};
	struct value *axes = replay->node->type->opset >= FIRST_OPSET_WITH_AXES_AS_INPUT
				     ? replay_add_number(replay, DTYPE_INT64, 1, axis)
				     : NULL;
	bool is_backwards = way_is_backwards(replay->instruction->argument);
	g_autofree struct value **layers = g_new(struct value *, parts->len);

	for (guint i = 0; i < parts->len; i++)
		layers[is_backwards ? parts->len - 1 - i : i] =
			axes ? add_onnx_op(replay, OP_UNSQUEEZE, VALUES(parts->pdata[i], axes),
					   (struct attr_list){ 0 })
			     : add_onnx_op(replay, OP_UNSQUEEZE, VALUES(parts->pdata[i]),
					   ATTRS(int_attr(replay, "axes", true, axis)));
	return add_onnx_op(replay, OP_CONCAT, (struct value_list){ parts->len, layers },
			   ATTRS(int_attr(replay, "axis", false, axis)));
}

void replay_stack(struct replay *replay)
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
	replay_note_result(replay, 0, stacked);
	replay_note_outcome(replay, replay->outputs[0], stacked);
}
