#include "ir/engines/program.h"

#include "ir/engines/packing.h"

struct slot {
	const struct value *value;
	uint32_t depth; /* how many regions lie around its life */
	uint32_t last;  /* the instruction after which it is emptied */
	bool is_constant, is_pinned;
};

struct region {
	GArray *outer_slots; /* that it uses, and that live just outside it */
	GArray *held;        /* until the end of a round */
	bool is_loop;
};

struct assembler {
	struct program *program;
	uint32_t n_values;
	bool holds_rounds;
	GArray *slots, *regions;
	GHashTable *kernels; /* GBytes -> 1 + its number */
	bool spends_constants;
};

#define SLOT(assembler, index) (&g_array_index((assembler)->slots, struct slot, index))
#define REGION(assembler, index) (&g_array_index((assembler)->regions, struct region, index))

static GArray *numbers_new(void)
{
	return g_array_new(false, false, sizeof(uint32_t));
}

void program_free(struct program *program)
{
	g_array_unref(program->code);
	g_array_unref(program->origins);
	g_array_unref(program->operands);
	g_ptr_array_unref(program->constants);
	g_ptr_array_unref(program->kernels);
	g_ptr_array_unref(program->values);
	g_free(program->slots);
	g_free(program);
}

static void region_clear(void *data)
{
	struct region *region = data;

	g_array_unref(region->outer_slots);
	g_array_unref(region->held);
}

struct assembler *assembler_new(const struct graph *graph, bool holds_rounds)
{
	struct program program = {
		g_array_new(false, false, sizeof(struct instruction)),
		g_array_new(false, false, sizeof(struct origin)),
		numbers_new(),
		g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
		g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
		g_ptr_array_new(),
		g_new(uint32_t, graph->values->len + 1),
	};
	struct assembler assembler = {
		g_memdup2(&program, sizeof(program)),
		graph->values->len,
		holds_rounds,
		g_array_new(false, false, sizeof(struct slot)),
		g_array_new(false, false, sizeof(struct region)),
		g_hash_table_new(g_bytes_hash, g_bytes_equal),
	};

	memset(program.slots, 0xff, graph->values->len * sizeof(uint32_t));
	g_array_set_clear_func(assembler.regions, region_clear);
	return g_memdup2(&assembler, sizeof(assembler));
}

void assembler_free(struct assembler *assembler)
{
	g_hash_table_unref(assembler->kernels);
	g_array_unref(assembler->regions);
	g_array_unref(assembler->slots);
	g_clear_pointer(&assembler->program, program_free);
	g_free(assembler);
}

/* The depth inside the innermost loop; 0 if there is none. */
static uint32_t loop_depth(const struct assembler *assembler)
{
	uint32_t depth = assembler->regions->len;

	while (depth && !REGION(assembler, depth - 1)->is_loop)
		depth--;
	return depth;
}

bool assembler_in_loop(const struct assembler *assembler)
{
	return loop_depth(assembler);
}

uint32_t assembler_slot(struct assembler *assembler, const struct value *value)
{
	struct slot slot = { value, assembler->regions->len, NO_SLOT };
	uint32_t index = assembler->slots->len;

	if (assembler->holds_rounds && loop_depth(assembler)) {
		slot.depth = loop_depth(assembler);
		g_array_append_val(REGION(assembler, slot.depth - 1)->held, index);
	}
	g_array_append_val(assembler->slots, slot);
	if (value)
		assembler->program->slots[value->id] = index;
	return index;
}

void assembler_spend_constants(struct assembler *assembler)
{
	assembler->spends_constants = true;
}

void assembler_pin(struct assembler *assembler, uint32_t slot)
{
	SLOT(assembler, slot)->is_pinned = true;
}

void assembler_unpin(struct assembler *assembler, uint32_t slot)
{
	SLOT(assembler, slot)->is_pinned = false;
	SLOT(assembler, slot)->depth = assembler->regions->len;
}

uint32_t assembler_find(const struct assembler *assembler, const struct value *value)
{
	return assembler->program->slots[value->id];
}

uint32_t assembler_constant(struct assembler *assembler, struct literal constant,
			    const struct value *value, GError **err)
{
	/* Two weights with equal bytes must stay two objects if one can be written in place. */
	GBytes *packed = literal_to_bytes(
		&(struct literal){
			LITERAL_TUPLE, 2,
			.items = (struct literal[]){ constant,
						     literal_int(value ? value->id : -1) } },
		err);

	if (!packed)
		return NO_SLOT;
	uint32_t slot = assembler_slot(assembler, value);

	g_ptr_array_add(assembler->program->constants, packed);
	SLOT(assembler, slot)->is_constant = true;
	SLOT(assembler, slot)->is_pinned = !assembler->spends_constants;
	SLOT(assembler, slot)->depth = 0;
	return slot;
}

