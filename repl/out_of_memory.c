#include "repl/out_of_memory.h"

#include <errno.h>
#include <glib.h>
#include <jansson.h>
#include <stdio.h>

static int exit_status;
static int has_run_out;

/* It runs after the full-screen view has given standard error back. */
static void last_words(void)
{
	if (has_run_out)
		fputs("error: out of memory; this needs more than the system or `ulimit` allows\n",
		      stderr);
}

static void on_fatal_error(const char *domain, GLogLevelFlags level, const char *message,
			   void *unused)
{
	has_run_out = errno == ENOMEM;
	if (has_run_out)
		exit(exit_status);
	g_log_default_handler(domain, level, message, NULL);
}

void out_of_memory_install(int status)
{
	exit_status = status;
	atexit(last_words);
	g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_fatal_error, NULL);
	/* Otherwise jansson would leave parts out of an answer. */
	json_set_alloc_funcs(g_malloc, g_free);
}
