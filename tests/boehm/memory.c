/* Allocating, freeing, and the size of the heap. */
#include "cases.h"

#include <errno.h>

CASE(allocation)
{
    for (size_t bytes = 0; bytes < 100000; bytes += bytes / 3 + 1) {
        char *object = GC_MALLOC(bytes), *data = GC_MALLOC_ATOMIC_IGNORE_OFF_PAGE(bytes);
        CHECK(GC_size(object) >= bytes && GC_size(data) >= bytes && GC_is_heap_ptr(data));
        CHECK(GC_base(object + bytes) == object && GC_base(data + bytes / 2) == data);
        CHECK(bytes == 0 || (!object[0] && !object[bytes - 1]));
        GC_FREE(object);
    }
    char *pair = GC_MALLOC(16);
    CHECK(GC_base(pair + 16) == pair);
    CHECK(!GC_base(&finalized) && !GC_is_heap_ptr(&finalized));
    CHECK(strcmp(GC_STRDUP("text"), "text") == 0 && !GC_strdup(NULL));
    CHECK(strcmp(GC_STRNDUP("text", 2), "te") == 0 && strcmp(GC_STRNDUP("te", 9), "te") == 0);
    void *aligned;
    CHECK((uintptr_t)GC_memalign(256, 10) % 256 == 0);
    CHECK(GC_posix_memalign(&aligned, 1024, 8) == 0 && (uintptr_t)aligned % 1024 == 0);
    CHECK(GC_posix_memalign(&aligned, 24, 8) == EINVAL);
    for (void *object = GC_malloc_many(32); object; object = GC_NEXT(object))
        CHECK(GC_size(object) >= 32);
    GC_FREE(NULL);
}

CASE(reallocation)
{
    void **list = NULL;
    for (int i = 0; i < CROWD; i++) {
        list = GC_REALLOC(list, (i + 1) * sizeof *list);
        CHECK(!list[i] && GC_base(list + i + 1) == list);
        list[i] = counted(GC_MALLOC(8));
    }
    collect(2);
    CHECK(finalized == 0);
    CHECK(!GC_REALLOC(list, 0));
}

/* Boehm refuses so great an alignment. */
CASE(reallocating_what_is_aligned)
{
    enum { ALIGNMENT = 1 << 17 };
    GC_set_warn_proc(GC_ignore_warn_proc);
    char *object;
    for (int i = 0; i < 20 && (object = GC_memalign(ALIGNMENT, 1000)); i++) {
        *object = 1;
        object = GC_realloc(object, ALIGNMENT);
        CHECK(*object == 1 && GC_base(object + ALIGNMENT - 1) == GC_base(object));
    }
}

APART void fill_hidden_holders(GC_word *hidden, void *(*allocate)(size_t))
{
    for (int i = 0; i < CROWD; i++) {
        void **holder = GC_REALLOC(allocate(8), i % 2 ? 8 : 400);
        *holder = counted(GC_MALLOC(8));
        hidden[i] = GC_HIDE_POINTER(holder);
    }
}

CASE(uncollectable)
{
    static GC_word hidden[CROWD];
    fill_hidden_holders(hidden, GC_malloc_uncollectable);
    collect(2);
    CHECK(finalized == 0);
    for (int i = 0; i < CROWD; i++)
        GC_FREE(GC_REVEAL_POINTER(hidden[i]));
    collect(2);
    CHECK(finalized >= MOST);
    finalized = 0;
    fill_hidden_holders(hidden, GC_malloc_atomic_uncollectable);
    collect(2);
    CHECK(finalized >= MOST);
}

static int warnings;
static char reserve[16];

static void warn(char *message, GC_word argument)
{
    (void)argument;
    warnings += strstr(message, "GC Warning") != NULL;
}

static void *use_reserve(size_t bytes)
{
    return bytes >= 1 << 20 ? reserve : NULL;
}

