/* The untimed calls that POSIX leaves to each system, for macOS. docs/cores.md has their sources. */
#include <libproc.h>
#include <mach/mach_time.h>

#include "storage.h"

enum { MAX_PROCESSES = 100000 };

/* A tick is 125/3 ns on Apple silicon. */
double os_tick_ns(void)
{
    mach_timebase_info_data_t tick;
    if (mach_timebase_info(&tick))
        fail("cannot read the step of the clock");
    return (double)tick.numer / tick.denom;
}

void os_pin(int cpu)
{
    (void)cpu;
}

void os_move_to(int cpu)
{
    (void)cpu;
}

/* Watching the parent would take a second thread, which changes what fork and a signal cost. A
 * round is short, and its partners end at their next closed pipe. */
void os_die_with_parent(void)
{
}

/* macOS has no such signal. The engine kills what a dead core leaves in its session. */
void os_take_group_along(pid_t group)
{
    (void)group;
}

void os_keep_only_end(os_file file, int64_t bytes)
{
    (void)file, (void)bytes;
}

/* Orphans always go to launchd. */
bool os_adopt_orphans(void)
{
    return false;
}

int os_kill_strays(void)
{
    static pid_t all[MAX_PROCESSES];
    int killed = 0;
    for (int i = proc_listallpids(all, sizeof all); i-- > 0;)
        if (os_is_in_own_session(all[i]))
            killed += !kill(all[i], SIGKILL);
    return killed;
}

void os_signal_descendants(pid_t group, int number)
{
    static pid_t all[MAX_PROCESSES];
    for (int i = proc_listallpids(all, sizeof all); i-- > 0;)
        if (os_is_in_own_session(all[i]) && getpgid(all[i]) != group)
            kill(all[i], number);
}

bool os_has_busy_descendant(void)
{
    return false;
}

/* macOS gives large pages only to a process that asks for them. */
void *os_small_pages(size_t bytes)
{
    return os_map(bytes);
}

/* ru_inblock counts operations here, of any size. */
uint64_t os_device_bytes(const struct rusage *used)
{
    (void)used;
    struct rusage_info_v2 found;
    if (proc_pid_rusage(getpid(), RUSAGE_INFO_V2, (rusage_info_t *)&found))
        fail_with_errno("proc_pid_rusage");
    return found.ri_diskio_bytesread;
}

/* Unlike O_DIRECT, F_NOCACHE still reads what is already cached, so os_evict() must come first. */
os_file os_open_direct(const char *path, int flags)
{
    int file = open(path, flags, 0600);
    if (file >= 0 && fcntl(file, F_NOCACHE, 1) == -1)
        unavailable("the file system refuses direct I/O");
    return file;
}

/* os_used() tells whether the data left the cache. */
void os_evict(const char *path)
{
    os_file file = os_open(path, OS_READ);
    size_t bytes = (size_t)os_file_bytes(file);
    void *view = bytes ? mmap(NULL, bytes, PROT_READ, MAP_SHARED, file, 0) : MAP_FAILED;
    if (view != MAP_FAILED) {
        (void)msync(view, bytes, MS_SYNC | MS_INVALIDATE);
        os_unmap(view, bytes);
    }
    os_close_data(file);
}

void os_sync_tree(const char *folder)
{
    if ((errno = sync_volume_np(folder, SYNC_VOLUME_FULLSYNC | SYNC_VOLUME_WAIT)))
        fail_with_errno("sync_volume_np");
}
