/* The types that a graph declares, with SymPy's sizes put into our syntax. */
#include "ir/formats/pt2/reader.h"
#include "ir/graph/bounds.h"
#include "ir/shapes/dim.h"

int scalar_type_to_c10(int64_t code)
{
	enum {
		LAST_IN_STEP = 12, /* up to bool, the schema's numbers are one higher */
		BFLOAT16 = 13,
		FIRST_LATE = 28,
	};
	static const enum dtype late[] = {
		DTYPE_UINT16,          DTYPE_FLOAT8_E4M3FN,   DTYPE_FLOAT8_E5M2,
		DTYPE_FLOAT8_E4M3FNUZ, DTYPE_FLOAT8_E5M2FNUZ, DTYPE_FLOAT8_E8M0FNU,
		DTYPE_UINT32,          DTYPE_UINT64,
	};

	if (code >= 1 && code <= LAST_IN_STEP)
		return (int)code - 1;
	if (code >= FIRST_LATE && code < FIRST_LATE + (int)G_N_ELEMENTS(late))
		return dtype_to_torch(late[code - FIRST_LATE]);
	return code == BFLOAT16 ? dtype_to_torch(DTYPE_BFLOAT16) : -1;
}

/* How each of SymPy's calls is written for dim_parse. Any other stays, and it may know that. */
static const struct spelling {
	const char *call, *opening, *between;
} spellings[] = {
	{ "Add", "", "+" },
	{ "Mul", "", "*" },
	{ "Pow", "", "**" },
	{ "PowByNatural", "", "**" },
	{ "Rational", "", "/" },
	{ "IntTrueDiv", "", "/" },
	{ "CleanDiv", "", "//" },
	{ "Integer", "", "," },
	{ "Identity", "", "," },
	{ "FloorToInt", "floor", "," },
	{ "CeilToInt", "ceiling", "," },
};

static const char *open_call(GString *text, const char *name, size_t size)
{
	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
		if (strlen(spellings[i].call) != size || memcmp(spellings[i].call, name, size) != 0)
			continue;
		g_string_append_printf(text, "%s((", spellings[i].opening);
		return spellings[i].between;
	}
	g_string_append(g_string_append_len(text, name, size), "((");
	return ",";
}

