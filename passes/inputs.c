/*
 * Each input is taken apart into leaves. A leaf's data comes from the archive, a sample or its
 * default; what is left gets sizes, all together, and then random values.
 */
#include "passes/inputs.h"

#include "ir/formats/tensor_file.h"
#include "ir/graph/bounds.h"
#include "ir/graph/error.h"
#include "ir/graph/literals.h"
#include "ir/graph/torch.h"
#include "passes/inputs/leaf.h"

enum {
	INVENTED_MEMBERS = 2, /* of a sequence */
	MAX_NAMED = 4,        /* members in a message */
	MAX_LEAVES = 1 << 16,
};

struct gathering {
	struct feed *feed;
	struct shapes *shapes;
	struct feed_request request;
	struct archive *archive;
	GHashTable *taken;        /* struct member */
	GHashTable *by_flat_name; /* struct member; see flat_name */
	GArray *leaves;
	GString *unshaped; /* the `input` commands that are needed */

	const struct value *input;
	int member;
	const struct fact *fact; /* of the part of it that is being gathered */
};

static dim_t symbol_named(const char *name, void *shapes)
{
	dim_t known = shapes ? shapes_named_size(shapes, name) : DIM_UNKNOWN;

	return known != DIM_UNKNOWN
		       ? known
		       : dim_symbol(&(struct symbol){ name, SYMBOL_INPUT, 1, MAX_SYMBOL_SIZE });
}

/* The analysis has symbols for the members that a type lists; others get theirs here. */
static struct dims declared_shape(struct gathering *gathering, const struct leaf *leaf)
{
	const struct type *type = leaf->type;
	const struct fact *fact = gathering->fact;
	struct arena *arena = &gathering->feed->arena;

	if (type->rank < 0 || type->rank > MAX_RANK)
		return DIMS_UNKNOWN;
	bool is_whole = fact->kind == TYPE_TENSOR && fact->shape.count == type->rank;
	dim_t *dims = arena_new(arena, dim_t, type->rank);

	for (int i = 0; i < type->rank; i++) {
		const char *name = type->dims[i].name;

		dims[i] = is_whole                  ? fact->shape.at[i]
			  : type->dims[i].size >= 0 ? type->dims[i].size
						    : DIM_UNKNOWN;
		/* In a sequence's one type, a name need not be the same size in each member. */
		if (dims[i] == DIM_UNKNOWN && name && (type->n_samples || !leaf->data))
			dims[i] = dim_parse(name, symbol_named, gathering->shapes);
		if (dims[i] == DIM_UNKNOWN)
			dims[i] =
				symbol_named(arena_printf(arena, "%s_dim%d", leaf->name, i), NULL);
	}
	return dims_of(dims, type->rank);
}

/* Python's names have no dots, so torch.export and `save` call the member x.0 of an input x_0. */
static char *flat_name(const char *name)
{
	return g_strdelimit(g_strdup(name), ".", '_');
}

static const struct member *find_member(const struct gathering *gathering, const char *name)
{
	g_autofree char *flat = flat_name(name);
	const struct member *exact = gathering->archive ? npz_find(gathering->archive, name) : NULL;

	return exact ? exact : g_hash_table_lookup(gathering->by_flat_name, flat);
}

static bool find_data(struct gathering *gathering, struct leaf *leaf, GError **err)
{
	const struct member *member = find_member(gathering, leaf->name);
	const struct type *type = leaf->type;

	if (member) {
		g_hash_table_add(gathering->taken, (void *)member);
		leaf->source = gathering->request.archive;
		leaf->data = npz_member_read(gathering->archive, member, type->dtype,
					     &gathering->feed->arena, err);
		if (!leaf->data)
			g_prefix_error(err, "input %s in %s: ", leaf->name, leaf->source);
		return leaf->data && leaf_check_data(leaf, err);
	}
	if (!type->n_samples)
		return true;
	const struct given_sample *sample =
		&type->samples[MIN((uint32_t)gathering->request.sample, type->n_samples - 1)];

	leaf->sample = sample->type;
	leaf->sample_is_spent = (uint32_t)gathering->request.sample >= type->n_samples;
	leaf->data = sample->data;
	leaf->source = sample->data && sample->data->name ? sample->data->name : "its sample";
	return !leaf->data || (leaf_check_sample(leaf, err) && leaf_check_data(leaf, err));
}

