/* Programs of large objects. */
#include "awkward.h"

enum { MIB = 1 << 20, PAGE = 4096 };

/* Each request fills a buffer of 64 KiB to 4 MiB, beside many small objects that stay. Only the
 * allocation counts as a step, with the first write. */
void run_scratch_buffers(struct thread *thread)
{
    struct shelf shelf = fill_shelf(live_share(thread, 64 * MIB));
    size_t requests = work_share(thread, 3000);
    start_timing(thread);
    for (size_t i = 0; i < requests; i++) {
        size_t bytes = (size_t)(64 << 10) << random_below(thread, 7);
        thread->step_start_ns = now_ns();
        unsigned char *buffer = NEW_DATA(bytes);
        *(volatile unsigned char *)buffer = 0;
        end_step(thread);
        memset(buffer, (int)i, bytes);
        check(thread, ((volatile unsigned char *)buffer)[bytes - 1]);
        FREE(buffer);
    }
    stop_timing(thread);
    check_shelf(thread, &shelf);
}

/* Connections get buffers of 16 MiB for the worst case, and use four pages of each. */
void run_sparse_buffers(struct thread *thread)
{
    enum { BYTES = 16 * MIB, USED_PAGES = 4 };
    size_t count = live_share(thread, 64);
    unsigned char **buffers = NEW_POINTERS(count);
    thread->operations = count;
    start_timing(thread);
    for (size_t i = 0; i < count; i++) {
        STORE(&buffers[i], NEW_DATA(BYTES));
        for (size_t page = 0; page < USED_PAGES; page++)
            memset(buffers[i] + page * (BYTES / USED_PAGES), (int)i, PAGE);
        end_step(thread);
    }
    stop_timing(thread);
    for (size_t i = 0; i < count; i++) {
        check(thread, buffers[i][BYTES / 2]);
        FREE(buffers[i]);
    }
    FREE(buffers);
}

/* A vector is resized to fit at every push, and then at every pop. */
void run_fitted_vector(struct thread *thread)
{
    size_t most = live_share(thread, 50000), length = 1;
    uint64_t *vector = NEW_DATA(sizeof *vector);
    vector[0] = 0;
    thread->operations = 2 * most;
    start_timing(thread);
    for (size_t i = 0; i < 2 * most; i++) {
        size_t wanted = i < most ? length + 1 : length - 1;
        vector = RESIZE(vector, length * sizeof *vector, wanted * sizeof *vector);
        if (wanted > length)
            vector[length] = i;
        length = wanted;
        check(thread, vector[length - 1]);
        end_operation(thread, i, 16);
    }
    stop_timing(thread);
    FREE(vector);
}
