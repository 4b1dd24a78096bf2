#include "passes/partition/support.h"

#include "ir/expansion/definition.h"
#include "ir/graph/bounds.h"
#include "ir/graph/suggest.h"
#include "ir/graph/torch_codes.h"
#include "ir/graph/uninitialized.h"

#define UNSUPPORTED "the op is not supported"

/* What its name alone says of an op. */
struct verdict {
	const char *refusal;
	const struct rule *rules; /* NULL if it is supported without being named */
};

struct support *support_new(void)
{
	struct support *support = g_new0(struct support, 1);

	support->rules = g_hash_table_new(g_str_hash, g_str_equal);
	support->excepted = g_hash_table_new(g_str_hash, g_str_equal);
	support->verdicts = g_hash_table_new(NULL, NULL);
	return support;
}

void support_free(struct support *support)
{
	g_hash_table_unref(support->rules);
	g_hash_table_unref(support->excepted);
	g_hash_table_unref(support->verdicts);
	arena_clear(&support->arena);
	g_free(support);
}

static const struct rule *new_rule(struct support *support, const struct limit *limits,
				   const struct rule *next)
{
	return arena_copy(&support->arena, &(struct rule){ limits, next }, sizeof(struct rule));
}

void support_add(struct support *support, const char *op, const struct limit *limits)
{
	g_hash_table_insert(
		support->rules, arena_strdup(&support->arena, op),
		(void *)new_rule(support, limits, g_hash_table_lookup(support->rules, op)));
}

void support_except(struct support *support, const char *op)
{
	g_hash_table_add(support->excepted, arena_strdup(&support->arena, op));
}

static void add_spellings(GPtrArray *names, const struct op_type *type, const char *name)
{
	const char *colons = strstr(name, "::"), *bare = colons ? colons + strlen("::") : name;
	const char *overload = *type->overload ? type->overload : "default";

	g_ptr_array_add(names, g_strdup(name));
	if (strcmp(type->domain, DOMAIN_TORCH) != 0) {
		g_ptr_array_add(names, g_strconcat(*type->domain ? type->domain : "ai.onnx", ".",
						   name, NULL));
		return;
	}
	g_ptr_array_add(names, g_strdup(bare));
	g_ptr_array_add(names, g_strconcat(name, ".", overload, NULL));
	g_ptr_array_add(names, g_strconcat(bare, ".", overload, NULL));
}

/* All that a user may call the op. One that writes in place also goes by the plain op's names. */
static GPtrArray *names_of(const struct op_type *type)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *name = g_strdup(type->name);

	add_spellings(names, type, name);
	if ((!strcmp(type->domain, DOMAIN_TORCH) || !strcmp(type->domain, DOMAIN_PIR)) &&
	    torch_name_is_in_place(name)) {
		name[strlen(name) - 1] = '\0';
		add_spellings(names, type, name);
	}
	return names;
}

static const char *function_refusal(struct support *support, const struct function *function,
				    int depth);

static const struct verdict *verdict_on(struct support *support, const struct op_type *type,
					int depth)
{
	struct verdict *verdict = g_hash_table_lookup(support->verdicts, type);

	if (verdict)
		return verdict;
	g_autoptr(GPtrArray) names = names_of(type);

	verdict = arena_new(&support->arena, struct verdict, 1);
	g_hash_table_insert(support->verdicts, (void *)type, verdict);
	for (guint i = 0; i < names->len; i++) {
		if (g_hash_table_contains(support->excepted, names->pdata[i]))
			verdict->refusal = UNSUPPORTED;
		for (const struct rule *rule = g_hash_table_lookup(support->rules, names->pdata[i]);
		     rule; rule = rule->next)
			verdict->rules = new_rule(support, rule->limits, verdict->rules);
	}
	if (verdict->refusal || verdict->rules)
		return verdict;
	if (!support->takes_the_rest)
		verdict->refusal =
			type->function ? "it calls a function that is not listed" : UNSUPPORTED;
	else if (type->function)
		verdict->refusal = function_refusal(support, type->function, depth + 1);
	return verdict;
}

static const char *function_refusal(struct support *support, const struct function *function,
				    int depth)
{
	if (depth > MAX_NESTING)
		return "its calls are too deep";
	for (const struct node *node = function->body->first; node; node = node_following(node))
		if (verdict_on(support, node->type, depth)->refusal)
			return arena_printf(&support->arena, "its function holds %s",
					    node->type->name);
	return NULL;
}

