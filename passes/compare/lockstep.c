/*
 * Steps the two runs side by side. A value waits only until its partners have come, and the side
 * with less waiting goes on. Should the two orders differ widely, what waits goes to a file.
 */
#include "ir/graph/aliases.h"
#include "ir/graph/error.h"
#include "ir/graph/progress.h"
#include "ir/graph/torch.h"
#include "passes/compare/work.h"
#include "passes/data_types.h"
#include "passes/spool.h"

#define MOST_WAITING (256 << 20) /* bytes in memory */
#define KEEN_RTOL 1e-5
#define QUANTIZED_STEPS 24
#define QUIET_MICROSECONDS 500000
#define TICK_MICROSECONDS 100000

struct held {
	struct arena arena;
	const struct literal *data; /* NULL once it is in the spool */
	uint64_t bytes;
	uint32_t n_awaited; /* partners */
};

struct runner_side {
	struct run *run;
	struct bitset *wanted, *late;
	struct held **held; /* by value id */
	uint64_t waiting;   /* bytes */
	struct spool *overflow;
	bool has_ended;
	struct arena spare; /* whose pages are there already */
};

typedef struct lockstep {
	struct work *work;
	bool is_local;
	int fed; /* in local runs: the side that goes on with the other's data */
	struct runner_side sides[SIDES];
	uint64_t in_memory;
	bool have_parted; /* by as much as a bit */
	GError *failure;  /* of the run that failed first */
	uint64_t n_done;
	gint64 next_tick;
} Lockstep;

static void release(struct lockstep *state, int side, uint32_t id)
{
	struct runner_side *own = &state->sides[side];
	struct held *held = g_steal_pointer(&own->held[id]);

	own->waiting -= held->bytes;
	if (held->data) {
		state->in_memory -= held->bytes;
		arena_clear(&own->spare);
		arena_reset(&held->arena);
		own->spare = held->arena;
	}
	g_free(held);
}

static void lockstep_clear(struct lockstep *state)
{
	for (int side = 0; side < SIDES; side++) {
		struct runner_side *own = &state->sides[side];

		for (uint32_t id = 0; own->wanted && id < own->wanted->size; id++)
			if (own->held[id])
				release(state, side, id);
		g_clear_pointer(&own->run, run_free);
		g_clear_pointer(&own->overflow, spool_free);
		arena_clear(&own->spare);
		g_free(own->held);
		g_free(own->wanted);
		g_free(own->late);
	}
	g_clear_error(&state->failure);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lockstep, lockstep_clear)

static uint64_t bytes_in(const struct literal *data)
{
	uint64_t bytes =
		sizeof(*data) + (data->kind == LITERAL_TENSOR ? tensor_bytes(data->tensor) : 0);

	for_each_item (item, data)
		bytes += bytes_in(item);
	return bytes;
}

static bool put_aside(struct lockstep *state, int side, const struct value *value, GError **err)
{
	struct held *held = state->sides[side].held[value->id];

	if (!spool_put(state->sides[side].overflow, value, held->data, err))
		return false;
	state->in_memory -= held->bytes;
	held->data = NULL;
	arena_clear(&held->arena);
	return true;
}

/* What one side has for the proposal, once both have come. */
static const struct literal *data_for(struct lockstep *state, const struct proposal *proposal,
				      int side, struct arena *arena, GError **err)
{
	if (side == THEIRS && proposal->member) {
		struct literal saved = literal_tensor(saved_tensor(
			state->work, proposal->member, proposal->pair.values[OURS], arena, err));

		return saved.tensor ? arena_copy(arena, &saved, sizeof(saved)) : NULL;
	}
	const struct runner_side *own = &state->sides[side];
	const struct value *value = proposal->pair.values[side];
	const struct literal *data = own->held[value->id]->data;

	if (!data)
		data = spool_get(own->overflow, value, arena);
	return spool_check(own->overflow, err) ? data : NULL;
}

