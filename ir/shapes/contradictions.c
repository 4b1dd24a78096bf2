/*
 * Holds what the file declares against what is inferred. A declaration that is stale is usually
 * stale all the way downstream, so a contradiction that follows from another only adds to its
 * count.
 */
#include "ir/graph/error.h"
#include "ir/graph/paddle.h"
#include "ir/shapes/analysis.h"

enum verdict {
	AGREES,
	FIXES_SIZE, /* a number is declared for a size that follows the inputs, or the reverse */
	OTHER_SHAPE,
	OTHER_TYPE,
};

struct cause {
	enum verdict verdict;
	guint problem, repeats;
};

struct contradictions {
	struct shapes *shapes;
	struct problems *problems;
	GArray *causes;
	uint32_t *cause_of; /* by value id: 1 + the cause upstream, or 0; NULL until there is one */
};

struct contradictions *contradictions_new(struct shapes *shapes, struct problems *problems)
{
	struct contradictions *found = g_new0(struct contradictions, 1);

	*found = (struct contradictions){ shapes, problems,
					  g_array_new(false, false, sizeof(struct cause)) };
	shapes_make_room(shapes);
	shapes_symbols(shapes);
	return found;
}

static bool follows_inputs(struct shapes *shapes, const struct declared_dim *dim)
{
	dim_t size = dim->size < 0 && dim->name ? shapes_named_size(shapes, dim->name) : 0;

	return dim_is_known(size) && !dim_is_const(size);
}

static enum verdict judge_sizes(struct shapes *shapes, struct dims shape, const struct type *type)
{
	enum verdict verdict = AGREES;

	for (int i = 0; i < shape.count; i++) {
		dim_t declared = type->dims[i].size, size = shape.at[i];

		if (dim_is_const(size) && follows_inputs(shapes, &type->dims[i]))
			verdict = FIXES_SIZE;
		if (declared < 0 || declared == size || !dim_is_known(size))
			continue;
		if (dim_is_const(size))
			return OTHER_SHAPE;
		verdict = FIXES_SIZE;
	}
	return verdict;
}

static enum verdict judge(struct shapes *shapes, const struct fact *fact, const struct type *type)
{
	if (!fact || !type || fact->kind == TYPE_UNKNOWN || type->kind == TYPE_UNKNOWN)
		return AGREES;
	/*
	 * TorchScript's compiler has checked the types of all but tensors, and Any fits anything.
	 */
	if (type->spelling || shapes->types_are_stale)
		return AGREES;
	/* An optional that holds something passes for that thing, and the other way round. */
	if (type->kind == TYPE_OPTIONAL && fact->kind != TYPE_OPTIONAL)
		return judge(shapes, fact, type->element);
	if (fact->kind == TYPE_OPTIONAL && type->kind != TYPE_OPTIONAL)
		return judge(shapes, fact->member, type);
	if (fact->kind != type->kind || (fact->dtype && type->dtype && fact->dtype != type->dtype))
		return OTHER_TYPE;
	if (fact->kind != TYPE_TENSOR) {
		enum verdict verdict = judge(shapes, fact->member, type->element);

		/* ONNX Runtime does not hold the members of a sequence to a declared shape. */
		return verdict == OTHER_TYPE ? verdict : AGREES;
	}
	if (!dims_known(fact->shape) || type->rank < 0)
		return AGREES;
	/* Before 2.5, Paddle had no scalars. */
	if (!fact->shape.count && type->rank == 1 && type->dims[0].size == 1 &&
	    graph_is_paddle(shapes->graph))
		return AGREES;
	if (fact->shape.count != type->rank)
		return OTHER_SHAPE;
	enum verdict verdict =
		shapes->sizes_are_stale ? AGREES : judge_sizes(shapes, fact->shape, type);

	/* torch.export has proved the number for the sizes that it lets in. */
	return verdict == FIXES_SIZE && !strcmp(shapes->graph->format, "pt2") ? AGREES : verdict;
}

static void format_declared(GString *text, const struct type *type)
{
	if (!type || type->kind == TYPE_UNKNOWN) {
		g_string_append_c(text, '?');
	} else if (type->kind != TYPE_TENSOR) {
		if (type->kind == TYPE_MAP)
			g_string_append_printf(text, "map(%s, ", dtype_name(type->dtype));
		else
			g_string_append(text,
					type->kind == TYPE_SEQUENCE ? "sequence(" : "optional(");
		format_declared(text, type->element);
		g_string_append_c(text, ')');
	} else {
		g_string_append_printf(text, "%s[%s", dtype_name(type->dtype),
				       type->rank < 0 ? "..." : "");
		for (int i = 0; i < type->rank; i++) {
			const struct declared_dim *dim = &type->dims[i];

			g_string_append(text, i ? ", " : "");
			if (dim->size >= 0)
				g_string_append_printf(text, "%" PRId64, dim->size);
			else
				g_string_append(text, dim->name && *dim->name ? dim->name : "?");
		}
		g_string_append_c(text, ']');
	}
}

