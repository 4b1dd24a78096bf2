/* Proposes pairs of outputs, and pairs by name. */
#include "passes/compare/work.h"

struct proposal *propose(struct work *work, const struct value *ours, const struct value *theirs)
{
	const struct value *values[SIDES] = { ours, theirs };

	for (int side = 0; side < SIDES; side++) {
		const struct role *role =
			values[side] ? role_of(work->anatomies[side], values[side]) : NULL;

		if (role && !role->step && !role->is_output)
			return NULL;
	}
	for (GSList *each = work->by_value[OURS][ours->id]; each; each = each->next)
		if (((struct proposal *)each->data)->pair.values[THEIRS] == theirs)
			return each->data;
	struct proposal *proposal = arena_new(&work->comparison->arena, struct proposal, 1);

	proposal->pair = (struct pair){ { ours, theirs }, theirs ? theirs->name : NULL };
	g_ptr_array_add(work->proposals, proposal);
	for (int side = 0; side < SIDES && values[side]; side++) {
		GSList **list = &work->by_value[side][values[side]->id];

		*list = g_slist_prepend(*list, proposal);
	}
	return proposal;
}

struct weight_proposal *propose_weights(struct work *work, const struct value *ours,
					const struct value *theirs, struct proposal *witness)
{
	struct weight_proposal *proposal =
		arena_new(&work->comparison->arena, struct weight_proposal, 1);

	proposal->pair = (struct pair){ { ours, theirs }, theirs ? theirs->name : NULL };
	proposal->witness = witness;
	g_ptr_array_add(work->weights, proposal);
	return proposal;
}

enum dtype proposal_precision(const struct work *work, const struct proposal *proposal)
{
	enum dtype precision = DTYPE_UNKNOWN;

	for (int side = 0; side < SIDES && proposal->pair.values[side]; side++)
		precision = dtype_coarser(
			precision,
			role_of(work->anatomies[side], proposal->pair.values[side])->precision);
	return precision;
}

static bool is_paired_by_name(const struct anatomy *anatomy, const struct value *value)
{
	return role_of(anatomy, value)->step || role_of(anatomy, value)->weight == value;
}

/* For each of our ids, their value of that name. Branches may repeat one; those go in order. */
static const struct value **find_namesakes(const struct work *work)
{
	const struct anatomy *ours = work->anatomies[OURS], *theirs = work->anatomies[THEIRS];
	const struct value **namesakes = g_new0(const struct value *, ours->graph->values->len + 1);
	g_autoptr(GPtrArray) our_values = graph_list_values(ours->graph);
	g_autoptr(GPtrArray) their_values = graph_list_values(theirs->graph);
	g_autofree const struct value **later =
		g_new0(const struct value *, theirs->graph->values->len + 1);
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = their_values->len; i-- > 0;) {
		const struct value *value = their_values->pdata[i];

		if (!is_paired_by_name(theirs, value))
			continue;
		later[value->id] = g_hash_table_lookup(names, value->name);
		g_hash_table_insert(names, (void *)value->name, (void *)value);
	}
	for (guint i = 0; i < our_values->len; i++) {
		const struct value *value = our_values->pdata[i];
		const struct value *namesake = g_hash_table_lookup(names, value->name);

		if (!namesake || !is_paired_by_name(ours, value))
			continue;
		g_hash_table_insert(names, (void *)value->name, (void *)later[namesake->id]);
		if (!value_constant(value) == !value_constant(namesake))
			namesakes[value->id] = namesake;
	}
	return namesakes;
}

static bool read_alike(const struct step *ours, const struct step *theirs)
{
	if (ours->reads.count != theirs->reads.count || ours->node->n_out != theirs->node->n_out)
		return false;
	for (uint32_t i = 0; i < ours->reads.count; i++) {
		const struct value *a = ours->reads.at[i], *b = theirs->reads.at[i];

		if (strcmp(a->name, b->name) != 0 ||
		    (value_constant(a) && value_constant(b) &&
		     value_constant(a)->dtype != value_constant(b)->dtype))
			return false;
	}
	return true;
}

/* Ops and attributes may differ, as they do after an edit. */
static bool are_alike(const struct work *work, const struct value **namesakes)
{
	const struct anatomy *ours = work->anatomies[OURS], *theirs = work->anatomies[THEIRS];

	if (ours->steps->len != theirs->steps->len)
		return false;
	for (guint i = 0; i < ours->steps->len; i++) {
		const struct step *step = ours->steps->pdata[i];

		for (uint32_t k = 0; k < step->node->n_out; k++) {
			const struct value *value = step->node->out[k];
			const struct value *namesake = value ? namesakes[value->id] : NULL;

			if (value &&
			    (!namesake || !read_alike(step, role_of(theirs, namesake)->step)))
				return false;
		}
	}
	return true;
}

