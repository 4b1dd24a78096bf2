/*
 * Runs passes. They always run to their end, and leave their rewrites in the history; stepping
 * through a pass is moving along those. So no pass has to be able to stop and go on.
 */
#pragma once

#include "passes/history.h"
#include "passes/pass.h"

/* A pass, or several plans in order. */
typedef struct plan {
	const struct pass *pass;
	GPtrArray *parts;
	bool repeats;             /* until a round changes nothing */
	struct computer computer; /* of the outermost plan; may be all zero */
} Plan;

/* NULL makes a plan with no parts yet. */
struct plan *plan_new(const struct pass *pass);
void plan_free(struct plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

/*
 * Adds runs and rewrites to the history's open change. `options` holds struct option_value. After a
 * failure the change holds what had been rewritten by then, and the caller abandons it.
 */
bool plan_run(const struct plan *plan, GArray *options, struct history *history, GError **err);
