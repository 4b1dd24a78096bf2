/*
 * One SSA graph for every format. The graph's arena owns everything here; everyone else borrows.
 * Readers make a graph through build.h, and from then on it changes only through journal.h.
 */
#pragma once

#include "ir/graph/attr.h"
#include "ir/graph/op.h"

enum value_kind {
	VALUE_UNDEFINED, /* a dangling name: it is read, but nothing defines it */
	VALUE_INPUT,     /* of the model, or of a nested block */
	VALUE_PARAM,     /* a stored tensor, even one that the file also lists as an input */
	VALUE_RESULT,
	VALUE_DETACHED, /* removed by an edit, or not yet placed */
};

struct value {
	const char *name;
	struct node *producer; /* NULL unless it is a result */
	struct use *uses;
	struct block *block; /* where it is defined */
	const struct tensor *tensor;
	const struct declaration *declared; /* may be NULL */
	uint32_t id;
	uint8_t kind;   /* enum value_kind */
	bool redefines; /* the file defines this name twice in one block, and this is the second */
	bool listed;    /* it is among its block's params */
};

struct declaration {
	const struct type *type; /* may be NULL */
	const struct notes *notes;
	bool by_user;   /* set with `input`, so the file's other declared sizes may be stale */
	uint32_t place; /* in the file's list of declared values, from 1; or 0 */
};

/* A declaration that says nothing new: it repeats one, or names no value of its block. */
struct spare_declaration {
	const char *name;
	const struct value *value; /* may be NULL */
	const struct declaration *declared;
};

/* One input slot of a node. A value's uses are in no particular order. */
struct use {
	struct node *node;
	struct use *next, **link;
};

struct slot_names {
	uint32_t count;
	const char *const *at;
};

/* Paddle's names for the places of a node's inputs and outputs. */
struct op_slots {
	struct slot_names inputs, outputs;
};

/* An op as the model spells it; equal ones are the same object. */
struct op_type {
	const char *domain, *name, *overload;
	enum op op;
	int opset; /* the imported version of the domain, or 0 if it is not imported */
	struct function *function;
	uint32_t writes; /* a bit for each argument of a PyTorch op that it changes in place */
	const char *arguments; /* their names, as "self dim", if TorchScript has told us; or NULL */
	const struct op_slots *slots;           /* of a Paddle op; otherwise NULL */
	const struct op_definition *definition; /* of an OP_EXPANDED, as are the traits */
	const struct op_traits *traits;
};

struct node {
	uint32_t id;
	uint16_t op; /* enum op */
	bool has_blocks;
	bool in_cycle;
	uint32_t n_in, n_out, n_attrs;
	bool attached;            /* false once an edit removes it */
	struct value **in, **out; /* NULL marks an optional one that is left out */
	struct use *uses;         /* one for each input */
	const struct attr *attrs;
	const struct op_type *type;
	const char *name; /* "" if it has none */
	struct block *block;
	struct node *prev, *next;
	const struct scope *scope; /* NULL at the top */
	const struct notes *notes;
};

/* Nodes in topological order, but for those of a cycle. */
struct block {
	const char *name;
	struct node *owner;        /* NULL for the main block and a function's body */
	struct function *function; /* that it is part of, at any depth; or NULL */
	struct node *first, *last;
	struct value **inputs; /* as the file lists them, so some may be params */
	uint32_t n_inputs;
	struct value **params; /* in the file's order; skip those that are params no longer */
	uint32_t n_params, params_room;
	struct node ret; /* an OP_RETURN whose inputs are the block's results */
	const struct declaration *const *result_declared; /* one for each result; may hold NULLs */
	const struct spare_declaration *spare;
	uint32_t n_spare;
	const struct notes *notes;
};

struct opset {
	const char *domain;
	int64_t version;
	const struct notes *notes;
};

struct function {
	const char *domain, *name, *overload;
	struct block *body;
	const struct attr *attrs; /* of kind ATTR_NONE where there is no default */
	uint32_t n_attrs;
	const struct opset *opsets;
	uint32_t n_opsets;
	bool removed; /* by an edit */
};

/* A module of the source program, such as encoder.layer.0. */
struct scope {
	const char *path;
	const char *name; /* the last part of the path */
	const struct scope *parent;
	uint32_t id, depth; /* a top-level scope has depth 1 */
};

/* A size that the user has given to an input symbol. */
struct binding {
	const char *symbol;
	int64_t size;
};

typedef struct graph {
	struct arena arena;
	const char *format; /* "onnx", "torchscript", "pt2", "paddle" or "paddle-pir" */
	const char *producer, *producer_version;
	int64_t format_version;
	const struct opset *opsets;
	uint32_t n_opsets;
	const struct notes *notes;

	struct block *main;
	GPtrArray *nodes, *values, *scopes; /* by id; detached ones and functions' too */
	uint64_t n_live_nodes;
	GPtrArray *functions;
	GPtrArray *buffers; /* the data of large tensors that rewrites have made */
	GPtrArray *files;   /* struct data_file: the model's own, then those of its weights */
	const struct binding *bindings;
	uint32_t n_bindings;
	const struct measurement *measurement; /* may be NULL */

	struct journal *journal;
	GHashTable *op_types, *scopes_by_path;
} Graph;

