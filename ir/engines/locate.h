/* Finds the engines that the user already has, without loading them. */
#pragma once

#include "ir/engines/engines.h"

/*
 * The library for a worker to load: ONNX Runtime itself, or the shim that was built for the user's
 * libtorch. If there is none, the error says exactly how to get it. Free the path.
 */
char *engine_locate(const struct engine_settings *settings, enum engine_kind kind, GError **err);

/* One copy of an engine. */
struct installation {
	char *library;      /* libonnxruntime or libtorch_cpu, with symbolic links resolved */
	const char *origin; /* what led to it: "$VIRTUAL_ENV" */
	char *version;      /* as its headers or its name tell; may be NULL */
	char *unfit;        /* why it cannot be used, or NULL */

	/* Only of a libtorch that is fit. */
	char *root; /* holds include/ and share/ */
	char *shim; /* where its shim is, or would be */
	bool has_cuda;
};

/* "onnxruntime" or "libtorch", as the setting is called. */
const char *engine_name(enum engine_kind kind);

/* Every copy, in the order of the search. Fails only if the setting leads to none. */
GPtrArray *installations_find(const struct engine_settings *settings, enum engine_kind kind,
			      GError **err);
/* The first that is fit, built or not. Without one, the error says how to get it. */
const struct installation *installations_first(const GPtrArray *all, enum engine_kind kind,
					       GError **err);
/* The one that a worker would load. */
const struct installation *installations_choose(const GPtrArray *all, enum engine_kind kind,
						GError **err);

/* The operator libraries of a package such as torchvision that lies beside this libtorch. */
GPtrArray *installation_operators(const struct installation *libtorch, const char *package);
/* Adds torchvision's to the settings. False if it lies beside no libtorch, or is there already. */
bool settings_add_torchvision(struct engine_settings *settings);
