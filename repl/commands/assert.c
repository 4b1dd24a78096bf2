/* Claims that a script makes about a model. They compare with words, since > redirects. */
#include "passes/constraints.h"
#include "passes/flow.h"
#include "repl/lets.h"
#include "repl/spec.h"
#include "views/spell.h"

#define RELATIONS "is|at-least|at-most"
#define CLAIMS "shape|dtype|count|free|linked|not"
#define FORMS                                                                                      \
	"assert shape SEL is SPEC, assert dtype SEL is TYPE, assert count SEL " RELATIONS          \
	" N, assert free SYMBOL, or assert [not] linked A B"

/* A claim that could be judged is true, or leaves in `finding` what was found instead. */
struct claim {
	struct repl *repl;
	const struct args *args;
	char *finding;
};

struct lookup {
	const struct graph *graph;
	GArray *symbols; /* of the inputs, and of the shape that is judged */
};

static dim_t find_symbol(const char *name, void *data)
{
	const struct lookup *lookup = data;
	const struct graph *graph = lookup->graph;

	for (guint i = 0; i < lookup->symbols->len; i++) {
		dim_t symbol = g_array_index(lookup->symbols, dim_t, i);

		if (strcmp(dim_as_symbol(symbol)->name, name) != 0)
			continue;
		for (uint32_t k = 0; k < graph->n_bindings; k++)
			if (!strcmp(graph->bindings[k].symbol, name))
				return graph->bindings[k].size;
		return symbol;
	}
	return DIM_UNKNOWN;
}

static bool has_type(struct shapes *shapes, const struct fact *fact, const struct type *type)
{
	g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(dim_t));
	const GArray *of_inputs = shapes_input_symbols(shapes);

	if (fact->kind != TYPE_TENSOR || (type->dtype && type->dtype != fact->dtype) ||
	    (type->rank >= 0 && type->rank != fact->shape.count))
		return false;
	for (guint i = 0; i < of_inputs->len; i++)
		g_array_append_val(symbols,
				   g_array_index(of_inputs, struct input_symbol, i).symbol);
	for (int i = 0; i < type->rank; i++) {
		const struct declared_dim *wanted = &type->dims[i];
		dim_t size = wanted->size;

		dim_list_symbols(fact->shape.at[i], symbols);
		if (wanted->name)
			size = dim_parse(wanted->name, find_symbol,
					 &(struct lookup){ shapes_graph(shapes), symbols });
		if ((wanted->name || wanted->size >= 0) && !dim_same(size, fact->shape.at[i]))
			return false;
	}
	return true;
}

static bool judge_type(struct claim *claim, bool of_shape, GError **err)
{
	guint count = args_count(claim->args);
	const char *spec = args_word(claim->args, count - 1);
	g_auto(Arena) arena = { 0 };
	struct type only_dtype = { TYPE_TENSOR, dtype_from_name(spec), -1 };

	if (count < 4 || strcmp(args_word(claim->args, count - 2), "is") != 0)
		return fail(err, "expected " FORMS);
	if (!of_shape && !only_dtype.dtype)
		return fail(err, "unknown type `%s`", spec);
	const struct type *type = of_shape ? spec_parse(spec, &arena, err) : &only_dtype;
	g_auto(MixedSelection) mixed = { 0 };
	g_autoptr(GArray) values =
		type && args_select_mixed(claim->repl, claim->args, 1, count - 2, true, &mixed, err)
			? mixed_values(claim->repl, &mixed)
			: NULL;

	for (guint i = 0; values && i < values->len && !claim->finding; i++) {
		struct known_value known = g_array_index(values, struct known_value, i);
		const struct value *value = known.value;
		const struct fact *fact = shapes_fact(known.shapes, value);
		g_autofree char *found =
			has_type(known.shapes, fact, type) ? NULL : fact_text(fact);

		if (found)
			claim->finding =
				g_strdup_printf("%s is %s, not %s", value->name, found, spec);
	}
	return values;
}

static bool judge_count(struct claim *claim, GError **err)
{
	const struct args *args = claim->args;
	guint words = args_count(args);
	uint64_t bound;

	if (words < 4)
		return fail(err, "expected " FORMS);
	int relation = parse_choice(args_word(args, words - 2), RELATIONS, err);

	if (relation < 0 || !parse_count(args_word(args, words - 1), "the count", 0, &bound, err))
		return false;
	g_autoptr(Selection) selection = args_select(claim->repl, args, 1, words - 2, err);

	if (!selection)
		return false;
	uint64_t count =
		bitset_count(selection->is_of_values ? selection->values : selection->nodes);
	const bool holds[] = { count == bound, count >= bound, count <= bound };
	const char *const words_for[] = { "", "at least ", "at most " };

	if (!holds[relation])
		claim->finding = g_strdup_printf("the count of %s%s is %" G_GUINT64_FORMAT
						 ", not %s%" G_GUINT64_FORMAT,
						 args_word(args, 1), words > 4 ? " ..." : "", count,
						 words_for[relation], bound);
	return true;
}

