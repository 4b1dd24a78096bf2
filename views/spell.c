#include "views/spell.h"

#include "ir/graph/attr_items.h"
#include "ir/graph/paddle_nodes.h"
#include "views/measuring.h"
#include "views/python.h"
#include "views/words.h"

#include <inttypes.h>
#include <math.h>

enum {
	LISTED_ITEMS = 16,
	LISTED_MEMBERS = 3,
	LISTED_BYTES = 200,
	NARROWEST_LABEL = 20,
};

const char *node_title(const struct node *node)
{
	const struct value *output = node_output(node, 0);

	return *node->name || !output ? node->name : output->name;
}

void print_node_tag(struct out *out, const struct node *node)
{
	out_printf(out, STYLE_FAINT, "@%u ", node->id);
	out_text(out, STYLE_OP, node->type->name);
}

const char *block_role(const struct block *block)
{
	for (uint32_t i = 0; i < block->owner->n_attrs; i++) {
		const struct attr *attr = &block->owner->attrs[i];

		for (uint32_t k = 0; attr->kind == ATTR_BLOCK && k < attr->count; k++)
			if (attr->blocks[k] == block)
				return attr->name;
	}
	return "block";
}

bool node_is_named_for_op(const struct node *node)
{
	const char *colon = strrchr(node->type->name, ':'), *slash = strrchr(node->name, '/');

	return colon && !strcmp(slash ? slash + 1 : node->name, colon + 1);
}

const char *value_role(const struct value *value)
{
	if (value->kind == VALUE_INPUT)
		return value->block->owner ? "block input" : "input";
	if (value->kind == VALUE_PARAM)
		return "parameter";
	return value->producer ? "result" : "undefined";
}

static bool has_contents(const struct fact *fact)
{
	for (int i = 0; fact->contents && i < fact->n_contents; i++)
		if (!fact->contents[i].divisor || dim_is_known(fact->contents[i].dim))
			return true;
	return false;
}

static char *with_contents(GString *text, const struct fact *fact)
{
	if (!has_contents(fact))
		return g_string_free(text, false);
	g_string_append(text, fact->shape.count ? " = [" : " = ");
	for (int i = 0; i < MIN(fact->n_contents, LISTED_ITEMS); i++)
		element_format(g_string_append(text, i ? ", " : ""), fact->contents[i],
			       fact->dtype);
	g_string_append(text, fact->n_contents > LISTED_ITEMS ? ", ..." : "");
	return g_string_free(g_string_append(text, fact->shape.count ? "]" : ""), false);
}

char *fact_text(const struct fact *fact)
{
	GString *text = g_string_new(NULL);

	fact_format(text, fact);
	return with_contents(text, fact);
}

static void append_members(GString *text, const struct fact *fact)
{
	int64_t alike = 1;

	while (alike < fact->length && fact->members[alike] == fact->members[0])
		alike++;
	g_string_append(text, " of ");
	if (alike > 1 && alike == fact->length) {
		g_string_append_printf(text, "%" PRId64 " ", alike);
		fact_format(text, fact->members[0]);
		return;
	}
	for (int64_t i = 0; i < MIN(fact->length, LISTED_MEMBERS); i++)
		fact_format(g_string_append(text, i ? ", " : ""), fact->members[i]);
	if (fact->length > LISTED_MEMBERS)
		g_string_append_printf(text, " and %" PRId64 " more",
				       fact->length - LISTED_MEMBERS);
}

char *value_text(struct shapes *shapes, const struct value *value)
{
	const struct fact *fact = shapes_fact(shapes, value);
	const struct literal *literal = value_written_literal(value);
	const char *spelling = value_spelling(value);

	if (!spelling)
		return fact_text(fact);
	if (fact->kind == TYPE_OPTIONAL && fact->length == 0)
		return g_strdup("None");
	struct literal string = literal_string(fact->text);
	GString *text = g_string_new(spelling);

	literal = fact->text ? &string : literal;
	if (literal && literal->kind != LITERAL_NONE) {
		append_literal(g_string_append(text, " = "), literal, NULL, NULL);
	} else if (!strstr(spelling, "Tensor")) {
		return with_contents(text, fact);
	} else if (fact->members && fact->length) {
		append_members(text, fact);
	} else {
		const struct fact *held = fact->kind == TYPE_TENSOR ? fact : fact->member;

		if (held && held->dtype)
			fact_format(g_string_append(text, " of "), held);
	}
	return g_string_free(text, false);
}

/* The fewest digits that give the same float back. */
static double shortest_float(float number)
{
	char text[32];

	for (int digits = 1; digits <= 9 && isfinite(number); digits++) {
		g_snprintf(text, sizeof(text), "%.*g", digits, number);
		if (strtof(text, NULL) == number)
			return strtod(text, NULL);
	}
	return number;
}

