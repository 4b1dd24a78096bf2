#include "ir/graph/arena.h"

#include <stdint.h>
#include <sys/mman.h>

enum {
	FIRST_CHUNK = 32 << 10,
	HUGE_PAGE = 2 << 20,
};

struct arena_chunk {
	struct arena_chunk *older;
	size_t size;
	char bytes[];
};

void advise_huge_pages(void *memory, size_t size)
{
	size_t skipped = -(uintptr_t)memory % HUGE_PAGE;

	if (size >= skipped + HUGE_PAGE)
		madvise((char *)memory + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE,
			MADV_HUGEPAGE);
}

static struct arena_chunk *chunk_new(size_t size)
{
	struct arena_chunk *chunk = g_aligned_alloc(1, size, size >= HUGE_PAGE ? HUGE_PAGE : 16);

	advise_huge_pages(chunk, size);
	chunk->size = size;
	return chunk;
}

void *arena_grow(struct arena *arena, size_t size)
{
	size_t usual = arena->chunks ? MIN(arena->chunks->size * 2, HUGE_PAGE) : FIRST_CHUNK;
	struct arena_chunk *chunk = chunk_new(MAX(usual, size + sizeof(*chunk)));

	chunk->older = arena->chunks;
	arena->chunks = chunk;
	arena->next = chunk->bytes + size;
	arena->end = (char *)chunk + chunk->size;
	return chunk->bytes;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	char *copy = arena_alloc_raw(arena, size + 1);

	if (size)
		memcpy(copy, data, size);
	copy[size] = '\0';
	return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return text ? arena_copy(arena, text, strlen(text)) : NULL;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	return arena_strdup(arena, text);
}

static void free_chunks(struct arena_chunk *chunk)
{
	while (chunk) {
		struct arena_chunk *older = chunk->older;

		g_aligned_free(chunk);
		chunk = older;
	}
}

void arena_reset(struct arena *arena)
{
	if (!arena->chunks)
		return;
	free_chunks(g_steal_pointer(&arena->chunks->older));
	arena->next = arena->chunks->bytes;
}

void arena_clear(struct arena *arena)
{
	free_chunks(arena->chunks);
	*arena = (struct arena){ 0 };
}
