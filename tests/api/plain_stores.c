/* Under plain stores, a pointer written with `=` keeps its object, whatever becomes of tracking. */
#include "support/nodes.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <mayfly/detail/plain.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(plain_stores, .timeout = 120);

enum { SLOTS = 64 * 1024, STRIDE = 509, ROUNDS = 12, FIRST_HIGH = 3, LAST_HIGH = 1023 };

static struct node **table;

static void run_cycle(enum mf_cycle kind)
{
    clear_stack();
    for (enum mf_phase phase = mf_begin_cycle(kind); phase != MF_IDLE;)
        phase = mf_step();
}

/* A table that is old, and quiet for long enough to be protected. */
static void start(void)
{
    cr_assert(mf_init(&(struct mf_options){.plain_stores = true, .manual = true}) == 0);
    table = mf_alloc(SLOTS * sizeof *table);
    for (int i = 0; i < 4; i++)
        run_cycle(MF_YOUNG_CYCLE);
}

TEST_HELPER void assign(size_t slot)
{
    table[slot] = new_node(slot);
}

/* The kernel does the writing. */
TEST_HELPER void read_into(size_t slot)
{
    int ends[2];
    struct node *node = new_node(slot);
    if (pipe(ends) || write(ends[1], &node, sizeof(void *)) < 0 ||
        read(ends[0], &table[slot], sizeof(void *)) < 0)
        _exit(2);
    mf_keep_alive(node);
    close(ends[0]);
    close(ends[1]);
}

/* Stores young objects into the table, with young cycles in between. Returns how many were lost. */
static size_t count_losses(void (*store)(size_t slot), void (*disturb)(void))
{
    size_t lost = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        size_t first = round * (SLOTS / ROUNDS), end = first + SLOTS / ROUNDS;
        for (size_t slot = first; slot < end; slot += STRIDE)
            store(slot);
        if (disturb && round % 4 == 1)
            disturb();
        run_cycle(MF_YOUNG_CYCLE);
        churn(64 * 1024);
        for (size_t slot = first; slot < end; slot += STRIDE)
            lost += !mf_base(table[slot]) || table[slot]->key != slot;
    }
    return lost;
}

Test(plain_stores, an_old_object_keeps_a_young_one)
{
    start();
    cr_assert(count_losses(assign, NULL) == 0);
    cr_assert(read_stats().full_cycles == 0);
}

Test(plain_stores, a_write_by_the_kernel_counts)
{
    start();
    cr_assert(count_losses(read_into, NULL) == 0);
}

static bool is_tracking(int descriptor)
{
    char path[64], target[64] = "";
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return readlink(path, target, sizeof target - 1) > 0 &&
           (strstr(target, "userfaultfd") || strstr(target, "pagemap"));
}

static void close_tracking(void)
{
    for (int descriptor = FIRST_HIGH; descriptor <= LAST_HIGH; descriptor++)
        if (is_tracking(descriptor))
            close(descriptor);
}

Test(plain_stores, the_program_may_close_the_descriptors)
{
    start();
    cr_assert(count_losses(assign, close_tracking) == 0);
}

static int reused[2 * ROUNDS];
static size_t reused_count;

static void reuse_descriptors(void)
{
    int null = open("/dev/null", O_RDONLY);
    for (int descriptor = FIRST_HIGH; descriptor <= LAST_HIGH; descriptor++)
        if (is_tracking(descriptor))
            reused[reused_count++] = dup2(null, descriptor);
    close(null);
}

Test(plain_stores, descriptors_that_the_program_has_reused_stay_its_own)
{
    start();
    cr_assert(count_losses(assign, reuse_descriptors) == 0);
    for (size_t i = 0; i < reused_count; i++)
        cr_assert(fcntl(reused[i], F_GETFD) >= 0 && !is_tracking(reused[i]));
}

/* The child's own writes are none that the parent's descriptors know of. */
Test(plain_stores, the_child_of_a_fork_tracks_its_own_writes)
{
    start();
    pid_t child = fork();
    if (child == 0)
        _exit(count_losses(assign, NULL) != 0);
    int status;
    cr_assert(waitpid(child, &status, 0) == child && status == 0);
    cr_assert(count_losses(assign, NULL) == 0);
}

