#include "repl/paddle_edit.h"

#include "ir/expansion/definition.h"
#include "ir/graph/error.h"
#include "ir/graph/paddle_nodes.h"
#include "passes/paddle_edits.h"
#include "repl/scalars.h"
#include "repl/typed.h"

#include <inttypes.h>

/* How many inputs stand in the slot, and where the last of them does. */
static uint32_t count_in_slot(const struct node *node, const char *slot, int64_t *index)
{
	uint32_t count = 0;

	*index = -1;
	for (uint32_t i = 0; i < node->n_in; i++) {
		if (!strcmp(node_input_slot(node, i), slot)) {
			*index = i;
			count++;
		}
	}
	return count;
}

bool paddle_edit_takes(const struct rewriter *rw, const char *name)
{
	const struct node *node = rw->at;
	const struct op_definition *definition = node->type->definition;
	uint32_t number;
	int64_t index;

	if (!op_type_is_paddle(node->type))
		return false;
	if (count_in_slot(node, name, &index))
		return true;
	return !node_attr(node, name) &&
	       (!strcmp(name, "op") || parse_input_number(name, &number) ||
		(definition && slot_find(definition_inputs(definition), name)));
}

bool paddle_edit_node(struct rewriter *rw, struct shapes *shapes, const char *name,
		      const char *text, GError **err)
{
	struct node *node = rw->at;
	size_t start = journal_position(rw->graph);
	const char *slot = name;
	uint32_t number;
	int64_t index;

	if (!strcmp(name, "op"))
		return paddle_set_op(rw->graph, node, text, err);
	if (count_in_slot(node, name, &index) > 1)
		return fail(err, "%s of @%u holds several values; name one, as input%" PRId64, name,
			    node->id, index);
	if (index < 0 && parse_input_number(name, &number)) {
		if (number >= node->n_in)
			return fail(err, "@%u %s has no input %u; an empty slot goes by its name",
				    node->id, node->type->name, number);
		index = number;
		slot = node_input_slot(node, index);
	}
	if (index < 0 && !*text)
		return fail(err, "%s of @%u is empty already", name, node->id);
	const struct value *old = index < 0 ? NULL : node->in[index];
	const struct tensor *tensor =
		*text ? typed_tensor(rw, text, old ? shapes_fact(shapes, old) : &fact_unknown, err)
		      : NULL;

	if (*text && !tensor)
		return false;
	paddle_set_slot(rw->graph, node, slot, index,
			tensor ? paddle_add_constant(rw, name, tensor) : NULL);
	if (old && (old->tensor || (old->producer && node_is_paddle_constant(old->producer))))
		rw_remove_orphans(rw, start);
	return true;
}
