/* Paddle's models are handed around as folders. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The path of the one program in the folder. Free it. */
char *paddle_program_in(const char *folder, GError **err);
bool paddle_is_program(const char *path);
