#include "ir/shapes/declared.h"

const struct type *declarable_type(struct arena *arena, const struct fact *fact)
{
	if (!fact || fact->kind == TYPE_UNKNOWN)
		return NULL;
	struct declared_dim *dims =
		arena_new(arena, struct declared_dim, MAX(fact->shape.count, 0));
	struct type type = { fact->kind, fact->dtype, fact->shape.count, dims,
			     declarable_type(arena, fact->member) };
	g_autoptr(GString) text = g_string_new(NULL);

	for (int i = 0; i < fact->shape.count; i++) {
		dim_t dim = fact->shape.at[i];

		dims[i].size = dim_is_const(dim) ? dim : -1;
		if (!dim_is_const(dim) && dim_is_known(dim)) {
			dim_format(g_string_truncate(text, 0), dim);
			dims[i].name = arena_strdup(arena, text->str);
		}
	}
	return arena_copy(arena, &type, sizeof(type));
}

struct declaration *declare_fact(struct graph *graph, const struct fact *fact)
{
	struct declaration *declared = arena_new(&graph->arena, struct declaration, 1);

	declared->type = declarable_type(&graph->arena, fact);
	return declared;
}

struct type *type_of_tensor(struct arena *arena, const struct tensor *tensor)
{
	struct declared_dim *dims = arena_new(arena, struct declared_dim, tensor->rank);
	struct type type = { TYPE_TENSOR, tensor->dtype, tensor->rank, dims };

	for (int i = 0; i < tensor->rank; i++)
		dims[i].size = tensor->dims[i];
	return arena_copy(arena, &type, sizeof(type));
}
