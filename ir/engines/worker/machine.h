/* Carries out a program of protocol.h. Several can be under way at once. */
#pragma once

#include "ir/engines/worker/meter.h"
#include "ir/engines/worker/store.h"

struct slot {
	struct object *object;
	GPtrArray *collected; /* struct object */
	GArray *sketch;       /* of all that it has held, if the run records that */
};

/* What a watch is after, and what it has found. */
struct watch {
	unsigned alarms;
	double limit;
	unsigned raised;
	uint32_t slot, source; /* the output, and an input that had it already or NO_SLOT */
};

struct machine {
	struct arena arena;
	const struct instruction *code;
	uint32_t n_code, n_slots;
	const uint32_t *operands;
	GPtrArray *constants, *codes; /* struct stored */
	bool records, tracks_writes;
	bool frugal; /* the store is not to keep its constants */
	struct beacon *beacon;
	struct meter *meter; /* may be NULL */

	struct slot *slots;
	struct engine_kernel **kernels; /* by instruction */
	uint32_t at;
	uint32_t last;    /* the latest instruction that began a node, or NO_SLOT */
	GArray *rounds;   /* int64_t: of each loop that is under way */
	uint64_t n_steps; /* nodes begun */
	double seconds;   /* in kernels and watches */
	double preparing_seconds;
	/* Its slots are emptied only when the run goes on, so that they can be looked at. */
	const struct instruction *spent;
	GPtrArray *scratch;
};

/* How far to go. */
struct leg {
	uint64_t until_step;  /* halts before a node once this many have begun */
	const uint8_t *stops; /* NULL, or a byte for each instruction: whether to halt before it */
	bool leaves_stop;     /* the stop in hand has been reported already */
	struct watch watch;
	GArray *log; /* may be NULL; it stops growing once it is past MAX_LOG_WORDS */
};

struct machine *machine_new(const struct literal *request, struct beacon *beacon, GError **err);
void machine_free(struct machine *machine);

/* After HALT_DELIVERY or HALT_WATCH, `spent` is the instruction that caused it. */
bool machine_resume(struct machine *machine, struct leg *leg, enum halt *halt, GError **err);

static inline const uint32_t *machine_operands(const struct machine *machine,
					       const struct instruction *instruction)
{
	return machine->operands + instruction->first;
}

/* Borrowed, and loaded if it is a constant. NULL with no error if the slot is empty. */
struct object *machine_object(struct machine *machine, uint32_t slot, GError **err);
bool machine_replace(struct machine *machine, uint32_t slot, const struct literal *data,
		     GError **err);

/* watch.c */

/* Before an instruction runs: looks again at those inputs that have since been written in place. */
bool watch_inputs(struct machine *machine, const struct instruction *instruction,
		  const struct watch *watch, GError **err);
/* Looks at the outputs of an instruction that has run, and fills in what it finds. */
bool watch_outputs(struct machine *machine, const struct instruction *instruction,
		   struct watch *watch, GError **err);

/* log.c */

void log_instruction(GArray *log, const struct machine *machine, uint32_t next);

/* stack.c */

struct object *object_length(const struct object *object, uint32_t way, GError **err);
struct object *object_slice(const struct object *object, uint32_t way, int64_t round,
			    int64_t rounds, GError **err);
struct object *objects_stack(const GPtrArray *objects, uint32_t way, GError **err);
