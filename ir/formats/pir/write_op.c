/* A node as an op, with those that pack its lists before it and those that unpack them after. */
#include "ir/formats/pir/writer.h"
#include "ir/graph/error.h"

enum {
	MAX_PLACES = 1 << 16
};

/* An op that serves `owner`, and lies in the same scope. */
static json_t *new_helper(const char *tag, const json_t *owner)
{
	const char *scope =
		json_string_value(pir_find_attr(json_object_get(owner, "A"), SCOPE_ATTR));
	json_t *op = pir_new_op(tag);

	if (scope)
		pir_set_attr(op, SCOPE_ATTR, pir_text(scope));
	return op;
}

/* Gives its one result as an operand. */
static json_t *add_helper(struct pir_writer *writer, json_t *op, json_t *operands, json_t *type)
{
	pir_add_op(writer, op, operands, json_pack("[o]", pir_result_for(writer, NULL, type)));
	return pir_operand_with(writer->n_results);
}

/* The values of a node that stand in one place among its op's operands or results. */
struct members {
	struct value *const *at;
	uint32_t count;
	enum operand_form form;
};

static json_t *list_type(struct pir_writer *writer, struct members members)
{
	json_t *types = json_array();

	for (uint32_t i = 0; i < members.count; i++)
		json_array_append_new(types, members.at[i] ? pir_type_of(writer, members.at[i])
							   : json_pack("{ss}", "#", "NULL"));
	return json_pack("{ssso}", "#", "0.t_vec", "D", types);
}

static json_t *operands_for(struct pir_writer *writer, struct value *const *values, uint32_t count)
{
	json_t *operands = json_array();

	for (uint32_t i = 0; i < count; i++)
		json_array_append_new(operands, pir_operand_for(writer, values[i]));
	return operands;
}

static enum operand_form form_of(struct members members, const struct slot *slot,
				 const json_t *noted)
{
	bool was_list = json_integer_value(noted) == FORM_LIST;

	if (!members.count)
		return was_list || (!noted && slot && slot->is_list && !slot->is_optional)
			       ? FORM_LIST
			       : FORM_ABSENT;
	if (members.count > 1 || was_list)
		return FORM_LIST;
	return json_integer_value(noted) != FORM_SINGLE && slot && slot->is_list ? FORM_LIST
										 : FORM_SINGLE;
}

/* Sorts a node's inputs or outputs into places: an array of struct members. */
static GArray *find_places(struct pir_writer *writer, const struct node *node, bool are_inputs,
			   const json_t *noted)
{
	const struct op_definition *definition = node->type->definition;
	struct slot_list slots = !definition  ? (struct slot_list){ 0 }
				 : are_inputs ? definition_inputs(definition)
					      : definition_outputs(definition);
	struct value *const *values = are_inputs ? node->in : node->out;
	GArray *places = g_array_new(false, true, sizeof(struct members));
	/* Only the first programs gave the old shape beside a reshaped tensor. */
	bool is_outdated = slots.count == 2 && !strcmp(slots.at[1].name, "XShape");

	g_array_set_size(places, noted ? json_array_size(noted) : slots.count - is_outdated);
	for (uint32_t i = 0; i < (are_inputs ? node->n_in : node->n_out); i++) {
		const char *slot = (are_inputs ? node_input_slot : node_output_slot)(node, i);
		int place = *slot ? pir_slot_place(slots, slot) : definition ? -1 : (int)i;

		if (place < 0 || (place >= MAX_PLACES && (guint)place > places->len)) {
			pir_fail(writer, "%s (@%u) has no place for its %s number %u",
				 node->type->name, node->id, are_inputs ? "input" : "output", i);
			break;
		}
		g_array_set_size(places, MAX(places->len, (guint)place + 1));
		struct members *members = &g_array_index(places, struct members, place);

		if (members->count && members->at + members->count != values + i)
			pir_fail(writer, "%s (@%u) has its slot %s twice", node->type->name,
				 node->id, slot);
		else if (!members->count++)
			members->at = values + i;
	}
	for (guint i = 0; i < places->len; i++) {
		struct members *members = &g_array_index(places, struct members, i);

		members->form = form_of(*members, i < slots.count ? &slots.at[i] : NULL,
					json_array_get(noted, i));
		/* In a list of sizes, Paddle takes one from each member. */
		if (!noted && are_inputs && members->count == 1 &&
		    input_set_has(node_traits(node)->sizing, members->at - values))
			members->form = FORM_SINGLE;
	}
	return places;
}