static bool runs_alike(const struct work *work)
{
	const struct run_request *runs = work->request->runs;

	return work->are_alike && !runs[THEIRS].optimizes &&
	       runs[OURS].engines->settings.cuda == runs[THEIRS].engines->settings.cuda &&
	       !strcmp(runs[OURS].graph->format, runs[THEIRS].graph->format);
}

/*
 * The default is keener where no alarm can be false: at a weight that is known to differ, and for
 * as long as two like models have given the very same bits. Where both hold, any bit counts.
 */
static struct tolerance tolerance_for(const struct lockstep *state, const struct proposal *proposal)
{
	const struct work *work = state->work;
	struct tolerance tolerance = work->request->tolerance;

	tolerance.precision = proposal_precision(work, proposal);
	enum dtype dtype =
		shapes_fact(work->anatomies[OURS]->shapes, proposal->pair.values[OURS])->dtype;
	bool is_exact = runs_alike(work) && (state->is_local || !state->have_parted);

	if (tolerance.has_atol || tolerance.has_rtol)
		return tolerance;
	if (is_exact && proposal->reads_changed_weight)
		return (struct tolerance){ .has_rtol = true };
	if (is_exact || (proposal->reads_changed_weight &&
			 default_rtol(tolerance.precision) <= default_rtol(DTYPE_FLOAT32)))
		return (struct tolerance){ .has_rtol = true,
					   .rtol = MIN(KEEN_RTOL,
						       default_rtol(tolerance.precision)),
					   .keenness = KEEN_FOR_A_CAUSE };
	/*
	 * Quantized integers are off by some steps where the numbers behind them are off a little.
	 */
	if (dtype_bits(tolerance.precision) == 8 && (dtype == DTYPE_INT8 || dtype == DTYPE_UINT8))
		return (struct tolerance){ .has_atol = true, .atol = QUANTIZED_STEPS };
	return tolerance;
}

/* Whether nothing else sees the memory of a value that is written in place. */
static bool is_unshared(const struct anatomy *anatomy, const struct value *value)
{
	const struct aliases *aliases = shapes_aliases(anatomy->shapes);

	if (!aliases || !aliases_is_written(aliases, value))
		return true;
	for (;;) {
		const struct step *step = role_of(anatomy, value)->step;

		if (!step || step->node->has_blocks ||
		    node_traits(step->node)->family == FAMILY_CONTROL)
			return false;
		if (!step->node->type->writes && !node_traits(step->node)->view)
			return true;
		if (!step->reads.count)
			return false;
		value = step->reads.at[0];
		if (g_slist_length(role_of(anatomy, base_of(anatomy, value))->readers) != 1)
			return false;
	}
}

static bool has_rival(const struct work *work, const struct proposal *proposal)
{
	for (int side = 0; side < SIDES; side++)
		for (GSList *each = work->by_value[side][proposal->pair.values[side]->id]; each;
		     each = each->next)
			if (are_rivals(work, proposal, each->data, side))
				return true;
	return false;
}

/* Data that may be a stranger's would make all that follows seem at fault. */
static bool feed(struct lockstep *state, struct proposal *proposal, const struct literal **data,
		 struct arena *arena, GError **err)
{
	const struct difference *local = &proposal->pair.local;
	const struct value *value = proposal->pair.values[state->fed];
	const struct literal *own = data[state->fed], *given = data[!state->fed];
	bool is_trusted = proposal->is_firm || proposal->is_sound ||
			  &proposal->pair == state->work->comparison->first || !differs(local) ||
			  (local->relative < RESEMBLING && !has_rival(state->work, proposal));

	proposal->is_fed = !local->max_abs;
	if (proposal->is_fed || !is_trusted || local->mismatch > MISMATCH_ELEMENTS ||
	    own->kind != LITERAL_TENSOR || given->kind != LITERAL_TENSOR ||
	    !is_unshared(state->work->anatomies[state->fed], value))
		return true;
	const struct tensor *cast = tensor_cast(given->tensor, own->tensor->dtype, arena);
	struct literal like = literal_tensor(tensor_shaped_like(cast, own->tensor, arena));

