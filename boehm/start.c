/* GC_init, and the settings that it reads from the environment. */
#include "start.h"

#include "allocation.h"
#include "leaks.h"
#include "stops.h"
#include "threads.h"

#include <stdlib.h>

enum { MOST_MARKERS = 64 };

static bool is_initialised, wants_execution;
static _Thread_local bool is_initialising;
static unsigned markers;

/* A program may go on to use <mayfly.h> before it calls anything here. */
static __attribute__((constructor)) void on_load(void)
{
    stops_start();
}

/* 0 if the variable is unset. A bad value gets a warning, as under Boehm, and is ignored. */
static size_t read_number(const char *name)
{
    const char *text = getenv(name);
    size_t number = 0;
    if (text && *text && !mf_parse_size_(text, &number))
        GC_err_printf("mayfly: ignoring %s=%s, which is not a number such as 4, 512m or 2 GiB\n",
                      name, text);
    return number;
}

static void read_switches(void)
{
    if (getenv("GC_DONT_GC"))
        ADD(GC_dont_gc, 1);
    if (getenv("GC_FIND_LEAK"))
        GC_set_find_leak(true);
    if (getenv("GC_ALL_INTERIOR_POINTERS"))
        GC_set_all_interior_pointers(true);
    if (getenv("GC_ENABLE_INCREMENTAL"))
        GC_enable_incremental();
    if (read_number("GC_FORCE_UNMAP_ON_GCOLLECT"))
        GC_set_force_unmap_on_gcollect(true);
    size_t divisor = read_number("GC_FREE_SPACE_DIVISOR");
    if (divisor)
        GC_set_free_space_divisor(divisor);
}

static void pass_options(void)
{
    size_t workers = read_number("GC_MARKERS");
    workers = workers ? workers : GET(markers);
    workers = workers ? workers : read_number("GC_NPROCS");
    struct mf_options options = {.workers = (unsigned)MIN(workers, MOST_MARKERS),
                                 .log = getenv("GC_PRINT_STATS")};
    if ((options.workers || options.log) && !__atomic_load_n(&mf_the_heap_.bytes, __ATOMIC_ACQUIRE))
        mf_init(&options);
}

static void read_heap_sizes(void)
{
    size_t most = read_number("GC_MAXIMUM_HEAP_SIZE");
    size_t least = read_number("GC_INITIAL_HEAP_SIZE");
    if (most)
        GC_set_max_heap_size(MAX(most, least));
    if (least > GC_get_heap_size() && !GC_expand_hp(least - GC_get_heap_size()))
        GC_err_printf("mayfly: ignoring GC_INITIAL_HEAP_SIZE, which is above the heap's limit\n");
}

static void initialise(void)
{
    is_initialising = true;
    /* Another library's constructor may come here before this one's has run. */
    stops_start();
    read_switches();
    allocation_configure();
    pass_options();
    threads_start();
    read_heap_sizes();
    leaks_start();
    SET(is_initialised, true);
}

void GC_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!is_initialising)
        pthread_once(&once, initialise);
}

int GC_is_init_called(void)
{
    return GET(is_initialised);
}

static void start(void)
{
    struct mf_stats stats;
    mf_stats(&stats);
    SET(GC_parallel, stats.workers ? (int)stats.workers - 1 : 0);
    stops_publish_heap();
}

void start_runtime(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    GC_init();
    pthread_once(&once, start);
}

unsigned GC_get_version(void)
{
    return GC_VERSION_MAJOR << 16 | GC_VERSION_MINOR << 8 | GC_VERSION_MICRO;
}

void GC_set_markers_count(unsigned count)
{
    SET(markers, count);
}

void GC_set_pages_executable(int wanted)
{
    if (wanted && mf_allow_execution_())
        SET(wants_execution, true);
}

int GC_get_pages_executable(void)
{
    return GET(wants_execution);
}
