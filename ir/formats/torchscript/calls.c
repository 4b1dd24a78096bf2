/* Every way in which TorchScript calls a function becomes a node that owns a copy of its body. */
#include "ir/formats/torchscript/reader.h"

struct call {
	const char *op;
	const char *class; /* NULL for a plain function */
	const char *name;
	const struct literal *function;
	struct meaning *arguments;
	uint32_t n_arguments;
};

/* Without the `__torch__.` and the `___torch_mangle_12.` that only keep classes apart. Free it. */
static char *python_name(const char *qualified)
{
	g_auto(GStrv) parts = g_strsplit(qualified, ".", -1);
	GString *name = g_string_new(NULL);

	for (char **part = parts; *part; part++)
		if (strcmp(*part, "__torch__") != 0 && !g_str_has_prefix(*part, "___torch_mangle_"))
			g_string_append_printf(name, "%s%s", name->len ? "." : "", *part);
	return g_string_free(name, false);
}

/* The module whose method it is, or NULL. */
static const struct module *receiver(const struct call *call)
{
	return call->class && !call->arguments[0].value ? call->arguments[0].module : NULL;
}

static const char *name_call(struct script_reader *reader, struct site site,
			     const struct call *call)
{
	const struct module *module = receiver(call);
	const char *dot = strrchr(call->name, '.');

	if (module && *module->path && g_str_has_prefix(call->name, "forward"))
		return script_name(reader, "", module->path);
	return script_name(reader, module ? module->path : site.frame->path,
			   dot ? dot + 1 : call->name);
}

static struct node *add_call_node(struct script_reader *reader, struct site site,
				  const struct call *call)
{
	g_autoptr(GPtrArray) inputs = g_ptr_array_new();
	g_autofree char *class = call->class ? python_name(call->class) : NULL;
	g_autofree char *name = python_name(call->name);
	struct attr attrs[3];
	uint32_t n_attrs = 0;

	for (uint32_t i = 0; i < call->n_arguments; i++)
		if (call->arguments[i].value)
			g_ptr_array_add(inputs, call->arguments[i].value);
	struct node *node = script_add_node(reader, site, call->op, name_call(reader, site, call),
					    (struct value **)inputs->pdata, inputs->len,
					    count_of(literal_field(site.stored, "outputs")));

	attrs[n_attrs++] = script_attr_string(reader, "name", name);
	if (class)
		attrs[n_attrs++] = script_attr_string(reader, "class", class);
	if (call->function)
		attrs[n_attrs++] = script_attr_block(reader, "body", node);
	script_set_attrs(reader, node, attrs, n_attrs);
	if (receiver(call))
		node->scope = graph_scope(reader->graph, receiver(call)->path);
	return node;
}

static void bind_arguments(struct script_reader *reader, struct frame *frame, struct block *body,
			   const struct call *call)
{
	const struct literal *inputs = literal_field(item_at(frame->blocks, 0), "inputs");

	if (count_of(inputs) != call->n_arguments) {
		script_refuse(reader, "a call of `%s` has the wrong number of arguments",
			      call->name);
		return;
	}
	body->inputs = arena_new(reader->arena, struct value *, call->n_arguments);
	for (uint32_t i = 0; i < call->n_arguments; i++) {
		struct meaning meaning = call->arguments[i];

		if (meaning.value)
			meaning.value =
				script_add_input(reader, frame, body, &inputs->items[i], NULL);
		if (meaning.value && meaning.module)
			meaning.value->declared = call->arguments[i].value->declared;
		*script_meaning(frame, &inputs->items[i]) = meaning;
	}
}

