/*
 * A vertex's stage counts the changes between host and accelerator on the worst way to it. No path
 * leaves a stage and comes back, so one sweep may merge all neighbours within a stage. That does
 * nearly all of the work, and leaves parts: groups and single host vertices.
 *
 * The parts are then added to a graph in order, and each merges with those of its sources that
 * reach it by no other path. A refusal is final. Such a path begins with an edge that leads to the
 * host or has been refused before, so a host vertex lies between the two whatever merges later.
 *
 * Most refusals are proved at once by a tree of longest paths. Otherwise we search from both ends
 * in turn, among the parts that lie between them in a topological order. The side that runs out
 * first is moved past the other end, which keeps the order and spares later searches.
 */
#include "passes/partition/grouping.h"

#include "ir/graph/error.h"
#include "passes/partition/order_list.h"

#define NONE UINT32_MAX

enum direction {
	FORWARD,
	BACKWARD,
	DIRECTIONS
};

struct edge {
	uint32_t leads_to[DIRECTIONS]; /* parts as they were before any merged */
	uint32_t next[DIRECTIONS];
};

struct part {
	uint32_t vertex;
	uint32_t first[DIRECTIONS], last[DIRECTIONS]; /* edges */
	uint32_t seen;                                /* by the side that has this mark */
	uint32_t tried;                               /* 1 + the last part that it has an edge to */
	uint32_t parent, place, size;                 /* in the tree, numbered in preorder */
};

/* One half of a search. */
struct side {
	enum direction direction;
	uint32_t start, goal; /* as the edge in question names it */
	uint32_t mark;
	uint32_t *queue, head, count;
	uint32_t done; /* the last edge of the queue's head that has been followed */
};

struct grouper {
	const struct dependencies *dependencies;
	const bool *is_supported;
	uint32_t n_parts, *part_of; /* by vertex */
	struct part *parts;
	uint32_t *merged_into;
	struct edge *edges;
	struct order_list order;
	uint32_t *queues[DIRECTIONS], marks;
};

static uint32_t find(uint32_t *merged_into, uint32_t item)
{
	while (merged_into[item] != item)
		item = merged_into[item] = merged_into[merged_into[item]];
	return item;
}

/* Stages of the accelerator are odd. A group's leader is its first vertex. */
static void merge_within_stages(const struct grouper *grouper, uint32_t *stages, uint32_t *leaders)
{
	for (uint32_t vertex = 0; vertex < grouper->dependencies->count; vertex++) {
		uint32_t stage = 0;

		for_each_source (source, grouper->dependencies, vertex)
			stage = MAX(stage, stages[*source]);
		stages[vertex] = stage + (stage % 2 != grouper->is_supported[vertex]);
		leaders[vertex] = vertex;
		for_each_source (source, grouper->dependencies, vertex) {
			if (!grouper->is_supported[vertex] || stages[*source] != stages[vertex])
				continue;
			uint32_t a = find(leaders, *source), b = find(leaders, vertex);

			leaders[MAX(a, b)] = MIN(a, b);
		}
	}
}

/* By stage and then by first vertex, which is a topological order. */
static void number_parts(struct grouper *grouper, const uint32_t *stages, uint32_t *leaders)
{
	uint32_t count = grouper->dependencies->count;
	g_autofree uint32_t *starts = g_new0(uint32_t, (size_t)count + 2);

	for (uint32_t vertex = 0; vertex < count; vertex++)
		starts[stages[vertex] + 1] += leaders[vertex] == vertex;
	for (uint32_t stage = 0; stage <= count; stage++)
		starts[stage + 1] += starts[stage];
	grouper->n_parts = starts[count + 1];
	grouper->parts = g_new(struct part, grouper->n_parts + 1);
	for (uint32_t vertex = 0; vertex < count; vertex++) {
		if (leaders[vertex] != vertex) {
			grouper->part_of[vertex] = grouper->part_of[find(leaders, vertex)];
			continue;
		}
		grouper->part_of[vertex] = starts[stages[vertex]]++;
		grouper->parts[grouper->part_of[vertex]] = (struct part){
			vertex, { NONE, NONE }, { NONE, NONE }, .parent = NONE, .size = 1
		};
	}
}

static void find_parts(struct grouper *grouper)
{
	g_autofree uint32_t *stages = g_new(uint32_t, grouper->dependencies->count + 1);
	g_autofree uint32_t *leaders = g_new(uint32_t, grouper->dependencies->count + 1);

	merge_within_stages(grouper, stages, leaders);
	number_parts(grouper, stages, leaders);
}

