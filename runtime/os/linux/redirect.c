/* Leads a program's calls of one of the C library's functions elsewhere, after the loader has bound
 * them. It changes the library's symbol, from which later bindings are made, and then each word of
 * the modules' data that already has the function's address. */
#include "os/cpu.h"
#include "os/memory.h"
#include "os/modules.h"

#include <errno.h>
#include <link.h>
#include <sys/mman.h>

struct redirection {
    const uintptr_t *original;
    uintptr_t replacement;
    int error;
};

/* The loader has made the pages that end inside PT_GNU_RELRO read-only. */
static int protection_at(const struct dl_phdr_info *module, uintptr_t address)
{
    int protection = 0;
    uintptr_t last = address | (os_page_bytes() - 1);
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_GNU_RELRO && last - start < header->p_memsz)
            return PROT_READ;
        if (header->p_type == PT_LOAD && address - start < header->p_memsz)
            protection = PROT_READ | (header->p_flags & PF_W ? PROT_WRITE : 0) |
                         (header->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

static int find_protection(struct dl_phdr_info *module, size_t size, void *word)
{
    (void)size;
    return protection_at(module, (uintptr_t)word);
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
UNSANITIZED int os_set_module_word(uintptr_t *word, uintptr_t value)
{
    void *page = (void *)round_down((uintptr_t)word, os_page_bytes());
    int protection = os_visit_modules(find_protection, word);
    if (mprotect(page, os_page_bytes(), protection | PROT_READ | PROT_WRITE))
        return errno;
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
    mprotect(page, os_page_bytes(), protection);
    return 0;
}

static void set_word(struct redirection *redirection, uintptr_t *word, uintptr_t value)
{
    int error = os_set_module_word(word, value);
    redirection->error = error ? error : redirection->error;
}

/* Linkers put the names after the symbols. A function has a symbol for each version and alias. */
static int change_symbols(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct redirection *redirection = context;
    if (!protection_at(module, *redirection->original))
        return 0;
    ElfW(Sym) *symbol = os_module_table(module, DT_SYMTAB);
    const ElfW(Sym) *end = os_module_table(module, DT_STRTAB);
    int changed = 0;
    for (; symbol && symbol < end; symbol++) {
        if (module->dlpi_addr + symbol->st_value == *redirection->original) {
            set_word(redirection, &symbol->st_value, redirection->replacement - module->dlpi_addr);
            changed++;
        }
    }
    return changed ? 1 : -1;
}

UNSANITIZED static void change_words(const char *start, const char *end, void *context)
{
    struct redirection *redirection = context;
    for (uintptr_t *word = (uintptr_t *)round_up((uintptr_t)start, sizeof *word);
         (const char *)(word + 1) <= end; word++)
        if (*word == *redirection->original && word != redirection->original)
            set_word(redirection, word, redirection->replacement);
}

static int change_data(struct dl_phdr_info *module, size_t size, void *redirection)
{
    (void)size;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &module->dlpi_phdr[i];
        if (header->p_type != PT_LOAD || !(header->p_flags & PF_W))
            continue;
        const char *start = (const char *)(module->dlpi_addr + header->p_vaddr);
        change_words(start, start + header->p_filesz, redirection);
        os_visit_touched(start + header->p_filesz, start + header->p_memsz, change_words,
                         redirection);
    }
    return 0;
}

int os_redirect(const void *original, void (*replacement)(void))
{
    struct redirection redirection = {original, (uintptr_t)replacement, 0};
    if (os_visit_modules(change_symbols, &redirection) <= 0)
        return ENOENT;
    os_visit_modules(change_data, &redirection);
    return redirection.error;
}
