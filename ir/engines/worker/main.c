/* The worker: a process that loads one engine and answers nndb's requests until nndb goes away. */
#include "ir/engines/packing.h"
#include "ir/engines/worker/machine.h"

#include <sys/mman.h>
#include <unistd.h>

struct service {
	struct beacon *beacon;
	GHashTable *machines; /* by number */
	struct arena arena;   /* for one request and its answer */
	GArray *answer;       /* struct literal: keys and values in turn */
};

static void say(struct service *service, const char *key, struct literal value)
{
	g_array_append_vals(service->answer, (struct literal[]){ FIELD(key, value) }, 2);
}

static void *machine_number(const struct literal *request)
{
	return GSIZE_TO_POINTER(literal_as_int(literal_field(request, "machine"), 0));
}

static struct literal words_literal(struct service *service, const GArray *words)
{
	size_t size = words->len * sizeof(int64_t);

	return literal_bytes(arena_copy(&service->arena, size ? words->data : "", size), size);
}

/* None for a slot that is empty. */
static struct literal sketches_of(struct service *service, const struct machine *machine,
				  const uint32_t *slots, uint32_t count)
{
	struct literal *sketches = arena_new(&service->arena, struct literal, count);
	g_autoptr(GArray) words = g_array_new(false, false, sizeof(int64_t));

	for (uint32_t i = 0; i < count; i++) {
		if (slots[i] == NO_SLOT || !machine->slots[slots[i]].object)
			continue;
		object_sketch(machine->slots[slots[i]].object->held, g_array_set_size(words, 0));
		sketches[i] = words_literal(service, words);
	}
	return literal_items(LITERAL_LIST, sketches, count);
}

static bool say_data(struct service *service, struct machine *machine, uint32_t slot, GError **err)
{
	const struct object *object = machine_object(machine, slot, err);
	struct literal data;

	say(service, "held", literal_bool(object));
	if (!object)
		return !*err;
	say(service, "changed",
	    literal_bool(machine->tracks_writes && object_writes(object) != object->writes));
	if (!object_read(object->held, &service->arena, &data, err))
		return false;
	say(service, "data", data);
	return true;
}

static bool resume(struct service *service, struct machine *machine, const struct literal *request,
		   GError **err)
{
	const struct literal *stops = literal_field(request, "stops");
	struct leg leg = {
		literal_field(request, "until_step")->integer,
		stops->kind == LITERAL_STRING ? (const uint8_t *)stops->text.data : NULL,
		literal_field(request, "leaves_stop")->integer,
		{ literal_field(request, "alarms")->integer,
		  literal_field(request, "limit")->number.real },
	};
	g_autoptr(GArray) log = g_array_new(false, false, sizeof(int64_t));
	enum halt halt = HALT_END;

	leg.log = literal_as_int(literal_field(request, "logs"), false) ? log : NULL;
	bool done = machine_resume(machine, &leg, &halt, err);

	say(service, "log", words_literal(service, log));
	say(service, "halt", literal_int(halt));
	say(service, "at", literal_int(machine->at));
	say(service, "last", literal_int(machine->last));
	say(service, "steps", literal_int((int64_t)machine->n_steps));
	say(service, "rounds", words_literal(service, machine->rounds));
	say(service, "seconds", literal_float(machine->seconds));
	say(service, "preparing_seconds", literal_float(machine->preparing_seconds));
	if (!done && machine->at < machine->n_code) {
		const struct instruction *failed = &machine->code[machine->at];

		say(service, "sketches",
		    sketches_of(service, machine, machine_operands(machine, failed), failed->n_in));
	} else if (done && halt == HALT_WATCH) {
		say(service, "raised", literal_int(leg.watch.raised));
		say(service, "slot", literal_int(leg.watch.slot));
		say(service, "source", literal_int(leg.watch.source));
	} else if (done && halt == HALT_DELIVERY) {
		return say_data(service, machine, *machine_operands(machine, machine->spent), err);
	}
	return done;
}

