/* Reads musl's thread descriptors. musl does not describe them, so this has their layout in
 * version 1.2, and checks it against what the public calls say. */
#include "os/linux/libc.h"

#ifndef __GLIBC__

#include "os/cpu.h"
#include "os/memory.h"
#include "os/modules.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <unistd.h>

struct descriptor {
    struct descriptor *self;
#if defined(__x86_64__)
    const uintptr_t *vector;
#endif
    struct descriptor *previous, *next;
    uintptr_t system_information;
#if defined(__x86_64__)
    uintptr_t canary;
#endif
    int id, more[4];
    void *mapping[2];
    const char *stack_high;
    size_t stack_bytes, guard_bytes;
    void *result;
    struct __ptcb *cleanup;
    void **key_values;
};

enum { MOST_MODULES = 1 << 16 };

static const char *main_stack_end;

/* A copy of the loader's list, which can be read while a stopped thread has the loader's lock.
 * Modules are never unloaded, so threads that add to it at once write the same. */
static struct {
    const struct link_map *first; /* NULL in a static program */
    struct dl_phdr_info *list;
    size_t *tls_bytes;               /* by the number of a module's thread-locals */
    _Atomic size_t count, tls_count; /* they only rise, and publish the entries */
} modules;

static struct descriptor *descriptor_of(pthread_t thread)
{
    return (struct descriptor *)thread;
}

/* It begins with its length, and then has the address of each module's thread-locals. */
static const uintptr_t *vector_of(pthread_t thread)
{
#if defined(__x86_64__)
    return descriptor_of(thread)->vector;
#else
    uintptr_t distance = (uintptr_t)__builtin_thread_pointer() - (uintptr_t)pthread_self();
    return *FIELD(const uintptr_t *, thread, distance - sizeof(void *));
#endif
}

static void require(bool holds, const char *what)
{
    if (!holds)
        os_die("cannot read the threads of this C library (%s): Mayfly needs glibc or musl 1.2",
               what);
}

static int learn_module(struct dl_phdr_info *module, size_t size, void *position)
{
    (void)size;
    size_t index = (*(size_t *)position)++, number = module->dlpi_tls_modid;
    if (index < atomic_load(&modules.count))
        return 0;
    require(index + 1 < MOST_MODULES, "too many modules");
    modules.list[index] = *module;
    for (int i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_TLS)
            modules.tls_bytes[number] = module->dlpi_phdr[i].p_memsz;
    for (size_t known = 0;
         known < number && !atomic_compare_exchange_weak(&modules.tls_count, &known, number);)
        continue;
    atomic_compare_exchange_strong(&modules.count, &index, index + 1);
    return 0;
}

/* It follows only the links of known modules, since a dlopen that fails frees its own. */
static bool all_modules_are_known(void)
{
    size_t count = atomic_load(&modules.count);
    const struct link_map *next = modules.first;
    for (size_t i = 0; next && i < count; i++)
        next = __atomic_load_n(&next->l_next, __ATOMIC_RELAXED);
    return count && !next;
}

/* dlopen lengthens the vectors of all threads at once, after it has listed the module. */
void libc_learn_modules(void)
{
    if (!all_modules_are_known())
        dl_iterate_phdr(learn_module, &(size_t){0});
}

int os_visit_modules(os_module_fn *visit, void *context)
{
    libc_learn_modules();
    int result = 0;
    for (size_t i = 0, count = atomic_load(&modules.count); i < count && !result; i++)
        result = visit(&modules.list[i], sizeof *modules.list, context);
    return result;
}

bool os_stop_clear_of_loader(bool (*stop)(void))
{
    libc_learn_modules();
    return stop() && all_modules_are_known();
}

