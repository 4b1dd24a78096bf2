/*
 * Ops with regions. Where a branch or a loop overwrites a value from outside, that becomes one more
 * of its results, and one more value that the loop carries.
 */
#include "ir/formats/pir/reader.h"
#include "ir/graph/bounds.h"

/* The cells from outside that an op's regions overwrite, with the values that they have before. */
struct changes {
	GHashTable *seen;
	GPtrArray *cells, *before;
};

static void find_changes(struct reader *reader, const json_t *op, struct changes *changes)
{
	struct cell *cell = pir_overwritten_cell(reader, op);
	json_t *region, *block, *inner;
	size_t i, j, k;

	if (cell && g_hash_table_add(changes->seen, cell)) {
		pir_note_write(cell);
		g_ptr_array_add(changes->cells, cell);
		g_ptr_array_add(changes->before, cell->value);
	}
	json_array_foreach(json_object_get(op, "regions"), i, region)
		json_array_foreach(json_object_get(region, "blocks"), j, block)
			json_array_foreach(json_object_get(block, "ops"), k, inner)
				find_changes(reader, inner, changes);
}

static struct cell *changed_cell(const struct changes *changes, guint index)
{
	return changes->cells->pdata[index];
}

static struct value *add_argument(struct reader *reader, const struct op_draft *op,
				  GPtrArray *arguments, const char *role)
{
	g_autofree char *name = role ? g_strdup_printf("%s.%s", op->stem, role)
				     : g_strdup_printf("%s.arg%u", op->stem, arguments->len);
	bool is_stated = g_hash_table_contains(reader->stated, name);

	return pir_new_value(reader, is_stated ? pir_fresh_name(reader, name) : name, VALUE_INPUT);
}

static void read_arguments(struct reader *reader, const struct op_draft *op, const json_t *json,
			   const struct changes *changes)
{
	struct block *block = reader->block;
	bool is_loop = block->owner->op == OP_LOOP;
	const json_t *listed = json_object_get(json, "args");
	g_autoptr(GPtrArray) arguments = g_ptr_array_new();

	if (json_array_size(json_object_get(json, "kwargs")))
		pir_refuse(reader, "a block of %s has keyword arguments, which nndb does not read",
			   op->name);
	for (size_t i = 0; i < json_array_size(listed); i++) {
		const json_t *each = json_array_get(listed, i);
		struct value *argument = add_argument(reader, op, arguments, NULL);

		argument->declared = pir_declare(reader, json_object_get(each, "TT"), NULL);
		pir_define(reader, pir_id(reader, each), pir_new_cell(reader, argument));
		g_ptr_array_add(arguments, argument);
	}
	for (guint i = 0; is_loop && i < changes->cells->len; i++) {
		changed_cell(changes, i)->value = add_argument(reader, op, arguments, NULL);
		g_ptr_array_add(arguments, changed_cell(changes, i)->value);
	}
	if (is_loop) {
		g_ptr_array_insert(arguments, 0, add_argument(reader, op, arguments, "round"));
		g_ptr_array_insert(arguments, 1, add_argument(reader, op, arguments, "condition"));
	}
	block->n_inputs = arguments->len;
	block->inputs =
		arena_copy(reader->arena, arguments->pdata, arguments->len * sizeof(void *));
}

static void read_yield(struct reader *reader, const json_t *yield, const struct changes *changes)
{
	struct node *ret = &reader->block->ret;
	enum op owner = reader->block->owner->op;
	const json_t *operands = yield ? pir_list(reader, yield, "I") : NULL;
	size_t n_given = json_array_size(operands);

	node_allocate_inputs(
		reader->graph, ret,
		n_given + (owner == OP_IF || owner == OP_LOOP ? changes->cells->len : 0));
	for (uint32_t i = 0; i < ret->n_in; i++) {
		ret->in[i] = i < n_given ? pir_single_operand(reader, json_array_get(operands, i))
					 : changed_cell(changes, i - n_given)->value;
		if (!ret->in[i])
			pir_refuse(reader, "the program is damaged: a block yields no value");
		node_link_input(ret, i);
	}
}

/* `json` is NULL for the missing block of an empty region. */
static struct block *read_block(struct reader *reader, const struct op_draft *op,
				struct node *owner, const json_t *json,
				const struct changes *changes)
{
	struct block *block = graph_new_block(reader->graph, owner, NULL);
	const json_t *ops = json_object_get(json, "ops");
	size_t count = json_array_size(ops);
	const json_t *last = json_array_get(ops, count - 1);
	const json_t *yield = pir_tag_is(last, "2.yield") ? last : NULL;
	json_t *noted = json_copy((json_t *)yield);
	guint n_outer = reader->defined->len;

	reader->block = block;
	read_arguments(reader, op, json, changes);
	for (size_t i = 0; i < count - !!yield && !reader->error; i++)
		pir_read_op(reader, json_array_get(ops, i));
	read_yield(reader, yield, changes);
	json_object_del(noted, "I");
	block->notes = pir_note(reader, NOTE_PIR, noted);

	for (guint i = 0; i < changes->cells->len; i++)
		changed_cell(changes, i)->value = changes->before->pdata[i];
	pir_forget(reader, n_outer);
	reader->block = owner->block;
	return block;
}

