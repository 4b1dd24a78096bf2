/* Which variable each value lives in. */
#include "ir/formats/paddle/desc/writer.h"
#include "ir/formats/paddle/weights.h"
#include "ir/graph/uninitialized.h"

enum {
	MAX_FILE_NAME = 200, /* leaves room for a number */
};

bool branch_is_idle(const struct block *block)
{
	for_each_node (node, block)
		if (!node_is_placeholder(node))
			return false;
	return true;
}

static bool is_idle_else(const struct node *owner, const struct block *block)
{
	return owner->op == OP_IF && block == attr_block(node_attr(owner, "else_branch")) &&
	       branch_is_idle(block);
}

static void number_nodes(struct desc_writer *writer, const struct block *block, uint32_t *position)
{
	for_each_node (node, block) {
		const struct block *nested;

		writer->start[node->id] = ++*position;
		for (uint32_t i = 0; node->has_blocks && (nested = node_block(node, i)); i++) {
			if (!is_idle_else(node, nested))
				number_nodes(writer, nested, position);
			else
				for_each_node (placeholder, nested)
					writer->start[placeholder->id] = writer->start[node->id];
		}
		writer->end[node->id] = *position += node->has_blocks;
	}
}

/* What a loop reads from outside must last through all its rounds. */
static void note_reads(struct desc_writer *writer, const struct node *node, uint32_t position)
{
	for (uint32_t i = 0; i < node->n_in; i++) {
		const struct value *value = node->in[i];
		uint32_t last = position;

		if (!value)
			continue;
		for (const struct block *block = node->block; block != value->block && block->owner;
		     block = block->owner->block)
			if (block->owner->op == OP_LOOP)
				last = writer->end[block->owner->id];
		writer->last_read[value->id] = MAX(writer->last_read[value->id], last);
	}
}

void places_find_lifetimes(struct desc_writer *writer)
{
	const struct graph *graph = writer->graph;
	uint32_t position = 0;

	writer->start = arena_new(&writer->arena, uint32_t, graph->nodes->len);
	writer->end = arena_new(&writer->arena, uint32_t, graph->nodes->len);
	writer->last_read = arena_new(&writer->arena, uint32_t, graph->values->len);
	writer->place_of = arena_new(&writer->arena, struct place *, graph->values->len);
	number_nodes(writer, graph->main, &position);
	for_each_graph_node (node, graph) {
		const struct block *nested;

		note_reads(writer, node, writer->start[node->id]);
		for (uint32_t i = 0; node->has_blocks && (nested = node_block(node, i)); i++)
			note_reads(writer, &nested->ret,
				   (is_idle_else(node, nested) ? writer->start
							       : writer->end)[node->id]);
	}
	note_reads(writer, &graph->main->ret, UINT32_MAX);
	for (guint id = 0; id < graph->values->len; id++)
		if (value_is_live(graph_value(graph, id)))
			g_hash_table_add(writer->taken, (char *)graph_value(graph, id)->name);
}

struct place *place_named(struct desc_writer *writer, const char *name,
			  enum desc_variable_kind kind)
{
	struct place *place = g_hash_table_lookup(writer->places, name);

	if (place)
		return place;
	place = arena_new(&writer->arena, struct place, 1);
	*place = (struct place){ arena_strdup(&writer->arena, name), kind,
				 .old = g_hash_table_lookup(writer->old_by_name, name) };
	g_hash_table_insert(writer->places, (char *)place->name, place);
	g_hash_table_add(writer->taken, (char *)place->name);
	g_ptr_array_add(writer->all_places, place);
	return place;
}

static const char *unused_name(struct desc_writer *writer, const char *wish)
{
	if (*wish && !g_hash_table_contains(writer->taken, wish))
		return wish;
	struct place *model = place_named(writer, wish, VARIABLE_TENSOR);
	const char *name;

	do
		name = arena_printf(&writer->arena, "%s_%u", wish, ++model->n_twins);
	while (g_hash_table_contains(writer->taken, name));
	return name;
}

struct place *place_like(struct desc_writer *writer, const char *name, enum desc_variable_kind kind)
{
	return place_named(writer, unused_name(writer, name), kind);
}

static enum desc_variable_kind kind_of(struct desc_writer *writer, const struct value *value)
{
	return shapes_fact(writer->shapes, value)->kind == TYPE_SEQUENCE ? VARIABLE_ARRAY
									 : VARIABLE_TENSOR;
}

