/*
 * The state of shape inference, for the files that drive it and for the rules of control flow.
 * The unit of work is a node of the main block, with all that is nested in it or that it calls.
 */
#pragma once

#include "ir/graph/aliases.h"
#include "ir/shapes/fact_table.h"
#include "ir/shapes/input_symbols.h"
#include "ir/shapes/premises.h"
#include "ir/shapes/rule.h"

/* A value in a loop or a function holds what was found the last time its node was inferred. */
struct value_state {
	const struct fact *fact; /* NULL if there is none yet */
	premises_t premises;
	bool from_data;   /* its elements depend on those of the model's inputs, or on chance */
	bool is_trusted;  /* the fact rests on the value's declaration */
	bool is_measured; /* the fact rests on what a run showed */
	bool unreached;   /* it lies in a block that never runs */
};

enum finding_kind {
	FINDING_ERROR,
	FINDING_WARNING,
	FINDING_LOSS,
	FINDING_DEMAND,
};

/* Those of one node of the main block lie side by side. */
struct finding {
	enum finding_kind kind;
	uint32_t top; /* that node's id */
	const struct node *node;
	union {
		struct {
			const char *topic, *text; /* a problem's kind and message */
			enum op op;               /* that failed, which may be one in a function */
		};
		struct {
			enum demand_kind relation;
			dim_t a, b;
			const char *what;
		};
	};
};

/* The state of a node of the main block: one of these, or NODE_FINDINGS + its first finding. */
enum {
	NODE_PENDING,
	NODE_WAITING, /* for its ancestors */
	NODE_DONE,
	NODE_FINDINGS,
};

struct shapes {
	struct graph *graph;
	struct fact_table facts;
	struct premise_table *premises;
	struct input_symbols *symbols; /* NULL until needed */
	struct changes *changes;       /* likewise */
	struct attributes *attributes; /* likewise */
	bool is_for_rewrites, is_torch;
	bool changes_are_stale;     /* by the edits of a sweep, which keep them true */
	bool sizes_are_stale;       /* the user has declared an input anew */
	bool types_are_stale;       /* and, of an exported program, with another type or rank */
	GHashTable *exported_sizes; /* by which stale sizes can be renewed, or NULL */
	bool ignores_measurement;
	GArray *sample_sizes; /* see measured.c; NULL until needed */

	struct value_state *values; /* by id */
	uint32_t *nodes;            /* by id */
	uint32_t n_values, n_nodes;
	GArray *findings;
	GStringChunk *messages; /* equal ones are the same string */
	GPtrArray *stack, *reads;
	struct invocations *recorder;  /* that wants the facts of each call, or NULL */
	struct expansion_order *order; /* that wants the nodes of an expansion, or NULL */

	/* For the node of the main block that is being inferred. */
	const struct node *top;
	uint32_t n_fresh;
	GHashTable
		*fresh_numbers; /* struct symbol -> the count of fresh symbols once it was made */
	struct budget budget;
	GPtrArray *open_calls;                 /* struct function */
	struct arena scratch[MAX_NESTING + 1]; /* by depth */
};

/* A call that is being inferred. */
struct frame {
	const struct node *call;
	const struct frame *outer; /* of the function in which the call is written, or NULL */
	const struct node *site;   /* the model's own node that led here */
};

/* Where and why a node is being inferred. */
struct place {
	const struct frame *frame;
	int depth;
	premises_t premises;
	bool is_trial; /* only the results matter: the facts of nested values will be replaced */
	bool is_unreached; /* it never runs */
};

struct infer {
	struct shapes *shapes;
	const struct node *node;
	struct place place;
	struct arena *scratch;
	const struct fact **inputs; /* NULL for one that is left out */
	const struct fact **outputs;
	const struct fact *changed; /* input 0 once the node has changed it in place; or NULL */
	bool from_data, failed;
	bool rank_varies;          /* from run to run, so no declared rank can be right */
	const struct infer *whole; /* for a node of an expansion: that of the node it is part of */
};

/* shapes.c */

/* For the nodes and values that edits have added. */
void shapes_make_room(struct shapes *shapes);
/* For a walk through the main block: sees that the node is done. False after Ctrl-C. */
bool infer_in_turn(struct shapes *shapes, const struct node *top);
/* For such a node that is done. It gets the same facts, so what follows stays valid. */
void shapes_infer_again(struct shapes *shapes, const struct node *top);

/* infer.c */

