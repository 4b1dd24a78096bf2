/* Copies the nodes of a stored function into the graph, for one module and one call. */
#include "ir/formats/torchscript/reader.h"
#include "ir/graph/bounds.h"

struct frame script_frame(const struct literal *function, const char *path, const char *user_source)
{
	const struct literal *values = literal_field(function, "values");

	/* One more stands for an index that is out of range. */
	return (struct frame){ values, literal_field(function, "blocks"),
			       g_new0(struct meaning, (size_t)count_of(values) + 1), path,
			       user_source };
}

struct meaning *script_meaning(struct frame *frame, const struct literal *index)
{
	return &frame->meanings[MIN((uint64_t)literal_as_int(index, -1), count_of(frame->values))];
}

struct value *script_value(struct script_reader *reader, struct meaning meaning)
{
	if (meaning.module)
		script_refuse(reader,
			      "the module `%s` is stored in a variable or a container at run time, "
			      "which nndb cannot follow; freeze or trace the model",
			      *meaning.module->path ? meaning.module->path : "self");
	else if (!meaning.value)
		script_refuse(reader, "a function is used as a value, which nndb cannot follow");
	return meaning.module ? NULL : meaning.value;
}

struct node *script_add_node(struct script_reader *reader, struct site site, const char *op,
			     const char *name, struct value *const *inputs, uint32_t n_in,
			     uint32_t n_out)
{
	struct graph *graph = reader->graph;
	struct node *node = graph_new_node(graph, torch_op_type(graph, op), name, n_in, n_out);

	block_link_node(site.block, node, NULL);
	graph->n_live_nodes++;
	for (uint32_t i = 0; i < n_in; i++) {
		node->in[i] = inputs[i];
		node_link_input(node, i);
	}
	node->scope = graph_scope(graph, site.frame->path);
	node->notes = script_notes(reader, site.frame, site.stored);
	reader->size += ((uint64_t)n_in + n_out) * sizeof(struct value);
	return node;
}

void script_set_attrs(struct script_reader *reader, struct node *node, const struct attr *attrs,
		      uint32_t count)
{
	node->attrs = arena_copy(reader->arena, attrs, count * sizeof(*attrs));
	node->n_attrs = count;
}

static struct value *define(struct script_reader *reader, struct frame *frame,
			    const struct literal *index, const char *name, struct block *block)
{
	const struct literal *stored = item_at(frame->values, literal_as_int(index, -1));
	struct value *value = graph_new_value(reader->graph, name);

	value->block = block;
	value->declared = script_declaration(reader, index_of(stored, "type"));
	*script_meaning(frame, index) = (struct meaning){ value };
	return value;
}

static const char *stored_name(const struct frame *frame, const struct literal *index)
{
	return text_of(item_at(frame->values, literal_as_int(index, -1)), "name");
}

struct value *script_add_output(struct script_reader *reader, struct frame *frame,
				struct node *node, uint32_t place, const struct literal *index)
{
	const char *name = stored_name(frame, index);

	if (script_name_is_telling(name)) {
		name = script_name(reader, frame->path, name);
	} else if (node->n_out > 1) {
		g_autofree char *wish = g_strdup_printf("%s.%u", node->name, place);

		name = script_name(reader, "", wish);
	} else {
		name = node->name;
	}
	struct value *value = define(reader, frame, index, name, node->block);

	value->kind = VALUE_RESULT;
	value->producer = node;
	return node->out[place] = value;
}

struct value *script_add_input(struct script_reader *reader, struct frame *frame,
			       struct block *block, const struct literal *index, const char *name)
{
	const char *word = stored_name(frame, index);

	if (!name)
		name = script_name(reader, frame->path,
				   script_name_is_telling(word) ? word : "input");
	struct value *value = define(reader, frame, index, name, block);

	value->kind = VALUE_INPUT;
	return block->inputs[block->n_inputs++] = value;
}

struct attr script_attr_block(struct script_reader *reader, const char *name, struct node *owner)
{
	struct block **blocks = arena_new(reader->arena, struct block *, 1);

	blocks[0] = graph_new_block(reader->graph, owner, NULL);
	owner->has_blocks = true;
	return (struct attr){ name, ATTR_BLOCK, .count = 1, .blocks = blocks };
}

void script_set_results(struct script_reader *reader, struct block *block,
			struct value *const *values, uint32_t count)
{
	node_allocate_inputs(reader->graph, &block->ret, count);
	block->result_declared = arena_new(reader->arena, const struct declaration *, count);
	for (uint32_t i = 0; i < count; i++) {
		block->ret.in[i] = values[i];
		node_link_input(&block->ret, i);
	}
}

