/* Sets the arguments and constants of PyTorch's ops. */
#include "ir/graph/effects.h"
#include "ir/graph/error.h"
#include "ir/graph/torch_codes.h"
#include "passes/edits/edits.h"

/* A copy whose inputs have been added to `inputs`, and are numbered by their places there. */
static struct literal renumber(struct arena *arena, const struct literal *literal,
			       struct value *const *values, GPtrArray *inputs)
{
	struct literal copy = *literal;

	if (literal->kind == LITERAL_INPUT) {
		copy.integer = inputs->len;
		g_ptr_array_add(inputs, values[literal->integer]);
	} else if (literal_has_items(literal)) {
		struct literal *items = arena_new(arena, struct literal, literal->count);

		for (uint32_t i = 0; i < literal->count; i++)
			items[i] = renumber(arena, &literal->items[i], values, inputs);
		copy.items = items;
	}
	return copy;
}

static void add_argument(struct rewriter *rw, const char *name, const struct literal *literal,
			 struct value *const *values, GPtrArray *inputs, GArray *attrs)
{
	struct arena *arena = &rw->graph->arena;
	struct literal copy = renumber(arena, literal, values, inputs);
	struct attr attr = rw_attr_literal(rw, arena_strdup(arena, name), &copy);

	g_array_append_val(attrs, attr);
}

static bool check_readable(const struct node *node, const GPtrArray *values, GError **err)
{
	for (guint i = 0; values && i < values->len; i++) {
		const struct value *value = values->pdata[i];
		const struct node *before = node_within(node, value->block);

		if (!before)
			return fail(err, "%s lies inside a block that @%u is not in", value->name,
				    node->id);
		while (value->producer && (before = before->prev) && before != value->producer)
			continue;
		if (!before)
			return fail(err, "%s is not computed before @%u", value->name, node->id);
	}
	return true;
}

bool set_named_argument(struct rewriter *rw, struct node *node, const char *name,
			const struct literal *literal, const GPtrArray *values, GError **err)
{
	struct graph *graph = rw->graph;
	g_autoptr(GPtrArray) inputs = g_ptr_array_new();
	g_autoptr(GArray) attrs = g_array_new(false, false, sizeof(struct attr));
	struct value *const *given = values ? (struct value **)values->pdata : NULL;

	if (!check_readable(node, values, err))
		return false;
	for (uint32_t i = 0, count = torch_positional_count(node); i < count; i++)
		g_ptr_array_add(inputs, node->in[i]);
	for (const struct attr *attr = node->attrs; attr < node->attrs + node->n_attrs; attr++) {
		if (attr->kind != ATTR_LITERAL)
			g_array_append_val(attrs, *attr);
		else if (strcmp(attr->name, name) != 0)
			add_argument(rw, attr->name, attr->literal, node->in, inputs, attrs);
		else if (literal)
			add_argument(rw, name, literal, given, inputs, attrs);
	}
	if (literal && !node_attr(node, name))
		add_argument(rw, name, literal, given, inputs, attrs);
	replace_inputs(graph, node, inputs);
	edit_set_attrs(graph, node,
		       arena_copy(&graph->arena, attrs->data, attrs->len * sizeof(struct attr)),
		       attrs->len);
	return true;
}

static void declare_literal(struct graph *graph, struct value *value, const struct literal *literal)
{
	g_autofree char *annotation = literal_annotation(literal);
	const struct type *old = value_declared_type(value);
	struct declaration declared = { torch_type(&graph->arena, annotation) };

	/* An empty list does not show what it is for. */
	if (literal->kind == LITERAL_LIST && !literal->count && old && old->spelling &&
	    g_str_has_prefix(old->spelling, "List["))
		return;
	edit_declare(graph, value, arena_copy(&graph->arena, &declared, sizeof(declared)));
}

static void name_after_user(struct rewriter *rw, struct value *value, const char *role)
{
	g_autofree char *wish = g_strdup_printf("%s.%s", rw->at->name, role);

	edit_rename(rw->graph, value, rw_value_name(rw, wish));
	edit_rename_node(rw->graph, value->producer, value->name);
}

