/*
 * Ops that own blocks. A block has no arguments or results but writes outer variables, so those are
 * what a loop carries and a branch gives. The op's own lists of them are not relied on.
 */
#include "ir/formats/paddle/desc/reader.h"
#include "ir/graph/group.h"
#include "ir/graph/uninitialized.h"

static struct block *open_block(struct desc_reader *reader, struct desc_block *source,
				struct node *owner)
{
	struct arena *arena = &reader->graph->arena;
	struct property index = { NOTE_BLOCK, arena_printf(arena, "%u", source->index) };
	struct notes notes = { .properties = arena_copy(arena, &index, sizeof(index)),
			       .n_properties = 1 };

	source->block = graph_new_block(reader->graph, owner, NULL);
	source->block->notes = arena_copy(arena, &notes, sizeof(notes));
	return source->block;
}

static void add_block_attr(struct graph *graph, struct node *node, struct attr *attrs,
			   const char *name, struct block *block)
{
	attrs[node->n_attrs++] =
		(struct attr){ name, ATTR_BLOCK, .count = 1,
			       .blocks = arena_copy(&graph->arena, &block, sizeof(void *)) };
	node->has_blocks = true;
}

static void set_result(struct block *block, uint32_t index, struct value *value)
{
	block->ret.in[index] = value;
	node_link_input(&block->ret, index);
}

static struct desc_block *body_of(const struct desc_reader *reader, const struct desc_op *op)
{
	return desc_owned_block(reader, op, desc_find_attr(op->proto, "sub_block")->block);
}

/* Whether it is declared outside the block but serves only within each run of it. */
static bool is_local(const struct desc_reader *reader, const struct desc_block *body,
		     const struct variable *variable)
{
	if (variable->is_only_spare && !variable->n_reads)
		return true;
	return reader->has_fetches && !variable->value && variable->first_written_in == body &&
	       variable->last_mention <= body->end;
}

/* `ahead` places are left free before them. */
static struct operands list_changed(struct desc_reader *reader, const struct desc_block *body,
				    const struct variable *but, const char *slot, uint32_t ahead)
{
	struct operands changed = { ahead, arena_new(&reader->scratch, struct operand,
						     ahead + body->written->len) };

	for (guint i = 0; i < body->written->len; i++) {
		struct variable *variable = body->written->pdata[i];

		if (variable != but && !is_local(reader, body, variable))
			changed.at[changed.count++] = (struct operand){ slot, variable };
	}
	return changed;
}

/* A tensor that is read before any write is an input, or else a mistake. */
static bool may_be_unwritten(const struct variable *variable)
{
	return !variable->value && (variable->first_written_in || variable_is_array(variable));
}

/* What was made in the block cannot be read outside it. */
static void leave_block(const struct desc_block *body)
{
	for (guint i = 0; i < body->written->len; i++) {
		struct variable *variable = body->written->pdata[i];

		if (variable->value && variable->value->block == body->block)
			variable->value = NULL;
	}
}

static void read_body(struct desc_reader *reader, struct desc_block *body, struct operands inputs)
{
	struct block *block = body->block;
	struct variable *condition = inputs.at[1].variable;

	block->n_inputs = inputs.count;
	block->inputs = arena_new(&reader->graph->arena, struct value *, inputs.count);
	for (uint32_t i = 0; i < inputs.count; i++) {
		struct variable *variable =
			i ? inputs.at[i].variable : desc_new_variable(reader, body, "round");

		block->inputs[i] = desc_new_version(reader, variable, VALUE_INPUT, block);
	}
	/* The runtime's copy of the condition need not have the variable's rank. */
	if (condition->value == block->inputs[1])
		condition->value = block->owner->in[1];
	desc_read_ops(reader, body);
	desc_allocate_results(reader->graph, block, inputs.count - 1);
	for (uint32_t i = 1; i < inputs.count; i++)
		set_result(block, i - 1, desc_value_of(reader, body, inputs.at[i].variable));
	leave_block(body);
}

