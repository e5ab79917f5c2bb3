/* A finalizer runs once, after its object dies, and finds all that it can reach intact. */
#include "helpers.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

TestSuite(finalizers, .timeout = 300);

enum { COUNT = 10000 };

static atomic_size_t runs;
static struct node *volatile kept;
static struct mf_weak *weak, *weak_arg;
static struct mf_weak_map *map;

static void count(void *object, void *arg)
{
    check(is_pair(object, (uintptr_t)arg));
    atomic_fetch_add(&runs, 1);
}

static void *drop_many(void *unused)
{
    for (uintptr_t i = 0; i < COUNT; i++)
        check(mf_on_finalize(new_pair(i), count, (void *)i) == 0);
    return unused;
}

static void expect_runs(size_t expected)
{
    collect_and_finalize();
    cr_assert(runs == expected, "%zu runs, not %zu", (size_t)runs, expected);
    cr_assert(!race_faults);
}

Test(finalizers, each_runs_once_and_the_object_is_then_freed)
{
    elsewhere(drop_many);
    expect_runs(COUNT);
    expect_runs(COUNT);
    cr_assert(read_stats().live_bytes < 4096);
}

Test(finalizers, a_young_cycle_finalizes_the_young)
{
    go_manual();
    elsewhere(drop_many);
    young_cycle();
    cr_assert(mf_finalizers_due() && mf_run_finalizers() == COUNT && !race_faults);
}

static void *replace_and_cancel(void *unused)
{
    struct node *replaced = new_pair(1), *cancelled = new_pair(2);
    struct mf_finalizer old;
    mf_on_finalize(replaced, count, (void *)9);
    mf_swap_finalizer(&replaced->key, &(struct mf_finalizer){count, (void *)1, MF_ORDERED}, &old);
    check(old.run == count && old.arg == (void *)9 && old.order == MF_UNORDERED);
    mf_on_finalize(cancelled, count, (void *)2);
    mf_on_finalize(cancelled, NULL, NULL);
    mf_store(&kept, new_pair(3));
    mf_on_finalize(kept, count, (void *)3);
    return unused;
}

Test(finalizers, one_can_be_replaced_or_cancelled_and_waits_for_death)
{
    elsewhere(replace_and_cancel);
    expect_runs(1);
    kept = NULL;
    expect_runs(2);
}

Test(finalizers, what_is_not_collected_is_refused)
{
    cr_assert(mf_on_finalize(&runs, count, NULL) == -1 && errno == EINVAL);
    cr_assert(mf_on_finalize(NULL, count, NULL) == -1 && errno == EINVAL);
}

static void *drop_ring(void *unused)
{
    struct node *a = new_pair(1), *b = new_pair(2);
    mf_store(&a->right, b);
    mf_store(&b->right, a);
    mf_on_finalize(a, count, (void *)1);
    mf_on_finalize(b, count, (void *)2);
    return unused;
}

Test(finalizers, a_dead_ring_is_finalized)
{
    elsewhere(drop_ring);
    expect_runs(2);
}

static void *drop_ordered_list(void *unused)
{
    struct node *list = NULL;
    for (uintptr_t i = 0; i < 3; i++) {
        struct node *node = new_pair(i);
        mf_store(&node->left->left, list);
        mf_store(&node->right, i % 2 ? node : NULL);
        enum mf_finalizer_order order = i % 2 ? MF_ORDERED_IGNORE_SELF : MF_ORDERED;
        mf_swap_finalizer(list = node, &(struct mf_finalizer){count, (void *)i, order}, NULL);
    }
    return unused;
}

Test(finalizers, ordered_ones_run_a_cycle_apart)
{
    go_manual();
    elsewhere(drop_ordered_list);
    for (size_t cycles = 1; cycles <= 3; cycles++) {
        clear_stack();
        expect_runs(cycles);
    }
}

