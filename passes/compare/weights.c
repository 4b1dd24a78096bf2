/* Compares weights, which an exporter may have reshaped, transposed or rounded. */
#include "ir/graph/equal.h"
#include "ir/graph/error.h"
#include "ir/graph/reals.h"
#include "passes/compare/work.h"
#include "passes/data_types.h"

#include <math.h>

#define DEAD 1e-25

enum {
	/* Two weights are one and the same if at most one element in so many differs. */
	FEW = 50,
	SAMPLES = 16,
};

static bool element_at(const struct tensor *tensor, int64_t index, double *element)
{
	size_t width = dtype_bits(tensor->dtype) / 8;
	char bytes[sizeof(double)];

	if (!dtype_is_float(tensor->dtype) || !width || !tensor_is_readable(tensor))
		return false;
	if (tensor->storage == STORED_IN_MEMORY)
		memcpy(bytes, (const char *)tensor->data + index * width, width);
	else if (tensor->storage != STORED_IN_FILE ||
		 !data_file_read(tensor->file, tensor->offset + index * width, bytes, width, NULL))
		return false;
	*element = dtype_round(DTYPE_FLOAT16, dtype_load_real(tensor->dtype, bytes, 0));
	return true;
}

/* The first element and the last stay where they are. */
char *weight_glimpse(const struct tensor *tensor)
{
	double first, last;

	return element_at(tensor, 0, &first) && element_at(tensor, tensor->count - 1, &last)
		       ? g_strdup_printf("%a %a", first, last)
		       : NULL;
}

static bool is_transposed(const struct tensor *ours, const struct tensor *theirs)
{
	if (ours->rank != 2 || theirs->rank != 2 || ours->dims[0] != theirs->dims[1] ||
	    !ours->count || dtype_bits(theirs->dtype) < 8)
		return false;
	int64_t size = ours->dims[0];
	int votes = 0;

	if (size != ours->dims[1])
		return true;
	for (int64_t i = 0; i < SAMPLES; i++) {
		int64_t row = i * size / SAMPLES, column = (row + 1 + i) % size;
		double our, straight, across;

		if (element_at(ours, row * size + column, &our) &&
		    element_at(theirs, row * size + column, &straight) &&
		    element_at(theirs, column * size + row, &across))
			votes += (our == across) - (our == straight);
	}
	return votes > 0;
}

static const struct tensor *transpose(const struct tensor *tensor, struct arena *arena,
				      GError **err)
{
	enum {
		TILE = 16
	};
	g_autoptr(GBytes) bytes = tensor_read(tensor, err);

	if (!bytes)
		return NULL;
	int64_t rows = tensor->dims[0], columns = tensor->dims[1];
	size_t width = dtype_bits(tensor->dtype) / 8;
	const char *from = g_bytes_get_data(bytes, NULL);
	char *to = arena_alloc_raw(arena, tensor_bytes(tensor));
	struct tensor turned = { .dtype = tensor->dtype,
				 .rank = 2,
				 .dims = arena_copy(arena, (int64_t[]){ columns, rows },
						    2 * sizeof(rows)),
				 .count = tensor->count,
				 .data = to,
				 .length = tensor_bytes(tensor) };

	for (int64_t first = 0; first < rows; first += TILE) {
		for (int64_t column = 0; column < columns; column++) {
			for (int64_t row = first; row < MIN(first + TILE, rows); row++) {
				char *place = to + (column * rows + row) * width;

				if (width == sizeof(float))
					memcpy(place, from + (row * columns + column) * width,
					       sizeof(float));
				else
					memcpy(place, from + (row * columns + column) * width,
					       width);
			}
		}
	}
	return arena_copy(arena, &turned, sizeof(turned));
}

/* A weight is rounded at most once, where a computed value gathers errors. */
static struct tolerance weight_tolerance(const struct work *work, enum dtype ours,
					 enum dtype theirs)
{
	struct tolerance tolerance = work->request->tolerance;
	enum dtype coarser = dtype_coarser(ours, theirs);

