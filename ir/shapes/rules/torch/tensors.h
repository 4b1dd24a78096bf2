/*
 * What the rules of PyTorch's ops on tensors share. A check is false after it has failed the node.
 */
#pragma once

#include "ir/shapes/rules/layer.h"
#include "ir/shapes/rules/operands.h"
#include "ir/shapes/rules/torch/arguments.h"

#define SELF "self|input"
/* For an argument that this overload lacks. */
#define NO_PLACE INT32_MAX

/* Arguments by place and name, as in arguments.h. */

/* Always a tensor's fact, though maybe one that says nothing else. */
const struct fact *as_tensor(const struct fact *fact);

static inline const struct fact *tensor_at(struct infer *cx, int place, const char *names)
{
	return as_tensor(argument_at(cx, place, names).fact);
}

static inline dim_t int_at(struct infer *cx, int place, const char *names, dim_t fallback)
{
	return argument_int(argument_at(cx, place, names), fallback);
}

static inline dim_t bool_at(struct infer *cx, int place, const char *names, bool fallback)
{
	return argument_bool(argument_at(cx, place, names), fallback);
}

/* Empty for None. */
static inline struct dims ints_at(struct infer *cx, int place, const char *names)
{
	return argument_ints(cx, argument_at(cx, place, names), DIMS_SCALAR);
}

static inline enum dtype dtype_at(struct infer *cx, int place, enum dtype fallback)
{
	return argument_dtype(argument_at(cx, place, "dtype"), fallback);
}

/* These two give a fresh symbol for a size that is not known. */
dim_t size_at(struct infer *cx, int place, const char *names);
struct dims sizes_at(struct infer *cx, int place, const char *names);
/* An entry for each of `count` axes: one number serves them all, and so does the fallback. */
bool per_axis_at(struct infer *cx, int place, const char *names, int count, dim_t fallback,
		 struct dims *list);
/* The members of a list of tensors. */
struct facts tensors_at(struct infer *cx, int place, const char *names);

static inline enum op torch_op(const struct infer *cx)
{
	return infer_node(cx)->op;
}

static inline bool torch_in_place(const struct infer *cx)
{
	const char *name = infer_node(cx)->type->name;

	return torch_name_is_in_place(name) || g_str_has_prefix(name, "aten::__i");
}

/* Axes. */

/* Whether the shape's rank and the axis are both known, so that torch_axis can check it. */
static inline bool can_place(struct dims shape, dim_t axis)
{
	return dims_known(shape) && dim_is_const(axis);
}

/* As infer_axis, but a tensor of rank 0 takes the axes of one of rank 1. */
static inline bool torch_axis(struct infer *cx, dim_t *axis, int rank)
{
	return infer_axis(cx, axis, MAX(rank, 1));
}

/* Nothing but unknown sizes; not even that for a negative rank. */
struct dims shape_of_rank(struct infer *cx, int rank);

/* Demands. */
/* Demands that one axis have this size, and puts it in the shape if that does not know its own. */
bool unify_size(struct infer *cx, struct dims *shape, int axis, dim_t size, const char *what);

/* Outputs. */

bool output_fact(struct infer *cx, struct fact fact);
/* The type and shape, but not the elements. */
bool output_like(struct infer *cx, int index, const struct fact *tensor);
/* For a rule that cannot place its axes: the tensor's type, and its rank with this change. */
bool output_without_axes(struct infer *cx, const struct fact *tensor, int rank_change);
/* The same if even the rank depends on them. */
bool output_without_rank(struct infer *cx, const struct fact *tensor);
bool output_list(struct infer *cx, const struct fact *members, int count);
/* A list of which only what holds for every member is known. */
bool output_uniform_list(struct infer *cx, struct fact member, dim_t length);