/* Infers a node of the main block whose ancestors are done. False after Ctrl-C. */
bool infer_top_node(struct shapes *shapes, const struct node *node);
/* See shapes_try. It leaves the facts of the node's blocks in disorder. */
bool infer_with_inputs(struct shapes *shapes, const struct node *top, const struct frame *frame,
		       const struct node *node, const struct fact *const *inputs,
		       const struct fact **outputs);
/* For a node of the expansion of `cx`'s. It changes `inputs`. False if the rule finds a clash. */
bool infer_piece(struct infer *cx, const struct node *node, const struct fact **inputs,
		 const struct fact **outputs);
/* Works out an input's or a weight's fact if need be. The fact is NULL only for a missing input. */
const struct value_state *value_state(struct shapes *shapes, const struct value *value);
/*
 * Infers a block whose inputs have been given states, and lists the facts of its results in scratch
 * memory. Leaves in `place` the premises that hold once the block has run.
 */
const struct fact **infer_block(struct infer *cx, const struct block *block, struct place *place);
/* Gives the number of nodes and values that it went through. */
int64_t forget_blocks(struct shapes *shapes, const struct node *owner);
/* The same for its blocks and its outputs. */
int64_t forget_values(struct shapes *shapes, const struct node *node);

static inline struct place place_inside(const struct infer *cx)
{
	struct place place = cx->place;

	place.depth++;
	return place;
}

/* Whether the work within it can be more than its own size accounts for. */
static inline bool needs_budget(const struct node *node)
{
	return node->has_blocks || node->op == OP_CALL;
}

/* call.c */

shape_rule infer_call;

/* ir/expansion/expander.c */

shape_rule infer_expanded;

/* invocation.c */

void invocations_record(struct invocations *all, const struct frame *frame);

/* findings.c */

/* The node of the model that answers for this one: itself, or the call that led to it. */
const struct node *infer_site(const struct infer *cx);
void infer_record(struct infer *cx, struct finding finding);
/* A copy that lasts as long as the analysis. */
const char *infer_keep_text(struct infer *cx, const char *text);
/* As infer_fail, for a problem of another kind than "shape". */
bool infer_fail_as(struct infer *cx, const char *topic, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
/* These two look at the findings from `first` on. `kinds` has a bit for each kind to keep. */
void findings_keep(struct shapes *shapes, guint first, unsigned kinds);
bool findings_have_error(const struct shapes *shapes, guint first);
/* The findings of a node of the main block that is done. */
const struct finding *findings_of(const struct shapes *shapes, const struct node *top,
				  size_t *count);

/* Replaces the findings from `first` on by one that says that the node's budget ran out. */
void findings_give_up(struct shapes *shapes, const struct node *top, guint first);
bool was_given_up(const struct shapes *shapes, const struct node *top);

/* outputs.c */

dim_t infer_fresh_size(struct infer *cx, bool from_data);
/* Interns it, with a fresh symbol for each unknown size. */
const struct fact *infer_name_sizes(struct infer *cx, const struct fact *fact, bool from_data);

/* restate.c */

/* Puts plainer formulas in the inputs where the premises decide a min or a max. */
void restate_inputs(struct infer *cx);

/* rule.c */

/* Follows references out from `*frame`, and leaves there the one that writes the attribute. */
const struct attr *attr_in_frame(const struct node *node, const char *name,
				 const struct frame **frame);
/* The same for the node in hand. */
const struct attr *infer_attr_and_frame(const struct infer *cx, const char *name,
					const struct frame **frame);

/* sources.c */

struct input_symbols *shapes_symbols(struct shapes *shapes);
const struct fact *fact_of_input(struct shapes *shapes, const struct value *input);
const struct fact *fact_of_tensor(struct shapes *shapes, const struct tensor *tensor);
/* For a tensor of numbers or bools. False if its data cannot be read. */
bool read_elements(const struct tensor *tensor, struct element *elements);
/* Fills in a kind, a type or a rank that the fact lacks. Unknown sizes are left DIM_UNKNOWN. */
const struct fact *fact_with_declared(struct shapes *shapes, const struct fact *fact,
				      const struct type *type);

/* contradictions.c */

struct contradictions *contradictions_new(struct shapes *shapes, struct problems *problems);
/* Checks what is declared for the node's outputs and in its blocks. Call it in program order. */
void contradictions_check_node(struct contradictions *found, const struct node *node);
void contradictions_check_results(struct contradictions *found, const struct block *block);
/* Adds the counts of repeats to the messages, and frees it. */
void contradictions_finish(struct contradictions *found);