static void look_around(void *object, void *arg)
{
    struct mf_weak **inner = (struct mf_weak **)((struct node *)object)->right;
    mf_collect();
    churn(1 << 20);
    check(!mf_weak_get(weak) && !mf_weak_map_get(map, object));
    check(is_pair(arg, 5) && mf_weak_get(weak_arg) == arg);
    check(!mf_weak_get(inner[0]) && is_pair(mf_weak_map_get((void *)inner[1], kept), 6));
    mf_await_finalizers();
    count(object, (void *)4);
}

static void *drop_with_weak_things(void *unused)
{
    struct node *node = new_pair(4), *arg = new_pair(5);
    void **inner = mf_alloc(2 * sizeof *inner);
    mf_store(&kept, new_node(0));
    mf_store(&inner[0], mf_weak_new(new_node(0)));
    mf_store(&inner[1], mf_weak_map_new());
    mf_weak_map_put(inner[1], kept, new_pair(6));
    mf_store(&node->right, (struct node *)inner);
    mf_store(&weak, mf_weak_new(node));
    mf_store(&weak_arg, mf_weak_new(arg));
    mf_store(&map, mf_weak_map_new());
    mf_weak_map_put(map, node, node);
    mf_on_finalize(node, look_around, arg);
    return unused;
}

Test(finalizers, weak_things_are_cleared_first_and_the_rest_is_intact)
{
    elsewhere(drop_with_weak_things);
    expect_runs(1);
}

static void count_with_closure(void *object, void *arg)
{
    const struct node *closure = arg;
    check(closure == object || (is_pair(closure, 8) && closure->left->right == object));
    count(object, (void *)7);
}

static void *drop_with_closures(void *unused)
{
    struct node *node = new_pair(7), *closure = new_pair(8);
    mf_on_finalize(node, count_with_closure, node);
    mf_store(&kept, new_pair(7));
    mf_store(&closure->left->right, kept);
    mf_on_finalize(kept, count_with_closure, closure);
    mf_store(&weak_arg, mf_weak_new(closure));
    return unused;
}

static void *check_closure(void *unused)
{
    check(is_pair(mf_weak_get(weak_arg), 8));
    return unused;
}

Test(finalizers, an_argument_that_leads_to_the_object_does_not_keep_it)
{
    elsewhere(drop_with_closures);
    expect_runs(1);
    elsewhere(check_closure);
    kept = NULL;
    expect_runs(2);
}

static void count_owned(void *object, void *arg)
{
    check(is_pair(arg, 8));
    count(object, (void *)7);
}

/* Each way back is made after registering: at once, along a list, and through a weak map. */
static void *drop_with_owners(void *unused)
{
    struct node *nodes[3], *owners[3];
    for (int i = 0; i < 3; i++)
        mf_on_finalize(nodes[i] = new_pair(7), count_owned, owners[i] = new_pair(8));
    mf_store(&owners[0]->right, nodes[0]);
    struct node *last = owners[1];
    for (int i = 0; i < COUNT; i++)
        last = mf_store(&last->right, new_node(0));
    mf_store(&last->right, nodes[1]);
    mf_store(&map, mf_weak_map_new());
    mf_weak_map_put(map, owners[2], nodes[2]);
    return unused;
}

Test(finalizers, any_way_back_from_the_argument_is_found)
{
    elsewhere(drop_with_owners);
    expect_runs(3);
}

static void *drop_crossed_owners(void *unused)
{
    struct node *a = new_pair(7), *b = new_pair(7), *of_a = new_pair(8), *of_b = new_pair(8);
    mf_on_finalize(a, count_owned, of_a);
    mf_on_finalize(b, count_owned, of_b);
    mf_store(&of_a->right, b);
    mf_store(&of_b->right, a);
    return unused;
}

Test(finalizers, a_young_cycle_finds_a_way_back_through_another_argument)
{
    go_manual();
    elsewhere(drop_crossed_owners);
    young_cycle();
    cr_assert(mf_run_finalizers() == 2 && !race_faults);
}