/* What the user feeds or fetches has the very name that nndb shows. */
static const char *wish_of(struct desc_writer *writer, const struct value *value)
{
	const char *name = value->name, *mark = strrchr(name, VERSION_MARK);

	if (!mark || mark == name || !mark[1] || mark[1 + strspn(mark + 1, G_CSET_DIGITS)] ||
	    value->kind == VALUE_PARAM || value_is_model_input(value) ||
	    value_is_model_output(value) || g_hash_table_contains(writer->old_by_name, name))
		return *name ? name : "value";
	return arena_copy(&writer->arena, name, mark - name);
}

struct place *place_wished(struct desc_writer *writer, const struct value *value)
{
	return place_named(writer, wish_of(writer, value), kind_of(writer, value));
}

bool place_admits(struct desc_writer *writer, const struct place *place, const struct value *value,
		  uint32_t position)
{
	/* A weight must be there for the next run, unless the program has always changed it. */
	if (place->first && place->first->kind == VALUE_PARAM &&
	    !(place->old && place->old->proto->persistable))
		return false;
	if (place->kind != VARIABLE_TENSOR && place->kind != VARIABLE_ARRAY)
		return false;
	return place->busy_until <= position &&
	       (!place->first || place->kind == kind_of(writer, value));
}

struct place *place_choose(struct desc_writer *writer, const struct value *value, uint32_t position)
{
	struct place *place = place_wished(writer, value);

	return place_admits(writer, place, value, position)
		       ? place
		       : place_like(writer, wish_of(writer, value), kind_of(writer, value));
}

void place_hold(struct desc_writer *writer, struct place *place, const struct value *value,
		uint32_t position)
{
	if (!place->n_values++) {
		place->first = value;
		place->kind = kind_of(writer, value);
	}
	place->busy_until = MAX(writer->last_read[value->id], position);
	writer->place_of[value->id] = place;
}

/* A name that nothing defines stays one. */
struct place *place_find(struct desc_writer *writer, const struct value *value)
{
	if (!writer->place_of[value->id])
		writer->place_of[value->id] = place_wished(writer, value);
	return writer->place_of[value->id];
}

/* A shell's * would make a flag of a leading dash. Among the user's files, none may be hidden. */
static bool begins_badly(const struct desc_writer *writer, const char *name)
{
	if (*name != '.')
		return !*name || *name == '-';
	return !writer->owns_folder || !strcmp(name, ".") || !strcmp(name, "..");
}

/* A listing would print control codes. */
static bool has_bad_characters(const char *name)
{
	return !g_utf8_validate(name, -1, NULL) || g_regex_match_simple("[/\\p{Cc}]", name, 0, 0);
}

bool name_suits_file(const struct desc_writer *writer, const char *name)
{
	return !begins_badly(writer, name) && strlen(name) <= MAX_FILE_NAME &&
	       !has_bad_characters(name) && strcmp(name, writer->program_name) != 0;
}

static const char *file_name_for(struct desc_writer *writer, const char *name)
{
	char *plain =
		g_strdelimit(arena_printf(&writer->arena, "%.*s", MAX_FILE_NAME, name), "/", '.');

	if (begins_badly(writer, plain))
		plain = arena_printf(&writer->arena, "_%s", plain);
	if (has_bad_characters(plain))
		for (char *at = plain; *at; at++)
			*at = g_ascii_isprint(*at) ? *at : '_';
	g_hash_table_add(writer->taken, (char *)writer->program_name);
	return unused_name(writer, plain);
}

void place_param(struct desc_writer *writer, const struct value *param)
{
	struct place *place = place_wished(writer, param);

	if (place->first || place->kind != VARIABLE_TENSOR)
		place = place_like(writer, param->name, VARIABLE_TENSOR);
	place_hold(writer, place, param, 0);
	if (writer->program_name && !name_suits_file(writer, place->name)) {
		place->name = file_name_for(writer, place->name);
		g_hash_table_add(writer->taken, (char *)place->name);
		g_hash_table_insert(writer->places, (char *)place->name, place);
	}
	place->home = writer->blocks->pdata[0];
	g_array_append_val(writer->weights, ((struct weight){ place->name, NULL, param->tensor }));
}

void place_mention(struct out_block *block, struct place *place, bool is_write)
{
	struct out_block *a = block, *b = place->home ? place->home : block;

	g_array_append_val(block->mentions,
			   ((struct mention){ place, is_write, place->filled_in }));
	if (is_write)
		place->filled_in = block;
	while (a != b) {
		if (a->depth >= b->depth)
			a = a->outer;
		else
			b = b->outer;
	}
	place->home = a;
}
