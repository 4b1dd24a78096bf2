#include "ir/graph/build.h"

#include "ir/graph/bounds.h"
#include "ir/graph/journal.h"
#include "ir/graph/reference.h"

/* What a graph lies in. It is counted by references. */
struct graph_box {
	struct graph graph;
	GPtrArray *lenders;
	GHashTable *functions; /* the first of each name, among the first `n_indexed` */
	guint n_indexed;
};

static guint op_type_hash(gconstpointer key)
{
	const struct op_type *type = key;
	guint hash = g_str_hash(type->name);

	/* Exporters tell functions of one name apart by their domain or their overload. */
	hash = (hash * 31 + g_str_hash(type->domain)) * 31 + g_str_hash(type->overload);
	for (uint32_t i = 0; type->slots && i < type->slots->inputs.count; i++)
		hash = hash * 31 + g_str_hash(type->slots->inputs.at[i]);
	for (uint32_t i = 0; type->slots && i < type->slots->outputs.count; i++)
		hash = hash * 31 + g_str_hash(type->slots->outputs.at[i]);
	return hash;
}

static bool same_names(struct slot_names a, struct slot_names b)
{
	for (uint32_t i = 0; a.count == b.count && i < a.count; i++)
		if (strcmp(a.at[i], b.at[i]) != 0)
			return false;
	return a.count == b.count;
}

static bool same_slots(const struct op_type *a, const struct op_type *b)
{
	if (!a->slots || !b->slots)
		return a->slots == b->slots;
	return a->op == b->op && same_names(a->slots->inputs, b->slots->inputs) &&
	       same_names(a->slots->outputs, b->slots->outputs);
}

static gboolean op_type_equal(gconstpointer left, gconstpointer right)
{
	const struct op_type *a = left, *b = right;

	return a->opset == b->opset && !strcmp(a->name, b->name) && !strcmp(a->domain, b->domain) &&
	       !strcmp(a->overload, b->overload) && same_slots(a, b);
}

static guint function_hash(gconstpointer key)
{
	const struct function *function = key;

	return (g_str_hash(function->domain) * 31 + g_str_hash(function->name)) * 31 +
	       g_str_hash(function->overload);
}

static gboolean function_equal(gconstpointer left, gconstpointer right)
{
	const struct function *a = left, *b = right;

	return !strcmp(a->name, b->name) && !strcmp(a->domain, b->domain) &&
	       !strcmp(a->overload, b->overload);
}

struct graph *graph_new(const char *format)
{
	struct graph_box *box = g_rc_box_new0(struct graph_box);
	struct graph *graph = &box->graph;

	box->lenders = g_ptr_array_new_with_free_func((GDestroyNotify)graph_free);
	box->functions = g_hash_table_new(function_hash, function_equal);
	graph->format = format;
	graph->nodes = g_ptr_array_new();
	graph->values = g_ptr_array_new();
	graph->scopes = g_ptr_array_new();
	graph->functions = g_ptr_array_new();
	graph->buffers = g_ptr_array_new_with_free_func(g_free);
	graph->files = g_ptr_array_new_with_free_func((GDestroyNotify)data_file_free);
	graph->op_types = g_hash_table_new(op_type_hash, op_type_equal);
	graph->scopes_by_path = g_hash_table_new(g_str_hash, g_str_equal);
	graph->journal = journal_new();
	graph->main = graph_new_block(graph, NULL, NULL);
	return graph;
}

static void graph_box_clear(void *data)
{
	struct graph_box *box = data;
	struct graph *graph = &box->graph;

	journal_free(graph->journal);
	g_hash_table_unref(graph->scopes_by_path);
	g_hash_table_unref(graph->op_types);
	g_ptr_array_unref(graph->files);
	g_ptr_array_unref(graph->buffers);
	g_ptr_array_unref(graph->functions);
	g_ptr_array_unref(graph->scopes);
	g_ptr_array_unref(graph->values);
	g_ptr_array_unref(graph->nodes);
	g_hash_table_unref(box->functions);
	arena_clear(&graph->arena);
	g_ptr_array_unref(box->lenders);
}

void graph_free(struct graph *graph)
{
	g_rc_box_release_full(graph, graph_box_clear);
}

struct graph *graph_ref(struct graph *graph)
{
	return g_rc_box_acquire(graph);
}

void graph_borrow(struct graph *graph, struct graph *lender)
{
	GPtrArray *lenders = ((struct graph_box *)graph)->lenders;

	if (!lenders->len || lenders->pdata[lenders->len - 1] != lender)
		g_ptr_array_add(lenders, graph_ref(lender));
}

struct block *graph_new_block(struct graph *graph, struct node *owner, struct function *function)
{
	static const struct op_type return_type = { "", "return", "", OP_RETURN };
	struct block *block = arena_new(&graph->arena, struct block, 1);

	block->name = "";
	block->owner = owner;
	block->function = function;
	block->ret = (struct node){
		.id = UINT32_MAX,
		.op = OP_RETURN,
		.type = &return_type,
		.name = "",
		.block = block,
		.attached = true,
	};
	return block;
}

