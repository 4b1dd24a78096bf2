/* One walk merges the regions of whatever may be the same memory, as in Steensgaard's analysis. */
#include "ir/graph/sharing.h"

static bool is_immutable(const struct type *type)
{
	static const char *const names[] = { "str", "Device", "NoneType", NULL };

	if (type && type->kind == TYPE_OPTIONAL && type->element)
		type = type->element;
	if (!type || !type->spelling)
		return false;
	return (type->kind == TYPE_TENSOR && !type->rank) || g_strv_contains(names, type->spelling);
}

static region_t region_of(struct aliases *aliases, const struct value *value)
{
	if (!value || is_immutable(value_declared_type(value)))
		return NO_REGION;
	region_t *region = &aliases->of_value[value->id];

	if (!*region) {
		*region = region_new(&aliases->table);
		region_get(&aliases->table, *region)->is_outside =
			value->kind == VALUE_PARAM || value_is_model_input(value);
	}
	return *region;
}

static void merge(struct aliases *aliases, const struct value *a, const struct value *b)
{
	region_merge(&aliases->table, region_of(aliases, a), region_of(aliases, b));
}

static void merge_each(struct aliases *aliases, struct value *const *a, uint32_t n_a,
		       uint32_t from_a, struct value *const *b, uint32_t n_b, uint32_t from_b)
{
	for (; from_a < n_a && from_b < n_b; from_a++, from_b++)
		merge(aliases, a[from_a], b[from_b]);
}

static const struct type *plain_type(const struct value *value)
{
	const struct type *type = value ? value_declared_type(value) : NULL;

	return type && type->kind == TYPE_OPTIONAL ? type->element : type;
}

static bool is_tensor(const struct type *type)
{
	return !type || (type->kind <= TYPE_TENSOR && !type->spelling);
}

static bool is_container(const struct type *type)
{
	return type && (type->kind == TYPE_SEQUENCE || type->kind == TYPE_MAP);
}

bool value_is_container(const struct value *value)
{
	return is_container(plain_type(value));
}

/* Where its tensors lie. In a value of mixed make, any part is taken to be any other. */
static region_t tensors_of(struct aliases *aliases, const struct value *value)
{
	const struct type *type = plain_type(value);
	region_t region = region_of(aliases, value);

	for (; is_container(type) && type->element; type = type->element)
		region = region_take(&aliases->table, region, -1);
	if (is_tensor(type))
		return region;
	if (type->kind == TYPE_TENSOR || is_immutable(type))
		return NO_REGION;
	region_merge(&aliases->table, region, region_take(&aliases->table, region, -1));
	return region;
}

static void share_tensors(struct aliases *aliases, const struct value *a, const struct value *b)
{
	region_t first = tensors_of(aliases, a);

	if (first)
		region_merge(&aliases->table, first, tensors_of(aliases, b));
}

static void take(struct aliases *aliases, const struct value *member, const struct value *container,
		 int64_t place)
{
	region_t region = region_of(aliases, member);

	if (region)
		region_merge(&aliases->table, region,
			     region_take(&aliases->table, region_of(aliases, container), place));
}

static void share_members(struct aliases *aliases, const struct value *to, const struct value *from)
{
	struct region_table *table = &aliases->table;

	region_put(table, region_of(aliases, to), region_take(table, region_of(aliases, from), -1));
}

static void visit_attribute(struct aliases *aliases, const struct node *node, const char *path)
{
	struct region_table *table = &aliases->table;
	region_t holder = GPOINTER_TO_UINT(g_hash_table_lookup(aliases->attributes, path));
	bool sets = node->op == OP_PRIM_SET_ATTR;
	const struct value *value = sets ? node_input(node, 0) : node_output(node, 0);
	const struct literal *stored = node_literal(node, "value");

	if (!holder) {
		holder = region_new(table);
		region_get(table, holder)->is_outside = true;
		g_hash_table_insert(aliases->attributes, (char *)path, GUINT_TO_POINTER(holder));
	}
	region_merge(table, region_of(aliases, value), region_take(table, holder, -1));
	for (uint32_t i = 0; !sets && i < node->n_in; i++) {
		if (stored && stored->kind == LITERAL_INPUT)
			merge(aliases, value, node->in[i]);
		else
			share_tensors(aliases, value, node->in[i]);
	}
}

