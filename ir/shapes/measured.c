#include "ir/shapes/measured.h"

#include "ir/graph/error.h"
#include "ir/graph/measurement.h"
#include "ir/graph/paddle.h"

/* The inputs' symbols, with the size of each in each sample. */
struct sample_size {
	dim_t symbol;
	int64_t sizes[MAX_SAMPLES];
};

/* What the samples showed of one value, or of a member of it. With one sample it stands twice. */
struct sighting {
	const struct type *types[MAX_SAMPLES];
};

static struct sighting sighting_of(const struct graph *graph, const struct value *value)
{
	return (struct sighting){ { measured_type(graph, value, 0),
				    measured_type(graph, value,
						  graph->measurement->n_samples - 1) } };
}

static bool is_tensor_of_rank(const struct type *type, int rank)
{
	return type && type->kind == TYPE_TENSOR && type->rank == rank && rank <= MAX_RANK;
}

static bool has_rank(struct sighting seen, int rank)
{
	return is_tensor_of_rank(seen.types[0], rank) && is_tensor_of_rank(seen.types[1], rank);
}

static bool has_members(struct sighting seen, int64_t count)
{
	for (int i = 0; i < MAX_SAMPLES; i++)
		if (!seen.types[i] || seen.types[i]->kind != TYPE_SEQUENCE ||
		    seen.types[i]->n_members != count)
			return false;
	return count <= MAX_SEQUENCE_MEMBERS;
}

static struct sighting member_of(struct sighting seen, int64_t index)
{
	return (struct sighting){ { seen.types[0]->members[index],
				    seen.types[1]->members[index] } };
}

static struct sample_size size_at(struct sighting seen, int axis, dim_t dim)
{
	return (struct sample_size){
		dim, { seen.types[0]->dims[axis].size, seen.types[1]->dims[axis].size }
	};
}

static bool sizes_match(struct sample_size a, struct sample_size b)
{
	return a.sizes[0] == b.sizes[0] && a.sizes[1] == b.sizes[1];
}

static void list_symbols(const struct fact *fact, struct sighting seen, GArray *symbols)
{
	for (int i = 0; has_rank(seen, fact->shape.count) && i < fact->shape.count; i++) {
		struct sample_size size = size_at(seen, i, fact->shape.at[i]);

		if (dim_as_symbol(size.symbol) && dim_is_known(size.symbol))
			g_array_append_val(symbols, size);
	}
	for (int64_t i = 0; fact->members && has_members(seen, fact->length) && i < fact->length;
	     i++)
		list_symbols(fact->members[i], member_of(seen, i), symbols);
}

static const GArray *sample_sizes(struct shapes *shapes)
{
	const struct block *main = shapes->graph->main;

	if (shapes->sample_sizes)
		return shapes->sample_sizes;
	shapes->sample_sizes = g_array_new(false, false, sizeof(struct sample_size));
	for (uint32_t i = 0; i < main->n_inputs; i++)
		if (value_is_model_input(main->inputs[i]))
			list_symbols(value_state(shapes, main->inputs[i])->fact,
				     sighting_of(shapes->graph, main->inputs[i]),
				     shapes->sample_sizes);
	return shapes->sample_sizes;
}

/* The dimensions that a measured one may be following. */
struct candidates {
	dim_t only;    /* DIM_UNKNOWN if there is none */
	bool is_mixed; /* there are several */
	dim_t aligned; /* the one on the same axis of an input of the same rank */
	bool has_data_size;
};

static void consider(struct candidates *found, dim_t dim, bool is_aligned)
{
	found->has_data_size |= dim_mentions(dim, SYMBOL_DATA);
	if (dim_is_const(dim) || !dim_is_known(dim))
		return;
	found->is_mixed |= found->only != DIM_UNKNOWN && found->only != dim;
	found->only = dim;
	if (is_aligned && found->aligned == DIM_UNKNOWN)
		found->aligned = dim;
}

static struct candidates candidates_among_inputs(struct infer *cx, struct sample_size size,
						 int axis, int rank)
{
	struct candidates found = { DIM_UNKNOWN, false, DIM_UNKNOWN };

	for (uint32_t i = 0; i < cx->node->n_in; i++) {
		if (!cx->inputs[i])
			continue;
		struct sighting seen = sighting_of(cx->shapes->graph, cx->node->in[i]);
		struct dims shape = cx->inputs[i]->shape;

		for (int k = 0; has_rank(seen, shape.count) && k < shape.count; k++)
			if (sizes_match(size, size_at(seen, k, 0)))
				consider(&found, shape.at[k], k == axis && shape.count == rank);
	}
	return found;
}

