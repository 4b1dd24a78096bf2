/* A trace records the device that it ran on, so the model runs nowhere else until that is reset. */
#include "ir/graph/error.h"
#include "passes/rewrites/torch_edits.h"

static bool check_device(const struct graph *graph, const char *text, GError **err)
{
	return g_regex_match_simple("^(cpu|cuda(:(0|[1-9]\\d?))?)\\z", text, G_REGEX_RAW, 0) ||
	       fail(err, "device must be cpu, cuda or cuda:N, not `%s`", text);
}

static struct literal current_device(struct rewriter *rw)
{
	const char *given = rw_option_text(rw, "device");
	const char *text = g_intern_string(given ? given : "cpu");

	return (struct literal){ LITERAL_DEVICE, .text = { text, strlen(text) } };
}

/* A tensor on the meta device stands for a shape, wherever the model runs. */
static bool reset(struct rewriter *rw, struct literal *leaf)
{
	if (leaf->kind != LITERAL_DEVICE || !strcmp(leaf->text.data, "meta") ||
	    !strcmp(leaf->text.data, current_device(rw).text.data))
		return false;
	*leaf = current_device(rw);
	return true;
}

static bool is_op(const struct node *node, const char *name)
{
	return !strcmp(node->type->name, name);
}

/* libtorch wants the lengths of a packed sequence on the CPU. */
static bool gives_lengths(const struct node *node)
{
	for_each_use (use, node_output(node, 0) ? node->out[0] : &(struct value){ 0 })
		if (is_op(use->node, "aten::_pack_padded_sequence") && use_index(use) == 1)
			return true;
	return false;
}

/* Code that asks whether it runs on some device must still get the right answer. */
static bool must_stay(const struct node *user)
{
	return is_op(user, "aten::eq") || is_op(user, "aten::ne") || gives_lengths(user);
}

/* Gives the users that keep the old device a copy of it. False if there are no others. */
static bool set_apart(struct rewriter *rw, const struct node *constant)
{
	struct value *device = constant->out[0];
	g_autoptr(GPtrArray) staying = g_ptr_array_new();
	bool has_others = false;

	for_each_use (use, device) {
		if (must_stay(use->node))
			g_ptr_array_add(staying, use);
		else
			has_others = true;
	}
	for (guint i = 0; has_others && i < staying->len; i++) {
		const struct use *use = staying->pdata[i];
		struct value *copy =
			rw_add_torch_node(rw, use->node, "prim::Constant", (struct value_list){ 0 },
					  ATTRS_OF(constant), NULL);

		copy->declared = device->declared;
		edit_set_input(rw->graph, use->node, use_index(use), copy);
	}
	return has_others;
}

/* x.cuda() and x.cpu() */
static const char *reset_move(struct rewriter *rw, struct node *node)
{
	struct literal device = current_device(rw);
	struct value *output = node_output(node, 0);

	if (node->n_in != 1 || !output || gives_lengths(node) ||
	    g_str_has_prefix(device.text.data, node->type->name + strlen("aten::")))
		return NULL;
	struct value *moved =
		rw_add_torch_node(rw, node, "aten::to.prim_Device", INPUTS_OF(node),
				  ATTRS(rw_attr_literal(rw, "device", &device)), NULL);

	moved->declared = output->declared;
	rw_replace(rw, output, moved);
	edit_remove_node(rw->graph, node);
	return "the tensor moves to the current device";
}

/* torch.device(text) and torch.device(text, index) */
static const char *reset_spelled(struct rewriter *rw, struct node *node)
{
	const struct node *source = node->n_in && node->in[0] ? node->in[0]->producer : NULL;
	const char *text = literal_as_string(source ? node_literal(source, "value") : NULL, NULL);
	struct literal device = current_device(rw);

	if (!text || !strcmp(text, "meta") || node->n_out != 1 || !node->out[0])
		return NULL;
	for_each_use (use, node->out[0])
		if (must_stay(use->node))
			return NULL;
	rw_replace_with_literals(rw, node, &device);
	return "the device becomes the current one";
}

static const char *reset_node(struct rewriter *rw, struct node *node)
{
	const struct literal *stored = node_literal(node, "value");

	if (!graph_is_torch(rw->graph) || gives_lengths(node))
		return NULL;
	if (is_op(node, "aten::cuda") || is_op(node, "aten::cpu"))
		return reset_move(rw, node);
	if (is_op(node, "aten::device"))
		return reset_spelled(rw, node);
	if (node->op == OP_PRIM_CONSTANT && stored &&
	    (rw_map_literal(rw, stored, reset) == stored || !set_apart(rw, node)))
		return NULL;
	return rw_map_literals(rw, node, reset) ? "the device becomes the current one" : NULL;
}

static const char *reset_default(struct rewriter *rw, struct value *input)
{
	const struct type *old = value_declared_type(input);
	const struct literal *fallback =
		old && old->fallback ? rw_map_literal(rw, old->fallback, reset) : NULL;

	if (!fallback || fallback == old->fallback)
		return NULL;
	struct type *type = arena_copy(&rw->graph->arena, old, sizeof(*old));
	struct declaration *declared =
		arena_copy(&rw->graph->arena, input->declared, sizeof(*declared));

	type->fallback = fallback;
	declared->type = type;
	edit_declare(rw->graph, input, declared);
	return "the default device becomes the current one";
}

const struct pass pass_reset_devices = {
	.name = "reset-devices",
	.summary = "set the devices that a PyTorch model names to the current one",
	.options = { { "device", OPTION_TEXT, .summary = "in place of the current one",
		       .form = "DEVICE", .check = check_device } },
	.enters_modules = true,
	.takes_unsound = true,
	.rewrite = reset_node,
	.rewrite_input = reset_default,
};
