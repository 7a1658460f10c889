/* Names the functions of the kernel and of programs. No address of the kernel is ever reported. */
#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "linux_profile.h"
#include "platform.h"

/* The kernel does not say where a function ends, and code made at run time may follow it. */
enum { LONGEST_FUNCTION = 32768, MOST_TABLE_BYTES = 256 << 20, LONGEST_NAME = 120 };

static struct symbol {
    uint64_t address;
    char name[56];
} *symbols;
static size_t symbol_count;

static int by_address(const void *a, const void *b)
{
    const struct symbol *first = a, *second = b;
    if (first->address != second->address)
        return first->address < second->address ? -1 : 1;
    return strcmp(first->name, second->name);
}

/* Such a name marks a place, such as the start of a section, and a function may start there too. */
static bool is_marker(const char *name)
{
    return !strncmp(name, "__pfx_", 6) || strstr(name, "_text_start") || strstr(name, "_text_end") ||
           !strcmp(name, "_stext") || !strcmp(name, "_text") || name[0] == '$';
}

static void read_kallsyms(void)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    char line[1024], *rest;
    for (size_t room = 0; file && fgets(line, sizeof line, file);) {
        struct symbol symbol = {strtoull(line, &rest, 16), ""};
        if (!symbol.address || strlen(rest) < 4 || !strchr("tTwW", rest[1]) || is_marker(rest + 3))
            continue;
        size_t length = strcspn(rest + 3, ". \t\n"); /* The compiler adds endings such as .isra.0. */
        memcpy(symbol.name, rest + 3, length < sizeof symbol.name ? length : sizeof symbol.name - 1);
        if (symbol_count == room && !(symbols = realloc(symbols, (room += 65536) * sizeof symbol)))
            fail_with_errno("malloc");
        symbols[symbol_count++] = symbol;
    }
    if (file)
        fclose(file);
    if (symbol_count)
        qsort(symbols, symbol_count, sizeof *symbols, by_address);
}

bool kernel_symbols_load(const char *cache)
{
    struct stat status;
    int file = cache ? open(cache, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600) : -1;
    if (file >= 0 && !fstat(file, &status) && status.st_size &&
        (symbols = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0)) != MAP_FAILED)
        symbol_count = (size_t)status.st_size / sizeof *symbols;
    else {
        symbols = NULL;
        read_kallsyms();
        size_t bytes = symbol_count * sizeof *symbols;
        if (file >= 0 && write(file, symbols, bytes) != (ssize_t)bytes)
            unlink(cache);
    }
    if (file >= 0)
        close(file);
    return symbol_count;
}

const char *kernel_symbol(uint64_t address)
{
    size_t low = 0, high = symbol_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (symbols[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address - symbols[low - 1].address < LONGEST_FUNCTION ? symbols[low - 1].name : "?";
}

/* Returns these bytes of a file and a zero after them, or NULL. No size in a file is trusted. */
static void *read_part(int file, uint64_t offset, uint64_t bytes)
{
    char *part = bytes <= MOST_TABLE_BYTES ? malloc(bytes + 1) : NULL;
    if (part && pread(file, part, bytes, (off_t)offset) == (ssize_t)bytes) {
        part[bytes] = 0;
        return part;
    }
    free(part);
    return NULL;
}

static uint64_t hashed(uint64_t hash, const unsigned char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++) /* FNV-1a */
        hash = (hash ^ bytes[i]) * 0x100000001b3u;
    return hash;
}

static bool hash_build_id(int file, const Elf64_Phdr *segment, uint64_t *hash)
{
    unsigned char *notes = read_part(file, segment->p_offset, segment->p_filesz);
    bool found = false;
    for (uint64_t at = 0; notes && !found && at + sizeof(Elf64_Nhdr) <= segment->p_filesz;) {
        const Elf64_Nhdr *note = (const void *)(notes + at);
        uint64_t name = at + sizeof *note, content = name + (note->n_namesz + 3ull) / 4 * 4;
        at = content + (note->n_descsz + 3ull) / 4 * 4;
        found = at <= segment->p_filesz && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
                !memcmp(notes + name, "GNU", 4);
        if (found)
            *hash = hashed(*hash, notes + content, note->n_descsz);
    }
    free(notes);
    return found;
}

static uint64_t identify(int file, const Elf64_Phdr *segments, size_t count)
{
    uint64_t hash = 0xcbf29ce484222325u;
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_NOTE && hash_build_id(file, &segments[i], &hash))
            return hash;
    unsigned char block[65536];
    ssize_t length;
    for (off_t at = 0; at < MOST_TABLE_BYTES && (length = pread(file, block, sizeof block, at)) > 0;
         at += length)
        hash = hashed(hash, block, (size_t)length);
    return hash;
}

