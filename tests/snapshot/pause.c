/* Prints how long a snapshot takes, and the longest that it keeps another thread waiting.
 * Usage: snapshot_pause OBJECTS FILE */
#include <mayfly/inspect.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

struct node {
    struct node *next;
    char *text;
};
MF_TYPE(node_type, struct node, next, text);

static struct node *list;
static atomic_bool done;

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void *time_gaps(void *result)
{
    double *longest = result;
    for (double last = milliseconds(); !atomic_load(&done);) {
        mf_alloc_data(64);
        double now = milliseconds();
        *longest = now - last > *longest ? now - last : *longest;
        last = now;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: snapshot_pause OBJECTS FILE\n", stderr);
        return 2;
    }
    for (unsigned long pairs = strtoul(argv[1], NULL, 10) / 2; pairs--;) {
        struct node *node = mf_new(&node_type);
        mf_store(&node->text, (char *)mf_alloc_data(48));
        mf_store(&node->next, list);
        mf_store(&list, node);
    }
    mf_collect();
    pthread_t thread;
    double longest = 0;
    if (pthread_create(&thread, NULL, time_gaps, &longest))
        return 1;
    nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    double start = milliseconds();
    if (mf_snapshot(argv[2])) {
        perror(argv[2]);
        return 1;
    }
    double whole = milliseconds() - start;
    atomic_store(&done, true);
    pthread_join(thread, NULL);
    printf("the snapshot took %.0f ms, and kept another thread for %.1f ms\n", whole, longest);
}
