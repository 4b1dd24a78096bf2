/* An op's operands, results and attributes, and the ops that only pack and unpack lists. */
#include "ir/formats/pir/reader.h"
#include "ir/graph/bounds.h"
#include "ir/graph/error.h"

enum {
	MAX_STEM = 100 /* bytes, since each result repeats it */
};

static struct cell *new_list(struct reader *reader, size_t count)
{
	struct cell *list = pir_new_cell(reader, NULL);

	list->is_list = true;
	list->n_members = count;
	list->members = arena_new(&reader->scratch, struct cell *, count);
	return list;
}

static void read_combine(struct reader *reader, const json_t *json)
{
	const json_t *operands = pir_list(reader, json, "I");
	struct cell *list = new_list(reader, json_array_size(operands));

	for (uint32_t i = 0; i < list->n_members; i++) {
		const json_t *operand = json_array_get(operands, i);

		list->members[i] = pir_single_operand(reader, operand)
					   ? pir_operand(reader, operand)
					   : pir_new_cell(reader, NULL);
	}
	pir_define(reader, pir_id(reader, json_array_get(pir_list(reader, json, "O"), 0)), list);
}

/* The results are the members from `first` on. */
static void read_members(struct reader *reader, const json_t *json, uint64_t first)
{
	const struct cell *list =
		pir_operand(reader, json_array_get(pir_list(reader, json, "I"), 0));
	const json_t *results = pir_list(reader, json, "O");

	if (!list || !list->is_list || first > list->n_members ||
	    json_array_size(results) > list->n_members - first) {
		pir_refuse(reader, "the program is damaged: %s takes members that no list has",
			   pir_tag(json));
		return;
	}
	for (size_t i = 0; i < json_array_size(results); i++)
		pir_define(reader, pir_id(reader, json_array_get(results, i)),
			   list->members[first + i]);
}

static bool read_list_op(struct reader *reader, const json_t *json)
{
	if (pir_tag_is(json, "0.combine"))
		read_combine(reader, json);
	else if (pir_tag_is(json, "0.split"))
		read_members(reader, json, 0);
	else if (pir_tag_is(json, "0.slice"))
		read_members(
			reader, json,
			json_integer_value(pir_find_attr(json_object_get(json, "A"), "index")));
	else
		return false;
	return true;
}

static char *slot_at(struct reader *reader, struct slot_list slots, size_t place)
{
	return place < slots.count ? (char *)slots.at[place].name
				   : arena_printf(&reader->scratch, "%zu", place);
}

void pir_read_operands(struct reader *reader, struct op_draft *op)
{
	const struct op_definition *definition = definition_find(DOMAIN_PIR, op->name);
	struct slot_list slots =
		definition ? definition_inputs(definition) : (struct slot_list){ 0 };
	const json_t *operands = pir_list(reader, op->json, "I");
	json_t *forms = json_array();

	json_object_set_new(op->noted, "I", forms);
	for (size_t i = 0; i < json_array_size(operands) && !reader->error; i++) {
		struct cell *cell = pir_operand(reader, json_array_get(operands, i));
		enum operand_form form = !cell           ? FORM_ABSENT
					 : cell->is_list ? FORM_LIST
							 : FORM_SINGLE;
		uint32_t count = form == FORM_LIST ? cell->n_members : form == FORM_SINGLE;
		char *slot = slot_at(reader, slots, i);

		json_array_append_new(forms, json_integer(form));
		if (form == FORM_LIST && (reader->n_members += count) > MAX_LISTED_MEMBERS)
			pir_refuse(reader, "its lists have more members than the limit of %d",
				   MAX_LISTED_MEMBERS);
		for (uint32_t k = 0; k < count; k++) {
			g_ptr_array_add(op->inputs,
					(cell->is_list ? cell->members[k] : cell)->value);
			g_ptr_array_add(op->input_slots, slot);
		}
	}
}

struct value *pir_add_output(struct reader *reader, struct op_draft *op, const char *suffix,
			     const json_t *type)
{
	const char *name = json_string_value(
		json_object_get(json_array_get(op->names, op->outputs->len), "D"));

	if (!name)
		name = suffix ? arena_printf(&reader->scratch, "%s.%s", op->stem, suffix)
			      : op->stem;
	if (!json_array_size(op->names) && g_hash_table_contains(reader->stated, name))
		name = pir_fresh_name(reader, name);
	struct value *value = pir_new_value(reader, name, VALUE_RESULT);

	value->declared = type ? pir_declare(reader, type, NULL) : NULL;
	g_ptr_array_add(op->outputs, value);
	return value;
}

