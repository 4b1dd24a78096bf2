#include "ir/graph/verify.h"

#include "ir/expansion/definition.h"
#include "ir/graph/bitset.h"
#include "ir/graph/error.h"
#include "ir/graph/neighbours.h"
#include "ir/graph/suggest.h"

enum {
	MAX_CYCLE_SHOWN = 6,
	MAX_NAMES_COMPARED = 1 << 21, /* for all suggestions together */
};

/* A cause that shows in many places is one problem, with a count. */
struct tally {
	guint problem, count;
	const char *noun;
};

struct verifier {
	const struct graph *graph;
	struct problems *problems;
	struct arena arena;
	GHashTable *tallies; /* an op type, a file or an interned text -> struct tally */
	GStringChunk *texts, *op_names;
	Bitset *in_reported_cycle, *on_path; /* by node id */
	int64_t comparisons_left;
};

/* True for a new cause, which the next problem that is added must report. */
static bool count_cause(struct verifier *verifier, const void *cause, const char *noun)
{
	struct tally *tally = g_hash_table_lookup(verifier->tallies, cause);

	if (!tally) {
		tally = arena_new(&verifier->arena, struct tally, 1);
		*tally = (struct tally){ verifier->problems->list->len, 0, noun };
		g_hash_table_insert(verifier->tallies, (void *)cause, tally);
	}
	return !tally->count++;
}

static void append_count(void *cause, void *counted, void *data)
{
	const struct tally *tally = counted;
	struct problems *problems = data;
	struct problem *problem = &g_array_index(problems->list, struct problem, tally->problem);

	if (tally->count > 1)
		problem->message = arena_printf(&problems->arena, "%s (%u %s)", problem->message,
						tally->count, tally->noun);
}

static const char *context_of(struct verifier *verifier, const struct block *block)
{
	if (!block || !block->function)
		return "";
	return arena_printf(&verifier->arena, "in function %s: ", block->function->name);
}

static void verify_tensor(struct verifier *verifier, const struct tensor *tensor,
			  const struct node *node, const char *name)
{
	if (tensor->file && tensor->file->unavailable) {
		if (count_cause(verifier, tensor->file, "tensors"))
			problems_add(verifier->problems, SEVERITY_WARNING, "missing-weights", NULL,
				     "the weights in %s are missing: %s", tensor->file->path,
				     tensor->file->unavailable);
	} else if (tensor->defect) {
		/* A weights file that is cut short spoils many tensors in the same way. */
		bool is_apart = tensor->external ||
				(tensor->file && tensor->file != verifier->graph->files->pdata[0]);
		const void *cause =
			is_apart ? g_string_chunk_insert_const(verifier->texts, tensor->defect)
				 : (const void *)tensor;

		if (count_cause(verifier, cause, "tensors"))
			problems_add(verifier->problems, SEVERITY_ERROR, "tensor", node,
				     "tensor %s is defective: %s", name, tensor->defect);
	} else if (tensor->storage == STORED_SPARSE) {
		verify_tensor(verifier, tensor->sparse_values, node, name);
		verify_tensor(verifier, tensor->sparse_indices, node, name);
	}
}

/* A mistyped name usually leaves the intended value unread, so those are tried first. */
static char *suggest_value(struct verifier *verifier, const struct value *dangling,
			   const struct node *reader)
{
	const struct graph *graph = verifier->graph;
	struct suggestion suggestion = { dangling->name };

	for (int is_read = 0; is_read < 2 && !suggestion.best; is_read++) {
		for (guint id = 0; id < graph->values->len && verifier->comparisons_left > 0;
		     id++) {
			const struct value *value = graph_value(graph, id);

			verifier->comparisons_left--;
			if (value->kind != VALUE_UNDEFINED && value->kind != VALUE_DETACHED &&
			    (value->uses != NULL) == is_read && value->producer != reader &&
			    node_within(reader, value->block))
				suggest(&suggestion, value->name);
		}
	}
	return suggestion_text(&suggestion);
}

