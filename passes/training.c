#include "passes/training.h"

#include "ir/graph/effects.h"
#include "ir/graph/error.h"

enum {
	RUNNING_MEAN = 3 /* the place of that argument in every kind of norm */
};

static const struct training_op {
	const char *name;
	struct training_argument argument;
} training_ops[] = {
	{ "aten::_batch_norm_impl_index", { 5, "training" } },
	{ "aten::_native_batch_norm_legit", { 5, "training" } },
	{ "aten::_native_batch_norm_legit_functional", { 5, "training" } },
	{ "aten::_scaled_dot_product_attention_math", { 4, "dropout_p", true } },
	{ "aten::batch_norm", { 5, "training" } },
	{ "aten::cudnn_batch_norm", { 5, "training" } },
	{ "aten::gru", { 6, "train" } },
	{ "aten::instance_norm", { 5, "use_input_stats" } },
	{ "aten::lstm", { 6, "train" } },
	{ "aten::native_batch_norm", { 5, "training" } },
	{ "aten::native_dropout", { 2, "train" } },
	{ "aten::rnn_relu", { 6, "train" } },
	{ "aten::rnn_tanh", { 6, "train" } },
	{ "aten::rrelu", { 3, "training" } },
	{ "aten::rrelu_", { 3, "training" } },
	{ "aten::rrelu_with_noise", { 4, "training" } },
	{ "aten::rrelu_with_noise_functional", { 4, "training" } },
	{ "aten::scaled_dot_product_attention", { 4, "dropout_p", true } },
};

static bool is_attribute(const char *path, const char *name)
{
	const char *dot = strrchr(path, '.');

	return !strcmp(dot ? dot + 1 : path, name);
}

bool reads_training_mode(const struct node *node)
{
	const struct literal *stored =
		node->op == OP_PRIM_GET_ATTR ? node_literal(node, "value") : NULL;

	return stored && stored->kind == LITERAL_BOOL && stored->integer &&
	       is_attribute(attr_string(node_attr(node, "path"), ""), "training");
}

/* What a script spells out holds in either mode. */
static bool is_recorded(const struct graph *graph)
{
	return graph_is_torch(graph) && g_strcmp0(graph->producer, PRODUCER_SCRIPT) != 0;
}

/* NULL if the argument is left out or is not constant. */
static const struct literal *constant_argument(const struct node *node, uint32_t place,
					       const char *name)
{
	struct literal given;

	if (!torch_argument(node, place, name, &given))
		return NULL;
	if (given.kind == LITERAL_INPUT)
		return value_literal(node_input(node, given.integer), NULL);
	return node_literal(node, name);
}

/* A norm without them uses the statistics of its input in either mode. */
static bool has_running_statistics(const struct node *node)
{
	const struct literal *constant = constant_argument(node, RUNNING_MEAN, "running_mean");
	struct literal given;

	return !constant && strcmp(node->type->overload, "no_stats") != 0 &&
	       torch_argument(node, RUNNING_MEAN, "running_mean", &given);
}

static bool look_up(const struct node *node, struct training_argument *argument)
{
	*argument = (struct training_argument){ 2, "train" };
	if (node->op == OP_ATEN_DROPOUT)
		return true;
	for (size_t i = 0; i < G_N_ELEMENTS(training_ops); i++) {
		if (strcmp(training_ops[i].name, node->type->name) != 0)
			continue;
		*argument = training_ops[i].argument;
		/* A packed sequence takes one argument more. */
		argument->place += !strcmp(node->type->overload, "data");
		return !strstr(node->type->name, "_norm") || has_running_statistics(node);
	}
	return false;
}

bool find_training_argument(const struct graph *graph, const struct node *node,
			    struct training_argument *argument)
{
	if (!is_recorded(graph) || !look_up(node, argument))
		return false;
	const struct literal *given = constant_argument(node, argument->place, argument->name);

	if (argument->is_rate)
		return given && given->kind == LITERAL_FLOAT && given->number.real > 0;
	return given && given->kind == LITERAL_BOOL && given->integer;
}

static bool is_within_branch(const struct node *node)
{
	while ((node = node->block->owner))
		if (node->op == OP_PRIM_IF)
			return true;
	return false;
}

bool is_training_update(const struct graph *graph, const struct node *node)
{
	const struct value *buffer = node_input(node, 0), *source = node_input(node, 1);
	bool is_copy = !strcmp(node->type->name, "aten::copy_");

	/* A scripted part of a trace asks for the mode itself. */
	if (!is_recorded(graph) || !buffer || buffer->producer || !node_output(node, 0) ||
	    (!is_copy && strcmp(node->type->name, "aten::add_") != 0) || is_within_branch(node))
		return false;
	return is_attribute(buffer->name, "num_batches_tracked") ||
	       (is_copy && source && source->producer &&
		!strcmp(source->producer->type->name, "aten::_native_batch_norm_legit_functional"));
}

struct findings {
	const struct node *first; /* of the model itself, and not of a kept module */
	guint count;
};

static void find_in_block(const struct graph *graph, const struct block *block,
			  const struct node *kept, struct findings *findings)
{
	struct training_argument argument;

	for_each_node (node, block) {
		if ((reads_training_mode(node) || find_training_argument(graph, node, &argument)) &&
		    !findings->count++)
			findings->first = kept ? kept : node;
		for (uint32_t i = 0; node_block(node, i); i++)
			find_in_block(graph, node_block(node, i), kept, findings);
		if (node->op == OP_CALL && !kept)
			find_in_block(graph, node->type->function->body, node, findings);
	}
}

void check_training_mode(const struct graph *graph, struct problems *problems)
{
	struct findings findings = { 0 };

	if (graph_is_torch(graph))
		find_in_block(graph, graph->main, NULL, &findings);
	if (findings.count)
		problems_add(problems, SEVERITY_WARNING, "training", findings.first,
			     "the module was saved in training mode, which %u node%s; `pass "
			     "set-eval-mode` puts it into evaluation mode",
			     findings.count, findings.count == 1 ? " follows" : "s follow");
}
