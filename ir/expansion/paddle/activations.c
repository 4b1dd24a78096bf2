/* Activations, and the other functions of one tensor's elements. */
#include "ir/expansion/expander.h"

static void expand_as_is(struct expander *ex)
{
	ex_output(ex, "Out", EX(ex, ex_row_op(ex), ex_input(ex, "X")));
}

const struct op_definition paddle_activations[] = {
	PADDLE_OP("relu", expand_as_is, FAMILY_ACTIVATION, "X", "Out", .op = OP_RELU),
	{ 0 },
};
