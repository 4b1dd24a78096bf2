#include "passes/difference.h"

#include "ir/formats/npz_writer.h"
#include "ir/graph/equal.h"
#include "ir/graph/error.h"
#include "ir/graph/reals.h"

#include <inttypes.h>
#include <math.h>

enum {
	LANES = 8,
	MASKING = 1000, /* an element this large that both sides have says nothing of the scale */
};

double default_rtol(enum dtype dtype)
{
	switch (dtype_part(dtype)) {
	case DTYPE_FLOAT64:
		return 1e-6;
	case DTYPE_FLOAT32:
		return 1e-3;
	case DTYPE_FLOAT16:
		return 3e-2;
	case DTYPE_BFLOAT16:
		return 1.5e-1;
	default:
		return dtype_is_float(dtype) ? 0.3 : 0;
	}
}

/* Where a function such as a sigmoid nears 0, engines are only as exact as they are near 1. */
static double least_atol(enum dtype dtype)
{
	switch (dtype_part(dtype)) {
	case DTYPE_FLOAT64:
		return 1e-14;
	case DTYPE_FLOAT32:
		return 3e-7;
	default:
		return 1e-4;
	}
}

enum dtype dtype_coarser(enum dtype a, enum dtype b)
{
	return default_rtol(b) > default_rtol(a) ? b : a;
}

static void settle_tolerance(struct difference *found, struct tolerance tolerance)
{
	static const double float32_shares[] = { 1, 0.1, 0.01 }; /* by keenness */
	enum dtype dtype = dtype_coarser(found->dtypes[0], found->dtypes[1]);

	if (!default_rtol(dtype)) {
		found->atol = tolerance.has_atol ? tolerance.atol : 0;
		return;
	}
	dtype = dtype_coarser(dtype, tolerance.precision);
	double share = dtype_part(dtype) == DTYPE_FLOAT32 ? float32_shares[tolerance.keenness] : 1;
	double least = tolerance.keenness == KEEN_FOR_A_CAUSE &&
				       default_rtol(dtype) <= default_rtol(DTYPE_FLOAT32)
			       ? 0
			       : least_atol(dtype);

	found->rtol = tolerance.has_rtol ? tolerance.rtol : share * default_rtol(dtype);
	found->atol = tolerance.has_atol ? tolerance.atol
		      : found->rtol      ? found->rtol * found->scale + least
					 : 0;
}

/* Two tensors of one shape. A complex number is two elements. */
struct sides {
	const struct tensor *tensors[2];
	const void *data[2];
	enum dtype dtypes[2];
	int64_t count;
	bool are_whole;
};

struct sums {
	double ours, theirs, gaps; /* of squares */
	double counted, widest;
	double unruly; /* NaN once either side has a NaN or an infinity */
};

/* In lanes, so that the compiler may use vectors without reordering a sum. */
VECTORIZED static void add_chunk(struct sums *sums, const double *ours, const double *theirs,
				 int count)
{
	double our[LANES] = { 0 }, their[LANES] = { 0 }, gaps[LANES] = { 0 };
	double counted[LANES] = { 0 }, widest[LANES] = { 0 }, unruly[LANES] = { 0 };

	for (int first = 0; first < count; first += LANES) {
#pragma GCC unroll 1
		for (int i = 0; i < LANES; i++) {
			double a = ours[first + i], b = theirs[first + i], gap = fabs(a - b);
			double counts = ((gap != 0) | (fabs(a) < MASKING)) ? 1 : 0;

			our[i] += a * counts * a;
			their[i] += b * counts * b;
			gaps[i] += gap * gap;
			counted[i] += counts;
			widest[i] = gap > widest[i] ? gap : widest[i];
			unruly[i] += gap * 0;
		}
	}
	sums->counted -= -count & (LANES - 1);
	for (int i = 0; i < LANES; i++) {
		sums->ours += our[i];
		sums->theirs += their[i];
		sums->gaps += gaps[i];
		sums->counted += counted[i];
		sums->widest = MAX(sums->widest, widest[i]);
		sums->unruly += unruly[i];
	}
}