static struct cell *read_list_result(struct reader *reader, struct op_draft *op, char *slot,
				     const json_t *types)
{
	struct cell *list = new_list(reader, json_array_size(types));
	bool is_first = !op->outputs->len;

	for (uint32_t i = 0; i < list->n_members; i++) {
		g_autofree char *suffix =
			is_first ? g_strdup_printf("%u", i) : g_strdup_printf("%s.%u", slot, i);

		list->members[i] = pir_new_cell(
			reader, pir_add_output(reader, op, suffix, json_array_get(types, i)));
		g_ptr_array_add(op->output_slots, slot);
	}
	return list;
}

/* These share their operand's memory, but leave its elements and its shape as they are. */
static bool is_view(const json_t *json)
{
	static const char *const views[] = { "1.flatten_", "1.reshape_",   "1.share_data_",
					     "1.squeeze_", "1.unsqueeze_", NULL };

	return g_strv_contains(views, pir_tag(json));
}

static struct cell *shared_cell(struct reader *reader, const json_t *json)
{
	int place = pir_overwritten_operand(pir_tag(json));
	const json_t *operand =
		place < 0 ? NULL : json_array_get(json_object_get(json, "I"), place);
	struct cell *cell = operand ? pir_find(reader, pir_id(reader, operand)) : NULL;

	return cell && cell->value ? cell : NULL;
}

struct cell *pir_overwritten_cell(struct reader *reader, const json_t *json)
{
	return is_view(json) ? NULL : shared_cell(reader, json);
}

static struct cell *cell_of_first_result(struct reader *reader, const json_t *json)
{
	struct cell *shared = shared_cell(reader, json);

	if (!shared)
		return pir_new_cell(reader, NULL);
	if (!is_view(json)) {
		pir_note_write(shared);
		return shared;
	}
	if (!shared->shared_writes)
		shared->shared_writes = arena_new(&reader->scratch, uint32_t, 1);
	return arena_copy(&reader->scratch, shared, sizeof(*shared));
}

/*
 * A variable that is first set within a loop or a branch starts as a scalar, to which Paddle gives
 * the type that the variable has later. Only the notes keep such a type.
 */
static void doubt_placeholder(struct reader *reader, const struct op_draft *op, struct value *value,
			      const json_t *type)
{
	struct declaration noted = { 0 };

	if (strcmp(op->name, "full") != 0 || op->outputs->len > 1 || !value->declared ||
	    json_equal(pir_find_attr(json_object_get(op->json, "A"), "shape"),
		       json_array_get(json_object_get(type, "D"), 1)))
		return;
	noted.notes = pir_note(reader, NOTE_PIR_TYPE, json_deep_copy(type));
	value->declared = arena_copy(reader->arena, &noted, sizeof(noted));
}

static struct cell *read_single_result(struct reader *reader, struct op_draft *op, size_t place,
				       char *slot, const json_t *type)
{
	struct cell *cell =
		place ? pir_new_cell(reader, NULL) : cell_of_first_result(reader, op->json);

	cell->value = pir_add_output(reader, op, place ? slot : NULL, type);
	g_ptr_array_add(op->output_slots, slot);
	doubt_placeholder(reader, op, cell->value, type);
	return cell;
}

void pir_read_results(struct reader *reader, struct op_draft *op)
{
	const struct op_definition *definition = definition_find(DOMAIN_PIR, op->name);
	struct slot_list slots =
		definition ? definition_outputs(definition) : (struct slot_list){ 0 };
	const json_t *results = pir_list(reader, op->json, "O");
	json_t *forms = json_array();

	json_object_set_new(op->noted, "O", forms);
	for (size_t i = 0; i < json_array_size(results) && !reader->error; i++) {
		int64_t id = pir_id(reader, json_array_get(results, i));
		json_t *type = json_object_get(json_array_get(results, i), "TT");
		bool is_spare = definition && (i >= slots.count || slots.at[i].is_spare);
		char *slot = slot_at(reader, slots, i);

		if (!json_is_object(type)) {
			pir_refuse(reader, "the program is damaged: value %" PRId64 " has no type",
				   id);
		} else if (!id || pir_tag_is(type, "NULL") ||
			   (is_spare &&
			    !g_hash_table_contains(reader->read, GSIZE_TO_POINTER(id)))) {
			json_array_append(forms, type);
			pir_define(reader, id, pir_new_cell(reader, NULL));
		} else if (pir_tag_is(type, "0.t_vec")) {
			json_array_append_new(forms, json_integer(FORM_LIST));
			pir_define(reader, id,
				   read_list_result(reader, op, slot, pir_list(reader, type, "D")));
		} else {
			json_array_append_new(forms, json_integer(FORM_SINGLE));
			pir_define(reader, id, read_single_result(reader, op, i, slot, type));
		}
	}
}