	if (!tolerance.has_atol && !tolerance.has_rtol) {
		tolerance.has_rtol = true;
		tolerance.keenness = KEEN_FOR_A_CAUSE;
		tolerance.rtol = default_rtol(coarser) / (dtype_bits(coarser) < 32 ? 10 : 1000);
	}
	return tolerance;
}

static bool is_certain(const struct work *work, const struct weight_proposal *weight)
{
	return work->are_alike || weight->member;
}

static bool measure(struct work *work, struct weight_proposal *weight, GError **err)
{
	g_auto(Arena) arena = { 0 };
	struct pair *pair = &weight->pair;
	const struct tensor *ours = value_constant(pair->values[OURS]);
	const struct tensor *theirs =
		weight->member ? saved_tensor(work, weight->member, pair->values[OURS], &arena, err)
			       : value_constant(pair->values[THEIRS]);

	if (!theirs)
		return false;
	/* The run says so if it needs one that cannot be read. */
	if (!tensor_is_readable(ours) || !tensor_is_readable(theirs) || !ours->dtype ||
	    !theirs->dtype)
		return true;
	if (!is_certain(work, weight)) {
		if (ours->count != theirs->count ||
		    dtype_is_float(ours->dtype) != dtype_is_float(theirs->dtype))
			return true;
		theirs = is_transposed(ours, theirs) ? transpose(theirs, &arena, err) : theirs;
		if (!theirs)
			return false;
		theirs = tensor_shaped_like(theirs, ours, &arena);
	}
	weight->is_measured = true;
	/* Without holding either, as most weights are equal and some are large. */
	if (tensors_compare(ours, theirs) == SAME)
		return true;
	return difference_of_tensors(ours, theirs,
				     weight_tolerance(work, ours->dtype, theirs->dtype),
				     &pair->difference, err);
}

static bool few_differ(const struct difference *found)
{
	return dtype_is_float(found->dtypes[OURS]) && found->count >= 8 && found->beyond &&
	       found->beyond <= 1 + found->count / FEW;
}

/* The median of a few ratios, which one changed element does not move. */
static double factor_between(const double *ours, const double *theirs, int64_t count)
{
	double ratios[3] = { 1, 1, 1 };

	for (int64_t i = 0, found = 0; i < count && found < 3; i++)
		if (ours[i] && theirs[i])
			ratios[found++] = ours[i] / theirs[i];
	return MAX(MIN(ratios[0], ratios[1]), MIN(MAX(ratios[0], ratios[1]), ratios[2]));
}

/* A factor of 0, or nearly, leaves nothing of a channel to compare. */
static bool is_dead(const double *channel, int width)
{
	for (int i = 0; i < width; i++)
		if (!(fabs(channel[i]) < DEAD))
			return false;
	return true;
}

/* Looks again, but lets each output channel have a factor of its own. */
static bool compare_unscaled(struct work *work, struct weight_proposal *weight, GError **err)
{
	const struct tensor *ours = value_constant(weight->pair.values[OURS]);
	const struct tensor *theirs = value_constant(weight->pair.values[THEIRS]);

	if (ours->rank < 3 || !ours->count || ours->count > INT_MAX || !dtype_is_float(ours->dtype))
		return true;
	g_autoptr(GBytes) our_bytes = tensor_read(ours, err);
	g_autoptr(GBytes) their_bytes = our_bytes ? tensor_read(theirs, err) : NULL;

	if (!their_bytes)
		return false;
	int width = (int)(ours->count / ours->dims[0]);
	g_autofree double *channel = g_new(double, width), *elements = g_new(double, ours->count);
	struct tensor unscaled = { .dtype = DTYPE_FLOAT64,
				   .rank = ours->rank,
				   .dims = ours->dims,
				   .count = ours->count,
				   .data = elements,
				   .length = ours->count * sizeof(double) };

	for (int64_t first = 0; first < ours->count; first += width) {
		reals_load(ours->dtype, g_bytes_get_data(our_bytes, NULL), first, width, channel);
		reals_load(theirs->dtype, g_bytes_get_data(their_bytes, NULL), first, width,
			   elements + first);
		double factor = factor_between(channel, elements + first, width);
		bool is_lost = is_dead(channel, width) || is_dead(elements + first, width);

		for (int i = 0; i < width; i++)
			elements[first + i] = is_lost ? channel[i] : elements[first + i] * factor;
	}
	if (!difference_of_tensors(ours, &unscaled,
				   weight_tolerance(work, ours->dtype, theirs->dtype),
				   &weight->pair.difference, err))
		return false;
	weight->is_unscaled = true;
	g_strlcpy(weight->pair.difference.types[THEIRS], weight->pair.difference.types[OURS],
		  sizeof(weight->pair.difference.types[THEIRS]));
	return true;
}

