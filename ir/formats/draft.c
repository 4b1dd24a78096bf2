#include "ir/formats/draft.h"

#include "ir/formats/file_set.h"
#include "ir/formats/write_file.h"
#include "ir/graph/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
	BUFFER_SIZE = 256 << 10,
	/* The disk is kept within about this much of us, since Ctrl-C cannot cut a sync short. */
	SYNC_STEP = 64 << 20,
};

static bool take_permissions(int fd, const struct stat *old)
{
	mode_t mode = old->st_mode & ACCESSPERMS;

	/* What the old group was allowed must not pass to another. */
	if (fchown(fd, old->st_uid, old->st_gid) < 0 && fchown(fd, -1, old->st_gid) < 0)
		mode = (mode & ~S_IRWXG) | (mode & S_IRWXO) << 3;
	return !fchmod(fd, mode) || errno == EPERM || errno == ENOTSUP;
}

struct draft *draft_new(const char *path, const char *like, GError **err)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autoptr(Draft) draft = g_new0(struct draft, 1);
	struct stat old;
	bool has_old = !stat(like, &old);

	draft->path = g_strdup(path);
	draft->temporary = g_build_filename(folder, ".nndb-XXXXXX", NULL);
	draft->buffer = g_malloc(BUFFER_SIZE);
	draft->fd = g_mkstemp_full(draft->temporary, O_WRONLY | O_CLOEXEC, has_old ? 0600 : 0666);
	if (draft->fd >= 0 && (!has_old || take_permissions(draft->fd, &old)))
		return g_steal_pointer(&draft);
	cannot_write(path, err);
	if (draft->fd < 0)
		g_clear_pointer(&draft->temporary, g_free);
	return NULL;
}

struct draft *draft_for(const char *path, GError **err)
{
	g_autofree char *target = follow_links(path);

	return check_replaceable(path, err) ? draft_new(target, target, err) : NULL;
}

struct draft *draft_in_memory(void)
{
	struct draft draft = { .fd = -1,
			       .buffer = g_malloc(BUFFER_SIZE),
			       .memory = g_string_new(NULL) };

	return g_memdup2(&draft, sizeof(draft));
}

void draft_free(struct draft *draft)
{
	if (draft->memory)
		g_string_free(draft->memory, true);
	if (draft->fd >= 0)
		close(draft->fd);
	if (draft->temporary)
		unlink(draft->temporary);
	g_clear_error(&draft->error);
	g_free(draft->buffer);
	g_free(draft->temporary);
	g_free(draft->path);
	g_free(draft);
}

static void flush(struct draft *draft)
{
	if (draft->memory) {
		g_string_append_len(draft->memory, (char *)draft->buffer, (gssize)draft->held);
		draft->held = 0;
		return;
	}
	for (size_t done = 0; done < draft->held && !draft->error && keep_going(&draft->error);) {
		ssize_t written = write(draft->fd, draft->buffer + done, draft->held - done);

		if (written >= 0)
			done += written;
		else if (errno != EINTR)
			cannot_write(draft->path, &draft->error);
	}
	draft->held = 0;
	if (!draft->error && draft->size % SYNC_STEP == 0 &&
	    sync_file_range(draft->fd, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE) <
		    0 &&
	    (errno == EIO || errno == ENOSPC))
		cannot_write(draft->path, &draft->error);
}

static void advance(struct draft *draft, size_t size)
{
	draft->held += size;
	draft->size += size;
	if (draft->held == BUFFER_SIZE)
		flush(draft);
}

void draft_write(struct draft *draft, const void *data, size_t size)
{
	for (size_t done = 0, part; done < size && !draft->error; done += part) {
		part = MIN(size - done, BUFFER_SIZE - draft->held);
		memcpy(draft->buffer + draft->held, (const char *)data + done, part);
		advance(draft, part);
	}
}

void draft_copy(struct draft *draft, const struct data_file *from, uint64_t offset, uint64_t size)
{
	for (uint64_t done = 0, part; done < size && !draft->error; done += part) {
		part = MIN(size - done, BUFFER_SIZE - draft->held);
		if (data_file_read(from, offset + done, draft->buffer + draft->held, part,
				   &draft->error))
			advance(draft, part);
	}
}

bool draft_finish(struct draft *draft, GError **err)
{
	flush(draft);
	if (draft->error) {
		g_propagate_error(err, g_steal_pointer(&draft->error));
		return false;
	}
	if (!draft->memory && fsync(draft->fd) < 0 && errno != EINVAL)
		return cannot_write(draft->path, err);
	return keep_going(err);
}

void draft_close(struct draft *draft)
{
	close(draft->fd);
	draft->fd = -1;
	g_clear_pointer(&draft->buffer, g_free);
}

bool draft_place(struct draft *draft, GError **err)
{
	if (rename(draft->temporary, draft->path) < 0)
		return cannot_write(draft->path, err);
	g_clear_pointer(&draft->temporary, g_free);
	sync_folder_of(draft->path);
	return true;
}

bool drafts_place(const GPtrArray *drafts, GError **err)
{
	g_autoptr(GPtrArray) sources = g_ptr_array_new(), targets = g_ptr_array_new();

	for (guint i = 0; i < drafts->len; i++) {
		const struct draft *draft = drafts->pdata[i];

		g_ptr_array_add(sources, draft->temporary);
		g_ptr_array_add(targets, draft->path);
	}
	if (!file_set_replace(sources, targets, err))
		return false;
	for (guint i = 0; i < drafts->len; i++)
		g_clear_pointer(&((struct draft *)drafts->pdata[i])->temporary, g_free);
	return true;
}

struct draft *draft_link(const struct draft *draft, const char *path)
{
	g_autofree char *temporary = g_strconcat(draft->temporary, "+", NULL);

	if (link(draft->temporary, temporary) < 0)
		return NULL;
	struct draft twin = { g_strdup(path), g_steal_pointer(&temporary), -1,
			      .size = draft->size };

	return g_memdup2(&twin, sizeof(twin));
}
