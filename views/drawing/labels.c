#include "views/drawing/labels.h"

#include "ir/graph/error.h"
#include "ir/graph/neighbours.h"
#include "ir/graph/verify.h"
#include "views/drawing/lines.h"
#include "views/python.h"
#include "views/spell.h"
#include "views/words.h"

enum {
	LISTED_ATTRS = 6,
	LISTED_CONSTANTS = 8,
	LISTED_OPS = 3,
	LABELLED_USES = 3, /* further edges of one value would only repeat its shape */
	FACT_LINES = 4,
	OP_COLUMNS = 32,
	WEIGHT_COLUMNS = 24,
	PATH_COLUMNS = 32,
	BRIEF_COLUMNS = 22,
	SHAPE_COLUMNS = 52,
	TIP_COLUMNS = 400,
	CAPTION_COLUMNS = 80,
};

struct labeller {
	struct arena *arena;
	struct shapes *shapes;
	const struct outline *outline;
	bool skips_tallies;
};

static const char *fit_name(const struct labeller *labeller, const char *name)
{
	return text_fit(labeller->arena, name, NAME_COLUMNS);
}

static const char *fit_op(const struct labeller *labeller, const struct op_type *type)
{
	return text_fit(labeller->arena, *type->name ? type->name : "?", OP_COLUMNS);
}

/* The clusters around a node repeat the start of a name such as /layer1/layer1.0/conv1/Conv. */
static const char *fit_node_name(const struct labeller *labeller, const struct box *box)
{
	const char *name = node_title(box->node), *last = strrchr(name, '/');
	const char *tail = last ? memrchr(name, '/', last - name) : NULL;

	if (!box->cluster || !tail || tail == name || strlen(name) <= PATH_COLUMNS)
		return fit_name(labeller, name);
	return arena_printf(labeller->arena, "…%s", fit_name(labeller, tail));
}

static const struct fact *fact_of(const struct labeller *labeller, const struct value *value)
{
	return shapes_fact(labeller->shapes, value);
}

static bool is_unknown(const struct fact *fact)
{
	return fact->kind == TYPE_UNKNOWN || (fact->kind == TYPE_TENSOR && !fact_is_complete(fact));
}

/* Slices end at the largest integers, whose nineteen digits nobody counts. */
static char *short_type_text(const struct labeller *labeller, const char *prefix,
			     const struct value *value)
{
	g_autofree char *plain = value_text(labeller->shapes, value);
	GString *text = g_string_new(plain);

	g_string_replace(text, "[9223372036854775807]", "[2^63-1]", 0);
	g_string_replace(text, "[-9223372036854775807]", "[1-2^63]", 0);
	g_string_replace(text, "[-9223372036854775808]", "[-2^63]", 0);
	return g_string_free(g_string_prepend(text, prefix), false);
}

static void add_fact(const struct labeller *labeller, struct lines *lines, const char *prefix,
		     const struct value *value)
{
	const struct fact *fact = fact_of(labeller, value);
	g_autofree char *text = short_type_text(labeller, prefix, value);

	lines_wrap(lines, is_unknown(fact) ? LINE_WARNING : LINE_DETAIL, text, FACT_LINES);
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
		const struct fact *fact = fact_of(labeller, origin);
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

static void label_op(const struct labeller *labeller, struct lines *lines, struct box *box)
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
		add_fact(labeller, lines, node->type->writes ? "in place: " : "unused: ", output);
}

/* The scope's path from the cluster that it is drawn in. */
static const char *scope_title(const struct scope *scope, const struct cluster *around)
{
	const struct scope *outer = around ? around->scope : NULL;

	if (!outer || outer == scope || !scope_is_within(scope, outer))
		return scope->path;
	/* A bare number says too little: layer1.0, not 0. */
	while (outer && g_ascii_isdigit(scope->path[strlen(outer->path) + 1]))
		outer = outer->parent;
	return outer ? scope->path + strlen(outer->path) + 1 : scope->path;
}

/* A call goes by the module that it calls, or else by the function. */
static const char *call_title(const struct labeller *labeller, const struct node *call)
{
	const char *name = attr_string(node_attr(call, "name"), "call");
	bool is_module = call->scope && !strcmp(name, "forward");

	return arena_printf(labeller->arena, "%s @%u",
			    fit_name(labeller, is_module ? call->scope->path : name), call->id);
}

