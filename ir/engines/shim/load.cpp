/*
 * Loads a TorchScript file and describes it; ir/formats/torchscript/reader.h has the layout.
 * Afterwards only its types stay, with the objects that no literal can hold.
 */
#include "ir/engines/shim/file_reader.h"

#include <ATen/core/custom_class.h>
#include <caffe2/serialize/inline_container.h>
#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch/csrc/jit/serialization/import_read.h>

#include <map>

namespace shim
{
namespace
{

namespace jit = torch::jit;

struct Kept {
	std::string identity;
	std::shared_ptr<jit::CompilationUnit> code;
	std::map<std::string, IValue> objects;
};

/* Comparing with another model describes that one while this one's kernels are in use. */
Kept &attached = *new Kept, &described = *new Kept;

/* A list that holds each thing once. */
template <typename Key> struct Table {
	std::vector<literal> rows;
	std::map<Key, int64_t> indices;

	template <typename Make> literal index(const Key &key, Make make)
	{
		auto [entry, is_new] = indices.emplace(key, rows.size());

		if (is_new) {
			rows.emplace_back();
			literal row = make();

			rows[entry->second] = row;
		}
		return Store::integer(entry->second);
	}
};

/* A fork runs at once, so what it promises stands for the promise. */
bool is_promise(const c10::Type &type)
{
	return type.kind() == c10::TypeKind::FutureType || type.kind() == c10::TypeKind::AwaitType;
}

std::string spell(const c10::Type &type)
{
	return type.annotation_str([](const c10::Type &part) -> c10::TypePrinter::result_type {
		if (is_promise(part))
			return spell(*part.containedType(0));
		return {};
	});
}

/* As a literal has its items. */
Stack members_of(const IValue &value)
{
	Stack members;

	if (value.isList())
		return value.toListRef().vec();
	if (value.isTuple())
		return value.toTupleRef().elements().vec();
	if (value.isGenericDict())
		for (const auto &entry : value.toGenericDict())
			members.insert(members.end(), { entry.key(), entry.value() });
	return members;
}

class Describer
{
      public:
	Describer(FileReader &reader, Store &store, Kept &kept)
	    : reader(reader), store(store), kept(kept)
	{
	}

	literal describe(const jit::Module &root, literal examples)
	{
		module(root._ivalue(), "");
		for (jit::Function *each : kept.code->get_functions())
			if (each && each->isGraphFunction())
				function(each->qualname().qualifiedName(),
					 *jit::toGraphFunction(*each).graph(), &each->getSchema());
		return store.record({ { "modules", store.list(modules.rows) },
				      { "functions", store.list(functions) },
				      { "tensors", store.list(tensors.rows) },
				      { "types", store.list(types.rows) },
				      { "examples", examples },
				      { "sources", store.list(sources.rows) } });
	}

      private:
	struct Body {
		Table<const jit::Value *> values;
		Table<const jit::Block *> blocks;
		bool is_of_module;
	};

	template <typename Range, typename Convert> literal each(Range &&range, Convert convert)
	{
		std::vector<literal> members;

		for (const auto &member : range)
			members.push_back(convert(member));
		return store.list(std::move(members));
	}

	literal type(const TypePtr &given)
	{
		if (is_promise(*given))
			return type(given->containedType(0));
		std::string spelling = spell(*given);

		return types.index(spelling, [&] {
			auto tuple = given->cast<c10::TupleType>();
			literal parts = Store::none(), names = Store::none();

			if (!given->cast<c10::ClassType>() && !given->cast<c10::EnumType>())
				parts = each(given->containedTypes(),
					     [&](const TypePtr &part) { return type(part); });
			if (tuple && tuple->schema())
				names = each(tuple->schema()->arguments(), [&](const auto &member) {
					return store.string(member.name());
				});
			return store.record({ { "spelling", store.string(spelling) },
					      { "parts", parts },
					      { "names", names } });
		});
	}

	literal tensor(const at::Tensor &value)
	{
		std::string key = c10::str(value.storage().unsafeGetStorageImpl(), " ",
					   value.storage_offset(), value.sizes(), value.strides(),
					   value.scalar_type(), value.is_conj(), value.is_neg());
		literal index = tensors.index(key, [&] {
			seen.push_back(value);
			if (auto offset = reader.place(value))
				return store.in_file(value, *offset);
			reader.complete(value);
			return store.in_memory(value);
		});

		index.kind = LITERAL_INPUT;
		return index;
	}

	literal object(const IValue &value, const std::string &wish)
	{
		std::string name = wish;

		if (value.isEnum())
			name = value.toEnumHolder()->qualifiedClassName() + "." +
			       value.toEnumHolder()->name();
		else if (kept.objects.count(name))
			name = c10::str(wish, "_", kept.objects.size());
		value.visit([&](const IValue &part) {
			if (part.isTensor())
				reader.complete(part.toTensor());
			return false;
		});
		kept.objects.emplace(name, value);
		return store.string(name, LITERAL_OBJECT);
	}

