#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "linux_profile.h"
#include "platform.h"

#if __has_include(<linux/perf_event.h>)
#include "linux_rings.h"

enum { RING_BYTES = 512 * 1024 }; /* what the kernel lets any user lock for each CPU by default */

static struct record *pending;
static size_t pending_count, pending_room;

void close_rings(struct rings *rings)
{
    for (size_t i = 0; i < rings->count; i++) {
        munmap(rings->each[i].page, os_page_bytes() + RING_BYTES);
        close(rings->each[i].file);
    }
    free(rings->each);
    *rings = (struct rings){0};
}

bool open_rings(struct rings *rings, struct perf_event_attr event, bool of_command)
{
    event.size = sizeof event;
    event.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    event.sample_id_all = event.use_clockid = 1;
    event.clockid = CLOCK_MONOTONIC;
    event.inherit = event.disabled = event.enable_on_exec = of_command;
    /* In some C libraries, sysconf counts only the CPUs that we may use ourselves. */
    for (int cpu = 0;; cpu++) {
        char path[64];
        snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d", cpu);
        if (cpu >= sysconf(_SC_NPROCESSORS_CONF) && access(path, F_OK))
            return rings->count;
        int file = (int)syscall(SYS_perf_event_open, &event, of_command ? 0 : -1, cpu, -1,
                                PERF_FLAG_FD_CLOEXEC);
        if (file < 0 && errno == ENODEV) /* That CPU is offline. */
            continue;
        void *page = file < 0 ? MAP_FAILED
                              : mmap(NULL, os_page_bytes() + RING_BYTES, PROT_READ | PROT_WRITE,
                                     MAP_SHARED, file, 0);
        if (page == MAP_FAILED) {
            if (file >= 0)
                close(file);
            close_rings(rings);
            return false;
        }
        if (!(rings->each = realloc(rings->each, (rings->count + 1) * sizeof *rings->each)))
            fail_with_errno("malloc");
        rings->each[rings->count++] = (struct ring){file, page};
    }
}

static void copy_out(const struct ring *ring, uint64_t at, void *into, size_t bytes)
{
    const char *data = (const char *)ring->page + os_page_bytes();
    size_t start = at % RING_BYTES, first = bytes < RING_BYTES - start ? bytes : RING_BYTES - start;
    memcpy(into, data + start, first);
    memcpy((char *)into + first, data, bytes - first);
}

void collect(const struct rings *rings, bool of_calls)
{
    for (const struct ring *ring = rings->each; ring < rings->each + rings->count; ring++) {
        uint64_t at = ring->page->data_tail;
        uint64_t end = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
        for (struct perf_event_header header; at < end; at += header.size) {
            copy_out(ring, at, &header, sizeof header);
            uint64_t *words = zeroed(header.size);
            copy_out(ring, at, words, header.size);
            if (pending_count == pending_room &&
                !(pending = realloc(pending, (pending_room += 4096) * sizeof *pending)))
                fail_with_errno("malloc");
            /* The time is a sample's fourth word, and the last of any other record. */
            size_t time_at = header.type == PERF_RECORD_SAMPLE ? 3 : header.size / 8u - 1;
            pending[pending_count++] = (struct record){words[time_at], of_calls, (void *)words};
        }
        __atomic_store_n(&ring->page->data_tail, end, __ATOMIC_RELEASE);
    }
}

static int by_time(const void *a, const void *b)
{
    uint64_t first = ((const struct record *)a)->time, second = ((const struct record *)b)->time;
    return (first > second) - (first < second);
}

void take_in_order(uint64_t until_ns, void (*take)(const struct record *))
{
    if (!pending_count)
        return;
    qsort(pending, pending_count, sizeof *pending, by_time);
    size_t done = 0;
    for (; done < pending_count && pending[done].time < until_ns; done++) {
        take(&pending[done]);
        free(pending[done].content);
    }
    memmove(pending, pending + done, (pending_count -= done) * sizeof *pending);
}
#endif
