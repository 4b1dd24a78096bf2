/* What a PyTorch module holds a tensor as, so that a save can give it the same state_dict. */
#pragma once

#include "ir/graph/tensor.h"

enum role {
	ROLE_PARAMETER,
	ROLE_BUFFER,
	ROLE_CONSTANT, /* in no state_dict */
};

/* For the tensor's `notes`. They last for ever. */
const struct notes *role_notes(enum role role);
/* "parameter", "buffer" or "constant". One without such notes goes by its element type. */
const char *role_name(const struct tensor *tensor);