/* `earlier` is the last proposal for our weight, or NULL. */
static bool measure_once(struct work *work, struct weight_proposal *weight,
			 const struct weight_proposal *earlier, GError **err)
{
	const struct difference *found = &weight->pair.difference;

	if (earlier && earlier->pair.values[THEIRS] == weight->pair.values[THEIRS]) {
		weight->pair = earlier->pair;
		weight->is_measured = earlier->is_measured;
		weight->is_unscaled = earlier->is_unscaled;
	} else if (!measure(work, weight, err)) {
		return false;
	}
	return !weight->may_be_scaled || weight->is_unscaled || !differs(found) ||
	       few_differ(found) || is_certain(work, weight) || compare_unscaled(work, weight, err);
}

/* Factors that are read from halves are too rough to convict a weight by themselves. */
static bool is_rough(const struct weight_proposal *weight)
{
	return weight->is_unscaled &&
	       (dtype_bits(value_constant(weight->pair.values[OURS])->dtype) < 32 ||
		dtype_bits(value_constant(weight->pair.values[THEIRS])->dtype) < 32);
}

static void mark_readers(struct work *work, const struct bitset *changed)
{
	const struct anatomy *anatomy = work->anatomies[OURS];

	for (guint i = 0; i < work->proposals->len; i++) {
		struct proposal *proposal = work->proposals->pdata[i];
		const struct step *step = role_of(anatomy, proposal->pair.values[OURS])->step;

		for (uint32_t k = 0; step && k < step->weights.count; k++)
			proposal->reads_changed_weight |=
				bitset_has(changed, step->weights.at[k]->id);
	}
}

bool compare_weights(struct work *work, GError **err)
{
	uint32_t n_values = work->anatomies[OURS]->graph->values->len;
	g_autofree const struct weight_proposal **latest =
		g_new0(const struct weight_proposal *, n_values + 1);
	g_autoptr(Bitset) changed = bitset_new(n_values), measured = bitset_new(n_values);

	for (guint i = 0; i < work->weights->len; i++) {
		struct weight_proposal *weight = work->weights->pdata[i];
		const struct difference *found = &weight->pair.difference;
		const struct value *ours = weight->pair.values[OURS];

		if (!keep_going(err) || !measure_once(work, weight, latest[ours->id], err)) {
			g_prefix_error(err, "the weight %s: ", ours->name);
			return false;
		}
		latest[ours->id] = weight;
		if (weight->is_measured && ours->kind == VALUE_PARAM)
			bitset_add(measured, ours->id);
		weight->is_changed = differs(found) && (is_certain(work, weight) ||
							(few_differ(found) && !is_rough(weight)));
		if (!weight->is_changed)
			continue;
		bitset_add(changed, ours->id);
		if (weight->witness) {
			weight->witness->reads_changed_weight |=
				!weight->may_be_scaled || weight->is_unscaled;
			weight->witness->is_firm |= !weight->may_be_scaled;
		}
	}
	mark_readers(work, changed);
	work->comparison->n_weights = bitset_count(measured);
	return true;
}
