/* A stale word does harm when it leads into a long chain, so only that sign brings a search. A copy
 * of the process makes it: from all other roots first, to see how much each word of a stack
 * adds. */
#include "inspect/growth.h"

#include "collector/schedule.h"
#include "inspect/describe.h"
#include "inspect/reach.h"
#include "os/copy.h"
#include "os/frames.h"
#include "os/output.h"
#include "os/proc.h"
#include "threads/stop.h"

#include <unistd.h>

#define FIRST_REPORT (64 * MIB)

enum { LONG_CHAIN = 2048, MOST_STEPS = 8 * LONG_CHAIN, WIDEST_LINK = 4096 };

struct search {
    int process; /* that the copy is of */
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
    os_name_of_thread(thread, search->process, search->holder.thread_id);
    uintptr_t function = function_holding(&search->holder);
    os_say(
        "%zu MiB are held by one word in the stack of thread %d (%s)%s%s. It points to %p; if the "
        "program is done with that, the word is stale",
        search->held / MIB, search->holder.thread_id, thread, function ? ", in " : "",
        function ? describe_code(function).text : "", (void *)(heap.base + search->holder.object));
}

static int explain(void *process)
{
    struct search search = {.process = *(int *)process};
    if (reach_search(&search.reach, visit_other_roots))
        world_visit_roots(weigh, &search);
    if (search.held > schedule_history().live / 4)
        report(&search);
    return 0;
}

/* Of an object's links to its own kind, other than the way back, the first and the last. */
struct links {
    size_t object, previous, ends[2];
};

static void note_link(size_t word, size_t target, void *context)
{
    (void)word;
    struct links *links = context;
    if (target == links->previous || world_layout_of(target) != world_layout_of(links->object) ||
        world_bytes_of(target) != world_bytes_of(links->object))
        return;
    links->ends[0] = links->ends[0] ? links->ends[0] : target;
    links->ends[1] = target;
}

/* Follows one of the two from each object. It meets its `landmark` again if it goes in a circle. */
static size_t chain_length(size_t object, size_t end)
{
    size_t length = 0;
    for (size_t previous = 0, landmark = 0; object && object != landmark && length < LONG_CHAIN &&
                                            world_bytes_of(object) <= WIDEST_LINK;
         length++) {
        landmark = length & (length - 1) ? landmark : object;
        struct links links = {object, previous, {0, 0}};
        world_visit_edges(object, note_link, &links);
        previous = object;
        object = links.ends[end];
    }
    return length;
}

struct probe {
    size_t steps;
    bool found_chain;
    int copy;
};

static void probe_root(const struct root *root, void *context)
{
    struct probe *probe = context;
    for (size_t end = 0;
         end < 2 && is_in_a_thread_stack(root) && !probe->found_chain && probe->steps < MOST_STEPS;
         end++) {
        size_t length = chain_length(root->object, end);
        probe->steps += length;
        probe->found_chain = length == LONG_CHAIN;
    }
}

static void start_copy_if_suspect(void *context)
{
    struct probe *probe = context;
    world_visit_roots(probe_root, probe);
    int process = os_process_id();
    if (probe->found_chain)
        probe->copy = os_copy_start(explain, &process, STDERR_FILENO);
}

static void *await_copy(void *copy)
{
    os_copy_wait((int)(intptr_t)copy);
    return NULL;
}

void growth_explain_if_due(void)
{
    static size_t next_report = FIRST_REPORT;
    size_t live = schedule_history().live;
    if (live < next_report)
        return;
    next_report = 2 * live;
    struct probe probe = {0};
    world_stop_with_cycle_lock(start_copy_if_suspect, &probe);
    if (probe.copy && !os_spawn(await_copy, (void *)(intptr_t)probe.copy, 64 * KIB))
        os_copy_wait(probe.copy);
}
