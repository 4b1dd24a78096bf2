#include "passes/partition/layout.h"

#include "ir/graph/error.h"
#include "passes/partition/grouping.h"

#define NONE UINT32_MAX

/* The arrays are by vertex. */
struct planner {
	struct layout *layout;
	const struct dependencies *dependencies;
	bool *is_supported;
	const char **reasons;
	uint32_t *leaders;     /* the first vertex of its group, or else itself */
	uint32_t *next_member; /* or NONE */
	bool *is_member;
};

static bool reads_only_portable(const struct layout *layout, const struct node *node)
{
	for (uint32_t i = 0; i < node->n_in; i++)
		if (!node->in[i]->producer ||
		    !bitset_has(layout->portable, node->in[i]->producer->id))
			return false;
	return true;
}

/* ONNX's Constant is an op like any other, whereas other formats so spell their arguments. */
static void judge_nodes(struct planner *planner, struct support *support, struct shapes *shapes,
			const struct aliases *aliases)
{
	for (uint32_t vertex = 0; vertex < planner->dependencies->count && !interrupted; vertex++) {
		const struct node *node = planner->dependencies->nodes[vertex];
		const char *reason = support_refusal(support, shapes, node);

		prefetch_after(shapes_graph(shapes), node);
		if ((reason || node->op != OP_CONSTANT) && node_is_portable(node, aliases) &&
		    reads_only_portable(planner->layout, node))
			bitset_add(planner->layout->portable, node->id);
		else
			planner->is_supported[vertex] = !(planner->reasons[vertex] = reason);
	}
}

/* Members of a group that is too small go back to standing for themselves. */
static void link_members(struct planner *planner, uint64_t min_size, struct arena *arena)
{
	uint32_t count = planner->dependencies->count, *leaders = planner->leaders;
	g_autofree uint32_t *sizes = g_new0(uint32_t, count + 1);
	g_autofree uint32_t *firsts = g_new(uint32_t, count + 1);

	for (uint32_t vertex = count; vertex-- > 0;) {
		planner->next_member[vertex] =
			sizes[leaders[vertex]]++ ? firsts[leaders[vertex]] : NONE;
		firsts[leaders[vertex]] = vertex;
	}
	for (uint32_t vertex = 0; vertex < count; vertex++) {
		uint32_t size = sizes[leaders[vertex]];

		planner->is_member[vertex] = planner->is_supported[vertex] && size >= min_size;
		leaders[vertex] = planner->is_member[vertex] ? firsts[leaders[vertex]] : vertex;
		if (planner->is_member[vertex] || !planner->is_supported[vertex])
			continue;
		planner->next_member[vertex] = NONE;
		if (!planner->reasons[vertex])
			planner->reasons[vertex] = arena_printf(arena, "its group has only %u op%s",
								size, plural(size));
	}
}

static void list_refusals(const struct planner *planner)
{
	const struct dependencies *dependencies = planner->dependencies;
	g_autofree bool *leads = g_memdup2(planner->is_supported, dependencies->count + 1);
	g_autofree bool *follows = g_memdup2(planner->is_supported, dependencies->count + 1);

	for (uint32_t vertex = dependencies->count; vertex-- > 0;)
		for_each_source (source, dependencies, vertex)
			leads[*source] |= leads[vertex];
	for (uint32_t vertex = 0; vertex < dependencies->count; vertex++) {
		bool is_supported = planner->is_supported[vertex];

		for_each_source (source, dependencies, vertex)
			follows[vertex] |= follows[*source];
		struct refusal refusal = { dependencies->nodes[vertex], planner->reasons[vertex],
					   is_supported,
					   !is_supported && leads[vertex] && follows[vertex] };

		if (refusal.reason)
			g_array_append_val(planner->layout->refusals, refusal);
	}
}

/* A group or a host node that waits for its sources. */
struct frame {
	uint32_t leader, member, source;
};

static struct frame frame_at(const struct planner *planner, uint32_t leader, uint32_t member)
{
	return (struct frame){ leader, member,
			       member == NONE ? 0 : planner->dependencies->starts[member] };
}

/* NONE once it waits for nothing. A group does not wait for a constant, which it takes along. */
static uint32_t next_source(const struct planner *planner, struct frame *frame, const bool *is_seen)
{
	const struct dependencies *dependencies = planner->dependencies;

	while (frame->member != NONE) {
		if (frame->source == dependencies->starts[frame->member + 1]) {
			*frame = frame_at(planner, frame->leader,
					  planner->next_member[frame->member]);
			continue;
		}
		uint32_t source = planner->leaders[dependencies->sources[frame->source++]];

		if (!is_seen[source] &&
		    !(planner->is_member[frame->leader] &&
		      bitset_has(planner->layout->portable, dependencies->nodes[source]->id)))
			return source;
	}
	return NONE;
}

