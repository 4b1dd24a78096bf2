#include "passes/edits/extract_sizes.h"

#include "ir/graph/paddle.h"
#include "passes/paddle_edits.h"

struct entry {
	struct value *tensor; /* NULL for a plain number */
	int64_t number;       /* or the tensor's axis */
};

struct size_input {
	struct value *value;
	enum dtype dtype;
	int rank, count;
	struct entry *entries;
};

static void size_input_clear(void *size)
{
	g_free(((struct size_input *)size)->entries);
}

static bool find_entry(struct shapes *shapes, const GPtrArray *inputs, dim_t wanted,
		       struct entry *entry)
{
	*entry = (struct entry){ NULL, wanted };
	if (dim_is_const(wanted))
		return true;
	for (guint i = 0; i < inputs->len && dim_is_known(wanted); i++) {
		struct dims shape = shapes_fact(shapes, inputs->pdata[i])->shape;

		for (int axis = 0; axis < shape.count; axis++) {
			*entry = (struct entry){ inputs->pdata[i], axis };
			if (shape.at[axis] == wanted)
				return true;
		}
	}
	return false;
}

GArray *find_size_inputs(const struct graph *graph, struct shapes *shapes, GPtrArray *inputs)
{
	GArray *sizes = g_array_new(false, false, sizeof(struct size_input));
	bool is_onnx = !strcmp(graph->format, "onnx") && graph_opset(graph, DOMAIN_ONNX);
	bool is_paddle = graph_is_paddle(graph);

	g_array_set_clear_func(sizes, size_input_clear);
	for (guint i = inputs->len; (is_onnx || is_paddle) && i-- > 0;) {
		struct value *value = inputs->pdata[i];
		const struct fact *fact = shapes_fact(shapes, value);
		bool is_size =
			fact->dtype == DTYPE_INT64 || (is_paddle && fact->dtype == DTYPE_INT32);

		if (!value->producer || !is_size || !fact->contents || !fact->n_contents ||
		    fact->shape.count > 1)
			continue;
		struct size_input size = { value, fact->dtype, fact->shape.count, fact->n_contents,
					   g_new(struct entry, fact->n_contents) };
		bool found = true;

		for (int k = 0; found && k < size.count; k++)
			found = find_entry(shapes, inputs, fact->contents[k].dim, &size.entries[k]);
		if (found) {
			g_array_append_val(sizes, size);
			g_ptr_array_remove_index(inputs, i);
		} else {
			size_input_clear(&size);
		}
	}
	return sizes;
}

static struct value *compute_entry(struct rewriter *rw, const struct entry *entry, int rank)
{
	struct value *number = rw_add_constant(
		rw, entry->tensor ? "axis" : "size",
		tensor_new(&rw->graph->arena, DTYPE_INT64, rank, &(int64_t){ 1 }, &entry->number));

	if (!entry->tensor)
		return number;
	struct value *shape = rw_add_node(rw, (struct new_node){ OP_SHAPE, VALUES(entry->tensor) });

	return rw_add_node(rw, (struct new_node){ OP_GATHER, VALUES(shape, number) });
}

static struct value *compute_size(struct rewriter *rw, const struct size_input *size)
{
	struct value *parts[MAX_INT_CONTENTS];

	for (int i = 0; i < size->count; i++)
		parts[i] = compute_entry(rw, &size->entries[i], size->rank);
	if (size->count == 1)
		return parts[0];
	return rw_add_node(rw, (struct new_node){ OP_CONCAT,
						  { size->count, parts },
						  ATTRS(rw_attr_int(rw, "axis", 0)) });
}

static struct value *compute_in_paddle(struct rewriter *rw, const struct size_input *size)
{
	struct value *parts[MAX_INT_CONTENTS];

	for (int i = 0; i < size->count; i++) {
		const struct entry *entry = &size->entries[i];

		parts[i] = entry->tensor
				   ? paddle_add_size(rw, entry->tensor, entry->number, size->dtype,
						     size->rank)
				   : paddle_add_integer(rw, entry->number, size->dtype, size->rank);
	}
	return paddle_add_concat(rw, (struct value_list){ size->count, parts });
}

void compute_size_inputs(struct graph *graph, const GArray *sizes)
{
	g_auto(Rewriter) rw = rewriter_open(graph);

	rw.at = graph->main->first;
	for (guint i = 0; i < sizes->len; i++) {
		const struct size_input *size = &g_array_index(sizes, struct size_input, i);

		redirect_uses(
			graph, size->value,
			(graph_is_paddle(graph) ? compute_in_paddle : compute_size)(&rw, size));
	}
}
