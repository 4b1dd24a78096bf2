#include "views/tui/search.h"

#include "views/tui/commands.h"
#include "views/tui/cursor.h"
#include "views/tui/graph_pane.h"

struct search {
	char *text;
	bool is_due;
	uint64_t version;
	struct spot origin;

	struct selection *found; /* its values are only those that stand for themselves */
	GArray *matches;
	/* For each node and each value by id, how many matches come before it. */
	uint32_t *node_places, *value_places;
	guint chosen;
	char *error;
};

void search_open(struct tui *tui)
{
	tui->search = g_new0(struct search, 1);
}

static void drop_matches(struct search *search)
{
	g_clear_pointer(&search->found, selection_free);
	g_clear_pointer(&search->matches, g_array_unref);
	g_clear_pointer(&search->node_places, g_free);
	g_clear_pointer(&search->value_places, g_free);
	g_clear_pointer(&search->error, g_free);
}

bool search_clear(struct tui *tui)
{
	bool had_text = tui->search->text;

	drop_matches(tui->search);
	g_clear_pointer(&tui->search->text, g_free);
	tui->search->is_due = false;
	return had_text;
}

void search_close(struct tui *tui)
{
	search_clear(tui);
	g_clear_pointer(&tui->search, g_free);
}

static bool node_mentions(const struct node *node, const char *text)
{
	for (uint32_t i = 0; i < node->n_out; i++)
		if (node->out[i] && strcasestr(node->out[i]->name, text))
			return true;
	return strcasestr(node->name, text) || strcasestr(node->type->name, text) ||
	       (node->scope && strcasestr(node->scope->path, text));
}

static struct selection *select_mentions(const struct graph *graph, const char *text)
{
	struct selection *selection = selection_new(graph);

	for (const struct node *node = graph->main->first; node && !interrupted;
	     node = node_following(node))
		if (node_mentions(node, text))
			selection_add_node(selection, node);
	for (uint32_t id = 0; id < graph->values->len && !interrupted; id++) {
		const struct value *value = graph_value(graph, id);

		if (!value->producer && strcasestr(value->name, text) && value_is_live(value))
			selection_add_value(selection, value);
	}
	return selection;
}

/* Names hold colons and the like too, so a word that is no selector is still looked for. */
static struct selection *select_word(struct tui *tui, const char *word, GError **err)
{
	bool has_syntax = strpbrk(word, "*?:&~@%") || strstr(word, "..");
	struct selection *selection =
		has_syntax ? tui->host.select(tui->host.data, word, err) : NULL;

	return selection ? selection : select_mentions(tui->now.graph, word);
}

static void add_value(struct search *search, const struct value *value, bool is_wanted)
{
	search->value_places[value->id] = search->matches->len;
	if (is_wanted)
		g_array_append_val(search->matches, ((struct spot){ NULL, value }));
}

/* The inputs, the nodes, and then the other values that no node produces. */
static void list_matches(struct search *search, const struct graph *graph)
{
	struct selection *found = search->found;

	search->matches = g_array_new(false, false, sizeof(struct spot));
	search->node_places = g_new0(uint32_t, graph->nodes->len + 1);
	search->value_places = g_new0(uint32_t, graph->values->len + 1);
	for (uint32_t i = 0; i < graph->main->n_inputs; i++)
		if (value_is_model_input(graph->main->inputs[i]))
			add_value(search, graph->main->inputs[i],
				  bitset_has(found->values, graph->main->inputs[i]->id));
	for_each_graph_node (node, graph) {
		search->node_places[node->id] = search->matches->len;
		if (bitset_has(found->nodes, node->id))
			g_array_append_val(search->matches, ((struct spot){ node }));
	}
	for_each_bit (id, found->values) {
		const struct value *value = graph_value(graph, id);

		if (value->producer)
			bitset_remove(found->values, id);
		else if (!value_is_model_input(value))
			add_value(search, value, true);
	}
}

static bool find_matches(struct tui *tui)
{
	struct search *search = tui->search;
	g_auto(GStrv) words = g_strsplit(search->text, " ", -1);
	g_autoptr(Selection) found = selection_new(tui->now.graph);
	g_autoptr(GError) error = NULL;

	for (char **word = words; *word && !interrupted; word++) {
		g_autoptr(Selection) more =
			**word ? select_word(tui, *word, error ? NULL : &error) : NULL;

		if (more)
			selection_unite(found, more);
	}
	if (interrupted)
		return false;
	drop_matches(search);
	search->found = g_steal_pointer(&found);
	list_matches(search, tui->now.graph);
	search->error = error && !search->matches->len ? g_strdup(error->message) : NULL;
	search->chosen = 0;
	search->is_due = false;
	search->version = tui->version;
	return true;
}

