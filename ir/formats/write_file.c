#include "ir/formats/write_file.h"

#include "ir/formats/draft.h"
#include "ir/graph/error.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
	MAX_LINKS = 40
};

bool cannot_write(const char *path, GError **err)
{
	return fail(err, "cannot write %s: %s", path, g_strerror(errno));
}

char *follow_links(const char *path)
{
	char *at = g_strdup(path);

	for (int i = 0; i < MAX_LINKS; i++) {
		g_autofree char *target = g_file_read_link(at, NULL);
		g_autofree char *folder = g_path_get_dirname(at);

		if (!target)
			break;
		g_free(at);
		at = g_build_filename(g_path_is_absolute(target) ? "" : folder, target, NULL);
	}
	return at;
}

bool check_replaceable(const char *path, GError **err)
{
	g_autofree char *target = follow_links(path), *folder = g_path_get_dirname(target);
	struct stat status;

	if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
		return fail(err, "cannot write %s: there is no folder %s", path, folder);
	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return fail(err, "cannot write %s: it is not a regular file", path);
	return !access(path, W_OK) || errno == ENOENT || cannot_write(path, err);
}

bool append_file(const char *path, const void *data, size_t size, GError **err)
{
	FILE *file = fopen(path, "ae");
	bool written = file && fwrite(data, 1, size, file) == size;

	if (file && fclose(file))
		written = false;
	return written || cannot_write(path, err);
}

/* A descriptor's name, as /dev/stdout, may lead to a plain file that its owner goes on writing. */
static bool is_stream(const char *path)
{
	struct stat status;

	return !stat(path, &status) &&
	       (!S_ISREG(status.st_mode) || g_str_has_prefix(path, "/dev/std") ||
		g_str_has_prefix(path, "/dev/fd/") || g_str_has_prefix(path, "/proc/"));
}

bool write_file(const char *path, const void *data, size_t size, GError **err)
{
	if (is_stream(path))
		return append_file(path, data, size, err);
	g_autoptr(Draft) draft = draft_for(path, err);

	if (!draft)
		return false;
	draft_write(draft, data, size);
	return draft_finish(draft, err) && draft_place(draft, err);
}