void append_declared_type(GString *text, const struct type *type)
{
	static const char *const kinds[] = { [TYPE_UNKNOWN] = "?",
					     [TYPE_SEQUENCE] = "sequence",
					     [TYPE_OPTIONAL] = "optional",
					     [TYPE_MAP] = "map",
					     [TYPE_OPAQUE] = "?" };

	if (type->spelling) {
		g_string_append(text, type->spelling);
		return;
	}
	g_string_append(text,
			type->kind == TYPE_TENSOR ? dtype_name(type->dtype) : kinds[type->kind]);
	for (int i = 0; i < type->rank; i++) {
		g_string_append(text, i ? ", " : "[");
		if (type->dims[i].size >= 0)
			g_string_append_printf(text, "%" PRId64, type->dims[i].size);
		else
			g_string_append(text, type->dims[i].name ? type->dims[i].name : "?");
	}
	g_string_append(text, type->rank > 0 ? "]" : type->rank ? "" : "[]");
	if (type->element) {
		append_declared_type(g_string_append_c(text, '('), type->element);
		g_string_append_c(text, ')');
	}
}

void append_tensor_type(GString *text, const struct tensor *tensor)
{
	g_string_append_printf(text, "%s[", dtype_name(tensor->dtype));
	for (int i = 0; i < tensor->rank; i++)
		g_string_append_printf(text, "%s%" PRId64, i ? ", " : "", tensor->dims[i]);
	g_string_append_c(text, ']');
}

static void append_item(GString *text, const struct attr *attr, uint32_t i)
{
	switch (attr->kind) {
	case ATTR_INT:
		g_string_append_printf(text, "%" PRId64, attr->ints[i]);
		break;
	case ATTR_FLOAT:
		g_string_append_printf(text, "%.9g", shortest_float(attr->floats[i]));
		break;
	case ATTR_STRING:
		g_string_append_printf(text, "\"%.*s%s\"", LISTED_BYTES, attr->strings[i].data,
				       attr->strings[i].size > LISTED_BYTES ? "..." : "");
		break;
	case ATTR_TENSOR:
		append_tensor_type(text, attr->tensors[i]);
		break;
	case ATTR_BLOCK:
		if (attr->blocks[i]->first)
			g_string_append_printf(text, "block @%u..@%u", attr->blocks[i]->first->id,
					       attr->blocks[i]->last->id);
		else
			g_string_append(text, "empty block");
		break;
	case ATTR_TYPE:
		append_declared_type(text, attr->types[i]);
		break;
	case ATTR_LITERAL:
	case ATTR_NONE:
		break;
	}
}

char *value_label(const struct value *value, int room)
{
	room = MAX(room, NARROWEST_LABEL);
	if (text_width(value->name) <= room)
		return g_strdup(value->name);
	bool by_node = value->producer && value->producer->n_out == 1;
	g_autofree char *id = by_node ? g_strdup_printf("@%-3u ", value->producer->id)
				      : g_strdup_printf("%%%-3u ", value->id);
	g_autofree char *end = text_shorten(value->name, room - (int)strlen(id), 0, "...");

	return g_strconcat(id, end, NULL);
}

char *attr_text(const struct node *node, const struct attr *attr)
{
	if (attr->reference)
		return g_strdup_printf("the caller's %s", attr->reference);
	if (node && op_type_is_paddle(node->type) && paddle_attr_names_dtype(attr->name) &&
	    dtype_from_paddle(attr_int(attr, -1)))
		return g_strdup(dtype_name(dtype_from_paddle(attr_int(attr, -1))));
	GString *text = g_string_new(attr->is_list ? "[" : "");

	if (attr->kind == ATTR_LITERAL)
		append_literal(text, attr->literal, node, attr->name);
	for (uint32_t i = 0; i < MIN(attr->count, LISTED_ITEMS); i++)
		append_item(g_string_append(text, i ? ", " : ""), attr, i);
	if (attr->count > LISTED_ITEMS)
		g_string_append_printf(text, ", ... %u in all", attr->count);
	return g_string_free(g_string_append(text, attr->is_list ? "]" : ""), false);
}

