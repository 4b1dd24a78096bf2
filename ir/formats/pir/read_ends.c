/* The ops that are no nodes, but the model's inputs, outputs and weights. */
#include "ir/formats/paddle/weights.h"
#include "ir/formats/pir/reader.h"

struct output {
	struct value *value;
	const char *name;
	int64_t column;
	const struct declaration *declared;
};

static json_t *without_values(const json_t *op)
{
	json_t *noted = json_copy((json_t *)op);

	json_object_del(noted, "I");
	json_object_del(noted, "O");
	return noted;
}

/* Wherever its op stands, it belongs to the main block. */
static void read_source(struct reader *reader, const json_t *op, const char *name)
{
	const json_t *result = json_object_get(op, "O");
	struct value *value = g_hash_table_lookup(reader->named, name);
	enum value_kind kind =
		pir_is_input(op) && !pir_is_persistable(op) ? VALUE_INPUT : VALUE_PARAM;

	result = json_is_array(result) ? json_array_get(result, 0) : result;
	if (!value || value->kind != kind || value->block->owner) {
		value = pir_new_value(reader, name, kind);
		value->block = reader->graph->main;
		value->listed = kind == VALUE_PARAM;
		value->declared =
			pir_declare(reader, json_object_get(result, "TT"), without_values(op));
		g_ptr_array_add(kind == VALUE_INPUT ? reader->inputs : reader->params, value);
		if (kind == VALUE_PARAM && pir_is_persistable(op) && !pir_tag_is(op, "0.constant"))
			g_ptr_array_add(reader->stored, value);
	}
	pir_define(reader, pir_id(reader, result), pir_new_cell(reader, value));
}

static void read_output(struct reader *reader, const json_t *op, const char *name)
{
	const json_t *column = pir_find_attr(json_object_get(op, "A"), "col");
	const json_t *result = json_array_get(json_object_get(op, "O"), 0);
	struct output output = { pir_single_operand(reader,
						    json_array_get(pir_list(reader, op, "I"), 0)),
				 name, column ? json_integer_value(column) : reader->outputs->len,
				 pir_declare(reader, NULL, without_values(op)) };

	if (!output.value)
		pir_refuse(reader, "the program is damaged: its output %s is no value", name);
	else
		g_array_append_val(reader->outputs, output);
	if (result)
		pir_define(reader, pir_id(reader, result), pir_new_cell(reader, output.value));
}

bool pir_read_end(struct reader *reader, const json_t *json)
{
	const char *name = pir_end_name(json);
	bool is_shadow = pir_tag_is(json, "0.shadow_output");

	if (!name && (pir_tag_is(json, "p") || pir_is_input(json) || pir_tag_is(json, "1.fetch")))
		pir_refuse(reader,
			   "the program is damaged: an input, output or weight has no name");
	if (!name)
		return reader->error;
	if (!is_shadow && !pir_tag_is(json, "1.fetch"))
		read_source(reader, json, name);
	else if (!reader->block->owner && !(is_shadow && reader->has_fetches))
		read_output(reader, json, name);
	else
		return false;
	return true;
}

static void read_main_arguments(struct reader *reader, const json_t *arguments)
{
	for (size_t i = 0; i < json_array_size(arguments); i++) {
		const json_t *each = json_array_get(arguments, i);
		const char *key = json_string_value(json_object_get(each, "key"));
		struct value *value = pir_new_value(
			reader, key ? key : pir_fresh_name(reader, "input"), VALUE_INPUT);

		value->declared = pir_declare(reader, json_object_get(each, "TT"), NULL);
		g_ptr_array_add(reader->inputs, value);
		pir_define(reader, pir_id(reader, each), pir_new_cell(reader, value));
	}
}

