#include "passes/inputs/usage.h"

#include "ir/graph/paddle_nodes.h"
#include "ir/graph/torch.h"
#include "ir/graph/words.h"

#include <inttypes.h>

enum {
	MAX_FOLLOWED = 4096
};

struct trail {
	const struct value *value;
	bool recast; /* or it has become part of something else */
};

struct search {
	struct shapes *shapes;
	GArray *trails;
	GHashTable *seen;
	struct usage usage;
};

/* Ops that look up rows: the places of the table and the indices, and their names in PyTorch. */
static const struct lookup {
	enum op op;
	uint32_t table, indices;
	const char *table_name, *indices_name;
} lookups[] = {
	{ OP_GATHER, 0, 1 },
	{ OP_GATHER_ELEMENTS, 0, 1 },
	{ OP_MS_GATHER_BLOCK_QUANTIZED, 0, 1 },
	{ OP_MS_EMBED_LAYER_NORMALIZATION, 2, 0 },
	{ OP_MS_EMBED_LAYER_NORMALIZATION, 4, 1 },
	{ OP_ATEN_EMBEDDING, 0, 1, "weight", "indices" },
	{ OP_ATEN_EMBEDDING_BAG, 0, 1, "weight", "indices" },
	{ OP_ATEN_INDEX_SELECT, 0, 2, "self", "index" },
	{ OP_ATEN_GATHER, 0, 2, "self", "index" },
};

static const struct value *argument(const struct node *node, uint32_t place, const char *name)
{
	struct literal given;

	if (!name)
		return node_input(node, place);
	return torch_argument(node, place, name, &given) && given.kind == LITERAL_INPUT
		       ? node_input(node, given.integer)
		       : NULL;
}

/* -1 if it is not a constant. */
static int64_t lookup_axis(struct shapes *shapes, const struct node *node,
			   const struct lookup *lookup, int rank)
{
	int64_t axis =
		attr_int(node_attr(node, "axis"), attr_int(node_attr(node, "gather_axis"), 0));

	if (lookup->indices == 2) {
		const struct value *value = argument(node, 1, "dim");
		const struct fact *fact = value ? shapes_fact(shapes, value) : NULL;
		const struct literal *named = node_literal(node, "dim");

		if (fact && fact->n_contents == 1 && fact_is_constant(fact))
			axis = fact->contents->dim;
		else if (named && named->kind == LITERAL_INT)
			axis = named->integer;
		else
			return -1;
	}
	return axis < 0 ? axis + rank : axis;
}

static void note_reader(struct search *search, struct trail trail, const struct node *node,
			const struct fact *weight)
{
	/* One in a branch may be meant for another type. */
	for (const struct node *owner = node->block->owner; owner; owner = owner->block->owner)
		if (owner->op != OP_PRIM_CALL)
			return;
	if (!search->usage.reader && !trail.recast) {
		search->usage.reader = node;
		search->usage.weight = weight;
	}
}

static void note_lookup(struct search *search, struct trail trail, const struct node *node,
			const struct fact *table, int64_t axis)
{
	int64_t rows = axis >= 0 && axis < table->shape.count
			       ? MAX(dim_lower_bound(table->shape.at[axis]), 1)
			       : 1;

	search->usage.purpose = PURPOSE_INDEX;
	search->usage.table = search->usage.table ? MIN(search->usage.table, rows) : rows;
	note_reader(search, trail, node, NULL);
}

/* An embedding has these slots. For the other lookups the axis may be anywhere, so 0 must do. */
static bool looks_up_in_paddle(struct search *search, struct trail trail, const struct node *node)
{
	const struct value *table = node_slot_input(node, "W");

	if (table && node_slot_input(node, "Ids") == trail.value)
		note_lookup(search, trail, node, shapes_fact(search->shapes, table), 0);
	else if (node_slot_input(node, "Index") == trail.value)
		note_lookup(search, trail, node, &fact_unknown, 0);
	else
		return false;
	return true;
}

static bool looks_up(struct search *search, struct trail trail, const struct node *node)
{
	if (node->op == OP_EXPANDED)
		return looks_up_in_paddle(search, trail, node);
	for (const struct lookup *lookup = lookups; lookup < lookups + G_N_ELEMENTS(lookups);
	     lookup++) {
		if (node->op != lookup->op ||
		    argument(node, lookup->indices, lookup->indices_name) != trail.value)
			continue;
		const struct value *table = argument(node, lookup->table, lookup->table_name);
		const struct fact *fact =
			table ? shapes_fact(search->shapes, table) : &fact_unknown;

		note_lookup(search, trail, node, fact,
			    lookup_axis(search->shapes, node, lookup, fact->shape.count));
		return true;
	}
	return false;
}

static void follow(struct search *search, const struct value *value, bool recast)
{
	struct trail trail = { value, recast };

	if (value && search->trails->len < MAX_FOLLOWED &&
	    g_hash_table_add(search->seen, (void *)value))
		g_array_append_val(search->trails, trail);
}

