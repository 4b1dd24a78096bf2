/* Runs a definition's expansion, and infers each of its nodes as it is made. */
#include "ir/expansion/state.h"
#include "ir/graph/error.h"
#include "ir/graph/uninitialized.h"
#include "ir/shapes/analysis.h"

enum {
	MAX_EXPANSION_NODES = 1 << 16,
};

struct expansion_order {
	struct arena *arena;
	struct expansion *expansion;
	const char *cause;
};

G_GNUC_PRINTF(3, 0)
static void stop(struct expander *ex, bool is_wrong, const char *format, va_list args)
{
	g_autofree char *cause = g_strdup_vprintf(format, args);

	if (ex->has_failed)
		return;
	ex->has_failed = true;
	ex->is_wrong = is_wrong;
	ex->cause = arena_strdup(ex->arena, cause);
}

void ex_fail(struct expander *ex, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	stop(ex, true, format, args);
	va_end(args);
}

void ex_give_up(struct expander *ex, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	stop(ex, false, format, args);
	va_end(args);
}

int64_t ex_exporter(const struct expander *ex)
{
	return ex->cx->shapes->graph->format_version / 1000000;
}

bool ex_has_failed(const struct expander *ex)
{
	return ex->has_failed;
}

void *ex_alloc(struct expander *ex, size_t size)
{
	return arena_alloc(ex->arena, size);
}

static struct value *piece_new(struct expander *ex, const struct fact *fact)
{
	struct piece *piece = ex_alloc(ex, sizeof(*piece));

	*piece = (struct piece){ { "", .id = PIECE_ID, .kind = VALUE_DETACHED }, fact };
	return &piece->value;
}

static const struct op_type *onnx_type(enum op op)
{
	static struct op_type types[OP_COUNT];

	if (!types[op].name)
		types[op] = (struct op_type){ op_table[op].domain, op_table[op].name, "", op,
					      EXPANSION_OPSET };
	return &types[op];
}

static void infer_outputs(struct expander *ex, const struct node *node)
{
	const struct fact **facts =
		ex_alloc(ex, ((size_t)node->n_in + node->n_out) * sizeof(void *));

	for (uint32_t i = 0; i < node->n_in; i++)
		facts[i] = node->in[i] ? ex_fact(node->in[i]) : NULL;
	if (!infer_piece(ex->cx, node, facts, facts + node->n_in) && ex->is_for_facts)
		ex->has_failed = true;
	for (uint32_t i = 0; i < node->n_out; i++)
		piece_of(node->out[i])->fact = facts[node->n_in + i];
}

struct value **ex_node_with(struct expander *ex, enum op op, struct value_list inputs,
			    struct attr_list attrs, int n_outputs)
{
	struct node *node = ex_alloc(ex, sizeof(*node));

	while (inputs.count && !inputs.at[inputs.count - 1])
		inputs.count--;
	*node = (struct node){
		.id = ex->source->id,
		.op = op,
		.type = onnx_type(op),
		.name = "",
		.n_in = inputs.count,
		.in = arena_copy(ex->arena, inputs.at, inputs.count * sizeof(void *)),
		.n_attrs = attrs.count,
		.attrs = arena_copy(ex->arena, attrs.at, attrs.count * sizeof(*attrs.at)),
		.n_out = n_outputs,
		.out = ex_alloc(ex, n_outputs * sizeof(void *)),
		.prev = ex->last,
	};
	for (int i = 0; i < n_outputs; i++) {
		node->out[i] = piece_new(ex, &fact_unknown);
		node->out[i]->kind = VALUE_RESULT;
		node->out[i]->producer = node;
	}
	if (!ex->has_failed && ++ex->n_nodes > MAX_EXPANSION_NODES)
		ex_give_up(ex, "it expands to more nodes than the limit of %d",
			   MAX_EXPANSION_NODES);
	if (ex->has_failed)
		return node->out;
	ex->last = node;
	infer_outputs(ex, node);
	return node->out;
}

struct value *ex_node(struct expander *ex, enum op op, struct value_list inputs,
		      struct attr_list attrs)
{
	return *ex_node_with(ex, op, inputs, attrs, 1);
}

void ex_assume_open_sizes_exceed_one(struct expander *ex, const struct value *value,
				     const char *what)
{
	struct dims shape = ex_fact(value)->shape;

	/* A rewrite must hold for all sizes. */
	for (int axis = 0; axis < shape.count && !ex->cx->shapes->is_for_rewrites; axis++) {
		dim_t size = shape.at[axis];

		if (dim_is_known(size) && !dim_mentions(size, SYMBOL_DATA) &&
		    !infer_proves_le(ex->cx, size, 1))
			infer_demand_at_most(ex->cx, 2, size, what);
	}
}

