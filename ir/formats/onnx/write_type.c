/*
 * Declared types, with bindings and inferred shapes put in. A type is changed in its decoded
 * message, so that its denotations and unknown fields stay.
 */
#include "ir/formats/onnx/writer.h"
#include "ir/formats/wire.h"

#include "onnx.pb-c.h"

void types_init(struct writer *writer)
{
	const GArray *symbols = shapes_input_symbols(writer->shapes);

	writer->text = g_string_new(NULL);
	writer->spellings = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < symbols->len; i++) {
		const struct input_symbol *symbol = &g_array_index(symbols, struct input_symbol, i);

		if (symbol->spelling)
			g_hash_table_insert(writer->spellings,
					    (char *)dim_as_symbol(symbol->symbol)->name,
					    (char *)symbol->spelling);
	}
}

void types_clear(struct writer *writer)
{
	g_hash_table_unref(writer->spellings);
	g_string_free(writer->text, true);
	arena_clear(&writer->scratch);
}

static void *new_message(struct writer *writer, const ProtobufCMessageDescriptor *descriptor)
{
	void *message = arena_alloc_raw(&writer->scratch, descriptor->sizeof_message);

	protobuf_c_message_init(descriptor, message);
	return message;
}

static Onnx__Shape *new_shape(struct writer *writer, int rank)
{
	Onnx__Shape *shape = new_message(writer, &onnx__shape__descriptor);

	shape->n_dims = rank;
	shape->dims = arena_new(&writer->scratch, Onnx__Dim *, rank);
	for (int i = 0; i < rank; i++)
		shape->dims[i] = new_message(writer, &onnx__dim__descriptor);
	return shape;
}

/* Of a tensor, whether sparse or not; otherwise NULL. */
static Onnx__TensorType *tensor_of(const Onnx__Type *proto)
{
	return proto->tensor ? proto->tensor : proto->sparse_tensor;
}

/* Where a sequence, an optional or a map has the type of its members; otherwise NULL. */
static Onnx__Type **member_of(const Onnx__Type *proto)
{
	if (proto->sequence)
		return &proto->sequence->member;
	if (proto->maybe)
		return &proto->maybe->member;
	return proto->map ? &proto->map->member : NULL;
}

static enum type_kind kind_of(const Onnx__Type *proto)
{
	if (tensor_of(proto))
		return TYPE_TENSOR;
	if (proto->sequence)
		return TYPE_SEQUENCE;
	if (proto->maybe)
		return TYPE_OPTIONAL;
	return proto->map ? TYPE_MAP : TYPE_UNKNOWN;
}

static Onnx__Type *new_type(struct writer *writer, enum type_kind kind)
{
	Onnx__Type *proto = new_message(writer, &onnx__type__descriptor);

	if (kind == TYPE_TENSOR)
		proto->tensor = new_message(writer, &onnx__tensor_type__descriptor);
	else if (kind == TYPE_SEQUENCE)
		proto->sequence = new_message(writer, &onnx__member_type__descriptor);
	else if (kind == TYPE_OPTIONAL)
		proto->maybe = new_message(writer, &onnx__member_type__descriptor);
	else if (kind == TYPE_MAP)
		proto->map = new_message(writer, &onnx__map_type__descriptor);
	return proto;
}

static void set_dtype(Onnx__Type *proto, enum dtype dtype)
{
	Onnx__TensorType *tensor = tensor_of(proto);

	if (dtype && tensor) {
		tensor->has_dtype = true;
		tensor->dtype = dtype;
	} else if (dtype && proto->map) {
		proto->map->has_key_dtype = true;
		proto->map->key_dtype = dtype;
	}
}

static Onnx__Type *decode_type(struct writer *writer, const struct type *type)
{
	ProtobufCAllocator allocator = wire_allocator(&writer->scratch);

	if (!type)
		return NULL;
	if (type->encoded.size)
		return onnx__type__unpack(&allocator, type->encoded.size,
					  (const uint8_t *)type->encoded.data);
	Onnx__Type *proto = new_type(writer, type->kind);

	set_dtype(proto, type->dtype);
	if (member_of(proto))
		*member_of(proto) = decode_type(writer, type->element);
	if (!proto->tensor || type->rank < 0)
		return proto;
	proto->tensor->shape = new_shape(writer, type->rank);
	for (int i = 0; i < type->rank; i++) {
		Onnx__Dim *dim = proto->tensor->shape->dims[i];

		dim->size = type->dims[i].size;
		dim->has_size = dim->size >= 0;
		dim->name = dim->has_size ? NULL : (char *)type->dims[i].name;
	}
	return proto;
}

