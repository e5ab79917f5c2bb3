/* One interleaving for each step and each numbered rule of docs/design.md, on the real code. Each
 * test is known to fail when its rule is broken: see tests/breakages. */
#include "races/actor.h"

#include "collector/answer.h"
#include "grey/marker.h"
#include "heap/sweep.h"
#include "heap/trim.h"
#include "os/memory.h"
#include "threads/thread.h"
#include "verify/stepping.h"

#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

/* The scene is a list of three: `holder`, which is a root, then an item, and then its child. */
static struct node *holder, *elsewhere;
static uintptr_t item, child;

TEST_HELPER void build_scene(void)
{
    struct node *first = new_node(0), *second = new_node(1), *third = new_node(2);
    mf_store(&second->left, third);
    mf_store(&first->left, second);
    mf_store(&holder, first);
    item = hide(second);
    child = hide(third);
}

static void set_scene(void)
{
    start_manual();
    CLEANLY(build_scene());
}

TestSuite(step, .init = set_scene, .timeout = 120);
TestSuite(rule, .init = set_scene, .timeout = 120);

static void begin_and_step_until(enum mf_cycle kind, enum phase phase)
{
    clear_stack();
    mf_begin_cycle(kind);
    step_until(phase);
}

/* Makes the caller the item's only owner. */
TEST_HELPER struct node *take_item(void)
{
    return mf_exchange(&holder->left, NULL);
}

TEST_HELPER void drop_item(void)
{
    take_item();
}

TEST_HELPER void put_item_back(void)
{
    mf_store(&holder->right, unhide(item));
}

TEST_HELPER enum mf_colour colour_of(uintptr_t hidden)
{
    return mf_colour_of(unhide(hidden));
}

static void expect_survival(void)
{
    step_until(PHASE_IDLE);
    cr_assert(!is_swept(item) && !is_swept(child));
}

/* ---- The barrier and the steps ---- */

Test(step, the_barrier_shades_what_a_scanned_object_takes)
{
    CLEANLY(drop_item());
    begin_and_step_until(MF_FULL_CYCLE, PHASE_MARK);
    while (mf_colour_of(holder) != MF_BLACK)
        mf_step();
    CLEANLY(put_item_back());
    expect_survival();
}

TEST_HELPER void move_item_to(struct node **slot)
{
    mf_store(slot, take_item());
}

/* It has not answered, so it still takes both objects for young ones that need no barrier. */
static void *store_before_answering(void)
{
    thread_enter();
    actor_hold();
    CLEANLY(move_item_to(&elsewhere->left));
    thread_leave();
    return NULL;
}

Test(step, step_4_waits_for_every_answer)
{
    mf_store(&elsewhere, new_node(3));
    begin_and_step_until(MF_YOUNG_CYCLE, PHASE_FLIP);
    actor_start(store_before_answering, PAUSE_NOWHERE);
    step_while_possible();
    cr_assert(cycle_phase() == PHASE_FLIP && colour_of(item) == MF_WHITE);
    actor_finish();
    expect_survival();
}

/* Too long for the marking that an answer does by itself. */
TEST_HELPER void lengthen_item(void)
{
    struct node *last = unhide(child);
    for (int i = 0; i < 100000; i++)
        last = mf_store(&last->left, new_node(0));
    child = hide(last);
}

Test(step, step_5_repeats_until_no_stack_has_anything_white)
{
    CLEANLY(lengthen_item());
    begin_and_step_until(MF_FULL_CYCLE, PHASE_MARK);
    struct node *held = take_item();
    expect_survival();
    mf_keep_alive(held);
}

static struct node *volatile assigned_once;

TEST_HELPER void assign_item(void)
{
    assigned_once = take_item();
}

Test(step, step_5_scans_the_globals)
{
    begin_and_step_until(MF_FULL_CYCLE, PHASE_MARK);
    CLEANLY(assign_item());
    expect_survival();
}

