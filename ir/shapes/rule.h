/*
 * What a shape rule is written with. A rule states what holds for its outputs in every run that
 * succeeds. An output that it does not state is unknown, which is acceptable; wrong never is.
 */
#pragma once

#include "ir/graph/graph.h"
#include "ir/shapes/budget.h"
#include "ir/shapes/fact.h"

#include <inttypes.h>

struct infer;

/* False after infer_fail. The driver has already checked the op table's arity. */
typedef bool shape_rule(struct infer *cx);

/* States nothing, so that the outputs take their declared types. */
shape_rule infer_unknown;

#define OP(id, domain, name, rule, ...) shape_rule rule;
#include "ir/graph/ops/all.def"
#undef OP

/* The node. */

const struct node *infer_node(const struct infer *cx);
int infer_opset(const struct infer *cx);
int infer_input_count(const struct infer *cx);
int infer_output_count(const struct infer *cx);
bool infer_has_input(const struct infer *cx, int index);
bool infer_has_output(const struct infer *cx, int index);

/* Inputs. A shape never holds DIM_UNKNOWN, only symbols; contents may. */

/* fact_unknown for an input that is left out. */
const struct fact *infer_input(const struct infer *cx, int index);
struct dims infer_input_shape(const struct infer *cx, int index);
enum dtype infer_input_dtype(const struct infer *cx, int index);
/*
 * The elements as integers, also of a stored tensor too long for a fact. If only their number is
 * known, each is DIM_UNKNOWN; if not even that, the list is unknown. Whole floats count.
 */
struct dims infer_input_ints(struct infer *cx, int index);
/* The only element, or DIM_UNKNOWN. */
dim_t infer_input_int(struct infer *cx, int index);

/* Attributes. In a function's body these follow references to the caller's. */

/* NULL if it is absent. Use attr_int, attr_float, attr_string and attr_block on the result. */
const struct attr *infer_attr(const struct infer *cx, const char *name);
/* A number that lies in the band of formulas comes back as INT64_MIN. */
int64_t infer_attr_int(const struct infer *cx, const char *name, int64_t fallback);
const char *infer_attr_string(const struct infer *cx, const char *name, const char *fallback);
/* All numbers; an unknown list if it is absent. */
struct dims infer_attr_ints(struct infer *cx, const char *name);

/* Counts work that grows with something other than the node's inputs and outputs. */
void infer_spend(const struct infer *cx, int64_t cost);

/* Scratch memory, which lasts until the rule returns. */

void *infer_alloc(struct infer *cx, size_t size);
/* `count` dimensions, each DIM_UNKNOWN. */
dim_t *infer_new_dims(struct infer *cx, int count);
/* A copy that the rule may change. */
dim_t *infer_copy_dims(struct infer *cx, struct dims dims);
/* Unknown if either is. */
struct dims infer_join_dims(struct infer *cx, struct dims head, struct dims tail);
/* For messages. */
const char *infer_dim_text(struct infer *cx, dim_t dim);
const char *infer_dims_text(struct infer *cx, struct dims dims);

/*
 * Outputs. These return true, copy what they are given and ignore an output that is left out.
 * Each DIM_UNKNOWN in a shape becomes a fresh lost symbol, contents past the limits are dropped,
 * and a negative size or a rank past MAX_RANK fails the node.
 */

bool infer_output(struct infer *cx, int index, const struct fact *fact);
bool infer_output_tensor(struct infer *cx, int index, enum dtype dtype, struct dims shape);
/* Interns a fact, such as a sequence's member. DIM_UNKNOWN stays: it may differ between members. */
const struct fact *infer_intern(struct infer *cx, const struct fact *fact);
/* The fact of a stored tensor, with its contents if they are few and can be read. */
const struct fact *infer_fact_of_tensor(struct infer *cx, const struct tensor *tensor);
/* The fact of a declared type, such as an attribute's. */
const struct fact *infer_fact_of_type(struct infer *cx, const struct type *type);

/* A fresh symbol for a size that the data decides. `max` may be a formula or unknown. */
dim_t infer_data_size(struct infer *cx, int64_t min, dim_t max);
/* The same for a size that input 0 alone decides, so that nodes of one op share it. */
dim_t infer_count_of_input(struct infer *cx, dim_t max);
/*
 * The size to state where element values of this input would have told it: a fresh symbol, which is
 * a data size if those elements come from the model's data and a lost one otherwise.
 */
dim_t infer_size_from(struct infer *cx, int index);
/* Says, for `why`, what kept the rule from knowing more: "the axes are not constant". True. */
bool infer_lose(struct infer *cx, const char *reason);

/*
 * The node can never run. The driver adds the op and its inputs' types and shapes, so the message
 * gives only the cause, with both sides: "the inner dimensions differ: 64 and 32". False.
 */
bool infer_fail(struct infer *cx, const char *format, ...) G_GNUC_PRINTF(2, 3);

/*
 * Demands. Each fails the node and is false if the condition can never hold, and is otherwise true.
 * One that holds for some sizes only is recorded for `constraints`. Unknowns demand nothing.
 * `what` is a literal that names the things compared: "the inner dimensions".
 */

bool infer_demand_equal(struct infer *cx, dim_t a, dim_t b, const char *what);
bool infer_demand_at_most(struct infer *cx, dim_t a, dim_t b, const char *what);
bool infer_demand_multiple(struct infer *cx, dim_t a, dim_t b, const char *what);
/* Demands that `*dim` equal `other`, and leaves in it the more telling of the two. */
bool infer_unify(struct infer *cx, dim_t *dim, dim_t other, const char *what);
/*
 * As dim_proves_le, but also uses what the node and its ancestors demand, and that sizes are not
 * negative.
 */
bool infer_proves_le(struct infer *cx, dim_t a, dim_t b);

/* Checks and computations that many rules share. Each is false after it has failed the node. */

/* Turns a negative axis into its place among `rank`, and refuses one outside. */
bool infer_axis(struct infer *cx, int64_t *axis, int rank);
/* Refuses a known rank outside these bounds. `name` is for the message: "the weight". */
bool demand_rank(struct infer *cx, const struct fact *tensor, int min, int max, const char *name);
/* The same for an input, which is called by its number. */
bool infer_check_rank(struct infer *cx, int index, int min, int max);
/* Refuses two known types that differ, and leaves in `dtype` whichever is known. */
bool unify_dtype(struct infer *cx, enum dtype *dtype, enum dtype other);
/* The same for all inputs in the set. */
bool infer_common_dtype(struct infer *cx, input_set inputs, enum dtype *dtype);
/* NumPy's broadcasting. The result is unknown if either shape is. */
bool infer_broadcast(struct infer *cx, struct dims a, struct dims b, struct dims *result);
/* Demands that `from` broadcast to `to` without changing it. */
bool infer_broadcast_to(struct infer *cx, struct dims from, struct dims to);
