/* Verification with the session's inputs and engines. */
#pragma once

#include "passes/faults/verification.h"
#include "repl/command.h"

/* Where the journal stood for the graph as loaded. */
size_t loaded_position(const struct repl *repl);
/*
 * Against the graph at `base`, with the tolerance of the command's flags. Without an archive it
 * takes the last run's inputs.
 */
struct verifier *verifier_for(struct repl *repl, struct engines *engines, const struct args *args,
			      size_t base, const char *archive, GError **err);

/* Before a `pass`. Without --verify there is none, which is no failure. */
bool verifier_for_pass(struct repl *repl, const struct args *args, struct verifier **verifier,
		       GError **err);
/* Makes the first pass of the open change that does not agree its last, with a failure. */
bool verify_passes(struct repl *repl, struct verifier *verifier, GError **err);
