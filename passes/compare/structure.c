/*
 * Pairs values whose names say nothing. Layers come first, as their weights tell them apart. From
 * them, the inputs and the outputs, links spread to neighbours of the same kind, and what is still
 * left goes by module scope.
 */
#include "ir/graph/words.h"
#include "passes/compare/work.h"

enum {
	MOST_LINKS = 4,     /* of one value */
	MOST_READERS = 256, /* that are looked through */
	MOST_IN_STAGE = 16,
};

struct linking {
	struct work *work;
	struct anatomy *ours, *theirs;
	GSList **links[SIDES]; /* by the id of a base: the other side's bases */
};

static GSList *links_of(const struct linking *linking, int side, const struct value *value)
{
	return linking->links[side][base_of(linking->work->anatomies[side], value)->id];
}

static bool are_linked(const struct linking *linking, const struct value *ours,
		       const struct value *theirs)
{
	return g_slist_find(links_of(linking, OURS, ours), base_of(linking->theirs, theirs));
}

static bool are_free(const struct linking *linking, const struct value *ours,
		     const struct value *theirs)
{
	return !links_of(linking, OURS, ours) && !links_of(linking, THEIRS, theirs);
}

/* So that what a cast or a quantization loses shows where it is lost. */
static void propose_rounded(struct linking *linking, const struct value *ours,
			    const struct value *theirs)
{
	const GSList *our = role_of(linking->ours, ours)->rounded;
	const GSList *their = role_of(linking->theirs, theirs)->rounded;

	for (int i = 0; i < MOST_LINKS && (our || their); i++) {
		ours = our ? our->data : ours;
		theirs = their ? their->data : theirs;
		propose(linking->work, ours, theirs);
		our = g_slist_next(our);
		their = g_slist_next(their);
	}
}

static struct proposal *join(struct linking *linking, const struct value *ours,
			     const struct value *theirs)
{
	if (!ours || !theirs)
		return NULL;
	ours = base_of(linking->ours, ours);
	theirs = base_of(linking->theirs, theirs);
	GSList **our = &linking->links[OURS][ours->id],
	       **their = &linking->links[THEIRS][theirs->id];

	if (!g_slist_find(*our, theirs)) {
		if (g_slist_length(*our) == MOST_LINKS || g_slist_length(*their) == MOST_LINKS)
			return NULL;
		*our = g_slist_append(*our, (void *)theirs);
		*their = g_slist_append(*their, (void *)ours);
		propose_rounded(linking, ours, theirs);
	}
	return propose(linking->work, ours, theirs);
}

/* A layer with the biases, factors and batch norms after it, any of which may be folded into it. */
struct stage {
	const struct value *end;
	const struct value *far_end; /* also after those that are single numbers */
	bool scales;
	uint32_t n_weights;
	const struct value *weights[MOST_IN_STAGE];
};

static const struct step *affine_reader(const struct anatomy *anatomy, const struct value *value)
{
	const struct role *role = role_of(anatomy, value);
	const struct step *step =
		role->readers && !role->readers->next ? role->readers->data : NULL;

	return step && !role->leaves && step->data.count == 1 && node_output(step->node, 0) &&
			       (has_word("batchnorm", step->kind) ||
				(step->weights.count && has_word("add sub mul div", step->kind)))
		       ? step
		       : NULL;
}

static struct stage stage_of(const struct anatomy *anatomy, const struct step *step)
{
	struct stage stage = { 0 };

	for (int i = 0; step && i < MOST_IN_STAGE; i++) {
		bool is_scalar = !step->is_layer && step->weights.count == 1 &&
				 value_constant(step->weights.at[0])->count == 1;

		if (!is_scalar && stage.end == stage.far_end) {
			stage.end = step->node->out[0];
			for (uint32_t k = 0;
			     k < step->weights.count && stage.n_weights < MOST_IN_STAGE; k++)
				stage.weights[stage.n_weights++] = step->weights.at[k];
		}
		stage.scales |= has_word("batchnorm mul div", step->kind);
		stage.far_end = step->node->out[0];
		step = affine_reader(anatomy, stage.far_end);
	}
	return stage;
}

