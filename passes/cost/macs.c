#include "passes/cost/macs.h"

#include "ir/graph/error.h"
#include "passes/cost/layers.h"

struct place {
	struct ledger *ledger;
	struct invocations *invocations;
	const struct invocation *invocation;
};

static void charge(struct place place, const struct node *node);

static struct charge *charge_at(struct place place, guint index)
{
	return &g_array_index(place.ledger->charges, struct charge, index);
}

static void add_charge(struct place place, const struct node *node, struct product macs)
{
	struct charge entry = { invocation_site(place.invocation, node), macs };

	if (macs.number)
		g_array_append_val(place.ledger->charges, entry);
}

static void add_doubt(struct place place, const struct node *node, const char *reason)
{
	GArray *doubts = place.ledger->doubts;
	struct doubt doubt = { invocation_site(place.invocation, node), reason };

	if (!doubts->len || g_array_index(doubts, struct doubt, doubts->len - 1).node != doubt.node)
		g_array_append_val(doubts, doubt);
}

static bool counts(struct place place, const struct node *node)
{
	return place.invocation || bitset_has(place.ledger->nodes, node->id);
}

static void doubt_blocks(struct place place, const struct node *node)
{
	if (counts(place, node))
		add_doubt(place, node, "its blocks cannot be followed");
}

/* Gives the number of charges before it. */
static guint charge_block(struct place place, const struct block *block)
{
	guint first = place.ledger->charges->len;

	for_each_node (node, block)
		if (!interrupted)
			charge(place, node);
	return first;
}

static dim_t sum_of(struct place place, guint from, guint to)
{
	g_auto(Amount) sum = { 0 };

	for (guint i = from; i < to; i++)
		amount_add(&sum, charge_at(place, i)->macs);
	return amount_dim(&sum);
}

/* If the sizes decide which branch is dearer, the If itself is charged with their maximum. */
static void charge_if(struct place place, const struct node *node)
{
	const struct block *branches[2];
	int count = invocation_branches(place.ledger->shapes, place.invocation, node, branches);
	GArray *charges = place.ledger->charges;

	if (!count) {
		doubt_blocks(place, node);
		return;
	}
	guint first = charge_block(place, branches[0]);

	if (count == 1)
		return;
	guint second = charge_block(place, branches[1]);

	if (first == second || second == charges->len)
		return;
	dim_t a = sum_of(place, first, second), b = sum_of(place, second, charges->len);

	if (dim_proves_le(b, a)) {
		g_array_set_size(charges, second);
	} else if (dim_proves_le(a, b)) {
		g_array_remove_range(charges, first, second - first);
	} else if (dim_max(a, b) != DIM_UNKNOWN) {
		g_array_set_size(charges, first);
		add_charge(place, node, product_of(DIMS(dim_max(a, b))));
	} else {
		g_array_set_size(charges, second);
		add_doubt(place, node, "its branches cannot be compared, so the first is counted");
	}
}

static const struct fact *fact_at(struct place place, const struct value *value)
{
	return invocation_fact(place.ledger->shapes, place.invocation, value);
}

static dim_t only_element(const struct fact *fact, dim_t if_left_out)
{
	if (!fact)
		return if_left_out;
	return fact->n_contents == 1 && fact->contents[0].divisor == 1 ? fact->contents[0].dim
								       : DIM_UNKNOWN;
}

static dim_t loop_rounds(struct place place, const struct node *node, const struct block *body)
{
	dim_t limit = only_element(fact_at(place, node_input(node, 0)), DIM_UNKNOWN);
	dim_t starts = only_element(fact_at(place, node_input(node, 1)), 1);
	dim_t goes_on = only_element(fact_at(place, node_input(&body->ret, 0)), DIM_UNKNOWN);
	const struct fact *stack = fact_at(place, node_output(node, node->n_in - 2));

	if (starts == 0 || limit == 0)
		return 0;
	if (starts == 1 && goes_on == 1 && limit != INT64_MAX)
		return dim_max(limit, 0);
	return stack && stack->shape.count > 0 ? stack->shape.at[0] : DIM_UNKNOWN;
}

