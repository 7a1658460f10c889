/* Knows which binary lies at each address of a process. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <search.h>
#include <string.h>
#include <sys/stat.h>

#include "linux_profile.h"
#include "platform.h"

static void *binaries;

static int by_file(const void *a, const void *b)
{
    const struct binary *first = a, *second = b;
    if (first->inode != second->inode)
        return first->inode < second->inode ? -1 : 1;
    return strcmp(first->path, second->path);
}

static int open_regular(const char *path)
{
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* The file at the path may not be the one that runs: it may have been updated since, and a
 * container has a root of its own. */
static int open_mapped(const struct process *process, struct mapping mapping, const char *path)
{
    char name[PATH_MAX + 64];
    if (path[0] != '/' || path[1] == '/')
        return -1;
    if (process->group == COMMAND)
        return open_regular(path);
    snprintf(name, sizeof name, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, process->pid,
             mapping.start, mapping.end);
    int file = open_regular(name);
    snprintf(name, sizeof name, "/proc/%d/root%s", process->pid, path);
    return file >= 0 ? file : open_regular(name);
}

void member_mapped(struct process *process, struct mapping mapping, uint64_t inode, const char *path)
{
    void *node = tfind(&(struct binary){(char *)path, inode, -1}, &binaries, by_file);
    if (node)
        mapping.binary = *(struct binary **)node;
    else {
        mapping.binary = zeroed(sizeof *mapping.binary);
        *mapping.binary = (struct binary){strcpy(zeroed(strlen(path) + 1), path), inode, -1};
        tsearch(mapping.binary, &binaries, by_file);
    }
    if (mapping.binary->file < 0)
        mapping.binary->file = open_mapped(process, mapping, path);
    mapping.older = process->mappings;
    process->mappings = memcpy(zeroed(sizeof mapping), &mapping, sizeof mapping);
}

static void read_mappings(struct process *process)
{
    char line[PATH_MAX + 128], access[5];
    snprintf(line, sizeof line, "/proc/%d/maps", process->pid);
    FILE *maps = fopen(line, "re");
    while (maps && fgets(line, sizeof line, maps)) {
        struct mapping mapping = {0};
        uint64_t inode;
        int path_at = 0;
        line[strcspn(line, "\n")] = 0;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &mapping.start,
                   &mapping.end, access, &mapping.offset, &inode, &path_at) == 5 && access[2] == 'x')
            member_mapped(process, mapping, inode, line + path_at);
    }
    if (maps)
        fclose(maps);
}

const struct mapping *member_mapping(struct process *process, uint64_t address)
{
    if (!process->has_mappings)
        read_mappings(process);
    process->has_mappings = true;
    const struct mapping *mapping = process->mappings;
    while (mapping && (address < mapping->start || address >= mapping->end))
        mapping = mapping->older;
    return mapping;
}
