/* Boehm's finalizers. Its programs may have one thread and no locks, so finalizers run only where
 * such a program expects them: inside its own calls to the collector. */
#include "finalizers.h"

#include "settings.h"

#include <errno.h>
#include <gc/gc.h>
#include <mayfly.h>

DEFINE_SETTING(int, finalize_on_demand, 0);
DEFINE_SETTING(GC_finalizer_notifier_proc, finalizer_notifier, NULL);

atomic_bool mf_cc_has_finalizers;
/* The program has been told that some are due, and has not yet run them. */
static atomic_bool has_notified;

static void enrol(void *object, struct mf_finalizer finalizer, GC_finalization_proc *old_run,
                  void **old_argument)
{
    if (!mf_cc_has_finalizers) {
        mf_finalize_on_request();
        mf_cc_has_finalizers = true;
    }
    struct mf_finalizer old = {0};
    /* An object that is not collected is no error, and has no finalizer. */
    if (mf_swap_finalizer(object, &finalizer, &old) && errno == ENOMEM)
        return;
    if (old_run)
        *old_run = old.run;
    if (old_argument)
        mf_store(old_argument, old.arg);
}

void GC_register_finalizer(void *object, GC_finalization_proc run, void *argument,
                           GC_finalization_proc *old_run, void **old_argument)
{
    enrol(object, (struct mf_finalizer){run, argument, MF_ORDERED}, old_run, old_argument);
}

void GC_register_finalizer_ignore_self(void *object, GC_finalization_proc run, void *argument,
                                       GC_finalization_proc *old_run, void **old_argument)
{
    enrol(object, (struct mf_finalizer){run, argument, MF_ORDERED_IGNORE_SELF}, old_run,
          old_argument);
}

void GC_register_finalizer_no_order(void *object, GC_finalization_proc run, void *argument,
                                    GC_finalization_proc *old_run, void **old_argument)
{
    enrol(object, (struct mf_finalizer){run, argument, MF_UNORDERED}, old_run, old_argument);
}

int GC_should_invoke_finalizers(void)
{
    return mf_cc_has_finalizers && mf_finalizers_due();
}

int GC_invoke_finalizers(void)
{
    has_notified = false;
    return mf_cc_has_finalizers ? (int)mf_run_finalizers() : 0;
}

void mf_cc_poll_finalizers(void)
{
    if (!GC_should_invoke_finalizers())
        return;
    if (!GC_finalize_on_demand)
        GC_invoke_finalizers();
    else if (GC_finalizer_notifier && !atomic_exchange(&has_notified, true))
        GC_finalizer_notifier();
}
