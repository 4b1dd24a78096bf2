/* How nodes, values and attributes are spelled, in text and in JSON. Free the strings. */
#pragma once

#include "ir/shapes/shapes.h"
#include "views/out.h"

/* Its name or, if it has none, that of its first output; borrowed. */
const char *node_title(const struct node *node);
/* @7 Conv */
void print_node_tag(struct out *out, const struct node *node);
/* An aten::add that is called add, or layer1/add. */
bool node_is_named_for_op(const struct node *node);
/* "input", "parameter", "result" and so on; a literal. */
const char *value_role(const struct value *value);
/* The name of the attribute that holds a nested block; borrowed. */
const char *block_role(const struct block *block);
void append_tensor_type(GString *text, const struct tensor *tensor);
/* With its dimensions spelled as they are declared. */
void append_declared_type(GString *text, const struct type *type);
/* float32[batch, 3], followed by the contents if some are known: int64[2] = [batch, -1] */
char *fact_text(const struct fact *fact);
/* The same, but Python's own types go by their names: int = batch, List[Tensor], str */
char *value_text(struct shapes *shapes, const struct value *value);
/* Its name, or if that is wider than `room` an id and the end, which other layers' names share. */
char *value_label(const struct value *value, int room);
/* The value alone, cut short if it is long: [1, 1], "same", float32[64, 3] */
char *attr_text(const struct node *node, const struct attr *attr);
/* Paddle writes every attribute, and most are off, empty or as they nearly always are. */
bool attr_is_usual_in_paddle(const struct node *node, const struct attr *attr);

/* A number, a formula or null. */
json_t *dim_json(dim_t dim);
json_t *element_json(struct element element);
/* A VALUE. `shapes` is a struct shapes, so that this suits out_json_list. */
json_t *value_json(const void *value, void *shapes);
json_t *values_json(struct value *const *values, size_t count, struct shapes *shapes);
/* With id, name, op, scope, inputs and outputs. */
json_t *node_json(const void *node_item, void *unused);
json_t *node_ids_json(const GPtrArray *nodes);
/* An optional value that is left out is "". */
json_t *names_json(struct value *const *values, size_t count);
json_t *attr_json(const struct node *node, const struct attr *attr);

#define VALUES_OF(array) (struct value *const *)(array)->pdata, (array)->len
