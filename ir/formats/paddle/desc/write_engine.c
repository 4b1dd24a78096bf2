/* An engine node, as the op with which Paddle Inference hands a block to an accelerator. */
#include "ir/formats/paddle/desc/writer.h"
#include "ir/graph/group.h"

/* A twin lives where the value that it stands for does. */
static struct place *share_place(struct desc_writer *writer, const struct value *twin,
				 const struct value *value, uint32_t until)
{
	struct place *place = place_find(writer, value);

	writer->place_of[twin->id] = place;
	place->busy_until = MAX(place->busy_until, until);
	return place;
}

static ProtobufCBinaryData bytes_of(const char *text)
{
	return (ProtobufCBinaryData){ strlen(text), (uint8_t *)text };
}

/* As in Paddle's own, the weights are among the inputs, after the others. */
static void write_captures(struct desc_writer *writer, struct out_block *into,
			   const struct node *engine, Paddle__Op *op)
{
	g_autoptr(GPtrArray) captures = engine_captures(engine);
	Paddle__Attr *names = desc_set_attr(writer, op, "parameters", DESC_STRINGS);

	names->texts = arena_new(&writer->arena, ProtobufCBinaryData, captures->len);
	for (guint i = 0; i < captures->len; i++) {
		const struct value *value = captures->pdata[i];
		struct place *place = place_find(writer, value);

		desc_op_reads(writer, into, op, ENGINE_INPUTS, place);
		if (value->kind == VALUE_PARAM)
			names->texts[names->n_texts++] = bytes_of(place->name);
	}
}

void desc_write_engine(struct desc_writer *writer, struct out_block *into,
		       const struct node *engine)
{
	const struct block *body = engine_body(engine);
	struct out_block *nested = desc_open_block(writer, into, body);
	Paddle__Op *op = desc_add_op(writer, into, engine->type->name, NULL);

	desc_input_slot(writer, op, ENGINE_INPUTS);
	desc_output_slot(writer, op, ENGINE_OUTPUTS);
	for (uint32_t i = 0; i < engine->n_in; i++)
		desc_op_reads(writer, into, op, ENGINE_INPUTS,
			      share_place(writer, body->inputs[i], engine->in[i],
					  writer->end[engine->id]));
	write_captures(writer, into, engine, op);
	desc_write_nodes(writer, nested, body);
	for (uint32_t i = 0; i < engine->n_out; i++)
		desc_op_writes(writer, into, op, ENGINE_OUTPUTS,
			       share_place(writer, engine->out[i], body->ret.in[i],
					   writer->last_read[engine->out[i]->id]));
	Paddle__Attr *key = desc_set_attr(writer, op, ENGINE_KEY, DESC_STRING);

	key->has_text = true;
	key->text = bytes_of(engine_key(engine));
	desc_set_block(writer, op, "sub_block", nested);
	nested->subgraph = desc_set_attr(writer, op, "subgraph", DESC_STRING);
}

void desc_write_subgraph(struct desc_writer *writer, const struct out_block *block)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) variables = g_ptr_array_new();

	for (guint i = 0; i < block->mentions->len; i++) {
		struct place *place = g_array_index(block->mentions, struct mention, i).place;

		if (place->declared && g_hash_table_add(seen, place))
			g_ptr_array_add(variables, place->declared);
	}
	const Paddle__Block *proto = desc_encode_block(
		&writer->arena, &(struct out_block){ .ops = block->ops, .variables = variables });
	uint8_t *bytes = arena_alloc_raw(&writer->arena, paddle__block__get_packed_size(proto));

	block->subgraph->has_text = true;
	block->subgraph->text = (ProtobufCBinaryData){ paddle__block__pack(proto, bytes), bytes };
}
