/* The extensions of files. One is given with its dot, and matches in either case. */
#pragma once

#include <stdbool.h>

bool has_extension(const char *path, const char *extension);
/* In place of the path's own, if it has one. Free it. */
char *with_extension(const char *path, const char *extension);
/* With no "./" before a file of the working folder. Free it. */
char *path_in(const char *folder, const char *name);
/* Whether it ends in .npy or .pb. */
bool names_tensor_file(const char *path);