static bool are_same(double a, double b)
{
	return a == b || (isnan(a) && isnan(b));
}

static struct sums add_up(const struct sides *sides, int64_t *nonfinite)
{
	double ours[REALS_CHUNK], theirs[REALS_CHUNK];
	struct sums sums = { 0 };

	for (int64_t first = 0; first < sides->count && !interrupted; first += REALS_CHUNK) {
		int count = (int)MIN(REALS_CHUNK, sides->count - first);
		struct sums before = sums;

		reals_load(sides->dtypes[0], sides->data[0], first, count, ours);
		reals_load(sides->dtypes[1], sides->data[1], first, count, theirs);
		for (int i = count; i % LANES; i++)
			ours[i] = theirs[i] = 0;
		add_chunk(&sums, ours, theirs, count);
		if (!isnan(sums.unruly))
			continue;
		sums = before;
		for (int i = 0; i < count; i++) {
			if (isfinite(ours[i] - theirs[i]))
				continue;
			*nonfinite += !are_same(ours[i], theirs[i]);
			ours[i] = theirs[i] = MASKING;
		}
		add_chunk(&sums, ours, theirs, count);
	}
	return sums;
}

/* A long double holds every 64-bit integer. */
static long double load_whole(const struct sides *sides, int side, int64_t index)
{
	int64_t number = dtype_load_int(sides->dtypes[side], sides->data[side], index);

	return sides->dtypes[side] == DTYPE_UINT64 ? (long double)(uint64_t)number : number;
}

/* Counts the elements beyond tolerance, and gives the index of the worst or -1. */
static int64_t find_beyond(const struct sides *sides, struct difference *found)
{
	double ours[REALS_CHUNK], theirs[REALS_CHUNK], furthest = 0;
	int64_t worst = -1;

	for (int64_t first = 0; first < sides->count && !interrupted; first += REALS_CHUNK) {
		int count = (int)MIN(REALS_CHUNK, sides->count - first);

		reals_load(sides->dtypes[0], sides->data[0], first, count, ours);
		reals_load(sides->dtypes[1], sides->data[1], first, count, theirs);
		for (int i = 0; i < count; i++) {
			double gap = fabs(ours[i] - theirs[i]);

			if (sides->are_whole) {
				gap = (double)fabsl(load_whole(sides, 0, first + i) -
						    load_whole(sides, 1, first + i));
				found->max_abs = MAX(found->max_abs, gap);
			}
			double excess = gap - found->atol - found->rtol * fabs(ours[i]);

			if (!isfinite(gap))
				excess = are_same(ours[i], theirs[i]) ? 0 : INFINITY;
			found->beyond += excess > 0;
			if (excess > furthest) {
				furthest = excess;
				worst = first + i;
			}
		}
	}
	return worst;
}

static void note_place(struct difference *found, const struct tensor *tensor, int64_t index)
{
	found->mismatch = MISMATCH_ELEMENTS;
	found->rank = tensor->rank > DIFFERENCE_RANK ? 1 : tensor->rank;
	found->place[0] = index;
	for (int axis = tensor->rank - 1; axis >= 0 && found->rank == tensor->rank; axis--) {
		found->place[axis] = index % tensor->dims[axis];
		index /= tensor->dims[axis];
	}
}

static void note_element(struct difference *found, const struct sides *sides, int side,
			 int64_t index)
{
	enum dtype dtype = sides->dtypes[side];
	double number = dtype_load_real(dtype, sides->data[side], index);
	char *text = found->elements[side];
	size_t room = sizeof(found->elements[side]);

	if (dtype == DTYPE_BOOL)
		g_strlcpy(text, number ? "true" : "false", room);
	else if (dtype_is_integer(dtype))
		g_snprintf(text, room, "%.0Lf", load_whole(sides, side, index));
	else
		g_snprintf(text, room, "%.*g", dtype == DTYPE_FLOAT64 ? 15 : 8,
			   isnan(number) ? NAN : number);
}

