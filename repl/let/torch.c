/*
 * A PyTorch op as it is typed. It gets the first of libtorch's overloads that takes its arguments
 * as they are, or else the first that does once its numbers are made tensors or lists.
 */
#include "ir/graph/assembly.h"
#include "ir/graph/torch_codes.h"
#include "repl/let/evaluation.h"

struct binder {
	struct evaluation *evaluation;
	bool converts;
	enum dtype dtype; /* of the call's first tensor */

	/* NULL while it is only being tried. */
	struct typed_op *op;
	GPtrArray *inputs;
	GError *error;
};

/* One argument of an overload. */
struct formal {
	const char *name;
	bool is_written, is_first;
	int64_t length; /* of a list that one number may stand for; or 0 */
};

static const char *text_of(const struct literal *record, const char *name)
{
	return literal_as_string(literal_field(record, name), "");
}

static bool flag_of(const struct literal *record, const char *name)
{
	return literal_as_int(literal_field(record, name), false);
}

/* What stands in the brackets of `kind`; NULL for a type of another kind. Free it. */
static char *inner_type(const char *type, const char *kind)
{
	size_t length = strlen(kind);

	return g_str_has_prefix(type, kind) && type[length] == '['
		       ? g_strndup(type + length + 1, strlen(type) - length - 2)
		       : NULL;
}

static bool is_open(const char *type)
{
	return !strcmp(type, "t") || !strcmp(type, "Any");
}

static bool takes(const char *type, const char *given)
{
	bool is_number = !strcmp(given, "int") || !strcmp(given, "float");

	return !strcmp(type, given) || is_open(type) ||
	       (!strcmp(type, "List[t]") && g_str_has_prefix(given, "List[")) ||
	       (!strcmp(type, "number") && (is_number || !strcmp(given, "bool"))) ||
	       (!strcmp(type, "float") && is_number);
}

/* An op that writes in place is given a copy, since data never changes. */
static struct literal pass_datum(struct binder *binder, struct formal formal, struct datum *datum)
{
	struct graph *graph = binder->op->graph;
	struct value *value = typed_op_input(binder->op, datum);

	if (formal.is_written) {
		const struct declaration *declared = value->declared;
		bool is_tensor = datum->leaf.data->kind == LITERAL_TENSOR;

		value = append_op(graph,
				  torch_op_type(graph, is_tensor ? "aten::clone" : "aten::list.t"),
				  VALUES(value), (struct attr_list){ 0 });
		value->declared = declared;
		g_ptr_array_add(binder->op->overwritten, datum);
	}
	g_ptr_array_add(binder->inputs, value);
	return (struct literal){ LITERAL_INPUT, .integer = binder->inputs->len - 1 };
}

static bool bind_datum(struct binder *binder, struct formal formal, const char *type,
		       struct term *term, struct literal *literal)
{
	bool has_fraction = term_is_literal(term) && !term_is_all(term, term_is_integer);
	bool is_index = strstr(formal.name, "ind") || !strcmp(formal.name, "target");
	enum dtype dtype = is_index || (has_fraction && !dtype_is_float(binder->dtype))
				   ? DTYPE_UNKNOWN
				   : binder->dtype;

	if (!binder->op && term_is_literal(term))
		return takes(type, "Tensor");
	struct datum *datum =
		binder->error ? NULL
			      : evaluate_term(binder->evaluation, term, dtype, &binder->error);
	g_autofree char *given = datum ? literal_annotation(datum->leaf.data) : NULL;

	if (datum && binder->op)
		*literal = pass_datum(binder, formal, datum);
	return datum && takes(type, given);
}

static bool bind_term(struct binder *binder, struct formal formal, const char *type,
		      struct term *term, struct literal *literal);

static bool bind_list(struct binder *binder, struct formal formal, const char *member,
		      struct term *term, struct literal *literal)
{
	bool is_list = term->kind == TERM_LIST;
	uint32_t count = is_list ? term->count : MAX(formal.length, 1);
	struct literal *items =
		binder->op ? arena_new(&binder->op->graph->arena, struct literal, count) : NULL;
	struct term *item = is_list ? term->first : term;

	for (uint32_t i = 0; i < count; i++, item = is_list ? item->next : item)
		if (!bind_term(binder, formal, member, item, items ? &items[i] : literal))
			return false;
	*literal = literal_items(LITERAL_LIST, items, count);
	return true;
}

