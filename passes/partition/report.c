#include "passes/partition/report.h"

#include "ir/graph/error.h"
#include "ir/graph/group.h"

struct reporter {
	struct report *report;
	struct shapes *shapes;
	const struct layout *layout;
	struct ledger ledger;
};

static void add_macs(struct reporter *reporter, struct estimate *macs, const struct node *node)
{
	GArray *charges = reporter->ledger.charges, *doubts = reporter->ledger.doubts;

	charge_node(&reporter->ledger, node);
	for (guint i = 0; i < charges->len; i++)
		amount_add(&macs->amount, g_array_index(charges, struct charge, i).macs);
	macs->unknown += doubts->len;
	g_array_set_size(charges, 0);
	g_array_set_size(doubts, 0);
}

/* False if its size is not known. Strings, devices and None have none worth counting. */
static bool add_fact_bytes(struct amount *bytes, const struct fact *fact)
{
	bool is_known = true;

	for (dim_t i = 0; fact->members && i < fact->length; i++)
		is_known &= add_fact_bytes(bytes, fact->members[i]);
	if (fact->members || fact->kind == TYPE_OPAQUE ||
	    (fact->kind != TYPE_TENSOR && fact->length == 0))
		return is_known && fact->kind != TYPE_UNKNOWN;
	int bits = fact->kind == TYPE_TENSOR ? dtype_bits(fact->dtype) : 0;
	struct product size =
		bits % 8
			? product_of(DIMS(dim_ceildiv(dim_mul(dims_product(fact->shape), bits), 8)))
			: product_times(product_of(fact->shape), bits / 8);

	if (bits && product_is_known(size))
		amount_add(bytes, size);
	return bits && product_is_known(size);
}

static void add_bytes(struct reporter *reporter, struct estimate *bytes, const struct value *value)
{
	bytes->unknown += !add_fact_bytes(&bytes->amount, shapes_fact(reporter->shapes, value));
}

static void take_sample(struct reporter *reporter, struct estimate *estimate)
{
	estimate->sampled = sample_amount(&reporter->report->sample->sample, &estimate->amount);
}

static bool is_constant(const struct reporter *reporter, const struct node *node)
{
	const struct layout *layout = reporter->layout;

	if (!layout)
		return node_is_portable(node, NULL);
	return node->id >= layout->n_ids || bitset_has(layout->portable, node->id);
}

static void count_ports(struct reporter *reporter, struct group_report *group)
{
	const struct node *engine = group->engine;
	g_autoptr(GPtrArray) captures = engine_captures(engine);

	for (uint32_t i = 0; i < engine->n_in; i++)
		g_ptr_array_add(group->inputs, engine->in[i]);
	for (guint i = 0; i < captures->len; i++) {
		struct value *value = captures->pdata[i];

		g_ptr_array_add(value->tensor ? group->parameters : group->inputs, value);
		group->parameter_bytes += value->tensor ? tensor_bytes(value->tensor) : 0;
	}
	for (guint i = 0; i < group->inputs->len; i++)
		add_bytes(reporter, &group->input_bytes, group->inputs->pdata[i]);
	for (uint32_t i = 0; i < engine->n_out; i++)
		add_bytes(reporter, &group->output_bytes, engine->out[i]);
	take_sample(reporter, &group->input_bytes);
	take_sample(reporter, &group->output_bytes);
}

static void add_group(struct reporter *reporter, const struct node *engine)
{
	struct group_report *group = g_new(struct group_report, 1);

	*group = (struct group_report){ engine, g_ptr_array_new(), g_ptr_array_new(),
					g_ptr_array_new() };
	g_ptr_array_add(reporter->report->groups, group);
	for_each_node (node, engine_body(engine)) {
		const struct tensor *stored = node->op == OP_CONSTANT && node_output(node, 0)
						      ? value_constant(node->out[0])
						      : NULL;

		if (!is_constant(reporter, node))
			g_ptr_array_add(group->members, node);
		group->constant_bytes += stored ? tensor_bytes(stored) : 0;
	}
	reporter->report->n_members += group->members->len;
	count_ports(reporter, group);
	add_macs(reporter, &group->macs, engine);
	take_sample(reporter, &group->macs);
}

static void group_free(void *data)
{
	struct group_report *group = data;

	g_ptr_array_unref(group->members);
	g_ptr_array_unref(group->inputs);
	g_ptr_array_unref(group->parameters);
	amount_clear(&group->macs.amount);
	amount_clear(&group->input_bytes.amount);
	amount_clear(&group->output_bytes.amount);
	g_free(group);
}

static void obstacle_free(void *data)
{
	struct obstacle *obstacle = data;

	g_ptr_array_unref(obstacle->refusals);
	g_free(obstacle);
}

static gint worst_first(gconstpointer left, gconstpointer right)
{
	const struct obstacle *a = *(struct obstacle *const *)left;
	const struct obstacle *b = *(struct obstacle *const *)right;

	if (a->cuts != b->cuts)
		return a->cuts > b->cuts ? -1 : 1;
	if (a->refusals->len != b->refusals->len)
		return a->refusals->len > b->refusals->len ? -1 : 1;
	return strcmp(a->op, b->op);
}

static void rank_obstacles(struct report *report)
{
	g_autoptr(GHashTable) by_op = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; report->refusals && i < report->refusals->len; i++) {
		struct refusal *refusal = &g_array_index(report->refusals, struct refusal, i);
		const char *op = refusal->node->type->name;
		struct obstacle *obstacle = g_hash_table_lookup(by_op, op);

		if (refusal->is_supported)
			continue;
		if (!obstacle) {
			obstacle = g_new(struct obstacle, 1);
			*obstacle = (struct obstacle){ op, 0, g_ptr_array_new() };
			g_hash_table_insert(by_op, (char *)op, obstacle);
			g_ptr_array_add(report->obstacles, obstacle);
		}
		obstacle->cuts += refusal->cuts;
		g_ptr_array_add(obstacle->refusals, refusal);
	}
	g_ptr_array_sort(report->obstacles, worst_first);
}

struct report *report_new(const struct graph *graph, struct shapes *shapes,
			  const struct layout *layout)
{
	g_autoptr(Report) report = g_new(struct report, 1);
	g_autoptr(Bitset) all = bitset_new(graph->nodes->len);
	g_autoptr(GArray) charges = g_array_new(false, false, sizeof(struct charge));
	g_autoptr(GArray) doubts = g_array_new(false, false, sizeof(struct doubt));
	struct reporter reporter = {
		report, shapes, layout, { graph, shapes, all, charges, doubts }
	};

	*report = (struct report){ g_ptr_array_new_with_free_func(group_free),
				   .sample = cost_new(graph, shapes, NULL),
				   .refusals = layout ? layout->refusals : NULL,
				   .obstacles = g_ptr_array_new_with_free_func(obstacle_free) };
	for (uint32_t id = 0; id < all->size; id++)
		bitset_add(all, id);
	for (const struct node *node = graph->main->first; node && !interrupted;
	     node = node->next) {
		if (node_is_engine(node)) {
			add_group(&reporter, node);
		} else if (!is_constant(&reporter, node)) {
			report->n_host++;
			add_macs(&reporter, &report->host_macs, node);
		}
	}
	take_sample(&reporter, &report->host_macs);
	rank_obstacles(report);
	return interrupted ? NULL : g_steal_pointer(&report);
}

void report_free(struct report *report)
{
	g_ptr_array_unref(report->groups);
	g_ptr_array_unref(report->obstacles);
	amount_clear(&report->host_macs.amount);
	cost_free(report->sample);
	g_free(report);
}
