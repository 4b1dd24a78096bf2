/* What shows that a PyTorch module was saved in training mode. */
#pragma once

#include "ir/graph/problem.h"

/* An argument, by its place and name in the op's schema. */
struct training_argument {
	uint32_t place;
	const char *name;
	bool is_rate; /* a probability, where the others are flags */
};

/* Whether it reads a module's `training`, and that is stored as True. */
bool reads_training_mode(const struct node *node);
/* The argument in which a trace or an export has recorded training mode; false if there is none. */
bool find_training_argument(const struct graph *graph, const struct node *node,
			    struct training_argument *argument);
/* Whether it is a recorded update of a batch norm's buffer, which evaluation does not make. */
bool is_training_update(const struct graph *graph, const struct node *node);

void check_training_mode(const struct graph *graph, struct problems *problems);
