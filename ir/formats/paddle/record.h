/* One tensor as Paddle stores it: a header, and then its elements. */
#pragma once

#include "ir/formats/draft.h"
#include "ir/formats/wire.h"
#include "ir/graph/tensor.h"

enum record_state {
	RECORD_WHOLE,
	RECORD_CUT_SHORT,
	RECORD_DAMAGED,
};

/* Reads the header at `*offset`, and moves past the elements if the record is whole. */
enum record_state record_read(struct wire *wire, uint64_t *offset, struct arena *arena,
			      struct tensor *tensor);
bool record_write(struct draft *draft, const struct tensor *tensor, GError **err);
