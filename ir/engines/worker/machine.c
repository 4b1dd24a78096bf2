#include "ir/engines/worker/machine.h"

static void record(struct slot *slot)
{
	GArray *sketch = g_array_new(false, false, sizeof(int64_t));

	object_sketch(slot->object->held, sketch);
	if (!slot->sketch) {
		slot->sketch = sketch;
		return;
	}
	sketches_join(slot->sketch, sketch);
	g_array_unref(sketch);
}

/* Takes over the reference. */
static void fill(struct machine *machine, uint32_t index, struct object *object)
{
	struct slot *slot = &machine->slots[index];

	object_unref(slot->object);
	slot->object = object;
	if (machine->records && object)
		record(slot);
}

static void fill_new(struct machine *machine, uint32_t index, struct object *object)
{
	if (machine->tracks_writes)
		object->writes = object_writes(object);
	if (machine->meter)
		meter_note_object(machine->meter, object);
	fill(machine, index, object);
}

static bool take_inputs(struct machine *machine, const struct literal *request, GError **err)
{
	const struct literal *inputs = literal_field(request, "inputs");

	for (uint32_t i = 0; i < inputs->count; i++) {
		const struct literal *input = &inputs->items[i];
		struct object *object =
			object_make(literal_field(input, "data"),
				    literal_as_string(literal_field(input, "type"), NULL), err);

		if (!object) {
			g_prefix_error(err, "input %s: ",
				       literal_as_string(literal_field(input, "name"), ""));
			return false;
		}
		fill_new(machine, machine->constants->len + i, object);
	}
	return true;
}

struct machine *machine_new(const struct literal *request, struct beacon *beacon, GError **err)
{
	struct machine *machine = g_new0(struct machine, 1);
	struct blob code = literal_field(request, "code")->text,
		    operands = literal_field(request, "operands")->text;

	machine->code = arena_copy(&machine->arena, code.data, code.size);
	machine->n_code = code.size / sizeof(struct instruction);
	machine->operands = arena_copy(&machine->arena, operands.data, operands.size);
	machine->n_slots = literal_field(request, "slots")->integer;
	machine->records = literal_field(request, "records")->integer;
	machine->tracks_writes = literal_field(request, "tracks_writes")->integer;
	machine->frugal = literal_field(request, "frugal")->integer;
	machine->constants = store_hold(literal_field(request, "constants"));
	machine->codes = store_hold(literal_field(request, "kernels"));
	store_trim();
	machine->beacon = beacon;
	machine->slots = arena_new(&machine->arena, struct slot, machine->n_slots);
	machine->kernels = arena_new(&machine->arena, struct engine_kernel *, machine->n_code);
	machine->last = NO_SLOT;
	machine->rounds = g_array_new(false, false, sizeof(int64_t));
	machine->scratch = g_ptr_array_new();
	machine->meter = meter_new(literal_field(request, "metering")->integer, machine->n_code);
	if ((engine->reset(literal_field(request, "seed")->integer) || engine_failed(err)) &&
	    take_inputs(machine, request, err))
		return machine;
	machine_free(machine);
	return NULL;
}

static void empty(struct slot *slot)
{
	g_clear_pointer(&slot->object, object_unref);
	g_clear_pointer(&slot->collected, g_ptr_array_unref);
}

void machine_free(struct machine *machine)
{
	for (uint32_t i = 0; i < machine->n_slots; i++) {
		empty(&machine->slots[i]);
		g_clear_pointer(&machine->slots[i].sketch, g_array_unref);
	}
	g_clear_pointer(&machine->meter, meter_free);
	g_ptr_array_unref(machine->scratch);
	g_array_unref(machine->rounds);
	g_ptr_array_unref(machine->codes);
	g_ptr_array_unref(machine->constants);
	arena_clear(&machine->arena);
	g_free(machine);
}

struct object *machine_object(struct machine *machine, uint32_t slot, GError **err)
{
	if (!machine->slots[slot].object && slot < machine->constants->len) {
		double start = seconds_now();

		machine->slots[slot].object =
			stored_object(machine->constants->pdata[slot], !machine->frugal, err);
		machine->preparing_seconds += seconds_now() - start;
	}
	return machine->slots[slot].object;
}

bool machine_replace(struct machine *machine, uint32_t slot, const struct literal *data,
		     GError **err)
{
	struct object *object = object_make(data, NULL, err);

	if (object)
		fill_new(machine, slot, object);
	return object;
}

static struct object *required(struct machine *machine, uint32_t slot, GError **err)
{
	struct object *object = machine_object(machine, slot, err);

