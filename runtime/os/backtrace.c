/* Walks the stack by its unwind tables, so programs need no frame pointers. */
#include "os/backtrace.h"

#include "os/cpu.h"
#include "os/modules.h"

#include <link.h>
#include <unwind.h>

struct walk {
    struct os_backtrace *calls;
    bool begun;
};

static _Unwind_Reason_Code meet_frame(struct _Unwind_Context *frame, void *context)
{
    struct walk *walk = context;
    struct os_backtrace *calls = walk->calls;
    uintptr_t address = _Unwind_GetIP(frame);
    if (!walk->begun)
        walk->begun = address == calls->frames[0];
    else if (address)
        calls->frames[calls->depth++] = address;
    return calls->depth < OS_DEEPEST_BACKTRACE ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void os_backtrace_take(struct os_backtrace *calls, uintptr_t first)
{
    calls->depth = 1;
    calls->frames[0] = first;
    /* The unwinder aborts if it cannot find its first frame, as in a program that was linked with
     * no index of its unwind tables. */
    if (_Unwind_FindEnclosingFunction(__builtin_return_address(0)))
        _Unwind_Backtrace(meet_frame, &(struct walk){calls, false});
}

#ifndef __GLIBC__
/* Debian's musl-gcc links an unwinder that was built for glibc, and that finds a module's unwind
 * tables with this function of glibc's. The structure is the start of the one in its <dlfcn.h>. */
struct found_object {
    unsigned long long flags;
    void *start, *end, *link_map, *unwind_table;
};

static int find_unwind_table(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct found_object *found = context;
    bool holds = false;
    found->unwind_table = NULL;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        holds |= segment->p_type == PT_LOAD && (uintptr_t)found->start - start < segment->p_memsz;
        if (segment->p_type == PT_GNU_EH_FRAME)
            found->unwind_table = (void *)start;
    }
    return holds;
}

int _dl_find_object(void *address, struct found_object *found);
__attribute__((weak, visibility("default"))) int _dl_find_object(void *address,
                                                                 struct found_object *found)
{
    *found = (struct found_object){.start = address};
    return os_visit_modules(find_unwind_table, found) ? 0 : -1;
}
#endif
