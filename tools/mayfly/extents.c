/* Keeps the address ranges of symbols, units and functions in sorted arrays. */
#include "extents.h"
#include "support.h"

#include <dwarf.h>
#include <stdlib.h>

struct extent {
    uint64_t start, end;
    size_t number; /* of those with one start, the last wins: a global symbol over a local one */
    const char *name;
    Dwarf_Die entry;
    size_t unit; /* its place among the indexes of functions */
};

static void add(struct extents *extents, struct extent extent)
{
    if (extent.start >= extent.end)
        return;
    MAKE_ROOM(extents->at, extents->count);
    extent.number = extents->count;
    extents->at[extents->count++] = extent;
}

static int add_ranges(Dwarf_Die *entry, void *extents)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
        add(extents, (struct extent){start, end, .entry = *entry,
                                     .unit = ((struct extents *)extents)->unit_count});
    return DWARF_CB_OK;
}

static int by_start(const void *left, const void *right)
{
    const struct extent *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

/* The first search ends the making. */
static struct extent *find(struct extents *extents, uint64_t address)
{
    if (!extents->made && extents->count)
        qsort(extents->at, extents->count, sizeof *extents->at, by_start);
    extents->made = true;
    size_t low = 0;
    for (size_t high = extents->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (extents->at[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < extents->at[low - 1].end ? &extents->at[low - 1] : NULL;
}

const char *extents_find_symbol(struct extents *symbols, Dwfl_Module *module, uint64_t address)
{
    for (int i = 0, count = symbols->made ? 0 : dwfl_module_getsymtab(module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &start, NULL, NULL, NULL);
        if (name && *name && GELF_ST_TYPE(symbol.st_info) != STT_TLS)
            add(symbols, (struct extent){start, start + symbol.st_size, .name = name});
    }
    const struct extent *found = find(symbols, address);
    return found ? found->name : NULL;
}

/* After -gsplit-dwarf, they are in a file of their own, which may be missing. */
static void add_functions(Dwarf_Die *unit, struct extents *functions)
{
    uint8_t kind;
    Dwarf_Die split;
    bool is_split = dwarf_cu_info(unit->cu, NULL, &kind, NULL, &split, NULL, NULL, NULL) == 0 &&
                    kind == DW_UT_skeleton && split.cu;
    dwarf_getfuncs(is_split ? &split : unit, add_ranges, functions, 0);
}

struct code_place extents_find_place(struct extents *units, Dwfl_Module *module, uint64_t address)
{
    Dwarf_Addr bias;
    if (!dwfl_module_getdwarf(module, &bias))
        return (struct code_place){0};
    for (Dwarf_Die *at = NULL; !units->made && (at = dwfl_module_nextcu(module, at, &bias));) {
        add_ranges(at, units);
        MAKE_ROOM(units->functions, units->unit_count);
        units->functions[units->unit_count++] = (struct extents){0};
    }
    struct extent *unit = find(units, address - bias);
    if (!unit)
        return (struct code_place){0};
    struct extents *functions = &units->functions[unit->unit];
    if (!functions->made)
        add_functions(&unit->entry, functions);
    struct extent *function = find(functions, address - bias);
    return (struct code_place){&unit->entry, function ? &function->entry : NULL, address - bias};
}

void extents_free(struct extents *extents)
{
    for (size_t i = 0; i < extents->unit_count; i++)
        free(extents->functions[i].at);
    free(extents->functions);
    free(extents->at);
}
