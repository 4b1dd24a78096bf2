/* A Paddle op as it is typed: its slots by position or by name, and its attributes by name. */
#include "ir/expansion/definition.h"
#include "ir/graph/words.h"
#include "repl/let/evaluation.h"
#include "repl/let/pir_defaults.h"
#include "repl/typed.h"

struct filler {
	struct evaluation *evaluation;
	struct typed_op *op;
	const struct op_definition *definition;
	GPtrArray *terms, *slots; /* for each input */
};

/* PIR's operands are known in lower case, and some were attributes in a ProgramDesc. */
static bool names_slot(const struct filler *filler, const struct term *term, const char *slot)
{
	g_autofree char *as_tensor = g_strconcat(term->keyword, "Tensor", NULL);

	if (!strcmp(filler->definition->domain, DOMAIN_PIR))
		return !g_ascii_strcasecmp(term->keyword, slot) ||
		       !g_ascii_strcasecmp(as_tensor, slot);
	return !strcmp(term->keyword, slot) ||
	       (!g_ascii_strcasecmp(term->keyword, slot) && names_data(filler->evaluation, term));
}

static bool is_given(const struct filler *filler, const struct term *call, const struct term *usual)
{
	struct slot_list slots = definition_inputs(filler->definition);
	uint32_t place = 0;

	for_each_term (term, call) {
		for (uint32_t i = 0; i < slots.count; i++)
			if (names_slot(filler, usual, slots.at[i].name) &&
			    (term->keyword ? names_slot(filler, term, slots.at[i].name)
					   : i == place))
				return true;
		if (!g_strcmp0(term->keyword, usual->keyword))
			return true;
		place++;
	}
	return false;
}

static void add_defaults(const struct filler *filler, const struct term *call, GPtrArray *rest)
{
	g_autofree char *text =
		g_strdup_printf("_ = op(%s)", pir_defaults(filler->definition->name));
	struct assignment defaults;

	assignment_parse(text, &filler->op->graph->arena, &defaults, NULL);
	for_each_term (usual, defaults.term)
		if (!is_given(filler, call, usual))
			g_ptr_array_add(rest, usual);
}

/* `rest` gets the terms that are attributes. */
static bool fill_slots(struct filler *filler, struct term *call, GPtrArray *rest, GError **err)
{
	struct slot_list slots = definition_inputs(filler->definition);
	struct term *next = call->first;

	for_each_term (term, call)
		if (term->keyword)
			g_ptr_array_add(rest, term);
	if (!strcmp(filler->definition->domain, DOMAIN_PIR))
		add_defaults(filler, call, rest);
	for (const struct slot *slot = slots.at; slot < slots.at + slots.count; slot++) {
		struct term *term = next && !next->keyword ? next : NULL;

		next = term ? term->next : next;
		for (guint i = 0; i < rest->len; i++) {
			if (!names_slot(filler, rest->pdata[i], slot->name))
				continue;
			if (term)
				return fail(err, "%s is given twice", slot->name);
			term = g_ptr_array_remove_index(rest, i--);
		}
		if ((!term || term_is_none(term)) && !slot->is_optional)
			return fail(err, "%s needs its input %s; it takes %s", call->text,
				    slot->name, filler->definition->inputs);
		if (!term || term_is_none(term))
			continue;
		bool holds_many =
			slot->is_list && term->kind == TERM_LIST && !term_is_literal(term);

		for (struct term *each = holds_many ? term->first : term; each;
		     each = holds_many ? each->next : NULL) {
			g_ptr_array_add(filler->terms, each);
			g_ptr_array_add(filler->slots, (char *)slot->name);
		}
	}
	return !next || next->keyword ||
	       fail(err, "%s takes only the inputs %s; an attribute needs its name", call->text,
		    *filler->definition->inputs ? filler->definition->inputs : "(none)");
}

static bool counts(const struct filler *filler, const char *slot)
{
	return has_word(filler->definition->sizing, slot) ||
	       has_word("Axis AxisTensor Ids Index Indices K Label", slot);
}

static bool take_inputs(struct filler *filler, GPtrArray *inputs, GError **err)
{
	enum dtype common = DTYPE_UNKNOWN;

	for (guint i = 0; i < filler->terms->len; i++) {
		struct term *term = filler->terms->pdata[i];

		if (!term_is_literal(term) &&
		    !evaluate_term(filler->evaluation, term, DTYPE_UNKNOWN, err))
			return false;
		if (!common && !counts(filler, filler->slots->pdata[i]) &&
		    term_dtype(term) != DTYPE_BOOL)
			common = term_dtype(term);
	}
	for (guint i = 0; i < filler->terms->len; i++) {
		struct datum *datum = evaluate_term(
			filler->evaluation, filler->terms->pdata[i],
			counts(filler, filler->slots->pdata[i]) ? DTYPE_UNKNOWN : common, err);

		if (!datum)
			return false;
		g_ptr_array_add(inputs, typed_op_input(filler->op, datum));
	}
	return true;
}

