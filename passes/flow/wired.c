/* Searches along the wires of a PyTorch graph. */
#include "ir/graph/error.h"
#include "passes/flow/wiring.h"

/* A vertex that the search has reached, and the step that needs it. */
struct step {
	vertex_t vertex;
	uint32_t needed_by;
	enum aspect aspect;
};

#define NO_STEP UINT32_MAX

typedef struct search {
	struct wiring *wiring;
	GArray *steps;
	uint8_t *needs; /* by vertex */
} Search;

static void search_clear(struct search *search)
{
	wiring_free(search->wiring);
	g_array_unref(search->steps);
	g_free(search->needs);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

static struct search search_open(const struct graph *graph)
{
	struct wiring *wiring = wiring_new(graph);

	return (struct search){ wiring, g_array_new(false, false, sizeof(struct step)),
				g_malloc0(wiring->vertices->len) };
}

static void need(struct search *search, struct step step)
{
	if (!step.vertex || step.aspect <= search->needs[step.vertex])
		return;
	search->needs[step.vertex] = step.aspect;
	g_array_append_val(search->steps, step);
}

static enum aspect through(enum wire_kind kind, enum aspect aspect)
{
	if (kind == WIRE_ELEMENTS)
		return aspect == ASPECT_DATA ? aspect : ASPECT_NONE;
	if (kind == WIRE_TYPE || aspect == ASPECT_TYPE)
		return ASPECT_TYPE;
	return kind == WIRE_SHAPE ? ASPECT_SHAPE : kind == WIRE_DATA ? ASPECT_DATA : aspect;
}

/* Breadth first, from the targets as they are in the end. */
static void search_back(struct search *search, const struct bitset *targets)
{
	const struct wiring *wiring = search->wiring;

	for_each_bit (id, targets)
		need(search, (struct step){ wiring->of_value[id], NO_STEP, ASPECT_DATA });
	for (guint head = 0; head < search->steps->len && !interrupted; head++) {
		struct step step = g_array_index(search->steps, struct step, head);

		for (uint32_t at = wiring_vertex(wiring, step.vertex)->first_in; at;
		     at = wiring_wire(wiring, at)->next_in) {
			const struct wire *wire = wiring_wire(wiring, at);

			need(search,
			     (struct step){ wire->source, head, through(wire->kind, step.aspect) });
		}
	}
}

static struct bitset *values_of(const struct wiring *wiring, const struct bitset *vertices)
{
	struct bitset *values = bitset_new(wiring->graph->values->len);

	for_each_bit (vertex, vertices)
		if (wiring_vertex(wiring, vertex)->value)
			bitset_add(values, wiring_vertex(wiring, vertex)->value->id);
	return values;
}

static struct bitset *needed_vertices(const struct search *search)
{
	struct bitset *needed = bitset_new(search->wiring->vertices->len);

	for (guint i = 0; i < search->steps->len; i++)
		bitset_add(needed, g_array_index(search->steps, struct step, i).vertex);
	return needed;
}

uint8_t *wired_needs(const struct graph *graph, const struct bitset *targets)
{
	g_auto(Search) search = search_open(graph);
	uint8_t *needs = g_malloc0(graph->values->len + 1);

	search_back(&search, targets);
	for (vertex_t vertex = 1; vertex < search.wiring->vertices->len; vertex++) {
		const struct value *value = wiring_vertex(search.wiring, vertex)->value;

		if (value)
			needs[value->id] = MAX(needs[value->id], search.needs[vertex]);
	}
	return needs;
}

struct bitset *wired_alive(const struct graph *graph)
{
	g_auto(Search) search = search_open(graph);
	g_autoptr(Bitset) outputs = bitset_new(graph->values->len);

	for (uint32_t i = 0; i < graph->main->ret.n_in; i++)
		bitset_add(outputs, graph->main->ret.in[i]->id);
	need(&search, (struct step){ search.wiring->effects, NO_STEP, ASPECT_DATA });
	search_back(&search, outputs);
	g_autoptr(Bitset) needed = needed_vertices(&search);

	return values_of(search.wiring, needed);
}

/*
 * For each vertex, the least of it that depends on the sources: its type, and so all of it; its
 * shape and data; or only its data.
 */
static uint8_t *search_forward(const struct wiring *wiring, const struct bitset *sources)
{
	uint8_t *least = g_malloc0(wiring->vertices->len);
	g_autoptr(GArray) work = g_array_new(false, false, sizeof(vertex_t));

	for (vertex_t vertex = 1; vertex < wiring->vertices->len; vertex++) {
		const struct value *value = wiring_vertex(wiring, vertex)->value;

		if (value && bitset_has(sources, value->id)) {
			least[vertex] = ASPECT_TYPE;
			g_array_append_val(work, vertex);
		}
	}
	for (guint head = 0; head < work->len && !interrupted; head++) {
		vertex_t source = g_array_index(work, vertex_t, head);

		for (uint32_t at = wiring_vertex(wiring, source)->first_out; at;
		     at = wiring_wire(wiring, at)->next_out) {
			const struct wire *wire = wiring_wire(wiring, at);
			enum aspect aspect = ASPECT_TYPE;

			while (aspect <= ASPECT_DATA && through(wire->kind, aspect) < least[source])
				aspect++;
			if (aspect > ASPECT_DATA ||
			    (least[wire->target] && least[wire->target] <= aspect))
				continue;
			least[wire->target] = aspect;
			g_array_append_val(work, wire->target);
		}
	}
	return least;
}

struct bitset *wired_descendants(const struct graph *graph, const struct bitset *sources)
{
	g_autoptr(Wiring) wiring = wiring_new(graph);
	g_autofree uint8_t *least = search_forward(wiring, sources);
	g_autoptr(Bitset) reached = bitset_new(wiring->vertices->len);

	for (vertex_t vertex = 1; vertex < reached->size; vertex++)
		if (least[vertex])
			bitset_add(reached, vertex);
	return values_of(wiring, reached);
}

/* An in-place op changes the very tensor that it is given, which is no reason to go back to it. */
static void leave_out_own_memory(const struct wiring *wiring, const struct bitset *sources,
				 struct bitset *vertices)
{
	g_autoptr(Bitset) regions = bitset_new(aliases_region_count(wiring->aliases));

	for_each_bit (id, sources)
		bitset_add(regions,
			   aliases_region(wiring->aliases, graph_value(wiring->graph, id)));
	for_each_bit (id, vertices) {
		const struct vertex *vertex = wiring_vertex(wiring, id);

		if (vertex->is_final && !value_is_model_output(vertex->value) &&
		    bitset_has(regions, aliases_region(wiring->aliases, vertex->value)))
			bitset_remove(vertices, id);
	}
}

struct bitset *wired_between(const struct graph *graph, const struct bitset *sources,
			     const struct bitset *targets)
{
	g_auto(Search) search = search_open(graph);
	g_autofree uint8_t *least = sources ? search_forward(search.wiring, sources) : NULL;
	g_autoptr(Bitset) between = bitset_new(search.wiring->vertices->len);

	if (targets)
		search_back(&search, targets);
	for (vertex_t vertex = 1; vertex < between->size; vertex++) {
		enum aspect from = least ? least[vertex] : ASPECT_TYPE;

		if (from && (!targets || search.needs[vertex] >= from))
			bitset_add(between, vertex);
	}
	if (sources && !targets)
		leave_out_own_memory(search.wiring, sources, between);
	return values_of(search.wiring, between);
}

enum aspect wired_path(const struct graph *graph, const struct bitset *sources,
		       const struct bitset *targets, GPtrArray *values)
{
	g_auto(Search) search = search_open(graph);
	enum aspect carried = ASPECT_NONE;
	uint32_t at = NO_STEP;

	search_back(&search, targets);
	const struct step *steps = (struct step *)search.steps->data;

	for (guint i = 0; i < search.steps->len; i++) {
		const struct value *value = wiring_vertex(search.wiring, steps[i].vertex)->value;

		if (steps[i].aspect > carried && value && bitset_has(sources, value->id)) {
			carried = steps[i].aspect;
			at = i;
		}
	}
	for (; at != NO_STEP; at = steps[at].needed_by) {
		const struct value *value = wiring_vertex(search.wiring, steps[at].vertex)->value;

		if (value && (!values->len || values->pdata[values->len - 1] != value))
			g_ptr_array_add(values, (gpointer)value);
	}
	return carried;
}

static bool shape_is_fixed(const struct vertex *vertex, struct shapes *shapes)
{
	if (!vertex->value)
		return vertex->keeps_shape;
	const struct fact *fact = shapes_fact(shapes, vertex->value);

	return fact->kind == TYPE_TENSOR ? dims_all_const(fact->shape) : dim_is_const(fact->length);
}

struct bitset *wired_constants(const struct graph *graph, struct shapes *shapes)
{
	g_autoptr(Wiring) wiring = wiring_new(graph);
	g_autoptr(Bitset) seen = bitset_new(wiring->vertices->len);
	g_autoptr(Bitset) varying = bitset_new(wiring->vertices->len);
	g_autoptr(GArray) work = g_array_new(false, false, sizeof(vertex_t));
	struct bitset *constants = bitset_new(graph->values->len);

	for (vertex_t vertex = 1; vertex < seen->size; vertex++)
		if (wiring_vertex(wiring, vertex)->varies && bitset_add(seen, vertex))
			g_array_append_val(work, vertex);
	for (guint head = 0; head < work->len && !interrupted; head++) {
		const struct vertex *source =
			wiring_vertex(wiring, g_array_index(work, vertex_t, head));

		/* Inference also sees a fixed dimension picked from among dynamic ones. */
		if (source->value && fact_is_constant(shapes_fact(shapes, source->value)))
			continue;
		bitset_add(varying, g_array_index(work, vertex_t, head));
		for (uint32_t at = source->first_out; at; at = wiring_wire(wiring, at)->next_out) {
			const struct wire *wire = wiring_wire(wiring, at);

			if (wire->kind != WIRE_TYPE &&
			    (wire->kind != WIRE_SHAPE || !shape_is_fixed(source, shapes)) &&
			    bitset_add(seen, wire->target))
				g_array_append_val(work, wire->target);
		}
	}
	for (uint32_t id = 0; id < constants->size && !interrupted; id++)
		if (wiring->of_value[id] && !bitset_has(varying, wiring->of_value[id]))
			bitset_add(constants, id);
	return constants;
}
