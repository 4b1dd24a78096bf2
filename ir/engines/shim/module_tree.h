/* The modules of a file that is being saved. Only save.cpp includes this. */
#pragma once

#include "ir/engines/shim/lower.h"

#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/frontend/canonicalize_modified_loop.h>

#include <map>
#include <set>

extern "C" {
#include "ir/graph/bounds.h"
}

namespace shim
{

/* The file holds source text, in which a name must be neither a keyword nor what the text calls. */
inline bool is_reserved(const std::string &name)
{
	static const std::set<std::string> words = [] {
		std::istringstream listed(
			"CONSTANTS False None NoneType True __torch__ and annotate as assert async "
			"await bool break class continue def del elif else except finally float "
			"for "
			"from getattr global if import in inf infj int is isinstance lambda nan "
			"nanj "
			"nonlocal not ops or pass print raise range return self sorted str torch "
			"try "
			"unchecked_cast uninitialized while with yield Ellipsis");

		return std::set<std::string>(std::istream_iterator<std::string>(listed), {});
	}();

	return words.count(name);
}

inline std::string identifier(std::string name)
{
	for (char &c : name)
		if (static_cast<signed char>(c) < 0 || !isalnum(c))
			c = '_';
	if (name.empty() || isdigit(name[0]))
		return "_" + name;
	return is_reserved(name) ? name + "_" : name;
}

/* An attribute that is only read may have any name that can stand between quotes. */
inline std::string attribute_name(const std::string &name)
{
	bool is_word = true, is_quotable = !name.empty();

	for (signed char c : name) {
		is_quotable &= c >= ' ' && c <= '~' && !strchr("\"'\\.", c);
		is_word &= c > 0 && (isalnum(c) || c == '_');
	}
	/* BERT's attention has a child called self. */
	if (is_word && is_reserved(name) && name != "self")
		return identifier(name);
	return is_quotable ? name : identifier(name);
}

inline bool is_within(const std::string &path, const std::string &outer)
{
	return outer.empty() || path == outer || !path.rfind(outer + ".", 0);
}

/* Splits a.b.c into a.b and c. */
inline std::pair<std::string, std::string> split_path(const std::string &path)
{
	size_t dot = path.rfind('.');

	if (dot == path.npos || std::count(path.begin(), path.end(), '.') > MAX_SCOPE_DEPTH)
		return { "", path };
	return { path.substr(0, dot), path.substr(dot + 1) };
}

class ModuleTree
{
      public:
	/* An attribute, under the name that it got. */
	struct Slot {
		std::string owner, name;
	};

	/* The class of each module for which it is known, by its path. */
	std::map<std::string, std::string> classes;

	/* It is made if need be, with those around it. */
	jit::Module &at(const std::string &path)
	{
		if (auto found = modules.find(path); found != modules.end())
			return found->second.first;
		jit::Module module(class_name(path), code, true);
		Slot slot;

		module.register_attribute("training", c10::BoolType::get(), false);
		if (!path.empty()) {
			slot = free_slot(path, attribute_name);
			at(slot.owner).register_module(slot.name, module);
		}
		return modules.emplace(path, std::pair(module, slot)).first->second.first;
	}

	/* `role` is "parameter", "buffer", or anything else for what is in no state_dict. */
	Slot add(const std::string &path, const TypePtr &type, const IValue &value,
		 const std::string &role, bool is_set)
	{
		auto [owner, name] = split_path(path);

		if (name == "training" && value.isBool()) {
			at(owner).setattr(name, value);
			return { owner, name };
		}
		Slot slot = is_set ? free_slot(path, identifier) : free_slot(path, attribute_name);
		bool is_weight =
			value.isTensor() && type->isSubtypeOf(*c10::OptionalType::ofTensor());

		at(slot.owner)
			.register_attribute(slot.name, type, value,
					    is_weight && role == "parameter",
					    is_weight && role == "buffer");
		return slot;
	}

	/* The module at `path`, as a method of the one at `from` reaches it. */
	jit::Value *reach(jit::Graph &graph, const std::string &from, const std::string &path)
	{
		return path == from ? graph.inputs()[0]
				    : read(graph, from, modules.at(path).second);
	}

	jit::Value *read(jit::Graph &graph, const std::string &from, const Slot &slot)
	{
		return graph.insertGetAttr(reach(graph, from, slot.owner), slot.name);
	}

	/* Its name gets a number if the module has such a method already. */
	jit::Function &add_method(const std::string &path, const std::string &wish,
				  std::shared_ptr<jit::Graph> graph)
	{
		c10::ClassTypePtr type = at(path).type();
		std::string name = wish;

		for (size_t i = type->methods().size();
		     type->findMethod(name) || type->hasAttribute(name); i++)
			name = wish + std::to_string(i);
		/* Python has no loop with both a count and a condition. */
		jit::CanonicalizeModifiedLoops(graph);
		jit::Function *method = code->create_function(
			c10::QualifiedName(*type->name(), name), std::move(graph));

		type->addMethod(method);
		return *method;
	}

      private:
	c10::QualifiedName class_name(const std::string &path)
	{
		auto found = classes.find(path);
		std::istringstream parts(found != classes.end() ? found->second
					 : path.empty()         ? "Model"
								: "Submodule");
		std::string name = "__torch__";

		for (std::string part; std::getline(parts, part, '.');)
			name += "." + (part == "torch" ? part : identifier(part));
		return name;
	}

	template <typename Spell> Slot free_slot(const std::string &path, Spell spell)
	{
		auto [owner, wish] = split_path(path);
		c10::ClassTypePtr type = at(owner).type();
		std::string name = spell(wish);

		while (name == "forward" || type->hasAttribute(name) || type->findMethod(name))
			name += "_";
		return { owner, name };
	}

	std::shared_ptr<jit::CompilationUnit> code = std::make_shared<jit::CompilationUnit>();
	std::map<std::string, std::pair<jit::Module, Slot>> modules;
};

} // namespace shim