static void report_dangling(struct verifier *verifier, const struct value *value)
{
	const struct node *reader = value->uses->node;
	guint n_uses = 0;

	for_each_use (use, value) {
		if (reader->op == OP_RETURN ||
		    (use->node->op != OP_RETURN && use->node->id < reader->id))
			reader = use->node;
		n_uses++;
	}
	g_autofree char *hint = suggest_value(verifier, value, reader);
	bool is_result = reader->op == OP_RETURN;
	const char *uses =
		n_uses > 1 ? arena_printf(&verifier->arena, " (read %u times)", n_uses) : "";

	problems_add(verifier->problems, SEVERITY_ERROR, "dangling",
		     is_result ? reader->block->owner : reader, "%snothing defines the %s `%s`%s%s",
		     context_of(verifier, reader->block), is_result ? "output" : "input",
		     value->name, uses, hint);
}

static void verify_value(struct verifier *verifier, const struct value *value)
{
	if (value->block && value->block->function && value->block->function->removed)
		return;
	if (value->kind == VALUE_UNDEFINED || value->kind == VALUE_DETACHED) {
		if (value->uses)
			report_dangling(verifier, value);
		return;
	}
	if (!value->redefines && value->kind != VALUE_PARAM)
		return;
	if (!value->block->function && !value_is_live(value))
		return;
	if (value->redefines)
		problems_add(verifier->problems, SEVERITY_ERROR, "redefined",
			     value->producer ? value->producer : value->block->owner,
			     "%s`%s` is defined more than once", context_of(verifier, value->block),
			     value->name);
	if (value->kind == VALUE_PARAM)
		verify_tensor(verifier, value->tensor, NULL, value->name);
}

/* The first value that the node reads from a cycle that is yet to be reported. */
static const struct value *read_from_cycle(struct verifier *verifier, const struct node *node)
{
	g_autoptr(GPtrArray) reads = g_ptr_array_new();

	node_reads(node, reads);
	for (guint i = 0; i < reads->len; i++) {
		const struct value *value = reads->pdata[i];

		if (value->producer && value->producer->in_cycle && value->block == node->block &&
		    !bitset_has(verifier->in_reported_cycle, value->producer->id))
			return value;
	}
	return NULL;
}

/* Goes backwards until it meets itself, and spells that round in the direction of the data. */
static char *spell_cycle(struct verifier *verifier, const struct node *node)
{
	g_autoptr(GPtrArray) path = g_ptr_array_new();
	GString *text = g_string_new(NULL);
	const struct value *value;
	guint first = 0;

	while ((value = read_from_cycle(verifier, node))) {
		node = value->producer;
		if (!bitset_add(verifier->on_path, node->id))
			break;
		g_ptr_array_add(path, (void *)value);
	}
	while (first < path->len && ((const struct value *)path->pdata[first])->producer != node)
		first++;
	g_string_append(text, value ? value->name : "");
	for (guint i = path->len; i-- > first;) {
		if (path->len - i < MAX_CYCLE_SHOWN || i == first)
			g_string_append_printf(text, " -> %s",
					       ((const struct value *)path->pdata[i])->name);
		else if (i == first + 1)
			g_string_append(text, " -> ...");
	}
	return g_string_free(text, false);
}

/* Earlier cycles are reported already, so what this node reaches backwards is its own. */
static void report_cycle(struct verifier *verifier, const struct node *first)
{
	g_autofree char *round = spell_cycle(verifier, first);
	g_autoptr(GPtrArray) members = g_ptr_array_new();
	g_autoptr(GPtrArray) before = g_ptr_array_new();

	bitset_add(verifier->in_reported_cycle, first->id);
	g_ptr_array_add(members, (void *)first);
	for (guint i = 0; i < members->len; i++) {
		node_predecessors(members->pdata[i], before);
		for (guint k = 0; k < before->len; k++) {
			struct node *node = before->pdata[k];

			if (node->in_cycle && node->block == first->block &&
			    bitset_add(verifier->in_reported_cycle, node->id))
				g_ptr_array_add(members, node);
		}
	}
	problems_add(verifier->problems, SEVERITY_ERROR, "cycle", first,
		     "%sa cycle of %u node%s: %s", context_of(verifier, first->block), members->len,
		     plural(members->len), round);
}