static void read_attrs(struct reader *reader, struct op_draft *op)
{
	static const char *const bookkeeping[] = { SCOPE_ATTR,     "op_role",  "op_dist_attr",
						   "op_callstack", NAMES_ATTR, NULL };
	const json_t *attrs = pir_list(reader, op->json, "A");
	json_t *noted = json_array(), *each;
	size_t i;

	json_object_set_new(op->noted, "A", noted);
	json_array_foreach(attrs, i, each)
	{
		const char *name = json_string_value(json_object_get(each, "N"));
		const json_t *content = json_object_get(each, "AT");

		if (!name) {
			pir_refuse(reader, "the program is damaged: an attribute of %s has no name",
				   op->name);
		} else if (!content || g_strv_contains(bookkeeping, name)) {
			json_array_append(noted, each);
		} else {
			struct attr attr = pir_decode_attr(reader->arena, name, content);

			g_array_append_val(op->attrs, attr);
		}
	}
}

static const struct scope *read_scope(struct reader *reader, const json_t *json)
{
	const char *name = json_string_value(pir_find_attr(json_object_get(json, "A"), SCOPE_ATTR));
	const char *end = name ? strrchr(name, '/') : NULL;
	g_autoptr(GString) path = g_string_new(NULL);

	if (!end)
		return reader->block->owner ? reader->block->owner->scope : NULL;
	scope_path_from_name(path, name, end);
	return graph_scope(reader->graph, path->str);
}

static struct slot_names names_of(const GPtrArray *slots)
{
	return (struct slot_names){ slots->len, (const char *const *)slots->pdata };
}

static const struct op_type *type_of(struct reader *reader, const struct op_draft *op, enum op kind)
{
	struct op_slots slots = { names_of(op->input_slots), names_of(op->output_slots) };

	return paddle_op_type(reader->graph, DOMAIN_PIR, op->name, slots, kind);
}

static void link_outputs(const struct op_draft *op, struct node *node)
{
	for (uint32_t i = 0; i < node->n_out; i++) {
		node->out[i] = op->outputs->pdata[i];
		node->out[i]->producer = node;
	}
}

struct node *pir_add_node(struct reader *reader, struct op_draft *op, enum op kind)
{
	struct node *node = graph_new_node(reader->graph, type_of(reader, op, kind), "",
					   op->inputs->len, op->outputs->len);

	block_link_node(reader->block, node, NULL);
	reader->graph->n_live_nodes++;
	node->scope = read_scope(reader, op->json);
	for (uint32_t i = 0; i < node->n_in; i++) {
		node->in[i] = op->inputs->pdata[i];
		node_link_input(node, i);
	}
	link_outputs(op, node);
	return node;
}

void pir_give_outputs(struct reader *reader, const struct op_draft *op, struct node *node)
{
	node->type = type_of(reader, op, OP_UNKNOWN);
	node->n_out = op->outputs->len;
	node->out = arena_new(reader->arena, struct value *, node->n_out);
	link_outputs(op, node);
}

static struct op_draft open_draft(struct reader *reader, const json_t *json)
{
	struct op_draft op = {
		.json = json,
		.name = pir_name_from_tag(pir_tag(json)),
		.names = pir_find_attr(json_object_get(json, "A"), NAMES_ATTR),
		.inputs = g_ptr_array_new(),
		.input_slots = g_ptr_array_new(),
		.outputs = g_ptr_array_new(),
		.output_slots = g_ptr_array_new(),
		.attrs = g_array_new(false, false, sizeof(struct attr)),
		.noted = json_copy((json_t *)json),
	};
	g_autofree char *stem =
		g_strndup(op.name, MIN(strlen(op.name) - g_str_has_suffix(op.name, "_"), MAX_STEM));

	op.stem = pir_fresh_name(reader, stem);
	json_object_del(op.noted, "regions");
	return op;
}

static void close_draft(struct op_draft *op)
{
	g_free(op->name);
	g_ptr_array_unref(op->inputs);
	g_ptr_array_unref(op->input_slots);
	g_ptr_array_unref(op->outputs);
	g_ptr_array_unref(op->output_slots);
	g_array_unref(op->attrs);
	json_decref(op->noted);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OpDraft, close_draft)

void pir_read_op(struct reader *reader, const json_t *json)
{
	if (!*pir_tag(json))
		pir_refuse(reader, "the program is damaged: an op has no name");
	if (reader->error || !keep_going(&reader->error) || read_list_op(reader, json) ||
	    pir_read_end(reader, json))
		return;
	g_auto(OpDraft) op = open_draft(reader, json);
	struct node *node;

	read_attrs(reader, &op);
	if (json_array_size(json_object_get(json, "regions"))) {
		node = pir_read_control(reader, &op);
	} else {
		pir_read_operands(reader, &op);
		pir_read_results(reader, &op);
		node = pir_add_node(reader, &op, OP_UNKNOWN);
	}
	node->n_attrs = op.attrs->len;
	node->attrs =
		arena_copy(reader->arena, op.attrs->data, op.attrs->len * sizeof(struct attr));
	node->notes = pir_note(reader, NOTE_PIR, json_incref(op.noted));
}
