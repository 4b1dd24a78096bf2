/* Recurrent layers: one op holds a whole stack of them. */
#include "ir/expansion/paddle/nn.h"

enum {
	MAX_LAYERS = 256
};

static const struct cell {
	const char *mode;
	enum op op;
	int states, gates;
	int order[4]; /* where Paddle keeps each of ONNX's gates */
} cells[] = {
	{ "LSTM", OP_LSTM, 2, 4, { 0, 3, 1, 2 } },
	{ "GRU", OP_GRU, 1, 3, { 1, 0, 2 } },
	{ "RNN_TANH", OP_RNN, 1, 1 },
	{ "RNN_RELU", OP_RNN, 1, 1 },
};

struct stack {
	const struct cell *cell;
	int layers, directions;
	/* For each direction of each layer, those of the input and of the state. */
	struct value *const *weights, *const *biases; /* the biases may be NULL */
};

static const struct cell *find_cell(struct expander *ex)
{
	for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
		if (nn_says(ex, "mode", cells[i].mode))
			return &cells[i];
	ex_fail(ex, "its mode is not LSTM, GRU, RNN_TANH or RNN_RELU");
	return cells;
}

static bool read_stack(struct expander *ex, struct stack *stack)
{
	struct value_list all = ex_inputs(ex, "WeightList");
	int64_t layers = CLAMP(ex_attr_int(ex, "num_layers", 1), 0, all.count);
	int directions = ex_attr_int(ex, "is_bidirec", 0) ? 2 : 1;
	int64_t matrices = 2 * layers * directions;

	*stack = (struct stack){ find_cell(ex), (int)layers, directions, all.at };
	if (all.count == 2 * matrices)
		stack->biases = all.at + matrices;
	else if (all.count != matrices)
		ex_fail(ex, "its %u weights do not suit its layers", all.count);
	if (layers > MAX_LAYERS)
		ex_give_up(ex, "it has more layers than the limit of %d", MAX_LAYERS);
	if (ex_inputs(ex, "PreState").count != (uint32_t)stack->cell->states)
		ex_fail(ex, "it needs %d first states", stack->cell->states);
	nn_refuse(ex,
		  layers > 1 && ex_attr_real(ex, "dropout_prob", 0) > 0 &&
			  !ex_attr_int(ex, "is_test", 0),
		  "dropout");
	return !ex_has_failed(ex);
}

/* Of one layer, with an axis for the directions, and the gates in ONNX's order. */
static struct value *layer_weight(struct expander *ex, const struct stack *stack,
				  struct value *const *all, int layer, bool is_of_state)
{
	const struct cell *cell = stack->cell;
	struct value *directions[2], *gates[4];

	for (int i = 0; i < stack->directions; i++)
		directions[i] = ex_unsqueeze(
			ex, all[2 * (layer * stack->directions + i) + is_of_state], INTS(0));
	struct value *weight =
		ex_concat(ex, (struct value_list){ stack->directions, directions }, 0);

	if (cell->gates == 1)
		return weight;
	struct value **parts = ex_node_with(
		ex, OP_SPLIT, VALUES(weight),
		ATTRS(ex_int_attr(ex, "axis", 1), ex_int_attr(ex, "num_outputs", cell->gates)),
		cell->gates);

	for (int i = 0; i < cell->gates; i++)
		gates[i] = parts[cell->order[i]];
	return ex_concat(ex, (struct value_list){ cell->gates, gates }, 1);
}

static struct value *first_state(struct expander *ex, const struct stack *stack, int layer,
				 int index)
{
	struct value_list states = ex_inputs(ex, "PreState");
	int64_t from = (int64_t)layer * stack->directions;

	if (index >= stack->cell->states)
		return NULL;
	if (stack->layers == 1)
		return states.at[index];
	return nn_slice(ex, states.at[index], 0, from, from + stack->directions);
}

static struct value **run_layer(struct expander *ex, const struct stack *stack, int layer,
				struct value *data)
{
	static const struct blob relus[] = { { "Relu", 4 }, { "Relu", 4 } };
	struct value *lengths = ex_input(ex, "SequenceLength"), *bias = NULL;
	struct attr attrs[3] = {
		ex_int_attr(ex, "hidden_size", ex_attr_int(ex, "hidden_size", 100)),
		ex_text_attr(ex, "direction", stack->directions == 2 ? "bidirectional" : "forward"),
	};

	if (stack->cell->op == OP_GRU)
		attrs[2] = ex_int_attr(ex, "linear_before_reset", 1);
	else if (nn_says(ex, "mode", "RNN_RELU"))
		attrs[2] = (struct attr){ "activations", ATTR_STRING, true, stack->directions,
					  .strings = relus };
	if (stack->biases)
		bias = ex_concat(ex,
				 VALUES(layer_weight(ex, stack, stack->biases, layer, false),
					layer_weight(ex, stack, stack->biases, layer, true)),
				 1);
	return ex_node_with(
		ex, stack->cell->op,
		VALUES(data, layer_weight(ex, stack, stack->weights, layer, false),
		       layer_weight(ex, stack, stack->weights, layer, true), bias,
		       lengths ? ex_cast(ex, lengths, DTYPE_INT32) : NULL,
		       first_state(ex, stack, layer, 0), first_state(ex, stack, layer, 1)),
		(struct attr_list){ attrs[2].name ? 3 : 2, attrs }, 1 + stack->cell->states);
}

static void expand_rnn(struct expander *ex)
{
	struct value *data = ex_input(ex, "Input");
	struct stack stack;

	if (!read_stack(ex, &stack))
		return;
	struct value **last = ex_alloc(ex, sizeof(void *) * stack.cell->states * stack.layers);

	for (int layer = 0; layer < stack.layers; layer++) {
		struct value **out = run_layer(ex, &stack, layer, data);

		data = nn_reshape(ex, ex_transpose(ex, out[0], INTS(0, 2, 1, 3)), INTS(0, 0, -1));
		for (int i = 0; i < stack.cell->states; i++)
			last[i * stack.layers + layer] = out[1 + i];
	}
	ex_output(ex, "Out", data);
	for (int i = 0; i < stack.cell->states; i++, last += stack.layers)
		ex_output_at(ex, "State", i,
			     ex_concat(ex, (struct value_list){ stack.layers, last }, 0));
}

const struct op_definition paddle_recurrent[] = {
	PADDLE_OP("rnn", expand_rnn, FAMILY_LAYER,
		  "Input PreState* WeightList* SequenceLength? DropoutStateIn?",
		  "Out DropoutState~ State* Reserve~", .shape_only = "DropoutStateIn"),
	{ 0 },
};
