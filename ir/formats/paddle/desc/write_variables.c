/* Declares the variables. One that the file had keeps its declaration, as far as that is true. */
#include "ir/formats/paddle/desc/writer.h"
#include "ir/formats/wire.h"

static void recall_variable(struct desc_writer *writer, Paddle__Variable *proto, uint32_t block)
{
	struct old_variable *old = arena_new(&writer->arena, struct old_variable, 1);

	*old = (struct old_variable){
		proto, block, .next = g_hash_table_lookup(writer->old_by_name, proto->name)
	};
	g_hash_table_insert(writer->old_by_name, proto->name, old);
	g_hash_table_add(writer->taken, proto->name);
	g_ptr_array_add(writer->old_variables, old);
}

static void recall_mentions(struct desc_writer *writer, Paddle__Slot *const *slots, size_t count)
{
	for (size_t i = 0; i < count; i++)
		for (size_t k = 0; k < slots[i]->n_variables; k++)
			for (struct old_variable *old = g_hash_table_lookup(writer->old_by_name,
									    slots[i]->variables[k]);
			     old && !old->was_mentioned; old = old->next)
				old->was_mentioned = true;
}

static void recall_ops(struct desc_writer *writer, const Paddle__Block *block)
{
	g_auto(Arena) scratch = { 0 };
	ProtobufCAllocator passing = wire_allocator(&scratch);
	ProtobufCAllocator lasting = wire_allocator(&writer->arena);

	for (size_t i = 0; i < block->n_ops; i++, arena_reset(&scratch)) {
		ProtobufCBinaryData bytes = block->ops[i];
		const Paddle__Op *op = paddle__op__unpack(&passing, bytes.len, bytes.data);

		if (!op)
			continue;
		recall_mentions(writer, op->inputs, op->n_inputs);
		recall_mentions(writer, op->outputs, op->n_outputs);
		if (desc_op_is(op, "feed") || desc_op_is(op, "fetch"))
			g_ptr_array_add(desc_op_is(op, "feed") ? writer->old_feeds
							       : writer->old_fetches,
					paddle__op__unpack(&lasting, bytes.len, bytes.data));
	}
}

void desc_recall_program(struct desc_writer *writer)
{
	const struct notes *notes = writer->graph->notes;
	ProtobufCAllocator allocator = wire_allocator(&writer->arena);

	if (notes && notes->unknown.size && !strcmp(writer->graph->format, FORMAT_NAME_PADDLE))
		writer->old = paddle__program__unpack(&allocator, notes->unknown.size,
						      (const uint8_t *)notes->unknown.data);
	for (size_t i = 0; writer->old && i < writer->old->n_blocks; i++) {
		const Paddle__Block *block = writer->old->blocks[i];

		for (size_t k = 0; k < block->n_variables; k++) {
			Paddle__Variable *proto = paddle__variable__unpack(
				&allocator, block->variables[k].len, block->variables[k].data);

			if (proto && proto->name)
				recall_variable(writer, proto, i);
		}
	}
	for (size_t i = 0; writer->old && i < writer->old->n_blocks; i++)
		recall_ops(writer, writer->old->blocks[i]);
}

static bool is_persistable(const struct place *place)
{
	return place->kind == VARIABLE_FEED || place->kind == VARIABLE_FETCH ||
	       (place->first && place->first->kind == VALUE_PARAM);
}

/* The innermost block around the place's uses that had a declaration of it keeps that. */
static void claim_old_declaration(struct desc_writer *writer, struct place *place)
{
	for (struct out_block *block = place->home; block && place->old; block = block->outer) {
		for (struct old_variable *old = place->old; old; old = old->next) {
			if (writer->old->blocks[old->block] == block->old) {
				old->place = place;
				place->old = old;
				place->home = block;
				return;
			}
		}
	}
}

