/*
 * How PyTorch's programs lie in the graph, whether they came from TorchScript or torch.export.
 *
 * An op has the domain DOMAIN_TORCH, a name such as aten::add, and its overload, "Tensor" or "".
 * Its arguments are given as in Python. Each ATTR_LITERAL attribute is a named argument, within
 * which a LITERAL_INPUT stands for one of the node's inputs. The inputs before the first such one
 * are the positional arguments. TorchScript passes all by position, and torch.export all by name,
 * with defaults left out. A node has one output for each result in the op's schema.
 *
 * A weight is a param of the main block, named by its module path. There is no `self`.
 *
 * prim::Constant     `value` is the literal. A tensor constant is a param instead.
 * prim::GetAttr      With `path`, it reads a module's attribute, whose stored state is the literal
 *                    `value`; tensors in that are LITERAL_INPUTs. With `name`, it reads input 0.
 * prim::SetAttr      With `path`, it sets that attribute to input 0 for the rest of the run. With
 *                    `name`, it sets that of input 0 to input 1.
 * OP_PRIM_CALL       Owns the callee's body as the block `body`, a copy for each call, whose inputs
 *                    match the node's. `name` is the method or function, and `class` its class.
 *                    Its scope is the callee's. A fork and both ends of a `with` block are calls
 *                    too, and a Future[T] is a T. prim::CallMethod.object, a method that only the
 *                    engine can find, has no body and is an OP_UNKNOWN.
 * OP_PRIM_IF         Blocks `then` and `else`, without inputs. The condition is a bool or a tensor.
 * prim::Loop         (count, condition, carried...) gives (carried...). Its block `body` takes
 *                    (round, carried...) and gives (condition, carried...).
 * OP_CALL            A module that is kept whole. Its weights are among the inputs.
 *
 * `path`, `name` and `class` are ATTR_STRINGs. Every value has a declared type, with at least what
 * torch_type gives it.
 */
#pragma once

#include "ir/graph/graph.h"

/* A property of a node's notes: where in the Python source it comes from, as "FILE:LINE". */
#define NOTE_SOURCE "source"
/* Where that lies in PyTorch itself: the nearest line of the user's code that led there. */
#define NOTE_CALLER "caller"

/* The graph's producer if no part of it was traced. */
#define PRODUCER_SCRIPT "torch.jit.script"

static inline bool graph_is_torch(const struct graph *graph)
{
	return !strcmp(graph->format, "torchscript") || !strcmp(graph->format, "pt2");
}

/* Splits aten::add.Tensor into its name and overload. */
const struct op_type *torch_op_type(struct graph *graph, const char *spelled);

/*
 * The type that an annotation such as "List[Tensor]" stands for. A number is a tensor of rank 0,
 * and a list of numbers one of rank 1, with a spelling that tells them from real tensors. Other
 * lists and tuples are sequences, a dict is a map, and None is an optional without an element.
 */
const struct type *torch_type(struct arena *arena, const char *spelling);

/* c10's numbers for element types; DTYPE_UNKNOWN and -1 where the other side has no such type. */
enum dtype dtype_from_torch(int64_t code);
int dtype_to_torch(enum dtype dtype);

/* The attribute's literal; NULL if there is no such attribute, or it is of another kind. */
const struct literal *node_literal(const struct node *node, const char *name);
/* How many of the node's inputs are positional arguments. */
uint32_t torch_positional_count(const struct node *node);
/*
 * The argument at this place in the op's schema, which gives it this name. A positional one comes
 * as a LITERAL_INPUT. False if it is left out, and so has its default.
 */
bool torch_argument(const struct node *node, uint32_t place, const char *name,
		    struct literal *argument);
/*
 * The literal of the prim::Constant that gives the value, also through calls; otherwise NULL.
 * A list is NULL too, as something may append to it.
 */
const struct literal *torch_constant(const struct value *value);
/* Whether it is an op with dropout, which its arguments may turn on. */
bool torch_may_drop_out(const struct node *node);
