/* The engines that run models, each in a worker process that is started when it is first needed. */
#pragma once

#include "ir/graph/literals.h"

enum engine_kind {
	ENGINE_ONNXRUNTIME,
	ENGINE_LIBTORCH,
	ENGINE_COUNT
};

struct engine_settings {
	char *paths[ENGINE_COUNT]; /* where the user says that each is, or NULL */
	int cuda;                  /* the GPU's index, or -1 for the CPU */
	int threads;               /* 0 leaves it to the engine */
	uint64_t memory;           /* the most bytes for a worker, or 0 */
	GPtrArray *libraries;      /* the paths of operator libraries */
};

typedef struct engines {
	struct engine_settings settings; /* after a change, call engines_stop */
	struct worker *workers[ENGINE_COUNT];
} Engines;

struct engines *engines_new(void);
/* With the same settings, and workers of their own. */
struct engines *engines_like(const struct engines *engines);
void engines_free(struct engines *engines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Engines, engines_free)

/* "ONNX Runtime" or "libtorch". */
const char *engine_title(enum engine_kind kind);
void engines_stop(struct engines *engines);

/*
 * Hands a request to the engine's `serve`, and gives its answer in the arena. Tensors that lie in a
 * file travel as their place in it. In an answer, a STORED_IN_FILE tensor has no `file` yet. After
 * a crash or Ctrl-C this fails, and the next request starts a new worker.
 */
const struct literal *engines_serve(struct engines *engines, enum engine_kind kind,
				    struct literal request, struct arena *arena, GError **err);
