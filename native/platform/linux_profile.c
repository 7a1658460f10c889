/* Samples a command and a server through perf_event_open(2).
 *
 * An event that follows a process is stopped and started at each context switch, which slows a
 * server by several percent. So a server is sampled by one event on each CPU, which needs
 * privileges, and the samples of other processes are dropped.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "linux_profile.h"
#include "platform.h"
#include "profile.h"

static os_profiling wanted;
static bool has_server;
static uint64_t began_ns;

/* What the line `profile` says. */
static struct {
    const char *source;
    uint64_t period_ns, lost, followed_ns;
    uint64_t samples_while_counting[GROUPS], calls_seen, calls_lost;
} taken = {.source = "accounting"};

#if __has_include(<linux/perf_event.h>)
#include "linux_rings.h"

/* The periods are primes, so that samples keep step with neither the kernel's tick nor a loop. */
enum {
    GENTLE_PERIOD_NS = 1999993,
    OBSERVING_PERIOD_NS = 999983, /* No timing shares a round with these. */
    BRISK_PERIOD_NS = 99991,
    CALLS_IN_A_BURST_SAMPLE = 17,
};
enum {
    BRISK_CPUS = 4,     /* With more, each is sampled less often, or we could not keep up. */
    CYCLES_IN_A_NS = 3, /* roughly; the samples are scaled to the true CPU time later */
    DRAIN_MS = 20,
    DRAIN_OF_ALL_CALLS_MS = 1, /* A ring holds about 5,000 calls. */
    /* Counting slows every system call on the machine, so it is done for two drains out of many. */
    DRAINS_IN_A_CYCLE = 50,
    COUNTING_DRAIN = 5,
    /* A record this old has surely reached its ring, so all before it can be put in order. */
    SETTLED_NS = 2000000,
};

static struct rings samples, calls;
static bool follows_command, is_stopping;
static uint64_t tracepoint, counting_from_ns = UINT64_MAX, counting_until_ns;
static pthread_t drainer;
static pthread_mutex_t stop_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t stop_signal = PTHREAD_COND_INITIALIZER;

static uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

static void take_sample(const struct record *record, struct process *process, const uint64_t *words)
{
    if (record->is_call) { /* The size, 8 bytes that all tracepoints have, and the call's number. */
        long number;
        memcpy(&number, (const char *)(words + 3) + 12, sizeof number);
        tally_call(process->group, number, wanted.counts_all_calls ? 1 : CALLS_IN_A_BURST_SAMPLE);
        return;
    }
    if (record->time >= counting_from_ns && record->time < counting_until_ns)
        taken.samples_while_counting[process->group]++;
    /* The ids and the time follow the address. Then comes the chain: its length, a mark, frames. */
    uint64_t address = words[0], length = record->content->size > 4 * sizeof *words ? words[3] : 0;
    if ((record->content->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
        tally_user(process->group, member_mapping(process, address), address);
    else if (length > 1)
        tally_kernel(process->group, words + 5, length - 1);
    else
        tally_kernel(process->group, &address, 1);
}

static void take(const struct record *record)
{
    const uint32_t *ids = (const void *)(record->content + 1);
    const uint64_t *words = (const void *)(record->content + 1);
    struct process *process;
    switch (record->content->type) {
    case PERF_RECORD_SAMPLE:
        taken.calls_seen += record->is_call;
        if ((process = member((int)ids[2]))->group)
            take_sample(record, process, words);
        break;
    case PERF_RECORD_FORK:
        member_forked((int)ids[0], (int)ids[1]);
        break;
    case PERF_RECORD_COMM:
        if (follows_command) /* Its events were off when it was forked. */
            member((int)ids[0])->group = COMMAND;
        if (record->content->misc & PERF_RECORD_MISC_COMM_EXEC)
            member_executed((int)ids[0]);
        break;
    case PERF_RECORD_MMAP2:
        if ((process = member((int)ids[0]))->group)
            member_mapped(process, (struct mapping){words[1], words[1] + words[2], words[3], 0, 0},
                          words[5], (const char *)(words + 8));
        break;
    case PERF_RECORD_LOST:
        *(record->is_call ? &taken.calls_lost : &taken.lost) += words[1];
        break;
    case PERF_RECORD_THROTTLE:
        taken.lost++;
    }
}

static void drain(uint64_t until_ns)
{
    collect(&samples, false);
    collect(&calls, true);
    take_in_order(until_ns, take);
}

static void start_counting(uint64_t calls_in_a_sample)
{
    struct perf_event_attr event = {
        .type = PERF_TYPE_TRACEPOINT,
        .config = tracepoint,
        .sample_period = calls_in_a_sample,
        .sample_type = PERF_SAMPLE_RAW,
    };
    if (tracepoint && open_rings(&calls, event, false))
        counting_from_ns = clock_ns(CLOCK_MONOTONIC), counting_until_ns = UINT64_MAX;
}

static bool rest(void)
{
    uint64_t rest_ms = wanted.counts_all_calls ? DRAIN_OF_ALL_CALLS_MS : DRAIN_MS;
    uint64_t wake_ns = clock_ns(CLOCK_REALTIME) + rest_ms * 1000000u;
    struct timespec wake = {(time_t)(wake_ns / 1000000000u), (long)(wake_ns % 1000000000u)};
    pthread_mutex_lock(&stop_lock);
    if (!is_stopping)
        pthread_cond_timedwait(&stop_signal, &stop_lock, &wake);
    bool goes_on = !is_stopping;
    pthread_mutex_unlock(&stop_lock);
    return goes_on;
}

static void *keep_draining(void *unused)
{
    for (unsigned turn = 0; rest(); turn++) {
        if (wanted.gentle && calls.count && turn % DRAINS_IN_A_CYCLE == COUNTING_DRAIN + 2) {
            counting_until_ns = clock_ns(CLOCK_MONOTONIC);
            collect(&calls, true);
            close_rings(&calls);
        }
        /* A gentle profile has few samples, and each drain may take a CPU from the work. */
        if (!wanted.gentle || turn % COUNTING_DRAIN == 0)
            drain(clock_ns(CLOCK_MONOTONIC) - SETTLED_NS);
        if (wanted.gentle && turn % DRAINS_IN_A_CYCLE == COUNTING_DRAIN)
            start_counting(CALLS_IN_A_BURST_SAMPLE);
    }
    return unused;
}

/* Some hypervisors offer the counter of cycles, and never let it count. */
static bool has_cycles(void)
{
    struct perf_event_attr event = {.type = PERF_TYPE_HARDWARE, .size = sizeof event, .pinned = 1};
    int file = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    uint64_t cycles = 0;
    bool counts = file >= 0 && read(file, &cycles, sizeof cycles) > 0 && cycles;
    if (file >= 0)
        close(file);
    return counts;
}

/* The kernel drops samples that come faster than its limit, which it lowers if they take long. */
static uint64_t allowed_period_ns(uint64_t period_ns)
{
    unsigned long most = 0;
    FILE *file = fopen("/proc/sys/kernel/perf_event_max_sample_rate", "re");
    if (file && fscanf(file, "%lu", &most) == 1 && most && period_ns < 2000000000u / most)
        period_ns = 2000000000u / most + 1009;
    if (file)
        fclose(file);
    return period_ns;
}

static bool try_source(const char *source, bool of_command)
{
    bool by_cycles = !strcmp(source, "cycles"), sees_kernel = strcmp(source, "user timer");
    uint64_t cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN), period_ns = BRISK_PERIOD_NS;
    if (!of_command)
        period_ns *= (cpus + BRISK_CPUS - 1) / BRISK_CPUS;
    if (wanted.gentle || period_ns > GENTLE_PERIOD_NS)
        period_ns = wanted.has_command ? GENTLE_PERIOD_NS : OBSERVING_PERIOD_NS;
    period_ns = allowed_period_ns(period_ns);
    struct perf_event_attr event = {
        .type = by_cycles ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
        .config = by_cycles ? (int)PERF_COUNT_HW_CPU_CYCLES : (int)PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = by_cycles ? period_ns * CYCLES_IN_A_NS : period_ns,
        .sample_type = sees_kernel ? PERF_SAMPLE_CALLCHAIN : 0,
        .exclude_kernel = !sees_kernel,
        .exclude_idle = !by_cycles,
        .exclude_callchain_user = 1,
        .task = 1, .comm = 1, .comm_exec = 1, .mmap = 1, .mmap2 = 1,
    };
    if (!open_rings(&samples, event, of_command))
        return false;
    taken.source = source, taken.period_ns = period_ns, follows_command = of_command;
    return true;
}

static bool may_sample_kernel(void)
{
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE, .size = sizeof event};
    int file = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return file >= 0 && !close(file);
}

