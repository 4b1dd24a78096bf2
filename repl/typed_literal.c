#include "repl/typed_literal.h"

#include "ir/graph/error.h"
#include "ir/graph/torch_codes.h"
#include "repl/scalars.h"

enum {
	MAX_LIST_DEPTH = 8
};

static bool was(const struct literal_request *request, const char *type)
{
	return request->annotation && strstr(request->annotation, type);
}

static struct value *find_value(const struct literal_request *request, const char *word)
{
	const struct graph *graph = request->graph;
	guint64 wanted = G_MAXUINT64;

	if (*word == '%')
		g_ascii_string_to_unsigned(word + 1, 10, 0, G_MAXUINT32, &wanted, NULL);
	for (guint id = 0; request->values && id < graph->values->len; id++) {
		struct value *value = graph_value(graph, id);

		if (value_is_live(value) &&
		    (id == wanted || (request->annotation && !strcmp(value->name, word))))
			return value;
	}
	return NULL;
}

static bool parse_number(const struct literal_request *request, const char *word,
			 struct literal *literal)
{
	int64_t integer;
	double real;
	bool truth;

	if (parse_truth(word, &truth))
		*literal = literal_bool(truth);
	else if (!parse_real(word, &real))
		return false;
	else if (was(request, "float") ||
		 !g_ascii_string_to_signed(word, 10, INT64_MIN, INT64_MAX, &integer, NULL))
		*literal = literal_float(real);
	else
		*literal = was(request, "bool") && (!integer || integer == 1)
				   ? literal_bool(integer)
				   : literal_int(integer);
	return true;
}

static bool parse_word(const struct literal_request *request, const char *word,
		       struct literal *literal, GError **err)
{
	enum code_kind kind = code_kind_of(request->argument);
	bool is_device = was(request, "Device") || !g_strcmp0(request->argument, "device");
	bool is_text = is_device || was(request, "str");
	struct value *value = is_text ? NULL : find_value(request, word);

	if (!strcmp(word, "None")) {
		*literal = literal_none();
	} else if (code_from_name(kind, word) >= 0) {
		*literal = literal_int(code_from_name(kind, word));
	} else if (!is_text && parse_number(request, word, literal)) {
		return true;
	} else if (value) {
		*literal = (struct literal){ LITERAL_INPUT, .integer = request->values->len };
		g_ptr_array_add(request->values, value);
	} else if (kind) {
		return fail(err, "`%s` is no %s", word,
			    kind == CODE_DTYPE ? "dtype" : request->argument);
	} else if (!is_text && (*word == '%' || (request->annotation && !was(request, "None")))) {
		return fail(err, "`%s` is not a number%s", word,
			    request->values ? ", and no value has that name" : "");
	} else {
		*literal = literal_string(arena_strdup(&request->graph->arena, word));
		literal->kind = is_device ? LITERAL_DEVICE : LITERAL_STRING;
	}
	return true;
}

static bool take(const char **at, char wanted)
{
	*at += strspn(*at, " \t");
	return **at == wanted && (*at)++;
}

static bool malformed(GError **err)
{
	return fail(err, "expected a constant such as 3, 0.5, True, None or [1, -1]");
}

static bool parse_item(const struct literal_request *request, const char **at, int depth,
		       struct literal *literal, GError **err)
{
	bool is_round = take(at, '(');

	if (!is_round && !take(at, '[')) {
		size_t length = strcspn(*at, "[](),");
		g_autofree char *word = g_strstrip(g_strndup(*at, length));

		*at += length;
		return *word ? parse_word(request, word, literal, err) : malformed(err);
	}
	g_autoptr(GArray) items = g_array_new(false, false, sizeof(struct literal));
	char closing = is_round ? ')' : ']';

	for (bool may_go_on = true; !take(at, closing); may_go_on = take(at, ',')) {
		if (!may_go_on || depth == MAX_LIST_DEPTH)
			return malformed(err);
		if (!parse_item(request, at, depth + 1, literal, err))
			return false;
		g_array_append_val(items, *literal);
	}
	*literal = literal_items(
		!depth && was(request, "Tuple[") ? LITERAL_TUPLE : LITERAL_LIST,
		arena_copy(&request->graph->arena, items->data, items->len * sizeof(*literal)),
		items->len);
	return true;
}

/* Commas alone make a list too, and so does a single number where there was one. */
bool typed_literal(const struct literal_request *request, const char *text, struct literal *literal,
		   GError **err)
{
	if (!g_strcmp0(request->annotation, "str"))
		return parse_word(request, text, literal, err);
	bool is_list = !strchr("[(", *text) && strcmp(text, "None") != 0 &&
		       (strchr(text, ',') || was(request, "List["));
	g_autofree char *whole = g_strdup_printf(is_list ? "[%s]" : "%s", text);
	const char *at = whole;

	return parse_item(request, &at, 0, literal, err) && (!*at || malformed(err));
}