/* Writes to such a stack are no longer tracked, so each try at an answer starts from its top. */
Test(step, a_deep_stack_that_is_always_rewritten_takes_few_tries)
{
    volatile char deep[4 * MIB];
    for (int cycle = 0; cycle < 6; cycle++) {
        for (size_t at = 0; at < sizeof deep; at += KIB)
            deep[at] = 1;
        begin_and_step_until(MF_YOUNG_CYCLE, PHASE_MARK);
        step_until(PHASE_IDLE);
        cr_assert(answers_root_bytes() < 16 * sizeof deep, "%zu MiB", answers_root_bytes() / MIB);
    }
}

/* ---- The rules ---- */

static void *sweep(void)
{
    thread_enter();
    sweep_some();
    thread_leave();
    return NULL;
}

Test(rule, rule_1_no_cycle_begins_while_a_sweeper_is_at_work)
{
    begin_and_step_until(MF_FULL_CYCLE, PHASE_SWEEP);
    actor_start(sweep, PAUSE_SWEEP_CLAIMED);
    step_while_possible();
    cr_assert(cycle_phase() == PHASE_SWEEP);
    actor_finish();
    expect_survival();
}

static struct node **_Atomic mailbox;

static void *wait_for_mail(void)
{
    struct node *mail = NULL;
    mailbox = &mail;
    actor_hold();
    mailbox = NULL;
    return NULL;
}

Test(rule, rule_2_a_slot_in_a_stack_is_guarded)
{
    actor_start(wait_for_mail, PAUSE_NOWHERE);
    begin_and_step_until(MF_FULL_CYCLE, PHASE_MARK);
    CLEANLY(move_item_to(mailbox));
    cr_assert(colour_of(item) == MF_GREY);
    expect_survival();
    actor_finish();
}

static sem_t mail_has_come;
static struct thread *_Atomic lender;

static void *lend_slot(void *unused)
{
    struct node *mail = NULL;
    mailbox = &mail;
    lender = &this_thread;
    sem_wait(&mail_has_come);
    mailbox = NULL;
    return unused;
}

/* Starts a thread whose stack is a pointer-free object, and returns once it is parked. */
static pthread_t start_lender(void)
{
    if (sanitizers_are_present())
        cr_skip("a sanitizer's own sem_wait may take the place of the one that parks");
    pthread_attr_t attributes;
    pthread_t thread;
    cr_assert(!sem_init(&mail_has_come, 0, 0) && !pthread_attr_init(&attributes) &&
              !pthread_attr_setstack(&attributes, mf_alloc_data_aligned(MIB, 64 * KIB), MIB) &&
              !pthread_create(&thread, &attributes, lend_slot, NULL));
    pthread_attr_destroy(&attributes);
    while (!lender || atomic_load(&lender->state) != THREAD_PARKED)
        os_yield();
    return thread;
}

static void finish_lender(pthread_t thread)
{
    sem_post(&mail_has_come);
    cr_assert(!pthread_join(thread, NULL));
}

TEST_HELPER void copy_item_to_mailbox(void)
{
    mf_copy(mailbox, &(struct node *){take_item()}, sizeof *mailbox);
}

Test(rule, rule_2_a_copy_into_a_pointer_free_stack_is_guarded)
{
    pthread_t thread = start_lender();
    mf_collect();
    begin_and_step_until(MF_FULL_CYCLE, PHASE_MARK);
    CLEANLY(copy_item_to_mailbox());
    cr_assert(colour_of(item) == MF_GREY);
    expect_survival();
    finish_lender(thread);
}

TEST_HELPER void check_item_for_mailbox(void)
{
    mf_pointer_barrier_(mailbox, (uintptr_t)unhide(item));
}

TEST_HELPER void put_item_in_mailbox(void)
{
    *mailbox = take_item();
}

/* The barrier finds both the item and the stack young. The store comes after the stack's scan. */
static void *mail_item_before_answering(void)
{
    CLEANLY(check_item_for_mailbox());
    thread_enter();
    actor_hold();
    CLEANLY(put_item_in_mailbox());
    thread_leave();
    return NULL;
}

