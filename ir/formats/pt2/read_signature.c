/*
 * The main graph takes its weights as inputs, and gives the new contents of what it changes as
 * outputs. The signature tells those from the user's.
 */
#include "ir/formats/pt2/reader.h"
#include "ir/formats/roles.h"

typedef struct module {
	struct body body;
	struct weights *weights;
	GPtrArray *inputs, *params;
	GHashTable *by_tensor, *by_path; /* the params */
	GArray *fixed;                   /* struct property: inputs that export made constants of */
} Module;

static void module_clear(struct module *module)
{
	pt2_close_body(&module->body);
	pt2_free_weights(module->weights);
	g_ptr_array_unref(module->inputs);
	g_ptr_array_unref(module->params);
	g_hash_table_unref(module->by_tensor);
	g_hash_table_unref(module->by_path);
	g_array_unref(module->fixed);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Module, module_clear)

/* The module path in a part of the signature; NULL if it is not about a weight. */
static const char *path_in(struct choice spec)
{
	static const char *const keys[] = { "parameter_name", "buffer_name",
					    "tensor_constant_name" };

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		if (json_is_string(json_object_get(spec.json, keys[i])))
			return json_string_value(json_object_get(spec.json, keys[i]));
	return NULL;
}

static enum role role_in(struct choice spec)
{
	if (choice_is(spec, "parameter"))
		return ROLE_PARAMETER;
	return choice_is(spec, "buffer") && !json_is_false(json_object_get(spec.json, "persistent"))
		       ? ROLE_BUFFER
		       : ROLE_CONSTANT;
}

/* Where an input or a result is called as its path is, it keeps the name that the graph uses. */
static void add_weight(struct module *module, const char *name, struct choice spec)
{
	struct body *body = &module->body;
	const char *path = path_in(spec);
	const struct type *type = pt2_read_type(body, name, false);
	const struct tensor *tensor = pt2_find_weight(module->weights, path, type);
	struct value *value = g_hash_table_lookup(module->by_tensor, tensor);

	if (!value) {
		value = pt2_new_value(body, pt2_tensor_meta(body, path) ? name : path, type);
		value->kind = VALUE_PARAM;
		((struct tensor *)tensor)->notes = role_notes(role_in(spec));
		value->tensor = tensor;
		value->listed = true;
		g_ptr_array_add(module->params, value);
		g_hash_table_insert(module->by_tensor, (void *)tensor, value);
	}
	g_hash_table_insert(module->by_path, (char *)path, value);
	g_hash_table_insert(body->values, (char *)name, value);
}

static void add_object(struct body *body, const char *name, const json_t *argument)
{
	struct reader *reader = body->reader;
	const char *class =
		json_string_value(json_object_get(choice_of(argument).json, "class_fqn"));
	struct literal object = literal_string(arena_strdup(reader->arena, class ? class : name));

	object.kind = LITERAL_OBJECT;
	body->name = name;
	g_hash_table_insert(body->values, (char *)name, pt2_add_constant(body, object));
}

/* The graph has its value built in, and is valid for no other. */
static void note_fixed_input(struct module *module, struct choice spec, const json_t *argument)
{
	struct arena *arena = module->body.reader->arena;
	const char *name = json_string_value(json_object_get(spec.json, "name"));
	struct choice given = choice_of(argument);
	g_autofree char *text = json_dumps(given.json, JSON_ENCODE_ANY);

	if (!name || !text)
		return;
	const char *word = json_is_true(given.json) ? "True" : "False";
	struct property fixed = { arena_strdup(arena, name), choice_is(given, "as_none") ? "None"
							     : json_is_boolean(given.json)
								     ? word
								     : arena_strdup(arena, text) };

	g_array_append_val(module->fixed, fixed);
}

static void read_input(struct module *module, const json_t *argument, struct choice spec)
{
	struct body *body = &module->body;
	const char *name = pt2_argument_name(argument);

	if (!name) {
		note_fixed_input(module, spec, argument);
	} else if (path_in(spec)) {
		add_weight(module, name, spec);
	} else if (choice_is(spec, "token")) {
		g_hash_table_add(body->reader->tokens, (char *)name);
	} else if (choice_is(spec, "custom_obj")) {
		add_object(body, name, argument);
	} else if (choice_is(spec, "user_input")) {
		struct value *value = pt2_new_value(body, name, pt2_read_type(body, name, true));

		g_hash_table_insert(body->values, (char *)name, value);
		g_ptr_array_add(module->inputs, value);
	} else {
		pt2_refuse(body->reader, "the signature does not say what the input %s is", name);
	}
}

