#include "ir/formats/pir/codes.h"
#include "ir/graph/bounds.h"

#define TENSOR_TAG "0.t_dtensor"
#define ARRAY_TAG "1.t_dense_tensor_array"
#define USUAL_LAYOUT "NCHW"

/* The parameters of a tensor's type. That of an array has the first three. */
enum {
	ELEMENT,
	DIMS,
	LAYOUT,
	LEVELS,
	OFFSET,
	N_PARAMETERS
};

static const char *const element_tags[DTYPE_COUNT] = {
	[DTYPE_BOOL] = "0.t_bool",
	[DTYPE_INT8] = "0.t_i8",
	[DTYPE_UINT8] = "0.t_ui8",
	[DTYPE_INT16] = "0.t_i16",
	[DTYPE_INT32] = "0.t_i32",
	[DTYPE_INT64] = "0.t_i64",
	[DTYPE_FLOAT16] = "0.t_f16",
	[DTYPE_BFLOAT16] = "0.t_bf16",
	[DTYPE_FLOAT32] = "0.t_f32",
	[DTYPE_FLOAT64] = "0.t_f64",
	[DTYPE_COMPLEX64] = "0.t_c64",
	[DTYPE_COMPLEX128] = "0.t_c128",
	[DTYPE_FLOAT8_E4M3FN] = "0.t_f8e4m3fn",
	[DTYPE_FLOAT8_E5M2] = "0.t_f8e5m2",
};

static enum dtype decode_element(const json_t *json)
{
	const char *tag = pir_tag(json);

	for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
		if (element_tags[dtype] && !strcmp(tag, element_tags[dtype]))
			return dtype;
	return DTYPE_UNKNOWN;
}

static void decode_dims(struct arena *arena, const json_t *json, struct type *type)
{
	if (!json_is_array(json) || json_array_size(json) > MAX_RANK)
		return;
	struct declared_dim *dims = arena_new(arena, struct declared_dim, json_array_size(json));

	type->rank = (int)json_array_size(json);
	type->dims = dims;
	for (int i = 0; i < type->rank; i++) {
		const json_t *size = json_array_get(json, i);

		dims[i].size = json_is_integer(size) ? MAX(json_integer_value(size), -1) : -1;
	}
}

static bool is_usual(const json_t *parameters)
{
	return json_array_size(parameters) == N_PARAMETERS &&
	       !g_strcmp0(json_string_value(json_array_get(parameters, LAYOUT)), USUAL_LAYOUT) &&
	       !json_array_size(json_array_get(parameters, LEVELS)) &&
	       !json_integer_value(json_array_get(parameters, OFFSET));
}

const struct type *pir_decode_type(struct arena *arena, const json_t *json, bool *is_whole)
{
	const json_t *parameters = json_object_get(json, "D");
	struct type *type = arena_new(arena, struct type, 1);
	struct type tensor = { TYPE_TENSOR, decode_element(json_array_get(parameters, ELEMENT)),
			       -1 };

	*is_whole = false;
	if (pir_tag_is(json, TENSOR_TAG)) {
		*type = tensor;
		decode_dims(arena, json_array_get(parameters, DIMS), type);
		*is_whole = type->dtype && type->rank >= 0 && is_usual(parameters);
	} else if (pir_tag_is(json, ARRAY_TAG)) {
		/* Its sizes are those of whichever member Paddle saw last, if any. */
		*type = (struct type){ TYPE_SEQUENCE, .rank = -1,
				       .element = arena_copy(arena, &tensor, sizeof(tensor)) };
	} else {
		*type = (struct type){ TYPE_OPAQUE, .rank = -1 };
	}
	return type;
}

/* PIR cannot say that a rank is unknown. Paddle works shapes out again as it runs. */
static json_t *encode_dims(const struct type *type)
{
	json_t *dims = type->rank < 0 ? json_pack("[i]", -1) : json_array();

	for (int i = 0; i < type->rank; i++)
		json_array_append_new(dims, json_integer(MAX(type->dims[i].size, -1)));
	return dims;
}

json_t *pir_encode_type(const struct type *type, const json_t *like)
{
	bool is_array = type && type->kind == TYPE_SEQUENCE;
	const struct type *tensor = is_array ? type->element : type;
	const char *tag = is_array ? ARRAY_TAG : TENSOR_TAG;

	if (!tensor || tensor->kind != TYPE_TENSOR || !tensor->dtype)
		return json_deep_copy(like);
	if (!element_tags[tensor->dtype])
		return NULL;
	bool is_alike = pir_tag_is(like, tag) && json_array_size(json_object_get(like, "D")) > DIMS;
	json_t *json = is_alike ? json_deep_copy(like)
				: json_pack(is_array ? "{sss[nns]}" : "{sss[nns[]i]}", "#", tag,
					    "D", USUAL_LAYOUT, 0);
	json_t *parameters = json_object_get(json, "D");

	json_array_set_new(parameters, ELEMENT,
			   json_pack("{ss}", "#", element_tags[tensor->dtype]));
	if (!is_alike || tensor->rank >= 0)
		json_array_set_new(parameters, DIMS, encode_dims(tensor));
	return json;
}

bool pir_type_fits(const json_t *given, const json_t *wanted)
{
	g_autoptr(json_t) opened = json_deep_copy(given);
	json_t *dims = json_array_get(json_object_get(opened, "D"), DIMS), *size;
	size_t i;

	json_array_foreach(json_array_get(json_object_get(wanted, "D"), DIMS), i,
			   size) if (json_integer_value(size) < 0) json_array_set(dims, i, size);
	return json_equal(opened, wanted);
}
