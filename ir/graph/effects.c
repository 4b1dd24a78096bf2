#include "ir/graph/effects.h"

#include "ir/graph/bounds.h"

GHashTable *torch_assigned_paths(const struct graph *graph)
{
	GHashTable *paths = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint id = 0; id < graph->nodes->len; id++) {
		const struct node *node = graph_node(graph, id);
		const char *path = node->op == OP_PRIM_SET_ATTR && node->attached
					   ? attr_string(node_attr(node, "path"), NULL)
					   : NULL;

		if (path)
			g_hash_table_add(paths, (char *)path);
	}
	return paths;
}

uint32_t value_place(const struct value *value)
{
	struct value *const *list = value->producer ? value->producer->out : value->block->inputs;
	uint32_t place = 0;

	while (list[place] != value)
		place++;
	return place;
}

const struct value *value_argument(const struct value *value)
{
	const struct node *call = value->kind == VALUE_INPUT ? value->block->owner : NULL;

	return call && call->op == OP_PRIM_CALL ? node_input(call, value_place(value)) : NULL;
}

bool node_branches(const struct node *node, const struct block *branches[2])
{
	branches[0] = attr_block(node_attr(node, node->op == OP_IF ? "then_branch" : "then"));
	branches[1] = attr_block(node_attr(node, node->op == OP_IF ? "else_branch" : "else"));
	return branches[0] && branches[1];
}

struct lookup {
	GHashTable *assigned;
	int steps_left;
};

enum {
	MAX_LOOKUP_STEPS = 4 * MAX_NESTING
};

static const struct literal *look_up(struct lookup *lookup, const struct value *value);

static const struct block *look_up_branch(struct lookup *lookup, const struct node *node)
{
	const struct literal *condition = look_up(lookup, node_input(node, 0));

	if (!condition || condition->kind != LITERAL_BOOL)
		return NULL;
	return attr_block(node_attr(node, condition->integer ? "then" : "else"));
}

static const struct literal *stored_literal(const struct node *node, GHashTable *assigned)
{
	const struct literal *literal = node_literal(node, "value");
	const char *path = attr_string(node_attr(node, "path"), NULL);

	if (node->op == OP_PRIM_GET_ATTR &&
	    (!path || !assigned || g_hash_table_contains(assigned, path)))
		return NULL;
	return literal && literal->kind < LITERAL_TENSOR ? literal : NULL;
}

static const struct literal *look_up(struct lookup *lookup, const struct value *value)
{
	while (value && lookup->steps_left-- > 0) {
		const struct node *node = value->producer;
		const struct block *block = NULL;

		if (!node) {
			value = value_argument(value);
			continue;
		}
		if (node->op == OP_PRIM_CONSTANT || node->op == OP_PRIM_GET_ATTR)
			return stored_literal(node, lookup->assigned);
		if (node->op == OP_PRIM_IF)
			block = look_up_branch(lookup, node);
		else if (node->op == OP_PRIM_CALL)
			block = node_block(node, 0);
		value = block ? node_input(&block->ret, value_place(value)) : NULL;
	}
	return NULL;
}

const struct literal *value_literal(const struct value *value, GHashTable *assigned)
{
	return look_up(&(struct lookup){ assigned, MAX_LOOKUP_STEPS }, value);
}

const struct block *branch_taken(const struct node *node, GHashTable *assigned)
{
	return look_up_branch(&(struct lookup){ assigned, MAX_LOOKUP_STEPS }, node);
}

/* Whether the flag at this place and name in the schema is surely False. */
static bool flag_is_off(const struct node *node, uint32_t place, const char *name,
			GHashTable *assigned)
{
	struct literal argument;
	const struct literal *flag = &argument;

	if (!torch_argument(node, place, name, &argument))
		return false;
	if (argument.kind == LITERAL_INPUT)
		flag = value_literal(node_input(node, argument.integer), assigned);
	return flag && flag->kind == LITERAL_BOOL && !flag->integer;
}

static bool mentions_input(const struct literal *literal, uint32_t input)
{
	for_each_item (item, literal)
		if (mentions_input(item, input))
			return true;
	return literal->kind == LITERAL_INPUT && literal->integer == input;
}

const struct attr *torch_named_argument(const struct node *node, uint32_t input)
{
	for (uint32_t i = 0; i < node->n_attrs; i++)
		if (node->attrs[i].kind == ATTR_LITERAL &&
		    mentions_input(node->attrs[i].literal, input))
			return &node->attrs[i];
	return NULL;
}

/* Named arguments stand in the schema's order, and only those with defaults can be missing. */
static uint32_t least_place(const struct node *node, uint32_t input)
{
	const struct attr *named = torch_named_argument(node, input);

	return named ? torch_positional_count(node) + (named - node->attrs) : input;
}

uint32_t torch_input_place(const struct node *node, uint32_t input)
{
	const char *names = node_traits(node)->arguments;
	const struct attr *named = names ? torch_named_argument(node, input) : NULL;
	uint32_t place = 0;

	if (!named)
		return least_place(node, input);
	for (size_t length; (length = strcspn(names, " ")); place++) {
		if (!strncmp(names, named->name, length) && !named->name[length])
			return place;
		names += length + (names[length] == ' ');
	}
	/* Overloads may call the first argument otherwise. */
	return least_place(node, input) ? place : 0;
}

static bool is_named(const struct node *node, const char *const *names)
{
	return g_strv_contains(names, node->type->name);
}