CASE(out_of_memory)
{
    void **list = GC_MALLOC(8), **next;
    GC_set_max_heap_size(48 << 20);
    GC_set_warn_proc(warn);
    int megabytes = 0;
    for (; (next = GC_MALLOC(1 << 20)); list = next, megabytes++) {
        CHECK(megabytes < 48);
        *next = list;
    }
    CHECK(megabytes > 16 && warnings > 0 && GC_get_warn_proc() == warn);
    GC_set_oom_fn(use_reserve);
    void *(*volatile allocate)(size_t) = GC_malloc_atomic; /* or it is known to return no global */
    CHECK(allocate(40 << 20) == reserve);
    GC_reachable_here(list);
}

static const size_t sizes[] = {8, 100, 3000, 65536, 300000, 2000000};

/* More than 100 MiB pass through the heap. */
static void free_much(void *(*allocate)(size_t))
{
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        for (size_t done = 0; done < 20 * MIB; done += sizes[i] + 100)
            GC_FREE(allocate(sizes[i]));
}

CASE(freeing_while_disabled)
{
    churn(8 * MIB); /* a cycle may be left waiting */
    GC_disable();
    size_t before = GC_get_heap_size();
    free_much(GC_malloc);
    free_much(GC_malloc_atomic);
    free_much(GC_malloc_uncollectable);
    CHECK(GC_get_heap_size() < before + 16 * MIB);
    CHECK(GC_get_total_bytes() > 200 * MIB && GC_get_expl_freed_bytes_since_gc() > 200 * MIB);
    GC_set_max_heap_size(1024 * MIB);
}

CASE(freed_memory_brings_no_collection)
{
    free_much(GC_malloc);
    GC_word before = GC_get_gc_no();
    for (int i = 0; i < 300 && !getenv("MAYFLY_TORTURE"); i++)
        GC_FREE(GC_MALLOC(MIB));
    CHECK(GC_get_gc_no() < before + 5);
}

static bool is_all(const char *object, size_t bytes, char byte)
{
    return object[0] == byte && memcmp(object, object + 1, bytes - 1) == 0;
}

/* A freed cell that a cycle has also swept must not be handed out twice. */
CASE(freeing_and_collecting)
{
    static char *held[500];
    for (size_t turn = 0; turn < 20000; turn++) {
        size_t slot = turn * 7919 % 500, bytes = sizes[slot % (slot % 50 ? 3 : 6)] / 2 + 8;
        bool atomic = slot % 7 == 0;
        CHECK(!held[slot] || is_all(held[slot], bytes, (char)slot));
        GC_FREE(held[slot]);
        held[slot] = NULL;
        if (turn % 997 == 0)
            collect(1);
        if (turn % 3 == 0)
            continue;
        char *object = atomic ? GC_MALLOC_ATOMIC(bytes) : GC_MALLOC(bytes);
        CHECK(atomic || is_all(object, bytes, 0));
        held[slot] = memset(object, (char)slot, bytes);
    }
}

static void *free_list(void *list)
{
    for (void *next; list; list = next) {
        next = GC_NEXT(list);
        GC_FREE(list);
    }
    return NULL;
}

CASE(freeing_on_another_thread)
{
    GC_disable();
    for (int round = 0; round < 100; round++) {
        void *list = NULL;
        for (int i = 0; i < 2000; i++) {
            void **cell = GC_MALLOC(400);
            CHECK(!cell[0] && !cell[1]);
            *cell = list;
            list = cell;
        }
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, free_list, list) == 0 && !pthread_join(thread, NULL));
    }
    CHECK(GC_get_heap_size() < 20 * MIB);
}

CASE(regrowth_finds_zeros)
{
    for (size_t i = 1; i < sizeof sizes / sizeof *sizes; i++)
        for (size_t part = 2; part < 8; part += 2) {
            size_t bytes = sizes[i], kept = bytes / 7 * part;
            char *object = GC_REALLOC(memset(GC_MALLOC(bytes), 1, bytes), kept);
            object = GC_REALLOC(object, 2 * bytes);
            CHECK(is_all(object, kept, 1) && is_all(object + kept + 16, 2 * bytes - kept - 16, 0));
        }
}

