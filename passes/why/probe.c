/* The experiments. A part is replaced by a symbol or, where the rule needs a number, by others. */
#include "ir/graph/effects.h"
#include "ir/graph/error.h"
#include "passes/why/subject.h"
#include "passes/why/torch_options.h"

enum {
	MAX_CANDIDATES = 1024,
	MAX_ATTR_ITEMS = 16,
	OTHER_NUMBERS = 4,
};

/* A part of an input that may be a cause. */
struct candidate {
	struct cause cause;
	struct part part;
	struct element is;
	bool chosen; /* to be replaced in the next run */
	bool matters;
};

struct trial {
	struct prober *prober;
	const struct subject *subject;
	uint32_t output;
	struct part part;
	struct element is;
	struct candidate *candidates;
	int count;
	const struct fact **inputs, **outputs;
};

#define for_each_candidate(each, trial)                                                            \
	for (struct candidate *each = (trial)->candidates;                                         \
	     each < (trial)->candidates + (trial)->count; each++)

static const struct element unknown = { .dim = DIM_UNKNOWN, .divisor = 1 };

/* These inputs and attributes say which size goes where, and are no part of any. */
static bool picks_axes(const struct node *node, uint32_t input)
{
	if (node->op == OP_SLICE || node->op == OP_PAD)
		return input == 3;
	if (torch_option_picks_axes(torch_option_name(node, input)))
		return true;
	return input == 1 && (node->op == OP_SQUEEZE || node->op == OP_UNSQUEEZE ||
			      g_str_has_prefix(node->type->name, "Reduce"));
}

static bool attr_picks_axes(const char *name)
{
	static const char *const names[] = { "axis",   "axes",   "perm",       "keepdims", "transA",
					     "transB", "layout", "batch_dims", "to",       NULL };

	return g_strv_contains(names, name);
}

static bool is_element(struct part part)
{
	return part.kind == PART_ELEMENT || part.kind == PART_EXTREME;
}

static bool may_matter(const struct trial *trial, uint32_t input, struct part part)
{
	const struct node *node = trial->subject->node;
	const struct op_traits *traits = node_traits(node);
	uint32_t place = traits->arguments ? torch_input_place(node, input) : input;
	bool sizing = input_set_has(traits->sizing, place);

	if (trial->part.kind == PART_DTYPE || part.kind == PART_DTYPE)
		return trial->part.kind == part.kind;
	if (part.kind == PART_RANK || input_set_has(traits->type_only, place))
		return false;
	if (!is_element(part))
		return !sizing || !trial->subject->inputs[input]->contents;
	if (picks_axes(node, input) && element_known(trial->is))
		return false;
	return sizing || (is_element(trial->part) && !input_set_has(traits->shape_only, place));
}

/* False if there are too many. */
static bool list_candidates(struct trial *trial)
{
	const struct subject *subject = trial->subject;
	size_t room = 0;

	for (uint32_t i = 0; i < subject->node->n_in; i++)
		room += subject->inputs[i] ? part_count(subject->inputs[i]) : 0;
	trial->candidates =
		arena_new(&trial->prober->scratch, struct candidate, MIN(room, MAX_CANDIDATES));
	for (uint32_t i = 0; i < subject->node->n_in; i++) {
		const struct fact *fact = subject->inputs[i];

		for (int number = 0, count = fact ? part_count(fact) : 0; number < count;
		     number++) {
			struct part part = part_at(fact, number);

			if (!may_matter(trial, i, part))
				continue;
			if (trial->count == MAX_CANDIDATES)
				return false;
			trial->candidates[trial->count++] =
				(struct candidate){ { i, number }, part, part_get(fact, part) };
		}
	}
	return true;
}

/* What the rule now states of the part; unknown if it fails, or if the axes have moved. */
static struct element observe(const struct trial *trial, const struct node *node)
{
	const struct subject *subject = trial->subject;

	if (interrupted || !invocation_try(trial->prober->shapes, subject->invocation, node,
					   trial->inputs, trial->outputs))
		return unknown;
	const struct fact *before = subject->outputs[trial->output];
	const struct fact *after = trial->outputs[trial->output];

