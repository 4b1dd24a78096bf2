/* Einsum: each letter of the equation names a size, and an ellipsis names a run of them. */
#include "ir/shapes/rules/layer.h"
#include "ir/shapes/rules/matmul.h"

#include <string.h>

enum {
	LETTERS = 'z' + 1
};

/* The subscripts of one operand. */
struct term {
	char letters[MAX_RANK];
	int count;
	int ellipsis; /* the number of letters before it; negative if there is none */
};

struct einsum {
	dim_t sizes[LETTERS];
	int uses[LETTERS];
	struct dims ellipsis;
};

/* Stops at the first character that cannot be part of the term. */
static const char *parse_term(const char *text, struct term *term)
{
	*term = (struct term){ .ellipsis = -1 };
	for (;; text++) {
		if (g_ascii_isalpha(*text) && term->count < MAX_RANK) {
			term->letters[term->count++] = *text;
		} else if (term->ellipsis < 0 && !strncmp(text, "...", 3)) {
			term->ellipsis = term->count;
			text += 2;
		} else if (*text != ' ') {
			return text;
		}
	}
}

/* A size of 1 broadcasts, as in NumPy. */
static bool bind_letter(struct infer *cx, struct einsum *einsum, int letter, dim_t size)
{
	dim_t *bound = &einsum->sizes[letter];
	struct dims both;

	if (!einsum->uses[letter]++) {
		*bound = size;
		return true;
	}
	if (dim_is_const(*bound) && dim_is_const(size) && *bound != size && *bound != 1 &&
	    size != 1)
		return infer_fail(cx, "the sizes of subscript %c differ: %" PRId64 " and %" PRId64,
				  letter, *bound, size);
	if (*bound == DIM_UNKNOWN || size == DIM_UNKNOWN) {
		dim_t other = size == DIM_UNKNOWN ? *bound : size;

		*bound = dim_proves_le(2, other) ? other : DIM_UNKNOWN;
		return true;
	}
	if (!infer_broadcast(cx, dims_of(bound, 1), dims_of(&size, 1), &both))
		return false;
	*bound = both.at[0];
	return true;
}

static bool bind_operand(struct infer *cx, struct einsum *einsum, const struct term *term,
			 int index, struct dims shape)
{
	struct dims run = DIMS_UNKNOWN;
	int spare = shape.count - term->count;

	if (dims_known(shape) && (spare < 0 || (spare > 0 && term->ellipsis < 0)))
		return infer_fail(cx, "input %d has rank %d but %d subscripts", index, shape.count,
				  term->count);
	for (int i = 0; i < term->count; i++) {
		bool from_end = term->ellipsis >= 0 && i >= term->ellipsis;

		if (!bind_letter(cx, einsum, (unsigned char)term->letters[i],
				 layer_dim(shape, from_end ? i - term->count : i)))
			return false;
	}
	if (term->ellipsis < 0)
		return true;
	if (dims_known(shape))
		run = dims_slice(shape, term->ellipsis, term->ellipsis + spare);
	return infer_broadcast(cx, einsum->ellipsis, run, &einsum->ellipsis);
}

/* Without an arrow, the output has the ellipsis and then the letters that occur once, in order. */
static void implicit_output(const struct einsum *einsum, struct term *term)
{
	*term = (struct term){ .ellipsis = 0 };
	for (int letter = 0; letter < LETTERS; letter++)
		if (einsum->uses[letter] == 1)
			term->letters[term->count++] = (char)letter;
}

static bool output_shape(struct infer *cx, const struct einsum *einsum, const struct term *term,
			 struct dims *shape)
{
	dim_t *sizes = infer_new_dims(cx, term->count);

	*shape = dims_of(sizes, term->count);
	for (int i = 0; i < term->count; i++) {
		int letter = (unsigned char)term->letters[i];

		if (!einsum->uses[letter])
			return infer_fail(cx, "the output's subscript %c is in no input", letter);
		if (memchr(term->letters, letter, i))
			return infer_fail(cx, "the output has subscript %c twice", letter);
		sizes[i] = einsum->sizes[letter];
	}
	if (term->ellipsis >= 0) {
		struct dims head = infer_join_dims(cx, dims_slice(*shape, 0, term->ellipsis),
						   einsum->ellipsis);

		*shape = infer_join_dims(cx, head, dims_slice(*shape, term->ellipsis, term->count));
	}
	return true;
}

bool einsum_shape(struct infer *cx, const char *equation, struct facts operands,
		  struct dims *result)
{
	struct einsum einsum = { .ellipsis = DIMS_SCALAR };
	const char *rest = equation;
	struct term term;
	int count = 0;

	for (;; rest++) {
		rest = parse_term(rest, &term);
		if (*rest && *rest != ',' && *rest != '-')
			break;
		struct dims shape =
			count < operands.count ? operands.at[count]->shape : DIMS_UNKNOWN;

		if (!bind_operand(cx, &einsum, &term, count++, shape))
			return false;
		if (*rest != ',')
			break;
	}
	if (!strncmp(rest, "->", 2))
		rest = parse_term(rest + 2, &term);
	else
		implicit_output(&einsum, &term);
	if (*rest)
		return infer_fail(cx, "the equation \"%s\" is malformed at \"%s\"", equation, rest);
	if (count != operands.count)
		return infer_fail(cx, "the equation has %d operands but there are %d inputs", count,
				  operands.count);
	return output_shape(cx, &einsum, &term, result);
}

bool infer_einsum(struct infer *cx)
{
	const char *equation = infer_attr_string(cx, "equation", NULL);
	enum dtype dtype;
	struct dims out;

	if (!equation)
		return infer_fail(cx, "the attribute equation is missing");
	return einsum_shape(cx, equation, input_facts(cx), &out) &&
	       infer_common_dtype(cx, ALL_INPUTS, &dtype) && infer_output_tensor(cx, 0, dtype, out);
}
