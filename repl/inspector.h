/* Joins the full-screen view to the commands. */
#pragma once

#include "repl/repl.h"

/* Shows the model until the user leaves the view. */
bool inspector_run(struct repl *repl, GError **err);
