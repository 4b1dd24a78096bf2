/* Decodes the variables and the ops, and finds which variable each name in an op means. */
#include "ir/formats/paddle/desc/reader.h"
#include "ir/formats/wire.h"
#include "ir/graph/bounds.h"
#include "ir/graph/group.h"

/* Paddle fills a place that is left out of a list with this. */
#define NO_VARIABLE "@EMPTY@"

enum {
	MAX_OP_PARTS = 1024, /* slots and attributes, which are searched one by one */
	MAX_PART_NAME = 256, /* bytes; each operand of a slot repeats its name */
};

struct variable *desc_new_variable(struct desc_reader *reader, struct desc_block *home,
				   const char *name)
{
	struct variable *variable = arena_new(&reader->scratch, struct variable, 1);

	*variable = (struct variable){ name, .home = home, .is_only_spare = true,
				       .namesake = g_hash_table_lookup(reader->namesakes, name) };
	if (!variable->namesake) {
		variable->namesake = variable;
		g_hash_table_insert(reader->namesakes, (char *)name, variable);
	}
	return variable;
}

/* A persistable variable is the same one in every block that declares it. */
static void declare(struct desc_reader *reader, struct desc_block *block,
		    const Paddle__Variable *proto)
{
	struct desc_block *home = proto->persistable ? reader->blocks : block;
	const char *name = text_or_empty(proto->name);
	const Paddle__Tensor *tensor = desc_tensor_of(proto);

	if (tensor && tensor->n_dims > MAX_RANK)
		desc_refuse(reader, "the variable `%s` has rank %zu, past the limit of %d", name,
			    tensor->n_dims, MAX_RANK);
	if (g_hash_table_contains(home->variables, name))
		return;
	struct variable *variable = desc_new_variable(reader, home, name);

	variable->proto = proto;
	g_hash_table_insert(home->variables, (char *)name, variable);
	if (proto->persistable && proto->type && proto->type->kind == VARIABLE_TENSOR)
		g_ptr_array_add(reader->stored, variable);
}

static void declare_all(struct desc_reader *reader, struct desc_block *block)
{
	ProtobufCAllocator allocator = wire_allocator(&reader->scratch);

	block->variables = g_hash_table_new(g_str_hash, g_str_equal);
	block->written = g_ptr_array_new();
	for (size_t i = 0; i < block->proto->n_variables && desc_goes_on(reader); i++) {
		ProtobufCBinaryData bytes = block->proto->variables[i];
		const Paddle__Variable *proto =
			paddle__variable__unpack(&allocator, bytes.len, bytes.data);

		if (proto)
			declare(reader, block, proto);
		else
			desc_refuse(reader, "variable %zu of block %u is damaged", i, block->index);
	}
}

static struct variable *look_up(struct desc_reader *reader, const struct desc_block *block,
				const char *name)
{
	struct variable *variable = NULL;

	for (; block && !variable; block = block->outer)
		variable = g_hash_table_lookup(block->variables, name);
	if (!variable) {
		variable = desc_new_variable(reader, reader->blocks, name);
		g_hash_table_insert(reader->blocks->variables, (char *)name, variable);
	}
	return variable;
}

static void note_read(struct desc_reader *reader, struct variable *variable)
{
	variable->n_reads++;
	variable->last_mention = reader->position;
}

static void note_write(struct desc_reader *reader, struct desc_block *block, struct operand output)
{
	struct variable *variable = output.variable;

	if (!variable->last_mention)
		variable->first_written_in = block;
	for (; block != variable->home && variable->last_write < block->start; block = block->outer)
		g_ptr_array_add(block->written, variable);
	variable->n_writes++;
	variable->is_only_spare &= output.is_spare;
	variable->last_write = variable->last_mention = reader->position;
}

/* Gathers the operands of one side of an op. */
struct gathering {
	struct desc_reader *reader;
	const struct desc_block *block;
	struct operands operands;
};

