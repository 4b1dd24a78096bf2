/* A profile as a table, as JSON, and as a trace for Chrome's and Perfetto's viewers. */
#pragma once

#include "passes/profile.h"
#include "views/out.h"

struct profile_report {
	const struct profile *profile;
	const struct feed *feed;
	enum profile_grouping grouping;
	const GPtrArray *rows;
	struct profile_row total;
	uint64_t depth, top; /* 0 for as many as are readable */
	const char *file;    /* of the trace; may be NULL */
};

void view_profile(struct out *out, const struct profile_report *report);
bool write_chrome_trace(const struct profile *profile, const char *path, GError **err);
