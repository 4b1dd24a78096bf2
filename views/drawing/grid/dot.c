/*
 * dot's `phase` attribute stops it after ranking or ordering. It is given no labels and no
 * clusters, so it loads no fonts and stays clear of the code that can crash.
 */
#include "views/drawing/grid/dot.h"

#include "ir/graph/error.h"

#include <gvc.h>

struct dot {
	Agraph_t *graph;
	Agsym_t *length, *weight;
	GPtrArray *nodes;
};

static GVC_t *context(void)
{
	static GVC_t *shared;

	if (!shared) {
		shared = gvContext();
		agseterr(AGMAX);
	}
	return shared;
}

bool dot_is_installed(GError **err)
{
	static bool is_found;

	if (!is_found) {
		int *ranks = dot_ranks(dot_new(1));

		is_found = ranks;
		g_free(ranks);
	}
	return is_found || fail(err, "the Graphviz that is installed lacks its dot layout");
}

struct dot *dot_new(int n_nodes)
{
	struct dot *dot = g_new(struct dot, 1);

	context();
	dot->graph = agopen("grid", Agdirected, NULL);
	dot->nodes = g_ptr_array_new();
	dot->length = agattr(dot->graph, AGEDGE, "minlen", "1");
	dot->weight = agattr(dot->graph, AGEDGE, "weight", "1");
	agattr(dot->graph, AGNODE, "label", "");
	agattr(dot->graph, AGNODE, "shape", "point");
	/* The older ranking of Graphviz 2.43 takes quadratic time to clean up. */
	agattr(dot->graph, AGRAPH, "newrank", "true");
	/* This bounds the search for the best ranks, which has the worst worst case. */
	agattr(dot->graph, AGRAPH, "nslimit1", "4");
	while (n_nodes-- > 0)
		dot_add_node(dot);
	return dot;
}

int dot_add_node(struct dot *dot)
{
	g_ptr_array_add(dot->nodes, agnode(dot->graph, NULL, true));
	return dot->nodes->len - 1;
}

static void set_number(Agedge_t *edge, Agsym_t *attribute, int number)
{
	char text[16];

	if (number == 1)
		return;
	g_snprintf(text, sizeof(text), "%d", number);
	agxset(edge, attribute, text);
}

void dot_add_edge(struct dot *dot, int tail, int head, int length, int weight)
{
	Agedge_t *edge =
		agedge(dot->graph, dot->nodes->pdata[tail], dot->nodes->pdata[head], NULL, true);

	set_number(edge, dot->length, length);
	set_number(edge, dot->weight, weight);
}

static int *run(struct dot *dot, bool wants_orders)
{
	int *numbers = NULL;

	agattr(dot->graph, AGRAPH, "phase", wants_orders ? "2" : "1");
	if (!gvLayout(context(), dot->graph, "dot")) {
		numbers = g_new(int, dot->nodes->len + 1);
		for (guint i = 0; i < dot->nodes->len; i++) {
			Agnode_t *node = dot->nodes->pdata[i];

			numbers[i] = wants_orders ? ND_order(node) : ND_rank(node);
		}
		gvFreeLayout(context(), dot->graph);
	}
	agclose(dot->graph);
	g_ptr_array_unref(dot->nodes);
	g_free(dot);
	return numbers;
}

int *dot_ranks(struct dot *dot)
{
	return run(dot, false);
}

int *dot_orders(struct dot *dot)
{
	return run(dot, true);
}
