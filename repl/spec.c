#include "repl/spec.h"

#include "ir/graph/bounds.h"
#include "ir/graph/error.h"
#include "ir/shapes/dim.h"

#define FORMS "write 1x3x224x224, [batch,3,h,w] or [1,128]i64"

static dim_t any_symbol(const char *name, void *unused)
{
	return dim_symbol(&(struct symbol){ name, SYMBOL_INPUT, 1, MAX_SYMBOL_SIZE });
}

static bool parse_dim(char *text, struct declared_dim *dim, struct arena *arena, GError **err)
{
	const char *const unnamed[] = { "?", "*", "-1", "None", NULL };

	*dim = (struct declared_dim){ -1 };
	if (g_strv_contains(unnamed, g_strstrip(text)))
		return true;
	dim_t size = dim_parse(text, any_symbol, NULL);

	if (size == DIM_UNKNOWN)
		return fail(err, "`%s` is not a size, a name or a formula", text);
	if (!dim_is_const(size))
		dim->name = arena_strdup(arena, text);
	else if ((dim->size = size) < 0)
		return fail(err, "a size cannot be %s", text);
	return true;
}

/* Commas part the sizes, except within the brackets of a formula. */
static GPtrArray *split_list(const char *list)
{
	GPtrArray *parts = g_ptr_array_new_with_free_func(g_free);
	const char *start = list;
	int depth = 0;

	for (const char *at = list; *at; at++) {
		depth += (*at == '(') - (*at == ')');
		if (*at == ',' && !depth) {
			g_ptr_array_add(parts, g_strndup(start, at - start));
			start = at + 1;
		}
	}
	/* Python ends a tuple of one with a comma. */
	if (start[strspn(start, " ")])
		g_ptr_array_add(parts, g_strdup(start));
	return parts;
}

/* An x parts sizes only beside a number or a question mark, so that max_len stays a name. */
static GPtrArray *split_bare(const char *text)
{
	g_autoptr(GRegex) cross =
		g_regex_new("(?<=[\\d?])[xX]|[xX](?=[\\d?]|-1)|\xc3\x97", G_REGEX_RAW, 0, NULL);
	g_autofree char *list = strchr(text, ',')
					? g_strdup(text)
					: g_regex_replace_literal(cross, text, -1, 0, ",", 0, NULL);

	return split_list(list);
}

static bool parse_dtype(const char *before, const char *after, struct type *type, GError **err)
{
	const char *name = *before ? before : after + (*after == ':');

	if (*before && *after)
		return fail(err, "`%s` is left over", after);
	type->dtype = dtype_from_name(name);
	return type->dtype || (!*before && !*after) || fail(err, "`%s` is not a type", name);
}

static bool parse(char *text, struct type *type, struct arena *arena, GError **err)
{
	char *open = *text == '(' ? text : strchr(text, '[');
	char *close = open ? strrchr(open, *open == '(' ? ')' : ']') : strchr(text, ':');
	g_autofree char *before = g_strndup(text, open ? open - text : 0);
	g_autofree char *after = g_strdup(close ? close + (open != NULL) : "");

	if (open && !close)
		return fail(err, "the bracket is not closed");
	if (close)
		*close = '\0';
	if (!open && (!*text || strchr("xX", text[strlen(text) - 1])))
		return fail(err, "a size is missing");
	g_autoptr(GPtrArray) parts = open ? split_list(open + 1) : split_bare(text);

	if (parts->len > MAX_RANK)
		return fail(err, "its rank is past the limit of %d", MAX_RANK);
	struct declared_dim *dims = arena_new(arena, struct declared_dim, parts->len);

	*type = (struct type){ TYPE_TENSOR, .rank = (int)parts->len, .dims = dims };
	for (guint i = 0; i < parts->len; i++) {
		if (!parse_dim(parts->pdata[i], &dims[i], arena, err))
			return false;
		/* Nx3xHxW could be three sizes or four, and a lone name is more likely a file. */
		if (!open && dims[i].name && !strchr(text, ',') &&
		    (parts->len == 1 || strpbrk(dims[i].name, "xX")))
			return fail(err, "`%s` is unclear without brackets", dims[i].name);
	}
	return parse_dtype(before, after, type, err);
}

struct type *spec_parse(const char *text, struct arena *arena, GError **err)
{
	g_autofree char *copy = g_strstrip(g_strdup(text));
	g_autoptr(GError) cause = NULL;
	struct type *type = arena_new(arena, struct type, 1);

	if (parse(copy, type, arena, &cause))
		return type;
	error_set(err, "bad shape `%s`: %s; " FORMS, text, cause->message);
	return NULL;
}
