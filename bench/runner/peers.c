/* Finds the memory managers to compare, and runs one job on one of them. */
#include "peers.h"

#include <gnu/libc-version.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "console.h"
#include "options.h"
#include "process.h"

#define CLASSES BENCH_BUILD "/classes"
#define PROGRAMS(name) BENCH_BUILD "/bench-" name, BENCH_BUILD "/startup-" name

enum { JAVA_GROWTH = 200, JAVA_LEAST_MIB = 32 };

static struct {
    const char *name, *title, *program, *startup;
    const char *version;
    json_t *workloads; /* NULL until the peer is ready */
} peers[PEERS] = {
    [MAYFLY] = {"mayfly", "Mayfly", PROGRAMS("mayfly"), MAYFLY_VERSION, NULL},
    [MAYFLY_CC] = {"mayfly-cc", "mayfly-cc", PROGRAMS("mayfly-cc"), MAYFLY_VERSION, NULL},
    [BOEHM] = {"boehm", "Boehm", PROGRAMS("boehm"), BOEHM_VERSION, NULL},
    [MALLOC] = {"malloc", "malloc", PROGRAMS("malloc"), NULL, NULL},
    [MIMALLOC] = {"mimalloc", "mimalloc", PROGRAMS("mimalloc"), MIMALLOC_VERSION, NULL},
    [GO] = {"go", "Go", BENCH_BUILD "/bench-go", NULL, NULL, NULL},
    [G1] = {"g1", "G1", "java", NULL, NULL, NULL},
    [ZGC] = {"zgc", "ZGC", "java", NULL, NULL, NULL},
};

static json_t *all_workloads;

static bool is_java(enum peer peer)
{
    return peer == G1 || peer == ZGC;
}

static json_t *run_for_json(const char *const *argv, const char *setting)
{
    json_error_t error;
    char *output = process_output(argv, setting);
    json_t *value = output ? json_loads(output, 0, &error) : NULL;
    if (output && !value)
        say("%s printed something that is not JSON (%s): %s", argv[0], error.text, output);
    free(output);
    return value;
}

static const char *first_line_of(const char *const *argv)
{
    char *output = process_output(argv, NULL);
    return output ? strsep(&output, "\n") : "of unknown version";
}

/* These return NULL, or why the peer cannot run. */
static const char *prepare_go(void)
{
    const char *const build[] = {
        "go", "build",           "-C", (BENCH_SOURCE "/go"), "-buildvcs=false",
        "-o", peers[GO].program, NULL};
    if (!process_is_on_path("go"))
        return "go is not on PATH";
    if (!process_succeeds(build))
        return "go could not build the workloads (it must be 1.20 or later)";
    peers[GO].version = first_line_of((const char *[]){"go", "env", "GOVERSION", NULL});
    return NULL;
}

static const char *prepare_java(enum peer peer)
{
    const char *const build[] = {"javac",
                                 "-d",
                                 (CLASSES),
                                 "-sourcepath",
                                 (BENCH_SOURCE "/java"),
                                 (BENCH_SOURCE "/java/Main.java"),
                                 NULL};
    if (!process_is_on_path("java") || !process_is_on_path("javac"))
        return "java and javac are not on PATH";
    if (!peers[G1].workloads && !process_succeeds(build))
        return "javac could not build the workloads";
    peers[peer].version = first_line_of((const char *[]){"java", "--version", NULL});
    return NULL;
}

static const char *prepare(enum peer peer)
{
    const char *const list[] = {peers[peer].program, "--list", NULL};
    const char *const java_list[] = {"java", "-cp", (CLASSES), "Main", "--list", NULL};
    const char *problem = peer == GO                          ? prepare_go()
                          : is_java(peer)                     ? prepare_java(peer)
                          : access(peers[peer].program, X_OK) ? "it was not built"
                                                              : NULL;
    if (problem)
        return problem;
    peers[peer].workloads = run_for_json(is_java(peer) ? java_list : list, NULL);
    if (!peers[peer].workloads)
        quit("%s cannot list its workloads", peers[peer].title);
    return NULL;
}

static bool is_peer(const char *name)
{
    for (enum peer peer = 0; peer < PEERS; peer++)
        if (strcmp(peers[peer].name, name) == 0)
            return true;
    return false;
}

