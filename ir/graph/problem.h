/* What is wrong with a model. A broken graph is normal input, so these are only findings. */
#pragma once

#include "ir/graph/graph.h"

enum severity {
	SEVERITY_WARNING,
	SEVERITY_ERROR,
};

struct problem {
	enum severity severity;
	const char *kind;        /* a stable word for scripts: "shape", "type", "dangling" */
	const struct node *node; /* NULL for a problem of the whole model */
	const char *message;     /* one line */
};

typedef struct problems {
	GArray *list; /* struct problem */
	struct arena arena;
} Problems;

struct problems *problems_new(void);
void problems_free(struct problems *problems);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Problems, problems_free)

void problems_add(struct problems *problems, enum severity severity, const char *kind,
		  const struct node *node, const char *format, ...) G_GNUC_PRINTF(5, 6);

static inline const struct problem *problems_at(const struct problems *problems, guint index)
{
	return &g_array_index(problems->list, struct problem, index);
}