	if (dims_known(before->shape) && before->shape.count != after->shape.count)
		return unknown;
	return part_get(after, trial->part);
}

static void restore_inputs(const struct trial *trial)
{
	for (uint32_t i = 0; i < trial->subject->node->n_in; i++)
		trial->inputs[i] = trial->subject->inputs[i];
}

static void replace(const struct trial *trial, const struct candidate *candidate,
		    struct element with)
{
	const struct fact **input = &trial->inputs[candidate->cause.input];

	*input = part_set(&trial->prober->scratch, *input, candidate->part, with);
}

static struct element run_one(const struct trial *trial, const struct candidate *candidate,
			      struct element with)
{
	restore_inputs(trial);
	replace(trial, candidate, with);
	return observe(trial, trial->subject->node);
}

static struct element run_chosen(const struct trial *trial)
{
	restore_inputs(trial);
	for_each_candidate (candidate, trial)
		if (candidate->chosen)
			replace(trial, candidate, trial->prober->symbol);
	return observe(trial, trial->subject->node);
}

/* Rounding hides a small change and divisibility forbids some, so several are tried. */
static struct element other_number(struct element number, int which)
{
	static const int times[OTHER_NUMBERS] = { 2, 1, 1, 8 }, plus[] = { 0, 1, -1, 8 };

	if (!number.divisor)
		return element_of_real(number.real * times[which] + plus[which]);
	number.dim = dim_add(dim_mul(number.dim, times[which]), plus[which]);
	return number;
}

static bool is_free_of(const struct trial *trial, struct element seen, enum symbol_kind kind)
{
	return !seen.divisor || !dim_mentions(seen.dim, kind) ||
	       (trial->is.divisor && dim_mentions(trial->is.dim, kind));
}

/* A rule that gives up answers with a fresh symbol, which shows nothing. */
static bool is_telling(const struct trial *trial, struct element seen)
{
	return !(seen.divisor && seen.dim == DIM_UNKNOWN) && is_free_of(trial, seen, SYMBOL_LOST) &&
	       is_free_of(trial, seen, SYMBOL_DATA);
}

static bool shows_change(const struct trial *trial, struct element seen)
{
	return is_telling(trial, seen) && !elements_same(seen, trial->is);
}

static bool passes(const struct trial *trial, const struct candidate *candidate)
{
	struct element seen = run_one(trial, candidate, trial->prober->symbol);

	if (is_telling(trial, seen) || !element_is_const(candidate->is))
		return elements_same(seen, trial->prober->symbol);
	for (int which = 1; which < OTHER_NUMBERS; which += 2) {
		struct element other = other_number(candidate->is, which);

		if (!elements_same(run_one(trial, candidate, other), other))
			return false;
	}
	return true;
}

static bool matters(const struct trial *trial, const struct candidate *candidate)
{
	struct element is = candidate->is;
	enum op op = trial->subject->node->op;

	/* Such a bound only says "to the end". */
	if ((op == OP_SLICE || op == OP_ATEN_SLICE) && is_element(candidate->part) && is.divisor &&
	    dim_is_const(is.dim) && (is.dim >= MAX_SYMBOL_SIZE || is.dim <= -MAX_SYMBOL_SIZE))
		return false;
	struct element seen = run_one(trial, candidate, trial->prober->symbol);

	if (is_telling(trial, seen))
		return !elements_same(seen, trial->is);
	for (int which = 0; which < OTHER_NUMBERS; which++)
		if (shows_change(trial, run_one(trial, candidate, other_number(is, which))))
			return true;
	return false;
}

static int choose_equal(const struct trial *trial, struct element to)
{
	int count = 0;

	for_each_candidate (candidate, trial)
		count += candidate->chosen = elements_same(candidate->is, to);
	return count;
}

