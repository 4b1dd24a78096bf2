/* Nodes. Each starts from the op that it was read from, so what the graph leaves out is kept. */
#include "ir/formats/paddle/desc/writer.h"
#include "ir/formats/wire.h"
#include "ir/graph/error.h"
#include "ir/graph/group.h"
#include "ir/graph/uninitialized.h"

Paddle__Op *desc_old_op(struct desc_writer *writer, const struct node *node)
{
	ProtobufCAllocator allocator = wire_allocator(&writer->arena);
	struct blob bytes = node->notes ? node->notes->unknown : (struct blob){ 0 };
	Paddle__Op *op =
		bytes.size ? paddle__op__unpack(&allocator, bytes.size, (const uint8_t *)bytes.data)
			   : NULL;

	return op && !strcmp(text_or_empty(op->type), node->type->name) ? op : NULL;
}

static Paddle__Slot **emptied(struct arena *arena, Paddle__Slot *const *old, size_t count)
{
	Paddle__Slot **slots = NULL;

	for (size_t i = 0; i < count; i++) {
		slots = grown_by_one(arena, slots, i);
		slots[i] = arena_copy(arena, old[i], sizeof(Paddle__Slot));
		slots[i]->n_variables = 0;
	}
	return slots;
}

Paddle__Op *desc_add_op(struct desc_writer *writer, struct out_block *into, const char *type,
			const Paddle__Op *old)
{
	static const Paddle__Op blank = PADDLE__OP__INIT;
	Paddle__Op *op = arena_copy(&writer->arena, old ? old : &blank, sizeof(*op));

	op->type = (char *)type;
	op->inputs = emptied(&writer->arena, op->inputs, op->n_inputs);
	op->outputs = emptied(&writer->arena, op->outputs, op->n_outputs);
	g_ptr_array_add(into->ops, op);
	return op;
}

static Paddle__Slot *add_slot(struct arena *arena, Paddle__Slot ***slots, size_t *count,
			      const char *name)
{
	Paddle__Slot slot = PADDLE__SLOT__INIT;

	slot.name = (char *)name;
	*slots = grown_by_one(arena, *slots, *count);
	return (*slots)[(*count)++] = arena_copy(arena, &slot, sizeof(slot));
}

Paddle__Slot *desc_input_slot(struct desc_writer *writer, Paddle__Op *op, const char *name)
{
	Paddle__Slot *slot = (Paddle__Slot *)desc_find_input(op, name);

	return slot ? slot : add_slot(&writer->arena, &op->inputs, &op->n_inputs, name);
}

Paddle__Slot *desc_output_slot(struct desc_writer *writer, Paddle__Op *op, const char *name)
{
	Paddle__Slot *slot = (Paddle__Slot *)desc_find_output(op, name);

	return slot ? slot : add_slot(&writer->arena, &op->outputs, &op->n_outputs, name);
}

void desc_slot_add(struct desc_writer *writer, Paddle__Slot *slot, const char *variable)
{
	slot->variables = grown_by_one(&writer->arena, slot->variables, slot->n_variables);
	slot->variables[slot->n_variables++] = (char *)variable;
}

void desc_op_reads(struct desc_writer *writer, struct out_block *into, Paddle__Op *op,
		   const char *slot, struct place *place)
{
	desc_slot_add(writer, desc_input_slot(writer, op, slot), place->name);
	place_mention(into, place, false);
}

void desc_op_writes(struct desc_writer *writer, struct out_block *into, Paddle__Op *op,
		    const char *slot, struct place *place)
{
	desc_slot_add(writer, desc_output_slot(writer, op, slot), place->name);
	place_mention(into, place, true);
}

void desc_write_copy(struct desc_writer *writer, struct out_block *into, struct place *from,
		     struct place *to)
{
	Paddle__Op *op = desc_add_op(writer, into, "assign", NULL);

	desc_op_reads(writer, into, op, "X", from);
	desc_op_writes(writer, into, op, "Out", to);
}

/* One node while it is written. */
struct writing {
	struct desc_writer *writer;
	struct out_block *into;
	const struct node *node;
	const Paddle__Op *old;
	Paddle__Op *op;
	struct place *array; /* that write_to_array changes */
};

static bool names_variables(const Paddle__Attr *attr)
{
	return attr && (attr->kind == DESC_VARIABLE || attr->kind == DESC_VARIABLES);
}

