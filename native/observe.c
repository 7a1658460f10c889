#include "observe.h"

#include <stdlib.h>
#include <string.h>

#include "options.h"
#include "platform/events.h"
#include "platform/platform.h"
#include "platform/profile.h"

static const char *const NAMES[OS_EVENT_KINDS] = {
    "calls", "execs", "processes", "threads", "server_switches",
};

static uint64_t own_reads_and_writes;

static os_watched read_watched(void)
{
    const char *list = option_text("threads", "");
    int *threads = calloc(strlen(list) / 2 + 1, sizeof *threads);
    if (!threads)
        fail_with_errno("malloc");
    size_t count = 0;
    for (char *end; *list; list = end + (*end == ',')) {
        long thread = strtol(list, &end, 10);
        if (end == list || thread < 1 || thread > INT32_MAX)
            fail("threads must list thread ids with commas");
        threads[count++] = (int)thread;
    }
    return (os_watched){option_number("own", 1, 0, 1), threads, count};
}

static void report_count(const char *name, uint64_t value)
{
    report_begin("count");
    report_text("name", name);
    report_number("value", (double)value);
    report_end();
}

static void report_counts(const uint64_t *counts)
{
    for (int kind = 0; kind < OS_EVENT_KINDS; kind++)
        report_count(NAMES[kind], counts[kind]);
}

static void begin_profile(bool has_command)
{
    os_profile_begin((os_profiling){
        .has_command = has_command,
        .gentle = option_number("gentle", !has_command, 0, 1),
        .counts_all_calls = option_number("all_calls", 0, 0, 1),
        .symbols_cache = option_text("symbols", NULL),
    });
}

static void end_profile(const char *path, const os_outcome *outcome)
{
    report_to(path);
    os_profile_end();
    report_begin("usage");
    report_text("group", "command");
    report_number("user_ns", (double)outcome->user_ns);
    report_number("system_ns", (double)outcome->system_ns);
    report_number("faults", (double)outcome->faults);
    report_number("switches", (double)(outcome->sleeps + outcome->preemptions));
    report_end();
}

void observe_server(void)
{
    os_die_with_parent();
    begin_profile(false);
    os_pause((uint64_t)option_number("round_ns", 1000000000, 0, INT64_MAX));
    os_profile_end();
}

void observe_begin(void)
{
    if (option_text("profile", NULL))
        begin_profile(true);
    if (option_number("events", 0, 0, 1))
        os_count_events(read_watched());
    if (option_text("counts", NULL))
        own_reads_and_writes = os_reads_and_writes();
}

void observe_end(const os_outcome *outcome)
{
    const char *path = option_text("profile", NULL);
    if (path)
        end_profile(path, outcome);
    if ((path = option_text("counts", NULL))) {
        report_to(path);
        report_count("reads_and_writes", os_reads_and_writes() - own_reads_and_writes);
        if (option_number("events", 0, 0, 1)) {
            uint64_t counts[OS_EVENT_KINDS] = {0};
            os_read_events(counts);
            report_counts(counts);
            report_count("counted_ns", os_counted_ns());
        }
    }
}

void observe_by_tracing(void)
{
    char **argv = option_command();
    if (!argv || !argv[0])
        fail("expected -- and a command");
    uint64_t counts[OS_EVENT_KINDS] = {0};
    bool whole;
    int code = os_trace(argv, (uint64_t)option_number("limit_ns", 0, 0, INT64_MAX), counts, &whole);
    report_counts(counts);
    report_count("whole", whole);
    exit(code);
}