struct value *graph_new_value(struct graph *graph, const char *name)
{
	struct value *value = arena_new(&graph->arena, struct value, 1);

	value->id = graph->values->len;
	value->name = arena_strdup(&graph->arena, name);
	value->kind = VALUE_DETACHED;
	g_ptr_array_add(graph->values, value);
	return value;
}

void node_allocate_inputs(struct graph *graph, struct node *node, uint32_t count)
{
	node->n_in = count;
	node->in = arena_new(&graph->arena, struct value *, count);
	node->uses = arena_new(&graph->arena, struct use, count);
}

struct node *graph_new_node(struct graph *graph, const struct op_type *type, const char *name,
			    uint32_t n_in, uint32_t n_out)
{
	struct node *node = arena_new(&graph->arena, struct node, 1);

	node->id = graph->nodes->len;
	node->op = type->op;
	node->type = type;
	node_allocate_inputs(graph, node, n_in);
	node->n_out = n_out;
	node->out = arena_new(&graph->arena, struct value *, n_out);
	node->name = *name ? arena_strdup(&graph->arena, name) : "";
	g_ptr_array_add(graph->nodes, node);
	return node;
}

static struct function *find_function(struct graph *graph, const struct op_type *type)
{
	struct graph_box *box = (struct graph_box *)graph;
	struct function wanted = { type->domain, type->name, type->overload };

	while (box->n_indexed < graph->functions->len) {
		struct function *function = graph->functions->pdata[box->n_indexed++];

		if (!g_hash_table_contains(box->functions, function))
			g_hash_table_add(box->functions, function);
	}
	return g_hash_table_lookup(box->functions, &wanted);
}

const struct op_type *graph_op_type(struct graph *graph, const char *domain, const char *name,
				    const char *overload, int opset)
{
	struct op_type wanted = { domain, name, overload, .opset = opset };
	struct op_type *type = g_hash_table_lookup(graph->op_types, &wanted);

	if (type)
		return type;
	type = arena_new(&graph->arena, struct op_type, 1);
	type->domain = arena_strdup(&graph->arena, domain);
	type->name = arena_strdup(&graph->arena, name);
	type->overload = arena_strdup(&graph->arena, overload);
	type->opset = opset;
	type->function = find_function(graph, type);
	type->op = type->function ? OP_CALL : op_find(domain, name, overload);
	/* What a standard op does depends on the version. */
	if (!opset && type->op != OP_CALL && !*op_table[type->op].domain)
		type->op = OP_UNKNOWN;
	type->writes = !strcmp(domain, DOMAIN_TORCH) && torch_name_is_in_place(name);
	g_hash_table_add(graph->op_types, type);
	return type;
}

static const struct scope *add_scope(struct graph *graph, const struct scope *parent,
				     const char *path)
{
	struct scope *scope = g_hash_table_lookup(graph->scopes_by_path, path);

	if (scope)
		return scope;
	scope = arena_new(&graph->arena, struct scope, 1);
	scope->path = arena_strdup(&graph->arena, path);
	scope->name = scope->path + (parent ? strlen(parent->path) + 1 : 0);
	scope->parent = parent;
	scope->depth = parent ? parent->depth + 1 : 1;
	scope->id = graph->scopes->len;
	g_ptr_array_add(graph->scopes, scope);
	g_hash_table_insert(graph->scopes_by_path, (char *)scope->path, scope);
	return scope;
}

const struct scope *graph_scope(struct graph *graph, const char *path)
{
	const struct scope *scope = g_hash_table_lookup(graph->scopes_by_path, path);

	if (scope || !*path)
		return scope;
	g_autofree char *prefix = g_strdup(path);
	char *dot = prefix;

	for (int depth = 1; depth < MAX_SCOPE_DEPTH && (dot = strchr(dot + 1, '.')); depth++) {
		*dot = '\0';
		scope = add_scope(graph, scope, prefix);
		*dot = '.';
	}
	return add_scope(graph, scope, path);
}

void node_link_input(struct node *node, uint32_t index)
{
	struct value *value = node->in[index];
	struct use *use = &node->uses[index];

	if (!value)
		return;
	*use = (struct use){ node, value->uses, &value->uses };
	if (use->next)
		use->next->link = &use->next;
	value->uses = use;
}

void node_unlink_input(struct node *node, uint32_t index)
{
	struct use *use = &node->uses[index];

	if (!node->in[index])
		return;
	*use->link = use->next;
	if (use->next)
		use->next->link = use->link;
}

void block_link_node(struct block *block, struct node *node, struct node *before)
{
	node->block = block;
	node->next = before;
	node->prev = before ? before->prev : block->last;
	*(node->prev ? &node->prev->next : &block->first) = node;
	*(before ? &before->prev : &block->last) = node;
	node->attached = true;
}

void block_unlink_node(struct node *node)
{
	*(node->prev ? &node->prev->next : &node->block->first) = node->next;
	*(node->next ? &node->next->prev : &node->block->last) = node->prev;
	node->attached = false;
}
