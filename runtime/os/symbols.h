/* Names global variables and functions, static ones too, from the symbol tables in the modules'
 * files. It calls neither malloc nor stdio, so it works while the world is stopped. */
#ifndef MAYFLY_OS_SYMBOLS_H
#define MAYFLY_OS_SYMBOLS_H

#include "os/system.h"

/* The module last asked about. Zero it to begin. */
struct os_symbols {
    uintptr_t bias, start, end;
    const char *module;
    const char *file; /* mapped, or NULL */
    size_t file_bytes;
    const void *table;
    const char *names;
    size_t count, names_bytes;
    uint32_t *index;
};

/* Where a module has no symbol for an address, this is the module and the address that it was
 * loaded at. The name lasts until the next call. */
struct os_symbol {
    const char *name;
    uintptr_t start;
    bool is_module;
};

/* The caller keeps modules from being unloaded. The name is empty if no module has the address. */
struct os_symbol os_symbol_at(struct os_symbols *symbols, const void *address);
void os_symbols_free(struct os_symbols *symbols);

#endif
