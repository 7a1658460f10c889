/* Finding where a command's and a server's CPU time goes. ../observe.h lists the options.
 *
 * A profile takes the best source that the system allows, and never fails the command.
 */
#ifndef PATCHCOST_PROFILE_H
#define PATCHCOST_PROFILE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool has_command; /* the next program that we start */
    /* Whether the work must not be slowed. Samples are then rare, and cost a switch nothing. */
    bool gentle;
    /* Whether to count system calls throughout, which is slow, and not in short bursts or never. */
    bool counts_all_calls;
    const char *symbols_cache; /* a file that saves the next profile from reading the kernel's */
} os_profiling;

void os_profile_begin(os_profiling profiling);
/* Stops, and reports a line `profile` and the lines that belong to it (core/protocol.py). */
void os_profile_end(void);

#endif
