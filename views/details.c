#include "views/details.h"

#include "ir/graph/neighbours.h"
#include "ir/graph/paddle.h"
#include "ir/graph/source.h"
#include "views/listing.h"
#include "views/python.h"
#include "views/spell.h"
#include "views/table.h"
#include "views/words.h"

enum {
	LISTED_USERS = 12
};

static void print_users(struct out *out, struct value *const *values, uint32_t count)
{
	g_autoptr(GPtrArray) users = g_ptr_array_new();
	guint rows = 0;

	out_label(out, "  users", LABEL_WIDTH);
	g_autoptr(Table) table = table_new(out, "lnl");

	for (uint32_t i = 0; i < count; i++) {
		if (!values[i])
			continue;
		value_users(values[i], users);
		bool is_output = value_is_model_output(values[i]);

		for (guint k = 0; k < MIN(users->len, LISTED_USERS + 1) + is_output; k++, rows++) {
			const struct node *user = k < users->len ? users->pdata[k] : NULL;

			if (k == MIN(users->len, LISTED_USERS + 1) || !user) {
				table_text(table, STYLE_GOOD, "output");
				table_text(table, STYLE_PLAIN, values[i]->name);
			} else if (k == LISTED_USERS) {
				table_printf(table, STYLE_FAINT, "and %u more", users->len - k);
				table_text(table, STYLE_PLAIN, "");
			} else {
				table_printf(table, STYLE_OP, "@%u %s", user->id, user->type->name);
				table_text(table, STYLE_PLAIN, node_title(user));
			}
			if (count > 1)
				table_printf(table, STYLE_FAINT, "(%%%u)", values[i]->id);
			else
				table_text(table, STYLE_PLAIN, "");
		}
	}
	if (!rows)
		out_line(out, "none");
}

static void print_argument_name(struct out *out, const struct node *reader, uint32_t input)
{
	g_autofree char *name = input_argument(reader, input);

	if (name)
		out_printf(out, STYLE_FAINT, "%s = ", name);
}

/* A constant takes one line, since its value says all. */
static bool print_constant_input(struct out *out, const struct node *reader, uint32_t input)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (!append_constant_input(text, reader, input))
		return false;
	out_text(out, STYLE_PLAIN, text->str);
	out_printf(out, STYLE_FAINT, "  %%%u, input %u", reader->in[input]->id, input);
	out_newline(out);
	return true;
}

/* Names and types are both long, so each gets a line. `reader` is NULL for outputs. */
static void print_ports(struct out *out, struct shapes *shapes, const char *label,
			struct value *const *values, uint32_t count, const struct node *reader)
{
	for (uint32_t i = 0; i < count; i++) {
		const struct value *value = values[i];

		out_label(out, i ? "" : label, LABEL_WIDTH);
		if (!value) {
			out_text(out, STYLE_FAINT, "(left out)");
			out_newline(out);
			continue;
		}
		if (reader)
			print_argument_name(out, reader, i);
		else if (value->producer && g_ascii_isalpha(*node_output_slot(value->producer, i)))
			out_printf(out, STYLE_FAINT, "%s = ", node_output_slot(value->producer, i));
		if (reader && print_constant_input(out, reader, i))
			continue;
		g_autofree char *type = value_text(shapes, value);

		out_text(out, STYLE_PLAIN, value->name);
		out_printf(out, STYLE_FAINT, "  %%%u", value->id);
		if (reader && value->producer)
			out_printf(out, STYLE_FAINT, ", from @%u %s", value->producer->id,
				   value->producer->type->name);
		else if (reader)
			out_printf(out, value->kind == VALUE_UNDEFINED ? STYLE_ERROR : STYLE_FAINT,
				   ", %s", value_role(value));
		out_newline(out);
		out_pad(out, LABEL_WIDTH + 2);
		out_text(out, STYLE_TYPE, type);
		out_newline(out);
	}
}

static void print_attrs(struct out *out, const struct node *node)
{
	for (uint32_t i = 0, shown = 0; i < node->n_attrs; i++) {
		if (attr_is_input(&node->attrs[i]))
			continue;
		g_autofree char *text = attr_text(node, &node->attrs[i]);

		out_label(out, shown++ ? "" : "  attrs", LABEL_WIDTH);
		out_line(out, "%s = %s", node->attrs[i].name, text);
	}
}

static void print_within(struct out *out, const struct block *block)
{
	if (!block->owner)
		return;
	out_label(out, "  within", LABEL_WIDTH);
	out_line(out, "@%u %s%s%s", block->owner->id, block->owner->type->name,
		 *block->name ? ", block " : "", block->name);
}

static void print_source(struct out *out, const struct node *node)
{
	g_autofree char *source = node_source(node);

	if (!source)
		return;
	out_label(out, "  source", LABEL_WIDTH);
	out_line(out, "%s", source);
	if (notes_property(node->notes, NOTE_CALLER) && notes_property(node->notes, NOTE_SOURCE)) {
		out_pad(out, LABEL_WIDTH);
		out_printf(out, STYLE_FAINT, "through %s",
			   notes_property(node->notes, NOTE_SOURCE));
		out_newline(out);
	}
}

