/* Asks the worker to load a TorchScript file, and explains why it could not. */
#include "ir/engines/locate.h"
#include "ir/formats/archive.h"
#include "ir/formats/torchscript/reader.h"

#include <unistd.h>

enum {
	MAX_SEARCHED_BYTES = 1 << 26,
	/*
	 * libtorch reads a compressed member in pieces up to this size, into a buffer of its own.
	 */
	MIN_UNNEEDED_BYTES = (1 << 16) + 1,
};

static size_t count_occurrences(GBytes *bytes, const char *word)
{
	size_t size, count = 0;
	const char *at = g_bytes_get_data(bytes, &size), *end = at + size;

	for (; size && (at = memmem(at, end - at, word, strlen(word))); at++)
		count++;
	return count;
}

/* `name` is without the archive's root folder. */
static bool makes_loading_read_weights(struct archive *archive, const struct member *member,
				       const char *name)
{
	bool is_code = g_str_has_suffix(name, ".py"), is_order = !strcmp(name, "byteorder");

	if (!is_code && !is_order && strcmp(name, "data.pkl") != 0)
		return false;
	g_autoptr(GBytes) bytes = archive_read(archive, member, MAX_SEARCHED_BYTES, NULL);

	if (!bytes)
		return true;
	if (is_code)
		return count_occurrences(bytes, "__setstate__");
	if (is_order)
		return !count_occurrences(bytes, "little");
	return count_occurrences(bytes, "torch.classes") ||
	       count_occurrences(bytes, "_rebuild_") !=
		       count_occurrences(bytes, "_rebuild_tensor_v");
}

/*
 * The place and size of each storage that libtorch need not read, as nothing looks at it while the
 * file loads. The compiler does look at the constants: it merges those that are equal.
 */
static struct literal list_unneeded(struct archive *archive, struct arena *arena)
{
	g_autoptr(GArray) spans = g_array_new(false, false, sizeof(struct literal));
	const struct member *member;
	uint64_t offset;

	for (size_t i = 0; (member = archive_member(archive, i)); i++) {
		const char *slash = strchr(member->name, '/'), *name = slash ? slash + 1 : "";

		if (makes_loading_read_weights(archive, member, name))
			return literal_none();
		if (!g_str_has_prefix(name, "data/") || !member->is_stored ||
		    member->size < MIN_UNNEEDED_BYTES ||
		    !archive_locate(archive, member, &offset, NULL))
			continue;
		struct literal span =
			LITERALS(LITERAL_TUPLE, literal_int(offset), literal_int(member->size));

		span = literal_copy(arena, &span);
		g_array_append_val(spans, span);
	}
	return literal_items(LITERAL_LIST,
			     arena_copy(arena, spans->data, spans->len * sizeof(struct literal)),
			     spans->len);
}

/* The operator or custom class that libtorch says it does not know; otherwise NULL. Free it. */
static char *missing_name(const char *message)
{
	g_autoptr(GRegex) pattern = g_regex_new("(?|Unknown builtin op: (\\w+::\\w+)|Unknown type "
						"name '__torch__\\.(torch\\.classes\\.[\\w.]+)')",
						G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	return g_regex_match(pattern, message, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static const struct literal *describe_with_torchvision(struct engines *engines,
						       struct literal request, struct arena *arena,
						       GError **err)
{
	guint before = engines->settings.libraries->len;

	if (!settings_add_torchvision(&engines->settings))
		return NULL;
	engines_stop(engines);
	g_clear_error(err);
	const struct literal *description =
		engines_serve(engines, ENGINE_LIBTORCH, request, arena, err);

	if (!description) {
		g_ptr_array_set_size(engines->settings.libraries, before);
		engines_stop(engines);
	}
	return description;
}

static void explain(const GError *cause, GError **err)
{
	g_autofree char *missing = missing_name(cause->message);

	if (!missing)
		error_set(err, "%s", cause->message);
	else if (g_str_has_prefix(missing, "aten::") || g_str_has_prefix(missing, "prim::"))
		error_set(err,
			  "this libtorch does not know %s; the file may be from a newer PyTorch",
			  missing);
	else
		error_set(err,
			  "it needs %s from an operator library; name that with `engines load "
			  "LIBRARY`, then `load` the file",
			  missing);
}

const struct literal *script_describe(const struct data_file *file, struct engines *engines,
				      struct arena *arena, GError **err)
{
	g_autoptr(Archive) archive = archive_open(file, err);
	g_autoptr(GError) cause = NULL;

	if (!archive)
		return NULL;
	if (!engines) {
		error_set(err, "TorchScript is read through libtorch, which is not at hand here");
		return NULL;
	}
	g_autofree char *path = descriptor_path(getpid(), file->fd);
	struct literal request =
		RECORD(FIELD("do", literal_string("describe")), FIELD("file", literal_string(path)),
		       FIELD("unneeded", list_unneeded(archive, arena)));
	const struct literal *description =
		engines_serve(engines, ENGINE_LIBTORCH, request, arena, &cause);

	if (!description && strstr(cause->message, "Unknown builtin op: torchvision::"))
		description = describe_with_torchvision(engines, request, arena, &cause);
	if (!description)
		explain(cause, err);
	return description;
}