Test(rule, rule_2_a_stack_in_a_young_object_is_scanned_again)
{
    pthread_t thread = start_lender();
    begin_and_step_until(MF_YOUNG_CYCLE, PHASE_FLIP);
    actor_start(mail_item_before_answering, PAUSE_NOWHERE);
    step_while_possible();
    cr_assert(cycle_phase() == PHASE_FLIP && colour_of(item) == MF_WHITE);
    actor_finish();
    expect_survival();
    finish_lender(thread);
}

/* The two halves of mf_store, with a handshake in between. */
static void *store_slowly(void)
{
    struct node *value = take_item();
    actor_hold();
    bool needs_shading = mf_needs_shading_(&holder->right, (uintptr_t)value);
    actor_hold();
    holder->right = value;
    return (void *)(uintptr_t)needs_shading;
}

Test(rule, rule_3_step_2_shades_what_is_about_to_be_stored)
{
    actor_start(store_slowly, PAUSE_NOWHERE);
    begin_and_step_until(MF_FULL_CYCLE, PHASE_ARM);
    actor_resume();
    step_until(PHASE_FLIP);
    cr_assert(colour_of(item) == MF_GREY);
    cr_assert(!actor_finish(), "the barrier was on at the check");
    expect_survival();
}

/* A new thread's first slow path scans its stack, so it must come before the race. */
static void enrol(void)
{
    thread_enter();
    thread_leave();
}

/* The item is then black, and waits in this thread's own chunk. */
static void *shade_item(void)
{
    enrol();
    CLEANLY(move_item_to(&elsewhere));
    actor_hold();
    return NULL;
}

Test(rule, rule_4_an_answer_tells_of_shading)
{
    CLEANLY(lengthen_item());
    begin_and_step_until(MF_FULL_CYCLE, PHASE_MARK);
    actor_start(shade_item, PAUSE_NOWHERE);
    step_until(PHASE_RESCAN);
    mf_step();
    cr_assert(cycle_phase() == PHASE_MARK);
    step_while_possible();
    expect_survival();
    actor_finish();
}

Test(rule, rule_4_an_exit_tells_of_shading)
{
    begin_and_step_until(MF_FULL_CYCLE, PHASE_MARK);
    actor_start(shade_item, PAUSE_NOWHERE);
    step_until(PHASE_RESCAN);
    actor_finish();
    expect_survival();
}

/* No stack had the item at the last round; it comes as from a weak reference. */
static void *revive_item(void)
{
    enrol();
    CLEANLY(put_item_back());
    actor_hold();
    return NULL;
}

Test(rule, rule_5_shading_after_the_last_round_keeps_marking_open)
{
    CLEANLY(drop_item());
    begin_and_step_until(MF_FULL_CYCLE, PHASE_GLOBALS);
    actor_start(revive_item, PAUSE_NOWHERE);
    expect_survival();
    actor_finish();
}

Test(rule, rule_5_a_slow_path_that_loses_the_race_leaves_the_dead_alone)
{
    CLEANLY(drop_item());
    begin_and_step_until(MF_FULL_CYCLE, PHASE_GLOBALS);
    actor_start(revive_item, PAUSE_BEFORE_DIRTYING);
    step_until(PHASE_SWEEP);
    actor_finish();
    mf_store(&holder->right, NULL);
    step_until(PHASE_IDLE);
    cr_assert(is_swept(item) && is_swept(child));
}

TEST_HELPER struct mf_weak *weaken_item(void)
{
    return mf_weak_new(take_item());
}

Test(rule, rule_5_a_weak_read_after_the_last_round_revives)
{
    struct mf_weak *weak = weaken_item();
    begin_and_step_until(MF_FULL_CYCLE, PHASE_GLOBALS);
    cr_assert(colour_of(item) == MF_WHITE && hide(mf_weak_get(weak)) == item);
    expect_survival();
}

Test(rule, rule_5_a_weak_read_after_marking_gives_null)
{
    struct mf_weak *weak = weaken_item();
    begin_and_step_until(MF_FULL_CYCLE, PHASE_CLEAR);
    cr_assert(hide((void *)weak->target_) == item && !mf_weak_get(weak));
}

TEST_HELPER void pin_item(void)
{
    mf_pin(take_item());
}

