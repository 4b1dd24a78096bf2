/*
 * Builds a TorchScript module from a described graph, and writes it. Weights and state go where
 * their paths say. A call of a submodule becomes a method of it, and any other call is inlined.
 */
#include "ir/engines/shim/module_tree.h"

#include <torch/csrc/jit/serialization/export.h>
#include <torch/csrc/jit/serialization/import.h>

#include <fcntl.h>
#include <unistd.h>

namespace shim
{
namespace
{

/* A failure that names its node already. */
struct NodeFailure : Failure {
	using Failure::Failure;
};

struct Method {
	std::string path; /* of its module */
	bool is_root;
	std::shared_ptr<jit::Graph> graph = std::make_shared<jit::Graph>();
	std::unordered_map<int64_t, jit::Value *> values = {};
	std::vector<int64_t> captured = {}; /* outer values, which it takes as further arguments */
};

struct Param {
	const literal *described;
	IValue value = {};
	bool is_state = false; /* it is part of what some attribute holds at first */
	std::optional<ModuleTree::Slot> slot = {};
};

struct State {
	const literal *first_read = nullptr;
	bool is_set = false;
	std::optional<ModuleTree::Slot> slot = {};
};

std::string op_of(const literal &node)
{
	return text(field(field(node, "code"), "op"));
}

const literal &attribute_of(const literal &node, const char *name)
{
	return field(field(field(node, "code"), "attributes"), name);
}

const literal &value_of(const literal &node)
{
	return field(field(field(node, "code"), "arguments"), "value");
}

TypePtr type_of(const literal &value)
{
	std::string spelling = text(field(value, "type"));

	return parse_type(spelling.empty() ? "Tensor" : spelling);
}

TypePtr result_type(const literal &node)
{
	return declared_type(field(node, "code"), "outputs", 0);
}

/* A value with a name gets a line of its own, which keeps libtorch's printer from recursing. */
void bind(Method &method, const literal &described, jit::Value *value)
{
	std::string name = text(field(described, "name"));

	if (!value->hasDebugName() && value->node()->kind() != c10::prim::Constant)
		value->setDebugName(identifier(name.substr(name.rfind('/') + 1)));
	if (described.kind != LITERAL_NONE)
		method.values[field(described, "id").integer] = value;
}

/* A method has one result. */
jit::Value *pack(jit::Graph &graph, const Values &results)
{
	return results.size() == 1 ? results[0]
				   : graph.insertNode(graph.createTuple(results))->output();
}

class Saver
{
      public:
	explicit Saver(const literal &request) : blocks(items(field(request, "blocks")))
	{
		for (const literal &param : items(field(request, "params")))
			params.emplace(field(param, "id").integer, Param{ &param });
		for (const literal &block : blocks)
			for (const literal &node : items(field(block, "nodes")))
				survey(node);
		for (const literal &param : items(field(request, "params")))
			add_weight(params.at(field(param, "id").integer));
		for (auto &[path, state] : states)
			add_state(path, state, "");
	}

	jit::Module build()
	{
		Method forward = start_method("", true);
		std::vector<c10::Argument> arguments = { { "self", tree.at("").type() } };

		for (const literal &input : items(field(blocks.at(0), "inputs"))) {
			jit::Value *value = forward.graph->addInput()->setType(type_of(input));
			auto fallback = items(field(input, "default"));
			auto given = c10::Argument().default_value();

			if (!fallback.empty())
				given = make_value(fallback[0], value->type(), c10::kCPU);
			arguments.push_back(c10::Argument(identifier(text(field(input, "name"))),
							  value->type(), {}, given));
			bind(forward, input, value);
		}
		jit::Value *result = pack(*forward.graph, lower_block(forward, blocks[0]));

		forward.graph->registerOutput(result);
		tree.add_method("", "forward", forward.graph)
			.setSchema({ "forward", "", arguments, { { "", result->type() } } });
		return tree.at("");
	}

