/* Everything that the core asks of the operating system. No other header names a system call.
 *
 * Functions here either succeed or end the process through fail(). The calls that timed loops make
 * are inline, in the platform's own header: a return that follows a system call is mispredicted
 * under some mitigations, so a wrapper function would add to the very cost being measured.
 */
#ifndef PATCHCOST_PLATFORM_H
#define PATCHCOST_PLATFORM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "../report.h"
#include "cpu.h"
#ifdef _WIN32
#include "win32.h"
#else
#include "posix.h"
#endif

enum { OS_ANY_CPU = -1 };

typedef struct {
    os_file read, write;
} os_pipe;

/* How a supervised command ended, and what it and the children that it waited for used. */
typedef struct {
    const char *start_error; /* why it could not be started, or NULL */
    int64_t exit_code;
    int signal;
    bool timed_out;
    uint64_t wall_ns, user_ns, system_ns, peak_bytes;
    uint64_t sleeps, preemptions, faults; /* the first two are the kinds of context switch */
    int64_t waited_ns;                    /* in the run queue, by its first thread; -1 if unknown */
    int64_t read_bytes;                   /* from storage, and not from a cache; -1 if unknown */
    int last_cpu;
    uint64_t overhang_ns; /* how long what it left in the background went on, as far as we watched */
    bool killed_work;     /* whether that was still going on when we killed it */
} os_outcome;

void os_start(const char *argv0);
uint64_t os_now_ns(void);
void os_pause(uint64_t ns);
/* Returns the step of that clock, or 0 if it is too fine to matter. */
double os_tick_ns(void);
/* Keeps this process on that CPU. It does nothing without OS_CAN_PIN. */
void os_pin(int cpu);
/* Goes to that CPU now, and stays free to use all that it could before. */
void os_move_to(int cpu);
const char *os_own_path(void);
long os_own_id(void);
void os_change_folder(const char *path);
/* Works like fopen, for a path in the encoding of our arguments. */
FILE *os_open_stream(const char *path, const char *mode);

os_pipe os_make_pipe(void);
void os_close(os_file file);
/* Makes a file in the current folder that is gone as soon as it is closed or the process dies. */
os_file os_scratch_file(void);
void os_loopback_pair(os_file *client, os_file *server);

/* Starts a program that reads `input` and writes `output`. */
os_process os_spawn(char *const argv[], os_file input, os_file output);
/* Waits for the process, and returns whether it exited with 0. */
bool os_wait(os_process process);
/* Ends this process when the one that started it dies, where the platform can. */
void os_die_with_parent(void);

/* Runs a command to its end. It and all its descendants are killed at the time limit (0: none), when
 * it ends, and when our standard input closes: that is how the death of the engine gets here.
 * In that last case POSIX first gives it `finish_seconds` to end by itself, and then asks it to. */
os_outcome os_supervise(char *const argv[], uint64_t limit_ns, int finish_seconds);

/* Allocates memory in small pages, whatever the system's policy on huge ones. */
void *os_small_pages(size_t bytes);
size_t os_page_bytes(void);

#endif
