/* Times a command, and sees to it that nothing it started outlives it. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "../options.h"
#include "platform.h"
#include "scheduler.h"

extern char **environ;

enum { WATCH_MS = 100, SWEEP_PAUSE_NS = 1000000, MAX_SWEEPS = 5000, MAX_SESSION_SWEEPS = 100 };
/* Asked to end, a program frees what a kill would leave behind, such as shared memory. */
enum { GRACE_SECONDS = 3 };
/* A daemon gets this long to start up, and must then be found asleep so many times in a row. */
enum { MAX_OVERHANG_NS = 200000000, IDLE_LOOKS = 5 };

static atomic_int command;
static atomic_bool stopping, timed_out, grace_over;
static uint64_t deadline_ns;
static int patience_seconds;
static _Atomic pthread_t watcher;

static void kill_command(void)
{
    grace_over = true;
    /* Read the id once: the main thread may clear it, and kill(0) would then hit us. */
    pid_t child = command;
    if (child > 0) {
        kill(-child, SIGKILL);
        kill(child, SIGKILL); /* It may have moved to another group. */
    }
}

/* The watcher does the rest, and the same signal wakes it. */
static void note_signal(int signal)
{
    if (!atomic_exchange(&stopping, true) && watcher)
        pthread_kill(watcher, signal);
}

/* Only our own exit cuts this wait short, once all the descendants have gone. */
static void pause_for(int seconds)
{
    for (struct timespec left = {.tv_sec = seconds}; nanosleep(&left, &left) && errno == EINTR;)
        continue;
}

static void ask_to_end(pid_t group)
{
    const int requests[] = {SIGTERM, SIGCONT}; /* A server may be suspended. */
    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++) {
        kill(-group, requests[i]);
        os_signal_descendants(group, requests[i]);
    }
}

/* Runs beside the main thread, so that the main thread's wait is a plain blocking one. */
static void *watch(void *unused)
{
    struct pollfd lifeline = {.fd = OS_STANDARD_INPUT, .events = POLLIN};
    int64_t kept_bytes = option_number("kept_bytes", 1 << 20, 1, INT32_MAX);
    watcher = pthread_self();
    while (!stopping) {
        os_keep_only_end(STDOUT_FILENO, kept_bytes);
        os_keep_only_end(STDERR_FILENO, kept_bytes);
        uint64_t now = os_now_ns(), wait_ms = WATCH_MS;
        if (deadline_ns && now >= deadline_ns) {
            timed_out = true;
            break;
        }
        if (deadline_ns && deadline_ns - now < wait_ms * 1000000)
            wait_ms = (deadline_ns - now) / 1000000 + 1;
        char byte;
        if (poll(&lifeline, 1, (int)wait_ms) > 0 && read(lifeline.fd, &byte, 1) <= 0)
            break;
    }
    stopping = true;
    pid_t child = command;
    if (child > 0 && !timed_out) {
        pause_for(patience_seconds);
        ask_to_end(child);
        pause_for(GRACE_SECONDS);
    }
    kill_command();
    return unused;
}

static void pause_sweeping(void)
{
    os_pause(SWEEP_PAUSE_NS);
}

/* Leaves the command unreaped, so that its scheduler's accounts can still be read. Any other child is
 * an orphan that we adopted, and is reaped as init would have done. */
static void await_end(pid_t child)
{
    for (;;) {
        siginfo_t ended = {0};
        if (waitid(P_ALL, 0, &ended, WEXITED | WNOWAIT) && errno != EINTR)
            fail_with_errno("waitid");
        /* macOS reports a stopped child too, whatever it is asked for. */
        if (ended.si_code == CLD_STOPPED)
            pause_sweeping();
        else if (ended.si_pid == child)
            return;
        else if (ended.si_pid > 0)
            waitpid(ended.si_pid, NULL, WNOHANG);
    }
}

static bool has_children(void)
{
    pid_t reaped;
    while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return reaped == 0;
}