static bool bind_word(struct binder *binder, struct formal formal, const char *type,
		      const struct term *term, struct literal *literal)
{
	int code = code_from_name(code_kind_of(formal.name), term->text);
	bool is_device = !strcmp(type, "Device");

	if (term_is_bool(term)) {
		*literal = literal_bool(g_ascii_tolower(*term->text) == 't');
		return takes(type, "bool");
	}
	if (term_is_number(term)) {
		*literal = term_is_integer(term) && strcmp(type, "float") != 0
				   ? literal_int(g_ascii_strtoll(term->text, NULL, 10))
				   : literal_float(g_ascii_strtod(term->text, NULL));
		return takes(type, term_is_integer(term) ? "int" : "float");
	}
	if (code >= 0) {
		*literal = literal_int(code);
		return takes(type, "int");
	}
	*literal = literal_string(binder->op ? arena_strdup(&binder->op->graph->arena, term->text)
					     : "");
	literal->kind = is_device ? LITERAL_DEVICE : LITERAL_STRING;
	return is_device ? g_regex_match_simple("^(cpu|cuda|meta)", term->text, G_REGEX_RAW, 0)
			 : !strcmp(type, "str") && (!formal.is_first || term->kind == TERM_QUOTED);
}

static bool bind_term(struct binder *binder, struct formal formal, const char *type,
		      struct term *term, struct literal *literal)
{
	g_autofree char *present = inner_type(type, "Optional"), *member = inner_type(type, "List");
	bool is_word = term->kind <= TERM_QUOTED && !term->type;

	*literal = literal_none();
	if (term_is_none(term))
		return present;
	if (present)
		return bind_term(binder, formal, present, term, literal);
	if (is_word && bind_word(binder, formal, type, term, literal))
		return true;
	if (member && !term->type &&
	    (term->kind == TERM_LIST ||
	     (term_is_number(term) && (formal.length || binder->converts))))
		return bind_list(binder, formal, member, term, literal);
	if (term_is_literal(term))
		return (term->type || binder->converts) &&
		       bind_datum(binder, formal, type, term, literal);
	return names_data(binder->evaluation, term) &&
	       bind_datum(binder, formal, type, term, literal);
}

/* `attrs` is NULL while it is only being tried. */
static bool bind_overload(struct binder *binder, const struct literal *schema, struct term *call,
			  GArray *attrs)
{
	struct term *next = call->first;
	unsigned n_bound = 0;

	for_each_item (argument, literal_field(schema, "arguments")) {
		struct formal formal = { text_of(argument, "name"), flag_of(argument, "is_written"),
					 !n_bound, literal_field(argument, "length")->integer };
		struct term *term =
			next && !next->keyword && !flag_of(argument, "needs_name") ? next : NULL;
		struct literal literal;

		next = term ? term->next : next;
		for_each_term (named, call)
			if (!term && !g_strcmp0(named->keyword, formal.name))
				term = named;
		if (!term && flag_of(argument, "has_default"))
			continue;
		if (!term || !bind_term(binder, formal, text_of(argument, "type"), term, &literal))
			return false;
		n_bound++;
		struct arena *arena = attrs ? &binder->op->graph->arena : NULL;

		if (attrs)
			g_array_append_vals(
				attrs,
				&(struct attr){
					arena_strdup(arena, formal.name), ATTR_LITERAL, .count = 1,
					.literal = arena_copy(arena, &literal, sizeof(literal)) },
				1);
	}
	return n_bound == call->count;
}

static const struct literal *choose_overload(struct binder *binder, const struct literal *schemas,
					     const char *overload, struct term *call)
{
	for (int pass = 0; pass < 2; pass++) {
		binder->converts = pass;
		for_each_item (schema, schemas)
			if ((!overload || !strcmp(overload, text_of(schema, "overload"))) &&
			    bind_overload(binder, schema, call, NULL))
				return schema;
	}
	return NULL;
}

/* A word that nothing has as its name is the likeliest cause. */
static bool find_stranger(struct evaluation *evaluation, struct term *holder, GError **err)
{
	for_each_term (term, holder) {
		if (term->kind == TERM_LIST && find_stranger(evaluation, term, err))
			return true;
		if (term->kind == TERM_WORD && !term->keyword && !term_is_literal(term) &&
		    !term_is_none(term) && code_from_name(CODE_DTYPE, term->text) < 0 &&
		    !evaluate_term(evaluation, term, DTYPE_UNKNOWN, err))
			return true;
	}
	return false;
}

static bool has_overload(const struct literal *schemas, const char *overload)
{
	for_each_item (schema, schemas)
		if (!strcmp(overload, text_of(schema, "overload")))
			return true;
	return false;
}

