#include "ir/formats/file_name.h"

#include <glib.h>

static const char *extension_of(const char *path)
{
	const char *dot = strrchr(path, '.');

	return dot && !strchr(dot, '/') ? dot : path + strlen(path);
}

bool has_extension(const char *path, const char *extension)
{
	return !g_ascii_strcasecmp(extension_of(path), extension);
}

char *with_extension(const char *path, const char *extension)
{
	return g_strdup_printf("%.*s%s", (int)(extension_of(path) - path), path, extension);
}

bool names_tensor_file(const char *path)
{
	return has_extension(path, ".npy") || has_extension(path, ".pb");
}

char *path_in(const char *folder, const char *name)
{
	return g_build_filename(strcmp(folder, ".") ? folder : "", name, NULL);
}
