/*
 * TorchScript's own nodes carry over as they are. Those of torch.export are calls in Python: their
 * arguments are named, leave out defaults, and take numbers of any kind for one another and for
 * tensors. So each is bound to its schema, with every conversion spelled out.
 */
#include "ir/engines/shim/lower.h"

#include <torch/csrc/jit/runtime/operator.h>

#include <map>
#include <set>

namespace shim
{

using c10::TypeKind;

TypePtr declared_type(const literal &code, const char *side, size_t index)
{
	auto spellings = items(field(code, side));

	return index < spellings.size() && spellings[index].kind == LITERAL_STRING
		       ? parse_type(text(spellings[index]))
		       : nullptr;
}

static bool is(const jit::Value *value, TypeKind kind)
{
	return value->type()->kind() == kind;
}

static bool is_scalar(const jit::Value *value)
{
	return is(value, TypeKind::BoolType) || value->type()->isSubtypeOf(*c10::NumberType::get());
}

static jit::Node *append(jit::Graph &graph, const std::string &op, const Values &inputs)
{
	return graph.insertNode(graph.create(c10::Symbol::fromQualString(op), inputs, 0));
}

static std::string list_types(c10::ArrayRef<jit::Value *> values)
{
	std::string listed;

	for (const jit::Value *value : values)
		listed += (listed.empty() ? "" : ", ") + value->type()->annotation_str();
	return "(" + listed + ")";
}

jit::Value *call(const std::string &op, const Values &inputs)
{
	jit::Node *node = append(*inputs.at(0)->owningGraph(), op, inputs);

	if (!node->maybeSchema())
		fail(op, " does not take ", list_types(inputs));
	return node->addOutput()->setType(node->schema().returns().at(0).type());
}

jit::Value *convert(jit::Value *value, const TypePtr &type)
{
	if (!type || value->type()->isSubtypeOf(*type) || !is_scalar(value))
		return value;
	switch (type->kind()) {
	case TypeKind::OptionalType:
		return convert(value, item_type(type, 0));
	case TypeKind::FloatType:
		return call("aten::Float", { value });
	case TypeKind::IntType:
		return is(value, TypeKind::FloatType) ? value : call("aten::Int", { value });
	case TypeKind::BoolType:
		return call("aten::Bool", { convert(value, c10::FloatType::get()) });
	default:
		return value;
	}
}

static jit::Value *lower_container(jit::Graph &graph, const literal &source, const TypePtr &type,
				   const Values &inputs)
{
	Values members;

	for (const literal &item : items(source))
		members.push_back(
			lower_literal(graph, item, item_type(type, members.size()), inputs));
	if (source.kind == LITERAL_TUPLE && !(type && type->kind() == TypeKind::ListType)) {
		auto tuple = type ? type->cast<c10::TupleType>() : nullptr;
		bool is_named = tuple && tuple->schema();

		return graph.insertNode(graph.createTuple(members, is_named ? tuple : nullptr))
			->output();
	}
	bool is_dict = source.kind == LITERAL_DICT;
	TypePtr whole = type;

	if (!whole || whole->kind() != (is_dict ? TypeKind::DictType : TypeKind::ListType)) {
		TypePtr last = members.empty() ? c10::TensorType::get() : members.back()->type();

		whole = c10::ListType::create(last);
		if (is_dict)
			whole = c10::DictType::create(members.empty() ? c10::StringType::get()
								      : members[0]->type(),
						      last);
	}
	for (size_t i = 0; i < members.size(); i++)
		if (!members[i]->type()->isSubtypeOf(*item_type(whole, i)))
			fail("a ", whole->annotation_str(), " cannot hold a value of type ",
			     members[i]->type()->annotation_str());
	return append(graph, is_dict ? "prim::DictConstruct" : "prim::ListConstruct", members)
		->addOutput()
		->setType(whole);
}

static bool is_list_of(const literal &source, literal_kind kind)
{
	auto members = items(source);

	return source.kind == LITERAL_LIST &&
	       std::all_of(members.begin(), members.end(),
			   [&](const literal &item) { return item.kind == kind; });
}

jit::Value *lower_literal(jit::Graph &graph, const literal &source, const TypePtr &given,
			  const Values &inputs)
{
	TypePtr type = narrow_type(given, source);

	if (source.kind == LITERAL_INPUT) {
		if (static_cast<uint64_t>(source.integer) >= inputs.size())
			fail("an argument stands for an input that the node does not have");
		return convert(inputs[source.integer], type);
	}
	/* Sizes and strides are the usual lists, and one constant each keeps their kernels plain.
	 */
	bool is_sizes =
		is_list_of(source, LITERAL_INT) && type && *type == *c10::ListType::ofInts();

	if (literal_has_items(&source) && !is_sizes)
		return lower_container(graph, source, type, inputs);
	jit::Value *constant = graph.insertConstant(make_value(source, type, c10::kCPU));

	if (is(constant, TypeKind::TensorType))
		constant->setType(c10::TensorType::get());
	return convert(constant, type);
}

/* Python's own functions, which torch.export calls on symbolic sizes. */

static jit::Value *choose(jit::Value *condition, jit::Value *first, jit::Value *second)
{
	jit::Node *branch = append(*condition->owningGraph(), "prim::If", { condition });

	if (!is(condition, TypeKind::BoolType) || *first->type() != *second->type())
		fail("torch::sym_ite does not take ", list_types({ condition, first, second }));
	branch->addBlock()->registerOutput(first);
	branch->addBlock()->registerOutput(second);
	return branch->addOutput()->setType(first->type());
}

static jit::Value *call_python(const std::string &op, Values operands, const TypePtr &declared)
{
	static const std::map<std::string, const char *> renamed = {
		{ "abs", "prim::abs" },           { "and_", "aten::__and__" },
		{ "lshift", "aten::__lshift__" }, { "mod", "aten::remainder" },
		{ "not_", "aten::__not__" },      { "or_", "aten::__or__" },
		{ "rshift", "aten::__rshift__" }, { "sym_float", "aten::Float" },
		{ "sym_int", "aten::Int" },       { "sym_max", "prim::max" },
		{ "sym_min", "prim::min" },       { "sym_not", "aten::__not__" },
		{ "sym_sqrt", "aten::sqrt" },     { "truediv", "aten::div" },
		{ "trunc", "aten::Int" },         { "xor", "aten::__xor__" },
	};
	static const std::set<std::string> logical = { "and_", "not_", "or_", "sym_not", "xor" };
	std::string name = op.substr(op.find("::") + 2);
	auto all_are = [&](TypeKind kind) {
		return std::all_of(operands.begin(), operands.end(),
				   [&](const jit::Value *each) { return is(each, kind); });
	};

	name.erase(0, name.find_first_not_of('_'));
	if (operands.empty())
		fail(op, " needs an argument");
	if (name == "sym_ite" && operands.size() == 3)
		return choose(operands[0], operands[1], operands[2]);
	if (!logical.count(name) || !all_are(TypeKind::BoolType))
		for (jit::Value *&operand : operands)
			if (is(operand, TypeKind::BoolType))
				operand = convert(operand, c10::IntType::get());
	auto found = renamed.find(name);
	std::string target = found == renamed.end() ? "aten::" + name : found->second;

	if (name == "pos" || (target == "aten::Int" && all_are(TypeKind::IntType)) ||
	    (target == "aten::Float" && all_are(TypeKind::FloatType)))
		return operands[0];
	if (jit::getAllOperatorsFor(c10::Symbol::fromQualString(target)).empty())
		fail("nndb cannot run the Python function ", op);
	jit::Value *result = call(target, operands);

	/* TorchScript's pow and round give a float where Python's give an int. */
	if (declared && declared->kind() == TypeKind::IntType && is(result, TypeKind::FloatType))
		return call("aten::Int", { result });
	return convert(result, declared);
}

static bool is_python(const std::string &op)
{
	std::string space = op.substr(0, op.find("::"));

	return space == "operator" || space == "math" || space == "torch" || space == "builtins";
}

static Lowered lower_python(jit::Graph &graph, const literal &code, const Values &inputs)
{
	auto named = items(field(code, "arguments"));
	Values operands(inputs.begin(), inputs.begin() + field(code, "positional").integer);

	for (size_t i = 1; i < named.size(); i += 2)
		operands.push_back(lower_literal(graph, named[i], nullptr, inputs));
	return { { call_python(text(field(code, "op")), operands,
			       declared_type(code, "outputs", 0)) } };
}

/* Operators with a schema. */

static std::string spelled(const c10::FunctionSchema &schema)
{
	return schema.name() + (schema.overload_name().empty() ? "" : ".") + schema.overload_name();
}

static const literal *find_argument(const literal &code, const std::string &name)
{
	auto named = items(field(code, "arguments"));

	for (size_t i = 0; i + 1 < named.size(); i += 2)
		if (text(named[i]) == name)
			return &named[i + 1];
	return nullptr;
}

static void check_arguments(const c10::FunctionSchema &schema, const literal &code)
{
	auto named = items(field(code, "arguments"));
	size_t positional = field(code, "positional").integer;

	if (positional > schema.arguments().size())
		fail(spelled(schema), " takes ", schema.arguments().size(), " arguments, not ",
		     positional);
	for (size_t i = 0; i < named.size(); i += 2)
		if (!schema.argumentIndexWithName(text(named[i])))
			fail(spelled(schema), " has no argument ", text(named[i]),
			     " in this libtorch");
}

static jit::Value *bind_argument(jit::Graph &graph, const c10::FunctionSchema &schema, size_t place,
				 const literal &code, const Values &inputs)
{
	const c10::Argument &formal = schema.arguments()[place];
	const literal *named = find_argument(code, formal.name());
	TypePtr type = formal.type()->hasFreeVariables() ? nullptr : formal.type();
	jit::Value *value;

	if (named)
		value = lower_literal(graph, *named, type, inputs);
	else if (static_cast<int64_t>(place) < field(code, "positional").integer)
		value = convert(inputs[place], type);
	else if (formal.default_value())
		value = convert(graph.insertConstant(*formal.default_value()), type);
	else
		fail(spelled(schema), " needs the argument ", formal.name());
	/* One number stands for all of an int[2]. */
	if (formal.N() && is_scalar(value))
		return graph
			.insertNode(graph.createList(value->type(), Values(*formal.N(), value)))
			->output();
	return value;
}

static bool has_same_names(const c10::FunctionSchema &one, const c10::FunctionSchema &other)
{
	return std::equal(one.arguments().begin(), one.arguments().end(), other.arguments().begin(),
			  other.arguments().end(),
			  [](const auto &a, const auto &b) { return a.name() == b.name(); });
}

/* The op itself if it takes the node's types, or else its twin that does, as add.Scalar. */
static const jit::Operator *find_twin(const jit::Node &node, const jit::Operator &op)
{
	if (node.matches(op.schema()))
		return &op;
	for (const auto &other : jit::getAllOperatorsFor(node.kind()))
		if (has_same_names(op.schema(), other->schema()) &&
		    c10::fmap(op.schema().returns(),
			      [](const auto &r) { return r.type()->kind(); }) ==
			    c10::fmap(other->schema().returns(),
				      [](const auto &r) { return r.type()->kind(); }) &&
		    node.matches(other->schema()))
			return other.get();
	return nullptr;
}

/*
 * Python's Scalar can be a bool, and TorchScript's cannot. A tensor is promoted as a bool is, so
 * that stands in for it where the op has a twin that takes one, and an int elsewhere.
 */
static void replace_bools(jit::Node &node, const jit::Operator &op)
{
	jit::Graph &graph = *node.owningGraph();
	jit::WithInsertPoint before(&node);
	std::vector<size_t> for_scalars;

	for (size_t i = 0; i < node.inputs().size(); i++) {
		const TypePtr &formal = op.schema().arguments()[i].type();
		bool takes_scalar = c10::NumberType::get()->isSubtypeOf(*formal);

		if (!is(node.input(i), TypeKind::BoolType) ||
		    node.input(i)->type()->isSubtypeOf(*formal) ||
		    !(takes_scalar || c10::TensorType::get()->isSubtypeOf(*formal)))
			continue;
		jit::Value *none = graph.insertConstant(IValue()),
			   *no = graph.insertConstant(false);

		node.replaceInput(i, call("aten::tensor", { node.input(i), none, none, no }));
		if (takes_scalar)
			for_scalars.push_back(i);
	}
	if (for_scalars.empty() || find_twin(node, op))
		return;
	for (size_t i : for_scalars) {
		jit::Node *wrapper = node.input(i)->node();

		node.replaceInput(i, call("aten::Int", { wrapper->input(0) }));
		wrapper->destroy();
	}
	auto dtype = op.schema().argumentIndexWithName("dtype");

	if (node.kind() == c10::aten::full && dtype && node.input(*dtype)->mustBeNone())
		node.replaceInput(*dtype, graph.insertConstant(c10::kBool));
}

/* A number has the type that it would be promoted to, so that it cannot change the result's. */
static void wrap_numbers(jit::Node &node, const c10::FunctionSchema &schema)
{
	jit::Graph &graph = *node.owningGraph();
	jit::WithInsertPoint before(&node);
	auto partner =
		std::find_if(node.inputs().begin(), node.inputs().end(),
			     [](jit::Value *each) { return is(each, TypeKind::TensorType); });
	jit::Value *tensor = partner == node.inputs().end() ? nullptr : *partner;

	for (size_t i = 0; i < node.inputs().size(); i++) {
		jit::Value *number = node.input(i);

		if (!is_scalar(number) ||
		    !c10::TensorType::get()->isSubtypeOf(*schema.arguments()[i].type()))
			continue;
		jit::Value *none = graph.insertConstant(IValue());
		jit::Value *type = tensor ? call("aten::result_type", { tensor, number }) : none;
		jit::Value *sizes = graph.insertConstant(std::vector<int64_t>());

		node.replaceInput(i, call("aten::full", { sizes, number, type, none, none, none }));
	}
}

[[noreturn]] static void refuse_types(jit::Node &node, const c10::FunctionSchema &schema)
{
	for (size_t i = 0; i < node.inputs().size(); i++) {
		const c10::Argument &formal = schema.arguments()[i];
		const TypePtr &given = node.input(i)->type();

		if (!formal.type()->hasFreeVariables() && !given->isSubtypeOf(*formal.type()))
			fail(spelled(schema), " takes ", formal.type()->annotation_str(), " for ",
			     formal.name(), ", not ", given->annotation_str());
	}
	fail(spelled(schema), " does not take ", list_types(node.inputs()));
}

static Lowered bind_call(jit::Graph &graph, const jit::Operator &op, const literal &code,
			 const Values &inputs)
{
	const c10::FunctionSchema &schema = op.schema();
	Values arguments;
	Lowered lowered;

	check_arguments(schema, code);
	for (size_t i = 0; i < schema.arguments().size(); i++)
		arguments.push_back(bind_argument(graph, schema, i, code, inputs));
	lowered.node = append(graph, schema.name(), arguments);
	replace_bools(*lowered.node, op);
	if (!(lowered.op = find_twin(*lowered.node, op)))
		wrap_numbers(*lowered.node, schema);
	if (!lowered.op && !(lowered.op = find_twin(*lowered.node, op)))
		refuse_types(*lowered.node, schema);
	for (const c10::Argument &result : schema.returns()) {
		TypePtr declared = declared_type(code, "outputs", lowered.outputs.size());
		bool is_open = declared && result.type()->hasFreeVariables();
		jit::Value *output = lowered.node->addOutput();

		output->setType(is_open ? declared : result.type());
		lowered.outputs.push_back(convert(output, declared));
	}
	return lowered;
}

static void set_attributes(jit::Node &node, const literal &code)
{
	auto given = items(field(code, "attributes"));

	for (size_t i = 0; i + 1 < given.size(); i += 2) {
		c10::Symbol name = c10::Symbol::attr(text(given[i]));
		const literal &value = given[i + 1];

		if (name == c10::attr::types)
			node.tys_(name, c10::fmap(items(value), [](const literal &spelling) {
					  return parse_type(text(spelling));
				  }));
		else if (value.kind == LITERAL_INT)
			node.i_(name, value.integer);
		else if (value.kind == LITERAL_STRING)
			node.s_(name, text(value));
	}
}

static Lowered carry_over(jit::Node &node, const jit::Operator *op, const literal &code)
{
	auto results = op ? op->schema().returns() : std::vector<c10::Argument>();
	size_t count = items(field(code, "outputs")).size();

	if (op && !op->schema().is_varret() && !op->schema().is_vararg() && count != results.size())
		fail(spelled(op->schema()), " has ", results.size(), " results, not ", count);
	set_attributes(node, code);
	/* The interpreter looks up a warning's file without asking whether it has one. */
	if (node.kind() == c10::aten::warn)
		node.setSourceRange(
			{ std::make_shared<jit::Source>(std::string_view(" "), "model"), 0, 0 });
	for (size_t i = 0; i < count; i++) {
		TypePtr type = declared_type(code, "outputs", i);

		if (!type && i < results.size() && !results[i].type()->hasFreeVariables())
			type = results[i].type();
		node.addOutput()->setType(type ? type : c10::TensorType::get());
	}
	return { node.outputs().vec(), &node, op };
}

/* Those that TorchScript's interpreter does itself, and that have no schema. */
static bool is_instruction(const std::string &op)
{
	static const std::set<std::string> instructions = {
		"aten::warn",          "prim::CallMethod", "prim::CreateObject",
		"prim::DictConstruct", "prim::GetAttr",    "prim::ListConstruct",
		"prim::ListUnpack",    "prim::SetAttr",    "prim::TupleConstruct",
		"prim::TupleSlice",    "prim::isinstance",
	};

	return instructions.count(op);
}

[[noreturn]] static void refuse_unknown(const std::string &op)
{
	std::string space = op.substr(0, op.find("::"));

	if (space == "aten" || space == "prim" || space == "quantized")
		fail("this libtorch has no operator ", op, ": the model may need a newer one");
	if (space == "higher_order")
		fail(op, " exists only in Python, and libtorch can neither run nor save it");
	fail("libtorch does not know the operator ", op, ": load its library with `engines load ",
	     space == "torchvision" ? "torchvision" : "FILE", "`");
}

Lowered lower_node(jit::Graph &graph, const literal &code, const Values &inputs)
{
	std::string name = text(field(code, "op")), overload = text(field(code, "overload"));
	const jit::Operator *op = nullptr;

	if (name.find("::") == name.npos)
		fail(name, " is no PyTorch operator");
	if (is_python(name))
		return lower_python(graph, code, inputs);
	if (is_instruction(name))
		return carry_over(*append(graph, name, inputs), nullptr, code);
	for (const auto &each : jit::getAllOperatorsFor(c10::Symbol::fromQualString(name)))
		if (!op && each->schema().overload_name() == overload)
			op = each.get();
	if (items(field(code, "arguments")).empty() &&
	    (!op || inputs.size() >= op->schema().arguments().size())) {
		jit::Node *node = append(graph, name, inputs);

		if (op && node->matches(op->schema()))
			return carry_over(*node, op, code);
		if (node->maybeOperator())
			return carry_over(*node, node->maybeOperator(), code);
		node->destroy();
	}
	if (!op)
		refuse_unknown(overload.empty() ? name : name + "." + overload);
	return bind_call(graph, *op, code, inputs);
}

} // namespace shim
