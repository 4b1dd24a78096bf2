/* Loops and branches, whose blocks have no results but write outer variables. */
#include "ir/formats/paddle/desc/writer.h"
#include "ir/graph/uninitialized.h"

/* One loop or branch while it is written. */
struct control {
	struct desc_writer *writer;
	struct out_block *into;
	const struct node *node;
	struct place **kept;          /* for each of a block's results */
	struct place **carried;       /* likewise, but NULL where there is no value at the start */
	struct out_block **filled_in; /* likewise: as each place has it at the start */
	uint32_t count;
};

static struct control control_for(struct desc_writer *writer, struct out_block *into,
				  const struct node *node, uint32_t count)
{
	return (struct control){ writer,
				 into,
				 node,
				 arena_new(&writer->arena, struct place *, count),
				 arena_new(&writer->arena, struct place *, count),
				 arena_new(&writer->arena, struct out_block *, count),
				 count };
}

static bool has_form(const struct block *block, uint32_t n_inputs, uint32_t n_results)
{
	return block && block->n_inputs == n_inputs && block->ret.n_in == n_results &&
	       values_all_given(block->ret.in, n_results);
}

/*
 * Chooses the place in which the node keeps `value`, with `initial` in it if that is not NULL. That
 * may stay where it is if nothing reads it after the position `needed_until`.
 */
static void keep(const struct control *control, uint32_t index, const struct value *value,
		 const struct value *initial, uint32_t needed_until)
{
	struct desc_writer *writer = control->writer;
	uint32_t before = writer->start[control->node->id] - 1;
	struct place *from = initial ? place_find(writer, initial) : NULL;
	struct place *place = place_wished(writer, value);

	if (place->claimed == control->node ||
	    !place_admits(writer, place, value, place == from ? needed_until : before))
		place = place_like(writer, place->name, VARIABLE_TENSOR);
	if (!place->first)
		place_hold(writer, place, value, 0);
	place->claimed = control->node;
	control->kept[index] = place;
	control->filled_in[index] = from == place ? place->filled_in : control->into;
	place_mention(control->into, place, true);
	place->filled_in = control->filled_in[index];
	if (!from || node_is_desc_op(initial->producer, OP_NAME_UNINITIALIZED))
		return;
	control->carried[index] = place;
	if (from != place)
		desc_write_copy(writer, control->into, from, place);
}

/* They are moved all at once, so a value that is in the place of another steps aside first. */
static void move_results(const struct control *control, struct out_block *into,
			 const struct block *block)
{
	struct desc_writer *writer = control->writer;
	uint32_t count = block->ret.n_in;
	struct place **from = arena_new(&writer->arena, struct place *, count);
	g_autoptr(GHashTable) overwritten = g_hash_table_new(NULL, NULL);

	for (uint32_t i = 0; i < count; i++) {
		const struct value *result = block->ret.in[i];

		from[i] = place_find(writer, result);
		if (from[i] == control->kept[i] ||
		    node_is_desc_op(result->producer, OP_NAME_UNINITIALIZED) ||
		    !g_hash_table_add(overwritten, control->kept[i]))
			from[i] = NULL;
	}
	for (uint32_t i = 0; i < count; i++) {
		if (!from[i] || !g_hash_table_contains(overwritten, from[i]))
			continue;
		struct place *aside = place_like(writer, from[i]->name, from[i]->kind);

		aside->first = block->ret.in[i];
		desc_write_copy(writer, into, from[i], aside);
		from[i] = aside;
	}
	for (uint32_t i = 0; i < count; i++)
		if (from[i])
			desc_write_copy(writer, into, from[i], control->kept[i]);
}

/* What the op calls its slots. */
struct spelling {
	const char *type, *condition, *reads, *scopes;
};

static const struct spelling loop_spelling = { "while", "Condition", "X", "StepScopes" };
static const struct spelling branch_spelling = { "conditional_block", "Cond", "Input", "Scope" };

/* The names in these lists are only a guide to the order of the new ones. */
static Paddle__Slot *with_old_names(Paddle__Slot *slot, const Paddle__Slot *old)
{
	slot->variables = old ? old->variables : NULL;
	slot->n_variables = old ? old->n_variables : 0;
	return slot;
}

static Paddle__Op *add_owner(const struct control *control, const struct spelling *spelling,
			     const Paddle__Op *old, struct place *condition, struct out_block *body)
{
	struct desc_writer *writer = control->writer;
	Paddle__Op *op = desc_add_op(writer, control->into, old ? old->type : spelling->type, old);
	const char *wish = desc_only_variable(desc_find_output(old, spelling->scopes));
	struct place *scopes = wish ? place_named(writer, wish, VARIABLE_SCOPES) : NULL;

	if (!scopes || scopes->home || scopes->kind != VARIABLE_SCOPES)
		scopes = place_like(writer, "scopes", VARIABLE_SCOPES);
	desc_write_attrs(writer, control->node, op);
	desc_set_block(writer, op, "sub_block", body);
	desc_op_reads(writer, control->into, op, spelling->condition, condition);
	body->carried = control->carried;
	body->n_carried = control->count;
	body->reads = with_old_names(desc_input_slot(writer, op, spelling->reads),
				     desc_find_input(old, spelling->reads));
	body->writes =
		with_old_names(desc_output_slot(writer, op, "Out"), desc_find_output(old, "Out"));
	desc_op_writes(writer, control->into, op, spelling->scopes, scopes);
	return op;
}

static void hold_outputs(const struct control *control, struct place *const *places)
{
	const struct node *node = control->node;

	for (uint32_t i = 0; i < control->count; i++)
		control->kept[i]->filled_in = control->filled_in[i];
	for (uint32_t i = 0; i < node->n_out; i++)
		if (node->out[i])
			place_hold(control->writer, places[i], node->out[i],
				   control->writer->end[node->id]);
}