/*
 * In the graph nothing is overwritten, so an edit may have given a value readers that come after an
 * op that Paddle runs in place. Inputs and results of branches and loops can share memory, too.
 */
static bool may_overwrite(const struct pir_writer *writer, const struct node *node,
			  const struct value *value)
{
	if (writer->is_as_read)
		return true;
	if (!value->producer || value->producer->has_blocks || value->block != node->block)
		return false;
	for_each_use (use, value) {
		const struct node *user = use->node;

		if (user != node &&
		    (user->has_blocks || !node_output(user, 0) || !writer->ids[user->out[0]->id]))
			return false;
	}
	return true;
}

static json_t *copy_of(struct pir_writer *writer, const json_t *op, const struct value *value,
		       json_t *type)
{
	bool is_array = pir_tag_is(type, "1.t_dense_tensor_array");

	return add_helper(writer, new_helper(is_array ? "1.assign_array" : "1.assign", op),
			  json_pack("[o]", pir_operand_for(writer, value)), type);
}

static json_t *write_operands(struct pir_writer *writer, const struct node *node, const json_t *op)
{
	g_autoptr(GArray) places = find_places(writer, node, true, json_object_get(op, "I"));
	int overwritten = pir_overwritten_operand(pir_tag(op));
	json_t *operands = json_array();

	for (guint i = 0; i < places->len; i++) {
		struct members members = g_array_index(places, struct members, i);
		const struct value *value = members.count ? *members.at : NULL;
		json_t *operand;

		if (members.form == FORM_LIST)
			operand = add_helper(writer, new_helper("0.combine", op),
					     operands_for(writer, members.at, members.count),
					     list_type(writer, members));
		else if (value && (int)i == overwritten && !may_overwrite(writer, node, value))
			operand = copy_of(writer, op, value, pir_type_of(writer, value));
		else
			operand = pir_operand_for(writer, value);
		json_array_append_new(operands, operand);
	}
	return operands;
}

/* Paddle needs a result to be there even if it is spare, and gives it its real type as it runs. */
static json_t *spare_type(struct pir_writer *writer, const struct node *node, size_t place,
			  json_t *noted)
{
	const struct op_definition *definition = node->type->definition;
	struct slot_list slots =
		definition ? definition_outputs(definition) : (struct slot_list){ 0 };
	const struct value *first = node_output(node, 0);
	struct type type = { TYPE_TENSOR, first ? shapes_fact(writer->shapes, first)->dtype : 0,
			     -1 };

	if (json_is_object(noted))
		return json_incref(noted);
	type.dtype = type.dtype ? type.dtype : DTYPE_FLOAT32;
	json_t *json = pir_encode_type(&type, NULL);

	return place < slots.count && slots.at[place].is_list
		       ? json_pack("{sss[o]}", "#", "0.t_vec", "D", json)
		       : json;
}

static json_t *result_of(struct pir_writer *writer, const struct value *value)
{
	return pir_result_for(writer, value,
			      value ? pir_type_of(writer, value) : json_pack("{ss}", "#", "NULL"));
}

static json_t *results_for(struct pir_writer *writer, struct value *const *values, uint32_t count)
{
	json_t *results = json_array();

	for (uint32_t i = 0; i < count; i++)
		json_array_append_new(results, result_of(writer, values[i]));
	return results;
}

static json_t *write_results(struct pir_writer *writer, const struct node *node,
			     const GArray *places, const json_t *noted)
{
	json_t *results = json_array();

	for (guint i = 0; i < places->len; i++) {
		struct members members = g_array_index(places, struct members, i);
		json_t *result;

		if (members.form == FORM_LIST)
			result = pir_result_for(writer, NULL, list_type(writer, members));
		else if (members.count && *members.at)
			result = result_of(writer, *members.at);
		else
			result = pir_result_for(
				writer, NULL,
				spare_type(writer, node, i, json_array_get(noted, i)));
		json_array_append_new(results, result);
	}
	return results;
}

