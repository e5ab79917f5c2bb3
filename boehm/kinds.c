/* The kinds that a program makes, and allocation by a kind's number. */
#include "kinds.h"

#include "allocation.h"
#include "descriptors.h"
#include "disclaim.h"
#include "objects.h"
#include "roots.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_KINDS = 64,
    FREE_LISTS = 129, /* in Boehm's array, which a program may clear or read */
    /* A list is no longer than this, since what is left of it at a stop becomes old. */
    LIST_BYTES = 2048,
};

static struct kind {
    struct mf_kind_ *objects; /* NULL for the kinds that are built in */
    struct disclaimer disclaimer;
    GC_describe_type_fn describe;
} kinds[MOST_KINDS];
static unsigned kinds_made = BUILT_IN_KINDS;

int GC_gcj_kind, GC_gcj_debug_kind;

static struct kind *kind_numbered(int number)
{
    if (unlikely((unsigned)number >= GET(kinds_made)))
        die("%d is not the number of a kind of object", number);
    return &kinds[number];
}

void **GC_new_free_list(void)
{
    void **lists = GC_malloc_atomic_uncollectable(FREE_LISTS * sizeof *lists);
    for (size_t i = 0; lists && i < FREE_LISTS; i++)
        lists[i] = NULL;
    return lists;
}

ALIAS(GC_new_free_list_inner, GC_new_free_list);

/* New objects are always cleared. */
unsigned GC_new_kind(void **free_lists, GC_word descriptor, int add_size, int clear)
{
    (void)free_lists, (void)clear;
    struct mf_kind_ *objects = descriptor_new_kind(descriptor, add_size, 0);
    if (!objects)
        GC_abort_on_oom();
    unsigned number = ADD(kinds_made, 1) - 1;
    if (number >= MOST_KINDS)
        die("there can be at most %d kinds of object", MOST_KINDS);
    SET(kinds[number].objects, objects);
    return number;
}

ALIAS(GC_new_kind_inner, GC_new_kind);

int GC_get_kind_and_size(const void *object, size_t *bytes)
{
    struct mf_object_ found = mf_look_up_(object);
    if (bytes)
        *bytes = found.bytes;
    const struct mf_kind_ *objects = mf_kind_of_(object);
    for (unsigned number = BUILT_IN_KINDS; objects && number < GET(kinds_made); number++)
        if (GET(kinds[number].objects) == objects)
            return (int)number;
    if (found.pinned)
        return found.traced ? UNCOLLECTABLE : ATOMIC_UNCOLLECTABLE;
    return found.traced ? GC_I_NORMAL : GC_I_PTRFREE;
}

static NOINLINE void *allocate_special(size_t bytes, int number)
{
    if (number == UNCOLLECTABLE)
        return GC_malloc_uncollectable(bytes);
    if (number == ATOMIC_UNCOLLECTABLE)
        return GC_malloc_atomic_uncollectable(bytes);
    const struct kind *kind = kind_numbered(number);
    void *object = allocate_of_kind(GET(kind->objects), bytes);
    if (unlikely(GET(kind->disclaimer.procedure)) && !GC_get_find_leak() &&
        !disclaim_watch(object, &kind->disclaimer))
        return allocation_failed(bytes);
    return object;
}

void *GC_malloc_kind(size_t bytes, int number)
{
    if (number == GC_I_NORMAL)
        return GC_malloc(bytes);
    return number == GC_I_PTRFREE ? GC_malloc_atomic(bytes) : allocate_special(bytes, number);
}

ALIAS(GC_malloc_kind_global, GC_malloc_kind);
ALIAS(GC_generic_malloc, GC_malloc_kind);
ALIAS(GC_generic_malloc_ignore_off_page, GC_malloc_kind);
ALIAS(GC_generic_or_special_malloc, GC_malloc_kind);

void *GC_generic_malloc_uncollectable(size_t bytes, int number)
{
    void *object = GC_malloc_kind(bytes, number);
    return mf_is_pinned(object) ? object : uncollectable(object);
}

