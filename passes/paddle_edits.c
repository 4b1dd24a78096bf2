#include "passes/paddle_edits.h"

#include "ir/expansion/definition.h"
#include "ir/graph/error.h"
#include "ir/graph/suggest.h"

#include <math.h>

enum {
	MAX_LISTED_INTS = 16
};

bool graph_is_pir(const struct graph *graph)
{
	return !strcmp(graph->format, FORMAT_NAME_PIR);
}

static struct slot_names names_in(GStrv words)
{
	return (struct slot_names){ g_strv_length(words), (const char *const *)words };
}

const struct op_type *paddle_type_named(struct graph *graph, const char *name, const char *inputs,
					const char *outputs)
{
	g_auto(GStrv) of_inputs = g_strsplit(inputs, " ", -1);
	g_auto(GStrv) of_outputs = g_strsplit(outputs, " ", -1);

	return paddle_op_type(graph, graph_is_pir(graph) ? DOMAIN_PIR : DOMAIN_PADDLE, name,
			      (struct op_slots){ names_in(of_inputs), names_in(of_outputs) },
			      OP_UNKNOWN);
}

const struct op_type *paddle_copy_type(struct graph *graph, const struct value *value)
{
	const struct type *type = value_declared_type(value);
	bool is_array = graph_is_pir(graph) && type && type->kind == TYPE_SEQUENCE;

	return paddle_type_named(graph, is_array ? "assign_array" : "assign", "X", "Out");
}

bool paddle_constant_node(struct rewriter *rw, const struct tensor *tensor, struct new_node *spec)
{
	bool is_vector = tensor->dtype == DTYPE_INT64 && tensor->rank == 1;
	struct arena *arena = &rw->graph->arena;

	if (!graph_is_pir(rw->graph) || tensor->storage != STORED_IN_MEMORY ||
	    (is_vector ? tensor->count > MAX_LISTED_INTS : tensor->count != 1) ||
	    dtype_to_paddle(tensor->dtype) < 0 ||
	    !(dtype_is_float(tensor->dtype) || dtype_is_integer(tensor->dtype) ||
	      tensor->dtype == DTYPE_BOOL))
		return false;
	struct literal number =
		literal_float(is_vector ? 0 : dtype_load_real(tensor->dtype, tensor->data, 0));

	if (!(fabs(number.number.real) < 0x1p53))
		return false;
	struct attr attrs[] = {
		is_vector ? rw_attr_ints(rw, "value", tensor->data, tensor->count)
			  : rw_attr_literal(rw, "value", &number),
		rw_attr_string(rw, "dtype", dtype_name(tensor->dtype)),
		rw_attr_string(rw, "place", "cpu"),
		rw_attr_ints(rw, "shape", tensor->dims, tensor->rank),
	};

	*spec = (struct new_node){
		.attrs = { G_N_ELEMENTS(attrs) - is_vector,
			   arena_copy(arena, attrs, sizeof(attrs)) },
		.type = paddle_type_named(rw->graph, is_vector ? "full_int_array" : "full", "",
					  "Out"),
	};
	return true;
}

bool paddle_can_store(struct rewriter *rw, const struct tensor *tensor)
{
	struct new_node spec;

	for (guint i = 0; i < rw->graph->files->len; i++)
		if (((const struct data_file *)rw->graph->files->pdata[i])->unavailable)
			return paddle_constant_node(rw, tensor, &spec);
	return true;
}

struct value *paddle_add_constant(struct rewriter *rw, const char *role,
				  const struct tensor *tensor)
{
	struct new_node spec;

	return paddle_constant_node(rw, tensor, &spec) ? rw_add_node(rw, spec)
						       : rw_add_constant(rw, role, tensor);
}

/* One that the definition lacks comes last. */
static size_t place_of(struct slot_list slots, const char *name)
{
	const struct slot *slot = slot_find(slots, name);

	return slot ? (size_t)(slot - slots.at) : slots.count;
}

static void set_type(struct graph *graph, struct node *node, const char *name,
		     const GPtrArray *inputs, struct slot_names outputs)
{
	struct op_slots slots = { { inputs->len, (const char *const *)inputs->pdata }, outputs };

	edit_set_op_type(graph, node,
			 paddle_op_type(graph, node->type->domain, name, slots, OP_UNKNOWN));
}

void paddle_set_slot(struct graph *graph, struct node *node, const char *slot, int64_t index,
		     struct value *value)
{
	g_autoptr(GPtrArray) values = g_ptr_array_new();
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	if (index >= 0 && (value || !*slot)) {
		edit_set_input(graph, node, index, value);
		return;
	}
	for (uint32_t i = 0; i < node->n_in; i++) {
		if (i == index)
			continue;
		g_ptr_array_add(values, node->in[i]);
		g_ptr_array_add(names, (char *)node_input_slot(node, i));
	}
	if (value) {
		struct slot_list slots = definition_inputs(node->type->definition);
		guint at = 0;

		while (at < names->len && place_of(slots, names->pdata[at]) < place_of(slots, slot))
			at++;
		g_ptr_array_insert(values, (gint)at, value);
		g_ptr_array_insert(names, (gint)at, (char *)slot);
	}
	set_type(graph, node, node->type->name, names, node->type->slots->outputs);
	replace_inputs(graph, node, values);
}

/* False if the new op has too few slots, or has those of the same names in another order. */
static bool move_slots(struct slot_names old, struct slot_list new, GPtrArray *names)
{
	size_t next = 0;

	for (uint32_t i = 0; i < old.count; i++) {
		bool continues = i && !strcmp(old.at[i], old.at[i - 1]);
		size_t place = place_of(new, old.at[i]);

		if (continues)
			place = next - 1;
		else if (place == new.count)
			place = next;
		if (place >= new.count || (continues ? !new.at[place].is_list : place < next))
			return false;
		g_ptr_array_add(names, (char *)new.at[place].name);
		next = place + 1;
	}
	return true;
}

static bool refuse_unknown(const char *domain, const char *name, GError **err)
{
	const GPtrArray *rows = definitions_all();
	struct suggestion suggestion = { name };

	for (guint i = 0; i < rows->len; i++) {
		const struct op_definition *row = rows->pdata[i];

		if (!strcmp(row->domain, domain))
			suggest(&suggestion, row->name);
	}
	g_autofree char *hint = suggestion_text(&suggestion);

	return fail(err, "nndb knows no op %s in this kind of Paddle program%s", name, hint);
}

bool paddle_set_op(struct graph *graph, struct node *node, const char *name, GError **err)
{
	const struct op_definition *definition = definition_find(node->type->domain, name);
	g_autoptr(GPtrArray) inputs = g_ptr_array_new();
	g_autoptr(GPtrArray) outputs = g_ptr_array_new();

	if (node->has_blocks || !node->type->slots)
		return fail(err, "@%u %s cannot become another op", node->id, node->type->name);
	if (!definition)
		return refuse_unknown(node->type->domain, name, err);
	if (!move_slots(node->type->slots->inputs, definition_inputs(definition), inputs) ||
	    !move_slots(node->type->slots->outputs, definition_outputs(definition), outputs))
		return fail(err, "the inputs and outputs of @%u %s do not fit %s, which takes: %s",
			    node->id, node->type->name, name, definition->inputs);
	set_type(graph, node, name, inputs,
		 (struct slot_names){ outputs->len, (const char *const *)outputs->pdata });
	return true;
}
