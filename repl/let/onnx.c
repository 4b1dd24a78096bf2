/* An ONNX op as it is typed: inputs by position, and attributes by name. */
#include "ir/graph/build.h"
#include "ir/graph/torch.h"
#include "passes/data_types.h"
#include "passes/rewrites/opset_changes.h"
#include "repl/let/evaluation.h"
#include "repl/typed.h"

/* Inputs that may be given by name. Most were attributes before the opset here. */
static const struct named_input {
	enum op op;
	const char *name;
	uint32_t place;
	int since;
} named_inputs[] = {
	{ OP_CLIP, "min", 1, 11 },
	{ OP_CLIP, "max", 2, 11 },
	{ OP_CUM_SUM, "axis", 1, 11 },
	{ OP_DROPOUT, "ratio", 1, 12 },
	{ OP_EXPAND, "shape", 1, 8 },
	{ OP_PAD, "pads", 1, 11 },
	{ OP_PAD, "constant_value", 2, 11 },
	{ OP_PAD, "value", 2, 11 },
	{ OP_PAD, "axes", 3, 18 },
	{ OP_REDUCE_L1, "axes", 1, 18 },
	{ OP_REDUCE_L2, "axes", 1, 18 },
	{ OP_REDUCE_LOG_SUM, "axes", 1, 18 },
	{ OP_REDUCE_LOG_SUM_EXP, "axes", 1, 18 },
	{ OP_REDUCE_MAX, "axes", 1, 18 },
	{ OP_REDUCE_MEAN, "axes", 1, 18 },
	{ OP_REDUCE_MIN, "axes", 1, 18 },
	{ OP_REDUCE_PROD, "axes", 1, 18 },
	{ OP_REDUCE_SUM, "axes", 1, 13 },
	{ OP_REDUCE_SUM_SQUARE, "axes", 1, 18 },
	{ OP_RESHAPE, "shape", 1, 5 },
	{ OP_RESIZE, "scales", 2, 11 },
	{ OP_RESIZE, "sizes", 3, 11 },
	{ OP_SLICE, "starts", 1, 10 },
	{ OP_SLICE, "ends", 2, 10 },
	{ OP_SLICE, "axes", 3, 10 },
	{ OP_SLICE, "steps", 4, 10 },
	{ OP_SPLIT, "split", 1, 13 },
	{ OP_SQUEEZE, "axes", 1, 13 },
	{ OP_TILE, "repeats", 1, 6 },
	{ OP_TOP_K, "k", 1, 10 },
	{ OP_TRILU, "k", 1, 14 },
	{ OP_UNSQUEEZE, "axes", 1, 13 },
};

enum op find_onnx_op(const char *name)
{
	const char *bare = name + strlen(name);

	while (bare > name && !strchr(".:", bare[-1]))
		bare--;
	g_autofree char *domain = g_strndup(name, bare - name);
	enum op found = OP_UNKNOWN;

	while (g_str_has_suffix(domain, ".") || g_str_has_suffix(domain, ":"))
		domain[strlen(domain) - 1] = '\0';
	if (!strcmp(domain, "onnx") || op_find(domain, bare, ""))
		return op_find(strcmp(domain, "onnx") ? domain : DOMAIN_ONNX, bare, "");
	for (enum op op = OP_RETURN + 1; op < OP_COUNT && !*domain && !found; op++)
		if (!strcmp(op_table[op].name, bare))
			found = op;
	return found;
}

static const struct op_type *choose_type(struct evaluation *evaluation, struct graph *graph,
					 enum op op)
{
	const struct graph *model = evaluation->repl->graph;
	bool follows =
		model && graph_opset(model, DOMAIN_ONNX) && dialect_of_graph(model) == DIALECT_ONNX;
	const char *domain = op_table[op].domain;
	struct opset *opsets = arena_new(&graph->arena, struct opset, 2);

	opsets[0] = (struct opset){ DOMAIN_ONNX, evaluation->opset ? evaluation->opset
						 : follows         ? graph_opset(model, DOMAIN_ONNX)
								   : DEFAULT_OPSET };
	opsets[1] = (struct opset){ domain, follows && graph_opset(model, domain)
						    ? graph_opset(model, domain)
					    : strcmp(domain, DOMAIN_ML) ? 1
									: 3 };
	graph->opsets = opsets;
	graph->n_opsets = *domain ? 2 : 1;
	graph->format_version = first_format_version(MIN(opsets[0].version, NEWEST_OPSET));
	return graph_op_type(graph, domain, op_table[op].name, "", graph_opset(graph, domain));
}

