#include "views/drawing/graphviz.h"

#include "ir/graph/group.h"

#define FONT "Helvetica"
#define INK "#1f2933"
#define FAINT_INK "#66707a"
#define EDGE_INK "#59636e"
#define SIZES_INK "#a3acb7"
#define WARNING_INK "#b3261e"

/* The time to fit a curve grows fast with its length. */
enum {
	MAX_CURVED_SPAN = 700
};

struct paint {
	const char *fill, *border;
};

/* Light fills, so that black text reads on all of them, on paper too. */
static const struct paint family_paints[FAMILY_COUNT] = {
	[FAMILY_OTHER] = { "#f1f1ef", "#8a8a85" },
	[FAMILY_LAYER] = { "#cfe0f5", "#4f7cb3" },
	[FAMILY_ACTIVATION] = { "#fbe0cc", "#c4814d" },
	[FAMILY_NORMALIZATION] = { "#d5ecd4", "#5f9a5f" },
	[FAMILY_POOL] = { "#cdebea", "#4a9694" },
	[FAMILY_ARITHMETIC] = { "#fbf1c7", "#b39b3c" },
	[FAMILY_MOVEMENT] = { "#e6dff3", "#8872b5" },
	[FAMILY_SHAPE] = { "#e4e7eb", "#7b8794" },
	[FAMILY_CONSTANT] = { "#f5f0e6", "#a39677" },
	[FAMILY_QUANTIZATION] = { "#e6edc8", "#8b9b45" },
	[FAMILY_CONTROL] = { "#f6dae6", "#b5658a" },
};

/* By tint, in the hues that a terminal has for them. */
static const struct paint tint_paints[TINT_COUNT] = {
	[1] = { "#cfe0f5", "#4f7cb3" },         [2] = { "#d5ecd4", "#5f9a5f" },
	[3] = { "#ecd9f1", "#9a62ad" },         [4] = { "#c9edee", "#3f969a" },
	[5] = { "#fbeebb", "#b39b3c" },         [TINT_HOST] = { "#ececea", "#6b6b66" },
	[TINT_COLD] = { "#f4f6f8", "#9aa5b1" }, [TINT_MILD] = { "#fdf0c4", "#b39b3c" },
	[TINT_WARM] = { "#fbc98e", "#c77c22" }, [TINT_HOT] = { "#f59a8c", "#b8382a" },
};

static const struct {
	const char *class, *shape, *style;
	struct paint paint;
} box_looks[BOX_KIND_COUNT] = {
	[BOX_OP] = { "op", "box", "filled,rounded" },
	[BOX_FOLD] = { "fold", "box3d", "filled", { "#e9eef4", "#52606d" } },
	[BOX_INPUT] = { "input", "box", "filled,bold", { "#ffffff", INK } },
	[BOX_BLOCK_INPUT] = { "block_input", "box", "filled", { "#ffffff", "#b5658a" } },
	[BOX_OUTPUT] = { "output", "box", "filled", { "#ffffff", INK } },
	[BOX_WEIGHT] = { "weight", "note", "filled", { "#f5f0e6", "#a39677" } },
	[BOX_DANGLING] = { "dangling", "box", "filled,dashed", { "#fdeceb", WARNING_INK } },
	[BOX_FROM] = { "from", "box", "filled,rounded,dashed", { "#ffffff", "#9aa5b1" } },
	[BOX_TO] = { "to", "box", "filled,rounded,dashed", { "#ffffff", "#9aa5b1" } },
};

static const char *const mark_inks[MARK_COUNT] = {
	[MARK_ADDED] = "#1a7f37",
	[MARK_CHANGED] = "#b45309",
	[MARK_REMOVED] = "#cf222e",
	[MARK_HIGHLIGHTED] = "#0b57d0",
};

/* With these, marks can be told apart without colour. */
static const char *const mark_signs[MARK_COUNT] = { "", "+", "~", "−", "*" };

static const struct {
	const char *ink;
	int size;
} role_looks[] = {
	[LINE_TITLE] = { INK, 12 },          [LINE_NAME] = { FAINT_INK, 8 },
	[LINE_DETAIL] = { INK, 9 },          [LINE_CONSTANT] = { "#5c4a1e", 8 },
	[LINE_WARNING] = { WARNING_INK, 9 },
};

/*
 * Graphviz orders subgraphs by id, and its own ids are addresses. These count up instead, so that
 * one picture always gives the same bytes.
 */
struct ids {
	Agraph_t *graph;
	GHashTable *by_name;
	GPtrArray *names; /* the graph's own strings, since it looks at the header before each */
};

static void *ids_open(Agraph_t *graph, Agdisc_t *disc)
{
	struct ids *ids = g_new(struct ids, 1);

	*ids = (struct ids){ graph, g_hash_table_new(g_str_hash, g_str_equal), g_ptr_array_new() };
	g_ptr_array_add(ids->names, NULL);
	return ids;
}