static void pair_by_name(struct work *work, const struct value **namesakes)
{
	const struct anatomy *ours = work->anatomies[OURS], *theirs = work->anatomies[THEIRS];

	for (uint32_t id = 0; id < ours->graph->values->len; id++) {
		const struct value *value = graph_value(ours->graph, id), *namesake = namesakes[id];

		if (!namesake)
			continue;
		if (value_constant(value)) {
			if (work->are_alike || value->kind == VALUE_PARAM)
				propose_weights(work, value, namesake, NULL);
			continue;
		}
		const struct role *role = role_of(ours, value), *other = role_of(theirs, namesake);
		const struct step *step = role->step;

		/* The memory of an empty tensor holds anything. */
		if (strstr(step->kind, "empty") || step->node->op == OP_PRIM_CONSTANT ||
		    step->node->op == OP_PRIM_GET_ATTR || step->node->op == OP_PRIM_PLACEMENT ||
		    (!work->are_alike && (!role->holds_data || !other->holds_data)) || role->weight)
			continue;
		struct proposal *proposal = propose(work, value, namesake);

		proposal->is_firm |= work->are_alike;
		proposal->is_likely = step->kind == other->step->kind;
	}
}

int *pair_names(const GPtrArray *ours, const GPtrArray *theirs)
{
	int *places = g_new(int, theirs->len + 1);
	g_autoptr(GHashTable) free_names = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(Bitset) taken = bitset_new(ours->len);
	guint next = 0;

	for (guint i = ours->len; i > 0; i--)
		g_hash_table_insert(free_names, ours->pdata[i - 1], GUINT_TO_POINTER(i));
	for (guint i = 0; i < theirs->len; i++) {
		places[i] = GPOINTER_TO_INT(g_hash_table_lookup(free_names, theirs->pdata[i])) - 1;
		if (g_hash_table_remove(free_names, theirs->pdata[i]))
			bitset_add(taken, places[i]);
	}
	for (guint i = 0; i < theirs->len; i++) {
		while (bitset_has(taken, next))
			next++;
		if (places[i] < 0 && next < ours->len)
			places[i] = (int)next++;
	}
	return places;
}

static GPtrArray *names_of(const GPtrArray *values)
{
	GPtrArray *names = g_ptr_array_new();

	for (guint i = 0; i < values->len; i++)
		g_ptr_array_add(names, (void *)((const struct value *)values->pdata[i])->name);
	return names;
}

static bool is_part(const struct work *work, int side, const struct value *value)
{
	return work->by_value[side][value->id];
}

/* One of a model that was cut short, or that shows more, lies within the other. */
static void pair_inner_outputs(struct work *work, int side, GPtrArray *left)
{
	const GPtrArray *outputs = work->anatomies[side]->outputs;

	for (guint i = 0; i < outputs->len; i++) {
		const struct value *output = outputs->pdata[i];
		struct proposal *named =
			is_part(work, side, output) ? work->by_value[side][output->id]->data : NULL;

		if (named &&
		    (named->is_likely ||
		     role_of(work->anatomies[!side], named->pair.values[!side])->is_output))
			named->is_firm = true;
		else
			g_ptr_array_add(left, (void *)output);
	}
}

static void pair_outputs(struct work *work)
{
	g_autoptr(GPtrArray) ours = g_ptr_array_new(), theirs = g_ptr_array_new();

	pair_inner_outputs(work, OURS, ours);
	pair_inner_outputs(work, THEIRS, theirs);
	g_autoptr(GPtrArray) our_names = names_of(ours), their_names = names_of(theirs);
	g_autofree int *places = pair_names(our_names, their_names);

	for (guint i = 0; i < theirs->len; i++)
		if (places[i] >= 0)
			propose(work, ours->pdata[places[i]], theirs->pdata[i])->is_firm |=
				ours->len == theirs->len;
}

/* Whether one of the two outputs lies within the other model, under its own name. */
static bool is_cut_short(const struct work *work, const struct value *ours,
			 const struct value *theirs)
{
	if (is_part(work, OURS, ours) == is_part(work, THEIRS, theirs))
		return false;
	int side = is_part(work, OURS, ours) ? OURS : THEIRS;
	const struct proposal *named =
		work->by_value[side][(side == OURS ? ours : theirs)->id]->data;
	const struct step *our = role_of(work->anatomies[OURS], named->pair.values[OURS])->step;
	const struct step *their =
		role_of(work->anatomies[THEIRS], named->pair.values[THEIRS])->step;

	return named->is_likely && read_alike(our, their);
}

/* Names that an exporter numbers may recur at another place, so they count only if all agree. */
static bool pair_outputs_in_order(struct work *work)
{
	const GPtrArray *ours = work->anatomies[OURS]->outputs,
			*theirs = work->anatomies[THEIRS]->outputs;
	g_autoptr(GPtrArray) our_names = names_of(ours), their_names = names_of(theirs);
	g_autofree int *places = pair_names(our_names, their_names);
	bool by_name = true;

	if (ours->len != theirs->len)
		return false;
	for (guint i = 0; i < theirs->len; i++)
		by_name &= !strcmp(our_names->pdata[places[i]], their_names->pdata[i]);
	for (guint i = 0; i < theirs->len && !by_name; i++)
		if (is_cut_short(work, ours->pdata[i], theirs->pdata[i]))
			return false;
	for (guint i = 0; i < theirs->len; i++) {
		const struct value *other = theirs->pdata[i];
		const struct value *output = ours->pdata[by_name ? (guint)places[i] : i];

		propose(work, output, other)->is_firm = true;
	}
	return true;
}

void pair_models(struct work *work)
{
	g_autofree const struct value **namesakes = find_namesakes(work);

	work->are_alike = are_alike(work, namesakes);
	pair_by_name(work, namesakes);
	if (!pair_outputs_in_order(work))
		pair_outputs(work);
	if (!work->are_alike)
		pair_by_structure(work);
}