/* Runtimes take sizes of one name to be equal, and one that depends on data can differ by round. */
static bool is_declarable(dim_t size)
{
	return dim_is_const(size) ? size >= 0
				  : dim_is_known(size) && !dim_mentions(size, SYMBOL_DATA);
}

static void set_size(struct writer *writer, Onnx__Dim *dim, dim_t size)
{
	dim->has_size = dim_is_const(size);
	dim->size = size;
	dim->name = NULL;
	if (dim->has_size)
		return;
	g_string_truncate(writer->text, 0);
	dim_format(writer->text, size);
	dim->name = g_hash_table_lookup(writer->spellings, writer->text->str);
	if (!dim->name)
		dim->name = arena_strdup(&writer->scratch, writer->text->str);
}

/* What a declared name has become through `bind`; unknown if it is to stay. */
static dim_t bound_size(struct writer *writer, const char *name)
{
	const struct graph *graph = writer->graph;
	dim_t size =
		name && graph->n_bindings ? shapes_named_size(writer->shapes, name) : DIM_UNKNOWN;

	if (size == DIM_UNKNOWN || dim_is_const(size))
		return size;
	for (uint32_t i = 0; i < graph->n_bindings; i++)
		if (strstr(name, graph->bindings[i].symbol))
			return size;
	return DIM_UNKNOWN;
}

static void retype_dim(struct writer *writer, Onnx__Dim *dim, dim_t inferred,
		       enum retyping retyping)
{
	dim_t bound = bound_size(writer, dim->name);
	bool is_open = dim->name ? shapes_named_size(writer->shapes, dim->name) == DIM_UNKNOWN
				 : !dim->has_size || dim->size < 0;
	/* A file may be wrong to give two sizes one name, and a number would make that an error. */
	bool takes_inferred = retyping >= RETYPE_KNOWN || bound != DIM_UNKNOWN ||
			      (is_open && (retyping == RETYPE_UNNAMED || dim_is_const(inferred)));

	if (takes_inferred && is_declarable(inferred)) {
		set_size(writer, dim, inferred);
	} else if (retyping == RETYPE_ALL) {
		dim->has_size = false;
		dim->name = NULL;
	} else if (is_declarable(bound)) {
		set_size(writer, dim, bound);
	}
}

static void retype_shape(struct writer *writer, Onnx__TensorType *tensor, struct dims shape,
			 enum retyping retyping)
{
	bool fits = tensor->shape && dims_known(shape) && tensor->shape->n_dims == shape.count;

	if (!fits && dims_known(shape) && retyping >= RETYPE_KNOWN) {
		tensor->shape = new_shape(writer, shape.count);
		fits = true;
	}
	for (size_t i = 0; tensor->shape && i < tensor->shape->n_dims; i++)
		retype_dim(writer, tensor->shape->dims[i], fits ? shape.at[i] : DIM_UNKNOWN,
			   retyping);
}

bool fact_is_declarable(const struct fact *fact)
{
	if (!fact || fact->kind == TYPE_UNKNOWN)
		return false;
	if (fact->kind == TYPE_TENSOR)
		return fact->dtype;
	return (fact->kind != TYPE_MAP || fact->dtype) && fact_is_declarable(fact->member);
}

static Onnx__Type *retype(struct writer *writer, Onnx__Type *proto, const struct fact *fact,
			  enum retyping retyping)
{
	bool overrides = retyping >= RETYPE_KNOWN;

	if (overrides && fact_is_declarable(fact) && (!proto || kind_of(proto) != fact->kind))
		proto = new_type(writer, fact->kind);
	if (!proto)
		return NULL;
	if (!fact || kind_of(proto) != fact->kind)
		fact = &fact_unknown;
	if (overrides)
		set_dtype(proto, fact->dtype);
	if (tensor_of(proto))
		retype_shape(writer, tensor_of(proto), fact->shape, retyping);
	else if (member_of(proto))
		*member_of(proto) = retype(writer, *member_of(proto), fact->member, retyping);
	return proto;
}

void write_type(struct writer *writer, struct message *outer, uint32_t field,
		const struct type *type, const struct value *value, enum retyping retyping)
{
	bool stays = retyping == RETYPE_NOTHING && !writer->graph->n_bindings;

	if (stays && type && type->encoded.size) {
		put_bytes(outer, field, type->encoded.data, type->encoded.size);
		return;
	}
	Onnx__Type *proto = decode_type(writer, type);

	if (!stays)
		proto = retype(writer, proto, value ? shapes_fact(writer->shapes, value) : NULL,
			       retyping);
	if (proto) {
		uint8_t *encoded =
			arena_alloc_raw(&writer->scratch, onnx__type__get_packed_size(proto) + 1);

		put_bytes(outer, field, encoded, onnx__type__pack(proto, encoded));
	}
	arena_reset(&writer->scratch);
}
