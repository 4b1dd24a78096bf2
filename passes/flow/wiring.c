#include "passes/flow/wiring.h"

#include "ir/graph/bounds.h"
#include "ir/graph/hash.h"

/* Past this many vertices, calls and containers are taken whole. */
enum {
	MAX_DETAILED_VERTICES = 1 << 22
};

struct member {
	vertex_t vertex, whole;
	uint32_t place;
};

struct builder {
	struct wiring *wiring;
	vertex_t *of_value, *of_version;
	GArray *members;        /* struct member, in the order in which they were asked for */
	GHashTable *member_ids; /* whole and place -> vertex */
	vertex_t guard;         /* depends on the conditions under which the node in hand runs */
	int depth;
};

static vertex_t add_vertex(struct builder *builder, const struct value *value)
{
	struct vertex vertex = { value && value->block && !value->block->function ? value : NULL };

	g_array_append_val(builder->wiring->vertices, vertex);
	return builder->wiring->vertices->len - 1;
}

static struct vertex *vertex_at(const struct builder *builder, vertex_t vertex)
{
	return wiring_vertex(builder->wiring, vertex);
}

static void add_wire(struct builder *builder, vertex_t target, vertex_t source, enum wire_kind kind)
{
	if (!target)
		return;
	struct wire wire = { source, target, kind, vertex_at(builder, target)->first_in,
			     vertex_at(builder, source)->first_out };

	vertex_at(builder, target)->first_in = vertex_at(builder, source)->first_out =
		builder->wiring->wires->len;
	g_array_append_val(builder->wiring->wires, wire);
}

static vertex_t vertex_of(struct builder *builder, const struct value *value)
{
	if (value && !builder->of_value[value->id])
		builder->of_value[value->id] = add_vertex(builder, value);
	return value ? builder->of_value[value->id] : NO_VERTEX;
}

/* A function's values get new vertices in each call. */
static void define(struct builder *builder, struct value *const *values, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (values[i] && values[i]->block->function)
			builder->of_value[values[i]->id] = add_vertex(builder, NULL);
}

/* Hands an input on, to be read by whoever gets it. */
static void forward(struct builder *builder, vertex_t target, const struct node *node,
		    uint32_t input)
{
	add_wire(builder, target, vertex_of(builder, node_input(node, input)), WIRE_SAME);
}

static void read_input(struct builder *builder, vertex_t target, const struct node *node,
		       uint32_t input, enum wire_kind kind)
{
	struct version_list seen;

	if (!node_input(node, input))
		return;
	add_wire(builder, target, vertex_of(builder, node->in[input]), kind);
	versions_read(builder->wiring->versions, node, input, &seen);
	for (uint32_t i = 0; i < seen.count; i++)
		add_wire(builder, target, builder->of_version[seen.at[i]],
			 kind == WIRE_SAME ? WIRE_FOLLOWS : kind);
}

static void read_all(struct builder *builder, vertex_t target, const struct node *node)
{
	for (uint32_t i = 0; i < node->n_in; i++)
		read_input(builder, target, node, i, WIRE_DATA);
}

static guint hash_member(gconstpointer key)
{
	return hash_mix(0, *(const guint64 *)key);
}

static vertex_t member_of(struct builder *builder, vertex_t whole, uint32_t place)
{
	guint64 key = (guint64)place << 32 | whole;
	struct member member = { GPOINTER_TO_UINT(g_hash_table_lookup(builder->member_ids, &key)),
				 whole, place };

	if (member.vertex || !whole || builder->wiring->vertices->len > MAX_DETAILED_VERTICES)
		return member.vertex ? member.vertex : whole;
	member.vertex = add_vertex(builder, vertex_at(builder, whole)->value);
	g_hash_table_insert(builder->member_ids, g_memdup2(&key, sizeof(key)),
			    GUINT_TO_POINTER(member.vertex));
	g_array_append_val(builder->members, member);
	return member.vertex;
}

