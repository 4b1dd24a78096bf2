/* Infers a node of the main block once more, and keeps the facts of each call as it returns. */
#include "ir/shapes/invocation.h"

#include "ir/expansion/expansion.h"
#include "ir/graph/error.h"
#include "ir/shapes/analysis.h"

/* For one node of the main block. Calls within calls can double at each level. */
enum {
	MAX_INVOCATIONS = 1 << 16
};

struct invocation {
	struct frame frame;
	const struct invocation *outer;
	GHashTable *facts; /* by value */
	GHashTable *inner; /* by call */
};

struct invocations {
	struct shapes *shapes;
	GHashTable *outermost; /* by call */
	GHashTable *recorded;  /* nodes of the main block */
	guint room;            /* for more invocations under the node that is being recorded */
};

static void invocation_free(void *data)
{
	struct invocation *invocation = data;

	g_hash_table_unref(invocation->facts);
	g_hash_table_unref(invocation->inner);
	g_free(invocation);
}

struct invocations *invocations_new(struct shapes *shapes)
{
	struct invocations *all = g_new(struct invocations, 1);

	*all = (struct invocations){ shapes,
				     g_hash_table_new_full(NULL, NULL, NULL, invocation_free),
				     g_hash_table_new(NULL, NULL) };
	return all;
}

void invocations_free(struct invocations *all)
{
	g_hash_table_unref(all->outermost);
	g_hash_table_unref(all->recorded);
	g_free(all);
}

static struct invocation *find_or_add(struct invocations *all, const struct frame *frame)
{
	struct invocation *outer = frame->outer ? find_or_add(all, frame->outer) : NULL;

	if (frame->outer && !outer)
		return NULL;
	GHashTable *siblings = outer ? outer->inner : all->outermost;
	struct invocation *found = g_hash_table_lookup(siblings, frame->call);

	if (found || !all->room)
		return found;
	all->room--;
	found = g_new(struct invocation, 1);
	*found = (struct invocation){ { frame->call, outer ? &outer->frame : NULL, frame->site },
				      outer,
				      g_hash_table_new(NULL, NULL),
				      g_hash_table_new_full(NULL, NULL, NULL, invocation_free) };
	g_hash_table_insert(siblings, (void *)frame->call, found);
	return found;
}

static void keep_values(const struct shapes *shapes, GHashTable *facts, struct value *const *values,
			uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (values[i])
			g_hash_table_insert(facts, values[i],
					    (void *)shapes->values[values[i]->id].fact);
}

static void keep_block(const struct shapes *shapes, GHashTable *facts, const struct block *block)
{
	const struct block *nested;

	keep_values(shapes, facts, block->inputs, block->n_inputs);
	for_each_node (node, block) {
		keep_values(shapes, facts, node->out, node->n_out);
		for (uint32_t i = 0; node->has_blocks && (nested = node_block(node, i)); i++)
			keep_block(shapes, facts, nested);
	}
}

/* A call in a loop returns several times, and the last time gives what holds in every round. */
void invocations_record(struct invocations *all, const struct frame *frame)
{
	const struct invocation *invocation = find_or_add(all, frame);

	if (invocation)
		keep_block(all->shapes, invocation->facts, frame->call->type->function->body);
}

static void record_calls(struct invocations *all, const struct node *top)
{
	struct shapes *shapes = all->shapes;

	shapes_loss(shapes, top); /* infers it, if that has not happened yet */
	if (shapes->nodes[top->id] < NODE_DONE || was_given_up(shapes, top))
		return;
	int64_t model_spent = shapes->budget.model_spent;

	all->room = MAX_INVOCATIONS;
	shapes->budget.model_spent = 0;
	shapes->recorder = all;
	shapes_infer_again(shapes, top);
	shapes->recorder = NULL;
	shapes->budget.model_spent = model_spent;
}

const struct invocation *invocation_of(struct invocations *all, const struct invocation *outer,
				       const struct node *call)
{
	if (outer)
		return g_hash_table_lookup(outer->inner, call);
	const struct node *top = node_within(call, all->shapes->graph->main);

	if (top && g_hash_table_add(all->recorded, (void *)top))
		record_calls(all, top);
	return g_hash_table_lookup(all->outermost, call);
}

const struct node *invocation_call(const struct invocation *invocation)
{
	return invocation->frame.call;
}

const struct invocation *invocation_outer(const struct invocation *invocation)
{
	return invocation->outer;
}

const struct node *invocation_site(const struct invocation *invocation, const struct node *node)
{
	return invocation ? invocation->frame.site : node;
}

const struct fact *invocation_fact(struct shapes *shapes, const struct invocation *invocation,
				   const struct value *value)
{
	if (!value)
		return NULL;
	if (value->id == PIECE_ID)
		return piece_of(value)->fact;
	if (!invocation || value->kind == VALUE_PARAM)
		return shapes_fact(shapes, value);
	const struct fact *fact = g_hash_table_lookup(invocation->facts, value);

	return fact || (value->kind == VALUE_INPUT && !value->block->owner) ? fact : &fact_unknown;
}

const struct fact *invocation_first_fact(struct shapes *shapes, const struct invocation *invocation,
					 const struct value *value)
{
	const struct fact *fact = invocation_fact(shapes, invocation, value);

	if (invocation || !value || !shapes->is_torch || !value_is_live(value) || interrupted)
		return fact;
	return value_state(shapes, value)->fact;
}

const struct attr *invocation_attr(const struct invocation *invocation, const struct node *node,
				   const char *name)
{
	const struct frame *frame = invocation ? &invocation->frame : NULL;

	return attr_in_frame(node, name, &frame);
}

/* In a function, inference passes over a branch that is not taken, which leaves it no facts. */
static bool is_unreached(const struct shapes *shapes, const struct invocation *invocation,
			 const struct block *block)
{
	const struct value *first = block->first ? node_output(block->first, 0) : NULL;

	if (!first)
		return false;
	return invocation ? !g_hash_table_lookup(invocation->facts, first)
			  : shapes->values[first->id].unreached;
}

int invocation_branches(struct shapes *shapes, const struct invocation *invocation,
			const struct node *node, const struct block *branches[2])
{
	const struct fact *fact = invocation_fact(shapes, invocation, node_input(node, 0));
	dim_t condition = fact ? fact_only_int(fact) : DIM_UNKNOWN;
	int count = 0;

	if (!node_branches(node, branches))
		return 0;
	const struct block *if_true = branches[0], *if_false = branches[1];

	shapes_loss(shapes, invocation_site(invocation, node));
	bool skips_true = is_unreached(shapes, invocation, if_true);
	bool skips_false = is_unreached(shapes, invocation, if_false);

	if (condition != 0 && (!skips_true || skips_false))
		branches[count++] = if_true;
	if (condition != 1 && (!skips_false || skips_true))
		branches[count++] = if_false;
	return count;
}

bool invocation_try(struct shapes *shapes, const struct invocation *invocation,
		    const struct node *node, const struct fact *const *inputs,
		    const struct fact **outputs)
{
	if (!invocation)
		return shapes_try(shapes, node, inputs, outputs);
	return infer_with_inputs(shapes, node_within(invocation->frame.site, shapes->graph->main),
				 &invocation->frame, node, inputs, outputs);
}
