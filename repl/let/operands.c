/* The arguments of a typed op: values, files and literals. */
#include "ir/formats/file_name.h"
#include "ir/formats/tensor_file.h"
#include "ir/graph/assembly.h"
#include "ir/graph/build.h"
#include "ir/graph/torch_codes.h"
#include "passes/data_types.h"
#include "repl/let/evaluation.h"
#include "repl/runner.h"
#include "repl/selector.h"
#include "repl/typed.h"

struct datum *evaluation_keep(struct evaluation *evaluation, struct datum *datum)
{
	if (datum)
		g_ptr_array_add(evaluation->data, datum);
	return datum;
}

static const struct value *find_in_model(struct repl *repl, const char *text, GError **err)
{
	g_autoptr(Selection) selection = selector_apply(repl->graph, repl->shapes, text, err);
	g_autoptr(GPtrArray) values = selection ? selection_values(selection) : NULL;

	if (values && values->len != 1)
		error_set(err, "`%s` stands for %u values, and an argument is one", text,
			  values->len);
	return values && values->len == 1 ? values->pdata[0] : NULL;
}

static char *path_of(const struct term *term)
{
	return token_path(&(struct token){ (char *)term->text, term->starts_quoted });
}

/* A word such as `mean` does not turn into data because some file has that name. */
bool names_data(const struct evaluation *evaluation, const struct term *term)
{
	struct repl *repl = evaluation->repl;

	if (term->kind == TERM_LIST || term_is_literal(term) || term_is_none(term))
		return false;
	g_autofree char *path = path_of(term);

	return term->kind == TERM_CALL || lets_find(repl, term->text) || names_tensor_file(path) ||
	       (repl->graph && find_in_model(repl, term->text, NULL)) || numpy_file_kind(path);
}

/* The model's own names come first. */
static bool names_file(struct repl *repl, const struct term *term)
{
	g_autofree char *path = path_of(term);

	return (names_tensor_file(path) || g_file_test(path, G_FILE_TEST_IS_REGULAR)) &&
	       !(repl->graph && find_in_model(repl, term->text, NULL));
}

static struct datum *read_literal(const struct term *term, enum dtype dtype, GError **err)
{
	g_autoptr(Graph) scratch = graph_new("onnx");
	g_auto(Rewriter) rw = rewriter_open(scratch);
	g_autofree char *text = term_text(term);
	const struct term *leaf = term;

	while (leaf && leaf->kind == TERM_LIST)
		leaf = leaf->first;
	struct fact like = fact_tensor(leaf && term_is_all(term, term_is_bool) ? DTYPE_BOOL : dtype,
				       DIMS_UNKNOWN);
	const struct tensor *tensor = typed_tensor(&rw, text, &like, err);
	struct literal data = literal_tensor(tensor);

	return tensor ? datum_new((struct leaf){ LEAF_LITERAL, "", &data }, err) : NULL;
}

static struct datum *read_file(const struct term *term, GError **err)
{
	g_auto(Arena) arena = { 0 };
	g_autofree char *path = path_of(term);
	g_autofree char *name = g_path_get_basename(path);
	struct literal data = literal_tensor(tensor_file_read(path, DTYPE_UNKNOWN, &arena, err));

	if (!data.tensor)
		return NULL;
	if (names_tensor_file(name))
		*strrchr(name, '.') = '\0';
	return datum_new((struct leaf){ LEAF_INPUT, name, &data }, err);
}

struct fetching {
	struct repl *repl;
	struct datum *datum;
};

static bool keep_data(const struct value *value, const struct literal *data, const char *remark,
		      void *context, GError **err)
{
	struct fetching *fetching = context;

	if (!data)
		return fail(err, "%s has no data, as the run does not come to it", value->name);
	if (remark)
		repl_note(fetching->repl, "%s is taken %s", value->name, remark);
	fetching->datum = datum_new((struct leaf){ value_constant(value) ? LEAF_WEIGHT : LEAF_INPUT,
						   value->name, data, value_declared_type(value),
						   fetching->repl->graph },
				    err);
	return fetching->datum;
}

