/* Triangles, diagonals and inverses of matrices. */
#include "ir/expansion/paddle/nn.h"

enum {
	MAX_INVERTED = 64
};

static void output_triangle(struct expander *ex, bool is_upper)
{
	struct value *diagonal = ex_int(ex, DTYPE_INT64, ex_attr_int(ex, "diagonal", 0));

	ex_output(ex, "Out",
		  ex_node(ex, OP_TRILU, VALUES(ex_input(ex, "X"), diagonal),
			  ATTRS(ex_int_attr(ex, "upper", is_upper))));
}

static void expand_tril(struct expander *ex)
{
	output_triangle(ex, false);
}

static void expand_triu(struct expander *ex)
{
	output_triangle(ex, !ex_attr_int(ex, "lower", false));
}

static int64_t read_offset(struct expander *ex)
{
	int64_t offset = ex_attr_int(ex, "offset", 0);

	if (offset < -INT32_MAX || offset > INT32_MAX)
		ex_fail(ex, "its offset is %" PRId64, offset);
	return ex_has_failed(ex) ? 0 : offset;
}

/* Of the first two axes, in whose place it stands. */
static struct value *diagonal_of(struct expander *ex, struct value *matrix)
{
	int64_t offset = read_offset(ex);
	struct value *corner =
		EX(ex, OP_SLICE, matrix, ex_vector(ex, INTS(MAX(-offset, 0), MAX(offset, 0))),
		   ex_vector(ex, INTS(INT64_MAX, INT64_MAX)));
	struct value *places =
		ex_count_to(ex, EX(ex, OP_MIN, nn_size(ex, corner, 0), nn_size(ex, corner, 1)));

	return EX(ex, OP_GATHER_ND, corner, ex_stack(ex, VALUES(places, places), 1));
}

/* A matrix for each vector along the last axis. */
static struct value *with_diagonal(struct expander *ex, struct value *vectors)
{
	int64_t offset = read_offset(ex);
	struct value *rows =
		EX(ex, OP_PAD, vectors, ex_vector(ex, INTS(MAX(offset, 0), MAX(-offset, 0))), NULL,
		   ex_vector(ex, INTS(-1)));
	struct value *places = ex_positions(ex, rows, -1);
	struct value *columns = nn_with(ex, OP_ADD, places, (double)offset);

	return EX(ex, OP_WHERE, EX(ex, OP_EQUAL, ex_unsqueeze(ex, columns, INTS(1)), places),
		  ex_unsqueeze(ex, rows, INTS(-2)),
		  nn_number(ex, vectors, ex_attr_real(ex, "padding_value", 0)));
}

static void expand_diag(struct expander *ex)
{
	struct value *x = ex_input(ex, "X");
	int rank = ex_rank(ex, x);

	if (rank > 2)
		ex_fail(ex, "it needs a vector or a matrix");
	ex_output(ex, "Out",
		  rank == 2 ? diagonal_of(ex, x) : with_diagonal(ex, ex_flattened(ex, x)));
}

/* The axes of the rows and of the columns, and then the others. Empty if it fails. */
static struct ints matrix_first(struct expander *ex, int rank, int64_t rows, int64_t columns)
{
	struct ints pair = ex_axes(ex, INTS(rows, columns), rank);

	if (pair.count && pair.at[0] == pair.at[1])
		ex_fail(ex, "its rows and its columns are both axis %" PRId64, pair.at[0]);
	if (ex_has_failed(ex))
		return ex_new_ints(ex, 0);
	struct ints order = ex_new_ints(ex, rank);

	memcpy(order.at, pair.at, 2 * sizeof(int64_t));
	for (int axis = 0, next = 2; axis < rank; axis++)
		if (!ints_contain(pair, axis))
			order.at[next++] = axis;
	return order;
}

static struct value *named_diagonal(struct expander *ex)
{
	struct value *x = ex_input(ex, "Input");
	struct ints order = matrix_first(ex, ex_rank(ex, x), ex_attr_int(ex, "axis1", 0),
					 ex_attr_int(ex, "axis2", 1));

	return diagonal_of(ex, ex_transpose(ex, x, order));
}

static void expand_diagonal(struct expander *ex)
{
	struct value *diagonal = named_diagonal(ex);
	struct ints order = ex_counting(ex, 1, ex_rank(ex, diagonal));

	if (order.count)
		order.at[order.count - 1] = 0;
	ex_output(ex, "Out", ex_transpose(ex, diagonal, order));
}

static void expand_trace(struct expander *ex)
{
	ex_output(ex, "Out", nn_reduce(ex, OP_REDUCE_SUM, named_diagonal(ex), INTS(0), false));
}