static struct spot match_at(const struct search *search, guint index)
{
	return g_array_index(search->matches, struct spot, index);
}

static guint matches_before(const struct search *search, struct spot spot)
{
	if (spot.node && spot.node->id < search->found->nodes->size)
		return search->node_places[spot.node->id];
	if (spot.value && spot.value->id < search->found->values->size)
		return search->value_places[spot.value->id];
	return 0;
}

static bool is_named(struct spot spot, const char *name)
{
	const struct value *value = spot.node ? node_output(spot.node, 0) : spot.value;

	return (spot.node && !strcmp(spot.node->name, name)) ||
	       (value && !strcmp(value->name, name));
}

/* All that a search visits is one step on the trail, and only its end opens folds. */
static void show_match(struct tui *tui, guint index)
{
	struct search *search = tui->search;
	bool has_left = tui->typing == TYPING_SEARCH && !spots_equal(tui->cursor, search->origin);

	search->chosen = index;
	(has_left ? cursor_slide : cursor_move)(tui, match_at(search, index));
	(tui->typing == TYPING_SEARCH ? graph_pane_bring_into_sight : graph_pane_reveal)(tui);
}

static void return_to_origin(struct tui *tui)
{
	if (!spots_equal(tui->cursor, tui->search->origin))
		cursor_retrace(tui, -1);
}

static bool search_is_due(const struct tui *tui)
{
	return tui->search->is_due;
}

/* Goes to the match with that very name, or else to the first from where the search began. */
static void run_search(struct tui *tui)
{
	struct search *search = tui->search;

	if (!find_matches(tui))
		return;
	guint count = search->matches->len, exact = 0;

	while (exact < count && !is_named(match_at(search, exact), search->text))
		exact++;
	if (count)
		show_match(tui,
			   exact < count ? exact : matches_before(search, search->origin) % count);
	else
		return_to_origin(tui);
}

const struct chore search_chore = { search_is_due, run_search, .is_urgent = true };

static bool matches_are_stale(const struct tui *tui)
{
	return tui->search->text && tui->search->version != tui->version;
}

static void renew_matches(struct tui *tui)
{
	find_matches(tui);
}

const struct chore matches_chore = { matches_are_stale, renew_matches };

void search_begin(struct tui *tui)
{
	search_clear(tui);
	tui->search->origin = tui->cursor;
}

void search_set_text(struct tui *tui, const char *text)
{
	struct search *search = tui->search;

	if (!text[strspn(text, " ")]) {
		search_clear(tui);
		return_to_origin(tui);
	} else if (g_strcmp0(text, search->text) != 0) {
		g_free(search->text);
		search->text = g_strdup(text);
		search->is_due = true;
	}
}

static void report(struct tui *tui)
{
	const struct search *search = tui->search;

	if (search->matches->len)
		tui_say(tui, STYLE_PLAIN, "match %u of %u for `%s`", search->chosen + 1,
			search->matches->len, search->text);
	else if (search->error)
		tui_say(tui, STYLE_ERROR, "%s", search->error);
	else
		tui_say(tui, STYLE_ERROR, "nothing matches `%s`", search->text);
}

void search_end(struct tui *tui, bool accepted)
{
	struct search *search = tui->search;

	if (accepted && search->is_due)
		run_search(tui);
	if (!accepted || search->is_due || !search->text) {
		search_set_text(tui, "");
		return;
	}
	if (search->matches->len)
		graph_pane_reveal(tui);
	report(tui);
}

void search_advance(struct tui *tui, int count)
{
	struct search *search = tui->search;

	if (!search->text && !tui->typing)
		tui_say(tui, STYLE_PLAIN, "nothing is searched for yet; / starts a search");
	if (search->is_due)
		run_search(tui);
	if (!search->text || search->is_due || (matches_are_stale(tui) && !find_matches(tui)))
		return;
	gint64 total = search->matches->len;
	gint64 place = (gint64)matches_before(search, tui->cursor) + count -
		       (count > 0 && !search_has(tui, tui->cursor));

	if (total)
		show_match(tui, (place % total + total) % total);
	if (!tui->typing)
		report(tui);
}

const GArray *search_matches(const struct tui *tui)
{
	return tui->search->version == tui->version ? tui->search->matches : NULL;
}

guint search_chosen(const struct tui *tui)
{
	return tui->search->chosen;
}

bool search_has(const struct tui *tui, struct spot spot)
{
	const struct selection *found = search_matches(tui) ? tui->search->found : NULL;

	return found && (spot.node ? bitset_has(found->nodes, spot.node->id)
				   : spot.value && bitset_has(found->values, spot.value->id));
}

const char *search_error(const struct tui *tui)
{
	return tui->search->error;
}
