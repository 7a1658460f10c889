/* Counts equal samples, and reports them by name. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "linux_profile.h"
#include "platform.h"

enum { MOST_FRAMES = 24, FRAME_BYTES = 57 };
enum kind { KERNEL, USER, CALL };

static const char *const GROUP_NAMES[] = {[COMMAND] = "command", [SERVER] = "server"};

/* A key is a kind, a group, and then the names of a stack, a binary and an offset, or a number. */
struct tally {
    uint64_t count;
    size_t length;
    uint64_t key[];
};

static void *tree;
static struct tally **entries;
static size_t entry_count, listed;

static int by_key(const void *a, const void *b)
{
    const struct tally *first = a, *second = b;
    for (size_t i = 0; i < first->length && i < second->length; i++)
        if (first->key[i] != second->key[i])
            return first->key[i] < second->key[i] ? -1 : 1;
    return (int)first->length - (int)second->length;
}

static void add(const uint64_t *key, size_t length, uint64_t count)
{
    struct tally *fresh = zeroed(sizeof *fresh + length * sizeof *key);
    fresh->length = length;
    memcpy(fresh->key, key, length * sizeof *key);
    struct tally **node = tsearch(fresh, &tree, by_key);
    if (!node)
        fail_with_errno("malloc");
    (*node)->count += count;
    if (*node == fresh)
        entry_count++;
    else
        free(fresh);
}

void tally_kernel(enum group group, const uint64_t *stack, size_t depth)
{
    uint64_t key[2 + MOST_FRAMES] = {KERNEL, group};
    depth = depth < MOST_FRAMES ? depth : MOST_FRAMES;
    /* A return address may be the first of the next function, if the call never returns. */
    for (size_t i = 0; i < depth; i++)
        key[2 + i] = (uintptr_t)kernel_symbol(stack[i] - (i > 0));
    add(key, 2 + depth, 1);
}

void tally_user(enum group group, const struct mapping *mapping, uint64_t address)
{
    bool is_file = mapping && mapping->binary->file >= 0;
    uint64_t offset = is_file ? address - mapping->start + mapping->offset : 0;
    add((uint64_t[]){USER, group, (uintptr_t)(mapping ? mapping->binary : NULL), offset}, 4, 1);
}

void tally_call(enum group group, long number, uint64_t count)
{
    add((uint64_t[]){CALL, group, (uint64_t)number}, 3, count);
}

static void list_entry(const void *node, VISIT order, int depth)
{
    (void)depth;
    if (order == postorder || order == leaf)
        entries[listed++] = *(struct tally *const *)node;
}

static void begin_line(const char *type, const struct tally *entry, uint64_t count)
{
    report_begin(type);
    report_text("group", GROUP_NAMES[entry->key[1]]);
    report_number("count", (double)count);
}

static void report_stack(const struct tally *entry)
{
    char stack[MOST_FRAMES * FRAME_BYTES + 1] = "", *end = stack;
    for (size_t i = 2; i < entry->length; i++)
        end += sprintf(end, "%s%s", i > 2 ? " " : "", (const char *)(uintptr_t)entry->key[i]);
    begin_line("kernel", entry, entry->count);
    report_text("stack", stack);
    report_end();
}

static void report_call(const struct tally *entry)
{
    char unknown[32];
    const char *name = call_name((long)entry->key[2]);
    snprintf(unknown, sizeof unknown, "call %ld", (long)entry->key[2]);
    begin_line("calls", entry, entry->count);
    report_text("name", name ? name : unknown);
    report_end();
}

/* These entries are of one group and binary. Each function gets a line, and so does what is left. */
static void report_binary(struct tally **first, size_t count)
{
    const struct binary *binary = (const void *)(uintptr_t)first[0]->key[2];
    struct place *places = zeroed(count * sizeof *places);
    char digest[17] = "";
    for (size_t i = 0; i < count; i++)
        places[i].offset = first[i]->key[3];
    if (binary)
        binary_describe(binary, places, count, digest);
    uint64_t samples = 0;
    for (size_t i = 0; i < count; i++) {
        samples += first[i]->count;
        if (i + 1 < count && places[i + 1].function == places[i].function &&
            places[i + 1].follows_call == places[i].follows_call)
            continue;
        begin_line("user", first[i], samples);
        report_text("binary", binary ? binary->path : "");
        report_text("digest", digest);
        report_text("function", places[i].function ? places[i].function : "");
        report_number("follows_call", places[i].follows_call);
        report_end();
        samples = 0;
    }
    free(places);
}

void tally_report(void)
{
    entries = zeroed(entry_count * sizeof *entries);
    twalk(tree, list_entry);
    for (size_t i = 0, next; i < entry_count; i = next) {
        next = i + 1;
        if (entries[i]->key[0] == KERNEL)
            report_stack(entries[i]);
        else if (entries[i]->key[0] == CALL)
            report_call(entries[i]);
        else {
            while (next < entry_count && !memcmp(entries[i]->key, entries[next]->key, 3 * sizeof(uint64_t)))
                next++;
            report_binary(entries + i, next - i);
        }
    }
}
