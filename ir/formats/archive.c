#include "ir/formats/archive.h"

#include "ir/graph/error.h"

#include <errno.h>
#include <zip.h>

enum {
	READ_STEP = 1 << 20
};

struct archive {
	const struct data_file *file;
	uint64_t start, size; /* of the part of the file that it takes */
	uint64_t position;    /* of libzip within that part */
	zip_error_t source_error;
	GError *read_error;
	zip_t *zip;
	struct member *members;
	size_t n_members;
	GHashTable *by_name;
};

static zip_int64_t source_read(struct archive *archive, void *buffer, uint64_t size)
{
	size = MIN(size, archive->size - archive->position);
	g_clear_error(&archive->read_error);
	if (!data_file_read(archive->file, archive->start + archive->position, buffer, size,
			    &archive->read_error)) {
		zip_error_set(&archive->source_error, ZIP_ER_READ, EIO);
		return -1;
	}
	archive->position += size;
	return (zip_int64_t)size;
}

/* libzip reads through this, so that it sees the file that we hold open. */
static zip_int64_t serve_source(void *state, void *data, zip_uint64_t size,
				zip_source_cmd_t command)
{
	struct archive *archive = state;
	zip_stat_t *status = data;
	zip_int64_t position;

	switch (command) {
	case ZIP_SOURCE_SUPPORTS:
		return ZIP_SOURCE_SUPPORTS_SEEKABLE;
	case ZIP_SOURCE_READ:
		return source_read(archive, data, size);
	case ZIP_SOURCE_SEEK:
		position = zip_source_seek_compute_offset(archive->position, archive->size, data,
							  size, &archive->source_error);
		if (position < 0)
			return -1;
		archive->position = position;
		return 0;
	case ZIP_SOURCE_TELL:
		return (zip_int64_t)archive->position;
	case ZIP_SOURCE_STAT:
		zip_stat_init(status);
		status->size = archive->size;
		status->valid = ZIP_STAT_SIZE;
		return sizeof(*status);
	case ZIP_SOURCE_ERROR:
		return zip_error_to_data(&archive->source_error, data, size);
	default:
		return 0;
	}
}

static bool damaged(struct archive *archive, const char *what, zip_error_t *cause, GError **err)
{
	if (archive->read_error)
		return fail(err, "%s", archive->read_error->message);
	if (zip_error_code_zip(cause) == ZIP_ER_NOZIP)
		return fail(err, "%s has no directory at its end; it may be truncated", what);
	return fail(err, "%s cannot be read: %s", what, zip_error_strerror(cause));
}

/*
 * Names are taken as bytes: libzip would take one with a control code for DOS text, and recode it.
 */
static void list_members(struct archive *archive)
{
	archive->n_members = zip_get_num_entries(archive->zip, 0);
	archive->members = g_new0(struct member, archive->n_members);
	archive->by_name = g_hash_table_new(g_str_hash, g_str_equal);
	for (size_t i = archive->n_members; i--;) {
		zip_stat_t status;

		zip_stat_init(&status);
		zip_stat_index(archive->zip, i, ZIP_FL_ENC_RAW, &status);
		archive->members[i] = (struct member){
			status.name ? status.name : "",
			status.size,
			status.comp_method == ZIP_CM_STORE && !status.encryption_method &&
				status.comp_size == status.size,
		};
		g_hash_table_insert(archive->by_name, (char *)archive->members[i].name,
				    &archive->members[i]);
	}
}

static struct archive *open_part(const struct data_file *file, uint64_t start, uint64_t size,
				 GError **err)
{
	g_autoptr(Archive) archive = g_new0(struct archive, 1);
	zip_error_t error;

	*archive = (struct archive){ file, start, size };
	zip_error_init(&archive->source_error);
	zip_error_init(&error);
	zip_source_t *source = zip_source_function_create(serve_source, archive, &error);

	archive->zip = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
	if (!archive->zip) {
		damaged(archive, "the zip archive", &error, err);
		zip_source_free(source);
		zip_error_fini(&error);
		return NULL;
	}
	list_members(archive);
	return g_steal_pointer(&archive);
}

