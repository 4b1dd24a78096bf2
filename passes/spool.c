#include "passes/spool.h"

#include "ir/engines/packing.h"
#include "ir/graph/error.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct entry {
	off_t offset;                /* negative unless it is in the file */
	const struct tensor *stored; /* a constant stays where it is */
};

struct spool {
	FILE *file; /* NULL until it is needed; it has no name */
	GHashTable *entries;
	int error; /* the first errno that the file has given */
};

struct spool *spool_new(void)
{
	struct spool spool = { .entries = g_hash_table_new_full(NULL, NULL, NULL, g_free) };

	return g_memdup2(&spool, sizeof(spool));
}

void spool_free(struct spool *spool)
{
	if (spool->file)
		fclose(spool->file);
	g_hash_table_unref(spool->entries);
	g_free(spool);
}

bool spool_knows(const struct spool *spool, const struct value *value)
{
	return g_hash_table_contains(spool->entries, value);
}

static void add_entry(struct spool *spool, const struct value *value, struct entry entry)
{
	g_hash_table_insert(spool->entries, (void *)value, g_memdup2(&entry, sizeof(entry)));
}

bool spool_check(const struct spool *spool, GError **err)
{
	return !spool->error ||
	       fail(err, "cannot keep tensors in %s: %s; TMPDIR names another folder",
		    g_get_tmp_dir(), g_strerror(spool->error));
}

static bool fail_to_keep(struct spool *spool, GError **err)
{
	if (!spool->error)
		spool->error = errno ? errno : EIO;
	return spool_check(spool, err);
}

static bool open_file(struct spool *spool, GError **err)
{
	g_autofree char *path = g_build_filename(g_get_tmp_dir(), "nndb-XXXXXX", NULL);
	int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);

	if (fd < 0)
		return fail_to_keep(spool, err);
	unlink(path);
	return (spool->file = fdopen(fd, "w+")) || fail_to_keep(spool, err);
}

bool spool_put(struct spool *spool, const struct value *value, const struct literal *data,
	       GError **err)
{
	struct entry entry = { -1 };

	if (data) {
		if (!spool->file && !open_file(spool, err))
			return false;
		fseeko(spool->file, 0, SEEK_END);
		entry.offset = ftello(spool->file);
		if (!literal_pack(spool->file, data, err))
			return false;
		if (fflush(spool->file) || ferror(spool->file))
			return fail_to_keep(spool, err);
	}
	add_entry(spool, value, entry);
	return true;
}

const struct literal *spool_get(struct spool *spool, const struct value *value, struct arena *arena)
{
	const struct entry *entry = g_hash_table_lookup(spool->entries, value);

	if (entry && entry->stored)
		return arena_copy(arena,
				  &(struct literal){ LITERAL_TENSOR, .tensor = entry->stored },
				  sizeof(struct literal));
	if (!entry || entry->offset < 0)
		return NULL;
	const struct literal *data = fseeko(spool->file, entry->offset, SEEK_SET)
					     ? NULL
					     : literal_unpack(spool->file, arena);

	if (!data)
		fail_to_keep(spool, NULL);
	return data;
}

static bool receive(const struct value *value, const struct literal *data, void *spool,
		    GError **err)
{
	return spool_put(spool, value, data, err);
}

bool spool_fill(struct spool *spool, struct run_request request, const GPtrArray *values,
		bool whole, GError **err)
{
	g_autoptr(Bitset) wanted = bitset_new(request.graph->values->len);

	for (guint i = 0; i < values->len; i++) {
		const struct value *value = values->pdata[i];

		if (spool_knows(spool, value))
			continue;
		if (!value_is_live(value) || value->kind == VALUE_UNDEFINED ||
		    !run_enters(value->block))
			add_entry(spool, value, (struct entry){ -1 });
		else if (value_constant(value))
			add_entry(spool, value, (struct entry){ -1, value_constant(value) });
		else
			bitset_add(wanted, value->id);
	}
	if (!whole && !bitset_count(wanted))
		return true;
	request.wanted = wanted;
	request.only_wanted = !whole;
	request.receive = receive;
	request.context = spool;
	g_autoptr(Run) run = run_new(&request, err);
	bool done = run && run_resume(run, RUN_TO_END, err);

	/* What the model prints would else come out with the user's next run. */
	if (run)
		g_free(run_take_output(run));
	for_each_bit (id, wanted)
		if (done && !spool_knows(spool, graph_value(request.graph, id)))
			add_entry(spool, graph_value(request.graph, id), (struct entry){ -1 });
	return done;
}

static void take_outputs(struct spool *spool, struct run *run, const struct node *node)
{
	for (uint32_t i = 0; i < node->n_out; i++) {
		g_auto(Arena) arena = { 0 };
		bool changed;
		const struct literal *data =
			node->out[i] ? run_fetch(run, node->out[i], &arena, &changed, NULL) : NULL;

		if (data)
			spool_put(spool, node->out[i], data, NULL);
	}
}

void spool_fill_round(struct spool *spool, struct run_request request, const GPtrArray *values,
		      int64_t round)
{
	g_autoptr(Bitset) stops = bitset_new(request.graph->nodes->len);
	struct run_goal goal = { UINT64_MAX, stops };

	for (guint i = 0; i < values->len; i++) {
		const struct node *node = ((const struct value *)values->pdata[i])->producer;

		if (node && !node->has_blocks)
			bitset_add(stops, node->id);
	}
	request.grain = RUN_TO_DEBUG;
	g_autoptr(Run) run = run_new(&request, NULL);

	while (run && run_resume(run, goal, NULL) && run_state(run)->halt == HALT_STOP) {
		const struct run_state *state = run_state(run);
		const struct node *node = state->next;
		int64_t now = state->rounds->len ? g_array_index(state->rounds, int64_t, 0) : -1;

		if (now > round || (now == round && !run_resume(run, (struct run_goal){ 1 }, NULL)))
			break;
		goal.leaves_stop = now < round;
		if (now < round)
			continue;
		take_outputs(spool, run, node);
		bitset_remove(stops, node->id);
		if (state->halt == HALT_END || !bitset_count(stops))
			break;
	}
	if (run)
		g_free(run_take_output(run));
}
