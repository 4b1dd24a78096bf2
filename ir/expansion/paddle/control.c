/* What goes with the branches and loops of a ProgramDesc. */
#include "ir/expansion/expander.h"
#include "ir/graph/uninitialized.h"

static void expand_uninitialized(struct expander *ex)
{
	static const int64_t zeros[2];
	int64_t rank = ex_attr_int(ex, "rank", 1);

	ex_output(ex, "Out",
		  ex_tensor(ex, ex_attr_dtype(ex, "dtype", DTYPE_FLOAT32),
			    ex_new_ints(ex, (int)CLAMP(rank, 0, MAX_RANK)), zeros));
}

/* The one choice that is initialized, if there is just one. */
static struct value *only_sound(struct value_list choices)
{
	struct value *sound = NULL;

	for (uint32_t i = 0; i < choices.count; i++) {
		if (ex_fact(choices.at[i])->is_unset)
			continue;
		if (sound)
			return NULL;
		sound = choices.at[i];
	}
	return sound;
}

/* The choices may differ in shape, which rules out Where. */
static void expand_select_input(struct expander *ex)
{
	struct value_list choices = ex_inputs(ex, "X");
	struct value *mask = ex_input(ex, "Mask"), *chosen = only_sound(choices);

	if (ex_is_known(mask)) {
		int64_t index = ex_known_int(ex, mask, "the mask");

		if (index < 0 || index >= choices.count)
			ex_fail(ex, "the mask is %" PRId64 " but there are %u inputs", index,
				choices.count);
		else
			chosen = choices.at[index];
	}
	if (!chosen && ex_fact(choices.at[0])->kind == TYPE_SEQUENCE)
		ex_give_up(ex, "the data decide between arrays");
	if (!chosen)
		chosen = EX(ex, OP_SEQUENCE_AT,
			    ex_node(ex, OP_SEQUENCE_CONSTRUCT, choices, NO_ATTRS),
			    ex_as_scalar(ex, mask, DTYPE_INT64));
	ex_output(ex, "Out", chosen);
}

/* Paddle writes only the chosen output, and only that one may be read. */
static void expand_select_output(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");

	for (int i = ex_output_count(ex, "Out") - 1; i >= 0; i--)
		ex_output_at(ex, "Out", i, x);
}

const struct op_definition paddle_control[] = {
	DESC_OP(OP_NAME_UNINITIALIZED, expand_uninitialized, FAMILY_CONTROL, "", "Out"),
	DESC_OP("select_input", expand_select_input, FAMILY_CONTROL, "X* Mask", "Out",
		.sizing = "Mask"),
	DESC_OP("select_output", expand_select_output, FAMILY_CONTROL, "X Mask", "Out*"),
	{ 0 },
};
