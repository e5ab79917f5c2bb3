/* A program that knows nothing of Mayfly, and loads it with a plugin. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *plugin_path, *scenario;
static pthread_barrier_t loaded;
static int (*run_scenario)(const char *);

static void require(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        exit(EXIT_FAILURE);
    }
}

static void *load(void)
{
    void *plugin = dlopen(plugin_path, RTLD_NOW);
    require(plugin != NULL, plugin ? "" : dlerror());
    *(void **)&run_scenario = dlsym(plugin, "run_scenario");
    return plugin;
}

static void *run_once_loaded(void *unused)
{
    pthread_barrier_wait(&loaded);
    run_scenario(scenario);
    return unused;
}

static void in_older_thread(void)
{
    pthread_t thread;
    pthread_barrier_init(&loaded, NULL, 2);
    require(pthread_create(&thread, NULL, run_once_loaded, NULL) == 0, "pthread_create");
    load();
    pthread_barrier_wait(&loaded);
    pthread_join(thread, NULL);
}

static void *return_what_is_handed(void *slot)
{
    pthread_barrier_wait(&loaded);
    return atomic_exchange((void *_Atomic *)slot, NULL);
}

/* The thread never calls Mayfly, and ends before the first cycle. */
static void through_older_thread(void)
{
    static void *_Atomic slot;
    pthread_t thread;
    pthread_barrier_init(&loaded, NULL, 2);
    require(pthread_create(&thread, NULL, return_what_is_handed, &slot) == 0, "pthread_create");
    void (*hand)(void *_Atomic *), (*check)(pthread_t);
    void *plugin = load();
    *(void **)&hand = dlsym(plugin, "hand_treasure");
    *(void **)&check = dlsym(plugin, "check_result");
    hand(&slot);
    pthread_barrier_wait(&loaded);
    check(thread);
}

/* The child's only thread is not the one that the program began with. */
static void *fork_and_run(void *unused)
{
    pid_t child = fork();
    if (!child) {
        load();
        _exit(run_scenario(scenario));
    }
    int status;
    require(waitpid(child, &status, 0) == child && status == 0, "the child's status");
    return unused;
}

static void in_child_of_thread(void)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, fork_and_run, NULL) == 0, "pthread_create");
    pthread_join(thread, NULL);
}

/* The collector's threads and the key destructor of this one outlive the plugin. */
static void unloading(void)
{
    for (int i = 0; i < 3; i++) {
        void *plugin = load();
        run_scenario(scenario);
        require(dlclose(plugin) == 0, "dlclose");
        usleep(30 * 1000);
    }
    pthread_exit(NULL);
}

int main(int count, char **arguments)
{
    require(count == 3 || count == 4,
            "usage: host PLUGIN SCENARIO [older|result|forked|unloading]");
    plugin_path = arguments[1];
    scenario = arguments[2];
    if (count == 3) {
        load();
        return run_scenario(scenario);
    }
    if (strcmp(arguments[3], "older") == 0)
        in_older_thread();
    else if (strcmp(arguments[3], "result") == 0)
        through_older_thread();
    else if (strcmp(arguments[3], "forked") == 0)
        in_child_of_thread();
    else
        unloading();
    return EXIT_SUCCESS;
}
