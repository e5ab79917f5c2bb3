/* Finds the memory managers to compare, and runs one job on one of them. */
#include "peers.h"

#include <gnu/libc-version.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "console.h"
#include "jobs.h"
#include "process.h"

#define CLASSES BENCH_BUILD "/classes"
#define PROGRAMS(name) BENCH_BUILD "/bench-" name, BENCH_BUILD "/startup-" name

enum { JAVA_GROWTH = 200, JAVA_LEAST_MIB = 32 };

static struct {
    const char *name, *title, *program, *startup;
    const char *version, *problem;
    json_t *workloads; /* NULL until the peer is ready */
} peers[PEERS] = {
    [MAYFLY] = {"mayfly", "Mayfly", PROGRAMS("mayfly"), .version = MAYFLY_VERSION},
    [RELEASE] = {"release", "last release", PROGRAMS("release"), .version = RELEASE_VERSION},
    [RUN] = {"run", "mayfly run", PROGRAMS("boehm"), .version = MAYFLY_VERSION},
    [UNTRACKED] = {"untracked", "no tracking", PROGRAMS("boehm"), .version = MAYFLY_VERSION},
    [BOEHM] = {"boehm", "Boehm", PROGRAMS("boehm"), .version = BOEHM_VERSION},
    [MALLOC] = {"malloc", "glibc malloc", PROGRAMS("malloc"), .version = NULL},
    [MIMALLOC] = {"mimalloc", "mimalloc", PROGRAMS("mimalloc"), .version = MIMALLOC_VERSION},
    [GO] = {"go", "Go", BENCH_BUILD "/bench-go", .version = NULL},
    [G1] = {"g1", "Java G1", "java", .version = NULL},
    [ZGC] = {"zgc", "Java ZGC", "java", .version = NULL},
    [FLOOR] = {"floor", "floor", BENCH_BUILD "/bench-floor", .version = MAYFLY_VERSION},
};

static json_t *all_workloads;

static bool is_java(enum peer peer)
{
    return peer == G1 || peer == ZGC;
}

static json_t *run_for_json(const struct command *command)
{
    json_error_t error;
    char *output = process_output(command, NULL);
    json_t *value = output ? json_loads(output, 0, &error) : NULL;
    if (output && !value)
        say("a run printed something that is not JSON (%s): %s", error.text, output);
    free(output);
    return value;
}

/* The first number that the command prints. */
static const char *version_from(const struct command *command)
{
    char *output = process_output(command, NULL);
    char *number = output ? strpbrk(output, "0123456789") : NULL;
    return number ? strsep(&number, " -\n") : "of unknown version";
}

/* These return NULL, or why the peer cannot run. */
static const char *prepare_go(void)
{
    if (!process_is_on_path("go"))
        return "go is not on PATH";
    if (!process_succeeds(&COMMAND("go", "build", "-C", (BENCH_SOURCE "/go"), "-buildvcs=false",
                                   "-o", peers[GO].program)))
        return "go could not build the workloads (it must be 1.20 or later)";
    peers[GO].version = version_from(&COMMAND("go", "env", "GOVERSION"));
    return NULL;
}

static const char *prepare_java(enum peer peer)
{
    struct command build = COMMAND("javac", "-d", (CLASSES), "-sourcepath", (BENCH_SOURCE "/java"),
                                   (BENCH_SOURCE "/java/Main.java"));
    if (!process_is_on_path("java") || !process_is_on_path("javac"))
        return "java and javac are not on PATH";
    if (!peers[G1].workloads && !process_succeeds(&build))
        return "javac could not build the workloads";
    peers[peer].version = version_from(&COMMAND("java", "--version"));
    return NULL;
}

