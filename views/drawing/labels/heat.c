#include "views/drawing/labels/heat.h"

#include "views/words.h"

static double seconds_of_fold(const struct profile *profile, const struct piece *piece)
{
	double seconds = 0;

	for_each_part (part, piece)
		for (const struct part *leaf = NULL; (leaf = part_next_leaf(part, leaf));)
			seconds += profile_seconds(profile, leaf->node);
	return seconds;
}

/* The scale is the whole model's, so that a node has one colour in every picture. */
void label_heat(const struct profile *profile, struct lines *lines, struct box *box,
		const struct piece *piece)
{
	bool is_fold = box->kind == BOX_FOLD;
	double seconds =
		is_fold ? seconds_of_fold(profile, piece) : profile_seconds(profile, box->node);
	double hottest = is_fold ? MAX(profile->seconds / 2, profile->slowest) : profile->slowest;

	box->tint = TINT_COLD;
	if (seconds <= 0)
		return;
	box->tint += (seconds > hottest / 25) + (seconds > hottest / 6) + (seconds > hottest / 2);
	box->brief = arena_strdup(lines->arena, seconds_word(seconds).text);
	lines_add(lines, LINE_DETAIL, "%s, %.1f%% of the run", box->brief,
		  100 * seconds / profile->seconds);
}
