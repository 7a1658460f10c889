/* The untimed calls that POSIX leaves to each system, for macOS. The end lists their sources. */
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

/* These are all the functions outside standard C that the macOS core imports, with what it relies
 * on. They were checked against Apple's sources xnu-11417.101.15, Libc-1725.0.11 and
 * libpthread-539. A test checks that the built cores import no others. When this source is tested
 * on Linux, tests/core/apple.h stands in for the calls that only Apple has.
 *
 * `clock_gettime`, `mach_timebase_info`
 *     CLOCK_UPTIME_RAW is the kernel's Mach clock, in nanoseconds. CLOCK_MONOTONIC has only
 *     microseconds. Source: Libc clock_gettime.c; xnu mach_timebase_info.c.
 *
 * `getppid`, `getpid`
 *     Only getpid has special handling in the library, so getppid always enters the kernel. Source:
 *     xnu kern_prot.c, libsyscall/custom.
 *
 * `fcntl` with `F_NOCACHE`
 *     It stops read-ahead, but reads still use cached pages. Writes of 16 KiB or more bypass the
 *     cache. Source: xnu fcntl(2), vfs_vnops.c, vfs_cluster.c.
 *
 * `fcntl` with `F_FULLFSYNC`
 *     Only this call flushes the drive. The errors ENOTSUP, ENOTTY and EINVAL mean that the drive
 *     cannot be flushed. Source: xnu fcntl(2), fsync(2), kern_descrip.c.
 *
 * `msync`
 *     MS_INVALIDATE drops a mapped file's cached pages, and needs no privilege. Source: xnu
 *     msync(2), kern_mman.c, vm_map.c.
 *
 * `sync_volume_np`
 *     It can wait for the flush to finish. Its return value is the error code. Source: Libc
 *     sync_volume_np.c; xnu vfs_syscalls.c.
 *
 * `proc_pid_rusage`
 *     It counts the bytes that a process requests from a device. Source: xnu libproc.c, bsd_kern.c,
 *     spec_vnops.c.
 *
 * `proc_listallpids`, `getsid`
 *     proc_listallpids takes a buffer size in bytes and returns a count of processes. getsid works
 *     for any process. Source: xnu libproc.c, kern_prot.c.
 *
 * `getrusage`, `wait4`, `waitpid`
 *     Peak memory is in bytes. The usage figures include the children that were waited for. Source:
 *     xnu getrusage(2), wait(2), kern_exit.c.
 *
 * `waitid`
 *     WNOWAIT leaves the child to be reaped later. A stopped child may be reported even if that was
 *     not requested. Source: xnu kern_exit.c.
 *
 * `posix_spawn`, `posix_spawnp`, `posix_spawnattr_init`, `posix_spawnattr_setflags`,
 * `posix_spawn_file_actions_init`, `posix_spawn_file_actions_adddup2`,
 * `posix_spawn_file_actions_addopen`, `posix_spawn_file_actions_destroy`
 *     Their return value is the error code. POSIX_SPAWN_SETPGROUP makes a new process group.
 *     Source: xnu's manual; Libc posix_spawn.c.
 *
 * `fork`, `execv`, `_exit`, `kill`, `sigaction`, `sigprocmask`
 *     As POSIX. A negative id names a process group. Source: xnu's and Libc's manuals.
 *
 * `pipe`, `poll`
 *     A pipe holds 512 bytes at least. poll works on a pipe, but not on a device. Source: xnu
 *     poll(2), sys_pipe.c.
 *
 * `socket`, `bind`, `listen`, `getsockname`, `connect`, `accept`, `setsockopt`
 *     As POSIX, with TCP_NODELAY. Source: xnu's manual, tcp(4).
 *
 * `open`, `close`, `read`, `write`, `pread`, `pwrite`, `lseek`, `ftruncate`, `stat`, `fstat`,
 * `rename`, `unlink`, `mkdir`, `rmdir`, `chdir`
 *     As POSIX, with O_CLOEXEC and O_NOFOLLOW. Source: xnu's manual.
 *
 * `mmap`, `munmap`, `sysconf`
 *     As POSIX, with MAP_ANON. The core asks for the page size instead of assuming it. Source:
 *     xnu's manual; Libc sysconf.c.
 *
 * `getrlimit`, `setrlimit`
 *     macOS may refuse to raise the limit on open files. The core then reports the limit. Source:
 *     xnu getrlimit(2).
 *
 * `mkstemp`, `mkdtemp`, `opendir`, `readdir`, `closedir`, `realpath`, `setenv`, `environ`,
 * `nanosleep`
 *     As POSIX. Source: Libc's manual.
 *
 * `pthread_create`, `pthread_join`
 *     Their return value is the error code. Source: libpthread's manual.
 *
 * `pthread_kill`, `pthread_self`
 *     The signal goes to that one thread. Source: libpthread pthread.c, of other releases.
 *
 * `getpgid`
 *     It works for any process. Source: xnu kern_prot.c, of other releases.
 */