static int64_t constant_index(const struct node *node)
{
	const struct literal *index = value_literal(node_input(node, 1), NULL);

	return index && index->kind == LITERAL_INT ? index->integer : -1;
}

static void visit_container_change(struct aliases *aliases, const struct node *node)
{
	const struct value *container = node_input(node, 0), *result = node_output(node, 0);
	bool adds_all = node->op == OP_PRIM_EXTEND || !strcmp(node->type->name, "aten::update");

	region_put(&aliases->table, region_of(aliases, container), NO_REGION);
	for (uint32_t i = 1; i < node->n_in; i++) {
		if (adds_all)
			share_members(aliases, container, node->in[i]);
		else
			region_put(&aliases->table, region_of(aliases, container),
				   region_of(aliases, node->in[i]));
	}
	if (node->op == OP_PRIM_APPEND || node->op == OP_PRIM_SET_ITEM)
		merge(aliases, result, container);
	else if (!strcmp(node->type->name, "aten::popitem"))
		share_tensors(aliases, result, container);
	else
		take(aliases, result, container, -1);
}

/* An op that writes gives back what it wrote, but for the statistics of a normalization. */
static bool merge_written(struct aliases *aliases, const struct node *node)
{
	uint32_t n_written = 0;

	for (uint32_t i = 0; i < node->n_in; i++) {
		enum write write = node_write(node, i, aliases->assigned);

		if (!write || (i && write == WRITE_DATA))
			continue;
		if (write == WRITE_SHAPE && value_is_container(node->in[i]))
			region_put(&aliases->table, region_of(aliases, node->in[i]), NO_REGION);
		merge(aliases, node_output(node, n_written++), node->in[i]);
	}
	return n_written;
}

/* NULL if it is not known. */
static const char *equation_of(const struct node *einsum)
{
	const struct literal *named = node_literal(einsum, "equation");
	const struct literal *equation = named ? named : value_literal(node_input(einsum, 0), NULL);

	return equation ? literal_as_string(equation, NULL) : NULL;
}

static void visit_op(struct aliases *aliases, const struct node *node)
{
	const char *name = node->type->name;
	bool is_foreign = node->op == OP_UNKNOWN && !g_str_has_prefix(name, "aten::");
	bool is_in_place = merge_written(aliases, node);
	bool views_first = !is_in_place && (node->op == OP_UNKNOWN || node_traits(node)->view);
	/* An einsum of one operand, such as "ii->i", is a view of it. */
	const char *equation = node->op == OP_ATEN_EINSUM ? equation_of(node) : ",";
	bool permutes = !equation || !strchr(equation, ',');

	if (!strcmp(name, "aten::set_") || !strcmp(name, "aten::set_data"))
		merge(aliases, node_input(node, 0), node_input(node, 1));
	for (uint32_t k = 0; k < node->n_out; k++) {
		const struct value *out = node->out[k];

		for (uint32_t i = 0; region_of(aliases, out) && i < node->n_in; i++) {
			const struct type *from = plain_type(node->in[i]), *to = plain_type(out);
			bool both_hold = is_container(from) && is_container(to);

			if (both_hold && !is_foreign && from->element && to->element &&
			    !g_strcmp0(from->element->spelling, to->element->spelling))
				share_members(aliases, out, node->in[i]);
			else if (both_hold || is_foreign ||
				 (views_first && !torch_input_place(node, i)) || permutes)
				share_tensors(aliases, out, node->in[i]);
		}
	}
}

static void visit_block(struct aliases *aliases, const struct block *block, bool runs);

static void enter_body(struct aliases *aliases, const struct node *node, const struct block *body)
{
	merge_each(aliases, node->in, node->n_in, 0, body->inputs, body->n_inputs, 0);
	merge_each(aliases, node->out, node->n_out, 0, body->ret.in, body->ret.n_in, 0);
}

