/* The native core of patchcost: it times one round of a test, or one run of a command.
 *
 *     patchcost-core list [report=FILE]
 *     patchcost-core time test=NAME [report=FILE cpus=0,1 folder=DIR slice_ns=N round_ns=N tag=TEXT]
 *     patchcost-core command [report=FILE limit_ns=N finish_seconds=N cpu=N start_cpu=N tag=TEXT]
 *                            -- PROGRAM [ARGUMENT...]
 *     patchcost-core observe [report=FILE round_ns=N] pid=N|unit=NAME|cgroup=/PATH
 *     patchcost-core switches [report=FILE]
 *     patchcost-core trace [report=FILE limit_ns=N] -- PROGRAM [ARGUMENT...]
 *
 * `time`, `command` and `switches` also take the per-process switches, such as ssbd=on.
 * With state=1, `time` and `command` read the machine's state as well (state.h).
 * If a command's output goes to files, only their last kept_bytes=N stay on the disk (default 1 MiB).
 * observe.h has the options with which `command` counts and samples, and ranks.h the mode `ranks`.
 * The other modes are those in which it starts itself. It needs no Python and keeps no state, so a
 * copy of this one file can measure any machine. src/patchcost/core reads what it reports.
 */
#include <string.h>

#include "harness.h"
#include "observe.h"
#include "options.h"
#include "partner.h"
#include "platform/speculation.h"
#include "ranks.h"
#include "state.h"

static const struct test *const TABLES[] = {
    COMPUTE_TESTS, CALL_TESTS, MEMORY_TESTS, PROCESS_TESTS, SWITCH_TESTS,
    BLOCK_TESTS,   FILE_TESTS, REPLAY_TESTS, DEFENCE_TESTS, NULL,
};

static const struct test *chosen_test(void)
{
    const char *name = option_text("test", "");
    for (const struct test *const *table = TABLES; *table; table++)
        for (const struct test *test = *table; test->name; test++)
            if (!strcmp(test->name, name))
                return test;
    unavailable("this platform has no counterpart of %s", name);
}

static void list_tests(void)
{
    for (const struct test *const *table = TABLES; *table; table++)
        for (const struct test *test = *table; test->name; test++) {
            report_begin("test");
            report_text("name", test->name);
            report_end();
        }
}

static void set_switches(void)
{
    for (int i = 0; OS_SWITCHES[i]; i++) {
        const char *state = option_text(OS_SWITCHES[i], NULL);
        if (state)
            os_set_switch(i, !strcmp(state, "on"));
    }
}

static void list_switches(void)
{
    set_switches();
    for (int i = 0; OS_SWITCHES[i]; i++) {
        report_begin("switch");
        report_text("name", OS_SWITCHES[i]);
        report_number("on", os_switch_is_on(i));
        report_end();
    }
}

static void time_test(void)
{
    os_die_with_parent();
    set_switches();
    harness_round(chosen_test());
}

static void time_copy(void)
{
    os_die_with_parent();
    harness_copy(chosen_test());
}

static void time_command(void)
{
    char **argv = option_command();
    if (!argv || !argv[0])
        fail("expected -- and a command");
    int cpu = (int)option_number("cpu", OS_ANY_CPU, OS_ANY_CPU, INT32_MAX - 1);
    if (cpu != OS_ANY_CPU && !OS_CAN_PIN)
        fail("this system cannot keep a program on one CPU");
    os_pin(cpu);
    os_move_to((int)option_number("start_cpu", OS_ANY_CPU, OS_ANY_CPU, INT32_MAX - 1));
    set_switches();
    observe_begin();
    if (state_is_wanted())
        state_follow_command();
    os_outcome outcome = os_supervise(argv, (uint64_t)option_number("limit_ns", 0, 0, INT64_MAX),
                                      (int)option_number("finish_seconds", 0, 0, INT32_MAX));
    report_begin("outcome");
    report_text("tag", option_text("tag", ""));
    report_text("start_error", outcome.start_error ? outcome.start_error : "");
    report_number("exit_code", (double)outcome.exit_code);
    report_number("signal", outcome.signal);
    report_number("timed_out", outcome.timed_out);
    report_number("wall_ns", (double)outcome.wall_ns);
    report_number("user_ns", (double)outcome.user_ns);
    report_number("system_ns", (double)outcome.system_ns);
    report_number("peak_bytes", (double)outcome.peak_bytes);
    report_number("sleeps", (double)outcome.sleeps);
    report_number("preemptions", (double)outcome.preemptions);
    report_number("faults", (double)outcome.faults);
    report_number("read_bytes", (double)outcome.read_bytes);
    report_number("overhang_ns", (double)outcome.overhang_ns);
    report_number("killed_work", outcome.killed_work);
    if (state_is_wanted() && !outcome.start_error) {
        struct state state = state_of_command(&outcome);
        state_report(&state);
    }
    report_end();
    observe_end(&outcome);
}

static const struct {
    const char *name;
    void (*run)(void);
} MODES[] = {
#ifdef OS_HAS_FORK
    {"exec", partner_exec},
#endif
    {"echo", partner_echo}, {"copy", time_copy},
    {"time", time_test},    {"command", time_command}, {"list", list_tests},
    {"switches", list_switches}, {"trace", observe_by_tracing},
    {"ranks", ranks_lead},  {"rank", ranks_follow}, {"observe", observe_server},
};

int OS_MAIN(int argc, char **argv)
{
    if (argc < 2)
        fail("usage: patchcost-core list|time|command [NAME=VALUE...] [-- COMMAND...]");
    os_start(argv[0]);
    options_read(argv + 2);
    report_to(option_text("report", NULL));
    for (size_t i = 0; i < sizeof MODES / sizeof *MODES; i++)
        if (!strcmp(MODES[i].name, argv[1])) {
            MODES[i].run();
            return 0;
        }
    fail("unknown mode %s", argv[1]);
}
