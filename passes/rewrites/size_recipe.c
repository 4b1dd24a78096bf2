/*
 * A vector of sizes is a Concat of pieces. Each is a constant, a value that exists, a Shape, or a
 * Gather from either. The sources are those from which the old nodes computed it.
 */
#include "passes/rewrites/size_recipe.h"

#include "passes/rewrites/folding.h"

enum {
	MAX_SOURCES = 32,
	MAX_ENTRIES = 16,
	FIRST_PARTIAL_SHAPE = 15, /* the opset that gives Shape a start and an end */
};

enum piece_kind {
	PIECE_CONSTANT,
	PIECE_EXISTING,
	PIECE_SHAPE,
	PIECE_GATHER,
	PIECE_GATHER_FROM_SHAPE,
};

static const int nodes_of_piece[] = {
	[PIECE_SHAPE] = 1,
	[PIECE_GATHER] = 1,
	[PIECE_GATHER_FROM_SHAPE] = 2,
};

struct piece {
	enum piece_kind kind;
	int first, count; /* among the wanted entries */
	struct value *source;
	int64_t picks[MAX_ENTRIES]; /* the source's axes or entries */
};

struct search {
	struct rewriter *rw;
	GHashTable *table;
	const struct fact *wanted;
	struct doomed doomed;

	/* Values that hold sizes, and the tensors of which some of them are the shape. */
	struct value *sources[MAX_SOURCES];
	int n_sources;
};

static void add_inputs(struct search *search, const struct node *node)
{
	for (uint32_t i = 0; i < MIN(node->n_in, MAX_ENTRIES); i++) {
		bool is_new = node->in[i] && !value_constant(node->in[i]);

		for (int k = 0; is_new && k < search->n_sources; k++)
			is_new = search->sources[k] != node->in[i];
		if (is_new && search->n_sources < MAX_SOURCES)
			search->sources[search->n_sources++] = node->in[i];
	}
}

static void find_sources(struct search *search, const struct node *node)
{
	add_inputs(search, node);
	for (int i = 0; i < search->n_sources; i++) {
		const struct value *source = search->sources[i];

		if (source->producer && rw_fact(search->rw, source)->contents)
			add_inputs(search, source->producer);
	}
}

static dim_t wanted_entry(const struct search *search, int index)
{
	return search->wanted->contents[index].dim;
}

static bool take_shape(const struct search *search, const struct fact *source, struct piece *piece)
{
	struct dims shape = source->shape;
	bool may_be_part = graph_opset(search->rw->graph, DOMAIN_ONNX) >= FIRST_PARTIAL_SHAPE;

	if (!search->wanted->shape.count || (!may_be_part && piece->count != shape.count))
		return false;
	for (int start = 0; start + piece->count <= shape.count; start++) {
		int i = 0;

		while (i < piece->count &&
		       shape.at[start + i] == wanted_entry(search, piece->first + i))
			i++;
		piece->picks[0] = start;
		if (i == piece->count)
			return true;
	}
	return false;
}

static bool take_entries(const struct search *search, struct dims entries, struct piece *piece)
{
	for (int i = 0; i < piece->count; i++) {
		int k = 0;

		while (k < entries.count && entries.at[k] != wanted_entry(search, piece->first + i))
			k++;
		if (k >= entries.count)
			return false;
		piece->picks[i] = k;
	}
	return true;
}

/* The old nodes that must stay if the value is read. */
static int cost_of_keeping(const struct search *search, struct value *value)
{
	struct doomed rest;

	doomed_find(&rest, search->doomed.nodes[0], VALUES(value));
	return search->doomed.count - rest.count;
}

static void offer(struct piece *best, int *best_cost, const struct piece *piece, int cost)
{
	if (cost < *best_cost) {
		*best = *piece;
		*best_cost = cost;
	}
}

/* Finds the cheapest way to some of the wanted entries, and gives its cost in nodes. */
static int choose_piece(const struct search *search, const int *source_costs, struct piece *best)
{
	struct piece piece = *best;
	struct fact part = *search->wanted;
	int cost = MAX_DOOMED;
	dim_t length = piece.count, room[MAX_RANK];

	part.contents += piece.first;
	part.n_contents = piece.count;
	part.shape.at = &length;
	if (fact_is_constant(&part))
		return 0;
	piece.kind = PIECE_EXISTING;
	piece.source = size_table_find(search->rw, search->table, &part);
	if (piece.source && piece.count < search->wanted->n_contents)
		offer(best, &cost, &piece, cost_of_keeping(search, piece.source));
	for (int i = 0; i < search->n_sources && cost; i++) {
		const struct fact *fact = rw_fact(search->rw, piece.source = search->sources[i]);

		piece.kind = PIECE_SHAPE;
		if (take_shape(search, fact, &piece))
			offer(best, &cost, &piece, 1 + source_costs[i]);
		piece.kind = PIECE_GATHER;
		if (take_entries(search, vector_entries(fact, room), &piece))
			offer(best, &cost, &piece, 1 + source_costs[i]);
		piece.kind = PIECE_GATHER_FROM_SHAPE;
		if (take_entries(search, fact->shape, &piece))
			offer(best, &cost, &piece, 2 + source_costs[i]);
	}
	return cost;
}

