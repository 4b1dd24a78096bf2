/* Makes the graph of one method of a TorchScript module. */
#include "ir/formats/torchscript/reader.h"
#include "ir/formats/torchscript/torchscript.h"
#include "ir/graph/bounds.h"
#include "ir/shapes/declared.h"

/* NULL, after refusing the file, if the model has no such method. */
static const char *choose_method(struct script_reader *reader, const char *wanted)
{
	const struct literal *model = item_at(script_table(reader, "modules"), 0);
	g_autoptr(GString) all = g_string_new(NULL);
	const char *first = NULL;

	for_each_item (method, literal_field(model, "methods")) {
		const char *name = literal_as_string(method, "");

		if (!strcmp(name, wanted ? wanted : "forward"))
			return name;
		if (!strcmp(name, "__getstate__") || !strcmp(name, "__setstate__"))
			continue;
		g_string_append_printf(all, "%s`%s`", first ? ", " : "", name);
		first = first ? first : name;
	}
	if (!first)
		script_refuse(reader, "the module has no method, so it holds weights but no graph");
	else if (wanted)
		script_refuse(reader, "the module has no method `%s`; it has %s", wanted, all->str);
	return wanted ? NULL : first;
}

static const struct given_sample *sample_of(struct arena *arena, const struct tensor *example)
{
	struct given_sample sample = { type_of_tensor(arena, example) };

	return arena_copy(arena, &sample, sizeof(sample));
}

/*
 * A trace may well take other sizes than it was made with, so those are only a sample to run with.
 */
static struct type *with_example(struct arena *arena, const struct type *stored,
				 const struct literal *example)
{
	struct type *type = arena_copy(arena, stored, sizeof(*stored));
	uint32_t is_dict = example->kind == LITERAL_DICT, count = count_of(example) >> is_dict;

	if (example->kind == LITERAL_TENSOR && !type->spelling &&
	    example->tensor->rank <= MAX_RANK) {
		type->samples = sample_of(arena, example->tensor);
		type->n_samples = 1;
	}
	if (!count || type->kind != (is_dict ? TYPE_MAP : TYPE_SEQUENCE) ||
	    (stored->members ? stored->n_members != count : !stored->element))
		return type;
	const struct type **members = arena_new(arena, const struct type *, count);
	const char **keys = arena_new(arena, const char *, count);

	for (uint32_t i = 0; i < count; i++) {
		const struct literal *item = &example->items[i << is_dict];

		members[i] =
			with_example(arena, stored->members ? stored->members[i] : stored->element,
				     item + is_dict);
		if (is_dict && !(keys[i] = arena_strdup(arena, literal_as_string(item, NULL))))
			return type;
	}
	type->members = members;
	type->n_members = count;
	type->member_names = is_dict ? keys : type->member_names;
	return type;
}

static void declare_input(struct script_reader *reader, struct value *input,
			  const struct literal *argument, const struct literal *example)
{
	struct type *type = with_example(reader->arena, input->declared->type, example);
	struct declaration declared = { type };

	for_each_item (fallback, literal_field(argument, "default"))
		type->fallback = script_constant(reader, fallback);
	input->declared = arena_copy(reader->arena, &declared, sizeof(declared));
}

/* They come before all else, so that none has to give way to another's name. */
static void read_inputs(struct script_reader *reader, struct frame *frame,
			const struct literal *arguments)
{
	const struct literal *inputs = literal_field(item_at(frame->blocks, 0), "inputs");
	struct block *main = reader->graph->main;
	const struct literal *examples =
		literal_field(script_table(reader, "examples"), main->name);

	main->inputs = arena_new(reader->arena, struct value *, count_of(inputs));
	for (uint32_t i = 1; i < count_of(inputs); i++) {
		const struct literal *argument = item_at(arguments, i);
		const char *name = script_name(reader, "", text_of(argument, "name"));
		struct value *input =
			script_add_input(reader, frame, main, &inputs->items[i], name);

		declare_input(reader, input, argument, item_at(examples, i - 1));
	}
}

static void read_result(struct script_reader *reader, struct frame *frame, const char *name)
{
	const struct literal *index =
		item_at(literal_field(item_at(frame->blocks, 0), "outputs"), 0);
	struct value *result = script_value(reader, *script_meaning(frame, index));

	if (result && result->producer)
		result->name = arena_strdup(reader->arena, name);
	script_set_results(reader, reader->graph->main, &result, 1);
}

static void read_method(struct script_reader *reader, const char *method)
{
	const char *class = text_of(item_at(script_table(reader, "modules"), 0), "class");
	g_autofree char *qualified = g_strconcat(class, ".", method, NULL);
	const struct literal *function = g_hash_table_lookup(reader->functions, qualified);
	struct frame frame = script_frame(function, "", NULL);
	const struct literal *body = item_at(frame.blocks, 0);
	struct block *main = reader->graph->main;

	main->name = arena_strdup(reader->arena, method);
	read_inputs(reader, &frame, literal_field(function, "arguments"));
	script_read_modules(reader);
	const char *result_name = script_name(reader, "", "output");

	script_meaning(&frame, item_at(literal_field(body, "inputs"), 0))->module = reader->modules;
	script_read_nodes(reader, &frame, body, main);
	read_result(reader, &frame, result_name);
	main->n_params = reader->params->len;
	main->params = arena_copy(reader->arena, reader->params->pdata,
				  main->n_params * sizeof(struct value *));
	g_free(frame.meanings);
}

static void open_reader(struct script_reader *reader)
{
	reader->functions = g_hash_table_new(g_str_hash, g_str_equal);
	reader->state = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	reader->names = g_hash_table_new(g_str_hash, g_str_equal);
	reader->constants = g_hash_table_new(NULL, NULL);
	reader->params = g_ptr_array_new();
	reader->param_of = g_new0(struct value *, count_of(script_table(reader, "tensors")));
	reader->declarations =
		g_new0(const struct declaration *, count_of(script_table(reader, "types")));
	for_each_item (function, script_table(reader, "functions"))
		g_hash_table_insert(reader->functions, (char *)text_of(function, "name"),
				    (gpointer)function);
	script_read_sources(reader);
}

static void close_reader(struct script_reader *reader)
{
	for (uint32_t i = 0; i < reader->n_modules; i++)
		g_hash_table_unref(reader->modules[i].by_name);
	g_free(reader->modules);
	g_free(reader->sources);
	g_free(reader->declarations);
	g_free(reader->param_of);
	g_ptr_array_unref(reader->params);
	g_hash_table_unref(reader->constants);
	g_hash_table_unref(reader->names);
	arena_clear(&reader->scratch);
	g_hash_table_unref(reader->state);
	g_hash_table_unref(reader->functions);
}

bool torchscript_read(struct graph *graph, const struct data_file *file,
		      struct open_options options, GError **err)
{
	g_auto(Arena) answer = { 0 };
	struct script_reader reader = { graph, &graph->arena, file,
					script_describe(file, options.engines, &answer, err) };

	if (!reader.description)
		return false;
	open_reader(&reader);
	const char *method = choose_method(&reader, options.method);

	if (method)
		read_method(&reader, method);
	close_reader(&reader);
	if (reader.error)
		g_propagate_error(err, reader.error);
	return !reader.error;
}
