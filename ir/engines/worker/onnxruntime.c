/* A kernel is a session. All share one pool of threads and one arena. */
#include "ir/engines/worker/onnxruntime.h"

#include "ir/engines/worker/host.h"
#include "ir/engines/worker/ort_api.h"
#include "ir/graph/literals.h"

#include <dlfcn.h>
#include <stdio.h>

enum {
	LOG_ONLY_FATAL = 4,
	OPTIMIZE_NOTHING = 0,
	OPTIMIZE_ALL = 99,
	ARENA_ALLOCATOR = 1,
	DEFAULT_MEMORY = 0,
};

struct ort_base {
	void *const *(*get_api)(uint32_t version);
	const char *(*get_version)(void);
};

struct engine_kernel {
	void *session;
	const struct literal *code; /* which the worker keeps as long as the kernel */
	uint64_t run;               /* in which the session was made */
	GArray *shapes; /* the sketches of the inputs, if the session is made for just those */
	char **inputs, **outputs, **given;
	void **values;
};

struct ort_functions ort;
const struct engine_host *ort_host;
void *ort_allocator;

static const struct ort_base *base;
static void *environment, *options, *strict_options, *optimizing_options;
static char *last_error;
static uint64_t n_runs;

bool ort_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_free(last_error);
	last_error = g_strdup_vprintf(format, args);
	va_end(args);
	return false;
}

/* Its messages name our made-up values, its own source files and its C++ functions. */
static char *plain_message(const char *message)
{
	static const char noise[] =
		"Non-zero status code returned while running \\S+ node\\. Name:'.*?' "
		"Status Message: "
		"|\\S+\\.(?:cc|h|cpp|cu):\\d+ (?:.*?\\)(?: const)?(?: \\[with .*?\\])? "
		"(?![&|=<>!]))?"
		"(?:.*? was false\\. (?=\\S))?"
		"|\\[ONNXRuntimeError\\] : \\d+ : \\w+ : |Exception during initialization: "
		"|This is an invalid model\\. | (?:for node )?with name ''|Node \\(\\) ";
	g_autoptr(GRegex) regex = g_regex_new(noise, G_REGEX_RAW, 0, NULL);
	char *plain = g_regex_replace_literal(regex, message, -1, 0, "", 0, NULL);

	return g_strstrip(g_strdelimit(plain ? plain : g_strdup(message), "\n", ' '));
}

bool ort_ok(ort_status status)
{
	if (!status)
		return true;
	g_autofree char *message = plain_message(ort.GetErrorMessage(status));
	bool lacks_memory =
		strstr(message, "Failed to allocate memory") || strstr(message, "bad_alloc");

	ort.ReleaseStatus(status);
	return ort_fail("%s%s", lacks_memory ? "ONNX Runtime ran out of memory: " : "", message);
}

static const char *error(void)
{
	return last_error;
}

/* -1 for a build without CUDA. */
static int count_gpus(void)
{
	char **providers = NULL;
	int n_providers = 0, count = -1;

	ort_ok(ort.GetAvailableProviders(&providers, &n_providers));
	for (int i = 0; i < n_providers; i++)
		if (!strcmp(providers[i], "CUDAExecutionProvider"))
			count = 0;
	void *driver = count ? NULL : dlopen("libcuda.so.1", RTLD_LAZY);
	int (*init)(unsigned) = driver ? dlsym(driver, "cuInit") : NULL;
	int (*get_count)(int *) = driver ? dlsym(driver, "cuDeviceGetCount") : NULL;

	if (init && get_count && !init(0))
		get_count(&count);
	return count;
}

static bool use_gpu(void *session_options, int index)
{
	g_autofree char *number = g_strdup_printf("%d", index);
	int count = count_gpus();
	void *cuda = NULL;

	if (count < 0)
		return ort_fail("this ONNX Runtime is built without CUDA; install onnxruntime-gpu");
	if (!count)
		return ort_fail("there is no CUDA GPU, or no driver for one");
	if (index >= count)
		return ort_fail("there is no cuda:%d; the last GPU is cuda:%d", index, count - 1);
	/*
	 * TF32 would round float32 to ten bits, which a comparison would then blame on the model. A
	 * search by timing could choose another algorithm for each session. Each session has an
	 * arena of its own on the GPU, which should not grow by doubling.
	 */
	const char *keys[] = { "device_id", "use_tf32", "cudnn_conv_algo_search",
			       "arena_extend_strategy" };
	const char *values[] = { number, "0", "HEURISTIC", "kSameAsRequested" };

	return ort_ok(ort.CreateCUDAProviderOptions(&cuda)) &&
	       ort_ok(ort.UpdateCUDAProviderOptions(cuda, keys, values, G_N_ELEMENTS(keys))) &&
	       ort_ok(ort.SessionOptionsAppendExecutionProvider_CUDA_V2(session_options, cuda));
}

