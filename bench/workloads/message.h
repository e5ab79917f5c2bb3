/* A message with a payload of 16 to 239 bytes, as the queue and the pipeline pass them. */
#ifndef BENCH_MESSAGE_H
#define BENCH_MESSAGE_H

#include "programs.h"

struct message {
    unsigned char *payload;
    size_t size, id;
};
TYPE(message_type, struct message, payload);

static inline struct message *new_message(struct thread *thread, size_t id)
{
    struct message *message = NEW(message_type);
    message->id = id;
    message->size = 16 + random_below(thread, 224);
    STORE(&message->payload, new_bytes(message->size, id));
    return message;
}

static inline void deliver(struct thread *thread, struct message *message)
{
    check(thread, message->id);
    check_bytes(thread, message->payload, message->size);
    FREE(message->payload);
    FREE(message);
}

#endif
