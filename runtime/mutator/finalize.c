/* The program's calls for finalizers. */
#include "collector/coordinator.h"
#include "finalizers/finalizers.h"
#include "finalizers/queue.h"
#include "grey/features_in_use.h"
#include "mutator/pressure.h"

#include <errno.h>

static int fail(int error)
{
    errno = error;
    return -1;
}

/* `finalizer` comes back as the one that it replaced. */
ALWAYS_INLINE int swap(void *pointer, struct mf_finalizer *finalizer)
{
    size_t object = heap_object_of((uintptr_t)pointer);
    if (!object || (unsigned)finalizer->order > MF_ORDERED_IGNORE_SELF)
        return fail(EINVAL);
    features_use(FINALIZERS);
    void *arg = finalizer->arg = finalizer->run ? finalizer->arg : NULL;
    bool registers = finalizer->run;
    if (!finalizers_swap(object, finalizer))
        return fail(ENOMEM);
    coordinator_expect_garbage();
    if (registers) {
        finalizer_queue_pace();
        pressure_check_descriptors();
    }
    finalizer_queue_run_if_refused();
    mf_keep_alive(pointer);
    mf_keep_alive(arg);
    return 0;
}

int mf_on_finalize(void *object, mf_finalizer_fn *run, void *arg)
{
    return swap(object, &(struct mf_finalizer){run, arg, MF_UNORDERED});
}

int mf_swap_finalizer(void *object, const struct mf_finalizer *finalizer, struct mf_finalizer *old)
{
    struct mf_finalizer swapped = *finalizer;
    int result = swap(object, &swapped);
    if (old)
        *old = result == 0 ? swapped : (struct mf_finalizer){0};
    return result;
}

void mf_await_finalizers(void)
{
    finalizer_queue_await(FOREVER);
}

void mf_finalize_on_request(void)
{
    finalizer_queue_keep_for_program();
}

size_t mf_run_finalizers(void)
{
    return finalizer_queue_run();
}

bool mf_finalizers_due(void)
{
    return finalizer_queue_any();
}