static void count_with_pair(void *object, void *arg)
{
    check(is_pair(arg, 8));
    count(object, (void *)8);
}

static void *drop_ring_of_args(void *unused)
{
    struct node *first = new_pair(8), *node = first;
    for (size_t i = 1; i <= COUNT; i++) {
        struct node *next = i < COUNT ? new_pair(8) : first;
        mf_on_finalize(node, count_with_pair, next);
        node = next;
    }
    return unused;
}

Test(finalizers, a_ring_of_arguments_is_finalized_in_one_cycle)
{
    elsewhere(drop_ring_of_args);
    expect_runs(COUNT);
}

/* One owner lies before its part, and one after. */
static void *drop_ordered_owners(void *unused)
{
    for (int i = 0; i < 2; i++) {
        struct node *nodes[] = {new_pair(8), new_pair(8)}, *owner = nodes[i];
        mf_on_finalize(mf_store(&owner->right, nodes[!i]), count_with_pair, owner);
        mf_swap_finalizer(owner, &(struct mf_finalizer){count, (void *)8, MF_ORDERED}, NULL);
    }
    return unused;
}

Test(finalizers, a_part_does_not_keep_the_ordered_owner_that_is_its_argument)
{
    go_manual();
    elsewhere(drop_ordered_owners);
    expect_runs(2);
    clear_stack();
    expect_runs(4);
}

/* The owner and its first part form a ring. Its second part's argument leads nowhere. */
static void *drop_owner_with_a_log(void *unused)
{
    struct node *owner = new_pair(8), *log = new_pair(8);
    mf_on_finalize(mf_store(&owner->right, new_pair(7)), count_owned, owner);
    mf_on_finalize(mf_store(&owner->left->right, new_pair(7)), count_owned, log);
    mf_on_finalize(log, count, (void *)8);
    mf_store(&weak_arg, mf_weak_new(log));
    return unused;
}

Test(finalizers, an_argument_that_does_not_lead_back_outlives_the_call)
{
    go_manual();
    elsewhere(drop_owner_with_a_log);
    expect_runs(2);
    elsewhere(check_closure);
    clear_stack();
    expect_runs(3);
}

enum { CHAIN = SCALED(100000) };

/* Each object is the argument of the one before, which lies after it. */
static void *make_chain_of_args(void *unused)
{
    struct node *next = new_pair(8);
    mf_store(&weak_arg, mf_weak_new(next));
    for (size_t i = 0; i < CHAIN; i++) {
        struct node *node = new_pair(7);
        mf_on_finalize(node, count_owned, next);
        next = node;
    }
    mf_store(&kept, next);
    return unused;
}

/* A pass for each link would take minutes. */
Test(finalizers, a_chain_of_arguments_lives_by_its_first_object)
{
    elsewhere(make_chain_of_args);
    expect_runs(0);
    expect_runs(0);
    elsewhere(check_closure);
    struct mf_census census;
    cr_assert(mf_census_take(&census, MF_ROOTS_ALL) == 0 && census.reachable.count > 2 * CHAIN);
    mf_census_free(&census);
    cr_assert(!race_faults);
}

static void *give_the_old_a_young_arg(void *unused)
{
    struct node *arg = new_pair(8);
    mf_store(&weak_arg, mf_weak_new(arg));
    mf_on_finalize(kept, count_owned, arg);
    return unused;
}

Test(finalizers, a_young_cycle_keeps_the_argument_of_an_old_object)
{
    go_manual();
    mf_store(&kept, new_pair(7));
    mf_collect();
    elsewhere(give_the_old_a_young_arg);
    young_cycle();
    elsewhere(check_closure);
    cr_assert(!race_faults);
}

static void resurrect(void *object, void *arg)
{
    mf_store(&kept, object);
    if (atomic_fetch_add(&runs, 1) == 0)
        mf_on_finalize(object, resurrect, arg);
}

