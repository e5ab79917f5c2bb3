/* Finds what a module has at an address, by indexes that are made at first use. libdwfl's own
 * searches read a whole unit or symbol table each time, and need a table that clang leaves out. */
#ifndef MAYFLY_TOOL_EXTENTS_H
#define MAYFLY_TOOL_EXTENTS_H

#include <elfutils/libdwfl.h>
#include <stdbool.h>

/* All zero at first. Each serves one of the calls below, for one module. */
struct extents {
    struct extent *at;
    size_t count;
    bool made;
    struct extents *functions; /* an index for each unit, which may have many extents */
    size_t unit_count;
};

/* The name, or NULL. */
const char *extents_find_symbol(struct extents *symbols, Dwfl_Module *module, uint64_t address);

/* What is not found is NULL. */
struct code_place {
    Dwarf_Die *unit, *function;
    uint64_t address; /* as the debug information has it */
};
struct code_place extents_find_place(struct extents *units, Dwfl_Module *module, uint64_t address);

void extents_free(struct extents *extents);

#endif
