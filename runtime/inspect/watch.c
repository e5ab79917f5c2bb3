/* Chooses the pages to watch, and judges each write to them. */
#include "inspect/watch.h"

#include "inspect/colours.h"
#include "inspect/describe.h"
#include "inspect/store_checks.h"
#include "inspect/world.h"
#include "os/backtrace.h"
#include "os/watch.h"
#include "threads/thread.h"

#include <stdio.h>
#include <string.h>

static char watched_type[256];

/* "node" will do for "struct node". */
static bool is_watched(const struct layout *layout)
{
    const char *space = strchr(layout->name, ' ');
    return strcmp(layout->name, watched_type) == 0 ||
           (space && strcmp(space + 1, watched_type) == 0);
}

static void report(const uintptr_t *slot, uintptr_t value, uintptr_t next)
{
    if (!first_warning_for(next, WARN_WATCHED))
        return;
    struct os_backtrace calls;
    os_backtrace_take(&calls, next);
    os_say("watch: %s was set to the %s with no barrier", describe_slot(slot).text,
           describe_object(heap_object_of(value)).text);
    for (size_t i = 0; i < calls.depth; i++)
        os_say("    %s %s", i ? "called from" : "in", describe_code(calls.frames[i]).text);
}

/* The barrier shades a value before it goes into a black object, and a newborn before it goes into
 * a condemned one. So such a value that is still young has not met it. A thread that owes an answer
 * may rightly have stored with its barrier off, and the holder may have been shaded between a
 * barrier and its store. That store may be another thread's, since the page is open to all. */
static bool missed_barrier(const uintptr_t *slot)
{
    unsigned word = marking_word();
    uintptr_t value = __atomic_load_n(slot, __ATOMIC_RELAXED);
    size_t holder = heap_object_of((uintptr_t)slot), target = world_object_of(value);
    unsigned colour = target ? heap_paint_at(target) : FREE;
    unsigned older = black_in(word) | (colour & condemned_in(word) ? 0 : condemned_in(word));
    return holder && heap_paint_at(holder) & older && colour & ANY_YOUNG & white_in(word) &&
           !thread_is_asked() && !store_checks_saw(slot, value) &&
           span_traces(heap_span_at(holder), heap_offset_of((uintptr_t)slot)) &&
           !store_checks_excuse(slot);
}

static bool take_faults(void)
{
    static const struct os_watcher watcher = {missed_barrier, report};
    return os_watch_start(heap.base, mf_the_heap_.bytes, &watcher);
}

void watch_start(const char *type)
{
    store_checks_keep_recent();
    if (take_faults())
        snprintf(watched_type, sizeof watched_type, "%s", type);
    else
        os_say("MAYFLY_WATCH: only x86-64 can watch writes; the verifier runs without that");
}

static void set_watched(const struct block *span, bool watched)
{
    os_watch_pages(heap.base + span_offset(span), (size_t)span->blocks * BLOCK_BYTES, watched);
}

static void set_watched_if_of_type(const struct block *span, void *watched)
{
    if (is_watched(span->class->layout))
        set_watched(span, *(bool *)watched);
}

static void resume_span(const struct block *span, void *unused)
{
    (void)unused;
    size_t cells = is_watched(span->class->layout) ? span->class->span_cells : 0;
    for (size_t object = span_offset(span); cells--; object += span->class->bytes) {
        if (heap_paint_at(object) & black_in(marking_word())) {
            set_watched(span, true);
            return;
        }
    }
}

void watch_all(bool watched)
{
    if (*watched_type && (!watched || take_faults()))
        world_visit_spans(set_watched_if_of_type, &watched);
}

void watch_survivors(void)
{
    if (*watched_type && take_faults())
        world_visit_spans(resume_span, NULL);
}

void watch_advise(size_t holder)
{
    const struct layout *layout = world_layout_of(holder);
    if (!is_watched(layout))
        os_say("    to find the line of the write, run again with MAYFLY_WATCH='%s'", layout->name);
}
