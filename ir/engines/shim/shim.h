/*
 * What the parts of the libtorch shim share. They report a failure by throwing, and entry.cpp
 * catches it. Only what every libtorch 2.x has is used, in C++17.
 */
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>
#include <ATen/core/jit_type.h>

#include <deque>
#include <string>
#include <vector>

extern "C" {
#include "ir/engines/engine_api.h"
}

namespace shim
{

using c10::IValue;
using c10::TypePtr;
using Stack = std::vector<IValue>;

/* Its text goes to the user as it is. */
struct Failure : std::runtime_error {
	using std::runtime_error::runtime_error;
};

template <typename... Parts> [[noreturn]] void fail(const Parts &...parts)
{
	throw Failure(c10::str(parts...));
}

/* The cause alone, without the backtraces that libtorch adds. */
std::string short_message(const std::exception &error);

/* What `start` was given. */
extern const engine_host *host;
extern c10::Device device;

/* Reading literals. A field that is absent is None, and None has no text and no items. */

const literal &field(const literal &record, const char *name);
std::string text(const literal &string);
c10::ArrayRef<literal> items(const literal &container);

/* Owns what the literals of an answer point to. */
class Store
{
      public:
	static literal none();
	static literal boolean(bool truth);
	static literal integer(int64_t number);
	static literal real(double number);
	/* A string, a device or an object's name. */
	literal string(std::string bytes, literal_kind kind = LITERAL_STRING);
	/* A list, a tuple or a dict. */
	literal list(std::vector<literal> members, literal_kind kind = LITERAL_LIST);
	literal record(const std::vector<std::pair<const char *, literal>> &fields);
	/* Packed, in the host's memory, and uncopied if it is so already. */
	literal in_memory(const at::Tensor &value);
	/* Packed elements at this offset of the file that the request named. */
	literal in_file(const at::Tensor &value, uint64_t offset);
	/* Any value that has no items, or an object named by its type if no literal can hold it. */
	literal plain(const IValue &value);

      private:
	tensor &describe(const at::Tensor &value);

	std::deque<std::string> strings;
	std::deque<std::vector<literal>> lists;
	std::deque<std::vector<int64_t>> shapes;
	std::deque<tensor> tensors;
	std::vector<at::Tensor> held;
};

/* DTYPE_UNKNOWN unless it is a plain tensor whose elements a literal can hold. */
dtype dtype_of(const at::Tensor &value);
/* LITERAL_OBJECT for what no other kind describes. */
literal_kind kind_of(const IValue &value);

/* The type for an annotation such as "List[Tensor]", as annotation_str spells it. */
TypePtr parse_type(const std::string &annotation);
/*
 * A new value, with its tensors on `place`. Without a type, it goes by the literal. A LITERAL_INPUT
 * stands for one of the `inputs`.
 */
IValue make_value(const literal &source, const TypePtr &type, c10::Device place,
		  c10::ArrayRef<IValue> inputs = {});
/* The type that a container's item has; null where only the item itself can tell. */
TypePtr item_type(const TypePtr &container, size_t index);
/* The member of an optional or a union that the literal is of; any other type as it is. */
TypePtr narrow_type(const TypePtr &type, const literal &source);

/* One node, ready to be run. */
struct Kernel {
	virtual ~Kernel() = default;
	/* Replaces the inputs with the outputs. */
	virtual void run(Stack &stack) = 0;
};

/* For what torch_node_code describes. */
std::unique_ptr<Kernel> make_kernel(const literal &code, const Stack &inputs);
/* Puts the attributes of modules back to what the file holds. */
void forget_state();
bool device_is_present(c10::Device wanted);

/* Writes the graph that ir/formats/torchscript/write.c describes. */
literal serve_save(const literal &request, Store &store);

/* load.cpp keeps the TorchScript file that one of these two has loaded. Both take `file`. */

literal serve_describe(const literal &request, Store &store);
literal serve_attach(const literal &request, Store &store);
/* A class, named tuple or enum of that file, by its qualified name; null if it has none. */
TypePtr find_type(const std::string &name);
/* What a LITERAL_OBJECT names. It fails if the file has no such thing. */
IValue find_object(const std::string &name);

} // namespace shim
