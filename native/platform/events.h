/* Counting what a command and a server ask of the kernel. Where the system refuses,
 * these say so through unavailable(), before the command has started. */
#ifndef PATCHCOST_EVENTS_H
#define PATCHCOST_EVENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* These processes and threads are watched, with all that they go on to start. */
typedef struct {
    bool command; /* the next program that we start */
    const int *threads;
    size_t thread_count;
} os_watched;

enum { OS_CALLS, OS_EXECS, OS_PROCESSES, OS_THREADS, OS_THREADS_SWITCHES, OS_EVENT_KINDS };

/* The kernel counts, at a small cost to each event. OS_THREADS_SWITCHES leaves the command out. */
void os_count_events(os_watched watched);
void os_read_events(uint64_t counts[OS_EVENT_KINDS]);
/* The command's CPU time while it was counted. The kernel stops counting a set-id program. */
uint64_t os_counted_ns(void);

/* Counts the reads and writes of this process and those that it has waited for, as any user. */
uint64_t os_reads_and_writes(void);

/* Runs a command as a debugger would, which needs no privileges but slows it greatly. After
 * `limit_ns` it runs on at full speed, uncounted, and `whole` is false. Returns its exit code. */
int os_trace(char *const argv[], uint64_t limit_ns, uint64_t counts[OS_EVENT_KINDS], bool *whole);

#endif
