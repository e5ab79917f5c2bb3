/* The handlers of the fault before a watched write, and of the trap after it. */
#include "os/watch.h"

#include "os/linux/signals.h"
#include "os/memory.h"
#include "os/output.h"

#include <errno.h>
#include <limits.h>
#include <sys/mman.h>

#define FAULT_SIGNALS (BIT(SIGSEGV) | BIT(SIGTRAP))

void os_watch_pages(void *start, size_t bytes, bool watched)
{
    os_syscall(SYS_mprotect, (long)start, (long)bytes, PROT_READ | (watched ? 0 : PROT_WRITE), 0, 0,
               0);
}

static _Atomic bool in_use;

void os_watch_admit_thread(void)
{
    if (atomic_load_explicit(&in_use, memory_order_relaxed))
        change_mask(SIG_UNBLOCK, FAULT_SIGNALS);
}

#ifdef __x86_64__

enum {
    TRAP_FLAG = 0x100,
    PAGE_BYTES = 4096,
    WIDEST_WRITE = 64 / sizeof(uintptr_t) + 1, /* in words, if it is not aligned */
    MOST_PAGES = 16,                           /* that one instruction writes to */
};

static struct {
    uintptr_t start;
    size_t bytes;
    const struct os_watcher *watcher;
    struct kernel_action before_faults, before_traps;
} watch;

/* One thread steps at a time. It takes no other signal meanwhile, so nothing can keep it. */
static _Atomic int stepping_thread;
static struct step {
    uint64_t signal_mask; /* the thread's own */
    size_t count;
    struct written {
        uintptr_t *words;
        size_t count;
        uintptr_t complements[WIDEST_WRITE]; /* of what they held, so that these are no roots */
    } pages[MOST_PAGES];
} step;

/* A report needs more stack than a sigaltstack may have, so the trap stays off that. */
static void take_signal(int number, os_handler_fn *handle, struct kernel_action *before)
{
    struct kernel_action found = action_of(number), action = action_for(handle, found);
    if (found.handle == handle)
        return;
    *before = found;
    action.flags &= number == SIGTRAP ? ~(unsigned long)SA_ONSTACK : ULONG_MAX;
    set_action(number, action, NULL);
}

static void pass_on(const struct kernel_action *action, int number, siginfo_t *info, void *context)
{
    if (is_function(action->handle)) {
        action->handle(number, info, context);
        return;
    }
    set_action(number, *action, NULL);
    os_syscall(SYS_tgkill, os_process_id(), os_own_thread_id(), number, 0, 0, 0);
}

static bool is_gone(int thread)
{
    return os_syscall(SYS_tgkill, os_process_id(), thread, 0, 0, 0, 0) == -ESRCH;
}

/* The child of a fork takes over from a thread that was stepping in the parent. */
static void begin_step(struct os_interruption *at)
{
    for (int holder = 0;
         !atomic_compare_exchange_strong(&stepping_thread, &holder, os_own_thread_id());
         holder = is_gone(holder) ? holder : 0)
        os_yield();
    step.count = 0;
    step.signal_mask = MASK(at);
    MASK(at) = ~FAULT_SIGNALS;
    at->context.uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    uintptr_t address = round_down((uintptr_t)info->si_addr, sizeof(uintptr_t));
    bool stepping = atomic_load(&stepping_thread) == os_own_thread_id();
    if (info->si_code != SEGV_ACCERR || address - watch.start >= watch.bytes ||
        (stepping && step.count == MOST_PAGES)) {
        pass_on(&watch.before_faults, number, info, context);
        return;
    }
    if (!stepping)
        begin_step(context);
    os_watch_pages((void *)round_down(address, PAGE_BYTES), PAGE_BYTES, false);
    struct written *page = &step.pages[step.count++];
    page->words = (uintptr_t *)address;
    page->count = MIN(WIDEST_WRITE, (PAGE_BYTES - address % PAGE_BYTES) / sizeof(uintptr_t));
    for (size_t i = 0; i < page->count; i++)
        page->complements[i] = ~page->words[i];
}

static const uintptr_t *find_wrong_word(void)
{
    for (const struct written *page = step.pages; page < step.pages + step.count; page++)
        for (size_t i = 0; i < page->count; i++)
            if (page->complements[i] != ~page->words[i] && watch.watcher->is_wrong(&page->words[i]))
                return &page->words[i];
    return NULL;
}

static void on_trap(int number, siginfo_t *info, void *context)
{
    if (atomic_load(&stepping_thread) != os_own_thread_id()) {
        pass_on(&watch.before_traps, number, info, context);
        return;
    }
    struct os_interruption *at = context;
    at->context.uc_mcontext.gregs[REG_EFL] &= ~(greg_t)TRAP_FLAG;
    MASK(at) = step.signal_mask;
    const uintptr_t *wrong = find_wrong_word();
    uintptr_t value = wrong ? *wrong : 0;
    for (size_t i = 0; i < step.count; i++)
        os_watch_pages((void *)round_down((uintptr_t)step.pages[i].words, PAGE_BYTES), PAGE_BYTES,
                       true);
    step = (struct step){0}; /* its addresses would be roots */
    atomic_store(&stepping_thread, 0);
    if (wrong) {
        os_set_signal_mask(MASK(at)); /* the report may wait for a lock */
        watch.watcher->report(wrong, value, (uintptr_t)PC(at));
    }
}

bool os_watch_start(const void *start, size_t bytes, const struct os_watcher *watcher)
{
    watch.start = (uintptr_t)start;
    watch.bytes = bytes;
    watch.watcher = watcher;
    atomic_store(&in_use, true);
    take_signal(SIGSEGV, on_fault, &watch.before_faults);
    take_signal(SIGTRAP, on_trap, &watch.before_traps);
    return true;
}

#else

bool os_watch_start(const void *start, size_t bytes, const struct os_watcher *watcher)
{
    (void)start, (void)bytes, (void)watcher;
    return false;
}

#endif