static void print_node(struct out *out, struct shapes *shapes, const struct node *node)
{
	bool is_torch = !strcmp(node->type->domain, DOMAIN_TORCH);

	out_printf(out, STYLE_FAINT, "@%u  ", node->id);
	out_text(out, STYLE_OP, node->type->name);
	if (is_torch && *node->type->overload)
		out_printf(out, STYLE_FAINT, ".%s", node->type->overload);
	out_printf(out, STYLE_BOLD, "%s%s", *node->name ? "  " : "", node->name);
	out_newline(out);
	if (!is_torch && !op_type_is_paddle(node->type) &&
	    (*node->type->domain || node->op == OP_CALL)) {
		out_label(out, "  domain", LABEL_WIDTH);
		out_line(out, "%s%s", node->type->domain,
			 node->op == OP_CALL ? ", a function of this model" : "");
	}
	if (node->scope) {
		out_label(out, "  scope", LABEL_WIDTH);
		out_line(out, "%s", node->scope->path);
	}
	print_source(out, node);
	print_within(out, node->block);
	print_attrs(out, node);
	print_ports(out, shapes, "  inputs", node->in, node->n_in, node);
	print_ports(out, shapes, "  outputs", node->out, node->n_out, NULL);
	print_users(out, node->out, node->n_out);
}

static void print_storage(struct out *out, const struct tensor *tensor)
{
	out_label(out, "  data", LABEL_WIDTH);
	out_printf(out, STYLE_PLAIN, "%s%s", bytes_word(tensor_bytes(tensor)).text,
		   tensor->storage == STORED_SPARSE    ? ", stored sparse"
		   : tensor->storage == STORED_STRIDED ? ", strided"
						       : "");
	if (tensor->file)
		out_printf(out, STYLE_PLAIN, " in %s at byte %" G_GUINT64_FORMAT,
			   tensor->file->path, tensor->offset);
	if (tensor->defect || (tensor->file && tensor->file->unavailable))
		out_printf(out, STYLE_WARNING, " (%s)",
			   tensor->defect ? tensor->defect : tensor->file->unavailable);
	out_newline(out);
}

static void print_value(struct out *out, struct shapes *shapes, struct value *value)
{
	g_autofree char *type = value_text(shapes, value);

	out_printf(out, STYLE_FAINT, "%%%u  ", value->id);
	out_text(out, STYLE_OP, value_role(value));
	out_printf(out, STYLE_BOLD, "  %s", value->name);
	out_newline(out);
	out_label(out, "  type", LABEL_WIDTH);
	out_text(out, STYLE_TYPE, type);
	out_newline(out);
	if (value->tensor)
		print_storage(out, value->tensor);
	print_within(out, value->block);
	print_users(out, &value, 1);
}

static json_t *slots_json(const struct node *node, uint32_t count,
			  const char *(*slot_at)(const struct node *, uint32_t))
{
	json_t *slots = json_array();

	for (uint32_t i = 0; i < count; i++)
		json_array_append_new(slots, json_text(slot_at(node, i)));
	return slots;
}

static json_t *node_details(const void *item, void *unused)
{
	const struct node *node = item;
	g_autoptr(GPtrArray) neighbours = g_ptr_array_new();
	g_autofree char *source = node_source(node);
	json_t *object = node_json(node, NULL), *attrs = json_object();

	for (uint32_t i = 0; i < node->n_attrs; i++)
		json_set_named(attrs, node->attrs[i].name, attr_json(node, &node->attrs[i]));
	json_object_set_new(object, "domain", json_text(node->type->domain));
	json_object_set_new(object, "attributes", attrs);
	json_object_set_new(object, "source", json_text(source));
	if (!strcmp(node->type->domain, DOMAIN_TORCH)) {
		g_autoptr(GString) call = g_string_new(node->type->name);

		append_call(call, node);
		json_object_set_new(object, "overload", json_text(node->type->overload));
		json_object_set_new(object, "call", json_text(call->str));
	}
	if (op_type_is_paddle(node->type)) {
		json_object_set_new(object, "input_slots",
				    slots_json(node, node->n_in, node_input_slot));
		json_object_set_new(object, "output_slots",
				    slots_json(node, node->n_out, node_output_slot));
	}
	node_predecessors(node, neighbours);
	json_object_set_new(object, "producers", node_ids_json(neighbours));
	node_successors(node, neighbours);
	json_object_set_new(object, "users", node_ids_json(neighbours));
	return object;
}

static json_t *value_details(const struct value *value, struct shapes *shapes)
{
	g_autoptr(GPtrArray) users = g_ptr_array_new();
	json_t *object = value_json(value, shapes);

	value_users(value, users);
	json_object_update_new(
		object, json_pack("{sI ss so so}", "id", (json_int_t)value->id, "role",
				  value_role(value), "producer",
				  value->producer ? json_integer(value->producer->id) : json_null(),
				  "users", node_ids_json(users)));
	return object;
}

void view_details(struct out *out, struct shapes *shapes, const struct selection *selection)
{
	g_autoptr(GPtrArray) nodes = selection_nodes(selection);
	g_autoptr(GPtrArray) values = selection_values(selection);
	guint shown = 0;

	if (out->json) {
		json_t *list = json_array();

		for (guint i = 0; i < values->len && !out_stopped(out); i++)
			json_array_append_new(list, value_details(values->pdata[i], shapes));
		out_json_list(out, json_pack("{so}", "values", list), "nodes", nodes, node_details,
			      NULL);
		return;
	}
	for (guint i = 0; i < values->len + nodes->len && !out_stopped(out); i++) {
		struct value *value = i < values->len ? values->pdata[i] : NULL;

		if (value && value->producer && bitset_has(selection->nodes, value->producer->id))
			continue;
		if (shown++)
			out_newline(out);
		if (value)
			print_value(out, shapes, value);
		else
			print_node(out, shapes, nodes->pdata[i - values->len]);
	}
}
