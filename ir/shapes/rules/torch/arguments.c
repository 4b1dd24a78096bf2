#include "ir/shapes/rules/torch/arguments.h"

#include "ir/graph/literals.h"
#include "ir/shapes/rules/element.h"

static const struct fact none = { TYPE_OPTIONAL, .shape = { -1, NULL } };
static const struct fact opaque = { TYPE_OPAQUE, .shape = { -1, NULL }, .length = DIM_UNKNOWN };

static bool value_is_tensor(const struct value *value)
{
	const struct type *type = value ? value_declared_type(value) : NULL;

	if (type && type->kind == TYPE_OPTIONAL)
		return type->element && type->element->kind == TYPE_TENSOR &&
		       !type->element->spelling;
	return value && (!type || !type->spelling);
}

struct argument argument_of_input(struct infer *cx, int index)
{
	const struct value *value = node_input(infer_node(cx), index);
	const struct fact *fact = value ? infer_input(cx, index) : &none;

	if (fact->kind == TYPE_OPTIONAL && fact->length == 1)
		fact = fact->member ? fact->member : &fact_unknown;
	return (struct argument){ fact, torch_constant(value), index,
				  value_is_tensor(value) && fact->kind <= TYPE_TENSOR };
}

static bool is_number(struct argument argument)
{
	return !argument.is_tensor && argument.fact->kind == TYPE_TENSOR &&
	       argument.fact->shape.count == 0;
}

static const struct fact *fact_of_items(struct infer *cx, const struct literal *list)
{
	const struct fact **members = infer_alloc(cx, list->count * sizeof(*members));
	struct element *contents = infer_alloc(cx, list->count * sizeof(*contents));
	bool are_numbers = list->kind == LITERAL_LIST && list->count;

	for (uint32_t i = 0; i < list->count; i++) {
		struct argument item = argument_of_literal(cx, &list->items[i]);

		members[i] = infer_intern(cx, item.fact);
		contents[i] = argument_element(item, ELEMENT_UNKNOWN);
		are_numbers &= is_number(item) && members[i]->dtype == members[0]->dtype;
	}
	struct fact fact = { TYPE_SEQUENCE, .shape = DIMS_UNKNOWN, .length = list->count };
	dim_t length = list->count;

	if (are_numbers) {
		fact = fact_tensor(members[0]->dtype, dims_of(&length, 1));
		fact.contents = contents;
		fact.n_contents = list->count;
	} else if (list->count <= MAX_SEQUENCE_MEMBERS) {
		fact.members = members;
	}
	return infer_intern(cx, &fact);
}

static const struct fact *fact_of_literal(struct infer *cx, const struct literal *literal)
{
	switch (literal->kind) {
	case LITERAL_NONE:
		return &none;
	case LITERAL_BOOL:
		return scalar_fact(cx, DTYPE_BOOL, element_of_dim(literal->integer != 0));
	case LITERAL_INT:
		return scalar_fact(cx, DTYPE_INT64, element_of_dim(dim_const(literal->integer)));
	case LITERAL_FLOAT:
		return scalar_fact(cx, DTYPE_FLOAT64, element_of_real(literal->number.real));
	case LITERAL_COMPLEX:
		return scalar_fact(cx, DTYPE_COMPLEX128, ELEMENT_UNKNOWN);
	case LITERAL_TENSOR:
		return infer_fact_of_tensor(cx, literal->tensor);
	case LITERAL_LIST:
	case LITERAL_TUPLE:
		return fact_of_items(cx, literal);
	case LITERAL_STRING:
		return infer_intern(cx, &(struct fact){ TYPE_OPAQUE, .length = DIM_UNKNOWN,
							.text = fact_text_of(literal->text.data,
									     literal->text.size) });
	case LITERAL_DEVICE:
	case LITERAL_OBJECT:
		return &opaque;
	default:
		return &fact_unknown;
	}
}

struct argument argument_of_literal(struct infer *cx, const struct literal *literal)
{
	if (literal->kind != LITERAL_INPUT)
		return (struct argument){ fact_of_literal(cx, literal), literal, -1,
					  literal->kind == LITERAL_TENSOR };
	if (literal->integer < 0 || literal->integer >= infer_input_count(cx))
		return (struct argument){ &fact_unknown, .input = -1 };
	return argument_of_input(cx, literal->integer);
}