	proposal->is_fed = true;
	return run_replace(state->sides[state->fed].run, value, &like, err);
}

/* Between formats, the same elements may have another shape. */
static const struct literal *reshaped(const struct literal *theirs, const struct literal *ours,
				      struct arena *arena)
{
	if (ours->kind != LITERAL_TENSOR || theirs->kind != LITERAL_TENSOR ||
	    ours->tensor->count != theirs->tensor->count)
		return theirs;
	struct literal like =
		literal_tensor(tensor_shaped_like(theirs->tensor, ours->tensor, arena));

	return arena_copy(arena, &like, sizeof(like));
}

static void report_progress(struct lockstep *state)
{
	state->n_done++;
	if (g_get_monotonic_time() < state->next_tick)
		return;
	progress_report(state->is_local ? "tracing errors to their nodes" : "comparing",
			state->n_done, state->work->proposals->len);
	state->next_tick = g_get_monotonic_time() + TICK_MICROSECONDS;
}

static bool settle(struct lockstep *state, struct proposal *proposal, GError **err)
{
	g_auto(Arena) arena = { 0 };
	struct pair *pair = &proposal->pair;
	struct difference *found = state->is_local ? &pair->local : &pair->difference;
	const struct literal *data[SIDES];
	bool shape_counts =
		proposal->member || state->work->are_alike ||
		(proposal->is_firm &&
		 role_of(state->work->anatomies[OURS], pair->values[OURS])->is_output &&
		 role_of(state->work->anatomies[THEIRS], pair->values[THEIRS])->is_output);

	for (int side = 0; side < SIDES; side++)
		if (!(data[side] = data_for(state, proposal, side, &arena, err)))
			return false;
	/* A number has no shape, so a scalar and one element are the same. */
	if (data[OURS]->kind == LITERAL_TENSOR && data[OURS]->tensor->count == 1)
		shape_counts &= state->work->are_alike;
	if (!difference_of(data[OURS],
			   shape_counts ? data[THEIRS] : reshaped(data[THEIRS], data[OURS], &arena),
			   tolerance_for(state, proposal), found, err))
		return false;
	state->have_parted |= found->max_abs > 0;
	*(state->is_local ? &pair->has_local : &proposal->is_measured) = true;
	if (state->is_local && !feed(state, proposal, data, &arena, err))
		return false;
	for (int side = 0; side < SIDES && pair->values[side]; side++)
		if (!--state->sides[side].held[pair->values[side]->id]->n_awaited)
			release(state, side, pair->values[side]->id);
	report_progress(state);
	return true;
}

static bool arrive(struct lockstep *state, int side, const struct value *value, struct held *held,
		   GError **err)
{
	const struct runner_side *other = &state->sides[!side];
	GSList *proposals = state->work->by_value[side][value->id];

	held->bytes = bytes_in(held->data);
	for (GSList *each = proposals; each; each = each->next)
		held->n_awaited += !((struct proposal *)each->data)->is_dropped;
	state->sides[side].held[value->id] = held;
	state->sides[side].waiting += held->bytes;
	state->in_memory += held->bytes;
	for (GSList *each = proposals; each; each = each->next) {
		struct proposal *proposal = each->data;

		if (!proposal->is_dropped &&
		    (proposal->member || other->held[proposal->pair.values[!side]->id]) &&
		    !settle(state, proposal, err))
			return false;
	}
	if (!state->sides[side].held[value->id])
		return true;
	if (other->has_ended)
		release(state, side, value->id);
	return other->has_ended || state->in_memory - held->bytes <= MOST_WAITING ||
	       put_aside(state, side, value, err);
}

