/* Runs one node: as a plain call where it can, and otherwise in TorchScript's interpreter. */
#include "ir/engines/shim/lower.h"

#include <torch/csrc/jit/ir/constants.h>
#include <torch/csrc/jit/runtime/interpreter.h>
#include <torch/csrc/jit/runtime/operator.h>

namespace shim
{

/* The attributes of modules that this run has read or set, by their paths. */
static auto &state = *new std::unordered_map<std::string, IValue>;

void forget_state()
{
	state.clear();
}

namespace
{

/* Makes its value anew each time, so that no run sees what an earlier one did to a list. */
class ConstantKernel : public Kernel
{
      public:
	explicit ConstantKernel(const literal &code)
	    : type(declared_type(code, "outputs", 0)), n_inputs(items(field(code, "inputs")).size())
	{
		value = keep(field(field(code, "arguments"), "value"));
	}

	void run(Stack &stack) override
	{
		stack.insert(stack.end(), tensors.begin(), tensors.end());
		IValue made = make_value(value, type, device, stack);

		stack.clear();
		stack.push_back(std::move(made));
	}

      private:
	/* A copy that outlasts the code. Its tensors become further inputs. */
	literal keep(const literal &source)
	{
		if (source.kind == LITERAL_TENSOR) {
			literal input = Store::integer(n_inputs + tensors.size());

			tensors.push_back(make_value(source, nullptr, device));
			input.kind = LITERAL_INPUT;
			return input;
		}
		if (literal_has_items(&source))
			return store.list(
				c10::fmap(items(source),
					  [&](const literal &item) { return keep(item); }),
				source.kind);
		bool has_text = source.kind == LITERAL_STRING || source.kind == LITERAL_DEVICE ||
				source.kind == LITERAL_OBJECT;

		return has_text ? store.string(text(source), source.kind) : source;
	}

	TypePtr type;
	size_t n_inputs;
	Store store;
	Stack tensors;
	literal value;
};

class GetStateKernel : public ConstantKernel
{
      public:
	GetStateKernel(const literal &code, std::string path)
	    : ConstantKernel(code), path(std::move(path))
	{
	}

	void run(Stack &stack) override
	{
		auto found = state.find(path);

		if (found != state.end())
			return stack.assign(1, found->second);
		ConstantKernel::run(stack);
		/* What is done to it in place must show when it is read again. */
		if (kind_of(stack[0]) >= LITERAL_LIST)
			state[path] = stack[0];
	}

      private:
	std::string path;
};

class SetStateKernel : public Kernel
{
      public:
	explicit SetStateKernel(std::string path) : path(std::move(path))
	{
	}

	void run(Stack &stack) override
	{
		state[path] = stack.at(0);
		stack.clear();
	}

      private:
	std::string path;
};

/* TorchScript's interpreter can warn only from a place in a source file. */
class WarnKernel : public Kernel
{
      public:
	void run(Stack &stack) override
	{
		TORCH_WARN(stack.at(0).toStringRef());
		stack.clear();
	}
};

/* libtorch's own words for a device that is not there run to a page. */
void check_devices(const Stack &values)
{
	for (const IValue &value : values)
		if (value.isDevice() && !device_is_present(value.toDevice()))
			fail("it asks for the device ", value.toDevice(),
			     ", which is not there: `pass prepare` resets the devices in a model");
}

/* For an op whose arguments are all inputs or constants. */
class CallKernel : public Kernel
{
      public:
	explicit CallKernel(const Lowered &lowered) : operation(lowered.op->getOperation())
	{
		for (jit::Value *argument : lowered.node->inputs()) {
			bool is_input = argument->node()->kind() == c10::prim::Param;

			sources.push_back(is_input ? argument->offset() : CONSTANT);
			constants.push_back(is_input ? IValue() : jit::toIValue(argument).value());
		}
	}

	static bool suits(const Lowered &lowered)
	{
		if (!lowered.op || !lowered.op->isC10Op() ||
		    lowered.outputs != lowered.node->outputs().vec())
			return false;
		return std::all_of(lowered.node->inputs().begin(), lowered.node->inputs().end(),
				   [](jit::Value *argument) {
					   return argument->node()->kind() == c10::prim::Param ||
						  argument->node()->kind() == c10::prim::Constant;
				   });
	}

	void run(Stack &stack) override
	{
		size_t n_inputs = stack.size();

		stack.reserve(n_inputs + sources.size());
		for (size_t i = 0; i < sources.size(); i++)
			stack.push_back(sources[i] == CONSTANT ? constants[i]
							       : stack.at(sources[i]));
		stack.erase(stack.begin(), stack.begin() + n_inputs);
		check_devices(stack);
		operation(stack);
	}

      private:
	static constexpr size_t CONSTANT = SIZE_MAX;

	jit::Operation operation;
	std::vector<size_t> sources;
	Stack constants;
};

class GraphKernel : public Kernel
{
      public:
	GraphKernel(const std::shared_ptr<jit::Graph> &graph, const Lowered &lowered)
	    : code(graph, ""), places_tensors(lowered.node && gives_tensor(*lowered.node))
	{
	}

	void run(Stack &stack) override
	{
		if (places_tensors) {
			check_devices(stack);
			check_devices(code.constant_table());
		}
		jit::InterpreterState(code).run(stack);
	}

      private:
	/* Others may compare a device or pass it on, whether it is there or not. */
	static bool gives_tensor(const jit::Node &node)
	{
		return !node.kind().is_prim() && node.outputs().size() == 1 &&
		       node.output()->type()->kind() == c10::TypeKind::TensorType;
	}

	jit::Code code;
	bool places_tensors;
};

std::unique_ptr<Kernel> make_op_kernel(const literal &code, const Stack &inputs)
{
	auto graph = std::make_shared<jit::Graph>();

	if (inputs.size() != items(field(code, "inputs")).size())
		fail("the node has ", items(field(code, "inputs")).size(), " inputs, not ",
		     inputs.size());
	for (size_t i = 0; i < inputs.size(); i++) {
		TypePtr type = declared_type(code, "inputs", i);

		graph->addInput()->setType(type ? type : c10::unshapedType(inputs[i].type()));
	}
	Lowered lowered = lower_node(*graph, code, graph->inputs().vec());

	if (CallKernel::suits(lowered))
		return std::make_unique<CallKernel>(lowered);
	for (jit::Value *output : lowered.outputs)
		graph->registerOutput(output);
	return std::make_unique<GraphKernel>(graph, lowered);
}

} // namespace

std::unique_ptr<Kernel> make_kernel(const literal &code, const Stack &inputs)
{
	std::string op = text(field(code, "op"));
	const literal &path = field(field(code, "attributes"), "path");

	if (op == "prim::Constant")
		return std::make_unique<ConstantKernel>(code);
	if (op == "prim::GetAttr" && path.kind == LITERAL_STRING)
		return std::make_unique<GetStateKernel>(code, text(path));
	if (op == "prim::SetAttr" && path.kind == LITERAL_STRING)
		return std::make_unique<SetStateKernel>(text(path));
	if (op == "aten::warn")
		return std::make_unique<WarnKernel>();
	if (op == "aten::cuda")
		check_devices({ c10::Device(c10::kCUDA) });
	return make_op_kernel(code, inputs);
}

} // namespace shim