static void say_records(struct service *service, const struct machine *machine)
{
	struct literal *records = arena_new(&service->arena, struct literal, machine->n_slots);

	for (uint32_t i = 0; i < machine->n_slots; i++)
		if (machine->slots[i].sketch)
			records[i] = words_literal(service, machine->slots[i].sketch);
	say(service, "sketches", literal_items(LITERAL_LIST, records, machine->n_slots));
}

static void say_readings(struct service *service, const char *key, const GArray *readings)
{
	say(service, key, literal_bytes(readings->data, readings->len * sizeof(struct reading)));
}

static bool answer_of_machine(struct service *service, const char *task,
			      const struct literal *request, GError **err)
{
	struct machine *machine = g_hash_table_lookup(service->machines, machine_number(request));
	struct blob slots = literal_field(request, "slots")->text;

	if (!machine)
		return fail(err, "the run has ended");
	if (!strcmp(task, "resume"))
		return resume(service, machine, request, err);
	if (!strcmp(task, "fetch"))
		return say_data(service, machine, literal_field(request, "slot")->integer, err);
	if (!strcmp(task, "readings")) {
		say_readings(service, "totals", machine->meter->totals);
		say_readings(service, "events", machine->meter->events);
		return true;
	}
	if (!strcmp(task, "replace"))
		return machine_replace(machine, literal_field(request, "slot")->integer,
				       literal_field(request, "data"), err);
	if (!strcmp(task, "sketch"))
		say(service, "sketches",
		    sketches_of(service, machine, (const uint32_t *)slots.data,
				slots.size / sizeof(uint32_t)));
	else if (!strcmp(task, "records"))
		say_records(service, machine);
	else
		g_hash_table_remove(service->machines, machine_number(request));
	return true;
}

static bool answer(struct service *service, const struct literal *request, GError **err)
{
	const char *task = literal_as_string(literal_field(request, "do"), "");

	if (!strcmp(task, "start"))
		return host_start(request, err);
	if (!strcmp(task, "serve")) {
		const struct literal *served = engine->serve(literal_field(request, "request"));

		if (served)
			say(service, "answer", *served);
		return served || engine_failed(err);
	}
	if (strcmp(task, "load") != 0)
		return answer_of_machine(service, task, request, err);
	struct machine *machine = machine_new(request, service->beacon, err);

	if (machine)
		g_hash_table_insert(service->machines, machine_number(request), machine);
	return machine;
}

static bool serve_one(struct service *service, FILE *requests, FILE *answers)
{
	const struct literal *request = literal_unpack(requests, &service->arena);
	g_autoptr(GError) error = NULL;

	if (!request)
		return false;
	if (!answer(service, request, &error))
		say(service, "error", literal_string(error->message));
	struct literal record = literal_items(LITERAL_DICT, (struct literal *)service->answer->data,
					      service->answer->len);

	fflush(stdout);
	bool sent = literal_pack(answers, &record, NULL) && !fflush(answers);

	g_array_set_size(service->answer, 0);
	arena_clear(&service->arena);
	return sent;
}

/* When memory runs out, the kernel should end us rather than nndb or anything else. */
static void volunteer(void)
{
	FILE *score = fopen("/proc/self/oom_score_adj", "we");

	if (score) {
		fputs("1000", score);
		fclose(score);
	}
}

int main(void)
{
	struct service service = {
		mmap(NULL, sizeof(struct beacon), PROT_READ | PROT_WRITE, MAP_SHARED,
		     WORKER_BEACON_FD, 0),
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)machine_free),
		.answer = g_array_new(false, false, sizeof(struct literal)),
	};
	FILE *requests = fdopen(WORKER_SOCKET_FD, "r"), *answers = fdopen(WORKER_SOCKET_FD, "w");

	if (service.beacon == MAP_FAILED || !requests || !answers) {
		fputs("nndb-worker is started by nndb, and is of no use by itself\n", stderr);
		return 2;
	}
	volunteer();
	while (serve_one(&service, requests, answers))
		continue;
	/* An engine's destructors have nothing to save, and can take long. */
	_exit(0);
}