static struct gathering start_gathering(struct desc_reader *reader, const struct desc_block *block,
					Paddle__Slot *const *slots, size_t count, size_t further)
{
	for (size_t i = 0; i < count; i++)
		further += slots[i]->n_variables;
	return (struct gathering){ reader,
				   block,
				   { 0, arena_new(&reader->scratch, struct operand, further) } };
}

static void gather(struct gathering *gathering, const char *slot, char *const *names, size_t count,
		   bool is_spare)
{
	for (size_t i = 0; i < count; i++)
		if (names[i] && strcmp(names[i], NO_VARIABLE) != 0)
			gathering->operands.at[gathering->operands.count++] = (struct operand){
				slot, look_up(gathering->reader, gathering->block, names[i]),
				is_spare
			};
}

/* As batch_norm's MeanOut, which in inference leaves its variable as it is. */
static bool is_left_alone(const Paddle__Op *op, const struct slot *known, const Paddle__Slot *slot)
{
	const char *name = desc_only_variable(slot);

	return name && known->same_as &&
	       !g_strcmp0(name, desc_only_variable(desc_find_input(op, known->same_as)));
}

/* Those of the definition come first, and in its order. */
static void gather_slots(struct gathering *gathering, const Paddle__Op *op,
			 Paddle__Slot *const *slots, size_t count, struct slot_list defined)
{
	for (const struct slot *known = defined.at; known && known < defined.at + defined.count;
	     known++)
		for (size_t i = 0; i < count; i++)
			if (!g_strcmp0(slots[i]->name, known->name) &&
			    !is_left_alone(op, known, slots[i]))
				gather(gathering, known->name, slots[i]->variables,
				       slots[i]->n_variables, known->is_spare);
	for (size_t i = 0; i < count; i++) {
		const char *name = text_or_empty(slots[i]->name);

		if (slots[i]->n_variables && !slot_find(defined, name))
			gather(gathering, name, slots[i]->variables, slots[i]->n_variables,
			       defined.count);
	}
}

static struct operands gather_inputs(struct desc_reader *reader, const struct desc_block *block,
				     const Paddle__Op *op, struct slot_list defined)
{
	char *array = desc_op_is(op, "write_to_array")
			      ? (char *)desc_only_variable(desc_find_output(op, "Out"))
			      : NULL;
	size_t further = 1;

	for (size_t i = 0; i < op->n_attrs; i++)
		further += op->attrs[i]->n_variables + (op->attrs[i]->kind == DESC_VARIABLE);
	struct gathering inputs = start_gathering(reader, block, op->inputs, op->n_inputs, further);

	gather_slots(&inputs, op, op->inputs, op->n_inputs, defined);
	gather(&inputs, SLOT_ARRAY, &array, 1, false);
	for (size_t i = 0; i < op->n_attrs; i++) {
		const Paddle__Attr *attr = op->attrs[i];

		if (attr->kind == DESC_VARIABLE)
			gather(&inputs, text_or_empty(attr->name), &attr->variable, 1, false);
		if (attr->kind == DESC_VARIABLES)
			gather(&inputs, text_or_empty(attr->name), attr->variables,
			       attr->n_variables, false);
	}
	return inputs.operands;
}

static void gather_operands(struct desc_reader *reader, const struct desc_block *block,
			    struct desc_op *op)
{
	const Paddle__Op *proto = op->proto;
	const struct op_definition *row =
		definition_find(DOMAIN_PADDLE, text_or_empty(proto->type));
	struct slot_list none = { 0 };
	struct gathering outputs =
		start_gathering(reader, block, proto->outputs, proto->n_outputs, 0);

	op->inputs = gather_inputs(reader, block, proto, row ? definition_inputs(row) : none);
	gather_slots(&outputs, proto, proto->outputs, proto->n_outputs,
		     row ? definition_outputs(row) : none);
	op->outputs = outputs.operands;
}

