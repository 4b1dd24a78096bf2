/* Reading and making the facts of Python's own values. */
#pragma once

#include "ir/shapes/rules/element.h"
#include "ir/shapes/rules/torch/arguments.h"

/* The argument at this place, for ops whose arguments have no names to go by and no defaults. */
struct argument python_operand(struct infer *cx, uint32_t place);
uint32_t python_operand_count(const struct infer *cx);
/* The op's name without its namespace. */
const char *python_op_name(const struct infer *cx);

bool python_output_int(struct infer *cx, dim_t number);
/* `truth` is 1, 0, a formula that comes to one of them, or unknown. */
bool python_output_bool(struct infer *cx, dim_t truth);
/* Likewise: whether two numbers, strings, or lists of them are equal. */
dim_t python_equal(struct infer *cx, const struct fact *a, const struct fact *b);

/* A list or a tuple, be its fact a sequence or a tensor of rank 1. */
struct list {
	dim_t length;              /* may be unknown */
	const struct fact *member; /* what holds for each */
	const struct fact **items; /* NULL, or a copy that the rule may change */
};

struct list list_of_fact(struct infer *cx, const struct fact *fact);
struct list list_of_items(struct infer *cx, const struct fact **items, dim_t count);
struct list list_concatenate(struct infer *cx, struct list head, struct list tail);
/* Its fact, as that of a value with the declared type of `like`. */
const struct fact *list_fact(struct infer *cx, struct list list, const struct value *like);
bool list_output(struct infer *cx, struct list list);

/* aten::add, aten::mul and aten::slice on lists. */
shape_rule infer_list_op;
/* The ops that lists share with dicts, where input 0 is a dict. */
shape_rule infer_dict_item, infer_dict_change;

/* Demands what it takes for a bool to be so, as far as that is a condition on sizes. */
bool demand_truth(struct infer *cx, const struct value *condition, bool truth);