Test(rule, rule_6_a_pin_shades)
{
    begin_and_step_until(MF_FULL_CYCLE, PHASE_MARK);
    CLEANLY(pin_item());
    expect_survival();
}

TEST_HELPER void root_item(struct node **range)
{
    *range = take_item();
    mf_add_roots(range, sizeof *range);
}

Test(rule, rule_6_a_new_range_is_shaded)
{
    struct node **range = malloc(sizeof *range);
    begin_and_step_until(MF_FULL_CYCLE, PHASE_MARK);
    CLEANLY(root_item(range));
    expect_survival();
    mf_remove_roots(range);
    free(range);
}

static void *return_item(void)
{
    actor_hold();
    return take_item();
}

Test(rule, rule_7_a_result_is_a_root_until_it_is_joined)
{
    actor_start(return_item, PAUSE_NOWHERE);
    actor_resume();
    begin_and_step_until(MF_FULL_CYCLE, PHASE_MARK);
    expect_survival();
    cr_assert(hide(actor_finish()) == item);
}

static void *return_item_to_dormant(void *joiner)
{
    while (!atomic_load(&((struct thread *)joiner)->dormant))
        run_cycle(MF_YOUNG_CYCLE);
    struct node *result = new_node(5);
    item = hide(result);
    return result;
}

static void *join_after_long_wait(void)
{
    pthread_t thread;
    void *result = NULL;
    if (!pthread_create(&thread, NULL, return_item_to_dormant, &this_thread))
        pthread_join(thread, &result);
    return result;
}

Test(rule, rule_7_a_result_is_a_root_of_a_dormant_joiner)
{
    if (sanitizers_are_present())
        cr_skip("a sanitizer's own pthread_join may take the place of the one that parks");
    actor_start(join_after_long_wait, PAUSE_BEFORE_UNPARKING);
    begin_and_step_until(MF_YOUNG_CYCLE, PHASE_MARK);
    step_until(PHASE_IDLE);
    cr_assert(!is_swept(item));
    cr_assert(hide(actor_finish()) == item);
}

Test(rule, rule_7_an_exit_flushes)
{
    actor_start(shade_item, PAUSE_NOWHERE);
    actor_finish();
    begin_and_step_until(MF_YOUNG_CYCLE, PHASE_MARK);
    expect_survival();
}

static uintptr_t newborn;

TEST_HELPER void make_newborn(void)
{
    newborn = hide(new_node(4));
}

static void *allocate_newborn(void)
{
    CLEANLY(make_newborn());
    actor_hold();
    return NULL;
}

Test(rule, rule_7_a_new_thread_takes_the_current_state)
{
    begin_and_step_until(MF_FULL_CYCLE, PHASE_GLOBALS);
    actor_start(allocate_newborn, PAUSE_NOWHERE);
    step_until(PHASE_IDLE);
    cr_assert(!is_swept(newborn));
    actor_finish();
}

static void *store_after_a_time_in_the_background(void)
{
    actor_hold();
    thread_become_background("actor");
    actor_hold();
    thread_become_foreground();
    put_item_back();
    return NULL;
}

/* As the thread that runs the exit handlers may. Its one answer turns its barrier off. */
Test(rule, rule_7_a_thread_from_the_background_takes_the_current_state)
{
    actor_start(store_after_a_time_in_the_background, PAUSE_NOWHERE);
    begin_and_step_until(MF_FULL_CYCLE, PHASE_DROP);
    actor_resume();
    step_until(PHASE_IDLE);
    CLEANLY(item = hide(new_node(1)));
    actor_finish();
    begin_and_step_until(MF_YOUNG_CYCLE, PHASE_IDLE);
    cr_assert(!is_swept(item));
}

Test(rule, rule_8_no_young_cycle_runs_on_a_grey_set_with_gaps)
{
    mark_buffer_flush(&this_thread.marks);
    grey_drop();
    cycle_distrust_grey_set();
    begin_and_step_until(MF_YOUNG_CYCLE, PHASE_MARK);
    expect_survival();
    cr_assert(read_stats().full_cycles == 1);
}