static void write_splits(struct pir_writer *writer, const json_t *op, const GArray *places)
{
	for (guint i = 0; i < places->len && !writer->error; i++) {
		struct members members = g_array_index(places, struct members, i);
		const json_t *list = json_array_get(json_object_get(op, "O"), i);

		if (members.form == FORM_LIST && members.count)
			pir_add_op(writer, new_helper("0.split", op),
				   json_pack("[{sO}]", "%", json_object_get(list, "%")),
				   results_for(writer, members.at, members.count));
	}
}

/* The body of a loop takes the round and the condition first, and PIR's has neither. */
static json_t *write_arguments(struct pir_writer *writer, const struct block *block)
{
	bool is_loop = block->owner->op == OP_LOOP;
	json_t *arguments = json_array();

	for (uint32_t i = is_loop ? 2 : 0; i < block->n_inputs; i++) {
		const struct value *value = block->inputs[i];
		const struct value *final =
			is_loop && !writer->is_as_read ? node_output(block->owner, i - 2) : NULL;

		writer->ids[value->id] = -++writer->n_arguments;
		json_array_append_new(arguments,
				      json_pack("{sIso}", "#", (json_int_t)writer->ids[value->id],
						"TT", pir_type_of(writer, final ? final : value)));
	}
	return arguments;
}

static json_t *write_block(struct pir_writer *writer, const struct block *block)
{
	json_t *outer = writer->ops;
	json_t *json = pir_open_block(writer, write_arguments(writer, block));
	g_autoptr(json_t) yield = pir_noted(block->notes, NOTE_PIR);

	for_each_node (node, block)
		pir_write_node(writer, node);
	if (pir_tag_is(yield, "2.yield") || block->ret.n_in || !yield)
		pir_add_op(writer,
			   pir_tag_is(yield, "2.yield") ? json_incref(yield)
							: pir_new_op("2.yield"),
			   operands_for(writer, block->ret.in, block->ret.n_in), json_array());
	writer->ops = outer;
	return json;
}

static void write_region(struct pir_writer *writer, json_t *op, const struct attr *attr)
{
	int64_t number = writer->n_regions++;
	json_t *blocks = json_array();

	for (uint32_t i = 0; attr && attr->kind == ATTR_BLOCK && i < attr->count; i++)
		json_array_append_new(blocks, write_block(writer, attr->blocks[i]));
	if (!json_object_get(op, "regions"))
		json_object_set_new(op, "regions", json_array());
	json_array_append_new(json_object_get(op, "regions"), pir_region(number, blocks));
}

/* Paddle refuses a loop whose first value of a variable has another type than its last. */
static json_t *first_carried(struct pir_writer *writer, const json_t *op, const struct value *first,
			     const struct value *last)
{
	if (writer->is_as_read || !first || !last)
		return pir_operand_for(writer, first);
	g_autoptr(json_t) given = pir_type_of(writer, first);
	g_autoptr(json_t) wanted = pir_type_of(writer, last);

	return pir_type_fits(given, wanted) ? pir_operand_for(writer, first)
					    : copy_of(writer, op, first, json_incref(wanted));
}

static void write_control(struct pir_writer *writer, const struct node *node, json_t *op)
{
	uint32_t first = node->op == OP_LOOP && node->n_in;
	json_t *operands = json_array();

	for (uint32_t i = first; i < node->n_in; i++)
		json_array_append_new(
			operands, first_carried(writer, op, node->in[i],
						first && i > 1 ? node_output(node, i - 2) : NULL));
	if (first && node->in[0])
		pir_fail(writer, "the loop @%u has a count, and PIR's take only a condition",
			 node->id);
	pir_add_op(writer, op, operands, results_for(writer, node->out, node->n_out));
	write_region(writer, op, node_attr(node, node->op == OP_LOOP ? "body" : "then_branch"));
	if (node->op == OP_IF)
		write_region(writer, op, node_attr(node, "else_branch"));
}