static void start_sampling(void)
{
    bool of_command = !has_server && !wanted.gentle, started = false;
    if (may_sample_kernel() && kernel_symbols_load(wanted.symbols_cache)) {
        tracepoint = wanted.gentle || wanted.counts_all_calls ? call_tracepoint() : 0;
        started = (has_cycles() && try_source("cycles", of_command)) || try_source("timer", of_command);
    }
    if (started && wanted.counts_all_calls)
        start_counting(1);
    if (!started && (wanted.gentle || !wanted.has_command || !try_source("user timer", true)))
        return;
    if ((errno = pthread_create(&drainer, NULL, keep_draining, NULL)))
        fail_with_errno("pthread_create");
}

static void stop_sampling(uint64_t ended_ns)
{
    if (!samples.count)
        return;
    pthread_mutex_lock(&stop_lock);
    is_stopping = true;
    pthread_cond_signal(&stop_signal);
    pthread_mutex_unlock(&stop_lock);
    pthread_join(drainer, NULL);
    drain(ended_ns);
    for (size_t i = 0; follows_command && i < samples.count; i++) {
        uint64_t count = 0;
        if (read(samples.each[i].file, &count, sizeof count) > 0)
            taken.followed_ns += count;
    }
    close_rings(&samples);
}
#else
static uint64_t clock_ns(clockid_t clock) { return (void)clock, os_now_ns(); }
static void start_sampling(void) {}
static void stop_sampling(uint64_t ended_ns) { (void)ended_ns; }
#endif

void os_profile_begin(os_profiling profiling)
{
    wanted = profiling;
    has_server = members_begin();
    start_sampling();
    began_ns = clock_ns(CLOCK_MONOTONIC);
}

void os_profile_end(void)
{
    uint64_t ended_ns = clock_ns(CLOCK_MONOTONIC);
    struct timespec tick = {0};
    stop_sampling(ended_ns);
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    report_begin("profile");
    report_text("source", taken.source);
    report_number("wall_ns", (double)(ended_ns - began_ns));
    report_number("period_ns", (double)taken.period_ns);
    report_number("tick_ns", (double)tick.tv_nsec);
    report_number("lost", (double)taken.lost);
    report_number("followed_ns", (double)taken.followed_ns);
    report_number("gentle", wanted.gentle);
    report_number("counts_all_calls", wanted.counts_all_calls);
    report_number("calls_seen", (double)taken.calls_seen);
    report_number("calls_lost", (double)taken.calls_lost);
    report_number("command_samples_while_counting", (double)taken.samples_while_counting[COMMAND]);
    report_number("server_samples_while_counting", (double)taken.samples_while_counting[SERVER]);
    report_end();
    if (has_server)
        members_report_server();
    tally_report();
}
