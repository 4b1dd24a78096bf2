#include "ir/graph/op.h"

#include <string.h>

#define ANY_ARITY .inputs = { 0, MANY }, .outputs = { 0, MANY }

const struct op_traits op_table[OP_COUNT] = {
	[OP_UNKNOWN] = { "", "", FAMILY_OTHER, ANY_ARITY, .sizing = ALL_INPUTS },
	[OP_CALL] = { "", "", FAMILY_CONTROL, ANY_ARITY, .sizing = ALL_INPUTS },
	[OP_RETURN] = { "", "", FAMILY_CONTROL, ANY_ARITY },
#define OP(id, domain, name, rule, ...) [OP_##id] = { domain, name, __VA_ARGS__ },
#include "ir/graph/ops/all.def"
#undef OP
};

enum op op_find(const char *domain, const char *name)
{
	if (!strcmp(domain, "ai.onnx"))
		domain = DOMAIN_ONNX;
	for (int op = OP_RETURN + 1; op < OP_COUNT; op++)
		if (!strcmp(op_table[op].name, name) && !strcmp(op_table[op].domain, domain))
			return op;
	return OP_UNKNOWN;
}