static bool is_attr_slot(const struct writing *writing, const char *slot)
{
	const struct op_definition *definition = writing->node->type->definition;

	if (writing->old)
		return names_variables(desc_find_attr(writing->old, slot));
	return definition && !slot_find(definition_inputs(definition), slot);
}

/* Takes the inputs from `first` on that share its slot, and gives their count. */
static uint32_t write_attr_slot(const struct writing *writing, uint32_t first)
{
	const struct node *node = writing->node;
	const char *slot = node_input_slot(node, first);
	const Paddle__Attr *old = desc_find_attr(writing->old, slot);
	char **names = arena_new(&writing->writer->arena, char *, node->n_in - first);
	uint32_t count = 0;

	for (uint32_t i = first;
	     i < node->n_in && node->in[i] && !strcmp(node_input_slot(node, i), slot); i++) {
		struct place *place = place_find(writing->writer, node->in[i]);

		names[count++] = (char *)place->name;
		place_mention(writing->into, place, false);
	}
	bool is_list = count > 1 || (old && old->kind == DESC_VARIABLES);
	Paddle__Attr *attr = desc_set_attr(writing->writer, writing->op, slot,
					   is_list ? DESC_VARIABLES : DESC_VARIABLE);

	attr->variable = is_list ? NULL : names[0];
	attr->variables = names;
	attr->n_variables = is_list ? count : 0;
	return count;
}

static void write_inputs(const struct writing *writing)
{
	const struct node *node = writing->node;

	for (uint32_t i = 0; i < node->n_in; i++) {
		const char *slot = node_input_slot(node, i);

		if (!node->in[i] || (writing->array && !strcmp(slot, SLOT_ARRAY)))
			continue;
		if (!*slot)
			desc_cannot_write(writing->writer, node, "one of its inputs has no slot");
		else if (is_attr_slot(writing, slot))
			i += write_attr_slot(writing, i) - 1;
		else
			desc_op_reads(writing->writer, writing->into, writing->op, slot,
				      place_find(writing->writer, node->in[i]));
	}
}

/* The array is changed where it is, or in a copy if its earlier version is still to be read. */
static struct place *prepare_array(struct desc_writer *writer, struct out_block *into,
				   const struct node *node)
{
	const struct value *earlier = NULL, *output = node_output(node, 0);

	if (!node_is_desc_op(node, "write_to_array") || !output)
		return NULL;
	for (uint32_t i = 0; i < node->n_in; i++)
		if (!strcmp(node_input_slot(node, i), SLOT_ARRAY))
			earlier = node->in[i];
	struct place *from = earlier ? place_find(writer, earlier) : NULL;

	if (from && from->busy_until <= writer->start[node->id])
		return from;
	struct place *copy = place_like(writer, output->name, VARIABLE_ARRAY);

	if (from)
		desc_write_copy(writer, into, from, copy);
	return copy;
}

/* Few kernels can write what they read, so only those do that did so in the file. */
static bool read_in_file(const Paddle__Op *old, const char *variable)
{
	for (size_t i = 0; old && i < old->n_inputs; i++)
		for (size_t k = 0; k < old->inputs[i]->n_variables; k++)
			if (!strcmp(old->inputs[i]->variables[k], variable))
				return true;
	return false;
}

static void write_output(const struct writing *writing, uint32_t index)
{
	struct desc_writer *writer = writing->writer;
	const struct node *node = writing->node;
	const struct value *value = node->out[index];
	uint32_t position = writer->end[node->id];
	struct place *place = writing->array;

	if (!place) {
		place = place_wished(writer, value);
		bool may_share = place->busy_until == position &&
				 (node->has_blocks || read_in_file(writing->old, place->name));

		place = place_choose(writer, value, position - !may_share);
	}
	struct out_block *filled_in = place->filled_in;

	place_hold(writer, place, value, position);
	desc_op_writes(writer, writing->into, writing->op, node_output_slot(node, index), place);
	if (writing->array)
		place->filled_in = filled_in;
}

/* For an output that the graph leaves out. `wish` is the variable that it had, or NULL. */
static void write_spare(const struct writing *writing, const char *slot, const char *wish)
{
	struct desc_writer *writer = writing->writer;
	const struct node *node = writing->node;
	struct place *place = wish ? place_named(writer, wish, VARIABLE_TENSOR) : NULL;

	if (!place || place->first)
		place = place_like(
			writer,
			arena_printf(&writer->arena, "%s_%u.%s", node->type->name, node->id, slot),
			VARIABLE_TENSOR);
	desc_op_writes(writer, writing->into, writing->op, slot, place);
}

