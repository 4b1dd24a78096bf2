/* What has been done to the graph, by command and by rewrite. The journal holds the edits. */
#pragma once

#include "ir/graph/graph.h"

struct rewrite {
	size_t end; /* the journal's position after it */
	const char *reason;
	const struct node *node; /* that the pass had in hand; may be NULL */
};

/* One turn of a pass. */
struct pass_run {
	const char *name;
	guint first, end; /* its rewrites */
	double seconds;
};

/* One command. An edit is a single rewrite, with no runs. */
struct change {
	char *command;
	uint64_t serial; /* no other change of this history has had it */
	size_t start;    /* the journal's position before it */
	GArray *rewrites, *runs;
	GPtrArray *remarks;                 /* strings: what its passes want the user to know */
	uint64_t nodes_before, nodes_after; /* all of its rewrites */
	guint done;                         /* how many of its rewrites are in force */
	char *failure;  /* why the pass of its last run is to be rolled back, or NULL */
	guint verified; /* how many of its rewrites stay in force all the same */
};

struct history {
	struct graph *graph;
	GPtrArray *changes;
	guint done;          /* how many are in force; the last of them may be so only in part */
	struct change *open; /* being made or stepped through; it is not yet among the others */
	uint64_t serials;
};

struct history *history_new(struct graph *graph);
void history_free(struct history *history);

/* Opens a change, which history_commit or history_abandon closes. */
struct change *history_begin(struct history *history, const char *command);
/* Makes the edits since the last rewrite a rewrite of the open change. */
void history_add_rewrite(struct history *history, const char *reason, const struct node *node);
/* Drops what had been undone. */
void history_commit(struct history *history);
/* Leaves the graph, and what can be redone, as they were. */
void history_abandon(struct history *history);
/* Closes a change that has failed. If part of it stays, the rest counts as undone. */
void history_keep_verified(struct history *history);

static inline struct change *history_change(const struct history *history, guint index)
{
	return history->changes->pdata[index];
}

/* Changes are numbered from 1, and an open one follows those in force. */
static inline struct change *history_numbered(const struct history *history, guint number)
{
	return history->open && number > history->done ? history->open
						       : history_change(history, number - 1);
}

/* While a change is open, what could be redone is set aside. */
static inline guint history_n_listed(const struct history *history)
{
	return history->open ? history->done + 1 : history->changes->len;
}

static inline guint change_n_listed(const struct history *history, const struct change *change)
{
	return history->open && change != history->open ? change->done : change->rewrites->len;
}

static inline const struct rewrite *change_rewrite(const struct change *change, guint index)
{
	return &g_array_index(change->rewrites, struct rewrite, index);
}

static inline const struct pass_run *change_run(const struct change *change, guint index)
{
	return &g_array_index(change->runs, struct pass_run, index);
}

/* The journal's position when this many of its rewrites are in force. */
size_t change_position(const struct change *change, guint done);
/* The index of the run that made the rewrite; the number of runs if none did. */
guint change_run_of(const struct change *change, guint rewrite);
/* The name of the pass that made it; NULL if none did. */
const char *change_pass_of(const struct change *change, guint rewrite);
/* Moves within the open change, or within the last one in force. */
void change_seek(struct history *history, struct change *change, guint done);

/* These give the change that they moved in, or NULL if there is nothing to undo or redo. */
struct change *history_undo(struct history *history, bool one_rewrite);
struct change *history_redo(struct history *history, bool one_rewrite);
/* How many times each of them would succeed. */
uint64_t history_can_undo(const struct history *history, bool one_rewrite);
uint64_t history_can_redo(const struct history *history, bool one_rewrite);

/* Equal marks mean the same graph. That of the graph as loaded is all zero. */
struct history_mark {
	uint64_t serial;
	guint done;
};

struct history_mark history_mark(const struct history *history);

static inline bool history_is_at(const struct history *history, struct history_mark mark)
{
	struct history_mark now = history_mark(history);

	return now.serial == mark.serial && now.done == mark.done;
}
