/* Where an op comes from: its line in the user's code, and the layer that it is part of. */
#include "ir/formats/paddle/desc/reader.h"
#include "ir/graph/torch.h"

#define FRAME_START "File \""
#define FRAME_MIDDLE "\", line "

/* A call stack, as far as it has been read. */
struct stack {
	struct blob file, line; /* of the innermost frame that is the user's */
	struct blob layer;      /* that the last frame calls, if that is `self.NAME(` */
	GString *path;
};

static const char *find(struct blob text, const char *part)
{
	return memmem(text.data, text.size, part, strlen(part));
}

static struct blob rest_from(struct blob text, const char *at)
{
	return (struct blob){ at, text.data + text.size - at };
}

static struct blob leading_word(struct blob text)
{
	size_t size = 0;

	while (size < text.size && (g_ascii_isalnum(text.data[size]) || text.data[size] == '_'))
		size++;
	return (struct blob){ text.data, size };
}

static bool is_framework(struct blob file)
{
	static const char *const marks[] = { "-packages/paddle/", "-packages\\paddle\\",
					     "/python/paddle/",   "/paddle/fluid/",
					     "/paddle/nn/",       "/paddle/base/",
					     "/decorator.py",     "<decorator-gen" };

	for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
		if (find(file, marks[i]))
			return true;
	return false;
}

/* A line that calls several layers does not tell which is meant. */
static struct blob layer_called(struct blob code)
{
	struct blob layer = { 0 };

	for (const char *at; (at = find(code, "self."));) {
		code = rest_from(code, at + strlen("self."));
		struct blob word = leading_word(code);

		if (word.size == code.size || code.data[word.size] != '(')
			continue;
		if (layer.size)
			return (struct blob){ 0 };
		layer = word;
	}
	return layer;
}

/* Old programs have a frame and its line of code in one string, and newer ones in two. */
static void read_frame(struct stack *stack, struct blob text)
{
	const char *start = text.size ? find(text, FRAME_START) : NULL;
	const char *middle =
		start ? find(rest_from(text, start + strlen(FRAME_START)), FRAME_MIDDLE) : NULL;

	if (middle) {
		struct blob file = { start + strlen(FRAME_START) };

		file.size = middle - file.data;
		text = rest_from(text, middle + strlen(FRAME_MIDDLE));
		if (!is_framework(file)) {
			stack->file = file;
			stack->line = leading_word(text);
		}
		if (stack->layer.size && find(text, ", in __call__")) {
			g_string_append(stack->path, stack->path->len ? "." : "");
			g_string_append_len(stack->path, stack->layer.data,
					    (gssize)stack->layer.size);
		}
	}
	stack->layer = text.size ? layer_called(text) : (struct blob){ 0 };
}

/* From "/backbone/conv/", or else nothing. */
static bool take_named_scope(GString *path, const Paddle__Attr *attr)
{
	if (!attr || attr->text.len < 2)
		return false;
	g_autofree char *name = g_strndup((const char *)attr->text.data, attr->text.len);

	g_strdelimit(g_strstrip(g_strdelimit(name, "/", ' ')), " ", '.');
	if (*name)
		g_string_assign(path, name);
	return *name;
}

void desc_read_origin(struct graph *graph, const struct desc_op *op, struct node *node)
{
	const Paddle__Attr *frames = desc_find_attr(op->proto, "op_callstack");
	struct notes *notes = arena_new(&graph->arena, struct notes, 1);
	g_autoptr(GString) path = g_string_new(NULL);
	struct stack stack = { .path = path };

	for (size_t i = 0; frames && i < frames->n_texts; i++)
		read_frame(&stack, (struct blob){ (const char *)frames->texts[i].data,
						  frames->texts[i].len });
	notes->unknown = op->encoded;
	if (stack.file.size && stack.line.size) {
		struct property source = { NOTE_SOURCE,
					   arena_printf(&graph->arena, "%.*s:%.*s",
							(int)stack.file.size, stack.file.data,
							(int)stack.line.size, stack.line.data) };

		notes->properties = arena_copy(&graph->arena, &source, sizeof(source));
		notes->n_properties = 1;
	}
	node->notes = notes;
	if (!take_named_scope(path, desc_find_attr(op->proto, "struct_name")) && !path->len)
		take_named_scope(path, desc_find_attr(op->proto, "op_namescope"));
	node->scope = graph_scope(graph, path->str);
	if (!node->scope && node->block->owner)
		node->scope = node->block->owner->scope;
}