/* Paddle refuses an attribute of the wrong kind, and `scale=2` does not say that it is a float. */
static bool is_float_attr(const char *name)
{
	return has_word(
		"alpha beta bias dropout_prob epsilon factor lambda max min momentum "
		"negative_slope offset pad_value porder scale scale_a scale_b slope t_max t_min "
		"threshold value y",
		name);
}

static bool is_list_attr(const char *name)
{
	return has_word("axes dilations dim dims ends kernel_size ksize paddings perm repeat_times "
			"sections shape starts strides",
			name);
}

static bool take_attr(struct graph *graph, const struct term *term, struct attr *attr, GError **err)
{
	g_auto(Rewriter) rw = rewriter_open(graph);
	g_autofree char *text = term_text(term);
	const char *name = arena_strdup(&graph->arena, term->keyword);
	enum dtype dtype = g_str_has_suffix(name, "dtype") ? dtype_from_name(text) : DTYPE_UNKNOWN;
	bool is_integer = term_is_all(term, term_is_integer) && !is_float_attr(name);
	struct attr like = { name, is_integer ? ATTR_INT : ATTR_FLOAT,
			     term->kind == TERM_LIST || is_list_attr(name) };
	struct literal truth = literal_bool(g_ascii_tolower(*text) == 't');

	if (term_is_bool(term))
		*attr = rw_attr_literal(&rw, name,
					arena_copy(&graph->arena, &truth, sizeof(truth)));
	else if (dtype && dialect_of_graph(graph) == DIALECT_PADDLE)
		*attr = rw_attr_int(&rw, name, dtype_to_paddle(dtype));
	else if (term->kind <= TERM_QUOTED && !term_is_number(term))
		*attr = rw_attr_string(&rw, name, dtype ? dtype_name(dtype) : text);
	else if (!typed_attr(&rw, name, text, &like, attr, err))
		return false;
	return true;
}

/* The first list among its outputs takes all the names that the others leave. */
static GPtrArray *choose_outputs(const struct op_definition *definition, unsigned count)
{
	struct slot_list slots = definition_outputs(definition);
	GPtrArray *names = g_ptr_array_new();

	for (const struct slot *slot = slots.at; slot < slots.at + slots.count; slot++) {
		if (slot->is_spare || (slot->is_optional && names->len >= count))
			continue;
		do
			g_ptr_array_add(names, (char *)slot->name);
		while (slot->is_list && names->len < count);
	}
	return names;
}

bool build_paddle_op(struct evaluation *evaluation, struct typed_op *op, struct term *call,
		     unsigned count, GError **err)
{
	enum dialect dialect = dialect_of_graph(op->graph);
	const char *domain = dialect == DIALECT_PIR ? DOMAIN_PIR : DOMAIN_PADDLE;
	const char *name = call->text +
			   (g_str_has_prefix(call->text, DOMAIN_PIR ".") ? sizeof(DOMAIN_PIR) : 0);
	g_autoptr(GPtrArray) terms = g_ptr_array_new(), slots = g_ptr_array_new(),
			     rest = g_ptr_array_new(), inputs = g_ptr_array_new();
	g_autoptr(GArray) attrs = g_array_new(false, false, sizeof(struct attr));
	struct filler filler = { evaluation, op, definition_find(domain, name), terms, slots };

	if (!filler.definition)
		return refuse_op(evaluation, dialect, name, err);
	if (!fill_slots(&filler, call, rest, err) || !take_inputs(&filler, inputs, err))
		return false;
	g_array_set_size(attrs, rest->len);
	for (guint i = 0; i < rest->len; i++)
		if (!take_attr(op->graph, rest->pdata[i], &g_array_index(attrs, struct attr, i),
			       err))
			return false;
	g_autoptr(GPtrArray) outputs = choose_outputs(filler.definition, count);
	struct op_slots places = { { slots->len, (const char *const *)slots->pdata },
				   { outputs->len, (const char *const *)outputs->pdata } };

	/* Data never changes, so an op that writes in place becomes the one that does not. */
	typed_op_node(
		op, paddle_op_type(op->graph, domain, filler.definition->name, places, OP_UNKNOWN),
		inputs, attrs, outputs->len);
	return true;
}