static void *drop_phoenix(void *unused)
{
    mf_on_finalize(new_pair(9), resurrect, NULL);
    return unused;
}

Test(finalizers, an_object_may_be_resurrected_and_die_again)
{
    elsewhere(drop_phoenix);
    expect_runs(1);
    expect_runs(1);
    kept = NULL;
    expect_runs(2);
    expect_runs(2);
    cr_assert(is_pair(kept, 9));
}

Test(finalizers, on_request_they_wait_through_cycles_for_the_program)
{
    mf_finalize_on_request();
    elsewhere(drop_many);
    for (int i = 0; i < 3; i++) {
        mf_collect();
        churn(1 << 20);
    }
    struct mf_census census;
    cr_assert(mf_census_take(&census, MF_ROOTS_ALL) == 0 && census.reachable.count >= 2 * COUNT);
    mf_census_free(&census);
    cr_assert(runs == 0 && mf_run_finalizers() == COUNT && !mf_finalizers_due() && !race_faults);
}

static jmp_buf escape;

static void jump_out(void *object, void *arg)
{
    count(object, arg);
    longjmp(escape, 1);
}

static void *drop_jumpers(void *unused)
{
    for (int i = 0; i < 3; i++)
        mf_on_finalize(new_pair(0), jump_out, NULL);
    return unused;
}

Test(finalizers, one_may_leave_by_longjmp)
{
    mf_finalize_on_request();
    elsewhere(drop_jumpers);
    mf_collect();
    setjmp(escape);
    mf_await_finalizers();
    cr_assert(runs == 3 && !mf_finalizers_due());
}

Test(finalizers, an_idle_program_is_finalized_unasked)
{
    elsewhere(drop_ring);
    while (runs < 2)
        usleep(10000);
}

static void count_only(void *object, void *arg)
{
    (void)object, (void)arg;
    atomic_fetch_add(&runs, 1);
}

static double seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* A call may stop waiting for finalizers once none has ended for 50 ms, as when their thread gets
 * no core. After a call that took so long, this does the rest of the waiting and returns true. */
static bool sit_out_stall(double call_began)
{
    if (seconds() - call_began < 0.05)
        return false;
    mf_await_finalizers();
    return true;
}

static void register_patiently(void *object, mf_finalizer_fn *run)
{
    double start = seconds();
    mf_on_finalize(object, run, NULL);
    sit_out_stall(start);
}

Test(finalizers, dead_objects_that_await_one_do_not_exhaust_the_heap)
{
    cr_assert(mf_init(&(struct mf_options){.heap_limit = 16 << 20}) == 0);
    for (int i = 0; i < SCALED(500); i++) {
        double start = seconds();
        void *buffer = mf_alloc_data(3 << 20);
        if (!buffer && sit_out_stall(start))
            buffer = mf_alloc_data(3 << 20);
        cr_assert(buffer && mf_on_finalize(buffer, count_only, NULL) == 0, "buffer %d", i);
    }
}

static void dawdle(void *object, void *arg)
{
    (void)object, (void)arg;
    usleep(250000);
}

static void *drop_big_object(void *unused)
{
    mf_on_finalize(mf_alloc_data(10 << 20), dawdle, NULL);
    return unused;
}

Test(finalizers, an_allocation_at_the_limit_fails_only_after_a_second_of_waiting)
{
    cr_assert(mf_init(&(struct mf_options){.heap_limit = 16 << 20}) == 0);
    pthread_t thread;
    cr_assert(!pthread_create(&thread, NULL, drop_big_object, NULL) && !pthread_join(thread, NULL));
    double start = seconds();
    cr_assert(mf_alloc_data(10 << 20) || seconds() - start >= 1);
}