/* A function has one result. A module that it gives is resolved, like one that it takes. */
static void add_call(struct script_reader *reader, struct site site, const struct call *call)
{
	const struct literal *output = item_at(literal_field(site.stored, "outputs"), 0);
	struct node *node = add_call_node(reader, site, call);
	struct block *body = node_block(node, 0);

	if (!body) {
		if (node->n_out)
			script_add_output(reader, site.frame, node, 0, output);
		return;
	}
	struct frame frame = script_frame(call->function, node->scope ? node->scope->path : "",
					  script_user_source(reader, site.frame, site.stored));
	const struct literal *stored = item_at(frame.blocks, 0);

	bind_arguments(reader, &frame, body, call);
	script_read_nodes(reader, &frame, stored, body);
	struct meaning result =
		*script_meaning(&frame, item_at(literal_field(stored, "outputs"), 0));

	node->n_out = node->n_out && result.value;
	script_set_results(reader, body, &result.value, node->n_out);
	if (node->n_out) {
		struct value *value = script_add_output(reader, site.frame, node, 0, output);

		/* The compiler gives the end of a `with` block the wrong type. */
		if (result.module || !strcmp(call->name, "__exit__"))
			value->declared = result.value->declared;
		result.value = value;
	}
	*script_meaning(site.frame, output) = result;
	g_free(frame.meanings);
}

static void call_method(struct script_reader *reader, struct site site, struct call call)
{
	struct meaning self = call.arguments[0];
	const struct type *type = self.value ? value_declared_type(self.value) : NULL;

	call.class = self.module ? self.module->class : type ? type->spelling : NULL;
	g_autofree char *qualified =
		g_strconcat(call.class ? call.class : "", ".", call.name, NULL);

	call.function = g_hash_table_lookup(reader->functions, qualified);
	if (!call.function && !self.value)
		script_refuse(reader, "the method `%s` is not in the file", qualified);
	call.op = call.function ? "prim::CallMethod" : "prim::CallMethod.object";
	if (!call.function)
		((struct op_type *)torch_op_type(reader->graph, call.op))->op = OP_UNKNOWN;
	add_call(reader, site, &call);
}

/* Adds a node that the file does not have, with one output of this type. */
static struct value *add_helper(struct script_reader *reader, struct site site, const char *op,
				const char *word, struct value *const *inputs, uint32_t n_in,
				const struct type *type)
{
	const char *name = script_name(reader, site.frame->path, word);
	struct node *node = script_add_node(reader, site, op, name, inputs, n_in, 1);
	struct value *value = graph_new_value(reader->graph, name);

	value->kind = VALUE_RESULT;
	value->producer = node;
	value->block = site.block;
	value->declared = arena_copy(reader->arena, &(struct declaration){ type },
				     sizeof(struct declaration));
	reader->size += sizeof(struct node);
	return node->out[0] = value;
}

static struct value *add_constant(struct script_reader *reader, struct site site,
				  struct literal literal, const char *spelling)
{
	struct value *value = add_helper(reader, site, "prim::Constant", "Constant", NULL, 0,
					 torch_type(reader->arena, spelling));
	struct attr attr =
		script_attr_literal(reader, "value", literal_copy(reader->arena, &literal));

	reader->size += count_of(&literal) * sizeof(literal);
	script_set_attrs(reader, value->producer, &attr, 1);
	return value;
}

/* Where the key stands among the container's children. A key that is none of theirs raises. */
static struct value *add_position(struct script_reader *reader, struct site site, struct value *key,
				  const GArray *names)
{
	const struct type *type = value_declared_type(key);
	bool is_number = type && type->dtype == DTYPE_INT64;
	g_autofree struct literal *keys = g_new(struct literal, names->len);

	for (guint i = 0; i < names->len; i++)
		keys[i] = is_number ? literal_int(i) : g_array_index(names, struct literal, i);
	struct value *list =
		add_constant(reader, site, literal_items(LITERAL_LIST, keys, names->len),
			     is_number ? "List[int]" : "List[str]");

	return add_helper(reader, site, is_number ? "aten::index.list_int" : "aten::index.list_str",
			  "index", (struct value *[]){ list, key }, 2,
			  torch_type(reader->arena, "int"));
}

