/*
 * A tuple, list or dict input gives way to one input for each member, and a node that packs them
 * again. Where the model only takes the members out, that node goes too.
 */
#include "ir/graph/aliases.h"
#include "ir/graph/bounds.h"
#include "passes/inputs.h"
#include "passes/rewrites/torch_edits.h"

/* What the model's own use of a list or a dict says of its members. */
struct evidence {
	int64_t unpacked, indexed; /* lengths, or 0 */
	GPtrArray *keys;           /* const struct literal, which may repeat */
	bool is_used_whole;
};

static bool is_unpacking(const struct node *node)
{
	return node->op == OP_PRIM_LIST_UNPACK || node->op == OP_PRIM_TUPLE_UNPACK;
}

/* The constant index or key with which this use takes out a member; otherwise NULL. */
static const struct literal *key_of(const struct use *use)
{
	const struct node *node = use->node;

	if (node->op != OP_PRIM_GET_ITEM || node->n_in != 2 || use_index(use) ||
	    !node_output(node, 0) || !strcmp(node->type->name, "aten::get"))
		return NULL;
	return value_literal(node->in[1], NULL);
}

/* A branch may not be taken, so what it reads need not be there. */
static bool always_runs(const struct node *node)
{
	while ((node = node->block->owner))
		if (node->op != OP_PRIM_CALL)
			return false;
	return true;
}

static void gather_evidence(struct evidence *evidence, const struct value *value, int depth)
{
	for_each_use (use, value) {
		const struct node *node = use->node;
		const struct literal *key = key_of(use);
		const struct block *body = node->op == OP_PRIM_CALL ? node_block(node, 0)
					   : node->op == OP_CALL    ? node->type->function->body
								    : NULL;

		if (body && use_index(use) < body->n_inputs && depth < MAX_NESTING &&
		    always_runs(node))
			gather_evidence(evidence, body->inputs[use_index(use)], depth + 1);
		else if (is_unpacking(node) && always_runs(node))
			evidence->unpacked = node->n_out;
		else if (key && always_runs(node))
			g_ptr_array_add(evidence->keys, (gpointer)key);
		else
			evidence->is_used_whole = true;
	}
}

static void add_name(GPtrArray *names, const char *name)
{
	if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
		g_ptr_array_add(names, g_strdup(name));
}

static char *spell_key(const struct literal *key)
{
	if (key->kind == LITERAL_INT)
		return g_strdup_printf("%" G_GINT64_FORMAT, key->integer);
	return g_strdup(literal_as_string(key, NULL));
}

static void name_by_use(const struct value *input, bool is_dict, GPtrArray *names)
{
	g_autoptr(GPtrArray) keys = g_ptr_array_new();
	struct evidence evidence = { .keys = keys };

	gather_evidence(&evidence, input, 0);
	/* Uses are listed from the last to the first. */
	for (guint i = keys->len; i-- > 0 && !evidence.is_used_whole;) {
		int64_t index = literal_as_int(keys->pdata[i], -1);
		g_autofree char *key = spell_key(keys->pdata[i]);

		if (is_dict && key)
			add_name(names, key);
		else if (!is_dict && index >= 0 && index < MAX_LIST_LENGTH)
			evidence.indexed = MAX(evidence.indexed, index + 1);
		else
			evidence.is_used_whole = true;
	}
	if (evidence.is_used_whole) {
		g_ptr_array_set_size(names, 0);
		evidence.indexed = 0;
	}
	for (int64_t i = 0; i < (evidence.unpacked ? evidence.unpacked : evidence.indexed); i++)
		g_ptr_array_add(names, g_strdup_printf("%" G_GINT64_FORMAT, i));
}

/* The last part of each member's name; none if they are not known. */
static GPtrArray *name_members(const struct value *input, const struct type *type)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	for (uint32_t i = 0; i < type->n_members; i++)
		g_ptr_array_add(names, type->member_names ? g_strdup(type->member_names[i])
							  : g_strdup_printf("%u", i));
	if (!names->len)
		name_by_use(input, type->kind == TYPE_MAP, names);
	return names;
}

static struct value *add_member(struct rewriter *rw, const struct value *input, uint32_t index,
				const char *name)
{
	struct graph *graph = rw->graph;
	const struct type *whole = input->declared->type;
	struct type *type =
		arena_copy(&graph->arena, input_member_type(whole, index), sizeof(*type));
	struct declaration declared = { type, .by_user = input->declared->by_user };
	g_autofree char *wish = g_strconcat(input->name, ".", name, NULL);
	struct value *member = graph_new_value(graph, rw_value_name(rw, wish));

	if (whole->fallback && whole->fallback->kind == LITERAL_TUPLE &&
	    index < whole->fallback->count)
		type->fallback = &whole->fallback->items[index];
	member->block = graph->main;
	member->declared = arena_copy(&graph->arena, &declared, sizeof(declared));
	edit_define(graph, member, VALUE_INPUT, NULL);
	return member;
}

static void replace_input(struct graph *graph, struct value *input, const GPtrArray *members)
{
	struct block *main = graph->main;
	struct value **inputs =
		arena_new(&graph->arena, struct value *, main->n_inputs + members->len);
	uint32_t count = 0;

	for (uint32_t i = 0; i < main->n_inputs; i++) {
		if (main->inputs[i] != input)
			inputs[count++] = main->inputs[i];
		for (guint k = 0; main->inputs[i] == input && k < members->len; k++)
			inputs[count++] = members->pdata[k];
	}
	edit_set_block_inputs(graph, main, inputs, count);
	edit_define(graph, input, VALUE_DETACHED, NULL);
}

