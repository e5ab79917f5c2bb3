/* Even threads produce messages, and odd ones consume them, so each dies on another thread than it
 * was born on. They travel in batches through a bounded channel. An operation is one message.
 * Waiting for the other end is no delay: the thread that is behind shows the cause. */
#include <semaphore.h>

#include "message.h"

enum { MESSAGES = 24000000, BATCH = 256, CHANNEL_BATCHES = 64, STEP_MESSAGES = 64 };

struct channel {
    struct message ***batches;
    size_t capacity;
    sem_t filled, vacant;
};
TYPE(channel_type, struct channel, batches);

static struct channel **channels;

static void await(struct thread *thread, sem_t *semaphore)
{
    if (sem_trywait(semaphore) == 0)
        return;
    while (sem_wait(semaphore)) /* a collector's signal */
        continue;
    thread->step_start_ns = now_ns();
}

static void produce(struct thread *thread, struct channel *channel, size_t batches)
{
    for (size_t i = 0; i < batches; i++) {
        struct message **batch = NEW_POINTERS(BATCH);
        for (size_t j = 0; j < BATCH; j++) {
            STORE(&batch[j], new_message(thread, i * BATCH + j));
            end_operation(thread, j, STEP_MESSAGES);
        }
        await(thread, &channel->vacant);
        STORE(&channel->batches[i % channel->capacity], batch);
        sem_post(&channel->filled);
    }
}

static void consume(struct thread *thread, struct channel *channel, size_t batches)
{
    for (size_t i = 0; i < batches; i++) {
        await(thread, &channel->filled);
        struct message **batch = channel->batches[i % channel->capacity];
        STORE(&channel->batches[i % channel->capacity], NULL);
        sem_post(&channel->vacant);
        for (size_t j = 0; j < BATCH; j++) {
            deliver(thread, batch[j]);
            end_operation(thread, j, STEP_MESSAGES);
        }
        FREE(batch);
    }
}

static void open_channels(const struct thread *thread)
{
    STORE(&channels, NEW_POINTERS(thread->count / 2));
    for (unsigned i = 0; i < thread->count / 2; i++) {
        struct channel *channel = NEW(channel_type);
        channel->capacity = live_share(thread, 2 * CHANNEL_BATCHES);
        STORE(&channel->batches, NEW_POINTERS(channel->capacity));
        sem_init(&channel->filled, 0, 0);
        sem_init(&channel->vacant, 0, (unsigned)channel->capacity);
        STORE(&channels[i], channel);
    }
}

void run_pipeline(struct thread *thread)
{
    size_t batches = 2 * work_share(thread, MESSAGES) / BATCH + 1;
    if (thread->index == 0)
        open_channels(thread);
    start_timing(thread);
    (thread->index % 2 ? consume : produce)(thread, channels[thread->index / 2], batches);
    stop_timing(thread);
}
