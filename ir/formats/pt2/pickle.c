/*
 * Follows a pickle's stack machine as far as tensors need it. A global is a LITERAL_OBJECT, a
 * tensor is the arguments that would rebuild it as a LITERAL_LIST, and any other object is None.
 */
#include "ir/formats/pt2/pickle.h"

struct machine {
	const uint8_t *at, *end;
	struct arena *arena;
	GArray *stack, *memo; /* struct literal */
	GArray *marks;        /* guint: depths of the stack */
	GHashTable *tensors;
	bool stopped;
};

static const uint8_t *take(struct machine *machine, uint64_t size)
{
	machine->stopped |= size > (uint64_t)(machine->end - machine->at);
	return machine->stopped ? NULL : (machine->at += size) - size;
}

static uint64_t take_unsigned(struct machine *machine, size_t size)
{
	const uint8_t *bytes = take(machine, size);
	uint64_t number = 0;

	if (bytes)
		memcpy(&number, bytes, MIN(size, sizeof(number)));
	return number;
}

static struct literal take_text(struct machine *machine, uint64_t size)
{
	const uint8_t *bytes = take(machine, size);

	return bytes ? literal_bytes(arena_copy(machine->arena, bytes, size), size)
		     : literal_none();
}

static struct literal take_line(struct machine *machine)
{
	const uint8_t *end = memchr(machine->at, '\n', machine->end - machine->at);
	struct literal line = take_text(machine, end ? (uint64_t)(end - machine->at) : UINT64_MAX);

	take(machine, 1);
	return line;
}

/* Only one that is not negative, and fits, matters to us. */
static struct literal take_long(struct machine *machine)
{
	size_t size = take_unsigned(machine, 1);
	uint64_t number = take_unsigned(machine, size);

	return size > 8 || (size && number >> (8 * size - 1)) ? literal_none()
							      : literal_int((int64_t)number);
}

static void push(struct machine *machine, struct literal literal)
{
	g_array_append_val(machine->stack, literal);
}

/* The topmost items as a tuple. */
static struct literal pop_items(struct machine *machine, guint count)
{
	GArray *stack = machine->stack;

	machine->stopped |= count > stack->len;
	if (machine->stopped || !count)
		return literal_items(LITERAL_TUPLE, NULL, 0);
	const struct literal *items = arena_copy(
		machine->arena, &g_array_index(stack, struct literal, stack->len - count),
		count * sizeof(struct literal));

	g_array_set_size(stack, stack->len - count);
	return literal_items(LITERAL_TUPLE, items, count);
}

static struct literal item_at(struct literal tuple, uint32_t index)
{
	return literal_has_items(&tuple) && index < tuple.count ? tuple.items[index]
								: literal_none();
}

static struct literal pop(struct machine *machine)
{
	return item_at(pop_items(machine, 1), 0);
}

static struct literal pop_to_mark(struct machine *machine)
{
	GArray *marks = machine->marks;
	guint depth = marks->len ? g_array_index(marks, guint, marks->len - 1) : G_MAXUINT;

	machine->stopped |= depth > machine->stack->len;
	if (marks->len)
		g_array_set_size(marks, marks->len - 1);
	return pop_items(machine, machine->stack->len - depth);
}

/* Python numbers what it remembers in order. */
static void remember(struct machine *machine, uint64_t index)
{
	struct literal top = pop(machine);

	push(machine, top);
	machine->stopped |= index != machine->memo->len;
	g_array_append_val(machine->memo, top);
}

static void recall(struct machine *machine, uint64_t index)
{
	machine->stopped |= index >= machine->memo->len;
	if (!machine->stopped)
		push(machine, g_array_index(machine->memo, struct literal, index));
}

static void push_global(struct machine *machine, struct literal module, struct literal name)
{
	bool is_ours = name.kind == LITERAL_STRING &&
		       !strcmp(literal_as_string(&module, ""), "torch._utils");

	name.kind = is_ours ? LITERAL_OBJECT : LITERAL_NONE;
	push(machine, name);
}

static struct literal call(struct literal function, struct literal arguments)
{
	const char *name = function.kind == LITERAL_OBJECT ? function.text.data : "";

	if (g_str_has_prefix(name, "_rebuild_parameter"))
		return item_at(arguments, 0);
	if (!g_str_has_prefix(name, "_rebuild_tensor_v") || arguments.kind != LITERAL_TUPLE)
		return literal_none();
	arguments.kind = LITERAL_LIST;
	return arguments;
}

/* A storage is ("storage", class, key, device, size). Only the outermost dict counts. */
static void set_items(struct machine *machine, struct literal items)
{
	for (uint32_t i = 0; machine->stack->len == 1 && i + 1 < items.count; i += 2) {
		struct literal arguments = items.items[i + 1];
		struct literal storage = item_at(item_at(arguments, 0), 2);
		const char *key = literal_as_string(&items.items[i], NULL);
		struct pickled_tensor tensor = { literal_as_string(&storage, NULL),
						 item_at(arguments, 1), item_at(arguments, 2),
						 item_at(arguments, 3) };

		if (key && arguments.kind == LITERAL_LIST && tensor.storage)
			g_hash_table_insert(machine->tensors, (char *)key,
					    arena_copy(machine->arena, &tensor, sizeof(tensor)));
	}
}

