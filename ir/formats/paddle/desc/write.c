/* The program as a whole: its blocks, its feed and fetch ops, and its bytes. */
#include "ir/formats/paddle/desc/writer.h"
#include "ir/graph/error.h"

void desc_cannot_write(struct desc_writer *writer, const struct node *node, const char *cause)
{
	keep_first_error(&writer->error, "@%u (%s) cannot be written: %s", node->id,
			 node->type->name, cause);
}

static const Paddle__Block *old_block(const struct desc_writer *writer, const struct block *block)
{
	const char *note = block ? notes_property(block->notes, NOTE_BLOCK) : NULL;
	guint64 index = note ? g_ascii_strtoull(note, NULL, 10) : 0;

	return writer->old && (note || block == writer->graph->main) &&
			       index < writer->old->n_blocks
		       ? writer->old->blocks[index]
		       : NULL;
}

struct out_block *desc_open_block(struct desc_writer *writer, struct out_block *outer,
				  const struct block *from)
{
	struct out_block *block = arena_new(&writer->arena, struct out_block, 1);

	*block = (struct out_block){ writer->blocks->len,
				     outer ? outer->depth + 1 : 0,
				     outer,
				     old_block(writer, from),
				     g_ptr_array_new(),
				     g_array_new(false, false, sizeof(struct mention)),
				     g_ptr_array_new() };
	g_ptr_array_add(writer->blocks, block);
	return block;
}

static void write_feed(struct desc_writer *writer, struct out_block *main, const Paddle__Op *old,
		       const struct value *input, uint32_t column)
{
	Paddle__Op *op = desc_add_op(writer, main, "feed", old);

	desc_op_reads(writer, main, op, "X", place_named(writer, "feed", VARIABLE_FEED));
	desc_op_writes(writer, main, op, "Out", place_find(writer, input));
	desc_set_int(writer, op, "col", (int32_t)column);
}

/* Those that the file had come first, in its order, which need not be that of the columns. */
static void write_feeds(struct desc_writer *writer, struct out_block *main)
{
	const struct block *block = writer->graph->main;
	g_autoptr(GPtrArray) inputs = g_ptr_array_new();
	g_autoptr(GHashTable) columns = g_hash_table_new(g_str_hash, g_str_equal);
	void *column;

	for (uint32_t i = 0; i < block->n_inputs; i++) {
		const struct value *input = block->inputs[i];

		if (input->kind != VALUE_INPUT)
			continue;
		place_hold(writer, place_choose(writer, input, 0), input, 0);
		g_hash_table_insert(columns, (char *)place_find(writer, input)->name,
				    GUINT_TO_POINTER(inputs->len));
		g_ptr_array_add(inputs, (void *)input);
	}
	for (guint i = 0; i < writer->old_feeds->len; i++) {
		const Paddle__Op *old = writer->old_feeds->pdata[i];
		const char *name = desc_only_variable(desc_find_output(old, "Out"));

		if (name && g_hash_table_steal_extended(columns, name, NULL, &column))
			write_feed(writer, main, old,
				   g_steal_pointer(&inputs->pdata[GPOINTER_TO_UINT(column)]),
				   GPOINTER_TO_UINT(column));
	}
	for (guint i = 0; i < inputs->len; i++)
		if (inputs->pdata[i])
			write_feed(writer, main, NULL, inputs->pdata[i], i);
}

/* An output that could not be written under its name is copied there. */
static struct place *place_to_fetch(struct desc_writer *writer, struct out_block *main,
				    const struct value *output)
{
	struct place *from = place_find(writer, output), *place = place_wished(writer, output);

	if (place == from || !place_admits(writer, place, output, UINT32_MAX - 1))
		return from;
	desc_write_copy(writer, main, from, place);
	place_hold(writer, place, output, UINT32_MAX);
	return place;
}

