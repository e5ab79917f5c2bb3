/* Each object of such a kind gets a finalizer, which calls the disclaim procedure. */
#include "disclaim.h"

#include "finalizers.h"

static _Thread_local const void *current;

static void ask(void *object, void *given)
{
    const struct disclaimer *disclaimer = given;
    GC_alloc_lock();
    current = object;
    bool keeps = !mf_look_up_(object).has_finalizer && disclaimer->procedure(object);
    current = NULL;
    GC_alloc_unlock();
    if (keeps)
        disclaim_watch(object, disclaimer);
}

bool disclaim_watch(void *object, const struct disclaimer *disclaimer)
{
    return finalizers_watch(object,
                            (struct mf_finalizer){ask, (void *)disclaimer, disclaimer->order});
}

const void *disclaim_current(void)
{
    return current;
}

static int run_closure(void *base)
{
    const struct GC_finalizer_closure **words = base;
    words[0]->proc(words + 1, words[0]->cd);
    return false;
}

/* The closure's address is the word before the object. */
void *GC_finalized_malloc(size_t bytes, const struct GC_finalizer_closure *closure)
{
    static const struct disclaimer disclaimer = {run_closure, MF_ORDERED};
    const void **words = GC_malloc(MIN(bytes, SIZE_MAX / 2) + sizeof *words);
    if (!words)
        return NULL;
    words[0] = closure;
    return GC_get_find_leak() || disclaim_watch(words, &disclaimer) ? words + 1 : NULL;
}