static void ask_for(struct gathering *gathering, const char *name, const char *spec)
{
	g_string_append_printf(gathering->unshaped, "%sinput %s %s",
			       gathering->unshaped->len ? "; " : "", name, spec);
}

static bool gather_leaf(struct gathering *gathering, const char *name, const struct type *type,
			struct literal *slot, GError **err)
{
	struct leaf leaf = { name, type,
			     usage_of(gathering->shapes, gathering->input, gathering->member, name),
			     .slot = slot };

	if (gathering->leaves->len == MAX_LEAVES)
		return fail(err, "the inputs have more than %d parts", MAX_LEAVES);
	if (!keep_going(err) || !find_data(gathering, &leaf, err))
		return false;
	/* A trace declares nothing, but remembers what it was made with. */
	if (type->rank < 0 && leaf.sample && !leaf.data)
		leaf.type = leaf.sample;
	leaf.shape = declared_shape(gathering, &leaf);
	leaf.sizes = arena_new(&gathering->feed->arena, int64_t, MAX(leaf.shape.count, 1));
	if (leaf.data || (dims_known(leaf.shape) && !(type->spelling && type->rank))) {
		g_array_append_val(gathering->leaves, leaf);
	} else {
		g_autofree char *spec = usage_spec(&leaf.usage);

		ask_for(gathering, name,
			!type->spelling   ? spec
			: type->rank == 1 ? "[1,2]"
					  : "TEXT");
	}
	return true;
}

/* The words that follow NAME. in the archive's names, each once. */
static GPtrArray *archived_keys(const struct gathering *gathering, const char *name, bool whole)
{
	GPtrArray *keys = g_ptr_array_new();
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree char *prefix = g_strconcat(name, ".", NULL);
	const struct member *member;

	for (size_t i = 0; gathering->archive && (member = archive_member(gathering->archive, i));
	     i++) {
		const char *rest =
			g_str_has_prefix(member->name, prefix) ? member->name + strlen(prefix) : "";

		if (!g_str_has_suffix(rest, ".npy"))
			continue;
		char *key = arena_copy(&gathering->feed->arena, rest,
				       (whole ? strrchr(rest, '.') : strchr(rest, '.')) - rest);

		if (g_hash_table_add(seen, key))
			g_ptr_array_add(keys, key);
	}
	return keys;
}

static bool has_samples(const struct type *type, int depth)
{
	if (!type || depth > MAX_NESTING)
		return false;
	for (uint32_t i = 0; i < type->n_members; i++)
		if (has_samples(type->members[i], depth + 1))
			return true;
	return type->n_samples ||
	       (type->kind == TYPE_OPTIONAL && has_samples(type->element, depth + 1));
}

static bool is_given(const struct gathering *gathering, const char *name, const struct type *type)
{
	if (has_samples(type, 0) || find_member(gathering, name))
		return true;
	g_autoptr(GPtrArray) keys = archived_keys(gathering, name, false);

	return keys->len;
}

static const struct type any_tensor = { TYPE_TENSOR, .rank = -1 };

const struct type *input_member_type(const struct type *type, uint32_t index)
{
	if (index < type->n_members && type->members[index])
		return type->members[index];
	return type->element ? type->element : &any_tensor;
}

bool input_type_is_tuple(const struct type *type)
{
	return type->kind == TYPE_SEQUENCE && !type->element && type->spelling;
}

static const struct fact *member_fact(const struct fact *fact, uint32_t index)
{
	if (fact->members && (int64_t)index < fact->length)
		return fact->members[index];
	return fact->member ? fact->member : &fact_unknown;
}

static bool check_count(const struct gathering *gathering, const char *name,
			const struct type *type, uint32_t count, GError **err)
{
	return !type->n_members || count <= type->n_members ||
	       fail(err, "input %s has %u member%s, but %s has more", name, type->n_members,
		    plural(type->n_members), gathering->request.archive);
}

