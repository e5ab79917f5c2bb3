/* Finds globals in the modules' program headers. A module stays mapped during a visit. */
#include "os/modules.h"

#include "os/context.h"
#include "os/linux/libc.h"
#include "os/memory.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

/* The most that one piece reads of a big segment, and the most untouched memory that it skips. */
#define PIECE_BYTES (256 * KIB)
#define WINDOW_BYTES (16 * MIB)
/* The kernel allows 6 MiB. */
#define MOST_ARGUMENT_BYTES (8 * MIB)

struct segment {
    uintptr_t start, anonymous, end; /* from `anonymous` on, no file is behind it */
};

struct pass {
    struct os_globals_walk *walk;
    os_range_fn *visit;
    void *context;
    struct segment next; /* the lowest part of a big segment that is still to visit */
    size_t visited;
};

/* What the loader makes read-only after relocation cannot hold a collected pointer. */
static uintptr_t skip_relro(const struct dl_phdr_info *module, uintptr_t start)
{
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &module->dlpi_phdr[i];
        if (header->p_type == PT_GNU_RELRO && module->dlpi_addr + header->p_vaddr == start)
            return start + header->p_memsz;
    }
    return start;
}

/* The program's first writable segment, once a walk has met it; the length is written last. */
static uintptr_t program_data;
static _Atomic size_t program_data_bytes;

struct os_range os_program_globals(void)
{
    size_t bytes = atomic_load_explicit(&program_data_bytes, memory_order_acquire);
    return (struct os_range){bytes ? program_data : 0, bytes};
}

static void meet_segment(struct pass *pass, struct segment segment)
{
    if (segment.start >= segment.end)
        return;
    if (!atomic_load_explicit(&program_data_bytes, memory_order_relaxed)) {
        program_data = segment.start;
        atomic_store_explicit(&program_data_bytes, segment.end - segment.start,
                              memory_order_release);
    }
    if (segment.end - segment.start <= PIECE_BYTES) {
        if (!pass->walk->small_done)
            pass->visit((const char *)segment.start, (const char *)segment.end, pass->context);
        return;
    }
    segment.start = MAX(segment.start, pass->walk->large_from);
    if (segment.start < segment.end && (!pass->next.end || segment.start < pass->next.start))
        pass->next = segment;
}

static os_sift_fn *_Atomic sifter;

void os_sift_globals(os_sift_fn *sift)
{
    atomic_store(&sifter, sift);
}

struct sifting {
    struct pass *pass;
    uintptr_t anonymous;
};

static void meet_part(const char *start, const char *end, void *context)
{
    const struct sifting *sifting = context;
    meet_segment(sifting->pass,
                 (struct segment){(uintptr_t)start, sifting->anonymous, (uintptr_t)end});
}

static void sift_segment(struct pass *pass, const char *module, struct segment segment)
{
    os_sift_fn *sift = atomic_load(&sifter);
    bool is_own = (uintptr_t)&sifter - segment.start < segment.end - segment.start;
    if (!sift || is_own || segment.start >= segment.end)
        meet_segment(pass, segment);
    else
        sift(module, (const char *)segment.start, (const char *)segment.end, meet_part,
             &(struct sifting){pass, segment.anonymous});
}

static int meet_module(struct dl_phdr_info *module, size_t size, void *pass)
{
    (void)size;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_LOAD && header->p_flags & PF_W)
            sift_segment(pass, module->dlpi_name,
                         (struct segment){skip_relro(module, start),
                                          round_up(start + header->p_filesz, os_page_bytes()),
                                          start + header->p_memsz});
    }
    return 0;
}

static void visit_within_budget(const char *start, const char *end, void *context)
{
    struct pass *pass = context;
    if (pass->visited >= PIECE_BYTES) {
        pass->walk->large_from = MIN(pass->walk->large_from, (uintptr_t)start);
        return;
    }
    pass->visit(start, end, pass->context);
    pass->visited += (size_t)(end - start);
}

/* setenv may free the array at any moment, and then makes `environ` point to another. */
UNSANITIZED static void visit_environment(const struct pass *pass, char *const *entries)
{
    char *const volatile *end = entries;
    while (((end != entries && (uintptr_t)end % os_page_bytes()) || os_is_readable((void *)end)) &&
           *end)
        end++;
    pass->visit((const char *)entries, (const char *)end, pass->context);
}

/* argv and the first environment lie between the main thread's frames and the kernel's random
 * bytes. They count as globals, since any thread may change them, with no barrier. */
