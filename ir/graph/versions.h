/*
 * Which write each reader sees. A region gets a new version at each write, and wherever paths with
 * different versions meet. Versions are numbered in program order; 0 is a region as it first was.
 */
#pragma once

#include "ir/graph/aliases.h"

typedef uint32_t version_t;

enum version_kind {
	VERSION_WRITE,  /* `from[0]` is what the node found */
	VERSION_BRANCH, /* after an If: what each branch leaves */
	VERSION_ROUND,  /* as a round begins: what the loop found, and what a round leaves */
	VERSION_LOOP,   /* after the loop: the same two */
};

struct version {
	enum version_kind kind;
	enum write write;
	region_t region;
	const struct node *node;
	version_t from[2];
};

struct version_list {
	uint32_t count;
	const version_t *at;
};

/* From `first` up to but not including `end`. */
struct version_range {
	version_t first, end;
};

typedef struct versions Versions;

/* Counts only writes of at least this kind. A function's body starts from version 0. */
struct versions *versions_new(const struct graph *graph, const struct aliases *aliases,
			      enum write least);
void versions_free(struct versions *versions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Versions, versions_free)

/* Versions are numbered below this. */
version_t versions_count(const struct versions *versions);
const struct version *versions_get(const struct versions *versions, version_t version);

/*
 * The versions other than 0 that the node sees of an input and of all within it. False if it is an
 * input that may be written, and an edit has given it to the node since.
 */
bool versions_read(const struct versions *versions, const struct node *node, uint32_t input,
		   struct version_list *seen);
/* What a prim::GetAttr sees of the attribute at its path. */
version_t versions_of_attribute(const struct versions *versions, const struct node *node);
/* Those that hold once the node has run. A loop has one for each of its VERSION_ROUNDs. */
struct version_range versions_after(const struct versions *versions, const struct node *node);
struct version_range versions_of_round(const struct versions *versions, const struct node *loop);
/* The first version that is made after the value is. */
version_t versions_since(const struct versions *versions, const struct value *value);
/* At the end of a run. */
version_t versions_last(const struct versions *versions, region_t region);