Test(finalizers, what_they_resurrect_does_not_make_the_heap_grow)
{
    cr_assert(mf_init(&(struct mf_options){.growth = 400}) == 0);
    mf_finalize_on_request();
    for (int i = 0; i < SCALED(100000); i++) {
        struct node *handle = new_node(0);
        mf_store(&handle->left, mf_alloc(10000));
        mf_on_finalize(handle, count_only, NULL);
        mf_run_finalizers();
    }
    cr_assert(read_stats().goal_bytes < 120 << 20, "%zu", read_stats().goal_bytes);
}

static void count_slowly(void *object, void *arg)
{
    usleep(200);
    count_only(object, arg);
}

/* The handles are small, but what they keep alive is not. */
Test(finalizers, slow_ones_hold_back_the_thread_that_makes_their_objects)
{
    enum { BYTES = 100 << 10, MADE = 3000 };
    for (size_t made = 0; made < MADE; made++) {
        struct node *handle = new_node(0);
        mf_store(&handle->left, mf_alloc_raw(BYTES));
        register_patiently(handle, count_slowly);
        if (made - runs > MADE / 2)
            cr_assert_fail("%zu of %zu have run", (size_t)runs, made);
    }
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void count_when_unlocked(void *object, void *arg)
{
    pthread_mutex_lock(&lock);
    count_only(object, arg);
    pthread_mutex_unlock(&lock);
}

Test(finalizers, one_that_wants_the_makers_lock_does_not_stop_the_maker)
{
    enum { MADE = 50000 };
    pthread_mutex_lock(&lock);
    for (size_t made = 0; made < MADE; made++)
        mf_on_finalize(mf_alloc_raw(1000), count_when_unlocked, NULL);
    pthread_mutex_unlock(&lock);
    collect_and_finalize();
    cr_assert(runs > MADE - 10);
}

/* Otherwise it would all be marked again for every few MiB that are allocated. */
static void expect_headroom_for_backlog(mf_finalizer_fn *run)
{
    enum { BYTES = 100 << 10, MADE = 1000 };
    for (int i = 0; i < MADE; i++)
        mf_on_finalize(mf_alloc_raw(BYTES), run, NULL);
    for (int i = 0; i < 3; i++)
        mf_collect();
    struct mf_stats stats = read_stats();
    cr_assert(!runs && stats.live_bytes > MADE / 2 * BYTES);
    cr_assert(stats.goal_bytes > stats.live_bytes / 4 * 5, "a goal of %zu for %zu",
              stats.goal_bytes, stats.live_bytes);
}

Test(finalizers, a_backlog_that_awaits_the_program_earns_headroom)
{
    mf_finalize_on_request();
    expect_headroom_for_backlog(count_only);
}

Test(finalizers, a_backlog_that_awaits_a_lock_earns_headroom)
{
    pthread_mutex_lock(&lock);
    expect_headroom_for_backlog(count_when_unlocked);
    pthread_mutex_unlock(&lock);
}

static void close_file(void *object, void *arg)
{
    (void)arg;
    close(*(int *)object);
}

/* Every tenth file lives long enough to get old. */
Test(finalizers, descriptors_do_not_run_out)
{
    static int *recent[20];
    cr_assert(setrlimit(RLIMIT_NOFILE, &(struct rlimit){512, 512}) == 0);
    for (int i = 0; i < SCALED(30000); i++) {
        int *file = mf_alloc_data(sizeof *file);
        if ((*file = open("/dev/null", O_RDONLY)) < 0)
            cr_assert_fail("file %d: %s", i, strerror(errno));
        register_patiently(file, close_file);
        if (i % 10 == 0)
            mf_store(&recent[i / 10 % 20], file);
    }
}

Test(finalizers, descriptors_that_stay_open_bring_few_cycles)
{
    cr_assert(setrlimit(RLIMIT_NOFILE, &(struct rlimit){512, 512}) == 0);
    for (int i = 0; i < 10000; i++) {
        if (i < 450)
            cr_assert(open("/dev/null", O_RDONLY) >= 0);
        mf_on_finalize(new_node(0), count_only, NULL);
    }
    cr_assert(read_stats().cycles < 30, "%lu cycles", read_stats().cycles);
}

enum { OWNED_BYTES = 1 << 20 };

static void disown(void *object, void *arg)
{
    count_only(object, arg);
    mf_external_bytes(-OWNED_BYTES);
}

static struct node *new_owner(void)
{
    struct node *owner = new_node(0);
    mf_on_finalize(owner, disown, NULL);
    mf_external_bytes(OWNED_BYTES);
    return owner;
}

Test(finalizers, external_bytes_of_young_and_old_objects_stay_bounded)
{
    static struct node *recent[10];
    for (size_t made = 0; made < SCALED(20000); made++) {
        double start = seconds();
        struct node *owner = new_owner();
        sit_out_stall(start);
        if (made % 2)
            mf_store(&recent[made / 2 % 10], owner);
        if (made - runs > 400)
            cr_assert_fail("%zu MiB are outstanding", made - runs);
    }
}

Test(finalizers, external_bytes_that_stay_alive_bring_few_cycles)
{
    struct node *list = NULL;
    for (size_t made = 0; made < 10000; made++) {
        struct node *owner = new_owner();
        mf_store(&owner->left, list);
        list = owner;
    }
    cr_assert(read_stats().cycles < 100 && !runs, "%lu cycles", read_stats().cycles);
    mf_keep_alive(list);
}

static bool finalizes(void)
{
    size_t before = runs;
    drop_many(NULL);
    collect_and_finalize();
    return runs >= before + COUNT - 10 && !race_faults;
}

Test(finalizers, they_run_in_the_child_of_a_fork)
{
    for (int i = 0; i < 5; i++) {
        drop_many(NULL);
        mf_collect();
        cr_assert(holds_in_child(finalizes));
    }
}

static __thread bool forks_in_finalizer;
static pid_t forked = -1;

static void fork_if_asked(void *object, void *arg)
{
    (void)object, (void)arg;
    if (forks_in_finalizer && forked < 0)
        forked = fork();
}

Test(finalizers, they_run_in_the_child_of_a_finalizer_that_the_program_ran)
{
#ifdef TESTS_ARE_SLOWED
    cr_skip_test("qemu and ThreadSanitizer cannot make threads after a fork");
#endif
    /* Until this thread gets to one before the finalizer thread does. */
    for (forks_in_finalizer = true; forked < 0; mf_run_finalizers()) {
        mf_on_finalize(new_node(0), fork_if_asked, NULL);
        mf_collect();
    }
    if (!forked) {
        alarm(30);
        _exit(!finalizes());
    }
    int status;
    cr_assert(waitpid(forked, &status, 0) == forked && status == 0);
}

static atomic_size_t registered;

static void count_under_lock(void *object, void *arg)
{
    pthread_mutex_lock(&lock);
    check(is_pair(arg, ((struct node *)object)->key));
    count(object, (void *)new_pair(((struct node *)arg)->key)->key);
    ((struct node *)object)->key = UINTPTR_MAX;
    pthread_mutex_unlock(&lock);
}

static void *register_many(void *number)
{
    struct node *held = new_pair(0);
    for (size_t step = 0; race_goes_on(step); step++) {
        bool locks = (uintptr_t)number == 1;
        if (locks)
            pthread_mutex_lock(&lock);
        struct node *node = new_pair(step);
        struct node *arg = new_pair(step);
        mf_on_finalize(node, count_under_lock, arg);
        mf_store(&arg->right, step % 3 ? NULL : node);
        atomic_fetch_add(&registered, 1);
        churn(4096);
        if (locks)
            pthread_mutex_unlock(&lock);
        check(is_pair(held, held->key));
        held = step % 64 ? held : node;
    }
    return NULL;
}

Test(finalizers, threads_race_with_finalizers_that_lock_and_allocate)
{
    race(register_many, SCALED(300), false);
    collect_and_finalize();
    cr_assert(runs <= registered && runs + 4 >= registered && !race_faults);
}
