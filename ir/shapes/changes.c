#include "ir/shapes/changes.h"

#include "ir/graph/versions.h"
#include "ir/shapes/attributes.h"
#include "ir/shapes/invocation.h"
#include "ir/shapes/join.h"

enum {
	MAX_MERGES_FOLLOWED = 4
};

/* What one version of a region tells: the fact of one object in it. */
struct outcome {
	const struct value *object; /* may be NULL */
	const struct fact *fact;    /* NULL if it is not known */
	bool from_data;
};

struct changes {
	struct aliases *aliases;
	struct versions *versions; /* NULL if no write changes a shape */
	struct outcome *outcomes;  /* by version */
	version_t *last_filled;    /* by region; see note_filling */
	uint32_t n_values;
	bool reshapes_tensors; /* some write changes more than the members of a container */
};

void changes_free(struct changes *changes)
{
	versions_free(changes->versions);
	aliases_free(changes->aliases);
	g_free(changes->outcomes);
	g_free(changes->last_filled);
	g_free(changes);
}

static bool gives_first_input(const struct node *node)
{
	if (node->op == OP_PRIM_POP || node->op == OP_PRIM_CHANGE || node->n_out != 1)
		return false;
	return node->op == OP_PRIM_CAST || node_write(node, 0, NULL);
}

const struct value *value_original(const struct value *value)
{
	for (int steps = 0; value && steps < 4 * MAX_NESTING; steps++) {
		const struct node *node = value->producer;
		const struct block *body =
			node && node->op == OP_PRIM_CALL ? node_block(node, 0) : NULL;
		const struct value *earlier = NULL;

		if (!node)
			earlier = value_argument(value);
		else if (body)
			earlier = node_input(&body->ret, value_place(value));
		else if (gives_first_input(node))
			earlier = node_input(node, 0);
		if (!earlier)
			break;
		value = earlier;
	}
	return value;
}

static bool changes_members(const struct node *node)
{
	return node_traits(node)->family == FAMILY_CONTROL && node->op != OP_CALL;
}

static bool is_made_anew(const struct value *object)
{
	enum op op = object && object->producer ? object->producer->op : OP_UNKNOWN;

	return op == OP_PRIM_LIST_CONSTRUCT || op == OP_PRIM_DICT_CONSTRUCT ||
	       op == OP_PRIM_CREATE_OBJECT;
}

/* Keeps a region's last write, as long as each only fills a container that this run has made. */
static void note_filling(struct changes *changes, version_t v)
{
	const struct version *version = versions_get(changes->versions, v);
	version_t *last = &changes->last_filled[version->region];

	if (version->kind == VERSION_WRITE &&
	    (!changes_members(version->node) || !is_made_anew(changes->outcomes[v].object)))
		*last = UINT32_MAX;
	else if (version->kind != VERSION_BRANCH)
		*last = MAX(*last, v);
}

static void find_objects(struct changes *changes)
{
	struct outcome *outcomes = changes->outcomes;

	for (version_t v = 1; v < versions_count(changes->versions); v++) {
		const struct version *version = versions_get(changes->versions, v);
		const struct value *target = node_input(version->node, 0);

		changes->reshapes_tensors |=
			version->kind == VERSION_WRITE && !changes_members(version->node);
		if (version->kind != VERSION_WRITE)
			outcomes[v].object =
				outcomes[MAX(version->from[0], version->from[1])].object;
		else if (aliases_region(changes->aliases, target) == version->region)
			outcomes[v].object = value_original(target);
		note_filling(changes, v);
		if (version->kind != VERSION_LOOP)
			continue;
		version_t round = versions_of_round(changes->versions, version->node).first + v -
				  versions_after(changes->versions, version->node).first;

		outcomes[round].object = outcomes[v].object;
	}
}

static struct changes *changes_of(struct shapes *shapes)
{
	if (shapes->changes || !shapes->is_torch)
		return shapes->changes;
	struct changes *changes = g_new0(struct changes, 1);

