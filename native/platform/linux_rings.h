/* A perf event with a ring buffer on each CPU, whose records are read in the order of time. */
#ifndef PATCHCOST_LINUX_RINGS_H
#define PATCHCOST_LINUX_RINGS_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct rings {
    struct ring {
        int file;
        struct perf_event_mmap_page *page;
    } *each;
    size_t count;
};

struct record {
    uint64_t time;
    bool is_call;
    struct perf_event_header *content;
};

/* Opens the event on every CPU or on none. `of_command` limits it to the next program we start. */
bool open_rings(struct rings *rings, struct perf_event_attr event, bool of_command);
void close_rings(struct rings *rings);
/* Empties the rings into a queue, from which `take_in_order` takes what is older than a time. */
void collect(const struct rings *rings, bool of_calls);
void take_in_order(uint64_t until_ns, void (*take)(const struct record *));

#endif
