#include "ir/expansion/definition.h"

#include "ir/graph/build.h"
#include "ir/graph/words.h"

struct parsed {
	struct slot_list inputs, outputs;
};

static struct {
	GPtrArray *rows;
	GHashTable *by_name; /* "domain.name" */
	GHashTable *parsed;  /* by row */
	struct arena arena;
} known;

static void index_rows(void)
{
	static const struct op_definition *const tables[] = {
#define DEFINITIONS(table) table,
#include "ir/expansion/paddle/all.def"
#undef DEFINITIONS
	};

	if (known.rows)
		return;
	known.rows = g_ptr_array_new();
	known.by_name = g_hash_table_new(g_str_hash, g_str_equal);
	known.parsed = g_hash_table_new(NULL, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
		for (const struct op_definition *row = tables[i]; row->name; row++) {
			char *key = arena_printf(&known.arena, "%s.%s", row->domain, row->name);

			g_ptr_array_add(known.rows, (void *)row);
			if (!g_hash_table_insert(known.by_name, key, (void *)row))
				g_error("%s is defined twice", key);
		}
	}
}

const GPtrArray *definitions_all(void)
{
	index_rows();
	return known.rows;
}

const struct op_definition *definition_find(const char *domain, const char *name)
{
	g_autofree char *key = g_strconcat(domain, ".", name, NULL);

	index_rows();
	const struct op_definition *row = g_hash_table_lookup(known.by_name, key);

	if (row || strcmp(domain, DOMAIN_PIR) != 0 || !g_str_has_suffix(key, "_"))
		return row;
	key[strlen(key) - 1] = '\0';
	return g_hash_table_lookup(known.by_name, key);
}

static struct slot_list parse_slots(const char *text)
{
	g_auto(GStrv) words = g_strsplit(text, " ", -1);
	uint32_t count = g_strv_length(words);
	struct slot *slots = arena_new(&known.arena, struct slot, count);

	for (uint32_t i = 0; i < count; i++) {
		const char *word = words[i], *spare = strchr(word, '~');

		slots[i] = (struct slot){
			.name = arena_copy(&known.arena, word, strcspn(word, "?*~")),
			.is_optional = spare || strchr(word, '?'),
			.is_list = strchr(word, '*'),
			.is_spare = spare,
			.same_as = spare && spare[1] ? arena_strdup(&known.arena, spare + 1) : NULL,
		};
	}
	return (struct slot_list){ count, slots };
}

static const struct parsed *parse(const struct op_definition *definition)
{
	struct parsed *parsed = g_hash_table_lookup(known.parsed, definition);

	if (parsed)
		return parsed;
	parsed = arena_new(&known.arena, struct parsed, 1);
	*parsed = (struct parsed){ parse_slots(definition->inputs),
				   parse_slots(definition->outputs) };
	g_hash_table_insert(known.parsed, (void *)definition, parsed);
	return parsed;
}

struct slot_list definition_inputs(const struct op_definition *definition)
{
	return parse(definition)->inputs;
}

struct slot_list definition_outputs(const struct op_definition *definition)
{
	return parse(definition)->outputs;
}

const struct slot *slot_find(struct slot_list slots, const char *name)
{
	for (uint32_t i = 0; i < slots.count; i++)
		if (!strcmp(slots.at[i].name, name))
			return &slots.at[i];
	return NULL;
}

/* The last bit of a set stands for many places, so it is set on the safe side. */
static struct op_traits traits_by_place(const struct op_definition *definition,
					struct slot_names inputs)
{
	struct op_traits traits = op_table[OP_EXPANDED];
	input_set read = 0;

	traits.domain = definition->domain;
	traits.name = definition->name;
	traits.family = definition->family;
	traits.random = definition->random;
	traits.view = definition->view;
	traits.sizing = 0;
	for (uint32_t i = 0; i < inputs.count; i++) {
		input_set place = INPUT(MIN(i, 31));

		/* A slot that the definition lacks is an attribute that names a variable. */
		if (has_word(definition->sizing, inputs.at[i]) ||
		    !slot_find(definition_inputs(definition), inputs.at[i]))
			traits.sizing |= place;
		if (has_word(definition->shape_only, inputs.at[i]))
			traits.shape_only |= place;
		else
			read |= place;
	}
	traits.shape_only &= ~read;
	return traits;
}

static struct slot_names copy_names(struct arena *arena, struct slot_names names)
{
	const char **copies = arena_new(arena, const char *, names.count);

	for (uint32_t i = 0; i < names.count; i++)
		copies[i] = arena_strdup(arena, names.at[i]);
	return (struct slot_names){ names.count, copies };
}

const struct op_type *paddle_op_type(struct graph *graph, const char *domain, const char *name,
				     struct op_slots slots, enum op op)
{
	const struct op_definition *definition = op ? NULL : definition_find(domain, name);
	struct op_type wanted = { domain,
				  name,
				  "",
				  definition ? OP_EXPANDED : op,
				  EXPANSION_OPSET,
				  .slots = &slots,
				  .definition = definition };
	struct op_type *type = g_hash_table_lookup(graph->op_types, &wanted);
	struct arena *arena = &graph->arena;

	if (type)
		return type;
	slots = (struct op_slots){ copy_names(arena, slots.inputs),
				   copy_names(arena, slots.outputs) };
	type = arena_copy(arena, &wanted, sizeof(wanted));
	type->domain = arena_strdup(arena, domain);
	type->name = arena_strdup(arena, name);
	type->slots = arena_copy(arena, &slots, sizeof(slots));
	if (definition) {
		struct op_traits traits = traits_by_place(definition, slots.inputs);

		type->traits = arena_copy(arena, &traits, sizeof(traits));
	}
	g_hash_table_add(graph->op_types, type);
	return type;
}
