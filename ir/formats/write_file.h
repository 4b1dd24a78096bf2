/* Writes a small file whole or not at all. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A symbolic link is followed, and a device or a pipe is written to and not replaced. */
bool write_file(const char *path, const void *data, size_t size, GError **err);
bool append_file(const char *path, const void *data, size_t size, GError **err);

/* Sets the error from errno, and is false. */
bool cannot_write(const char *path, GError **err);
