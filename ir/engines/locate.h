/* Finds the engines that the user already has, without loading them. */
#pragma once

#include "ir/engines/engines.h"

/*
 * The library for a worker to load: ONNX Runtime itself, or the shim that was built for the user's
 * libtorch. If there is none, the error says exactly how to get it. Free the path.
 */
char *engine_locate(const struct engine_settings *settings, enum engine_kind kind, GError **err);
