/*
 * The part of ONNX Runtime's C API that we call. Its Python package has the library but no header,
 * and the API is a table of functions that only ever grows, so their places in it are enough.
 */
#pragma once

#include "ir/engines/engine_api.h"

#include <glib.h>

/* Of ONNX Runtime 1.14; the last function that we need came in 1.11. */
#define ORT_API_VERSION 14

/* Every pointer to one of its objects is a void *. A status is NULL for success. */
typedef void *ort_status;

/* X(place, name, result, parameters...) */
#define ORT_FUNCTIONS(X)                                                                           \
	X(2, GetErrorMessage, const char *, ort_status)                                            \
	X(6, DisableTelemetryEvents, ort_status, void *)                                           \
	X(8, CreateSessionFromArray, ort_status, void *, const void *, size_t, void *, void **)    \
	X(9, Run, ort_status, void *, void *, char **, void **, size_t, char **, size_t, void **)  \
	X(10, CreateSessionOptions, ort_status, void **)                                           \
	X(17, DisableMemPattern, ort_status, void *)                                               \
	X(23, SetSessionGraphOptimizationLevel, ort_status, void *, int)                           \
	X(48, CreateTensorAsOrtValue, ort_status, void *, const int64_t *, size_t, int, void **)   \
	X(51, GetTensorMutableData, ort_status, void *, void **)                                   \
	X(52, FillStringTensor, ort_status, void *, const char **, size_t)                         \
	X(53, GetStringTensorDataLength, ort_status, void *, size_t *)                             \
	X(54, GetStringTensorContent, ort_status, void *, void *, size_t, size_t *, size_t)        \
	X(60, GetTensorElementType, ort_status, void *, int *)                                     \
	X(61, GetDimensionsCount, ort_status, void *, size_t *)                                    \
	X(62, GetDimensions, ort_status, void *, int64_t *, size_t)                                \
	X(65, GetTensorTypeAndShape, ort_status, void *, void **)                                  \
	X(67, GetValueType, ort_status, void *, int *)                                             \
	X(69, CreateCpuMemoryInfo, ort_status, int, int, void **)                                  \
	X(78, GetAllocatorWithDefaultOptions, ort_status, void **)                                 \
	X(80, GetValue, ort_status, void *, int, void *, void **)                                  \
	X(81, GetValueCount, ort_status, void *, size_t *)                                         \
	X(82, CreateValue, ort_status, void **, size_t, int, void **)                              \
	X(93, ReleaseStatus, void, ort_status)                                                     \
	X(95, ReleaseSession, void, void *)                                                        \
	X(96, ReleaseValue, void, void *)                                                          \
	X(99, ReleaseTensorTypeAndShapeInfo, void, void *)                                         \
	X(119, CreateEnvWithGlobalThreadPools, ort_status, int, const char *, void *, void **)     \
	X(120, DisablePerSessionThreads, ort_status, void *)                                       \
	X(121, CreateThreadingOptions, ort_status, void **)                                        \
	X(125, GetAvailableProviders, ort_status, char ***, int *)                                 \
	X(130, AddSessionConfigEntry, ort_status, void *, const char *, const char *)              \
	X(144, CreateAndRegisterAllocator, ort_status, void *, void *, void *)                     \
	X(147, SetGlobalIntraOpNumThreads, ort_status, void *, int)                                \
	X(148, SetGlobalInterOpNumThreads, ort_status, void *, int)                                \
	X(192, HasValue, ort_status, void *, int *)                                                \
	X(204, SessionOptionsAppendExecutionProvider_CUDA_V2, ort_status, void *, void *)          \
	X(205, CreateCUDAProviderOptions, ort_status, void **)                                     \
	X(206, UpdateCUDAProviderOptions, ort_status, void *, const char **, const char **, size_t)

extern struct ort_functions {
#define DECLARE(place, name, result, ...) result (*name)(__VA_ARGS__);
	ORT_FUNCTIONS(DECLARE)
#undef DECLARE
} ort;

/* ONNXType */
enum {
	ORT_TENSOR = 1,
	ORT_SEQUENCE = 2,
	ORT_MAP = 3,
};

/* onnxruntime.c */

extern const struct engine_host *ort_host;
extern void *ort_allocator;

/* These set the engine's error, and are false unless the status is one of success. */
bool ort_fail(const char *format, ...) G_GNUC_PRINTF(1, 2);
bool ort_ok(ort_status status);

/* ort_values.c: an object is an OrtValue, or this for an optional that holds nothing. */

extern struct engine_object *const ort_nothing;

struct engine_object *ort_make(const struct literal *literal, const char *type);
void ort_release(struct engine_object *object);
bool ort_outline(struct engine_object *object, struct engine_outline *outline);
struct engine_object *ort_item(struct engine_object *object, uint32_t index);
const struct literal *ort_read(struct engine_object *object);

/* ort_model.c */

/* The model in `code` with its inputs and weights; NULL after ort_fail. */
GBytes *ort_complete_model(const struct literal *code, struct engine_object *const *inputs,
			   bool with_shapes);