static void append(const struct planner *planner, uint32_t leader)
{
	struct layout *layout = planner->layout;
	uint32_t group = planner->is_member[leader] ? ++layout->n_groups : 0;

	for (uint32_t vertex = leader; vertex != NONE; vertex = planner->next_member[vertex]) {
		struct node *node = planner->dependencies->nodes[vertex];

		layout->groups[node->id] = group;
		g_ptr_array_add(layout->sequence, node);
	}
}

/* Depth first, so that a host node moves only if a group that began before it needs it. */
static GArray *leaders_in_order(const struct planner *planner)
{
	uint32_t count = planner->dependencies->count, depth = 0;
	GArray *order = g_array_new(false, false, sizeof(uint32_t));
	g_autofree bool *is_seen = g_new0(bool, count + 1);
	g_autofree struct frame *stack = g_new(struct frame, count + 1);

	for (uint32_t vertex = 0; vertex < count; vertex++) {
		uint32_t next = is_seen[planner->leaders[vertex]] ? NONE : vertex;

		while (next != NONE || depth) {
			if (next == NONE) {
				g_array_append_vals(order, &stack[--depth].leader, 1);
			} else {
				is_seen[next] = true;
				stack[depth++] = frame_at(planner, next, next);
			}
			next = depth ? next_source(planner, &stack[depth - 1], is_seen) : NONE;
		}
	}
	return order;
}

static void put_in_order(const struct planner *planner)
{
	g_autoptr(GArray) order = leaders_in_order(planner);

	for (guint i = 0; i < order->len; i++)
		append(planner, g_array_index(order, uint32_t, i));
}

/* With a vertex for each of `order`. `places` tells which, by leader. */
static struct dependencies contract(const struct planner *planner, const GArray *order,
				    const uint32_t *places)
{
	GArray *sources = g_array_new(true, false, sizeof(uint32_t));
	uint32_t *starts = g_new0(uint32_t, order->len + 1);

	for (uint32_t place = 0; place < order->len; place++) {
		for (uint32_t member = g_array_index(order, uint32_t, place); member != NONE;
		     member = planner->next_member[member])
			for_each_source (source, planner->dependencies, member) {
				if (places[planner->leaders[*source]] < place)
					g_array_append_val(sources,
							   places[planner->leaders[*source]]);
			}
		starts[place + 1] = sources->len;
	}
	return (struct dependencies){ order->len, NULL, starts,
				      (uint32_t *)g_array_free(sources, false) };
}

/* A path that kept two groups apart may have led through one that is now dissolved. */
static bool merge_remaining_groups(struct planner *planner)
{
	uint32_t count = planner->dependencies->count;
	g_autoptr(GArray) order = leaders_in_order(planner);
	g_autofree uint32_t *places = g_new(uint32_t, count + 1);
	g_autofree bool *is_group = g_new(bool, order->len + 1);

	for (uint32_t place = 0; place < order->len; place++) {
		places[g_array_index(order, uint32_t, place)] = place;
		is_group[place] = planner->is_member[g_array_index(order, uint32_t, place)];
	}
	g_auto(Dependencies) contracted = contract(planner, order, places);
	g_autofree uint32_t *merged = grouping_find(&contracted, is_group);

	for (uint32_t vertex = 0; merged && vertex < count; vertex++)
		planner->leaders[vertex] =
			g_array_index(order, uint32_t, merged[places[planner->leaders[vertex]]]);
	return merged;
}

struct layout *layout_find(const struct graph *graph, struct shapes *shapes,
			   struct support *support, uint64_t min_size)
{
	g_autoptr(Aliases) aliases = graph_is_torch(graph) ? aliases_new(graph) : NULL;
	g_auto(Dependencies) dependencies = dependencies_find(graph, aliases);
	g_auto(Arena) arena = { 0 };
	g_autoptr(Layout) layout = g_new(struct layout, 1);
	size_t room = dependencies.count + 1;
	struct planner planner = { layout,
				   &dependencies,
				   arena_new(&arena, bool, room),
				   arena_new(&arena, const char *, room),
				   .next_member = arena_new(&arena, uint32_t, room),
				   .is_member = arena_new(&arena, bool, room) };

	*layout = (struct layout){ g_ptr_array_sized_new(dependencies.count),
				   g_new0(uint32_t, graph->nodes->len + 1),
				   graph->nodes->len,
				   0,
				   bitset_new(graph->nodes->len),
				   g_array_new(false, false, sizeof(struct refusal)) };
	judge_nodes(&planner, support, shapes, aliases);
	g_autofree uint32_t *leaders = grouping_find(&dependencies, planner.is_supported);

	if (!leaders)
		return NULL;
	planner.leaders = leaders;
	link_members(&planner, min_size, &support->arena);
	/* A group of one node is the same on the host. */
	if (min_size > 2) {
		if (!merge_remaining_groups(&planner))
			return NULL;
		link_members(&planner, min_size, &support->arena);
	}
	list_refusals(&planner);
	put_in_order(&planner);
	return g_steal_pointer(&layout);
}

void layout_free(struct layout *layout)
{
	g_ptr_array_unref(layout->sequence);
	g_free(layout->groups);
	g_free(layout->portable);
	g_array_unref(layout->refusals);
	g_free(layout);
}
