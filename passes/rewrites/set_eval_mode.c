/* A script reads each module's `training`; a trace or an export has its value in the arguments. */
#include "passes/rewrites/torch_edits.h"
#include "passes/training.h"

static const char *set_eval_mode(struct rewriter *rw, struct node *node)
{
	struct training_argument argument;

	if (reads_training_mode(node)) {
		struct literal off = literal_bool(false);

		rw_set_attr(rw, node, rw_attr_literal(rw, "value", &off));
		return "the module no longer trains";
	}
	if (find_training_argument(rw->graph, node, &argument)) {
		rw_set_argument(rw, node, argument.place, argument.name,
				argument.is_rate ? literal_float(0) : literal_bool(false),
				argument.is_rate ? "float" : "bool");
		return "the op no longer trains";
	}
	if (is_training_update(rw->graph, node)) {
		rw_replace(rw, node->out[0], node->in[0]);
		edit_remove_node(rw->graph, node);
		return "only training updates this buffer";
	}
	if (g_str_has_prefix(node->type->name, "aten::bernoulli") &&
	    g_strcmp0(rw->graph->producer, PRODUCER_SCRIPT) != 0)
		rw_remark(rw, "the model still draws random masks with aten::bernoulli; if only "
			      "training does that, save it again after eval()");
	return NULL;
}

const struct pass pass_set_eval_mode = {
	.name = "set-eval-mode",
	.summary = "put a PyTorch module that was saved while training into evaluation mode",
	.enters_modules = true,
	.takes_unsound = true,
	.rewrite = set_eval_mode,
};