static void check_slots(struct expander *ex)
{
	struct slot_list slots = definition_inputs(ex->source->type->definition);

	for (const struct slot *slot = slots.at; slot < slots.at + slots.count; slot++) {
		uint32_t count = ex_inputs(ex, slot->name).count;

		if (!count && !slot->is_optional)
			ex_fail(ex, "its input %s is required but left out", slot->name);
		if (count > 1 && !slot->is_list)
			ex_fail(ex, "its input %s has %u values but takes one", slot->name, count);
	}
	/* PIR's reader numbers the operands that the definition has no names for. */
	for (uint32_t i = 0; i < ex->source->n_in; i++)
		if (g_ascii_isdigit(*node_input_slot(ex->source, i)) && ex_is_pir(ex))
			ex_give_up(ex, "it has more operands than nndb knows of");
}

/* One in a slot that neither the definition nor its expansion knows may change the result. */
static void check_all_asked_for(struct expander *ex)
{
	for (uint32_t i = 0; i < ex->source->n_in; i++)
		if (ex->inputs[i] && !ex->is_asked_for[i])
			ex_give_up(ex, "nndb does not know its input %s",
				   node_input_slot(ex->source, i));
}

static void take_inputs(struct expander *ex)
{
	const struct node *node = ex->source;

	ex->inputs = ex_alloc(ex, node->n_in * sizeof(void *));
	ex->is_asked_for = ex_alloc(ex, node->n_in * sizeof(bool));
	ex->outputs = ex_alloc(ex, node->n_out * sizeof(void *));
	for (uint32_t i = 0; i < node->n_in; i++) {
		if (!infer_has_input(ex->cx, i))
			continue;
		struct value *input = piece_new(ex, infer_input(ex->cx, i));

		input->name = node->in[i]->name;
		input->tensor = value_constant(node->in[i]);
		input->kind = input->tensor ? VALUE_PARAM : VALUE_INPUT;
		piece_of(input)->outer = node->in[i];
		ex->inputs[i] = input;
	}
}

static void name_outputs(struct expander *ex)
{
	const struct node *node = ex->source;

	for (uint32_t i = 0; i < node->n_out; i++) {
		struct value *output = ex->outputs[i];

		if (!node->out[i])
			continue;
		if (!output) {
			ex_give_up(ex, "nndb does not compute its output %s",
				   node_output_slot(node, i));
			return;
		}
		if (piece_of(output)->outer)
			output = EX(ex, OP_IDENTITY, output);
		piece_of(output)->outer = node->out[i];
		piece_of(output)->is_needed = true;
	}
}

static struct expansion needed_nodes(const struct expander *ex)
{
	struct expansion kept = { 0 };

	for (struct node *node = ex->last; node; node = node->prev) {
		bool is_needed = false;

		for (uint32_t i = 0; i < node->n_out; i++)
			is_needed |= piece_of(node->out[i])->is_needed;
		if (!is_needed)
			continue;
		for (uint32_t i = 0; i < node->n_in; i++)
			if (node->in[i])
				piece_of(node->in[i])->is_needed = true;
		node->next = kept.first;
		kept = (struct expansion){ node, kept.count + 1 };
	}
	return kept;
}

static const struct fact *fact_of_output(const struct expander *ex, uint32_t index)
{
	const struct fact *fact = ex_fact(ex->outputs[index]);

	if (fact->kind != TYPE_TENSOR || !value_is_uninitialized(ex->source->out[index]))
		return fact;
	struct fact unset = fact_tensor(fact->dtype, fact->shape);

	unset.is_unset = true;
	return infer_intern(ex->cx, &unset);
}

bool infer_expanded(struct infer *cx)
{
	struct expansion_order *order = cx->shapes->order;
	struct expander ex = { cx, cx->node, order ? order->arena : cx->scratch, !order };

	take_inputs(&ex);
	check_slots(&ex);
	if (!ex.has_failed)
		cx->node->type->definition->expand(&ex);
	check_all_asked_for(&ex);
	infer_spend(cx, (int64_t)ex.n_nodes * COST_NODE);
	if (order) {
		if (!ex.has_failed)
			name_outputs(&ex);
		*order->expansion = needed_nodes(&ex);
		order->cause = ex.cause;
		return true;
	}
	if (ex.has_failed && !ex.cause)
		return false;
	if (ex.is_wrong)
		return infer_fail(cx, "%s", ex.cause);
	if (ex.has_failed)
		return infer_lose(cx, ex.cause);
	for (uint32_t i = 0; i < cx->node->n_out; i++)
		if (ex.outputs[i])
			infer_output(cx, i, fact_of_output(&ex, i));
	return true;
}

bool node_expand(struct shapes *shapes, const struct node *node, struct arena *arena,
		 struct expansion *expansion, GError **err)
{
	const struct fact **facts =
		arena_new(arena, const struct fact *, (size_t)node->n_in + node->n_out);
	struct expansion_order order = { arena, expansion, "it is part of a cycle" };

	for (uint32_t i = 0; i < node->n_in; i++)
		facts[i] = node->in[i] ? shapes_fact(shapes, node->in[i]) : NULL;
	shapes_make_room(shapes);
	shapes->order = &order;
	infer_with_inputs(shapes, node, NULL, node, facts, facts + node->n_in);
	shapes->order = NULL;
	return keep_going(err) && (!order.cause || fail(err, "%s", order.cause));
}
