/* Searches from all other roots first, and then sees how much each word of a stack adds. */
#include "inspect/growth.h"

#include "collector/schedule.h"
#include "inspect/describe.h"
#include "inspect/reach.h"
#include "os/frames.h"
#include "os/output.h"
#include "os/proc.h"
#include "threads/stop.h"

#define FIRST_REPORT (64 * MIB)

struct search {
    struct reach reach;
    struct root holder;
    size_t held;
};

struct relay {
    root_fn *visit;
    void *context;
};

static bool is_in_a_thread_stack(const struct root *root)
{
    return root->kind == ROOT_STACK && root->thread_id;
}

static void relay_unless_in_stack(const struct root *root, void *context)
{
    const struct relay *relay = context;
    if (!is_in_a_thread_stack(root))
        relay->visit(root, relay->context);
}

static void visit_other_roots(root_fn *visit, void *context)
{
    world_visit_roots(relay_unless_in_stack, &(struct relay){visit, context});
}

static void weigh(const struct root *root, void *context)
{
    struct search *search = context;
    size_t bytes = is_in_a_thread_stack(root) ? reach_extend(&search->reach, root->object) : 0;
    if (bytes > search->held) {
        search->held = bytes;
        search->holder = *root;
    }
}

struct code_question {
    uintptr_t address;
    bool past_program, is_own;
};

static void ask_module(const struct os_code *code, void *context)
{
    struct code_question *question = context;
    size_t bytes = code->end - code->start;
    question->is_own |= question->past_program && question->address - code->start < bytes &&
                        (uintptr_t)ask_module - code->start < bytes;
    question->past_program = true;
}

/* Mayfly's frames hold the program's registers. Linked into the program, they cannot be told. */
static bool is_own_code(uintptr_t address)
{
    struct code_question question = {.address = address};
    os_visit_code(ask_module, &question);
    return question.is_own;
}

static uintptr_t function_holding(const struct root *root)
{
    struct os_thread *owner = threads_next_stopped(NULL);
    while (owner && os_thread_id(owner) != root->thread_id)
        owner = threads_next_stopped(owner);
    if (!owner || thread_of(owner)->frame_note.frame != thread_of(owner)->stack_pointer)
        return 0;
    struct frame_note note = thread_of(owner)->frame_note;
    struct os_call call = {(uintptr_t)note.frame + 2 * WORD, note.return_address,
                           ~note.not_frame_pointer};
    return os_function_holding(root->slot, call, is_own_code);
}

static void report(const struct search *search)
{
    char thread[OS_THREAD_NAME_BYTES];
    os_name_of_thread(thread, os_process_id(), search->holder.thread_id);
    uintptr_t function = function_holding(&search->holder);
    os_say(
        "%zu MiB are held by one word in the stack of thread %d (%s)%s%s. It points to %p; if the "
        "program is done with that, the word is stale",
        search->held / MIB, search->holder.thread_id, thread, function ? ", in " : "",
        function ? describe_code(function).text : "", (void *)(heap.base + search->holder.object));
}

static void explain(void *unused)
{
    (void)unused;
    struct search search = {0};
    if (reach_search(&search.reach, visit_other_roots))
        world_visit_roots(weigh, &search);
    reach_free(&search.reach);
    if (search.held > schedule_history().live / 4)
        report(&search);
}

void growth_explain_if_due(void)
{
    static size_t next_report = FIRST_REPORT;
    size_t live = schedule_history().live;
    if (live < next_report)
        return;
    next_report = 2 * live;
    world_stop_with_baton(explain, NULL);
}
