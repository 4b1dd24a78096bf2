/* Dicts and objects. An object is taken as a dict from the names of its attributes. */
#include "ir/shapes/attributes.h"
#include "ir/shapes/changes.h"
#include "ir/shapes/join.h"
#include "ir/shapes/rules/torch/python.h"

enum {
	ABSENT = -1,
	UNTOLD = -2,
};

static struct list keys_of(struct infer *cx, const struct fact *dict)
{
	if (dict->length == 0)
		return list_of_fact(cx, dict);
	return dict->keys ? list_of_fact(cx, dict->keys)
			  : (struct list){ dict->length, &fact_unknown };
}

static dim_t find_key(struct infer *cx, const struct fact *dict, const struct fact *key)
{
	struct list keys = keys_of(cx, dict);

	if (!keys.items || (!key->text && (!fact_is_constant(key) || key->dtype != DTYPE_INT64)))
		return UNTOLD;
	for (dim_t i = 0; i < keys.length; i++)
		if (keys.items[i] == key)
			return i;
	return ABSENT;
}

static const struct fact *with_item(struct infer *cx, const struct fact *dict,
				    const struct fact *key, const struct fact *item)
{
	struct list keys = keys_of(cx, dict), values = list_of_fact(cx, dict);
	dim_t place = find_key(cx, dict, key);
	struct fact changed = { dict->kind, dict->dtype, .length = DIM_UNKNOWN };

	if (place >= 0) {
		values.items[place] = item;
		values = list_of_items(cx, values.items, values.length);
	} else {
		keys = list_concatenate(cx, keys, list_of_items(cx, &key, 1));
		values = list_concatenate(cx, values, list_of_items(cx, &item, 1));
	}
	changed.member = values.member;
	if (place != UNTOLD && values.items) {
		changed.length = values.length;
		changed.members = values.items;
		changed.keys = list_fact(cx, keys, NULL);
	}
	return infer_intern(cx, &changed);
}

static const struct fact *empty(struct infer *cx, enum type_kind kind)
{
	const struct type *type = cx->node->out[0] ? value_declared_type(cx->node->out[0]) : NULL;

	return infer_intern(cx, &(struct fact){ kind, type ? type->dtype : DTYPE_UNKNOWN });
}

bool infer_dict_construct(struct infer *cx)
{
	const struct fact *dict = empty(cx, TYPE_MAP);

	for (int i = 0; i + 1 < infer_input_count(cx); i += 2)
		dict = with_item(cx, dict, infer_input(cx, i), infer_input(cx, i + 1));
	return infer_output(cx, 0, dict);
}

static bool output_item(struct infer *cx, const struct fact *dict, dim_t place)
{
	if (place >= 0 && dict->members)
		return infer_output(cx, 0, dict->members[place]);
	return dict->kind != TYPE_MAP || !dict->member || infer_output(cx, 0, dict->member);
}

bool infer_dict_item(struct infer *cx)
{
	const struct fact *dict = infer_input(cx, 0), *key = python_operand(cx, 1).fact;
	dim_t place = find_key(cx, dict, infer_intern(cx, key));

	if (place < 0 && !strcmp(python_op_name(cx), "get"))
		return place == UNTOLD || infer_output(cx, 0, python_operand(cx, 2).fact);
	return place == ABSENT ? infer_fail(cx, "the dict has no such key")
			       : output_item(cx, dict, place);
}

bool infer_dict_change(struct infer *cx)
{
	const struct fact *dict = infer_input(cx, 0);

	if (cx->node->op == OP_PRIM_SET_ITEM && dict->kind == TYPE_MAP)
		cx->changed = with_item(cx, dict, infer_input(cx, 1), infer_input(cx, 2));
	return true;
}

static bool output_dict_of_pairs(struct infer *cx, struct list pairs)
{
	const struct fact *dict = empty(cx, TYPE_MAP);

	for (dim_t i = 0; pairs.items && i < pairs.length; i++) {
		const struct fact *pair = pairs.items[i];

		if (pair->kind != TYPE_SEQUENCE || pair->length != 2 || !pair->members)
			return true;
		dict = with_item(cx, dict, pair->members[0], pair->members[1]);
	}
	return !pairs.items || infer_output(cx, 0, dict);
}

