/* Any path from a root to an unmarked object has a first step into the unmarked, so it is enough to
 * check the roots and the words of the marked objects.
 *
 * A word that pointed to free memory when it was scanned may point to a new object by now, and that
 * is no fault. Such words are excused from one check to the next. */
#include "inspect/marked.h"

#include "grey/shade.h"
#include "inspect/births.h"
#include "inspect/describe.h"
#include "inspect/store_checks.h"
#include "inspect/world.h"

#include <stdlib.h>

static bool is_unmarked(size_t object)
{
    return heap_paint_at(object) & condemned_in(marking_word());
}

static _Noreturn void report(const char *holder, size_t target)
{
    os_say("verify: %s points to the %s, which is not marked though marking has ended.", holder,
           describe_object(target).text);
    births_tell(target);
    abort();
}

/* What the runtime holds for finalizers is marked later. A word just past an object does not count
 * in every kind of stack. */
UNSANITIZED static void check_root(const struct root *root, void *unused)
{
    (void)unused;
    bool is_past = root->slot && world_object_of(*(const mf_word_ *)root->slot) != root->object;
    if (root->kind != ROOT_RUNTIME && !is_past && is_unmarked(root->object))
        report(root->kind == ROOT_GLOBAL ? describe_slot(root->slot).text : "a root", root->object);
}

/* Returns whether the word points to no object that will outlast the sweep. */
static bool check_word(const char *slot, uintptr_t word)
{
    size_t target = world_object_of(word);
    if (!target || !is_unmarked(target))
        return !target;
    size_t before = world_object_of(word - 1);
    if (store_checks_excuse(slot) || (before && !is_unmarked(before)))
        return true; /* the second is a pointer one past the end */
    if (slot_is_pointer(slot))
        report(describe_slot(slot).text, target);
    if (first_warning_at(slot, WARN_FREED))
        os_say("verify: warning: %s may point to the %s, which is not marked though marking has "
               "ended. That is right only if the word is a number, or was dangling.",
               describe_slot(slot).text, describe_object(target).text);
    return true;
}

static void check_procedure_edge(size_t word, size_t target, void *object)
{
    (void)word;
    if (is_unmarked(target))
        report(describe_object(*(size_t *)object).text, target);
}

UNSANITIZED static void check_object(size_t object, void *unused)
{
    (void)unused;
    if (is_unmarked(object))
        return;
    const struct layout *layout = world_layout_of(object);
    for (size_t i = 0; layout->traced && i < world_bytes_of(object) / WORD; i++) {
        const char *slot = heap.base + object + i * WORD;
        uintptr_t word = *(const volatile mf_word_ *)slot;
        if (heap_offset_of(word) < mf_the_heap_.bytes && layout_traces(layout, i))
            store_checks_set_excuse(slot, check_word(slot, word));
    }
    if (layout->procedure)
        world_visit_edges(object, check_procedure_edge, &object);
    struct ephemeron entry = world_ephemeron_of(object);
    if (entry.value && !(entry.key && is_unmarked(entry.key)) && is_unmarked(entry.value))
        report("an entry of a weak map, whose key is marked,", entry.value);
}

void marked_check(void)
{
    world_visit_roots(check_root, NULL);
    world_visit_objects(check_object, NULL);
}
