/* The untimed calls that POSIX leaves to each system, for Linux. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "platform.h"

double os_tick_ns(void)
{
    return 0;
}

void os_pin(int cpu)
{
    if (cpu == OS_ANY_CPU)
        return;
    size_t bytes = CPU_ALLOC_SIZE(cpu + 1);
    cpu_set_t *set = CPU_ALLOC(cpu + 1);
    if (!set)
        fail_with_errno("malloc");
    CPU_ZERO_S(bytes, set);
    CPU_SET_S(cpu, bytes, set);
    if (sched_setaffinity(0, bytes, set))
        fail("cannot run on CPU %d: %s", cpu, strerror(errno));
    CPU_FREE(set);
}

void os_move_to(int cpu)
{
    cpu_set_t allowed[8]; /* 8,192 CPUs, the most that Linux can be built for */
    if (cpu == OS_ANY_CPU || sched_getaffinity(0, sizeof allowed, allowed))
        return;
    os_pin(cpu);
    if (sched_setaffinity(0, sizeof allowed, allowed))
        fail_with_errno("sched_setaffinity");
}

void os_die_with_parent(void)
{
    /* qemu-user and some sandboxes refuse; the process then ends at its next closed pipe. */
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* When one end of a pipe closes, Linux signals the owner of the other end. Our death closes both, in
 * an order that depends on the kernel, so the group owns both. */
void os_take_group_along(pid_t group)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return;
    for (int i = 0; i < 2; i++)
        if (!fcntl(ends[i], F_SETOWN, -group) && !fcntl(ends[i], F_SETSIG, SIGKILL))
            fcntl(ends[i], F_SETFL, O_ASYNC);
}

/* A hole leaves the file's length and offsets alone, so the writer never notices. */
void os_keep_only_end(os_file file, int64_t bytes)
{
    struct stat status;
    if (!fstat(file, &status) && S_ISREG(status.st_mode) && status.st_blocks * 512 > 2 * bytes)
        (void)fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, status.st_size - bytes);
}

static bool adopting;

/* qemu-user and some sandboxes refuse this too. */
bool os_adopt_orphans(void)
{
    return adopting = !prctl(PR_SET_CHILD_SUBREAPER, 1);
}

typedef struct {
    char state;
    int parent;
} task_status;

/* Is all zero for a process or thread that has gone. */
static task_status status_of(pid_t pid, pid_t thread)
{
    char path[PATH_MAX], line[512];
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", pid, thread);
    task_status status = {0};
    FILE *file = fopen(path, "re");
    if (!file)
        return status;
    line[fread(line, 1, sizeof line - 1, file)] = '\0';
    fclose(file);
    /* The file reads "PID (NAME) STATE PARENT ...", where the name may hold any character. */
    const char *rest = strrchr(line, ')');
    return rest && sscanf(rest, ") %c %d", &status.state, &status.parent) == 2 ? status : (task_status){0};
}

static pid_t parent_of(pid_t pid)
{
    return status_of(pid, pid).parent;
}

static bool is_descendant(pid_t pid)
{
    while (pid > 0 && (pid = parent_of(pid)) != getpid())
        continue;
    return pid > 0;
}

int os_kill_strays(void)
{
    /* /proc/self/task/TID/children would be quicker, but it is an option of the kernel's build. */
    DIR *processes = opendir("/proc");
    if (!processes)
        return 0;
    int killed = 0;
    for (struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = atoi(entry->d_name);
        if (adopting ? pid > 0 && parent_of(pid) == getpid() : os_is_in_own_session(pid))
            killed += !kill(pid, SIGKILL);
    }
    closedir(processes);
    return killed;
}

void os_signal_descendants(pid_t group, int number)
{
    DIR *processes = opendir("/proc");
    if (!processes)
        return;
    for (struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = atoi(entry->d_name);
        if (is_descendant(pid) && getpgid(pid) != group)
            kill(pid, number);
    }
    closedir(processes);
}

static bool has_busy_thread(pid_t pid)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    if (!threads)
        return false;
    char state = 0;
    for (struct dirent *entry; state != 'R' && state != 'D' && (entry = readdir(threads));)
        state = status_of(pid, atoi(entry->d_name)).state;
    closedir(threads);
    return state == 'R' || state == 'D';
}

bool os_has_busy_descendant(void)
{
    DIR *processes = opendir("/proc");
    if (!processes)
        return false;
    bool busy = false;
    for (struct dirent *entry; !busy && (entry = readdir(processes));)
        busy = is_descendant(atoi(entry->d_name)) && has_busy_thread(atoi(entry->d_name));
    closedir(processes);
    return busy;
}

void *os_small_pages(size_t bytes)
{
    void *memory = os_map(bytes);
    /* This call fails only on a kernel that has no huge pages to avoid. */
    (void)madvise(memory, bytes, MADV_NOHUGEPAGE);
    return memory;
}