static struct datum *read_from_model(struct repl *repl, const char *text, GError **err)
{
	const struct value *value = find_in_model(repl, text, err);
	g_autoptr(GPtrArray) values = g_ptr_array_new();
	struct fetching fetching = { repl };

	if (!value)
		return NULL;
	bool is_held = runner_has_in_hand(repl, value);

	g_ptr_array_add(values, (void *)value);
	if (!runner_visit(repl, values, keep_data, &fetching, err)) {
		g_clear_pointer(&fetching.datum, datum_unref);
		return NULL;
	}
	fetching.datum->source = value_constant(value) ? NULL : value;
	fetching.datum->is_held = is_held;
	return fetching.datum;
}

static struct datum *read_term(struct evaluation *evaluation, struct term *term, enum dtype dtype,
			       GError **err)
{
	struct repl *repl = evaluation->repl;
	const struct let *let = term->kind <= TERM_QUOTED ? lets_find(repl, term->text) : NULL;
	g_autofree char *text = term_text(term);

	if (term->kind == TERM_CALL) {
		const struct typed_op *op = evaluate_op(evaluation, term, 1, err);

		return op ? g_rc_box_acquire(op->results->pdata[0]) : NULL;
	}
	if (term_is_literal(term))
		return read_literal(term, dtype, err);
	if (term->kind == TERM_LIST || term_is_none(term))
		error_set(err, "`%s` is no tensor: a literal holds only numbers", text);
	else if (let)
		return g_rc_box_acquire(let->datum);
	else if (names_file(repl, term))
		return read_file(term, err);
	else if (repl->graph)
		return read_from_model(repl, term->text, err);
	else
		lets_refuse(repl, term->text, err);
	return NULL;
}

struct datum *evaluate_term(struct evaluation *evaluation, struct term *term, enum dtype dtype,
			    GError **err)
{
	if (!term->datum)
		term->datum = evaluation_keep(evaluation, read_term(evaluation, term, dtype, err));
	return term->datum;
}

enum dtype term_dtype(const struct term *term)
{
	if (term->datum && term->datum->leaf.data->kind == LITERAL_TENSOR)
		return term->datum->leaf.data->tensor->dtype;
	return term->type ? dtype_from_name(term->type) : DTYPE_UNKNOWN;
}

/* A Paddle op's expansion may need the elements of a small tensor, which only a weight shows. */
struct value *typed_op_input(struct typed_op *op, struct datum *datum)
{
	struct graph *graph = op->graph;
	struct value *value = graph_new_value(graph, "");
	const struct literal *data = datum->leaf.data;
	const struct type *declared = datum->leaf.declared;

	value->name = arena_printf(&graph->arena, "argument%u", op->inputs->len);
	value->block = graph->main;
	value->kind = VALUE_INPUT;
	if (dialect_of_graph(graph) >= DIALECT_PADDLE && data->kind == LITERAL_TENSOR &&
	    data->tensor->count <= MAX_INT_CONTENTS) {
		value->kind = VALUE_PARAM;
		value->tensor = data->tensor;
	} else if (graph_is_torch(graph)) {
		g_autofree char *annotation = literal_annotation(data);
		bool is_spelled = declared && declared->spelling && declared->kind != TYPE_OPTIONAL;

		declare_type(
			graph, value,
			torch_type(&graph->arena, is_spelled ? declared->spelling : annotation));
	} else {
		declare_type(graph, value, data_type(&graph->arena, data, declared));
	}
	g_ptr_array_add(op->inputs, value);
	g_ptr_array_add(op->arguments, datum);
	return value;
}

struct node *typed_op_node(struct typed_op *op, const struct op_type *type, const GPtrArray *inputs,
			   const GArray *attrs, unsigned count)
{
	struct graph *graph = op->graph;
	struct node *node = graph_new_node(graph, type, "", inputs->len, count);

	for (guint i = 0; i < inputs->len; i++)
		node->in[i] = inputs->pdata[i];
	for (unsigned i = 0; i < count; i++)
		node->out[i] = graph_new_value(graph, "");
	node->n_attrs = attrs ? attrs->len : 0;
	if (node->n_attrs)
		node->attrs =
			arena_copy(&graph->arena, attrs->data, attrs->len * sizeof(struct attr));
	place_node(node, graph->main, NULL);
	return node;
}
