/* Writes the log that protocol.h describes. */
#include "ir/engines/worker/machine.h"

void log_instruction(GArray *log, const struct machine *machine, uint32_t next)
{
	const struct instruction *instruction = &machine->code[machine->at];
	const uint32_t *outputs = machine_operands(machine, instruction) + instruction->n_in;
	const GArray *rounds = machine->rounds;
	int64_t round = rounds->len ? g_array_index(rounds, int64_t, rounds->len - 1) : -1;

	if (log->len > MAX_LOG_WORDS)
		return;
	g_array_append_vals(log, (int64_t[]){ machine->at, next, round }, 3);
	for (uint32_t i = 0; i < instruction->n_out && instruction->opcode != DO_MOVE; i++) {
		const struct object *object = machine->slots[outputs[i]].object;
		guint start = log->len;

		g_array_set_size(log, start + 1);
		if (object)
			object_sketch(object->held, log);
		g_array_index(log, int64_t, start) = log->len - start - 1;
	}
}
