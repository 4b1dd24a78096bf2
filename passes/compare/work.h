/*
 * What the parts of a comparison share. Pairing proposes freely, since the runs then show which of
 * its proposals hold.
 */
#pragma once

#include "passes/compare.h"
#include "passes/compare/anatomy.h"

/* A relative error below which two tensors cannot be strangers. */
#define RESEMBLING 0.3

struct proposal {
	struct pair pair;
	const struct member *member; /* of an .npz */
	bool is_firm;                /* beyond doubt, whatever the data */
	bool is_sound;               /* both end layers whose weights correspond one to one */
	bool is_likely; /* one kind of op computes both, in the same place or by the same name */
	bool reads_changed_weight;
	bool is_measured, is_dropped;
	bool is_fed; /* in the second runs, one side went on with the other's data */
};

struct weight_proposal {
	struct pair pair;
	const struct member *member;
	/* Where a real change would show; NULL if only the names say that they are one. */
	struct proposal *witness;
	bool may_be_scaled; /* by what one side has folded into it */
	bool is_unscaled;   /* the difference allows for a factor in each output channel */
	bool is_measured, is_changed;
};

struct work {
	const struct compare_request *request;
	struct comparison *comparison;
	struct anatomy *anatomies[SIDES]; /* theirs is NULL for an .npz */
	/* The same names stand for the same places in both. */
	bool are_alike;
	GPtrArray *proposals, *weights;
	GError *failure;          /* of a run that did not reach its end */
	GSList **by_value[SIDES]; /* by id: the proposals that the value is part of */
};

/* pairing.c */

/* NULL unless both are computed. Theirs may be NULL. A second call gives the same one. */
struct proposal *propose(struct work *work, const struct value *ours, const struct value *theirs);
struct weight_proposal *propose_weights(struct work *work, const struct value *ours,
					const struct value *theirs, struct proposal *witness);
/* The coarsest type that either value has been through. */
enum dtype proposal_precision(const struct work *work, const struct proposal *proposal);
/* For each of theirs the index of ours, or -1: by name, and what is left by position. Free it. */
int *pair_names(const GPtrArray *ours, const GPtrArray *theirs);
void pair_models(struct work *work);

/* structure.c */

void pair_by_structure(struct work *work);

/* saved.c */

void pair_saved(struct work *work);
const struct tensor *saved_tensor(const struct work *work, const struct member *member,
				  const struct value *ours, struct arena *arena, GError **err);

/* weights.c */

/* The same for a weight that was transposed or rounded to float16. Free it. */
char *weight_glimpse(const struct tensor *tensor);
bool compare_weights(struct work *work, GError **err);

/* lockstep.c */

/* These run both sides, and fill in each proposal's `difference` and `local`. */
bool measure_differences(struct work *work, GError **err);
bool measure_local_differences(struct work *work, GError **err);

/* doubts.c */

/* Of two that share this side's value: whether its partners are more than copies of each other. */
bool are_rivals(const struct work *work, const struct proposal *a, const struct proposal *b,
		int side);
/* Drops the proposals that the differences, or the local ones, show to be wrong. */
void drop_wrong_pairs(struct work *work, bool local);