static dim_t scan_rounds(struct place place, const struct node *node)
{
	int64_t count = attr_int(invocation_attr(place.invocation, node, "num_scan_inputs"), 0);
	const struct attr *axes = invocation_attr(place.invocation, node, "scan_input_axes");
	int64_t axis = axes && axes->kind == ATTR_INT && axes->count ? axes->ints[0] : 0;

	if (count < 1 || count > node->n_in || node->type->opset < 9)
		return DIM_UNKNOWN;
	const struct fact *scanned = fact_at(place, node->in[node->n_in - count]);

	if (!scanned || axis < -scanned->shape.count || axis >= scanned->shape.count)
		return DIM_UNKNOWN;
	return scanned->shape.at[axis < 0 ? axis + scanned->shape.count : axis];
}

static dim_t count_rounds(struct place place, const struct node *node, const struct block *body)
{
	if (node_is_loop(node))
		return loop_rounds(place, node, body);
	if (node->op == OP_SCAN)
		return scan_rounds(place, node);
	const struct fact *sequence = fact_at(place, node_input(node, 0));

	return sequence && sequence->kind == TYPE_SEQUENCE ? sequence->length : DIM_UNKNOWN;
}

/* Whether it has a symbol that arises in the node, and so may differ from round to round. */
static bool arises_in(struct place place, dim_t formula, const struct node *node)
{
	if (!dim_mentions(formula, SYMBOL_DATA))
		return false;
	g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(dim_t));

	node = invocation_site(place.invocation, node);
	dim_list_symbols(formula, symbols);
	for (guint i = 0; i < symbols->len; i++) {
		const struct symbol *symbol = dim_as_symbol(g_array_index(symbols, dim_t, i));

		if (symbol->kind == SYMBOL_DATA &&
		    node_within(graph_node(place.ledger->graph, symbol->node), node->block) == node)
			return true;
	}
	return false;
}

static void charge_rounds(struct place place, const struct node *node)
{
	const struct block *body = attr_block(node_attr(node, "body"));
	GArray *charges = place.ledger->charges;

	if (!body) {
		doubt_blocks(place, node);
		return;
	}
	dim_t rounds = count_rounds(place, node, body);

	if (rounds == 0)
		return;
	guint first = charge_block(place, body), kept = first;

	if (first < charges->len && (!dim_is_known(rounds) || arises_in(place, rounds, node))) {
		add_doubt(place, node, "the number of rounds is not known, so one is counted");
		rounds = 1;
	}
	for (guint i = first; i < charges->len; i++) {
		struct charge entry = *charge_at(place, i);

		entry.macs = product_times(entry.macs, rounds);
		if (!product_is_known(entry.macs))
			add_doubt(place, entry.node, "the count is too large");
		else if (arises_in(place, entry.macs.formula, node))
			add_doubt(place, entry.node, "its sizes change from round to round");
		else
			*charge_at(place, kept++) = entry;
	}
	g_array_set_size(charges, kept);
}

static void charge_call(struct place place, const struct node *node)
{
	struct place inside = place;

	inside.invocation = invocation_of(place.invocations, place.invocation, node);
	if (inside.invocation && !node->has_blocks)
		charge_block(inside, node->type->function->body);
	else
		add_doubt(place, node, "the call cannot be followed");
}

static void charge(struct place place, const struct node *node)
{
	if (node_is_if(node)) {
		charge_if(place, node);
	} else if (node->op == OP_LOOP || node->op == OP_SCAN || node->op == OP_SEQUENCE_MAP ||
		   node->op == OP_PRIM_LOOP) {
		charge_rounds(place, node);
	} else if (node->op == OP_PRIM_CALL && node_block(node, 0)) {
		charge_block(place, node_block(node, 0));
	} else if (!counts(place, node)) {
		return;
	} else if (node->op == OP_CALL) {
		charge_call(place, node);
	} else {
		struct layer_macs macs = layer_macs(place.ledger->shapes, place.invocation, node);

		if (macs.doubt)
			add_doubt(place, node, macs.doubt);
		for (int i = 0; i < macs.count && !macs.doubt; i++)
			add_charge(place, node, macs.products[i]);
	}
}

void charge_node(struct ledger *ledger, const struct node *node)
{
	g_autoptr(Invocations) invocations =
		node->has_blocks || node->op == OP_CALL ? invocations_new(ledger->shapes) : NULL;

	charge((struct place){ ledger, invocations }, node);
}