static const char *block_title(const struct labeller *labeller, const struct block *block)
{
	if (block->owner->op == OP_PRIM_CALL)
		return call_title(labeller, block->owner);
	return arena_printf(labeller->arena, "%s of %s @%u", fit_name(labeller, block_role(block)),
			    fit_op(labeller, block->owner->type), block->owner->id);
}

static const char *part_title(const struct labeller *labeller, const struct part *part,
			      const struct cluster *around)
{
	if (part->kind == PART_SCOPE)
		return fit_name(labeller, scope_title(part->scope, around));
	if (part->kind == PART_BLOCK)
		return block_title(labeller, part->block);
	if (part->node->op == OP_PRIM_CALL)
		return call_title(labeller, part->node);
	return arena_printf(labeller->arena, "%s @%u", fit_op(labeller, part->node->type),
			    part->node->id);
}

/* The last parts of its scope that its cluster does not show, or else its name. */
static const char *op_brief(const struct labeller *labeller, const struct box *box)
{
	const struct scope *scope = box->node->scope;

	if (!scope)
		return box->node->name[0] ? fit_name(labeller, box->node->name) : NULL;
	if (box->cluster && box->cluster->scope == scope)
		return NULL;
	const char *path = scope_title(scope, box->cluster), *tail = path;

	while (strlen(tail) >= BRIEF_COLUMNS && strchr(tail, '.'))
		tail = strchr(tail, '.') + 1;
	return arena_printf(labeller->arena, "%s%s", tail == path ? "" : "…",
			    fit_name(labeller, tail));
}

struct tally {
	const struct op_type *type;
	uint32_t count;
};

static int by_count(const void *a, const void *b)
{
	const struct tally *first = a, *second = b;

	return (first->count < second->count) - (first->count > second->count);
}

/* The commonest ops; the sort is stable, so ties stay in program order. */
static void add_ops(const struct labeller *labeller, struct lines *lines, const struct piece *piece)
{
	g_autoptr(GArray) tallies = g_array_new(false, false, sizeof(struct tally));
	g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
	g_autoptr(GString) text = g_string_new(NULL);

	for_each_part (part, piece) {
		for (const struct part *leaf = NULL; (leaf = part_next_leaf(part, leaf));) {
			struct tally fresh = { leaf->node->type, 0 };
			guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, fresh.type));

			if (!place) {
				place = g_array_append_val(tallies, fresh)->len;
				g_hash_table_insert(places, (void *)fresh.type,
						    GUINT_TO_POINTER(place));
			}
			g_array_index(tallies, struct tally, place - 1).count++;
		}
	}
	g_array_sort(tallies, by_count);
	for (guint i = 0; i < MIN(tallies->len, LISTED_OPS); i++) {
		const struct tally *tally = &g_array_index(tallies, struct tally, i);

		g_string_append_printf(text, "%s%u %s", i ? ", " : "", tally->count,
				       fit_op(labeller, tally->type));
	}
	lines_wrap(lines, LINE_DETAIL,
		   g_string_append(text, tallies->len > LISTED_OPS ? " …" : "")->str, 2);
}

static void label_fold(const struct labeller *labeller, struct lines *lines, const struct box *box,
		       const struct piece *piece)
{
	const char *first = part_title(labeller, piece->first, box->cluster);

	if (piece->n_parts == 1)
		lines_add(lines, LINE_TITLE, "%s", first);
	else
		lines_add(lines, LINE_TITLE, "%s … %s", first,
			  part_title(labeller, piece->last, box->cluster));
	lines_add(lines, LINE_NAME, "%u node%s", box->count, plural(box->count));
	if (!labeller->skips_tallies)
		add_ops(labeller, lines, piece);
}

