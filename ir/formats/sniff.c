#include "ir/formats/sniff.h"

#define WEIGHTS_ONLY ", which holds weights but no graph; export the model to ONNX"
#define ONNX_ONLY "; nndb opens ONNX models"

enum {
	HEAD_SIZE = 256,
	ZIP_DIRECTORY_SIZE = 1 << 20,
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
	{ 0, "GGUF", "this is a GGUF file" WEIGHTS_ONLY },
	{ 0, "\x89HDF", "this is an HDF5 file, as Keras saves them" ONNX_ONLY },
	{ 0, "\x93NUMPY", "this is a NumPy array, not a model" },
	{ 0, "\x1f\x8b", "this is a gzip archive; unpack it first" },
	{ 0, "\x89PNG", "this is a PNG picture, not a model" },
	{ 4, "TFL3", "this is a TensorFlow Lite model" ONNX_ONLY },
	{ 4, "ORTM", "this is in ONNX Runtime's own format; open the .onnx file it came from" },
};

/* The names of a zip's members stand together at its end. */
static const char *describe_zip(const struct data_file *file)
{
	static const struct signature members[] = {
		{ 0, "/archive_format", "this is a torch.export archive" ONNX_ONLY },
		{ 0, "/constants.pkl", "this is a TorchScript archive" ONNX_ONLY },
		{ 0, "/data.pkl", "this is a PyTorch checkpoint" WEIGHTS_ONLY },
		{ 0, ".npy", "this is a NumPy archive" WEIGHTS_ONLY },
	};
	size_t size = MIN(data_file_size(file), ZIP_DIRECTORY_SIZE);
	g_autofree char *tail = g_malloc0(size);

	data_file_read(file, data_file_size(file) - size, tail, size, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
		if (memmem(tail, size, members[i].magic, strlen(members[i].magic)))
			return members[i].meaning;
	return "this is a zip archive; unpack it first";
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

const char *sniff_stranger(const struct data_file *file)
{
	static const char zeros[HEAD_SIZE];
	char head[HEAD_SIZE + 1] = { 0 };
	size_t size = MIN(data_file_size(file), HEAD_SIZE);

	if (!size)
		return "the file is empty";
	if (!data_file_read(file, 0, head, size, NULL))
		return NULL;
	/* A 64-bit length, then a JSON header. */
	if (!memcmp(head + 4, "\0\0\0\0{\"", 6))
		return "this is a safetensors checkpoint" WEIGHTS_ONLY;
	for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++)
		if (g_str_has_prefix(head + signatures[i].offset, signatures[i].magic))
			return signatures[i].meaning;
	if (g_str_has_prefix(head, "PK\x03\x04"))
		return describe_zip(file);
	if (!memcmp(head, zeros, size))
		return "the file starts with zeros, not a model; a download may be unfinished";
	return describe_text(head, size);
}
