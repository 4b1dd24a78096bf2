/* How work ends early: with a message, or at the user's Ctrl-C. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

void error_set(GError **err, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Sets the error and is false, so that a caller can `return fail(err, ...)`. */
#define fail(err, ...) (error_set(err, __VA_ARGS__), false)

/* For work that goes on after a fault, as a reader's does, and reports only the first. */
#define keep_first_error(err, ...) (*(err) ? (void)0 : error_set(err, __VA_ARGS__))

/* Set by the SIGINT handler and cleared before each command. Long loops poll it. */
extern volatile sig_atomic_t interrupted;

/* False, with the error set, once the user has pressed Ctrl-C. */
static inline bool keep_going(GError **err)
{
	return !interrupted || fail(err, "interrupted");
}

/* The noun's ending for this count. */
static inline const char *plural(gint64 count)
{
	return count == 1 ? "" : "s";
}