static bool refuse_arguments(const struct literal *schemas, const char *name, GError **err)
{
	enum {
		MOST_LISTED = 3
	};
	g_autoptr(GString) forms = g_string_new(NULL);
	unsigned count = 0;

	for_each_item (schema, schemas) {
		const char *text = text_of(schema, "text"), *results = strstr(text, " -> ");

		if (strstr(text_of(schema, "overload"), "out") || !results)
			continue;
		if (count++ < MOST_LISTED)
			g_string_append_printf(forms, "%s%.*s", count > 1 ? " or " : "",
					       (int)(results - strchr(text, '(')),
					       strchr(text, '('));
	}
	if (count > MOST_LISTED)
		g_string_append_printf(forms, ", and has %u more overload%s", count - MOST_LISTED,
				       plural(count - MOST_LISTED));
	return fail(err, "the arguments do not fit %s, which takes %s", name, forms->str);
}

static enum dtype first_dtype(struct term *holder)
{
	enum dtype dtype = DTYPE_UNKNOWN;

	for (struct term *term = holder->first; term && !dtype; term = term->next)
		dtype = term->kind == TERM_LIST && !term->type ? first_dtype(term)
							       : term_dtype(term);
	return dtype == DTYPE_BOOL ? DTYPE_UNKNOWN : dtype;
}

/* A result of an open type is the first argument's, or that of its members. */
static const struct type *result_type(struct graph *graph, const struct literal *result,
				      const struct node *node)
{
	const struct type *first = node->n_in ? value_declared_type(node->in[0]) : NULL;
	const char *spelling = text_of(result, "type");

	if (flag_of(result, "is_open") && first && first->spelling) {
		g_autofree char *member = inner_type(first->spelling, "List");

		return is_open(spelling) && member ? torch_type(&graph->arena, member) : first;
	}
	return torch_type(&graph->arena, flag_of(result, "is_open") && !is_open(spelling)
						 ? "List[Tensor]"
					 : is_open(spelling) ? "Tensor"
							     : spelling);
}

/* Several names take a list apart. */
static void unpack(struct typed_op *op, struct value *list, unsigned count)
{
	g_autofree char *member = inner_type(value_annotation(list), "List");
	g_autoptr(GPtrArray) inputs = g_ptr_array_new();

	if (!member)
		return;
	g_ptr_array_add(inputs, list);
	struct node *node = typed_op_node(op, torch_op_type(op->graph, "prim::ListUnpack"), inputs,
					  NULL, count);

	for (unsigned i = 0; i < count; i++)
		declare_type(op->graph, node->out[i], torch_type(&op->graph->arena, member));
}

static void add_node(struct binder *binder, const struct literal *schema, const char *name,
		     const GArray *attrs, unsigned count)
{
	struct graph *graph = binder->op->graph;
	const struct literal *results = literal_field(schema, "results");
	g_autofree char *spelled = g_strconcat(name, ".", text_of(schema, "overload"), NULL);
	struct node *node = typed_op_node(binder->op, torch_op_type(graph, spelled), binder->inputs,
					  attrs, results->count);

	for (uint32_t i = 0; i < node->n_out; i++)
		declare_type(graph, node->out[i], result_type(graph, &results->items[i], node));
	if (!node->n_out || !flag_of(&results->items[0], "is_written"))
		g_ptr_array_set_size(binder->op->overwritten, 0);
	if (node->n_out == 1 && count > 1)
		unpack(binder->op, node->out[0], count);
}

bool build_torch_op(struct evaluation *evaluation, struct typed_op *op, struct term *call,
		    unsigned count, GError **err)
{
	g_autofree char *name =
		g_strconcat(strstr(call->text, "::") ? "" : "aten::", call->text, NULL);
	char *overload = strchr(name, '.');
	g_autoptr(GPtrArray) inputs = g_ptr_array_new();
	g_autoptr(GArray) attrs = g_array_new(false, false, sizeof(struct attr));
	struct binder binder = { evaluation, .inputs = inputs };
	g_auto(Arena) arena = { 0 };

	if (overload)
		*overload++ = '\0';
	const struct literal *schemas = engines_serve(
		evaluation->repl->engines, ENGINE_LIBTORCH,
		RECORD(FIELD("do", literal_string("schemas")), FIELD("op", literal_string(name))),
		&arena, err);

	if (!schemas || !schemas->count)
		return schemas && refuse_op(evaluation, DIALECT_TORCH, name, err);
	const char *wanted = g_strcmp0(overload, "default") ? overload : "";

	if (wanted && !has_overload(schemas, wanted))
		return fail(err, "%s has no overload `%s`; without one, the arguments choose", name,
			    overload);
	const struct literal *schema = choose_overload(&binder, schemas, wanted, call);

	binder.op = op;
	binder.dtype = first_dtype(call);
	if (schema && !binder.error && bind_overload(&binder, schema, call, attrs)) {
		add_node(&binder, schema, name, attrs, count);
		return true;
	}
	if (binder.error)
		g_propagate_error(err, binder.error);
	else if (!find_stranger(evaluation, call, err))
		refuse_arguments(schemas, call->text, err);
	return false;
}