static Paddle__Type *new_type(struct arena *arena, enum desc_variable_kind kind)
{
	Paddle__Type type = PADDLE__TYPE__INIT;
	Paddle__Dense dense = PADDLE__DENSE__INIT;
	Paddle__Tensor tensor = PADDLE__TENSOR__INIT;

	tensor.has_dtype = true;
	tensor.dtype = dtype_to_paddle(DTYPE_FLOAT32);
	dense.tensor = arena_copy(arena, &tensor, sizeof(tensor));
	type.has_kind = true;
	type.kind = kind;
	if (kind == VARIABLE_TENSOR || kind == VARIABLE_ARRAY)
		*(kind == VARIABLE_TENSOR ? &type.dense : &type.array) =
			arena_copy(arena, &dense, sizeof(dense));
	return arena_copy(arena, &type, sizeof(type));
}

static bool dims_hold(const Paddle__Tensor *tensor, struct dims shape)
{
	if (!tensor->n_dims || (!shape.count && tensor->n_dims == 1 && tensor->dims[0] == 1))
		return true;
	for (int i = 0; shape.count == (int)tensor->n_dims && i < shape.count; i++)
		if (tensor->dims[i] >= 0 && tensor->dims[i] != shape.at[i] &&
		    dim_is_known(shape.at[i]))
			return false;
	return shape.count == (int)tensor->n_dims;
}

static void declare_tensor(struct desc_writer *writer, Paddle__Tensor *tensor,
			   const struct place *place, bool is_new)
{
	const struct value *value = place->first;
	const struct fact *fact = shapes_fact(writer->shapes, value);
	bool is_port = value->kind == VALUE_PARAM || value_is_model_input(value);

	if (fact->kind == TYPE_SEQUENCE && fact->member && is_new)
		fact = fact->member;
	if (fact->kind != TYPE_TENSOR || (!is_new && !is_port && place->n_values > 1))
		return;
	if (dtype_to_paddle(fact->dtype) >= 0 && dtype_from_paddle(tensor->dtype) != fact->dtype)
		tensor->dtype = dtype_to_paddle(fact->dtype);
	if (!dims_known(fact->shape) ||
	    (!is_new && !is_port && !writer->with_shapes && dims_hold(tensor, fact->shape)))
		return;
	tensor->n_dims = fact->shape.count;
	tensor->dims = arena_new(&writer->arena, int64_t, fact->shape.count);
	for (int i = 0; i < fact->shape.count; i++)
		tensor->dims[i] = dim_is_const(fact->shape.at[i]) ? fact->shape.at[i] : -1;
}

static void set_flag(protobuf_c_boolean *has, protobuf_c_boolean *flag, bool truth)
{
	*has |= truth;
	*flag = truth;
}

/* A kind that the graph does not tell from a tensor stays as it was. */
static bool kind_holds(const Paddle__Variable *proto, const struct place *place)
{
	if (!proto->type)
		return false;
	if (desc_tensor_of(proto) || is_persistable(place))
		return proto->type->kind == (int)place->kind ||
		       (!place->first && place->kind == VARIABLE_TENSOR);
	return true;
}

static void declare_place(struct desc_writer *writer, struct place *place)
{
	static const Paddle__Variable blank = PADDLE__VARIABLE__INIT;
	Paddle__Variable *proto =
		arena_copy(&writer->arena, place->old ? place->old->proto : &blank, sizeof(*proto));
	bool is_new = !kind_holds(proto, place);

	proto->name = (char *)place->name;
	if (is_new)
		proto->type = new_type(&writer->arena, place->kind);
	if (desc_tensor_of(proto) && place->first)
		declare_tensor(writer, desc_tensor_of(proto), place, is_new);
	/* Paddle looks for the weight of every persistable tensor. */
	if (is_new || proto->type->kind == VARIABLE_TENSOR)
		set_flag(&proto->has_persistable, &proto->persistable, is_persistable(place));
	if (!proto->persistable)
		proto->is_parameter = false;
	if (is_new && place->first) {
		set_flag(&proto->has_is_parameter, &proto->is_parameter, proto->persistable);
		set_flag(&proto->has_checks_feed, &proto->checks_feed,
			 value_is_model_input(place->first));
	}
	place->declared = proto;
	g_ptr_array_add(place->home->variables, proto);
}

/* One that no op ever named is kept, unless it is a weight or its name is now in use. */
static bool is_idle(const struct desc_writer *writer, const struct old_variable *old)
{
	const struct place *place = g_hash_table_lookup(writer->places, old->proto->name);

	return !old->was_mentioned && !(place && place->home) &&
	       !(old->proto->persistable && desc_tensor_of(old->proto));
}

