/* What an expansion reads: its node's slots and attributes, and the facts of values. */
#include "ir/expansion/state.h"
#include "ir/graph/attr_items.h"

#include <math.h>

const struct node *ex_source(const struct expander *ex)
{
	return ex->source;
}

bool ex_is_pir(const struct expander *ex)
{
	return !strcmp(ex->source->type->domain, DOMAIN_PIR);
}

enum op ex_row_op(const struct expander *ex)
{
	return ex->source->type->definition->op;
}

/* Takes the first name off "a|b". False after the last. */
static bool next_choice(const char **names, struct blob *name)
{
	if (!*names || !**names)
		return false;
	*name = (struct blob){ *names, strcspn(*names, "|") };
	*names += name->size + ((*names)[name->size] == '|');
	return true;
}

static bool is_called(const char *text, struct blob name)
{
	return !strncmp(text, name.data, name.size) && !text[name.size];
}

struct value_list ex_inputs(struct expander *ex, const char *slot)
{
	struct value **found = ex_alloc(ex, ex->source->n_in * sizeof(void *));
	uint32_t count = 0;

	for (struct blob name; !count && next_choice(&slot, &name);)
		for (uint32_t i = 0; i < ex->source->n_in; i++)
			if (ex->inputs[i] && is_called(node_input_slot(ex->source, i), name)) {
				found[count++] = ex->inputs[i];
				ex->is_asked_for[i] = true;
			}
	return (struct value_list){ count, found };
}

struct value *ex_input(struct expander *ex, const char *slot)
{
	struct value_list all = ex_inputs(ex, slot);

	return all.count ? all.at[0] : NULL;
}

const struct value *ex_original(const struct value *input)
{
	return input ? piece_of(input)->outer : NULL;
}

/* A slot's outputs stand together. */
static struct output_run find_outputs(const struct node *node, const char *slot)
{
	struct output_run run = { slot };

	for (struct blob name; !run.count && next_choice(&slot, &name);) {
		for (run.first = 0; run.first < node->n_out; run.first++)
			if (is_called(node_output_slot(node, run.first), name))
				break;
		while (run.first + run.count < node->n_out &&
		       is_called(node_output_slot(node, run.first + run.count), name))
			run.count++;
	}
	return run;
}

int ex_output_count(const struct expander *ex, const char *slot)
{
	return find_outputs(ex->source, slot).count;
}

void ex_output_at(struct expander *ex, const char *slot, int index, struct value *value)
{
	if (g_strcmp0(ex->recent.slot, slot) != 0)
		ex->recent = find_outputs(ex->source, slot);
	if (index >= 0 && index < ex->recent.count)
		ex->outputs[ex->recent.first + index] = value;
}

void ex_output(struct expander *ex, const char *slot, struct value *value)
{
	ex_output_at(ex, slot, 0, value);
}

static const struct attr *find_attr(const struct expander *ex, const char *names)
{
	for (struct blob name; next_choice(&names, &name);)
		for (uint32_t i = 0; i < ex->source->n_attrs; i++)
			if (is_called(ex->source->attrs[i].name, name))
				return &ex->source->attrs[i];
	return NULL;
}

bool ex_has_attr(const struct expander *ex, const char *name)
{
	return find_attr(ex, name);
}

static double real_at(struct expander *ex, const struct attr *attr, int index)
{
	struct literal item = attr_item(attr, index);

	if (item.kind == LITERAL_FLOAT)
		return item.number.real;
	if (item.kind == LITERAL_INT || item.kind == LITERAL_BOOL)
		return (double)item.integer;
	ex_fail(ex, "its attribute %s is no number", attr->name);
	return 0;
}

int64_t whole_part(double real)
{
	return fabs(real) < 0x1p63 ? (int64_t)real : real > 0 ? INT64_MAX : INT64_MIN;
}

static int64_t int_at(struct expander *ex, const struct attr *attr, int index)
{
	struct literal item = attr_item(attr, index);

	return item.kind == LITERAL_INT ? item.integer : whole_part(real_at(ex, attr, index));
}

int64_t ex_attr_int(struct expander *ex, const char *name, int64_t fallback)
{
	const struct attr *attr = find_attr(ex, name);

	return attr_length(attr) ? int_at(ex, attr, 0) : fallback;
}

double ex_attr_real(struct expander *ex, const char *name, double fallback)
{
	const struct attr *attr = find_attr(ex, name);

	return attr_length(attr) ? real_at(ex, attr, 0) : fallback;
}

const char *ex_attr_text(struct expander *ex, const char *name, const char *fallback)
{
	const struct attr *attr = find_attr(ex, name);
	struct literal item = attr_length(attr) ? attr_item(attr, 0) : literal_none();

	return literal_as_string(&item, fallback);
}

