/* Sorts the costs of nodes into rows. */
#include "ir/graph/effects.h"
#include "ir/graph/error.h"
#include "passes/census.h"
#include "passes/cost.h"

enum {
	MAX_ENLARGEMENTS = 3,
	MAX_SAMPLE_SYMBOLS = 256,
};

struct tally {
	struct cost *cost;
	GHashTable *rows;       /* by op_type or by scope */
	GHashTable *named;      /* ops of one name in several domains share a row */
	struct bitset *counted; /* weights */
	GHashTable *functions;  /* whose weights are counted */
};

static void row_free(void *data)
{
	struct cost_row *row = data;

	amount_clear(&row->macs);
	g_free(row);
}

static struct cost_row *row_for(struct tally *tally, const void *key, const char *name,
				const struct scope *scope)
{
	struct cost_row *row = g_hash_table_lookup(tally->rows, key);

	if (row)
		return row;
	if (scope || !(row = g_hash_table_lookup(tally->named, name))) {
		row = g_new0(struct cost_row, 1);
		row->name = name;
		row->scope = scope;
		g_ptr_array_add(tally->cost->rows, row);
		if (!scope)
			g_hash_table_insert(tally->named, (char *)name, row);
	}
	g_hash_table_insert(tally->rows, (void *)key, row);
	return row;
}

/* The node's own row, then each that includes it; NULL after the total. */
static struct cost_row *next_row(struct tally *tally, const struct node *node, struct cost_row *row)
{
	if (row == &tally->cost->total)
		return NULL;
	if (row && (!row->scope || !row->scope->parent))
		return &tally->cost->total;
	if (tally->cost->grouping == COST_BY_OP)
		return row_for(tally, node->type, node->type->name, NULL);
	const struct scope *scope = row ? row->scope->parent : node->scope;

	return row_for(tally, scope, scope ? scope->path : "", scope);
}

#define for_each_row(each, tally, node)                                                            \
	for (struct cost_row *each = next_row(tally, node, NULL); each;                            \
	     each = next_row(tally, node, each))

static void add_stored(struct stored *sum, struct stored more)
{
	sum->elements += more.elements;
	sum->bytes += more.bytes;
}

static void store_once(struct tally *tally, struct stored *sum, const struct value *value)
{
	const struct tensor *tensor = value ? value_constant(value) : NULL;

	if (tensor && bitset_add(tally->counted, value->id))
		add_stored(sum, (struct stored){ MAX(tensor->count, 0), tensor_bytes(tensor) });
}

/* A weight that PyTorch's calls hand on counts at the node that works with it. */
static void list_weights(struct tally *tally, const struct node *node, struct cost_row *own)
{
	for (uint32_t i = 0; i < node->n_in && node->op != OP_PRIM_CALL; i++) {
		const struct value *value = node->in[i];

		while (value && value_argument(value))
			value = value_argument(value);
		if (value && value->kind == VALUE_PARAM)
			store_once(tally, &own->parameters, value);
	}
	if (node->op == OP_CONSTANT)
		store_once(tally, &own->constants, node_output(node, 0));
}

/* A function's weights are stored once, however often it is called. */
static void list_function_weights(struct tally *tally, const struct node *call,
				  struct cost_row *own)
{
	g_autoptr(GPtrArray) pending = g_ptr_array_new();

	g_ptr_array_add(pending, call->type->function);
	while (pending->len) {
		struct function *function = g_ptr_array_steal_index(pending, pending->len - 1);

		if (!g_hash_table_add(tally->functions, function))
			continue;
		for (const struct node *node = function->body->first; node;
		     node = node_following(node)) {
			list_weights(tally, node, own);
			if (node->op == OP_CALL)
				g_ptr_array_add(pending, node->type->function);
		}
	}
}

static struct cost_row weights_of(struct tally *tally, const struct node *node)
{
	struct cost_row own = { 0 };

	list_weights(tally, node, &own);
	if (node->op == OP_CALL)
		list_function_weights(tally, node, &own);
	return own;
}

