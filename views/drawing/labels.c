#include "views/drawing/labels.h"

#include "ir/graph/error.h"
#include "ir/graph/group.h"
#include "ir/graph/neighbours.h"
#include "views/drawing/labels/edges.h"
#include "views/drawing/labels/heat.h"
#include "views/drawing/labels/ops.h"
#include "views/spell.h"
#include "views/words.h"

enum {
	LISTED_OPS = 3,
	BRIEF_COLUMNS = 22,
	CAPTION_COLUMNS = 80,
};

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

/* A call goes by the module that it calls, or else by the function. A trace numbers repeats. */
static const char *call_title(const struct labeller *labeller, const struct node *call)
{
	if (node_is_engine(call))
		return arena_printf(labeller->arena, "group %u @%u", node_group(call), call->id);
	const char *name = attr_string(node_attr(call, "name"), "call");
	bool is_module =
		call->scope && g_regex_match_simple("^forward[0-9]*$", name, G_REGEX_RAW, 0);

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
		return box->node->name[0] && !node_is_named_for_op(box->node)
			       ? fit_name(labeller, box->node->name)
			       : NULL;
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
	lines_add(lines, box_is_stub(box) ? LINE_DETAIL : LINE_TITLE, "%s", name);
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
		add_fact_lines(labeller, lines, "", value);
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

/* A fold that spans several groups, or a group and the host, has none. */
static uint8_t tint_of(const struct box *box, const struct piece *piece)
{
	uint32_t group = node_group(box->node);

	if (box->kind != BOX_FOLD || (piece->n_parts == 1 && piece->first->kind != PART_SCOPE))
		return group_tint(group);
	for_each_part (part, piece)
		for (const struct part *leaf = NULL; (leaf = part_next_leaf(part, leaf));)
			if (node_group(leaf->node) != group)
				return 0;
	return group_tint(group);
}

void label_picture(struct picture *picture, const struct picture_request *request,
		   const struct outline *outline, const GArray *pieces)
{
	struct labeller labeller = { &picture->arena, request->shapes, outline,
				     request->skips_tallies };
	g_autoptr(GHashTable) times_shown = g_hash_table_new(NULL, NULL);
	bool is_partitioned = graph_has_engines(shapes_graph(request->shapes));

	for (guint i = 0; i < picture->boxes->len; i++) {
		struct box *box = picture->boxes->pdata[i];
		struct lines lines = { &picture->arena, &box->lines };

		box->brief = box->kind == BOX_OP ? op_brief(&labeller, box) : NULL;
		if (is_partitioned && !box_is_terminal(box))
			box->tint = tint_of(box, &g_array_index(pieces, struct piece, i));
		if (box->kind == BOX_OP)
			label_op(&labeller, &lines, box);
		else if (box->kind == BOX_FOLD)
			label_fold(&labeller, &lines, box, &g_array_index(pieces, struct piece, i));
		else
			label_terminal(&labeller, &lines, box);
		if (request->profile && !box_is_terminal(box))
			label_heat(request->profile, &lines, box,
				   &g_array_index(pieces, struct piece, i));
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
