#include "passes/dialect.h"

#include "ir/graph/paddle.h"
#include "ir/graph/torch.h"

static const struct {
	const char *name, *title, *format, *domain;
} dialects[DIALECT_COUNT] = {
	{ "onnx", "ONNX", "onnx", DOMAIN_ONNX },
	{ "torch", "PyTorch", "torchscript", DOMAIN_TORCH },
	{ "paddle", "Paddle", FORMAT_NAME_PADDLE, DOMAIN_PADDLE },
	{ "paddle-pir", "Paddle PIR", FORMAT_NAME_PIR, DOMAIN_PIR },
};

enum dialect dialect_of_graph(const struct graph *graph)
{
	for (enum dialect each = 0; each < DIALECT_COUNT; each++)
		if (!strcmp(graph->format, dialects[each].format))
			return each;
	return DIALECT_TORCH;
}

enum dialect dialect_of_op(const struct op_type *type)
{
	for (enum dialect each = 0; each < DIALECT_COUNT; each++)
		if (!strcmp(type->domain, dialects[each].domain))
			return each;
	return DIALECT_ONNX;
}

const char *dialect_name(enum dialect dialect)
{
	return dialects[dialect].name;
}

const char *dialect_title(enum dialect dialect)
{
	return dialects[dialect].title;
}

const char *dialect_format(enum dialect dialect)
{
	return dialects[dialect].format;
}
