/* Takes the archive's JSON apart, whatever it holds. */
#include "ir/formats/pt2/reader.h"
#include "ir/graph/error.h"

#define MAX_JSON_SIZE ((uint64_t)256 << 20)

const struct member *pt2_find_member(const struct reader *reader, const char *format, ...)
{
	g_autoptr(GString) name = g_string_new(reader->root);
	va_list args;

	va_start(args, format);
	g_string_append_vprintf(name, format, args);
	va_end(args);
	return archive_find(reader->archive, name->str);
}

/* Python writes these bare, which is not JSON. Since PyTorch 2.7 they come as strings. */
static GString *quote_special_numbers(const char *text)
{
	GString *quoted = g_string_new(NULL);
	bool in_string = false;

	while (*text) {
		size_t special = in_string ? 0 : strspn(text, "-InfityNa");

		if (special >= strlen("NaN"))
			g_string_append_printf(quoted, "\"%.*s\"", (int)special, text);
		size_t size = in_string && text[0] == '\\' && text[1] ? 2 : MAX(special, 1);

		if (special < strlen("NaN"))
			g_string_append_len(quoted, text, size);
		in_string ^= *text == '"';
		text += size;
	}
	return quoted;
}

json_t *pt2_read_json(struct reader *reader, const struct member *member)
{
	g_autoptr(GBytes) bytes = reader->error ? NULL
						: archive_read(reader->archive, member,
							       MAX_JSON_SIZE, &reader->error);
	json_error_t problem;

	if (!bytes)
		return NULL;
	const char *text = member->size ? g_bytes_get_data(bytes, NULL) : "";
	json_t *json = json_loadb(text, member->size, JSON_ALLOW_NUL, &problem);

	if (!json) {
		g_autoptr(GString) quoted = quote_special_numbers(text);

		json = json_loads(quoted->str, JSON_ALLOW_NUL, &problem);
	}
	if (!json)
		pt2_refuse(reader, "%s is damaged at byte %d: %s", member->name, problem.position,
			   problem.text);
	return json;
}

json_t *pt2_expect(struct reader *reader, const json_t *json, json_type type, const char *what)
{
	static const char *const nouns[] = {
		[JSON_OBJECT] = "an object",
		[JSON_ARRAY] = "a list",
		[JSON_STRING] = "a string",
		[JSON_INTEGER] = "an integer",
	};

	if (json && json_typeof(json) == type)
		return (json_t *)json;
	pt2_refuse(reader, "the program is damaged: `%s` is %s%s", what, json ? "not " : "missing",
		   json ? nouns[type] : "");
	return NULL;
}

json_t *pt2_field(struct reader *reader, const json_t *object, const char *key, json_type type)
{
	return pt2_expect(reader, json_object_get(object, key), type, key);
}

const char *pt2_text_field(struct reader *reader, const json_t *object, const char *key)
{
	const json_t *text = pt2_field(reader, object, key, JSON_STRING);

	return text ? json_string_value(text) : "";
}

/*
 * PyTorch 2.1 lists every alternative, with null for the others, and 2.2 has a field for the tag.
 */
struct choice choice_of(const json_t *json)
{
	const char *tag = json_string_value(json_object_get(json, "$type"));
	json_t *chosen;

	if (tag)
		return (struct choice){ tag, json_object_get(json, "$value") };
	json_object_foreach ((json_t *)json, tag, chosen)
		if (!json_is_null(chosen))
			return (struct choice){ tag, chosen };
	return (struct choice){ "" };
}

const char *pt2_argument_name(const json_t *argument)
{
	struct choice choice = choice_of(argument);

	if (choice_is(choice, "as_tensor") || choice_is(choice, "as_custom_obj"))
		return json_string_value(json_object_get(choice.json, "name"));
	choice = choice_of(choice.json);
	return choice_is(choice, "as_name") ? json_string_value(choice.json) : NULL;
}
