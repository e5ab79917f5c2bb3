/* Makes a sanitizer's report end the test. It is linked into every program of a sanitized build. */
const char *__asan_default_options(void);
const char *__tsan_default_options(void);
const char *__tsan_default_suppressions(void);
const char *__ubsan_default_options(void);

#define BEFORE_START __attribute__((no_sanitize("address", "thread")))

BEFORE_START const char *__asan_default_options(void)
{
    return "abort_on_error=1:detect_stack_use_after_return=1:allocator_may_return_null=1";
}

BEFORE_START const char *__tsan_default_options(void)
{
    return "halt_on_error=1:abort_on_error=1:atexit_sleep_ms=0:die_after_fork=0:"
           "allocator_may_return_null=1";
}

/* ThreadSanitizer pretends that a starting thread writes all of its thread-locals. In truth glibc
 * fills them before it lists the thread, so a handshake may already use them. And Criterion
 * locks a mutex twice in a child. */
BEFORE_START const char *__tsan_default_suppressions(void)
{
    /* Once its history has wrapped, the pretend write has no stack to match. So the functions that
     * first meet a new thread's record, with atomics only, are named too. */
    return "race:__tsan_tls_initialization\nmutex:libcriterion.so\n"
           "race_top:^os_thread_id$\n"
           "race_top:^walk$\n"
           "race_top:^runs$\n"
           "race_top:^has_answered$\n"
           "race_top:^urge$\n"
           "race_top:^change_state$\n"
           "race_top:^thread_await$\n"
           "race_top:^thread_stop_awaiting$\n"
           "race_top:^threads_next_stopped$\n"
           "race_top:^hold_all$\n"
           "race_top:^try_stop$\n";
}

BEFORE_START const char *__ubsan_default_options(void)
{
    return "print_stacktrace=1";
}