static void count_node(struct tally *tally, const struct node *node)
{
	struct cost_row own = weights_of(tally, node);

	for_each_row (row, tally, node) {
		row->nodes++;
		add_stored(&row->parameters, own.parameters);
		add_stored(&row->constants, own.constants);
		row->sampled_peak = MAX(row->sampled_peak, tally->cost->peak.by_node[node->id]);
	}
}

static void count_weights(struct tally *tally, const struct selection *selection,
			  const struct bitset *nodes)
{
	struct cost *cost = tally->cost;

	for_each_graph_node (node, selection->graph)
		if (bitset_has(nodes, node->id) && !interrupted)
			count_node(tally, node);
	for_each_bit (id, selection->values)
		if (graph_value(selection->graph, id)->kind == VALUE_PARAM)
			store_once(tally, &cost->unused, graph_value(selection->graph, id));
	add_stored(&cost->total.parameters, cost->unused);
}

static void count_macs(struct tally *tally, const struct graph *graph, struct shapes *shapes,
		       const struct bitset *nodes)
{
	g_autoptr(GArray) charges = g_array_new(false, false, sizeof(struct charge));
	struct ledger ledger = { graph, shapes, nodes, charges, tally->cost->doubts };

	for (const struct node *top = graph->main->first; top && !interrupted; top = top->next) {
		charge_node(&ledger, top);
		for (guint i = 0; i < charges->len; i++) {
			const struct charge *charge = &g_array_index(charges, struct charge, i);

			for_each_row (row, tally, charge->node)
				amount_add(&row->macs, charge->macs);
		}
		g_array_set_size(charges, 0);
	}
	for (guint i = 0; i < ledger.doubts->len; i++)
		for_each_row (row, tally, g_array_index(ledger.doubts, struct doubt, i).node)
			row->doubts++;
}

/* The formulas among the sizes of the model's values, each once. */
static GArray *list_formulas(const struct graph *graph, struct shapes *shapes)
{
	g_autoptr(GPtrArray) values = graph_list_values(graph);
	g_autoptr(GHashTable) facts = g_hash_table_new(NULL, NULL);
	GArray *formulas = g_array_new(false, false, sizeof(dim_t));

	for (guint i = 0; i < values->len && !interrupted; i++) {
		const struct fact *fact = shapes_fact(shapes, values->pdata[i]);
		bool is_new = g_hash_table_add(facts, (void *)fact);

		for (int k = 0; is_new && k < fact->shape.count; k++)
			if (!dim_is_const(fact->shape.at[k]) && dim_is_known(fact->shape.at[k]))
				g_array_append_val(formulas, fact->shape.at[k]);
	}
	return formulas;
}

/* Strides and windows leave nothing of an input that is too short. */
static bool is_too_small(struct sample *sample, const GArray *formulas)
{
	struct sample larger;
	bool found = false;

	sample_init(&larger);
	for (int i = 0; i < MAX_ENLARGEMENTS; i++)
		sample_enlarge(&larger);
	for (guint i = 0; i < formulas->len && !found; i++) {
		dim_t formula = g_array_index(formulas, dim_t, i);

		found = !dim_mentions(formula, SYMBOL_DATA) && sample_dim(sample, formula) < 1 &&
			sample_dim(&larger, formula) > 1;
	}
	sample_clear(&larger);
	return found;
}

static void choose_sample(struct cost *cost, const struct graph *graph, struct shapes *shapes)
{
	g_autoptr(GArray) formulas = list_formulas(graph, shapes);

	for (guint i = 0; i < formulas->len && cost->symbols->len < MAX_SAMPLE_SYMBOLS; i++)
		dim_list_symbols(g_array_index(formulas, dim_t, i), cost->symbols);
	for (int i = 0; i < MAX_ENLARGEMENTS && is_too_small(&cost->sample, formulas); i++)
		sample_enlarge(&cost->sample);
}

static gint dearest_first(gconstpointer left, gconstpointer right)
{
	const struct cost_row *a = *(struct cost_row *const *)left;
	const struct cost_row *b = *(struct cost_row *const *)right;
	count_t heavier =
		a->parameters.bytes + a->constants.bytes - b->parameters.bytes - b->constants.bytes;

	if (a->sampled_macs != b->sampled_macs)
		return a->sampled_macs > b->sampled_macs ? -1 : 1;
	return heavier ? (heavier > 0 ? -1 : 1) : strcmp(a->name, b->name);
}