static long ids_map(void *state, int kind, char *name, IDTYPE *id, int create)
{
	struct ids *ids = state;

	*id = name ? GPOINTER_TO_UINT(g_hash_table_lookup(ids->by_name, name)) : 0;
	if (*id || !create)
		return *id != 0;
	*id = ids->names->len;
	g_ptr_array_add(ids->names, name ? agstrdup(ids->graph, name) : NULL);
	if (name)
		g_hash_table_insert(ids->by_name, ids->names->pdata[*id], GUINT_TO_POINTER(*id));
	return true;
}

static void ids_free(void *state, int kind, IDTYPE id)
{
}

static char *ids_print(void *state, int kind, IDTYPE id)
{
	const struct ids *ids = state;

	return id < ids->names->len ? ids->names->pdata[id] : NULL;
}

static void ids_close(void *state)
{
	struct ids *ids = state;

	g_hash_table_unref(ids->by_name);
	g_ptr_array_unref(ids->names);
	g_free(ids);
}

static Agraph_t *open_graph(void)
{
	static Agiddisc_t ids;
	static Agdisc_t disc = { .id = &ids };

	ids = AgIdDisc;
	ids.open = ids_open;
	ids.map = ids_map;
	ids.free = ids_free;
	ids.print = ids_print;
	ids.close = ids_close;
	return agopen("model", Agdirected, &disc);
}

static void set(void *object, const char *name, const char *value)
{
	agsafeset(object, (char *)name, (char *)value, "");
}

/* `settings` is "name=value name=value". */
static void set_defaults(Agraph_t *graph, int kind, const char *settings)
{
	g_auto(GStrv) words = g_strsplit_set(settings, " =", -1);

	for (char **word = words; word[0] && word[1]; word += 2)
		agattr(graph, kind, word[0], word[1]);
}

/* Graphviz expands \N and its like even in an HTML label, after it has read the entities. */
static void append_text(GString *html, const char *text)
{
	for (; *text; text++) {
		if (strchr("&<>\"'[]", *text))
			g_string_append_printf(html, "&#%d;", *text);
		else if (*text == '\\')
			g_string_append(html, "\\\\");
		else
			g_string_append_c(html, *text);
	}
}

static void append_row(GString *html, const char *text, const char *ink, int size, bool bold)
{
	g_string_append_printf(html,
			       "<tr><td align=\"left\"><font color=\"%s\" point-size=\"%d\">%s",
			       ink, size, bold ? "<b>" : "");
	append_text(html, *text ? text : " ");
	g_string_append_printf(html, "%s</font></td></tr>", bold ? "</b>" : "");
}

static void set_label(void *object, const struct line *lines, unsigned marks, int margin)
{
	g_autoptr(GString) html = g_string_new(NULL);

	if (!lines && !marks)
		return;
	g_string_append_printf(html,
			       "<table border=\"0\" cellpadding=\"%d\"><tr><td>"
			       "<table border=\"0\" cellspacing=\"0\" cellpadding=\"1\">",
			       margin);
	for (const struct line *line = lines; line; line = line->next)
		append_row(html, line->text, role_looks[line->role].ink,
			   role_looks[line->role].size, line->role == LINE_TITLE);
	for (enum mark mark = MARK_ADDED; mark < MARK_COUNT; mark++) {
		g_autofree char *text = g_strconcat(mark_signs[mark], " ", mark_name(mark), NULL);

		if (marks & MARK_BIT(mark))
			append_row(html, text, mark_inks[mark], 9, true);
	}
	g_string_append(html, "</table></td></tr></table>");
	char *label = agstrdup_html(agraphof(object), html->str);

	set(object, "label", label);
	agstrfree(agraphof(object), label);
}

/* A tooltip has its entities read, and then its backslashes twice. */
static void set_tip(void *object, const char *tip)
{
	g_autoptr(GString) text = g_string_new(tip);

	g_string_replace(text, "&", "&amp;", 0);
	g_string_replace(text, "\\", "\\\\\\\\", 0);
	if (text->len)
		set(object, "tooltip", text->str);
}

static Agraph_t *add_cluster(Agraph_t *parent, const struct cluster *cluster)
{
	g_autofree char *name = g_strdup_printf("cluster_%u", cluster->index);
	Agraph_t *graph = agsubg(parent, name, true);
	bool is_odd = false;

	for (const struct cluster *outer = cluster->parent; outer; outer = outer->parent)
		is_odd = !is_odd;
	set_label(graph, &(struct line){ LINE_DETAIL, cluster->title }, 0, 0);
	set(graph, "style", cluster->block ? "filled,rounded,dashed" : "filled,rounded");
	set(graph, "color", cluster->block ? family_paints[FAMILY_CONTROL].border : "#c3cad3");
	set(graph, "fillcolor", cluster->block ? "#fdf7fa" : is_odd ? "#ffffff" : "#f6f8fa");
	if (cluster->block && node_is_engine(cluster->block->owner)) {
		set(graph, "style", "filled,rounded,bold");
		set(graph, "color",
		    tint_paints[group_tint(node_group(cluster->block->owner))].border);
		set(graph, "fillcolor", "#fcfcfc");
	}
	return graph;
}

