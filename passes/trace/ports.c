/* The inputs and outputs of a trace. */
#include "ir/graph/error.h"
#include "passes/trace/tape.h"

static bool has_port(const GArray *ports, const struct value *value, const char *name)
{
	for_each_port (port, ports)
		if (port->value == value || !g_strcmp0(port->name, name))
			return true;
	return false;
}

static void add_port(const struct recording *recording, struct trace_request request, GArray *ports,
		     struct port port)
{
	const char *wish = port.name;

	for (int n = 1;
	     has_port(request.feeds, NULL, port.name) || has_port(request.fetches, NULL, port.name);
	     n++)
		port.name = arena_printf(&recording->tape->arena, "%s_%d", wish, n);
	g_array_append_val(ports, port);
}

/* Whether a later name for the same value, or a later value of the same name, takes its place. */
static bool is_outdated(const struct recording *recording, guint index)
{
	const struct offer *offers = (const struct offer *)recording->offers->data;
	const struct offer *offer = &offers[index];

	for (guint i = index + 1; i < recording->offers->len; i++)
		if (offers[i].is_typed
			    ? offers[i].port.value == offer->port.value ||
				      (offer->is_typed &&
				       !strcmp(offers[i].port.name, offer->port.name))
			    : !offer->is_typed && !strcmp(offers[i].port.name, offer->port.name))
			return true;
	return false;
}

/* Of a run that has not ended, the latest tensors that it has yet to read. */
static void fetch_loose_ends(const struct recording *recording, struct trace_request request)
{
	for (uint32_t id = 0; id < recording->tape->values->len; id++) {
		struct value *value = graph_value(recording->tape, id);
		const struct taped *known = taped(recording, value);

		if (known->run == recording->census.runs && !value->uses && known->actual &&
		    known->actual->kind == TYPE_TENSOR && !known->actual->spelling &&
		    value->producer->n_in && !known->is_condition &&
		    g_hash_table_lookup(recording->names[false], value->name) == value &&
		    !has_port(request.fetches, value, NULL))
			add_port(recording, request, request.fetches,
				 (struct port){ value, value->name });
	}
}

static void fetch_obvious(const struct recording *recording, struct trace_request request)
{
	for (guint i = 0; i < recording->offers->len; i++) {
		const struct offer *offer = &g_array_index(recording->offers, struct offer, i);
		const struct taped *known = taped(recording, offer->port.value);

		if (!known->is_taken_up && !(offer->is_typed && known->leaf) &&
		    !is_outdated(recording, i))
			add_port(recording, request, request.fetches, offer->port);
	}
	if (recording->census.runs && !recording->run_has_ended)
		fetch_loose_ends(recording, request);
}

static void feed_leaves(const struct recording *recording, struct trace_request request,
			const struct bitset *among, enum leaf_kind kind)
{
	for_each_bit (id, among) {
		struct value *value = graph_value(recording->tape, id);
		struct port port = { value, value->name };

		if (taped(recording, value)->leaf != kind || !*value->name)
			continue;
		/* A model may give back its input. */
		if (has_port(request.fetches, value, NULL) &&
		    !has_port(request.feeds, NULL, port.name))
			g_array_append_val(request.feeds, port);
		else
			add_port(recording, request, request.feeds, port);
	}
}

/* A model keeps the inputs that only decided a branch, so that it is called as before. */
static void feed_obvious(const struct recording *recording, struct trace_request request)
{
	g_auto(Needs) needs = needs_find(recording, request);

	for (guint i = 0; i < recording->run_inputs->len; i++) {
		struct run_input input = g_array_index(recording->run_inputs, struct run_input, i);

		if (bitset_has(needs.runs, input.run))
			bitset_add(needs.values, input.value->id);
	}
	feed_leaves(recording, request, needs.values, LEAF_INPUT);
	if (!request.feeds->len)
		feed_leaves(recording, request, needs.values, LEAF_LITERAL);
}

static bool check_ports(struct trace_request request, GError **err)
{
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) fed = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) fetched = g_hash_table_new(g_str_hash, g_str_equal);

	for_each_port (feed, request.feeds) {
		if (!g_hash_table_insert(by_name, (char *)feed->name, feed->value))
			return fail(err, "two feeds are named %s", feed->name);
		if (!g_hash_table_add(fed, feed->value))
			return fail(err, "%s is fed twice", feed->name);
	}
	for_each_port (fetch, request.fetches) {
		const struct value *other = g_hash_table_lookup(by_name, fetch->name);

		if (!g_hash_table_add(fetched, (char *)fetch->name))
			return fail(err, "two fetches are named %s", fetch->name);
		if (other && other != fetch->value)
			return fail(err, "a feed and a fetch are both named %s", fetch->name);
	}
	return true;
}

bool ports_settle(const struct recording *recording, struct trace_request request, GError **err)
{
	if (!request.fetches->len)
		fetch_obvious(recording, request);
	if (!request.fetches->len)
		return fail(err, "the recording has no obvious result; name one with --fetch");
	if (!request.feeds->len)
		feed_obvious(recording, request);
	return check_ports(request, err);
}

bool ports_vary_in_size(const struct recording *recording, const GArray *ports)
{
	for_each_port (port, ports)
		if (!taped(recording, port->value)->has_fixed_sizes)
			return true;
	return false;
}
