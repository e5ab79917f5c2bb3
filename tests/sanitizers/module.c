/* A module whose thread-local variables are too big for static TLS, so they come from malloc. */
static _Thread_local void *variables[40000];

void **last_variable(void);

void **last_variable(void)
{
    return &variables[sizeof variables / sizeof *variables - 1];
}