	literal constant(const IValue &value, const std::string &path)
	{
		literal_kind kind = kind_of(value);
		std::vector<literal> members;

		if (kind == LITERAL_TENSOR)
			return tensor(value.toTensor());
		if (kind == LITERAL_OBJECT)
			return object(value, path);
		if (kind != LITERAL_LIST && kind != LITERAL_TUPLE && kind != LITERAL_DICT)
			return store.plain(value);
		for (const IValue &member : members_of(value))
			members.push_back(constant(member, c10::str(path, ".", members.size())));
		return store.list(std::move(members), kind);
	}

	literal attribute(c10::ivalue::Object &owner, size_t slot, const std::string &prefix)
	{
		const std::string &name = owner.type()->getAttributeName(slot);
		const IValue &value = owner.getSlot(slot);
		literal held = value.isModule() ? module(value.toObject(), prefix + name + ".")
						: constant(value, prefix + name);

		return store.record(
			{ { "name", store.string(name) },
			  { "type", type(owner.type()->getAttribute(slot)) },
			  { "parameter", Store::boolean(owner.type()->is_parameter(slot)) },
			  { "buffer", Store::boolean(owner.type()->is_buffer(slot)) },
			  { value.isModule() ? "module" : "value", held } });
	}

	literal module(const c10::intrusive_ptr<c10::ivalue::Object> &self,
		       const std::string &prefix)
	{
		return modules.index(self.get(), [&] {
			std::vector<literal> attributes;

			for (size_t slot = 0; slot < self->type()->numAttributes(); slot++)
				attributes.push_back(attribute(*self, slot, prefix));
			literal methods = each(self->type()->methods(), [&](jit::Function *method) {
				return store.string(method->name());
			});

			return store.record({ { "class", store.string(spell(*self->type())) },
					      { "attributes", store.list(attributes) },
					      { "methods", methods } });
		});
	}

	literal source(const jit::Node *node)
	{
		auto range = node->sourceRange().findSourceRangeThatGenerated();
		auto place = range.value_or(jit::SourceRange()).file_line_col();

		if (!place || std::get<0>(*place).empty())
			return Store::none();
		return sources.index({ range->source(), std::get<1>(*place) }, [&] {
			/* A trace stores the Python stack where a script has its text. */
			bool is_whole = !range->start() && range->end() == range->source()->size();

			return store.record(
				{ { "file", store.string(std::get<0>(*place)) },
				  { "line", Store::integer(std::get<1>(*place)) },
				  { "stack", store.string(is_whole ? range->text().str() : "") } });
		});
	}

	literal node_attribute(jit::Node *node, c10::Symbol name)
	{
		switch (node->kindOf(name)) {
		case jit::AttributeKind::i:
			return Store::integer(node->i(name));
		case jit::AttributeKind::s:
			return store.string(node->s(name));
		case jit::AttributeKind::tys:
			return each(node->tys(name), [&](const TypePtr &each) {
				return store.string(spell(*each));
			});
		case jit::AttributeKind::g:
			return store.string(function("", *node->g(name), nullptr));
		default:
			fail("nndb cannot read the attribute ", name.toUnqualString(), " of ",
			     node->kind().toQualString());
		}
	}

	literal node_attributes(Body &body, jit::Node *node)
	{
		std::vector<std::pair<const char *, literal>> fields;

		if (node->kind() != c10::prim::Constant) {
			for (c10::Symbol name : node->attributeNames())
				fields.emplace_back(name.toUnqualString(),
						    node_attribute(node, name));
		} else if (auto callee = node->output()->type()->cast<c10::FunctionType>()) {
			fields.emplace_back(
				"function",
				store.string(callee->function()->qualname().qualifiedName()));
		} else {
			fields.emplace_back("value", constant(jit::toIValue(node->output()).value(),
							      "constant"));
			/* A frozen module has its weights here, and its methods never run. */
			if (body.is_of_module && node->hasAttribute(c10::attr::value))
				spent.push_back(node);
		}
		return store.record(fields);
	}

	literal values(Body &body, c10::ArrayRef<jit::Value *> list)
	{
		return each(list, [&](const jit::Value *value) {
			return body.values.index(value, [&] {
				std::string name =
					value->hasDebugName() ? value->debugNameBase() : "";

				return store.record({ { "name", store.string(name) },
						      { "type", type(value->type()) } });
			});
		});
	}

	literal node(Body &body, jit::Node *given)
	{
		const c10::FunctionSchema *schema = given->maybeSchema();
		std::string op = given->kind().toQualString();
		std::string names;
		int64_t writes = 0;

		if (schema && !schema->overload_name().empty())
			op += "." + schema->overload_name();
		for (size_t i = 0; schema && i < schema->arguments().size(); i++) {
			const c10::Argument &formal = schema->arguments()[i];
			int64_t bit = int64_t(1) << std::min<size_t>(i, 31);

			if (formal.alias_info() && formal.alias_info()->isWrite())
				writes |= bit;
			names += (i ? " " : "") + formal.name();
		}
		literal blocks = each(given->blocks(),
				      [&](jit::Block *inner) { return block(body, inner); });

		return store.record({ { "op", store.string(op) },
				      { "inputs", values(body, given->inputs()) },
				      { "outputs", values(body, given->outputs()) },
				      { "attributes", node_attributes(body, given) },
				      { "writes", schema ? Store::integer(writes) : Store::none() },
				      { "arguments", store.string(names) },
				      { "source", source(given) },
				      { "blocks", blocks } });
	}