/* A member depends on what its container does, but only on its own place in that. */
static void wire_member(struct builder *builder, struct member member)
{
	struct vertex whole = *vertex_at(builder, member.whole);

	vertex_at(builder, member.vertex)->varies = whole.varies;
	if (member.place < whole.n_packed) {
		add_wire(builder, member.vertex,
			 wiring_wire(builder->wiring, whole.first_packed + member.place)->source,
			 WIRE_SAME);
		return;
	}
	/* What has no wires is where a search ends, so it must be reached itself. */
	if (!whole.first_in)
		add_wire(builder, member.vertex, member.whole, WIRE_FOLLOWS);
	for (uint32_t at = whole.first_in; at; at = wiring_wire(builder->wiring, at)->next_in) {
		struct wire wire = *wiring_wire(builder->wiring, at);

		add_wire(builder, member.vertex,
			 wire.kind == WIRE_SAME ? member_of(builder, wire.source, member.place)
						: wire.source,
			 wire.kind);
	}
}

static bool is_list(const struct value *value)
{
	return g_str_has_prefix(value_annotation(value), "List[");
}

/* Whether its members stay where they were put. */
static bool has_places(const struct builder *builder, const struct value *value)
{
	const struct type *type = value ? value_declared_type(value) : NULL;

	return type && (is_list(value) || type->kind == TYPE_SEQUENCE) &&
	       aliases_write(builder->wiring->aliases, value) != WRITE_SHAPE;
}

static enum wire_kind kind_of_input(const struct node *node, uint32_t input)
{
	const struct op_traits *traits = node_traits(node);
	const struct type *type = node->in[input] ? value_declared_type(node->in[input]) : NULL;
	uint32_t place = torch_input_place(node, input);

	if (input_set_has(traits->type_only, place))
		return WIRE_TYPE;
	if (input_set_has(traits->shape_only, place))
		return WIRE_SHAPE;
	/* As in [0] * n. */
	if (node->op == OP_ATEN_MUL && is_list(node_output(node, 0)) && type && !type->rank)
		return WIRE_DATA;
	return input_set_has(traits->sizing, place) ? WIRE_DATA : WIRE_FOLLOWS;
}

static bool may_vary(const struct builder *builder, const struct node *node)
{
	if (node->op == OP_PRIM_GET_ATTR)
		return region_write(builder->wiring->aliases,
				    aliases_attribute(builder->wiring->aliases, node));
	return node->op == OP_UNKNOWN || node->op == OP_PRIM_MODE || node_is_random(node);
}

static void add_versions(struct builder *builder, struct version_range range, vertex_t cause)
{
	for (version_t v = range.first; v < range.end; v++) {
		const struct version *version = versions_get(builder->wiring->versions, v);
		vertex_t vertex = builder->of_version[v] = add_vertex(builder, NULL);
		enum wire_kind for_shape =
			version->kind == VERSION_WRITE ? WIRE_FOLLOWS : WIRE_DATA;

		vertex_at(builder, vertex)->keeps_shape =
			region_write(builder->wiring->aliases, version->region) != WRITE_SHAPE;
		add_wire(builder, vertex, builder->of_version[version->from[0]], WIRE_FOLLOWS);
		if (version->kind != VERSION_ROUND)
			add_wire(builder, vertex, builder->of_version[version->from[1]],
				 WIRE_FOLLOWS);
		add_wire(builder, vertex, cause,
			 version->write == WRITE_SHAPE ? for_shape : WIRE_ELEMENTS);
	}
}