/* It stands before `first`, but belongs to no module. */
static struct value *add_at_start(struct rewriter *rw, struct node *first, const char *op,
				  struct value_list inputs, struct attr_list attrs,
				  struct value *output)
{
	struct block *main = rw->graph->main;
	struct value *value = rw_add_torch_node(rw, &main->ret, op, inputs, attrs, output);

	edit_move_node(rw->graph, value->producer, main, first);
	return value;
}

static struct value *add_key(struct rewriter *rw, struct node *first, const char *name,
			     bool is_text)
{
	struct arena *arena = &rw->graph->arena;
	struct literal key =
		is_text ? literal_string(name) : literal_int(g_ascii_strtoll(name, NULL, 10));
	struct value *value = add_at_start(rw, first, "prim::Constant", (struct value_list){ 0 },
					   ATTRS(rw_attr_literal(rw, "value", &key)), NULL);

	value->declared = rw_declaration(rw, torch_type(arena, is_text ? "str" : "int"));
	return value;
}

/* What was declared of the members is now theirs. */
static const struct type *without_members(struct arena *arena, const struct type *type)
{
	struct type *bare = arena_copy(arena, torch_type(arena, type->spelling), sizeof(*bare));

	bare->kind = type->kind;
	return bare;
}

/* The old input becomes the result of a node, with its name and its users. */
static void pack_again(struct rewriter *rw, struct value *input, const GPtrArray *names,
		       const GPtrArray *members)
{
	const struct type *type = input->declared->type;
	struct node *first = rw->graph->main->first;
	g_autoptr(GPtrArray) operands = g_ptr_array_new();
	const char *op = type->kind == TYPE_MAP      ? "prim::DictConstruct"
			 : input_type_is_tuple(type) ? "prim::TupleConstruct"
						     : "prim::ListConstruct";

	for (guint i = 0; i < members->len; i++) {
		if (type->kind == TYPE_MAP)
			g_ptr_array_add(operands, add_key(rw, first, names->pdata[i],
							  type->dtype == DTYPE_STRING));
		g_ptr_array_add(operands, members->pdata[i]);
	}
	add_at_start(rw, first, op,
		     (struct value_list){ operands->len, (struct value **)operands->pdata },
		     (struct attr_list){ 0 }, input);
	edit_declare(rw->graph, input,
		     rw_declaration(rw, without_members(&rw->graph->arena, type)));
}

static int64_t find_member(const struct type *type, const GPtrArray *names,
			   const struct literal *key)
{
	g_autofree char *name = spell_key(key);
	int64_t index = literal_as_int(key, INT64_MAX);
	guint found;

	if (type->kind == TYPE_MAP)
		return name && g_ptr_array_find_with_equal_func((GPtrArray *)names, name,
								g_str_equal, &found)
			       ? (int64_t)found
			       : -1;
	return index >= names->len ? -1 : index < 0 ? index + names->len : index;
}

static void use_members(struct rewriter *rw, struct value *packed, const GPtrArray *names,
			const GPtrArray *members)
{
	for (struct use *use = packed->uses, *next; use; use = next) {
		struct node *node = use->node;
		const struct literal *key = key_of(use);
		int64_t index = key ? find_member(packed->declared->type, names, key) : -1;

		next = use->next;
		if (index < 0 && !(is_unpacking(node) && node->n_out == members->len))
			continue;
		for (uint32_t i = 0; i < node->n_out; i++)
			rw_replace(rw, node->out[i], members->pdata[index < 0 ? i : index]);
		edit_remove_node(rw->graph, node);
	}
}

/* A list or a dict may get other members before they are taken out. */
static bool may_change(const struct rewriter *rw, const struct value *input)
{
	if (input_type_is_tuple(input->declared->type))
		return false;
	for_each_use (use, input) {
		if (is_unpacking(use->node) || key_of(use))
			continue;
		g_autoptr(Aliases) aliases = aliases_new(rw->graph);

		return aliases_write(aliases, input) == WRITE_SHAPE;
	}
	return false;
}

static const char *flatten(struct rewriter *rw, struct value *input)
{
	const struct type *type = value_declared_type(input);

	if (!graph_is_torch(rw->graph) || !type || !type->spelling ||
	    (type->kind != TYPE_SEQUENCE && type->kind != TYPE_MAP))
		return NULL;
	g_autoptr(GPtrArray) names = name_members(input, type);
	g_autoptr(GPtrArray) members = g_ptr_array_new();
	bool is_dict = type->kind == TYPE_MAP;

	if (is_dict && type->dtype != DTYPE_STRING && !g_str_has_prefix(type->spelling, "Dict[int"))
		return NULL;
	if (!names->len && !input_type_is_tuple(type))
		rw_remark(rw, "input %s stays a %s; give its members with `input %s.%s SPEC`",
			  input->name,
			  is_dict ? "dict, since its keys are not known"
				  : "list, since its length is not known",
			  input->name, is_dict ? "KEY" : "0");
	if (!names->len)
		return NULL;
	bool is_changed = may_change(rw, input);

	for (guint i = 0; i < names->len; i++)
		g_ptr_array_add(members, add_member(rw, input, i, names->pdata[i]));
	replace_input(rw->graph, input, members);
	pack_again(rw, input, names, members);
	if (!is_changed)
		use_members(rw, input, names, members);
	return "each member becomes an input";
}

const struct pass pass_flatten_inputs = {
	.name = "flatten-inputs",
	.summary = "make an input of each member of a tuple, list or dict input",
	.rewrite_input = flatten,
};
