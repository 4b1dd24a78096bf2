#include "views/python.h"

#include "ir/graph/effects.h"
#include "ir/graph/paddle.h"
#include "views/spell.h"

#include <inttypes.h>
#include <math.h>

enum {
	LISTED_ITEMS = 16,
	LISTED_BYTES = 200,
	LONGEST_TEXT = 2000, /* past which nested lists are cut short too */
};

static void append_real(GString *text, double real)
{
	size_t start = text->len;

	element_format(text, element_of_real(real), DTYPE_FLOAT64);
	if (!strpbrk(text->str + start, ".en"))
		g_string_append(text, ".0");
}

static void append_items(GString *text, const struct literal *literal, const struct node *node)
{
	bool is_dict = literal->kind == LITERAL_DICT;
	const char *brackets = is_dict ? "{}" : literal->kind == LITERAL_LIST ? "[]" : "()";
	uint32_t i = 0;

	g_string_append_c(text, brackets[0]);
	for (; i < MIN(literal->count, LISTED_ITEMS) && text->len < LONGEST_TEXT; i++) {
		g_string_append(text, !i ? "" : is_dict && i % 2 ? ": " : ", ");
		append_literal(text, &literal->items[i], node, NULL);
	}
	if (i < literal->count)
		g_string_append_printf(text, "%s... %u in all", i ? ", " : "",
				       is_dict ? literal->count / 2 : literal->count);
	else if (literal->kind == LITERAL_TUPLE && literal->count == 1)
		g_string_append_c(text, ',');
	g_string_append_c(text, brackets[1]);
}

static const char *input_name(const struct literal *literal, const struct node *node)
{
	const struct value *value = node ? node_input(node, literal->integer) : NULL;

	return value ? value->name : "_";
}

void append_literal(GString *text, const struct literal *literal, const struct node *node,
		    const char *argument)
{
	switch (literal->kind) {
	case LITERAL_NONE:
		g_string_append(text, "None");
		break;
	case LITERAL_BOOL:
		g_string_append(text, literal->integer ? "True" : "False");
		break;
	case LITERAL_INT:
		if (code_name(code_kind_of(argument), literal->integer))
			g_string_append(text, code_name(code_kind_of(argument), literal->integer));
		else
			g_string_append_printf(text, "%" PRId64, literal->integer);
		break;
	case LITERAL_FLOAT:
		append_real(text, literal->number.real);
		break;
	case LITERAL_COMPLEX:
		append_real(g_string_append(text, "complex("), literal->number.real);
		append_real(g_string_append(text, ", "), literal->number.imaginary);
		g_string_append_c(text, ')');
		break;
	case LITERAL_STRING:
	case LITERAL_DEVICE:
		g_string_append_printf(text, "\"%.*s%s\"", LISTED_BYTES, literal->text.data,
				       literal->text.size > LISTED_BYTES ? "..." : "");
		break;
	case LITERAL_OBJECT:
		g_string_append_printf(text, "<%.*s>", LISTED_BYTES, literal->text.data);
		break;
	case LITERAL_TENSOR:
		append_tensor_type(text, literal->tensor);
		break;
	case LITERAL_INPUT:
		g_string_append(text, input_name(literal, node));
		break;
	default:
		append_items(text, literal, node);
	}
}

json_t *literal_json(const struct literal *literal, const struct node *node, const char *argument)
{
	if (literal->kind == LITERAL_NONE)
		return json_null();
	if (literal->kind == LITERAL_BOOL)
		return json_boolean(literal->integer);
	if (literal->kind == LITERAL_INT && !code_name(code_kind_of(argument), literal->integer))
		return json_integer(literal->integer);
	if (literal->kind == LITERAL_FLOAT && isfinite(literal->number.real))
		return json_real(literal->number.real);
	if (literal->kind == LITERAL_STRING || literal->kind == LITERAL_DEVICE)
		return json_text(literal->text.data);
	if (literal->kind == LITERAL_INPUT)
		return json_pack("{so}", "value", json_text(input_name(literal, node)));
	if (literal->kind == LITERAL_LIST || literal->kind == LITERAL_TUPLE) {
		json_t *items = json_array();

		for_each_item (item, literal)
			json_array_append_new(items, literal_json(item, node, NULL));
		return items;
	}
	g_autoptr(GString) text = g_string_new(NULL);

	append_literal(text, literal, node, argument);
	return json_text(text->str);
}

bool append_constant_input(GString *text, const struct node *node, uint32_t place)
{
	const struct value *value = node_input(node, place);
	const struct node *maker = value ? value->producer : NULL;

	if (!maker || !node_is_literal(maker))
		return false;
	if (maker->op == OP_PRIM_CONSTANT) {
		g_autofree char *name = positional_name(node, place);

		if (value_written_literal(value))
			append_literal(text, value_written_literal(value), maker, name);
		return value_written_literal(value);
	}
	struct literal items[LISTED_ITEMS];
	bool is_list = maker->op == OP_PRIM_LIST_CONSTRUCT;
	struct literal all =
		literal_items(is_list ? LITERAL_LIST : LITERAL_TUPLE, items, maker->n_in);

	for (uint32_t i = 0; i < MIN(maker->n_in, LISTED_ITEMS); i++)
		items[i] = *value_written_literal(maker->in[i]);
	append_literal(text, &all, NULL, NULL);
	return true;
}

/* A bare constant says little, so it gets its name if the schema is known. */
static void append_positional(GString *text, const struct node *node, uint32_t place)
{
	g_autoptr(GString) constant = g_string_new(NULL);
	g_autofree char *name = positional_name(node, place);

	if (!append_constant_input(constant, node, place))
		g_string_append(text, node->in[place] ? node->in[place]->name : "_");
	else if (name && place)
		g_string_append_printf(text, "%s=%s", name, constant->str);
	else
		g_string_append(text, constant->str);
}

/* Nobody writes self=. */
static bool is_subject(const struct node *node, const struct attr *attr)
{
	if (node->op == OP_PRIM_CONSTANT)
		return true;
	return attr == node->attrs && attr->kind == ATTR_LITERAL &&
	       (!strcmp(attr->name, "self") || !strcmp(attr->name, "input"));
}

void append_call(GString *text, const struct node *node)
{
	uint32_t positional = torch_positional_count(node);

	g_string_append_c(text, '(');
	for (uint32_t i = 0; i < positional; i++)
		append_positional(g_string_append(text, i ? ", " : ""), node, i);
	for (uint32_t i = 0; i < node->n_attrs; i++) {
		const struct attr *attr = &node->attrs[i];
		g_autofree char *value =
			attr->kind == ATTR_BLOCK ? g_strdup("{...}") : attr_text(node, attr);

		g_string_append(text, i || positional ? ", " : "");
		if (positional || !is_subject(node, attr))
			g_string_append_printf(text, "%s=", attr->name);
		g_string_append(text, value);
	}
	g_string_append_c(text, ')');
}

char *input_argument(const struct node *node, uint32_t input)
{
	if (op_type_is_paddle(node->type))
		return g_ascii_isalpha(*node_input_slot(node, input))
			       ? g_strdup(node_input_slot(node, input))
			       : NULL;
	const struct attr *named = torch_named_argument(node, input);

	return named ? g_strdup(named->name) : positional_name(node, input);
}