static struct operands only_operand(struct desc_reader *reader, const struct desc_block *block,
				    const Paddle__Slot *slot)
{
	struct operand *operand = arena_new(&reader->scratch, struct operand, 1);

	*operand = (struct operand){ slot->name, look_up(reader, block, slot->variables[0]) };
	return (struct operands){ 1, operand };
}

/* An op that lacks what its form needs is a plain one, and so unknown. */
static enum desc_form form_of(const Paddle__Op *op, bool is_nested, const Paddle__Slot **slot)
{
	const Paddle__Attr *body = desc_find_attr(op, "sub_block");
	bool has_body = body && body->kind == DESC_BLOCK;
	enum desc_form form = FORM_PLAIN;

	*slot = NULL;
	if (desc_op_is(op, "feed") && !is_nested) {
		form = FORM_FEED;
		*slot = desc_find_output(op, "Out");
	} else if (desc_op_is(op, "fetch") && !is_nested) {
		form = FORM_FETCH;
		*slot = desc_find_input(op, "X");
	} else if (has_body && desc_op_is(op, "while")) {
		form = FORM_LOOP;
		*slot = desc_find_input(op, "Condition");
	} else if (has_body && (desc_op_is(op, "conditional_block") ||
				desc_op_is(op, "conditional_block_infer"))) {
		const Paddle__Attr *is_scalar = desc_find_attr(op, "is_scalar_condition");

		form = FORM_BRANCH;
		*slot = is_scalar && is_scalar->truth ? desc_find_input(op, "Cond") : NULL;
	}
	return desc_only_variable(*slot) ? form : FORM_PLAIN;
}

struct desc_block *desc_owned_block(const struct desc_reader *reader, const struct desc_op *op,
				    int32_t index)
{
	return (uint32_t)index < reader->n_blocks && reader->blocks[index].owner == op
		       ? &reader->blocks[index]
		       : NULL;
}

static void survey_block(struct desc_reader *reader, struct desc_block *block);

static bool is_free(const struct desc_reader *reader, int32_t index)
{
	return index > 0 && (uint32_t)index < reader->n_blocks && !reader->blocks[index].owner;
}

static void survey_nested(struct desc_reader *reader, struct desc_block *outer,
			  const struct desc_op *op, int32_t index)
{
	if (!is_free(reader, index) || !desc_goes_on(reader))
		return;
	struct desc_block *block = &reader->blocks[index];

	block->owner = op;
	block->outer = outer;
	block->depth = outer->depth + 1;
	if (block->depth > MAX_NESTING)
		desc_refuse(reader, "blocks nest deeper than the limit of %d", MAX_NESTING);
	else
		survey_block(reader, block);
}

static void survey_body(struct desc_reader *reader, struct desc_block *outer,
			const struct desc_op *op)
{
	int32_t index = desc_find_attr(op->proto, "sub_block")->block;

	if (!is_free(reader, index))
		desc_refuse(reader, "a %s in block %u names block %d, which %s", op->proto->type,
			    outer->index, index,
			    (uint32_t)index < reader->n_blocks
				    ? "lies around it or belongs to another op"
				    : "the program does not have");
	survey_nested(reader, outer, op, index);
}

static void survey_other_blocks(struct desc_reader *reader, struct desc_block *outer,
				const struct desc_op *op)
{
	for (size_t i = 0; i < op->proto->n_attrs; i++) {
		const Paddle__Attr *attr = op->proto->attrs[i];

		if (attr->kind == DESC_BLOCK)
			survey_nested(reader, outer, op, attr->block);
		for (size_t k = 0; attr->kind == DESC_BLOCKS && k < attr->n_blocks; k++)
			survey_nested(reader, outer, op, attr->blocks[k]);
	}
}

