/* Holds a node against the limits of a profile. What is not known does not pass. */
#include "ir/graph/torch_codes.h"
#include "passes/partition/support.h"

#include <math.h>

enum {
	MAX_IDENTITIES = 8
};

struct check {
	const struct limit *limit;
	struct shapes *shapes;
	const struct node *node;
	struct arena *arena;
};

/* A word or a number; the other is NULL or NaN. */
static bool allows(const struct limit *limit, const char *word, double number)
{
	for (const struct choice *choice = limit->choices;
	     choice < limit->choices + limit->n_choices; choice++)
		if (word ? !strcmp(choice->word, word)
			 : (number >= choice->low && number <= choice->high) ||
				    /* Most formats store 0.1 as the nearest float. */
				    (fabs(choice->low) < G_MAXFLOAT &&
				     number == (float)choice->low))
			return true;
	return false;
}

static const char *check_word(struct check check, const char *subject, const char *word)
{
	return allows(check.limit, word, NAN) ? NULL
					      : arena_printf(check.arena, "%s is %s, not %s",
							     subject, word, check.limit->allowed);
}

static const char *check_number(struct check check, const char *subject, double number)
{
	return allows(check.limit, NULL, number)
		       ? NULL
		       : arena_printf(check.arena, "%s is %g, not %s", subject, number,
				      check.limit->allowed);
}

static const char *not_known(struct check check, const char *subject)
{
	return arena_printf(check.arena, "%s is not known", subject);
}

static const struct value *value_at_port(struct check check)
{
	const struct node *node = check.node;

	if (check.limit->port == PORT_FIRST)
		return node->n_in ? node->in[0] : node_output(node, 0);
	return (check.limit->port == PORT_INPUT ? node_input : node_output)(node,
									    check.limit->index);
}

static const char *check_port(struct check check)
{
	const struct limit *limit = check.limit;
	const struct value *value = value_at_port(check);
	const struct fact *fact = value ? shapes_fact(check.shapes, value) : NULL;
	const char *noun = limit->kind == LIMIT_TYPES ? "type" : "rank";
	char subject[64];

	if (!fact)
		return NULL;
	/* As the list that aten::cat takes. */
	if (fact->member)
		fact = fact->member;
	if (limit->kind == LIMIT_TYPES
		    ? allows(limit, dtype_name(fact->dtype), NAN)
		    : dims_known(fact->shape) && allows(limit, NULL, fact->shape.count))
		return NULL;
	if (limit->port == PORT_FIRST)
		g_snprintf(subject, sizeof(subject), "its %s", noun);
	else
		g_snprintf(subject, sizeof(subject), "the %s of %s %u", noun,
			   limit->port == PORT_INPUT ? "input" : "output", limit->index);
	if (limit->kind == LIMIT_TYPES && fact->dtype)
		return check_word(check, subject, dtype_name(fact->dtype));
	if (limit->kind == LIMIT_RANKS && dims_known(fact->shape))
		return check_number(check, subject, fact->shape.count);
	return not_known(check, subject);
}

static const char *check_sizes(struct check check, const struct value *value, const char *subject)
{
	if (!value)
		return NULL;
	if (!shapes_is_known(check.shapes, value))
		return arena_printf(check.arena, "the shape of %s is not known", subject);
	return shapes_is_dynamic(check.shapes, value)
		       ? arena_printf(check.arena, "the shape of %s is dynamic", subject)
		       : NULL;
}

static const char *check_static(struct check check)
{
	const struct node *node = check.node;
	const char *refusal = NULL;

	if (check.limit->port != PORT_FIRST)
		return check_sizes(check, value_at_port(check),
				   check.limit->port == PORT_INPUT ? "an input" : "an output");
	for (uint32_t i = 0; i < node->n_in && !refusal; i++)
		refusal = check_sizes(check, node->in[i], "an input");
	for (uint32_t i = 0; i < node->n_out && !refusal; i++)
		refusal = check_sizes(check, node->out[i], "an output");
	return refusal;
}

static const char *check_constant(struct check check)
{
	for (uint32_t i = 0; i < check.node->n_in; i++) {
		const struct value *value = check.node->in[i];

		/* Exporters so share a weight. */
		for (int hops = 0; hops < MAX_IDENTITIES && value && value->producer &&
				   value->producer->op == OP_IDENTITY;
		     hops++)
			value = node_input(value->producer, 0);
		if (value && allows(check.limit, NULL, i) && !value_constant(value) &&
		    !(value->producer && node_is_portable(value->producer, NULL)) &&
		    !fact_is_constant(shapes_fact(check.shapes, value)))
			return arena_printf(check.arena, "input %u is not a constant", i);
	}
	return NULL;
}