static bool gather(struct gathering *gathering, const char *name, const struct type *type,
		   struct literal *slot, int depth, GError **err);

static bool gather_sequence(struct gathering *gathering, const char *name, const struct type *type,
			    struct literal *slot, int depth, GError **err)
{
	struct arena *arena = &gathering->feed->arena;
	g_autoptr(GPtrArray) keys = archived_keys(gathering, name, false);
	const struct fact *fact = gathering->fact;
	bool is_tuple = input_type_is_tuple(type);
	uint32_t count = type->n_members, archived = 0;

	while (g_ptr_array_find_with_equal_func(keys, arena_printf(arena, "%u", archived),
						g_str_equal, NULL))
		archived++;
	if (!check_count(gathering, name, type, archived, err))
		return false;
	if (!is_tuple && !count)
		count = archived ? archived : type->spelling ? 1 : INVENTED_MEMBERS;
	struct literal *items = arena_new(arena, struct literal, count);

	*slot = literal_items(is_tuple ? LITERAL_TUPLE : LITERAL_LIST, items, count);
	for (uint32_t i = 0; i < count; i++) {
		/* `dump` writes the members of a named tuple by number. */
		const char *inner =
			type->member_names && i < type->n_members && i >= archived
				? arena_printf(arena, "%s.%s", name, type->member_names[i])
				: arena_printf(arena, "%s.%u", name, i);

		gathering->fact = member_fact(fact, i);
		gathering->member = depth ? gathering->member : (int)i;
		if (!gather(gathering, inner, input_member_type(type, i), &items[i], depth + 1,
			    err))
			return false;
	}
	return true;
}

static bool gather_map(struct gathering *gathering, const char *name, const struct type *type,
		       struct literal *slot, int depth, GError **err)
{
	struct arena *arena = &gathering->feed->arena;
	const struct fact *fact = gathering->fact;
	bool holds_leaves = input_member_type(type, type->n_members)->kind == TYPE_TENSOR;
	g_autoptr(GPtrArray) archived = archived_keys(gathering, name, holds_leaves);
	g_autoptr(GPtrArray) keys = g_ptr_array_new();

	for (uint32_t i = 0; type->member_names && i < type->n_members; i++)
		g_ptr_array_add(keys, (char *)type->member_names[i]);
	for (guint i = 0; i < archived->len; i++)
		if (!g_ptr_array_find_with_equal_func(keys, archived->pdata[i], g_str_equal, NULL))
			g_ptr_array_add(keys, archived->pdata[i]);
	if (!check_count(gathering, name, type, keys->len, err))
		return false;
	if (!keys->len)
		ask_for(gathering, arena_printf(arena, "%s.KEY", name), "SPEC");
	struct literal *items = arena_new(arena, struct literal, 2 * keys->len);

	*slot = literal_items(LITERAL_DICT, items, 2 * keys->len);
	for (guint i = 0; i < keys->len; i++) {
		const char *key = keys->pdata[i];
		gint64 number = 0;

		if (type->dtype != DTYPE_STRING &&
		    !g_ascii_string_to_signed(key, 10, INT64_MIN, INT64_MAX, &number, NULL))
			return fail(err, "the keys of input %s are integers, not `%s`", name, key);
		items[2 * i] =
			type->dtype == DTYPE_STRING ? literal_string(key) : literal_int(number);
		gathering->fact = member_fact(fact, i);
		if (!gather(gathering, arena_printf(arena, "%s.%s", name, key),
			    input_member_type(type, i), &items[2 * i + 1], depth + 1, err))
			return false;
	}
	return true;
}

