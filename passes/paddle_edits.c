#include "passes/paddle_edits.h"

#include "ir/expansion/definition.h"
#include "ir/graph/error.h"
#include "ir/graph/suggest.h"

#include <inttypes.h>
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

static struct value *add_op(struct rewriter *rw, const char *name, const char *slots,
			    struct value_list inputs, struct attr_list attrs)
{
	return rw_add_node(
		rw, (struct new_node){ .inputs = inputs,
				       .attrs = attrs,
				       .type = paddle_type_named(rw->graph, name, slots, "Out") });
}

struct value *paddle_add_integer(struct rewriter *rw, int64_t number, enum dtype dtype, int rank)
{
	static const int64_t one = 1;
	g_autofree char *text = g_strdup_printf("%" PRId64, number);
	uint64_t data = 0;

	dtype_store_int(dtype, &data, 0, number);
	if (graph_is_pir(rw->graph))
		return paddle_add_constant(rw, "size",
					   tensor_new(&rw->graph->arena, dtype, rank, &one, &data));
	return add_op(rw, "fill_constant", "", (struct value_list){ 0 },
		      ATTRS(rw_attr_ints(rw, "shape", &one, rank),
			    rw_attr_int(rw, "dtype", dtype_to_paddle(dtype)),
			    rw_attr_float(rw, "value", (float)number),
			    rw_attr_string(rw, "str_value", text)));
}

/* A ProgramDesc leaves it to the default of an attribute. */
static struct value *first_axis(struct rewriter *rw)
{
	return graph_is_pir(rw->graph) ? paddle_add_integer(rw, 0, DTYPE_INT32, 1) : NULL;
}

struct value *paddle_add_size(struct rewriter *rw, struct value *tensor, int64_t axis,
			      enum dtype dtype, int rank)
{
	bool is_pir = graph_is_pir(rw->graph);
	struct attr_list none = { 0 };
	struct value *shape = add_op(rw, "shape", "Input", VALUES(tensor), none);
	struct value *place = paddle_add_integer(rw, axis, DTYPE_INT32, rank);
	struct value *size = add_op(rw, "gather", is_pir ? "X Index Axis" : "X Index",
				    VALUES(shape, place, first_axis(rw)), none);

	if (dtype == DTYPE_INT32)
		return size;
	return add_op(rw, "cast", "X", VALUES(size),
		      is_pir ? ATTRS(rw_attr_string(rw, "dtype", dtype_name(dtype)))
			     : ATTRS(rw_attr_int(rw, "in_dtype", dtype_to_paddle(DTYPE_INT32)),
				     rw_attr_int(rw, "out_dtype", dtype_to_paddle(dtype))));
}

struct value *paddle_add_concat(struct rewriter *rw, struct value_list parts)
{
	if (parts.count == 1)
		return parts.at[0];
	g_autoptr(GString) slots = g_string_new("X");
	g_autofree struct value **inputs = g_new(struct value *, parts.count + 1);

	memcpy(inputs, parts.at, parts.count * sizeof(void *));
	for (uint32_t i = 1; i < parts.count; i++)
		g_string_append(slots, " X");
	if ((inputs[parts.count] = first_axis(rw)))
		g_string_append(slots, " Axis");
	return add_op(rw, "concat", slots->str, (struct value_list){ parts.count + 1, inputs },
		      (struct attr_list){ 0 });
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