      private:
	void survey(const literal &node)
	{
		const literal &path = attribute_of(node, "path");

		if (field(node, "class").kind == LITERAL_STRING &&
		    !text(field(node, "scope")).empty())
			tree.classes.emplace(text(field(node, "scope")),
					     text(field(node, "class")));
		if (path.kind != LITERAL_STRING)
			return;
		State &state = states[text(path)];

		state.is_set |= op_of(node) == "prim::SetAttr";
		if (op_of(node) != "prim::GetAttr" || state.first_read)
			return;
		for (const literal &input : items(field(node, "inputs")))
			if (!params.count(input.integer))
				return;
		for (const literal &input : items(field(node, "inputs")))
			params.at(input.integer).is_state = true;
		state.first_read = &node;
	}

	const IValue &load(Param &param)
	{
		if (param.value.isNone())
			param.value = make_value(field(*param.described, "tensor"),
						 type_of(*param.described), c10::kCPU);
		return param.value;
	}

	const ModuleTree::Slot &slot_of(Param &param, const std::string &role)
	{
		if (!param.slot)
			param.slot = tree.add(text(field(*param.described, "name")),
					      type_of(*param.described), load(param), role, false);
		return *param.slot;
	}

	void add_weight(Param &param)
	{
		std::string role = text(field(*param.described, "role"));
		auto state = states.find(text(field(*param.described, "name")));

		if (!param.is_state)
			slot_of(param, role);
		else if (state != states.end())
			add_state(state->first, state->second, role);
	}

	void add_state(const std::string &path, State &state, const std::string &role)
	{
		Stack held;

		if (state.slot || !state.first_read)
			return;
		for (const literal &input : items(field(*state.first_read, "inputs")))
			held.push_back(load(params.at(input.integer)));
		TypePtr type = result_type(*state.first_read);
		IValue value = make_value(value_of(*state.first_read), type, c10::kCPU, held);

		state.slot = tree.add(path, type ? type : c10::unshapedType(value.type()), value,
				      role, state.is_set);
	}

	Method start_method(const std::string &path, bool is_root)
	{
		Method method = { path, is_root };

		method.graph->addInput("self")->setType(tree.at(path).type());
		return method;
	}

	jit::Value *use(Method &method, int64_t id)
	{
		if (auto found = method.values.find(id); found != method.values.end())
			return found->second;
		/* An argument would be no constant any more, as a tuple's index must be. */
		if (auto found = constants.find(id); found != constants.end())
			return lower_literal(*method.graph, value_of(*found->second),
					     result_type(*found->second), {});
		if (auto found = params.find(id); found != params.end()) {
			const ModuleTree::Slot &slot = slot_of(found->second, "");

			if (is_within(slot.owner, method.path))
				return tree.read(*method.graph, method.path, slot);
			types[id] = type_of(*found->second.described);
		}
		if (method.is_root || !types.count(id))
			fail("it reads a value that nothing before it defines: see `check`");
		method.captured.push_back(id);
		return method.values[id] = method.graph->addInput()->setType(types[id]);
	}

	Values use_all(Method &method, const literal &ids)
	{
		Values values;

		for (const literal &id : items(ids))
			values.push_back(id.kind == LITERAL_INT
						 ? use(method, id.integer)
						 : method.graph->insertConstant(IValue()));
		return values;
	}

	void define(Method &method, const literal &described, c10::ArrayRef<jit::Value *> values)
	{
		if (items(described).size() != values.size())
			fail("it has ", values.size(), " values in place of ",
			     items(described).size());
		for (size_t i = 0; i < values.size(); i++) {
			const literal &each = items(described)[i];

			bind(method, each, values[i]);
			if (each.kind != LITERAL_NONE)
				types[field(each, "id").integer] = values[i]->type();
		}
	}

	const literal &block_of(const literal &node, size_t index)
	{
		return blocks.at(items(field(node, "blocks")).at(index).integer);
	}

