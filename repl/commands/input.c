/* Declaring an input, or a member of one, anew. What is given is kept as its samples for a run. */
#include "ir/formats/file_name.h"
#include "ir/formats/tensor_file.h"
#include "ir/graph/journal.h"
#include "ir/graph/torch.h"
#include "ir/shapes/declared.h"
#include "passes/data_types.h"
#include "passes/inputs.h"
#include "passes/inputs/usage.h"
#include "repl/lets.h"
#include "repl/scalars.h"
#include "repl/selector.h"
#include "repl/spec.h"
#include "views/overview.h"

struct request {
	struct repl *repl;
	const struct args *args;
	struct arena *arena;
	struct value *input;
	const char *name; /* as it was typed */
	int member;
};

/* What follows `outer.` in the name, or NULL. */
static const char *name_within(const char *name, const char *outer)
{
	return g_str_has_prefix(name, outer) && name[strlen(outer)] == '.'
		       ? name + strlen(outer) + 1
		       : NULL;
}

/* `path` gets the members that the name goes on to. */
static struct value *find_input(struct repl *repl, const char *name, const char **path,
				GError **err)
{
	g_autoptr(Selection) selection = selector_apply(repl->graph, repl->shapes, name, NULL);
	const struct block *model = repl->graph->main;
	g_autoptr(GString) names = g_string_new(NULL);
	struct value *outer = NULL, *part = NULL;
	int n_parts = 0;

	*path = "";
	for (uint32_t i = 0; i < model->n_inputs; i++) {
		struct value *input = model->inputs[i];
		const struct type *type = value_declared_type(input);

		if (!value_is_model_input(input))
			continue;
		if (!strcmp(input->name, name) ||
		    (selection && bitset_count(selection->values) == 1 &&
		     bitset_has(selection->values, input->id)))
			return input;
		if (name_within(name, input->name) && type && type->kind > TYPE_TENSOR)
			outer = input;
		if (!g_strcmp0(name_within(input->name, name), "0"))
			part = input;
		n_parts += name_within(input->name, name) != NULL;
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", input->name);
	}
	if (outer) {
		*path = name_within(name, outer->name);
		return outer;
	}
	/* A list of one that has been flattened. */
	if (part && n_parts == 1)
		return part;
	error_set(err, "`%s` is not an input; the model has %s", name,
		  names->len ? names->str : "none");
	return NULL;
}

static bool sample_of_data(const struct tensor *data, const char *source, struct arena *arena,
			   struct given_sample *sample)
{
	if (!data)
		return false;
	struct tensor *named = arena_copy(arena, data, sizeof(*data));

	named->name = arena_strdup(arena, source);
	*sample = (struct given_sample){ type_of_tensor(arena, data), named };
	return true;
}

static bool parse_number(const char *text, enum dtype dtype, void *number)
{
	if (dtype == DTYPE_INT64)
		return g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, number, NULL);
	if (dtype != DTYPE_BOOL)
		return parse_real(text, number);
	if (parse_truth(text, number))
		return true;
	*(bool *)number = !strcmp(text, "1");
	return *(bool *)number || !strcmp(text, "0");
}

/* For an input of one of Python's own types, the word is the value: 5, true, [1,2]. */
static const struct tensor *parse_value(const struct request *request, const char *word,
					const struct type *type, GError **err)
{
	size_t length = strlen(word), bracket = type->rank == 1 && *word == '[';
	g_autofree char *inner = g_strndup(word + bracket, length - MIN(2 * bracket, length));
	g_auto(GStrv) parts = g_strsplit(inner, ",", -1);
	int64_t count = g_strv_length(parts);
	enum dtype dtype = type->dtype;

	if (dtype != DTYPE_BOOL && dtype != DTYPE_INT64)
		dtype = !dtype && parse_number(word, DTYPE_INT64, &(int64_t){ 0 }) ? DTYPE_INT64
										   : DTYPE_FLOAT64;
	g_autofree char *numbers = g_malloc(dtype_bytes(dtype, count + 1));
	bool valid = type->rank == 1 ? !bracket || word[length - 1] == ']' : count == 1;

	for (int64_t i = 0; i < count && valid; i++)
		valid = parse_number(g_strstrip(parts[i]), dtype, numbers + dtype_bytes(dtype, i));
	if (valid)
		return tensor_new(request->arena, dtype, type->rank == 1, &count, numbers);
	error_set(err, "%s is of type %s, and `%s` is no such value", request->name, type->spelling,
		  word);
	return NULL;
}

static const struct tensor *text_value(const char *word, struct arena *arena)
{
	struct blob text = { arena_strdup(arena, word), strlen(word) };
	struct tensor tensor = { .dtype = DTYPE_STRING,
				 .count = 1,
				 .storage = STORED_AS_STRINGS,
				 .length = 1,
				 .strings = arena_copy(arena, &text, sizeof(text)) };

	return arena_copy(arena, &tensor, sizeof(tensor));
}

