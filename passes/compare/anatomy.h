/* A graph as pairing sees it, whatever its format: steps that read data and weights. */
#pragma once

#include "ir/shapes/shapes.h"

struct values {
	uint32_t count;
	const struct value **at;
};

struct step {
	const struct node *node;
	const char *kind;      /* interned, and the same for Gemm, aten::linear and matmul_v2 */
	struct values reads;   /* all whose elements it reads, seen through calls and lists */
	struct values data;    /* those of them that hold data of the model's inputs */
	struct values weights; /* the stored tensors behind the others */
	uint32_t depth;        /* the most layers on a path from an input to it */
	bool is_layer;         /* a product, a convolution, a norm or a table, with its weight */
	bool passes_on;        /* its first input, at most rounded or quantized */
	bool is_taken;         /* by pairing */
};

struct role {
	const struct value *source; /* what it is another name for, as a call's result; or itself */
	const struct value *base;   /* the same, also through steps that pass it on */
	const struct value *weight; /* the stored tensor that it is, in any order or type */
	struct step *step;          /* that computes it, or NULL */
	GSList *readers;            /* of a base: the other steps that read its data, in order */
	GSList *rounded;            /* of a base: the casts and dequantized copies of it */
	enum dtype precision;       /* the coarsest type that it has been through */
	bool holds_data, is_output;
	bool leaves; /* of a base: it is an output, or is passed on to one */
};

typedef struct anatomy {
	struct arena arena;
	const struct graph *graph;
	struct shapes *shapes;
	GPtrArray *steps;   /* in program order, with those of calls and branches; a loop is one */
	GPtrArray *outputs; /* values, with tuples, lists and dicts taken apart */
	struct role *roles; /* by value id */
} Anatomy;

struct anatomy *anatomy_new(const struct graph *graph, struct shapes *shapes);
void anatomy_free(struct anatomy *anatomy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Anatomy, anatomy_free)

static inline struct role *role_of(const struct anatomy *anatomy, const struct value *value)
{
	return &anatomy->roles[value->id];
}

static inline const struct value *base_of(const struct anatomy *anatomy, const struct value *value)
{
	return role_of(anatomy, value)->base;
}

/* kinds.c */

const char *node_kind(const struct node *node);