/* `bytes` is whole granules, with any byte past the end. Only the two plain kinds get long lists:
 * the others' procedures may not follow them. */
void GC_generic_malloc_many(size_t bytes, int number, void **list)
{
    size_t asked = bytes - (bytes && GC_get_all_interior_pointers());
    bool is_plain = number == GC_I_NORMAL || number == GC_I_PTRFREE;
    struct request request = {.bytes = asked, .atomic = number == GC_I_PTRFREE};
    void *first = is_plain ? allocation_try(&request) : allocate_special(asked, number);
    if (first)
        GC_NEXT(first) = NULL;
    /* The program's mark procedure may walk the list at any moment. */
    atomic_signal_fence(memory_order_release);
    *list = first;
    if (first && is_plain && !GC_get_find_leak() && GC_is_heap_ptr(first))
        mf_extend_list_(first, LIST_BYTES);
}

void *GC_malloc_many(size_t bytes)
{
    void *list;
    GC_generic_malloc_many(padded(bytes), GC_I_NORMAL, &list);
    return list;
}

void GC_init_gcj_malloc(int number, void *procedure)
{
    /* The descriptor is the second word of the table that an object's first word points to. */
    GC_word descriptor = -(sizeof(GC_word) + GC_INDIR_PER_OBJ_BIAS) | GC_DS_PER_OBJECT;
    GC_mark_proc mark;
    *(void **)&mark = procedure;
    if (GET(GC_gcj_kind))
        return;
    descriptor_set_procedure((unsigned)number, mark);
    SET(GC_gcj_kind, (int)GC_new_kind(NULL, descriptor, false, true));
    SET(GC_gcj_debug_kind, GET(GC_gcj_kind));
}

void *GC_gcj_malloc(size_t bytes, void *table)
{
    if (!GET(GC_gcj_kind))
        die("GC_gcj_malloc: GC_init_gcj_malloc must come first");
    void **object = allocate_special(bytes, GET(GC_gcj_kind));
    if (object)
        *object = table;
    return object;
}

ALIAS(GC_gcj_malloc_ignore_off_page, GC_gcj_malloc);

void GC_register_disclaim_proc(int number, GC_disclaim_proc procedure, int keep_what_it_reaches)
{
    if (number < BUILT_IN_KINDS)
        die("GC_register_disclaim_proc: the kind %d is not from GC_new_kind", number);
    struct disclaimer *disclaimer = &kind_numbered(number)->disclaimer;
    SET(disclaimer->order, keep_what_it_reaches ? MF_ORDERED : MF_UNORDERED);
    SET(disclaimer->procedure, procedure);
}

/* In a stop, it keeps what the object points to as well. Elsewhere it only has a use in taking an
 * object back from its disclaim procedure. */
void GC_set_mark_bit(const void *object)
{
    if (roots_are_being_pushed()) {
        mf_mark_range_(&object, &object + 1);
        return;
    }
    const struct disclaimer *disclaimer = &kinds[GC_get_kind_and_size(object, NULL)].disclaimer;
    if (GET(disclaimer->procedure) && !mf_look_up_(object).has_finalizer)
        disclaim_watch((void *)object, disclaimer);
}

/* An object is marked again before its disclaim procedure is called. */
int GC_is_marked(const void *object)
{
    return object != disclaim_current() && mf_is_marked_(object);
}

void GC_register_describe_type_fn(int number, GC_describe_type_fn describe)
{
    SET(kind_numbered(number)->describe, describe);
}

void kind_describe(void *object, char text[GC_TYPE_DESCR_LEN])
{
    int number = GC_get_kind_and_size(object, NULL);
    GC_describe_type_fn describe = GET(kinds[number].describe);
    if (describe)
        describe(object, text);
    else
        snprintf(text, GC_TYPE_DESCR_LEN, "kind %d", number);
}
