/* The names of the system calls that programs make often. */
#include <sys/syscall.h>

#include "linux_profile.h"

#define CALL(name) [SYS_##name] = #name

static const char *const NAMES[] = {
#if defined __x86_64__ || defined __aarch64__
    CALL(read), CALL(write), CALL(close), CALL(fstat), CALL(lseek), CALL(mmap), CALL(mprotect),
    CALL(munmap), CALL(brk), CALL(rt_sigaction), CALL(rt_sigprocmask), CALL(rt_sigreturn),
    CALL(ioctl), CALL(pread64), CALL(pwrite64), CALL(readv), CALL(writev), CALL(sched_yield),
    CALL(mremap), CALL(msync), CALL(madvise), CALL(dup), CALL(dup3), CALL(nanosleep),
    CALL(setitimer), CALL(getpid), CALL(sendfile), CALL(socket), CALL(connect), CALL(accept),
    CALL(accept4), CALL(sendto), CALL(recvfrom), CALL(sendmsg), CALL(recvmsg), CALL(sendmmsg),
    CALL(recvmmsg), CALL(shutdown), CALL(bind), CALL(listen), CALL(getsockname), CALL(getpeername),
    CALL(socketpair), CALL(setsockopt), CALL(getsockopt), CALL(clone), CALL(execve), CALL(exit),
    CALL(exit_group), CALL(wait4), CALL(waitid), CALL(kill), CALL(tgkill), CALL(uname), CALL(semop),
    CALL(semtimedop), CALL(fcntl), CALL(flock), CALL(fsync), CALL(fdatasync), CALL(ftruncate),
    CALL(fallocate), CALL(fadvise64), CALL(getcwd), CALL(chdir), CALL(fchdir), CALL(fchmod),
    CALL(fchown), CALL(umask), CALL(gettimeofday), CALL(getrusage), CALL(sysinfo), CALL(times),
    CALL(getuid), CALL(getgid), CALL(geteuid), CALL(getegid), CALL(getppid), CALL(gettid),
    CALL(setsid), CALL(statfs), CALL(fstatfs), CALL(prctl), CALL(futex), CALL(sched_getaffinity),
    CALL(getdents64), CALL(set_tid_address), CALL(set_robust_list), CALL(clock_gettime),
    CALL(clock_nanosleep), CALL(epoll_ctl), CALL(epoll_pwait), CALL(epoll_create1), CALL(openat),
    CALL(mkdirat), CALL(newfstatat), CALL(unlinkat), CALL(linkat), CALL(readlinkat),
    CALL(faccessat), CALL(fchmodat), CALL(utimensat), CALL(pselect6), CALL(ppoll), CALL(splice),
    CALL(timerfd_settime), CALL(eventfd2), CALL(pipe2), CALL(preadv), CALL(pwritev),
    CALL(prlimit64), CALL(getrandom), CALL(getxattr), CALL(lgetxattr), CALL(fgetxattr),
    CALL(io_submit), CALL(io_getevents),
#endif
#ifdef __x86_64__
    CALL(open), CALL(stat), CALL(lstat), CALL(poll), CALL(access), CALL(pipe), CALL(select),
    CALL(dup2), CALL(fork), CALL(vfork), CALL(rename), CALL(mkdir), CALL(rmdir), CALL(unlink),
    CALL(readlink), CALL(epoll_wait), CALL(arch_prctl), CALL(sync_file_range), CALL(time),
    [326] = "copy_file_range", [332] = "statx", [334] = "rseq",
#elif defined __aarch64__
    [285] = "copy_file_range", [291] = "statx", [293] = "rseq",
#endif
    /* Old headers lack these, and their numbers are the same on every kind of CPU. */
    [426] = "io_uring_enter", [435] = "clone3", [436] = "close_range", [437] = "openat2",
    [439] = "faccessat2", [441] = "epoll_pwait2",
};

const char *call_name(long number)
{
    return number >= 0 && (size_t)number < sizeof NAMES / sizeof *NAMES ? NAMES[number] : NULL;
}
