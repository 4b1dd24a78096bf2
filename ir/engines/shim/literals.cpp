/* Literals and annotations, to and from libtorch's values and types. */
#include "ir/engines/shim/shim.h"

#include <ATen/ops/empty.h>

#include <cstring>

extern "C" {
#include "ir/graph/torch_dtypes.h"
}

namespace shim
{

const literal &field(const literal &record, const char *name)
{
	static const literal none = Store::none();

	for (uint32_t i = 0; record.kind == LITERAL_DICT && i + 1 < record.count; i += 2)
		if (record.items[i].kind == LITERAL_STRING &&
		    !strcmp(record.items[i].text.data, name))
			return record.items[i + 1];
	return none;
}

std::string text(const literal &string)
{
	bool has_text = string.kind == LITERAL_STRING || string.kind == LITERAL_DEVICE ||
			string.kind == LITERAL_OBJECT;

	return has_text ? std::string(string.text.data, string.text.size) : "";
}

c10::ArrayRef<literal> items(const literal &container)
{
	if (!literal_has_items(&container) || !container.count)
		return {};
	return { container.items, container.count };
}

static literal of_kind(literal_kind kind)
{
	literal made;

	memset(&made, 0, sizeof(made));
	made.kind = kind;
	return made;
}

literal Store::none()
{
	return of_kind(LITERAL_NONE);
}

literal Store::boolean(bool truth)
{
	literal made = of_kind(LITERAL_BOOL);

	made.integer = truth;
	return made;
}

literal Store::integer(int64_t number)
{
	literal made = of_kind(LITERAL_INT);

	made.integer = number;
	return made;
}

literal Store::real(double number)
{
	literal made = of_kind(LITERAL_FLOAT);

	made.number.real = number;
	return made;
}

literal Store::string(std::string bytes, literal_kind kind)
{
	const std::string &kept = strings.emplace_back(std::move(bytes));
	literal made = of_kind(kind);

	made.text = { kept.c_str(), kept.size() };
	return made;
}

literal Store::list(std::vector<literal> members, literal_kind kind)
{
	const std::vector<literal> &kept = lists.emplace_back(std::move(members));
	literal made = of_kind(kind);

	made.count = kept.size();
	made.items = kept.data();
	return made;
}

literal Store::record(const std::vector<std::pair<const char *, literal>> &fields)
{
	std::vector<literal> members;

	for (const auto &[name, value] : fields) {
		members.push_back(string(name));
		members.push_back(value);
	}
	return list(std::move(members), LITERAL_DICT);
}

tensor &Store::describe(const at::Tensor &value)
{
	tensor &described = tensors.emplace_back();

	described.dtype = dtype_of(value);
	if (!described.dtype)
		fail("nndb cannot hold a tensor of type ", value.toString());
	described.rank = value.dim();
	described.dims = shapes.emplace_back(value.sizes().vec()).data();
	described.count = value.numel();
	described.length = value.numel() * value.element_size();
	return described;
}

literal Store::in_memory(const at::Tensor &value)
{
	literal made = of_kind(LITERAL_TENSOR);
	tensor &described = describe(value);

	held.push_back(value.resolve_conj().resolve_neg().cpu().contiguous());
	described.storage = STORED_IN_MEMORY;
	described.data = described.count ? held.back().data_ptr() : "";
	made.tensor = &described;
	return made;
}

literal Store::in_file(const at::Tensor &value, uint64_t offset)
{
	literal made = of_kind(LITERAL_TENSOR);
	tensor &described = describe(value);

	described.storage = STORED_IN_FILE;
	described.offset = offset;
	made.tensor = &described;
	return made;
}

literal Store::plain(const IValue &value)
{
	literal made = of_kind(LITERAL_COMPLEX);

	switch (kind_of(value)) {
	case LITERAL_NONE:
		return none();
	case LITERAL_BOOL:
		return boolean(value.toBool());
	case LITERAL_INT:
		return integer(value.toInt());
	case LITERAL_FLOAT:
		return real(value.toDouble());
	case LITERAL_COMPLEX:
		made.number = { value.toComplexDouble().real(), value.toComplexDouble().imag() };
		return made;
	case LITERAL_STRING:
		return string(value.toStringRef());
	case LITERAL_DEVICE:
		return string(value.toDevice().str(), LITERAL_DEVICE);
	case LITERAL_TENSOR:
		return in_memory(value.toTensor());
	default:
		if (value.isTensor())
			return string(value.toTensor().toString(), LITERAL_OBJECT);
		return string(value.isObject() ? value.type()->annotation_str() : value.tagKind(),
			      LITERAL_OBJECT);
	}
}

dtype dtype_of(const at::Tensor &value)
{
	if (!value.defined() || value.layout() != c10::kStrided || value.is_nested() ||
	    value.is_meta())
		return DTYPE_UNKNOWN;
	for (const auto &row : torch_dtypes)
		if (row.code == static_cast<int>(value.scalar_type()))
			return row.dtype;
	return DTYPE_UNKNOWN;
}

literal_kind kind_of(const IValue &value)
{
	if (value.isTensor() && !value.toTensor().defined())
		return LITERAL_NONE;
	if (value.isTensor())
		return dtype_of(value.toTensor()) ? LITERAL_TENSOR : LITERAL_OBJECT;
	return value.isNone()            ? LITERAL_NONE
	       : value.isBool()          ? LITERAL_BOOL
	       : value.isInt()           ? LITERAL_INT
	       : value.isDouble()        ? LITERAL_FLOAT
	       : value.isComplexDouble() ? LITERAL_COMPLEX
	       : value.isString()        ? LITERAL_STRING
	       : value.isDevice()        ? LITERAL_DEVICE
	       : value.isList()          ? LITERAL_LIST
	       : value.isTuple()         ? LITERAL_TUPLE
	       : value.isGenericDict()   ? LITERAL_DICT
					 : LITERAL_OBJECT;
}

} // namespace shim