/* Up to the last one that is given. */
static uint32_t count_given(struct value *const *values, uint32_t count)
{
	while (count && !values[count - 1])
		count--;
	return count;
}

static const char *check_literal(struct check check, const struct literal *literal);

static const char *check_operand(struct check check, const struct value *value)
{
	const struct literal *literal = value_literal(value, NULL);
	const struct fact *fact = value ? shapes_fact(check.shapes, value) : NULL;
	const char *refusal = NULL;

	if (literal || !value)
		return literal ? check_literal(check, literal) : NULL;
	if (fact->text)
		return check_word(check, check.limit->attr, fact->text);
	if (!fact_is_constant(fact))
		return not_known(check, check.limit->attr);
	for (int i = 0; i < fact->n_contents && !refusal; i++) {
		struct element element = fact->contents[i];

		refusal = check_number(check, check.limit->attr, element_to_real(element));
	}
	return refusal;
}

static const char *check_literal(struct check check, const struct literal *literal)
{
	const char *name = check.limit->attr, *refusal = NULL;

	switch (literal->kind) {
	case LITERAL_NONE:
		return NULL;
	case LITERAL_BOOL:
	case LITERAL_INT:
		return check_number(check, name, (double)literal->integer);
	case LITERAL_FLOAT:
		return check_number(check, name, literal->number.real);
	case LITERAL_STRING:
	case LITERAL_DEVICE:
		return check_word(check, name, literal->text.data);
	case LITERAL_INPUT:
		return check_operand(check, node_input(check.node, literal->integer));
	default:
		for_each_item (item, literal)
			refusal = refusal ? refusal : check_literal(check, item);
		return literal_has_items(literal) ? refusal : not_known(check, name);
	}
}

/* TorchScript passes by position what other formats have as attributes. */
static const char *check_positional(struct check check)
{
	for (uint32_t i = 0; check.node->type->arguments && i < check.node->n_in; i++) {
		g_autofree char *name = positional_name(check.node, i);

		if (!g_strcmp0(name, check.limit->attr) && i < torch_positional_count(check.node))
			return check_operand(check, check.node->in[i]);
	}
	return NULL;
}

static const char *check_attr(struct check check)
{
	const char *name = check.limit->attr, *refusal = NULL;
	const struct attr *attr = node_attr(check.node, name);

	if (!attr)
		return check_positional(check);
	for (uint32_t i = 0; i < attr->count && !refusal; i++) {
		if (attr->kind == ATTR_INT)
			refusal = check_number(check, name, (double)attr->ints[i]);
		else if (attr->kind == ATTR_FLOAT)
			refusal = check_number(check, name, attr->floats[i]);
		else if (attr->kind == ATTR_STRING)
			refusal = check_word(check, name, attr->strings[i].data);
		else if (attr->kind == ATTR_LITERAL)
			refusal = check_literal(check, attr->literal);
		else
			refusal = not_known(check, name);
	}
	return refusal;
}

static const char *check_limit(struct check check)
{
	const struct node *node = check.node;

	switch (check.limit->kind) {
	case LIMIT_DOMAIN:
		return check_word(check, "its domain",
				  *node->type->domain ? node->type->domain : "ai.onnx");
	case LIMIT_TYPES:
	case LIMIT_RANKS:
		return check_port(check);
	case LIMIT_STATIC:
		return check_static(check);
	case LIMIT_CONSTANT:
		return check_constant(check);
	case LIMIT_INPUTS:
		return check_number(check, "the number of inputs",
				    count_given(node->in, node->n_in));
	case LIMIT_OUTPUTS:
		return check_number(check, "the number of outputs",
				    count_given(node->out, node->n_out));
	default:
		return check_attr(check);
	}
}

const char *limits_refusal(const struct limit *limits, struct shapes *shapes,
			   const struct node *node, struct arena *arena)
{
	const char *refusal = NULL;

	for (; limits && !refusal; limits = limits->next)
		refusal = check_limit((struct check){ limits, shapes, node, arena });
	return refusal;
}