/* Of sizes that must agree, that of the fullest input says most: the data's and not its bias's. */
static const struct candidate *fuller(const struct trial *trial, const struct candidate *best,
				      const struct candidate *other)
{
	const struct fact *const *inputs = trial->subject->inputs;

	return !best || inputs[other->cause.input]->shape.count >
				       inputs[best->cause.input]->shape.count
		       ? other
		       : best;
}

/* Where inputs must agree, as in a sum, the output follows only when all of them are replaced. */
static const struct candidate *find_passed(const struct trial *trial)
{
	const struct candidate *best = NULL;
	int equal = choose_equal(trial, trial->is);

	for_each_candidate (candidate, trial)
		if (candidate->chosen && passes(trial, candidate))
			best = fuller(trial, best, candidate);
	if (best || equal < 2 || !elements_same(run_chosen(trial), trial->prober->symbol))
		return best;
	for_each_candidate (candidate, trial) {
		if (!candidate->chosen)
			continue;
		candidate->chosen = false;
		candidate->chosen = !elements_same(run_chosen(trial), trial->prober->symbol);
		if (candidate->chosen)
			best = fuller(trial, best, candidate);
	}
	return best;
}

static struct dependence single(const struct trial *trial, enum verdict verdict, struct cause cause)
{
	return (struct dependence){
		verdict, 1, .causes = arena_copy(&trial->prober->arena, &cause, sizeof(cause))
	};
}

/* The cause of an unknown is an unknown of an input, and best the one that would make it known. */
static struct dependence find_lack(const struct trial *trial)
{
	const struct subject *subject = trial->subject;
	bool is_dtype = trial->part.kind == PART_DTYPE;
	const struct candidate *first = NULL;

	for_each_candidate (candidate, trial) {
		if (element_known(candidate->is) || candidate->part.kind == PART_EXTREME)
			continue;
		if (element_known(run_one(trial, candidate, element_of_dim(1))) ||
		    (!is_dtype && element_known(run_one(trial, candidate, trial->prober->symbol))))
			return single(trial, VERDICT_UNKNOWN, candidate->cause);
		if (!first && (is_dtype || is_element(candidate->part) ||
			       (trial->is.dim != DIM_UNKNOWN && matters(trial, candidate))))
			first = candidate;
	}
	for (uint32_t i = 0; i < subject->node->n_in && !is_dtype; i++)
		if (subject->inputs[i] &&
		    !element_known(
			    part_get(subject->inputs[i], part_at(subject->inputs[i], RANK_PART))))
			return single(trial, VERDICT_UNKNOWN, (struct cause){ i, RANK_PART });
	return first ? single(trial, VERDICT_UNKNOWN, first->cause)
		     : (struct dependence){ VERDICT_UNKNOWN };
}

static bool makes_data_size(const struct trial *trial)
{
	if (!trial->is.divisor || !dim_mentions(trial->is.dim, SYMBOL_DATA))
		return false;
	g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(dim_t));

	for_each_candidate (candidate, trial)
		if (candidate->is.divisor)
			dim_list_symbols(candidate->is.dim, symbols);
	guint given = symbols->len;

	dim_list_symbols(trial->is.dim, symbols);
	return symbols->len > given;
}

/* As the batch size does in the -1 of a Reshape, where it is in both the data and the target. */
static void mark_cancelling(const struct trial *trial, struct cause *causes,
			    struct candidate *const *owners, int count)
{
	for (int i = 0; i < count; i++) {
		for (int k = i + 1; k < count; k++) {
			if (!elements_same(owners[i]->is, owners[k]->is))
				continue;
			restore_inputs(trial);
			replace(trial, owners[i], trial->prober->symbol);
			replace(trial, owners[k], trial->prober->symbol);
			if (elements_same(observe(trial, trial->subject->node), trial->is))
				causes[i].cancels |= (uint32_t)1 << k;
		}
	}
}

/* An attribute cannot change while the weights' sizes repeat it, as they do a kernel's. */
static void hide_bystanders(const struct trial *trial)
{
	restore_inputs(trial);
	for_each_candidate (candidate, trial)
		if (candidate->part.kind == PART_AXIS && !candidate->matters)
			replace(trial, candidate, unknown);
	if (!elements_same(observe(trial, trial->subject->node), trial->is))
		restore_inputs(trial);
}

