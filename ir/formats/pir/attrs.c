/* An attribute's `source_kind` holds its tag, and for a scalar the type of that. */
#include "ir/formats/pir/codes.h"
#include "ir/graph/attr_items.h"

#include <math.h>

enum tag {
	TAG_NONE,
	TAG_BOOL,
	TAG_I32,
	TAG_I64,
	TAG_INDEX,
	TAG_F32,
	TAG_F64,
	TAG_STRING,
	TAG_TENSOR_NAME,
	TAG_DTYPE,
	TAG_LAYOUT,
	TAG_PLACE,
	TAG_SCALAR,
	TAG_INT_ARRAY,
	TAG_COUNT
};

#define ARRAY_TAG "0.a_array"

static const char *const tag_names[TAG_COUNT] = {
	[TAG_NONE] = "",
	[TAG_BOOL] = "0.a_bool",
	[TAG_I32] = "0.a_i32",
	[TAG_I64] = "0.a_i64",
	[TAG_INDEX] = "0.a_index",
	[TAG_F32] = "0.a_f32",
	[TAG_F64] = "0.a_f64",
	[TAG_STRING] = "0.a_str",
	[TAG_TENSOR_NAME] = "0.a_tensorname",
	[TAG_DTYPE] = "1.a_dtype",
	[TAG_LAYOUT] = "1.a_layout",
	[TAG_PLACE] = "1.a_place",
	[TAG_SCALAR] = "1.a_scalar",
	[TAG_INT_ARRAY] = "1.a_intarray",
};

/* By Paddle's numbers. */
static const char *const places[] = { "undefined", "cpu" };

static int kind_of(const json_t *json)
{
	const char *name = pir_tag(json);
	int tag = TAG_COUNT - 1;

	while (tag && strcmp(name, tag_names[tag]) != 0)
		tag--;
	const char *dtype = json_string_value(json_array_get(json_object_get(json, "D"), 0));

	return tag == TAG_SCALAR && dtype ? tag + TAG_COUNT * (int)dtype_from_name(dtype) : tag;
}

static struct literal decode_real(const json_t *json)
{
	const char *special = json_string_value(json_object_get(json, "VD"));
	const json_t *data = json_object_get(json, "D");

	if (!special)
		return json_is_number(data) ? literal_float(json_number_value(data))
					    : literal_none();
	return !strcmp(special, "NAN")    ? literal_float(NAN)
	       : !strcmp(special, "INF")  ? literal_float(INFINITY)
	       : !strcmp(special, "-INF") ? literal_float(-INFINITY)
					  : literal_none();
}

static struct literal decode_plain(const json_t *data)
{
	return json_is_boolean(data)   ? literal_bool(json_is_true(data))
	       : json_is_integer(data) ? literal_int(json_integer_value(data))
	       : json_is_real(data)    ? literal_float(json_real_value(data))
				       : literal_none();
}

static struct literal decode_place(const json_t *data)
{
	int kind, device;
	const char *name;

	if (json_unpack((json_t *)data, "[iis!]", &kind, &device, &name) || device || *name ||
	    (unsigned)kind >= G_N_ELEMENTS(places))
		return literal_none();
	return literal_string(places[kind]);
}

/* None if it is not what its tag says. */
static struct literal decode_item(int kind, const json_t *json)
{
	const json_t *data = json_object_get(json, "D");

	switch (kind % TAG_COUNT) {
	case TAG_BOOL:
		return json_is_boolean(data) ? decode_plain(data) : literal_none();
	case TAG_I32:
	case TAG_I64:
	case TAG_INDEX:
		return json_is_integer(data) ? decode_plain(data) : literal_none();
	case TAG_F32:
	case TAG_F64:
		return decode_real(json);
	case TAG_STRING:
	case TAG_TENSOR_NAME:
	case TAG_DTYPE:
	case TAG_LAYOUT:
		return json_is_string(data)
			       ? literal_bytes(json_string_value(data), json_string_length(data))
			       : literal_none();
	case TAG_PLACE:
		return decode_place(data);
	case TAG_SCALAR:
		return kind > TAG_COUNT && json_array_size(data) == 2
			       ? decode_plain(json_array_get(data, 1))
			       : literal_none();
	default:
		return literal_none();
	}
}

static void store_literal(struct arena *arena, struct attr *attr, struct literal literal)
{
	literal = literal_copy(arena, &literal);
	attr->kind = ATTR_LITERAL;
	attr->is_list = false;
	attr->count = 1;
	attr->literal = arena_copy(arena, &literal, sizeof(literal));
}

