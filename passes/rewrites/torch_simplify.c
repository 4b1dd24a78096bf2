#include "passes/rewrites/torch_simplify.h"

#include "ir/graph/aliases.h"
#include "ir/graph/group.h"
#include "passes/inline.h"

static bool is_written(struct rewriter *rw, const struct value *value)
{
	return aliases_is_written(shapes_aliases(rw->shapes), value);
}

static bool literal_of_element(enum dtype dtype, struct element element, struct literal *literal)
{
	if (dtype == DTYPE_FLOAT64)
		*literal = literal_float(element_to_real(element));
	else
		*literal =
			dtype == DTYPE_BOOL ? literal_bool(element.dim) : literal_int(element.dim);
	return dtype == DTYPE_FLOAT64 || dtype == DTYPE_BOOL || dtype == DTYPE_INT64;
}

static bool known_literal(struct rewriter *rw, const struct value *value, struct arena *scratch,
			  struct literal *literal)
{
	const struct type *type = value_declared_type(value);

	if (!type || !type->spelling || is_written(rw, value))
		return false;
	const struct fact *fact = rw_fact(rw, value);

	*literal = literal_string(fact->text);
	if (fact->text || (fact->kind == TYPE_OPTIONAL && fact->length == 0))
		return fact->text ? !strcmp(type->spelling, "str") : type->kind == TYPE_OPTIONAL;
	if (type->kind != TYPE_TENSOR || !fact_is_constant(fact) || fact->shape.count != type->rank)
		return false;
	if (!type->rank)
		return literal_of_element(fact->dtype, fact->contents[0], literal);
	struct literal *items = arena_new(scratch, struct literal, fact->n_contents + 1);

	*literal = literal_items(LITERAL_LIST, items, fact->n_contents);
	for (int i = 0; i < fact->n_contents; i++)
		if (!literal_of_element(fact->dtype, fact->contents[i], &items[i]))
			return false;
	return true;
}

const char *torch_fold_known(struct rewriter *rw, struct node *node)
{
	if (node->op == OP_PRIM_CONSTANT || node->op == OP_PRIM_UNINITIALIZED || node->has_blocks ||
	    node_is_unused(node) || node_has_effects(node))
		return NULL;
	struct arena scratch = { 0 };
	g_autofree struct literal *literals = g_new0(struct literal, node->n_out);
	bool is_known = true;

	for (uint32_t i = 0; i < node->n_out && is_known; i++)
		if (node->out[i] && node->out[i]->uses)
			is_known = known_literal(rw, node->out[i], &scratch, &literals[i]);
	if (is_known)
		rw_replace_with_literals(rw, node, literals);
	arena_clear(&scratch);
	return is_known ? "its result is the same in every run" : NULL;
}

const char *torch_fold_constant(struct rewriter *rw, struct node *node)
{
	for (uint32_t i = 0; i < node->n_in; i++)
		if (node->in[i] && node->in[i]->kind != VALUE_PARAM &&
		    !rw_producer(rw, node->in[i], OP_PRIM_CONSTANT))
			return NULL;
	return torch_fold_known(rw, node) ? "it depends on constants alone" : NULL;
}

const char *torch_fold_if(struct rewriter *rw, struct node *node)
{
	bool holds;

	if (!rw_known_condition(rw, node_input(node, 0), &holds))
		return NULL;
	struct block *branch = attr_block(node_attr(node, holds ? "then" : "else"));

	if (!branch || branch->n_inputs || branch->ret.n_in != node->n_out)
		return NULL;
	move_out_block(rw, node, branch);
	return holds ? "the condition always holds" : "the condition never holds";
}

static bool give_way(struct rewriter *rw, struct node *node, struct value *value)
{
	struct value *output = node->n_out == 1 ? node->out[0] : NULL;

	if (!output || !value || !rw_can_replace(output, value))
		return false;
	rw_replace(rw, output, value);
	edit_remove_node(rw->graph, node);
	return true;
}

/* The tracer turns each size into a tensor, and back into a number for each use. */
static struct value *number_behind(struct rewriter *rw, const struct node *node)
{
	const struct node *wrap = rw_producer(rw, node_input(node, 0), OP_PRIM_NUM_TO_TENSOR);

	if (!wrap || is_written(rw, wrap->out[0]) ||
	    strcmp(value_annotation(wrap->in[0]), "int") != 0)
		return NULL;
	return strcmp(value_annotation(node->out[0]), "int") ? NULL : wrap->in[0];
}

static bool surely_holds(struct rewriter *rw, const struct node *assertion)
{
	bool holds;

	return assertion->n_in == 1 && node_is_unused(assertion) &&
	       rw_known_condition(rw, assertion->in[0], &holds) && holds;
}

const char *torch_eliminate_no_op(struct rewriter *rw, struct node *node)
{
	struct value *input = node_input(node, 0);

	switch (node->op) {
	case OP_ATEN_DROPOUT:
		return !torch_may_drop_out(node) && give_way(rw, node, input)
			       ? "dropout that is turned off changes nothing"
			       : NULL;
	case OP_PRIM_NUMBER:
		return give_way(rw, node, number_behind(rw, node))
			       ? "the tensor only wraps the number"
			       : NULL;
	case OP_PRIM_CAST:
		return !strcmp(value_annotation(input), value_annotation(node->out[0])) &&
				       give_way(rw, node, input)
			       ? "the value has that type already"
			       : NULL;
	case OP_PRIM_ASSERT:
		if (!surely_holds(rw, node))
			return NULL;
		edit_remove_node(rw->graph, node);
		return "the assertion always holds";
	default:
		return NULL;
	}
}

