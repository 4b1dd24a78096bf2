/* Making and reading literals. */
#pragma once

#include "ir/graph/literal.h"
#include "ir/graph/tensor.h"

static inline struct literal literal_none(void)
{
	return (struct literal){ LITERAL_NONE };
}

static inline struct literal literal_bool(bool truth)
{
	return (struct literal){ LITERAL_BOOL, .integer = truth };
}

static inline struct literal literal_int(int64_t integer)
{
	return (struct literal){ LITERAL_INT, .integer = integer };
}

static inline struct literal literal_float(double real)
{
	return (struct literal){ LITERAL_FLOAT, .number = { real } };
}

/* These borrow what they are given. */

static inline struct literal literal_bytes(const void *data, size_t size)
{
	return (struct literal){ LITERAL_STRING, .text = { data, size } };
}

/* None for NULL. */
static inline struct literal literal_string(const char *text)
{
	return text ? literal_bytes(text, strlen(text)) : literal_none();
}

static inline struct literal literal_tensor(const struct tensor *tensor)
{
	return (struct literal){ LITERAL_TENSOR, .tensor = tensor };
}

static inline struct literal literal_items(enum literal_kind kind, const struct literal *items,
					   size_t count)
{
	return (struct literal){ kind, count, .items = items };
}

/* The items last as long as the enclosing C block. */
#define LITERALS(kind, ...)                                                                        \
	literal_items(kind, (struct literal[]){ __VA_ARGS__ },                                     \
		      sizeof((struct literal[]){ __VA_ARGS__ }) / sizeof(struct literal))
#define FIELD(name, literal) literal_string(name), literal
/* As RECORD(FIELD("op", literal_string(name)), FIELD("inputs", inputs)). */
#define RECORD(...) LITERALS(LITERAL_DICT, __VA_ARGS__)

/* A deep copy, but for tensors, which it shares. */
struct literal literal_copy(struct arena *arena, const struct literal *literal);

/* The value at a string key; None if there is none, or if `record` is NULL or no dict. */
const struct literal *literal_field(const struct literal *record, const char *name);
/* These give the fallback for a literal of another kind. A bool counts as an integer. */
int64_t literal_as_int(const struct literal *literal, int64_t fallback);
const char *literal_as_string(const struct literal *literal, const char *fallback);

/* Takes any literal; one without items has none to visit. */
#define for_each_item(each, holder)                                                                \
	for (const struct literal *each = (holder)->items;                                         \
	     literal_has_items(holder) && (holder)->count &&                                       \
	     each < (holder)->items + (holder)->count;                                             \
	     each++)