UNSANITIZED static void visit_arguments(const struct pass *pass)
{
    const char *start = libc_main_stack_end(), *end = (const char *)getauxval(AT_RANDOM);
    /* An emulator may keep the bytes elsewhere. */
    if ((uintptr_t)end - (uintptr_t)start > MOST_ARGUMENT_BYTES)
        end = start;
    pass->visit(start, end, pass->context);
    for (char **seen = NULL, **now; (now = __atomic_load_n(&environ, __ATOMIC_RELAXED)) != seen;
         seen = now)
        if (now && ((const char *)now < start || (const char *)now >= end))
            visit_environment(pass, now);
}

static bool hand_over_piece(struct pass *pass, uintptr_t end, bool anonymous)
{
    if (!pass->walk->take_large)
        return false;
    end = MIN(end, round_down(pass->next.start + WINDOW_BYTES, os_page_bytes()));
    const char *reached = pass->walk->take_large((const char *)pass->next.start, (const char *)end,
                                                 anonymous, pass->context);
    if (reached)
        pass->walk->large_from = (uintptr_t)reached;
    return reached;
}

static void visit_piece(struct pass *pass)
{
    if (!pass->walk->small_done)
        visit_arguments(pass);
    os_visit_modules(meet_module, pass);
    pass->walk->small_done = true;
    struct segment next = pass->next;
    if (!next.end)
        return;
    /* A page of a file may be absent and yet hold a pointer, if it is in the swap cache. */
    bool anonymous = next.start >= next.anonymous;
    if (hand_over_piece(pass, anonymous ? next.end : MIN(next.anonymous, next.end), anonymous))
        return;
    uintptr_t end = anonymous ? next.start + WINDOW_BYTES
                              : MIN(next.anonymous, round_down(next.start, 8) + PIECE_BYTES);
    end = pass->walk->large_from = MIN(end, next.end);
    if (anonymous)
        os_visit_touched((const char *)next.start, (const char *)end, visit_within_budget, pass);
    else
        pass->visit((const char *)next.start, (const char *)end, pass->context);
}

/* No module is unmapped during a callback, whichever module that is for. */
static int visit_piece_in_callback(struct dl_phdr_info *module, size_t size, void *pass)
{
    (void)module, (void)size;
    visit_piece(pass);
    return 1;
}

bool os_visit_globals(struct os_globals_walk *walk, os_range_fn *visit, void *context)
{
    struct pass pass = {.walk = walk, .visit = visit, .context = context};
    /* The holder may be waiting for this cycle, in a callback of dl_iterate_phdr. */
    walk->held_up = !os_modules_try_lock();
    if (walk->held_up)
        return false;
    os_visit_modules(visit_piece_in_callback, &pass);
    os_modules_unlock();
    return !pass.next.end;
}

static const ElfW(Dyn) * dynamic_section(const struct dl_phdr_info *module)
{
    for (int i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_DYNAMIC)
            return (const ElfW(Dyn) *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
    return NULL;
}

static uintptr_t dynamic_value(const struct dl_phdr_info *module, int tag)
{
    for (const ElfW(Dyn) *at = dynamic_section(module); at && at->d_tag != DT_NULL; at++)
        if (at->d_tag == tag)
            return at->d_un.d_val;
    return 0;
}

/* The loader relocates the address only if the section is writable. */
void *os_module_table(const struct dl_phdr_info *module, int tag)
{
    uintptr_t table = dynamic_value(module, tag);
    return (void *)(table && table < module->dlpi_addr ? module->dlpi_addr + table : table);
}

/* A static program has none. */
extern ElfW(Dyn) _DYNAMIC[]; /* NOLINT(readability-redundant-declaration): musl has none */
#pragma weak _DYNAMIC

static int imports(struct dl_phdr_info *module, size_t size, void *name)
{
    (void)size;
    const char *names = os_module_table(module, DT_STRTAB);
    return names && dynamic_section(module) != _DYNAMIC &&
           memmem(names, dynamic_value(module, DT_STRSZ), name, strlen(name) + 1);
}

bool os_is_imported(const char *name)
{
    return os_visit_modules(imports, (void *)name);
}

/* musl unloads nothing. */
void os_stay_loaded(void)
{
#if defined(__GLIBC__) && !defined(MAYFLY_STATIC)
    Dl_info place;
    struct link_map *module;
    if (dladdr1(&program_data, &place, (void **)&module, RTLD_DL_LINKMAP) && *module->l_name)
        dlopen(module->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
#endif
}
