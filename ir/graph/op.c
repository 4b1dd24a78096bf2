#include "ir/graph/op.h"

#include <glib.h>

#define ANY_ARITY .inputs = { 0, MANY }, .outputs = { 0, MANY }

const struct op_traits op_table[OP_COUNT] = {
	[OP_UNKNOWN] = { "", "", FAMILY_OTHER, ANY_ARITY, .sizing = ALL_INPUTS },
	[OP_CALL] = { "", "", FAMILY_CONTROL, ANY_ARITY, .sizing = ALL_INPUTS },
	[OP_EXPANDED] = { "", "", FAMILY_OTHER, ANY_ARITY, .sizing = ALL_INPUTS },
	[OP_RETURN] = { "", "", FAMILY_CONTROL, ANY_ARITY },
#define OP(id, domain, name, rule, ...) [OP_##id] = { domain, name, __VA_ARGS__ },
#include "ir/graph/ops/all.def"
#undef OP
};

static const struct {
	const char *name;
	enum op op;
} torch_synonyms[] = {
#define SYNONYM(id, name) { name, OP_##id },
#include "ir/graph/ops/synonyms.def"
#undef SYNONYM
};

static enum op find_row(const char *domain, const char *name)
{
	for (int op = OP_RETURN + 1; op < OP_COUNT; op++)
		if (!strcmp(op_table[op].name, name) && !strcmp(op_table[op].domain, domain))
			return op;
	return OP_UNKNOWN;
}

bool torch_name_is_in_place(const char *name)
{
	/* Python calls its & operator.and_, as `and` is a keyword. */
	return g_str_has_suffix(name, "_") && !g_str_has_suffix(name, "__") &&
	       !g_str_has_prefix(name, "operator::");
}

static enum op find_torch_row(const char *name)
{
	enum op op = find_row(DOMAIN_TORCH, name);

	for (size_t i = 0; !op && i < G_N_ELEMENTS(torch_synonyms); i++)
		if (!strcmp(torch_synonyms[i].name, name))
			op = torch_synonyms[i].op;
	return op;
}

/* An in-place op shares the row of the one that makes a new tensor, unless it has its own. */
static enum op find_torch_op(const char *name, const char *overload)
{
	g_autofree char *full = g_strconcat(name, ".", overload, NULL);
	g_auto(GStrv) words = g_strsplit(overload, "_", -1);
	enum op op = find_torch_row(full);

	/* It gives the tensor passed as `out`, of which the plain op's row says nothing true. */
	if (g_strv_contains((const char *const *)words, "out"))
		return OP_UNKNOWN;
	if (op || (op = find_torch_row(name)) || !torch_name_is_in_place(name))
		return op;
	g_autofree char *plain = g_strndup(name, strlen(name) - 1);

	return find_torch_row(plain);
}

enum op op_find(const char *domain, const char *name, const char *overload)
{
	if (!strcmp(domain, "ai.onnx"))
		domain = DOMAIN_ONNX;
	return !strcmp(domain, DOMAIN_TORCH) ? find_torch_op(name, overload)
					     : find_row(domain, name);
}
