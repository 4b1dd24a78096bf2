/*
 * Routes each channel, and so gives every rank its row. A net that changes columns gets a track, a
 * row that it shares only with nets that keep clear of it. Where one net comes down a column and
 * another leaves by it, the first one's track must lie above. Should such demands form a ring, one
 * net takes two tracks, joined by a dogleg in a free column.
 */
#include "views/drawing/grid/layout.h"

/* A run's stretch along one track. */
struct segment {
	struct run *run;
	GArray *upper, *lower; /* its columns that lead up and down */
	int from, to;
	int track; /* -1 until it is placed */
	int blockers, regret;
};

struct channel {
	struct layout *layout;
	int rank;         /* that lies below it; may be n_ranks */
	GPtrArray *runs;  /* all of them, straight ones too */
	GArray *segments; /* struct segment */
	GPtrArray *spare; /* arrays of columns to free */
	int n_tracks;
	bool has_arrows;
};

#define column_at(columns, i) g_array_index(columns, int, i)
#define segment_at(channel, i) (&g_array_index((channel)->segments, struct segment, i))

static GArray *new_columns(struct channel *channel)
{
	GArray *columns = g_array_new(false, false, sizeof(int));

	g_ptr_array_add(channel->spare, columns);
	return columns;
}

static void add_column(GArray *columns, int x)
{
	g_array_append_val(columns, x);
}

static int count_between(const GArray *columns, int from, int to)
{
	int count = 0;

	for (guint i = 0; i < columns->len; i++)
		count += column_at(columns, i) >= from && column_at(columns, i) <= to;
	return count;
}

static struct segment new_segment(struct run *run, GArray *upper, GArray *lower)
{
	struct segment segment = { run, upper, lower, G_MAXINT, -1, -1 };

	for (guint i = 0; i < upper->len + lower->len; i++) {
		int x = i < upper->len ? column_at(upper, i) : column_at(lower, i - upper->len);

		segment.from = MIN(segment.from, x);
		segment.to = MAX(segment.to, x);
	}
	return segment;
}

static void add_run(struct channel *channel, const struct net *net, struct run *run)
{
	const struct item *above = net_lane(net, channel->rank - 1);
	const struct item *below = net_lane(net, channel->rank);
	bool goes_on = channel->rank <= net->source->rank;

	*run = (struct run){ new_columns(channel), new_columns(channel), .dogleg_x = -1 };
	if (net->source->rank == channel->rank - 1)
		add_column(run->upper, net_pin(net));
	if (above)
		add_column(run->upper, above->rect.x);
	for_each_in (struct port, port, net->ports) {
		int goal = port->target->rank;

		if (goal == channel->rank)
			add_column(run->lower, port->x);
		channel->has_arrows |= goal == channel->rank && port->side == SIDE_TOP;
		goes_on |= goal > channel->rank;
	}
	if (below && goes_on)
		add_column(run->lower, below->rect.x);

	struct segment segment = new_segment(run, run->upper, run->lower);

	g_ptr_array_add(channel->runs, run);
	if (segment.from < segment.to)
		g_array_append_val(channel->segments, segment);
}

static bool overlap(const struct segment *a, const struct segment *b)
{
	return a->from <= b->to && b->from <= a->to;
}

static bool must_be_above(const struct segment *a, const struct segment *b)
{
	if (a->run == b->run)
		return a->upper == a->run->upper && b->lower == b->run->lower && a != b;
	for (guint i = 0; overlap(a, b) && i < a->upper->len; i++)
		if (count_between(b->lower, column_at(a->upper, i), column_at(a->upper, i)))
			return true;
	return false;
}

static int crossings(const struct segment *above, const struct segment *below)
{
	return count_between(above->lower, below->from, below->to) +
	       count_between(below->upper, above->from, above->to);
}

/* Counts what `other` says against placing `segment` before it, or takes that back. */
static void weigh(struct segment *segment, const struct segment *other, int sign)
{
	if (segment == other || !overlap(segment, other))
		return;
	segment->blockers += sign * must_be_above(other, segment);
	segment->regret += sign * MAX(crossings(segment, other) - crossings(other, segment), 0);
}

