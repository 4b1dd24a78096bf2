/*
 * A file that a model's bytes stay in. It is held open, so that a new file of the same name does
 * not disturb us, and read with pread, so that one rewritten in place gives a message and no
 * SIGBUS.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct data_file {
	char *path;
	int fd;
	char *unavailable; /* why it could not be opened, or NULL */
	struct stat opened;
};

/* Never NULL: a file that cannot be opened has `unavailable` set. */
struct data_file *data_file_open(const char *path);
/* A file that we will not open, and why. */
struct data_file *data_file_refuse(const char *path, const char *reason);
void data_file_free(struct data_file *file);

static inline uint64_t data_file_size(const struct data_file *file)
{
	return file->opened.st_size;
}

bool data_file_read(const struct data_file *file, uint64_t offset, void *buffer, size_t size,
		    GError **err);
/* A path by which any process can open what `process` holds open, whatever its name is now. */
char *descriptor_path(pid_t process, int fd);
/* Whether the path now leads to other contents, or to nothing. */
bool data_file_is_stale(const struct data_file *file);
