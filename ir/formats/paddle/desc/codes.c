#include "ir/formats/paddle/desc/codes.h"

const Paddle__Attr *desc_find_attr(const Paddle__Op *op, const char *name)
{
	for (size_t i = 0; op && i < op->n_attrs; i++)
		if (!g_strcmp0(op->attrs[i]->name, name))
			return op->attrs[i];
	return NULL;
}

static const Paddle__Slot *find_slot(Paddle__Slot *const *slots, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (!g_strcmp0(slots[i]->name, name))
			return slots[i];
	return NULL;
}

const Paddle__Slot *desc_find_input(const Paddle__Op *op, const char *name)
{
	return op ? find_slot(op->inputs, op->n_inputs, name) : NULL;
}

const Paddle__Slot *desc_find_output(const Paddle__Op *op, const char *name)
{
	return op ? find_slot(op->outputs, op->n_outputs, name) : NULL;
}

const char *desc_only_variable(const Paddle__Slot *slot)
{
	return slot && slot->n_variables == 1 ? slot->variables[0] : NULL;
}

bool desc_is_bookkeeping(const char *attr)
{
	static const char *const names[] = { "op_callstack",    "op_role",   "op_role_var",
					     "op_namescope",    "op_device", "struct_name",
					     "with_quant_attr", NULL };

	return g_strv_contains(names, attr);
}

Paddle__Tensor *desc_tensor_of(const Paddle__Variable *variable)
{
	const Paddle__Type *type = variable ? variable->type : NULL;
	const Paddle__Dense *dense = !type                           ? NULL
				     : type->kind == VARIABLE_TENSOR ? type->dense
				     : type->kind == VARIABLE_ARRAY  ? type->array
								     : NULL;

	return dense ? dense->tensor : NULL;
}
