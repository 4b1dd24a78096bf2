#include "passes/rewrites/conversion.h"

#include "passes/rewrites/recast.h"

static enum dtype element_dtype(const struct conversion *cv, const struct value *value)
{
	const struct fact *fact = value && value->id < cv->n_ids ? cv->facts[value->id] : NULL;

	while (fact && fact->kind != TYPE_TENSOR)
		fact = fact->member;
	return fact ? fact->dtype : DTYPE_UNKNOWN;
}

bool conversion_affects(const struct conversion *cv, const struct value *value)
{
	return dtype_is_recast(element_dtype(cv, value), cv->to);
}

typedef bool (*value_test)(const struct conversion *cv, const struct value *value);

static bool is_untyped(const struct conversion *cv, const struct value *value)
{
	return !element_dtype(cv, value);
}

static bool is_container(const struct conversion *cv, const struct value *value)
{
	return conversion_affects(cv, value) && cv->facts[value->id]->kind != TYPE_TENSOR;
}

static bool any_of(const struct conversion *cv, struct value *const *values, uint32_t count,
		   value_test test)
{
	for (uint32_t i = 0; i < count; i++)
		if (values[i] && test(cv, values[i]))
			return true;
	return false;
}

static bool any_at_border(const struct conversion *cv, const struct block *block, value_test test)
{
	return any_of(cv, block->inputs, block->n_inputs, test) ||
	       any_of(cv, block->ret.in, block->ret.n_in, test);
}

static bool any_operand(const struct conversion *cv, const struct node *node, value_test test)
{
	const struct block *block;

	for (uint32_t i = 0; node->has_blocks && (block = node_block(node, i)); i++)
		if (any_at_border(cv, block, test))
			return true;
	return any_of(cv, node->in, node->n_in, test) || any_of(cv, node->out, node->n_out, test);
}

struct conversion conversion_open(struct rewriter *rw, enum dtype to)
{
	struct graph *graph = rw->graph;
	struct conversion cv = {
		rw,
		to,
		rw_option(rw, "keep-io"),
		.kept_nodes = bitset_new(graph->nodes->len),
		.kept_values = bitset_new(graph->values->len),
		.values = graph_list_values(graph),
		.n_ids = graph->values->len,
		.facts = g_new0(const struct fact *, graph->values->len),
	};

	for (guint i = 0; i < cv.values->len; i++) {
		const struct value *value = cv.values->pdata[i];

		cv.facts[value->id] = rw_fact(rw, value);
	}
	for_each_graph_node (node, graph)
		if (node->op == OP_UNKNOWN || node->op == OP_CALL || node->op == OP_BIT_CAST ||
		    !rw_is_sound(rw, node) ||
		    (node->op != OP_CAST && any_operand(&cv, node, is_untyped)))
			bitset_add(cv.kept_nodes, node->id);
	return cv;
}

void conversion_clear(struct conversion *cv)
{
	g_free(cv->kept_nodes);
	g_free(cv->kept_values);
	g_free(cv->facts);
	g_ptr_array_unref(cv->values);
}

/* Containers change all together or not at all. */
static void settle_containers(struct conversion *cv)
{
	struct graph *graph = cv->rw->graph;

	cv->keeps_containers |= cv->keeps_io && any_at_border(cv, graph->main, is_container);
	for_each_graph_node (node, graph)
		if (bitset_has(cv->kept_nodes, node->id) && any_operand(cv, node, is_container))
			cv->keeps_containers = true;
	for_each_graph_node (node, graph)
		if (cv->keeps_containers && any_operand(cv, node, is_container))
			bitset_add(cv->kept_nodes, node->id);
}

/* Who wants which type. */

static bool border_changes(const struct conversion *cv, const struct block *block,
			   const struct value *value)
{
	if (block->owner)
		return !bitset_has(cv->kept_nodes, block->owner->id);
	return !cv->keeps_io && !(cv->keeps_containers && is_container(cv, value));
}