	changes->n_values = shapes->graph->values->len;
	changes->aliases = aliases_new(shapes->graph);
	for (region_t region = 0; region < aliases_region_count(changes->aliases); region++) {
		if (region_write(changes->aliases, region) != WRITE_SHAPE)
			continue;
		changes->versions = versions_new(shapes->graph, changes->aliases, WRITE_SHAPE);
		changes->outcomes = g_new0(struct outcome, versions_count(changes->versions));
		changes->last_filled = g_new0(version_t, aliases_region_count(changes->aliases));
		find_objects(changes);
		break;
	}
	return shapes->changes = changes;
}

const struct aliases *shapes_aliases(struct shapes *shapes)
{
	return shapes->is_torch ? changes_of(shapes)->aliases : NULL;
}

static struct versions *versions_of(struct shapes *shapes)
{
	return shapes->is_torch ? changes_of(shapes)->versions : NULL;
}

bool changes_need_order(struct shapes *shapes)
{
	return versions_of(shapes);
}

bool changes_end_before(struct shapes *shapes, const struct node *setter)
{
	const struct changes *changes = changes_of(shapes);

	if (!changes || !changes->versions)
		return false;
	struct regions parts =
		region_written_parts(changes->aliases, aliases_attribute(changes->aliases, setter));

	for (uint32_t i = 0; i < parts.count; i++)
		if (parts.at[i] != aliases_attribute(changes->aliases, setter) &&
		    changes->last_filled[parts.at[i]] >=
			    versions_after(changes->versions, setter).first)
			return false;
	return true;
}

static bool is_real_tensor(const struct type *type)
{
	if (type && type->kind == TYPE_OPTIONAL)
		type = type->element;
	return !type || type->kind != TYPE_TENSOR || !type->spelling;
}

/* A tensor shares its region with the lists that lie beside it in an object, but not their fate. */
static bool keeps_shape(struct shapes *shapes, const struct value *value)
{
	const struct type *type = value_declared_type(value);

	if (type && type->kind == TYPE_TENSOR && !type->spelling)
		return !shapes->changes->reshapes_tensors;
	return aliases_is_written(shapes->changes->aliases, value) &&
	       attribute_is_steady(shapes, value_original(value)->producer);
}

static const struct fact *without_contents(struct shapes *shapes, const struct fact *fact,
					   const struct type *type)
{
	struct fact plain = *fact;
	g_autofree const struct fact **members = NULL;

	/* An object holds only values that have been through this. */
	if (fact->kind == TYPE_OPAQUE)
		return fact;
	if (type && type->kind == TYPE_OPTIONAL && fact->kind != TYPE_OPTIONAL)
		type = type->element;
	if (fact->kind == TYPE_TENSOR) {
		if (!is_real_tensor(type) || (!fact->contents && !fact->extremes))
			return fact;
		plain = fact_tensor(fact->dtype, fact->shape);
	}
	if (fact->member)
		plain.member = without_contents(shapes, fact->member, type ? type->element : NULL);
	if (fact->members) {
		plain.members = members = g_new(const struct fact *, fact->length);
		for (dim_t i = 0; i < fact->length; i++)
			members[i] = without_contents(shapes, fact->members[i],
						      !type                 ? NULL
						      : i < type->n_members ? type->members[i]
									    : type->element);
	}
	return fact_table_intern(&shapes->facts, &plain);
}

/* What holds whatever has been done to it. */
static const struct fact *outline(struct shapes *shapes, const struct value *value,
				  const struct fact *fact)
{
	const struct type *type = value_declared_type(value);
	struct fact plain = { fact->kind, fact->dtype, DIMS_UNKNOWN, .length = DIM_UNKNOWN };

	/* No write turns None into something, nor something into None. */
	if (fact->kind == TYPE_OPTIONAL && fact->length == 0)
		return fact;
	if (fact->kind == TYPE_OPTIONAL)
		plain.length = fact->length;
	if (fact->kind == TYPE_TENSOR && !is_real_tensor(type))
		plain.shape = dims_of(&plain.length, fact->shape.count == 1 ? 1 : -1);
	return fact_table_intern(&shapes->facts, &plain);
}

/* A rewrite never puts a constant where something writes. */
static bool is_new_constant(const struct changes *changes, const struct value *value)
{
	return value->id >= changes->n_values &&
	       (value->kind == VALUE_PARAM ||
		(value->producer && value->producer->op == OP_PRIM_CONSTANT));
}

