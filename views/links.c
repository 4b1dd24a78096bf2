#include "views/links.h"

#include "views/listing.h"
#include "views/spell.h"
#include "views/table.h"

enum {
	LINK_COLUMN = 8
};

static void print_names(struct out *out, const GPtrArray *values, const char *remark)
{
	for (guint i = 0; i < values->len; i++) {
		out_pad(out, LINK_COLUMN);
		out_text(out, STYLE_PLAIN, ((struct value *)values->pdata[i])->name);
		out_text(out, STYLE_FAINT, remark);
		out_newline(out);
	}
}

void view_links(struct out *out, const struct links *links)
{
	if (out->json) {
		json_t *answer = json_pack("{so so so sb sb}", "inputs",
					   names_json(VALUES_OF(links->inputs)), "shape_inputs",
					   names_json(VALUES_OF(links->shape_inputs)), "outputs",
					   names_json(VALUES_OF(links->outputs)), "foldable",
					   links->foldable, "dead", links->dead);

		if (links->writes->len)
			json_object_set_new(answer, "writes", names_json(VALUES_OF(links->writes)));
		out_json(out, answer);
		return;
	}
	out_label(out, "from", LINK_COLUMN);
	print_names(out, links->inputs, " (data)");
	print_names(out, links->shape_inputs, " (shape only)");
	if (!links->inputs->len && !links->shape_inputs->len)
		out_line(out, "no input");
	out_label(out, "to", LINK_COLUMN);
	print_names(out, links->outputs, "");
	print_names(out, links->writes, " (in place)");
	if (!links->outputs->len && !links->writes->len)
		out_line(out, links->dead ? "no output" : "no output, but it has an effect");
	if (links->dead || links->foldable) {
		out_label(out, "it is", LINK_COLUMN);
		out_text(out, links->dead ? STYLE_WARNING : STYLE_GOOD,
			 links->dead ? "dead" : "foldable");
		out_newline(out);
	}
}

static void print_chain(struct out *out, struct shapes *shapes, const GPtrArray *values)
{
	g_autoptr(Table) table = table_new(out, "rlnl");

	for (guint i = 0; i < values->len && !out_stopped(out); i++) {
		const struct value *value = values->pdata[i];
		const struct node *node = value->producer ? value->producer : value->block->owner;
		g_autofree char *type = value_text(shapes, value);

		if (i && node) {
			table_printf(table, STYLE_FAINT, "@%u", node->id);
			table_text(table, STYLE_OP, node->type->name);
		} else {
			table_text(table, STYLE_FAINT, "");
			table_text(table, STYLE_FAINT, "from");
		}
		table_text(table, STYLE_PLAIN, value->name);
		table_text(table, STYLE_TYPE, type);
	}
}

void view_path(struct out *out, struct shapes *shapes, const GPtrArray *values, enum aspect carried)
{
	static const char *const aspects[] = { NULL, "type", "shape", "data" };

	if (out->json) {
		g_autoptr(GPtrArray) nodes = g_ptr_array_new();

		for (guint i = 0; i < values->len; i++)
			if (((struct value *)values->pdata[i])->producer)
				g_ptr_array_add(nodes,
						((struct value *)values->pdata[i])->producer);
		out_json_list(out,
			      json_pack("{sb ss? so}", "linked", carried != ASPECT_NONE, "carries",
					aspects[carried], "path", names_json(VALUES_OF(values))),
			      "nodes", nodes, node_json, NULL);
		return;
	}
	print_chain(out, shapes, values);
	if (carried == ASPECT_NONE)
		out_line(out, "there is no path");
	else if (carried != ASPECT_DATA)
		out_line(out, "only the %s of %s gets through", aspects[carried],
			 ((struct value *)values->pdata[0])->name);
}

void view_boundary(struct out *out, struct shapes *shapes, const struct boundary *boundary)
{
	if (out->json) {
		out_json(out,
			 json_pack("{so so so}", "inputs", names_json(VALUES_OF(boundary->inputs)),
				   "parameters", names_json(VALUES_OF(boundary->parameters)),
				   "outputs", names_json(VALUES_OF(boundary->outputs))));
		return;
	}
	list_values(out, shapes, "inputs", VALUES_OF(boundary->inputs));
	list_values(out, shapes, "parameters", VALUES_OF(boundary->parameters));
	list_values(out, shapes, "outputs", VALUES_OF(boundary->outputs));
}