static bool correspond(struct values ours, struct values theirs)
{
	for (uint32_t i = 0; i < ours.count && ours.count == theirs.count; i++)
		if (value_constant(ours.at[i])->count != value_constant(theirs.at[i])->count)
			return false;
	return ours.count == theirs.count;
}

static void pair_weights(struct linking *linking, struct values ours, struct values theirs,
			 struct proposal *witness)
{
	for (uint32_t i = 0; i < ours.count; i++)
		propose_weights(linking->work, ours.at[i], theirs.at[i], witness);
}

static void join_layers(struct linking *linking, struct step *ours, struct step *theirs)
{
	struct stage our = stage_of(linking->ours, ours), their = stage_of(linking->theirs, theirs);
	struct values our_weights = { our.n_weights, our.weights },
		      their_weights = { their.n_weights, their.weights };
	struct proposal *end = join(linking, our.end, their.end);

	ours->is_taken = theirs->is_taken = true;
	if (ours->data.count && theirs->data.count)
		join(linking, ours->data.at[0], theirs->data.at[0]);
	join(linking, our.far_end, their.far_end);
	if (end) {
		end->is_likely = true;
		end->is_sound = correspond(our_weights, their_weights);
	}
	if (!correspond(our_weights, their_weights)) {
		propose_weights(linking->work, our.weights[0], their.weights[0], end)
			->may_be_scaled =
			our.scales || their.scales || !has_word("conv matmul", ours->kind);
		return;
	}
	if (correspond(ours->weights, theirs->weights)) {
		struct proposal *head = join(linking, ours->node->out[0], theirs->node->out[0]);

		if (head)
			head->is_likely = true;
		pair_weights(linking, ours->weights, theirs->weights, head);
	}
	pair_weights(linking, our_weights, their_weights, end);
}

enum clue {
	BY_SCOPE,
	BY_GIVEN_NAME, /* of the weight; one that ends in a number may be an exporter's */
	BY_ELEMENTS,
	BY_ANY_NAME,
	BY_DEPTH,
	BY_ORDER,
	BY_END_OF_SCOPE, /* for steps that are no layers */
};

static char *layer_key(const struct step *step, enum clue clue)
{
	const struct value *weight = step->weights.at[0];
	const char *name = weight->name, *text = "";
	g_autofree char *glimpse =
		clue == BY_ELEMENTS ? weight_glimpse(value_constant(weight)) : NULL;

	if (clue == BY_SCOPE)
		text = step->node->scope ? step->node->scope->path : NULL;
	else if (clue == BY_GIVEN_NAME)
		text = *name && !g_ascii_isdigit(name[strlen(name) - 1]) ? name : NULL;
	else if (clue == BY_ELEMENTS)
		text = glimpse;
	else if (clue == BY_ANY_NAME)
		text = name;
	return text ? g_strdup_printf("%s %" G_GINT64_FORMAT " %u %s", step->kind,
				      value_constant(weight)->count,
				      clue == BY_DEPTH ? step->depth : 0, text)
		    : NULL;
}

static bool ends_scope(const struct anatomy *anatomy, const struct step *step)
{
	const struct role *role = role_of(anatomy, step->node->out[0]);

	for (const GSList *each = role->readers; each; each = each->next)
		if (!scope_is_within(((struct step *)each->data)->node->scope, step->node->scope))
			return true;
	return role->leaves;
}

static char *key_of(const struct anatomy *anatomy, const struct step *step, enum clue clue)
{
	if (!node_output(step->node, 0))
		return NULL;
	if (clue != BY_END_OF_SCOPE)
		return step->is_layer && !step->is_taken ? layer_key(step, clue) : NULL;
	return step->node->scope && step->data.count && !step->passes_on &&
			       ends_scope(anatomy, step)
		       ? g_strdup(step->node->scope->path)
		       : NULL;
}