static bool has_output(const Paddle__Op *op, const char *slot)
{
	return desc_find_output(op, slot) && desc_find_output(op, slot)->n_variables;
}

static void write_spares(const struct writing *writing)
{
	const struct op_definition *definition = writing->node->type->definition;
	struct slot_list slots =
		definition ? definition_outputs(definition) : (struct slot_list){ 0 };
	const Paddle__Op *old = writing->old;

	for (uint32_t i = 0; i < slots.count; i++) {
		const struct slot *slot = &slots.at[i];
		const char *same =
			slot->same_as
				? desc_only_variable(desc_find_input(writing->op, slot->same_as))
				: NULL;

		if (has_output(writing->op, slot->name) || (old && !has_output(old, slot->name)))
			continue;
		if (same)
			desc_op_writes(writing->writer, writing->into, writing->op, slot->name,
				       place_named(writing->writer, same, VARIABLE_TENSOR));
		else if (!old && (slot->is_spare || !slot->is_optional))
			write_spare(writing, slot->name, NULL);
	}
	for (size_t i = 0; old && i < old->n_outputs; i++) {
		const Paddle__Slot *slot = old->outputs[i];

		for (size_t k = writing->op->outputs[i]->n_variables;
		     k < slot->n_variables && definition && slot->name; k++)
			if (!slot_find(slots, slot->name) || slot_find(slots, slot->name)->is_spare)
				write_spare(writing, slot->name, slot->variables[k]);
	}
}

/* Paddle fills in the other defaults, but its own for this one is to train. */
static void ask_for_inference(const struct writing *writing)
{
	static const char *const ops[] = { "batch_norm", "sync_batch_norm", "dropout", "rnn",
					   NULL };

	if (!writing->old && g_strv_contains(ops, writing->op->type) &&
	    !desc_find_attr(writing->op, "is_test"))
		desc_set_bool(writing->writer, writing->op, "is_test", true);
}

static void write_plain(struct desc_writer *writer, struct out_block *into, const struct node *node)
{
	struct writing writing = { writer, into, node, desc_old_op(writer, node),
				   .array = prepare_array(writer, into, node) };

	writing.op = desc_add_op(writer, into, node->type->name, desc_old_op(writer, node));
	desc_write_attrs(writer, node, writing.op);
	ask_for_inference(&writing);
	write_inputs(&writing);
	desc_write_other_blocks(writer, into, node, writing.op);
	for (uint32_t i = 0; i < node->n_out; i++) {
		if (!*node_output_slot(node, i))
			desc_cannot_write(writer, node, "one of its outputs has no slot");
		else if (node->out[i])
			write_output(&writing, i);
		else
			write_spare(&writing, node_output_slot(node, i), NULL);
	}
	write_spares(&writing);
}

/* No op gives these. An array is empty only in a variable that nothing has written. */
static void place_unwritten(struct desc_writer *writer, struct out_block *into,
			    const struct node *node)
{
	uint32_t position = writer->start[node->id];
	const struct value *value = node_output(node, 0);
	struct place *place = value ? place_choose(writer, value, position - 1) : NULL;

	if (!place)
		return;
	if (place->first && node_is_desc_op(node, OP_NAME_EMPTY_ARRAY))
		place = place_like(writer, place->name, VARIABLE_ARRAY);
	place_hold(writer, place, value, 0);
	place->filled_in = into;
	place_mention(into, place, false);
}

static void write_node(struct desc_writer *writer, struct out_block *into, const struct node *node)
{
	if (node->op == OP_LOOP)
		desc_write_loop(writer, into, node);
	else if (node->op == OP_IF)
		desc_write_branch(writer, into, node);
	else if (node_is_engine(node))
		desc_write_engine(writer, into, node);
	else if (strcmp(node->type->domain, DOMAIN_PADDLE) != 0)
		desc_cannot_write(writer, node, "a ProgramDesc has no such op");
	else if (node->in_cycle)
		desc_cannot_write(writer, node, "it is part of a cycle");
	else if (node_is_placeholder(node))
		place_unwritten(writer, into, node);
	else
		write_plain(writer, into, node);
}

void desc_write_nodes(struct desc_writer *writer, struct out_block *into, const struct block *block)
{
	for (const struct node *node = block->first;
	     node && !writer->error && keep_going(&writer->error); node = node->next)
		write_node(writer, into, node);
}
