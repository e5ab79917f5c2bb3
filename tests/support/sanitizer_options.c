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
    return "race:__tsan_tls_initialization\nmutex:libcriterion.so";
}

BEFORE_START const char *__ubsan_default_options(void)
{
    return "print_stacktrace=1";
}