struct group {
	GPtrArray *steps[SIDES];
};

static void group_free(void *data)
{
	struct group *group = data;

	g_ptr_array_unref(group->steps[OURS]);
	g_ptr_array_unref(group->steps[THEIRS]);
	g_free(group);
}

/* Steps with one key are paired in order, if both sides have equally many. */
static void join_by(struct linking *linking, enum clue clue)
{
	g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_free);

	for (int side = 0; side < SIDES; side++) {
		const struct anatomy *anatomy = linking->work->anatomies[side];

		for (guint i = 0; i < anatomy->steps->len; i++) {
			g_autofree char *key = key_of(anatomy, anatomy->steps->pdata[i], clue);
			struct group *group = key ? g_hash_table_lookup(by_key, key) : NULL;

			if (key && !group) {
				group = g_new(struct group, 1);
				*group = (struct group){ { g_ptr_array_new(), g_ptr_array_new() } };
				g_ptr_array_add(groups, group);
				g_hash_table_insert(by_key, g_steal_pointer(&key), group);
			}
			if (group)
				g_ptr_array_add(group->steps[side], anatomy->steps->pdata[i]);
		}
	}
	for (guint i = 0; i < groups->len; i++) {
		GPtrArray *const *steps = ((struct group *)groups->pdata[i])->steps;

		for (guint k = 0; k < steps[OURS]->len && steps[OURS]->len == steps[THEIRS]->len;
		     k++) {
			struct step *ours = steps[OURS]->pdata[k],
				    *theirs = steps[THEIRS]->pdata[k];

			if (clue != BY_END_OF_SCOPE)
				join_layers(linking, ours, theirs);
			else if (are_free(linking, ours->node->out[0], theirs->node->out[0]))
				join(linking, ours->node->out[0], theirs->node->out[0]);
		}
	}
}

static bool may_be_twins(const struct step *ours, const struct step *theirs)
{
	return ours->kind == theirs->kind && ours->data.count == theirs->data.count &&
	       ours->data.count && !ours->is_taken && !theirs->is_taken &&
	       ours->is_layer == theirs->is_layer && node_output(ours->node, 0) &&
	       node_output(theirs->node, 0);
}

static bool read_crosswise(const struct linking *linking, const struct step *ours,
			   const struct step *theirs)
{
	return ours->data.count == 2 && has_word("add mul", ours->kind) &&
	       !are_linked(linking, ours->data.at[0], theirs->data.at[0]) +
			       !are_linked(linking, ours->data.at[1], theirs->data.at[1]) >
		       !are_linked(linking, ours->data.at[0], theirs->data.at[1]) +
			       !are_linked(linking, ours->data.at[1], theirs->data.at[0]);
}

static bool read_the_same(const struct linking *linking, const struct step *ours,
			  const struct step *theirs)
{
	bool crosswise = read_crosswise(linking, ours, theirs);

	for (uint32_t i = 0; i < ours->data.count; i++)
		if (!are_linked(linking, ours->data.at[i], theirs->data.at[i ^ crosswise]))
			return false;
	return true;
}

static void join_twins(struct linking *linking, struct step *ours, struct step *theirs)
{
	if (ours->is_layer) {
		join_layers(linking, ours, theirs);
		return;
	}
	struct proposal *first = join(linking, ours->node->out[0], theirs->node->out[0]);

	ours->is_taken = theirs->is_taken = true;
	if (first && node_traits(ours->node)->family != FAMILY_MOVEMENT)
		first->is_likely = true;
	for (uint32_t i = 1; i < ours->node->n_out && ours->node->n_out == theirs->node->n_out; i++)
		join(linking, ours->node->out[i], theirs->node->out[i]);
	if (correspond(ours->weights, theirs->weights))
		pair_weights(linking, ours->weights, theirs->weights, first);
}

/* Of several that read the same, one that is linked or named so already, or else the first. */
static struct step *find_twin(const struct linking *linking, const struct step *ours)
{
	struct step *found = NULL;

