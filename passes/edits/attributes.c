/* Whether an op has an attribute of some name. A runtime refuses a node with any other. */
#include "ir/graph/suggest.h"
#include "passes/edits/edits.h"
#include "passes/rewrites/opset_changes.h"

static const char *const attributes[OP_COUNT] = {
#define ATTRIBUTES(id, words) [OP_##id] = words,
#include "passes/edits/attributes.def"
#undef ATTRIBUTES
};

bool op_attributes_are_known(const struct op_type *type)
{
	return type->op > OP_RETURN && !*op_table[type->op].domain && !type->slots &&
	       type->opset >= OLDEST_RAISED_OPSET && type->opset <= NEWEST_OPSET;
}

/* Cuts a word's bound off it. NULL if the opset meets that; otherwise it in words. Free it. */
static char *unmet_bound(char *word, int opset)
{
	char *sign = strpbrk(word, "<>");

	if (!sign)
		return NULL;
	bool is_end = *sign == '<';
	int bound = (int)g_ascii_strtoll(sign + strspn(sign, "<>="), NULL, 10);

	*sign = '\0';
	return (opset < bound) == is_end
		       ? NULL
		       : g_strdup_printf("%s opset %d", is_end ? "before" : "from", bound);
}

char *why_op_lacks_attr(const struct op_type *type, const char *name)
{
	g_auto(GStrv) words = g_strsplit(attributes[type->op] ? attributes[type->op] : "", " ", -1);
	g_autoptr(GString) others = g_string_new(NULL);
	struct suggestion near = { name };

	for (char **word = words; *word; word++) {
		g_autofree char *unmet = unmet_bound(*word, type->opset);

		if (!strcmp(*word, name))
			return unmet ? g_strdup_printf("%s has the attribute `%s` only %s, and the "
						       "model has opset %d",
						       type->name, name, unmet, type->opset)
				     : NULL;
		if (unmet)
			continue;
		suggest(&near, *word);
		g_string_append_printf(others, "%s%s", others->len ? ", " : "", *word);
	}
	g_autofree char *hint =
		near.best ? suggestion_text(&near)
			  : g_strconcat("; it has ", others->len ? others->str : "none", NULL);

	return g_strdup_printf("%s has no attribute `%s`%s", type->name, name, hint);
}