const struct fact *changes_settle(struct shapes *shapes, const struct value *value,
				  const struct fact *fact)
{
	const struct changes *changes = changes_of(shapes);

	if (!changes || !aliases_is_written(changes->aliases, value) ||
	    is_new_constant(changes, value))
		return fact;
	/* An earlier run may have changed what is stored. */
	if (value->kind == VALUE_PARAM && aliases_write(changes->aliases, value) == WRITE_SHAPE)
		return outline(shapes, value, fact);
	return without_contents(shapes, fact, value_declared_type(value));
}

/* NULL if it is not known. */
static const struct fact *fact_at(struct shapes *shapes, const struct value *object,
				  version_t version)
{
	const struct outcome *outcome = &shapes->changes->outcomes[version];

	if (!object)
		return NULL;
	if (version < versions_since(shapes->changes->versions, object))
		return value_state(shapes, object)->fact;
	return outcome->object == object ? outcome->fact : NULL;
}

/* Whether the container's fact at version `whole` was made with the part as it is at `part`. */
static bool allows_for(const struct versions *versions, version_t whole, version_t part,
		       version_t since, int depth)
{
	const struct version *outer = versions_get(versions, whole);
	const struct version *inner = versions_get(versions, part);

	if (part < since)
		return true;
	if (whole < since || outer->kind == VERSION_ROUND || depth == MAX_MERGES_FOLLOWED)
		return false;
	if (outer->kind == VERSION_WRITE)
		return part < whole;
	bool merge_together = inner->node == outer->node && inner->kind == outer->kind;

	for (int side = 0; side < 2; side++)
		if (!allows_for(versions, outer->from[side],
				merge_together ? inner->from[side] : part, since, depth + 1))
			return false;
	return true;
}

/* NULL if it is not known. Sets `from_data` if the data has a part in a change. */
static const struct fact *fact_as_read(struct shapes *shapes, const struct node *reader,
				       uint32_t input, const struct fact *fact, bool *from_data)
{
	const struct changes *changes = shapes->changes;
	const struct value *value = reader->in[input];
	version_t since = versions_since(changes->versions, value), own = 0;
	struct version_list seen;

	if (value->id >= changes->n_values)
		return is_new_constant(changes, value) ? fact : NULL;
	if (!versions_read(changes->versions, reader, input, &seen))
		return NULL;
	for (uint32_t i = 0; i < seen.count; i++)
		if (versions_get(changes->versions, seen.at[i])->region ==
		    aliases_region(changes->aliases, value))
			own = seen.at[i];
	if (own >= since) {
		const struct value *object = value_original(value);

		fact = fact_at(shapes, object, own);
		since = versions_since(changes->versions, object);
		*from_data |= changes->outcomes[own].from_data;
	}
	if (fact && fact->kind != TYPE_TENSOR && fact->length == 0)
		return fact;
	for (uint32_t i = 0; i < seen.count; i++)
		if (seen.at[i] != own && !allows_for(changes->versions, own, seen.at[i], since, 0))
			return NULL;
	return fact;
}

const struct fact *changes_read(struct infer *cx, const struct node *reader, uint32_t input,
				const struct fact *fact)
{
	if (!versions_of(cx->shapes) || keeps_shape(cx->shapes, reader->in[input]))
		return fact;
	const struct fact *now = fact_as_read(cx->shapes, reader, input, fact, &cx->from_data);

	return now ? now
		   : infer_name_sizes(cx, outline(cx->shapes, reader->in[input], fact), false);
}

const struct value *shapes_value_read(struct shapes *shapes, const struct node *node,
				      uint32_t input)
{
	const struct value *value = node->in[input];
	const struct versions *versions = versions_of(shapes);
	struct version_list seen;
	bool from_data = false;

	if (!value || !versions)
		return value;
	const struct fact *own = value_state(shapes, value)->fact;
	const struct fact *now = fact_as_read(shapes, node, input, own, &from_data);

	if (now == own)
		return value;
	versions_read(versions, node, input, &seen);
	for (uint32_t i = 0; now && i < seen.count; i++) {
		const struct node *writer = versions_get(versions, seen.at[i])->node;
		const struct value *result = gives_first_input(writer) ? writer->out[0] : NULL;

		if (result && value_original(result) == value_original(value) &&
		    value_state(shapes, result)->fact == now)
			return result;
	}
	return NULL;
}