static uint32_t report(struct contradictions *found, const struct value *value,
		       const struct type *type, enum verdict verdict)
{
	struct cause cause = { verdict, found->problems->list->len };
	g_autoptr(GString) text = g_string_new(value->name);

	g_string_append(text, " is declared ");
	format_declared(text, type);
	g_string_append(text, " but is ");
	fact_format(text, value_state(found->shapes, value)->fact);
	/* Paddle works shapes out again as it runs, and itself declares some wrongly. */
	bool is_harmless = verdict == FIXES_SIZE || graph_is_paddle(found->shapes->graph);

	problems_add(found->problems, is_harmless ? SEVERITY_WARNING : SEVERITY_ERROR, "declared",
		     value->producer, "%s", text->str);
	g_array_append_val(found->causes, cause);
	if (!found->cause_of)
		found->cause_of = g_new0(uint32_t, found->shapes->graph->values->len);
	return found->causes->len;
}

static struct cause *cause_at(const struct contradictions *found, const struct value *value)
{
	uint32_t number = value && found->cause_of ? found->cause_of[value->id] : 0;

	return number ? &g_array_index(found->causes, struct cause, number - 1) : NULL;
}

static enum verdict judge_value(const struct contradictions *found, const struct value *value,
				const struct type *type)
{
	const struct value_state *state = value_state(found->shapes, value);

	return state->unreached ? AGREES : judge(found->shapes, state->fact, type);
}

static void check_output(struct contradictions *found, const struct node *node,
			 const struct value *value)
{
	const struct type *type = value_declared_type(value);
	enum verdict verdict = type ? judge_value(found, value, type) : AGREES;

	/* A cause passes through values that say nothing of their shape. */
	if (verdict == AGREES && (!found->cause_of || (type && type->rank >= 0)))
		return;
	for (uint32_t i = 0; i < node->n_in; i++) {
		struct cause *cause = cause_at(found, node->in[i]);

		if (cause && (verdict == AGREES || cause->verdict == verdict)) {
			cause->repeats += verdict != AGREES;
			found->cause_of[value->id] = found->cause_of[node->in[i]->id];
			return;
		}
	}
	if (verdict != AGREES) {
		uint32_t number = report(found, value, type, verdict);

		found->cause_of[value->id] = number;
	}
}

void contradictions_check_results(struct contradictions *found, const struct block *block)
{
	for (uint32_t i = 0; block->result_declared && i < block->ret.n_in; i++) {
		const struct declaration *declared = block->result_declared[i];
		const struct value *value = block->ret.in[i];

		if (!declared || !value)
			continue;
		enum verdict verdict = judge_value(found, value, declared->type);
		struct cause *cause = cause_at(found, value);

		if (verdict == AGREES)
			continue;
		if (!cause || cause->verdict != verdict)
			report(found, value, declared->type, verdict);
		else if (judge_value(found, value, value_declared_type(value)) == AGREES)
			cause->repeats++;
	}
}

void contradictions_check_node(struct contradictions *found, const struct node *node)
{
	const struct block *block;

	for (uint32_t i = 0; node->has_blocks && (block = node_block(node, i)); i++) {
		for_each_node (nested, block)
			contradictions_check_node(found, nested);
		contradictions_check_results(found, block);
	}
	for (uint32_t i = 0; i < node->n_out; i++)
		if (node->out[i] && (node->out[i]->declared || found->cause_of))
			check_output(found, node, node->out[i]);
}

void contradictions_finish(struct contradictions *found)
{
	for (guint i = 0; i < found->causes->len; i++) {
		const struct cause *cause = &g_array_index(found->causes, struct cause, i);
		struct problem *problem =
			&g_array_index(found->problems->list, struct problem, cause->problem);

		if (cause->repeats)
			problem->message = arena_printf(
				&found->problems->arena, "%s; likewise %u later value%s",
				problem->message, cause->repeats, plural(cause->repeats));
	}
	g_array_unref(found->causes);
	g_free(found->cause_of);
	g_free(found);
}