/* `cx` is NULL for an input of the model. */
static dim_t size_seen(struct infer *cx, struct sighting seen, int axis)
{
	struct sample_size size = size_at(seen, axis, DIM_UNKNOWN);
	bool is_steady = size.sizes[0] == size.sizes[1];

	if (size.sizes[0] < 0 || size.sizes[1] < 0)
		return DIM_UNKNOWN;
	if (!cx)
		return is_steady ? size.sizes[0] : DIM_UNKNOWN;
	struct candidates found = candidates_among_inputs(cx, size, axis, seen.types[0]->rank);
	const GArray *symbols = sample_sizes(cx->shapes);

	if (is_steady)
		return found.has_data_size ? DIM_UNKNOWN : size.sizes[0];
	if (found.aligned != DIM_UNKNOWN)
		return found.aligned;
	for (guint i = 0; i < symbols->len; i++)
		if (sizes_match(size, g_array_index(symbols, struct sample_size, i)))
			consider(&found, g_array_index(symbols, struct sample_size, i).symbol,
				 false);
	return found.is_mixed ? DIM_UNKNOWN : found.only;
}

static const struct fact *refine(struct shapes *shapes, struct infer *cx, const struct fact *fact,
				 struct sighting seen);

/* A branch that only one sample took tells a type and a rank, but not which sizes are steady. */
static const struct fact *refine_tensor(struct shapes *shapes, struct infer *cx,
					const struct fact *fact, struct sighting seen)
{
	const struct type *one = seen.types[0] ? seen.types[0] : seen.types[1];
	const struct type *other = seen.types[1] ? seen.types[1] : one;
	struct fact refined =
		fact->kind == TYPE_TENSOR ? *fact : fact_tensor(DTYPE_UNKNOWN, DIMS_UNKNOWN);
	bool had_rank = dims_known(refined.shape);
	dim_t sizes[MAX_RANK];

	if (other->kind != TYPE_TENSOR)
		return fact;
	if (!refined.dtype && one->dtype == other->dtype)
		refined.dtype = one->dtype;
	if (is_tensor_of_rank(other, one->rank) &&
	    (!had_rank || refined.shape.count == one->rank)) {
		for (int i = 0; i < one->rank; i++) {
			dim_t old = had_rank ? refined.shape.at[i] : DIM_UNKNOWN;
			bool is_open = !dim_is_known(old) &&
				       (old == DIM_UNKNOWN || !dim_mentions(old, SYMBOL_DATA));
			dim_t size = is_open && has_rank(seen, one->rank) ? size_seen(cx, seen, i)
									  : DIM_UNKNOWN;

			sizes[i] = size == DIM_UNKNOWN ? old : size;
		}
		refined.shape = dims_of(sizes, one->rank);
	}
	return fact_table_intern(&shapes->facts, &refined);
}

/* A length that inference does not know may follow the data, so no sample can supply it. */
static const struct fact *refine_members(struct shapes *shapes, struct infer *cx,
					 const struct fact *fact, struct sighting seen)
{
	g_autofree const struct fact **members = g_new(const struct fact *, fact->length + 1);
	struct fact refined = *fact;

	for (int64_t i = 0; i < fact->length; i++)
		members[i] = refine(shapes, cx, fact->members[i], member_of(seen, i));
	refined.members = members;
	return fact_table_intern(&shapes->facts, &refined);
}

static const struct fact *refine(struct shapes *shapes, struct infer *cx, const struct fact *fact,
				 struct sighting seen)
{
	const struct type *one = seen.types[0] ? seen.types[0] : seen.types[1];

	if (!one)
		return fact;
	if (fact->kind == TYPE_SEQUENCE && fact->members && has_members(seen, fact->length))
		return refine_members(shapes, cx, fact, seen);
	if (one->kind != TYPE_TENSOR || (fact->kind != TYPE_TENSOR && fact->kind != TYPE_UNKNOWN) ||
	    fact_is_complete(fact))
		return fact;
	return refine_tensor(shapes, cx, fact, seen);
}

static bool counts(const struct shapes *shapes)
{
	return shapes->graph->measurement && !shapes->ignores_measurement;
}

void measured_refine(struct infer *cx, const struct value *value, struct value_state *state)
{
	if (!counts(cx->shapes) || cx->place.frame || cx->failed || !state->fact)
		return;
	const struct fact *refined =
		refine(cx->shapes, cx, state->fact, sighting_of(cx->shapes->graph, value));

	if (refined == state->fact)
		return;
	state->fact = infer_name_sizes(cx, refined, false);
	state->is_measured = true;
}

static bool names_all_sizes(const struct fact *fact)
{
	for (int i = 0; i < fact->shape.count; i++)
		if (fact->shape.at[i] == DIM_UNKNOWN)
			return false;
	return true;
}