const struct fact *changes_throughout(struct shapes *shapes, const struct value *value,
				      const struct fact *fact)
{
	const struct versions *versions = versions_of(shapes);

	if (!versions || !aliases_is_written(shapes->changes->aliases, value) ||
	    keeps_shape(shapes, value))
		return fact;
	const struct aliases *aliases = shapes->changes->aliases;
	const struct type *type = value_declared_type(value);
	struct version_list seen;

	if (value->id >= shapes->changes->n_values)
		return is_new_constant(shapes->changes, value) ? fact
							       : outline(shapes, value, fact);
	if (type && type->spelling &&
	    versions_last(versions, aliases_region(aliases, value)) >=
		    versions_since(versions, value))
		return outline(shapes, value, fact);
	for_each_use (use, value) {
		if (!versions_read(versions, use->node, use_index(use), &seen))
			return outline(shapes, value, fact);
		for (uint32_t i = 0; i < seen.count; i++)
			if (seen.at[i] >= versions_since(versions, value))
				return outline(shapes, value, fact);
	}
	return fact;
}

static struct version_range made_here(struct infer *cx)
{
	const struct versions *versions = versions_of(cx->shapes);

	return versions ? versions_after(versions, cx->node) : (struct version_range){ 0 };
}

static void set_outcome(struct infer *cx, version_t version, const struct fact *fact)
{
	struct outcome *outcomes = cx->shapes->changes->outcomes, *outcome = &outcomes[version];
	const struct version *made = versions_get(cx->shapes->changes->versions, version);

	outcome->fact = fact && fact->kind && outcome->object
				? changes_settle(cx->shapes, outcome->object,
						 infer_name_sizes(cx, fact, false))
				: NULL;
	outcome->from_data = cx->from_data;
	/* Where paths meet, so does what the data has had a part in. */
	if (made->kind != VERSION_WRITE)
		outcome->from_data |=
			outcomes[made->from[0]].from_data ||
			(made->kind != VERSION_ROUND && outcomes[made->from[1]].from_data);
}

void changes_forget(struct infer *cx)
{
	struct version_range made = made_here(cx);

	for (version_t v = made.first; v < made.end; v++)
		set_outcome(cx, v, NULL);
}

void changes_note(struct infer *cx)
{
	struct version_range made = made_here(cx);

	if (made.end != made.first + 1 || cx->node->op == OP_CALL)
		return;
	if (cx->changed)
		set_outcome(cx, made.first, cx->changed);
	else if (gives_first_input(cx->node))
		set_outcome(cx, made.first, cx->outputs[0]);
}

void changes_join(struct infer *cx, bool counts_then, bool counts_else)
{
	struct version_range made = made_here(cx);

	for (version_t v = made.first; v < made.end; v++) {
		const struct changes *changes = cx->shapes->changes;
		const version_t *from = versions_get(changes->versions, v)->from;
		const struct value *object = changes->outcomes[v].object;
		const struct fact *a = fact_at(cx->shapes, object, from[!counts_then]);
		const struct fact *b = fact_at(cx->shapes, object, from[counts_else]);

		set_outcome(cx, v, a && b ? fact_join(cx, a, b) : NULL);
	}
}

int changes_count_carried(struct infer *cx)
{
	struct version_range made = made_here(cx);

	return made.end - made.first;
}

const struct fact *changes_carried(struct infer *cx, int index, bool after_round)
{
	const struct changes *changes = cx->shapes->changes;
	version_t version = made_here(cx).first + index;
	const struct value *object = changes->outcomes[version].object;
	/* One that the body makes is another object in each round. */
	bool is_outer = object && versions_since(changes->versions, object) <=
					  versions_of_round(changes->versions, cx->node).first;
	const struct fact *fact =
		fact_at(cx->shapes, is_outer ? object : NULL,
			versions_get(changes->versions, version)->from[after_round]);

	return fact ? fact : &fact_unknown;
}

void changes_begin_round(struct infer *cx, int index, const struct fact *fact)
{
	set_outcome(cx, versions_of_round(versions_of(cx->shapes), cx->node).first + index, fact);
}

void changes_end_loop(struct infer *cx, int index, const struct fact *fact)
{
	set_outcome(cx, made_here(cx).first + index, fact);
}
