/* The tree of modules in a TorchScript file: their paths, their weights and their state. */
#include "ir/formats/roles.h"
#include "ir/formats/torchscript/reader.h"
#include "ir/graph/bounds.h"

char *script_attribute_path(const struct module *module, const char *name)
{
	return g_strconcat(module->path, *module->path ? "." : "", name, NULL);
}

struct module *script_submodule(struct script_reader *reader, const struct literal *attribute)
{
	uint64_t index = index_of(attribute, "module");

	return index < reader->n_modules ? &reader->modules[index] : NULL;
}

bool script_is_state(const struct script_reader *reader, const struct module *module,
		     const char *name)
{
	g_autofree char *key = g_strconcat(module->class, ".", name, NULL);

	return g_hash_table_contains(reader->state, key);
}

static void note_if_set(struct script_reader *reader, const struct literal *values,
			const struct literal *node)
{
	if (strcmp(text_of(node, "op"), "prim::SetAttr") != 0)
		return;
	const struct literal *first = item_at(literal_field(node, "inputs"), 0);
	const struct literal *owner = item_at(values, literal_as_int(first, -1));
	const struct literal *type =
		item_at(script_table(reader, "types"), index_of(owner, "type"));

	g_hash_table_add(reader->state,
			 g_strconcat(text_of(type, "spelling"), ".",
				     text_of(literal_field(node, "attributes"), "name"), NULL));
}

static void find_state(struct script_reader *reader)
{
	for_each_item (function, script_table(reader, "functions")) {
		/* It has run, and the description shows what it left. */
		if (g_str_has_suffix(text_of(function, "name"), ".__setstate__"))
			continue;
		for_each_item (block, literal_field(function, "blocks"))
			for_each_item (node, literal_field(block, "nodes"))
				note_if_set(reader, literal_field(function, "values"), node);
	}
}

static void note_role(const struct value *param, const struct literal *attribute)
{
	struct tensor *tensor = (struct tensor *)param->tensor;

	if (literal_as_int(literal_field(attribute, "parameter"), false))
		tensor->notes = role_notes(ROLE_PARAMETER);
	else if (literal_as_int(literal_field(attribute, "buffer"), false))
		tensor->notes = role_notes(ROLE_BUFFER);
}

/* In the order of named_parameters, so that a tied weight has the name that Python gives it. */
static void reach(struct script_reader *reader, struct module *module, const char *path, int depth)
{
	module->path = arena_strdup(reader->arena, path);
	if (depth > MAX_SCOPE_DEPTH) {
		script_refuse(reader, "modules nest deeper than the limit of %d", MAX_SCOPE_DEPTH);
		return;
	}
	for_each_item (attribute, module->attributes) {
		const struct literal *value = literal_field(attribute, "value");
		const char *name = text_of(attribute, "name");
		g_autofree char *inner = script_attribute_path(module, name);

		g_hash_table_insert(module->by_name, (char *)name, (gpointer)attribute);
		if (value->kind == LITERAL_INPUT)
			note_role(script_param(reader, value->integer, inner), attribute);
	}
	for_each_item (attribute, module->attributes) {
		struct module *child = script_submodule(reader, attribute);
		g_autofree char *inner = script_attribute_path(module, text_of(attribute, "name"));

		if (child && !child->path)
			reach(reader, child, inner, depth + 1);
	}
}

void script_read_modules(struct script_reader *reader)
{
	const struct literal *stored = script_table(reader, "modules");

	reader->n_modules = count_of(stored);
	reader->modules = g_new0(struct module, reader->n_modules);
	for (uint32_t i = 0; i < reader->n_modules; i++)
		reader->modules[i] = (struct module){
			.class = text_of(&stored->items[i], "class"),
			.attributes = literal_field(&stored->items[i], "attributes"),
			.by_name = g_hash_table_new(g_str_hash, g_str_equal),
		};
	find_state(reader);
	reach(reader, reader->modules, "", 0);
}