/* A memory pattern would hold a block for each session, where the arena serves them all. */
static bool make_options(void **made, int cuda, int level)
{
	return ort_ok(ort.CreateSessionOptions(made)) &&
	       ort_ok(ort.DisablePerSessionThreads(*made)) &&
	       ort_ok(ort.DisableMemPattern(*made)) &&
	       ort_ok(ort.SetSessionGraphOptimizationLevel(*made, level)) &&
	       ort_ok(ort.AddSessionConfigEntry(*made, "session.use_env_allocators", "1")) &&
	       (cuda < 0 || use_gpu(*made, cuda));
}

static bool start(const struct engine_setup *setup)
{
	void *const *table = base->get_api(ORT_API_VERSION);
	void *threads = NULL, *memory = NULL;

	if (!table)
		return ort_fail("ONNX Runtime %s is too old; nndb needs 1.%d or later",
				base->get_version(), ORT_API_VERSION);
#define FETCH(place, name, ...) ort.name = table[place];
	ORT_FUNCTIONS(FETCH)
#undef FETCH
	ort_host = setup->host;
	if (!ort_ok(ort.CreateThreadingOptions(&threads)) ||
	    !ort_ok(ort.SetGlobalIntraOpNumThreads(threads, setup->threads)) ||
	    !ort_ok(ort.SetGlobalInterOpNumThreads(threads, 1)) ||
	    !ort_ok(ort.CreateEnvWithGlobalThreadPools(LOG_ONLY_FATAL, "nndb", threads,
						       &environment)) ||
	    !ort_ok(ort.DisableTelemetryEvents(environment)) ||
	    !ort_ok(ort.CreateCpuMemoryInfo(ARENA_ALLOCATOR, DEFAULT_MEMORY, &memory)) ||
	    !ort_ok(ort.CreateAndRegisterAllocator(environment, memory, NULL)) ||
	    !ort_ok(ort.GetAllocatorWithDefaultOptions(&ort_allocator)) ||
	    !make_options(&options, setup->cuda, OPTIMIZE_NOTHING) ||
	    !make_options(&optimizing_options, setup->cuda, OPTIMIZE_ALL))
		return false;
	return setup->cuda < 0 ||
	       (make_options(&strict_options, setup->cuda, OPTIMIZE_NOTHING) &&
		ort_ok(ort.AddSessionConfigEntry(strict_options, "session.disable_cpu_ep_fallback",
						 "1")));
}

static const struct literal *serve(const struct literal *request)
{
	static struct arena arena;
	static struct literal answer;
	int gpus = count_gpus();

	answer = RECORD(FIELD("version", literal_string(base->get_version())),
			FIELD("gpus", gpus < 0 ? literal_none() : literal_int(gpus)));
	answer = literal_copy(&arena, &answer);
	return &answer;
}

static bool reset(uint64_t seed)
{
	n_runs++;
	return true;
}

static bool open_session(struct engine_kernel *kernel, struct engine_object *const *inputs)
{
	static uint64_t warned_in_run;
	g_autoptr(GBytes) model = ort_complete_model(kernel->code, inputs, kernel->shapes);

	if (!model)
		return false;
	size_t size;
	const void *bytes = g_bytes_get_data(model, &size);

	g_clear_pointer(&kernel->session, ort.ReleaseSession);
	kernel->run = n_runs;
	if (literal_as_int(literal_field(kernel->code, "optimized"), false))
		return ort_ok(ort.CreateSessionFromArray(environment, bytes, size,
							 optimizing_options, &kernel->session));
	if (strict_options && ort_ok(ort.CreateSessionFromArray(environment, bytes, size,
								strict_options, &kernel->session)))
		return true;
	if (!ort_ok(ort.CreateSessionFromArray(environment, bytes, size, options,
					       &kernel->session)))
		return false;
	if (strict_options && warned_in_run != n_runs)
		puts("ONNX Runtime computes some nodes on the CPU: work on shapes, and ops that it "
		     "has no CUDA kernel for");
	warned_in_run = n_runs;
	return true;
}