static void read_regions(struct reader *reader, struct op_draft *op, struct node *node,
			 const struct changes *changes)
{
	const json_t *regions = json_object_get(op->json, "regions");
	bool is_known = node->op == OP_IF || node->op == OP_LOOP;

	for (size_t i = 0; i < json_array_size(regions); i++) {
		const json_t *listed = json_object_get(json_array_get(regions, i), "blocks");
		uint32_t count = is_known ? 1 : json_array_size(listed);
		struct block **blocks = arena_new(reader->arena, struct block *, count);
		const char *name = !is_known ? arena_printf(reader->arena, "region_%zu", i)
				   : node->op == OP_LOOP ? "body"
				   : i                   ? "else_branch"
							 : "then_branch";
		struct attr attr = { name, ATTR_BLOCK, count != 1, count, .blocks = blocks };

		if (json_array_size(listed) > count)
			pir_refuse(reader, "the program is damaged: a region of %s has %zu blocks",
				   op->name, json_array_size(listed));
		if ((reader->n_members += (size_t)count * changes->cells->len) >
		    MAX_LISTED_MEMBERS) {
			pir_refuse(reader, "its blocks carry more values than the limit of %d",
				   MAX_LISTED_MEMBERS);
			return;
		}
		for (uint32_t k = 0; k < count; k++)
			blocks[k] =
				read_block(reader, op, node, json_array_get(listed, k), changes);
		node->has_blocks |= count > 0;
		g_array_append_val(op->attrs, attr);
	}
}

static struct node *read_known(struct reader *reader, struct op_draft *op, enum op kind,
			       const struct changes *changes)
{
	const json_t *operands = pir_list(reader, op->json, "I");
	const json_t *results = pir_list(reader, op->json, "O");
	size_t n_given = json_array_size(results), n_all = n_given + changes->cells->len;

	if (kind == OP_LOOP)
		g_ptr_array_add(op->inputs, NULL);
	for (size_t i = 0; i < json_array_size(operands); i++)
		g_ptr_array_add(op->inputs,
				pir_single_operand(reader, json_array_get(operands, i)));
	if (kind == OP_LOOP)
		g_ptr_array_extend(op->inputs, changes->before, NULL, NULL);
	for (size_t i = 0; i < n_all; i++) {
		g_autofree char *number = n_all > 1 ? g_strdup_printf("%zu", i) : NULL;

		pir_add_output(reader, op, number,
			       json_object_get(json_array_get(results, i), "TT"));
	}
	struct node *node = pir_add_node(reader, op, kind);

	read_regions(reader, op, node, changes);
	for (size_t i = 0; i < n_given; i++)
		pir_define(reader, pir_id(reader, json_array_get(results, i)),
			   pir_new_cell(reader, node->out[i]));
	for (size_t i = n_given; i < n_all; i++)
		changed_cell(changes, i - n_given)->value = node->out[i];
	json_object_del(op->noted, "I");
	json_object_del(op->noted, "O");
	return node;
}

/* Its results get their ids after its regions, which must not read them. */
static struct node *read_unknown(struct reader *reader, struct op_draft *op,
				 const struct changes *changes)
{
	pir_read_operands(reader, op);
	struct node *node = pir_add_node(reader, op, OP_UNKNOWN);

	read_regions(reader, op, node, changes);
	pir_read_results(reader, op);
	pir_give_outputs(reader, op, node);
	return node;
}

struct node *pir_read_control(struct reader *reader, struct op_draft *op)
{
	size_t n_regions = json_array_size(json_object_get(op->json, "regions"));
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) cells = g_ptr_array_new();
	g_autoptr(GPtrArray) before = g_ptr_array_new();
	struct changes changes = { seen, cells, before };

	find_changes(reader, op->json, &changes);
	if (pir_tag_is(op->json, "1.if") && n_regions == 2)
		return read_known(reader, op, OP_IF, &changes);
	if (pir_tag_is(op->json, "1.while") && n_regions == 1)
		return read_known(reader, op, OP_LOOP, &changes);
	if (definition_find(DOMAIN_PIR, op->name))
		pir_refuse(reader, "the program is damaged: %s has regions", op->name);
	return read_unknown(reader, op, &changes);
}
