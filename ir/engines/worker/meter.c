#include "ir/engines/worker/meter.h"

#include <malloc.h>
#include <time.h>

/* A node may take less than the microsecond that GLib's clock resolves. */
double seconds_now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/*
 * Where tensors can share memory, only the allocator knows how much they take. ONNX Runtime's
 * cannot, and lie in an arena that hides them from the allocator.
 */
static bool asks_allocator(void)
{
	return engine->snapshot;
}

static double bytes_in_use(void)
{
	if (!asks_allocator())
		return (double)objects_bytes;
	struct mallinfo2 heap = mallinfo2();

	return (double)(heap.uordblks + heap.hblkhd);
}

static double look(const struct meter *meter)
{
	return meter->metering == METER_TIME ? seconds_now() : bytes_in_use();
}

struct meter *meter_new(enum metering metering, uint32_t n_instructions)
{
	if (!metering)
		return NULL;
	struct meter *meter = g_new(struct meter, 1);

	/* The events have their room at once, lest they be taken for the run's own memory. */
	*meter = (struct meter){ metering, g_array_new(false, true, sizeof(struct reading)),
				 g_array_sized_new(false, false, sizeof(struct reading),
						   MAX_READINGS) };
	g_array_set_size(meter->totals, n_instructions);
	return meter;
}

void meter_free(struct meter *meter)
{
	g_array_unref(meter->events);
	g_array_unref(meter->totals);
	g_free(meter);
}

static uint64_t bytes_of(struct engine_object *held)
{
	struct engine_outline outline;
	uint64_t bytes = 0;

	if (!engine->outline(held, &outline))
		return 0;
	if (outline.kind == LITERAL_TENSOR) {
		int64_t count = 1;

		for (int i = 0; i < outline.rank; i++)
			count *= outline.dims[i];
		return dtype_bytes(outline.dtype, count);
	}
	for (uint32_t i = 0; i < outline.count; i++) {
		struct engine_object *item = engine->item(held, i);

		if (item) {
			bytes += bytes_of(item);
			engine->release(item);
		}
	}
	return bytes;
}

void meter_note_object(struct meter *meter, struct object *object)
{
	if (meter->metering != METER_MEMORY)
		return;
	/* The inputs are there before the run begins, and count as its own. */
	if (!meter->has_begun)
		meter->origin -= (double)bytes_of(object->held);
	if (asks_allocator())
		return;
	object->bytes = bytes_of(object->held);
	objects_bytes += object->bytes;
}

void meter_begin(struct meter *meter)
{
	meter->before = look(meter);
	if (!meter->has_begun)
		meter->origin += meter->before;
	meter->has_begun = true;
}

bool meter_end(struct meter *meter, uint32_t at, GError **err)
{
	if (!engine->finish())
		return engine_failed(err);
	double after = look(meter);
	struct reading event = { at, 1, after - meter->before, after - meter->origin };
	struct reading *total = &g_array_index(meter->totals, struct reading, at);

	total->count++;
	total->gain = meter->metering == METER_TIME ? total->gain + event.gain
						    : MAX(total->gain, event.gain);
	total->level = MAX(total->level, event.level);
	if (meter->events->len < MAX_READINGS)
		g_array_append_val(meter->events, event);
	return true;
}
