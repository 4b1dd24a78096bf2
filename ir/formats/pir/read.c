/*
 * Parses the file, sees that it is a program of a version that we know, and reads its main block.
 */
#include "ir/formats/pir/pir.h"
#include "ir/formats/pir/reader.h"
#include "ir/formats/sniff.h"
#include "ir/graph/bounds.h"
#include "ir/graph/error.h"

#define MAX_JSON_SIZE ((uint64_t)256 << 20)

bool pir_is_program(const char *head)
{
	return g_regex_match_simple("^(" BYTE_ORDER_MARK
				    ")?\\s*\\{\\s*\"(base_code|program)\"\\s*:\\s*\\{",
				    head, G_REGEX_RAW, 0);
}

json_t *pir_list(struct reader *reader, const json_t *object, const char *key)
{
	json_t *list = json_object_get(object, key);

	if (json_is_array(list))
		return list;
	pir_refuse(reader, "the program is damaged: `%s`%s%s is %s", key,
		   *pir_tag(object) ? " of " : "", pir_tag(object),
		   list ? "not a list" : "missing");
	return NULL;
}

const struct notes *pir_note(struct reader *reader, const char *key, json_t *json)
{
	g_autofree char *text = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);
	struct property property = { key, arena_strdup(reader->arena, text ? text : "null") };
	struct notes notes = { .properties = arena_copy(reader->arena, &property, sizeof(property)),
			       .n_properties = 1 };

	json_decref(json);
	return arena_copy(reader->arena, &notes, sizeof(notes));
}

static json_t *parse(const struct data_file *file, GError **err)
{
	uint64_t size = data_file_size(file);
	json_error_t problem;

	if (size > MAX_JSON_SIZE) {
		error_set(err, "the program is larger than the limit of %" PRIu64 " MB",
			  MAX_JSON_SIZE >> 20);
		return NULL;
	}
	g_autofree char *text = g_malloc(size + 1);

	if (!data_file_read(file, 0, text, size, err))
		return NULL;
	text[size] = '\0';
	/* An editor may have added it. */
	if (g_str_has_prefix(text, BYTE_ORDER_MARK))
		memset(text, ' ', strlen(BYTE_ORDER_MARK));
	json_t *json = json_loadb(text, size, JSON_ALLOW_NUL, &problem);

	if (!json)
		error_set(err, "the program is damaged at byte %d: %s", problem.position,
			  problem.text);
	return json;
}

static void read_header(struct reader *reader, const json_t *top)
{
	struct graph *graph = reader->graph;
	json_t *header = json_object_get(top, "base_code");

	if (g_strcmp0(json_string_value(json_object_get(header, "magic")), "pir") != 0)
		pir_refuse(reader, "this is JSON, but not a Paddle program");
	graph->format_version = json_integer_value(json_object_get(header, "version"));
	if (graph->format_version < 0 || graph->format_version > PIR_NEWEST_VERSION)
		pir_refuse(reader,
			   "the program has version %" PRId64
			   " of PIR, and this nndb reads those up to %d",
			   graph->format_version, PIR_NEWEST_VERSION);
	graph->main->notes = pir_note(reader, NOTE_PIR, json_incref(header));
}

static void state_name(struct reader *reader, const char *name)
{
	if (name)
		g_hash_table_add(reader->stated, (char *)name);
}

static void survey_block(struct reader *reader, const json_t *block, int depth);

static void survey_op(struct reader *reader, const json_t *op, int depth)
{
	const json_t *names = pir_find_attr(json_object_get(op, "A"), NAMES_ATTR);
	json_t *each, *block;
	size_t i, k;

	reader->has_fetches |= pir_tag_is(op, "1.fetch");
	state_name(reader, pir_end_name(op));
	json_array_foreach(names, i, each)
		state_name(reader, json_string_value(json_object_get(each, "D")));
	json_array_foreach(json_object_get(op, "I"), i, each)
		g_hash_table_add(reader->read, GSIZE_TO_POINTER(pir_id(reader, each)));
	json_array_foreach(json_object_get(op, "regions"), i, each)
		json_array_foreach(pir_list(reader, each, "blocks"), k, block)
			survey_block(reader, block, depth + 1);
}

/* Finds what must be known ahead: which results are read, and which names are not free. */
static void survey_block(struct reader *reader, const json_t *block, int depth)
{
	const json_t *ops = pir_list(reader, block, "ops");

	if (depth > MAX_NESTING)
		pir_refuse(reader, "blocks nest deeper than the limit of %d", MAX_NESTING);
	for (size_t i = 0; i < json_array_size(ops) && !reader->error; i++)
		survey_op(reader, json_array_get(ops, i), depth);
}

static void read_program(struct reader *reader, const json_t *top)
{
	read_header(reader, top);
	const json_t *regions = pir_list(reader, json_object_get(top, "program"), "regions");

	if (json_array_size(regions) != 1)
		pir_refuse(reader, "the program is damaged: it has %zu regions, and not one",
			   json_array_size(regions));
	const json_t *block =
		json_array_get(pir_list(reader, json_array_get(regions, 0), "blocks"), 0);
	const json_t *ops = pir_list(reader, block, "ops");

	survey_block(reader, block, 0);
	pir_open_ends(reader, block);
	for (size_t i = 0; i < json_array_size(ops) && !reader->error; i++)
		pir_read_op(reader, json_array_get(ops, i));
	pir_close_ends(reader);
}

bool pir_read(struct graph *graph, const struct data_file *file, const char *weights, GError **err)
{
	g_autoptr(json_t) top = parse(file, err);
	g_autoptr(GHashTable) cells = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) defined = g_array_new(false, false, sizeof(int64_t));
	g_autoptr(GHashTable) read = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) stated = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct reader reader = { graph,          &graph->arena,
				 weights,        .block = graph->main,
				 .cells = cells, .defined = defined,
				 .read = read,   .stated = stated,
				 .named = named, .counts = counts };

	if (!top)
		return false;
	read_program(&reader, top);
	arena_clear(&reader.scratch);
	if (reader.error)
		g_propagate_error(err, reader.error);
	return !reader.error;
}