/* keys(), values(), items() and dict(). */
bool infer_dict_view(struct infer *cx)
{
	const struct fact *dict = infer_input(cx, 0);
	const char *name = python_op_name(cx);

	if (!infer_input_count(cx))
		return infer_output(cx, 0, empty(cx, TYPE_MAP));
	if (dict->kind == TYPE_SEQUENCE && !strcmp(name, "dict"))
		return output_dict_of_pairs(cx, list_of_fact(cx, dict));
	if (dict->kind != TYPE_MAP)
		return true;
	if (!strcmp(name, "dict"))
		return infer_output(cx, 0, dict);
	struct list keys = keys_of(cx, dict), values = list_of_fact(cx, dict);

	if (strcmp(name, "items") != 0)
		return list_output(cx, strcmp(name, "keys") ? values : keys);
	if (!keys.items || !values.items)
		return true;
	for (dim_t i = 0; i < keys.length; i++) {
		const struct fact *pair[] = { keys.items[i], values.items[i] };

		keys.items[i] = list_fact(cx, list_of_items(cx, pair, 2), NULL);
	}
	return list_output(cx, list_of_items(cx, keys.items, keys.length));
}

bool infer_create_object(struct infer *cx)
{
	return infer_output(cx, 0, empty(cx, TYPE_OPAQUE));
}

static const struct fact *attribute_name(struct infer *cx)
{
	const char *name = infer_attr_string(cx, "name", "");

	return infer_intern(cx, &(struct fact){ TYPE_OPAQUE, .length = DIM_UNKNOWN,
						.text = fact_text_of(name, strlen(name)) });
}

bool infer_set_attr(struct infer *cx)
{
	const struct fact *object = infer_input(cx, 0);

	attribute_note(cx, object);
	if (!node_attr(cx->node, "path") && object->kind == TYPE_OPAQUE)
		cx->changed = with_item(cx, object, attribute_name(cx), infer_input(cx, 1));
	return true;
}

/* An earlier run may have left anything in what is written. */
static bool output_stored(struct infer *cx, bool is_steady)
{
	const struct literal *stored = node_literal(cx->node, "value");
	const struct value *output = cx->node->out[0];
	const struct aliases *aliases = shapes_aliases(cx->shapes);

	if (!stored || !output || !aliases)
		return true;
	struct regions parts = region_written_parts(aliases, aliases_region(aliases, output));

	for (uint32_t i = 0; !is_steady && i < parts.count; i++)
		if (region_write(aliases, parts.at[i]) == WRITE_SHAPE)
			return infer_lose(cx, "the model changes it");
	const struct fact *fact = argument_of_literal(cx, stored).fact;

	if (stored->kind == LITERAL_DICT) {
		fact = empty(cx, TYPE_MAP);
		for (uint32_t i = 0; i + 1 < stored->count; i += 2)
			fact = with_item(
				cx, fact,
				infer_intern(cx, argument_of_literal(cx, &stored->items[i]).fact),
				infer_intern(cx,
					     argument_of_literal(cx, &stored->items[i + 1]).fact));
	}
	if (stored->kind != LITERAL_LIST)
		return infer_output(cx, 0, fact);
	struct list list = list_of_fact(cx, fact);

	return list_output(cx, list.items ? list_of_items(cx, list.items, list.length) : list);
}

bool infer_prim_constant(struct infer *cx)
{
	return output_stored(cx, false);
}

bool infer_get_attr(struct infer *cx)
{
	const char *path = infer_attr_string(cx, "path", NULL);
	const struct aliases *aliases = shapes_aliases(cx->shapes);
	const struct fact *object = infer_input(cx, 0);

	if (!path)
		return object->kind != TYPE_OPAQUE ||
		       output_item(cx, object, find_key(cx, object, attribute_name(cx)));
	if (!aliases || !g_hash_table_contains(aliases_assigned_paths(aliases), path))
		return output_stored(cx, false);
	if (!attribute_is_steady(cx->shapes, cx->node))
		return infer_lose(cx, "the model sets this attribute");
	bool fits = output_stored(cx, true);

	attribute_note(cx, cx->outputs[0]);
	return fits;
}
