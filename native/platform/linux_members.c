/* Knows which processes belong to the command and to the server, and what a server has used.
 * It only reads /proc: no process is ever stopped, traced or signalled. */
#include <dirent.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "../options.h"
#include "linux_profile.h"
#include "platform.h"

enum { NAME_LENGTH = 15 }; /* The kernel cuts a program's name there. */

static void *processes;
static const char *head, *unit, *cgroup;
static struct usage used;
static size_t servers_at_first;

void *zeroed(size_t bytes)
{
    void *memory = calloc(bytes ? bytes : 1, 1);
    if (!memory)
        fail_with_errno("malloc");
    return memory;
}

/* Returns the opening of /proc/PID/NAME, which is good until the next call. */
static char *read_proc(int pid, const char *name)
{
    static char text[16384];
    char path[320];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, sizeof text - 1);
    if (file >= 0)
        close(file);
    text[length > 0 ? length : 0] = 0;
    return text;
}

/* Returns what follows a label such as "\nSeccomp:" on its line, and cuts the text there. */
static const char *field(char *text, const char *label)
{
    char *value = strstr(text, label);
    if (!value)
        return "";
    value += strlen(label);
    value += strspn(value, " \t");
    value[strcspn(value, "\n")] = 0;
    return value;
}

/* The figures include the children that the process has waited for: proc_pid_stat(5). */
static bool read_stat(int pid, int *parent, struct usage *usage)
{
    const char *tail = strrchr(read_proc(pid, "stat"), ')');
    long long n[8];
    char state;
    if (!tail || sscanf(tail + 1, " %c %d %*s %*s %*s %*s %*s %lld %lld %lld %lld %lld %lld %lld %lld",
                        &state, parent, n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7) != 10)
        return false;
    *usage = (struct usage){n[4] + n[6], n[5] + n[7], n[0] + n[1] + n[2] + n[3], 0, 0, 0};
    /* A process whose first thread has ended looks like a zombie, but still has other threads. */
    return state != 'Z' || atoi(field(read_proc(pid, "status"), "\nThreads:")) > 1;
}

static int64_t count_switches(int pid)
{
    char path[300];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    int64_t total = 0;
    for (struct dirent *thread; threads && (thread = readdir(threads));) {
        if (!atoi(thread->d_name))
            continue;
        snprintf(path, sizeof path, "task/%s/status", thread->d_name);
        char *status = read_proc(pid, path);
        total += atoll(field(status, "\nnonvoluntary_ctxt_switches:"));
        total += atoll(field(status, "\nvoluntary_ctxt_switches:"));
    }
    if (threads)
        closedir(threads);
    return total;
}

/* The instances of a template count as the unit's: Debian's postgresql.service has no process. */
static bool is_in_unit(const char *path)
{
    size_t length = strlen(unit);
    for (const char *at = path; (at = strchr(at, '/')); ) {
        if (strncmp(++at, unit, length))
            continue;
        const char *rest = at + length;
        if (!strncmp(rest, ".service", 8))
            rest += 8;
        else if (!strchr(unit, '.') && *rest != '@')
            continue;
        if (!*rest || *rest == '/' || *rest == '@')
            return true;
    }
    return false;
}

static bool is_in_cgroup(const char *path)
{
    size_t length = strlen(cgroup);
    return length == 1 || (!strncmp(path, cgroup, length) && (!path[length] || path[length] == '/'));
}