/* Gives what its writes depend on. */
static vertex_t wire_op(struct builder *builder, const struct node *node)
{
	const struct wiring *wiring = builder->wiring;
	bool has_one_output = node->n_out == 1 && node->out[0];
	vertex_t all =
		has_one_output ? vertex_of(builder, node->out[0]) : add_vertex(builder, NULL);

	for (uint32_t i = 0; i < node->n_in; i++)
		read_input(builder, all, node, i, kind_of_input(node, i));
	add_wire(builder, all, builder->of_version[versions_of_attribute(wiring->versions, node)],
		 WIRE_FOLLOWS);
	vertex_at(builder, all)->varies = may_vary(builder, node);
	vertex_t done = has_one_output || !node->n_out ? all : add_vertex(builder, NULL);

	for (uint32_t i = 0; !has_one_output && i < node->n_out; i++) {
		add_wire(builder, vertex_of(builder, node->out[i]), all, WIRE_FOLLOWS);
		add_wire(builder, done, node->out[i] ? vertex_of(builder, node->out[i]) : all,
			 WIRE_FOLLOWS);
	}
	/* What a branch that is ruled out would write is kept too, since an edit may rule it in. */
	if (node_is_observable(node) ||
	    (aliases_never_runs(wiring->aliases, node) && node_has_effects(node))) {
		add_wire(builder, wiring->effects, done, WIRE_DATA);
		add_wire(builder, wiring->effects, builder->guard, WIRE_DATA);
	}
	return done;
}

static void wire_pack(struct builder *builder, const struct node *node)
{
	vertex_t whole = vertex_of(builder, node->out[0]);

	vertex_at(builder, whole)->first_packed = builder->wiring->wires->len;
	vertex_at(builder, whole)->n_packed = node->n_in;
	for (uint32_t i = 0; i < node->n_in; i++)
		add_wire(builder, whole, vertex_of(builder, node->in[i]), WIRE_FOLLOWS);
}

/* Negative if it is not known. */
static int64_t place_taken(const struct builder *builder, const struct node *node)
{
	const struct literal *index = value_literal(node_input(node, 1), NULL);

	if (!index || index->kind != LITERAL_INT || index->integer > INT32_MAX ||
	    !has_places(builder, node_input(node, 0)))
		return -1;
	return index->integer +
	       (index->integer < 0 ? value_declared_type(node->in[0])->n_members : 0);
}

/* False if the node is no such one, or its members cannot be told apart. */
static bool wire_members(struct builder *builder, const struct node *node)
{
	const struct value *in = node_input(node, 0), *out = node_output(node, 0);

	switch (node->op) {
	case OP_PRIM_LIST_CONSTRUCT:
	case OP_PRIM_TUPLE_CONSTRUCT:
		if (out)
			wire_pack(builder, node);
		return true;
	case OP_PRIM_LIST_UNPACK:
	case OP_PRIM_TUPLE_UNPACK:
		for (uint32_t i = 0; has_places(builder, in) && i < node->n_out; i++)
			add_wire(builder, vertex_of(builder, node->out[i]),
				 member_of(builder, vertex_of(builder, in), i), WIRE_SAME);
		return has_places(builder, in);
	case OP_PRIM_GET_ITEM:
		if (place_taken(builder, node) < 0)
			return false;
		add_wire(builder, vertex_of(builder, out),
			 member_of(builder, vertex_of(builder, in), place_taken(builder, node)),
			 WIRE_SAME);
		read_input(builder, vertex_of(builder, out), node, 1, WIRE_DATA);
		return true;
	case OP_PRIM_CAST:
		forward(builder, vertex_of(builder, out), node, 0);
		return true;
	default:
		return false;
	}
}

static void wire_node(struct builder *builder, const struct node *node);

static void wire_block(struct builder *builder, const struct block *block, vertex_t condition)
{
	vertex_t outer = builder->guard;

	if (condition) {
		builder->guard = add_vertex(builder, NULL);
		add_wire(builder, builder->guard, outer, WIRE_DATA);
		add_wire(builder, builder->guard, condition, WIRE_DATA);
	}
	builder->depth++;
	for_each_node (node, block)
		wire_node(builder, node);
	builder->depth--;
	builder->guard = outer;
}