static void store_items(struct arena *arena, struct attr *attr, const struct literal *items)
{
	enum tag tag = attr->source_kind % TAG_COUNT;

	if (tag == TAG_BOOL || tag == TAG_F64 || tag == TAG_SCALAR) {
		store_literal(arena, attr,
			      attr->is_list ? literal_items(LITERAL_LIST, items, attr->count)
					    : *items);
	} else if (tag == TAG_F32) {
		float *floats = arena_new(arena, float, attr->count);

		for (uint32_t i = 0; i < attr->count; i++)
			floats[i] = (float)items[i].number.real;
		attr->kind = ATTR_FLOAT;
		attr->floats = floats;
	} else if (attr->count && items->kind == LITERAL_STRING) {
		struct blob *strings = arena_new(arena, struct blob, attr->count);

		for (uint32_t i = 0; i < attr->count; i++)
			strings[i] = literal_copy(arena, &items[i]).text;
		attr->kind = ATTR_STRING;
		attr->strings = strings;
	} else {
		int64_t *ints = arena_new(arena, int64_t, attr->count);

		for (uint32_t i = 0; i < attr->count; i++)
			ints[i] = items[i].integer;
		attr->kind = ATTR_INT;
		attr->ints = ints;
	}
}

struct attr pir_decode_attr(struct arena *arena, const char *name, const json_t *json)
{
	const json_t *data = json_object_get(json, "D");
	bool is_array = pir_tag_is(json, ARRAY_TAG), is_read = true;
	struct attr attr = { arena_strdup(arena, name),
			     .source_kind = kind_of(is_array ? json_array_get(data, 0) : json) };

	attr.is_list = json_is_array(data) && (is_array || attr.source_kind == TAG_INT_ARRAY);
	attr.count = attr.is_list ? json_array_size(data) : 1;
	g_autofree struct literal *items = g_new(struct literal, attr.count);

	for (uint32_t i = 0; i < attr.count && is_read; i++) {
		const json_t *item = attr.is_list ? json_array_get(data, i) : json;

		if (attr.is_list && !is_array)
			items[i] = json_is_integer(item) ? decode_plain(item) : literal_none();
		else
			items[i] = kind_of(item) == attr.source_kind
					   ? decode_item(attr.source_kind, item)
					   : literal_none();
		is_read = items[i].kind != LITERAL_NONE;
	}
	if (is_read) {
		store_items(arena, &attr, items);
		return attr;
	}
	g_autofree char *text = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);
	struct literal object = literal_string(text ? text : "null");

	object.kind = LITERAL_OBJECT;
	attr.source_kind = TAG_NONE;
	store_literal(arena, &attr, object);
	return attr;
}

json_t *pir_find_attr(const json_t *attrs, const char *name)
{
	for (size_t i = 0; i < json_array_size(attrs); i++) {
		const json_t *attr = json_array_get(attrs, i);

		if (!g_strcmp0(json_string_value(json_object_get(attr, "N")), name))
			return json_object_get(json_object_get(attr, "AT"), "D");
	}
	return NULL;
}

/* The attributes whose tag does not follow from the kind of their value, in the newest version. */
static const struct {
	enum tag tag;
	const char *attrs; /* between spaces, as OP.NAME, or .NAME for that of any op */
} usual_tags[] = {
	{ TAG_INT_ARRAY, " full.shape data.shape zeros.shape ones.shape " },
	{ TAG_DTYPE, " .dtype .out_dtype " },
	{ TAG_PLACE, " .place " },
	{ TAG_I64,
	  " all.axis amax.axis amin.axis any.axis roll.axis std.axis rms_norm.normalized_shape "
	  ".target_shape "
	  "full_int_array.value pool2d.strides pool2d.paddings pool3d.kernel_size "
	  "pool3d.strides pool3d.paddings slice.axes slice.infer_flags slice.decrease_axis "
	  "set_value.axes set_value.shape set_value_with_tensor.axes .decrease_axes "
	  ".none_axes .padding_idx kthvalue.k repeat_interleave.output_size "
	  "repeat_interleave_with_tensor_index.output_size " },
	{ TAG_F64, " full.value full_batch_size_like.value assign_value.values set_value.values "
		   "group_norm.epsilon leaky_relu.negative_slope logit.eps pad3d.pad_value "
		   "std.correction rms_norm.epsilon softplus.beta softplus.threshold "
		   "bicubic_interp.scale bilinear_interp.scale "
		   "linear_interp.scale nearest_interp.scale trilinear_interp.scale " },
	{ TAG_F32, " .bias .epsilon .momentum .alpha .beta .slope .threshold increment.value "
		   "hardsigmoid.offset .variances .min_sizes .max_sizes .aspect_ratios " },
};

