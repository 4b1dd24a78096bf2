/* The program as a whole: its version, its weights, its inputs and its outputs. */
#include "ir/formats/file_name.h"
#include "ir/formats/paddle/desc/desc.h"
#include "ir/formats/paddle/desc/reader.h"
#include "ir/formats/paddle/weights.h"
#include "ir/formats/wire.h"
#include "ir/graph/error.h"

enum {
	FIELD_BLOCKS = 1
};

bool desc_goes_on(struct desc_reader *reader)
{
	return !reader->error && keep_going(&reader->error);
}

void desc_allocate_results(struct graph *graph, struct block *block, uint32_t count)
{
	node_allocate_inputs(graph, &block->ret, count);
	block->result_declared = arena_new(&graph->arena, const struct declaration *, count);
}

bool desc_starts_with(const void *head, size_t size)
{
	const uint8_t *at = head, *end = at + size;
	uint64_t length;

	/* A block, whose index is 0, and then its parent. In ONNX the first field is a number. */
	return size && *at++ == 0x0a && wire_take_varint(&at, end, &length) && end - at >= 3 &&
	       !memcmp(at, "\x08\x00\x10", 3);
}

/* Checks the outermost fields, for a message that says where the damage is. */
static bool read_version(struct graph *graph, const struct data_file *file, struct blob bytes,
			 GError **err)
{
	g_auto(Wire) wire = { file };
	g_auto(Arena) scratch = { 0 };
	ProtobufCAllocator allocator = wire_allocator(&scratch);
	struct wire_field field;

	for (struct span rest = { 0, bytes.size }; span_size(rest);) {
		if (!wire_next(&wire, &rest, &field, err))
			return false;
		const Paddle__Header *header =
			field.number == FIELD_BLOCKS
				? NULL
				: paddle__header__unpack(&allocator, span_size(field.whole),
							 (const uint8_t *)bytes.data +
								 field.whole.from);

		if (header && header->version)
			graph->format_version = header->version->number;
	}
	int64_t version = graph->format_version;

	graph->producer = "PaddlePaddle";
	if (version >= 1000000)
		graph->producer_version =
			arena_printf(&graph->arena, "%" G_GINT64_FORMAT ".%d.%d", version / 1000000,
				     (int)(version / 1000 % 1000), (int)(version % 1000));
	return true;
}

static const Paddle__Program *read_program(struct graph *graph, const struct data_file *file,
					   struct notes *notes, GError **err)
{
	ProtobufCAllocator allocator = wire_allocator(&graph->arena);
	uint64_t size = data_file_size(file);
	char *bytes = size <= INT32_MAX ? g_try_malloc0(size + 1) : NULL;

	if (!bytes) {
		error_set(err, "the file is too large for a Paddle program");
		return NULL;
	}
	g_ptr_array_add(graph->buffers, bytes);
	notes->unknown = (struct blob){ bytes, size };
	if (!data_file_read(file, 0, bytes, size, err) ||
	    !read_version(graph, file, notes->unknown, err))
		return NULL;
	const Paddle__Program *program =
		paddle__program__unpack(&allocator, size, (uint8_t *)bytes);

	if (program && program->n_blocks)
		return program;
	error_set(err, "the file is damaged: it starts as a Paddle program, but is none");
	return NULL;
}

/* The combined file beside the program; NULL if the weights are in files of their own. */
static char *find_combined(const char *program, const char *folder, const GArray *weights)
{
	static const char *const old_names[] = { "__params__", "params" };
	g_autofree char *usual = weights_path_for(program);
	bool is_new = has_extension(program, ".pdmodel");

	if (is_new && g_file_test(usual, G_FILE_TEST_EXISTS))
		return g_steal_pointer(&usual);
	if (weights_are_in_folder(folder, weights))
		return NULL;
	for (size_t i = 0; !is_new && i < G_N_ELEMENTS(old_names); i++) {
		g_autofree char *path = path_in(folder, old_names[i]);

		if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
			return g_steal_pointer(&path);
	}
	return is_new || g_file_test(usual, G_FILE_TEST_EXISTS) ? g_steal_pointer(&usual) : NULL;
}

