/* Stands in for what only Linux offers. A request for it is refused, and never ignored. */
#include "events.h"
#include "platform.h"
#include "profile.h"
#include "scheduler.h"
#include "speculation.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

const char *const OS_SWITCHES[] = {"ssbd", "indirect-branch", NULL};

bool os_switch_is_on(int which)
{
    unavailable("switching a mitigation for one process needs Linux");
}

void os_set_switch(int which, bool on)
{
    unavailable("the switch %s needs Linux", OS_SWITCHES[which]);
}

static _Noreturn void cannot_watch(void)
{
    unavailable("counting a program's calls needs Linux");
}

void os_count_events(os_watched watched)
{
    cannot_watch();
}

void os_read_events(uint64_t counts[OS_EVENT_KINDS])
{
    cannot_watch();
}

uint64_t os_counted_ns(void)
{
    return 0;
}

uint64_t os_reads_and_writes(void)
{
    cannot_watch();
}

int os_trace(char *const argv[], uint64_t limit_ns, uint64_t counts[OS_EVENT_KINDS], bool *whole)
{
    cannot_watch();
}

static uint64_t profile_began_ns;

void os_profile_begin(os_profiling profiling)
{
    if (!profiling.has_command)
        unavailable("observing a service needs Linux");
    profile_began_ns = os_now_ns();
}

void os_profile_end(void)
{
    report_begin("profile");
    report_text("source", "accounting");
    report_number("wall_ns", (double)(os_now_ns() - profile_began_ns));
    report_end();
}

const bool OS_SHOWS_SCHEDULER = false;

double os_other_runnable_per_cpu(void) { return -1; }
int64_t os_stolen_ns(void) { return -1; }
int os_cpu_of_running_descendant(void) { return OS_ANY_CPU; }
int64_t os_waited_ns(long process) { return -1; }
int os_last_cpu(long process) { return OS_ANY_CPU; }
bool os_stay_on(int cpu) { return false; }
