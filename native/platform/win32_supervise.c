/* Times a command in a job, which Windows kills whole when we say so, or when we die. */
#include "platform.h"

#include <psapi.h>
#include <stdatomic.h>

enum { NS_PER_MS = 1000000, MAX_WAIT_MS = 1000000, MAX_SWEEPS = 500, SWEEP_PAUSE_MS = 10 };
/* What uses no CPU for so many looks in a row is idle. The accounts move only at ticks of 16 ms. */
enum { MAX_OVERHANG_NS = 200000000, IDLE_LOOKS = 5 };

static HANDLE job;
static atomic_bool stopping;

static BOOL WINAPI stop_command(DWORD event)
{
    (void)event;
    stopping = true;
    TerminateJobObject(job, ERROR_PROCESS_ABORTED);
    return TRUE;
}

static void *watch(void *unused)
{
    char byte;
    for (DWORD count; ReadFile(OS_STANDARD_INPUT, &byte, 1, &count, NULL) && count;)
        continue;
    stop_command(0);
    return unused;
}

static bool ends_in_time(HANDLE process, uint64_t start_ns, uint64_t limit_ns, int finish_seconds)
{
    (void)finish_seconds;
    for (uint64_t spent_ns; spent_ns = os_now_ns() - start_ns, !limit_ns || spent_ns < limit_ns;) {
        uint64_t wait_ms = limit_ns ? (limit_ns - spent_ns) / NS_PER_MS + 1 : MAX_WAIT_MS;
        DWORD result = WaitForSingleObject(process, (DWORD)min(wait_ms, MAX_WAIT_MS));
        if (result == WAIT_FAILED)
            win32_fail("cannot wait for the command");
        if (result == WAIT_OBJECT_0)
            return true;
    }
    return false;
}

static JOBOBJECT_BASIC_ACCOUNTING_INFORMATION accounts(void)
{
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION found;
    if (!QueryInformationJobObject(job, JobObjectBasicAccountingInformation, &found, sizeof found, NULL))
        win32_fail("cannot read the job's accounts");
    return found;
}

static uint64_t cpu_ns(JOBOBJECT_BASIC_ACCOUNTING_INFORMATION all)
{
    return (uint64_t)(all.TotalUserTime.QuadPart + all.TotalKernelTime.QuadPart) * 100;
}

/* Windows has no mark of a daemon, so only what uses a CPU counts as work. */
static void watch_background(os_outcome *outcome)
{
    uint64_t start = os_now_ns(), used_before_ns = cpu_ns(accounts());
    for (int idle_looks = 0; idle_looks < IDLE_LOOKS && !stopping;) {
        if (!accounts().ActiveProcesses)
            return;
        Sleep(SWEEP_PAUSE_MS);
        uint64_t used_ns = cpu_ns(accounts()) - used_before_ns;
        idle_looks = used_ns > outcome->overhang_ns ? 0 : idle_looks + 1;
        outcome->overhang_ns = used_ns;
        if (!idle_looks && os_now_ns() - start > MAX_OVERHANG_NS) {
            outcome->killed_work = true;
            return;
        }
    }
    outcome->overhang_ns = 0;
}

/* The job's figures take in every descendant. Wine keeps none, and the process's own then stand. */
static void read_usage(HANDLE process, os_outcome *outcome)
{
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION all = accounts();
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {0};
    PROCESS_MEMORY_COUNTERS memory = {0};
    FILETIME unused, system = {0}, user = {0};
    QueryInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits, NULL);
    GetProcessMemoryInfo(process, &memory, sizeof memory);
    GetProcessTimes(process, &unused, &unused, &system, &user);
    outcome->user_ns = max((uint64_t)all.TotalUserTime.QuadPart * 100, win32_ns(user));
    outcome->system_ns = max((uint64_t)all.TotalKernelTime.QuadPart * 100, win32_ns(system));
    outcome->peak_bytes = max(limits.PeakProcessMemoryUsed, memory.PeakPagefileUsage);
    outcome->faults = max(all.TotalPageFaultCount, memory.PageFaultCount);
}

os_outcome os_supervise(char *const argv[], uint64_t limit_ns, int finish_seconds)
{
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {
        .BasicLimitInformation.LimitFlags =
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    };
    if (!(job = CreateJobObjectW(NULL, NULL)) ||
        !SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits))
        win32_fail("cannot make a job");
    HANDLE nothing = CreateFileW(L"NUL", GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL,
                                 OPEN_EXISTING, 0, NULL);
    if (nothing == INVALID_HANDLE_VALUE)
        win32_fail("cannot open NUL");
    SetConsoleCtrlHandler(stop_command, TRUE);
    os_start_thread(watch);

    os_outcome outcome = {.waited_ns = -1, .read_bytes = -1, .last_cpu = OS_ANY_CPU};
    uint64_t start;
    HANDLE process = win32_start(argv, nothing, OS_STANDARD_OUTPUT, job, &start, &outcome.start_error);
    if (!process)
        return outcome;
    if (stopping)
        stop_command(0);
    outcome.timed_out = !ends_in_time(process, start, limit_ns, finish_seconds);
    outcome.wall_ns = os_now_ns() - start;
    read_usage(process, &outcome);
    if (!outcome.timed_out)
        watch_background(&outcome);

    /* Killing only begins here, and a process that is not yet gone still holds its files. */
    stop_command(0);
    WaitForSingleObject(process, MAX_SWEEPS * SWEEP_PAUSE_MS);
    for (int sweeps = 0; sweeps < MAX_SWEEPS && accounts().ActiveProcesses; sweeps++)
        Sleep(SWEEP_PAUSE_MS);
    DWORD code;
    if (!GetExitCodeProcess(process, &code))
        win32_fail("cannot read the command's exit code");
    outcome.exit_code = code;
    return outcome;
}