/* It goes before the node in hand. */
static struct value *add_literal(struct rewriter *rw, const struct literal *literal,
				 const struct value *like)
{
	struct value *value = rw_add_node(
		rw, (struct new_node){ OP_PRIM_CONSTANT,
				       .attrs = ATTRS(rw_attr_literal(rw, "value", literal)) });

	name_after_user(rw, value, "constant");
	edit_declare(rw->graph, value, like ? like->declared : NULL);
	declare_literal(rw->graph, value, literal);
	return value;
}

static bool holds_input(const struct literal *literal)
{
	for_each_item (item, literal)
		if (holds_input(item))
			return true;
	return literal->kind == LITERAL_INPUT;
}

/* A list with values in it is put together by a node. */
static struct value *make_operand(struct rewriter *rw, const struct literal *literal,
				  const GPtrArray *values, const struct value *like)
{
	if (literal->kind == LITERAL_INPUT)
		return values->pdata[literal->integer];
	if (!holds_input(literal))
		return add_literal(rw, literal, like);
	g_autoptr(GPtrArray) items = g_ptr_array_new();

	for_each_item (item, literal)
		g_ptr_array_add(items, make_operand(rw, item, values, NULL));
	enum op op =
		literal->kind == LITERAL_TUPLE ? OP_PRIM_TUPLE_CONSTRUCT : OP_PRIM_LIST_CONSTRUCT;
	struct value *list = rw_add_node(
		rw, (struct new_node){ op, { items->len, (struct value **)items->pdata } });

	name_after_user(rw, list, "list");
	edit_declare(rw->graph, list, like ? like->declared : NULL);
	return list;
}

bool set_operand(struct rewriter *rw, struct node *node, uint32_t input,
		 const struct literal *literal, const GPtrArray *values, GError **err)
{
	const struct type *type = value_declared_type(node->in[input]);
	bool was_container = type && type->spelling && strchr(type->spelling, '[');

	if (!check_readable(node, values, err))
		return false;
	if (literal_has_items(literal) && holds_input(literal) && !was_container)
		return fail(err, "input %u of @%u is no list, so it takes no list of values", input,
			    node->id);
	rw->at = node;
	rw_set_input(rw, node, input, make_operand(rw, literal, values, node->in[input]));
	return true;
}

bool set_literal(struct rewriter *rw, struct value *value, const struct literal *literal,
		 GError **err)
{
	struct node *node = rw->at = value->producer;

	if (!node)
		return fail(err, "%s is an input; `input` gives it a value for a run", value->name);
	if (node->op == OP_PRIM_CONSTANT) {
		rw_set_attr(rw, node, rw_attr_literal(rw, "value", literal));
		declare_literal(rw->graph, value, literal);
	} else if (!value->uses) {
		return fail(err, "nothing uses %s", value->name);
	} else if (node->n_out == 1 && !node_has_effects(node)) {
		rw_replace_with_literals(rw, node, literal);
		declare_literal(rw->graph, value, literal);
	} else {
		rw_replace(rw, value, add_literal(rw, literal, value));
	}
	return true;
}

bool set_torch_op(struct graph *graph, struct node *node, const char *spelled, GError **err)
{
	if (node->has_blocks || node->op == OP_CALL ||
	    g_str_has_prefix(node->type->name, "prim::") || g_str_has_prefix(spelled, "prim::"))
		return fail(err, "only an op on tensors can be changed into another");
	if (!*spelled)
		return fail(err, "op= needs a name, such as aten::gelu");
	g_autoptr(GString) name = g_string_new(spelled);

	if (!strstr(spelled, "::"))
		g_string_prepend(name, "aten::");
	if (g_str_has_suffix(spelled, ".default"))
		g_string_truncate(name, name->len - strlen(".default"));
	else if (!strchr(spelled, '.') && *node->type->overload)
		g_string_append_printf(name, ".%s", node->type->overload);
	edit_set_op_type(graph, node, torch_op_type(graph, name->str));
	return true;
}