static bool gather(struct gathering *gathering, const char *name, const struct type *type,
		   struct literal *slot, int depth, GError **err)
{
	type = type && type->kind != TYPE_UNKNOWN ? type : &any_tensor;
	if (depth > MAX_NESTING)
		return fail(err, "input %s nests deeper than %d", name, MAX_NESTING);
	if ((type->fallback || type->kind == TYPE_OPTIONAL) && !is_given(gathering, name, type)) {
		*slot = type->fallback ? *type->fallback : literal_none();
		return true;
	}
	switch (type->kind) {
	case TYPE_OPTIONAL:
		gathering->fact = member_fact(gathering->fact, 0);
		return gather(gathering, name, type->element, slot, depth + 1, err);
	case TYPE_SEQUENCE:
		return gather_sequence(gathering, name, type, slot, depth, err);
	case TYPE_MAP:
		return gather_map(gathering, name, type, slot, depth, err);
	case TYPE_OPAQUE:
		if (g_strcmp0(type->spelling, "str") && g_strcmp0(type->spelling, "Device"))
			return fail(err, "input %s is of type %s, which nndb cannot make", name,
				    type->spelling ? type->spelling : "opaque");
		return gather_leaf(gathering, name, type, slot, err);
	default:
		return gather_leaf(gathering, name, type, slot, err);
	}
}

static struct literal as_number(const struct type *type, const struct tensor *tensor, int64_t index)
{
	if (type->dtype == DTYPE_BOOL)
		return literal_bool(dtype_load_int(tensor->dtype, tensor->data, index));
	if (type->dtype == DTYPE_INT64 || (!type->dtype && dtype_is_integer(tensor->dtype)))
		return literal_int(dtype_load_int(tensor->dtype, tensor->data, index));
	return literal_float(dtype_load_real(tensor->dtype, tensor->data, index));
}

static bool fill(const struct leaf *leaf, struct feed *feed, GError **err)
{
	const struct type *type = leaf->type;
	const struct tensor *tensor = leaf->data ? leaf->data : leaf_invent(leaf, feed, err);

	if (!tensor)
		return false;
	if (!type->spelling) {
		*leaf->slot = literal_tensor(tensor);
	} else if (type->kind == TYPE_OPAQUE) {
		*leaf->slot = (struct literal){ strcmp(type->spelling, "str") ? LITERAL_DEVICE
									      : LITERAL_STRING,
						.text = *tensor->strings };
	} else if (tensor->dtype == DTYPE_COMPLEX128) {
		return fail(err, "input %s is of type %s, which nndb cannot make", leaf->name,
			    type->spelling);
	} else if (!tensor->rank) {
		*leaf->slot = as_number(type, tensor, 0);
	} else {
		struct literal *items = arena_new(&feed->arena, struct literal, tensor->count);

		for (int64_t i = 0; i < tensor->count; i++)
			items[i] = as_number(type, tensor, i);
		*leaf->slot = literal_items(LITERAL_LIST, items, tensor->count);
	}
	return true;
}

static void append_name(GString *names, size_t index, const char *name)
{
	if (index < MAX_NAMED)
		g_string_append_printf(names, "%s%s", index ? ", " : "", name);
	else if (index == MAX_NAMED)
		g_string_append(names, " and more");
}

static bool account_for_archive(const struct gathering *gathering, GError **err)
{
	g_autoptr(GString) spare = g_string_new(NULL), inputs = g_string_new(NULL);
	const struct feed *feed = gathering->feed;
	const char *path = gathering->request.archive;
	const struct member *member;
	size_t count = 0;

	for (size_t i = 0; (member = archive_member(gathering->archive, i)); i++)
		if (!g_hash_table_contains(gathering->taken, member))
			append_name(spare, count++,
				    npz_member_name(member, &gathering->feed->arena));
	for (uint32_t i = 0; i < feed->count; i++)
		append_name(inputs, i, feed->inputs[i]->name);
	if (feed->count && !g_hash_table_size(gathering->taken))
		return fail(
			err,
			"nothing in %s is named after an input: it has %s, and the model takes %s",
			path, count ? spare->str : "no array", inputs->str);
	if (count)
		g_ptr_array_add(
			feed->remarks,
			g_strdup_printf("%s has %s, which no input is called", path, spare->str));
	return true;
}

/* Only where some data was given is it a surprise that the rest is not. */
static void remark_on_invented(const struct gathering *gathering)
{
	g_autoptr(GString) names = g_string_new(NULL);
	size_t count = 0;

	for (guint i = 0; i < gathering->leaves->len; i++) {
		const struct leaf *leaf = &g_array_index(gathering->leaves, struct leaf, i);

		if (!leaf->data)
			append_name(names, count++, leaf->name);
	}
	if (count && gathering->archive)
		g_ptr_array_add(gathering->feed->remarks,
				g_strdup_printf("%s lacks %s, so nndb makes up values",
						gathering->request.archive, names->str));
}