static const struct named_input *find_named_input(const struct op_type *type, const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(named_inputs); i++)
		if (named_inputs[i].op == type->op && type->opset >= named_inputs[i].since &&
		    !strcmp(named_inputs[i].name, name))
			return &named_inputs[i];
	return NULL;
}

/* The type of a literal at a place that does not go by the op's data; otherwise unknown. */
static enum dtype own_dtype(enum op op, uint32_t place)
{
	switch (op) {
	case OP_RANGE:
		return DTYPE_UNKNOWN;
	case OP_WHERE:
		return place ? DTYPE_UNKNOWN : DTYPE_BOOL;
	case OP_COMPRESS:
		return place ? DTYPE_BOOL : DTYPE_UNKNOWN;
	case OP_RESIZE:
		return place == 3 ? DTYPE_INT64 : place ? DTYPE_FLOAT32 : DTYPE_UNKNOWN;
	case OP_QUANTIZE_LINEAR:
		return place == 2 ? DTYPE_UINT8 : DTYPE_UNKNOWN;
	case OP_DEQUANTIZE_LINEAR:
		return place == 1 ? DTYPE_FLOAT32 : DTYPE_UNKNOWN;
	case OP_ONE_HOT:
		return place == 2 ? DTYPE_FLOAT32 : DTYPE_INT64;
	case OP_CUM_SUM:
	case OP_GATHER:
	case OP_GATHER_ELEMENTS:
	case OP_GATHER_ND:
	case OP_SCATTER_ELEMENTS:
	case OP_SCATTER_ND:
	case OP_TRILU:
		return place == 1 ? DTYPE_INT64 : DTYPE_UNKNOWN;
	default:
		return DTYPE_UNKNOWN;
	}
}

static enum dtype place_dtype(enum op op, uint32_t place, const struct term *term)
{
	bool gives_sizes = input_set_has(op_table[op].sizing, place) && op != OP_RANGE &&
			   op_table[op].sizing != ALL_INPUTS &&
			   (place || op_table[op].inputs.max == 1);

	if (own_dtype(op, place))
		return own_dtype(op, place);
	return gives_sizes && term_is_all(term, term_is_integer) ? DTYPE_INT64 : DTYPE_UNKNOWN;
}

/* That of the first input which is the op's data, or else of a literal that has a fraction. */
static enum dtype common_dtype(enum op op, const GPtrArray *terms)
{
	enum dtype common = DTYPE_UNKNOWN;

	for (guint i = 0; i < terms->len; i++) {
		const struct term *term = terms->pdata[i];

		if (!term || own_dtype(op, i) ||
		    (i && op != OP_RANGE && input_set_has(op_table[op].sizing, i)))
			continue;
		if (term_dtype(term))
			return term_dtype(term);
		if (term_is_all(term, term_is_number) && !term_is_all(term, term_is_integer))
			common = DTYPE_FLOAT32;
	}
	return common;
}

static bool take_inputs(struct evaluation *evaluation, struct typed_op *op, enum op kind,
			const GPtrArray *terms, GPtrArray *inputs, GError **err)
{
	for (guint i = 0; i < terms->len; i++)
		if (terms->pdata[i] && !term_is_literal(terms->pdata[i]) &&
		    !evaluate_term(evaluation, terms->pdata[i], DTYPE_UNKNOWN, err))
			return false;
	enum dtype common = common_dtype(kind, terms);

	for (guint i = 0; i < terms->len; i++) {
		struct term *term = terms->pdata[i];
		enum dtype own = term ? place_dtype(kind, i, term) : DTYPE_UNKNOWN;

		if (term && !evaluate_term(evaluation, term, own ? own : common, err))
			return false;
		g_ptr_array_add(inputs, term ? typed_op_input(op, term->datum) : NULL);
	}
	return true;
}

static struct term *as_list(struct arena *arena, const struct term *term)
{
	struct term item = { term->kind, term->text };
	struct term list = { TERM_LIST, "", .type = term->type, .count = 1,
			     .first = arena_copy(arena, &item, sizeof(item)) };

	return arena_copy(arena, &list, sizeof(list));
}

/* One number will do where the op wants a list of sizes or axes. */
static bool place_input(struct arena *arena, const struct op_type *type, struct term *term,
			uint32_t place, GPtrArray *terms, GError **err)
{
	bool wants_list = false;

	for (size_t i = 0; i < G_N_ELEMENTS(named_inputs); i++)
		wants_list |= named_inputs[i].op == type->op && named_inputs[i].place == place &&
			      input_set_has(op_table[type->op].sizing, place);
	if (place < terms->len && terms->pdata[place])
		return fail(err, "%s is given twice", term->keyword);
	g_ptr_array_set_size(terms, (gint)MAX(terms->len, place + 1));
	if (!term_is_none(term) && !(term->kind == TERM_QUOTED && !*term->text))
		terms->pdata[place] =
			wants_list && term_is_integer(term) ? as_list(arena, term) : term;
	return true;
}

