/* A file that is written under a temporary name, and takes its real one only when it is whole. */
#pragma once

#include "ir/graph/data_file.h"

typedef struct draft {
	char *path;      /* that it is meant for */
	char *temporary; /* NULL once it has been put in place */
	int fd;
	uint8_t *buffer;
	size_t held;
	uint64_t size;
	GString *memory; /* in place of a file */
	GError *error;   /* the first; what is written after it is dropped */
} Draft;

/* It gets the owner and permissions of the file `like`, if there is one. */
struct draft *draft_new(const char *path, const char *like, GError **err);
/* One for a path that the user has given: it is checked, and symbolic links are followed. */
struct draft *draft_for(const char *path, GError **err);
/* One that gathers its bytes in `memory`, and is never placed. */
struct draft *draft_in_memory(void);
/* Removes the file unless it has been put in place. */
void draft_free(struct draft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)

void draft_write(struct draft *draft, const void *data, size_t size);
void draft_copy(struct draft *draft, const struct data_file *from, uint64_t offset, uint64_t size);
/* Waits until it is all on the disk, and reports any error since the start, or Ctrl-C. */
bool draft_finish(struct draft *draft, GError **err);

/* These take a finished draft. */

/* Gives up its buffer and its descriptor, for when many drafts wait to be placed. */
void draft_close(struct draft *draft);
/* Replaces whatever has its name; a symbolic link is not followed. */
bool draft_place(struct draft *draft, GError **err);
/* All or none, as file_set_replace has it: the last is the model. */
bool drafts_place(const GPtrArray *drafts, GError **err);
/* The same file as a draft for another name; NULL if the file system has no hard links. */
struct draft *draft_link(const struct draft *draft, const char *path);
