/*
 * What a drawing of a selection shows: boxes, edges and clusters, with their text and without
 * positions. A selection too large to lay out is folded until it fits.
 */
#pragma once

#include "ir/graph/selection.h"
#include "ir/shapes/shapes.h"

enum {
	MIN_BOX_LIMIT = 10, /* room for one fold and one of each kind of terminal */
	DEFAULT_BOX_LIMIT = 200,
	LISTED_VALUES = 3, /* of an edge */
	LISTED_SLOTS = 3,
};

enum mark {
	MARK_NONE,
	MARK_ADDED,
	MARK_CHANGED,
	MARK_REMOVED,
	MARK_HIGHLIGHTED,
	MARK_COUNT
};

#define MARK_BIT(mark) ((mark) ? 1u << (mark) : 0)

/* In a partitioned model, a tint from 1 to GROUP_COLOURS tells which group something is in. After
 * `profile`, the last four tell its time instead. */
enum {
	GROUP_COLOURS = 5,
	TINT_HOST,
	TINT_COLD,
	TINT_MILD,
	TINT_WARM,
	TINT_HOT,
	TINT_COUNT
};

static inline uint8_t group_tint(uint32_t group)
{
	return group ? (group - 1) % GROUP_COLOURS + 1 : TINT_HOST;
}

enum line_role {
	LINE_TITLE,
	LINE_NAME,
	LINE_DETAIL,
	LINE_CONSTANT, /* a weight or a constant that is tucked into its user */
	LINE_WARNING,
};

/* All text in a picture is short, valid UTF-8 and free of control characters. */
struct line {
	enum line_role role;
	const char *text;
	struct line *next;
};

struct cluster {
	uint32_t index;
	const char *title;
	const struct cluster *parent;
	const struct scope *scope; /* for a block, that of its owner */
	const struct block *block; /* NULL unless it is the body of an If, a Loop or the like */
};

enum box_kind {
	BOX_OP,
	BOX_FOLD,
	/* The rest are terminals, which stand for values. */
	BOX_INPUT,
	BOX_BLOCK_INPUT,
	BOX_OUTPUT,
	BOX_WEIGHT, /* with no user to be tucked into */
	BOX_DANGLING,
	BOX_FROM, /* the stubs where the selection is cut */
	BOX_TO,
	BOX_KIND_COUNT
};

struct box {
	uint32_t index;
	enum box_kind kind;
	const struct cluster *cluster; /* may be NULL */
	const struct node *node;       /* an op's; a fold's first, or the owner of its blocks */
	const struct scope *scope;     /* of a fold that is exactly one scope; otherwise NULL */
	const struct value *value;     /* a terminal's first */
	uint32_t count;                /* the nodes of a fold, or the values of a terminal */
	unsigned marks;                /* MARK_BITs */
	uint8_t tint;                  /* 0 for none */
	struct line *lines;
	const char *tip;   /* the name that `lines` may have shortened; or NULL */
	const char *brief; /* a few words on where an op is from; or NULL */
};

/* What one box passes to another. */
struct edge {
	const struct box *from, *to;
	const struct value *values[LISTED_VALUES];
	uint32_t slots[LISTED_SLOTS]; /* the inputs of `to` that it feeds, if that is an op */
	uint32_t n_values, n_slots;   /* these go on counting when the arrays are full */
	bool is_result;               /* of a block, on its way to the block's owner */
	bool is_removed;              /* only detached nodes read it */
	bool is_unknown;              /* something is not known of a value's shape */
	bool is_sizes;                /* it carries only small integer tensors, such as shapes */
	struct line *lines;
	const char *tip;       /* the first value's name */
	const char *sizes;     /* its shape alone; may be NULL */
	const char *type;      /* its `lines` as one, if that is not too long; or NULL */
	const char *slot_text; /* NULL for the first input, and where the order does not matter */
};

typedef struct picture {
	struct arena arena;
	GPtrArray *boxes, *edges, *clusters; /* a cluster comes after its parent */
	GHashTable *terminals;               /* from a value to its box, unless that is a stub */
	uint32_t n_nodes;                    /* drawn, tucked in or folded */
	uint64_t span;                       /* about how many rows all edges together cross */
	bool folded;
	unsigned marks;
	struct line *caption;
} Picture;

struct picture_request {
	/* May hold detached nodes. A node brings the nodes of its blocks along. */
	const struct selection *selection;
	struct shapes *shapes;
	const uint8_t *marks; /* NULL, or an enum mark for each node id */
	uint32_t limit;       /* the most boxes; at least MIN_BOX_LIMIT */
	const char *title;    /* may be NULL */
	/* Then a few values between the same boxes get an edge each, and scopes take in strays. */
	bool for_canvas;
	bool skips_tallies;            /* a fold does not count its ops, which takes time */
	const struct profile *profile; /* to colour by; may be NULL */
};

/* NULL after Ctrl-C. The picture borrows from the graph. */
struct picture *picture_new(const struct picture_request *request, GError **err);
struct picture *picture_empty(void);
void picture_free(struct picture *picture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Picture, picture_free)

static inline bool box_is_terminal(const struct box *box)
{
	return box->kind >= BOX_INPUT;
}

static inline bool box_is_stub(const struct box *box)
{
	return box->kind >= BOX_FROM;
}

const char *mark_name(enum mark mark);