enum want {
	WANTS_OLD = 1,
	WANTS_NEW = 2,
	WANTS_EITHER = 4,
};

static enum want want_of(const struct conversion *cv, const struct use *use)
{
	const struct node *node = use->node;
	uint32_t index = use_index(use);

	if (bitset_has(cv->kept_values, node->in[index]->id))
		return WANTS_OLD;
	if (node->op == OP_RETURN)
		return border_changes(cv, node->block, node->in[index]) ? WANTS_NEW : WANTS_OLD;
	if (node->op == OP_CAST || node->op == OP_SHAPE || node->op == OP_SIZE ||
	    (node->op == OP_CAST_LIKE && index == 0))
		return WANTS_EITHER;
	return bitset_has(cv->kept_nodes, node->id) ||
			       (cv->fixed_inputs && input_set_has(cv->fixed_inputs(node), index))
		       ? WANTS_OLD
		       : WANTS_NEW;
}

/* Whether its definition can give it either type, at no cost to any other value. */
static bool is_free(const struct conversion *cv, const struct value *value)
{
	const struct node *node = value->producer;

	if (!node)
		return value->kind == VALUE_PARAM && !value_is_block_input(value);
	return !bitset_has(cv->kept_nodes, node->id) &&
	       (node->op == OP_CONSTANT || node->op == OP_CONSTANT_OF_SHAPE || node->op == OP_CAST);
}

static bool changes(const struct conversion *cv, const struct value *value)
{
	int wants = 0;

	if (!is_free(cv, value))
		return value->producer ? !bitset_has(cv->kept_nodes, value->producer->id)
				       : border_changes(cv, value->block, value);
	for_each_use (use, value)
		wants |= want_of(cv, use);
	return !(wants & WANTS_OLD) && (cv->to == DTYPE_FLOAT32 || wants & WANTS_NEW);
}

/* Stored data and declared types. */

const struct tensor *stored_tensor(struct rewriter *rw, const struct value *value)
{
	if (value->producer && value->producer->op == OP_CONSTANT_OF_SHAPE)
		return rw_filling(rw, value->producer);
	return value_constant(value) ? value_constant(value) : rw_constant(rw, value);
}

static const struct type *retyped(struct graph *graph, const struct type *type, enum dtype dtype)
{
	if (!type || (type->kind == TYPE_TENSOR && type->dtype == dtype))
		return type;
	struct type *new = arena_copy(&graph->arena, type, sizeof(*type));

	new->encoded = (struct blob){ 0 };
	new->dtype = type->kind == TYPE_TENSOR ? dtype : type->dtype;
	new->element = retyped(graph, type->element, dtype);
	return new;
}

static const struct declaration *redeclared(const struct conversion *cv,
					    const struct declaration *old)
{
	struct graph *graph = cv->rw->graph;
	struct declaration *new = old ? arena_copy(&graph->arena, old, sizeof(*old)) : NULL;

	if (new)
		new->type = retyped(graph, old->type, cv->to);
	return new;
}

static void redeclare_results(const struct conversion *cv, struct block *block)
{
	struct graph *graph = cv->rw->graph;
	uint32_t count = block->ret.n_in;
	const struct declaration **declared = NULL;

	for (uint32_t i = 0; block->result_declared && i < count; i++) {
		if (!conversion_affects(cv, block->ret.in[i]) ||
		    want_of(cv, &block->ret.uses[i]) != WANTS_NEW)
			continue;
		if (!declared)
			declared = arena_copy(&graph->arena, block->result_declared,
					      count * sizeof(*declared));
		declared[i] = redeclared(cv, declared[i]);
	}
	if (declared)
		edit_set_results(graph, block,
				 arena_copy(&graph->arena, block->ret.in, count * sizeof(void *)),
				 declared, count);
}

/* Attributes. */

