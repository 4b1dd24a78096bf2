/* The engine that this worker has loaded, and counted references to its objects. */
#pragma once

#include "ir/engines/engine_api.h"
#include "ir/graph/error.h"
#include "ir/graph/literals.h"

extern const struct engine_api *engine;

/* Answers the request "start". */
bool host_start(const struct literal *request, GError **err);
/* Sets the error to the engine's. False. */
bool engine_failed(GError **err);

struct object {
	struct engine_object *held;
	uint32_t references;
	uint8_t alarms;          /* enum alarm: what a watch has seen in it */
	bool is_scanned;         /* by a watch */
	bool is_blank;           /* not initialized, so a watch has nothing to see */
	uint64_t writes_scanned; /* the count below when a watch last looked at it */
	uint64_t writes; /* the engine's count when it was made, in a run that keeps track */
	uint64_t bytes;  /* if a meter has counted them */
};

/* The sum of `bytes` over the objects that exist. */
extern uint64_t objects_bytes;

/* Takes it over. */
struct object *object_new(struct engine_object *held);
struct object *object_make(const struct literal *literal, const char *type, GError **err);
/* These two take NULL. */
struct object *object_ref(struct object *object);
void object_unref(struct object *object);

/* Its data. A lone tensor is not copied, so it lasts only until the engine next reads one. */
bool object_read(struct engine_object *held, struct arena *arena, struct literal *data,
		 GError **err);
/* A number, or the only element of a tensor, as an integer or for its truth. */
bool object_integer(const struct object *object, int64_t *integer, GError **err);
uint64_t object_writes(const struct object *object);

/* Appends its sketch to an array of int64_t. */
void object_sketch(struct engine_object *held, GArray *words);
/* Leaves in `joined` what holds for both; it is emptied if they differ in more than sizes. */
void sketches_join(GArray *joined, const GArray *other);
