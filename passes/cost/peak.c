/* Plays the program through. A block's tensors come on top of those that are alive around it. */
#include "passes/cost/peak.h"

#include "ir/graph/effects.h"
#include "ir/graph/error.h"
#include "ir/graph/neighbours.h"
#include "ir/shapes/invocation.h"

enum {
	MAX_SUMMITS = 24
};

struct size {
	dim_t bytes; /* unknown if it is past the limits of a formula */
	double sampled;
	bool is_known;
};

struct buffer {
	const struct size *size;
	uint32_t holders;
	GSList *held; /* the buffers that a list or a tuple keeps alive */
};

struct holder {
	struct buffer *buffer; /* NULL for a weight, and for a view of one */
	uint32_t uses_left;
};

struct run {
	struct shapes *shapes;
	struct invocations *invocations;
	const struct bitset *nodes;
	struct sample *sample;
	struct peak *peak;
	struct holder *holders; /* by value id */
	GHashTable *sizes;      /* by fact */
	GHashTable *seen;       /* formulas of what has been alive */
	GPtrArray *reads;
	dim_t alive;
	double sampled;
	bool has_formula, is_torch;
};

/* Of `count` tensors like this one. */
static void add_tensors(struct run *run, struct size *size, const struct fact *fact, dim_t count)
{
	int bits = fact->kind == TYPE_TENSOR ? dtype_bits(fact->dtype) : 0;
	struct product elements = product_times(product_of(fact->shape), count);

	if (!bits || !product_is_known(elements)) {
		size->is_known = false;
		return;
	}
	dim_t whole = dim_mul(dims_product(fact->shape), count);
	dim_t bytes = bits % 8 ? dim_ceildiv(dim_mul(whole, bits), 8) : dim_mul(whole, bits / 8);

	size->bytes = dim_add(size->bytes, bytes);
	size->sampled += dim_is_const(bytes) ? (double)bytes
					     : sample_product(run->sample, elements) * bits / 8;
	run->peak->is_number &= dim_is_const(elements.formula);
}

static const struct size *size_of(struct run *run, const struct fact *fact)
{
	struct size *size = g_hash_table_lookup(run->sizes, fact);

	if (size)
		return size;
	size = g_new(struct size, 1);
	*size = (struct size){ .is_known = true };
	if (fact->members)
		for (dim_t i = 0; i < fact->length; i++)
			add_tensors(run, size, fact->members[i], 1);
	else if (fact->kind == TYPE_TENSOR || fact->kind == TYPE_UNKNOWN || fact->length)
		add_tensors(run, size, fact->member ? fact->member : fact,
			    fact->kind == TYPE_SEQUENCE ? fact->length : 1);
	g_hash_table_insert(run->sizes, (void *)fact, size);
	return size;
}

static void share(struct run *run, const struct value *value, const struct value *with)
{
	struct buffer *buffer = with ? run->holders[with->id].buffer : NULL;

	run->holders[value->id].buffer = buffer;
	if (buffer)
		buffer->holders++;
}

/* PyTorch's numbers, strings and lists of them take no memory worth counting. */
static bool holds_tensors(const struct value *value)
{
	return strstr(value_annotation(value), "Tensor");
}

static bool is_container(const struct value *value)
{
	const struct type *type = value ? value_declared_type(value) : NULL;

	return type && (type->kind == TYPE_SEQUENCE || type->kind == TYPE_MAP);
}

/* Makes the container keep the node's inputs alive. */
static void hold_inputs(struct run *run, const struct value *container, const struct node *node)
{
	static const struct size nothing = { .is_known = true };
	struct buffer **own = &run->holders[container->id].buffer;

	if (!*own) {
		*own = g_new(struct buffer, 1);
		**own = (struct buffer){ &nothing, 1 };
	}
	for (uint32_t i = 0; i < node->n_in; i++) {
		struct buffer *member = node->in[i] ? run->holders[node->in[i]->id].buffer : NULL;

		if (member && member != *own) {
			member->holders++;
			(*own)->held = g_slist_prepend((*own)->held, member);
		}
	}
}

static void allocate(struct run *run, const struct invocation *invocation,
		     const struct value *value)
{
	if (!holds_tensors(value))
		return;
	const struct size *size = size_of(run, invocation_fact(run->shapes, invocation, value));
	struct buffer *buffer = g_new(struct buffer, 1);

	*buffer = (struct buffer){ size, 1 };
	run->holders[value->id].buffer = buffer;
	run->alive = dim_add(run->alive, size->bytes);
	run->sampled += size->sampled;
	run->peak->unsized += !size->is_known;
	if (!size->is_known && !invocation && !run->peak->first_unsized)
		run->peak->first_unsized = value;
}