static void name_range(struct place *places, size_t count, uint64_t start, uint64_t bytes, const char *name)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (places[middle].offset < start)
            low = middle + 1;
        else
            high = middle;
    }
    const char *copy = NULL;
    for (; low < count && places[low].offset - start < bytes; low++)
        if (!places[low].function)
            places[low].function = copy = copy ? copy : strndup(name, LONGEST_NAME);
}

static void name_functions(int file, const Elf64_Ehdr *header, struct place *places, size_t count)
{
    Elf64_Shdr *sections = read_part(file, header->e_shoff, header->e_shnum * sizeof *sections);
    for (size_t i = 0; sections && i < header->e_shnum; i++) {
        const Elf64_Shdr *table = &sections[i];
        if ((table->sh_type != SHT_SYMTAB && table->sh_type != SHT_DYNSYM) ||
            table->sh_link >= header->e_shnum)
            continue;
        const Elf64_Shdr *strings = &sections[table->sh_link];
        Elf64_Sym *entries = read_part(file, table->sh_offset, table->sh_size);
        char *names = read_part(file, strings->sh_offset, strings->sh_size);
        for (size_t n = 0; entries && names && n < table->sh_size / sizeof *entries; n++) {
            const Elf64_Sym *entry = &entries[n];
            if (ELF64_ST_TYPE(entry->st_info) != STT_FUNC || entry->st_name >= strings->sh_size ||
                entry->st_shndx >= header->e_shnum)
                continue;
            const Elf64_Shdr *home = &sections[entry->st_shndx];
            name_range(places, count, entry->st_value - home->sh_addr + home->sh_offset,
                       entry->st_size, names + entry->st_name);
        }
        free(entries);
        free(names);
    }
    free(sections);
}

/* A timer cannot fire while the kernel returns from a call, and fires at the next instruction. */
static bool follows_call(int file, uint64_t offset)
{
#ifdef __aarch64__
    static const unsigned char CALL[] = {0x01, 0x00, 0x00, 0xd4}; /* svc #0 */
#else
    static const unsigned char CALL[] = {0x0f, 0x05}; /* syscall */
#endif
    unsigned char before[sizeof CALL];
    return pread(file, before, sizeof CALL, (off_t)(offset - sizeof CALL)) == sizeof CALL &&
           !memcmp(before, CALL, sizeof CALL);
}

void binary_describe(const struct binary *binary, struct place *places, size_t count, char digest[17])
{
    Elf64_Ehdr header;
    int file = binary->file;
    digest[0] = 0;
    if (file < 0 || pread(file, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG))
        return;
    bool is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
    Elf64_Phdr *segments =
        is_64_bit ? read_part(file, header.e_phoff, header.e_phnum * sizeof *segments) : NULL;
    snprintf(digest, 17, "%016" PRIx64, identify(file, segments, segments ? header.e_phnum : 0));
    free(segments);
    if (is_64_bit)
        name_functions(file, &header, places, count);
    for (size_t i = 0; i < count; i++)
        places[i].follows_call = follows_call(file, places[i].offset);
}