	for (GSList *link = links_of(linking, OURS, ours->data.at[0]); link; link = link->next) {
		GSList *reader = role_of(linking->theirs, link->data)->readers;

		for (int i = 0; reader && i < MOST_READERS; i++, reader = reader->next) {
			struct step *theirs = reader->data;

			if (!may_be_twins(ours, theirs) || !read_the_same(linking, ours, theirs))
				continue;
			const struct value *our = ours->node->out[0], *their = theirs->node->out[0];

			if (are_linked(linking, our, their) || !strcmp(our->name, their->name))
				return theirs;
			if (!found && are_free(linking, our, their))
				found = theirs;
		}
	}
	return found;
}

static void spread_forwards(struct linking *linking)
{
	for (guint i = 0; i < linking->ours->steps->len; i++) {
		struct step *ours = linking->ours->steps->pdata[i];
		struct step *theirs = ours->data.count ? find_twin(linking, ours) : NULL;

		if (theirs)
			join_twins(linking, ours, theirs);
	}
}

static void spread_backwards(struct linking *linking)
{
	for (guint i = linking->ours->steps->len; i-- > 0;) {
		struct step *ours = linking->ours->steps->pdata[i];
		const struct value *result = node_output(ours->node, 0);
		const GSList *link =
			result && !ours->passes_on ? links_of(linking, OURS, result) : NULL;

		for (; link; link = link->next) {
			struct step *theirs = role_of(linking->theirs, link->data)->step;

			if (!theirs || !may_be_twins(ours, theirs))
				continue;
			bool crosswise = read_crosswise(linking, ours, theirs);

			for (uint32_t k = 0; k < ours->data.count; k++)
				if (are_free(linking, ours->data.at[k],
					     theirs->data.at[k ^ crosswise]))
					join(linking, ours->data.at[k],
					     theirs->data.at[k ^ crosswise]);
			if (ours->is_layer)
				join_layers(linking, ours, theirs);
		}
	}
}

static void join_ends(struct linking *linking)
{
	const struct work *work = linking->work;
	const struct feed *feeds[SIDES] = { work->request->runs[OURS].feed,
					    work->request->runs[THEIRS].feed };
	g_autoptr(GPtrArray) ours = g_ptr_array_new(), theirs = g_ptr_array_new();

	for (uint32_t i = 0; i < feeds[OURS]->count; i++)
		g_ptr_array_add(ours, (void *)feeds[OURS]->inputs[i]->name);
	for (uint32_t i = 0; i < feeds[THEIRS]->count; i++)
		g_ptr_array_add(theirs, (void *)feeds[THEIRS]->inputs[i]->name);
	g_autofree int *places = pair_names(ours, theirs);

	for (guint i = 0; i < theirs->len; i++)
		if (places[i] >= 0)
			join(linking, feeds[OURS]->inputs[places[i]], feeds[THEIRS]->inputs[i]);
	for (guint i = 0, count = work->proposals->len; i < count; i++) {
		const struct proposal *proposal = work->proposals->pdata[i];

		if (proposal->is_firm)
			join(linking, proposal->pair.values[OURS], proposal->pair.values[THEIRS]);
	}
}

void pair_by_structure(struct work *work)
{
	struct linking linking = { work, work->anatomies[OURS], work->anatomies[THEIRS] };

	for (int side = 0; side < SIDES; side++)
		linking.links[side] =
			g_new0(GSList *, work->anatomies[side]->graph->values->len + 1);
	join_ends(&linking);
	for (enum clue clue = BY_SCOPE; clue <= BY_ORDER; clue++)
		join_by(&linking, clue);
	spread_forwards(&linking);
	spread_backwards(&linking);
	join_by(&linking, BY_END_OF_SCOPE);
	spread_forwards(&linking);
	for (int side = 0; side < SIDES; side++) {
		for (guint id = 0; id < work->anatomies[side]->graph->values->len; id++)
			g_slist_free(linking.links[side][id]);
		g_free(linking.links[side]);
	}
}