static bool holds(const json_t *workloads, const char *name)
{
    for (size_t i = 0; i < json_array_size(workloads); i++)
        if (!strcmp(json_string_value(json_object_get(json_array_get(workloads, i), "name")), name))
            return true;
    return false;
}

static void learn_workloads(const json_t *workloads)
{
    for (size_t i = 0; i < json_array_size(workloads); i++) {
        json_t *workload = json_array_get(workloads, i);
        if (!holds(all_workloads, json_string_value(json_object_get(workload, "name"))))
            json_array_append(all_workloads, workload);
    }
}

void peers_prepare(const char *chosen, json_t *notes)
{
    require_known(chosen, "peer", is_peer);
    peers[MALLOC].version = gnu_get_libc_version();
    all_workloads = json_array();
    for (enum peer peer = 0; peer < PEERS; peer++) {
        if (!is_chosen(chosen, peers[peer].name))
            continue;
        show_progress("preparing %s", peers[peer].title);
        const char *problem = prepare(peer);
        if (problem) {
            json_t *note = json_sprintf("%s was skipped: %s.", peers[peer].title, problem);
            say("%s", json_string_value(note));
            json_array_append_new(notes, note);
        }
        learn_workloads(peers[peer].workloads);
    }
}

const char *peer_name(enum peer peer)
{
    return peers[peer].name;
}

const char *peer_title(enum peer peer)
{
    return peers[peer].title;
}

const char *peer_version(enum peer peer)
{
    return peers[peer].workloads ? peers[peer].version : NULL;
}

bool peer_has(enum peer peer, const char *workload)
{
    return holds(peers[peer].workloads, workload);
}

json_t *peers_workloads(void)
{
    return all_workloads;
}

/* Boehm collects after allocating what it has to scan, with pointers counted twice, over a divisor.
 */
static const char *setting_for(enum peer peer, const struct job *job, char *text, size_t size)
{
    if (job->markers)
        snprintf(text, size, "MAYFLY_WORKERS=%u", job->markers);
    else if (job->growth && peer == BOEHM)
        snprintf(text, size, "GC_FREE_SPACE_DIVISOR=%.0f", ceil(200.0 / job->growth));
    else if (job->growth)
        snprintf(text, size, "%s=%u", peer == GO ? "GOGC" : "MAYFLY_GROWTH", job->growth);
    else
        return NULL;
    return text;
}

/* With no heap size, Java takes its default one. */
static const char **add_java_options(const char **next, enum peer peer, unsigned heap_mib)
{
    static char least[32], most[32];
    *next++ = peer == G1 ? "-XX:+UseG1GC" : "-XX:+UseZGC";
    *next++ = "-Xlog:disable"; /* its warnings go to stdout */
    if (heap_mib) {
        snprintf(least, sizeof least, "-Xms%um", heap_mib);
        snprintf(most, sizeof most, "-Xmx%um", heap_mib);
        *next++ = least;
        *next++ = most;
        *next++ = "-XX:+AlwaysPreTouch";
    } else {
        *next++ = "-Dmeasure.live=true";
    }
    *next++ = "-cp";
    *next++ = CLASSES;
    *next++ = "Main";
    return next;
}

json_t *peer_run(enum peer peer, const struct job *job, unsigned heap_mib)
{
    char threads[16], work[32], live[32], setting[64];
    const char *argv[16] = {peers[peer].program}, **next = argv + 1;
    if (strcmp(job->workload, "startup") == 0)
        return run_for_json((const char *[]){peers[peer].startup, NULL}, NULL);
    if (is_java(peer))
        next = add_java_options(next, peer, heap_mib);
    snprintf(threads, sizeof threads, "%u", job->threads);
    snprintf(work, sizeof work, "%g", job->work);
    snprintf(live, sizeof live, "%g", job->live);
    *next++ = job->workload;
    *next++ = threads;
    *next++ = work;
    *next = live;
    return run_for_json(argv, setting_for(peer, job, setting, sizeof setting));
}

unsigned peer_heap_mib(enum peer peer, const struct job *job)
{
    if (!is_java(peer))
        return 0;
    struct job brief = *job;
    brief.work = 0.001;
    json_t *result = peer_run(peer, &brief, 0);
    double live_mib = json_number_value(json_object_get(result, "live_mib"));
    json_decref(result);
    return (unsigned)fmax(JAVA_LEAST_MIB,
                          live_mib * (1 + (job->growth ? job->growth : JAVA_GROWTH) / 100.0));
}