/* Names the first user that is not drawn, and counts the others. */
static void add_outside_users(const struct labeller *labeller, struct lines *lines,
			      const struct value *value)
{
	g_autoptr(GPtrArray) users = g_ptr_array_new();
	const struct node *first = NULL;
	uint32_t count = 0;

	value_users(value, users);
	for (guint i = 0; i < users->len; i++) {
		const struct node *user = users->pdata[i];

		if (!outline_draws(labeller->outline, user) && !count++)
			first = user;
	}
	if (count == 1)
		lines_add(lines, LINE_NAME, "to %s @%u", fit_op(labeller, first->type), first->id);
	else if (count)
		lines_add(lines, LINE_NAME, "to %s @%u and %u more", fit_op(labeller, first->type),
			  first->id, count - 1);
}

static uint32_t input_number(const struct value *value)
{
	uint32_t number = 0;

	while (number < value->block->n_inputs && value->block->inputs[number] != value)
		number++;
	return number;
}

static void label_terminal(const struct labeller *labeller, struct lines *lines, struct box *box)
{
	static const char *const nouns[BOX_KIND_COUNT] = {
		[BOX_INPUT] = "input",
		[BOX_BLOCK_INPUT] = "block input",
		[BOX_OUTPUT] = "output",
		[BOX_WEIGHT] = "weight",
		[BOX_DANGLING] = "undefined name",
		[BOX_FROM] = "incoming value",
		[BOX_TO] = "outgoing value",
	};
	const struct value *value = box->value;
	const char *name = fit_name(labeller, value->name);

	if (box->count > 1) {
		lines_add(lines, LINE_TITLE, "%u %ss", box->count, nouns[box->kind]);
		lines_add(lines, LINE_NAME, "%s, …", name);
		return;
	}
	box->tip = text_fit(labeller->arena, value->name, TIP_COLUMNS);
	lines_add(lines, box->kind < BOX_FROM ? LINE_TITLE : LINE_DETAIL, "%s", name);
	if (box->kind == BOX_TO)
		add_outside_users(labeller, lines, value);
	else if (box->kind == BOX_FROM && value->producer)
		lines_add(lines, LINE_NAME, "from %s @%u", fit_op(labeller, value->producer->type),
			  value->producer->id);
	else if (box->kind == BOX_FROM)
		lines_add(lines, LINE_NAME, "removed");
	else if (box->kind == BOX_BLOCK_INPUT)
		lines_add(lines, LINE_NAME, "block input %u", input_number(value));
	else
		lines_add(lines, box->kind == BOX_DANGLING ? LINE_WARNING : LINE_NAME, "%s",
			  nouns[box->kind]);
	if (box->kind == BOX_WEIGHT || (box->kind < BOX_OUTPUT && !value->uses))
		add_fact(labeller, lines, "", value);
}

static bool takes_any_order(const struct node *node)
{
	static const enum op ops[] = { OP_ADD, OP_MUL, OP_SUM, OP_MIN,  OP_MAX,
				       OP_AND, OP_OR,  OP_XOR, OP_EQUAL };

	for (size_t i = 0; i < G_N_ELEMENTS(ops); i++)
		if (node->op == ops[i])
			return true;
	return false;
}

static const char *slot_text(const struct labeller *labeller, const struct edge *edge)
{
	const struct node *node = edge->to->node;
	g_autoptr(GString) text = g_string_new(NULL);

	if (!edge->n_slots)
		return NULL;
	if (edge->n_slots == 1 && (!edge->slots[0] || takes_any_order(node)))
		return NULL;
	for (uint32_t i = 0; i < MIN(edge->n_slots, LISTED_SLOTS); i++)
		g_string_append_printf(text, "%s%u", i ? "," : "", edge->slots[i]);
	return arena_printf(labeller->arena, "%s%s", text->str,
			    edge->n_slots > LISTED_SLOTS ? ",…" : "");
}

/* "out 1: " if the box is an op with several outputs. */
static const char *output_prefix(const struct labeller *labeller, const struct box *box,
				 const struct value *value)
{
	for (uint32_t i = 0; box->kind == BOX_OP && box->node->n_out > 1 && i < box->node->n_out;
	     i++)
		if (box->node->out[i] == value)
			return arena_printf(labeller->arena, "out %u: ", i);
	return "";
}

/* [batch,3,224,224] */
static const char *sizes_text(const struct labeller *labeller, const struct fact *fact)
{
	g_autoptr(GString) text = g_string_new(NULL);

	fact_format(text, fact);
	g_string_replace(text, ", ", ",", 0);
	const char *sizes = fact->kind == TYPE_TENSOR ? strchr(text->str, '[') : NULL;

	return text_fit(labeller->arena, sizes && !strchr("].", sizes[1]) ? sizes : text->str,
			SHAPE_COLUMNS);
}