bool node_is_unheard_of(const struct node *node)
{
	static const char *const built_in[] = {
		"aten::",     "prim::", "prims::", "quantized::",
		"operator::", "math::", "torch::", "torchvision::"
	};
	bool is_torch = !strcmp(node->type->domain, DOMAIN_TORCH);

	for (size_t i = 0; node->op == OP_UNKNOWN && is_torch && i < G_N_ELEMENTS(built_in); i++)
		if (g_str_has_prefix(node->type->name, built_in[i]))
			return false;
	return node->op == OP_UNKNOWN;
}

static void report_unknown_op(struct verifier *verifier, const struct node *node)
{
	const struct op_type *type = node->type;
	struct suggestion suggestion = { type->name };

	/* A Paddle op has a type for each way of filling its slots. */
	const void *cause = type->slots
				    ? g_string_chunk_insert_const(verifier->op_names, type->name)
				    : (const void *)type;

	if (!count_cause(verifier, cause, "nodes"))
		return;
	for (guint i = 0; type->slots && i < definitions_all()->len; i++) {
		const struct op_definition *row = definitions_all()->pdata[i];

		if (!strcmp(row->domain, type->domain))
			suggest(&suggestion, row->name);
	}
	for (int op = OP_RETURN + 1; op < OP_COUNT; op++)
		if (!strcmp(op_table[op].domain, type->domain))
			suggest(&suggestion, op_table[op].name);
	g_autofree char *hint = suggestion_text(&suggestion);
	const char *domain = strcmp(type->domain, DOMAIN_TORCH) ? type->domain : "";

	problems_add(verifier->problems, SEVERITY_WARNING, "unknown-op", node,
		     "%sunknown op %s%s%s%s", context_of(verifier, node->block), domain,
		     *domain ? "." : "", type->name, hint);
}

static void report_missing_import(struct verifier *verifier, const struct node *node)
{
	const char *domain = *node->type->domain ? node->type->domain : "ai.onnx";

	if (count_cause(verifier, g_string_chunk_insert_const(verifier->texts, domain), "nodes"))
		problems_add(verifier->problems, SEVERITY_WARNING, "opset", node,
			     "the model does not import the domain %s", domain);
}

static void verify_block(struct verifier *verifier, const struct block *block);

static void verify_attr(struct verifier *verifier, const struct node *node, const struct attr *attr)
{
	for (uint32_t i = 0; attr->kind == ATTR_TENSOR && i < attr->count; i++)
		verify_tensor(verifier, attr->tensors[i], node, attr->name);
	for (uint32_t i = 0; attr->kind == ATTR_BLOCK && i < attr->count; i++)
		verify_block(verifier, attr->blocks[i]);
}

static void verify_block(struct verifier *verifier, const struct block *block)
{
	for (const struct node *node = block->first; node && !interrupted; node = node->next) {
		prefetch_after(verifier->graph, node);
		if (node->in_cycle && !bitset_has(verifier->in_reported_cycle, node->id))
			report_cycle(verifier, node);
		if (node_is_unheard_of(node))
			report_unknown_op(verifier, node);
		if (!node->type->opset)
			report_missing_import(verifier, node);
		for (uint32_t i = 0; i < node->n_attrs; i++)
			verify_attr(verifier, node, &node->attrs[i]);
	}
}

void graph_verify(const struct graph *graph, struct problems *problems)
{
	struct verifier verifier = {
		.graph = graph,
		.problems = problems,
		.tallies = g_hash_table_new(NULL, NULL),
		.texts = g_string_chunk_new(256),
		.op_names = g_string_chunk_new(256),
		.in_reported_cycle = bitset_new(graph->nodes->len),
		.on_path = bitset_new(graph->nodes->len),
		.comparisons_left = MAX_NAMES_COMPARED,
	};

	for (guint id = 0; id < graph->values->len && !interrupted; id++)
		verify_value(&verifier, graph_value(graph, id));
	verify_block(&verifier, graph->main);
	for (guint i = 0; i < graph->functions->len; i++) {
		const struct function *function = graph->functions->pdata[i];

		if (!function->removed)
			verify_block(&verifier, function->body);
	}
	g_hash_table_foreach(verifier.tallies, append_count, problems);

	g_hash_table_unref(verifier.tallies);
	g_string_chunk_free(verifier.texts);
	g_string_chunk_free(verifier.op_names);
	g_free(verifier.in_reported_cycle);
	g_free(verifier.on_path);
	arena_clear(&verifier.arena);
}