static void prepend_edge(struct grouper *grouper, uint32_t index, enum direction direction,
			 uint32_t owner)
{
	struct edge *edge = &grouper->edges[index];
	struct part *part = &grouper->parts[owner];

	edge->next[direction] = part->first[direction];
	if (part->first[direction] == NONE)
		part->last[direction] = index;
	part->first[direction] = index;
}

/* Only backwards, as the graph is yet to grow. A part's parent is its latest source. */
static void connect_parts(struct grouper *grouper)
{
	const struct dependencies *dependencies = grouper->dependencies;
	uint32_t count = 0;

	grouper->edges = g_new(struct edge, dependencies->starts[dependencies->count] + 1);
	for (uint32_t vertex = 0; vertex < dependencies->count; vertex++) {
		uint32_t to = grouper->part_of[vertex], *parent = &grouper->parts[to].parent;

		for_each_source (source, dependencies, vertex) {
			uint32_t from = grouper->part_of[*source];

			if (from == to || from == *parent)
				continue;
			grouper->edges[count] =
				(struct edge){ { [FORWARD] = to, [BACKWARD] = from } };
			prepend_edge(grouper, count++, BACKWARD, to);
			*parent = *parent == NONE ? from : MAX(*parent, from);
		}
	}
}

static void number_tree(struct grouper *grouper)
{
	g_autofree uint32_t *next_place = g_new(uint32_t, grouper->n_parts + 1);
	struct part *parts = grouper->parts;
	uint32_t next_root = 0;

	for (uint32_t i = grouper->n_parts; i-- > 0;)
		if (parts[i].parent != NONE)
			parts[parts[i].parent].size += parts[i].size;
	for (uint32_t i = 0; i < grouper->n_parts; i++) {
		uint32_t *place =
			parts[i].parent == NONE ? &next_root : &next_place[parts[i].parent];

		parts[i].place = *place;
		*place += parts[i].size;
		next_place[i] = parts[i].place + 1;
	}
}

static bool tree_leads(const struct grouper *grouper, uint32_t from, uint32_t to)
{
	return grouper->parts[to].place - grouper->parts[from].place < grouper->parts[from].size;
}

/* Where the side's next edge leads; NONE once it has no more. Edges within a group are dropped. */
static uint32_t follow_edge(struct grouper *grouper, struct side *side)
{
	enum direction way = side->direction;

	while (side->head < side->count) {
		uint32_t at = side->queue[side->head];
		struct part *part = &grouper->parts[at];
		uint32_t *link = side->done == NONE ? &part->first[way]
						    : &grouper->edges[side->done].next[way];

		if (*link == NONE) {
			side->head++;
			side->done = NONE;
			continue;
		}
		const struct edge *edge = &grouper->edges[*link];

		if (find(grouper->merged_into, edge->leads_to[way]) != at) {
			side->done = *link;
			return edge->leads_to[way];
		}
		if (part->last[way] == *link)
			part->last[way] = side->done;
		*link = edge->next[way];
	}
	return NONE;
}

/* Whether the part, to which an edge of the side leads, shows a path between the two starts. */
static bool visit(struct grouper *grouper, struct side *side, const struct side *other,
		  uint32_t reached)
{
	uint32_t part = find(grouper->merged_into, reached);
	uint64_t label = order_list_label(&grouper->order, part);
	uint64_t limit = order_list_label(&grouper->order, other->start);
	bool is_forward = side->direction == FORWARD;

	if (grouper->parts[part].seen == other->mark)
		return side->head || part != other->start;
	if (grouper->parts[part].seen == side->mark || (is_forward ? label > limit : label < limit))
		return false;
	grouper->parts[part].seen = side->mark;
	side->queue[side->count++] = part;
	return is_forward ? tree_leads(grouper, reached, side->goal)
			  : tree_leads(grouper, side->goal, reached);
}

static int by_label(const void *left, const void *right, void *order)
{
	uint64_t a = order_list_label(order, *(const uint32_t *)left);
	uint64_t b = order_list_label(order, *(const uint32_t *)right);

	return (a > b) - (a < b);
}