	/* Gives its results. */
	Values lower_block(Method &method, const literal &block)
	{
		for (const literal &input : items(field(block, "inputs")))
			types.emplace(field(input, "id").integer, type_of(input));
		for (const literal &node : items(field(block, "nodes"))) {
			try {
				lower(method, node);
			} catch (const NodeFailure &) {
				throw;
			} catch (const std::exception &error) {
				throw NodeFailure(text(field(node, "name")) + ": " +
						  short_message(error));
			}
		}
		return use_all(method, field(block, "results"));
	}

	/* For a prim::If or a prim::Loop. */
	Values lower_control(Method &method, const literal &node, Values inputs)
	{
		jit::Graph &graph = *method.graph;
		bool is_loop = op_of(node) == "prim::Loop";

		if (!is_loop && inputs.at(0)->type()->kind() != c10::TypeKind::BoolType)
			inputs[0] = call("aten::Bool", { inputs[0] });
		jit::Node *made = graph.insertNode(
			graph.create(is_loop ? c10::prim::Loop : c10::prim::If, inputs, 0));

		for (const literal &output : items(field(node, "outputs")))
			made->addOutput()->setType(type_of(output));
		for (size_t i = 0; i < (is_loop ? 1 : 2); i++) {
			const literal &described = block_of(node, i);
			jit::Block *block = made->addBlock();
			jit::WithInsertPoint inside(block);

			for (const literal &input : items(field(described, "inputs")))
				block->addInput()->setType(type_of(input));
			define(method, field(described, "inputs"), block->inputs());
			for (jit::Value *result : lower_block(method, described))
				block->registerOutput(result);
		}
		return made->outputs().vec();
	}

	/* A method cannot reach the state of any module but its own and those within it. */
	bool keeps_to(const literal &block, const std::string &module)
	{
		for (const literal &node : items(field(block, "nodes"))) {
			const literal &path = attribute_of(node, "path");

			if (path.kind == LITERAL_STRING &&
			    !is_within(split_path(text(path)).first, module))
				return false;
			for (const literal &inner : items(field(node, "blocks")))
				if (!keeps_to(blocks.at(inner.integer), module))
					return false;
		}
		return true;
	}

	Values call_submodule(Method &caller, const literal &node, Values inputs)
	{
		const literal &body = block_of(node, 0);
		jit::Graph &graph = *caller.graph;
		Method callee = start_method(text(field(node, "scope")), false);
		std::string name = text(attribute_of(node, "name"));

		for (const literal &input : items(field(body, "inputs")))
			callee.graph->addInput()->setType(type_of(input));
		define(callee, field(body, "inputs"), callee.graph->inputs().slice(1));
		Values results = lower_block(callee, body);

		callee.graph->registerOutput(pack(*callee.graph, results));
		for (int64_t id : callee.captured)
			inputs.push_back(use(caller, id));
		inputs.insert(inputs.begin(), tree.reach(graph, caller.path, callee.path));
		jit::Node *made = graph.insertNode(graph.create(c10::prim::CallMethod, inputs));

		name = name.empty() || !name.rfind("__", 0) ? "forward" : identifier(name);
		made->s_(c10::attr::name, tree.add_method(callee.path, name, callee.graph).name());
		made->output()->setType(callee.graph->outputs()[0]->type());
		if (results.size() == 1)
			return { made->output() };
		return graph.insertNode(graph.createTupleUnpack(made->output()))->outputs().vec();
	}

	Values lower_call(Method &method, const literal &node, const Values &inputs)
	{
		const literal &body = block_of(node, 0);
		std::string scope = text(field(node, "scope"));

		if (field(node, "class").kind == LITERAL_STRING && scope != method.path &&
		    is_within(scope, method.path) && keeps_to(body, scope))
			return call_submodule(method, node, inputs);
		define(method, field(body, "inputs"), inputs);
		return lower_block(method, body);
	}

