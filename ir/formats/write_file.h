/* Writes a small file whole or not at all. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A symbolic link is followed, and a device or a pipe is written to and not replaced. */
bool write_file(const char *path, const void *data, size_t size, GError **err);
bool append_file(const char *path, const void *data, size_t size, GError **err);

/* Unlike realpath, this follows a link to a file that is yet to be made. Free it. */
char *follow_links(const char *path);
/* Whether the path leads to a regular file that we may write, or to a free name in a folder. */
bool check_replaceable(const char *path, GError **err);

/* Sets the error from errno, and is false. */
bool cannot_write(const char *path, GError **err);