/* Add(Symbol('s7', integer=True), Integer(1)) becomes ((s7)+(((1)))). False if it is malformed. */
static bool write_infix(GString *text, const char *at)
{
	const char *between[MAX_NESTING];
	int depth = 0;

	while (*at) {
		size_t word = strspn(at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");

		if (g_str_has_prefix(at, "Symbol('")) {
			at += strlen("Symbol('");
			g_string_append_len(text, at, strcspn(at, "')"));
			if (!(at = strchr(at, ')')))
				return false;
		} else if (at[word] == '(' && depth < MAX_NESTING) {
			between[depth++] = open_call(text, at, word);
			at += word;
		} else if (word) {
			g_string_append_len(text, at, word);
			at += word - 1;
		} else if (*at == ',' && depth) {
			g_string_append_printf(text, ")%s(", between[depth - 1]);
		} else if (*at == ')' && depth) {
			g_string_append(text, "))");
			depth--;
		} else if (strchr("(),", *at)) {
			return false;
		} else {
			g_string_append_c(text, *at);
		}
		at++;
	}
	return true;
}

static dim_t any_size(const char *name, void *data)
{
	return dim_symbol(&(struct symbol){ name, SYMBOL_INPUT, 0, MAX_SYMBOL_SIZE });
}

/* NULL if our formulas cannot say it. */
static const char *translate(struct reader *reader, const char *sympy)
{
	gpointer known;

	if (g_hash_table_lookup_extended(reader->formulas, sympy, NULL, &known))
		return known;
	g_autoptr(GString) text = g_string_new(NULL);
	dim_t dim = write_infix(text, sympy) ? dim_parse(text->str, any_size, NULL) : DIM_UNKNOWN;

	dim_format(g_string_truncate(text, 0), dim);
	char *formula = dim == DIM_UNKNOWN ? NULL : arena_strdup(reader->arena, text->str);

	g_hash_table_insert(reader->formulas, (char *)sympy, formula);
	return formula;
}

static struct declared_dim read_size(struct reader *reader, const json_t *json)
{
	struct choice size = choice_of(json);
	const char *sympy = json_string_value(json_object_get(size.json, "expr_str"));

	if (choice_is(size, "as_int") && json_is_integer(size.json))
		return (struct declared_dim){ MAX(json_integer_value(size.json), -1) };
	return (struct declared_dim){ -1, sympy ? translate(reader, sympy) : NULL };
}

/* The number that it was while the model was exported; NULL if the file does not say. */
static const json_t *hint_of(const json_t *json)
{
	struct choice size = choice_of(json);
	const json_t *hint =
		choice_is(size, "as_expr") ? json_object_get(size.json, "hint") : size.json;

	if (json_is_object(hint))
		hint = choice_of(hint).json;
	return json_is_integer(hint) ? hint : NULL;
}

static void read_range(struct reader *reader, struct declared_dim *dim)
{
	const json_t *range = dim->name ? json_object_get(reader->ranges, dim->name) : NULL;
	int64_t min = json_integer_value(json_object_get(range, "min_val"));
	int64_t max = json_integer_value(json_object_get(range, "max_val"));

	dim->min = CLAMP(min, 0, MAX_SYMBOL_SIZE);
	dim->max = max > 0 && max < MAX_SYMBOL_SIZE ? max : 0;
}

static void add_example(struct reader *reader, struct type *type, const json_t *sizes)
{
	struct declared_dim *dims = arena_new(reader->arena, struct declared_dim, type->rank);
	struct type example = { TYPE_TENSOR, type->dtype, type->rank, dims };
	bool is_dynamic = false;

	for (int i = 0; i < type->rank; i++) {
		const json_t *hint = hint_of(json_array_get(sizes, i));

		dims[i].size = json_integer_value(hint);
		if (!hint || dims[i].size < 0 || dims[i].size > MAX_SYMBOL_SIZE)
			return;
		is_dynamic |= type->dims[i].size < 0;
	}
	struct given_sample sample = { arena_copy(reader->arena, &example, sizeof(example)) };

	type->samples = arena_copy(reader->arena, &sample, sizeof(sample));
	type->n_samples = is_dynamic;
}

static struct type read_tensor_type(struct reader *reader, const json_t *meta, bool is_model_input)
{
	const json_t *sizes = json_object_get(meta, "sizes");
	int code = scalar_type_to_c10(json_integer_value(json_object_get(meta, "dtype")));
	struct type type = { TYPE_TENSOR, dtype_from_torch(code), -1 };

	if (!json_is_array(sizes) || json_array_size(sizes) > MAX_RANK)
		return type;
	struct declared_dim *dims =
		arena_new(reader->arena, struct declared_dim, json_array_size(sizes));

	type.rank = (int)json_array_size(sizes);
	type.dims = dims;
	for (int i = 0; i < type.rank; i++) {
		dims[i] = read_size(reader, json_array_get(sizes, i));
		if (is_model_input)
			read_range(reader, &dims[i]);
	}
	if (is_model_input)
		add_example(reader, &type, sizes);
	return type;
}

static const json_t *listed_in(const struct body *body, const char *list, const char *name)
{
	return json_object_get(json_object_get(body->json, list), name);
}

const json_t *pt2_tensor_meta(const struct body *body, const char *name)
{
	const json_t *meta = listed_in(body, "tensor_values", name);
	const json_t *wrapped = json_object_get(meta, "meta"); /* in PyTorch 2.1 */

	return wrapped ? wrapped : meta;
}

const struct type *pt2_read_type(struct body *body, const char *name, bool is_model_input)
{
	struct reader *reader = body->reader;
	const json_t *meta = pt2_tensor_meta(body, name);
	const json_t *integer = listed_in(body, "sym_int_values", name);
	struct type type;

	if (meta)
		type = read_tensor_type(reader, meta, is_model_input);
	else if (integer)
		type = *torch_type(reader->arena, "int");
	else if (listed_in(body, "sym_bool_values", name))
		return torch_type(reader->arena, "bool");
	else if (listed_in(body, "sym_float_values", name))
		return torch_type(reader->arena, "float");
	else
		return torch_type(reader->arena,
				  listed_in(body, "custom_obj_values", name) ? "Any" : "Tensor");
	if (is_model_input && hint_of(integer)) {
		struct literal example = literal_int(json_integer_value(hint_of(integer)));

		type.fallback = arena_copy(reader->arena, &example, sizeof(example));
	}
	return arena_copy(reader->arena, &type, sizeof(type));
}
