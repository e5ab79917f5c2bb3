/* Reads a module's ELF symbol table, and indexes its variables and functions by address. */
#include "os/symbols.h"

#include "os/cpu.h"
#include "os/memory.h"
#include "os/modules.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The index has a link for each symbol, and then two entries for each stretch of addresses: the
 * list of the symbols that start in it, and the one that reaches into it from before. */
enum { STRETCH_BYTES = 1024 };

static size_t index_bytes(const struct os_symbols *symbols)
{
    size_t stretches = (symbols->end - symbols->start) / STRETCH_BYTES + 1;
    return (symbols->count + 2 * stretches) * sizeof *symbols->index;
}

static uint32_t *stretch_at(const struct os_symbols *symbols, uintptr_t address)
{
    return symbols->index + symbols->count + (address - symbols->start) / STRETCH_BYTES * 2;
}

static const Elf64_Sym *symbol_number(const struct os_symbols *symbols, size_t number)
{
    return (const Elf64_Sym *)symbols->table + number;
}

static void index_symbols(struct os_symbols *symbols)
{
    for (uint32_t i = 1; i < symbols->count; i++) {
        const Elf64_Sym *symbol = symbol_number(symbols, i);
        uintptr_t start = symbols->bias + symbol->st_value;
        unsigned type = ELF64_ST_TYPE(symbol->st_info);
        if ((type != STT_OBJECT && type != STT_FUNC) || start < symbols->start ||
            start >= symbols->end || !symbol->st_size || symbol->st_size > symbols->end - start ||
            symbol->st_name >= symbols->names_bytes)
            continue;
        uint32_t *stretch = stretch_at(symbols, start);
        symbols->index[i] = stretch[0];
        stretch[0] = i;
        while ((stretch += 2) <= stretch_at(symbols, start + symbol->st_size - 1))
            stretch[1] = i;
    }
}

static const void *part_of_file(const struct os_symbols *symbols, size_t offset, size_t bytes)
{
    bool inside = offset <= symbols->file_bytes && bytes <= symbols->file_bytes - offset;
    return inside ? symbols->file + offset : NULL;
}

static void take_table(struct os_symbols *symbols, const Elf64_Shdr *table, const Elf64_Shdr *names)
{
    symbols->table = part_of_file(symbols, table->sh_offset, table->sh_size);
    symbols->names = part_of_file(symbols, names->sh_offset, names->sh_size);
    symbols->names_bytes = names->sh_size;
    bool whole =
        symbols->table && symbols->names && names->sh_size && !symbols->names[names->sh_size - 1];
    symbols->count = whole ? (uint32_t)(table->sh_size / sizeof(Elf64_Sym)) : 0;
}

/* A file that was replaced after loading would give wrong names; its segments then mostly differ.
 * A stripped file still has its dynamic symbols. */
static void find_table(struct os_symbols *symbols, const struct dl_phdr_info *module)
{
    const Elf64_Ehdr *header = part_of_file(symbols, 0, sizeof *header);
    if (!header)
        return;
    size_t segment_bytes = module->dlpi_phnum * sizeof(Elf64_Phdr);
    const void *segments = part_of_file(symbols, header->e_phoff, segment_bytes);
    const Elf64_Shdr *sections =
        part_of_file(symbols, header->e_shoff, header->e_shnum * sizeof *sections);
    if (!sections || !segments || memcmp(segments, module->dlpi_phdr, segment_bytes) != 0)
        return;
    for (const Elf64_Shdr *at = sections; at < sections + header->e_shnum; at++)
        if ((at->sh_type == SHT_SYMTAB || (at->sh_type == SHT_DYNSYM && !symbols->count)) &&
            at->sh_link < header->e_shnum)
            take_table(symbols, at, &sections[at->sh_link]);
}

static void map_file(struct os_symbols *symbols, const char *path)
{
    long file = os_syscall(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC, 0, 0, 0);
    if (file < 0)
        return;
    long bytes = os_syscall(SYS_lseek, file, 0, SEEK_END, 0, 0, 0);
    long start = os_syscall(SYS_mmap, 0, bytes, PROT_READ, MAP_PRIVATE, file, 0);
    os_syscall(SYS_close, file, 0, 0, 0, 0, 0);
    if (start > 0) {
        symbols->file = (const char *)start;
        symbols->file_bytes = (size_t)bytes;
    }
}

struct lookup {
    struct os_symbols *symbols;
    uintptr_t address;
};

static int load_if_it_holds(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    const struct lookup *lookup = context;
    struct os_symbols *symbols = lookup->symbols;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD || lookup->address - start >= segment->p_memsz)
            continue;
        bool is_program = !*module->dlpi_name;
        *symbols = (struct os_symbols){module->dlpi_addr, start, start + segment->p_memsz,
                                       .module = is_program ? program_invocation_short_name
                                                            : basename(module->dlpi_name)};
        map_file(symbols, is_program ? "/proc/thread-self/exe" : module->dlpi_name);
        find_table(symbols, module);
        if (symbols->count && (symbols->index = os_map(index_bytes(symbols))))
            index_symbols(symbols);
        return 1;
    }
    return 0;
}

static bool holds(const struct os_symbols *symbols, uint32_t number, uintptr_t address)
{
    const Elf64_Sym *symbol = symbol_number(symbols, number);
    return address - (symbols->bias + symbol->st_value) < symbol->st_size;
}

static const Elf64_Sym *symbol_holding(const struct os_symbols *symbols, uintptr_t address)
{
    const uint32_t *stretch = stretch_at(symbols, address);
    uint32_t number = stretch[0];
    while (number && !holds(symbols, number, address))
        number = symbols->index[number];
    if (!number)
        number = stretch[1];
    return number && holds(symbols, number, address) ? symbol_number(symbols, number) : NULL;
}

struct os_symbol os_symbol_at(struct os_symbols *symbols, const void *pointer)
{
    uintptr_t address = (uintptr_t)pointer;
    if (address < symbols->start || address >= symbols->end) {
        os_symbols_free(symbols);
        if (!os_visit_modules(load_if_it_holds, &(struct lookup){symbols, address}))
            return (struct os_symbol){"", address, false};
    }
    const Elf64_Sym *symbol = symbols->index ? symbol_holding(symbols, address) : NULL;
    if (!symbol)
        return (struct os_symbol){symbols->module, symbols->bias, true};
    return (struct os_symbol){symbols->names + symbol->st_name, symbols->bias + symbol->st_value,
                              false};
}

void os_symbols_free(struct os_symbols *symbols)
{
    if (symbols->index)
        os_unmap(symbols->index, index_bytes(symbols));
    if (symbols->file)
        os_syscall(SYS_munmap, (long)symbols->file, (long)symbols->file_bytes, 0, 0, 0, 0);
    *symbols = (struct os_symbols){0};
}