static void declare_in_old_order(struct desc_writer *writer)
{
	g_autoptr(GHashTable) successors = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < writer->blocks->len; i++)
		g_hash_table_insert(successors,
				    (void *)((struct out_block *)writer->blocks->pdata[i])->old,
				    writer->blocks->pdata[i]);
	for (guint i = 0; i < writer->old_variables->len; i++) {
		const struct old_variable *old = writer->old_variables->pdata[i];
		struct out_block *block =
			g_hash_table_lookup(successors, writer->old->blocks[old->block]);

		if (old->place)
			declare_place(writer, old->place);
		else if (block && is_idle(writer, old))
			g_ptr_array_add(block->variables, old->proto);
	}
}

/* The outer variables that a block reads, or writes, with those of the blocks within it. */
struct outer_set {
	GHashTable *names;
	GPtrArray *in_order;
};

static void gather_outer(const struct out_block *block, struct outer_set (*sets)[2])
{
	for (guint i = 0; i < block->mentions->len; i++) {
		struct mention mention = g_array_index(block->mentions, struct mention, i);

		for (const struct out_block *at = block; at != mention.place->home;
		     at = at->outer) {
			struct outer_set *set = &sets[at->index][mention.is_write];

			/* Paddle fails on an input of the owner that has no value yet. */
			if (!mention.is_write && at == mention.filled_in)
				break;
			if (g_hash_table_add(set->names, (char *)mention.place->name))
				g_ptr_array_add(set->in_order, (char *)mention.place->name);
		}
	}
}

/* What the slot had stays, in its order, if the block still reads or carries it. */
static void fill_slot(struct desc_writer *writer, const struct out_block *block,
		      const struct outer_set *sets, bool is_write)
{
	g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) carried = g_hash_table_new(g_str_hash, g_str_equal);
	const GPtrArray *needed = sets[is_write].in_order;
	Paddle__Slot *slot = is_write ? block->writes : block->reads, old = *slot;

	for (uint32_t i = 0; i < block->n_carried; i++)
		if (block->carried[i])
			g_hash_table_add(carried, (char *)block->carried[i]->name);
	slot->n_variables = 0;
	for (size_t i = 0; i < old.n_variables; i++) {
		char *name = old.variables[i];

		if ((g_hash_table_contains(sets[0].names, name) ||
		     g_hash_table_contains(is_write ? sets[1].names : carried, name)) &&
		    g_hash_table_add(listed, name))
			desc_slot_add(writer, slot, name);
	}
	for (guint i = 0; i < needed->len; i++)
		if (g_hash_table_add(listed, needed->pdata[i]))
			desc_slot_add(writer, slot, needed->pdata[i]);
}

static void list_outer_variables(struct desc_writer *writer)
{
	guint count = writer->blocks->len;
	struct outer_set(*sets)[2] = arena_alloc(&writer->arena, count * sizeof(*sets));

	for (guint i = 0; i < 2 * count; i++)
		sets[i / 2][i % 2] = (struct outer_set){ g_hash_table_new(g_str_hash, g_str_equal),
							 g_ptr_array_new() };
	for (guint i = 1; i < count; i++)
		gather_outer(writer->blocks->pdata[i], sets);
	for (guint i = 1; i < count; i++) {
		const struct out_block *block = writer->blocks->pdata[i];

		if (block->reads) {
			fill_slot(writer, block, sets[i], false);
			fill_slot(writer, block, sets[i], true);
		}
	}
	for (guint i = 0; i < 2 * count; i++) {
		g_hash_table_unref(sets[i / 2][i % 2].names);
		g_ptr_array_unref(sets[i / 2][i % 2].in_order);
	}
}

void desc_declare_places(struct desc_writer *writer)
{
	for (guint i = 0; i < writer->all_places->len; i++)
		claim_old_declaration(writer, writer->all_places->pdata[i]);
	declare_in_old_order(writer);
	for (guint i = 0; i < writer->all_places->len; i++) {
		struct place *place = writer->all_places->pdata[i];

		if (place->home && !(place->old && place->old->place))
			declare_place(writer, place);
	}
	list_outer_variables(writer);
}
