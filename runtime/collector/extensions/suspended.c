/* A scan shades newborns too, as if they had been stored into an old object. The stack then costs
 * nothing until it runs again or a full cycle comes. */
#include "collector/extensions/suspended.h"

#include "heap/spans.h"
#include "os/memory.h"
#include "threads/fiber.h"

enum { STACKS_PER_CLOCK = 8 };

static struct {
    size_t next, end;          /* of the numbers that a full cycle must scan */
    struct mf_stack *taken;    /* what is left of the list */
    struct mf_stack *unlisted; /* taken off that, and not yet scanned */
    bool wants_list;
    struct shader shader;
} scans;

void suspended_begin_cycle(bool full)
{
    scans.next = 0;
    scans.end = full ? fibers_count() : 0;
    scans.wants_list = true;
}

void suspended_look_again(void)
{
    scans.wants_list = true;
}

UNSANITIZED static void shade_all(const char *start, const char *end, void *shader)
{
    const volatile mf_word_ *word = (const mf_word_ *)round_up((uintptr_t)start, WORD);
    valgrind_ignore_errors(true);
    for (; (const char *)(word + 1) <= end; word++) {
        uintptr_t address = *word & mf_the_heap_.pointer_mask;
        if (address - (uintptr_t)heap.base > heap_top())
            continue;
        shade_new_root(shader, address);
        shade_new_root(shader, address - 1);
    }
    valgrind_ignore_errors(false);
}

/* A program may have unmapped an unfinished fiber's stack without telling. */
static void visit_if_mapped(const struct mf_stack *fiber, os_range_fn *visit, void *context)
{
    if (os_is_mapped(fiber->high - 1))
        fiber_visit(fiber, visit, context);
}

/* Until the next cycle, stores into such an object go unguarded. */
static bool lies_in_newborn(const struct mf_stack *fiber)
{
    size_t object = heap_object_of((uintptr_t)fiber->low);
    return object &&
           spans_touched_by(heap_span_at(object), ANY_YOUNG & ~condemned_in(marking_word()));
}

/* Returns false if a thread is scanning it, and must be waited for. */
static bool scan(struct mf_stack *fiber, bool even_if_rested)
{
    enum fiber_state state = fiber_try_hold(fiber);
    if (state != FIBER_SUSPENDED)
        return state != FIBER_HELD;
    uint32_t ticket = (uint32_t)(atomic_load(&request.word) >> 32);
    if (marking_word() & MARKING_CLEAN && fiber->clean_for == ticket && !fiber->rested) {
        fiber_list(fiber);
    } else if (!fiber->rested || even_if_rested) {
        visit_if_mapped(fiber, shade_all, &scans.shader);
        fiber->rested = !lies_in_newborn(fiber);
        if (!fiber->rested)
            fiber_list(fiber);
        fiber->clean_for = ticket;
    }
    fiber_let_go(fiber);
    return true;
}

static enum step scan_one(void)
{
    if (scans.next < scans.end) {
        bool scanned = scan(fiber_numbered(scans.next), true);
        scans.next += scanned;
        return scanned ? STEP_TAKEN : STEP_BLOCKED;
    }
    if (!scans.unlisted && !scans.taken && scans.wants_list) {
        scans.wants_list = false;
        scans.taken = fibers_take_listed();
    }
    if (!scans.unlisted && !scans.taken)
        return STEP_NONE_LEFT;
    if (!scans.unlisted) {
        scans.unlisted = scans.taken;
        scans.taken = scans.unlisted->next_listed;
        atomic_store(&scans.unlisted->listed, false);
    }
    if (!scan(scans.unlisted, false))
        return STEP_BLOCKED;
    scans.unlisted = NULL;
    return STEP_TAKEN;
}

enum step suspended_shade_some(uint64_t deadline)
{
    enum step first = scan_one();
    for (unsigned count = 1;
         first == STEP_TAKEN && (count % STACKS_PER_CLOCK || os_now() < deadline); count++)
        if (scan_one() != STEP_TAKEN)
            break;
    shader_report(&scans.shader);
    return first;
}

void suspended_visit(os_range_fn *visit, void *context)
{
    for (size_t i = 0; i < fibers_count(); i++)
        if (atomic_load(&fiber_numbered(i)->state) == FIBER_SUSPENDED)
            visit_if_mapped(fiber_numbered(i), visit, context);
}