static bool is_convolution(const struct node *node)
{
	return !strcmp(node->type->domain, DOMAIN_TORCH) && strstr(node->type->name, "conv") &&
	       node_traits(node)->family == FAMILY_LAYER;
}

static bool keeps_type(const struct node *node)
{
	return has_word("aten::contiguous aten::flatten aten::permute aten::reshape aten::select "
			"aten::slice aten::squeeze aten::transpose aten::unsqueeze aten::view",
			node->type->name);
}

static void follow_use(struct search *search, struct trail trail, const struct use *use, int member)
{
	const struct node *node = use->node;
	const struct op_traits *traits = node_traits(node);
	const struct block *body = node->op == OP_PRIM_CALL             ? node_block(node, 0)
				   : node->type && node->type->function ? node->type->function->body
									: NULL;
	uint32_t index = use_index(use);

	if (node->op == OP_RETURN) {
		const struct node *owner = node->block->owner;

		if (owner && owner->n_out == node->n_in)
			follow(search, owner->out[index],
			       trail.recast || owner->op != OP_PRIM_CALL);
	} else if (body) {
		follow(search, index < body->n_inputs ? body->inputs[index] : NULL, trail.recast);
	} else if (looks_up(search, trail, node)) {
		return;
	} else if (is_convolution(node) || node->op == OP_ATEN_LINEAR) {
		const struct value *weight = argument(node, 1, "weight");

		if (weight && argument(node, 0, "input") == trail.value)
			note_reader(search, trail, node, shapes_fact(search->shapes, weight));
	} else if (member >= 0 &&
		   (node->op == OP_PRIM_TUPLE_UNPACK || node->op == OP_PRIM_LIST_UNPACK)) {
		follow(search, node_output(node, member), trail.recast);
	} else if ((traits->family == FAMILY_MOVEMENT || traits->family == FAMILY_CONTROL ||
		    node->op == OP_PRIM_LIST_CONSTRUCT) &&
		   !node->has_blocks &&
		   (!index || node->op == OP_CONCAT || node->op == OP_PRIM_LIST_CONSTRUCT ||
		    node->op == OP_PRIM_TUPLE_CONSTRUCT)) {
		for (uint32_t i = 0; i < node->n_out; i++)
			follow(search, node->out[i], trail.recast || !keeps_type(node));
	}
}

static enum purpose purpose_by_name(const char *name)
{
	if (strcasestr(name, "mask"))
		return strcasestr(name, "pad") ? PURPOSE_PADDING : PURPOSE_MASK;
	if (strcasestr(name, "position") || strcasestr(name, "pos_id"))
		return PURPOSE_POSITION;
	if (strcasestr(name, "token_type") || strcasestr(name, "segment_id"))
		return PURPOSE_SEGMENT;
	return g_str_has_suffix(name, "_ids") ? PURPOSE_INDEX : PURPOSE_DATA;
}

struct usage usage_of(struct shapes *shapes, const struct value *input, int member,
		      const char *name)
{
	g_autoptr(GArray) trails = g_array_new(false, false, sizeof(struct trail));
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	struct search search = { shapes, trails, seen, { .is_member = member >= 0 } };

	follow(&search, input, false);
	for (guint i = 0; i < trails->len; i++) {
		struct trail trail = g_array_index(trails, struct trail, i);

		for_each_use (use, trail.value)
			follow_use(&search, trail, use, i ? -1 : member);
	}
	if (purpose_by_name(name))
		search.usage.purpose = purpose_by_name(name);
	return search.usage;
}

enum dtype usage_dtype(const struct usage *usage)
{
	if (usage->weight)
		return usage->weight->dtype ? usage->weight->dtype : DTYPE_FLOAT32;
	if (usage->purpose == PURPOSE_PADDING)
		return DTYPE_BOOL;
	return usage->purpose == PURPOSE_DATA ? DTYPE_FLOAT32 : DTYPE_INT64;
}

bool usage_excludes(const struct usage *usage, enum dtype dtype)
{
	if (!usage->reader)
		return false;
	if (!usage->weight)
		return dtype != DTYPE_INT64 && dtype != DTYPE_INT32;
	/* Under autocast the narrower floats mix. */
	return dtype_is_float(usage->weight->dtype) &&
	       (!dtype_is_float(dtype) ||
		(dtype == DTYPE_FLOAT64) != (usage->weight->dtype == DTYPE_FLOAT64));
}

char *usage_spec(const struct usage *usage)
{
	struct dims weight = usage->weight ? usage->weight->shape : DIMS_UNKNOWN;
	const char *const rest[] = { "", "x1024", "x224x224", "x16x112x112" };

	if (weight.count >= 2 && weight.count - 2 < (int)G_N_ELEMENTS(rest) &&
	    dim_is_const(weight.at[1]))
		return g_strdup_printf("1x%" PRId64 "%s", weight.at[1], rest[weight.count - 2]);
	if (usage->purpose != PURPOSE_DATA)
		return g_strdup_printf("1x16:%s", dtype_name(usage_dtype(usage)));
	/* The images in a list are its batch. */
	return g_strdup(usage->is_member ? "3x224x224" : "1x3x224x224");
}
