/* Reads zip archives, as PyTorch and NumPy write them. Errors do not name the file. */
#pragma once

#include "ir/graph/data_file.h"

struct member {
	const char *name;
	uint64_t size;  /* once unpacked */
	bool is_stored; /* its bytes lie in the file as they are */
};

typedef struct archive Archive;

/* The file must outlast the archive. */
struct archive *archive_open(const struct data_file *file, GError **err);
/* A stored member that is an archive itself. It needs only the file to outlast it. */
struct archive *archive_open_member(struct archive *outer, const struct member *member,
				    GError **err);
void archive_free(struct archive *archive);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Archive, archive_free)

/* In the archive's order; NULL past the last. */
const struct member *archive_member(const struct archive *archive, size_t index);
/* NULL if there is none of this name. */
const struct member *archive_find(const struct archive *archive, const char *name);

/* Refuses a member of more than `limit` bytes. A NUL follows the bytes. */
GBytes *archive_read(struct archive *archive, const struct member *member, uint64_t limit,
		     GError **err);
/* Where in the file the bytes of a stored member start. All of them lie within the file. */
bool archive_locate(struct archive *archive, const struct member *member, uint64_t *offset,
		    GError **err);