void pir_open_ends(struct reader *reader, const json_t *block)
{
	reader->inputs = g_ptr_array_new();
	reader->params = g_ptr_array_new();
	reader->stored = g_ptr_array_new();
	reader->outputs = g_array_new(false, false, sizeof(struct output));
	read_main_arguments(reader, json_object_get(block, "args"));
	read_main_arguments(reader, json_object_get(block, "kwargs"));
}

static int compare_columns(const void *left, const void *right)
{
	const struct output *a = left, *b = right;

	return (a->column > b->column) - (a->column < b->column);
}

/* A computed value takes the name of the first output that it is. */
static void set_results(struct reader *reader)
{
	struct block *main = reader->graph->main;
	const struct declaration **declared =
		arena_new(reader->arena, const struct declaration *, reader->outputs->len);

	g_array_sort(reader->outputs, compare_columns);
	node_allocate_inputs(reader->graph, &main->ret, reader->outputs->len);
	main->result_declared = declared;
	for (guint i = 0; i < reader->outputs->len; i++) {
		const struct output *output = &g_array_index(reader->outputs, struct output, i);
		struct value *value = output->value;

		if (value->producer && *output->name && !value_is_model_output(value) &&
		    !g_hash_table_contains(reader->named, output->name)) {
			value->name = arena_strdup(reader->arena, output->name);
			g_hash_table_insert(reader->named, (char *)value->name, value);
		}
		main->ret.in[i] = value;
		node_link_input(&main->ret, i);
		declared[i] = output->declared;
	}
}

static GArray *list_weights(const GPtrArray *values)
{
	GArray *weights = g_array_new(false, false, sizeof(struct weight));

	for (guint i = 0; i < values->len; i++) {
		const struct value *value = values->pdata[i];
		struct weight weight = { value->name, value_declared_type(value) };

		g_array_append_val(weights, weight);
	}
	return weights;
}

/* A recurrent layer has a parameter that is never saved, as room for its dropout in training. */
static const struct tensor *empty_dropout_state(struct reader *reader, const struct value *value)
{
	const struct type *type = value_declared_type(value);

	if (!strstr(value->name, ".dropout_state") || !type || type->dtype != DTYPE_UINT8 ||
	    type->rank)
		return NULL;
	return tensor_new(reader->arena, DTYPE_UINT8, 0, NULL, &(uint8_t){ 0 });
}

static void read_weights(struct reader *reader)
{
	const struct data_file *program = reader->graph->files->pdata[0];
	g_autofree char *usual = weights_path_for(program->path);
	const char *path = reader->weights ? reader->weights : usual;
	g_autoptr(GArray) weights = list_weights(reader->stored);

	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		weights_read_separate(reader->graph, path, weights);
	else if (weights->len)
		weights_read_combined(reader->graph, path, weights);
	for (guint i = 0; i < weights->len; i++)
		((struct value *)reader->stored->pdata[i])->tensor =
			g_array_index(weights, struct weight, i).tensor;
	for (guint i = 0; i < reader->params->len; i++) {
		struct value *value = reader->params->pdata[i];

		if (!value->tensor)
			value->tensor = empty_dropout_state(reader, value);
		if (!value->tensor)
			value->tensor = weights_absent(
				reader->graph, value->name, value_declared_type(value),
				"it is not persistable, so no file holds its data");
	}
}

static struct value **copy_values(struct reader *reader, const GPtrArray *values)
{
	return arena_copy(reader->arena, values->pdata, values->len * sizeof(void *));
}

void pir_close_ends(struct reader *reader)
{
	struct block *main = reader->graph->main;

	if (!reader->error) {
		main->inputs = copy_values(reader, reader->inputs);
		main->n_inputs = reader->inputs->len;
		main->params = copy_values(reader, reader->params);
		main->n_params = reader->params->len;
		set_results(reader);
		read_weights(reader);
	}
	g_ptr_array_unref(reader->inputs);
	g_ptr_array_unref(reader->params);
	g_ptr_array_unref(reader->stored);
	g_array_unref(reader->outputs);
}
