/* Turns the schema's arguments into literals. */
#include "ir/formats/pt2/reader.h"
#include "ir/graph/bounds.h"

#include <math.h>

struct argument {
	struct body *body;
	struct reader *reader;
	GPtrArray *inputs;
	int depth;
};

typedef struct literal item_reader(struct argument *argument, const json_t *json);

static item_reader read_union;

static struct literal read_none(struct argument *argument, const json_t *json)
{
	return literal_none();
}

static struct literal read_bool(struct argument *argument, const json_t *json)
{
	if (!json_is_boolean(json))
		pt2_refuse(argument->reader, "the program is damaged: `as_bool` is not a bool");
	return literal_bool(json_is_true(json));
}

static struct literal read_int(struct argument *argument, const json_t *json)
{
	/* Python takes a bool for an integer, and so a list of bools can pass for one of these. */
	if (json_is_boolean(json))
		return read_bool(argument, json);
	return literal_int(
		json_integer_value(pt2_expect(argument->reader, json, JSON_INTEGER, "as_int")));
}

static struct literal read_float(struct argument *argument, const json_t *json)
{
	const char *word = json_string_value(json);

	if (!g_strcmp0(word, "Infinity") || !g_strcmp0(word, "-Infinity"))
		return literal_float(*word == '-' ? -INFINITY : INFINITY);
	if (!g_strcmp0(word, "NaN"))
		return literal_float(NAN);
	if (!json_is_number(json))
		pt2_refuse(argument->reader, "the program is damaged: `as_float` is no number");
	return literal_float(json_number_value(json));
}

static struct literal read_complex(struct argument *argument, const json_t *json)
{
	double real = read_float(argument, json_object_get(json, "real")).number.real;
	double imaginary = read_float(argument, json_object_get(json, "imag")).number.real;

	return (struct literal){ LITERAL_COMPLEX, .number = { real, imaginary } };
}

static struct literal read_string(struct argument *argument, const json_t *json)
{
	const json_t *text = pt2_expect(argument->reader, json, JSON_STRING, "as_string");
	size_t size = json_string_length(text);

	return literal_bytes(arena_copy(argument->reader->arena, json_string_value(text), size),
			     size);
}

static struct literal read_device(struct argument *argument, const json_t *json)
{
	struct reader *reader = argument->reader;
	const char *type = pt2_text_field(reader, json, "type");
	const json_t *index = json_object_get(json, "index");
	struct literal device =
		literal_string(json_is_integer(index) ? arena_printf(reader->arena, "%s:%lld", type,
								     json_integer_value(index))
						      : arena_strdup(reader->arena, type));

	device.kind = LITERAL_DEVICE;
	return device;
}

static struct literal checked_code(struct argument *argument, const json_t *json, int code,
				   const char *what)
{
	if (code < 0)
		pt2_refuse(argument->reader, "the program uses %s number %lld, which is unknown",
			   what, json_integer_value(json));
	return literal_int(code);
}

static struct literal read_scalar_type(struct argument *argument, const json_t *json)
{
	return checked_code(argument, json, scalar_type_to_c10(json_integer_value(json)),
			    "element type");
}

static struct literal read_layout(struct argument *argument, const json_t *json)
{
	/* Sparse as COO, CSR, CSC, BSR and BSC; oneDNN's; strided. */
	static const int in_c10[] = { -1, 1, 2, 4, 5, 6, 3, 0 };
	uint64_t code = json_integer_value(json);

	return checked_code(argument, json, code < G_N_ELEMENTS(in_c10) ? in_c10[code] : -1,
			    "layout");
}

static struct literal read_memory_format(struct argument *argument, const json_t *json)
{
	/* Contiguous, channels last, the same in 3D, preserved. */
	static const int in_c10[] = { -1, 0, 2, 3, 1 };
	uint64_t code = json_integer_value(json);

	return checked_code(argument, json, code < G_N_ELEMENTS(in_c10) ? in_c10[code] : -1,
			    "memory format");
}

/* The name stands alone or in an object. */
static struct literal read_value(struct argument *argument, const json_t *json)
{
	const char *name = json_is_string(json) ? json_string_value(json)
						: pt2_text_field(argument->reader, json, "name");

	g_ptr_array_add(argument->inputs, pt2_resolve(argument->body, name));
	return (struct literal){ LITERAL_INPUT, .integer = argument->inputs->len - 1 };
}

static struct literal read_dict(struct argument *argument, const json_t *json)
{
	struct reader *reader = argument->reader;
	json_t *object = pt2_expect(reader, json, JSON_OBJECT, "as_string_to_argument"), *item;
	struct literal *items =
		arena_new(reader->arena, struct literal, 2 * json_object_size(object));
	const char *key;
	size_t count = 0;

	json_object_foreach (object, key, item) {
		items[count++] = literal_string(arena_strdup(reader->arena, key));
		items[count++] = read_union(argument, item);
	}
	return literal_items(LITERAL_DICT, items, count);
}

