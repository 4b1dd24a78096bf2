/* The data that a run gave to some values, kept on disk until it is wanted. */
#pragma once

#include "ir/engines/run.h"

typedef struct spool Spool;

struct spool *spool_new(void);
void spool_free(struct spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)

/* Fails from the time that its file could not be written or read, as on a full disk. */
bool spool_check(const struct spool *spool, GError **err);
/* Whether the value has been asked for, even if the run never came to it. */
bool spool_knows(const struct spool *spool, const struct value *value);
/* NULL stands for a value that has no data. */
bool spool_put(struct spool *spool, const struct value *value, const struct literal *data,
	       GError **err);
/* NULL if it holds nothing of the value, or cannot read that. */
const struct literal *spool_get(struct spool *spool, const struct value *value,
				struct arena *arena);

/*
 * Runs the graph as far as it takes to learn those of the values that are not known yet, or to its
 * end if `whole`. If the run fails, what it had given by then stays.
 */
bool spool_fill(struct spool *spool, struct run_request request, const GPtrArray *values,
		bool whole, GError **err);
/* Learns them as they first are in this round of the outermost loop, as far as a run gets. */
void spool_fill_round(struct spool *spool, struct run_request request, const GPtrArray *values,
		      int64_t round);
