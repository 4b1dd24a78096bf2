#include "ir/graph/torch.h"

#include "ir/graph/bounds.h"
#include "ir/graph/build.h"
#include "ir/graph/effects.h"
#include "ir/graph/literals.h"
#include "ir/graph/torch_dtypes.h"

const struct op_type *torch_op_type(struct graph *graph, const char *spelled)
{
	const char *dot = strchr(spelled, '.');
	g_autofree char *name = dot ? g_strndup(spelled, dot - spelled) : g_strdup(spelled);

	return graph_op_type(graph, DOMAIN_TORCH, name, dot ? dot + 1 : "", 1);
}

static enum dtype dtype_of_number(const char *spelling)
{
	static const char *const names[] = { "int", "float", "bool", "complex" };
	static const enum dtype dtypes[] = { DTYPE_INT64, DTYPE_FLOAT64, DTYPE_BOOL,
					     DTYPE_COMPLEX128 };

	for (size_t i = 0; spelling && i < G_N_ELEMENTS(names); i++)
		if (!strcmp(spelling, names[i]))
			return dtypes[i];
	return DTYPE_UNKNOWN;
}

static const struct type *parse_type(struct arena *arena, const char *spelling, int depth);

/* Those between the outermost brackets. */
static GPtrArray *parse_parameters(struct arena *arena, const char *spelling, int depth)
{
	GPtrArray *types = g_ptr_array_new();
	const char *start = strchr(spelling, '[');
	int open = 0;

	for (const char *at = start; at && *at && depth < MAX_NESTING; at++) {
		open += (*at == '[') - (*at == ']');
		if (open && (open > 1 || *at != ','))
			continue;
		g_autofree char *part = g_strstrip(g_strndup(start + 1, at - start - 1));

		if (*part && strcmp(part, "()") != 0)
			g_ptr_array_add(types, (gpointer)parse_type(arena, part, depth + 1));
		if (!open)
			break;
		start = at;
	}
	return types;
}

static const struct type *parse_type(struct arena *arena, const char *spelling, int depth)
{
	static const struct type tensor = { TYPE_TENSOR, .rank = -1 };
	static const struct declared_dim any_length = { -1 };

	if (!strcmp(spelling, "Tensor"))
		return &tensor;
	g_autoptr(GPtrArray) parts = parse_parameters(arena, spelling, depth);
	const struct type *last = parts->len ? parts->pdata[parts->len - 1] : NULL;
	struct type type = { TYPE_OPAQUE, dtype_of_number(spelling), -1,
			     .spelling = arena_strdup(arena, spelling) };

	if (type.dtype || !strcmp(spelling, "number") || !strcmp(spelling, "Scalar")) {
		type.kind = TYPE_TENSOR;
		type.rank = 0;
	} else if (last && g_str_has_prefix(spelling, "List[") && dtype_of_number(last->spelling)) {
		type = (struct type){ TYPE_TENSOR, last->dtype, 1, &any_length,
				      .spelling = type.spelling };
	} else if (g_str_has_prefix(spelling, "List[")) {
		type.kind = TYPE_SEQUENCE;
		type.element = last;
	} else if (g_str_has_prefix(spelling, "Tuple[")) {
		type.kind = TYPE_SEQUENCE;
		type.n_members = parts->len;
		type.members = arena_copy(arena, parts->pdata, parts->len * sizeof(void *));
	} else if (g_str_has_prefix(spelling, "Dict[")) {
		type.kind = TYPE_MAP;
		type.dtype = g_str_has_prefix(spelling, "Dict[str") ? DTYPE_STRING : DTYPE_INT64;
		type.element = last;
	} else if (g_str_has_prefix(spelling, "Optional[") || !strcmp(spelling, "NoneType")) {
		type.kind = TYPE_OPTIONAL;
		type.element = last;
	}
	return arena_copy(arena, &type, sizeof(type));
}

const struct type *torch_type(struct arena *arena, const char *spelling)
{
	return parse_type(arena, spelling, 0);
}

enum dtype dtype_from_torch(int64_t code)
{
	for (size_t i = 0; i < G_N_ELEMENTS(torch_dtypes); i++)
		if (torch_dtypes[i].code == code)
			return torch_dtypes[i].dtype;
	return DTYPE_UNKNOWN;
}

int dtype_to_torch(enum dtype dtype)
{
	for (size_t i = 0; i < G_N_ELEMENTS(torch_dtypes); i++)
		if (torch_dtypes[i].dtype == dtype)
			return torch_dtypes[i].code;
	return -1;
}

const struct literal *node_literal(const struct node *node, const char *name)
{
	const struct attr *attr = node_attr(node, name);

	return attr && attr->kind == ATTR_LITERAL ? attr->literal : NULL;
}

static uint32_t first_input_in(const struct literal *literal, uint32_t first)
{
	if (literal->kind == LITERAL_INPUT)
		return MIN(first, literal->integer);
	for_each_item (item, literal)
		first = first_input_in(item, first);
	return first;
}

uint32_t torch_positional_count(const struct node *node)
{
	uint32_t count = node->n_in;

	for (uint32_t i = 0; i < node->n_attrs; i++)
		if (node->attrs[i].kind == ATTR_LITERAL)
			count = first_input_in(node->attrs[i].literal, count);
	return count;
}

bool torch_argument(const struct node *node, uint32_t place, const char *name,
		    struct literal *argument)
{
	const struct literal *named = node_literal(node, name);

	*argument = named ? *named : (struct literal){ LITERAL_INPUT, .integer = place };
	return named || place < torch_positional_count(node);
}

const struct literal *torch_constant(const struct value *value)
{
	for (int depth = 0; value && depth <= MAX_NESTING; depth++, value = value_argument(value)) {
		const struct node *node = value->producer;

		if (!node || node->op != OP_PRIM_CONSTANT)
			continue;
		const struct literal *literal = node_literal(node, "value");

		return literal && !literal_has_items(literal) ? literal : NULL;
	}
	return NULL;
}

static bool is_off(const struct node *node, uint32_t place, const char *name)
{
	struct literal given;
	const struct literal *literal = &given;

	if (!torch_argument(node, place, name, &given))
		return true;
	if (given.kind == LITERAL_INPUT)
		literal = torch_constant(node_input(node, given.integer));
	return literal && (literal->kind == LITERAL_FLOAT ? literal->number.real == 0
							  : !literal_as_int(literal, 1));
}

bool torch_may_drop_out(const struct node *node)
{
	uint32_t packed = !strcmp(node->type->overload, "data");

	switch (node->op) {
	case OP_ATEN_DROPOUT:
	case OP_ATEN_NATIVE_DROPOUT:
		return !is_off(node, 1, "p") && !is_off(node, 2, "train");
	case OP_ATEN_SCALED_DOT_PRODUCT_ATTENTION:
		return !is_off(node, 4, "dropout_p");
	case OP_ATEN_GRU:
	case OP_ATEN_LSTM:
	case OP_ATEN_RNN_TANH:
		return !is_off(node, 5 + packed, "dropout") && !is_off(node, 6 + packed, "train");
	default:
		return false;
	}
}