	Values lower_state(Method &method, const literal &node, const State &state)
	{
		jit::Graph &graph = *method.graph;
		bool reads = op_of(node) == "prim::GetAttr";

		if (reads && state.slot)
			return { tree.read(graph, method.path, *state.slot) };
		Values inputs = use_all(method, field(node, "inputs"));

		if (reads && state.is_set)
			fail("what the attribute holds at first is no longer stored, but computed");
		if (reads)
			return { lower_literal(graph, value_of(node), result_type(node), inputs) };
		/* An attribute that nothing reads is left out. */
		if (state.slot)
			graph.insertNode(graph.createSetAttr(
				tree.reach(graph, method.path, state.slot->owner), state.slot->name,
				inputs.at(0)));
		return {};
	}

	Values lower_work(Method &method, const literal &node)
	{
		std::string op = op_of(node);
		const literal &path = attribute_of(node, "path");

		if (path.kind == LITERAL_STRING)
			return lower_state(method, node, states.at(text(path)));
		Values inputs = use_all(method, field(node, "inputs"));

		if (op == "prim::Constant")
			return { lower_literal(*method.graph, value_of(node), result_type(node),
					       inputs) };
		if (op == "prim::If" || op == "prim::Loop")
			return lower_control(method, node, inputs);
		if (!items(field(node, "blocks")).empty())
			return lower_call(method, node, inputs);
		return lower_node(*method.graph, field(node, "code"), inputs).outputs;
	}

	/* The source is FILE:LINE. Its text is not ours to give. */
	const jit::SourceRange &range_of(const std::string &source)
	{
		auto [entry, is_new] = ranges.try_emplace(source);
		size_t colon = source.rfind(':');

		if (is_new && colon != source.npos)
			entry->second = { std::make_shared<jit::Source>(
						  std::string("...\n"), source.substr(0, colon),
						  strtoul(source.c_str() + colon + 1, nullptr, 10)),
					  0, 3 };
		return entry->second;
	}

	void lower(Method &method, const literal &node)
	{
		auto outputs = items(field(node, "outputs"));
		jit::Node *end = method.graph->insertPoint(), *before = end->prev();

		if (op_of(node) == "prim::Constant" && value_of(node).kind <= LITERAL_DEVICE &&
		    outputs.size() == 1) {
			constants[field(outputs[0], "id").integer] = &node;
			return;
		}
		define(method, field(node, "outputs"), lower_work(method, node));
		for (jit::Node *made = before->next(); made != end; made = made->next())
			if (!made->sourceRange().source())
				made->setSourceRange(range_of(text(field(node, "source"))));
	}

	c10::ArrayRef<literal> blocks;
	ModuleTree tree;
	std::unordered_map<int64_t, Param> params;
	std::map<std::string, State> states;
	std::unordered_map<int64_t, const literal *> constants; /* made anew at each use */
	std::unordered_map<int64_t, TypePtr> types;             /* of the values so far */
	std::map<std::string, jit::SourceRange> ranges;
};

/* Told of a failed write, libtorch's archive would abort as it is closed. */
void write_module(const jit::Module &module, const std::string &path)
{
	std::unique_ptr<FILE, int (*)(FILE *)> file(fopen(path.c_str(), "r+be"), fclose);
	int error = 0;

	if (!file)
		fail(strerror(errno));
	jit::ExportModule(module, [&](const void *bytes, size_t size) {
		if (!error && fwrite(bytes, 1, size, file.get()) != size)
			error = errno;
		return size;
	});
	if (error || fflush(file.get()))
		fail(strerror(error ? error : errno));
}

} // namespace

literal serve_save(const literal &request, Store &)
{
	std::string path = text(field(request, "file"));

	write_module(Saver(request).build(), path);
	/* The file holds source text, and only compiling that shows whether it is sound. */
	try {
		jit::load(path, c10::Device(c10::kCPU));
	} catch (const std::exception &error) {
		fail("TorchScript cannot express this graph: ", short_message(error));
	}
	return Store::none();
}

} // namespace shim