static bool sample_of_let(const struct request *request, const struct let *let,
			  struct given_sample *sample, GError **err)
{
	struct repl *repl = request->repl;
	const struct literal *data = data_copy(request->arena, let->datum->leaf.data, err);

	if (data && data->kind != LITERAL_TENSOR)
		return fail(err, "%s is no tensor", let->value->name);
	if (data && repl->recording)
		recording_lead_in(repl->recording, request->input->name, data,
				  datum_taped(repl, let->datum));
	return data && sample_of_data(data->tensor, let->value->name, request->arena, sample);
}

static bool read_sample(const struct request *request, guint index, const struct type *old,
			struct given_sample *sample, GError **err)
{
	struct arena *arena = request->arena;
	const char *word = args_word(request->args, index);
	g_autofree char *path = args_path(request->args, index);
	bool is_file = names_tensor_file(path);

	if (old->kind == TYPE_OPAQUE)
		return sample_of_data(text_value(word, arena), NULL, arena, sample);
	if (lets_find(request->repl, word))
		return sample_of_let(request, lets_find(request->repl, word), sample, err);
	if (old->spelling && !is_file)
		return sample_of_data(parse_value(request, word, old, err), NULL, arena, sample);
	if ((sample->type = spec_parse(word, arena, NULL)))
		return true;
	if (is_file || g_file_test(path, G_FILE_TEST_EXISTS))
		return sample_of_data(tensor_file_read(path, old->dtype, arena, err), path, arena,
				      sample);
	return spec_parse(word, arena, err);
}

/* Where two samples differ the dimension is dynamic, and keeps the name that it had. */
static bool join_samples(struct type *type, const struct type *other, const struct type *old,
			 struct arena *arena, GError **err)
{
	if (type->rank != other->rank)
		return fail(err, "the two shapes have ranks %d and %d", type->rank, other->rank);
	if (type->dtype && other->dtype && type->dtype != other->dtype)
		return fail(err, "the two shapes have types %s and %s", dtype_name(type->dtype),
			    dtype_name(other->dtype));
	struct declared_dim *dims = arena_copy(arena, type->dims, type->rank * sizeof(*dims));

	for (int i = 0; i < type->rank; i++)
		if (dims[i].size >= 0 && dims[i].size != other->dims[i].size)
			dims[i] = (struct declared_dim){ -1, old && old->rank == type->rank
								     ? old->dims[i].name
								     : NULL };
	type->dims = dims;
	type->dtype = type->dtype ? type->dtype : other->dtype;
	return true;
}

static enum dtype guess_dtype(const struct request *request)
{
	struct usage usage =
		usage_of(request->repl->shapes, request->input, request->member, request->name);
	enum dtype dtype = usage_dtype(&usage);

	if (dtype != DTYPE_FLOAT32)
		repl_note(request->repl, "the model states no type for %s; by its use it is %s",
			  request->name, dtype_name(dtype));
	return dtype;
}

static bool declare_leaf(const struct request *request, struct type *type, GError **err)
{
	const struct type *old = type->replaced;
	uint32_t count = args_count(request->args) - 1;
	struct given_sample *samples = arena_new(request->arena, struct given_sample, count);

	if (old->kind == TYPE_OPAQUE && g_strcmp0(old->spelling, "str") &&
	    g_strcmp0(old->spelling, "Device"))
		return fail(err, "%s is not a tensor, so it has no shape to set", request->name);
	for (uint32_t i = 0; i < count; i++)
		if (!read_sample(request, i + 1, old, &samples[i], err))
			return false;
	if (!old->spelling) {
		*type = *samples->type;
		type->replaced = old;
		type->fallback = old->fallback;
		if (!join_samples(type, samples[count - 1].type, old, request->arena, err))
			return false;
		type->dtype = type->dtype ? type->dtype : old->dtype;
		if (!type->dtype && graph_is_torch(request->repl->graph))
			type->dtype = guess_dtype(request);
		if (old->kind == TYPE_TENSOR && old->rank >= 0 && old->rank != type->rank)
			repl_note(request->repl, "%s had rank %d and now has rank %d",
				  request->name, old->rank, type->rank);
	}
	type->samples = samples;
	type->n_samples = count;
	return true;
}

