/* Races of the handlers that step through a watched write. */
#include "races/actor.h"

#include "os/memory.h"
#include "os/watch.h"

#include <criterion/criterion.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(watching, .timeout = 120);

static volatile char *pages;

static bool hold_at_first_page(const uintptr_t *word)
{
    if ((const char *)word == pages)
        actor_hold();
    return false;
}

static void *write_first_page(void)
{
    pages[0] = 1;
    return NULL;
}

Test(watching, a_child_does_not_wait_for_the_step_of_a_thread_that_is_gone)
{
#ifdef TESTS_ARE_SLOWED
    cr_skip_test("sanitizers have their own use for the signals");
#endif
    static const struct os_watcher watcher = {.is_wrong = hold_at_first_page};
    size_t page = os_page_bytes();
    pages = os_map(2 * page);
    if (!os_watch_start((void *)pages, 2 * page, &watcher))
        cr_skip_test("this processor cannot watch writes");
    os_watch_pages((void *)pages, 2 * page, true);
    actor_start(write_first_page, PAUSE_NOWHERE);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CPU, &(struct rlimit){10, 10}); /* it would spin with signals blocked */
        pages[page] = 1;
        _exit(pages[page] != 1);
    }
    int status;
    cr_assert(waitpid(child, &status, 0) == child);
    actor_finish();
    cr_assert(status == 0);
}