static gint in_tree_order(gconstpointer left, gconstpointer right)
{
	return scope_compare((*(struct cost_row *const *)left)->scope,
			     (*(struct cost_row *const *)right)->scope);
}

struct cost *cost_new(const struct graph *graph, struct shapes *shapes, GHashTable *sizes)
{
	struct cost *cost = g_new0(struct cost, 1);

	cost->rows = g_ptr_array_new_with_free_func(row_free);
	cost->doubts = g_array_new(false, false, sizeof(struct doubt));
	cost->symbols = g_array_new(false, false, sizeof(dim_t));
	sample_init(&cost->sample);
	cost->sample.given = sizes;
	shapes_infer_all(shapes);
	if (!interrupted && !sizes)
		choose_sample(cost, graph, shapes);
	return cost;
}

struct cost *cost_find(const struct selection *selection, struct shapes *shapes,
		       enum cost_grouping grouping, GError **err)
{
	const struct graph *graph = selection->graph;
	g_autoptr(Cost) cost = cost_new(graph, shapes, NULL);
	g_autoptr(Bitset) nodes = selection_with_nested_nodes(selection);
	g_autoptr(Bitset) counted = bitset_new(graph->values->len);
	g_autoptr(GHashTable) rows = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
	struct tally tally = { cost, rows, named, counted, functions };

	cost->grouping = grouping;
	cost->peak = peak_find(graph, shapes, nodes, &cost->sample);
	count_weights(&tally, selection, nodes);
	count_macs(&tally, graph, shapes, nodes);
	cost->total.sampled_macs = sample_amount(&cost->sample, &cost->total.macs);
	for (guint i = 0; i < cost->rows->len; i++) {
		struct cost_row *row = cost->rows->pdata[i];

		row->sampled_macs = sample_amount(&cost->sample, &row->macs);
	}
	g_ptr_array_sort(cost->rows, grouping == COST_BY_OP ? dearest_first : in_tree_order);
	return keep_going(err) ? g_steal_pointer(&cost) : NULL;
}

struct cost *cost_of_nodes(const struct graph *graph, struct shapes *shapes, GHashTable *sizes)
{
	g_autoptr(Cost) cost = cost_new(graph, shapes, sizes);
	g_autoptr(Bitset) nodes = bitset_new(graph->nodes->len);
	g_autoptr(Bitset) counted = bitset_new(graph->values->len);
	g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) charges = g_array_new(false, false, sizeof(struct charge));
	struct tally tally = { cost, .counted = counted, .functions = functions };
	struct ledger ledger = { graph, shapes, nodes, charges, cost->doubts };

	cost->by_node = g_new0(struct figures, graph->nodes->len + 1);
	for (const struct node *node = graph->main->first; node && !interrupted;
	     node = node_following(node)) {
		cost->by_node[node->id].parameters =
			(double)weights_of(&tally, node).parameters.elements;
		bitset_add(nodes, node->id);
	}
	for (const struct node *top = graph->main->first; top && !interrupted; top = top->next)
		charge_node(&ledger, top);
	for (guint i = 0; i < charges->len && !interrupted; i++) {
		const struct charge *charge = &g_array_index(charges, struct charge, i);
		struct figures *figures = &cost->by_node[charge->node->id];

		if (sizes && dim_mentions(charge->macs.formula, SYMBOL_DATA))
			figures->has_doubt = true;
		else
			figures->macs += sample_product(&cost->sample, charge->macs);
	}
	if (sizes && !interrupted)
		cost->peak = peak_find(graph, shapes, nodes, &cost->sample);
	for (guint i = 0; i < cost->doubts->len; i++)
		cost->by_node[g_array_index(cost->doubts, struct doubt, i).node->id].has_doubt =
			true;
	return interrupted ? NULL : g_steal_pointer(&cost);
}

void cost_free(struct cost *cost)
{
	g_free(cost->by_node);
	amount_clear(&cost->total.macs);
	g_ptr_array_unref(cost->rows);
	g_array_unref(cost->doubts);
	g_array_unref(cost->symbols);
	peak_clear(&cost->peak);
	sample_clear(&cost->sample);
	g_free(cost);
}
