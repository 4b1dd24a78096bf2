/* RNN, GRU and LSTM differ only in the number of their gates. */
#include "ir/shapes/rules/layer.h"

#include <string.h>

enum {
	DATA,
	WEIGHTS,
	RECURRENCE,
	BIAS,
	LENGTHS,
	FIRST_HIDDEN,
	FIRST_CELL,
	PEEPHOLES
};

static bool count_directions(struct infer *cx, int64_t *directions)
{
	const char *name = infer_attr_string(cx, "direction", "forward");

	*directions = strcmp(name, "bidirectional") ? 1 : 2;
	if (*directions == 1 && strcmp(name, "forward") != 0 && strcmp(name, "reverse") != 0)
		return infer_fail(cx, "direction is \"%s\", not forward, reverse or bidirectional",
				  name);
	return true;
}

static bool demand_weights(struct infer *cx, int index, dim_t directions, dim_t rows, dim_t columns,
			   bool transposed, const char *what)
{
	return layer_demand_shape(cx, index,
				  transposed ? DIMS(directions, columns, rows)
					     : DIMS(directions, rows, columns),
				  what);
}

static bool recur(struct infer *cx, int gates, bool transposed, enum dtype dtype)
{
	bool batch_first = infer_attr_int(cx, "layout", 0);
	dim_t steps = layer_input_dim(cx, DATA, batch_first),
	      batch = layer_input_dim(cx, DATA, !batch_first);
	dim_t hidden = layer_input_dim(cx, RECURRENCE, transposed ? 1 : 2), directions;

	if (!infer_check_rank(cx, DATA, 3, 3) || !count_directions(cx, &directions))
		return false;
	if (infer_attr(cx, "hidden_size") && !layer_attr_count(cx, "hidden_size", 0, &hidden))
		return false;

	dim_t rows = dim_mul(gates, hidden);
	struct dims state =
		batch_first ? DIMS(batch, directions, hidden) : DIMS(directions, batch, hidden);
	struct dims all = batch_first ? DIMS(batch, steps, directions, hidden)
				      : DIMS(steps, directions, batch, hidden);

	return demand_weights(cx, WEIGHTS, directions, rows, layer_input_dim(cx, DATA, 2),
			      transposed, "the shapes that W has and needs") &&
	       demand_weights(cx, RECURRENCE, directions, rows, hidden, transposed,
			      "the shapes that R has and needs") &&
	       layer_demand_shape(cx, BIAS, DIMS(directions, dim_mul(2, rows)),
				  "the shapes that B has and needs") &&
	       layer_demand_shape(cx, LENGTHS, DIMS(batch),
				  "the number of lengths and the batch size") &&
	       layer_demand_shape(cx, FIRST_HIDDEN, state, "the first and last hidden states") &&
	       layer_demand_shape(cx, FIRST_CELL, state, "the first and last cell states") &&
	       layer_demand_shape(cx, PEEPHOLES, DIMS(directions, dim_mul(3, hidden)),
				  "the shapes that P has and needs") &&
	       infer_output_tensor(cx, 0, dtype, all) && infer_output_tensor(cx, 1, dtype, state) &&
	       infer_output_tensor(cx, 2, dtype, state);
}

static bool recur_in_one_type(struct infer *cx, int gates)
{
	enum dtype dtype;

	return infer_common_dtype(cx, ~INPUT(LENGTHS), &dtype) && recur(cx, gates, false, dtype);
}

bool infer_rnn(struct infer *cx)
{
	return recur_in_one_type(cx, 1);
}

bool infer_gru(struct infer *cx)
{
	return recur_in_one_type(cx, 3);
}

bool infer_lstm(struct infer *cx)
{
	return recur_in_one_type(cx, 4);
}

/* ONNX Runtime's quantizer transposes the weights. */
bool infer_dynamic_quantize_lstm(struct infer *cx)
{
	return recur(cx, 4, true, DTYPE_FLOAT32);
}