static bool judge_link(struct claim *claim, bool negated, GError **err)
{
	const struct args *args = claim->args;
	guint first = 1 + negated;

	if (args_count(args) != first + 2 || strcmp(args_word(args, first - 1), "linked") != 0)
		return fail(err, "expected " FORMS);
	g_autoptr(Selection) from = args_select_some(claim->repl, args, first, first + 1, err);
	g_autoptr(Selection) to =
		from ? args_select_some(claim->repl, args, first + 1, first + 2, err) : NULL;

	if (!to)
		return false;
	g_autoptr(Bitset) reached = flow_descendants(claim->repl->graph, from->values);

	bitset_intersect(reached, to->values);
	if ((bitset_count(reached) > 0) == negated)
		claim->finding = g_strdup_printf("%s %s %s", args_word(args, first),
						 negated ? "reaches" : "does not reach",
						 args_word(args, first + 1));
	return true;
}

static bool names_symbol(const GArray *symbols, const char *name)
{
	for (guint i = 0; i < symbols->len; i++)
		if (!strcmp(dim_as_symbol(g_array_index(symbols, dim_t, i))->name, name))
			return true;
	return false;
}

/* NULL if the model is proved to take any size for the symbol. Free it. */
static char *why_not_free(const struct constraints *constraints, const char *name)
{
	for (guint i = 0; i < constraints->list->len; i++) {
		const struct constraint *each =
			&g_array_index(constraints->list, struct constraint, i);

		if (names_symbol(each->symbols, name))
			return g_strdup_printf("%s is not free: @%u %s demands %s", name,
					       each->node->id, each->node->type->name,
					       each->condition);
	}
	if (constraints->contradictory)
		return g_strdup("no sizes work; `constraints` says why");
	if (!names_symbol(constraints->free, name))
		return g_strdup_printf("no input has a dynamic size named %s", name);
	if (constraints->unchecked)
		return g_strdup_printf(
			"%s may not be free: inference failed or lost a shape at %zu node%s", name,
			constraints->unchecked, plural(constraints->unchecked));
	return NULL;
}

static bool judge_freedom(struct claim *claim, GError **err)
{
	g_autoptr(Constraints) constraints =
		constraints_find(claim->repl->graph, claim->repl->shapes, err);

	for (guint i = 1; constraints && i < args_count(claim->args) && !claim->finding; i++)
		claim->finding = why_not_free(constraints, args_word(claim->args, i));
	return constraints;
}

static bool judge(struct claim *claim, GError **err)
{
	const char *kind = args_word(claim->args, 0);

	if (!strcmp(kind, "shape") || !strcmp(kind, "dtype"))
		return judge_type(claim, *kind == 's', err);
	if (!repl_check_model(claim->repl, err))
		return false;
	if (!strcmp(kind, "free"))
		return judge_freedom(claim, err);
	return !strcmp(kind, "count") ? judge_count(claim, err)
				      : judge_link(claim, *kind == 'n', err);
}

static bool assert_run(struct repl *repl, const struct args *args, GError **err)
{
	struct claim claim = { repl, args };

	if (!judge(&claim, err))
		return false;
	g_autofree char *finding = claim.finding;

	if (repl->out->json)
		out_json(repl->out,
			 json_pack("{sb so}", "holds", !finding, "found", json_text(finding)));
	return !finding || fail(err, "assertion failed: %s", finding);
}

static void complete_claim(struct repl *repl, const GPtrArray *earlier, GPtrArray *words)
{
	const char *kind = earlier->pdata[0];

	if (earlier->len == 1 && !strcmp(kind, "not"))
		g_ptr_array_add(words, "linked");
	if (earlier->len > 1 && !strcmp(kind, "count"))
		g_ptr_array_add(words, RELATIONS);
}

const struct command cmd_assert = {
	.name = "assert",
	.topic = "Files",
	.summary = "fail unless a claim about the model holds",
	.details = "assert shape SEL is SPEC    where ? stands for any size\n"
		   "assert dtype SEL is TYPE\n"
		   "assert count SEL " RELATIONS " N\n"
		   "assert free SYMBOL...       no node restricts these input sizes\n"
		   "assert [not] linked A B     whether A's data or shape reaches B",
	.example = "assert shape is:output is [batch,1000]",
	.params = { { "CLAIM", ARG_CHOICE, .choices = CLAIMS },
		    { "WORD", ARG_OPERAND, .repeats = true, .complete = complete_claim } },
	.traits = CMD_NEEDS_GRAPH | CMD_TAKES_LETS,
	.run = assert_run,
};
