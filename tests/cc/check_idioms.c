/* Runs each idiom on a black object and white ones, and looks at the colours afterwards.
 *
 * `check_idioms guarded` expects that no idiom leaves a pointer to a white object in the black one,
 * and `check_idioms unguarded` that every idiom does. This file is built without the pass. */
#include "idioms.h"

#include <mayfly.h>
#include <mayfly/inspect.h>
#include <stdio.h>
#include <string.h>

void plant(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

/* The last is big enough to be a buffer for libc. */
static void **white_objects(void)
{
    void **objects = mf_alloc(WORDS * sizeof *objects);
    for (size_t i = 0; i < WORDS; i++)
        objects[i] = memcpy(mf_alloc(i == WORDS - 1 ? 4096 : 48), IDIOM_TEXT, sizeof IDIOM_TEXT);
    return objects;
}

static bool behaves(const struct idiom *idiom, bool is_guarded)
{
    void **to = mf_alloc(WORDS * sizeof *to);
    mf_collect();
    void **from = white_objects();
    if (mf_colour_of(to) != MF_BLACK || mf_colour_of(from[0]) != MF_WHITE) {
        fprintf(stderr, "%s: the objects start with the wrong colours\n", idiom->name);
        return false;
    }
    idiom->run(to, from, WORDS);

    size_t pointers = 0, white = 0;
    for (size_t i = 0; i < WORDS; i++) {
        void *object = mf_base(to[i]);
        pointers += object != NULL;
        white += object && mf_colour_of(object) == MF_WHITE;
        to[i] = NULL;
    }
    if (pointers > 0 && (white == 0) == is_guarded)
        return true;
    fprintf(stderr, "%s: stored %zu pointers, %zu of them to white objects\n", idiom->name,
            pointers, white);
    return false;
}

int main(int argc, char **argv)
{
    if (argc != 2 || mf_init(&(struct mf_options){.manual = true}))
        return 2;
    size_t passed = 0, total = __stop_idioms - __start_idioms;
    for (size_t i = 0; i < total; i++)
        passed += behaves(&__start_idioms[i], strcmp(argv[1], "guarded") == 0);
    printf("%zu of %zu idioms are %s\n", passed, total, argv[1]);
    return passed != total;
}
