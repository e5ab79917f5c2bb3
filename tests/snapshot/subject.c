/* A program for snapshots.sh and traces.sh to look inside. Its argument says what it does. */
#include <mayfly/inspect.h>

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), exit(3)))

struct session {
    long id;
    struct session *next;
    char *buffer;
};
MF_TYPE(session_type, struct session, next, buffer);

struct table {
    size_t count;
    struct {
        long key;
        struct session *value;
    } slots[];
};
MF_FLEX_TYPE(table_type, struct table, slots, slots[0].value);

static struct table *registry;

static void leak(int count)
{
    for (int i = 0; i < count; i++) {
        struct session *session = mf_new(&session_type);
        mf_store(&session->buffer, (char *)mf_alloc_data(256));
        mf_store(&session->next, registry->slots[5].value);
        mf_store(&registry->slots[5].value, session);
    }
}

static void *new_named(const char *name)
{
    return mf_new(mf_type_new(name, 32, (size_t[]){8}, 1));
}

static void ignore(void *object, void *argument)
{
    (void)object, (void)argument;
}

static void build_weak_parts(void)
{
    struct mf_weak_map *map = mf_weak_map_new();
    mf_pin(map);
    CHECK(!mf_weak_map_put(map, registry, new_named("value of a live key")));
    CHECK(!mf_weak_map_put(map, new_named("dead key"), new_named("value of a dead key")));
    mf_pin(mf_weak_new(new_named("weakly held")));
    mf_finalize_on_request();
    CHECK(!mf_on_finalize(registry, ignore, new_named("argument")));
}

static void *build(void *unused)
{
    static void **block;
    block = calloc(4, sizeof *block);
    mf_add_roots(block, 4 * sizeof *block);
    mf_store(&block[2], (void *)((char *)new_named("in a range") + 8));
    mf_pin(new_named("pinned"));
    mf_pin(mf_store(&block[3], new_named("held twice")));
    mf_store(&registry, mf_new_flex(&table_type, 8));
    leak(100);
    mf_collect();
    new_named("dropped");
    build_weak_parts();
    void **holder = mf_alloc(200001);
    mf_store(&registry->slots[0].value, (struct session *)holder);
    mf_store(&holder[9], new_named("shaded"));
    return unused;
}

static void *leak_more(void *unused)
{
    leak(50);
    return unused;
}

/* An ended thread leaves no stale words for the snapshot to find. */
static void run_apart(void *(*run)(void *))
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, run, NULL) && !pthread_join(thread, NULL));
}

/* The frames of the next call are laid over these, and are scanned with any gaps in them. */
__attribute__((noinline, no_sanitize("address"))) static void wipe_old_frames(void)
{
    char frames[32 * 1024];
    explicit_bzero(frames, sizeof frames);
}

static void known_heap(void)
{
    CHECK(!mf_init(&(struct mf_options){.manual = true}));
    run_apart(build);
    void *local = new_named("local");
    wipe_old_frames();
    CHECK(!mf_snapshot("before"));
    struct mf_census census;
    wipe_old_frames();
    CHECK(!mf_census_take(&census, MF_ROOTS_ALL));
    printf("[%zu,%zu]\n", census.reachable.count, census.garbage.count);
    mf_census_free(&census);
    mf_keep_alive(local);
    run_apart(leak_more);

    CHECK(mf_snapshot("absent/file") == -1 && errno == ENOENT);
    CHECK(mf_snapshot("/dev/full") == -1 && errno == ENOSPC);
    CHECK(mf_snapshot(NULL) == -1 && errno == EINVAL);
    CHECK(!chdir("/"));
}

static void *churn(void *unused)
{
    pthread_setname_np(pthread_self(), "a \"b\\\xc3");
    for (struct session *kept = NULL;;) {
        struct session *session = mf_new(&session_type);
        session->id = kept ? kept->id + 1 : 0;
        mf_store(&session->buffer, (char *)mf_alloc_data((size_t)session->id * 7 % 3000));
        mf_store(&session->next, session->id % 500 ? kept : NULL);
        kept = session;
    }
    return unused;
}

/* The threads are still running when this returns. */
static void churn_for_cycles(uint64_t cycles)
{
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, NULL, churn, NULL) && !pthread_detach(thread));
    }
    struct mf_stats stats;
    for (mf_stats(&stats); stats.cycles < cycles; mf_stats(&stats))
        usleep(1000);
}

static void busy(void)
{
    churn_for_cycles(20);
    for (char name[] = "busy0"; name[4] <= '9'; name[4]++) {
        CHECK(!mf_snapshot(name));
        usleep(1000);
    }
    mf_collect();
}

static void killed(void)
{
    CHECK(!mf_init(&(struct mf_options){.manual = true, .trace = "killed"}));
    for (int i = 0; i < 3; i++)
        mf_collect();
    raise(SIGKILL);
}

static void forks(void)
{
    mf_pin(new_named("parent's"));
    mf_collect();
    pid_t child = fork();
    if (!child) {
        mf_collect();
        exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(access("heap", F_OK) == -1);
}

static void runs_another(char *program)
{
    mf_collect();
    if (!fork())
        execv(program, (char *[]){program, "collect", NULL});
    wait(NULL);
}

static void closes_descriptors(void)
{
    mf_collect();
    closefrom(3);
    for (int i = 0; i < 16; i++)
        CHECK(open("own", O_WRONLY | O_CREAT, 0600) >= 0);
    mf_collect();
}

static void fills_disk(void)
{
    signal(SIGXFSZ, SIG_IGN);
    CHECK(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){20000, 20000}));
    for (int i = 0; i < 100; i++)
        mf_collect();
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (!strcmp(argv[1], "known"))
        known_heap();
    else if (!strcmp(argv[1], "busy"))
        busy();
    else if (!strcmp(argv[1], "killed"))
        killed();
    else if (!strcmp(argv[1], "forks"))
        forks();
    else if (!strcmp(argv[1], "runs"))
        runs_another(argv[0]);
    else if (!strcmp(argv[1], "closes"))
        closes_descriptors();
    else if (!strcmp(argv[1], "fills"))
        fills_disk();
    else if (!strcmp(argv[1], "init"))
        return mf_init(&(struct mf_options){.snapshot = "absent/file"}) == -1 && errno == EINVAL;
    else
        mf_collect();
}