/* The place of the member that is called so; one past the last for a new one. */
static bool find_member(const struct request *request, const struct type *type, const char *key,
			uint32_t *index, GError **err)
{
	bool is_tuple = input_type_is_tuple(type);
	guint64 number;

	for (*index = 0; type->member_names && *index < type->n_members; ++*index)
		if (!strcmp(type->member_names[*index], key))
			return true;
	if (type->kind == TYPE_MAP)
		return *key || fail(err, "%s is a dict; name a member, as in `input %s.KEY SPEC`",
				    request->name, request->name);
	if (!*key && is_tuple)
		return fail(err, "%s is a tuple; name a member, as in `input %s.%s SPEC`",
			    request->name, request->name,
			    type->member_names && type->n_members ? *type->member_names : "0");
	if (!g_ascii_string_to_unsigned(*key ? key : "0", 10, 0, UINT32_MAX, &number, NULL) ||
	    number >= type->n_members + !is_tuple)
		return fail(err, "there is no %s: the %s has %u member%s%s", request->name,
			    is_tuple ? "tuple" : "list", type->n_members, plural(type->n_members),
			    is_tuple ? "" : " so far, and they are given in order from 0");
	*index = number;
	return true;
}

static const struct type *declare(struct request *request, const struct type *old, const char *path,
				  GError **err);

static bool declare_member(struct request *request, struct type *type, const char *path,
			   GError **err)
{
	bool key_is_rest = type->kind == TYPE_MAP &&
			   input_member_type(type, type->n_members)->kind == TYPE_TENSOR;
	size_t length = key_is_rest ? strlen(path) : strcspn(path, ".");
	const char *key = arena_copy(request->arena, path, length);
	uint32_t index;

	if (!find_member(request, type, key, &index, err))
		return false;
	/* A list that is given as a whole has one member. */
	uint32_t kept = *key ? type->n_members : 0, count = MAX(kept, index + 1);
	const struct type **members = arena_new(request->arena, const struct type *, count);
	const char **names = arena_new(request->arena, const char *, count);

	for (uint32_t i = 0; i < kept; i++) {
		members[i] = type->members[i];
		names[i] = type->member_names ? type->member_names[i] : NULL;
	}
	if (request->member < 0 && type->kind == TYPE_SEQUENCE)
		request->member = (int)index;
	members[index] = declare(request, input_member_type(type, index),
				 path + length + (path[length] == '.'), err);
	if (type->kind == TYPE_MAP) {
		names[index] = key;
		type->member_names = names;
	}
	type->members = members;
	type->n_members = count;
	return members[index];
}

static const struct type *as_none(const struct type *optional, struct arena *arena)
{
	static const struct literal none = { LITERAL_NONE };

	while (optional->replaced)
		optional = optional->replaced;
	struct type *type = arena_copy(arena, optional, sizeof(*type));

	type->fallback = &none;
	return type;
}

static const struct type *declare(struct request *request, const struct type *old, const char *path,
				  GError **err)
{
	static const struct type unstated = { TYPE_TENSOR, .rank = -1 };
	struct type type = *(old = old && old->kind != TYPE_UNKNOWN ? old : &unstated);
	bool done;

	type.replaced = old;
	if (old->kind == TYPE_OPTIONAL && !*path && !strcmp(args_word(request->args, 1), "None"))
		return as_none(old, request->arena);
	if (old->kind == TYPE_OPTIONAL) {
		type.encoded = (struct blob){ 0 };
		done = (type.element = declare(request, old->element, path, err));
	} else if (old->kind == TYPE_SEQUENCE || old->kind == TYPE_MAP) {
		done = declare_member(request, &type, path, err);
	} else {
		done = *path ? fail(err, "there is no %s: a tensor has no members", request->name)
			     : declare_leaf(request, &type, err);
	}
	return done ? arena_copy(request->arena, &type, sizeof(type)) : NULL;
}

static bool input_run(struct repl *repl, const struct args *args, GError **err)
{
	const char *name = args_word(args, 0), *path;
	struct value *input = find_input(repl, name, &path, err);
	struct request request = { repl, args, &repl->graph->arena, input, name, -1 };
	const struct type *type =
		input ? declare(&request, value_declared_type(input), path, err) : NULL;

	if (!type)
		return false;
	struct declaration declared = { type, input->declared ? input->declared->notes : NULL,
					true };

	edit_declare(repl->graph, input, arena_copy(request.arena, &declared, sizeof(declared)));
	view_inputs(repl->out, repl->graph, repl->shapes);
	return true;
}

const struct command cmd_input = {
	.name = "input",
	.topic = "Shapes",
	.summary = "set the shape, type or data of an input",
	.details =
		"A SPEC is 1x3x224x224 or [batch,3,h,w], either with a type ([1,128]i64, "
		"1x128:int64), or a .npy or .pb file. Where a second SPEC differs from the first, "
		"the dimension is dynamic. A run takes the sizes and the data given here. The "
		"members of a list, a tuple or a dict are NAME.0 and NAME.key, and a number takes "
		"its value: `input n 5`.",
	.example = "input image [1,3,h,w]",
	.params = { { "NAME", ARG_INPUT },
		    { "SPEC", ARG_FILE },
		    { "SPEC2", ARG_FILE, .optional = true } },
	.traits = CMD_NEEDS_GRAPH | CMD_EDITS_GRAPH,
	.run = input_run,
};