static bool item_matters(const struct trial *trial, uint32_t index, const struct attr *given,
			 uint32_t item)
{
	struct arena *scratch = &trial->prober->scratch;
	struct node node = *trial->subject->node;
	struct attr *attrs = arena_copy(scratch, node.attrs, node.n_attrs * sizeof(*attrs));
	bool is_int = given->kind == ATTR_INT;
	void *items = is_int ? arena_copy(scratch, given->ints, given->count * sizeof(int64_t))
			     : arena_copy(scratch, given->floats, given->count * sizeof(float));

	attrs[index] = (struct attr){ attrs[index].name, given->kind, given->is_list, given->count,
				      .ints = items };
	node.attrs = attrs;
	for (int which = 0; which < OTHER_NUMBERS; which++) {
		if (is_int)
			((int64_t *)items)[item] =
				other_number(element_of_dim(dim_const(given->ints[item])), which)
					.dim;
		else
			((float *)items)[item] =
				(float)other_number(element_of_real(given->floats[item]), which)
					.real;
		if (shows_change(trial, observe(trial, &node)))
			return true;
	}
	return false;
}

/* Of a literal that is a number or a list: whether this item is a number that has a say. */
static bool literal_matters(const struct trial *trial, uint32_t index, uint32_t item,
			    double *number)
{
	struct arena *scratch = &trial->prober->scratch;
	struct node node = *trial->subject->node;
	struct attr *attrs = arena_copy(scratch, node.attrs, node.n_attrs * sizeof(*attrs));
	struct literal whole = *attrs[index].literal, *changed = &whole;

	if (literal_has_items(&whole)) {
		changed = arena_copy(scratch, whole.items, whole.count * sizeof(whole));
		whole.items = changed;
		changed += item;
	}
	const struct literal given = *changed;

	attrs[index].literal = &whole;
	node.attrs = attrs;
	if (given.kind != LITERAL_FLOAT &&
	    (given.kind != LITERAL_INT || given.integer >= MAX_SYMBOL_SIZE))
		return false;
	*number = given.kind == LITERAL_INT ? (double)given.integer : given.number.real;
	for (int which = 0; which < OTHER_NUMBERS; which++) {
		if (given.kind == LITERAL_INT)
			changed->integer =
				other_number(element_of_dim(dim_const(given.integer)), which).dim;
		else
			changed->number.real = other_number(element_of_real(*number), which).real;
		if (shows_change(trial, observe(trial, &node)))
			return true;
	}
	return false;
}

static void add_literal_settings(const struct trial *trial, uint32_t index,
				 struct setting *settings, int *count)
{
	const struct attr *attr = &trial->subject->node->attrs[index];
	uint32_t items = literal_has_items(attr->literal) ? attr->literal->count : 1;
	double number;

	if (items > MAX_ATTR_ITEMS || torch_option_picks_axes(attr->name))
		return;
	for (uint32_t item = 0; item < items && *count < MAX_ATTR_ITEMS; item++)
		if (literal_matters(trial, index, item, &number))
			settings[(*count)++] = (struct setting){ attr->name, number };
}

static void find_settings(const struct trial *trial, struct dependence *found)
{
	const struct node *node = trial->subject->node;
	struct setting settings[MAX_ATTR_ITEMS];

	if (node->n_attrs > MAX_ATTR_ITEMS)
		return;
	hide_bystanders(trial);
	for (uint32_t i = 0; i < node->n_attrs; i++) {
		const char *name = node->attrs[i].name;
		const struct attr *attr = invocation_attr(trial->subject->invocation, node, name);

		if (attr && attr->kind == ATTR_LITERAL)
			add_literal_settings(trial, i, settings, &found->n_settings);
		if (!attr || (attr->kind != ATTR_INT && attr->kind != ATTR_FLOAT) ||
		    attr->count > MAX_ATTR_ITEMS || attr_picks_axes(name))
			continue;
		for (uint32_t k = 0; k < attr->count && found->n_settings < MAX_ATTR_ITEMS; k++)
			if (item_matters(trial, i, attr, k))
				settings[found->n_settings++] =
					(struct setting){ name, attr->kind == ATTR_INT
									? (double)attr->ints[k]
									: (double)attr->floats[k] };
	}
	found->settings =
		arena_copy(&trial->prober->arena, settings, found->n_settings * sizeof(*settings));
}

