/* The types and the timed calls of POSIX systems. Include platform.h, not this. */
#ifndef PATCHCOST_POSIX_H
#define PATCHCOST_POSIX_H

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/types.h>
#include <sys/wait.h>
#include <unistd.h>

typedef int os_file;
typedef pid_t os_process;
typedef pthread_t os_thread;

#define OS_STANDARD_INPUT 0
#define OS_STANDARD_OUTPUT 1
#define OS_SHELL "/bin/sh"
#define OS_MAIN main
#define OS_HAS_FORK 1 /* and exec */
#define OS_HAS_SIGNALS 1

#ifdef OS_DARWIN
#include "darwin.h"
#else
#include "linux.h"
#endif

void os_replace_process(char *const argv[]);
/* This is for the programs that we start: the locale changes how fast sort and grep are. */
void os_use_plain_locale(void);
/* Allocates memory that a copy of this process goes on sharing. */
void *os_shared_memory(size_t bytes);

/* Has the system kill this process group if we die, even by SIGKILL, where the platform can. */
void os_take_group_along(pid_t group);
/* Frees the disk space of all but the last bytes of an open file, where the platform can. */
void os_keep_only_end(os_file file, int64_t bytes);
/* Lets the supervisor find what left the process group. Returns whether orphans are adopted. */
bool os_adopt_orphans(void);
/* Kills our children, or without adoption all that os_is_in_own_session(). Returns how many. */
int os_kill_strays(void);
/* Signals the descendants that have left the process group. */
void os_signal_descendants(pid_t group, int number);
/* Whether a thread of any descendant runs or waits for a disk, where the platform can tell. */
bool os_has_busy_descendant(void);

/* A session has the id of its leader, so this holds only in one that we lead. */
static inline bool os_is_in_own_session(pid_t process)
{
    return process > 0 && process != getpid() && getsid(process) == getpid();
}

/* No C library caches the parent's id, as some do the process's own. */
static inline void os_null_call(void)
{
    (void)getppid();
}

/* Reads all of `bytes`. False at the end of the input. */
static inline bool os_read(os_file file, void *buffer, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t count = read(file, (char *)buffer + done, bytes - done);
        if (count == 0)
            return false;
        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR)
            fail_with_errno("read");
    }
    return true;
}

static inline void os_write(os_file file, const void *buffer, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t count = write(file, (const char *)buffer + done, bytes - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            fail_with_errno("write");
    }
}

static inline void os_seek(os_file file, uint64_t offset)
{
    if (lseek(file, (off_t)offset, SEEK_SET) < 0)
        fail_with_errno("lseek");
}

/* Runs `body` in a copy of this process. */
static inline os_process os_fork(void (*body)(void))
{
    pid_t child = fork();
    if (child < 0)
        fail_with_errno("fork");
    if (child == 0) {
        body();
        _exit(0);
    }
    return child;
}

static inline os_thread os_start_thread(void *(*body)(void *))
{
    pthread_t thread;
    if ((errno = pthread_create(&thread, NULL, body, NULL)))
        fail_with_errno("pthread_create");
    return thread;
}

static inline void os_join_thread(os_thread thread)
{
    if ((errno = pthread_join(thread, NULL)))
        fail_with_errno("pthread_join");
}

static inline void *os_map(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (memory == MAP_FAILED)
        fail_with_errno("mmap");
    return memory;
}

static inline void os_unmap(void *memory, size_t bytes)
{
    if (munmap(memory, bytes))
        fail_with_errno("munmap");
}

/* Installs the handler for os_send_signal(), and returns this process. */
os_process os_catch_signal(void (*handler)(int));

static inline void os_send_signal(os_process process)
{
    if (kill(process, SIGUSR1))
        fail_with_errno("kill");
}

#endif
