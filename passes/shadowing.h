/*
 * In ONNX a nested block may define a name that an outer one has too, as long as the two never
 * meet. An edit can make them meet, and a saved model would then read the wrong value.
 */
#pragma once

#include "passes/rewriter.h"

/* Gives each such inner value a name of its own. It leaves other formats alone. */
void rename_shadowing_values(struct rewriter *rw);