	literal block(Body &body, jit::Block *given)
	{
		return body.blocks.index(given, [&] {
			literal nodes = each(given->nodes(),
					     [&](jit::Node *member) { return node(body, member); });

			return store.record({ { "inputs", values(body, given->inputs()) },
					      { "nodes", nodes },
					      { "outputs", values(body, given->outputs()) } });
		});
	}

	literal argument(const c10::Argument &given)
	{
		literal fallback = Store::none();

		if (given.default_value())
			fallback = store.list({ constant(*given.default_value(), "default") });
		return store.record(
			{ { "name", store.string(given.name()) }, { "default", fallback } });
	}

	/* Gives its name, which it makes up for the body of a fork. */
	std::string function(std::string name, jit::Graph &graph, const c10::FunctionSchema *schema)
	{
		Body body = { {},
			      {},
			      !graph.inputs().empty() && graph.inputs()[0]->type()->is_module() };
		literal arguments = Store::none();

		block(body, graph.block());
		if (schema)
			arguments = each(schema->arguments(),
					 [&](const c10::Argument &each) { return argument(each); });
		else
			name = c10::str(functions.size(), ".fork");
		functions.push_back(store.record({ { "name", store.string(name) },
						   { "arguments", arguments },
						   { "values", store.list(body.values.rows) },
						   { "blocks", store.list(body.blocks.rows) } }));
		for (jit::Node *constant : std::exchange(spent, {}))
			constant->removeAttribute(c10::attr::value);
		return name;
	}

	FileReader &reader;
	Store &store;
	Kept &kept;
	Table<const void *> modules;
	Table<std::string> tensors, types;
	Table<std::pair<std::shared_ptr<jit::Source>, size_t>> sources;
	std::vector<literal> functions;
	std::vector<at::Tensor> seen; /* so that no address in `tensors` is used again */
	std::vector<jit::Node *> spent;
};

/* Its tensors have a type and a shape, but no elements. */
literal outline(const IValue &value, Store &store)
{
	literal_kind kind = kind_of(value);

	if (kind == LITERAL_TENSOR)
		return store.in_file(value.toTensor(), 0);
	if (kind == LITERAL_STRING)
		return store.plain(value);
	std::vector<literal> members;

	for (const IValue &member : members_of(value))
		members.push_back(outline(member, store));
	return members.empty() ? Store::none() : store.list(std::move(members), kind);
}

/* The inputs that the tracer was given. A model opens without them. */
literal read_examples(const std::shared_ptr<FileReader> &reader, Store &store)
{
	caffe2::serialize::PyTorchStreamReader archive(reader);

	try {
		if (archive.hasRecord("traced_inputs.pkl"))
			return outline(jit::readArchiveAndTensors("traced_inputs", "", "", {}, {},
								  c10::Device(c10::kCPU), archive),
				       store);
	} catch (const std::exception &) {
	}
	return Store::none();
}

jit::Module load_module(const std::shared_ptr<FileReader> &reader)
{
	try {
		return jit::load(reader, c10::Device(c10::kCPU));
	} catch (const std::exception &error) {
		std::string message = short_message(error);

		/* The compiler goes on to quote the file's code. */
		message.erase(std::min(message.find('\n'), message.size()));
		fail("libtorch cannot load it: ",
		     message.erase(message.find_last_not_of(": ") + 1));
	}
}

literal load(const std::shared_ptr<FileReader> &reader, Store &store)
{
	jit::Module root = load_module(reader);
	Kept kept = { reader->identity(), root._ivalue()->compilation_unit(), {} };
	literal description =
		Describer(*reader, store, kept).describe(root, read_examples(reader, store));

	described = std::move(kept);
	return description;
}

} // namespace

literal serve_describe(const literal &request, Store &store)
{
	return load(std::make_shared<FileReader>(request), store);
}

literal serve_attach(const literal &request, Store &)
{
	auto reader = std::make_shared<FileReader>(request);
	Store unwanted;

	if (attached.identity == reader->identity())
		return Store::none();
	if (described.identity != reader->identity())
		load(reader, unwanted);
	attached = described;
	return Store::none();
}

TypePtr find_type(const std::string &name)
{
	TypePtr type = attached.code ? attached.code->get_type(name) : nullptr;

	return type ? type : torch::getCustomClass(name);
}

IValue find_object(const std::string &name)
{
	auto found = attached.objects.find(name);

	if (found == attached.objects.end())
		fail("the file holds no object called ", name);
	const IValue &object = found->second;
	bool is_scripted =
		object.isObject() && attached.code->get_type(*object.toObjectRef().type()->name());

	/* A run may set its attributes. */
	return is_scripted ? object.deepcopy() : object;
}

} // namespace shim