static void expand_diag_embed(struct expander *ex)
{
	struct value *matrices = with_diagonal(ex, ex_input(ex, "Input"));
	struct ints places = matrix_first(ex, ex_rank(ex, matrices), ex_attr_int(ex, "dim1", -2),
					  ex_attr_int(ex, "dim2", -1));
	struct ints order = ex_new_ints(ex, places.count);

	for (int i = 0; i < places.count; i++)
		order.at[places.at[i]] = (i + places.count - 2) % places.count;
	ex_output(ex, "Out", ex_transpose(ex, matrices, order));
}

/* Clears a column but for its largest element among the rows that are `unused`, which becomes 1. */
static struct value *eliminate(struct expander *ex, struct value *rows, int64_t at,
			       struct value **unused)
{
	struct attr_list down = ATTRS(ex_int_attr(ex, "axis", -2));
	struct value *column = nn_slice(ex, rows, -1, at, at + 1);
	struct value *sizes =
		EX(ex, OP_WHERE, *unused, EX(ex, OP_ABS, column), nn_number(ex, rows, -1));
	struct value *place = ex_node(ex, OP_ARG_MAX, VALUES(sizes), down);
	struct value *is_pivot =
		EX(ex, OP_EQUAL, ex_unsqueeze(ex, ex_positions(ex, rows, -2), INTS(1)), place);
	struct value *pivot =
		nn_reduce(ex, OP_REDUCE_SUM,
			  EX(ex, OP_WHERE, is_pivot, rows, nn_number(ex, rows, 0)), INTS(-2), true);

	pivot = EX(ex, OP_DIV, pivot, nn_slice(ex, pivot, -1, at, at + 1));
	*unused = EX(ex, OP_XOR, *unused, is_pivot);
	return EX(ex, OP_WHERE, is_pivot, pivot,
		  EX(ex, OP_SUB, rows, EX(ex, OP_MUL, column, pivot)));
}

/*
 * ONNX has no such op, so this is Gauss-Jordan elimination beside a unit matrix. No rows are
 * swapped: the left half ends as a permutation, whose transpose puts them in order.
 */
static void expand_inverse(struct expander *ex)
{
	struct value *x = ex_input(ex, "Input"), *wide = ex_cast(ex, x, DTYPE_FLOAT64);
	int64_t size = ex_size(ex, x, -1);

	if (ex_size(ex, x, -2) != size)
		ex_fail(ex, "its matrices are not square");
	if (size > MAX_INVERTED)
		ex_give_up(ex, "its matrices have more rows than the limit of %d", MAX_INVERTED);
	struct value *places = ex_positions(ex, x, -1), *unused = ex_int(ex, DTYPE_BOOL, true);
	struct value *unit = EX(ex, OP_EQUAL, ex_unsqueeze(ex, places, INTS(1)), places);
	struct value *rows = ex_concat(
		ex, VALUES(wide, ex_broadcast_like(ex, ex_cast(ex, unit, DTYPE_FLOAT64), wide)),
		-1);

	for (int64_t at = 0; at < size && !ex_has_failed(ex); at++)
		rows = eliminate(ex, rows, at, &unused);
	rows = EX(ex, OP_MATMUL, nn_transposed(ex, nn_slice(ex, rows, -1, 0, size)),
		  nn_slice(ex, rows, -1, size, INT64_MAX));
	ex_output(ex, "Output", ex_cast(ex, rows, ex_dtype(ex, x)));
}

const struct op_definition paddle_matrices[] = {
	DESC_OP("diag_v2", expand_diag, FAMILY_MOVEMENT, "X", "Out"),
	PIR_OP("diag", expand_diag, FAMILY_MOVEMENT, "X", "Out"),
	DESC_OP("tril_triu", expand_triu, FAMILY_MOVEMENT, "X", "Out"),
	PIR_OP("tril", expand_tril, FAMILY_MOVEMENT, "X", "Out"),
	PIR_OP("triu", expand_triu, FAMILY_MOVEMENT, "X", "Out"),
	PADDLE_OP("diagonal", expand_diagonal, FAMILY_MOVEMENT, "Input", "Out"),
	PADDLE_OP("diag_embed", expand_diag_embed, FAMILY_MOVEMENT, "Input", "Out"),
	PADDLE_OP("trace", expand_trace, FAMILY_POOL, "Input", "Out"),
	PADDLE_OP("inverse", expand_inverse, FAMILY_OTHER, "Input", "Output"),
	{ 0 },
};
