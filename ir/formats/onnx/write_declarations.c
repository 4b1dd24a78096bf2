/* Which values a block declares: its inputs, its outputs and the rest, the value_info. */
#include "ir/formats/onnx/writer.h"

enum {
	/* Before this version of the format, each initializer must be an input too. */
	FIRST_IR_WITH_PURE_WEIGHTS = 4
};

/* Written in a later version, a model of IR version 3 stops listing its weights as inputs. */
static bool is_input(const struct writer *writer, const struct value *value)
{
	bool is_freed = writer->graph->format_version < FIRST_IR_WITH_PURE_WEIGHTS &&
			writer->ir_version >= FIRST_IR_WITH_PURE_WEIGHTS;

	return value->kind == VALUE_INPUT || (value->kind == VALUE_PARAM && !is_freed);
}

static bool is_function_body(const struct block *block)
{
	return block->function && !block->owner;
}

static bool is_added_to_inputs(const struct writer *writer, const struct value *value)
{
	return writer->is_edited && writer->ir_version < FIRST_IR_WITH_PURE_WEIGHTS &&
	       value->kind == VALUE_PARAM && !writer->is_listed[value->id];
}

static bool is_result_of_its_block(const struct value *value)
{
	for_each_use (use, value)
		if (use->node == &value->block->ret)
			return true;
	return false;
}

/* What a function's values are depends on the call, so inference has nothing to say of them. */
static bool can_infer(const struct value *value)
{
	return value && !value->block->function;
}

/* After `input`, only what inference could not do without is worth keeping. */
static bool outlives_new_sizes(struct writer *writer, const struct value *value)
{
	return can_infer(value) && (value->kind == VALUE_PARAM || writer->options.with_shapes ||
				    shapes_source(writer->shapes, value) != SOURCE_INFERRED);
}

static bool needs_value_info(struct writer *writer, const struct value *value)
{
	if (writer->is_listed[value->id] || is_added_to_inputs(writer, value) ||
	    (value->kind == VALUE_UNDEFINED && !value->uses))
		return false;
	if (value->declared)
		return !writer->sizes_are_stale || outlives_new_sizes(writer, value);
	return writer->options.with_shapes && value->kind == VALUE_RESULT && can_infer(value) &&
	       value_is_live(value) && !is_result_of_its_block(value) &&
	       fact_is_declarable(shapes_fact(writer->shapes, value));
}

static bool is_declared_by_file(const struct value *value)
{
	const struct type *type = value_declared_type(value);

	return value->declared && (!type || type->encoded.data);
}

static bool is_name_of_a_value(struct writer *writer, const char *name)
{
	if (!writer->names) {
		writer->names = g_hash_table_new(g_str_hash, g_str_equal);
		for (guint i = 0; i < writer->graph->values->len; i++)
			g_hash_table_add(writer->names,
					 (char *)graph_value(writer->graph, i)->name);
	}
	return g_hash_table_contains(writer->names, name);
}

/* An edit may have changed the value that it repeats, or given its name to a new one. */
static bool spare_still_holds(struct writer *writer, const struct spare_declaration *spare)
{
	if (!writer->is_edited)
		return true;
	if (writer->sizes_are_stale)
		return false;
	if (spare->value)
		return spare->value->kind != VALUE_DETACHED && is_declared_by_file(spare->value);
	return !is_name_of_a_value(writer, spare->name);
}

static GArray *entries_of(struct writer *writer, const struct block *block)
{
	GArray *entries = g_hash_table_lookup(writer->value_infos, block);

	if (entries)
		return entries;
	entries = g_array_new(false, false, sizeof(struct spare_declaration));
	g_hash_table_insert(writer->value_infos, (void *)block, entries);
	for (uint32_t i = 0; i < block->n_inputs && !is_function_body(block); i++)
		writer->is_listed[block->inputs[i]->id] = is_input(writer, block->inputs[i]);
	for (uint32_t i = 0; i < block->n_spare; i++)
		if (spare_still_holds(writer, &block->spare[i]))
			g_array_append_val(entries, block->spare[i]);
	return entries;
}

static uint32_t place_of(const struct spare_declaration *entry)
{
	return entry->declared && entry->declared->place ? entry->declared->place : UINT32_MAX;
}

static int compare_places(gconstpointer a, gconstpointer b)
{
	return (place_of(a) > place_of(b)) - (place_of(a) < place_of(b));
}

static void sort_entries(void *block, void *entries, void *unused)
{
	g_array_sort(entries, compare_places);
}

