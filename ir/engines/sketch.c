#include "ir/engines/sketch.h"

#include "ir/engines/protocol.h"
#include "ir/graph/torch.h"

#include <inttypes.h>

static int64_t take_tag(const int64_t **word)
{
	return SKETCH_TAG(*(*word)++);
}

static const struct type *take_type(const int64_t **word, struct arena *arena);

static const struct type *take_tensor(const int64_t **word, struct arena *arena)
{
	struct type *type = arena_new(arena, struct type, 1);

	type->kind = TYPE_TENSOR;
	type->dtype = take_tag(word);
	type->rank = (int)take_tag(word);
	struct declared_dim *dims = arena_new(arena, struct declared_dim, type->rank);

	for (int i = 0; i < type->rank; i++)
		dims[i].size = *(*word)++;
	type->dims = dims;
	return type;
}

static bool is_number(const struct type *type)
{
	return type->kind == TYPE_TENSOR && type->spelling && !type->rank;
}

static const struct type *take_container(const int64_t **word, enum literal_kind kind,
					 struct arena *arena)
{
	uint32_t count = take_tag(word);
	const struct type **members = arena_new(arena, const struct type *, count);
	struct type type = { TYPE_SEQUENCE, .rank = -1, .members = members, .n_members = count };

	for (uint32_t i = 0; i < count; i++)
		members[i] = take_type(word, arena);
	if (kind == LITERAL_DICT) {
		type = (struct type){ TYPE_MAP, .rank = -1 };
	} else if (kind == LITERAL_LIST && count && is_number(members[0])) {
		type = *torch_type(arena, arena_printf(arena, "List[%s]", members[0]->spelling));
		type.dims = arena_copy(arena, &(struct declared_dim){ count }, sizeof(*type.dims));
	}
	return arena_copy(arena, &type, sizeof(type));
}

static const struct type *take_type(const int64_t **word, struct arena *arena)
{
	static const char *const spellings[] = {
		[LITERAL_NONE] = "NoneType",   [LITERAL_BOOL] = "bool",
		[LITERAL_INT] = "int",         [LITERAL_FLOAT] = "float",
		[LITERAL_COMPLEX] = "complex", [LITERAL_STRING] = "str",
		[LITERAL_DEVICE] = "Device",   [LITERAL_OBJECT] = "object",
	};
	enum literal_kind kind = take_tag(word);

	if (kind == LITERAL_TENSOR)
		return take_tensor(word, arena);
	return spellings[kind] ? torch_type(arena, spellings[kind])
			       : take_container(word, kind, arena);
}

const struct type *sketch_type(const struct literal *sketch, struct arena *arena)
{
	const int64_t *word = (const int64_t *)sketch->text.data;

	return sketch->kind == LITERAL_STRING && sketch->text.size ? take_type(&word, arena) : NULL;
}

void sketch_format(GString *text, const struct type *type)
{
	enum {
		LISTED_MEMBERS = 4
	};

	if (type->spelling) {
		g_string_append(text, type->kind == TYPE_OPTIONAL ? "None" : type->spelling);
	} else if (type->kind == TYPE_TENSOR) {
		g_string_append_printf(text, "%s[", dtype_name(type->dtype));
		for (int i = 0; i < type->rank; i++)
			g_string_append_printf(text, "%s%" PRId64, i ? ", " : "",
					       type->dims[i].size);
		g_string_append_c(text, ']');
	} else if (type->kind == TYPE_SEQUENCE) {
		g_string_append_c(text, '(');
		for (uint32_t i = 0; i < MIN(type->n_members, LISTED_MEMBERS); i++)
			sketch_format(g_string_append(text, i ? ", " : ""), type->members[i]);
		if (type->n_members > LISTED_MEMBERS)
			g_string_append_printf(text, ", and %u more",
					       type->n_members - LISTED_MEMBERS);
		g_string_append_c(text, ')');
	} else {
		g_string_append(text, "dict");
	}
}