struct archive *archive_open(const struct data_file *file, GError **err)
{
	return open_part(file, 0, data_file_size(file), err);
}

struct archive *archive_open_member(struct archive *outer, const struct member *member,
				    GError **err)
{
	uint64_t offset;

	return archive_locate(outer, member, &offset, err)
		       ? open_part(outer->file, offset, member->size, err)
		       : NULL;
}

void archive_free(struct archive *archive)
{
	if (archive->zip)
		zip_discard(archive->zip);
	zip_error_fini(&archive->source_error);
	g_clear_error(&archive->read_error);
	g_clear_pointer(&archive->by_name, g_hash_table_unref);
	g_free(archive->members);
	g_free(archive);
}

const struct member *archive_member(const struct archive *archive, size_t index)
{
	return index < archive->n_members ? &archive->members[index] : NULL;
}

const struct member *archive_find(const struct archive *archive, const char *name)
{
	return g_hash_table_lookup(archive->by_name, name);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(zip_file_t, zip_fclose)

static zip_file_t *open_member(struct archive *archive, const struct member *member, GError **err)
{
	zip_file_t *opened = zip_fopen_index(archive->zip, member - archive->members, 0);

	if (!opened)
		damaged(archive, member->name, zip_get_error(archive->zip), err);
	return opened;
}

/* Asks for a byte more than there should be, as libzip compares the checksum only at the end. */
static bool read_whole(struct archive *archive, const struct member *member, char *bytes,
		       GError **err)
{
	g_autoptr(zip_file_t) opened = open_member(archive, member, err);
	uint64_t done = 0;

	if (!opened)
		return false;
	for (zip_int64_t got = 1; got && done <= member->size; done += got) {
		got = zip_fread(opened, bytes + done, MIN(member->size + 1 - done, READ_STEP));
		if (got < 0)
			return damaged(archive, member->name, zip_file_get_error(opened), err);
		if (!keep_going(err))
			return false;
	}
	return done == member->size ||
	       fail(err, "%s does not have the size that the archive gives it", member->name);
}

GBytes *archive_read(struct archive *archive, const struct member *member, uint64_t limit,
		     GError **err)
{
	if (member->size > limit) {
		error_set(err,
			  "%s is too large to read: it has %" G_GUINT64_FORMAT
			  " bytes, past the limit of %" G_GUINT64_FORMAT,
			  member->name, member->size, limit);
		return NULL;
	}
	g_autofree char *bytes = member->size < SIZE_MAX ? g_try_malloc0(member->size + 1) : NULL;

	if (!bytes) {
		error_set(err,
			  "%s is too large to read: there is not memory for its %" G_GUINT64_FORMAT
			  " bytes",
			  member->name, member->size);
		return NULL;
	}
	if (!read_whole(archive, member, bytes, err))
		return NULL;
	return g_bytes_new_take(g_steal_pointer(&bytes), member->size);
}

/* libzip does not tell the offset, so we see where it goes for the first byte. */
bool archive_locate(struct archive *archive, const struct member *member, uint64_t *offset,
		    GError **err)
{
	char first;

	*offset = archive->start;
	if (!member->is_stored)
		return fail(err, "%s is compressed", member->name);
	if (!member->size)
		return true;
	g_autoptr(zip_file_t) opened = open_member(archive, member, err);

	if (!opened)
		return false;
	if (zip_fread(opened, &first, 1) != 1)
		return damaged(archive, member->name, zip_file_get_error(opened), err);
	if (member->size > archive->size - (archive->position - 1))
		return fail(err, "%s runs past the end of the archive", member->name);
	*offset += archive->position - 1;
	return true;
}
