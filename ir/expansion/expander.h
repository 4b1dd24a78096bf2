/*
 * What an expansion is written with. It makes the ONNX nodes, at EXPANSION_OPSET, that compute one
 * Paddle node. Each is inferred as it is made, so the expansion may go by the facts of any value;
 * nodes that no output needs are dropped. No node may own a block.
 *
 * Once it has failed, every function does nothing and gives a harmless result: rank 0, an empty
 * list, a value of which nothing is known. So it needs to check only before it indexes or divides.
 * Wherever a slot or an attribute is named, "a|b" takes the first of those that is there.
 */
#pragma once

#include "ir/expansion/definition.h"
#include "ir/graph/bounds.h"
#include "ir/graph/lists.h"
#include "ir/shapes/fact.h"

#include <inttypes.h>

struct ints {
	int count;
	int64_t *at; /* a copy, which the expansion may change */
};

struct reals {
	int count;
	double *at;
};

#define INTS(...) LIST_OF(ints, int64_t, __VA_ARGS__)

/* The node can never run. The message gives only the cause, as that of infer_fail does. */
void ex_fail(struct expander *ex, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The node may be right, but cannot be expanded: "the axis is not constant". */
void ex_give_up(struct expander *ex, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool ex_has_failed(const struct expander *ex);
/* Zeroed memory that lasts as long as the nodes. */
void *ex_alloc(struct expander *ex, size_t size);
struct ints ex_new_ints(struct expander *ex, int count);

/* The node. Slots that its definition requires have been checked. */

const struct node *ex_source(const struct expander *ex);
bool ex_is_pir(const struct expander *ex);
/* The major version of the Paddle that wrote a ProgramDesc; 0 if it does not say. */
int64_t ex_exporter(const struct expander *ex);
enum op ex_row_op(const struct expander *ex);
/* NULL if the slot is empty. */
struct value *ex_input(struct expander *ex, const char *slot);
struct value_list ex_inputs(struct expander *ex, const char *slot);
/* The value of the graph that an input stands for; NULL for NULL. */
const struct value *ex_original(const struct value *input);
int ex_output_count(const struct expander *ex, const char *slot);
/* These ignore an output that the node does not have. */
void ex_output(struct expander *ex, const char *slot, struct value *value);
void ex_output_at(struct expander *ex, const char *slot, int index, struct value *value);

/* Its attributes, of whatever kind they are stored as. Bools are integers. */

bool ex_has_attr(const struct expander *ex, const char *name);
int64_t ex_attr_int(struct expander *ex, const char *name, int64_t fallback);
double ex_attr_real(struct expander *ex, const char *name, double fallback);
const char *ex_attr_text(struct expander *ex, const char *name, const char *fallback);
/* Empty if it is absent. One number is a list of one. */
struct ints ex_attr_ints(struct expander *ex, const char *name);
struct reals ex_attr_reals(struct expander *ex, const char *name);
/* Paddle's number or PIR's name. The fallback also stands for -1 and "Undefined". */
enum dtype ex_attr_dtype(struct expander *ex, const char *name, enum dtype fallback);

/* What is known of a value. Those that take `ex` give up if they cannot tell. */

const struct fact *ex_fact(const struct value *value);
int ex_rank(struct expander *ex, const struct value *value);
enum dtype ex_dtype(struct expander *ex, const struct value *value);
/* Turns a negative axis into its place among `rank`, and fails on one outside. */
int ex_axis(struct expander *ex, int64_t axis, int rank);
/* The size of an axis, which must be a number. A negative axis counts from the end. */
int64_t ex_size(struct expander *ex, const struct value *value, int axis);
/* Of those that follow from the model's inputs. `constraints` shows it, with `what`. */
void ex_assume_open_sizes_exceed_one(struct expander *ex, const struct value *value,
				     const char *what);
/* Whether every element is known to be a plain number. */
bool ex_is_known(const struct value *value);
/* `what` names it in the message: "the axes". */
struct ints ex_known_ints(struct expander *ex, const struct value *value, const char *what);
int64_t ex_known_int(struct expander *ex, const struct value *value, const char *what);
double ex_known_real(struct expander *ex, const struct value *value, const char *what);

/* Constants. */

/* `data` is copied. */
struct value *ex_tensor(struct expander *ex, enum dtype dtype, struct ints shape, const void *data);
/* A vector of int64. */
struct value *ex_vector(struct expander *ex, struct ints numbers);
/* Scalars of any type of number, or bool. */
struct value *ex_real(struct expander *ex, enum dtype dtype, double number);
struct value *ex_int(struct expander *ex, enum dtype dtype, int64_t number);

/* Nodes. An input that is NULL is left out. */

struct attr ex_int_attr(struct expander *ex, const char *name, int64_t number);
struct attr ex_ints_attr(struct expander *ex, const char *name, struct ints numbers);
struct attr ex_real_attr(struct expander *ex, const char *name, double number);
struct attr ex_text_attr(struct expander *ex, const char *name, const char *text);
struct attr ex_tensor_attr(struct expander *ex, const char *name, const struct value *constant);

#define NO_ATTRS ((struct attr_list){ 0 })

/* Gives the outputs. The lists are copied, but not what an attribute points to. */
struct value **ex_node_with(struct expander *ex, enum op op, struct value_list inputs,
			    struct attr_list attrs, int n_outputs);
struct value *ex_node(struct expander *ex, enum op op, struct value_list inputs,
		      struct attr_list attrs);
/* For a node with one output and no attributes: EX(ex, OP_ADD, a, b). */
#define EX(ex, op, ...) ex_node(ex, op, VALUES(__VA_ARGS__), NO_ATTRS)

/* idioms.c: these make no node where none is needed. */

struct value *ex_cast(struct expander *ex, struct value *value, enum dtype dtype);
struct value *ex_transpose(struct expander *ex, struct value *value, struct ints order);
struct value *ex_unsqueeze(struct expander *ex, struct value *value, struct ints axes);
struct value *ex_squeeze(struct expander *ex, struct value *value, struct ints axes);
struct value *ex_concat(struct expander *ex, struct value_list values, int64_t axis);
/* The sizes of the axes from `from` up to `to`, as a vector. */
struct value *ex_shape(struct expander *ex, struct value *value, int from, int to);
/* A value with one element, of any rank, as a scalar of this type. */
struct value *ex_as_scalar(struct expander *ex, struct value *value, enum dtype dtype);

/*
 * Paddle passes many arguments as tensors or else as an attribute. These take the slots, which may
 * hold a list of single numbers, before the attribute. Either name may be NULL.
 */

/* A vector of int64; NULL if there is neither. */
struct value *ex_vector_argument(struct expander *ex, const char *slot, const char *attr);
/* The same where ONNX has an attribute, so that it must be known. Empty if there is neither. */
struct ints ex_ints_argument(struct expander *ex, const char *slot, const char *attr);
int64_t ex_int_argument(struct expander *ex, const char *slot, const char *attr, int64_t fallback);
struct value *ex_scalar_argument(struct expander *ex, const char *slot, const char *attr,
				 enum dtype dtype, double fallback);
