/* Memory that is handed out in small pieces and freed all at once. */
#pragma once

#include <glib.h>
#include <stddef.h>

/* An arena that is all zero is empty and ready. */
struct arena {
	struct arena_chunk *chunks;
	char *next, *end;
};

/* Page faults are much of the cost of loading a large graph. */
void advise_huge_pages(void *memory, size_t size);

void *arena_grow(struct arena *arena, size_t size);

/* Memory that is aligned to eight bytes and not cleared. */
static inline void *arena_alloc_raw(struct arena *arena, size_t size)
{
	char *piece = arena->next;

	size = (size + 7) & ~(size_t)7;
	if (!piece || size > (size_t)(arena->end - piece))
		return arena_grow(arena, size);
	arena->next += size;
	return piece;
}

static inline void *arena_alloc(struct arena *arena, size_t size)
{
	return memset(arena_alloc_raw(arena, size), 0, size);
}

#define arena_new(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (size_t)(count)))

/* The copy ends with a NUL, so it also serves as a string. */
void *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Forgets every piece but keeps some memory for the next ones. */
void arena_reset(struct arena *arena);
void arena_clear(struct arena *arena);

typedef struct arena Arena;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arena, arena_clear)
