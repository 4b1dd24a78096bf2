/* Remembers experiments, so that a model of a million like nodes needs only a few. */
#include "passes/why/subject.h"

#include "ir/shapes/fact_table.h"

static guint subject_hash(const void *subject)
{
	return ((const struct subject *)subject)->hash;
}

static bool same_attr(const struct attr *a, const struct attr *b)
{
	if (a->kind != b->kind || a->count != b->count || strcmp(a->name, b->name) != 0)
		return false;
	if (!a->count)
		return !g_strcmp0(a->reference, b->reference);
	if (a->kind == ATTR_INT)
		return !memcmp(a->ints, b->ints, a->count * sizeof(*a->ints));
	if (a->kind == ATTR_FLOAT)
		return !memcmp((const char *)a->floats, (const char *)b->floats,
			       a->count * sizeof(*a->floats));
	if (a->kind == ATTR_STRING && a->count == 1)
		return !strcmp(a->strings->data, b->strings->data);
	return a == b;
}

static gboolean same_subject(const void *left, const void *right)
{
	const struct subject *a = left, *b = right;
	const struct node *first = a->node, *second = b->node;

	if (a->invocation != b->invocation || first->type != second->type ||
	    first->n_in != second->n_in || first->n_out != second->n_out ||
	    first->n_attrs != second->n_attrs)
		return false;
	for (uint32_t i = 0; i < first->n_in; i++)
		if (a->inputs[i] != b->inputs[i])
			return false;
	for (uint32_t i = 0; i < first->n_out; i++)
		if (!first->out[i] != !second->out[i])
			return false;
	for (uint32_t i = 0; i < first->n_attrs; i++)
		if (!same_attr(&first->attrs[i], &second->attrs[i]))
			return false;
	return true;
}

struct prober *prober_new(struct shapes *shapes)
{
	struct prober *prober = g_new(struct prober, 1);
	/* No input's symbol has a name like this. */
	struct symbol symbol = { "<probe>", SYMBOL_INPUT, 1, MAX_SYMBOL_SIZE };

	*prober =
		(struct prober){ shapes, g_hash_table_new(subject_hash, same_subject),
				 g_ptr_array_new(), .symbol = element_of_dim(dim_symbol(&symbol)) };
	return prober;
}

void prober_free(struct prober *prober)
{
	g_hash_table_unref(prober->subjects);
	g_ptr_array_unref(prober->inputs);
	arena_clear(&prober->arena);
	arena_clear(&prober->scratch);
	g_free(prober);
}

static uint64_t hash_attr(uint64_t hash, const struct attr *attr)
{
	if (!attr->count)
		return hash;
	if (attr->kind == ATTR_FLOAT)
		return hash_mix(hash, g_double_hash(&(double){ attr->floats[0] }));
	if (attr->kind == ATTR_STRING && attr->count == 1)
		return hash_mix(hash, g_str_hash(attr->strings->data));
	if (attr->kind != ATTR_INT)
		return hash_mix(hash, (uintptr_t)attr);
	for (uint32_t i = 0; i < attr->count; i++)
		hash = hash_mix(hash, attr->ints[i]);
	return hash;
}

static struct subject *add_subject(struct prober *prober, const struct subject *key)
{
	const struct node *node = key->node;
	struct subject *subject = arena_copy(&prober->arena, key, sizeof(*key));

	subject->inputs = arena_new(&prober->arena, const struct fact *, node->n_in);
	for (uint32_t i = 0; i < node->n_in; i++)
		subject->inputs[i] = key->inputs[i];
	subject->outputs = arena_new(&prober->arena, const struct fact *, node->n_out);
	subject->answers = arena_new(&prober->arena, const struct dependence **, node->n_out);
	subject->fits = invocation_try(prober->shapes, key->invocation, node, subject->inputs,
				       subject->outputs);
	g_hash_table_add(prober->subjects, subject);
	return subject;
}

struct subject *prober_subject(struct prober *prober, const struct invocation *invocation,
			       const struct node *node)
{
	uint64_t hash = hash_mix((uintptr_t)node->type, (uintptr_t)invocation);

	g_ptr_array_set_size(prober->inputs, 0);
	for (uint32_t i = 0; i < node->n_in; i++) {
		const struct fact *fact = invocation_first_fact(
			prober->shapes, invocation, shapes_value_read(prober->shapes, node, i));

		g_ptr_array_add(prober->inputs, (void *)fact);
		hash = hash_mix(hash, (uintptr_t)fact);
	}
	for (uint32_t i = 0; i < node->n_attrs; i++)
		hash = hash_attr(hash, &node->attrs[i]);
	struct subject key = { invocation, node, (const struct fact **)prober->inputs->pdata,
			       .hash = hash };
	struct subject *found = g_hash_table_lookup(prober->subjects, &key);

	return found ? found : add_subject(prober, &key);
}

const struct fact *subject_output(const struct subject *subject, uint32_t output)
{
	return subject->outputs[output];
}

const struct dependence *prober_ask(struct prober *prober, struct subject *subject, uint32_t output,
				    int part)
{
	const struct fact *fact = subject->outputs[output];

	if (!subject->answers[output])
		subject->answers[output] =
			arena_new(&prober->arena, const struct dependence *, part_count(fact));
	const struct dependence **answer = &subject->answers[output][part];

	if (!*answer) {
		struct dependence found =
			find_dependence(prober, subject, output, part_at(fact, part));

		*answer = arena_copy(&prober->arena, &found, sizeof(found));
		arena_reset(&prober->scratch);
	}
	return *answer;
}