bool libc_visit_locals(pthread_t thread, bool interrupted, os_range_fn *visit, void *context)
{
    (void)interrupted; /* musl never frees a vector */
    const struct descriptor *descriptor = descriptor_of(thread);
    const uintptr_t *vector = vector_of(thread);
    if (vector[0] > atomic_load(&modules.tls_count))
        return false;
    for (size_t i = 1; i <= vector[0]; i++)
        visit((const char *)vector[i], (const char *)vector[i] + modules.tls_bytes[i], context);
    visit((const char *)&descriptor->result, (const char *)(&descriptor->result + 1), context);
    void **values = descriptor->key_values;
    if (values)
        visit((const char *)values, (const char *)(values + PTHREAD_KEYS_MAX), context);
    return true;
}

static void look_for_own_record(const char *start, const char *end, void *found)
{
    *(bool *)found |= (const char *)&os_own_record >= start && (const char *)&os_own_record < end;
}

static void check_layout(const struct descriptor *self)
{
    require(self->id == gettid() && self->next->previous == self, "the thread's id");
    struct os_cleanup cleanup;
    os_cleanup_push(&cleanup, NULL);
    require(self->cleanup == (void *)&cleanup, "the thread's result");
    os_cleanup_pop(&cleanup);

    pthread_key_t key;
    require(!pthread_key_create(&key, NULL) && !pthread_setspecific(key, &key) &&
                self->key_values[key] == &key && !pthread_key_delete(key),
            "the values of keys");
    bool found = false;
    libc_visit_locals(pthread_self(), false, look_for_own_record, &found);
    require(found, "the vector of thread-locals");
}

/* Under the first environment lie the arguments, and under those their number. A constructor that
 * ran earlier may have replaced it; then the frames of the loader count as arguments too. */
static const char *find_main_stack_end(void)
{
    const char *here = __builtin_frame_address(0);
    if ((uintptr_t)environ - (uintptr_t)here > MIB)
        return here;
    const uintptr_t *word = (const uintptr_t *)environ - 2;
    for (uintptr_t count = 0; *word != count && (const char *)word > here; count++)
        word--;
    return (const char *)word;
}

/* musl cannot dlopen a library that has initial-exec thread-locals, so this is the main thread. */
void libc_start(void)
{
    modules.list = os_map(MOST_MODULES * sizeof *modules.list);
    modules.tls_bytes = os_map(MOST_MODULES * sizeof *modules.tls_bytes);
    require(modules.list && modules.tls_bytes, "no memory");
#ifndef MAYFLY_STATIC
    require(!dlinfo(dlopen(NULL, RTLD_NOW), RTLD_DI_LINKMAP, &modules.first), "the modules");
#endif
    libc_learn_modules();
    check_layout(descriptor_of(pthread_self()));
    main_stack_end = find_main_stack_end();
}

/* musl adds them to the size of a stack by itself. */
size_t os_static_tls_bytes(void)
{
    return 0;
}

const char *libc_main_stack_end(void)
{
    return main_stack_end;
}

struct os_stack libc_stack(pthread_t thread)
{
    const struct descriptor *descriptor = descriptor_of(thread);
    const char *high = descriptor->stack_high;
    return (struct os_stack){high ? high - descriptor->stack_bytes : NULL, high};
}

void **libc_result(pthread_t thread)
{
    return &descriptor_of(thread)->result;
}

pthread_t libc_next_thread(pthread_t thread)
{
    return (pthread_t)__atomic_load_n(&descriptor_of(thread)->next, __ATOMIC_RELAXED);
}

_Static_assert(sizeof(struct os_cleanup) >= sizeof(struct __ptcb), "one buffer");

void os_cleanup_push(struct os_cleanup *cleanup, void (*run)(void *))
{
    _pthread_cleanup_push((struct __ptcb *)cleanup, run, NULL);
}

/* Whatever was pushed after it goes too. */
void os_cleanup_pop(struct os_cleanup *cleanup)
{
    _pthread_cleanup_pop((struct __ptcb *)cleanup, 0);
}

/* musl's longjmp would leave the cleanup pushed. `place` remembers what was on top. */
void os_cleanup_set_aside(struct os_cleanup *cleanup, struct os_cleanup *place)
{
    os_cleanup_push(place, NULL);
    os_cleanup_pop(cleanup);
}

void os_cleanup_put_back(struct os_cleanup *place)
{
    os_cleanup_pop(place);
}

#endif