/* A constant that TorchScript passes as a stride or the like is a setting, and no cause. */
static bool is_option(const struct trial *trial, const struct candidate *candidate)
{
	const struct node *node = trial->subject->node;

	return candidate->part.kind == PART_ELEMENT && candidate->is.divisor == 1 &&
	       dim_is_const(candidate->is.dim) && torch_option_name(node, candidate->cause.input) &&
	       torch_option_is_constant(node, candidate->cause.input);
}

static void find_options(const struct trial *trial, struct dependence *found)
{
	struct setting settings[MAX_ATTR_ITEMS];

	for_each_candidate (candidate, trial)
		if (found->n_settings < MAX_ATTR_ITEMS && is_option(trial, candidate) &&
		    matters(trial, candidate))
			settings[found->n_settings++] =
				(struct setting){ torch_option_name(trial->subject->node,
								    candidate->cause.input),
						  (double)candidate->is.dim };
	found->settings =
		arena_copy(&trial->prober->arena, settings, found->n_settings * sizeof(*settings));
}

static struct dependence find_causes(const struct trial *trial)
{
	struct dependence found = { VERDICT_COMPUTES };
	bool is_formula = !element_is_const(trial->is), explained = !is_formula;

	for_each_candidate (candidate, trial) {
		candidate->matters = element_known(candidate->is) && !is_option(trial, candidate) &&
				     matters(trial, candidate);
		if (!candidate->matters)
			continue;
		/* A cause with the very same formula goes through unchanged at every size. */
		if (is_formula && elements_same(candidate->is, trial->is))
			return single(trial, VERDICT_PASSES, candidate->cause);
		explained |= !element_is_const(candidate->is);
		found.n_causes++;
	}
	if (!explained)
		return (struct dependence){ VERDICT_UNTRACED };
	struct cause *causes = arena_new(&trial->prober->arena, struct cause, found.n_causes);
	struct candidate **owners =
		arena_new(&trial->prober->scratch, struct candidate *, found.n_causes);
	int count = 0;

	for_each_candidate (candidate, trial) {
		if (candidate->matters) {
			owners[count] = candidate;
			causes[count++] = candidate->cause;
		}
	}
	mark_cancelling(trial, causes, owners, MIN(count, MAX_CANCELLING));
	found.causes = causes;
	if (trial->subject->node->n_attrs)
		find_settings(trial, &found);
	else
		find_options(trial, &found);
	return found;
}

struct dependence find_dependence(struct prober *prober, const struct subject *subject,
				  uint32_t output, struct part part)
{
	const struct node *node = subject->node;
	struct trial trial = {
		prober,
		subject,
		output,
		part,
		part_get(subject->outputs[output], part),
		.inputs = arena_new(&prober->scratch, const struct fact *, node->n_in),
		.outputs = arena_new(&prober->scratch, const struct fact *, node->n_out),
	};

	if (!subject->fits || node->op == OP_UNKNOWN || node->in_cycle)
		return (struct dependence){ VERDICT_FAILS };
	if (!list_candidates(&trial))
		return (struct dependence){ VERDICT_UNTRACED };
	const struct candidate *passed = part.kind > PART_RANK ? find_passed(&trial) : NULL;

	if (passed)
		return single(&trial, VERDICT_PASSES, passed->cause);
	if (!element_known(trial.is))
		return find_lack(&trial);
	if (part.kind <= PART_RANK)
		return (struct dependence){ VERDICT_UNTRACED };
	return makes_data_size(&trial) ? (struct dependence){ VERDICT_DATA } : find_causes(&trial);
}
