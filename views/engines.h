/* The engines that were found, and what they are set to use. */
#pragma once

#include "ir/engines/locate.h"
#include "views/out.h"
#include "views/words.h"

struct engine_report {
	GPtrArray *copies;               /* struct installation; may be NULL */
	const struct installation *copy; /* the one that is used, or would be; may be NULL */
	const struct literal *about;     /* what it says of itself; NULL if it does not start */
	GError *problem;
};

void view_engines(struct out *out, const struct engine_settings *settings,
		  const struct engine_report reports[ENGINE_COUNT]);
/* "cpu" or "cuda:0". */
struct word device_word(int cuda);
