#include "ir/shapes/sized.h"

#include "ir/shapes/analysis.h"

static dim_t size_given(dim_t symbol, void *sizes)
{
	const int64_t *size = g_hash_table_lookup(sizes, dim_as_symbol(symbol)->name);

	return size ? dim_const(*size) : symbol;
}

struct shapes *shapes_new_at_sizes(struct shapes *general, GHashTable *sizes)
{
	struct shapes *shapes = shapes_new(general->graph);
	const struct block *main = general->graph->main;

	for (uint32_t i = 0; i < main->n_inputs; i++) {
		struct fact fact = *shapes_fact(shapes, main->inputs[i]);
		dim_t at[MAX_RANK];

		if (fact.kind != TYPE_TENSOR || !dims_known(fact.shape))
			continue;
		for (int axis = 0; axis < fact.shape.count; axis++)
			at[axis] = dim_substitute(fact.shape.at[axis], size_given, sizes);
		fact.shape = dims_of(at, fact.shape.count);
		shapes->values[main->inputs[i]->id].fact = fact_table_intern(&shapes->facts, &fact);
	}
	return shapes;
}
