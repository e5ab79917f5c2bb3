/* Narrow interleavings of handshakes, each held open by hand. */
#include "support/nodes.h"

#include "collector/cycle.h"
#include "collector/schedule.h"
#include "inspect/world.h"
#include "threads/cores.h"
#include "threads/handshake.h"
#include "threads/stop.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

static _Atomic int stage;
static uintptr_t hidden;
static sem_t wake;

static void start_manual(void)
{
    cr_assert_eq(mf_init(&(struct mf_options){.manual = true}), 0);
    sem_init(&wake, 0, 0);
}

TestSuite(handshakes, .init = start_manual, .timeout = 120);

static void await_stage(int wanted)
{
    while (stage != wanted)
        os_yield();
}

static pthread_t spawn(void *(*run)(void *))
{
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, run, NULL), 0);
    return thread;
}

static struct thread *record_of(pthread_t thread)
{
    return thread_of((struct os_thread *)thread);
}

static void await_parked(pthread_t thread)
{
    while (record_of(thread)->state != THREAD_PARKED)
        os_yield();
}

static void step(void)
{
    thread_enter();
    cycle_step(FOREVER, true);
    thread_leave();
}

TEST_HELPER void make_hidden_node(void)
{
    hidden = hide(new_node(1));
}

static struct node *volatile *_Atomic mailbox;

static void *wait_for_mail(void *unused)
{
    struct node *volatile mail = NULL;
    mailbox = &mail;
    sem_wait(&wake);
    mailbox = NULL;
    return unused;
}

TEST_HELPER void post_hidden_node(void)
{
    mf_store(mailbox, unhide(hidden));
}

static void *post_before_answering(void *unused)
{
    await_stage(1);
    thread_enter();
    stage = 2;
    await_stage(3);
    post_hidden_node();
    clear_stack();
    thread_leave();
    return unused;
}

Test(handshakes, a_parked_stack_is_scanned_again_once_every_barrier_is_on)
{
    make_hidden_node();
    clear_stack();
    pthread_t waiter = spawn(wait_for_mail);
    await_parked(waiter);
    pthread_t poster = spawn(post_before_answering);
    schedule_full(TRIGGER_REQUEST);
    while (cycle_phase() != PHASE_DROP)
        step();
    stage = 1;
    await_stage(2);
    for (uint32_t before = record_of(waiter)->answered; record_of(waiter)->answered == before;)
        step();
    cr_assert_eq(cycle_phase(), PHASE_ARM);
    stage = 3;
    pthread_join(poster, NULL);
    mf_collect();
    cr_assert_not(is_swept(hidden));
    sem_post(&wake);
    pthread_join(waiter, NULL);
}

static void *rest_then_run(void *unused)
{
    sem_wait(&wake);
    stage = 1;
    await_stage(2);
    return unused;
}

static void read_parked_scans(void *thread)
{
    hidden = ((struct thread *)thread)->parked_scans;
}

/* It may still be parked when the next cycle asks it, long after the world was let go. */
Test(handshakes, a_stopped_thread_does_not_count_as_scanned)
{
    pthread_t thread = spawn(rest_then_run);
    await_parked(thread);
    mf_collect();
    cr_assert_gt(record_of(thread)->parked_scans, 0);
    sem_post(&wake);
    await_stage(1);
    thread_enter();
    threads_stop(read_parked_scans, record_of(thread));
    thread_leave();
    stage = 2;
    pthread_join(thread, NULL);
    cr_assert_eq(hidden, 0);
}

Test(handshakes, a_slow_path_that_slept_through_a_sweep_finds_its_object_dead)
{
    unsigned seen = YOUNG_0 | BLACK_0 << 8 | MARKING_CLEAN;
    marking.word = seen;
    cr_assert(marking_make_dirty(seen));
    cr_assert(marking_make_dirty(seen), "someone else came first");
    marking.word = YOUNG_1 | BLACK_0 << 8;
    cr_assert_not(marking_make_dirty(seen), "the next cycle has begun");
}

static void *end_unheard(void *unused)
{
    thread_set_busy(true);
    stage = 1;
    await_stage(2);
    return unused;
}

static void *sleep_until_woken(void *unused)
{
    sem_wait(&wake);
    return unused;
}

static void *end_at_once(void *unused)
{
    return unused;
}

