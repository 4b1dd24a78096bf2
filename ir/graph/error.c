#include "ir/graph/error.h"

volatile sig_atomic_t interrupted;

void error_set(GError **err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_propagate_error(err,
			  g_error_new_valist(g_quark_from_static_string("nndb"), 0, format, args));
	va_end(args);
}