/* The codes are those of Python's pickletools. */
enum opcode {
	MARK = '(',
	EMPTY_TUPLE = ')',
	BINBYTES = 'B',
	SHORT_BINBYTES = 'C',
	BINFLOAT = 'G',
	BININT = 'J',
	BININT1 = 'K',
	BININT2 = 'M',
	NONE = 'N',
	BINPERSID = 'Q',
	REDUCE = 'R',
	BINUNICODE = 'X',
	EMPTY_LIST = ']',
	APPEND = 'a',
	BUILD = 'b',
	GLOBAL = 'c',
	APPENDS = 'e',
	BINGET = 'h',
	LONG_BINGET = 'j',
	BINPUT = 'q',
	LONG_BINPUT = 'r',
	SETITEM = 's',
	TUPLE = 't',
	SETITEMS = 'u',
	EMPTY_DICT = '}',
	PROTO = 0x80,
	NEWOBJ = 0x81,
	TUPLE1 = 0x85,
	TUPLE2 = 0x86,
	TUPLE3 = 0x87,
	NEWTRUE = 0x88,
	NEWFALSE = 0x89,
	LONG1 = 0x8a,
	SHORT_BINUNICODE = 0x8c,
	EMPTY_SET = 0x8f,
	ADDITEMS = 0x90,
	STACK_GLOBAL = 0x93,
	MEMOIZE = 0x94,
	FRAME = 0x95,
};

/* False unless the opcode makes a value from the bytes that follow it. */
static bool take_value(struct machine *machine, enum opcode code, struct literal *value)
{
	*value = literal_none();
	if (code == BININT)
		*value = literal_int((int32_t)take_unsigned(machine, 4));
	else if (code == BININT1 || code == BININT2)
		*value = literal_int((int64_t)take_unsigned(machine, code == BININT1 ? 1 : 2));
	else if (code == LONG1)
		*value = take_long(machine);
	else if (code == BINUNICODE || code == BINBYTES)
		*value = take_text(machine, take_unsigned(machine, 4));
	else if (code == SHORT_BINUNICODE || code == SHORT_BINBYTES)
		*value = take_text(machine, take_unsigned(machine, 1));
	else if (code == BINFLOAT)
		take(machine, sizeof(double));
	else
		return code == NONE || code == NEWTRUE || code == NEWFALSE || code == EMPTY_LIST ||
		       code == EMPTY_DICT || code == EMPTY_SET;
	return true;
}

static void step(struct machine *machine, enum opcode code)
{
	struct literal first;

	switch (code) {
	case PROTO:
	case FRAME:
		take(machine, code == PROTO ? 1 : 8);
		break;
	case MARK:
		g_array_append_val(machine->marks, machine->stack->len);
		break;
	case EMPTY_TUPLE:
	case TUPLE1:
	case TUPLE2:
	case TUPLE3:
		push(machine, pop_items(machine, code == EMPTY_TUPLE ? 0 : code - TUPLE1 + 1));
		break;
	case TUPLE:
		push(machine, pop_to_mark(machine));
		break;
	case BINPUT:
	case LONG_BINPUT:
		remember(machine, take_unsigned(machine, code == BINPUT ? 1 : 4));
		break;
	case MEMOIZE:
		remember(machine, machine->memo->len);
		break;
	case BINGET:
	case LONG_BINGET:
		recall(machine, take_unsigned(machine, code == BINGET ? 1 : 4));
		break;
	case GLOBAL:
		first = take_line(machine);
		push_global(machine, first, take_line(machine));
		break;
	case STACK_GLOBAL:
		first = pop_items(machine, 2);
		push_global(machine, item_at(first, 0), item_at(first, 1));
		break;
	case REDUCE:
	case NEWOBJ:
		first = pop_items(machine, 2);
		push(machine, call(item_at(first, 0), item_at(first, 1)));
		break;
	case SETITEM:
	case SETITEMS:
		set_items(machine, code == SETITEM ? pop_items(machine, 2) : pop_to_mark(machine));
		break;
	case APPEND:
	case BUILD:
		pop(machine);
		break;
	case APPENDS:
	case ADDITEMS:
		pop_to_mark(machine);
		break;
	case BINPERSID:
		break;
	default:
		if (take_value(machine, code, &first))
			push(machine, first);
		else
			machine->stopped = true;
	}
}

GHashTable *unpickle_tensors(GBytes *pickle, struct arena *arena)
{
	g_autoptr(GArray) stack = g_array_new(false, false, sizeof(struct literal));
	g_autoptr(GArray) memo = g_array_new(false, false, sizeof(struct literal));
	g_autoptr(GArray) marks = g_array_new(false, false, sizeof(guint));
	gsize size;
	const uint8_t *bytes = g_bytes_get_data(pickle, &size);
	struct machine machine = { bytes,
				   bytes + size,
				   arena,
				   stack,
				   memo,
				   marks,
				   g_hash_table_new(g_str_hash, g_str_equal) };

	while (!machine.stopped)
		step(&machine, take_unsigned(&machine, 1));
	return machine.tensors;
}
