#include "passes/why/part.h"

#include "ir/shapes/fact_table.h"

enum {
	MAX_MEMBERS_TRACED = 64
};

static int count_axes(const struct fact *fact)
{
	const struct fact *tensor = fact->member ? fact->member : fact;

	return MAX(tensor->shape.count, 0);
}

static int count_elements(const struct fact *fact)
{
	if (fact->contents)
		return fact->n_contents;
	if (!dims_all_const(fact->shape))
		return 0;
	dim_t count = dims_product(fact->shape);

	return count >= 0 && count <= max_contents(fact->dtype) ? (int)count : 0;
}

static int count_members(const struct fact *fact)
{
	return fact->members && fact->length <= MAX_MEMBERS_TRACED ? (int)fact->length : 0;
}

static bool is_container(const struct fact *fact)
{
	return fact->kind != TYPE_TENSOR && fact->kind != TYPE_UNKNOWN;
}

/* After the axes come a tensor's elements and extremes, or a container's length and members. */
int part_count(const struct fact *fact)
{
	int axes = count_axes(fact);

	if (is_container(fact))
		return FIRST_AXIS_PART + axes + 1 + count_members(fact) * axes;
	return FIRST_AXIS_PART + axes + count_elements(fact) + (fact->extremes ? 2 : 0);
}

struct part part_at(const struct fact *fact, int number)
{
	int axes = count_axes(fact), member = is_container(fact) ? EVERY_MEMBER : NO_MEMBER;

	if (number < FIRST_AXIS_PART)
		return (struct part){ number == DTYPE_PART ? PART_DTYPE : PART_RANK, 0, member };
	number -= FIRST_AXIS_PART;
	if (number < axes)
		return (struct part){ PART_AXIS, number, member };
	number -= axes;
	if (is_container(fact) && number && axes)
		return (struct part){ PART_AXIS, (number - 1) % axes, (number - 1) / axes };
	if (is_container(fact))
		return (struct part){ PART_LENGTH, 0, NO_MEMBER };
	int elements = count_elements(fact);

	return number < elements ? (struct part){ PART_ELEMENT, number, NO_MEMBER }
				 : (struct part){ PART_EXTREME, number - elements, NO_MEMBER };
}

int part_number(const struct fact *fact, struct part part)
{
	if (part.kind <= PART_RANK)
		return part.kind == PART_DTYPE ? DTYPE_PART : RANK_PART;
	for (int number = FIRST_AXIS_PART, count = part_count(fact); number < count; number++) {
		struct part own = part_at(fact, number);

		if (own.kind == part.kind && own.index == part.index && own.member == part.member)
			return number;
	}
	return -1;
}

static const struct fact *member_of(const struct fact *fact, int member)
{
	if (member == NO_MEMBER)
		return fact;
	if (member >= 0 && fact->members && member < fact->length)
		return fact->members[member];
	return fact->member ? fact->member : &fact_unknown;
}

struct element part_get(const struct fact *fact, struct part part)
{
	dim_t dim = DIM_UNKNOWN;

	fact = member_of(fact, part.member);
	if (part.kind == PART_ELEMENT && part.index < fact->n_contents)
		return fact->contents[part.index];
	if (part.kind == PART_DTYPE && fact->dtype)
		dim = fact->dtype;
	else if (part.kind == PART_RANK && dims_known(fact->shape))
		dim = fact->shape.count;
	else if (part.kind == PART_AXIS && part.index < fact->shape.count)
		dim = fact->shape.at[part.index];
	else if (part.kind == PART_EXTREME && fact->extremes)
		dim = part.index ? fact->extremes->greatest : fact->extremes->least;
	else if (part.kind == PART_LENGTH && is_container(fact))
		dim = fact->length;
	return element_of_dim(dim);
}

static void set_member(struct arena *arena, struct fact *fact, struct part part,
		       struct element element)
{
	struct part within = { part.kind, part.index, NO_MEMBER };

	if (part.member == EVERY_MEMBER || !fact->members) {
		fact->member = part_set(arena, member_of(fact, EVERY_MEMBER), within, element);
		return;
	}
	const struct fact **members =
		arena_copy(arena, fact->members, fact->length * sizeof(*members));

	members[part.member] = part_set(arena, members[part.member], within, element);
	fact->members = members;
}

static void set_element(struct arena *arena, struct fact *fact, int index, struct element element)
{
	int count = count_elements(fact);

	if (index >= count)
		return;
	struct element *contents = arena_new(arena, struct element, count);

	for (int i = 0; i < count; i++)
		contents[i] = fact->contents ? fact->contents[i] : element_of_dim(DIM_UNKNOWN);
	contents[index] = element;
	fact->contents = contents;
	fact->n_contents = count;
}

const struct fact *part_set(struct arena *arena, const struct fact *fact, struct part part,
			    struct element element)
{
	struct fact *copy = arena_copy(arena, fact, sizeof(*fact));

	if (part.member != NO_MEMBER) {
		set_member(arena, copy, part, element);
	} else if (part.kind == PART_DTYPE) {
		*copy = fact_tensor((enum dtype)element.dim, fact->shape);
	} else if (part.kind == PART_AXIS && part.index < fact->shape.count) {
		dim_t *sizes = arena_copy(arena, fact->shape.at, fact->shape.count * sizeof(dim_t));

		sizes[part.index] = element.dim;
		copy->shape.at = sizes;
		copy->contents = NULL;
		copy->n_contents = 0;
	} else if (part.kind == PART_ELEMENT) {
		set_element(arena, copy, part.index, element);
	} else if (part.kind == PART_EXTREME) {
		struct extremes *extremes = arena_copy(arena, fact->extremes, sizeof(*extremes));

		*(part.index ? &extremes->greatest : &extremes->least) = element.dim;
		copy->extremes = extremes;
	} else if (part.kind == PART_LENGTH) {
		copy->length = element.dim;
		copy->members = NULL;
	}
	return copy;
}

bool elements_same(struct element a, struct element b)
{
	if (a.divisor && b.divisor)
		return a.divisor == b.divisor && dim_same(a.dim, b.dim);
	if (!element_is_const(a) || !element_is_const(b))
		return false;
	return element_to_real(a) == element_to_real(b);
}
