#include "ir/engines/worker.h"

#include "ir/engines/locate.h"
#include "ir/engines/packing.h"
#include "ir/graph/error.h"
#include "ir/graph/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORKER_NAME "nndb-worker"

enum {
	TICK_MILLISECONDS = 100,
	QUIET_MICROSECONDS = 500000,
	MAX_OUTPUT = 1 << 16,
};

struct worker {
	enum engine_kind kind;
	uint64_t serial, memory;
	bool is_on_gpu;
	GPid pid; /* 0 once it has ended */
	int socket, log;
	off_t log_taken;
	FILE *requests, *answers;
	struct beacon *beacon;

	struct waiting waiting;
	gint64 next_tick;
};

/* False after Ctrl-C. */
static bool wait_for(struct worker *worker, short event)
{
	struct pollfd socket = { worker->socket, event };

	while (!interrupted) {
		if (g_get_monotonic_time() >= worker->next_tick) {
			worker->waiting.tick(worker->waiting.data);
			worker->next_tick = g_get_monotonic_time() + TICK_MILLISECONDS * 1000;
		}
		if (poll(&socket, 1, TICK_MILLISECONDS) > 0)
			return true;
	}
	return false;
}

static ssize_t receive_some(void *cookie, char *buffer, size_t size)
{
	struct worker *worker = cookie;

	return wait_for(worker, POLLIN) ? recv(worker->socket, buffer, size, MSG_DONTWAIT) : -1;
}

static ssize_t send_all(void *cookie, const char *buffer, size_t size)
{
	struct worker *worker = cookie;

	for (size_t done = 0; done < size;) {
		if (!worker->pid || !wait_for(worker, POLLOUT))
			return 0;
		ssize_t sent = send(worker->socket, buffer + done, size - done,
				    MSG_DONTWAIT | MSG_NOSIGNAL);

		if (sent < 0 && errno != EAGAIN)
			return 0;
		done += MAX(sent, 0);
	}
	return (ssize_t)size;
}

/* Gives its status. */
static int end_process(struct worker *worker)
{
	int status = 0;

	kill(-worker->pid, SIGKILL);
	while (waitpid(worker->pid, &status, 0) < 0 && errno == EINTR)
		continue;
	worker->pid = 0;
	return status;
}

char *worker_take_output(struct worker *worker)
{
	off_t end = lseek(worker->log, 0, SEEK_END),
	      from = MAX(worker->log_taken, end - MAX_OUTPUT);
	char *text = g_malloc0(end - from + 1);

	if (pread(worker->log, text, end - from, from) > 0)
		worker->log_taken = end;
	return g_strchomp(text);
}

static void explain_end(struct worker *worker, int status, GError **err)
{
	const char *title = engine_title(worker->kind);
	g_autofree char *output = worker_take_output(worker);
	const char *last_line = strrchr(output, '\n') ? strrchr(output, '\n') + 1 : output;
	g_autofree char *words = *last_line ? g_strdup_printf(", saying: %s", last_line) : NULL;
	int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;

	if (strstr(output, "bad_alloc") || strstr(output, "failed to allocate") ||
	    strstr(output, "cannot allocate memory"))
		error_set(err, "%s ran out of memory%s", title,
			  worker->memory ? " under `set memory`" : "");
	else if (signal == SIGKILL)
		error_set(err, "%s was killed, as happens when the system runs out of memory",
			  title);
	else if (signal)
		error_set(err, "%s crashed (%s)%s", title, g_strsignal(signal), words ? words : "");
	else
		error_set(err, "%s ended with status %d%s", title, WEXITSTATUS(status),
			  words ? words : "");
}

static void report_waiting(void *data)
{
	g_autofree char *what =
		g_strconcat("waiting for ", engine_title(((struct worker *)data)->kind), NULL);

	progress_report(what, 0, 0);
}

/* After most of these, such as a failed assertion in a kernel, the process has lost the GPU. */
static bool reports_cuda_error(const struct worker *worker, const struct literal *answer)
{
	const char *error = literal_as_string(literal_field(answer, "error"), "");

	return worker->is_on_gpu && (strstr(error, "CUDA error") || strstr(error, "CUDA failure"));
}

const struct literal *worker_exchange(struct worker *worker, struct literal request,
				      struct waiting waiting, struct arena *arena, GError **err)
{
	const struct literal *answer = NULL;

	if (!worker->pid) {
		error_set(err, "%s is no longer running", engine_title(worker->kind));
		return NULL;
	}
	worker->waiting = waiting.tick ? waiting : (struct waiting){ report_waiting, worker };
	worker->next_tick = g_get_monotonic_time() + QUIET_MICROSECONDS;
	bool packed = literal_pack(worker->requests, &request, err);

	if (packed && !fflush(worker->requests) && !ferror(worker->requests))
		answer = literal_unpack(worker->answers, arena);
	progress_end();
	if (reports_cuda_error(worker, answer))
		end_process(worker);
	if (answer)
		return answer;
	/* A worker that has closed its socket is past the point where a kill changes its status. */
	int status = end_process(worker);

