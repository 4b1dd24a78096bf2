/* Which files a ProgramDesc is saved in. */
#include "ir/formats/file_name.h"
#include "ir/formats/paddle/desc/write.h"
#include "ir/formats/paddle/desc/writer.h"
#include "ir/formats/paddle/weights.h"
#include "ir/graph/error.h"
#include "ir/graph/journal.h"

#define OLD_PROGRAM_NAME "__model__"

typedef struct desc_writer DescWriter;

static struct desc_writer writer_for(struct graph *graph, struct shapes *shapes,
				     const char *program_name)
{
	return (struct desc_writer){
		graph,
		shapes,
		.program_name = program_name,
		.old_variables = g_ptr_array_new(),
		.old_by_name = g_hash_table_new(g_str_hash, g_str_equal),
		.old_feeds = g_ptr_array_new(),
		.old_fetches = g_ptr_array_new(),
		.places = g_hash_table_new(g_str_hash, g_str_equal),
		.all_places = g_ptr_array_new(),
		.taken = g_hash_table_new(g_str_hash, g_str_equal),
		.blocks = g_ptr_array_new(),
		.weights = g_array_new(false, false, sizeof(struct weight)),
	};
}

static void writer_clear(struct desc_writer *writer)
{
	g_ptr_array_unref(writer->old_variables);
	g_hash_table_unref(writer->old_by_name);
	g_ptr_array_unref(writer->old_feeds);
	g_ptr_array_unref(writer->old_fetches);
	g_hash_table_unref(writer->places);
	g_ptr_array_unref(writer->all_places);
	g_hash_table_unref(writer->taken);
	g_ptr_array_unref(writer->blocks);
	g_array_unref(writer->weights);
	arena_clear(&writer->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DescWriter, writer_clear)

/* Then the file's own bytes will do, however odd or broken the program is. */
static bool is_as_read(const struct desc_writer *writer)
{
	const struct graph *graph = writer->graph;

	if (journal_position(graph) || writer->with_shapes || !graph->notes ||
	    !graph->buffers->len || graph->buffers->pdata[0] != graph->notes->unknown.data)
		return false;
	for (uint32_t i = 0; writer->program_name && i < graph->main->n_params; i++)
		if (!name_suits_file(writer, graph->main->params[i]->name))
			return false;
	return true;
}

static bool write_program(struct desc_writer *writer, struct blob *program, GError **err)
{
	const struct block *main = writer->graph->main;

	if (is_as_read(writer)) {
		for (uint32_t i = 0; i < main->n_params; i++) {
			struct weight weight = { main->params[i]->name, NULL,
						 main->params[i]->tensor };

			g_array_append_val(writer->weights, weight);
		}
		*program = writer->graph->notes->unknown;
		return true;
	}
	g_autoptr(Shapes) own_shapes = writer->shapes ? NULL : shapes_new(writer->graph);

	if (own_shapes)
		writer->shapes = own_shapes;
	*program = desc_write_program(writer);
	if (writer->error)
		g_propagate_error(err, g_steal_pointer(&writer->error));
	return program->data;
}

bool desc_is_named_by_folder(const char *path)
{
	g_autofree char *name = g_path_get_basename(path);

	return !strcmp(name, OLD_PROGRAM_NAME) || !strcmp(name, "model");
}

bool desc_is_named_by(const char *path)
{
	return desc_is_named_by_folder(path) || has_extension(path, ".pdmodel");
}

/* NULL for a file for each weight. */
static char *combined_path(const struct graph *graph, const struct destination *to)
{
	g_autofree char *path = destination_path(to, to->name);

	if (!desc_is_named_by_folder(path))
		return weights_path_for(path);
	g_autofree char *loaded =
		graph->files->len == 2 && !notes_property(graph->notes, NOTE_SEPARATE)
			? g_path_get_basename(((struct data_file *)graph->files->pdata[1])->path)
			: NULL;

	return !g_strcmp0(loaded, "params") || !g_strcmp0(loaded, "__params__")
		       ? destination_path(to, loaded)
		       : NULL;
}

bool desc_save(struct graph *graph, struct shapes *shapes, const struct destination *to,
	       struct save_options options, struct saved *saved, GError **err)
{
	g_autofree char *combined = combined_path(graph, to);
	g_auto(DescWriter) writer = writer_for(graph, shapes, combined ? NULL : to->name);
	struct blob program;

	writer.with_shapes = options.with_shapes;
	writer.owns_folder = options.owns_folder;
	if (!write_program(&writer, &program, err))
		return false;
	return combined ? weights_save_combined(to, program, combined, writer.weights, saved, err)
			: weights_save_separate(to, program, writer.weights, saved, err);
}