static const struct kind {
	const char *tag;
	item_reader *read;
	int lists; /* how many deep its items lie */
} kinds[] = {
	{ "as_tensor", read_value },
	{ "as_tensors", read_value, 1 },
	{ "as_nested_tensors", read_value, 2 },
	{ "as_name", read_value },
	{ "as_custom_obj", read_value },
	{ "as_none", read_none },
	{ "as_int", read_int },
	{ "as_ints", read_int, 1 },
	{ "as_int_lists", read_int, 2 },
	{ "as_float", read_float },
	{ "as_floats", read_float, 1 },
	{ "as_float_lists", read_float, 2 },
	{ "as_bool", read_bool },
	{ "as_bools", read_bool, 1 },
	{ "as_string", read_string },
	{ "as_strings", read_string, 1 },
	{ "as_operator", read_string },
	{ "as_complex", read_complex },
	{ "as_sym_int", read_union },
	{ "as_sym_ints", read_union, 1 },
	{ "as_sym_float", read_union },
	{ "as_sym_floats", read_union, 1 },
	{ "as_sym_bool", read_union },
	{ "as_sym_bools", read_union, 1 },
	{ "as_optional_tensor", read_union },
	{ "as_optional_tensors", read_union, 1 },
	{ "as_scalar_type", read_scalar_type },
	{ "as_layout", read_layout },
	{ "as_memory_format", read_memory_format },
	{ "as_device", read_device },
	{ "as_string_to_argument", read_dict },
};

static struct literal read_items(struct argument *argument, const json_t *json,
				 const struct kind *kind, int lists)
{
	if (!lists)
		return kind->read(argument, json);
	size_t count = json_array_size(pt2_expect(argument->reader, json, JSON_ARRAY, kind->tag));
	struct literal *items = arena_new(argument->reader->arena, struct literal, count);

	for (size_t i = 0; i < count; i++)
		items[i] = read_items(argument, json_array_get(json, i), kind, lists - 1);
	return literal_items(LITERAL_LIST, items, count);
}

static struct literal read_union(struct argument *argument, const json_t *json)
{
	struct choice choice = choice_of(json);
	struct argument inner = *argument;

	if (++inner.depth > MAX_NESTING / 4) {
		pt2_refuse(argument->reader, "an argument nests too deeply");
		return literal_none();
	}
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (choice_is(choice, kinds[i].tag))
			return read_items(&inner, choice.json, &kinds[i], kinds[i].lists);
	if (*choice.tag)
		pt2_refuse(argument->reader, "the program has an argument of unknown kind, %s",
			   choice.tag);
	else
		pt2_refuse(argument->reader, "the program is damaged: an argument is empty");
	return literal_none();
}

struct literal pt2_read_argument(struct body *body, const json_t *argument, GPtrArray *inputs)
{
	return read_union(&(struct argument){ body, body->reader, inputs }, argument);
}

/* The type of a list's items, some of which may be None. */
static char *annotate_list(const GPtrArray *items)
{
	const char *item = "Tensor";
	bool is_optional = false;

	for (guint i = 0; i < items->len; i++) {
		if (!strcmp(value_annotation(items->pdata[i]), "NoneType"))
			is_optional = true;
		else
			item = value_annotation(items->pdata[i]);
	}
	return g_strdup_printf(is_optional ? "List[Optional[%s]]" : "List[%s]", item);
}

static struct value *make_value(struct body *body, const struct literal *literal,
				const GPtrArray *inputs)
{
	if (literal->kind == LITERAL_INPUT)
		return inputs->pdata[literal->integer];
	if (!literal_has_items(literal))
		return pt2_add_constant(body, *literal);
	g_autoptr(GPtrArray) items = g_ptr_array_new();

	for_each_item (item, literal)
		g_ptr_array_add(items, make_value(body, item, inputs));
	if (literal->kind == LITERAL_DICT)
		return pt2_add_helper(body, "prim::DictConstruct", items, "dict", "Dict[str, Any]");
	g_autofree char *annotation = annotate_list(items);

	return pt2_add_helper(body, "prim::ListConstruct", items, "items", annotation);
}

struct value *pt2_read_operand(struct body *body, const json_t *argument)
{
	g_autoptr(GPtrArray) inputs = g_ptr_array_new();
	struct literal literal = pt2_read_argument(body, argument, inputs);

	return make_value(body, &literal, inputs);
}

void pt2_read_operands(struct body *body, const json_t *argument, GPtrArray *values)
{
	g_autoptr(GPtrArray) inputs = g_ptr_array_new();
	struct literal literal = pt2_read_argument(body, argument, inputs);

	if (!literal_has_items(&literal))
		g_ptr_array_add(values, make_value(body, &literal, inputs));
	for_each_item (item, &literal)
		g_ptr_array_add(values, make_value(body, item, inputs));
}