static const char *prepare(enum peer peer)
{
    const char *problem = peer == GO                          ? prepare_go()
                          : is_java(peer)                     ? prepare_java(peer)
                          : access(peers[peer].program, X_OK) ? "it was not built"
                                                              : NULL;
    if (problem)
        return problem;
    peers[peer].workloads =
        run_for_json(is_java(peer) ? &COMMAND("java", "-cp", (CLASSES), "Main", "--list")
                                   : &COMMAND(peers[peer].program, "--list"));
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

void peers_prepare(const struct options *options)
{
    require_known(options->peers, "peer", is_peer);
    peers[MALLOC].version = gnu_get_libc_version();
    all_workloads = json_array();
    json_t *jobs = is_chosen(options->suites, "programs") ? jobs_prepare(options->work) : NULL;
    for (enum peer peer = 0; peer < PEERS; peer++) {
        if (!is_chosen(options->peers, peers[peer].name))
            continue;
        show_progress("preparing %s", peers[peer].title);
        peers[peer].problem = prepare(peer);
        if (peer == RUN || peer == UNTRACKED || peer == BOEHM)
            json_array_extend(peers[peer].workloads, jobs);
        learn_workloads(peers[peer].workloads);
    }
}

const char *peer_problem(enum peer peer)
{
    return peers[peer].problem;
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
    return peers[peer].version;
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

/* With no heap size, Java takes its default one and measures the live data. */
static void add_java(struct command *command, enum peer peer, unsigned heap_mib)
{
    static char least[32], most[32];
    snprintf(least, sizeof least, "-Xms%um", heap_mib);
    snprintf(most, sizeof most, "-Xmx%um", heap_mib);
    /* Its warnings would go to stdout. */
    ADD_WORDS(command, peer == G1 ? "-XX:+UseG1GC" : "-XX:+UseZGC", "-Xlog:disable");
    if (heap_mib)
        ADD_WORDS(command, least, most, "-XX:+AlwaysPreTouch");
    else
        ADD_WORDS(command, "-Dmeasure.live=true");
    ADD_WORDS(command, "-cp", (CLASSES), "Main");
}

/* What comes before the program. */
static struct command launcher_for(enum peer peer, const struct job *job)
{
    static char setting[64];
    struct command command = COMMAND(setting_for(peer, job, setting, sizeof setting));
    if (peer == UNTRACKED)
        ADD_WORDS(&command, "MAYFLY_TRACKING=0");
    if (peer == RUN || peer == UNTRACKED)
        ADD_WORDS(&command, MAYFLY_COMMAND, "run");
    return command;
}

static json_t *run_workload(enum peer peer, const struct job *job, unsigned heap_mib)
{
    char threads[16], work[32], live[32];
    struct command command = launcher_for(peer, job);
    ADD_WORDS(&command,
              strcmp(job->workload, "startup") == 0 ? peers[peer].startup : peers[peer].program);
    if (is_java(peer))
        add_java(&command, peer, heap_mib);
    snprintf(threads, sizeof threads, "%u", job->threads);
    snprintf(work, sizeof work, "%g", job->work);
    snprintf(live, sizeof live, "%g", job->live);
    ADD_WORDS(&command, job->workload, threads, work, live);
    return run_for_json(&command);
}

static unsigned choose_java_heap_mib(enum peer peer, struct job brief)
{
    brief.work = 0.001;
    json_t *result = run_workload(peer, &brief, 0);
    double live_mib = json_number_value(json_object_get(result, "live_mib"));
    json_decref(result);
    return (unsigned)fmax(JAVA_LEAST_MIB,
                          live_mib * (1 + (brief.growth ? brief.growth : JAVA_GROWTH) / 100.0));
}

json_t *peer_run(enum peer peer, const struct job *job, const json_t *earlier)
{
    if (is_job(job->workload))
        return job_run(job->workload, launcher_for(peer, job), !earlier);
    if (!is_java(peer))
        return run_workload(peer, job, 0);
    unsigned heap_mib = earlier ? (unsigned)json_integer_value(json_object_get(earlier, "heap_mib"))
                                : choose_java_heap_mib(peer, *job);
    json_t *run = run_workload(peer, job, heap_mib);
    json_object_set_new(run, "heap_mib", json_integer(heap_mib));
    return run;
}