/* A run that fails has ended, and what it gave until then still counts. */
static bool advance(struct lockstep *state, int side, GError **err)
{
	struct runner_side *own = &state->sides[side];
	struct arena arena = own->spare;
	const struct value *value = NULL;
	const struct literal *data = NULL;
	g_autoptr(GError) error = NULL;

	own->spare = (struct arena){ 0 };
	if (run_next(own->run, &value, &data, &arena, &error) && value)
		return arrive(state, side, value,
			      g_memdup2(&(struct held){ arena, data }, sizeof(struct held)), err);
	arena_clear(&arena);
	own->has_ended = true;
	if (error && side == THEIRS)
		g_prefix_error(&error, "on the other side, ");
	if (error && !state->failure)
		state->failure = g_steal_pointer(&error);
	return keep_going(err);
}

/* An output that lies in a tuple may still be written in place after it is made. */
static struct bitset *written_outputs(const struct anatomy *anatomy, const struct bitset *wanted)
{
	const struct aliases *aliases = shapes_aliases(anatomy->shapes);
	struct bitset *written = bitset_new(wanted->size);

	for (guint i = 0; aliases && i < anatomy->outputs->len; i++) {
		const struct value *output = anatomy->outputs->pdata[i];

		if (bitset_has(wanted, output->id) && aliases_is_written(aliases, output))
			bitset_add(written, output->id);
	}
	return written;
}

static bool start(struct lockstep *state, int side, GError **err)
{
	const struct work *work = state->work;
	struct runner_side *own = &state->sides[side];
	struct run_request request = work->request->runs[side];

	own->has_ended = !work->anatomies[side];
	if (own->has_ended)
		return true;
	own->overflow = spool_new();
	own->wanted = bitset_new(request.graph->values->len);
	own->held = g_new0(struct held *, request.graph->values->len + 1);
	for (guint i = 0; i < work->proposals->len; i++) {
		const struct proposal *proposal = work->proposals->pdata[i];

		if (!proposal->is_dropped)
			bitset_add(own->wanted, proposal->pair.values[side]->id);
	}
	request.wanted = own->wanted;
	request.late = own->late = written_outputs(work->anatomies[side], own->wanted);
	request.only_wanted = true;
	request.frugal = !request.optimizes;
	request.grain = request.optimizes ? RUN_AT_SPEED : RUN_BY_NODE;
	own->run = run_new(&request, err);
	if (!own->run && side == THEIRS)
		g_prefix_error(err, "on the other side, ");
	return own->run;
}

/* The side that is fed must not go past a value before its partner has come. */
static int side_to_advance(const struct lockstep *state)
{
	const struct runner_side *sides = state->sides;

	if (sides[OURS].has_ended || sides[THEIRS].has_ended)
		return sides[OURS].has_ended ? THEIRS : OURS;
	if (state->is_local)
		return sides[state->fed].waiting ? !state->fed : state->fed;
	return sides[THEIRS].waiting < sides[OURS].waiting ? THEIRS : OURS;
}

static bool is_over(const struct lockstep *state)
{
	const struct runner_side *sides = state->sides;

	if (state->work->request->saved)
		return sides[OURS].has_ended;
	for (int side = 0; side < SIDES; side++)
		if (sides[side].has_ended && (sides[!side].has_ended || !sides[side].waiting))
			return true;
	return false;
}

static bool run_both(struct lockstep *state, GError **err)
{
	bool going = start(state, OURS, err) && start(state, THEIRS, err);

	state->next_tick = g_get_monotonic_time() + QUIET_MICROSECONDS;
	while (going && !is_over(state))
		going = advance(state, side_to_advance(state), err);
	progress_end();
	return going;
}

bool measure_differences(struct work *work, GError **err)
{
	g_auto(Lockstep) state = { work };

	if (!run_both(&state, err))
		return false;
	work->failure = g_steal_pointer(&state.failure);
	return true;
}

bool measure_local_differences(struct work *work, GError **err)
{
	const struct run_request *theirs = &work->request->runs[THEIRS];
	bool feeds_ours =
		work->request->saved || theirs->optimizes || graph_is_torch(theirs->graph);
	g_auto(Lockstep) state = { work, true, feeds_ours ? OURS : THEIRS };

	return run_both(&state, err);
}
