/*
 * Facts where things change in place. A value's own fact is the one it was made with, less the
 * contents of a tensor that is ever written. Each write that changes a shape or a container's
 * members leaves a fact too, and a later reader gets that one.
 *
 * For a graph that is not PyTorch's, these change nothing.
 */
#pragma once

#include "ir/shapes/analysis.h"

void changes_free(struct changes *changes);
/* Whether facts flow along more than edges, so that nodes must be inferred in their order. */
bool changes_need_order(struct shapes *shapes);

/* What holds of a stored or a new value for as long as no write changes its shape. */
const struct fact *changes_settle(struct shapes *shapes, const struct value *value,
				  const struct fact *fact);
/* What holds of the value wherever it is read. */
const struct fact *changes_throughout(struct shapes *shapes, const struct value *value,
				      const struct fact *fact);
/* What holds of an input of the node or the block's `ret`, given the input's own fact. */
const struct fact *changes_read(struct infer *cx, const struct node *reader, uint32_t input,
				const struct fact *fact);

/* Before a node's rule, and after that of a node without blocks. */
void changes_forget(struct infer *cx);
void changes_note(struct infer *cx);
/* For an If, once its branches are inferred. */
void changes_join(struct infer *cx, bool counts_then, bool counts_else);

/* What a loop changes in place goes from round to round, like the values that it carries. */
int changes_count_carried(struct infer *cx);
/* As the loop finds it, or as a round leaves it. */
const struct fact *changes_carried(struct infer *cx, int index, bool after_round);
void changes_begin_round(struct infer *cx, int index, const struct fact *fact);
void changes_end_loop(struct infer *cx, int index, const struct fact *fact);

/* The value that first stood for the very same object. */
const struct value *value_original(const struct value *value);

/* Whether nothing changes what the attribute holds, but to fill it before this node sets it. */
bool changes_end_before(struct shapes *shapes, const struct node *setter);
