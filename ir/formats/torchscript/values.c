/* The names, types and constants of a TorchScript file, as the graph holds them. */
#include "ir/formats/roles.h"
#include "ir/formats/torchscript/reader.h"
#include "ir/graph/bounds.h"
#include "ir/graph/free_name.h"

enum {
	MAX_NAME_PART = 1024 /* every call copies its function's names */
};

char *script_name(struct script_reader *reader, const char *path, const char *word)
{
	g_autofree char *wish = g_strdup_printf("%.*s%s%.*s", MAX_NAME_PART, path, *path ? "/" : "",
						MAX_NAME_PART, word);
	char *name = claim_free_name(&reader->scratch, reader->names, wish, '_', 2);

	reader->size += 3 * strlen(name); /* here, in a node and in a value */
	return name;
}

bool script_name_is_telling(const char *name)
{
	/* A trace calls a layer's result `input`, after the argument of the next layer. */
	static const char *const stems[] = { "", "_", "argument_", "input" };

	for (size_t i = 0; i < G_N_ELEMENTS(stems); i++) {
		size_t length = strlen(stems[i]);

		if (!strncmp(name, stems[i], length) &&
		    !name[length + strspn(name + length, "0123456789")])
			return false;
	}
	return true;
}

/* An annotation does not show what a named tuple holds, so the parts come from libtorch. */
static void add_parts(struct script_reader *reader, const struct literal *stored, struct type *type)
{
	const struct literal *parts = literal_field(stored, "parts");
	const struct literal *names = literal_field(stored, "names");
	const struct type **members =
		arena_new(reader->arena, const struct type *, count_of(parts));
	const char **member_names = arena_new(reader->arena, const char *, count_of(parts));

	for (uint32_t i = 0; i < count_of(parts); i++) {
		members[i] = script_declaration(reader, literal_as_int(&parts->items[i], -1))->type;
		member_names[i] =
			arena_strdup(reader->arena, literal_as_string(item_at(names, i), ""));
	}
	if (names->kind != LITERAL_NONE) {
		type->kind = TYPE_SEQUENCE;
		type->member_names = member_names;
	}
	if (type->members || type->member_names) {
		type->members = members;
		type->n_members = count_of(parts);
	} else if (type->element && count_of(parts)) {
		type->element = members[count_of(parts) - 1];
	}
}

const struct declaration *script_declaration(struct script_reader *reader, uint64_t index)
{
	static const struct type any = { TYPE_OPAQUE, .rank = -1, .spelling = "Any" };
	static const struct declaration anything = { &any };
	const struct literal *types = script_table(reader, "types");

	if (index >= count_of(types))
		return &anything;
	if (reader->declarations[index])
		return reader->declarations[index];
	struct declaration *declared = arena_new(reader->arena, struct declaration, 1);
	struct type type = *torch_type(reader->arena, text_of(&types->items[index], "spelling"));

	if (++reader->depth > 2 * MAX_NESTING)
		script_refuse(reader, "types nest deeper than the limit of %d", MAX_NESTING);
	else
		add_parts(reader, &types->items[index], &type);
	reader->depth--;
	declared->type = arena_copy(reader->arena, &type, sizeof(type));
	return reader->declarations[index] = declared;
}

static const struct tensor *copy_tensor(struct script_reader *reader, uint64_t index)
{
	const struct literal *stored = item_at(script_table(reader, "tensors"), index);

	if (stored->kind != LITERAL_TENSOR || stored->tensor->rank > MAX_RANK) {
		script_refuse(reader, "a tensor has more than %d dimensions", MAX_RANK);
		return tensor_new(reader->arena, DTYPE_BOOL, 0, (int64_t[]){ 0 }, "");
	}
	const struct tensor *given = stored->tensor;

	if (given->storage != STORED_IN_FILE)
		return tensor_new(reader->arena, given->dtype, given->rank, given->dims,
				  given->data);
	struct tensor *tensor = arena_copy(reader->arena, given, sizeof(*given));

	tensor->dims = arena_copy(reader->arena, given->dims, given->rank * sizeof(int64_t));
	tensor->source_dtype = tensor->dtype;
	tensor->file = reader->file;
	return tensor;
}

struct value *script_param(struct script_reader *reader, uint64_t tensor, const char *wish)
{
	bool is_listed = tensor < count_of(script_table(reader, "tensors"));

	if (is_listed && reader->param_of[tensor])
		return reader->param_of[tensor];
	struct value *param = graph_new_value(reader->graph, script_name(reader, "", wish));

	param->kind = VALUE_PARAM;
	param->block = reader->graph->main;
	param->tensor = copy_tensor(reader, tensor);
	((struct tensor *)param->tensor)->notes = role_notes(ROLE_CONSTANT);
	param->listed = true;
	g_ptr_array_add(reader->params, param);
	if (is_listed)
		reader->param_of[tensor] = param;
	return param;
}

/* Without `params`, tensors stay in the literal. */
struct literal script_state(struct script_reader *reader, const struct literal *stored,
			    const char *path, GPtrArray *params)
{
	reader->size += sizeof(*stored) + strlen(literal_as_string(stored, ""));
	if (stored->kind == LITERAL_INPUT && !params)
		return literal_tensor(copy_tensor(reader, stored->integer));
	if (stored->kind == LITERAL_INPUT) {
		g_ptr_array_add(params, script_param(reader, stored->integer, path));
		return (struct literal){ LITERAL_INPUT, .integer = params->len - 1 };
	}
	if (!literal_has_items(stored))
		return literal_copy(reader->arena, stored);
	struct literal *items = arena_new(reader->arena, struct literal, stored->count);
	bool is_dict = stored->kind == LITERAL_DICT;

	for (uint32_t i = 0; i < stored->count; i++) {
		const char *key = is_dict ? literal_as_string(&stored->items[i & ~1], NULL) : NULL;
		g_autofree char *inner = key ? g_strdup_printf("%s.%s", path, key)
					     : g_strdup_printf("%s.%u", path, i >> is_dict);

		items[i] = script_state(reader, &stored->items[i], inner, params);
	}
	return literal_items(stored->kind, items, stored->count);
}

const struct literal *script_constant(struct script_reader *reader, const struct literal *stored)
{
	struct literal *copy = g_hash_table_lookup(reader->constants, stored);

	if (!copy) {
		copy = arena_new(reader->arena, struct literal, 1);
		*copy = script_state(reader, stored, "", NULL);
		g_hash_table_insert(reader->constants, (gpointer)stored, copy);
	}
	return copy;
}

struct attr script_attr_string(struct script_reader *reader, const char *name, const char *text)
{
	struct blob *string = arena_new(reader->arena, struct blob, 1);

	reader->size += strlen(text);
	*string = (struct blob){ arena_strdup(reader->arena, text), strlen(text) };
	return (struct attr){ name, ATTR_STRING, .count = 1, .strings = string };
}

struct attr script_attr_literal(struct script_reader *reader, const char *name,
				struct literal literal)
{
	return (struct attr){ name, ATTR_LITERAL, .count = 1,
			      .literal = arena_copy(reader->arena, &literal, sizeof(literal)) };
}
