#include "ir/formats/pir/codes.h"

/* By their numbers. Ops of pd_op, which are nearly all, go without a prefix. */
static const char *const dialects[] = { "builtin.", "", "cf.", "custom_op.", "pd_dist." };

const char *pir_tag(const json_t *json)
{
	const char *tag = json_string_value(json_object_get(json, "#"));

	return tag ? tag : "";
}

char *pir_name_from_tag(const char *tag)
{
	unsigned dialect = (unsigned char)tag[0] - (unsigned)'0';

	if (dialect < G_N_ELEMENTS(dialects) && tag[1] == '.')
		return g_strconcat(dialects[dialect], tag + 2, NULL);
	return g_strdup(tag);
}

char *pir_tag_from_name(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++)
		if (*dialects[i] ? g_str_has_prefix(name, dialects[i]) : !strchr(name, '.'))
			return g_strdup_printf("%zu.%s", i, name + strlen(dialects[i]));
	return g_strdup(name);
}

int pir_overwritten_operand(const char *tag)
{
	static const struct {
		const char *tag;
		int operand;
	} exceptions[] = {
		{ "1.array_pop", 0 },
		{ "1.assign_out_", 1 },
		{ "1.where_", 1 },
		{ "1.add_n_", -1 },
		/* These overwrite only their statistics, and only in training. */
		{ "1.batch_norm_", -1 },
		{ "1.sync_batch_norm_", -1 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(exceptions); i++)
		if (!strcmp(tag, exceptions[i].tag))
			return exceptions[i].operand;
	return g_str_has_prefix(tag, "1.") && g_str_has_suffix(tag, "_") ? 0 : -1;
}

/* A place that the definition does not name, or that of an op without one, goes by its number. */
int pir_slot_place(struct slot_list slots, const char *name)
{
	const struct slot *slot = slot_find(slots, name);
	guint64 place;

	if (slot)
		return (int)(slot - slots.at);
	return g_ascii_string_to_unsigned(name, 10, 0, INT_MAX, &place, NULL) ? (int)place : -1;
}

json_t *pir_noted(const struct notes *notes, const char *key)
{
	const char *text = notes_property(notes, key);

	return text ? json_loads(text, JSON_ALLOW_NUL | JSON_DECODE_ANY, NULL) : NULL;
}

static const char *text_attr(const json_t *op, const char *name)
{
	return json_string_value(pir_find_attr(json_object_get(op, "A"), name));
}

bool pir_is_input(const json_t *op)
{
	return pir_tag_is(op, "1.data") || pir_tag_is(op, "1.feed");
}

const char *pir_end_name(const json_t *json)
{
	if (pir_tag_is(json, "p"))
		return json_string_value(
			json_array_get(json_object_get(json, "A"), PARAMETER_NAME));
	if (pir_is_input(json) || pir_tag_is(json, "1.fetch"))
		return text_attr(json, "name");
	if (pir_tag_is(json, "0.shadow_output"))
		return text_attr(json, "output_name");
	/*
	 * A constant tensor, which Paddle's optimizer makes, has its data in a scope by this name.
	 */
	return pir_tag_is(json, "0.constant") ? text_attr(json, "value") : NULL;
}

bool pir_is_persistable(const json_t *op)
{
	const json_t *flags = json_object_get(op, "OA");

	if (pir_tag_is(op, "p"))
		return !flags || json_integer_value(json_array_get(flags, 0));
	return json_is_true(
		json_object_get(json_array_get(pir_find_attr(flags, "persistable"), 0), "D"));
}