static enum tag listed_tag(const char *op, const char *name)
{
	int stem = (int)strlen(op) - g_str_has_suffix(op, "_");
	g_autofree char *own = g_strdup_printf(" %.*s.%s ", stem, op, name);
	g_autofree char *any = g_strdup_printf(" .%s ", name);

	for (size_t i = 0; i < G_N_ELEMENTS(usual_tags); i++)
		if (strstr(usual_tags[i].attrs, own) || strstr(usual_tags[i].attrs, any))
			return usual_tags[i].tag;
	return TAG_NONE;
}

static int choose_kind(const char *op, const struct attr *attr, bool as_newest)
{
	int kind = attr->source_kind;
	bool is_narrow = kind == TAG_I32 || kind == TAG_F32;
	enum tag listed = !kind || (as_newest && is_narrow) ? listed_tag(op, attr->name) : TAG_NONE;

	if (kind)
		return listed == TAG_I64 || listed == TAG_F64 ? (int)listed : kind;
	if (listed || !attr_length(attr))
		return listed;
	switch (attr_item(attr, 0).kind) {
	case LITERAL_BOOL:
		return TAG_BOOL;
	case LITERAL_INT:
		return TAG_I32;
	case LITERAL_FLOAT:
		return TAG_F32;
	default:
		return TAG_STRING;
	}
}

static json_t *tagged(enum tag tag, json_t *data)
{
	return json_pack("{ssso}", "#", tag_names[tag], "D", data);
}

static json_t *encode_real(enum tag tag, double real)
{
	real = tag == TAG_F32 ? dtype_round(DTYPE_FLOAT32, real) : real;
	if (isfinite(real))
		return tagged(tag, json_real(real));
	return json_pack("{ssss}", "#", tag_names[tag], "VD",
			 isnan(real) ? "NAN"
			 : real > 0  ? "INF"
				     : "-INF");
}

static json_t *encode_text(enum tag tag, struct blob text)
{
	if (tag != TAG_PLACE)
		return json_stringn(text.data, text.size);
	for (int kind = 0; kind < (int)G_N_ELEMENTS(places); kind++)
		if (!strcmp(text.data, places[kind]))
			return json_pack("[iis]", kind, 0, "");
	return NULL;
}

static json_t *encode_scalar(enum dtype dtype, struct literal item)
{
	json_t *number = item.kind == LITERAL_FLOAT  ? json_real(item.number.real)
			 : item.kind == LITERAL_BOOL ? json_boolean(item.integer)
						     : json_integer(item.integer);

	return json_pack("[so]", dtype_name(dtype), number);
}

static json_t *encode_item(int kind, struct literal item)
{
	enum tag tag = kind % TAG_COUNT;
	bool is_whole = item.kind == LITERAL_INT || item.kind == LITERAL_BOOL;
	bool is_number = is_whole || item.kind == LITERAL_FLOAT;

	switch (tag) {
	case TAG_BOOL:
		return is_whole ? tagged(tag, json_boolean(item.integer)) : NULL;
	case TAG_I32:
	case TAG_I64:
	case TAG_INDEX:
		return is_whole && (tag != TAG_I32 || item.integer == (int32_t)item.integer)
			       ? tagged(tag, json_integer(item.integer))
			       : NULL;
	case TAG_INT_ARRAY:
		return is_whole ? json_integer(item.integer) : NULL;
	case TAG_F32:
	case TAG_F64:
		return is_number ? encode_real(tag,
					       is_whole ? (double)item.integer : item.number.real)
				 : NULL;
	case TAG_SCALAR:
		return is_number ? tagged(tag, encode_scalar(kind / TAG_COUNT, item)) : NULL;
	default:
		return item.kind == LITERAL_STRING ? tagged(tag, encode_text(tag, item.text))
						   : NULL;
	}
}

json_t *pir_encode_attr(const char *op, const struct attr *attr, bool as_newest)
{
	const struct literal *literal = attr->kind == ATTR_LITERAL ? attr->literal : NULL;

	if (literal && literal->kind == LITERAL_OBJECT)
		return json_loads(literal->text.data, JSON_ALLOW_NUL | JSON_DECODE_ANY, NULL);
	int kind = choose_kind(op, attr, as_newest);

	if (kind != TAG_INT_ARRAY && !(literal ? literal_has_items(literal) : attr->is_list))
		return attr_length(attr) ? encode_item(kind, attr_item(attr, 0)) : NULL;
	g_autoptr(json_t) items = json_array();

	for (int i = 0; i < attr_length(attr); i++)
		if (json_array_append_new(items, encode_item(kind, attr_item(attr, i))))
			return NULL;
	return json_pack("{sssO}", "#", kind == TAG_INT_ARRAY ? tag_names[kind] : ARRAY_TAG, "D",
			 items);
}
