/* Looks through tensors for what a watch is after. */
#pragma once

#include "ir/engines/worker/host.h"

/* The enum alarms that its floats raise, and those of its items. Without a limit it is infinite. */
bool scan_object(struct engine_object *held, double limit, unsigned *alarms, GError **err);