bool node_is_portable(const struct node *node, const struct aliases *aliases)
{
	if (node->n_out != 1 || !node->out[0] || node->out[0]->redefines || node->has_blocks)
		return false;
	if (aliases && aliases_is_written(aliases, node->out[0]))
		return false;
	if (aliases && node->op == OP_PRIM_GET_ATTR)
		return !node->n_in &&
		       !g_hash_table_contains(aliases_assigned_paths(aliases),
					      attr_string(node_attr(node, "path"), ""));
	return node_is_literal(node) || node_is_placeholder(node) ||
	       (node_traits(node)->family == FAMILY_CONSTANT && !node->n_in &&
		!node_traits(node)->random);
}

static const char *defect_of(const struct node *node)
{
	if (node->in_cycle)
		return "it is part of a cycle";
	for (uint32_t i = 0; i < node->n_in; i++)
		if (node->in[i] && node->in[i]->kind == VALUE_UNDEFINED)
			return "nothing defines one of its inputs";
	for (uint32_t i = 0; i < node->n_out; i++)
		if (node->out[i] && node->out[i]->redefines)
			return "its output is defined twice";
	return NULL;
}

static const char *blocks_refusal(struct support *support, struct shapes *shapes,
				  const struct node *owner)
{
	const struct block *block;

	for (uint32_t i = 0; (block = node_block(owner, i)); i++) {
		for_each_node (node, block)
			if (!node_is_portable(node, NULL) && support_refusal(support, shapes, node))
				return arena_printf(&support->arena, "%s within it is refused",
						    node->type->name);
		if (defect_of(&block->ret))
			return "nothing defines a result of its block";
	}
	return NULL;
}

const char *support_refusal(struct support *support, struct shapes *shapes, const struct node *node)
{
	const struct verdict *verdict = verdict_on(support, node->type, 0);
	const char *refusal = verdict->refusal;

	if (refusal || (refusal = defect_of(node)) ||
	    (refusal = limits_refusal(support->common, shapes, node, &support->arena)))
		return refusal;
	/* Any rule will do. If none does, the last one that was written gives the reason. */
	for (const struct rule *rule = verdict->rules; rule; rule = rule->next)
		if (!(refusal = limits_refusal(rule->limits, shapes, node, &support->arena)))
			break;
	return refusal || !node->has_blocks ? refusal : blocks_refusal(support, shapes, node);
}

/* True if the op is called so. */
static bool offer(struct suggestion *near, const struct op_type *type, GPtrArray *kept)
{
	GPtrArray *names = names_of(type);

	g_ptr_array_add(kept, names);
	for (guint i = 0; i < names->len; i++)
		suggest(near, names->pdata[i]);
	return g_ptr_array_find_with_equal_func(names, near->typed, g_str_equal, NULL);
}

static bool offer_known_ops(struct suggestion *near, const struct graph *graph, GPtrArray *kept)
{
	const GPtrArray *definitions = graph_is_paddle(graph) ? definitions_all() : NULL;

	for (guint i = 0; definitions && i < definitions->len; i++) {
		const struct op_definition *definition = definitions->pdata[i];

		if (offer(near, &(struct op_type){ definition->domain, definition->name, "" },
			  kept))
			return true;
	}
	for (int op = OP_RETURN + 1; !definitions && op < OP_COUNT; op++)
		if (graph_is_torch(graph) == !strcmp(op_table[op].domain, DOMAIN_TORCH) &&
		    offer(near, &(struct op_type){ op_table[op].domain, op_table[op].name, "" },
			  kept))
			return true;
	return false;
}

char *support_doubt(const struct graph *graph, const char *op)
{
	g_autoptr(GPtrArray) kept =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	struct suggestion near = { op };

	for (guint id = 0; id < graph->nodes->len; id++)
		if (g_hash_table_add(seen, (void *)graph_node(graph, id)->type) &&
		    offer(&near, graph_node(graph, id)->type, kept))
			return NULL;
	if (offer_known_ops(&near, graph, kept))
		return NULL;
	g_autofree char *hint = suggestion_text(&near);

	return g_strdup_printf("the model has no op `%s`, and nndb knows of none%s", op, hint);
}
