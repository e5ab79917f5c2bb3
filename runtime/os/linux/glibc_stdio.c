/* An extra: changes the tables through which glibc's streams read and write, since their system
 * calls pass no interposer. */
#include "os/linux/extras.h"
#include "os/memory.h"
#include "os/modules.h"

#include <link.h>
#include <sys/mman.h>

enum { STREAM_TABLE_WORDS = 21 };

/* The loader protects the pages that end inside the segment. */
static int protects_page(struct dl_phdr_info *module, size_t size, void *page)
{
    (void)size;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &module->dlpi_phdr[i];
        uintptr_t last = (uintptr_t)page + os_page_bytes() - 1;
        if (header->p_type == PT_GNU_RELRO &&
            last - (module->dlpi_addr + header->p_vaddr) < header->p_memsz)
            return 1;
    }
    return 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
static void set_relocated_word(uintptr_t *word, uintptr_t value)
{
    void *page = (void *)round_down((uintptr_t)word, os_page_bytes());
    if (mprotect(page, os_page_bytes(), PROT_READ | PROT_WRITE))
        return;
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
    if (dl_iterate_phdr(protects_page, page))
        mprotect(page, os_page_bytes(), PROT_READ);
}

static void replace(void *function, struct os_stream_hook *hook)
{
    uintptr_t *tables[] = {GLIBC_SYMBOL(_IO_file_jumps), GLIBC_SYMBOL(_IO_wfile_jumps)};
    *(void **)&hook->original = function;
    for (size_t table = 0; function && table < sizeof tables / sizeof *tables; table++)
        for (size_t i = 0; tables[table] && i < STREAM_TABLE_WORDS; i++)
            if (tables[table][i] == (uintptr_t)function)
                set_relocated_word(&tables[table][i], (uintptr_t)hook->replacement);
}

void os_hook_streams(struct os_stream_hook *reading, struct os_stream_hook *writing)
{
    if (!extras_are_wanted())
        return;
    replace(GLIBC_SYMBOL(_IO_file_read), reading);
    replace(GLIBC_SYMBOL(_IO_file_write), writing);
}
