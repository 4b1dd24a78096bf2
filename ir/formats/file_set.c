#include "ir/formats/file_set.h"

#include "ir/formats/write_file.h"
#include "ir/graph/error.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

enum {
	OPEN_FOLDERS = 4
};

void sync_folder_of(const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	remove(path);
	return 0;
}

void remove_folder(const char *path)
{
	nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

static char *kept_path(const char *earlier, const char *path)
{
	g_autofree char *name = g_path_get_basename(path);

	return g_build_filename(earlier, name, NULL);
}

/* The model comes first, since without hard links a file has to move. */
static bool keep_old_files(const GPtrArray *targets, const char *earlier, GError **err)
{
	for (guint i = targets->len; i--;) {
		const char *path = targets->pdata[i];
		g_autofree char *kept = kept_path(earlier, path);
		struct stat status;

		if (lstat(path, &status) < 0)
			continue;
		if (S_ISDIR(status.st_mode))
			return fail(err, "cannot write %s: it is a folder", path);
		if (link(path, kept) < 0 && rename(path, kept) < 0)
			return cannot_write(path, err);
		if (!i)
			sync_folder_of(kept);
	}
	return true;
}

static bool leave_note(const char *model, const char *earlier, GError **err)
{
	g_autofree char *name = g_path_get_basename(earlier);
	g_autofree char *note =
		g_strdup_printf(UNFINISHED_SAVE " The old files are in %s.\n", name);

	if (!g_file_set_contents(model, note, -1, err))
		return false;
	sync_folder_of(model);
	return true;
}

/* False if one could not go back. Then the model, which is the last, stays away too. */
static bool put_back(const GPtrArray *targets, guint placed, const char *earlier, bool has_note)
{
	for (guint i = 0; i < targets->len; i++) {
		const char *path = targets->pdata[i];
		g_autofree char *kept = kept_path(earlier, path);
		struct stat status;

		if (!lstat(kept, &status)) {
			if (rename(kept, path) < 0)
				return false;
		} else if (i < placed || (has_note && i == targets->len - 1)) {
			unlink(path);
		}
	}
	return true;
}

static guint place_new_files(const GPtrArray *sources, const GPtrArray *targets, GError **err)
{
	for (guint i = 0; i < targets->len; i++) {
		if (rename(sources->pdata[i], targets->pdata[i]) < 0) {
			cannot_write(targets->pdata[i], err);
			return i;
		}
		if (i + 2 >= targets->len)
			sync_folder_of(targets->pdata[i]);
	}
	return targets->len;
}

static bool exchange(const GPtrArray *sources, const GPtrArray *targets, GError **err)
{
	const char *model = targets->pdata[targets->len - 1];
	g_autofree char *folder = g_path_get_dirname(model);
	g_autofree char *earlier = g_build_filename(folder, "nndb-old-XXXXXX", NULL);
	bool needs_note = targets->len > 1 && g_file_test(model, G_FILE_TEST_EXISTS);

	if (!g_mkdtemp_full(earlier, ACCESSPERMS))
		return cannot_write(model, err);
	bool is_ready = keep_old_files(targets, earlier, err) &&
			(!needs_note || leave_note(model, earlier, err));
	guint placed = is_ready ? place_new_files(sources, targets, err) : 0;

	if (placed == targets->len || put_back(targets, placed, earlier, is_ready && needs_note))
		remove_folder(earlier);
	else
		g_prefix_error(err, "the old files are in %s: ", earlier);
	return placed == targets->len;
}

bool file_set_replace(const GPtrArray *sources, const GPtrArray *targets, GError **err)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	bool done = exchange(sources, targets, err);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return done;
}