/* True if they are in files of their own. */
static bool read_weights(struct graph *graph, const char *program, const char *given)
{
	const struct block *main = graph->main;
	g_autoptr(GArray) weights = g_array_new(false, false, sizeof(struct weight));
	g_autofree char *folder = g_path_get_dirname(program);

	for (uint32_t i = 0; i < main->n_params; i++) {
		struct weight weight = { main->params[i]->name,
					 value_declared_type(main->params[i]) };

		g_array_append_val(weights, weight);
	}
	g_autofree char *combined = !given ? find_combined(program, folder, weights)
				    : g_file_test(given, G_FILE_TEST_IS_DIR) ? NULL
									     : g_strdup(given);

	if (combined)
		weights_read_combined(graph, combined, weights);
	else
		weights_read_separate(graph, given ? given : folder, weights);
	for (uint32_t i = 0; i < main->n_params; i++)
		main->params[i]->tensor = g_array_index(weights, struct weight, i).tensor;
	return !combined;
}

static void define_params(struct desc_reader *reader)
{
	struct block *main = reader->graph->main;

	main->n_params = main->params_room = reader->stored->len;
	main->params = arena_new(&reader->graph->arena, struct value *, main->n_params);
	for (uint32_t i = 0; i < main->n_params; i++) {
		main->params[i] =
			desc_new_version(reader, reader->stored->pdata[i], VALUE_PARAM, main);
		main->params[i]->listed = true;
	}
}

static void fetch_what_is_unread(struct desc_reader *reader)
{
	for_each_node (node, reader->graph->main) {
		for (uint32_t i = 0; i < node->n_out; i++) {
			struct port port = { 0, node->out[i] };
			const struct variable *variable =
				reader->variable_of->pdata[port.value->id];

			if (!port.value->uses && variable->value == port.value &&
			    !(variable->proto && variable->proto->persistable))
				g_array_append_val(reader->fetches, port);
		}
	}
}

static int compare_columns(const void *left, const void *right)
{
	const struct port *a = left, *b = right;

	return (a->column > b->column) - (a->column < b->column);
}

static void set_ports(struct desc_reader *reader)
{
	struct graph *graph = reader->graph;
	struct block *main = graph->main;

	if (!reader->has_fetches)
		fetch_what_is_unread(reader);
	g_array_sort(reader->feeds, compare_columns);
	g_array_sort(reader->fetches, compare_columns);
	main->n_inputs = reader->feeds->len;
	main->inputs = arena_new(&graph->arena, struct value *, main->n_inputs);
	for (uint32_t i = 0; i < main->n_inputs; i++)
		main->inputs[i] = g_array_index(reader->feeds, struct port, i).value;
	desc_allocate_results(graph, main, reader->fetches->len);
	for (uint32_t i = 0; i < main->ret.n_in; i++) {
		main->ret.in[i] = g_array_index(reader->fetches, struct port, i).value;
		node_link_input(&main->ret, i);
	}
}

static void read_blocks(struct desc_reader *reader, const Paddle__Program *program)
{
	reader->n_blocks = program->n_blocks;
	reader->blocks = arena_new(&reader->scratch, struct desc_block, program->n_blocks);
	for (uint32_t i = 0; i < reader->n_blocks; i++)
		reader->blocks[i] = (struct desc_block){ program->blocks[i], i };
	reader->blocks->block = reader->graph->main;
	desc_survey(reader);
	if (desc_goes_on(reader)) {
		define_params(reader);
		desc_read_ops(reader, reader->blocks);
	}
	if (desc_goes_on(reader)) {
		set_ports(reader);
		desc_name_versions(reader);
	}
	for (uint32_t i = 0; i < reader->n_blocks; i++) {
		g_hash_table_unref(reader->blocks[i].variables);
		g_ptr_array_unref(reader->blocks[i].written);
	}
	arena_clear(&reader->scratch);
}

bool desc_read(struct graph *graph, const struct data_file *file, const char *weights, GError **err)
{
	static const struct property separate = { NOTE_SEPARATE, "true" };
	struct notes *notes = arena_new(&graph->arena, struct notes, 1);
	const Paddle__Program *program = read_program(graph, file, notes, err);
	g_autoptr(GHashTable) namesakes = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) stored = g_ptr_array_new(), variable_of = g_ptr_array_new();
	g_autoptr(GArray) feeds = g_array_new(false, false, sizeof(struct port));
	g_autoptr(GArray) fetches = g_array_new(false, false, sizeof(struct port));
	struct desc_reader reader = { graph,
				      .namesakes = namesakes,
				      .stored = stored,
				      .variable_of = variable_of,
				      .feeds = feeds,
				      .fetches = fetches };

	if (!program)
		return false;
	graph->format = FORMAT_NAME_PADDLE;
	graph->notes = notes;
	read_blocks(&reader, program);
	if (reader.error) {
		g_propagate_error(err, reader.error);
		return false;
	}
	if (read_weights(graph, file->path, weights)) {
		notes->properties = &separate;
		notes->n_properties = 1;
	}
	return true;
}