void desc_read_loop(struct desc_reader *reader, struct desc_block *in, const struct desc_op *op)
{
	struct desc_block *body = body_of(reader, op);
	struct variable *condition = op->inputs.at->variable;
	/* A condition that only this op reads is not carried as well, unless a loop comes back. */
	const struct variable *plain =
		condition->n_reads == 1 && condition->home == in ? condition : NULL;
	struct operands inputs = list_changed(reader, body, plain, "X", 2);
	struct operands outputs = list_changed(reader, body, plain, "Out", 0);

	inputs.at[0].slot = "";
	inputs.at[1] = op->inputs.at[0];
	for (uint32_t i = 0; i < outputs.count; i++)
		if (may_be_unwritten(outputs.at[i].variable))
			desc_unwritten(reader, in->block, outputs.at[i].variable);
	struct node *node = desc_add_node(reader, in, op, inputs, outputs, OP_LOOP);

	add_block_attr(reader->graph, node, desc_read_attrs(reader, op->proto, node, 1), "body",
		       open_block(reader, body, node));
	read_body(reader, body, inputs);
	for (uint32_t i = 0; i < outputs.count; i++)
		desc_set_output(reader, node, i, outputs.at[i].variable);
}

void desc_read_branch(struct desc_reader *reader, struct desc_block *in, const struct desc_op *op)
{
	struct graph *graph = reader->graph;
	struct desc_block *body = body_of(reader, op);
	struct operands outputs = list_changed(reader, body, NULL, "Out", 0);
	struct value **before = arena_new(&reader->scratch, struct value *, outputs.count);

	for (uint32_t i = 0; i < outputs.count; i++) {
		struct variable *variable = outputs.at[i].variable;

		before[i] = may_be_unwritten(variable) ? NULL : desc_value_of(reader, in, variable);
	}
	struct node *node = desc_add_node(reader, in, op, op->inputs, outputs, OP_IF);
	struct attr *attrs = desc_read_attrs(reader, op->proto, node, 2);
	struct block *then = open_block(reader, body, node);
	struct block *otherwise = graph_new_block(graph, node, NULL);

	add_block_attr(graph, node, attrs, "then_branch", then);
	add_block_attr(graph, node, attrs, "else_branch", otherwise);
	desc_read_ops(reader, body);
	desc_allocate_results(graph, then, outputs.count);
	desc_allocate_results(graph, otherwise, outputs.count);
	for (uint32_t i = 0; i < outputs.count; i++) {
		struct variable *variable = outputs.at[i].variable;

		set_result(then, i, desc_value_of(reader, body, variable));
		set_result(otherwise, i,
			   before[i] ? before[i] : desc_unwritten(reader, otherwise, variable));
		desc_set_output(reader, node, i, variable);
	}
	leave_block(body);
}

/* Gives the engine node its inputs, and makes their variables hold the twins. */
static void enter_engine(struct desc_reader *reader, struct desc_block *in,
			 const struct desc_op *op, struct node *engine)
{
	struct block *body = engine_body(engine);

	node_allocate_inputs(reader->graph, engine, op->inputs.count);
	body->inputs = arena_new(&reader->graph->arena, struct value *, op->inputs.count);
	for (uint32_t i = 0; i < op->inputs.count; i++) {
		struct variable *variable = op->inputs.at[i].variable;
		struct value *value = desc_value_of(reader, in, variable);

		if (value->kind == VALUE_PARAM || value->block == body)
			continue;
		engine->in[body->n_inputs] = value;
		node_link_input(engine, body->n_inputs);
		body->inputs[body->n_inputs++] =
			desc_new_version(reader, variable, VALUE_INPUT, body);
	}
	engine->n_in = body->n_inputs;
}

void desc_read_engine(struct desc_reader *reader, struct desc_block *in, const struct desc_op *op)
{
	struct graph *graph = reader->graph;
	ProtobufCBinaryData key = desc_find_attr(op->proto, ENGINE_KEY)->text;
	struct node *engine = engine_node_new(graph, text_or_empty(op->proto->type),
					      arena_copy(&reader->scratch, key.data, key.len),
					      ++reader->n_engines);
	struct desc_block *body = body_of(reader, op);

	enter_engine(reader, in, op, engine);
	block_link_node(in->block, engine, NULL);
	graph->n_live_nodes++;
	body->block = engine_body(engine);
	desc_read_ops(reader, body);
	desc_allocate_results(graph, body->block, op->outputs.count);
	for (uint32_t i = 0; i < op->outputs.count; i++)
		set_result(body->block, i, desc_value_of(reader, body, op->outputs.at[i].variable));
	leave_block(body);
	for (uint32_t i = 0; i < engine->n_in; i++)
		((struct variable *)reader->variable_of->pdata[engine->in[i]->id])->value =
			engine->in[i];
	engine->n_out = op->outputs.count;
	engine->out = arena_new(&graph->arena, struct value *, engine->n_out);
	for (uint32_t i = 0; i < engine->n_out; i++)
		desc_set_output(reader, engine, i, op->outputs.at[i].variable);
}