CASE(lists_of_objects)
{
    static void *kept[300];
    void *list = NULL;
    for (size_t i = 0; i < 10 * sizeof kept / sizeof *kept; i++) {
        if (!list)
            list = GC_malloc_many(24);
        size_t *object = list;
        list = GC_NEXT(list);
        CHECK(GC_size(object) >= 24 && !object[1] && !object[2]);
        object[0] = 0, object[1] = object[2] = i + 1;
        kept[i / 10] = object;
        if (i % 500 == 0)
            collect(1);
    }
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
        CHECK(((size_t *)kept[i])[2] == 10 * i + 10);
    GC_generic_malloc_many(32, GC_I_PTRFREE, &list);
    CHECK(GC_size(list) == 32 && GC_get_kind_and_size(list, NULL) == GC_I_PTRFREE);
}

BARE_CASE(no_padding)
{
    GC_all_interior_pointers = 0;
    GC_INIT();
    for (int i = 0; i < 1000; i++)
        CHECK(GC_size(GC_MALLOC(16)) == 16 && GC_size(GC_MALLOC_ATOMIC(0)) == 16);
}

CASE(a_small_heap)
{
    GC_set_max_heap_size(MIB / 2);
    GC_set_warn_proc(GC_ignore_warn_proc);
    churn(10 * MIB);
    size_t bytes = 0;
    void **list = NULL;
    for (void **cell; (cell = GC_MALLOC(1000)); list = cell, bytes += 1000)
        *cell = list;
    CHECK(bytes > MIB / 4 && bytes <= MIB / 2 && !GC_MALLOC(SIZE_MAX / 2));
    GC_reachable_here(list);
    GC_set_max_heap_size(0);
    CHECK(GC_MALLOC(8 * MIB));
}

static GC_word reported_size;

static void note_size(GC_word bytes)
{
    reported_size = bytes;
}

CASE(expanding)
{
    GC_set_on_heap_resize(note_size);
    GC_set_max_heap_size(200 * MIB);
    CHECK(GC_expand_hp(100 * MIB) && !GC_expand_hp(150 * MIB));
    CHECK(GC_get_heap_size() >= 100 * MIB && GC_get_free_bytes() >= 90 * MIB);
    CHECK(reported_size >= 100 * MIB);
}

BARE_CASE(sizes_from_the_environment)
{
    setenv("GC_INITIAL_HEAP_SIZE", "20m", true);
    setenv("GC_MAXIMUM_HEAP_SIZE", "40M", true);
    setenv("GC_MARKERS", "1", true);
    GC_INIT();
    GC_set_warn_proc(GC_ignore_warn_proc);
    CHECK(GC_get_heap_size() >= 20 * MIB && GC_MALLOC(MIB) && !GC_MALLOC(41 * MIB));
    CHECK(GC_get_parallel() == 0);
}

APART void touch_and_drop(void)
{
    void *volatile *objects = GC_MALLOC(64 * sizeof *objects);
    for (int i = 0; i < 64; i++)
        objects[i] = memset(GC_MALLOC_ATOMIC(MIB), 1, MIB);
    for (int i = 0; i < 64; i++)
        objects[i] = NULL;
}

CASE(unmapping)
{
    touch_and_drop();
    for (int i = 0; i < 3; i++)
        GC_gcollect_and_unmap();
    CHECK(GC_get_heap_size() < 20 * MIB && GC_get_unmapped_bytes() > 40 * MIB);
}

BARE_CASE(executable_objects)
{
#ifdef __x86_64__
    static const unsigned char return_seven[] = {0xb8, 7, 0, 0, 0, 0xc3};
#else
    static const uint32_t return_seven[] = {0x528000e0, 0xd65f03c0};
#endif
    GC_set_pages_executable(true);
    GC_INIT();
    char *code = memcpy((char *)GC_MALLOC_ATOMIC(64) + 16, return_seven, sizeof return_seven);
    __builtin___clear_cache(code, code + sizeof return_seven);
    int (*run)(void);
    *(void **)&run = code;
    CHECK(GC_get_pages_executable() && run() == 7);
}
