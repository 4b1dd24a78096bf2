/* What the file's ids stand for, and the names and types of values. */
#include "ir/formats/pir/reader.h"

int64_t pir_id(struct reader *reader, const json_t *json)
{
	const json_t *id = json_object_get(json, "%");

	id = id ? id : json_object_get(json, "#");
	if (!json_is_integer(id))
		pir_refuse(reader, "the program is damaged: the id of a value is %s",
			   id ? "not an integer" : "missing");
	return json_integer_value(id);
}

void pir_define(struct reader *reader, int64_t id, struct cell *cell)
{
	if (!id)
		return;
	if (!g_hash_table_insert(reader->cells, GSIZE_TO_POINTER(id), cell))
		pir_refuse(reader, "the program is damaged: two values have the id %" PRId64, id);
	g_array_append_val(reader->defined, id);
}

struct cell *pir_new_cell(struct reader *reader, struct value *value)
{
	struct cell *cell = arena_new(&reader->scratch, struct cell, 1);

	cell->value = value;
	return cell;
}

struct cell *pir_find(struct reader *reader, int64_t id)
{
	return g_hash_table_lookup(reader->cells, GSIZE_TO_POINTER(id));
}

struct cell *pir_operand(struct reader *reader, const json_t *json)
{
	int64_t id = pir_id(reader, json);
	struct cell *cell = pir_find(reader, id);

	if (cell && cell->shared_writes && *cell->shared_writes != cell->seen_writes)
		pir_refuse(reader,
			   "value %" PRId64
			   " is read after a write to a view of it, which nndb cannot follow",
			   id);
	if (cell || !id)
		return cell && (cell->value || cell->is_list) ? cell : NULL;
	g_autofree char *name = g_strdup_printf("id_%" PRId64, id);
	struct value *value = g_hash_table_lookup(reader->named, name);

	if (!value || value->kind != VALUE_UNDEFINED) {
		value = pir_new_value(reader, name, VALUE_UNDEFINED);
		value->block = reader->graph->main;
	}
	return pir_new_cell(reader, value);
}

struct value *pir_single_operand(struct reader *reader, const json_t *json)
{
	const struct cell *cell = pir_operand(reader, json);

	if (cell && cell->is_list)
		pir_refuse(reader,
			   "value %" PRId64 " is a list, where nndb can follow only a single value",
			   pir_id(reader, json));
	return cell ? cell->value : NULL;
}

void pir_note_write(struct cell *cell)
{
	if (cell->shared_writes)
		cell->seen_writes = ++*cell->shared_writes;
}

void pir_forget(struct reader *reader, guint count)
{
	for (guint i = count; i < reader->defined->len; i++)
		g_hash_table_remove(reader->cells,
				    GSIZE_TO_POINTER(g_array_index(reader->defined, int64_t, i)));
	g_array_set_size(reader->defined, count);
}

const char *pir_fresh_name(struct reader *reader, const char *stem)
{
	guint count = GPOINTER_TO_UINT(g_hash_table_lookup(reader->counts, stem));
	const char *name;

	do
		name = arena_printf(&reader->scratch, "%s_%u", stem, count++);
	while (g_hash_table_contains(reader->stated, name) ||
	       g_hash_table_contains(reader->named, name));
	g_hash_table_insert(reader->counts, g_strdup(stem), GUINT_TO_POINTER(count));
	return name;
}

struct value *pir_new_value(struct reader *reader, const char *name, enum value_kind kind)
{
	if (!*name || g_hash_table_contains(reader->named, name))
		name = pir_fresh_name(reader, name);
	struct value *value = graph_new_value(reader->graph, name);

	value->kind = kind;
	value->block = reader->block;
	g_hash_table_insert(reader->named, (char *)value->name, value);
	return value;
}

struct declaration *pir_declare(struct reader *reader, const json_t *type, json_t *op)
{
	struct declaration *declared = arena_new(reader->arena, struct declaration, 1);
	struct property properties[2];
	struct notes notes = { 0 };
	bool is_whole = true;

	if (type)
		declared->type = pir_decode_type(reader->arena, type, &is_whole);
	if (op)
		properties[notes.n_properties++] = *pir_note(reader, NOTE_PIR, op)->properties;
	if (!is_whole)
		properties[notes.n_properties++] =
			*pir_note(reader, NOTE_PIR_TYPE, json_deep_copy(type))->properties;
	if (notes.n_properties) {
		notes.properties = arena_copy(reader->arena, properties,
					      notes.n_properties * sizeof(*properties));
		declared->notes = arena_copy(reader->arena, &notes, sizeof(notes));
	}
	return declared;
}
