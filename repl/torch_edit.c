#include "repl/torch_edit.h"

#include "ir/graph/effects.h"
#include "ir/graph/error.h"
#include "ir/graph/torch_codes.h"
#include "passes/edits/edits.h"
#include "repl/scalars.h"
#include "repl/typed.h"
#include "repl/typed_literal.h"
#include "views/python.h"

static bool is_numbers(const char *text)
{
	return *text && (strchr("[+-.", *text) || g_ascii_isdigit(*text));
}

/* What only this node read goes with it. */
static void remove_old_constant(struct rewriter *rw, const struct value *old, size_t since)
{
	if (value_constant(old) || (old->producer && node_is_literal(old->producer)))
		rw_remove_orphans(rw, since);
}

/* Numbers that are typed for a tensor become a weight like it. */
static bool edit_operand(struct rewriter *rw, struct shapes *shapes, uint32_t input,
			 const char *text, GError **err)
{
	struct node *node = rw->at;
	const struct value *old = node_input(node, input);
	size_t start = journal_position(rw->graph);

	if (!old)
		return fail(err, "@%u %s has no input %u", node->id, node->type->name, input);
	if (!*text)
		return fail(err, "an input cannot be left out; give it None");
	g_autofree char *argument = input_argument(node, input);
	g_autoptr(GPtrArray) values = g_ptr_array_new();
	struct literal_request request = { rw->graph, argument, value_annotation(old), values };
	struct literal literal;

	if (!strcmp(request.annotation, "Tensor") && is_numbers(text)) {
		const struct tensor *tensor = typed_tensor(rw, text, shapes_fact(shapes, old), err);
		g_autofree char *role =
			argument ? g_strdup(argument) : g_strdup_printf("input%u", input);

		if (!tensor)
			return false;
		rw_set_input(rw, node, input, rw_add_constant(rw, role, tensor));
	} else if (!typed_literal(&request, text, &literal, err) ||
		   !set_operand(rw, node, input, &literal, values, err)) {
		return false;
	}
	remove_old_constant(rw, old, start);
	return true;
}

static char *annotate_argument(const struct node *node, const struct literal *literal)
{
	if (literal->kind == LITERAL_INPUT)
		return g_strdup(value_annotation(node->in[literal->integer]));
	return literal_annotation(literal);
}

static bool edit_named(struct rewriter *rw, struct shapes *shapes, const char *name,
		       const char *text, GError **err)
{
	struct node *node = rw->at;
	const struct literal *old = node_literal(node, name);
	g_autofree char *annotation = old ? annotate_argument(node, old) : NULL;
	g_autoptr(GPtrArray) values = g_ptr_array_new();
	struct literal_request request = { rw->graph, name, annotation, values };
	struct literal literal;

	if (!*text && !old)
		return fail(err, "@%u has no argument %s that can be removed", node->id, name);
	if (!*text)
		return set_named_argument(rw, node, name, NULL, NULL, err);
	if (old && old->kind == LITERAL_INPUT && !strcmp(annotation, "Tensor") && is_numbers(text))
		return edit_operand(rw, shapes, old->integer, text, err);
	return typed_literal(&request, text, &literal, err) &&
	       set_named_argument(rw, node, name, &literal, values, err);
}

static bool find_positional(const struct node *node, const char *name, uint32_t *input)
{
	uint32_t count = torch_positional_count(node);

	for (*input = 0; *input < count; ++*input) {
		g_autofree char *own = positional_name(node, *input);

		if (!g_strcmp0(own, name))
			return true;
	}
	return parse_input_number(name, input);
}

/* TorchScript gives every argument, so there is none to add. */
static bool gives_all_arguments(const struct node *node)
{
	const char *names = node->type->arguments;

	return names && *names && torch_positional_count(node) == node->n_in && !node->n_attrs;
}

bool torch_edit_node(struct rewriter *rw, struct shapes *shapes, const char *name, const char *text,
		     GError **err)
{
	struct node *node = rw->at;
	bool is_structure = g_str_has_prefix(node->type->name, "prim::") || node->op == OP_CALL;
	uint32_t input;

	if (node->op == OP_PRIM_CONSTANT && !strcmp(name, "value") && node_output(node, 0))
		return torch_edit_value(rw, node->out[0], text, err);
	if (!node_literal(node, name) && find_positional(node, name, &input))
		return edit_operand(rw, shapes, input, text, err);
	if (!node_attr(node, name) && !strcmp(name, "op"))
		return set_torch_op(rw->graph, node, text, err);
	if (gives_all_arguments(node))
		return fail(err, "%s has no argument %s; it has: %s", node->type->name, name,
			    node->type->arguments);
	if (node_literal(node, name) ? is_structure && !*text
				     : is_structure || node_attr(node, name))
		return fail(err, "@%u %s has no argument %s that can be changed", node->id,
			    node->type->name, name);
	return edit_named(rw, shapes, name, text, err);
}

/* A constant is a dtype if its first user takes it for one. */
bool torch_edit_value(struct rewriter *rw, struct value *value, const char *text, GError **err)
{
	g_autofree char *argument =
		value->uses ? input_argument(value->uses->node, use_index(value->uses)) : NULL;
	struct literal_request request = { rw->graph, argument, value_annotation(value) };
	struct literal literal;

	return typed_literal(&request, text, &literal, err) &&
	       set_literal(rw, value, &literal, err);
}