static GPtrArray *list_values(struct script_reader *reader, struct frame *frame,
			      const struct literal *indices)
{
	GPtrArray *values = g_ptr_array_new();

	for_each_item (index, indices)
		g_ptr_array_add(values, script_value(reader, *script_meaning(frame, index)));
	return values;
}

static struct attr read_block(struct script_reader *reader, struct frame *frame, struct node *owner,
			      const char *name, const struct literal *index)
{
	const struct literal *stored = item_at(frame->blocks, literal_as_int(index, -1));
	const struct literal *inputs = literal_field(stored, "inputs");
	struct attr attr = script_attr_block(reader, name, owner);
	struct block *block = attr.blocks[0];

	block->inputs = arena_new(reader->arena, struct value *, count_of(inputs));
	for_each_item (input, inputs)
		script_add_input(reader, frame, block, input, NULL);
	script_read_nodes(reader, frame, stored, block);
	g_autoptr(GPtrArray) results = list_values(reader, frame, literal_field(stored, "outputs"));

	script_set_results(reader, block, (struct value **)results->pdata, results->len);
	return attr;
}

/* The node's own attributes are no named arguments, so they are no literals either. */
static struct attr read_attr(struct script_reader *reader, const char *name,
			     const struct literal *stored)
{
	const struct literal *kept = script_constant(reader, stored);

	name = arena_strdup(reader->arena, name);
	if (kept->kind == LITERAL_INT)
		return (struct attr){ name, ATTR_INT, .count = 1, .ints = &kept->integer };
	if (kept->kind == LITERAL_STRING)
		return (struct attr){ name, ATTR_STRING, .count = 1, .strings = &kept->text };
	struct blob *strings = arena_new(reader->arena, struct blob, count_of(kept));

	for (uint32_t i = 0; i < count_of(kept); i++) {
		strings[i].data = literal_as_string(&kept->items[i], "");
		strings[i].size = strlen(strings[i].data);
	}
	return (struct attr){ name, ATTR_STRING, true, count_of(kept), .strings = strings };
}

static char *name_after_op(struct script_reader *reader, struct site site, const char *op)
{
	const char *colon = strrchr(op, ':');
	const char *start = colon ? colon + 1 : op;
	g_autofree char *word = g_strndup(start, strcspn(start, "."));

	return script_name(reader, site.frame->path, word);
}

static void read_plain(struct script_reader *reader, struct site site, const char *op)
{
	const struct literal *outputs = literal_field(site.stored, "outputs");
	const struct literal *stored = literal_field(site.stored, "attributes");
	const struct literal *blocks = literal_field(site.stored, "blocks");
	g_autoptr(GPtrArray) inputs =
		list_values(reader, site.frame, literal_field(site.stored, "inputs"));
	g_autoptr(GArray) attrs = g_array_new(false, false, sizeof(struct attr));
	struct node *node =
		script_add_node(reader, site, op, name_after_op(reader, site, op),
				(struct value **)inputs->pdata, inputs->len, count_of(outputs));
	struct op_type *type = (struct op_type *)node->type;

	type->writes = literal_as_int(literal_field(site.stored, "writes"), type->writes);
	if (!type->arguments)
		type->arguments = arena_strdup(reader->arena, text_of(site.stored, "arguments"));
	for (uint32_t i = 0; i + 1 < count_of(stored); i += 2) {
		struct attr attr = read_attr(reader, literal_as_string(&stored->items[i], ""),
					     &stored->items[i + 1]);

		g_array_append_val(attrs, attr);
	}
	for (uint32_t i = 0; i < count_of(blocks); i++) {
		const char *name = node->op != OP_PRIM_IF ? "body" : i ? "else" : "then";
		struct attr attr = read_block(reader, site.frame, node, name, &blocks->items[i]);

		g_array_append_val(attrs, attr);
	}
	script_set_attrs(reader, node, (struct attr *)attrs->data, attrs->len);
	for (uint32_t i = 0; i < node->n_out; i++)
		script_add_output(reader, site.frame, node, i, &outputs->items[i]);
}

static const struct literal *first_output(struct site site)
{
	return item_at(literal_field(site.stored, "outputs"), 0);
}

static struct meaning input_meaning(struct site site, uint32_t place)
{
	return *script_meaning(site.frame, item_at(literal_field(site.stored, "inputs"), place));
}

/* The stored node needs no node of ours. */
static void resolve(struct site site, struct meaning meaning)
{
	*script_meaning(site.frame, first_output(site)) = meaning;
}

