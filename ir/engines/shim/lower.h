/* Turns the nodes that torch_node_code describes into TorchScript's, to run or save them. */
#pragma once

#include "ir/engines/shim/shim.h"

#include <torch/csrc/jit/ir/ir.h>

namespace shim
{

namespace jit = torch::jit;
using Values = std::vector<jit::Value *>;

struct Lowered {
	Values outputs;
	/* The node that does the op's work and the overload that it stands for, if there are such.
	 */
	jit::Node *node = nullptr;
	const jit::Operator *op = nullptr;
};

/* These add nodes at the graph's insertion point. */

/* For a node without blocks that is no prim::Constant and has no `path`. */
Lowered lower_node(jit::Graph &graph, const literal &code, const Values &inputs);
/* `type` may be null. A LITERAL_INPUT stands for one of the `inputs`. */
jit::Value *lower_literal(jit::Graph &graph, const literal &source, const TypePtr &type,
			  const Values &inputs);
/* Whichever overload of an op with one result takes these types. */
jit::Value *call(const std::string &op, const Values &inputs);
/* The value as one of that type, if Python would take it so; otherwise the value as it is. */
jit::Value *convert(jit::Value *value, const TypePtr &type);

/* Null where the code declares none. */
TypePtr declared_type(const literal &code, const char *side, size_t index);

} // namespace shim
