/* The nodes of a graph, and where in the source each comes from. */
#include "ir/formats/pt2/reader.h"
#include "ir/graph/error.h"
#include "ir/graph/source.h"

/* torch.ops.aten.add.Tensor is aten::add.Tensor, and Python's _operator.add is operator::add. */
static const struct op_type *op_type_of(struct graph *graph, const char *target)
{
	bool is_registered = g_str_has_prefix(target, "torch.ops.");
	g_autoptr(GString) name =
		g_string_new(target + (is_registered ? strlen("torch.ops.") : *target == '_'));
	const char *dot = is_registered ? strchr(name->str, '.') : strrchr(name->str, '.');

	if (dot) {
		gssize place = dot - name->str;

		g_string_insert(g_string_erase(name, place, 1), place, "::");
	}
	if (!is_registered)
		return graph_op_type(graph, DOMAIN_TORCH, name->str, "", 1);
	if (g_str_has_suffix(name->str, ".default"))
		g_string_truncate(name, name->len - strlen(".default"));
	return torch_op_type(graph, name->str);
}

/* Before PyTorch 2.8 a path may be Python code, as getattr(L['self'].layers[0], '1'). */
static char *dotted_path(const char *code)
{
	const char *model = strstr(code, "L['");

	if (!model)
		return g_strdup(code);
	g_auto(GStrv) words = g_strsplit_set(model, ".[]'(), ", -1);
	GString *path = g_string_new(NULL);
	int count = 0;

	for (char **word = words; *word; word++)
		if (**word && ++count > 2 && strcmp(*word, "_modules") != 0)
			g_string_append_printf(path, "%s%s", path->len ? "." : "", *word);
	return g_string_free(path, false);
}

/*
 * The stack reads KEY,PATH,CLASS;KEY,PATH,CLASS, from the outermost module to the innermost.
 * PyTorch 2.1 has KEY:(PATH,CLASS).
 */
static const struct scope *read_scope(struct body *body, const char *stack)
{
	const char *last = strrchr(stack, ';');
	const char *start = strpbrk(last ? last : stack, ",("), *end = start;
	int open = 0;

	while (end && *++end && (*end != ',' || open))
		open += (*end == '(') - (*end == ')');
	/* PyTorch makes up a module for the nodes that its own passes add. */
	if (!start || g_str_has_prefix(start + 1, "_empty_nn_module_stack"))
		return NULL;
	g_autofree char *code = g_strndup(start + 1, end - start - 1), *path = dotted_path(code);

	return graph_scope(body->reader->graph, path);
}

static const struct notes *read_notes(struct body *body, const char *trace)
{
	struct arena *arena = body->reader->arena;
	g_autofree char *place = source_in_trace(trace);

	if (!place)
		return NULL;
	struct property source = { NOTE_SOURCE, arena_strdup(arena, place) };
	struct notes notes = { .properties = arena_copy(arena, &source, sizeof(source)),
			       .n_properties = 1 };

	return arena_copy(arena, &notes, sizeof(notes));
}

/* Older files do not name a node, and some nodes have no result to go by. */
static const char *name_after_op(struct body *body, const json_t *json)
{
	struct reader *reader = body->reader;
	const char *op = op_type_of(reader->graph, pt2_text_field(reader, json, "target"))->name;
	const char *colon = strrchr(op, ':');

	return arena_printf(reader->arena, "%s_%u", colon ? colon + 1 : op,
			    reader->graph->nodes->len);
}

/* A nested node that says nothing of its origin has that of the node around it. */
static void read_origin(struct body *body, const json_t *json, const struct scope *outer_scope,
			const struct notes *outer_notes)
{
	const json_t *metadata = json_object_get(json, "metadata");
	const char *stack = json_string_value(json_object_get(metadata, "nn_module_stack"));
	const char *trace = json_string_value(json_object_get(metadata, "stack_trace"));
	const char *name = json_string_value(json_object_get(json, "name"));

	if (!name)
		name = pt2_argument_name(json_array_get(json_object_get(json, "outputs"), 0));
	body->name = name ? name : name_after_op(body, json);
	body->scope = stack ? read_scope(body, stack) : NULL;
	body->notes = trace ? read_notes(body, trace) : NULL;
	if (!body->scope)
		body->scope = outer_scope;
	if (!body->notes)
		body->notes = outer_notes;
}

static struct value *define_value(struct body *body, const json_t *argument)
{
	const char *name = pt2_argument_name(argument);

	if (name)
		return pt2_define(body, name);
	g_autofree char *wish = g_strdup_printf("%.100s.unused", body->name);

	return pt2_new_value(body, wish, torch_type(body->reader->arena, "Any"));
}

void pt2_define_values(struct body *body, const json_t *argument, GPtrArray *values)
{
	struct choice choice = choice_of(argument);

	if (!choice_is(choice, "as_tensors")) {
		g_ptr_array_add(values, define_value(body, argument));
		return;
	}
	for (size_t i = 0; i < json_array_size(choice.json); i++) {
		const char *name =
			pt2_text_field(body->reader, json_array_get(choice.json, i), "name");

		g_ptr_array_add(values, pt2_define(body, name));
	}
}

static bool is_list(const json_t *argument)
{
	return choice_is(choice_of(argument), "as_tensors");
}