/* The address of the next cell, which no object has yet. */
TEST_HELPER struct node *next_cell(void)
{
    return (struct node *)((char *)unhide(child) + mf_size(holder));
}

Test(rule, rule_9_shading_ignores_free_cells)
{
    mf_store(&elsewhere, next_cell());
    cr_assert(!mf_base(elsewhere));
}

Test(rule, rule_9_shading_ignores_a_run_that_is_being_painted)
{
    actor_start(allocate_newborn, PAUSE_RUN_PAINTED);
    mf_store(&elsewhere, next_cell());
    actor_finish();
    cr_assert(hide(elsewhere) == newborn && colour_of(newborn) == MF_WHITE);
}

/* The newborn is in the same vector of colours as the dead item. */
Test(rule, rule_10_the_sweeper_writes_only_what_it_frees)
{
    mf_collect();
    CLEANLY(drop_item());
    begin_and_step_until(MF_FULL_CYCLE, PHASE_MARK);
    struct node *neighbour = new_node(4);
    step_until(PHASE_SWEEP);
    actor_start(sweep, PAUSE_SWEEP_READ_COLOURS);
    mf_store(&holder->right, neighbour);
    actor_finish();
    cr_assert(is_swept(item) && mf_colour_of(neighbour) == MF_GREY);
}

static size_t count_objects(void)
{
    struct mf_census census;
    cr_assert(mf_census_take(&census, MF_ROOTS_ALL) == 0);
    size_t count = census.live.count;
    mf_census_free(&census);
    return count;
}

Test(rule, rule_10_the_tail_of_a_run_that_is_given_up_is_no_object)
{
    for (int i = 0; i < 1000; i++)
        new_node(0);
    begin_and_step_until(MF_YOUNG_CYCLE, PHASE_MARK);
    cr_assert(count_objects() == 1003);
}

Test(rule, rule_11_root_scans_leave_newborns_white)
{
    begin_and_step_until(MF_FULL_CYCLE, PHASE_MARK);
    struct node *held = new_node(4);
    step_until(PHASE_IDLE);
    cr_assert(mf_colour_of(held) == MF_WHITE && mf_base(held) == held);
}

/* As a worker, which no handshake waits for. */
static void *mark_in_the_background(void)
{
    thread_become_background("actor");
    marker_run(SIZE_MAX, FOREVER);
    return NULL;
}

Test(rule, rule_12_marking_waits_for_a_worker_that_holds_a_chunk)
{
    begin_and_step_until(MF_FULL_CYCLE, PHASE_MARK);
    actor_start(mark_in_the_background, PAUSE_HOLDING_CHUNK);
    step_while_possible();
    cr_assert(cycle_phase() == PHASE_MARK);
    actor_finish();
    expect_survival();
}

/* ---- Trimming ---- */

/* Its last block has room for a page more, of any size up to half a block. */
enum { BUFFER_BYTES = 8 * BLOCK_BYTES + 1, GROWN_BYTES = 9 * BLOCK_BYTES };

static void *trim(void)
{
    thread_enter();
    trim_heap(NULL);
    thread_leave();
    return NULL;
}

static void *grow_and_fill(void *buffer)
{
    return memset(mf_realloc(buffer, GROWN_BYTES), 1, GROWN_BYTES);
}

Test(step, trimming_holds_up_only_the_object_whose_end_it_takes)
{
    if (os_page_bytes() >= BLOCK_BYTES)
        cr_skip("a large object's end has no whole page");
    char *buffer = mf_alloc_data(BUFFER_BYTES);
    actor_start(trim, PAUSE_TRIMMING);
    cr_assert(mf_alloc_data(4 * MIB) && mf_alloc(1000));
    pthread_t grower;
    cr_assert(!pthread_create(&grower, NULL, grow_and_fill, buffer));
    /* A correct heap keeps it waiting however long this is, so the bound can only hide a fault. */
    os_sleep(20 * MILLISECOND);
    actor_finish();
    void *grown;
    cr_assert(!pthread_join(grower, &grown) && grown == buffer);
    cr_assert(!memchr(buffer, 0, GROWN_BYTES));
}