void graph_free(struct graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Graph, graph_free)

static inline struct node *graph_node(const struct graph *graph, uint32_t id)
{
	return graph->nodes->pdata[id];
}

static inline struct value *graph_value(const struct graph *graph, uint32_t id)
{
	return graph->values->pdata[id];
}

/* A walk through a large graph mostly waits for memory, so it asks for later nodes early. */
static inline void prefetch_after(const struct graph *graph, const struct node *node)
{
	enum {
		AHEAD = 12,
		LINES = 4,
		LINE = 64
	};

	if ((size_t)node->id + AHEAD >= graph->nodes->len)
		return;
	/* Its inputs and outputs usually lie right behind it. */
	for (int i = 0; i < LINES; i++)
		__builtin_prefetch((const char *)graph_node(graph, node->id + AHEAD) + i * LINE);
}

/* 0 if the model does not import the domain. */
int graph_opset(const struct graph *graph, const char *domain);
int opset_version(const struct opset *opsets, uint32_t count, const char *domain);

#define for_each_node(each, block) for (struct node *each = (block)->first; each; each = each->next)
#define for_each_use(each, value) for (struct use *each = (value)->uses; each; each = each->next)

/* The model's nodes in program order: each is followed by those of its blocks. */
struct node *node_following(const struct node *node);
#define for_each_graph_node(each, graph)                                                           \
	for (struct node *each = (graph)->main->first; each; each = node_following(each))

/* Whether some node of the model has this op. */
bool graph_has_op(const struct graph *graph, enum op op);
/* The model's values in program order, with those of nested blocks. Free the array. */
GPtrArray *graph_list_values(const struct graph *graph);

static inline uint32_t use_index(const struct use *use)
{
	return use - use->node->uses;
}

static inline const struct op_traits *node_traits(const struct node *node)
{
	return node->op == OP_EXPANDED ? node->type->traits : &op_table[node->op];
}

/* NULL for an input or output that the node does not have. */
static inline struct value *node_input(const struct node *node, uint32_t index)
{
	return index < node->n_in ? node->in[index] : NULL;
}

static inline struct value *node_output(const struct node *node, uint32_t index)
{
	return index < node->n_out ? node->out[index] : NULL;
}

/* Whether none of these inputs or outputs is left out. */
bool values_all_given(struct value *const *values, uint32_t count);

/* These hold for ONNX's ops and for PyTorch's. */
static inline bool node_is_if(const struct node *node)
{
	return node->op == OP_IF || node->op == OP_PRIM_IF;
}

static inline bool node_is_loop(const struct node *node)
{
	return node->op == OP_LOOP || node->op == OP_PRIM_LOOP;
}

const struct attr *attrs_find(const struct attr *attrs, uint32_t count, const char *name);

static inline const struct attr *node_attr(const struct node *node, const char *name)
{
	return attrs_find(node->attrs, node->n_attrs, name);
}

/* These take NULL, and give the fallback unless the attribute is one item of their kind. */
int64_t attr_int(const struct attr *attr, int64_t fallback);
double attr_float(const struct attr *attr, double fallback);
const char *attr_string(const struct attr *attr, const char *fallback);
struct block *attr_block(const struct attr *attr);

/* The node's blocks in the order of its attributes; NULL past the last. */
struct block *node_block(const struct node *node, uint32_t index);
/* The inputs that its owner feeds. Up to ONNX's IR version 3, its weights follow those. */
uint32_t block_n_arguments(const struct block *block);
/* The node itself or the one around it that stands directly in `block`; NULL if there is none. */
struct node *node_within(const struct node *node, const struct block *block);
/* Whether it is part of the model now: neither removed nor in a function's body. */
bool node_is_live(const struct node *node);
/* Whether two runs on the same inputs can differ; blocks and called functions count. */
bool node_is_random(const struct node *node);

bool value_is_live(const struct value *value);
/* One that the user feeds: not a weight, and not a nested block's. */
bool value_is_model_input(const struct value *value);
bool value_is_model_output(const struct value *value);
/* The stored tensor of a param, or of a Constant node that holds one; otherwise NULL. */
const struct tensor *value_constant(const struct value *value);

static inline const struct type *value_declared_type(const struct value *value)
{
	return value->declared ? value->declared->type : NULL;
}

/* The name of its type if that is one of Python's own, such as int; otherwise NULL. Takes NULL. */
static inline const char *value_spelling(const struct value *value)
{
	return value && value_declared_type(value) ? value_declared_type(value)->spelling : NULL;
}

/* As TorchScript would annotate it. Takes NULL. */
static inline const char *value_annotation(const struct value *value)
{
	return value_spelling(value) ? value_spelling(value) : "Tensor";
}

/* Whether `scope` is `outer` or lies inside it. A NULL `outer` is the whole model. */
bool scope_is_within(const struct scope *scope, const struct scope *outer);
/*
 * Appends the dotted path of a name such as /layer1/layer1.0/conv2/Conv, up to the slash at `end`.
 * PyTorch repeats a container's name in each of its children, and we say it once: layer1.0.conv2.
 */
void scope_path_from_name(GString *path, const char *name, const char *end);
