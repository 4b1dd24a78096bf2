/* readline for the full-screen view, which reads the keys and paints the line itself. */
#pragma once

#include "views/tui/host.h"

/* As in struct host. */
struct typed_line line_editor_start(void *data, const char *text, bool is_selector);
struct typed_line line_editor_take(void *data, const char *bytes);
void line_editor_end(void *data);
