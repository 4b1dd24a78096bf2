/*
 * What nndb and a worker agree on. nndb sends a record whose `do` names the request, and the worker
 * answers with a record, which has `error` if it failed. A run is a program for a small machine in
 * the worker, so that a thousand nodes need no thousand messages.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A worker is started with these, and with its output going to a file that nndb reads. */
enum {
	WORKER_SOCKET_FD = 3,
	WORKER_BEACON_FD = 4,
};

/* Shared memory, which still tells where a run was after the worker has died. */
struct beacon {
	volatile uint32_t at; /* the instruction in hand */
};

/* A slot holds one object. The first slots are the program's constants, and then its inputs. */
#define NO_SLOT UINT32_MAX

enum opcode {
	DO_NOTHING,
	DO_RUN,         /* the kernel `argument` */
	DO_MOVE,        /* each input to its output, all at once */
	DO_SNAPSHOT,    /* the same, with a copy that is safe from writes in place */
	DO_JUMP,        /* to `argument` */
	DO_JUMP_UNLESS, /* the input is true */
	DO_ENTER_LOOP,
	/*
	 * The inputs are a count, a condition, either of which may be NO_SLOT, and a zero. Either
	 * it gives the next round's number in the form of that zero, or it leaves the loop for
	 * `argument`.
	 */
	DO_NEXT_ROUND,
	DO_COLLECT, /* adds the input to those that the output has collected */
	/* The `argument` of these three is a way; see below. */
	DO_STACK, /* those collected in input 0 along a new axis; input 1 if there are none */
	DO_LENGTH,
	DO_SLICE,   /* this round's part of input 0, whose length must be input 1 */
	DO_DELIVER, /* halts with the input's data */
};

/* A way through a tensor: along an axis, which may count from the end, forwards or backwards. */
static inline uint32_t way_along(int16_t axis, bool backwards)
{
	return (uint32_t)backwards << 16 | (uint16_t)axis;
}

static inline int way_axis(uint32_t way)
{
	return (int16_t)(way & 0xffff);
}

static inline bool way_is_backwards(uint32_t way)
{
	return way >> 16;
}

enum instruction_flag {
	STARTS_NODE = 1 << 0, /* a run can pause before it */
	GIVES_VIEW = 1 << 1,  /* its outputs hold only its first input's elements, or casts */
	GIVES_BLANK = 1 << 2, /* its outputs are memory that is not initialized */
};

struct instruction {
	uint16_t opcode, flags;
	uint32_t argument;
	/*
	 * In the program's list of slots: its inputs, its outputs, and those to empty afterwards.
	 */
	uint32_t first, n_in, n_out, n_spent;
};

enum halt {
	HALT_END,
	HALT_STEPS,
	HALT_STOP,
	HALT_WATCH,
	HALT_DELIVERY,
};

enum metering {
	METER_NOTHING,
	METER_TIME,   /* in seconds */
	METER_MEMORY, /* in bytes */
};

/* Of one time that an instruction ran; or of all, with the sum of times or the most of bytes. */
struct reading {
	uint32_t at, count;
	double gain;  /* while it ran */
	double level; /* as it ended, above that at the start of the run */
};

enum {
	MAX_READINGS = 1 << 19
};

/* What a watch looks for in a tensor. */
enum alarm {
	ALARM_NAN = 1 << 0,
	ALARM_INF = 1 << 1,
	ALARM_LARGE = 1 << 2, /* a magnitude above the limit, an infinite one too */
};

/*
 * A sketch is an object without its data, as 64-bit words: SKETCH_TAG(kind), then for a tensor the
 * tags of its dtype and its rank and its sizes, and for a container the tag of its count and its
 * items. Sizes are the only words above -2; -1 is one that has varied.
 */
#define SKETCH_TAG(number) (-2 - (int64_t)(number))

/*
 * A log tells what a machine has done, as 64-bit words. For each instruction it has its place, that
 * of the next, and the round of the innermost loop. But for a move, the length and the words of a
 * sketch follow for each output.
 */
enum {
	MAX_LOG_WORDS = 1 << 25
};