/* The condition shares the place of a carried value that is always the same as it. */
static void keep_condition(const struct control *control, const struct block *body)
{
	const struct node *node = control->node;

	for (uint32_t i = 1; i < body->ret.n_in; i++) {
		if (node->in[i + 1] == node->in[1] && body->ret.in[i] == body->ret.in[0]) {
			control->kept[0] = control->kept[i];
			control->filled_in[0] = control->filled_in[i];
			return;
		}
	}
	keep(control, 0, body->inputs[1], node->in[1], control->writer->start[node->id]);
}

void desc_write_loop(struct desc_writer *writer, struct out_block *into, const struct node *node)
{
	const struct block *body = attr_block(node_attr(node, "body"));
	uint32_t start = writer->start[node->id];

	if (node->n_in != node->n_out + 2 || node->in[0] ||
	    !values_all_given(node->in + 1, node->n_in - 1) ||
	    !has_form(body, node->n_in, node->n_in - 1) || body->inputs[0]->uses) {
		desc_cannot_write(writer, node, "it does not have the form of Paddle's while");
		return;
	}
	struct control control = control_for(writer, into, node, node->n_out + 1);
	struct place **kept = control.kept;

	for (uint32_t i = 0; i < node->n_out; i++)
		keep(&control, i + 1, node->out[i] ? node->out[i] : body->inputs[i + 2],
		     node->in[i + 2], start);
	keep_condition(&control, body);
	for (uint32_t i = 0; i <= node->n_out; i++) {
		bool is_shared = i && kept[i] == kept[0];

		place_hold(writer, kept[i], body->inputs[i + 1],
			   is_shared ? kept[0]->busy_until : start);
	}
	struct out_block *nested = desc_open_block(writer, into, body);

	add_owner(&control, &loop_spelling, desc_old_op(writer, node), kept[0], nested);
	desc_write_nodes(writer, nested, body);
	move_results(&control, nested, body);
	hold_outputs(&control, kept + 1);
}

static void write_arm(const struct control *control, const struct block *block,
		      const Paddle__Op *old, struct place *condition)
{
	struct out_block *nested = desc_open_block(control->writer, control->into, block);

	desc_set_bool(control->writer, add_owner(control, &branch_spelling, old, condition, nested),
		      "is_scalar_condition", true);
	desc_write_nodes(control->writer, nested, block);
	move_results(control, nested, block);
}

static struct place *write_negation(const struct control *control, const struct value *condition)
{
	struct desc_writer *writer = control->writer;
	struct place *from = place_find(writer, condition);
	struct place *opposite = place_like(writer, from->name, VARIABLE_TENSOR);
	Paddle__Op *op = desc_add_op(writer, control->into, "logical_not", NULL);

	opposite->first = condition;
	desc_op_reads(writer, control->into, op, "X", from);
	desc_op_writes(writer, control->into, op, "Out", opposite);
	return opposite;
}

/*
 * Paddle has no else. One that computes nothing is done beforehand, and any other is a second op.
 */
void desc_write_branch(struct desc_writer *writer, struct out_block *into, const struct node *node)
{
	const struct block *then = attr_block(node_attr(node, "then_branch"));
	const struct block *otherwise = attr_block(node_attr(node, "else_branch"));

	if (!node_input(node, 0) || !has_form(then, 0, node->n_out) ||
	    !has_form(otherwise, 0, node->n_out)) {
		desc_cannot_write(writer, node, "its branches do not fit its outputs");
		return;
	}
	struct control control = control_for(writer, into, node, node->n_out);
	bool is_idle = branch_is_idle(otherwise);

	if (is_idle)
		desc_write_nodes(writer, into, otherwise);
	for (uint32_t i = 0; i < node->n_out; i++)
		keep(&control, i, node->out[i] ? node->out[i] : then->ret.in[i],
		     is_idle ? otherwise->ret.in[i] : NULL, writer->end[node->id]);
	struct place *opposite = is_idle ? NULL : write_negation(&control, node->in[0]);
	const Paddle__Op *old =
		node_is_desc_op(node, "select_input") ? NULL : desc_old_op(writer, node);

	write_arm(&control, then, old, place_find(writer, node->in[0]));
	if (opposite)
		write_arm(&control, otherwise, NULL, opposite);
	hold_outputs(&control, control.kept);
}

static struct out_block *write_other_block(struct desc_writer *writer, struct out_block *into,
					   const struct block *block)
{
	struct out_block *nested = desc_open_block(writer, into, block);
	uint32_t start = writer->start[block->owner->id];

	for (uint32_t i = 0; i < block->n_inputs; i++)
		place_hold(writer, place_choose(writer, block->inputs[i], start), block->inputs[i],
			   start);
	desc_write_nodes(writer, nested, block);
	return nested;
}

void desc_write_other_blocks(struct desc_writer *writer, struct out_block *into,
			     const struct node *node, Paddle__Op *op)
{
	for (uint32_t i = 0; node->has_blocks && i < node->n_attrs; i++) {
		const struct attr *attr = &node->attrs[i];

		if (attr->kind != ATTR_BLOCK)
			continue;
		if (attr_block(attr) && !attr->is_list) {
			desc_set_block(writer, op, attr->name,
				       write_other_block(writer, into, attr->blocks[0]));
			continue;
		}
		Paddle__Attr *list = desc_set_attr(writer, op, attr->name, DESC_BLOCKS);

		list->n_blocks = attr->count;
		list->blocks = arena_new(&writer->arena, int32_t, attr->count);
		for (uint32_t k = 0; k < attr->count; k++)
			list->blocks[k] =
				(int32_t)write_other_block(writer, into, attr->blocks[k])->index;
	}
}
