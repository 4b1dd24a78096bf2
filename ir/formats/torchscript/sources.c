/* The line of Python that each node of a TorchScript file comes from. */
#include "ir/formats/torchscript/reader.h"
#include "ir/graph/source.h"

struct script_source {
	const char *place;
	const char *user; /* `place` itself, a frame further out in a trace, or NULL */
};

/* A line of the stack is "FILE(LINE): FUNCTION", the innermost first. */
static const char *user_frame(struct script_reader *reader, const char *stack)
{
	g_auto(GStrv) lines = g_strsplit(stack, "\n", -1);

	for (char **line = lines; *line; line++) {
		char *end = g_strrstr(*line, "): ");
		char *number = end ? memrchr(*line, '(', end - *line) : NULL;

		/* Whatever called the tracer is no part of the model. */
		if (!number || strstr(*line, "_trace.py("))
			break;
		*number++ = *end = '\0';
		if (!source_is_in_torch(*line))
			return arena_printf(reader->arena, "%s:%s", *line, number);
	}
	return NULL;
}

void script_read_sources(struct script_reader *reader)
{
	const struct literal *sources = script_table(reader, "sources");
	bool is_traced = count_of(script_table(reader, "examples"));

	reader->sources = g_new0(struct script_source, count_of(sources));
	for (uint32_t i = 0; i < count_of(sources); i++) {
		const struct literal *stored = &sources->items[i];
		struct script_source *source = &reader->sources[i];
		const char *file = text_of(stored, "file");
		const char *stack = text_of(stored, "stack");

		is_traced |= *stack && g_str_has_prefix(stack, file);
		source->place = arena_printf(reader->arena, "%s:%" G_GUINT64_FORMAT, file,
					     index_of(stored, "line"));
		source->user = source_is_in_torch(file) ? user_frame(reader, stack) : source->place;
	}
	if (is_traced || count_of(sources))
		reader->graph->producer = is_traced ? "torch.jit.trace" : PRODUCER_SCRIPT;
}

static const struct script_source *source_of(const struct script_reader *reader,
					     const struct literal *stored)
{
	uint64_t index = index_of(stored, "source");

	return index < count_of(script_table(reader, "sources")) ? &reader->sources[index] : NULL;
}

const char *script_user_source(const struct script_reader *reader, const struct frame *frame,
			       const struct literal *stored)
{
	const struct script_source *source = source_of(reader, stored);

	return source && source->user ? source->user : frame->user_source;
}

const struct notes *script_notes(struct script_reader *reader, const struct frame *frame,
				 const struct literal *stored)
{
	const struct script_source *source = source_of(reader, stored);

	if (!source)
		return NULL;
	const char *user = script_user_source(reader, frame, stored);
	struct property properties[] = { { NOTE_SOURCE, source->place }, { NOTE_CALLER, user } };
	struct notes *notes = arena_new(reader->arena, struct notes, 1);

	notes->n_properties = user && user != source->place ? 2 : 1;
	notes->properties =
		arena_copy(reader->arena, properties, notes->n_properties * sizeof(*properties));
	return notes;
}