static void convert_type_attrs(const struct conversion *cv, struct node *node)
{
	static const char *const names[] = { "to",
					     "dtype",
					     "output_dtype",
					     "precision",
					     "stash_type",
					     "softmax_precision",
					     "output_datatype" };
	struct rewriter *rw = cv->rw;
	const struct attr *type = node->op == OP_OPTIONAL ? node_attr(node, "type") : NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (dtype_is_recast(attr_int(node_attr(node, names[i]), 0), cv->to))
			rw_set_attr(rw, node, rw_attr_int(rw, names[i], cv->to));
	if (type && type->kind == ATTR_TYPE && type->count == 1) {
		const struct type *new = retyped(rw->graph, type->types[0], cv->to);
		struct attr attr = *type;

		attr.types = arena_copy(&rw->graph->arena, &new, sizeof(new));
		rw_set_attr(rw, node, attr);
	}
}

/* Has a node whose type follows from its attributes make the new one. */
static void convert_source(const struct conversion *cv, struct node *node, const struct tensor *old)
{
	struct rewriter *rw = cv->rw;

	if (node->op == OP_CAST) {
		rw_set_attr(rw, node, rw_attr_int(rw, "to", cv->to));
		return;
	}
	if (!old) {
		rw_fail(rw, "the %s @%u has no tensor to convert", node->type->name, node->id);
		return;
	}
	const struct tensor *new = recast_tensor(rw, old, cv->to);

	if (!new)
		return;
	struct attr attr =
		rw_attr_tensor(rw, new->storage == STORED_SPARSE ? "sparse_value" : "value", new);

	edit_set_attrs(rw->graph, node, arena_copy(&rw->graph->arena, &attr, sizeof(attr)), 1);
}

static void convert_definition(const struct conversion *cv, struct value *value)
{
	if (value->kind == VALUE_PARAM) {
		const struct tensor *new = recast_tensor(cv->rw, value->tensor, cv->to);

		if (new)
			edit_define(cv->rw->graph, value, VALUE_PARAM, new);
	} else if (is_free(cv, value)) {
		convert_source(cv, value->producer, stored_tensor(cv->rw, value));
	} else if (value->producer && cv->to == DTYPE_FLOAT32) {
		convert_type_attrs(cv, value->producer);
	}
	if (value->declared)
		edit_declare(cv->rw->graph, value, redeclared(cv, value->declared));
}

/* Twins. */

static const char *typed_name(struct rewriter *rw, const char *name, enum dtype dtype)
{
	return arena_printf(&rw->graph->arena, "%s_%s", name, dtype_name(dtype));
}

/* A node that stands right after the value's definition. */
static struct node *add_twin_node(struct rewriter *rw, const struct value *value, enum op op,
				  struct value *input, struct value *twin)
{
	struct graph *graph = rw->graph;
	const struct node *after = value->producer;
	const struct op_type *type = graph_op_type(graph, DOMAIN_ONNX, op_table[op].name, "",
						   graph_opset(graph, DOMAIN_ONNX));
	struct node *node = graph_new_node(graph, type, "", input != NULL, 1);
	g_autofree char *wish = g_strdup_printf("%s_%s", twin->name, type->name);

	if (!type->opset)
		rw_fail(rw, "%s needs a Cast, but the model does not import ONNX's ops",
			value->name);
	node->name = rw_node_name(rw, wish);
	node->scope = after ? after->scope : NULL;
	node->out[0] = twin;
	if (input)
		node->in[0] = input;
	edit_insert_node(graph, node, value->block, after ? after->next : value->block->first);
	return node;
}

/* A second constant is rounded once and clamped, where a Cast would give infinity. */
static bool can_remake(const struct conversion *cv, const struct value *value)
{
	return is_free(cv, value) ||
	       (value->producer && bitset_has(cv->kept_nodes, value->producer->id) &&
		stored_tensor(cv->rw, value));
}