enum { LINKS = 200 };

TEST_HELPER void build_list(void)
{
    for (size_t key = 0; key < LINKS; key++) {
        struct node *node = new_node(key);
        node->left = table[0];
        table[0] = node;
    }
}

/* Moves the list's last node, which markers reach last, to the front. */
TEST_HELPER void rotate_list(void)
{
    struct node **link = &table[0];
    while ((*link)->left)
        link = &(*link)->left;
    struct node *last = *link;
    *link = NULL;
    last->left = table[0];
    table[0] = last;
}

TEST_HELPER size_t count_whole_links(void)
{
    size_t count = 0;
    for (const struct node *node = table[0]; mf_base(node) && node->key < LINKS; node = node->left)
        count++;
    return count;
}

Test(plain_stores, pointers_may_move_at_every_step_of_a_cycle)
{
    start();
    build_list();
    for (int cycles = 0; cycles < 6; cycles++) {
        mf_begin_cycle(MF_FULL_CYCLE);
        do {
            rotate_list();
            clear_stack();
            cr_assert(mf_verify() == 0);
        } while (mf_step());
        cr_assert(count_whole_links() == LINKS);
    }
}

TEST_HELPER uintptr_t hide_new_node(void)
{
    return hide(new_node(7));
}

Test(plain_stores, a_cycle_that_is_disabled_midway_frees_nothing)
{
    start();
    uint64_t cycles = read_stats().cycles;
    mf_begin_cycle(MF_FULL_CYCLE);
    mf_disable();
    uintptr_t hidden = hide_new_node();
    collect_afresh();
    for (int steps = 0; steps < 100; steps++)
        mf_step();
    cr_assert(read_stats().cycles == cycles && !is_swept(hidden));
    mf_enable();
    collect_afresh();
    cr_assert(is_swept(hidden));
}

/* Boehm's collector allows this to a program with one thread, between its calls. */
Test(plain_stores, a_pointer_may_be_in_disguise_while_nothing_is_allocated)
{
    cr_assert(mf_init(&(struct mf_options){.plain_stores = true}) == 0);
    for (int round = 0; round < 10; round++) {
        churn(1 << 20);
        mf_begin_cycle(MF_FULL_CYCLE);
        uintptr_t hidden = hide_new_node();
        clear_stack();
        usleep(30 * 1000);
        cr_assert(!is_swept(hidden));
    }
}

/* The sweep frees those cells too, so each would be handed out twice. Enough are freed that some
 * are shared with other threads. */
Test(plain_stores, freed_cells_are_reused_only_until_marking_ends)
{
    start();
    for (size_t slot = 0; slot < SLOTS; slot++)
        table[slot] = mf_alloc(32);
    void *last = table[SLOTS - 1];
    for (size_t slot = 0; slot < SLOTS; slot++) {
        mf_free_(table[slot], NULL);
        table[slot] = NULL;
    }
    cr_assert(mf_reuse_(32, true) == last && !mf_reuse_(32, false));
    run_cycle(MF_YOUNG_CYCLE);
    cr_assert(!mf_reuse_(32, true));
}

static void mark_first_word(void *object, void *unused)
{
    (void)unused;
    mf_mark_range_(object, (void **)object + 1);
}

enum { CHAIN = 64 };
static struct mf_weak_map *chain;
static struct node *first_key;

/* Each value is a box that only its procedure can see into, and that holds the next key. */
TEST_HELPER void build_chain(void)
{
    struct mf_kind_ *kind = mf_kind_new_("box", false, mark_first_word, NULL);
    chain = mf_weak_map_new();
    for (uintptr_t key = CHAIN; key--;) {
        struct node **box = mf_alloc_kind_(kind, sizeof *box);
        *box = first_key;
        first_key = new_node(key);
        mf_weak_map_put(chain, first_key, box);
    }
}

Test(plain_stores, a_chain_through_a_weak_map_may_pass_through_mark_procedures)
{
    start();
    build_chain();
    run_cycle(MF_FULL_CYCLE);
    cr_assert(mf_weak_map_count(chain) == CHAIN);
}