struct ints ex_new_ints(struct expander *ex, int count)
{
	count = MAX(count, 0);
	return (struct ints){ count, ex_alloc(ex, count * sizeof(int64_t)) };
}

struct ints ex_attr_ints(struct expander *ex, const char *name)
{
	const struct attr *attr = find_attr(ex, name);
	struct ints numbers = ex_new_ints(ex, attr_length(attr));

	for (int i = 0; i < numbers.count; i++)
		numbers.at[i] = int_at(ex, attr, i);
	return numbers;
}

struct reals ex_attr_reals(struct expander *ex, const char *name)
{
	const struct attr *attr = find_attr(ex, name);
	int count = attr_length(attr);
	struct reals numbers = { count, ex_alloc(ex, count * sizeof(double)) };

	for (int i = 0; i < count; i++)
		numbers.at[i] = real_at(ex, attr, i);
	return numbers;
}

enum dtype ex_attr_dtype(struct expander *ex, const char *name, enum dtype fallback)
{
	const char *text = ex_attr_text(ex, name, NULL);
	int64_t code = text ? 0 : ex_attr_int(ex, name, -1);

	if (text ? !g_ascii_strncasecmp(text, "undefined", strlen("undefined")) : code == -1)
		return fallback;
	enum dtype dtype = text ? dtype_from_name(text) : dtype_from_paddle(code);

	if (!dtype)
		ex_give_up(ex, "its attribute %s names no type that nndb knows",
			   find_attr(ex, name)->name);
	return dtype ? dtype : DTYPE_FLOAT32;
}

const struct fact *ex_fact(const struct value *value)
{
	return value ? piece_of(value)->fact : &fact_unknown;
}

static const char *name_of(const struct value *value)
{
	return value && *value->name ? value->name : "an operand";
}

int ex_rank(struct expander *ex, const struct value *value)
{
	const struct fact *fact = ex_fact(value);

	if (fact->kind == TYPE_TENSOR && dims_known(fact->shape))
		return fact->shape.count;
	ex_give_up(ex, "the rank of %s is not known", name_of(value));
	return 0;
}

enum dtype ex_dtype(struct expander *ex, const struct value *value)
{
	const struct fact *fact = ex_fact(value);

	if (fact->kind == TYPE_TENSOR && fact->dtype)
		return fact->dtype;
	ex_give_up(ex, "the type of %s is not known", name_of(value));
	return DTYPE_FLOAT32;
}

int ex_axis(struct expander *ex, int64_t axis, int rank)
{
	if (axis >= -rank && axis < rank)
		return (int)(axis < 0 ? axis + rank : axis);
	ex_fail(ex, "the axis is %" PRId64 " but the rank is %d", axis, rank);
	return 0;
}

int64_t ex_size(struct expander *ex, const struct value *value, int axis)
{
	axis = ex_axis(ex, axis, ex_rank(ex, value));
	if (ex->has_failed)
		return 1;
	if (dim_is_const(ex_fact(value)->shape.at[axis]))
		return ex_fact(value)->shape.at[axis];
	ex_give_up(ex, "the size of axis %d of %s is not a number; `bind` or `input` can fix it",
		   axis, name_of(value));
	return 1;
}

bool ex_is_known(const struct value *value)
{
	const struct fact *fact = ex_fact(value);

	return fact_is_constant(fact) ||
	       (fact->kind == TYPE_TENSOR && dims_product(fact->shape) == 0);
}

struct ints ex_known_ints(struct expander *ex, const struct value *value, const char *what)
{
	const struct fact *fact = ex_fact(value);

	if (!ex_is_known(value))
		ex_give_up(ex, "%s must be constant", what);
	struct ints numbers = ex_new_ints(ex, ex->has_failed ? 0 : fact->n_contents);

	for (int i = 0; i < numbers.count; i++)
		numbers.at[i] = fact->contents[i].divisor == 1
					? fact->contents[i].dim
					: whole_part(element_to_real(fact->contents[i]));
	return numbers;
}

int64_t ex_known_int(struct expander *ex, const struct value *value, const char *what)
{
	struct ints numbers = ex_known_ints(ex, value, what);

	if (numbers.count != 1)
		ex_fail(ex, "%s must be one number, not %d", what, numbers.count);
	return numbers.count ? numbers.at[0] : 0;
}

double ex_known_real(struct expander *ex, const struct value *value, const char *what)
{
	ex_known_int(ex, value, what);
	return ex->has_failed ? 0 : element_to_real(ex_fact(value)->contents[0]);
}
