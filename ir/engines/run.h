/* One run of a graph on an engine, which can be paused and looked into. */
#pragma once

#include "ir/engines/engines.h"
#include "ir/engines/feed.h"
#include "ir/engines/protocol.h"
#include "ir/graph/bitset.h"
#include "ir/shapes/shapes.h"

enum run_grain {
	RUN_AT_SPEED, /* the engine may take many nodes at once */
	RUN_TO_WATCH, /* likewise, but it shows every float, so that a watch can tell if it would
			 stop */
	RUN_BY_NODE,
	RUN_TO_DEBUG, /* by node, and what a loop's round computes is kept until it ends */
};

/* `data` lasts for the call. */
typedef bool (*run_receiver)(const struct value *value, const struct literal *data, void *context,
			     GError **err);

/* The run borrows all of it, and the graph must not change while it goes on. */
struct run_request {
	struct engines *engines;
	const struct graph *graph;
	struct shapes *shapes;
	const struct feed *feed;
	enum run_grain grain;
	bool records;           /* the type and shape of every value; see run_records */
	enum metering metering; /* see run_readings */

	/*
	 * Each of these values is handed over once, as soon as it can be: as its node gave it,
	 * after the last round of any loop around it, and a model's output as the run leaves it.
	 */
	const struct bitset *wanted;
	bool only_wanted; /* the run may leave out what these do not need */
	run_receiver receive;
	void *context;

	bool enters_calls; /* of ONNX functions too, so that a log shows their control flow */

	/* Those of the wanted values that are handed over as the run leaves them, or NULL. */
	const struct bitset *late;
	/* Each weight is read just before its first use, and dropped after its last. */
	bool frugal;
	/* ONNX Runtime gets as many nodes at once as it can, and rewrites them as it likes. */
	bool optimizes;
};

/* Where to halt, if before the end. */
struct run_goal {
	uint64_t steps;             /* after this many nodes; UINT64_MAX for no such limit */
	const struct bitset *stops; /* before any of these nodes; may be NULL */
	bool leaves_stop;           /* but not before the one in hand */
	unsigned alarms;            /* after a node that gives rise to any of these */
	double limit;               /* for ALARM_LARGE */
	GArray *log; /* if not NULL, gets the words of a log of this leg; see protocol.h */
};

#define RUN_TO_END ((struct run_goal){ UINT64_MAX })

struct run_state {
	enum halt halt;
	const struct node *last, *next; /* either may be NULL */
	uint64_t steps;
	GArray *rounds; /* int64_t: of the loops under way, outermost first */
	double seconds, preparing_seconds;

	/* After HALT_WATCH. `source` is a weight or an input that had it already, or NULL. */
	unsigned raised;
	const struct value *alarming, *source;
};

typedef struct run Run;

/* It starts out paused before the first node. */
struct run *run_new(const struct run_request *request, GError **err);
void run_free(struct run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)

/* The error names the node, and after one the run is of no further use. */
bool run_resume(struct run *run, struct run_goal goal, GError **err);
/*
 * Goes on only until the next wanted value, and gives it with its data in the arena. `value` is
 * NULL once the run has ended.
 */
bool run_next(struct run *run, const struct value **value, const struct literal **data,
	      struct arena *arena, GError **err);
/* In a run by node, the later nodes read this in place of the value that was just given. */
bool run_replace(struct run *run, const struct value *value, const struct literal *data,
		 GError **err);
const struct run_state *run_state(const struct run *run);
const struct program *run_program(const struct run *run);
/* False once its worker has ended. */
bool run_is_alive(const struct run *run);
/* What the engine or the model has printed since the last call. Free it. */
char *run_take_output(struct run *run);

/* The type and shape of each of the values that it holds now, and NULL for the others. */
const struct type **run_types(struct run *run, struct value *const *values, uint32_t count,
			      struct arena *arena, GError **err);
/*
 * The data that it holds of a value, or NULL with no error if it holds none. `changed` tells
 * whether a later node has written into it.
 */
const struct literal *run_fetch(struct run *run, const struct value *value, struct arena *arena,
				bool *changed, GError **err);
/*
 * By value id, what held each time that the value was computed, with -1 for a size that varied.
 * NULL for a value that the run never came to, and for a weight.
 */
const struct type **run_records(struct run *run, struct arena *arena, GError **err);

struct readings {
	uint32_t n_totals, n_events;
	const struct node **nodes;    /* by instruction; NULL where it belongs to none */
	const struct reading *totals; /* likewise */
	const struct reading *events; /* the first MAX_READINGS */
};

/* Of a run that is metered. */
bool run_readings(struct run *run, struct arena *arena, struct readings *readings, GError **err);

/* Whether a second run in the same worker would disturb a paused one, through state or chance. */
bool graph_runs_need_own_workers(const struct graph *graph);
/* Whether it is a loop whose rounds a run counts. */
bool run_repeats(const struct node *node);
/* Whether it is defined in such a loop, at any depth. */
bool run_repeats_value(const struct value *value);
/* Whether a run can pause in the block, and see its values. */
bool run_enters(const struct block *block);
