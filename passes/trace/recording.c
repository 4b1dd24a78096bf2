/* The tape, its leaves and names, and the ops that are typed. */
#include "ir/engines/packing.h"
#include "ir/graph/build.h"
#include "ir/graph/reference.h"
#include "passes/data_types.h"
#include "passes/trace/tape.h"

static void decision_free(void *data)
{
	struct decision *decision = data;

	g_ptr_array_unref(decision->conditions);
	g_free(decision);
}

struct recording *recording_new(void)
{
	struct recording recording = {
		graph_new(dialect_format(DIALECT_TORCH)),
		g_array_new(false, true, sizeof(struct taped)),
		g_ptr_array_new_with_free_func(decision_free),
		g_array_new(false, false, sizeof(struct outcome)),
		g_array_new(false, false, sizeof(struct offer)),
		g_array_new(false, false, sizeof(struct run_input)),
		{ g_hash_table_new(g_str_hash, g_str_equal),
		  g_hash_table_new(g_str_hash, g_str_equal) },
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};

	return g_memdup2(&recording, sizeof(recording));
}

void recording_free(struct recording *recording)
{
	g_clear_pointer(&recording->replay, replay_free);
	g_hash_table_unref(recording->leaves);
	g_hash_table_unref(recording->names[0]);
	g_hash_table_unref(recording->names[1]);
	g_array_unref(recording->run_inputs);
	g_array_unref(recording->offers);
	g_array_unref(recording->outcomes);
	g_ptr_array_unref(recording->decisions);
	g_array_unref(recording->values);
	graph_free(recording->tape);
	g_free(recording);
}

struct recording_census recording_census(const struct recording *recording)
{
	return recording->census;
}

struct taped *taped(const struct recording *recording, const struct value *value)
{
	if (value->id >= recording->values->len)
		g_array_set_size(recording->values, recording->tape->values->len);
	return &g_array_index(recording->values, struct taped, value->id);
}

void recording_fail(struct recording *recording, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	if (!recording->census.failure)
		recording->census.failure = arena_strdup(&recording->tape->arena, message);
}

void recording_count(struct recording *recording, const struct graph *graph)
{
	enum dialect dialect = dialect_of_graph(graph);
	const struct graph **model = &recording->models[dialect];

	if (!*model || (!(*model)->files->len && graph->files->len))
		*model = graph;
	if (dialect == DIALECT_ONNX)
		recording->tape->format_version =
			MAX(recording->tape->format_version, graph->format_version);
	recording->census.has[dialect] = true;
	recording->census.ops = recording->tape->nodes->len;
	if (recording->census.ops > MAX_RECORDED_OPS)
		recording_fail(recording, "it has grown past the limit of %d ops",
			       MAX_RECORDED_OPS);
}

/* NULL for a leaf that is like no other. */
static char *leaf_key(struct leaf leaf)
{
	if (leaf.is_apart || leaf.kind == LEAF_LITERAL)
		return NULL;
	if (leaf.kind == LEAF_WEIGHT)
		return g_strdup_printf("%p %s", (const void *)leaf.data->tensor, leaf.name);
	g_autoptr(GBytes) bytes = literal_to_bytes(leaf.data, NULL);
	g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA1, bytes);

	return g_strdup_printf("%s %s", digest, leaf.name);
}

struct value *recording_add_leaf(struct recording *recording, struct leaf leaf)
{
	static const struct literal none = { LITERAL_NONE };
	struct graph *tape = recording->tape;
	g_autoptr(GError) error = NULL;

	leaf.data = leaf.kind == LEAF_WEIGHT
			    ? arena_copy(&tape->arena, leaf.data, sizeof(*leaf.data))
			    : data_copy(&tape->arena, leaf.data, &error);
	if (error) {
		recording_fail(recording, "%s cannot be read: %s", leaf.name, error->message);
		leaf = (struct leaf){ LEAF_LITERAL, "", &none };
	}
	g_autofree char *key = leaf_key(leaf);
	struct value *value = key ? g_hash_table_lookup(recording->leaves, key) : NULL;

	if (!value) {
		const struct type *type = data_type(&tape->arena, leaf.data, leaf.declared);

		value = graph_new_value(tape, leaf.name);
		value->kind = VALUE_INPUT;
		value->block = tape->main;
		declare_type(tape, value, type);
		*taped(recording, value) = (struct taped){ type, leaf.data, .leaf = leaf.kind };
		if (leaf.owner)
			graph_borrow(tape, leaf.owner);
	}
	if (key)
		g_hash_table_insert(recording->leaves, g_steal_pointer(&key), value);
	if (*value->name)
		g_hash_table_insert(recording->names[false], (char *)value->name, value);
	return value;
}

static const struct type *sizes_of(struct arena *arena, const struct literal *data)
{
	struct type type = *data_type(arena, data, NULL);

	/* The data is not ours to keep. */
	type.samples = NULL;
	type.n_samples = 0;
	return data->kind == LITERAL_TENSOR ? arena_copy(arena, &type, sizeof(type)) : NULL;
}

void recording_add_call(struct recording *recording, struct graph *call, struct value_list inputs,
			struct value *const *arguments, const struct literal *data,
			struct value **results)
{
	g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
	struct copier copier = { recording->tape, copies };

	for (uint32_t i = 0; i < inputs.count; i++) {
		const struct value *original = taped(recording, arguments[i])->original;

		taped(recording, arguments[i])->is_taken_up = true;
		if (original)
			taped(recording, original)->is_taken_up = true;
		g_hash_table_insert(copies, inputs.at[i], arguments[i]);
	}
	for_each_node (node, call->main)
		copier_copy(&copier, node, recording->tape->main);
	for (uint32_t i = 0; i < call->main->ret.n_in; i++) {
		results[i] = copier_read(&copier, call->main->ret.in[i]);
		taped(recording, results[i])->actual = sizes_of(&recording->tape->arena, &data[i]);
	}
	recording->census.lets++;
	graph_borrow(recording->tape, call);
	recording_count(recording, call);
}

void recording_lead_in(struct recording *recording, const char *input, const struct literal *data,
		       struct value *value)
{
	g_hash_table_insert(recording->leaves, leaf_key((struct leaf){ LEAF_INPUT, input, data }),
			    value);
}

void recording_bind(struct recording *recording, const char *name, struct value *value)
{
	struct offer offer = { { value, arena_strdup(&recording->tape->arena, name) }, true };

	g_hash_table_insert(recording->names[true], (char *)offer.port.name, value);
	g_array_append_val(recording->offers, offer);
}

struct value *recording_named(const struct recording *recording, const char *name)
{
	struct value *value = g_hash_table_lookup(recording->names[true], name);

	return value ? value : g_hash_table_lookup(recording->names[false], name);
}

static void add_name(void *name, void *value, void *names)
{
	g_ptr_array_add(names, name);
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void recording_list_names(const struct recording *recording, GPtrArray *names)
{
	g_hash_table_foreach(recording->names[false], add_name, names);
	g_hash_table_foreach(recording->names[true], add_name, names);
	g_ptr_array_sort(names, by_text);
}