/* Their schemas do not say that they change the running statistics. */
static bool updates_statistics(const struct node *node, GHashTable *assigned)
{
	static const char *const norms[] = { "aten::batch_norm",
					     "aten::native_batch_norm",
					     "aten::_native_batch_norm_legit",
					     "aten::cudnn_batch_norm",
					     "aten::_batch_norm_impl_index",
					     NULL };

	if (!strcmp(node->type->name, "aten::instance_norm"))
		return !flag_is_off(node, 5, "use_input_stats", assigned);
	return is_named(node, norms) && !flag_is_off(node, 5, "training", assigned);
}

bool node_changes_container(const struct node *node)
{
	switch (node->op) {
	case OP_PRIM_APPEND:
	case OP_PRIM_CHANGE:
	case OP_PRIM_EXTEND:
	case OP_PRIM_INSERT:
	case OP_PRIM_POP:
	case OP_PRIM_SET_ITEM:
		return true;
	default:
		return node->op == OP_PRIM_SET_ATTR && !attr_string(node_attr(node, "path"), NULL);
	}
}

static enum write write_to_first(const struct node *node, const struct value *target)
{
	static const char *const reshaping[] = { "aten::as_strided_",
						 "aten::resize_",
						 "aten::resize_as_",
						 "aten::_resize_output_",
						 "aten::set_",
						 "aten::set_data",
						 "aten::squeeze_",
						 "aten::swapaxes_",
						 "aten::swapdims_",
						 "aten::transpose_",
						 "aten::t_",
						 "aten::unsqueeze_",
						 NULL };
	const struct type *type = value_declared_type(target);
	bool is_list = type && type->spelling && g_str_has_prefix(type->spelling, "List[");

	if (g_str_has_prefix(node->type->name, "aten::_foreach"))
		return WRITE_DATA;
	return is_list || is_named(node, reshaping) || !g_str_has_prefix(node->type->name, "aten::")
		       ? WRITE_SHAPE
		       : WRITE_DATA;
}

static bool is_in_place_operator(const char *name)
{
	static const char *const names[] = { "aten::__iand__",    "aten::__ior__",
					     "aten::__ixor__",    "aten::__ilshift__",
					     "aten::__irshift__", NULL };

	return g_str_has_prefix(name, "aten::__i") && g_strv_contains(names, name);
}

enum write node_write(const struct node *node, uint32_t input, GHashTable *assigned)
{
	const struct op_type *type = node->type;

	if (!node_input(node, input) || node->op == OP_RETURN || node->op == OP_CALL ||
	    node->op == OP_PRIM_ARITHMETIC || strcmp(type->domain, DOMAIN_TORCH) != 0)
		return WRITE_NONE;
	if (node_changes_container(node))
		return input ? WRITE_NONE : WRITE_SHAPE;
	if (!input && is_in_place_operator(type->name))
		return WRITE_DATA;
	bool is_norm = strstr(type->name, "_norm"),
	     has_out = !strcmp(type->overload, "out") || g_str_has_suffix(type->overload, "_out");

	if (!type->writes && !is_norm && !has_out && !node_attr(node, "out"))
		return WRITE_NONE;
	const struct attr *named = torch_named_argument(node, input);
	uint32_t place = least_place(node, input);

	if (is_norm && !has_out && (place == 3 || place == 4) &&
	    (updates_statistics(node, assigned) || input_set_has(type->writes, place)))
		return WRITE_DATA;
	if (named ? !strcmp(named->name, "out")
		  : has_out && !type->writes && input == node->n_in - 1)
		return WRITE_SHAPE;
	if (!input_set_has(type->writes, place))
		return WRITE_NONE;
	return place || has_out ? WRITE_SHAPE : write_to_first(node, node->in[input]);
}

bool node_is_observable(const struct node *node)
{
	switch (node->op) {
	case OP_PRIM_ASSERT:
	case OP_PRIM_ASSERT_RANGE:
	case OP_PRIM_EFFECT:
	case OP_PRIM_RAISE:
		return true;
	case OP_UNKNOWN:
		/* One that gives nothing is there for some other reason. */
		return !strcmp(node->type->domain, DOMAIN_TORCH) &&
		       (g_str_has_prefix(node->type->name, "prim::") ||
			g_str_has_prefix(node->type->name, "higher_order::") ||
			(!node->n_out && !node->type->writes));
	default:
		return false;
	}
}

static bool has_effects(const struct node *node, GHashTable *seen, int depth);

static bool block_has_effects(const struct block *block, GHashTable *seen, int depth)
{
	if (depth > MAX_NESTING)
		return true;
	if (!g_hash_table_add(seen, (gpointer)block))
		return false;
	for_each_node (node, block)
		if (has_effects(node, seen, depth + 1))
			return true;
	return false;
}

static bool has_effects(const struct node *node, GHashTable *seen, int depth)
{
	const struct block *block;

	if (node->op == OP_CALL)
		return block_has_effects(node->type->function->body, seen, depth);
	if (node->op == OP_PRIM_SET_ATTR || node_is_observable(node))
		return true;
	for (uint32_t i = 0; (block = node_block(node, i)); i++)
		if (block_has_effects(block, seen, depth))
			return true;
	for (uint32_t i = 0; i < node->n_in; i++)
		if (node_write(node, i, NULL))
			return true;
	return false;
}

bool node_has_effects(const struct node *node)
{
	const struct node *sample = node->op == OP_CALL ? node->type->function->body->first : node;

	/* No op of another format has any. */
	if (!sample || sample->op == OP_RETURN ||
	    (sample->op != OP_CALL && strcmp(sample->type->domain, DOMAIN_TORCH) != 0))
		return false;
	bool nests = node->has_blocks || node->op == OP_CALL;
	g_autoptr(GHashTable) seen = nests ? g_hash_table_new(NULL, NULL) : NULL;

	return has_effects(node, seen, 0);
}