static void compare_numbers(const struct sides *sides, struct tolerance tolerance,
			    struct difference *found)
{
	struct sums sums = add_up(sides, &found->nonfinite);
	double norms = sqrt(sums.ours) * sqrt(sums.theirs);

	if (sums.gaps) {
		found->relative = sqrt(sums.gaps / MAX(sums.ours, sums.theirs));
		found->cosine = norms ? (sums.ours + sums.theirs - sums.gaps) / 2 / norms : 0;
		found->cosine = CLAMP(found->cosine, -1, 1);
	}
	found->scale = sums.counted && isfinite(sums.ours) ? sqrt(sums.ours / sums.counted) : 0;
	found->max_abs = found->nonfinite ? INFINITY : sides->are_whole ? 0 : sums.widest;
	settle_tolerance(found, tolerance);
	if (found->max_abs <= found->atol && !sides->are_whole)
		return;
	int64_t worst = find_beyond(sides, found);

	if (worst < 0)
		return;
	note_place(found, sides->tensors[0], worst / (sides->count / found->count));
	note_element(found, sides, 0, worst);
	note_element(found, sides, 1, worst);
}

static bool blobs_agree(struct blob a, struct blob b)
{
	return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

static void compare_strings(const struct tensor *const *tensors, struct difference *found)
{
	for (int64_t i = 0; i < found->count; i++) {
		if (blobs_agree(tensors[0]->strings[i], tensors[1]->strings[i]) || found->beyond++)
			continue;
		note_place(found, tensors[0], i);
		found->max_abs = INFINITY;
		for (int side = 0; side < 2; side++) {
			struct blob text = tensors[side]->strings[i];
			int shown = (int)MIN(text.size, sizeof(found->elements[side]) - 8);

			g_snprintf(found->elements[side], sizeof(found->elements[side]),
				   "\"%.*s\"%s", shown, shown ? text.data : "",
				   shown < text.size ? "..." : "");
		}
	}
}

static void note_type(struct difference *found, int side, const struct tensor *tensor)
{
	g_autoptr(GString) text = g_string_new(dtype_name(tensor->dtype));

	g_string_append_c(text, '[');
	for (int axis = 0; axis < tensor->rank; axis++)
		g_string_append_printf(text, "%s%" PRId64, axis ? ", " : "", tensor->dims[axis]);
	g_string_append_c(text, ']');
	g_strlcpy(found->types[side], text->str, sizeof(found->types[side]));
	found->dtypes[side] = tensor->dtype;
}

static bool mismatched(struct difference *found, enum mismatch mismatch)
{
	found->mismatch = mismatch;
	found->max_abs = found->relative = INFINITY;
	found->cosine = NAN;
	return true;
}

bool difference_of_tensors(const struct tensor *ours, const struct tensor *theirs,
			   struct tolerance tolerance, struct difference *difference, GError **err)
{
	struct sides sides = { { ours, theirs },
			       .dtypes = { dtype_part(ours->dtype), dtype_part(theirs->dtype) } };
	bool is_complex = sides.dtypes[0] != ours->dtype, is_text = ours->dtype == DTYPE_STRING;

	*difference = (struct difference){ .count = ours->count, .cosine = 1 };
	note_type(difference, 0, ours);
	note_type(difference, 1, theirs);
	if (is_text != (theirs->dtype == DTYPE_STRING) ||
	    is_complex != (sides.dtypes[1] != theirs->dtype))
		return mismatched(difference, MISMATCH_KIND);
	if (!tensors_have_one_shape(ours, theirs))
		return mismatched(difference, MISMATCH_SHAPE);
	if (!ours->count)
		return true;
	if (is_text && tensor_is_readable(ours) && tensor_is_readable(theirs)) {
		compare_strings(sides.tensors, difference);
		return true;
	}
	g_autoptr(GBytes) our_bytes = tensor_read(ours, err);
	g_autoptr(GBytes) their_bytes = our_bytes ? tensor_read(theirs, err) : NULL;

	if (!their_bytes)
		return false;
	if (ours->dtype == theirs->dtype && g_bytes_equal(our_bytes, their_bytes)) {
		settle_tolerance(difference, tolerance);
		return true;
	}
	sides.data[0] = g_bytes_get_data(our_bytes, NULL);
	sides.data[1] = g_bytes_get_data(their_bytes, NULL);
	sides.count = ours->count * (is_complex ? 2 : 1);
	sides.are_whole = !default_rtol(ours->dtype) && !default_rtol(theirs->dtype);
	compare_numbers(&sides, tolerance, difference);
	return keep_going(err);
}

static void note_kind(struct difference *found, int side, const struct literal *data,
		      const struct tensor *array)
{
	char *text = found->types[side];
	size_t room = sizeof(found->types[side]);

	if (array)
		note_type(found, side, array);
	else if (data->kind == LITERAL_DICT)
		g_snprintf(text, room, "dict of %u", data->count / 2);
	else if (literal_has_items(data))
		g_snprintf(text, room, "list of %u", data->count);
	else
		g_strlcpy(text, data->kind == LITERAL_NONE ? "None" : "object", room);
}

static bool keys_agree(const struct literal *a, const struct literal *b)
{
	return a->kind == b->kind && (a->kind == LITERAL_STRING ? blobs_agree(a->text, b->text)
								: a->integer == b->integer);
}

/* Their member for our item at `index`. A dict may have another order. */
static const struct literal *counterpart(const struct literal *ours, const struct literal *theirs,
					 uint32_t index)
{
	if (ours->kind != LITERAL_DICT)
		return &theirs->items[index];
	for (uint32_t i = 0; i < theirs->count; i += 2) {
		uint32_t at = (index - 1 + i) % theirs->count;

		if (keys_agree(&ours->items[index - 1], &theirs->items[at]))
			return &theirs->items[at + 1];
	}
	return NULL;
}

static bool compare_members(const struct literal *ours, const struct literal *theirs,
			    struct tolerance tolerance, struct difference *found, GError **err)
{
	uint32_t step = ours->kind == LITERAL_DICT ? 2 : 1;

	for (uint32_t i = step - 1; i < ours->count && !differs(found); i += step) {
		const struct literal *other = counterpart(ours, theirs, i);
		struct difference inner;

		if (!other)
			return mismatched(found, MISMATCH_KIND);
		if (!difference_of(&ours->items[i], other, tolerance, &inner, err))
			return false;
		if (!differs(&inner) && inner.max_abs <= found->max_abs)
			continue;
		g_autofree char *dotted = literal_item_name("", ours, i);

		*found = inner;
		g_snprintf(found->member, sizeof(found->member), "[%s]%s", dotted + 1,
			   inner.member);
	}
	return true;
}

bool difference_of(const struct literal *ours, const struct literal *theirs,
		   struct tolerance tolerance, struct difference *difference, GError **err)
{
	g_auto(Arena) arena = { 0 };
	const struct tensor *a = literal_as_array(ours, &arena),
			    *b = literal_as_array(theirs, &arena);

	if (a && b)
		return difference_of_tensors(a, b, tolerance, difference, err);
	*difference = (struct difference){ .cosine = 1 };
	note_kind(difference, 0, ours, a);
	note_kind(difference, 1, theirs, b);
	if (ours->kind == LITERAL_OBJECT || theirs->kind == LITERAL_OBJECT)
		return true;
	if (!literal_has_items(ours) || !literal_has_items(theirs))
		return ours->kind == theirs->kind || mismatched(difference, MISMATCH_KIND);
	if ((ours->kind == LITERAL_DICT) != (theirs->kind == LITERAL_DICT))
		return mismatched(difference, MISMATCH_KIND);
	if (ours->count != theirs->count)
		return mismatched(difference, MISMATCH_SHAPE);
	return compare_members(ours, theirs, tolerance, difference, err);
}
