/* What the files of Linux's profiler share. linux_profile.c takes the samples, linux_members.c
 * knows whose they are, linux_tally.c counts them, and linux_mappings.c, linux_symbols.c and
 * linux_calls.c give them names. */
#ifndef PATCHCOST_LINUX_PROFILE_H
#define PATCHCOST_LINUX_PROFILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum group { NOBODY, COMMAND, SERVER, GROUPS };

struct binary {
    char *path;
    uint64_t inode;
    int file; /* -1 if it cannot be read */
};

/* A list that only grows at its head, so that a child can share its parent's. */
struct mapping {
    uint64_t start, end, offset;
    struct binary *binary;
    const struct mapping *older;
};

struct usage {
    int64_t user_ticks, system_ticks, faults, switches, reads, writes;
};

struct process {
    int pid, parent;
    enum group group;
    const struct mapping *mappings;
    bool has_mappings, was_there, is_there;
    struct usage first;
};

void *zeroed(size_t bytes);

/* Notes what the server has used so far. Returns whether the options name a server. */
bool members_begin(void);
void members_report_server(void);
struct process *member(int pid);
void member_forked(int pid, int parent);
void member_executed(int pid);
void member_mapped(struct process *process, struct mapping mapping, uint64_t inode, const char *path);
const struct mapping *member_mapping(struct process *process, uint64_t address);

/* Returns false if the kernel hides its addresses. */
bool kernel_symbols_load(const char *cache);
/* Returns "?" for code with no name. The same function always gives the same pointer. */
const char *kernel_symbol(uint64_t address);

struct place {
    uint64_t offset; /* in the file */
    const char *function;
    bool follows_call; /* it is the instruction after a system call */
};
/* Fills in places, which are sorted by offset, and writes a digest of the binary's code. */
void binary_describe(const struct binary *binary, struct place *places, size_t count, char digest[17]);

const char *call_name(long number); /* NULL if unknown */
uint64_t call_tracepoint(void);     /* 0 if it cannot be read */

/* The samples so far. A stack has the kernel's addresses, the innermost first. */
void tally_kernel(enum group group, const uint64_t *stack, size_t depth);
void tally_user(enum group group, const struct mapping *mapping, uint64_t address);
void tally_call(enum group group, long number, uint64_t count);
void tally_report(void);

#endif
