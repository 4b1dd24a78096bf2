/* Takes the time or the memory of each instruction. */
#pragma once

#include "ir/engines/protocol.h"
#include "ir/engines/worker/host.h"

struct meter {
	enum metering metering;
	GArray *totals; /* struct reading, for each instruction */
	GArray *events; /* struct reading, for each time that one ran, up to MAX_READINGS */
	double origin;  /* the time, or the bytes in use, as the run began */
	double before;  /* the same as the instruction in hand began */
	bool has_begun;
};

double seconds_now(void);

/* NULL for METER_NOTHING. */
struct meter *meter_new(enum metering metering, uint32_t n_instructions);
void meter_free(struct meter *meter);
/* For each object that the run makes. */
void meter_note_object(struct meter *meter, struct object *object);
void meter_begin(struct meter *meter);
bool meter_end(struct meter *meter, uint32_t at, GError **err);
