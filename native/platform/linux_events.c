/* Calls perf_event_open(2) directly, since perf is often missing or for another kernel. */
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include "events.h"
#include "linux_profile.h"
#include "platform.h"

uint64_t os_reads_and_writes(void)
{
    uint64_t total = 0, value;
    char name[64];
    FILE *file = fopen("/proc/self/io", "re");
    if (!file)
        return 0;
    while (fscanf(file, "%63s %" SCNu64, name, &value) == 2)
        if (!strcmp(name, "syscr:") || !strcmp(name, "syscw:"))
            total += value;
    fclose(file);
    return total;
}

#if __has_include(<linux/perf_event.h>)
#include <linux/perf_event.h>

#define TRACING "/sys/kernel/tracing"

/* A thread is a task with CLONE_THREAD, 0x10000, among its flags. */
static const struct {
    const char *name, *filter;
} TRACEPOINTS[] = {
    [OS_CALLS] = {"raw_syscalls/sys_enter", NULL},
    [OS_EXECS] = {"sched/sched_process_exec", NULL},
    [OS_PROCESSES] = {"task/task_newtask", NULL},
    [OS_THREADS] = {"task/task_newtask", "clone_flags & 65536"},
};
enum { TRACEPOINT_COUNT = sizeof TRACEPOINTS / sizeof *TRACEPOINTS };

static struct counter {
    int file, kind;
} *counters;
static size_t counter_count;
static int command_clock = -1;
static struct rlimit usual_files;

static bool read_ids(const char *folder, uint64_t *ids)
{
    for (int i = 0; i < TRACEPOINT_COUNT; i++) {
        char path[256];
        snprintf(path, sizeof path, "%s/events/%s/id", folder, TRACEPOINTS[i].name);
        FILE *file = fopen(path, "re");
        if (!file)
            return false;
        int found = fscanf(file, "%" SCNu64, &ids[i]);
        fclose(file);
        if (found != 1)
            return false;
    }
    return true;
}

static uint64_t *shared_ids;

/* The mount is in this child's own namespace, so it is private and ends with the child. */
static void read_ids_from_own_mount(void)
{
    if (unshare(CLONE_NEWNS) || mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
        mount("nodev", TRACING, "tracefs", 0, NULL) || !read_ids(TRACING, shared_ids))
        _exit(1);
}

static const uint64_t *tracepoint_ids(void)
{
    shared_ids = os_shared_memory(TRACEPOINT_COUNT * sizeof *shared_ids);
    if (!read_ids(TRACING, shared_ids) && !read_ids("/sys/kernel/debug/tracing", shared_ids) &&
        !os_wait(os_fork(read_ids_from_own_mount)))
        return NULL;
    return shared_ids;
}

uint64_t call_tracepoint(void)
{
    const uint64_t *ids = tracepoint_ids();
    return ids ? ids[OS_CALLS] : 0;
}

/* A thread of 0 is the next program that we start. Returns -1 for one that has ended. */
static int open_event(struct perf_event_attr event, int thread)
{
    event.size = sizeof event;
    event.inherit = 1;
    event.disabled = event.enable_on_exec = !thread;
    int file = (int)syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (file < 0 && errno != ESRCH)
        unavailable("the kernel refuses perf events (%s)", strerror(errno));
    /* Some numbers below the usual limit must stay free for the time when it holds again. */
    if (file > 0 && (rlim_t)file > usual_files.rlim_cur / 2) {
        int moved = fcntl(file, F_DUPFD_CLOEXEC, (int)usual_files.rlim_cur);
        if (moved >= 0) {
            close(file);
            file = moved;
        }
    }
    return file;
}

/* A server may have more threads than the usual limit has files. */
static void allow_many_files(void)
{
    if (getrlimit(RLIMIT_NOFILE, &usual_files))
        fail_with_errno("getrlimit");
    (void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){usual_files.rlim_max, usual_files.rlim_max});
}

/* A command that closes every possible descriptor would do more work under a higher limit. */
static void restore_file_limit(void)
{
    (void)setrlimit(RLIMIT_NOFILE, &usual_files);
}

void os_count_events(os_watched watched)
{
    const uint64_t *ids = tracepoint_ids();
    if (!ids)
        unavailable("the kernel's tracepoints cannot be read");
    allow_many_files();
    if (!(counters = calloc((watched.thread_count + 1) * OS_EVENT_KINDS, sizeof *counters)))
        fail_with_errno("malloc");
    for (size_t i = 0; i < watched.thread_count + watched.command; i++) {
        int thread = i < watched.thread_count ? watched.threads[i] : 0;
        for (int kind = 0; kind < (thread ? OS_EVENT_KINDS : TRACEPOINT_COUNT); kind++) {
            bool traced = kind < TRACEPOINT_COUNT;
            struct perf_event_attr event = {
                .type = traced ? PERF_TYPE_TRACEPOINT : PERF_TYPE_SOFTWARE,
                .config = traced ? ids[kind] : PERF_COUNT_SW_CONTEXT_SWITCHES,
            };
            int file = open_event(event, thread);
            if (file < 0)
                continue;
            const char *filter = traced ? TRACEPOINTS[kind].filter : NULL;
            if (filter && ioctl(file, PERF_EVENT_IOC_SET_FILTER, filter))
                unavailable("the kernel refuses a tracepoint's filter (%s)", strerror(errno));
            counters[counter_count++] = (struct counter){file, kind};
        }
    }
    struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK};
    if (watched.command)
        command_clock = open_event(clock, 0);
    restore_file_limit();
}

uint64_t os_counted_ns(void)
{
    uint64_t value = 0;
    if (command_clock >= 0)
        os_read(command_clock, &value, sizeof value);
    return value;
}

void os_read_events(uint64_t counts[OS_EVENT_KINDS])
{
    for (size_t i = 0; i < counter_count; i++) {
        uint64_t value = 0;
        os_read(counters[i].file, &value, sizeof value);
        counts[counters[i].kind] += value;
    }
    uint64_t tasks = counts[OS_PROCESSES];
    counts[OS_PROCESSES] = tasks > counts[OS_THREADS] ? tasks - counts[OS_THREADS] : 0;
}

#else
#define NO_HEADERS "the native core was built without the kernel's headers"

void os_count_events(os_watched watched)
{
    (void)watched;
    unavailable(NO_HEADERS);
}

void os_read_events(uint64_t counts[OS_EVENT_KINDS])
{
    (void)counts;
}

uint64_t os_counted_ns(void)
{
    return 0;
}
#endif
