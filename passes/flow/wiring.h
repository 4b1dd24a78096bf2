/*
 * The dependences of a PyTorch graph, spelled out. Besides each value there is a vertex for each
 * version of written memory, for each member that is taken from a tuple or a list, and for what a
 * written value holds in the end.
 */
#pragma once

#include "ir/graph/versions.h"
#include "ir/shapes/shapes.h"
#include "passes/flow.h"

typedef uint32_t vertex_t;
#define NO_VERTEX 0

/* How much of its source a wire needs. */
enum wire_kind {
	WIRE_SAME,    /* it is the same object, member by member */
	WIRE_FOLLOWS, /* as much as is needed of the target */
	WIRE_DATA,
	WIRE_ELEMENTS, /* the data for the target's data, and nothing for its shape */
	WIRE_SHAPE,
	WIRE_TYPE,
};

struct wire {
	vertex_t source, target;
	enum wire_kind kind;
	uint32_t next_in, next_out; /* of the same target, and of the same source; 0 ends a list */
};

struct vertex {
	const struct value *value; /* of the model, that it stands for; may be NULL */
	uint32_t first_in, first_out;
	uint32_t first_packed, n_packed; /* the wires from the members of a new tuple or list */
	bool is_final;
	bool varies;      /* from run to run or round to round, whatever it is wired to */
	bool keeps_shape; /* a version that has changed only elements */
};

typedef struct wiring {
	const struct graph *graph;
	struct aliases *aliases;
	struct versions *versions;
	GArray *vertices, *wires; /* entry 0 of each is unused */
	vertex_t *of_value;       /* by id: as it is in the end */
	vertex_t effects;         /* depends on all that a caller can notice besides the outputs */
} Wiring;

struct wiring *wiring_new(const struct graph *graph);
void wiring_free(struct wiring *wiring);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Wiring, wiring_free)

static inline struct vertex *wiring_vertex(const struct wiring *wiring, vertex_t vertex)
{
	return &g_array_index(wiring->vertices, struct vertex, vertex);
}

static inline struct wire *wiring_wire(const struct wiring *wiring, uint32_t wire)
{
	return &g_array_index(wiring->wires, struct wire, wire);
}

/* What flow.h does for a PyTorch graph. A NULL set stands for all values. */

uint8_t *wired_needs(const struct graph *graph, const struct bitset *targets);
struct bitset *wired_alive(const struct graph *graph);
struct bitset *wired_descendants(const struct graph *graph, const struct bitset *sources);
struct bitset *wired_between(const struct graph *graph, const struct bitset *sources,
			     const struct bitset *targets);
enum aspect wired_path(const struct graph *graph, const struct bitset *sources,
		       const struct bitset *targets, GPtrArray *values);
/* The values that are the same in every run. */
struct bitset *wired_constants(const struct graph *graph, struct shapes *shapes);