/* The node that made the tuple or list, if nothing changes which members that has. */
static const struct node *packer_of(struct rewriter *rw, const struct value *value)
{
	const struct node *list = rw_producer(rw, value, OP_PRIM_LIST_CONSTRUCT);

	if (list && aliases_write(shapes_aliases(rw->shapes), value) != WRITE_SHAPE)
		return list;
	return rw_producer(rw, value, OP_PRIM_TUPLE_CONSTRUCT);
}

const char *torch_merge_sequences(struct rewriter *rw, struct node *node)
{
	const struct node *pack = packer_of(rw, node_input(node, 0));
	const struct literal *index = value_literal(node_input(node, 1), NULL);

	if (!pack)
		return NULL;
	if (node->op == OP_PRIM_GET_ITEM) {
		int64_t place = index && index->kind == LITERAL_INT ? index->integer : INT64_MAX;

		place += place < 0 ? pack->n_in : 0;
		return place >= 0 && place < pack->n_in && give_way(rw, node, pack->in[place])
			       ? "it takes out what was just put in"
			       : NULL;
	}
	if (pack->n_in != node->n_out)
		return NULL;
	for (uint32_t i = 0; i < node->n_out; i++)
		if (node->out[i] && node->out[i]->uses)
			rw_replace(rw, node->out[i], pack->in[i]);
	edit_remove_node(rw->graph, node);
	return "it unpacks what was just packed";
}

/* A carried value counts as read if a round does more with it than to pass it on. */
static bool is_needed(const struct node *node, uint32_t output)
{
	const struct block *body = node_block(node, 0);

	if (node->out[output] && node->out[output]->uses)
		return true;
	for (const struct use *use = node->op == OP_PRIM_LOOP ? body->inputs[output + 1]->uses
							      : NULL;
	     use; use = use->next)
		if (use != &body->ret.uses[output + 1])
			return true;
	return false;
}

/* The first `fixed` values, and of the rest those that `needed` marks. */
static struct value_list keep_needed(struct rewriter *rw, struct value *const *values,
				     uint32_t fixed, const bool *needed, uint32_t count)
{
	struct value **kept = arena_new(&rw->graph->arena, struct value *, fixed + count);
	uint32_t n_kept = 0;

	for (uint32_t i = 0; i < fixed + count; i++)
		if (i < fixed || needed[i - fixed])
			kept[n_kept++] = values[i];
	return (struct value_list){ n_kept, kept };
}

static bool blocks_fit(const struct node *node)
{
	uint32_t is_loop = node->op == OP_PRIM_LOOP;
	const struct block *block;

	for (uint32_t i = 0; (block = node_block(node, i)); i++)
		if (block->ret.n_in != node->n_out + is_loop ||
		    (is_loop &&
		     (i || block->n_inputs != node->n_out + 1 || node->n_in != node->n_out + 2)))
			return false;
	return node->op == OP_PRIM_IF || node->op == OP_PRIM_CALL || is_loop;
}

const char *torch_drop_results(struct rewriter *rw, struct node *node)
{
	if (!node->has_blocks || !blocks_fit(node) || node_is_engine(node))
		return NULL;
	uint32_t is_loop = node->op == OP_PRIM_LOOP, count = node->n_out, n_needed = 0;
	g_autofree bool *needed = g_new(bool, count);
	struct value_list inputs = INPUTS_OF(node);
	struct block *block;

	for (uint32_t i = 0; i < count; i++)
		n_needed += needed[i] = is_needed(node, i);
	if (n_needed == count)
		return NULL;
	for (uint32_t i = 0; (block = node_block(node, i)); i++) {
		struct value_list results = keep_needed(rw, block->ret.in, is_loop, needed, count);

		edit_set_results(
			rw->graph, block, (struct value **)results.at,
			arena_new(&rw->graph->arena, const struct declaration *, results.count),
			results.count);
		if (!is_loop)
			continue;
		struct value **before = block->inputs;
		struct value_list after = keep_needed(rw, before, 1, needed, count);

		edit_set_block_inputs(rw->graph, block, (struct value **)after.at, after.count);
		for (uint32_t k = 0; k < count; k++)
			if (!needed[k])
				edit_define(rw->graph, before[k + 1], VALUE_DETACHED, NULL);
		inputs = keep_needed(rw, node->in, 2, needed, count);
	}
	struct node *slimmer =
		rw_replace_node_as(rw, node, keep_needed(rw, node->out, 0, needed, count),
				   (struct new_node){ node->op, inputs, ATTRS_OF(node) });

	if (slimmer->type != node->type)
		edit_set_op_type(rw->graph, slimmer, node->type);
	return "nothing reads these results";
}

bool torch_is_repeatable(struct rewriter *rw, const struct node *node)
{
	const struct aliases *aliases = shapes_aliases(rw->shapes);
	input_set unread = node_traits(node)->shape_only | node_traits(node)->type_only;

	if (node->op == OP_PRIM_MODE || node->has_blocks || node_has_effects(node) ||
	    region_write(aliases, aliases_attribute(aliases, node)))
		return false;
	/* Such a block may run in another mode, as under autocast. */
	for (const struct node *owner = node->block->owner; owner; owner = owner->block->owner)
		if (owner->op == OP_UNKNOWN)
			return false;
	for (uint32_t i = 0; i < node->n_in; i++)
		if (node->in[i] && is_written(rw, node->in[i]) &&
		    (!input_set_has(unread, torch_input_place(node, i)) ||
		     aliases_write(aliases, node->in[i]) != WRITE_DATA))
			return false;
	for (uint32_t i = 0; i < node->n_out; i++)
		if (node->out[i] && is_written(rw, node->out[i]))
			return false;
	return true;
}
