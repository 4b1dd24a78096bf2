/* A set is peeled from its top into stretches, each a plain range or one repeating pattern. */
#include "ir/shapes/solve/size_clauses.h"

#include <inttypes.h>
#include <string.h>

enum {
	MAX_STRETCHES = 16,
	SHORTEST_RANGE = 3,
	FEW = 4,
	MAX_LISTED = 64
};

struct stretch {
	int64_t first, last, period;
	bool has_floor, has_ceiling; /* the pattern would go on past that end */
	bool remainders[MAX_SIZE_PERIOD];
};

struct speaker {
	const char *name;
	struct size_run domain;
};

static bool repeats_every(const struct stretch *stretch, int64_t period)
{
	return stretch->period % period == 0 &&
	       memcmp(stretch->remainders, stretch->remainders + period,
		      stretch->period - period) == 0;
}

/* The pattern of the set's last period, as far down as it goes. */
static void find_top_pattern(const struct size_set *set, struct stretch *stretch)
{
	int64_t top = size_set_hull(set).last, period = 1;

	*stretch = (struct stretch){ .last = top, .period = set->period };
	for (guint i = 0; i < set->runs->len; i++) {
		const struct size_run *run = size_set_run(set, i);

		if (run->last > top - set->period) {
			stretch->remainders[run->first % set->period] = true;
			stretch->first = MAX(stretch->first, run->first - set->period + 1);
		}
	}
	while (!repeats_every(stretch, period))
		period++;
	stretch->period = period;
	while (!stretch->remainders[stretch->first % period])
		stretch->first++;
}

static bool stretch_has(const struct stretch *stretch, int64_t size)
{
	return stretch->remainders[size % stretch->period];
}

/* Whether the pattern has a size between these two. */
static bool pattern_meets(const struct stretch *stretch, int64_t first, int64_t last)
{
	for (int64_t size = first; size <= last; size++)
		if (stretch_has(stretch, size))
			return true;
	return false;
}

/* Takes in neighbours that are already covered, if that makes a range worth the name. */
static void widen_range(const struct size_set *whole, struct stretch *range)
{
	int64_t first = range->first, last = range->last;

	while (range->first - first < MAX_SIZE_PERIOD && size_set_has(whole, first - 1))
		first--;
	while (last - range->last < MAX_SIZE_PERIOD && size_set_has(whole, last + 1))
		last++;
	if (last - first + 1 >= SHORTEST_RANGE) {
		range->first = first;
		range->last = last;
	}
}

/* Finds the next stretch of `whole` that covers the top of `rest`. */
static void find_stretch(const struct speaker *speaker, const struct size_set *whole,
			 const struct size_set *rest, struct stretch *stretch)
{
	find_top_pattern(rest, stretch);
	if (stretch->last - stretch->first < 3 * stretch->period) {
		int64_t top = stretch->last;

		*stretch = (struct stretch){ top, top, 1, .remainders = { true } };
	}
	if (stretch->period == 1)
		widen_range(whole, stretch);
	stretch->has_floor = pattern_meets(stretch, speaker->domain.first, stretch->first - 1);
	stretch->has_ceiling = pattern_meets(stretch, stretch->last + 1, speaker->domain.last);
}

/* A new set without the stretch, which covers the old one's top. */
static struct size_set *peel(const struct size_set *set, const struct stretch *stretch)
{
	struct size_set *rest = size_set_new(set->period);

	for (guint i = 0; i < set->runs->len; i++) {
		const struct size_run *run = size_set_run(set, i);

		size_set_add(rest, run->first,
			     stretch_has(stretch, run->first) ? MIN(run->last, stretch->first - 1)
							      : run->last);
	}
	return rest;
}

static void append_members(GString *text, const GArray *members, bool among)
{
	if (members->len == 1)
		g_string_append(text, among ? " == " : " != ");
	else
		g_string_append(text, among ? " in {" : " not in {");
	for (guint i = 0; i < members->len; i++)
		g_string_append_printf(text, "%s%" PRId64, i ? ", " : "",
				       g_array_index(members, int64_t, i));
	g_string_append(text, members->len == 1 ? "" : "}");
}

static bool append_pattern(GString *text, const char *name, const struct stretch *stretch)
{
	g_autoptr(GArray) in = g_array_new(false, false, sizeof(int64_t));
	g_autoptr(GArray) out = g_array_new(false, false, sizeof(int64_t));
	int64_t period = stretch->period, start = 0;
	int starts = 0;

	for (int64_t remainder = 0; remainder < period; remainder++) {
		g_array_append_val(stretch_has(stretch, remainder) ? in : out, remainder);
		if (stretch_has(stretch, remainder) &&
		    !stretch_has(stretch, remainder + period - 1)) {
			start = remainder;
			starts++;
		}
	}
	if (starts > 1 || MIN(in->len, out->len) <= FEW) {
		bool among = in->len <= MAX(out->len, 2);

		g_string_append_printf(text, "%s %% %" PRId64, name, period);
		append_members(text, among ? in : out, among);
		return MIN(in->len, out->len) <= MAX_LISTED;
	}
	if (start == 0)
		g_string_append_printf(text, "%s %% %" PRId64 " < %u", name, period, in->len);
	else if (start + in->len == period)
		g_string_append_printf(text, "%s %% %" PRId64 " >= %" PRId64, name, period, start);
	else if (start + in->len < period)
		g_string_append_printf(text, "%" PRId64 " <= %s %% %" PRId64 " <= %" PRId64, start,
				       name, period, start + in->len - 1);
	else
		g_string_append_printf(text, "(%s+%" PRId64 ") %% %" PRId64 " < %u", name,
				       period - start, period, in->len);
	return true;
}

