/* Assertions and exceptions. */
#include "ir/shapes/analysis.h"
#include "ir/shapes/rules/torch/python.h"

enum {
	MAX_CONDITION_DEPTH = 6,
	MAX_MESSAGE_SHOWN = 200,
};

static const char checked_sizes[] = "the sizes that the model checks";

/* An operand of the node that gave a condition, if it is a number. */
static dim_t number_at(struct infer *cx, const struct node *node, uint32_t place)
{
	uint32_t positional = torch_positional_count(node);
	struct literal literal = { LITERAL_INPUT, .integer = place };

	if (place >= positional) {
		const struct attr *attr = place - positional < node->n_attrs
						  ? &node->attrs[place - positional]
						  : NULL;

		literal = attr && attr->kind == ATTR_LITERAL ? *attr->literal : literal_none();
	}
	if (literal.kind != LITERAL_INPUT)
		return dim_const(literal_as_int(&literal, DIM_UNKNOWN));
	const struct value *value = node_input(node, literal.integer);
	const struct fact *fact = value ? value_state(cx->shapes, value)->fact : &fact_unknown;

	return fact->dtype == DTYPE_INT64 && !fact->shape.count && fact->contents
		       ? fact->contents[0].dim
		       : DIM_UNKNOWN;
}

static bool demand_comparison(struct infer *cx, const char *name, dim_t a, dim_t b, bool truth)
{
	if (!strcmp(name, truth ? "eq" : "ne"))
		return infer_demand_equal(cx, a, b, checked_sizes);
	if (!strcmp(name, truth ? "le" : "gt"))
		return infer_demand_at_most(cx, a, b, checked_sizes);
	if (!strcmp(name, truth ? "ge" : "lt"))
		return infer_demand_at_most(cx, b, a, checked_sizes);
	if (!strcmp(name, truth ? "lt" : "ge"))
		return infer_demand_at_most(cx, dim_add(a, 1), b, checked_sizes);
	if (!strcmp(name, truth ? "gt" : "le"))
		return infer_demand_at_most(cx, dim_add(b, 1), a, checked_sizes);
	return true;
}

static bool demand(struct infer *cx, const struct value *condition, bool truth, int depth);

/* TorchScript spells `a and b` as `b if a else False`, and `a or b` as `True if a else b`. */
static bool demand_of_branches(struct infer *cx, const struct value *condition, bool truth,
			       int depth)
{
	const struct node *node = condition->producer;
	const struct block *branches[2];

	for (int side = 0; side < 2 && node_branches(node, branches); side++) {
		const struct value *result =
			node_input(&branches[side]->ret, value_place(condition));
		const struct literal *literal = value_literal(result, NULL);

		if (literal && literal->kind == LITERAL_BOOL && literal->integer != truth)
			return demand(cx, node_input(node, 0), side, depth) &&
			       demand(cx, node_input(&branches[!side]->ret, value_place(condition)),
				      truth, depth);
	}
	return true;
}

static bool demand(struct infer *cx, const struct value *condition, bool truth, int depth)
{
	while (condition && value_argument(condition))
		condition = value_argument(condition);
	const struct node *node = condition ? condition->producer : NULL;
	const char *colon = node ? strrchr(node->type->name, ':') : NULL;
	const char *name = colon ? colon + 1 : NULL;

	if (!name || depth++ == MAX_CONDITION_DEPTH || !value_state(cx->shapes, condition)->fact ||
	    value_state(cx->shapes, condition)->unreached)
		return true;
	if (node->op == OP_PRIM_IF)
		return demand_of_branches(cx, condition, truth, depth);
	if (g_strv_contains((const char *const[]){ "__not__", "not_", "sym_not", NULL }, name))
		return demand(cx, node_input(node, 0), !truth, depth);
	if (!strcmp(name, truth ? "and_" : "or_") || !strcmp(name, truth ? "__and__" : "__or__"))
		return demand(cx, node_input(node, 0), truth, depth) &&
		       demand(cx, node_input(node, 1), truth, depth);
	return demand_comparison(cx, name, number_at(cx, node, 0), number_at(cx, node, 1), truth);
}

bool demand_truth(struct infer *cx, const struct value *condition, bool truth)
{
	return demand(cx, condition, truth, 0);
}

/* The text, or the pattern from which it is formatted. */
static const char *message_of(const struct value *value)
{
	const struct node *format = value && value->producer ? value->producer : NULL;
	const struct literal *literal = value_literal(
		format && format->op == OP_PRIM_TEXT ? node_input(format, 0) : value, NULL);

	return literal ? literal_as_string(literal, NULL) : NULL;
}

bool infer_raise(struct infer *cx)
{
	const char *message = message_of(node_input(cx->node, 0));

	return infer_fail_as(cx, "raise", "the model raises an exception%s%.*s",
			     message ? ": " : "", MAX_MESSAGE_SHOWN, message ? message : "");
}

bool infer_assert(struct infer *cx)
{
	struct argument condition = python_operand(cx, 0);
	const char *message = argument_string(python_operand(cx, 1), NULL);

	if (argument_bool(condition, true) == 0)
		return infer_fail_as(cx, "raise", "the assertion never holds%s%.*s",
				     message ? ": " : "", MAX_MESSAGE_SHOWN,
				     message ? message : "");
	return condition.input < 0 || demand_truth(cx, cx->node->in[condition.input], true);
}
