/* Literals and annotations, to and from libtorch's values and types. */
#include "ir/engines/shim/shim.h"

#include <ATen/ops/empty.h>

#include <cstring>

extern "C" {
#include "ir/graph/bounds.h"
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

static TypePtr named_type(const std::string &name)
{
	static const std::pair<const char *, TypePtr> simple[] = {
		{ "Any", c10::AnyType::get() },
		{ "Device", c10::DeviceObjType::get() },
		{ "Generator", c10::GeneratorType::get() },
		{ "NoneType", c10::NoneType::get() },
		{ "QScheme", c10::QSchemeType::get() },
		{ "Scalar", c10::NumberType::get() },
		{ "Storage", c10::StorageType::get() },
		{ "Stream", c10::StreamObjType::get() },
		{ "Tensor", c10::TensorType::get() },
		{ "bool", c10::BoolType::get() },
		{ "complex", c10::ComplexType::get() },
		{ "float", c10::FloatType::get() },
		{ "int", c10::IntType::get() },
		{ "list", c10::AnyListType::get() },
		{ "number", c10::NumberType::get() },
		{ "str", c10::StringType::get() },
		{ "tuple", c10::AnyTupleType::get() },
	};

	for (const auto &[spelling, type] : simple)
		if (name == spelling)
			return type;
	TypePtr type = find_type(name);

	if (!type)
		fail("libtorch does not know the type ", name);
	return type;
}

static TypePtr generic_type(const std::string &name, std::vector<TypePtr> parts)
{
	if (name == "Tuple")
		return c10::TupleType::create(std::move(parts));
	if (name == "Union" && parts.size() > 1)
		return c10::UnionType::create(std::move(parts));
	if (name == "Dict" && parts.size() == 2)
		return c10::DictType::create(parts[0], parts[1]);
	if (name == "List" && parts.size() == 1)
		return c10::ListType::create(parts[0]);
	if (name == "Optional" && parts.size() == 1)
		return c10::OptionalType::create(parts[0]);
	if (name == "Future" && parts.size() == 1)
		return c10::FutureType::create(parts[0]);
	fail("libtorch does not know the type ", name, "[...]");
}

/* Reads from `at` on, and leaves it behind what it has read. */
static TypePtr parse_type_at(const char *&at, int depth)
{
	std::string name(at, strcspn(at, "[], "));
	std::vector<TypePtr> parts;

	at += name.size();
	if (*at != '[')
		return named_type(name);
	if (depth > MAX_NESTING)
		fail("a type is nested too deeply");
	/* The empty tuple is Tuple[()]. */
	for (at += 1 + strspn(at + 1, "()"); *at != ']'; at += strspn(at, ", "))
		parts.push_back(parse_type_at(at, depth + 1));
	at++;
	return generic_type(name, std::move(parts));
}

TypePtr parse_type(const std::string &annotation)
{
	const char *at = annotation.c_str();

	return parse_type_at(at, 0);
}

TypePtr item_type(const TypePtr &container, size_t index)
{
	auto parts = container ? container->containedTypes() : c10::ArrayRef<TypePtr>();

	return parts.empty() ? nullptr : parts[index % parts.size()];
}

static bool is_of_kind(const c10::Type &type, literal_kind kind)
{
	return (kind == LITERAL_LIST && type.kind() == c10::TypeKind::ListType) ||
	       (kind == LITERAL_TUPLE && type.kind() == c10::TypeKind::TupleType) ||
	       (kind == LITERAL_DICT && type.kind() == c10::TypeKind::DictType);
}

TypePtr narrow_type(const TypePtr &type, const literal &source)
{
	if (!type || type->kind() == c10::TypeKind::AnyType)
		return nullptr;
	if (type->kind() == c10::TypeKind::OptionalType && source.kind != LITERAL_NONE)
		return narrow_type(item_type(type, 0), source);
	if (type->kind() != c10::TypeKind::UnionType)
		return type;
	for (const TypePtr &member : type->containedTypes())
		if (is_of_kind(*member, source.kind))
			return member;
	return nullptr;
}

static at::Tensor make_tensor(const tensor &source)
{
	for (const auto &row : torch_dtypes) {
		if (row.dtype != source.dtype ||
		    row.code >= static_cast<int>(c10::ScalarType::Undefined))
			continue;
		at::Tensor made = at::empty(c10::IntArrayRef(source.dims, source.rank),
					    static_cast<c10::ScalarType>(row.code));
		const char *error =
			made.numel() ? host->read_tensor(&source, made.data_ptr()) : nullptr;

		if (error)
			fail(error);
		return made;
	}
	fail("this libtorch has no such element type");
}

static bool is_number(const TypePtr &type)
{
	return type && (type->isSubtypeOf(*c10::NumberType::get()) ||
			type->kind() == c10::TypeKind::BoolType);
}

static IValue make_number(const c10::Scalar &number, const TypePtr &type)
{
	switch (type ? type->kind() : c10::TypeKind::AnyType) {
	case c10::TypeKind::BoolType:
		return number.toBool();
	case c10::TypeKind::IntType:
		return number.isFloatingPoint() ? IValue(number) : number.toLong();
	case c10::TypeKind::FloatType:
		return number.toDouble();
	default:
		return number;
	}
}

/* The graph takes a number for a tensor of rank 0, and a list of them for one of rank 1. */
static IValue make_from_tensor(const at::Tensor &source, const TypePtr &type, c10::Device place)
{
	TypePtr element = item_type(type, 0);

	if (is_number(type))
		return make_number(source.item(), type);
	if (!is_number(element) || !is_of_kind(*type, LITERAL_LIST) || source.dim() != 1)
		return source.to(place);
	c10::impl::GenericList list(element);

	for (int64_t i = 0; i < source.numel(); i++)
		list.push_back(make_number(source[i].item(), element));
	return list;
}

/* That of every `step`th value from `first` on. */
static TypePtr common_type(const Stack &values, size_t first, size_t step, TypePtr fallback)
{
	TypePtr common;

	for (size_t i = first; i < values.size(); i += step) {
		TypePtr type = c10::unshapedType(values[i].type());

		common =
			common ? c10::unifyTypes(common, type).value_or(c10::AnyType::get()) : type;
	}
	return common ? common : fallback;
}

static IValue make_container(literal_kind kind, Stack members, const TypePtr &type)
{
	TypePtr tensor = c10::TensorType::get();

	if (kind == LITERAL_TUPLE && type && type->expect<c10::TupleType>()->name())
		return c10::ivalue::Tuple::createNamed(std::move(members),
						       type->expect<c10::TupleType>());
	if (kind == LITERAL_TUPLE)
		return c10::ivalue::Tuple::create(std::move(members));
	if (kind == LITERAL_LIST) {
		c10::impl::GenericList list(type ? item_type(type, 0)
						 : common_type(members, 0, 1, tensor));

		for (IValue &member : members)
			list.push_back(std::move(member));
		return list;
	}
	c10::impl::GenericDict dict(type ? item_type(type, 0)
					 : common_type(members, 0, 2, c10::StringType::get()),
				    type ? item_type(type, 1) : common_type(members, 1, 2, tensor));

	for (size_t i = 0; i + 1 < members.size(); i += 2)
		dict.insert_or_assign(members[i], members[i + 1]);
	return dict;
}

static IValue make_items(const literal &source, TypePtr type, c10::Device place,
			 c10::ArrayRef<IValue> inputs)
{
	literal_kind kind = source.kind;
	Stack members;

	if (type && kind != LITERAL_DICT)
		kind = is_of_kind(*type, LITERAL_TUPLE) ? LITERAL_TUPLE : LITERAL_LIST;
	if (type && !is_of_kind(*type, kind))
		type = nullptr;
	for (const literal &item : items(source))
		members.push_back(make_value(item, item_type(type, members.size()), place, inputs));
	return make_container(kind, std::move(members), type);
}

IValue make_value(const literal &source, const TypePtr &given, c10::Device place,
		  c10::ArrayRef<IValue> inputs)
{
	TypePtr type = narrow_type(given, source);

	switch (source.kind) {
	case LITERAL_NONE:
		return {};
	case LITERAL_BOOL:
		return make_number(source.integer != 0, type);
	case LITERAL_INT:
		return make_number(source.integer, type);
	case LITERAL_FLOAT:
		return make_number(source.number.real, type);
	case LITERAL_COMPLEX:
		return c10::complex<double>(source.number.real, source.number.imaginary);
	case LITERAL_STRING:
		if (!type || type->kind() != c10::TypeKind::DeviceObjType)
			return text(source);
		[[fallthrough]];
	case LITERAL_DEVICE:
		return c10::Device(text(source));
	case LITERAL_TENSOR:
		return make_from_tensor(make_tensor(*source.tensor), type, place);
	case LITERAL_INPUT:
		if (static_cast<uint64_t>(source.integer) >= inputs.size())
			fail("an argument stands for an input that the node does not have");
		return inputs[source.integer];
	case LITERAL_OBJECT:
		return find_object(text(source));
	default:
		return make_items(source, type, place, inputs);
	}
}

} // namespace shim