static void weigh_all(struct channel *channel)
{
	for (guint i = 0; i < channel->segments->len; i++) {
		struct segment *segment = segment_at(channel, i);

		segment->blockers = segment->regret = 0;
		for (guint k = 0; k < channel->segments->len; k++)
			if (segment_at(channel, k)->track < 0)
				weigh(segment, segment_at(channel, k), 1);
	}
}

static bool is_free(const struct channel *channel, int x)
{
	for_each_in (struct run, run, channel->runs)
		if (x == run->dogleg_x || count_between(run->upper, x, x) ||
		    count_between(run->lower, x, x))
			return false;
	for (guint i = 0; i < channel->layout->picture->clusters->len; i++) {
		const struct frame *frame = &channel->layout->frames[i];

		if (x == frame->left->rect.x || x == frame->right->rect.x)
			return false;
	}
	return x >= 0;
}

/* The upper part then waits for nothing, and the lower part holds nothing up. */
static void add_dogleg(struct channel *channel, struct segment *segment)
{
	struct run *run = segment->run;
	GArray *dogleg = new_columns(channel);
	int x = (segment->from + segment->to) / 4 * 2;

	for (int step = 2; !is_free(channel, x); step += 2)
		x += step % 4 ? step : -step;
	add_column(dogleg, x);
	run->dogleg_x = x;
	channel->layout->width = MAX(channel->layout->width, x + 1);
	struct segment lower = new_segment(run, dogleg, run->lower);

	*segment = new_segment(run, run->upper, dogleg);
	g_array_append_val(channel->segments, lower);
	weigh_all(channel);
}

/* Tracks that meet in a column keep a row between them, lest they look joined. */
static void place_segment(struct channel *channel, struct segment *segment)
{
	int track = 0;

	for (guint i = 0; i < channel->segments->len; i++) {
		struct segment *other = segment_at(channel, i);

		if (other->track < 0)
			weigh(other, segment, -1);
		else if (overlap(other, segment))
			track = MAX(track, other->track + 1 +
						   (other->run != segment->run &&
						    must_be_above(other, segment)));
	}
	segment->track = track;
	channel->n_tracks = MAX(channel->n_tracks, track + 1);
}

static void assign_tracks(struct channel *channel)
{
	weigh_all(channel);
	for (;;) {
		struct segment *best = NULL, *stuck = NULL;

		for (guint i = 0; i < channel->segments->len; i++) {
			struct segment *segment = segment_at(channel, i);

			if (segment->track >= 0)
				continue;
			if (!segment->blockers && (!best || segment->regret < best->regret))
				best = segment;
			if (!stuck && segment->run->dogleg_x < 0)
				stuck = segment;
		}
		if (best)
			place_segment(channel, best);
		else if (stuck)
			add_dogleg(channel, stuck);
		else
			return;
	}
}

/* The rows of a channel, from the top down. */
struct rows {
	int start;  /* after the rank above and the frames that end with it */
	int tracks; /* the first of them */
	int frames; /* where those of the rank below begin, and labels must have ended */
	int end;    /* the rank below */
};

static bool label_fits(const struct channel *channel, struct rows rows, const struct net *net,
		       int y)
{
	int from = net_pin(net) + 1, to = net_pin(net) + LABEL_INSET + net->label.width;
	int last = y + net->label.height - 1;

	for (guint i = 0; i < channel->segments->len; i++) {
		const struct segment *segment = segment_at(channel, i);
		int track = rows.tracks + segment->track;

		if (track <= last && count_between(segment->lower, from, to))
			return false;
		if (track >= y && track <= last && segment->from <= to && segment->to >= from)
			return false;
	}
	return last < rows.frames;
}

/* A label stands as high as it can beside the line that leaves its box. */
static bool place_label(const struct channel *channel, struct rows rows, struct net *net)
{
	const struct rank *rank = &channel->layout->ranks[net->source->rank];
	const struct run *run = net_run(net, channel->rank);
	bool goes_on = run->dogleg_x < 0 && count_between(run->lower, net_pin(net), net_pin(net));
	int first = rows.start > rank->y + rank->height ? rows.start
							: rank->y + net->source->rect.height;

	if (!net->label.height)
		return true;
	for (int y = first; y < rows.frames && (goes_on || y <= rows.tracks); y++) {
		net->label_y = y;
		if (label_fits(channel, rows, net, y))
			return true;
	}
	return false;
}