/* A child of a ModuleList or ModuleDict that is picked at run time: one prim::If for each. */
static void call_picked_child(struct script_reader *reader, struct site site, struct call call)
{
	const struct literal *output = item_at(literal_field(site.stored, "outputs"), 0);
	const struct literal *stored = item_at(site.frame->values, literal_as_int(output, -1));
	const struct type *type = script_declaration(reader, index_of(stored, "type"))->type;
	struct meaning choice = call.arguments[0];
	g_autoptr(GArray) names = g_array_new(false, false, sizeof(struct literal));
	g_autoptr(GPtrArray) children = g_ptr_array_new();

	for_each_item (attribute, choice.module->attributes) {
		if (script_submodule(reader, attribute)) {
			g_array_append_vals(names, literal_field(attribute, "name"), 1);
			g_ptr_array_add(children, script_submodule(reader, attribute));
		}
	}
	struct value *position = add_position(reader, site, choice.value, names);
	struct value *result =
		add_helper(reader, site, "prim::Uninitialized", "Uninitialized", NULL, 0, type);

	for (guint i = 0; i < children->len && !reader->error; i++) {
		struct value *pair[] = { position,
					 add_constant(reader, site, literal_int(i), "int") };
		struct value *is_it = add_helper(reader, site, "aten::eq.int", "eq", pair, 2,
						 torch_type(reader->arena, "bool"));
		struct value *next = add_helper(reader, site, "prim::If", "If", &is_it, 1, type);
		struct attr blocks[] = { script_attr_block(reader, "then", next->producer),
					 script_attr_block(reader, "else", next->producer) };

		script_set_attrs(reader, next->producer, blocks, 2);
		call.arguments[0] = (struct meaning){ .module = children->pdata[i] };
		reader->depth++;
		call_method(reader, (struct site){ site.frame, blocks[0].blocks[0], site.stored },
			    call);
		reader->depth--;
		struct value *given = script_value(reader, *script_meaning(site.frame, output));

		script_set_results(reader, blocks[0].blocks[0], &given, 1);
		script_set_results(reader, blocks[1].blocks[0], &result, 1);
		result = next;
	}
	*script_meaning(site.frame, output) = (struct meaning){ result };
}

static void call_function(struct script_reader *reader, struct site site, struct call call,
			  const char *qualified)
{
	call.op = "prim::CallFunction";
	call.function = qualified ? g_hash_table_lookup(reader->functions, qualified) : NULL;
	if (call.function)
		add_call(reader, site, &call);
	else
		script_refuse(reader, "the function `%s` is not in the file", call.name);
}

bool script_read_call(struct script_reader *reader, struct site site, const char *op)
{
	enum {
		EXIT_ARGUMENTS = 3 /* an exception's class, value and traceback */
	};
	const struct literal *attributes = literal_field(site.stored, "attributes");
	const struct literal *inputs = literal_field(site.stored, "inputs");
	const char *subgraph = text_of(attributes, "Subgraph");
	g_autofree struct meaning *arguments =
		g_new0(struct meaning, (size_t)count_of(inputs) + EXIT_ARGUMENTS);
	struct call call = { .arguments = arguments, .name = text_of(attributes, "name") };

	for_each_item (input, inputs)
		arguments[call.n_arguments++] = *script_meaning(site.frame, input);
	if (*subgraph) {
		call.name = "fork";
		call_function(reader, site, call, subgraph);
		return true;
	}
	if (!strcmp(op, "prim::CallFunction") && call.n_arguments) {
		call.name = arguments[0].function ? arguments[0].function : "";
		call.arguments++;
		call.n_arguments--;
		call_function(reader, site, call, arguments[0].function);
		return true;
	}
	if (!strcmp(op, "prim::Enter")) {
		call.name = "__enter__";
	} else if (!strcmp(op, "prim::Exit")) {
		struct value *none = add_constant(reader, site, literal_none(), "NoneType");

		call.name = "__exit__";
		for (int i = 0; i < EXIT_ARGUMENTS; i++)
			arguments[call.n_arguments++].value = none;
	} else if (strcmp(op, "prim::CallMethod") != 0) {
		return false;
	}
	if (arguments[0].module && arguments[0].value)
		call_picked_child(reader, site, call);
	else
		call_method(reader, site, call);
	return true;
}
