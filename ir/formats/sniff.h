/* Recognizes the files that people open by mistake, so that the error can say what they have. */
#pragma once

#include "ir/graph/data_file.h"

/* What the file is, if that is something other than a model we read; otherwise NULL. */
const char *sniff_stranger(const struct data_file *file);