static bool place_labels(const struct channel *channel, struct rows rows)
{
	if (!channel->rank)
		return true;
	for_each_in (struct item, item, channel->layout->ranks[channel->rank - 1].items)
		if (item->box && item->nets->len == 1 &&
		    !place_label(channel, rows, item->nets->pdata[0]))
			return false;
	return true;
}

/* The innermost frames begin in the row of the arrowheads. */
static struct rows choose_rows(const struct channel *channel, int y)
{
	const struct layout *layout = channel->layout;
	int opening = 0, closing = 0;

	for (guint i = 0; i < layout->picture->clusters->len; i++) {
		const struct frame *frame = &layout->frames[i];

		if (frame->top == channel->rank)
			opening = MAX(opening, frame->opens_within + 1);
		if (frame->bottom == channel->rank - 1)
			closing = MAX(closing, frame->closes_within + 1);
	}
	bool is_between = channel->rank && channel->rank < layout->n_ranks;
	bool needs_row = channel->has_arrows ||
			 (is_between && (!channel->n_tracks || !layout->look.unicode));
	struct rows rows = { y + closing, y + closing };

	/* In ASCII a corner right below a box would look like a line that leaves it. */
	rows.tracks += !layout->look.unicode && channel->n_tracks && channel->rank && !closing;
	for (;; rows.tracks++) {
		rows.end = rows.tracks + channel->n_tracks + MAX(opening, needs_row);
		rows.frames = rows.end - opening;
		if (place_labels(channel, rows))
			return rows;
	}
}

/* Gives the first row after the channel. */
static int route(struct layout *layout, int rank, int y)
{
	g_autoptr(GPtrArray) runs = g_ptr_array_new();
	g_autoptr(GArray) segments = g_array_new(false, false, sizeof(struct segment));
	g_autoptr(GPtrArray) spare = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	struct channel channel = { layout, rank, runs, segments, spare };

	for_each_in (struct net, net, layout->nets)
		if (net_run(net, rank))
			add_run(&channel, net, net_run(net, rank));
	assign_tracks(&channel);
	struct rows rows = choose_rows(&channel, y);

	for_each_in (struct run, run, runs)
		run->upper_y = run->lower_y = rows.end - 1;
	for (guint i = 0; i < segments->len; i++) {
		const struct segment *segment = segment_at(&channel, i);

		if (segment->upper == segment->run->upper)
			segment->run->upper_y = rows.tracks + segment->track;
		if (segment->lower == segment->run->lower)
			segment->run->lower_y = rows.tracks + segment->track;
	}
	for_each_in (struct run, run, runs)
		run->upper = run->lower = NULL;
	for (guint i = 0; i < layout->picture->clusters->len; i++) {
		struct frame *frame = &layout->frames[i];

		if (frame->top == rank)
			frame->top_y = rows.end - 1 - frame->opens_within;
		if (frame->bottom == rank - 1)
			frame->bottom_y = y + frame->closes_within;
	}
	return rows.end;
}

/* Several nets have their labels one below the other, from the right. Gives the rows of these. */
static int stack_labels(const struct item *item)
{
	int rows = 0;

	for (guint i = item->box && item->nets->len > 1 ? item->nets->len : 0; i-- > 0;) {
		struct net *net = item->nets->pdata[i];

		net->label_y = item->rect.y + item->rect.height + rows;
		rows += net->label.height;
	}
	return rows;
}

void layout_rows(struct layout *layout)
{
	int y = 0;

	for (int i = 0; i < layout->n_ranks; i++) {
		struct rank *rank = &layout->ranks[i];

		rank->y = route(layout, i, y);
		for_each_in (struct item, item, rank->items) {
			item->rect.y = rank->y;
			int height = item->rect.height + stack_labels(item);

			rank->height = MAX(rank->height, height);
		}
		y = rank->y + rank->height;
	}
	layout->height = route(layout, layout->n_ranks, y);
}
