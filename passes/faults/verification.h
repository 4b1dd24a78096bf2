/*
 * Holds the graph against an earlier state of itself, by running both. The journal is moved to that
 * state and back, so there is no second graph. What the earlier state gives is computed only once.
 */
#pragma once

#include "ir/engines/engines.h"
#include "passes/difference.h"
#include "passes/faults/samples.h"

struct compared_value {
	const struct value *value;
	const char *name;
	struct difference difference;
};

/* What came of one set of inputs. */
struct outcome {
	GHashTable *sizes; /* as a feed has them */
	GArray *outputs;   /* struct compared_value */
	char *failure;     /* why the graph no longer runs on it, or NULL */
	char *skipped;     /* why nothing could be compared, or NULL */
};

static inline const struct compared_value *outcome_output(const struct outcome *outcome,
							  guint index)
{
	return &g_array_index(outcome->outputs, struct compared_value, index);
}

/* It borrows from the verifier. */
typedef struct verdict {
	bool agrees;
	int count;
	struct outcome outcomes[MAX_SAMPLES];
	GPtrArray *remarks; /* strings */
	GPtrArray *weights; /* the names of those whose data has been changed */

	/* After verifier_explain. */
	struct compared_value first; /* the earliest computed value that differs, or none */
	int64_t round;               /* of the loop around it, in which it first does; or -1 */
} Verdict;

void verdict_free(struct verdict *verdict);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Verdict, verdict_free)
/* The first that has failed or differs; NULL if they agree. */
const struct outcome *verdict_complaint(const struct verdict *verdict);

typedef struct verifier Verifier;

/* The inputs are chosen now, and serve every state that is judged. */
struct verifier *verifier_new(struct engines *engines, const struct sample_request *request,
			      struct tolerance tolerance, GError **err);
void verifier_free(struct verifier *verifier);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Verifier, verifier_free)

/*
 * Of the graph as it is now. NULL if there is nothing to hold it against, without room for the
 * results, and after Ctrl-C.
 */
struct verdict *verifier_judge(struct verifier *verifier, GError **err);
/* Looks inside the graph, which must be in the state that was judged. */
bool verifier_explain(struct verifier *verifier, struct verdict *verdict, GError **err);
