/*
 * The arguments of PyTorch's ops, whether they are inputs, literals or lists that mix both.
 *
 * As facts, a Python number is a tensor of rank 0 and a list of numbers one of rank 1. Other lists
 * and tuples are sequences, and None is an optional of length 0.
 */
#pragma once

#include "ir/graph/torch.h"
#include "ir/shapes/rules/contents.h"

struct argument {
	/*
	 * Never NULL. One that is left out is None; an optional that is surely there is unwrapped.
	 */
	const struct fact *fact;
	/* The literal, also where a prim::Constant gives it; otherwise NULL. It may hold inputs. */
	const struct literal *literal;
	int input;      /* which of the node's inputs it is, or -1 */
	bool is_tensor; /* a real one, and no number or list of numbers */
};

/* By its place and name in the schema. Where ops or overloads differ, give "self|input". */
struct argument argument_at(struct infer *cx, int place, const char *names);
/* Any literal of this node, or an item of one. */
struct argument argument_of_literal(struct infer *cx, const struct literal *literal);
struct argument argument_of_input(struct infer *cx, int index);

/* Of an optional that may or may not be there, neither holds. */
bool argument_is_none(struct argument argument);
bool argument_is_given(struct argument argument);

/* Each takes the fallback for None, and for an argument that is left out. */

/* DIM_UNKNOWN if it cannot be told. */
dim_t argument_int(struct argument argument, dim_t fallback);
/* 1, 0 or DIM_UNKNOWN. */
dim_t argument_bool(struct argument argument, bool fallback);
/* The only element of a number or a tensor; it may be unknown. */
struct element argument_element(struct argument argument, struct element fallback);
/* A single number counts as a list of one. Entries may be unknown, and so may their number. */
struct dims argument_ints(struct infer *cx, struct argument argument, struct dims fallback);
/* DTYPE_UNKNOWN if it cannot be told. */
enum dtype argument_dtype(struct argument argument, enum dtype fallback);
/* NULL if it cannot be told. */
const char *argument_string(struct argument argument, const char *fallback);

/* The type and shape of a tensor or a number; unknown for anything else. */
enum dtype argument_tensor_dtype(struct argument argument);
static inline struct dims argument_shape(struct argument argument)
{
	return argument.fact->shape;
}

/* Those of a list or a tuple, as they are: a member may be None. */
struct facts argument_members(struct infer *cx, struct argument argument);
/* The input that keeps its elements from being known, or -1. */
int argument_source(const struct infer *cx, struct argument argument);
/* A fresh symbol for a size that the argument's elements decide; see infer_size_from. */
dim_t argument_size_from(struct infer *cx, struct argument argument);

/* As "dim_IntList" or "". */
bool torch_overload_is(const struct infer *cx, const char *overload);

/* No argument is a real tensor, nor is the result: aten::add of two ints, or of two lists. */
bool torch_works_on_python_values(struct infer *cx);
/* The rule for those. */
shape_rule infer_torch_python_op;
