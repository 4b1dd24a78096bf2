#include "ir/graph/paddle_nodes.h"

#include "ir/graph/attr_items.h"

bool node_is_paddle_constant(const struct node *node)
{
	return node->op == OP_EXPANDED && !node->n_in && node->n_out == 1 &&
	       node_traits(node)->family == FAMILY_CONSTANT && !node_traits(node)->random;
}

bool node_is_paddle_effect(const struct node *node)
{
	return !node->n_out && op_type_is_paddle(node->type);
}

bool paddle_drops_out(const struct node *node)
{
	if (node->op != OP_EXPANDED || !g_str_has_prefix(node->type->name, "dropout"))
		return false;
	const struct attr *attr = node_attr(node, "is_test");
	struct literal is_test = attr_length(attr) ? attr_item(attr, 0) : literal_none();

	return !literal_as_int(&is_test, 0);
}

struct value *node_slot_input(const struct node *node, const char *slot)
{
	for (uint32_t i = 0; i < node->n_in; i++)
		if (!strcmp(node_input_slot(node, i), slot))
			return node->in[i];
	return NULL;
}

static bool is_off(const struct attr *attr)
{
	struct literal item = attr_length(attr) ? attr_item(attr, 0) : literal_none();

	return item.kind == LITERAL_FLOAT
		       ? item.number.real == 0
		       : !literal_as_int(&item, 0) && !*literal_as_string(&item, "");
}

bool paddle_attr_is_noise(const struct node *node, const struct attr *attr)
{
	static const char *const parts[] = { "mkldnn", "onednn", "cudnn", "Scale_" };
	static const char *const names[] = {
		"exhaustive_search", "force_cpu",       "fuse_brelu_threshold",
		"force_fp32_output", "infer_flags",     "fix_seed",
		"momentum",          "place",           "place_type",
		"use_addto",         "use_quantizer",   "workspace_size_MB",
		"x_data_format",     "y_data_format",   "is_sparse",
		"is_distributed",    "remote_prefetch", NULL
	};

	if (!op_type_is_paddle(node->type))
		return false;
	if (g_str_has_prefix(attr->name, "fuse_") && is_off(attr))
		return true;
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		if (strstr(attr->name, parts[i]))
			return true;
	return g_strv_contains(names, attr->name);
}

bool paddle_attr_names_dtype(const char *name)
{
	return !strcmp(name, "dtype") || g_str_has_suffix(name, "_dtype");
}