static void wire_call(struct builder *builder, const struct node *node, const struct block *body)
{
	define(builder, body->inputs, body->n_inputs);
	for (uint32_t i = 0; i < body->n_inputs; i++) {
		if (body->owner)
			forward(builder, vertex_of(builder, body->inputs[i]), node, i);
		else
			read_input(builder, vertex_of(builder, body->inputs[i]), node, i,
				   WIRE_SAME);
	}
	wire_block(builder, body, NO_VERTEX);
	for (uint32_t i = 0; i < node->n_out; i++) {
		if (body->owner)
			forward(builder, vertex_of(builder, node->out[i]), &body->ret, i);
		else
			read_input(builder, vertex_of(builder, node->out[i]), &body->ret, i,
				   WIRE_SAME);
	}
}

static void wire_if(struct builder *builder, const struct node *node, vertex_t condition)
{
	const struct block *branch;

	read_input(builder, condition, node, 0, WIRE_DATA);
	for (uint32_t k = 0; (branch = node_block(node, k)); k++) {
		wire_block(builder, branch, condition);
		for (uint32_t i = 0; i < node->n_out; i++)
			forward(builder, vertex_of(builder, node->out[i]), &branch->ret, i);
	}
	for (uint32_t i = 0; i < node->n_out; i++)
		add_wire(builder, vertex_of(builder, node->out[i]), condition, WIRE_DATA);
}

static void wire_carried(struct builder *builder, const struct node *node, const struct block *body,
			 vertex_t rounds)
{
	read_input(builder, rounds, node, 0, WIRE_DATA);
	read_input(builder, rounds, node, 1, WIRE_DATA);
	read_input(builder, rounds, &body->ret, 0, WIRE_DATA);
	if (body->n_inputs)
		read_input(builder, vertex_of(builder, body->inputs[0]), node, 0, WIRE_DATA);
	for (uint32_t i = 0; i < node->n_out; i++) {
		vertex_t ends[] = { vertex_of(builder, node->out[i]),
				    vertex_of(builder, i + 1 < body->n_inputs ? body->inputs[i + 1]
									      : NULL) };

		for (int k = 0; k < 2; k++) {
			forward(builder, ends[k], node, i + 2);
			forward(builder, ends[k], &body->ret, i + 1);
		}
		add_wire(builder, ends[0], rounds, WIRE_DATA);
	}
}

/* Of any node with blocks but a prim::Loop, everything depends on everything. */
static void wire_rounds(struct builder *builder, const struct node *node, vertex_t rounds)
{
	struct version_range round = versions_of_round(builder->wiring->versions, node);
	const struct block *block;

	add_versions(builder, round, NO_VERTEX);
	for (uint32_t k = 0; (block = node_block(node, k)); k++) {
		define(builder, block->inputs, block->n_inputs);
		for (uint32_t i = 0; i < block->n_inputs; i++) {
			vertex_t input = vertex_of(builder, block->inputs[i]);

			vertex_at(builder, input)->varies = true;
			if (node->op != OP_PRIM_LOOP)
				add_wire(builder, input, rounds, WIRE_DATA);
		}
		wire_block(builder, block, rounds);
		if (node->op == OP_PRIM_LOOP)
			wire_carried(builder, node, block, rounds);
		else
			read_all(builder, rounds, &block->ret);
	}
	for (version_t v = round.first; v < round.end; v++) {
		vertex_at(builder, builder->of_version[v])->varies = true;
		add_wire(builder, builder->of_version[v],
			 builder->of_version[versions_get(builder->wiring->versions, v)->from[1]],
			 WIRE_FOLLOWS);
	}
	if (node->op == OP_PRIM_LOOP)
		return;
	add_wire(builder, rounds, wire_op(builder, node), WIRE_DATA);
	for (uint32_t i = 0; i < node->n_out; i++)
		add_wire(builder, vertex_of(builder, node->out[i]), rounds, WIRE_DATA);
}