static Agnode_t *add_box(Agraph_t *graph, const struct box *box)
{
	g_autofree char *name = g_strdup_printf("n%u", box->index);
	Agnode_t *node = agnode(graph, name, true);
	struct paint paint = box->tint             ? tint_paints[box->tint]
			     : box->kind == BOX_OP ? family_paints[node_traits(box->node)->family]
						   : box_looks[box->kind].paint;
	bool is_removed = box->kind == BOX_OP && box->marks == MARK_BIT(MARK_REMOVED);

	set_label(node, box->lines, box->marks, 0);
	set_tip(node, box->tip);
	set(node, "class", box_looks[box->kind].class);
	set(node, "shape", box_looks[box->kind].shape);
	set(node, "style", is_removed ? "filled,rounded,dashed" : box_looks[box->kind].style);
	set(node, "fillcolor", is_removed ? "#ffffff" : paint.fill);
	set(node, "color", box->marks ? mark_inks[g_bit_nth_lsf(box->marks, -1)] : paint.border);
	if (box->kind == BOX_FOLD)
		set(node, "margin", "0.1,0.08");
	if (box->marks)
		set(node, "penwidth", "2.5");
	if (box->kind == BOX_OUTPUT)
		set(node, "peripheries", "2");
	return node;
}

static void add_edge(Agraph_t *graph, Agnode_t *const *nodes, const struct edge *edge)
{
	Agedge_t *arrow =
		agedge(graph, nodes[edge->from->index], nodes[edge->to->index], NULL, true);

	set_label(arrow, edge->lines, 0, 1);
	set_tip(arrow, edge->tip);
	/* The data takes the straight way, and its sizes go around. */
	set(arrow, "weight", edge->is_sizes ? "1" : "3");
	if (edge->slot_text)
		set(arrow, "headlabel", edge->slot_text);
	if (edge->n_values > 1 || edge->n_slots > 1)
		set(arrow, "penwidth", "2");
	if (edge->is_removed || edge->is_result)
		set(arrow, "style", "dashed");
	if (edge->is_removed)
		set(arrow, "color", mark_inks[MARK_REMOVED]);
	else if (edge->is_unknown)
		set(arrow, "color", WARNING_INK);
	else if (edge->is_result)
		set(arrow, "color", family_paints[FAMILY_CONTROL].border);
	else if (edge->is_sizes)
		set(arrow, "color", SIZES_INK);
}

Agraph_t *picture_to_graphviz(const struct picture *picture, bool with_clusters)
{
	Agraph_t *graph = open_graph();
	g_autofree Agraph_t **clusters = g_new(Agraph_t *, picture->clusters->len + 1);
	g_autofree Agnode_t **nodes = g_new(Agnode_t *, picture->boxes->len + 1);

	/* nslimit bounds the search for the best positions, which has the worst worst case. */
	set_defaults(graph, AGRAPH,
		     "fontname=" FONT " labelloc=t labeljust=l newrank=true nodesep=0.25 "
		     "ranksep=0.25 pad=0.15 bgcolor=white nslimit=10");
	if (picture->span > MAX_CURVED_SPAN)
		set_defaults(graph, AGRAPH, "splines=polyline");
	set_defaults(graph, AGNODE, "fontname=" FONT " margin=0.07,0.04 width=0.5 height=0.3");
	set_defaults(graph, AGEDGE,
		     "fontname=" FONT " color=" EDGE_INK " arrowsize=0.6 labelfontsize=8 "
		     "labelfontcolor=" FAINT_INK " labeldistance=1.3 labelangle=30");
	for (guint i = 0; i < picture->clusters->len; i++) {
		const struct cluster *cluster = picture->clusters->pdata[i];
		Agraph_t *parent = cluster->parent ? clusters[cluster->parent->index] : graph;

		clusters[i] = with_clusters ? add_cluster(parent, cluster) : graph;
	}
	for (guint i = 0; i < picture->boxes->len; i++) {
		const struct box *box = picture->boxes->pdata[i];

		nodes[i] = add_box(box->cluster ? clusters[box->cluster->index] : graph, box);
	}
	for (guint i = 0; i < picture->edges->len; i++)
		add_edge(graph, nodes, picture->edges->pdata[i]);
	set_label(graph,
		  with_clusters ? picture->caption
				: &(struct line){ LINE_WARNING,
						  "scopes and blocks are not outlined: Graphviz "
						  "could not lay them out",
						  picture->caption },
		  picture->marks, 2);
	return graph;
}