/* The side's start goes into the other's, and what the side has reached moves beyond that. */
static void merge(struct grouper *grouper, struct side *side, uint32_t into)
{
	struct order_list *order = &grouper->order;
	struct part *kept = &grouper->parts[into], *gone = &grouper->parts[side->start];

	qsort_r(side->queue + 1, side->count - 1, sizeof(*side->queue), by_label, order);
	for (uint32_t i = 0; i < side->count; i++)
		order_list_remove(order, side->queue[i]);
	uint32_t after = side->direction == FORWARD ? into : order_list_before(order, into);

	for (uint32_t i = 1; i < side->count; after = side->queue[i++])
		order_list_insert(order, side->queue[i], after);
	grouper->merged_into[side->start] = into;
	for (enum direction way = 0; way < DIRECTIONS; way++) {
		if (gone->first[way] == NONE)
			continue;
		grouper->edges[gone->last[way]].next[way] = kept->first[way];
		if (kept->first[way] == NONE)
			kept->last[way] = gone->last[way];
		kept->first[way] = gone->first[way];
	}
}

static void try_merging(struct grouper *grouper, const struct edge *edge)
{
	struct side sides[DIRECTIONS];

	/* A group's parent is on the host, so this is no direct edge. */
	if (tree_leads(grouper, edge->leads_to[BACKWARD], edge->leads_to[FORWARD]))
		return;
	for (enum direction way = 0; way < DIRECTIONS; way++) {
		uint32_t start = find(grouper->merged_into, edge->leads_to[!way]);

		sides[way] = (struct side){
			way, start, edge->leads_to[way], ++grouper->marks, grouper->queues[way], 0,
			1,   NONE
		};
		sides[way].queue[0] = start;
		grouper->parts[start].seen = sides[way].mark;
	}
	if (sides[FORWARD].start == sides[BACKWARD].start)
		return;
	for (enum direction way = FORWARD;; way = !way) {
		uint32_t reached = follow_edge(grouper, &sides[way]);

		if (reached == NONE)
			merge(grouper, &sides[way], sides[!way].start);
		if (reached == NONE || visit(grouper, &sides[way], &sides[!way], reached))
			return;
	}
}

static bool part_is_group(const struct grouper *grouper, uint32_t part)
{
	return grouper->is_supported[grouper->parts[part].vertex];
}

static void add_part(struct grouper *grouper, uint32_t part, GArray *candidates)
{
	g_array_set_size(candidates, 0);
	grouper->merged_into[part] = part;
	order_list_insert(&grouper->order, part,
			  order_list_before(&grouper->order, grouper->order.head));
	for (uint32_t i = grouper->parts[part].first[BACKWARD]; i != NONE;
	     i = grouper->edges[i].next[BACKWARD]) {
		struct edge *edge = &grouper->edges[i];
		uint32_t from = find(grouper->merged_into, edge->leads_to[BACKWARD]);

		if (grouper->parts[from].tried == part + 1)
			continue;
		grouper->parts[from].tried = part + 1;
		if (part_is_group(grouper, part) && part_is_group(grouper, from))
			g_array_append_val(candidates, *edge);
		prepend_edge(grouper, i, FORWARD, from);
	}
	for (guint i = 0; i < candidates->len && !interrupted; i++)
		try_merging(grouper, &g_array_index(candidates, struct edge, i));
}

static void merge_across_stages(struct grouper *grouper)
{
	g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(struct edge));
	g_autofree uint32_t *queues = g_new(uint32_t, DIRECTIONS * (size_t)grouper->n_parts + 1);

	grouper->order = order_list_new(grouper->n_parts);
	grouper->queues[FORWARD] = queues;
	grouper->queues[BACKWARD] = queues + grouper->n_parts;
	for (uint32_t part = 0; part < grouper->n_parts; part++)
		add_part(grouper, part, candidates);
	order_list_clear(&grouper->order);
}

uint32_t *grouping_find(const struct dependencies *dependencies, const bool *is_supported)
{
	g_autofree uint32_t *leaders = g_new(uint32_t, dependencies->count + 1);
	g_autofree uint32_t *merged_into = g_new(uint32_t, dependencies->count + 1);
	struct grouper grouper = { dependencies, is_supported, .part_of = leaders,
				   .merged_into = merged_into };

	find_parts(&grouper);
	connect_parts(&grouper);
	number_tree(&grouper);
	merge_across_stages(&grouper);
	for (uint32_t vertex = 0; vertex < dependencies->count; vertex++)
		leaders[vertex] = grouper.parts[find(merged_into, leaders[vertex])].vertex;
	g_free(grouper.parts);
	g_free(grouper.edges);
	return interrupted ? NULL : g_steal_pointer(&leaders);
}