static void release(struct run *run, const struct value *value)
{
	struct buffer *buffer = g_steal_pointer(&run->holders[value->id].buffer);
	GSList *pending = NULL;

	while (buffer) {
		if (!--buffer->holders) {
			run->alive = dim_sub(run->alive, buffer->size->bytes);
			run->sampled -= buffer->size->sampled;
			pending = g_slist_concat(buffer->held, pending);
			g_free(buffer);
		}
		buffer = pending ? pending->data : NULL;
		pending = g_slist_delete_link(pending, pending);
	}
}

static void release_unused(struct run *run, struct value *const *values, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (values[i] && !run->holders[values[i]->id].uses_left)
			release(run, values[i]);
}

/* Keeps the moments that no other is known to exceed at all sizes. */
static void note_summit(struct run *run, const struct node *node)
{
	GArray *summits = run->peak->summits;
	struct summit summit = { run->alive, node };

	run->has_formula &= run->alive != DIM_UNKNOWN && summits->len < MAX_SUMMITS;
	if (!run->has_formula ||
	    (!dim_is_const(run->alive) &&
	     !g_hash_table_add(run->seen, GUINT_TO_POINTER((guint)run->alive))))
		return;
	for (guint i = 0; i < summits->len; i++)
		if (dim_proves_le(run->alive, g_array_index(summits, struct summit, i).bytes))
			return;
	for (guint i = summits->len; i-- > 0;)
		if (dim_proves_le(g_array_index(summits, struct summit, i).bytes, run->alive))
			g_array_remove_index(summits, i);
	g_array_append_val(summits, summit);
}

static void note_moment(struct run *run, const struct node *node)
{
	struct peak *peak = run->peak;

	if (!bitset_has(run->nodes, node->id))
		return;
	peak->by_node[node->id] = MAX(peak->by_node[node->id], run->sampled);
	if (!peak->node || run->sampled > peak->bytes) {
		peak->node = node;
		peak->bytes = run->sampled;
		peak->formula = run->alive;
	}
	note_summit(run, node);
}

/* Adds to the count of uses of each of the block's own values that the node reads. */
static void count_uses(struct run *run, const struct node *node, const struct block *block,
		       int step)
{
	struct value *const *reads = node->in;
	guint count = node->n_in;

	if (node->has_blocks) {
		g_ptr_array_set_size(run->reads, 0);
		node_reads(node, run->reads);
		reads = (struct value *const *)run->reads->pdata;
		count = run->reads->len;
	}
	for (guint i = 0; i < count; i++)
		if (reads[i] && reads[i]->block == block &&
		    !(run->holders[reads[i]->id].uses_left += step))
			release(run, reads[i]);
}

static void run_node(struct run *run, const struct invocation *invocation, const struct node *node);

/* Its inputs have their memory already. Its results stay alive until leave_block. */
static void run_block(struct run *run, const struct invocation *invocation,
		      const struct block *block)
{
	for_each_node (node, block)
		count_uses(run, node, block, 1);
	count_uses(run, &block->ret, block, 1);
	release_unused(run, block->inputs, block->n_inputs);
	for_each_node (node, block) {
		if (!interrupted)
			run_node(run, invocation, node);
		count_uses(run, node, block, -1);
		release_unused(run, node->out, node->n_out);
		if (!block->owner && !invocation)
			g_clear_pointer(&run->invocations, invocations_free);
	}
}

static void leave_block(struct run *run, const struct block *block)
{
	count_uses(run, &block->ret, block, -1);
}

static void run_nested(struct run *run, const struct invocation *invocation,
		       const struct block *block)
{
	for (uint32_t i = 0; i < block->n_inputs; i++)
		if (block->inputs[i]->kind == VALUE_INPUT)
			allocate(run, invocation, block->inputs[i]);
	run_block(run, invocation, block);
	leave_block(run, block);
}

/* The body works on the call's own arguments, and its results are the call's. */
static void run_body(struct run *run, const struct invocation *invocation, const struct node *call,
		     const struct block *body)
{
	for (uint32_t i = 0; i < body->n_inputs; i++)
		share(run, body->inputs[i], node_input(call, i));
	run_block(run, invocation, body);
	for (uint32_t i = 0; i < call->n_out; i++)
		if (call->out[i])
			share(run, call->out[i], node_input(&body->ret, i));
	leave_block(run, body);
}

static bool run_call(struct run *run, const struct invocation *outer, const struct node *call)
{
	if (!run->invocations)
		run->invocations = invocations_new(run->shapes);
	const struct invocation *inner = invocation_of(run->invocations, outer, call);

	if (inner)
		run_body(run, inner, call, call->type->function->body);
	return inner;
}

