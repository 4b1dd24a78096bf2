/*
 * What the worker asks of an engine. The libtorch shim is built apart from nndb and exports this
 * table as `nndb_engine`, so the version goes up with any change here or in the files included.
 *
 * A function that fails gives false or NULL, and `error` then says why. Nothing may be thrown.
 * What a function is given is only borrowed, and a literal that it gives back lasts until the next
 * call that gives one.
 */
#pragma once

#include "ir/graph/literal.h"
#include "ir/graph/tensor_data.h"

#define ENGINE_API_VERSION 1

/* A value in the engine: a tensor, a number, a list. It belongs to the worker until `release`. */
struct engine_object;
/* Some nodes, ready to be run. */
struct engine_kernel;

struct engine_host {
	/* Fills the buffer with the packed elements of any tensor in a literal. Gives the error. */
	const char *(*read_tensor)(const struct tensor *tensor, void *buffer);
};

struct engine_setup {
	const struct engine_host *host;
	const char *library; /* the file that was loaded */
	int cuda;            /* the GPU's index, or -1 for the CPU */
	int threads;         /* 0 leaves it to the engine */
};

/* What an object looks like from outside. */
struct engine_outline {
	/* LITERAL_OBJECT for anything that no other kind describes. */
	enum literal_kind kind;
	enum dtype dtype; /* of a tensor */
	int rank;
	const int64_t *dims; /* valid until the next call of `outline` */
	uint32_t count;      /* of the items of a list, a tuple or a dict, as in a literal */
	uint64_t writes;     /* grows whenever a tensor, or a view of it, is changed in place */
};

struct engine_api {
	uint32_t version;
	const char *(*error)(void);
	/* Comes first. It refuses a device that is not there, and a library that does not match. */
	bool (*start)(const struct engine_setup *setup);
	/*
	 * Work that is no part of a run. The request is a record whose `do` names it. Every engine
	 * answers "about" with `version`, and `gpus` as a count or None if it has no CUDA.
	 */
	const struct literal *(*serve)(const struct literal *request);

	/* On the device. `type` is a TorchScript annotation, or NULL to go by the literal. */
	struct engine_object *(*make)(const struct literal *literal, const char *type);
	void (*release)(struct engine_object *object);
	/* A copy that no later write in place can change. NULL where there are no such writes. */
	struct engine_object *(*snapshot)(struct engine_object *object);
	bool (*outline)(struct engine_object *object, struct engine_outline *outline);
	/* A new object for an item of a list, a tuple or a dict. */
	struct engine_object *(*item)(struct engine_object *object, uint32_t index);
	/* Any object without items. A tensor comes packed, in the host's memory, uncopied if it
	 * can. */
	const struct literal *(*read)(struct engine_object *object);

	/* Before each run: seeds the random numbers, and forgets what prim::SetAttr has set. */
	bool (*reset)(uint64_t seed);
	/* `code` is the engine's own. The inputs are those of the first run, for their types. */
	struct engine_kernel *(*prepare)(const struct literal *code,
					 struct engine_object *const *inputs, uint32_t n_inputs);
	bool (*run)(struct engine_kernel *kernel, struct engine_object *const *inputs,
		    uint32_t n_inputs, struct engine_object **outputs, uint32_t n_outputs);
	void (*discard)(struct engine_kernel *kernel);
	/* Waits for the device, and reports an error of the work that was queued on it. */
	bool (*finish)(void);
};