static bool assemble(struct gathering *gathering, GError **err)
{
	struct feed *feed = gathering->feed;

	for (uint32_t i = 0; i < feed->count; i++) {
		gathering->input = feed->inputs[i];
		gathering->member = -1;
		gathering->fact = shapes_fact(gathering->shapes, gathering->input);
		if (!gather(gathering, feed->inputs[i]->name, value_declared_type(feed->inputs[i]),
			    &feed->data[i], 0, err))
			return false;
	}
	if (gathering->archive && !account_for_archive(gathering, err))
		return false;
	if (gathering->unshaped->len)
		return fail(
			err,
			"the model does not say what its inputs look like; give an .npz to `run`, "
			"or say so as in `%s`",
			gathering->unshaped->str);
	if (!leaves_size(gathering->leaves, gathering->shapes, &gathering->request, feed, err))
		return false;
	for (guint i = 0; i < gathering->leaves->len; i++)
		if (!fill(&g_array_index(gathering->leaves, struct leaf, i), feed, err))
			return false;
	remark_on_invented(gathering);
	return true;
}

/* Of the members that no input has the exact name of. */
static void index_flat_names(struct gathering *gathering)
{
	g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
	const struct member *member;

	for (uint32_t i = 0; i < gathering->feed->count; i++)
		g_hash_table_add(named,
				 (void *)find_member(gathering, gathering->feed->inputs[i]->name));
	for (size_t i = 0; (member = archive_member(gathering->archive, i)); i++)
		if (!g_hash_table_contains(named, member))
			g_hash_table_insert(
				gathering->by_flat_name,
				flat_name(npz_member_name(member, &gathering->feed->arena)),
				(void *)member);
}

static struct archive *open_archive(const struct data_file *file, GError **err)
{
	char head[2];

	if (!data_file_read(file, 0, head, MIN(sizeof(head), data_file_size(file)), err))
		return NULL;
	if (data_file_size(file) < sizeof(head) || memcmp(head, "PK", sizeof(head)) != 0) {
		error_set(err, "%s is not an .npz; a file of one tensor goes to `input NAME FILE`",
			  file->path);
		return NULL;
	}
	struct archive *archive = archive_open(file, err);

	if (!archive)
		g_prefix_error(err, "%s: ", file->path);
	return archive;
}

struct feed *feed_blank(const struct graph *graph, uint64_t seed)
{
	struct feed *feed = g_new0(struct feed, 1);
	const struct block *main = graph->main;

	feed->files = g_ptr_array_new_with_free_func((GDestroyNotify)data_file_free);
	feed->remarks = g_ptr_array_new_with_free_func(g_free);
	feed->sizes = g_hash_table_new(g_str_hash, g_str_equal);
	feed->seed = seed;
	feed->inputs = arena_new(&feed->arena, const struct value *, main->n_inputs);
	feed->data = arena_new(&feed->arena, struct literal, main->n_inputs);
	for (uint32_t i = 0; i < main->n_inputs; i++)
		if (value_is_model_input(main->inputs[i]))
			feed->inputs[feed->count++] = main->inputs[i];
	return feed;
}

struct feed *feed_new(struct graph *graph, struct shapes *shapes, struct feed_request request,
		      GError **err)
{
	g_autoptr(Feed) feed = feed_blank(graph, request.seed);
	g_autoptr(Archive) archive = NULL;
	g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) flat = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GArray) leaves = g_array_new(false, false, sizeof(struct leaf));
	g_autoptr(GString) unshaped = g_string_new(NULL);

	if (request.archive) {
		g_ptr_array_add(feed->files, data_file_open(request.archive));
		if (!(archive = open_archive(feed->files->pdata[0], err)))
			return NULL;
	}
	struct gathering gathering = {
		feed, shapes, request, archive, taken, flat, leaves, unshaped
	};

	if (archive && graph_is_torch(graph))
		index_flat_names(&gathering);
	return assemble(&gathering, err) ? g_steal_pointer(&feed) : NULL;
}