static void run_blocks(struct run *run, const struct invocation *invocation,
		       const struct node *node)
{
	const struct block *blocks[2] = { attr_block(node_attr(node, "body")) };
	int count = node_is_if(node) ? invocation_branches(run->shapes, invocation, node, blocks)
				     : blocks[0] && node_traits(node)->family == FAMILY_CONTROL;

	for (int i = 0; i < count; i++)
		run_nested(run, invocation, blocks[i]);
}

/* The one block that runs in the place of a PyTorch node, or NULL. */
static const struct block *sole_block(struct run *run, const struct invocation *invocation,
				      const struct node *node)
{
	const struct block *branches[2];

	if (node->op == OP_PRIM_IF &&
	    invocation_branches(run->shapes, invocation, node, branches) == 1)
		return branches[0];
	return node->op == OP_PRIM_CALL ? node_block(node, 0) : NULL;
}

static bool is_view(struct run *run, const struct invocation *invocation, const struct node *node)
{
	if (node->op != OP_ATEN_TO && node->op != OP_ATEN_TYPE_AS)
		return node->type->writes & 1 ||
		       (node_traits(node)->view && !(run->is_torch && torch_may_drop_out(node)));
	const struct fact *from = invocation_fact(run->shapes, invocation, node_input(node, 0));

	return from && from->dtype == invocation_fact(run->shapes, invocation, node->out[0])->dtype;
}

/* PyTorch's layers have further results that are empty or absent outside training. */
static bool is_spare(struct run *run, const struct invocation *invocation,
		     const struct value *value)
{
	return run->is_torch && !value->uses && value->producer->op != OP_UNKNOWN &&
	       !dims_known(invocation_fact(run->shapes, invocation, value)->shape);
}

/* Whether it only puts tensors into lists and tuples, or takes them out. */
static bool only_passes_on(const struct node *node)
{
	enum op_family family = node_traits(node)->family;

	return !node->has_blocks && node->op != OP_CALL &&
	       (family == FAMILY_CONTROL || family == FAMILY_CONSTANT ||
		node->op == OP_PRIM_LIST_CONSTRUCT ||
		(node->op != OP_UNKNOWN && is_container(node_input(node, 0)) &&
		 is_container(node_output(node, 0))));
}

static void pass_on(struct run *run, const struct node *node)
{
	if (is_container(node_input(node, 0)) && node_write(node, 0, NULL))
		hold_inputs(run, node->in[0], node);
	for (uint32_t i = 0; i < node->n_out; i++) {
		if (!node->out[i] || !holds_tensors(node->out[i]))
			continue;
		if (is_container(node->out[i]))
			hold_inputs(run, node->out[i], node);
		else
			share(run, node->out[i], node_input(node, 0));
	}
}

static void run_node(struct run *run, const struct invocation *invocation, const struct node *node)
{
	if (node->op == OP_CONSTANT || node->in_cycle ||
	    (node->op == OP_CALL && run_call(run, invocation, node)))
		return;
	if (run->is_torch && only_passes_on(node)) {
		pass_on(run, node);
		return;
	}
	const struct block *sole = node->has_blocks ? sole_block(run, invocation, node) : NULL;

	if (sole) {
		run_body(run, invocation, node, sole);
		return;
	}
	if (node->has_blocks)
		run_blocks(run, invocation, node);
	for (uint32_t i = 0; i < node->n_out; i++) {
		if (node->out[i] && !i && is_view(run, invocation, node))
			share(run, node->out[0], node_input(node, 0));
		else if (node->out[i] && !(i && is_spare(run, invocation, node->out[i])))
			allocate(run, invocation, node->out[i]);
	}
	note_moment(run, invocation_site(invocation, node));
}

struct peak peak_find(const struct graph *graph, struct shapes *shapes, const struct bitset *nodes,
		      struct sample *sample)
{
	struct peak peak = { g_array_new(false, false, sizeof(struct summit)), true,
			     .by_node = g_new0(double, graph->nodes->len) };
	g_autofree struct holder *holders = g_new0(struct holder, graph->values->len);
	g_autoptr(GHashTable) sizes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) reads = g_ptr_array_new();
	struct run run = { shapes,
			   NULL,
			   nodes,
			   sample,
			   &peak,
			   holders,
			   sizes,
			   seen,
			   reads,
			   .has_formula = true,
			   .is_torch = graph_is_torch(graph) };

	run_nested(&run, NULL, graph->main);
	if (!run.has_formula)
		g_array_set_size(peak.summits, 0);
	return peak;
}

void peak_clear(struct peak *peak)
{
	g_clear_pointer(&peak->summits, g_array_unref);
	g_clear_pointer(&peak->by_node, g_free);
}