static void wire_node(struct builder *builder, const struct node *node)
{
	struct version_range made = versions_after(builder->wiring->versions, node);
	const struct block *branches[2];
	vertex_t cause = NO_VERTEX;

	define(builder, node->out, node->n_out);
	if (node->op == OP_PRIM_CALL && node_block(node, 0)) {
		wire_call(builder, node, node_block(node, 0));
	} else if (node->op == OP_PRIM_IF && node_branches(node, branches)) {
		wire_if(builder, node, cause = add_vertex(builder, NULL));
	} else if (node->has_blocks) {
		wire_rounds(builder, node, cause = add_vertex(builder, NULL));
	} else if (node->op == OP_CALL && builder->depth < MAX_NESTING &&
		   builder->wiring->vertices->len < MAX_DETAILED_VERTICES) {
		read_all(builder, cause = add_vertex(builder, NULL), node);
		wire_call(builder, node, node->type->function->body);
	} else if (!wire_members(builder, node)) {
		cause = wire_op(builder, node);
	}
	add_versions(builder, made, cause);
}

static vertex_t last_version(const struct builder *builder, region_t region)
{
	return builder->of_version[versions_last(builder->wiring->versions, region)];
}

static void wire_end(struct builder *builder, const struct value *value)
{
	struct wiring *wiring = builder->wiring;
	region_t region = aliases_region(wiring->aliases, value);
	struct regions parts = region_written_parts(wiring->aliases, region);
	vertex_t own = wiring->of_value[value->id] = vertex_of(builder, value);
	bool is_stored = value->kind == VALUE_PARAM ||
			 (value->producer && aliases_attribute(wiring->aliases, value->producer));

	/* An earlier run may have written to what is stored. */
	vertex_at(builder, own)->varies |= value_is_model_input(value) ||
					   value->kind == VALUE_UNDEFINED ||
					   (is_stored && parts.count);
	if (!parts.count)
		return;
	vertex_t final = wiring->of_value[value->id] = add_vertex(builder, value);

	vertex_at(builder, final)->is_final = true;
	add_wire(builder, final, own, WIRE_FOLLOWS);
	for (uint32_t i = 0; i < parts.count; i++)
		add_wire(builder, final, last_version(builder, parts.at[i]), WIRE_FOLLOWS);
}

struct wiring *wiring_new(const struct graph *graph)
{
	struct wiring *wiring = g_new0(struct wiring, 1);
	g_autoptr(GArray) members = g_array_new(false, false, sizeof(struct member));
	g_autoptr(GHashTable) member_ids =
		g_hash_table_new_full(hash_member, g_int64_equal, g_free, NULL);

	wiring->graph = graph;
	wiring->aliases = aliases_new(graph);
	wiring->versions = versions_new(graph, wiring->aliases, WRITE_DATA);
	wiring->vertices = g_array_set_size(g_array_new(false, true, sizeof(struct vertex)), 1);
	wiring->wires = g_array_set_size(g_array_new(false, true, sizeof(struct wire)), 1);
	wiring->of_value = g_new0(vertex_t, graph->values->len);
	g_autofree vertex_t *of_value = g_new0(vertex_t, graph->values->len);
	g_autofree vertex_t *of_version = g_new0(vertex_t, versions_count(wiring->versions));
	struct builder builder = { wiring, of_value, of_version, members, member_ids };

	wiring->effects = add_vertex(&builder, NULL);
	wire_block(&builder, graph->main, NO_VERTEX);
	for (guint id = 0; id < graph->values->len; id++)
		if (value_is_live(graph_value(graph, id)))
			wire_end(&builder, graph_value(graph, id));
	for (region_t region = 1; region < aliases_region_count(wiring->aliases); region++)
		if (last_version(&builder, region) && region_is_outside(wiring->aliases, region))
			add_wire(&builder, wiring->effects, last_version(&builder, region),
				 WIRE_DATA);
	for (guint i = 0; i < members->len; i++)
		wire_member(&builder, g_array_index(members, struct member, i));
	return wiring;
}

void wiring_free(struct wiring *wiring)
{
	versions_free(wiring->versions);
	aliases_free(wiring->aliases);
	g_array_unref(wiring->vertices);
	g_array_unref(wiring->wires);
	g_free(wiring->of_value);
	g_free(wiring);
}
