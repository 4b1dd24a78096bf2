/* Looks through a tensor for what a watch is after. */
#pragma once

#include "ir/engines/protocol.h"
#include "ir/graph/tensor_data.h"

bool dtype_can_alarm(enum dtype dtype);
/* The enum alarms that its packed elements raise. Without a limit, that is infinite. */
unsigned tensor_alarms(const struct tensor *tensor, const void *data, double limit);
