/* What the files share that put a run on the tape. */
#pragma once

#include "ir/engines/program.h"
#include "passes/trace/tape.h"

struct replay {
	struct recording *recording;
	struct run *run;
	struct graph *graph;
	struct shapes *shapes;
	struct copier copier;
	GHashTable *unnamed;   /* by slot: what lies in one that holds no value of the graph */
	GHashTable *collected; /* by slot: a GPtrArray for a scan output */
	GHashTable *state;     /* by path: what the run has made of a module's attribute */
	GHashTable *decisions; /* by node: its latest */
	GHashTable *effects;   /* by node: whether it has any, plus one */

	/* The instruction in hand. */
	const struct program *program;
	const struct instruction *instruction;
	const struct node *node;
	const uint32_t *inputs, *outputs;
	bool has_jumped;
	GPtrArray *types; /* of its outputs */
};

/* replay.c */

bool replay_is_written(const struct replay *replay, const struct value *value);
struct value *replay_add_leaf(struct replay *replay, enum leaf_kind kind, const struct value *old,
			      const struct literal *data);
struct value *replay_add_literal(struct replay *replay, struct literal data);
struct value *replay_add_number(struct replay *replay, enum dtype dtype, int rank, int64_t number);
struct value *replay_find_constant(const struct value *old, void *data);
void replay_set_value(struct replay *replay, const struct value *old, struct value *value);
/* NULL for one that the machine has filled by itself. */
struct value *replay_read(struct replay *replay, uint32_t slot);
void replay_note_result(struct replay *replay, uint32_t index, struct value *value);
void replay_note_outcome(struct replay *replay, uint32_t slot, const struct value *value);

/* scans.c */

void replay_slice(struct replay *replay, int64_t round);
void replay_collect(struct replay *replay);
void replay_stack(struct replay *replay);