/* The bool that the mask was cast from; or NULL. */
static struct value *truth_behind(const struct value *mask)
{
	const struct node *cast = mask ? mask->producer : NULL;

	return node_is_desc_op(cast, "cast") && cast->n_in == 1 &&
			       attr_int(node_attr(cast, "in_dtype"), -1) ==
				       dtype_to_paddle(DTYPE_BOOL)
		       ? cast->in[0]
		       : NULL;
}

/* No op of ONNX's chooses between sequences. */
bool desc_read_choice_of_arrays(struct desc_reader *reader, struct desc_block *in,
				const struct desc_op *op)
{
	static const char *const names[] = { "then_branch", "else_branch" };
	struct graph *graph = reader->graph;
	const struct operand *inputs = op->inputs.at;

	if (!desc_op_is(op->proto, "select_input") || op->inputs.count != 3 ||
	    op->outputs.count != 1 || !variable_is_array(op->outputs.at->variable) ||
	    strcmp(inputs[1].slot, "X") != 0 || strcmp(inputs[2].slot, "Mask") != 0 ||
	    !truth_behind(inputs[2].variable->value))
		return false;
	struct value *choices[] = { desc_value_of(reader, in, inputs[1].variable),
				    desc_value_of(reader, in, inputs[0].variable) };
	struct node *node =
		desc_add_node(reader, in, op, (struct operands){ 1, &(struct operand){ "Mask" } },
			      op->outputs, OP_IF);
	struct attr *attrs = desc_read_attrs(reader, op->proto, node, 2);

	node->in[0] = truth_behind(inputs[2].variable->value);
	node_link_input(node, 0);
	for (int i = 0; i < 2; i++) {
		struct block *block = graph_new_block(graph, node, NULL);

		add_block_attr(graph, node, attrs, names[i], block);
		desc_allocate_results(graph, block, 1);
		set_result(block, 0, choices[i]);
	}
	desc_set_output(reader, node, 0, op->outputs.at->variable);
	return true;
}

/* The op may read any variable of the block, so each that it has written is a result. */
static struct block *read_other_block(struct desc_reader *reader, struct desc_block *source,
				      struct node *owner)
{
	struct graph *graph = reader->graph;
	struct block *block = open_block(reader, source, owner);
	g_autoptr(GPtrArray) arguments = g_ptr_array_new(), results = g_ptr_array_new();
	g_autofree struct value **before = g_new(struct value *, source->written->len);

	for (guint i = 0; i < source->written->len; i++)
		before[i] = ((struct variable *)source->written->pdata[i])->value;
	source->arguments = arguments;
	desc_read_ops(reader, source);
	source->arguments = NULL;
	block->n_inputs = arguments->len;
	block->inputs =
		arena_copy(&graph->arena, arguments->pdata, arguments->len * sizeof(void *));
	for_each_node (node, block)
		for (uint32_t i = 0; i < node->n_out; i++)
			if (((struct variable *)reader->variable_of->pdata[node->out[i]->id])
				    ->value == node->out[i])
				g_ptr_array_add(results, node->out[i]);
	desc_allocate_results(graph, block, results->len);
	for (guint i = 0; i < results->len; i++)
		set_result(block, i, results->pdata[i]);
	for (guint i = 0; i < source->written->len; i++)
		((struct variable *)source->written->pdata[i])->value = before[i];
	return block;
}

void desc_read_other_blocks(struct desc_reader *reader, const struct desc_op *op, struct node *node,
			    struct attr *attrs)
{
	struct arena *arena = &reader->graph->arena;

	for (size_t i = 0; i < op->proto->n_attrs; i++) {
		const Paddle__Attr *proto = op->proto->attrs[i];
		bool is_list = proto->kind == DESC_BLOCKS;

		if ((!is_list && proto->kind != DESC_BLOCK) ||
		    desc_is_bookkeeping(text_or_empty(proto->name)))
			continue;
		size_t count = is_list ? proto->n_blocks : 1;
		struct block **blocks = arena_new(arena, struct block *, count);
		uint32_t found = 0;

		for (size_t k = 0; k < count; k++) {
			struct desc_block *source = desc_owned_block(
				reader, op, is_list ? proto->blocks[k] : proto->block);

			if (source && !source->block)
				blocks[found++] = read_other_block(reader, source, node);
		}
		if (!found)
			continue;
		attrs[node->n_attrs++] =
			(struct attr){ arena_strdup(arena, text_or_empty(proto->name)),
				       ATTR_BLOCK,
				       is_list,
				       found,
				       .blocks = blocks,
				       .source_kind = proto->kind + 1 };
		node->has_blocks = true;
	}
}