static void discard(struct engine_kernel *kernel)
{
	g_clear_pointer(&kernel->session, ort.ReleaseSession);
	g_clear_pointer(&kernel->shapes, g_array_unref);
	g_free(kernel->inputs);
	g_free(kernel->outputs);
	g_free(kernel->given);
	g_free(kernel->values);
	g_free(kernel);
}

static char **names_in(const struct literal *list)
{
	char **names = g_new(char *, list->count + 1);

	for (uint32_t i = 0; i < list->count; i++)
		names[i] = (char *)list->items[i].text.data;
	return names;
}

/* True if they are not those that the kernel had. */
static bool take_shapes(struct engine_kernel *kernel, struct engine_object *const *inputs,
			uint32_t n_inputs)
{
	g_autoptr(GArray) old = g_steal_pointer(&kernel->shapes);

	kernel->shapes = g_array_new(true, false, sizeof(int64_t));
	for (uint32_t i = 0; i < n_inputs; i++)
		object_sketch(inputs[i], kernel->shapes);
	return !old || old->len != kernel->shapes->len ||
	       memcmp(old->data, kernel->shapes->data, old->len * sizeof(int64_t)) != 0;
}

static struct engine_kernel *prepare(const struct literal *code,
				     struct engine_object *const *inputs, uint32_t n_inputs)
{
	struct engine_kernel *kernel = g_new(struct engine_kernel, 1);

	*kernel = (struct engine_kernel){ .code = code,
					  .inputs = names_in(literal_field(code, "inputs")),
					  .outputs = names_in(literal_field(code, "outputs")),
					  .given = g_new(char *, n_inputs + 1),
					  .values = g_new(void *, n_inputs + 1) };
	/* An op that is defined by a function may expand only where its shapes are known. */
	if (open_session(kernel, inputs) ||
	    (take_shapes(kernel, inputs, n_inputs) && open_session(kernel, inputs)))
		return kernel;
	discard(kernel);
	return NULL;
}

static bool run(struct engine_kernel *kernel, struct engine_object *const *inputs,
		uint32_t n_inputs, struct engine_object **outputs, uint32_t n_outputs)
{
	size_t n_given = 0;

	/* A session's random numbers go on from run to run, and start again only in a new one. */
	bool is_spent = kernel->run != n_runs && literal_field(kernel->code, "random")->integer;
	bool is_misfit = kernel->shapes && take_shapes(kernel, inputs, n_inputs);

	if ((is_spent || is_misfit || !kernel->session) && !open_session(kernel, inputs))
		return false;
	kernel->run = n_runs;
	for (uint32_t i = 0; i < n_inputs; i++) {
		kernel->given[n_given] = kernel->inputs[i];
		kernel->values[n_given] = inputs[i];
		n_given += inputs[i] != ort_nothing;
	}
	memset(outputs, 0, n_outputs * sizeof(void *));
	if (!ort_ok(ort.Run(kernel->session, NULL, kernel->given, kernel->values, n_given,
			    kernel->outputs, n_outputs, (void **)outputs)))
		return false;
	for (uint32_t i = 0; i < n_outputs; i++) {
		int has_value = 0;

		if (ort_ok(ort.HasValue(outputs[i], &has_value)) && has_value)
			continue;
		ort.ReleaseValue(outputs[i]);
		outputs[i] = ort_nothing;
	}
	return true;
}

/* A session's run waits for the GPU itself. */
static bool finish(void)
{
	return true;
}

const struct engine_api *onnxruntime_engine(void *library)
{
	static const struct engine_api api = {
		ENGINE_API_VERSION,
		error,
		start,
		serve,
		ort_make,
		ort_release,
		NULL,
		ort_outline,
		ort_item,
		ort_read,
		reset,
		prepare,
		run,
		discard,
		finish,
	};
	const struct ort_base *(*get_base)(void) = dlsym(library, "OrtGetApiBase");

	base = get_base ? get_base() : NULL;
	return base ? &api : NULL;
}