static struct value *define_list(struct body *body)
{
	g_autofree char *wish = g_strdup_printf("%.100s.list", body->name);

	return pt2_new_value(body, wish, torch_type(body->reader->arena, "List[Tensor]"));
}

/* The file names only the items of a list that an op gives. */
static void unpack_list(struct body *body, struct value *list, const json_t *argument)
{
	g_autoptr(GPtrArray) inputs = g_ptr_array_new(), items = g_ptr_array_new();

	g_ptr_array_add(inputs, list);
	pt2_define_values(body, argument, items);
	struct node *node = pt2_add_node(
		body, torch_op_type(body->reader->graph, "prim::ListUnpack"), inputs, items);

	node->name = arena_printf(body->reader->arena, "%s.unpack", list->name);
}

/* Those without a name are positional, and come first. */
static void read_arguments(struct body *body, const json_t *arguments, size_t first,
			   GPtrArray *inputs, GArray *attrs)
{
	struct reader *reader = body->reader;

	for (size_t i = first; i < json_array_size(arguments) && !reader->error; i++) {
		const json_t *named = json_array_get(arguments, i);
		const json_t *argument = pt2_field(reader, named, "arg", JSON_OBJECT);
		const char *name = pt2_text_field(reader, named, "name");

		if (choice_is(choice_of(argument), "as_graph"))
			continue;
		if (*name) {
			struct attr attr = pt2_literal_attr(
				reader, name, pt2_read_argument(body, argument, inputs));

			g_array_append_val(attrs, attr);
		} else {
			g_ptr_array_add(inputs, pt2_read_operand(body, argument));
		}
	}
}

static void read_graphs(struct body *body, const json_t *arguments, GArray *attrs)
{
	for (size_t i = 0; i < json_array_size(arguments) && !body->reader->error; i++) {
		const json_t *named = json_array_get(arguments, i),
			     *argument = json_object_get(named, "arg");
		const char *name = pt2_text_field(body->reader, named, "name");

		if (!choice_is(choice_of(argument), "as_graph"))
			continue;
		struct attr attr = pt2_read_block(body, argument, *name ? name : NULL);

		g_array_append_val(attrs, attr);
	}
}

/* The first `skipped` results are no part of the op's own. */
static void read_op(struct body *body, const char *target, const json_t *json,
		    size_t first_argument, size_t skipped)
{
	struct reader *reader = body->reader;
	const json_t *results = pt2_field(reader, json, "outputs", JSON_ARRAY);
	g_autoptr(GPtrArray) inputs = g_ptr_array_new(), outputs = g_ptr_array_new();
	g_autoptr(GArray) attrs = g_array_new(false, false, sizeof(struct attr));
	size_t count = json_array_size(results);

	read_arguments(body, pt2_field(reader, json, "inputs", JSON_ARRAY), first_argument, inputs,
		       attrs);
	if (count == skipped + 1 &&
	    choice_is(choice_of(json_array_get(results, skipped)), "as_none"))
		count = skipped;
	for (size_t i = skipped; i < count; i++) {
		const json_t *result = json_array_get(results, i);

		g_ptr_array_add(outputs,
				is_list(result) ? define_list(body) : define_value(body, result));
	}
	struct node *node = pt2_add_node(body, op_type_of(reader->graph, target), inputs, outputs);

	read_graphs(body, json_object_get(json, "inputs"), attrs);
	pt2_give_attrs(reader, node, (struct attr *)attrs->data, attrs->len);
	for (size_t i = skipped; i < count; i++)
		if (is_list(json_array_get(results, i)))
			unpack_list(body, node->out[i - skipped], json_array_get(results, i));
}

/*
 * with_effects(token, op, arguments...) gives (token, results...). Nodes run in order here, so the
 * op stands for itself.
 */
static bool read_op_with_effects(struct body *body, const char *target, const json_t *json)
{
	const json_t *second = json_array_get(json_object_get(json, "inputs"), 1);
	struct choice op = choice_of(json_object_get(second, "arg"));
	const char *token = pt2_argument_name(json_array_get(json_object_get(json, "outputs"), 0));

	if (strcmp(target, "torch.ops.higher_order.with_effects") != 0 || !token ||
	    !choice_is(op, "as_operator") || !json_is_string(op.json))
		return false;
	g_hash_table_add(body->reader->tokens, (char *)token);
	read_op(body, json_string_value(op.json), json, 2, 1);
	return true;
}

void pt2_read_nodes(struct body *body)
{
	struct reader *reader = body->reader;
	const json_t *nodes = pt2_field(reader, body->json, "nodes", JSON_ARRAY);
	const struct body outer = *body;

	for (size_t i = 0;
	     i < json_array_size(nodes) && !reader->error && keep_going(&reader->error); i++) {
		const json_t *json = json_array_get(nodes, i);
		const char *target = pt2_text_field(reader, json, "target");

		read_origin(body, json, outer.scope, outer.notes);
		if (!pt2_read_control(body, target, json) &&
		    !read_op_with_effects(body, target, json))
			read_op(body, target, json, 0, 0);
		if (reader->error && body->depth == 1)
			g_prefix_error(&reader->error, "at node %zu (%s): ", i, target);
	}
	*body = outer;
}