	if (!object && !*err)
		error_set(err, "one of its inputs has not been computed");
	return object;
}

static bool run_kernel(struct machine *machine, const struct instruction *instruction, GError **err)
{
	const uint32_t *slots = machine_operands(machine, instruction);
	struct engine_kernel **kernel = &machine->kernels[machine->at];
	uint32_t n_in = instruction->n_in, n_out = instruction->n_out;

	g_ptr_array_set_size(machine->scratch, (gint)(n_in + n_out + 1));
	struct engine_object **inputs = (struct engine_object **)machine->scratch->pdata;

	for (uint32_t i = 0; i < n_in; i++) {
		const struct object *input = required(machine, slots[i], err);

		if (!input)
			return false;
		inputs[i] = input->held;
	}
	if (!*kernel) {
		double start = seconds_now();

		*kernel = stored_kernel(machine->codes->pdata[instruction->argument], inputs, n_in,
					err);
		machine->preparing_seconds += seconds_now() - start;
		if (!*kernel)
			return false;
	}
	if (!engine->run(*kernel, inputs, n_in, inputs + n_in, n_out))
		return engine_failed(err);
	for (uint32_t i = n_in; i < n_in + n_out; i++)
		fill_new(machine, slots[i], object_new(inputs[i]));
	return true;
}

static bool move(struct machine *machine, const struct instruction *instruction, GError **err)
{
	const uint32_t *slots = machine_operands(machine, instruction);

	g_ptr_array_set_size(machine->scratch, 0);
	for (uint32_t i = 0; i < instruction->n_in; i++)
		if (!required(machine, slots[i], err))
			return false;
	for (uint32_t i = 0; i < instruction->n_in; i++)
		g_ptr_array_add(machine->scratch, object_ref(machine->slots[slots[i]].object));
	for (uint32_t i = 0; i < instruction->n_in; i++)
		fill(machine, slots[instruction->n_in + i], machine->scratch->pdata[i]);
	return true;
}

static bool snapshot(struct machine *machine, const struct instruction *instruction, GError **err)
{
	const uint32_t *slots = machine_operands(machine, instruction);

	if (!engine->snapshot)
		return move(machine, instruction, err);
	const struct object *object = required(machine, slots[0], err);
	struct engine_object *copy = object ? engine->snapshot(object->held) : NULL;

	if (!copy)
		return object && engine_failed(err);
	fill_new(machine, slots[1], object_new(copy));
	return true;
}

static bool integer_in(struct machine *machine, uint32_t slot, int64_t *integer, GError **err)
{
	if (slot == NO_SLOT)
		return true;
	const struct object *object = required(machine, slot, err);

	return object && object_integer(object, integer, err);
}

static struct object *number_like(const struct object *zero, int64_t number, GError **err)
{
	struct engine_outline outline;

	if (!engine->outline(zero->held, &outline) || outline.kind != LITERAL_TENSOR)
		return object_make(&(struct literal){ LITERAL_INT, .integer = number }, NULL, err);
	struct tensor tensor = { .dtype = DTYPE_INT64,
				 .rank = outline.rank,
				 .dims = (int64_t[]){ 1 },
				 .count = 1,
				 .data = &number,
				 .length = sizeof(number) };

	return object_make(&(struct literal){ LITERAL_TENSOR, .tensor = &tensor }, NULL, err);
}

static bool next_round(struct machine *machine, const struct instruction *instruction,
		       uint32_t *next, GError **err)
{
	const uint32_t *slots = machine_operands(machine, instruction);
	int64_t *round = &g_array_index(machine->rounds, int64_t, machine->rounds->len - 1);
	int64_t count = INT64_MAX, goes_on = true;

	if (!integer_in(machine, slots[0], &count, err) ||
	    !integer_in(machine, slots[1], &goes_on, err))
		return false;
	if (++*round >= count || !goes_on) {
		g_array_set_size(machine->rounds, machine->rounds->len - 1);
		*next = instruction->argument;
		return true;
	}
	const struct object *zero = required(machine, slots[2], err);
	struct object *number = zero ? number_like(zero, *round, err) : NULL;

	fill(machine, slots[3], number);
	return number;
}

static bool collect(struct machine *machine, const uint32_t *slots, GError **err)
{
	struct object *object = required(machine, slots[0], err);
	GPtrArray **collected = &machine->slots[slots[1]].collected;

	if (!*collected)
		*collected = g_ptr_array_new_with_free_func((GDestroyNotify)object_unref);
	g_ptr_array_add(*collected, object_ref(object));
	return object;
}