static bool is_named(int pid)
{
    if (head && !head[strspn(head, "0123456789")])
        return pid == atoi(head);
    if (head)
        return !strncmp(field(read_proc(pid, "comm"), ""), head, NAME_LENGTH);
    if (!unit && !cgroup)
        return false;
    char *rest;
    for (char *line = strtok_r(read_proc(pid, "cgroup"), "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest)) {
        const char *path = strchr(line, '/');
        if (path && (unit ? is_in_unit(path) : is_in_cgroup(path)))
            return true;
    }
    return false;
}

static int by_pid(const void *a, const void *b)
{
    return ((const struct process *)a)->pid - ((const struct process *)b)->pid;
}

static struct process *known(int pid, bool *is_new)
{
    void *node = tfind(&(struct process){.pid = pid}, &processes, by_pid);
    if (!(*is_new = !node))
        return *(struct process **)node;
    struct process *process = zeroed(sizeof *process);
    process->pid = pid;
    tsearch(process, &processes, by_pid);
    return process;
}

struct process *member(int pid)
{
    bool is_new;
    struct process *process = known(pid, &is_new);
    if (!is_new || pid <= 0 || pid == getpid())
        return process;
    read_stat(pid, &process->parent, &(struct usage){0});
    if (is_named(pid) || (head && member(process->parent)->group == SERVER))
        process->group = SERVER;
    return process;
}

void member_forked(int pid, int parent_pid)
{
    if (pid == parent_pid || pid <= 0) /* It is a thread, or in another namespace. */
        return;
    struct process *parent = member(parent_pid), *child = known(pid, &(bool){0});
    if (child->was_there) /* It began just before the first look, which found it. */
        return;
    if (parent->group == SERVER)
        member_mapping(parent, 0);
    child->parent = parent_pid;
    child->group = parent_pid == getpid() ? COMMAND : parent->group;
    child->mappings = parent->mappings;
    child->has_mappings = true;
}

/* A service manager moves a new process into its group between the fork and the exec. */
void member_executed(int pid)
{
    struct process *process = member(pid);
    process->mappings = NULL;
    process->has_mappings = true;
    if (!process->group && pid > 0 && is_named(pid))
        process->group = SERVER;
}

static size_t each_server_process(void (*visit)(struct process *, struct usage))
{
    size_t count = 0;
    DIR *all = opendir("/proc");
    for (struct dirent *entry; all && (entry = readdir(all));) {
        struct process *process = member(atoi(entry->d_name));
        struct usage usage;
        if (process->group == SERVER && read_stat(process->pid, &process->parent, &usage)) {
            usage.switches = count_switches(process->pid);
            char *io = read_proc(process->pid, "io"); /* Only its owner may read this. */
            usage.writes = atoll(field(io, "\nsyscw:"));
            usage.reads = atoll(field(io, "\nsyscr:"));
            visit(process, usage);
            count++;
        }
    }
    if (all)
        closedir(all);
    return count;
}

static void note_first(struct process *process, struct usage usage)
{
    process->first = usage;
    process->was_there = true;
}

bool members_begin(void)
{
    head = option_text("pid", NULL);
    unit = option_text("unit", NULL);
    cgroup = option_text("cgroup", NULL);
    if (head || unit || cgroup)
        servers_at_first = each_server_process(note_first);
    return head || unit || cgroup;
}

static int busiest;

static void add_last(struct process *process, struct usage last)
{
    static int64_t most_ticks = -1;
    struct usage first = process->first;
    int64_t ticks = last.user_ticks + last.system_ticks - first.user_ticks - first.system_ticks;
    if (ticks > most_ticks)
        most_ticks = ticks, busiest = process->pid;
    process->is_there = true;
    used.user_ticks += last.user_ticks - first.user_ticks;
    used.system_ticks += last.system_ticks - first.system_ticks;
    used.faults += last.faults - first.faults;
    used.reads += last.reads - first.reads;
    used.writes += last.writes - first.writes;
    /* A thread that ends takes its count of switches with it. */
    used.switches += last.switches > first.switches ? last.switches - first.switches : 0;
}

/* A parent that has waited for a process now has all of its figures, the early ones too. */
static void take_off_ended(const void *node, VISIT order, int depth)
{
    const struct process *process = *(struct process *const *)node;
    (void)depth;
    if ((order != postorder && order != leaf) || !process->was_there || process->is_there)
        return;
    void *parent = tfind(&(struct process){.pid = process->parent}, &processes, by_pid);
    if (parent && (*(struct process **)parent)->is_there) {
        used.user_ticks -= process->first.user_ticks;
        used.system_ticks -= process->first.system_ticks;
        used.faults -= process->first.faults;
        used.reads -= process->first.reads;
        used.writes -= process->first.writes;
    }
}

static void report_amount(const char *key, double amount)
{
    report_number(key, amount > 0 ? amount : 0);
}

void members_report_server(void)
{
    size_t count = each_server_process(add_last);
    twalk(processes, take_off_ended);
    double tick_ns = 1e9 / (double)sysconf(_SC_CLK_TCK);
    report_begin("usage");
    report_text("group", "server");
    report_amount("user_ns", (double)used.user_ticks * tick_ns);
    report_amount("system_ns", (double)used.system_ticks * tick_ns);
    report_amount("faults", (double)used.faults);
    report_amount("switches", (double)used.switches);
    report_amount("reads", (double)used.reads);
    report_amount("writes", (double)used.writes);
    report_amount("processes_at_first", (double)servers_at_first);
    report_amount("processes", (double)count);
    report_text("head", field(read_proc(head ? atoi(head) : 0, "comm"), ""));
    report_text("program", field(read_proc(busiest, "comm"), ""));
    report_text("seccomp_filters", field(read_proc(busiest, "status"), "\nSeccomp_filters:"));
    report_text("store_bypass", field(read_proc(busiest, "status"), "\nSpeculation_Store_Bypass:"));
    report_text("indirect_branch", field(read_proc(busiest, "status"), "\nSpeculationIndirectBranch:"));
    report_end();
}