static struct value *add_twin(const struct conversion *cv, struct value *value, enum dtype dtype)
{
	struct rewriter *rw = cv->rw;
	const struct node *producer = value->producer;
	struct value *twin = graph_new_value(rw->graph, "");

	twin->name = rw_value_name(rw, typed_name(rw, value->name, dtype));
	if (!can_remake(cv, value) ||
	    (!producer && value->block->owner && value_is_result(value))) {
		rw_set_attr(rw, add_twin_node(rw, value, OP_CAST, value, twin),
			    rw_attr_int(rw, "to", dtype));
	} else if (producer) {
		convert_source(
			cv, add_twin_node(rw, value, producer->op, node_input(producer, 0), twin),
			stored_tensor(rw, value));
	} else {
		const struct tensor *new = recast_tensor(cv->rw, value->tensor, cv->to);

		twin->block = rw->graph->main;
		if (new)
			edit_define(rw->graph, twin, VALUE_PARAM, new);
	}
	return twin;
}

/* Gives a twin to the users that want the type which the value will not have. */
static void serve_users(const struct conversion *cv, struct value *value, bool is_changed)
{
	struct rewriter *rw = cv->rw;
	enum dtype old = element_dtype(cv, value);
	g_autoptr(GPtrArray) others = g_ptr_array_new();

	for_each_use (use, value)
		if (want_of(cv, use) == (is_changed ? WANTS_OLD : WANTS_NEW))
			g_ptr_array_add(others, use);
	if (!others->len)
		return;
	struct value *twin = add_twin(cv, value, is_changed ? old : cv->to);

	for (guint i = 0; i < others->len && !rw->error; i++) {
		const struct use *use = others->pdata[i];

		edit_set_input(rw->graph, use->node, use_index(use), twin);
	}
	if (value_is_model_output(twin)) {
		edit_rename(rw->graph, twin, value->name);
		edit_rename(
			rw->graph, value,
			rw_value_name(rw, typed_name(rw, value->name, is_changed ? cv->to : old)));
	}
}

/* Removes the Casts that the conversion has left with nothing to do. */
static void drop_idle_casts(const struct conversion *cv, const struct bitset *changed)
{
	for_each_graph_node (node, cv->rw->graph) {
		if (node->op != OP_CAST || bitset_has(cv->kept_nodes, node->id) ||
		    attr_int(node_attr(node, "to"), 0) != cv->to)
			continue;
		struct value *from = node->in[0], *to = node->out[0];
		bool is_idle =
			bitset_has(changed, from->id) ||
			(element_dtype(cv, from) == cv->to && element_dtype(cv, to) != cv->to);

		if (is_idle && rw_can_replace(to, from))
			rw_replace(cv->rw, to, from);
	}
}

static void redeclare_all_results(const struct conversion *cv)
{
	struct block *block;

	redeclare_results(cv, cv->rw->graph->main);
	for_each_graph_node (node, cv->rw->graph)
		for (uint32_t i = 0; node->has_blocks && (block = node_block(node, i)); i++)
			redeclare_results(cv, block);
}

bool conversion_apply(struct conversion *cv)
{
	struct rewriter *rw = cv->rw;
	size_t start = journal_position(rw->graph);
	g_autoptr(Bitset) changed = bitset_new(cv->n_ids);

	settle_containers(cv);
	redeclare_all_results(cv);
	for (guint i = 0; i < cv->values->len && !rw->error; i++) {
		struct value *value = cv->values->pdata[i];

		if (!conversion_affects(cv, value) || value->kind == VALUE_UNDEFINED)
			continue;
		bool is_changed = changes(cv, value);

		if (is_changed && bitset_add(changed, value->id))
			convert_definition(cv, value);
		if (!rw->error)
			serve_users(cv, value, is_changed);
	}
	if (!rw->error)
		drop_idle_casts(cv, changed);
	return journal_position(rw->graph) != start;
}
