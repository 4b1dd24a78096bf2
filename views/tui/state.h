/*
 * What the parts of the view share. A key is handled, the panes are prepared, and then they are
 * painted; only the last step may call ncurses. None of the three may walk the whole graph unasked.
 * That is left to chores, which run when the keys pause and end at the next key.
 */
#pragma once

#include "ir/graph/error.h"
#include "views/tui/host.h"
#include "views/tui/input.h"
#include "views/tui/text.h"

enum pane_id {
	PANE_GRAPH,
	PANE_OUTLINE,
	PANE_DETAILS,
	PANE_TIMELINE,
	PANE_COUNT
};

enum typing {
	TYPING_NOTHING,
	TYPING_COMMAND,
	TYPING_SEARCH,
};

/* A text that lies over the lower part of the panes. */
struct sheet {
	char *title;
	struct text *text;
	bool is_tall; /* it may cover them all */
};

struct tui {
	struct host host;
	struct standing now;
	uint64_t version;  /* grows when the graph or its facts may have changed */
	uint64_t commands; /* grows with every line that is run */

	struct busy *busy;
	int width, height;
	struct rect areas[PANE_COUNT]; /* below their titles; with no width if hidden */
	enum pane_id focus;
	bool is_zoomed, is_leaving;
	bool is_stale;   /* the next frame is to be sent whole */
	bool is_gripped; /* the mouse is held down, and was pressed in the pane with the focus */

	struct text *message; /* until the next key */
	struct sheet answer, help, offers;
	struct text *run_news; /* what the last step of a paused run has said; may be NULL */
	struct sheet *sheet;   /* the one that is open, or NULL */
	enum typing typing;
	struct typed_line line;

	/* These are about the model, and are NULL without one. */
	struct spot cursor;
	struct trail *trail;
	struct survey *survey;
	struct marks *marks;
	struct search *search;
	struct graph_pane *graph_pane;
	struct outline_pane *outline_pane;
	struct details_pane *details_pane;
	struct timeline_pane *timeline_pane;
};

struct pane {
	const char *title;
	/* Make and free its state. */
	void (*open)(struct tui *tui);
	void (*close)(struct tui *tui);
	/* Follows the cursor and the model, also while it is hidden. */
	void (*prepare)(struct tui *tui);
	/* Writes what stands beside the title. May be NULL. */
	void (*paint_remark)(struct tui *tui, struct pen *pen);
	void (*paint)(struct tui *tui, struct rect area);
	/* False if the request means nothing here. */
	bool (*handle)(struct tui *tui, enum request request);
	/* The point is relative to the area. */
	void (*handle_mouse)(struct tui *tui, struct input input);
};

extern const struct pane graph_pane, outline_pane, details_pane, timeline_pane;
extern const struct pane *const panes[PANE_COUNT];

struct chore {
	bool (*is_due)(const struct tui *tui);
	/* If `interrupted` gets set, it keeps nothing and stays due. */
	void (*run)(struct tui *tui);
	bool is_urgent;   /* it does not wait for the keys to pause */
	bool may_be_slow; /* even on a small graph */
};

enum {
	WHEEL_ROWS = 3
};