bool attr_is_usual_in_paddle(const struct node *node, const struct attr *attr)
{
	static const char *const usual[] = { "data_format \"NCHW\"",
					     "data_format \"AnyLayout\"",
					     "data_layout \"NCHW\"",
					     "padding_algorithm \"EXPLICIT\"",
					     "groups 1",
					     "dilations [1, 1]",
					     "strides [1, 1]",
					     "paddings [0, 0]",
					     "is_test True",
					     "use_global_stats True",
					     "exclusive True",
					     "bias_after_scale True",
					     "bias 0",
					     "alpha 1",
					     "seed 0",
					     NULL };

	if (!op_type_is_paddle(node->type))
		return false;
	g_autofree char *value = attr_text(node, attr);
	g_autofree char *text = g_strconcat(attr->name, " ", value, NULL);

	if (g_str_has_prefix(node->type->name, "elementwise_") && !strcmp(text, "axis -1"))
		return true;
	return paddle_attr_is_noise(node, attr) || !attr_length(attr) || !strcmp(value, "False") ||
	       !strcmp(value, "\"\"") || g_strv_contains(usual, text);
}

static json_t *item_json(const struct attr *attr, uint32_t i)
{
	if (attr->kind == ATTR_INT)
		return json_integer(attr->ints[i]);
	if (attr->kind == ATTR_FLOAT && isfinite(attr->floats[i]))
		return json_real(attr->floats[i]);
	if (attr->kind == ATTR_STRING)
		return json_text(attr->strings[i].data);
	g_autoptr(GString) text = g_string_new(NULL);

	append_item(text, attr, i);
	return json_text(text->str);
}

json_t *attr_json(const struct node *node, const struct attr *attr)
{
	if (attr->kind == ATTR_LITERAL)
		return literal_json(attr->literal, node, attr->name);
	if (!attr->is_list)
		return attr->count ? item_json(attr, 0) : json_null();
	json_t *items = json_array();

	for (uint32_t i = 0; i < attr->count; i++)
		json_array_append_new(items, item_json(attr, i));
	return items;
}

json_t *dim_json(dim_t dim)
{
	if (dim_is_const(dim))
		return json_integer(dim);
	if (!dim_is_known(dim))
		return json_null();
	g_autoptr(GString) text = g_string_new(NULL);

	dim_format(text, dim);
	return json_string_nocheck(text->str);
}

/* A fraction has no formula in integer arithmetic. */
json_t *element_json(struct element element)
{
	if (!element.divisor)
		return isfinite(element.real) ? json_real(element.real) : json_null();
	return element.divisor == 1 ? dim_json(element.dim) : json_null();
}

json_t *value_json(const void *value, void *shapes)
{
	const struct fact *fact = shapes_fact(shapes, value);
	bool is_tensor = fact->kind == TYPE_TENSOR;
	json_t *object = json_object(),
	       *dims = dims_known(fact->shape) ? json_array() : json_null();

	for (int i = 0; i < fact->shape.count; i++)
		json_array_append_new(dims, dim_json(fact->shape.at[i]));
	json_object_set_new_nocheck(object, "name", json_text(((const struct value *)value)->name));
	json_object_set_new_nocheck(
		object, "dtype",
		json_text(is_tensor && fact->dtype ? dtype_name(fact->dtype) : NULL));
	json_object_set_new_nocheck(object, "shape", dims);
	json_t *measured = measured_json(shapes_graph(shapes), value);

	if (measured)
		json_object_set_new_nocheck(object, "measured", measured);
	if (has_contents(fact)) {
		json_t *contents = json_array();

		for (int i = 0; i < fact->n_contents; i++)
			json_array_append_new(contents, element_json(fact->contents[i]));
		json_object_set_new_nocheck(object, "contents", contents);
	}
	if (value_spelling(value))
		json_object_set_new_nocheck(object, "annotation", json_text(value_spelling(value)));
	if (!is_tensor && fact->kind != TYPE_UNKNOWN) {
		g_autofree char *text = fact_text(fact);

		json_object_set_new_nocheck(object, "type", json_text(text));
	}
	return object;
}

json_t *values_json(struct value *const *values, size_t count, struct shapes *shapes)
{
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, value_json(values[i], shapes));
	return list;
}

json_t *names_json(struct value *const *values, size_t count)
{
	json_t *names = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(names, json_text(values[i] ? values[i]->name : ""));
	return names;
}

json_t *node_ids_json(const GPtrArray *nodes)
{
	json_t *ids = json_array();

	for (guint i = 0; i < nodes->len; i++)
		json_array_append_new(ids, json_integer(((struct node *)nodes->pdata[i])->id));
	return ids;
}

json_t *node_json(const void *node_item, void *unused)
{
	const struct node *node = node_item;
	json_t *object = json_pack("{sI so so so so so}", "id", (json_int_t)node->id, "name",
				   json_text(node->name), "op", json_text(node->type->name),
				   "scope", json_text(node->scope ? node->scope->path : ""),
				   "inputs", names_json(node->in, node->n_in), "outputs",
				   names_json(node->out, node->n_out));

	if (node->block->owner)
		json_object_set_new(object, "within", json_integer(node->block->owner->id));
	return object;
}
