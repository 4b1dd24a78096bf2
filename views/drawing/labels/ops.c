#include "views/drawing/labels/ops.h"

#include "ir/graph/paddle.h"
#include "ir/graph/verify.h"
#include "views/python.h"
#include "views/spell.h"

enum {
	LISTED_ATTRS = 6,
	LISTED_CONSTANTS = 8,
	WEIGHT_COLUMNS = 24,
	PATH_COLUMNS = 32,
};

/* The clusters around a node repeat the start of a name such as /layer1/layer1.0/conv1/Conv. */
static const char *fit_node_name(const struct labeller *labeller, const struct box *box)
{
	const char *name = node_title(box->node), *last = strrchr(name, '/');
	const char *tail = last ? memrchr(name, '/', last - name) : NULL;

	if (!box->cluster || !tail || tail == name || strlen(name) <= PATH_COLUMNS)
		return fit_name(labeller, name);
	return arena_printf(labeller->arena, "…%s", fit_name(labeller, tail));
}

static bool is_none(const struct literal *literal)
{
	return literal && literal->kind == LITERAL_NONE;
}

/* Exporters spell out defaults, which would bury the attributes that matter. */
static bool is_default(const struct node *node, const struct attr *attr)
{
	static const struct {
		const char *name;
		int64_t value;
	} defaults[] = {
		{ "allowzero", 0 },     { "antialias", 0 },
		{ "ceil_mode", 0 },     { "count_include_pad", 0 },
		{ "dilations", 1 },     { "exclude_outside", 0 },
		{ "group", 1 },         { "noop_with_empty_axes", 0 },
		{ "pads", 0 },          { "stash_type", 1 },
		{ "storage_order", 0 }, { "strides", 1 },
		{ "training_mode", 0 }, { "transA", 0 },
		{ "transB", 0 },
	};

	if (op_type_is_paddle(node->type))
		return attr_is_usual_in_paddle(node, attr);
	if (attr->kind == ATTR_LITERAL)
		return attr_is_input(attr) ||
		       (is_none(attr->literal) && node->op != OP_PRIM_CONSTANT);
	if (node->op == OP_UNKNOWN || node->op == OP_CALL)
		return false;
	if (!strcmp(attr->name, "auto_pad"))
		return !strcmp(attr_string(attr, ""), "NOTSET");
	if (node->op == OP_GEMM && attr->kind == ATTR_FLOAT)
		return attr_float(attr, 0) == 1;
	for (size_t i = 0; attr->kind == ATTR_INT && i < G_N_ELEMENTS(defaults); i++) {
		uint32_t same = 0;

		if (strcmp(attr->name, defaults[i].name) != 0)
			continue;
		while (same < attr->count && attr->ints[same] == defaults[i].value)
			same++;
		return same == attr->count;
	}
	return false;
}

static void add_attrs(struct lines *lines, const struct node *node)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < node->n_attrs; i++) {
		const struct attr *attr = &node->attrs[i];

		if (attr->kind == ATTR_BLOCK || is_default(node, attr) || ++count > LISTED_ATTRS)
			continue;
		enum dtype dtype = node->op == OP_CAST && !strcmp(attr->name, "to")
					   ? dtype_from_onnx(attr_int(attr, 0))
					   : 0;
		g_autofree char *value =
			dtype ? g_strdup(dtype_name(dtype)) : attr_text(node, attr);
		g_autofree char *text = g_strconcat(attr->name, " ", value, NULL);

		lines_wrap(lines, LINE_DETAIL, text, 2);
	}
	if (count > LISTED_ATTRS)
		lines_add(lines, LINE_DETAIL, "and %u more", count - LISTED_ATTRS);
}

static void add_constants(const struct labeller *labeller, struct lines *lines,
			  const struct node *node)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < node->n_in; i++) {
		const struct value *origin = outline_tucked(labeller->outline, node->in[i], node);

		if (!origin || is_none(value_written_literal(origin)) || ++count > LISTED_CONSTANTS)
			continue;
		const struct fact *fact = shapes_fact(labeller->shapes, origin);
		g_autofree char *name = input_argument(node, i);
		const char *prefix = name ? arena_printf(lines->arena, "%s: ", name)
					  : arena_printf(lines->arena, "%u: ", i);
		g_autoptr(GString) literal = g_string_new(prefix);
		g_autofree char *row = short_type_text(labeller, prefix, origin);

		if (append_constant_input(literal, node, i))
			lines_wrap(lines, LINE_CONSTANT, literal->str, 2);
		else if (origin->kind == VALUE_DETACHED)
			lines_add(lines, LINE_CONSTANT, "%u: %s", i,
				  fit_name(labeller, origin->name));
		else if (fact->contents || !origin->tensor)
			lines_wrap(lines, LINE_CONSTANT, row, 3);
		else
			lines_add(lines, LINE_CONSTANT, "%s  %s", fit_name(labeller, row),
				  text_fit(labeller->arena, node->in[i]->name, WEIGHT_COLUMNS));
	}
	if (count > LISTED_CONSTANTS)
		lines_add(lines, LINE_CONSTANT, "and %u more", count - LISTED_CONSTANTS);
}

void label_op(const struct labeller *labeller, struct lines *lines, struct box *box)
{
	const struct node *node = box->node;
	const struct value *output = node_output(node, 0);
	const char *domain = strcmp(node->type->domain, DOMAIN_TORCH) ? node->type->domain : "";

	box->tip = text_fit(labeller->arena, node_title(node), TIP_COLUMNS);
	lines_add(lines, LINE_TITLE, "%s", fit_op(labeller, node->type));
	lines_add(lines, LINE_NAME, "@%u %s", node->id, fit_node_name(labeller, box));
	if (node_is_unheard_of(node))
		lines_add(lines, LINE_WARNING, "unknown op%s%s", *domain ? " of " : "",
			  fit_name(labeller, domain));
	if (node->in_cycle)
		lines_add(lines, LINE_WARNING, "in a cycle");
	if (node->op != OP_CONSTANT)
		add_attrs(lines, node);
	add_constants(labeller, lines, node);
	/* A result that nothing reads has no edge to show its shape. */
	if (node->n_out == 1 && output && !output->uses && node_is_live(node))
		add_fact_lines(labeller, lines,
			       node->type->writes ? "in place: " : "unused: ", output);
}
