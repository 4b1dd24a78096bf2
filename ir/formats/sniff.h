/* Tells a file's format by its contents, and recognizes the files that people open by mistake. */
#pragma once

#include "ir/graph/data_file.h"

/* Some editors start a text file with it. */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum format {
	FORMAT_ONNX, /* it has no signature, so this is whatever looks like nothing else */
	FORMAT_TORCHSCRIPT,
	FORMAT_PT2,
	FORMAT_PADDLE,
	FORMAT_PIR,
};

/* Fails, saying what the file is, if that is something other than a model we read. */
bool sniff_format(const struct data_file *file, enum format *format, GError **err);