static void write_plain(struct pir_writer *writer, const struct node *node, json_t *op)
{
	g_autoptr(GArray) places = find_places(writer, node, false, json_object_get(op, "O"));
	json_t *operands = write_operands(writer, node, op);

	pir_add_op(writer, op, operands,
		   write_results(writer, node, places, json_object_get(op, "O")));
	for (uint32_t i = 0; i < node->n_attrs; i++)
		if (node->attrs[i].kind == ATTR_BLOCK)
			write_region(writer, op, &node->attrs[i]);
	write_splits(writer, op, places);
}

static bool needs_place(const struct node *node)
{
	static const char *const makers[] = { "arange",   "assign_value",   "assign_value_",
					      "empty",    "empty_like",     "eye",
					      "full",     "full_int_array", "full_like",
					      "gaussian", "linspace",       "randint",
					      "uniform",  "zeros",          NULL };

	return g_strv_contains(makers, node->type->name) && !node_attr(node, "place");
}

static void write_scope(json_t *op, const struct scope *scope)
{
	g_autofree char *name = g_strdelimit(g_strdup_printf(".%s.", scope->path), ".", '/');

	pir_set_attr(op, SCOPE_ATTR, pir_text(name));
}

static void write_names(json_t *op, const struct node *node)
{
	json_t *names = json_array();

	for (uint32_t i = 0; i < node->n_out; i++) {
		g_autofree char *name =
			node->out[i] ? g_utf8_make_valid(node->out[i]->name, -1) : NULL;

		if (name)
			json_array_append_new(names, pir_text(name));
	}
	pir_set_attr(op, NAMES_ATTR, pir_array_of(names));
}

static void write_attrs(struct pir_writer *writer, const struct node *node, json_t *op)
{
	g_autoptr(json_t) bookkeeping = json_incref(json_object_get(op, "A"));
	json_t *attrs = json_array();

	json_object_set_new(op, "A", attrs);
	for (const struct attr *attr = node->attrs; attr < node->attrs + node->n_attrs; attr++)
		if (attr->kind != ATTR_BLOCK &&
		    json_array_append_new(attrs, json_pack("{ssso}", "N", attr->name, "AT",
							   pir_encode_attr(node->type->name, attr,
									   writer->as_newest))))
			pir_fail(writer,
				 "the attribute %s of %s (@%u) is not of a kind that PIR has there",
				 attr->name, node->type->name, node->id);
	if (needs_place(node) && !writer->is_as_read)
		pir_set_attr(op, "place", json_pack("{sss[iis]}", "#", "1.a_place", "D", 0, 0, ""));
	json_array_extend(attrs, bookkeeping);
	if (writer->is_as_read)
		return;
	if (node->scope && !pir_find_attr(attrs, SCOPE_ATTR))
		write_scope(op, node->scope);
	write_names(op, node);
}

/* The notes may be inherited from another op, of which only the bookkeeping holds for this one. */
static json_t *op_from_notes(const struct node *node)
{
	json_t *noted = pir_noted(node->notes, NOTE_PIR);
	g_autofree char *noted_name = pir_name_from_tag(pir_tag(noted));
	g_autofree char *tag = pir_tag_from_name(node->type->name);

	if (noted && !strcmp(noted_name, node->type->name))
		return noted;
	json_t *op = new_helper(tag, noted);

	json_decref(noted);
	return op;
}

void pir_write_node(struct pir_writer *writer, const struct node *node)
{
	if (strcmp(node->type->domain, DOMAIN_PIR) != 0)
		pir_fail(writer, "%s (@%u) is not an op of PIR", node->type->name, node->id);
	if (writer->error || !keep_going(&writer->error))
		return;
	json_t *op = op_from_notes(node);

	if (!op) {
		pir_fail(writer, "the name of the op at @%u is not UTF-8", node->id);
		return;
	}
	write_attrs(writer, node, op);
	(node->op == OP_IF || node->op == OP_LOOP ? write_control : write_plain)(writer, node, op);
}
