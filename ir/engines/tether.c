#include "ir/engines/tether.h"

#include "ir/graph/error.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	/* In microseconds. */
	FIRST_PAUSE = 500,
	LONGEST_PAUSE = 10000,
	TIME_TO_END = 2 * G_USEC_PER_SEC,
};

static void lead_group(void *unused)
{
	setpgid(0, 0);
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
}

static void join_group(void *tether)
{
	setpgid(0, ((struct tether *)tether)->keeper);
	/* For one that goes on to leave the group. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
}

/* PR_SET_PDEATHSIG would not reach the programs that a script starts. */
static bool start_keeper(struct tether *tether, GError **err)
{
	char *argv[] = { "/bin/sh", "-c", "read -r line; kill -s KILL 0", NULL };

	return g_spawn_async_with_pipes(
		NULL, argv, NULL,
		G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES | G_SPAWN_STDOUT_TO_DEV_NULL |
			G_SPAWN_STDERR_TO_DEV_NULL,
		lead_group, NULL, &tether->keeper, &tether->pipe, NULL, NULL, err);
}

bool tether_start(struct tether *tether, const char *folder, char *const *argv, int output,
		  GPid *child, GError **err)
{
	return (tether->keeper || start_keeper(tether, err)) &&
	       g_spawn_async_with_fds(folder, (char **)argv, NULL,
				      G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, join_group,
				      tether, child, -1, output, output, err);
}

void tether_clear(struct tether *tether)
{
	if (!tether->keeper)
		return;
	kill(-tether->keeper, SIGKILL);
	close(tether->pipe);
	while (waitpid(tether->keeper, NULL, 0) < 0 && errno == EINTR)
		continue;
	tether->keeper = 0;
}

/* The child may have left the group, as one under `timeout` does. */
static void signal_all(const struct tether *tether, GPid child, int number)
{
	kill(-tether->keeper, number);
	if (getpgid(child) != tether->keeper)
		kill(-child, number);
}

bool run_tethered(char *const *argv, int output, int *status, GError **err)
{
	g_auto(Tether) tether = { 0 };
	gint64 deadline = 0;
	GPid child;

	if (!tether_start(&tether, NULL, argv, output, &child, err))
		return false;
	for (gulong pause = FIRST_PAUSE; !waitpid(child, status, WNOHANG);
	     pause = MIN(2 * pause, LONGEST_PAUSE)) {
		if (interrupted && !deadline) {
			signal_all(&tether, child, SIGTERM);
			deadline = g_get_monotonic_time() + TIME_TO_END;
		} else if (deadline && g_get_monotonic_time() > deadline) {
			signal_all(&tether, child, SIGKILL);
		}
		g_usleep(pause);
	}
	return keep_going(err);
}