static bool append_stretch(GString *text, const char *name, const struct stretch *stretch)
{
	bool bounded = stretch->has_floor || stretch->has_ceiling;
	bool both = bounded && stretch->period > 1;

	g_string_append(text, both ? "(" : "");
	if (stretch->period > 1 && !append_pattern(text, name, stretch))
		return false;
	g_string_append(text, both ? " and " : "");
	if (stretch->has_floor && stretch->has_ceiling)
		g_string_append_printf(text, "%" PRId64 " <= ", stretch->first);
	if (stretch->has_ceiling)
		g_string_append_printf(text, "%s <= %" PRId64, name, stretch->last);
	else if (stretch->has_floor)
		g_string_append_printf(text, "%s >= %" PRId64, name, stretch->first);
	g_string_append(text, both ? ")" : "");
	return true;
}

/* The whole set as alternatives; NULL if there are too many. */
static char *list_stretches(const struct speaker *speaker, const struct size_set *set)
{
	g_autoptr(GArray) singles = g_array_new(false, false, sizeof(int64_t));
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(SizeSet) rest = size_set_intersect(set, set);
	struct stretch stretch;

	for (int count = 0; rest && rest->runs->len > 0;) {
		g_autoptr(SizeSet) before = rest;

		find_stretch(speaker, set, before, &stretch);
		rest = peel(before, &stretch);
		if (stretch.last - stretch.first + 1 < SHORTEST_RANGE) {
			for (int64_t size = stretch.last; size >= stretch.first; size--)
				g_array_prepend_val(singles, size);
		} else if (++count > MAX_STRETCHES ||
			   !append_stretch(g_string_append(text, text->len ? " or " : ""),
					   speaker->name, &stretch)) {
			return NULL;
		}
		if (singles->len > MAX_LISTED)
			return NULL;
	}
	if (singles->len > 0) {
		g_string_append_printf(text, "%s%s", text->len ? " or " : "", speaker->name);
		append_members(text, singles, true);
	}
	return rest ? g_strdup(text->str) : NULL;
}

static void clear_clause(void *data)
{
	struct clause *clause = data;

	g_free(clause->condition);
	size_set_free(clause->sizes);
}

/* Takes the condition and the sizes. */
static void add_clause(GArray *clauses, enum clause_kind kind, char *condition,
		       struct size_set *sizes)
{
	g_array_append_vals(clauses, &(struct clause){ kind, condition, sizes }, 1);
}

/* A set that is one stretch gets a clause for its pattern and one for each end. */
static bool add_separately(GArray *clauses, const struct speaker *speaker,
			   const struct stretch *stretch, struct size_run bounds)
{
	struct size_run domain = speaker->domain;

	if (stretch->period > 1) {
		g_autoptr(GString) text = g_string_new(NULL);
		struct size_set *sizes;

		if (!append_pattern(text, speaker->name, stretch))
			return false;
		sizes = size_set_new(stretch->period);
		for (int64_t remainder = 0; remainder < stretch->period; remainder++)
			if (stretch_has(stretch, remainder))
				size_set_add(sizes, remainder, domain.last);
		add_clause(clauses, CLAUSE_PATTERN, g_strdup(text->str), sizes);
	}
	if (pattern_meets(stretch, stretch->last + 1, bounds.last))
		bounds.last = stretch->last;
	if (pattern_meets(stretch, bounds.first, stretch->first - 1))
		bounds.first = stretch->first;
	if (stretch->has_ceiling)
		add_clause(clauses, CLAUSE_AT_MOST,
			   g_strdup_printf("%s <= %" PRId64, speaker->name, bounds.last),
			   size_set_range(domain.first, bounds.last));
	if (stretch->has_floor)
		add_clause(clauses, CLAUSE_AT_LEAST,
			   g_strdup_printf("%s >= %" PRId64, speaker->name, bounds.first),
			   size_set_range(bounds.first, domain.last));
	return true;
}

GArray *size_clauses(dim_t symbol, const struct size_set *set, struct size_run bounds)
{
	struct speaker speaker = { dim_as_symbol(symbol)->name,
				   { dim_lower_bound(symbol), dim_upper_bound(symbol) } };
	g_autoptr(GArray) clauses = g_array_new(false, false, sizeof(struct clause));
	g_autoptr(SizeSet) rest = NULL;
	bool single = size_set_count(set) == 1;
	struct stretch stretch;
	char *condition;

	g_array_set_clear_func(clauses, clear_clause);
	find_stretch(&speaker, set, set, &stretch);
	rest = peel(set, &stretch);
	if (rest->runs->len == 0 && !single)
		return add_separately(clauses, &speaker, &stretch, bounds)
			       ? g_steal_pointer(&clauses)
			       : NULL;
	condition = list_stretches(&speaker, set);
	if (!condition)
		return NULL;
	add_clause(clauses, single ? CLAUSE_VALUE : CLAUSE_PATTERN, condition,
		   size_set_intersect(set, set));
	return g_steal_pointer(&clauses);
}