static bool stack(struct machine *machine, const uint32_t *slots, uint32_t way, GError **err)
{
	const GPtrArray *collected = machine->slots[slots[0]].collected;
	struct object *stacked = collected ? objects_stack(collected, way, err)
					   : object_ref(required(machine, slots[1], err));

	fill(machine, slots[2], stacked);
	return stacked;
}

static bool scan_input(struct machine *machine, const struct instruction *instruction, GError **err)
{
	const uint32_t *slots = machine_operands(machine, instruction);
	const struct object *whole = required(machine, slots[0], err);
	const GArray *rounds = machine->rounds;
	struct object *result = NULL;
	int64_t count = 0;

	if (whole && instruction->opcode == DO_LENGTH)
		result = object_length(whole, instruction->argument, err);
	else if (whole && integer_in(machine, slots[1], &count, err))
		result = object_slice(whole, instruction->argument,
				      g_array_index(rounds, int64_t, rounds->len - 1), count, err);
	fill(machine, slots[instruction->n_in], result);
	return result;
}

static bool execute(struct machine *machine, const struct instruction *instruction, uint32_t *next,
		    GError **err)
{
	const uint32_t *slots = machine_operands(machine, instruction);
	int64_t number = -1;

	switch (instruction->opcode) {
	case DO_RUN:
		return run_kernel(machine, instruction, err);
	case DO_MOVE:
		return move(machine, instruction, err);
	case DO_SNAPSHOT:
		return snapshot(machine, instruction, err);
	case DO_JUMP:
		*next = instruction->argument;
		return true;
	case DO_JUMP_UNLESS:
		if (!integer_in(machine, slots[0], &number, err))
			return false;
		*next = number ? *next : instruction->argument;
		return true;
	case DO_ENTER_LOOP:
		g_array_append_val(machine->rounds, number);
		return true;
	case DO_NEXT_ROUND:
		return next_round(machine, instruction, next, err);
	case DO_COLLECT:
		return collect(machine, slots, err);
	case DO_STACK:
		return stack(machine, slots, instruction->argument, err);
	case DO_LENGTH:
	case DO_SLICE:
		return scan_input(machine, instruction, err);
	default:
		return true;
	}
}

static void empty_spent(struct machine *machine)
{
	const struct instruction *spent = g_steal_pointer(&machine->spent);

	for (uint32_t i = 0; spent && i < spent->n_spent; i++)
		empty(&machine->slots[machine_operands(machine,
						       spent)[spent->n_in + spent->n_out + i]]);
}

static bool go(struct machine *machine, struct leg *leg, enum halt *halt, GError **err)
{
	while (machine->at < machine->n_code) {
		const struct instruction *instruction = &machine->code[machine->at];
		uint32_t next = machine->at + 1;
		bool is_watched = leg->watch.alarms && instruction->opcode == DO_RUN;

		if (instruction->flags & STARTS_NODE) {
			*halt = machine->n_steps >= leg->until_step ? HALT_STEPS : HALT_STOP;
			if (*halt == HALT_STEPS ||
			    (leg->stops && leg->stops[machine->at] && !leg->leaves_stop))
				return true;
			leg->leaves_stop = false;
			machine->n_steps++;
			machine->last = machine->at;
		}
		machine->beacon->at = machine->at;
		empty_spent(machine);
		if (machine->meter)
			meter_begin(machine->meter);
		if ((is_watched && !watch_inputs(machine, instruction, &leg->watch, err)) ||
		    !execute(machine, instruction, &next, err) ||
		    (machine->meter && !meter_end(machine->meter, machine->at, err)) ||
		    (is_watched && !watch_outputs(machine, instruction, &leg->watch, err)))
			return false;
		if (leg->log)
			log_instruction(leg->log, machine, next);
		machine->spent = instruction;
		machine->at = next;
		*halt = leg->watch.raised ? HALT_WATCH : HALT_DELIVERY;
		if (leg->watch.raised || instruction->opcode == DO_DELIVER)
			return true;
	}
	empty_spent(machine);
	*halt = HALT_END;
	return true;
}

bool machine_resume(struct machine *machine, struct leg *leg, enum halt *halt, GError **err)
{
	double start = seconds_now(), preparing = machine->preparing_seconds;
	bool done = go(machine, leg, halt, err) && (engine->finish() || engine_failed(err));

	machine->seconds += seconds_now() - start - (machine->preparing_seconds - preparing);
	return done;
}
