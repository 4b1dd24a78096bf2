/* Finds the program in the archive, and sees that it is of a version that we know. */
#include "ir/formats/pt2/pt2.h"
#include "ir/formats/pt2/reader.h"

#define FLAT_PROGRAM "serialized_exported_program.json"

enum {
	NEWEST_SCHEMA = 8 /* a later minor version only adds to its major one */
};

static void find_root(struct reader *reader)
{
	const struct member *member;

	reader->root = "";
	for (size_t i = 0; (member = archive_member(reader->archive, i)); i++) {
		const char *slash = strrchr(member->name, '/');

		if (slash &&
		    (!strcmp(slash, "/archive_format") || !strcmp(slash, "/" FLAT_PROGRAM))) {
			reader->root =
				arena_copy(reader->arena, member->name, slash + 1 - member->name);
			return;
		}
	}
}

/*
 * An archive can hold several programs. We take the one that torch.export.load does, or the first.
 */
static const struct member *find_program(struct reader *reader)
{
	g_autofree char *folder = g_strconcat(reader->root, "models/", NULL);
	const struct member *member = pt2_find_member(reader, FLAT_PROGRAM);

	if (member)
		return member;
	reader->model = "model";
	if ((member = pt2_find_member(reader, "models/model.json")))
		return member;
	for (size_t i = 0; (member = archive_member(reader->archive, i)); i++) {
		if (!g_str_has_prefix(member->name, folder) ||
		    !g_str_has_suffix(member->name, ".json"))
			continue;
		const char *name = member->name + strlen(folder);

		reader->model = arena_copy(reader->arena, name, strlen(name) - strlen(".json"));
		return member;
	}
	pt2_refuse(reader, "this .pt2 archive holds no exported program; one that AOTInductor "
			   "made has only compiled code");
	return NULL;
}

static void read_version(struct reader *reader, const json_t *program)
{
	struct graph *graph = reader->graph;
	const json_t *version = json_object_get(program, "schema_version");
	const char *release = json_string_value(json_object_get(program, "torch_version"));

	if (json_is_object(version))
		version = json_object_get(version, "major");
	graph->format_version =
		json_integer_value(pt2_expect(reader, version, JSON_INTEGER, "schema_version"));
	graph->producer = "pytorch";
	graph->producer_version = arena_strdup(reader->arena, release ? release : "");
	if (graph->format_version < 1 || graph->format_version > NEWEST_SCHEMA)
		pt2_refuse(reader,
			   "the program has version %" PRId64 " of torch.export's schema, "
			   "and this nndb reads those up to %d",
			   graph->format_version, NEWEST_SCHEMA);
}

static void read_program(struct reader *reader)
{
	const struct member *member = find_program(reader);
	g_autoptr(json_t) program = member ? pt2_read_json(reader, member) : NULL;

	read_version(reader, program);
	reader->ranges = json_object_get(program, "range_constraints");
	if (!reader->error)
		pt2_read_module(reader, pt2_field(reader, program, "graph_module", JSON_OBJECT));
}

bool pt2_read(struct graph *graph, const struct data_file *file, GError **err)
{
	g_autoptr(Archive) archive = archive_open(file, err);
	g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) formulas = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) tokens = g_hash_table_new(g_str_hash, g_str_equal);
	struct reader reader = { graph,           &graph->arena,  file,
				 archive,         .taken = taken, .formulas = formulas,
				 .tokens = tokens };

	if (!archive)
		return false;
	find_root(&reader);
	read_program(&reader);
	if (reader.error)
		g_propagate_error(err, reader.error);
	return !reader.error;
}
