#include "ir/engines/engines.h"

#include "ir/engines/worker.h"

struct engines *engines_new(void)
{
	struct engines *engines = g_new0(struct engines, 1);

	engines->settings.cuda = -1;
	engines->settings.libraries = g_ptr_array_new_with_free_func(g_free);
	return engines;
}

struct engines *engines_like(const struct engines *engines)
{
	struct engines *twin = g_new0(struct engines, 1);

	twin->settings = engines->settings;
	for (int kind = 0; kind < ENGINE_COUNT; kind++)
		twin->settings.paths[kind] = g_strdup(engines->settings.paths[kind]);
	g_ptr_array_ref(twin->settings.libraries);
	return twin;
}

void engines_free(struct engines *engines)
{
	engines_stop(engines);
	for (int kind = 0; kind < ENGINE_COUNT; kind++)
		g_free(engines->settings.paths[kind]);
	g_ptr_array_unref(engines->settings.libraries);
	g_free(engines);
}

const char *engine_title(enum engine_kind kind)
{
	return kind == ENGINE_LIBTORCH ? "libtorch" : "ONNX Runtime";
}

void engines_stop(struct engines *engines)
{
	for (int kind = 0; kind < ENGINE_COUNT; kind++)
		g_clear_pointer(&engines->workers[kind], worker_free);
}

struct worker *engines_worker(struct engines *engines, enum engine_kind kind, GError **err)
{
	struct worker **worker = &engines->workers[kind];

	if (*worker && !worker_is_alive(*worker))
		g_clear_pointer(worker, worker_free);
	if (!*worker)
		*worker = worker_new(kind, &engines->settings, err);
	return *worker;
}

const struct literal *engines_serve(struct engines *engines, enum engine_kind kind,
				    struct literal request, struct arena *arena, GError **err)
{
	struct worker *worker = engines_worker(engines, kind, err);
	struct literal message =
		RECORD(FIELD("do", literal_string("serve")), FIELD("request", request));
	const struct literal *answer = worker ? worker_ask(worker, message, arena, err) : NULL;

	return answer ? literal_field(answer, "answer") : NULL;
}
