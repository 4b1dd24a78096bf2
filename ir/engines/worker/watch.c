/* A watch stops where something is born, and not at each later node that only passes it on. */
#include "ir/engines/alarms.h"
#include "ir/engines/worker/machine.h"
#include "ir/graph/bounds.h"

static bool scan_at_depth(struct engine_object *held, int depth, double limit, unsigned *alarms,
			  GError **err)
{
	struct engine_outline outline;

	if (!held || !engine->outline(held, &outline))
		return engine_failed(err);
	if (outline.kind == LITERAL_TENSOR && dtype_can_alarm(outline.dtype)) {
		const struct literal *data = engine->read(held);

		if (!data)
			return engine_failed(err);
		*alarms |= tensor_alarms(data->tensor, data->tensor->data, limit);
	}
	if (!literal_has_items(&(struct literal){ outline.kind }) || depth == MAX_NESTING)
		return true;
	for (uint32_t i = 0; i < outline.count; i++) {
		struct engine_object *item = engine->item(held, i);
		bool done = scan_at_depth(item, depth + 1, limit, alarms, err);

		if (item)
			engine->release(item);
		if (!done)
			return false;
	}
	return true;
}

static bool scan_object(struct engine_object *held, double limit, unsigned *alarms, GError **err)
{
	*alarms = 0;
	return scan_at_depth(held, 0, limit, alarms, err);
}

static bool have_one_type(const struct object *a, const struct object *b)
{
	struct engine_outline first, second;

	return engine->outline(a->held, &first) && engine->outline(b->held, &second) &&
	       first.kind == LITERAL_TENSOR && second.kind == LITERAL_TENSOR &&
	       first.dtype == second.dtype;
}

/* A weight or an input is not looked at until a node's output raises an alarm. */
static bool find_source(struct machine *machine, const struct instruction *instruction,
			struct watch *watch, GError **err)
{
	const uint32_t *slots = machine_operands(machine, instruction);

	watch->source = NO_SLOT;
	for (uint32_t i = 0; i < instruction->n_in && watch->source == NO_SLOT; i++) {
		const struct object *input = machine->slots[slots[i]].object;
		unsigned alarms = 0;

		if (!input->is_scanned && !input->is_blank &&
		    !scan_object(input->held, watch->limit, &alarms, err))
			return false;
		if (alarms & watch->raised)
			watch->source = slots[i];
	}
	return true;
}

bool watch_inputs(struct machine *machine, const struct instruction *instruction,
		  const struct watch *watch, GError **err)
{
	const uint32_t *slots = machine_operands(machine, instruction);

	for (uint32_t i = 0; machine->tracks_writes && i < instruction->n_in; i++) {
		struct object *input = machine->slots[slots[i]].object;
		unsigned alarms;

		if (!input || !input->is_scanned || object_writes(input) == input->writes_scanned)
			continue;
		if (!scan_object(input->held, watch->limit, &alarms, err))
			return false;
		input->alarms = alarms;
		input->writes_scanned = object_writes(input);
	}
	return true;
}

bool watch_outputs(struct machine *machine, const struct instruction *instruction,
		   struct watch *watch, GError **err)
{
	const uint32_t *slots = machine_operands(machine, instruction);
	const struct object *viewed = instruction->flags & GIVES_VIEW && instruction->n_in
					      ? machine->slots[slots[0]].object
					      : NULL;
	unsigned inherited = 0;

	for (uint32_t i = 0; i < instruction->n_in; i++)
		inherited |= machine->slots[slots[i]].object->alarms;
	for (uint32_t i = instruction->n_in; i < instruction->n_in + instruction->n_out; i++) {
		struct object *output = machine->slots[slots[i]].object;
		unsigned alarms = 0;

		output->is_blank = instruction->flags & GIVES_BLANK || (viewed && viewed->is_blank);
		output->is_scanned = !output->is_blank;
		output->writes_scanned = output->writes;
		if (output->is_blank || (viewed && viewed->is_scanned && !viewed->alarms &&
					 have_one_type(viewed, output)))
			continue;
		if (!scan_object(output->held, watch->limit, &alarms, err))
			return false;
		output->alarms = alarms;
		if (!watch->raised && alarms & watch->alarms & ~inherited) {
			watch->raised = alarms & watch->alarms & ~inherited;
			watch->slot = slots[i];
		}
	}
	return !watch->raised || find_source(machine, instruction, watch, err);
}
