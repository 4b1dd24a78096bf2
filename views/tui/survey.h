/* What takes a look at the whole graph: its problems and its costs. Both are kept until an edit. */
#pragma once

#include "ir/graph/problem.h"
#include "passes/cost.h"
#include "views/tui/state.h"

void survey_open(struct tui *tui);
void survey_close(struct tui *tui);

extern const struct chore problems_chore, costs_chore;

/* Each of these is NULL until its chore has run. */
const struct problems *survey_problems(const struct tui *tui);
/* Of struct problem; also NULL if the node has none. */
const GPtrArray *survey_problems_of(const struct tui *tui, const struct node *node);
/* By node id. A shared weight counts where it is first used. */
const struct figures *survey_costs(const struct tui *tui);
/* "batch=1 seq=128", or "" if no size is open. */
const char *survey_sample(const struct tui *tui);
guint survey_errors(const struct tui *tui);

/* Moves the cursor to the next problem, or to the previous for -1, and says what it is. */
void survey_visit_problem(struct tui *tui, int direction);
