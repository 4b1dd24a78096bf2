/* The other side as an .npz, whose members go by the names of our values. */
#include "ir/formats/tensor_file.h"
#include "passes/compare/work.h"

static const char *name_of(struct work *work, const struct member *member)
{
	return npz_member_name(member, &work->comparison->arena);
}

static void take(struct work *work, const struct value *value, const struct member *member,
		 GHashTable *taken)
{
	struct proposal *proposal = value_constant(value) ? NULL : propose(work, value, NULL);

	if (proposal && !proposal->member) {
		proposal->member = member;
		proposal->pair.other = name_of(work, member);
		proposal->is_firm = true;
	} else if (value_constant(value)) {
		struct weight_proposal *weight = propose_weights(work, value, NULL, NULL);

		weight->member = member;
		weight->pair.other = name_of(work, member);
	} else if (!value_is_model_input(value)) {
		return;
	}
	g_hash_table_add(taken, (void *)member);
}

/* Outputs that no member is named after go by position, if just as many members are left. */
static void take_outputs(struct work *work, GHashTable *taken, GPtrArray *left)
{
	const GPtrArray *outputs = work->anatomies[OURS]->outputs;
	g_autoptr(GPtrArray) missing = g_ptr_array_new();
	const struct member *member;

	for (guint i = 0; i < outputs->len; i++)
		if (!work->by_value[OURS][((const struct value *)outputs->pdata[i])->id])
			g_ptr_array_add(missing, outputs->pdata[i]);
	for (size_t i = 0; (member = archive_member(work->request->saved, i)); i++)
		if (!g_hash_table_contains(taken, member))
			g_ptr_array_add(left, (void *)member);
	if (missing->len != left->len || missing->len != outputs->len || work->proposals->len)
		return;
	for (guint i = 0; i < missing->len; i++)
		take(work, missing->pdata[i], left->pdata[i], taken);
	g_ptr_array_set_size(left, 0);
}

void pair_saved(struct work *work)
{
	const struct anatomy *anatomy = work->anatomies[OURS];
	g_autoptr(GPtrArray) values = graph_list_values(anatomy->graph), left = g_ptr_array_new();
	g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < values->len; i++) {
		const struct value *value = values->pdata[i];
		const struct member *member = npz_find(work->request->saved, value->name);

		if (member && !g_hash_table_contains(taken, member))
			take(work, role_of(anatomy, value)->source, member, taken);
	}
	take_outputs(work, taken, left);
	for (guint i = 0; i < left->len; i++)
		g_ptr_array_add(work->comparison->unpaired[THEIRS],
				(void *)name_of(work, left->pdata[i]));
}

const struct tensor *saved_tensor(const struct work *work, const struct member *member,
				  const struct value *ours, struct arena *arena, GError **err)
{
	const struct tensor *tensor = npz_member_read(
		work->request->saved, member,
		shapes_fact(work->anatomies[OURS]->shapes, ours)->dtype, arena, err);

	if (!tensor)
		g_prefix_error(err, "%s: ", member->name);
	return tensor;
}
