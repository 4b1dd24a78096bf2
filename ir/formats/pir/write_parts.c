/* The types and ids of values, and what every op is put together from. */
#include "ir/formats/pir/writer.h"
#include "ir/shapes/declared.h"

/* Sizes given to `bind` become numbers, since a pass may have relied on them. */
static bool is_declared_well(struct pir_writer *writer, const struct value *value)
{
	if (!value_declared_type(value))
		return false;
	if (value_is_model_input(value))
		return !writer->graph->n_bindings;
	return !writer->with_shapes && !shapes_sizes_are_stale(writer->shapes);
}

json_t *pir_type_of(struct pir_writer *writer, const struct value *value)
{
	const struct type *type = value_declared_type(value);
	g_autoptr(json_t) like =
		value->declared ? pir_noted(value->declared->notes, NOTE_PIR_TYPE) : NULL;
	struct type other;

	if (like && writer->is_as_read)
		return g_steal_pointer(&like);
	if (value->kind == VALUE_PARAM && (!type || tensor_is_readable(value->tensor))) {
		type = type_of_tensor(&writer->scratch, value->tensor);
	} else if (!type && like) {
		other = (struct type){ TYPE_TENSOR, shapes_fact(writer->shapes, value)->dtype, -1 };
		type = &other;
	} else if (!is_declared_well(writer, value)) {
		const struct type *inferred =
			declarable_type(&writer->scratch, shapes_fact(writer->shapes, value));

		type = inferred ? inferred : type;
	}
	json_t *json = pir_encode_type(type, like);

	if (!json && type && type->dtype)
		pir_fail(writer, "`%s` is %s, which PIR does not have", value->name,
			 dtype_name(type->dtype));
	if (!json)
		pir_fail(writer, "the type of `%s` is not known", value->name);
	return json;
}

json_t *pir_operand_with(int64_t id)
{
	return json_pack("{sI}", "%", (json_int_t)id);
}

json_t *pir_operand_for(struct pir_writer *writer, const struct value *value)
{
	if (value && !writer->ids[value->id])
		pir_fail(writer, "nothing defines `%s` before it is read; see `check`",
			 value->name);
	return pir_operand_with(value ? writer->ids[value->id] : 0);
}

json_t *pir_result_for(struct pir_writer *writer, const struct value *value, json_t *type)
{
	writer->n_results++;
	if (value)
		writer->ids[value->id] = writer->n_results;
	return json_pack("{sIso}", "%", (json_int_t)writer->n_results, "TT", type);
}

static void set_in_list(json_t *op, const char *key, const char *name, json_t *content)
{
	json_t *each;
	size_t i;

	if (!json_is_array(json_object_get(op, key)))
		json_object_set_new(op, key, json_array());
	json_array_foreach(json_object_get(op, key), i, each)
	{
		if (!g_strcmp0(json_string_value(json_object_get(each, "N")), name)) {
			json_object_set_new(each, "AT", content);
			return;
		}
	}
	json_array_append_new(json_object_get(op, key),
			      json_pack("{ssso}", "N", name, "AT", content));
}

void pir_set_attr(json_t *op, const char *name, json_t *content)
{
	set_in_list(op, "A", name, content);
}

json_t *pir_text(const char *text)
{
	return json_pack("{ssss}", "#", "0.a_str", "D", text);
}

json_t *pir_array_of(json_t *items)
{
	return json_pack("{ssso}", "#", "0.a_array", "D", items);
}

json_t *pir_new_op(const char *tag)
{
	return json_pack("{ss s[] s[]}", "#", tag, "A", "OA");
}

static void set_flags(json_t *op, const char *name, bool truth, size_t count)
{
	json_t *flags = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(flags, json_pack("{sssb}", "#", "0.a_bool", "D", truth));
	set_in_list(op, "OA", name, pir_array_of(flags));
}

void pir_add_op(struct pir_writer *writer, json_t *op, json_t *operands, json_t *results)
{
	json_t *flags = json_object_get(op, "OA");
	size_t count = json_array_size(results);

	/* There is a flag for each result. */
	if (flags && json_array_size(pir_find_attr(flags, "stop_gradient")) != count) {
		json_array_clear(flags);
		if (pir_tag_is(op, "1.fetch"))
			set_flags(op, "persistable", true, count);
		set_flags(op, "stop_gradient", true, count);
	}
	json_object_set_new(op, "I", operands);
	json_object_set_new(op, "O", results);
	json_array_append_new(writer->ops, op);
}