uint32_t assembler_kernel(struct assembler *assembler, const struct literal *code, GError **err)
{
	g_autoptr(GBytes) packed = literal_to_bytes(code, err);
	GPtrArray *kernels = assembler->program->kernels;

	if (!packed)
		return NO_SLOT;
	if (!g_hash_table_contains(assembler->kernels, packed)) {
		g_ptr_array_add(kernels, g_bytes_ref(packed));
		g_hash_table_insert(assembler->kernels, packed, GUINT_TO_POINTER(kernels->len));
	}
	return GPOINTER_TO_UINT(g_hash_table_lookup(assembler->kernels, packed)) - 1;
}

/* By the latest instruction. */
static void note_uses(struct assembler *assembler, struct slots slots)
{
	for (uint32_t i = 0; i < slots.count; i++) {
		struct slot *slot = slots.at[i] == NO_SLOT ? NULL : SLOT(assembler, slots.at[i]);

		if (!slot || slot->is_pinned)
			continue;
		if (slot->depth < assembler->regions->len)
			g_array_append_val(REGION(assembler, slot->depth)->outer_slots,
					   slots.at[i]);
		else
			slot->last = assembler->program->code->len - 1;
	}
}

uint32_t assembler_emit(struct assembler *assembler, struct order order)
{
	struct program *program = assembler->program;
	struct instruction instruction = { order.opcode,       order.flags,
					   order.argument,     program->operands->len,
					   order.inputs.count, order.outputs.count };

	g_array_append_val(program->code, instruction);
	g_array_append_val(program->origins, order.origin);
	g_array_append_vals(program->operands, order.inputs.at, order.inputs.count);
	g_array_append_vals(program->operands, order.outputs.at, order.outputs.count);
	note_uses(assembler, order.inputs);
	note_uses(assembler, order.outputs);
	program->n_nodes += order.flags & STARTS_NODE ? order.origin.count : 0;
	return program->code->len - 1;
}

void assembler_land(struct assembler *assembler, uint32_t jump)
{
	GArray *code = assembler->program->code;

	g_array_index(code, struct instruction, jump).argument = code->len;
}

void assembler_open(struct assembler *assembler, bool is_loop)
{
	struct region region = { numbers_new(), numbers_new(), is_loop };

	g_array_append_val(assembler->regions, region);
}

static void use_in_passing(struct assembler *assembler, const GArray *slots)
{
	assembler_emit(assembler, (struct order){ DO_NOTHING });
	note_uses(assembler, (struct slots){ slots->len, (const uint32_t *)slots->data });
}

void assembler_end_round(struct assembler *assembler)
{
	use_in_passing(assembler, REGION(assembler, assembler->regions->len - 1)->held);
}

void assembler_close(struct assembler *assembler)
{
	g_autoptr(GArray) used =
		g_array_ref(REGION(assembler, assembler->regions->len - 1)->outer_slots);

	g_array_set_size(assembler->regions, assembler->regions->len - 1);
	use_in_passing(assembler, used);
}

/* The machine wants the constants first, and the inputs next. */
static uint32_t *number_slots(struct assembler *assembler)
{
	struct program *program = assembler->program;
	uint32_t *numbers = g_new(uint32_t, assembler->slots->len + 1), n_constants = 0,
		 n_others = program->constants->len;

	g_ptr_array_set_size(program->values, (gint)assembler->slots->len);
	for (guint i = 0; i < assembler->slots->len; i++) {
		numbers[i] = SLOT(assembler, i)->is_constant ? n_constants++ : n_others++;
		program->values->pdata[numbers[i]] = (void *)SLOT(assembler, i)->value;
	}
	for (uint32_t id = 0; id < assembler->n_values; id++)
		if (program->slots[id] != NO_SLOT)
			program->slots[id] = numbers[program->slots[id]];
	return numbers;
}

static bool is_emptied(const struct slot *slot)
{
	return !slot->is_pinned && slot->last != NO_SLOT;
}

struct program *assembler_finish(struct assembler *assembler)
{
	struct program *program = assembler->program;
	struct instruction *code = (struct instruction *)program->code->data;
	g_autofree uint32_t *numbers = number_slots(assembler);
	g_autoptr(GArray) old = g_steal_pointer(&program->operands);

	for (guint i = 0; i < assembler->slots->len; i++)
		if (is_emptied(SLOT(assembler, i)))
			code[SLOT(assembler, i)->last].n_spent++;
	program->operands = numbers_new();
	for (guint at = 0; at < program->code->len; at++) {
		uint32_t first = program->operands->len, count = code[at].n_in + code[at].n_out;

		g_array_set_size(program->operands, first + count + code[at].n_spent);
		for (uint32_t i = 0; i < count; i++) {
			uint32_t slot = g_array_index(old, uint32_t, code[at].first + i);

			g_array_index(program->operands, uint32_t, first + i) =
				slot == NO_SLOT ? NO_SLOT : numbers[slot];
		}
		code[at].first = first;
		code[at].n_spent = 0;
	}
	for (guint i = 0; i < assembler->slots->len; i++) {
		if (!is_emptied(SLOT(assembler, i)))
			continue;
		struct instruction *last = &code[SLOT(assembler, i)->last];

		g_array_index(program->operands, uint32_t,
			      last->first + last->n_in + last->n_out + last->n_spent++) =
			numbers[i];
	}
	return g_steal_pointer(&assembler->program);
}
