#include "ir/formats/sniff.h"

#include "ir/formats/archive.h"
#include "ir/formats/file_set.h"
#include "ir/formats/npy.h"
#include "ir/formats/paddle/desc/desc.h"
#include "ir/formats/paddle/weights.h"
#include "ir/formats/pir/pir.h"
#include "ir/graph/error.h"

#define WEIGHTS_ONLY                                                                               \
	", which holds weights but no graph; export the model to ONNX, .pt2 or TorchScript"
#define OUR_FORMATS "; nndb opens ONNX, .pt2, TorchScript and Paddle models"

enum {
	HEAD_SIZE = 256
};

static const struct signature {
	size_t offset;
	const char *magic, *meaning;
} signatures[] = {
	{ 0, "version https://git-lfs",
	  "this is a Git LFS pointer, not the model; fetch the model with `git lfs pull`" },
	{ 0, "\x80\x02", "this is a Python pickle or an old PyTorch checkpoint" WEIGHTS_ONLY },
	{ 0, "\x80\x03", "this is a Python pickle" WEIGHTS_ONLY },
	{ 0, "\x80\x04", "this is a Python pickle" WEIGHTS_ONLY },
	{ 0, "\x80\x05", "this is a Python pickle" WEIGHTS_ONLY },
	{ 0, UNFINISHED_SAVE,
	  "a save was killed as it replaced this model; the old one is whole in the folder "
	  "nndb-old-* beside it" },
	{ 0, "GGUF", "this is a GGUF file" WEIGHTS_ONLY },
	{ 0, "\x89HDF", "this is an HDF5 file, as Keras saves them" OUR_FORMATS },
	{ 0, NPY_MAGIC, "this is a NumPy array, not a model" },
	{ 0, "\x1f\x8b", "this is a gzip archive; unpack it first" },
	{ 0, "\x89PNG", "this is a PNG picture, not a model" },
	{ 4, "TFL3", "this is a TensorFlow Lite model" OUR_FORMATS },
	{ 4, "ORTM", "this is in ONNX Runtime's own format; open the .onnx file it came from" },
};

static bool has_member_ending(const struct archive *archive, const char *ending)
{
	const struct member *member;

	for (size_t i = 0; (member = archive_member(archive, i)); i++)
		if (g_str_has_suffix(member->name, ending))
			return true;
	return false;
}

static bool sniff_zip(const struct data_file *file, enum format *format, GError **err)
{
	g_autoptr(Archive) archive = archive_open(file, err);

	if (!archive)
		return false;
	if (has_member_ending(archive, "archive_format") ||
	    has_member_ending(archive, "serialized_exported_program.json"))
		*format = FORMAT_PT2;
	else if (has_member_ending(archive, "/constants.pkl"))
		*format = FORMAT_TORCHSCRIPT;
	else if (has_member_ending(archive, "/data.pkl"))
		return fail(err, "this is a PyTorch checkpoint" WEIGHTS_ONLY);
	else if (has_member_ending(archive, ".npy"))
		return fail(err, "this is a NumPy archive" WEIGHTS_ONLY);
	else
		return fail(err, "this is a zip archive; unpack it first");
	return true;
}

static const char *describe_text(const char *head, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (g_ascii_iscntrl(head[i]) && !g_ascii_isspace(head[i]))
			return NULL;
	if (strcasestr(head, "<html") || strcasestr(head, "<!doctype html"))
		return "this is an HTML page, not a model; a download may have saved the web page";
	return "this is text, not a model";
}

static const char *describe_stranger(const char *head, size_t size)
{
	static const char zeros[HEAD_SIZE];

	if (!size)
		return "the file is empty";
	/* A 64-bit length, then a JSON header. */
	if (!memcmp(head + 4, "\0\0\0\0{\"", 6))
		return "this is a safetensors checkpoint" WEIGHTS_ONLY;
	if (weights_start_with(head, size))
		return "these are Paddle weights, with no graph; open the .pdmodel, .json or "
		       "__model__ beside them";
	for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++)
		if (g_str_has_prefix(head + signatures[i].offset, signatures[i].magic))
			return signatures[i].meaning;
	if (!memcmp(head, zeros, size))
		return "the file starts with zeros, not a model; a download may be unfinished";
	return describe_text(head, size);
}

bool sniff_format(const struct data_file *file, enum format *format, GError **err)
{
	char head[HEAD_SIZE + 1] = { 0 };
	size_t size = MIN(data_file_size(file), HEAD_SIZE);

	*format = FORMAT_ONNX;
	if (!data_file_read(file, 0, head, size, err))
		return false;
	if (g_str_has_prefix(head, "PK\x03\x04"))
		return sniff_zip(file, format, err);
	if (pir_is_program(head)) {
		*format = FORMAT_PIR;
		return true;
	}
	if (desc_starts_with(head, size)) {
		*format = FORMAT_PADDLE;
		return true;
	}
	const char *stranger = describe_stranger(head, size);

	return !stranger || fail(err, "%s", stranger);
}
