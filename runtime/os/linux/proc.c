/* Reads and parses the files in /proc. */
#include "os/proc.h"

#include "os/cpu.h"
#include "os/memory.h"
#include "os/modules.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

typedef void line_fn(const char *line, void *context);

/* The longest line is a path and some numbers. */
enum { BUFFER_BYTES = 16 * OS_PATH_BYTES };

static void visit_lines(const char *path, line_fn *visit, void *context)
{
    char *buffer = os_map(BUFFER_BYTES);
    long file = os_syscall(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC, 0, 0, 0);
    for (long kept = 0, got; buffer && (got = os_syscall(SYS_read, file, (long)(buffer + kept),
                                                         BUFFER_BYTES - kept, 0, 0, 0)) > 0;) {
        char *line = buffer, *stop = buffer + kept + got;
        for (char *end; (end = memchr(line, '\n', (size_t)(stop - line))); line = end + 1) {
            *end = '\0';
            visit(line, context);
        }
        kept = stop - line;
        memmove(buffer, line, (size_t)kept);
    }
    os_syscall(SYS_close, file, 0, 0, 0, 0, 0);
    os_unmap(buffer, BUFFER_BYTES);
}

struct mapping {
    uintptr_t start, end;
    uint64_t offset;
    bool readable, writable, executable, has_file;
    const char *name; /* in the line */
};

/* The line is "start-end rwxp offset device inode name". */
static struct mapping parse_mapping(const char *line)
{
    struct mapping mapping;
    char *at;
    mapping.start = strtoul(line, &at, 16);
    mapping.end = strtoul(at + 1, &at, 16);
    mapping.readable = at[1] == 'r';
    mapping.writable = at[2] == 'w';
    mapping.executable = at[3] == 'x';
    mapping.offset = strtoul(at + sizeof " rwxp", &at, 16);
    mapping.has_file = strtoul(at + 1 + strcspn(at + 1, " "), &at, 10) != 0;
    mapping.name = at + strspn(at, " ");
    return mapping;
}

/* ---- Anonymous memory ---- */

/* The unused end of one of malloc's arenas is unreadable too, but is seldom this small. */
#define LARGEST_STACK_GUARD MIB

struct memory_walk {
    os_range_fn *visit;
    void *context;
    struct mapping last;
    bool wanted; /* `last` is, unless its flags say otherwise */
};

static bool is_stack(const struct mapping *mapping, const struct mapping *before)
{
    return strcmp(mapping->name, "[stack]") == 0 ||
           (before->end == mapping->start && !before->readable && !before->has_file &&
            before->end - before->start <= LARGEST_STACK_GUARD);
}

static bool has_mark_of_os_map(const char *flags)
{
    return strstr(flags, " rr");
}

/* The second comes with MAP_STACK, and tells a stack whose guard is no mapping of its own, as
 * recent versions of glibc make them. */
static bool has_flag_to_skip(const char *flags)
{
    return has_mark_of_os_map(flags) || strstr(flags, " nh");
}

/* Each mapping's line is followed by some that start with a capital, of which the flags are
 * last. */
static bool begins_mapping(const char *line)
{
    return *line < 'A' || *line > 'Z';
}

static bool lists_flags(const char *line)
{
    return strncmp(line, "VmFlags:", strlen("VmFlags:")) == 0;
}

static void meet_memory(const char *line, void *context)
{
    struct memory_walk *walk = context;
    if (begins_mapping(line)) {
        struct mapping mapping = parse_mapping(line);
        bool anonymous = !mapping.has_file || strcmp(mapping.name, "/dev/zero (deleted)") == 0;
        walk->wanted =
            mapping.readable && mapping.writable && anonymous && !is_stack(&mapping, &walk->last);
        walk->last = mapping;
    } else if (walk->wanted && lists_flags(line) && !has_flag_to_skip(line)) {
        walk->visit((const char *)walk->last.start, (const char *)walk->last.end, walk->context);
    }
}

static void seek_mark(const char *line, void *found)
{
    *(bool *)found |= lists_flags(line) && has_mark_of_os_map(line);
}

void os_visit_anonymous_memory(os_range_fn *visit, void *context)
{
    static const char path[] = "/proc/thread-self/smaps";
    /* The reader's buffer bears the mark, unless an emulator drops the advice that makes it. */
    static bool marks_are_kept;
    if (!marks_are_kept)
        visit_lines(path, seek_mark, &marks_are_kept);
    if (marks_are_kept)
        visit_lines(path, meet_memory, &(struct memory_walk){.visit = visit, .context = context});
}

/* ---- Code ---- */

struct code_walk {
    void (*visit)(const struct os_code *code, void *context);
    void *context;
    bool wants_program; /* or else the libraries */
    bool past_program;  /* the loader lists the program first */
    struct os_code code;
};

static void read_build_id(struct os_code *code, const char *notes, size_t bytes, size_t alignment)
{
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= bytes;) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + at);
        size_t id = round_up(at + sizeof *note + note->n_namesz, alignment);
        at = round_up(id + note->n_descsz, alignment);
        if (at > bytes || note->n_type != NT_GNU_BUILD_ID || note->n_descsz > OS_LONGEST_BUILD_ID ||
            note->n_namesz != sizeof "GNU" || memcmp(note + 1, "GNU", sizeof "GNU") != 0)
            continue;
        for (size_t i = 0; i < 2 * (size_t)note->n_descsz; i++)
            code->build_id[i] = "0123456789abcdef"[notes[id + i / 2] >> (i % 2 ? 0 : 4) & 15];
    }
}

static bool has_code(const struct dl_phdr_info *module, const struct os_code *code)
{
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && start < code->end &&
            code->start < start + segment->p_memsz)
            return true;
    }
    return false;
}

static int meet_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct code_walk *walk = context;
    bool is_program = !walk->past_program;
    walk->past_program = true;
    if (is_program != walk->wants_program || !has_code(module, &walk->code))
        return 0;
    walk->code.bias = module->dlpi_addr;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE)
            read_build_id(&walk->code, (const char *)(module->dlpi_addr + segment->p_vaddr),
                          segment->p_memsz, segment->p_align == 8 ? 8 : 4);
    }
    walk->visit(&walk->code, walk->context);
    return 1;
}

/* The kernel's name for a file is absolute, as the loader's need not be. */
static void meet_code(const char *line, void *context)
{
    struct code_walk *walk = context;
    struct mapping mapping = parse_mapping(line);
    if (!mapping.executable || !mapping.has_file)
        return;
    walk->code = (struct os_code){mapping.start, mapping.end, mapping.offset, .path = mapping.name};
    walk->past_program = false;
    os_visit_modules(meet_module, walk);
}

void os_visit_code(void (*visit)(const struct os_code *code, void *context), void *context)
{
    for (int wants_program = 1; wants_program >= 0; wants_program--)
        visit_lines("/proc/thread-self/maps", meet_code,
                    &(struct code_walk){visit, context, .wants_program = wants_program});
}

/* ---- Threads ---- */

static void copy_name(const char *line, void *name)
{
    snprintf(name, OS_THREAD_NAME_BYTES, "%.15s", line);
}

void os_name_of_thread(char name[OS_THREAD_NAME_BYTES], int process, int thread)
{
    char path[sizeof "/proc/2147483647/task/2147483647/comm" + 2];
    snprintf(path, sizeof path, "/proc/%d/task/%d/comm", process, thread);
    *name = '\0';
    visit_lines(path, copy_name, name);
}
