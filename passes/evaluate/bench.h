/*
 * Evaluates nodes of the model whose inputs are constants, or results of other such nodes. It holds
 * what it has read and computed for a while, since several nodes may need one large tensor.
 */
#pragma once

#include "passes/evaluate/evaluate.h"
#include "passes/rewriter.h"

struct bench *bench_new(struct rewriter *rw);
void bench_free(struct bench *bench);

/* Whether the op needs the elements of this input, and not just its type or shape. */
bool node_reads_elements(const struct node *node, uint32_t index);
/* The bytes that its outputs take at most; negative if they are not known or cannot be computed. */
int64_t bench_output_bytes(struct bench *bench, const struct node *node);

/* Lets later nodes read the node's outputs, which are computed only if one of them is evaluated. */
void bench_defer(struct bench *bench, const struct node *node);
bool bench_is_deferred(const struct bench *bench, const struct node *node);
/* False if that fails, or takes too many deferred nodes, or more than `room` bytes for them. */
bool bench_evaluate(struct bench *bench, const struct node *node, int64_t room);
/* An output of the node that was evaluated last. */
const struct array *bench_result(const struct bench *bench, const struct value *value);