/* A job that stays in the command's group is work even while it sleeps, as it may wait for a server.
 * A daemon has left the group, and is harmless if it goes to sleep. */
static void watch_background(pid_t group, os_outcome *outcome)
{
    uint64_t start = os_now_ns();
    for (int idle_looks = 0; idle_looks < IDLE_LOOKS && !stopping; pause_sweeping()) {
        bool has_adopted = has_children(), has_job = !kill(-group, 0);
        if (!has_adopted && !has_job)
            return;
        idle_looks = has_job || os_has_busy_descendant() ? 0 : idle_looks + 1;
        if (!idle_looks && (outcome->overhang_ns = os_now_ns() - start) > MAX_OVERHANG_NS) {
            outcome->killed_work = true;
            return;
        }
    }
    outcome->overhang_ns = 0;
}

static void kill_descendants(pid_t group, bool adopting)
{
    kill(-group, SIGKILL);
    /* Another process reaps these, and may never do so. */
    for (int sweeps = 0; !adopting && sweeps < MAX_SESSION_SWEEPS && os_kill_strays(); sweeps++)
        pause_sweeping();
    /* Each child that dies hands its own children to us, so go on until there are none. The bound
     * is for one that cannot die: it belongs to another user, or is stuck in the kernel. */
    for (int sweeps = 0; sweeps < MAX_SWEEPS;) {
        pid_t reaped = waitpid(-1, NULL, WNOHANG);
        if (reaped < 0 && errno != EINTR)
            return;
        if (reaped == 0) {
            os_kill_strays();
            pause_sweeping();
            sweeps++;
        }
    }
}

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000000u + (uint64_t)time.tv_usec * 1000u;
}

os_outcome os_supervise(char *const argv[], uint64_t limit_ns, int finish_seconds)
{
    patience_seconds = finish_seconds;
    bool adopting = os_adopt_orphans();
    struct sigaction stop = {.sa_handler = note_signal};
    sigaction(SIGTERM, &stop, NULL);
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGHUP, &stop, NULL);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, OS_STANDARD_INPUT, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

    deadline_ns = limit_ns ? os_now_ns() + limit_ns : 0;
    os_start_thread(watch);

    os_outcome outcome = {0};
    pid_t child;
    uint64_t start = os_now_ns();
    int error = posix_spawnp(&child, argv[0], &actions, &attributes, argv, environ);
    if (error)
        return (os_outcome){.start_error = strerror(error)};
    command = child;
    os_take_group_along(child);
    if (stopping)
        kill_command();

    await_end(child);
    outcome.wall_ns = os_now_ns() - start;
    outcome.waited_ns = os_waited_ns(child);
    outcome.last_cpu = os_last_cpu(child);
    int status;
    struct rusage usage;
    while (wait4(child, &status, 0, &usage) != child)
        if (errno != EINTR)
            fail_with_errno("wait4");
    command = 0;
    outcome.timed_out = timed_out;
    bool stopped = stopping;
    while (stopped && !grace_over && waitpid(-1, NULL, WNOHANG) >= 0)
        pause_sweeping();
    watch_background(child, &outcome);
    kill_descendants(child, adopting);

    outcome.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    /* A command that was asked to end may exit with 0, and has still not done its work. */
    outcome.signal = WIFSIGNALED(status) ? WTERMSIG(status) : stopped ? SIGTERM : 0;
    outcome.user_ns = nanoseconds(usage.ru_utime);
    outcome.system_ns = nanoseconds(usage.ru_stime);
    outcome.peak_bytes = (uint64_t)usage.ru_maxrss * OS_MAXRSS_BYTES;
    outcome.sleeps = (uint64_t)usage.ru_nvcsw;
    outcome.preemptions = (uint64_t)usage.ru_nivcsw;
    outcome.faults = (uint64_t)(usage.ru_minflt + usage.ru_majflt);
    outcome.read_bytes = OS_BLOCK_BYTES ? (int64_t)usage.ru_inblock * OS_BLOCK_BYTES : -1;
    return outcome;
}
