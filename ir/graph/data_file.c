#include "ir/graph/data_file.h"

#include "ir/graph/error.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct data_file *data_file_refuse(const char *path, const char *reason)
{
	struct data_file *file = g_new0(struct data_file, 1);

	file->path = g_strdup(path);
	file->fd = -1;
	file->unavailable = g_strdup(reason);
	return file;
}

struct data_file *data_file_open(const char *path)
{
	struct data_file *file = data_file_refuse(path, NULL);

	/* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
	file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file->fd < 0 || fstat(file->fd, &file->opened) < 0)
		file->unavailable = g_strdup(g_strerror(errno));
	else if (S_ISDIR(file->opened.st_mode))
		file->unavailable = g_strdup("it is a folder, not a file");
	else if (!S_ISREG(file->opened.st_mode))
		file->unavailable = g_strdup("it is a pipe or a device, not a regular file");
	return file;
}

void data_file_free(struct data_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	g_free(file->unavailable);
	g_free(file->path);
	g_free(file);
}

static bool same_contents(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

bool data_file_read(const struct data_file *file, uint64_t offset, void *buffer, size_t size,
		    GError **err)
{
	struct stat now;
	size_t done = 0;

	if (file->unavailable)
		return fail(err, "%s: %s", file->path, file->unavailable);
	while (done < size) {
		ssize_t got = pread(file->fd, (char *)buffer + done, size - done, offset + done);

		if (got < 0)
			return fail(err, "%s: %s", file->path, g_strerror(errno));
		if (got == 0)
			break;
		done += got;
	}
	/* Looking afterwards also catches a write that came during the read. */
	if (fstat(file->fd, &now) < 0 || !same_contents(&now, &file->opened))
		return fail(err, "%s has changed since it was opened; use `reload`", file->path);
	return done == size || fail(err, "%s is too short for the data it should hold", file->path);
}

char *descriptor_path(pid_t process, int fd)
{
	return g_strdup_printf("/proc/%d/fd/%d", process, fd);
}

bool data_file_is_stale(const struct data_file *file)
{
	struct stat now;

	return !file->unavailable &&
	       (stat(file->path, &now) < 0 || !same_contents(&now, &file->opened));
}