Test(handshakes, a_thread_that_comes_and_goes_between_two_walks_is_noticed)
{
    pthread_t laggard = spawn(end_unheard);
    await_stage(1);
    for (int with_thread = 0; with_thread < 2; with_thread++) {
        handshake_ask((uint32_t)request.word, false);
        thread_enter();
        cr_assert_not(handshake_poll(FOREVER, false));
        thread_leave();
        if (with_thread)
            pthread_join(spawn(end_at_once), NULL);
        record_of(laggard)->answered = (uint32_t)(request.word >> 32);
        thread_enter();
        while (!handshake_poll(FOREVER, true))
            continue;
        thread_leave();
        cr_assert_eq(handshake_last_round().lost_thread, with_thread);
    }
}

Test(handshakes, a_walk_that_runs_out_of_time_still_notices_who_ends_unheard)
{
    pthread_t sleepers[40];
    pthread_t leaver = spawn(end_unheard);
    await_stage(1);
    /* The newest threads are walked first. */
    for (size_t i = 0; i < 40; i++)
        await_parked(sleepers[i] = spawn(sleep_until_woken));
    uint32_t before = record_of(sleepers[39])->answered;
    handshake_ask((uint32_t)request.word, false);
    while (record_of(sleepers[39])->answered == before)
        cr_assert_not(handshake_poll(0, false));
    stage = 2;
    pthread_join(leaver, NULL);
    thread_enter();
    while (!handshake_poll(FOREVER, true))
        continue;
    thread_leave();
    cr_assert(handshake_last_round().lost_thread);
}

static void collect_on_signal_stack(int number)
{
    (void)number;
    mf_collect();
}

TEST_HELPER bool survives_a_signal(void)
{
    struct node *volatile held[4096] = {unhide(hidden)};
    raise(SIGUSR1);
    return held[0] && !is_swept(hidden);
}

Test(handshakes, a_signal_stack_inside_the_threads_own_hides_no_frames)
{
    char inner[256 * 1024] = {0};
    stack_t before;
    sigaltstack(&(stack_t){.ss_sp = inner, .ss_size = sizeof inner}, &before);
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_handler = collect_on_signal_stack, .sa_flags = SA_ONSTACK},
              NULL);
    make_hidden_node();
    clear_stack();
    cr_assert(survives_a_signal());
    sigaltstack(&before, NULL);
}

static void *run_unseen(void *unused)
{
    thread_become_background("unseen");
    stage = 1;
    await_stage(2);
    return unused;
}

static void ignore_root(const struct root *root, void *unused)
{
    (void)root, (void)unused;
}

/* So it looks to a stop when the coordinator's pthread_create goes on meanwhile. */
static void meet_latecomer(void *thread)
{
    struct thread *record = thread;
    int met = 0;
    record->background = false;
    world_visit_roots(ignore_root, NULL); /* it has no stack pointer to scan from */
    for (struct os_thread *owner = NULL; (owner = threads_next_stopped(owner));)
        met += thread_of(owner) == record;
    record->background = true;
    hidden = (uintptr_t)met;
}

Test(handshakes, a_stop_passes_over_a_thread_that_starts_during_it)
{
    pthread_t thread = spawn(run_unseen);
    await_stage(1);
    world_stop(meet_latecomer, record_of(thread));
    stage = 2;
    pthread_join(thread, NULL);
    cr_assert_eq(hidden, 0);
}

static _Atomic bool made_way;

/* It makes no call, so only making way parks it. Parking resets the count of scans. */
UNSANITIZED static void *spin_until_parked(void *unused)
{
    volatile uint32_t *scans = &this_thread.parked_scans;
    for (*scans = 1; *scans && !stage;)
        continue;
    made_way = !*scans;
    return unused;
}

static void *collect_on(void *unused)
{
    while (!stage)
        mf_collect();
    return unused;
}

/* To the others, a busy thread is like one of low priority that gets no core. */
static void hold_up_a_round(void)
{
    thread_enter();
    for (int i = 0; i < 10; i++) {
        cores_note_running(3, 1);
        os_sleep(MILLISECOND);
    }
    thread_leave();
}

/* A try fails if the signal is slow to arrive, so there are as many as it takes. */
Test(handshakes, threads_that_have_answered_give_up_their_cores_to_a_laggard)
{
    pthread_t spinner = spawn(spin_until_parked), collector = spawn(collect_on);
    for (uint64_t end = os_now() + 100 * SECOND; !made_way && os_now() < end;)
        hold_up_a_round();
    stage = 1;
    pthread_join(spinner, NULL);
    pthread_join(collector, NULL);
    cr_assert(made_way);
}
