/* Runs the case that the argument names; with none, it lists them. */
#include "cases.h"

#include <stdio.h>

static struct {
    const char *name;
    void (*run)(void);
    bool is_bare;
} cases[100];
static size_t case_count;

int finalized;

void enter_case(const char *name, void (*run)(void), bool is_bare)
{
    CHECK(case_count < sizeof cases / sizeof *cases);
    cases[case_count].name = name;
    cases[case_count].run = run;
    cases[case_count++].is_bare = is_bare;
}

void check(bool holds, const char *condition, const char *file, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: %s\n", file, line, condition);
    exit(1);
}

void collect(int times)
{
    while (times--)
        GC_gcollect();
}

void churn(size_t bytes)
{
    /* Torture runs a cycle in every few allocations. */
    size_t each = getenv("MAYFLY_TORTURE") ? 30000 : 40;
    for (size_t done = 0; done < bytes; done += each)
        GC_reachable_here(memset(GC_MALLOC(each), 0x55, each));
}

void count(void *object, void *argument)
{
    (void)object, (void)argument;
    finalized++;
}

void *counted(void *object)
{
    GC_REGISTER_FINALIZER_NO_ORDER(object, count, NULL, NULL, NULL);
    return object;
}

void drop_a_crowd(void)
{
    for (int i = 0; i < CROWD; i++)
        counted(GC_MALLOC(24));
}

int main(int argc, char **argv)
{
    for (size_t i = 0; i < case_count; i++) {
        if (argc == 1) {
            puts(cases[i].name);
        } else if (strcmp(argv[1], cases[i].name) == 0) {
            if (!cases[i].is_bare)
                GC_INIT();
            cases[i].run();
            return 0;
        }
    }
    return argc != 1;
}