static bool is_among(const char *name, const char *names)
{
	size_t length = strlen(name);

	for (const char *at = names; at; at = strchr(at, '|')) {
		at += *at == '|';
		if (!strncmp(at, name, length) && (!at[length] || at[length] == '|'))
			return true;
	}
	return false;
}

struct argument argument_at(struct infer *cx, int place, const char *names)
{
	const struct node *node = infer_node(cx);

	for (uint32_t i = 0; i < node->n_attrs; i++)
		if (node->attrs[i].kind == ATTR_LITERAL && is_among(node->attrs[i].name, names))
			return argument_of_literal(cx, node->attrs[i].literal);
	if ((uint32_t)place < torch_positional_count(node))
		return argument_of_input(cx, place);
	return (struct argument){ &none, .input = -1 };
}

bool argument_is_none(struct argument argument)
{
	return (argument.fact->kind == TYPE_OPTIONAL && argument.fact->length == 0) ||
	       (argument.literal && argument.literal->kind == LITERAL_NONE);
}

bool argument_is_given(struct argument argument)
{
	return argument.fact->kind != TYPE_OPTIONAL && argument.fact->kind != TYPE_UNKNOWN;
}

struct element argument_element(struct argument argument, struct element fallback)
{
	if (argument_is_none(argument))
		return fallback;
	return contents_only(argument.fact);
}

dim_t argument_int(struct argument argument, dim_t fallback)
{
	return element_as_int(argument_element(argument, element_of_dim(fallback)));
}

dim_t argument_bool(struct argument argument, bool fallback)
{
	dim_t number = argument_int(argument, fallback);

	return dim_is_const(number) ? number != 0 : DIM_UNKNOWN;
}

struct dims argument_ints(struct infer *cx, struct argument argument, struct dims fallback)
{
	const struct fact *fact = argument.fact;

	if (argument_is_none(argument))
		return fallback;
	dim_t count = fact->kind == TYPE_SEQUENCE ? fact->length : dims_product(fact->shape);

	if (count < 0 || count > MAX_LIST_LENGTH)
		return DIMS_UNKNOWN;
	dim_t *numbers = infer_new_dims(cx, count);

	for (int i = 0; i < count; i++)
		if (fact->contents)
			numbers[i] = element_as_int(fact->contents[i]);
		else if (fact->members)
			numbers[i] = fact_only_int(fact->members[i]);
	return dims_of(numbers, count);
}

enum dtype argument_dtype(struct argument argument, enum dtype fallback)
{
	if (argument_is_none(argument))
		return fallback;
	return dtype_from_torch(argument_int(argument, DIM_UNKNOWN));
}

const char *argument_string(struct argument argument, const char *fallback)
{
	if (argument_is_none(argument))
		return fallback;
	return argument.literal ? literal_as_string(argument.literal, NULL) : argument.fact->text;
}

enum dtype argument_tensor_dtype(struct argument argument)
{
	return argument.fact->kind == TYPE_TENSOR ? argument.fact->dtype : DTYPE_UNKNOWN;
}

struct facts argument_members(struct infer *cx, struct argument argument)
{
	const struct fact *fact = argument.fact;

	if (fact->kind != TYPE_SEQUENCE || fact->length < 0 || fact->length > MAX_SEQUENCE_MEMBERS)
		return (struct facts){ -1 };
	if (fact->members)
		return (struct facts){ fact->length, fact->members };
	const struct fact **members = infer_alloc(cx, fact->length * sizeof(*members));

	for (int i = 0; i < fact->length; i++)
		members[i] = fact->member ? fact->member : &fact_unknown;
	return (struct facts){ fact->length, members };
}

int argument_source(const struct infer *cx, struct argument argument)
{
	const struct literal *literal = argument.literal;

	if (literal)
		for_each_item (item, literal)
			if (item->kind == LITERAL_INPUT &&
			    !infer_input(cx, item->integer)->contents)
				return item->integer;
	return argument.input;
}

dim_t argument_size_from(struct infer *cx, struct argument argument)
{
	return infer_size_from(cx, argument_source(cx, argument));
}

bool torch_overload_is(const struct infer *cx, const char *overload)
{
	return !g_strcmp0(infer_node(cx)->type->overload, overload);
}

bool torch_works_on_python_values(struct infer *cx)
{
	const struct node *node = infer_node(cx);

	for (uint32_t i = 0; i < node->n_in; i++)
		if (value_is_tensor(node->in[i]))
			return false;
	return !value_is_tensor(node_output(node, 0));
}