static void label_briefly(const struct labeller *labeller, struct edge *edge,
			  const struct fact *fact)
{
	const char *prefix = output_prefix(labeller, edge->from, edge->values[0]);
	g_autofree char *type = short_type_text(labeller, prefix, edge->values[0]);

	edge->sizes = sizes_text(labeller, fact);
	if (text_width(type) <= SHAPE_COLUMNS)
		edge->type = text_fit(labeller->arena, type, SHAPE_COLUMNS);
}

static void label_edge(const struct labeller *labeller, struct edge *edge, GHashTable *times_shown)
{
	struct lines lines = { labeller->arena, &edge->lines };
	uint32_t listed = edge->n_values > LISTED_VALUES ? 1 : edge->n_values;
	guint times = GPOINTER_TO_UINT(g_hash_table_lookup(times_shown, edge->values[0]));
	bool is_ambiguous = edge->n_values > 1 || edge->from->kind == BOX_FOLD ||
			    (edge->from->kind == BOX_OP && edge->from->node->n_out > 1);

	g_hash_table_insert(times_shown, (void *)edge->values[0], GUINT_TO_POINTER(times + 1));
	edge->slot_text = slot_text(labeller, edge);
	edge->tip = text_fit(labeller->arena, edge->values[0]->name, TIP_COLUMNS);
	edge->is_sizes = listed == edge->n_values;
	for (uint32_t i = 0; i < listed; i++) {
		const struct value *value = edge->values[i];
		const struct fact *fact = fact_of(labeller, value);

		edge->is_sizes &= fact->contents && dtype_is_integer(fact->dtype);
		/* Inference covers only what is in the graph. */
		if (value->kind == VALUE_DETACHED || !node_is_live(value->block->owner))
			continue;
		edge->is_unknown |= is_unknown(fact);
		if (edge->n_values == 1)
			label_briefly(labeller, edge, fact);
		if (times < LABELLED_USES || is_ambiguous)
			add_fact(labeller, &lines, output_prefix(labeller, edge->from, value),
				 value);
	}
	if (listed < edge->n_values)
		lines_add(&lines, LINE_NAME, "and %u more", edge->n_values - listed);
}

static void write_caption(struct picture *picture, const char *title)
{
	struct lines lines = { &picture->arena, &picture->caption };

	if (title)
		lines_add(&lines, LINE_TITLE, "%s", text_fit(lines.arena, title, CAPTION_COLUMNS));
	if (picture->folded)
		lines_add(&lines, LINE_DETAIL, "%u node%s, folded into %u box%s", picture->n_nodes,
			  plural(picture->n_nodes), picture->boxes->len,
			  picture->boxes->len == 1 ? "" : "es");
}

void label_picture(struct picture *picture, const struct picture_request *request,
		   const struct outline *outline, const GArray *pieces)
{
	struct labeller labeller = { &picture->arena, request->shapes, outline,
				     request->skips_tallies };
	g_autoptr(GHashTable) times_shown = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < picture->boxes->len; i++) {
		struct box *box = picture->boxes->pdata[i];
		struct lines lines = { &picture->arena, &box->lines };

		box->brief = box->kind == BOX_OP ? op_brief(&labeller, box) : NULL;
		if (box->kind == BOX_OP)
			label_op(&labeller, &lines, box);
		else if (box->kind == BOX_FOLD)
			label_fold(&labeller, &lines, box, &g_array_index(pieces, struct piece, i));
		else
			label_terminal(&labeller, &lines, box);
	}
	for (guint i = 0; i < picture->edges->len; i++)
		label_edge(&labeller, picture->edges->pdata[i], times_shown);
	for (guint i = 0; i < picture->clusters->len; i++) {
		struct cluster *cluster = picture->clusters->pdata[i];

		cluster->title =
			cluster->block
				? block_title(&labeller, cluster->block)
				: fit_name(&labeller, scope_title(cluster->scope, cluster->parent));
	}
	write_caption(picture, request->title);
}