	if (packed && keep_going(err))
		explain_end(worker, status, err);
	return NULL;
}

const struct literal *worker_ask(struct worker *worker, struct literal request, struct arena *arena,
				 GError **err)
{
	const struct literal *answer =
		worker_exchange(worker, request, (struct waiting){ 0 }, arena, err);
	const char *error = literal_as_string(literal_field(answer, "error"), NULL);

	if (!error)
		return answer;
	error_set(err, "%s", error);
	return NULL;
}

/* Beside nndb in a build folder, or where it is installed. */
static char *find_program(void)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(self ? self : ".");
	g_autofree char *beside = g_build_filename(folder, WORKER_NAME, NULL);

	if (g_file_test(beside, G_FILE_TEST_EXISTS))
		return g_steal_pointer(&beside);
	return g_build_filename(folder, NNDB_WORKER_FOLDER, WORKER_NAME, NULL);
}

/* In a group of its own it is spared the terminal's Ctrl-C. RLIMIT_AS would break dlopen. */
static void set_up_child(void *data)
{
	const struct worker *worker = data;

	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (worker->memory)
		setrlimit(RLIMIT_DATA, &(struct rlimit){ worker->memory, worker->memory });
}

static bool spawn(struct worker *worker, GError **err)
{
	g_autofree char *program = find_program();
	int sockets[2] = { -1, -1 }, memory = memfd_create("nndb-beacon", MFD_CLOEXEC);
	bool started = false;

	worker->log = memfd_create("nndb-engine-output", MFD_CLOEXEC);
	if (memory < 0 || worker->log < 0 || ftruncate(memory, sizeof(struct beacon)) < 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0 ||
	    (worker->beacon = mmap(NULL, sizeof(struct beacon), PROT_READ, MAP_SHARED, memory,
				   0)) == MAP_FAILED)
		error_set(err, "cannot start a worker: %s", g_strerror(errno));
	else
		started = g_spawn_async_with_pipes_and_fds(
			NULL, (const char *[]){ program, NULL }, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
			set_up_child, worker, -1, worker->log, worker->log,
			(int[]){ sockets[1], memory },
			(int[]){ WORKER_SOCKET_FD, WORKER_BEACON_FD }, 2, &worker->pid, NULL, NULL,
			NULL, err);
	worker->socket = sockets[0];
	close(sockets[1]);
	close(memory);
	return started;
}

static bool load_engine(struct worker *worker, const char *library,
			const struct engine_settings *settings, GError **err)
{
	g_auto(Arena) arena = { 0 };

	if (!worker_ask(worker,
			RECORD(FIELD("do", literal_string("start")),
			       FIELD("is_shim", literal_bool(worker->kind == ENGINE_LIBTORCH)),
			       FIELD("library", literal_string(library)),
			       FIELD("cuda", literal_int(settings->cuda)),
			       FIELD("threads", literal_int(settings->threads))),
			&arena, err))
		return false;
	for (guint i = 0; worker->kind == ENGINE_LIBTORCH && i < settings->libraries->len; i++)
		if (!worker_ask(
			    worker,
			    RECORD(FIELD("do", literal_string("serve")),
				   FIELD("request",
					 RECORD(FIELD("do", literal_string("load-library")),
						FIELD("path",
						      literal_string(
							      settings->libraries->pdata[i]))))),
			    &arena, err))
			return false;
	return true;
}

struct worker *worker_new(enum engine_kind kind, const struct engine_settings *settings,
			  GError **err)
{
	static uint64_t last_serial;
	g_autofree char *library = engine_locate(settings, kind, err);

	if (!library)
		return NULL;
	struct worker *worker = g_new(struct worker, 1);

	*worker = (struct worker){ kind, ++last_serial, settings->memory, settings->cuda >= 0,
				   .beacon = MAP_FAILED };
	worker->requests = fopencookie(worker, "w", (cookie_io_functions_t){ .write = send_all });
	worker->answers = fopencookie(worker, "r", (cookie_io_functions_t){ .read = receive_some });
	if (spawn(worker, err) && load_engine(worker, library, settings, err))
		return worker;
	worker_free(worker);
	return NULL;
}

void worker_free(struct worker *worker)
{
	if (worker->pid)
		end_process(worker);
	fclose(worker->requests);
	fclose(worker->answers);
	if (worker->beacon != MAP_FAILED)
		munmap(worker->beacon, sizeof(struct beacon));
	close(worker->socket);
	close(worker->log);
	g_free(worker);
}

/* It may have been killed while it was idle. */
bool worker_is_alive(const struct worker *worker)
{
	struct pollfd socket = { worker->socket, POLLIN };

	return worker->pid && poll(&socket, 1, 0) <= 0;
}

uint64_t worker_serial(const struct worker *worker)
{
	return worker->serial;
}

const struct beacon *worker_beacon(const struct worker *worker)
{
	return worker->beacon;
}