const struct fact *measured_input(struct shapes *shapes, const struct value *input,
				  const struct fact *fact)
{
	const struct fact *refined =
		counts(shapes) ? refine(shapes, NULL, fact, sighting_of(shapes->graph, input))
			       : fact;

	return names_all_sizes(refined) ? refined : fact;
}

struct evaluation {
	const GArray *symbols;
	int sample;
	bool is_whole; /* every symbol had a size */
};

static int64_t size_in_sample(dim_t symbol, void *data)
{
	struct evaluation *evaluation = data;

	for (guint i = 0; i < evaluation->symbols->len; i++)
		if (g_array_index(evaluation->symbols, struct sample_size, i).symbol == symbol)
			return g_array_index(evaluation->symbols, struct sample_size, i)
				.sizes[evaluation->sample];
	evaluation->is_whole = false;
	return 1;
}

static bool contradicts(struct shapes *shapes, const struct fact *fact, const struct type *type,
			int sample)
{
	if (!type || type->kind != TYPE_TENSOR || fact->kind != TYPE_TENSOR)
		return false;
	if ((fact->dtype && type->dtype && fact->dtype != type->dtype) ||
	    (dims_known(fact->shape) && fact->shape.count != type->rank))
		return true;
	for (int i = 0; i < fact->shape.count; i++) {
		struct evaluation evaluation = { sample_sizes(shapes), sample, true };
		int64_t size;

		if (type->dims[i].size >= 0 &&
		    dim_evaluate(fact->shape.at[i], size_in_sample, &evaluation, &size) &&
		    evaluation.is_whole && size != type->dims[i].size)
			return true;
	}
	return false;
}

static void report(struct shapes *shapes, const struct value *value, int sample,
		   struct problems *problems)
{
	const struct type *type = measured_type(shapes->graph, value, sample);
	const struct value_state *state = value_state(shapes, value);
	const GArray *symbols = sample_sizes(shapes);
	g_autoptr(GArray) mentioned = g_array_new(false, false, sizeof(dim_t));
	g_autoptr(GString) text = g_string_new(value->name);
	dim_t sizes[MAX_RANK];

	for (int i = 0; i < MIN(type->rank, MAX_RANK); i++)
		sizes[i] = type->dims[i].size < 0 ? DIM_UNKNOWN : type->dims[i].size;
	struct fact seen = fact_tensor(type->dtype, dims_of(sizes, MIN(type->rank, MAX_RANK)));

	fact_format(g_string_append(text, " was measured as "), &seen);
	fact_format(g_string_append(text, state->is_trusted ? " but is declared "
							    : " but is inferred to be "),
		    state->fact);
	for (int i = 0; i < state->fact->shape.count; i++)
		dim_list_symbols(state->fact->shape.at[i], mentioned);
	for (guint i = 0, n_told = 0; i < mentioned->len; i++) {
		struct evaluation evaluation = { symbols, sample, true };
		int64_t size = size_in_sample(g_array_index(mentioned, dim_t, i), &evaluation);

		if (evaluation.is_whole)
			g_string_append_printf(
				text, "%s%s=%" PRId64, n_told++ ? ", " : " at ",
				dim_as_symbol(g_array_index(mentioned, dim_t, i))->name, size);
	}
	problems_add(problems, SEVERITY_ERROR, "measured", value->producer, "%s", text->str);
}

/* One wrong shape makes those after it wrong, so only the first of a chain is reported. */
void measured_check(struct shapes *shapes, struct problems *problems)
{
	const struct graph *graph = shapes->graph;

	if (!counts(shapes))
		return;
	g_autofree bool *is_wrong = g_new0(bool, graph->values->len + 1);

	for_each_graph_node (node, graph) {
		bool follows = false;

		/*
		 * A branch or a loop of a ProgramDesc may leave a variable unset, with no shape to
		 * hold.
		 */
		if (node->has_blocks && !strcmp(node->type->domain, DOMAIN_PADDLE))
			continue;
		for (uint32_t i = 0; i < node->n_in; i++)
			follows |= node->in[i] && is_wrong[node->in[i]->id];
		for (uint32_t i = 0; i < node->n_out; i++) {
			const struct value *value = node->out[i];
			const struct fact *fact = value ? shapes->values[value->id].fact : NULL;

			for (int sample = 0; fact && sample < MAX_SAMPLES && !is_wrong[value->id];
			     sample++) {
				is_wrong[value->id] = contradicts(
					shapes, fact, measured_type(graph, value, sample), sample);
				if (is_wrong[value->id] && !follows)
					report(shapes, value, sample, problems);
			}
		}
	}
}