/* Cuts the entries into the cheapest pieces, listed from the last. Gives their number, or 0. */
static int choose_pieces(const struct search *search, struct piece *pieces)
{
	int length = search->wanted->n_contents, count = 0;
	int source_costs[MAX_SOURCES], costs[MAX_ENTRIES + 1] = { 0 };
	struct piece last[MAX_ENTRIES + 1];

	for (int i = 0; i < search->n_sources; i++)
		source_costs[i] = cost_of_keeping(search, search->sources[i]);
	for (int end = 1; end <= length; end++) {
		costs[end] = MAX_DOOMED;
		for (int first = 0; first < end; first++) {
			struct piece piece = { PIECE_CONSTANT, first, end - first };
			int cost = costs[first] + choose_piece(search, source_costs, &piece);
			bool needs_concat = first && end == length;

			offer(&last[end], &costs[end], &piece, cost + needs_concat);
		}
	}
	for (int end = length; end && costs[end] < MAX_DOOMED; end = last[end].first)
		pieces[count++] = last[end];
	return count;
}

/* Constant nodes do not count: they are weights in all but form. */
static bool saves_nodes(const struct search *search, const struct piece *pieces, int count)
{
	struct value *kept[MAX_ENTRIES];
	struct doomed doomed;
	uint32_t n_kept = 0;
	int saved = -(count > 1);

	for (int i = 0; i < count; i++) {
		if (pieces[i].kind != PIECE_CONSTANT)
			kept[n_kept++] = pieces[i].source;
		saved -= nodes_of_piece[pieces[i].kind];
	}
	doomed_find(&doomed, search->doomed.nodes[0], (struct value_list){ n_kept, kept });
	for (int i = 0; i < doomed.count; i++)
		saved += doomed.nodes[i]->op != OP_CONSTANT;
	return saved > 0;
}

/* If it is `alone`, the piece's node takes the place of the node in hand. */
static struct value *make_piece(const struct search *search, const struct piece *piece, bool alone)
{
	struct rewriter *rw = search->rw;
	struct value *inputs[2] = { piece->source };
	struct attr attrs[2];
	struct new_node spec = { OP_SHAPE, { 2, inputs }, { 0, attrs } };
	int64_t numbers[MAX_ENTRIES], count = piece->count, start = piece->picks[0];

	switch (piece->kind) {
	case PIECE_CONSTANT:
		for (int i = 0; i < piece->count; i++)
			numbers[i] = wanted_entry(search, piece->first + i);
		return rw_add_ints(rw, "sizes", numbers, piece->count);
	case PIECE_EXISTING:
		return piece->source;
	case PIECE_SHAPE:
		if (start)
			attrs[spec.attrs.count++] = rw_attr_int(rw, "start", start);
		if (start + count < rw_fact(rw, piece->source)->shape.count)
			attrs[spec.attrs.count++] = rw_attr_int(rw, "end", start + count);
		break;
	case PIECE_GATHER_FROM_SHAPE:
	case PIECE_GATHER:
		if (piece->kind == PIECE_GATHER_FROM_SHAPE)
			inputs[0] = rw_add_node(rw, spec);
		spec.op = OP_GATHER;
		inputs[1] = rw_add_constant(rw, "indices",
					    tensor_new(&rw->graph->arena, DTYPE_INT64,
						       search->wanted->shape.count, &count,
						       piece->picks));
		break;
	}
	return alone ? rw_replace_node(rw, rw->at, 1, spec)->out[0] : rw_add_node(rw, spec);
}

bool rebuild_sizes(struct rewriter *rw, GHashTable *table, struct node *node)
{
	struct search search = { rw, table, rw_fact(rw, node->out[0]) };
	struct piece pieces[MAX_ENTRIES];
	struct value *parts[MAX_ENTRIES];

	if (node->n_out != 1 || node->has_blocks || search.wanted->dtype != DTYPE_INT64 ||
	    search.wanted->shape.count > 1 || search.wanted->n_contents > MAX_ENTRIES ||
	    fact_is_constant(search.wanted) || !graph_opset(rw->graph, DOMAIN_ONNX))
		return false;
	doomed_find(&search.doomed, node, (struct value_list){ 0 });
	if (search.doomed.count == 1)
		return false;
	find_sources(&search, node);
	int count = choose_pieces(&search, pieces);

	if (!count || !saves_nodes(&search, pieces, count))
		return false;
	for (int i = 0; i < count; i++)
		parts[i] = make_piece(&search, &pieces[count - 1 - i], count == 1);
	if (count > 1)
		rw_replace_node(rw, node, 1,
				(struct new_node){ OP_CONCAT,
						   { count, parts },
						   ATTRS(rw_attr_int(rw, "axis", 0)) });
	return true;
}