static void visit_blocks(struct aliases *aliases, const struct node *node, bool runs)
{
	const struct block *taken = NULL, *block;

	if (node->op == OP_PRIM_IF)
		taken = branch_taken(node, aliases->assigned);
	for (uint32_t i = 0; (block = node_block(node, i)); i++) {
		struct value *const *results = block->ret.in;
		uint32_t n_results = block->ret.n_in;

		if (node->op == OP_PRIM_LOOP)
			merge_each(aliases, node->in, node->n_in, 2, block->inputs, block->n_inputs,
				   1);
		else if (node->op == OP_PRIM_CALL)
			merge_each(aliases, node->in, node->n_in, 0, block->inputs, block->n_inputs,
				   0);
		visit_block(aliases, block, runs && (!taken || taken == block));
		if (node->op == OP_PRIM_LOOP) {
			merge_each(aliases, results, n_results, 1, block->inputs, block->n_inputs,
				   1);
			merge_each(aliases, results, n_results, 1, node->out, node->n_out, 0);
		} else if (node->op == OP_PRIM_CALL || node->op == OP_PRIM_IF) {
			merge_each(aliases, results, n_results, 0, node->out, node->n_out, 0);
		} else {
			const struct value *any = node->n_in ? node->in[0] : node_output(node, 0);

			for (uint32_t k = 0; k < block->n_inputs + n_results + node->n_in; k++) {
				uint32_t result = k - block->n_inputs, input = result - n_results;

				share_tensors(aliases, any,
					      k < block->n_inputs  ? block->inputs[k]
					      : result < n_results ? results[result]
								   : node->in[input]);
			}
			visit_op(aliases, node);
		}
	}
}

static void visit_node(struct aliases *aliases, const struct node *node)
{
	struct region_table *table = &aliases->table;
	const struct value *in = node_input(node, 0), *out = node_output(node, 0);
	const char *path = attr_string(node_attr(node, "path"), NULL);

	switch (node->op) {
	case OP_CALL:
		enter_body(aliases, node, node->type->function->body);
		break;
	case OP_PRIM_LIST_CONSTRUCT:
	case OP_PRIM_TUPLE_CONSTRUCT:
		for (uint32_t i = 0; i < node->n_in; i++)
			region_pack(table, region_of(aliases, out),
				    region_of(aliases, node->in[i]));
		break;
	case OP_PRIM_DICT_CONSTRUCT:
		for (uint32_t i = 0; i < node->n_in; i++)
			region_put(table, region_of(aliases, out), region_of(aliases, node->in[i]));
		break;
	case OP_PRIM_LIST_UNPACK:
	case OP_PRIM_TUPLE_UNPACK:
		for (uint32_t i = 0; i < node->n_out; i++)
			take(aliases, node->out[i], in, i);
		break;
	case OP_PRIM_GET_ITEM:
		take(aliases, out, in, constant_index(node));
		merge(aliases, out, node_input(node, 2));
		break;
	case OP_PRIM_TUPLE_SLICE:
		share_members(aliases, out, in);
		break;
	case OP_PRIM_CAST:
		merge(aliases, out, in);
		break;
	case OP_PRIM_GET_ATTR:
		if (path)
			visit_attribute(aliases, node, path);
		else
			take(aliases, out, in, -1);
		break;
	default:
		if (node_changes_container(node))
			visit_container_change(aliases, node);
		else if (node->op == OP_PRIM_SET_ATTR && path)
			visit_attribute(aliases, node, path);
		else
			visit_op(aliases, node);
	}
}

static void visit_block(struct aliases *aliases, const struct block *block, bool runs)
{
	for_each_node (node, block) {
		if (!runs)
			bitset_add(aliases->never_run, node->id);
		if (node->has_blocks)
			visit_blocks(aliases, node, runs);
		else
			visit_node(aliases, node);
		if (!node->has_blocks && node->op != OP_CALL && runs && node_has_effects(node))
			g_ptr_array_add(aliases->writers, node);
	}
}

static void pack_input(struct aliases *aliases, const struct value *input)
{
	const struct type *type = value_declared_type(input);
	region_t region = region_of(aliases, input);

	for (uint32_t i = 0; type && type->kind == TYPE_SEQUENCE && i < type->n_members; i++)
		region_pack(&aliases->table, region, region_new(&aliases->table));
}

void sharing_find(struct aliases *aliases, const struct graph *graph)
{
	for (uint32_t i = 0; i < graph->main->n_inputs; i++)
		pack_input(aliases, graph->main->inputs[i]);
	for (guint i = 0; i < graph->functions->len; i++) {
		const struct function *function = graph->functions->pdata[i];

		if (!function->removed)
			visit_block(aliases, function->body, true);
	}
	visit_block(aliases, graph->main, true);
	for (uint32_t id = 0; id < aliases->n_values; id++)
		region_of(aliases, graph_value(graph, id));
}