static void read_constant(struct script_reader *reader, struct site site)
{
	const struct literal *attributes = literal_field(site.stored, "attributes");
	const struct literal *stored = literal_field(attributes, "value");
	const char *path = site.frame->path, *function = text_of(attributes, "function");

	if (*function) {
		resolve(site, (struct meaning){ .function = function });
	} else if (stored->kind == LITERAL_INPUT) {
		g_autofree char *wish = g_strconcat(path, *path ? "." : "", "constant", NULL);

		resolve(site, (struct meaning){ script_param(reader, stored->integer, wish) });
	} else {
		struct node *node =
			script_add_node(reader, site, "prim::Constant",
					script_name(reader, path, "Constant"), NULL, 0, 1);
		struct attr value =
			script_attr_literal(reader, "value", *script_constant(reader, stored));

		script_set_attrs(reader, node, &value, 1);
		script_add_output(reader, site.frame, node, 0, first_output(site));
	}
}

static void read_attribute(struct script_reader *reader, struct site site, struct module *owner,
			   const char *name)
{
	const struct literal *attribute = g_hash_table_lookup(owner->by_name, name);
	const struct literal *stored = literal_field(attribute, "value");
	struct module *child = script_submodule(reader, attribute);
	g_autofree char *path = script_attribute_path(owner, name);

	if (child) {
		resolve(site, (struct meaning){ .module = child });
		return;
	}
	if (stored->kind == LITERAL_INPUT && !script_is_state(reader, owner, name) &&
	    !script_declaration(reader, index_of(attribute, "type"))->type->spelling) {
		resolve(site, (struct meaning){ script_param(reader, stored->integer, path) });
		return;
	}
	g_autoptr(GPtrArray) params = g_ptr_array_new();
	struct attr attrs[] = {
		script_attr_string(reader, "path", path),
		script_attr_literal(reader, "value", script_state(reader, stored, path, params)),
	};
	struct node *node = script_add_node(reader, site, "prim::GetAttr",
					    script_name(reader, site.frame->path, "GetAttr"),
					    (struct value **)params->pdata, params->len, 1);

	script_set_attrs(reader, node, attrs, G_N_ELEMENTS(attrs));
	script_add_output(reader, site.frame, node, 0, first_output(site));
}

static void write_attribute(struct script_reader *reader, struct site site, struct module *owner,
			    const char *name)
{
	g_autofree char *path = script_attribute_path(owner, name);
	struct value *value = script_value(reader, input_meaning(site, 1));
	struct attr attr = script_attr_string(reader, "path", path);
	struct node *node =
		script_add_node(reader, site, "prim::SetAttr",
				script_name(reader, site.frame->path, "SetAttr"), &value, 1, 0);

	script_set_attrs(reader, node, &attr, 1);
}

/* These give what they are given, since a fork has ended by the time it is waited for. */
static bool is_wait(const char *op)
{
	return g_strv_contains((const char *[]){ "aten::wait", "prim::awaitable_wait",
						 "prim::awaitable_nowait", NULL },
			       op);
}

static void read_node(struct script_reader *reader, struct site site)
{
	const char *op = text_of(site.stored, "op");
	const char *name = text_of(literal_field(site.stored, "attributes"), "name");
	struct meaning first = input_meaning(site, 0);
	struct module *owner = first.value ? NULL : first.module;

	if (!strcmp(op, "prim::Constant"))
		read_constant(reader, site);
	else if (owner && !strcmp(op, "prim::GetAttr"))
		read_attribute(reader, site, owner, name);
	else if (owner && !strcmp(op, "prim::SetAttr"))
		write_attribute(reader, site, owner, name);
	else if (owner && g_str_has_prefix(op, "prim::ModuleContainerIndex"))
		resolve(site,
			(struct meaning){ script_value(reader, input_meaning(site, 1)), owner });
	else if (is_wait(op) || (first.module && !strcmp(op, "prim::unchecked_cast")))
		resolve(site, first);
	else if (!script_read_call(reader, site, op))
		read_plain(reader, site, op);
}

void script_read_nodes(struct script_reader *reader, struct frame *frame,
		       const struct literal *stored, struct block *block)
{
	if (reader->depth++ >= MAX_NESTING)
		script_refuse(reader, "calls and blocks nest deeper than the limit of %d",
			      MAX_NESTING);
	for_each_item (node, literal_field(stored, "nodes")) {
		reader->size += sizeof(struct node);
		if (reader->size > (uint64_t)MAX_EXPANDED_MEGABYTES << 20)
			script_refuse(reader, "its calls expand to more than the limit of %d MB",
				      MAX_EXPANDED_MEGABYTES);
		if (reader->error || !keep_going(&reader->error))
			break;
		read_node(reader, (struct site){ frame, block, node });
	}
	reader->depth--;
}