static bool take_attr(struct evaluation *evaluation, struct graph *graph, enum op op,
		      struct term *term, struct attr *attr, GError **err)
{
	g_auto(Rewriter) rw = rewriter_open(graph);
	g_autofree char *text = term_text(term);
	const char *name = arena_strdup(&graph->arena, term->keyword);

	if (!strcmp(name, "value") && (op == OP_CONSTANT || op == OP_CONSTANT_OF_SHAPE)) {
		bool fills = op == OP_CONSTANT_OF_SHAPE && term->kind == TERM_WORD &&
			     term_is_literal(term);
		const struct datum *datum =
			evaluate_term(evaluation, fills ? as_list(&graph->arena, term) : term,
				      DTYPE_UNKNOWN, err);
		const struct literal *data =
			datum ? data_copy(&graph->arena, datum->leaf.data, err) : NULL;

		if (data && data->kind != LITERAL_TENSOR)
			return fail(err, "value takes a tensor");
		*attr = rw_attr_tensor(&rw, name, data ? data->tensor : NULL);
		return data;
	}
	bool is_text = term->kind <= TERM_QUOTED && !term_is_literal(term);

	if (is_text &&
	    (!dtype_from_name(text) || (strcmp(name, "to") != 0 && strcmp(name, "dtype") != 0))) {
		*attr = rw_attr_string(&rw, name, text);
		return true;
	}
	if (typed_attr(&rw, name, text, NULL, attr, err))
		return true;
	g_prefix_error(err, "%s: ", name);
	return false;
}

static bool check_arity(const struct op_traits *traits, const GPtrArray *terms, unsigned count,
			GError **err)
{
	uint32_t least = traits->inputs.min, most = traits->inputs.max;
	uint32_t limit = terms->len < least ? least : most;

	if (terms->len < least || terms->len > most)
		return fail(err, "%s takes %s%u input%s, not %u", traits->name,
			    least == most        ? ""
			    : terms->len < least ? "at least "
						 : "at most ",
			    limit, plural(limit), terms->len);
	return count <= traits->outputs.max ||
	       fail(err, "%s gives %u result%s, not %u", traits->name, traits->outputs.max,
		    plural(traits->outputs.max), count);
}

bool build_onnx_op(struct evaluation *evaluation, struct typed_op *op, struct term *call,
		   unsigned count, GError **err)
{
	enum op kind = find_onnx_op(call->text);
	g_autoptr(GPtrArray) terms = g_ptr_array_new(), inputs = g_ptr_array_new();
	g_autoptr(GArray) attrs = g_array_new(false, false, sizeof(struct attr));
	struct arena *arena = &op->graph->arena;

	if (!kind)
		return refuse_op(evaluation, DIALECT_ONNX, call->text, err);
	if (kind == OP_IF || kind == OP_LOOP || kind == OP_SCAN || kind == OP_SEQUENCE_MAP)
		return fail(err, "%s needs a block, which cannot be typed", call->text);
	const struct op_type *type = choose_type(evaluation, op->graph, kind);

	for_each_term (term, call) {
		const struct named_input *named =
			term->keyword ? find_named_input(type, term->keyword) : NULL;
		struct attr attr;

		if (!term->keyword || named) {
			if (!place_input(arena, type, term, named ? named->place : terms->len,
					 terms, err))
				return false;
		} else if (take_attr(evaluation, op->graph, kind, term, &attr, err)) {
			g_array_append_val(attrs, attr);
		} else {
			return false;
		}
	}
	if (!check_arity(&op_table[kind], terms, count, err) ||
	    !take_inputs(evaluation, op, kind, terms, inputs, err))
		return false;
	if (kind == OP_SPLIT && type->opset >= 18 && terms->len == 1 &&
	    !attrs_find((struct attr *)attrs->data, attrs->len, "num_outputs"))
		g_array_append_vals(attrs,
				    &(struct attr){ "num_outputs", ATTR_INT, .count = 1,
						    .ints = arena_copy(arena, &(int64_t){ count },
								       sizeof(int64_t)) },
				    1);
	typed_op_node(op, type, inputs, attrs, MAX(count, op_table[kind].outputs.min));
	return true;
}
