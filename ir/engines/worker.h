/* A process that has loaded one engine. It has its own process group, and dies with nndb. */
#pragma once

#include "ir/engines/engines.h"
#include "ir/engines/protocol.h"

struct worker *worker_new(enum engine_kind kind, const struct engine_settings *settings,
			  GError **err);
void worker_free(struct worker *worker);

bool worker_is_alive(const struct worker *worker);
/* No two workers have the same. */
uint64_t worker_serial(const struct worker *worker);
const struct beacon *worker_beacon(const struct worker *worker);

/* Called ten times a second while an answer is long in coming. */
struct waiting {
	void (*tick)(void *data);
	void *data;
};

/* NULL, with the worker ended, after a crash or Ctrl-C. An answer with `error` is still one. */
const struct literal *worker_exchange(struct worker *worker, struct literal request,
				      struct waiting waiting, struct arena *arena, GError **err);
/* The same, but an answer with `error` fails. */
const struct literal *worker_ask(struct worker *worker, struct literal request, struct arena *arena,
				 GError **err);
/* What the engine or the model has printed since the last call. Free it. */
char *worker_take_output(struct worker *worker);

/* The engine's living worker, which is started if there is none. */
struct worker *engines_worker(struct engines *engines, enum engine_kind kind, GError **err);