void declarations_init(struct writer *writer)
{
	const struct graph *graph = writer->graph;

	writer->sizes_are_stale = shapes_sizes_are_stale(writer->shapes);
	writer->value_infos =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	writer->is_listed = g_new0(bool, graph->values->len + 1);
	for (guint i = 0; i < graph->values->len && !encoder_stopped(&writer->encoder); i++) {
		const struct value *value = graph_value(graph, i);
		struct spare_declaration entry = { value->name, value, value->declared };

		if (value->kind == VALUE_DETACHED || !value->block)
			continue;
		GArray *entries = entries_of(writer, value->block);

		if (needs_value_info(writer, value))
			g_array_append_val(entries, entry);
	}
	g_hash_table_foreach(writer->value_infos, sort_entries, NULL);
}

void declarations_clear(struct writer *writer)
{
	g_clear_pointer(&writer->names, g_hash_table_unref);
	g_hash_table_unref(writer->value_infos);
	g_free(writer->is_listed);
}

static enum retyping usual_retyping(const struct writer *writer, const struct value *value)
{
	if (!value || value->kind == VALUE_PARAM)
		return RETYPE_NOTHING;
	if (value_is_model_input(value))
		return writer->options.with_shapes ? RETYPE_UNNAMED : RETYPE_NOTHING;
	if (writer->sizes_are_stale)
		return RETYPE_ALL;
	return writer->options.with_shapes ? RETYPE_KNOWN : RETYPE_NOTHING;
}

static void write_declaration(struct writer *writer, struct message *outer, uint32_t field,
			      struct spare_declaration entry, enum retyping retyping)
{
	const struct notes *notes = entry.declared ? entry.declared->notes : NULL;
	struct message message = message_open(outer, field, notes);

	put_text(&message, VALUE_INFO_NAME, entry.value ? entry.value->name : entry.name);
	write_type(writer, &message, VALUE_INFO_TYPE, entry.declared ? entry.declared->type : NULL,
		   can_infer(entry.value) ? entry.value : NULL, retyping);
	write_doc(&message, VALUE_INFO_DOC, notes);
	write_properties(&message, VALUE_INFO_PROPERTIES, notes);
	message_close(&message);
}

static void write_input(struct writer *writer, struct message *graph, const struct value *input)
{
	bool is_new = !input->declared || is_added_to_inputs(writer, input);

	write_declaration(writer, graph, GRAPH_INPUTS,
			  (struct spare_declaration){ NULL, input, input->declared },
			  is_new ? RETYPE_ALL : usual_retyping(writer, input));
}

void write_inputs(struct writer *writer, struct message *graph, const struct block *block)
{
	for (uint32_t i = 0; i < block->n_inputs; i++)
		if (is_input(writer, block->inputs[i]))
			write_input(writer, graph, block->inputs[i]);
	for (uint32_t i = 0; i < block->n_params; i++)
		if (is_added_to_inputs(writer, block->params[i]))
			write_input(writer, graph, block->params[i]);
}

static bool is_typed_and_ranked(const struct fact *fact)
{
	return fact_is_declarable(fact) && (fact->kind != TYPE_TENSOR || dims_known(fact->shape));
}

void write_outputs(struct writer *writer, struct message *graph, const struct block *block)
{
	bool is_main = block == writer->graph->main;

	for (uint32_t i = 0; i < block->ret.n_in; i++) {
		const struct value *value = block->ret.in[i];
		const struct declaration *declared =
			block->result_declared ? block->result_declared[i] : NULL;
		bool is_new = !declared || (!declared->type && is_main && writer->is_edited);
		/* An input that is passed straight on may have been declared anew. */
		bool is_outdated = writer->sizes_are_stale && value->kind != VALUE_PARAM;

		if (is_new && is_main && !writer->shapeless &&
		    !is_typed_and_ranked(shapes_fact(writer->shapes, value)))
			writer->shapeless = value;
		write_declaration(writer, graph, GRAPH_OUTPUTS,
				  (struct spare_declaration){ NULL, value, declared },
				  is_new || is_outdated ? RETYPE_ALL
							: usual_retyping(writer, value));
	}
}

void write_value_infos(struct writer *writer, struct message *outer, uint32_t field,
		       const struct block *block)
{
	const GArray *entries = entries_of(writer, block);

	for (guint i = 0; i < entries->len && !encoder_stopped(&writer->encoder); i++) {
		struct spare_declaration entry =
			g_array_index(entries, struct spare_declaration, i);

		write_declaration(writer, outer, field, entry, usual_retyping(writer, entry.value));
	}
}
