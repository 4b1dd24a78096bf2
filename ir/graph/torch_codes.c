#include "ir/graph/torch_codes.h"

/* In the order of c10's numbers. */
static const char *const layouts[] = { "strided",    "sparse_coo", "sparse_csr", "_mkldnn",
				       "sparse_csc", "sparse_bsr", "sparse_bsc", "jagged" };
static const char *const memory_formats[] = { "contiguous_format", "preserve_format",
					      "channels_last", "channels_last_3d" };

enum code_kind code_kind_of(const char *argument)
{
	if (!argument)
		return CODE_NONE;
	if (g_str_has_suffix(argument, "dtype"))
		return CODE_DTYPE;
	if (!strcmp(argument, "layout"))
		return CODE_LAYOUT;
	return strcmp(argument, "memory_format") ? CODE_NONE : CODE_MEMORY_FORMAT;
}

const char *code_name(enum code_kind kind, int64_t code)
{
	if (kind == CODE_DTYPE && dtype_from_torch(code))
		return dtype_name(dtype_from_torch(code));
	if (kind == CODE_LAYOUT && (uint64_t)code < G_N_ELEMENTS(layouts))
		return layouts[code];
	if (kind == CODE_MEMORY_FORMAT && (uint64_t)code < G_N_ELEMENTS(memory_formats))
		return memory_formats[code];
	return NULL;
}

int code_from_name(enum code_kind kind, const char *name)
{
	name += g_str_has_prefix(name, "torch.") ? strlen("torch.") : 0;
	if (kind == CODE_DTYPE)
		return dtype_to_torch(dtype_from_name(name));
	for (int code = 0; code_name(kind, code); code++)
		if (!strcmp(code_name(kind, code), name))
			return code;
	return -1;
}

char *positional_name(const struct node *node, uint32_t place)
{
	const char *names = node->type->arguments;

	for (; names && place; place--)
		if ((names = strchr(names, ' ')))
			names++;
	return names && *names ? g_strndup(names, strcspn(names, " ")) : NULL;
}

const struct literal *value_written_literal(const struct value *value)
{
	const struct node *node = value ? value->producer : NULL;

	return node && node->op == OP_PRIM_CONSTANT ? node_literal(node, "value") : NULL;
}

bool node_is_literal(const struct node *node)
{
	if (node->op != OP_PRIM_LIST_CONSTRUCT && node->op != OP_PRIM_TUPLE_CONSTRUCT)
		return node->op == OP_PRIM_CONSTANT;
	for (uint32_t i = 0; i < node->n_in; i++)
		if (!value_written_literal(node->in[i]))
			return false;
	/* An empty one is usually there to be filled. */
	return node->n_in;
}

static char *annotate_list(const struct literal *list)
{
	g_autofree char *item = NULL;
	bool is_optional = false;

	for_each_item (each, list) {
		is_optional |= each->kind == LITERAL_NONE;
		if (each->kind == LITERAL_NONE || (item && each->kind != LITERAL_FLOAT))
			continue;
		g_free(item);
		item = literal_annotation(each);
	}
	return g_strdup_printf(is_optional ? "List[Optional[%s]]" : "List[%s]", item ? item
										: is_optional
											? "Tensor"
											: "int");
}

char *literal_annotation(const struct literal *literal)
{
	static const char *const plain[LITERAL_OBJECT + 1] = {
		[LITERAL_NONE] = "NoneType", [LITERAL_BOOL] = "bool",
		[LITERAL_INT] = "int",       [LITERAL_FLOAT] = "float",
		[LITERAL_STRING] = "str",    [LITERAL_COMPLEX] = "complex",
		[LITERAL_DEVICE] = "Device", [LITERAL_TENSOR] = "Tensor",
	};

	if (literal->kind == LITERAL_LIST)
		return annotate_list(literal);
	if (literal->kind != LITERAL_TUPLE)
		return g_strdup(plain[literal->kind] ? plain[literal->kind] : "Any");
	GString *text = g_string_new("Tuple[");

	for_each_item (item, literal) {
		g_autofree char *part = literal_annotation(item);

		g_string_append_printf(text, "%s%s", item == literal->items ? "" : ", ", part);
	}
	return g_string_free(g_string_append(text, literal->count ? "]" : "()]"), false);
}