/* What a functional program returns for its caller to store is stored by a node here. */
static void write_back(struct module *module, const json_t *argument, struct choice spec)
{
	struct body *body = &module->body;
	struct reader *reader = body->reader;
	const char *path = path_in(spec);
	const char *name = path ? path : pt2_text_field(reader, spec.json, "user_input_name");
	struct value *target = path ? g_hash_table_lookup(module->by_path, path) : NULL;
	g_autoptr(GPtrArray) inputs = g_ptr_array_new();

	body->name = name;
	g_ptr_array_add(inputs, target ? target : pt2_resolve(body, name));
	g_ptr_array_add(inputs, pt2_read_operand(body, argument));
	pt2_add_helper(body, "aten::copy_", inputs, "updated", "Tensor");
}

static void read_outputs(struct module *module, const json_t *outputs, const json_t *specs)
{
	struct body *body = &module->body;
	g_autoptr(GPtrArray) results = g_ptr_array_new();

	for (size_t i = 0; i < json_array_size(outputs); i++) {
		const json_t *argument = json_array_get(outputs, i);
		struct choice spec = choice_of(json_array_get(specs, i));

		body->name = "output";
		if (g_str_has_suffix(spec.tag, "_mutation"))
			write_back(module, argument, spec);
		else if (!choice_is(spec, "token"))
			pt2_read_operands(body, argument, results);
	}
	pt2_set_results(body, results);
}

/* PyTorch 2.1 has a table of names for each role, where later versions have a list of specs. */
static json_t *list_specs(const json_t *signature, const json_t *arguments, bool of_inputs)
{
	json_t *specs = json_array();

	for (size_t i = 0; i < json_array_size(arguments); i++) {
		const char *name = pt2_argument_name(json_array_get(arguments, i));
		const char *table = of_inputs ? "inputs_to_buffers" : "buffers_to_mutate";
		json_t *path =
			name ? json_object_get(json_object_get(signature, table), name) : NULL;

		if (name && !path && of_inputs)
			path = json_object_get(json_object_get(signature, "inputs_to_parameters"),
					       name);
		json_array_append_new(
			specs, path ? json_pack("{s{sO}}", of_inputs ? "buffer" : "buffer_mutation",
						"buffer_name", path)
				    : json_pack("{s{}}", of_inputs ? "user_input" : "user_output"));
	}
	return specs;
}

static json_t *read_specs(struct reader *reader, const json_t *signature, const json_t *arguments,
			  bool of_inputs)
{
	if (json_object_get(signature, "inputs_to_parameters"))
		return list_specs(signature, arguments, of_inputs);
	json_t *specs = pt2_field(reader, signature, of_inputs ? "input_specs" : "output_specs",
				  JSON_ARRAY);

	if (json_array_size(specs) != json_array_size(arguments))
		pt2_refuse(reader,
			   "the program is damaged: its signature has %zu %s, and its graph %zu",
			   json_array_size(specs), of_inputs ? "inputs" : "outputs",
			   json_array_size(arguments));
	return json_incref(specs);
}

static void finish_inputs(struct module *module)
{
	struct reader *reader = module->body.reader;
	struct block *main = reader->graph->main;
	struct notes *notes = arena_new(reader->arena, struct notes, 1);

	pt2_set_inputs(&module->body, module->inputs);
	main->n_params = module->params->len;
	main->params =
		arena_copy(reader->arena, module->params->pdata, main->n_params * sizeof(void *));
	notes->n_properties = module->fixed->len;
	notes->properties = arena_copy(reader->arena, module->fixed->data,
				       module->fixed->len * sizeof(struct property));
	reader->graph->notes = notes;
}

void pt2_read_module(struct reader *reader, const json_t *json)
{
	const json_t *signature = pt2_field(reader, json, "signature", JSON_OBJECT);
	const json_t *graph = pt2_field(reader, json, "graph", JSON_OBJECT);
	const json_t *inputs = pt2_field(reader, graph, "inputs", JSON_ARRAY);
	const json_t *outputs = pt2_field(reader, graph, "outputs", JSON_ARRAY);
	g_autoptr(json_t) input_specs = read_specs(reader, signature, inputs, true);
	g_autoptr(json_t) output_specs = read_specs(reader, signature, outputs, false);
	g_auto(Module) module = {
		pt2_open_body(reader, NULL, graph, "", reader->graph->main),
		pt2_open_weights(reader),
		g_ptr_array_new(),
		g_ptr_array_new(),
		g_hash_table_new(NULL, NULL),
		g_hash_table_new(g_str_hash, g_str_equal),
		g_array_new(false, false, sizeof(struct property)),
	};

	for (size_t i = 0; i < json_array_size(inputs) && !reader->error; i++)
		read_input(&module, json_array_get(inputs, i),
			   choice_of(json_array_get(input_specs, i)));
	finish_inputs(&module);
	pt2_read_nodes(&module.body);
	read_outputs(&module, outputs, output_specs);
}
