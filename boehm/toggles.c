/* Each toggle reference is a long link, whose object is also marked while it is strong. */
#include "toggles.h"

#include "lock.h"

#include <stdlib.h>

struct toggle {
    void *object; /* NULL once it has died */
    GC_ToggleRefStatus status;
    struct toggle *next;
};

DEFINE_SETTING(GC_toggleref_func, toggleref_func, NULL);

/* Guarded by the allocation lock. A stop cannot remove links or free, so the next addition does. */
static struct toggle *toggles, *dropped;

void toggles_ask(void)
{
    GC_toggleref_func ask = GC_get_toggleref_func();
    for (struct toggle **at = &toggles, *toggle; ask && (toggle = *at);) {
        toggle->status = toggle->object ? ask(toggle->object) : GC_TOGGLE_REF_DROP;
        if (toggle->status != GC_TOGGLE_REF_DROP) {
            at = &toggle->next;
            continue;
        }
        *at = toggle->next;
        toggle->next = dropped;
        dropped = toggle;
    }
}

void toggles_mark(void)
{
    for (const struct toggle *toggle = toggles; toggle; toggle = toggle->next)
        if (toggle->status == GC_TOGGLE_REF_STRONG)
            mf_mark_range_(&toggle->object, &toggle->object + 1);
}

int GC_toggleref_add(void *object, int is_strong)
{
    if (!GC_get_toggleref_func())
        return GC_SUCCESS;
    struct toggle *toggle = malloc(sizeof *toggle);
    if (!toggle)
        return GC_NO_MEMORY;
    *toggle = (struct toggle){object, is_strong ? GC_TOGGLE_REF_STRONG : GC_TOGGLE_REF_WEAK, NULL};
    if (mf_link_add(&toggle->object, object, MF_LONG_LINK)) {
        free(toggle);
        return GC_NO_MEMORY;
    }
    GC_alloc_lock();
    toggle->next = toggles;
    toggles = toggle;
    struct toggle *spent = dropped;
    dropped = NULL;
    GC_alloc_unlock();
    mf_keep_alive(object);
    for (struct toggle *next; spent; spent = next) {
        next = spent->next;
        mf_link_remove(&spent->object, MF_LONG_LINK);
        free(spent);
    }
    return GC_SUCCESS;
}