/* Where Paddle has renamed the variables of the block, we cannot tell what that computes. */
static bool is_engine(const struct desc_reader *reader, const Paddle__Op *op)
{
	const Paddle__Attr *key = desc_find_attr(op, ENGINE_KEY),
			   *body = desc_find_attr(op, "sub_block");

	return key && key->kind == DESC_STRING && body && body->kind == DESC_BLOCK &&
	       is_free(reader, body->block) && desc_find_output(op, ENGINE_OUTPUTS) &&
	       !desc_find_attr(op, "output_name_mapping");
}

static void survey_op(struct desc_reader *reader, struct desc_block *block, struct desc_op *op)
{
	const Paddle__Slot *slot;

	reader->position++;
	op->form = form_of(op->proto, block->outer, &slot);
	reader->has_feeds |= op->form == FORM_FEED;
	reader->has_fetches |= op->form == FORM_FETCH;
	if (op->form == FORM_PLAIN)
		gather_operands(reader, block, op);
	else
		*(op->form == FORM_FEED ? &op->outputs : &op->inputs) =
			only_operand(reader, block, slot);
	for (uint32_t i = 0; i < op->inputs.count; i++)
		note_read(reader, op->inputs.at[i].variable);
	/* It is the ops of its block that write its outputs. */
	if (op->form == FORM_PLAIN && !block->outer && is_engine(reader, op->proto)) {
		op->form = FORM_ENGINE;
		survey_body(reader, block, op);
		return;
	}
	if (op->form == FORM_LOOP || op->form == FORM_BRANCH)
		survey_body(reader, block, op);
	else if (op->form == FORM_PLAIN)
		survey_other_blocks(reader, block, op);
	for (uint32_t i = 0; i < op->outputs.count; i++)
		note_write(reader, block, op->outputs.at[i]);
}

static const char *part_name(const Paddle__Op *op, size_t index)
{
	if (index < op->n_inputs)
		return op->inputs[index]->name;
	index -= op->n_inputs;
	return index < op->n_outputs ? op->outputs[index]->name
				     : op->attrs[index - op->n_outputs]->name;
}

static bool check_op(struct desc_reader *reader, const struct desc_block *block, size_t index)
{
	const Paddle__Op *op = block->ops[index].proto;
	size_t count = op ? op->n_inputs + op->n_outputs + op->n_attrs : 0;

	if (!op)
		desc_refuse(reader, "op %zu of block %u is damaged", index, block->index);
	if (count > MAX_OP_PARTS)
		desc_refuse(reader,
			    "op %zu of block %u has more slots and attributes than the limit of %d",
			    index, block->index, MAX_OP_PARTS);
	for (size_t i = 0; i < count && !reader->error; i++)
		if (strlen(text_or_empty(part_name(op, i))) > MAX_PART_NAME)
			desc_refuse(reader,
				    "op %zu of block %u names a slot or an attribute with more "
				    "bytes than the limit of %d",
				    index, block->index, MAX_PART_NAME);
	return !reader->error;
}

static void survey_block(struct desc_reader *reader, struct desc_block *block)
{
	ProtobufCAllocator allocator = wire_allocator(&reader->scratch);

	block->ops = arena_new(&reader->scratch, struct desc_op, block->proto->n_ops);
	block->start = reader->position + 1;
	for (size_t i = 0; i < block->proto->n_ops && desc_goes_on(reader); i++) {
		ProtobufCBinaryData bytes = block->proto->ops[i];
		struct desc_op *op = &block->ops[i];

		op->encoded = (struct blob){ (const char *)bytes.data, bytes.len };
		op->proto = paddle__op__unpack(&allocator, bytes.len, bytes.data);
		if (check_op(reader, block, i))
			survey_op(reader, block, op);
	}
	block->end = reader->position;
}

void desc_survey(struct desc_reader *reader)
{
	for (uint32_t i = 0; i < reader->n_blocks; i++)
		declare_all(reader, &reader->blocks[i]);
	survey_block(reader, reader->blocks);
}
