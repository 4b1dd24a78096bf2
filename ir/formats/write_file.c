#include "ir/formats/write_file.h"

#include "ir/graph/error.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

bool cannot_write(const char *path, GError **err)
{
	return fail(err, "cannot write %s: %s", path, g_strerror(errno));
}

bool append_file(const char *path, const void *data, size_t size, GError **err)
{
	FILE *file = fopen(path, "ae");
	bool written = file && fwrite(data, 1, size, file) == size;

	if (file && fclose(file))
		written = false;
	return written || cannot_write(path, err);
}

bool write_file(const char *path, const void *data, size_t size, GError **err)
{
	g_autofree char *target = realpath(path, NULL);
	g_autofree char *folder = g_path_get_dirname(path);
	struct stat status;

	if (!stat(path, &status) && (!S_ISREG(status.st_mode) || g_str_has_prefix(path, "/dev/")))
		return append_file(path, data, size, err);
	if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
		return fail(err, "cannot write %s: there is no folder %s", path, folder);
	return g_file_set_contents(target ? target : path, data, (gssize)size, err);
}