static void write_fetches(struct desc_writer *writer, struct out_block *main)
{
	const struct node *ret = &writer->graph->main->ret;
	struct place **places = arena_new(&writer->arena, struct place *, ret->n_in);

	for (uint32_t i = 0; i < ret->n_in; i++)
		places[i] = ret->in[i] ? place_to_fetch(writer, main, ret->in[i]) : NULL;
	for (uint32_t i = 0, column = 0; i < ret->n_in; i++) {
		if (!places[i])
			continue;
		Paddle__Op *op = desc_add_op(
			writer, main, "fetch",
			i < writer->old_fetches->len ? writer->old_fetches->pdata[i] : NULL);

		desc_op_reads(writer, main, op, "X", places[i]);
		desc_op_writes(writer, main, op, "Out",
			       place_named(writer, "fetch", VARIABLE_FETCH));
		desc_set_int(writer, op, "col", (int32_t)column++);
	}
}

static ProtobufCBinaryData *encode_each(struct arena *arena, const GPtrArray *messages)
{
	ProtobufCBinaryData *encoded = arena_new(arena, ProtobufCBinaryData, messages->len);

	for (guint i = 0; i < messages->len; i++) {
		encoded[i].data = arena_alloc_raw(
			arena, protobuf_c_message_get_packed_size(messages->pdata[i]) + 1);
		encoded[i].len = protobuf_c_message_pack(messages->pdata[i], encoded[i].data);
	}
	return encoded;
}

Paddle__Block *desc_encode_block(struct arena *arena, const struct out_block *block)
{
	static const Paddle__Block blank = PADDLE__BLOCK__INIT;
	Paddle__Block *proto = arena_copy(arena, block->old ? block->old : &blank, sizeof(*proto));

	proto->has_index = proto->has_parent = true;
	proto->index = (int32_t)block->index;
	proto->parent = block->outer ? (int32_t)block->outer->index : -1;
	proto->n_variables = block->variables->len;
	proto->variables = encode_each(arena, block->variables);
	proto->n_ops = block->ops->len;
	proto->ops = encode_each(arena, block->ops);
	return proto;
}

static struct blob encode_program(struct desc_writer *writer)
{
	Paddle__Program program =
		writer->old ? *writer->old : (Paddle__Program)PADDLE__PROGRAM__INIT;
	Paddle__Header header = PADDLE__HEADER__INIT;
	Paddle__Version version = PADDLE__VERSION__INIT;

	version.has_number = true;
	version.number = writer->graph->format_version;
	header.version = writer->old ? NULL : &version;
	program.n_blocks = writer->blocks->len;
	program.blocks = arena_new(&writer->arena, Paddle__Block *, program.n_blocks);
	for (size_t i = 0; i < program.n_blocks; i++)
		if (((struct out_block *)writer->blocks->pdata[i])->subgraph)
			desc_write_subgraph(writer, writer->blocks->pdata[i]);
	for (size_t i = 0; i < program.n_blocks; i++)
		program.blocks[i] = desc_encode_block(&writer->arena, writer->blocks->pdata[i]);
	size_t size = paddle__program__get_packed_size(&program) +
		      paddle__header__get_packed_size(&header);
	uint8_t *bytes = arena_alloc_raw(&writer->arena, size);

	paddle__header__pack(&header, bytes + paddle__program__pack(&program, bytes));
	return (struct blob){ (char *)bytes, size };
}

struct blob desc_write_program(struct desc_writer *writer)
{
	g_autoptr(GPtrArray) values = graph_list_values(writer->graph);
	struct blob bytes = { 0 };

	desc_recall_program(writer);
	places_find_lifetimes(writer);
	struct out_block *main = desc_open_block(writer, NULL, writer->graph->main);

	place_named(writer, "feed", VARIABLE_FEED);
	place_named(writer, "fetch", VARIABLE_FETCH);
	for (guint i = 0; i < values->len; i++)
		if (((struct value *)values->pdata[i])->kind == VALUE_PARAM)
			place_param(writer, values->pdata[i]);
	write_feeds(writer, main);
	desc_write_nodes(writer, main, writer->graph->main);
	if (!writer->error) {
		write_fetches(writer, main);
		desc_declare_places(writer);
	}
	if (!writer->error && keep_going(&writer->error))
		bytes = encode_program(writer);
	for (guint i = 0; i < writer->blocks->len; i++) {
		struct out_block *block = writer->blocks->pdata[i];

		g_ptr_array_unref(block->ops);
		g_array_unref(block->mentions);
		g_ptr_array_unref(block->variables);
	}
	return bytes;
}
