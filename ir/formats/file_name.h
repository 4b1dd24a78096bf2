/* The extensions of files. One is given with its dot, and matches in either case. */
#pragma once

#include <stdbool.h>

bool has_extension(const char *path, const char *extension);
/* In place of the path's own, if it has one. Free it. */
char *with_extension(const char *path, const char *extension);
/* Whether it ends in .npy or .pb. */
bool names_tensor_file(const char *path);
