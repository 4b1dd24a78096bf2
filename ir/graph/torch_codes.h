/* The arguments of PyTorch's ops that are numbers with names: float32, channels_last, strided. */
#pragma once

#include "ir/graph/torch.h"

enum code_kind {
	CODE_NONE,
	CODE_DTYPE,
	CODE_LAYOUT,
	CODE_MEMORY_FORMAT,
};

/* What an argument of this name holds. Takes NULL. */
enum code_kind code_kind_of(const char *argument);
/* NULL if the number has no name. */
const char *code_name(enum code_kind kind, int64_t code);
/* Takes the name with or without "torch."; -1 if it names nothing of this kind. */
int code_from_name(enum code_kind kind, const char *name);

/* The schema's name for a positional argument, for the caller to free; NULL if it is not known. */
char *positional_name(const struct node *node, uint32_t place);
/* What the file spells out for the value: a prim::Constant's literal; otherwise NULL. */
const struct literal *value_written_literal(const struct value *value);
/* Whether it is a prim::Constant, or a list or tuple of nothing else. */
bool node_is_literal(const struct node *node);
/* TorchScript's type for a literal without inputs, such as "List[int]". Free it. */
char *literal_annotation(const struct literal *literal);
