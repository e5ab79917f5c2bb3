/* Settings are read as people type them, bad ones are refused by name, and good ones have effect.
 */
#include "lifetimes.h"
#include "support/child.h"

#include <errno.h>
#include <regex.h>
#include <stdlib.h>

TestSuite(settings, .timeout = 400);

static int print_settings(void)
{
    struct mf_stats stats = read_stats();
    fprintf(stderr, "limit=%zuK workers=%u;", stats.limit_bytes / KIB, stats.workers);
    mf_collect();
    fprintf(stderr, "end");
    return 0;
}

static void expect_setting(const char *name, const char *value, int status, const char *words)
{
    setenv(name, value, 1);
    expect_child(print_settings, status, words);
    unsetenv(name);
}

Test(settings, sizes_as_people_type_them)
{
    const char *const ways[] = {"512M", "512m",   "512MB",  "512MiB",  "512Mi",     "512 mib",
                                "0.5g", ".5 GiB", " 512M ", "524288k", "536870912", "536870912B"};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        expect_setting("MAYFLY_HEAP_LIMIT", ways[i], 0, "limit=524288K ");
    expect_setting("MAYFLY_HEAP_LIMIT", "1m", 0, "limit=1024K ");
}

Test(settings, counts_and_switches_as_people_type_them)
{
    setenv("MAYFLY_HEAP_LIMIT", "64m", 1);
    expect_setting("MAYFLY_WORKERS", " 7\n", 0, "workers=7;");
    expect_setting("MAYFLY_WORKERS", "", 0, "end");
    expect_setting("MAYFLY_GREY_THRESHOLD", "2.5k", 0, "end");
    expect_setting("MAYFLY_GROWTH", "150%", 0, "end");
    expect_setting("MAYFLY_POINTER_MASK", "0xFFFFFFFFFFFF", 0, "end");
    const char *const switches[] = {"0", "1", "no", "YES", "off", "on", "false", "True"};
    for (size_t i = 0; i < sizeof switches / sizeof *switches; i++)
        expect_setting("MAYFLY_LOG", switches[i], 0, i % 2 ? ";mayfly: cycle=1 " : ";end");
}

Test(settings, a_bad_value_ends_the_program_and_is_named)
{
    const char *const bad[][2] = {
        {"HEAP_LIMIT", "lots"},    {"HEAP_LIMIT", "512"},     {"HEAP_LIMIT", "-1g"},
        {"HEAP_LIMIT", "1gg"},     {"HEAP_LIMIT", "1,5g"},    {"HEAP_LIMIT", "1.2.3g"},
        {"HEAP_LIMIT", "g"},       {"HEAP_LIMIT", "%s%n"},    {"HEAP_LIMIT", "99999999999999t"},
        {"WORKERS", "0"},          {"WORKERS", "-2"},         {"WORKERS", "1.5"},
        {"WORKERS", "two"},        {"WORKERS", "4294967297"}, {"GREY_THRESHOLD", "0"},
        {"GREY_THRESHOLD", "1e3"}, {"GREY_THRESHOLD", "4kb"}, {"GROWTH", "0%"},
        {"POINTER_MASK", "0"},     {"POINTER_MASK", "0xfg"},  {"LOG", "2"},
        {"VERIFY", "maybe"},       {"TORTURE", "onn"},
    };
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        char name[64], words[128];
        snprintf(name, sizeof name, "MAYFLY_%s", bad[i][0]);
        snprintf(words, sizeof words, "mayfly: %s=%s: expected ", name, bad[i][1]);
        expect_setting(name, bad[i][1], EXIT_FAILURE, words);
    }
    expect_setting("MAYFLY_POINTER_MASK", "ffff", ABORTED, "mask 0xffff drops bits");
}

static struct mf_options options;

static int init_and_print(void)
{
    return mf_init(&options) ? errno : print_settings();
}

static int init_too_late(void)
{
    mf_alloc(1);
    return init_and_print();
}

static int init_again_after_a_refusal(void)
{
    mf_init(&(struct mf_options){.heap_limit = 1});
    return init_and_print();
}

Test(settings, mf_init_sets_them_and_the_environment_overrides_it)
{
    options = (struct mf_options){.heap_limit = 64 * MIB, .workers = 3, .log = true};
    expect_child(init_and_print, 0, "limit=65536K workers=3;mayfly: cycle=1 ");
    expect_child(init_again_after_a_refusal, 0, "limit=65536K workers=3;");
    setenv("MAYFLY_WORKERS", "5", 1);
    setenv("MAYFLY_LOG", "0", 1);
    expect_child(init_and_print, 0, "limit=65536K workers=5;end");
}

Test(settings, mf_init_says_what_is_wrong)
{
    expect_child(init_too_late, EBUSY, "mf_init: too late");
    options = (struct mf_options){.heap_limit = 512};
    expect_child(init_and_print, EINVAL, "heap_limit is 512 bytes");
    options = (struct mf_options){.workers = -1U};
    expect_child(init_and_print, EINVAL, "workers is 4294967295");
    options = (struct mf_options){.growth = -1U};
    expect_child(init_and_print, EINVAL, "growth is 4294967295");
    cr_assert(mf_init(NULL) == 0);
}

static int run_cycles_of_each_kind(void)
{
    churn_through_cycles(3);
    mf_collect();
    return (int)read_stats().cycles;
}

Test(settings, the_log_has_one_line_for_each_cycle)
{
    setenv("MAYFLY_LOG", "1", 1);
    int cycles;
    const char *text = run_child(run_cycles_of_each_kind, &cycles);
    cr_assert(strstr(text, "kind=young trigger=heap") && strstr(text, "kind=full trigger=request"),
              "%s", text);
    regex_t line;
    cr_assert(!regcomp(&line,
                       "^mayfly: cycle=([0-9]+) kind=(young|full) trigger=(grey|heap|idle|request)"
                       "( [a-z_]+=[0-9]+(us|KiB|%)?)+\n",
                       REG_EXTENDED));
    for (int cycle = 1; cycle <= cycles; cycle++) {
        regmatch_t found[2];
        cr_assert(!regexec(&line, text, 2, found, 0), "%s", text);
        cr_assert(strtol(text + found[1].rm_so, NULL, 10) == cycle);
        text += found[0].rm_eo;
    }
    regfree(&line);
}

static size_t stores;

/* With so little allocated, only the grey set can start a cycle. */
static int store_new_objects_into_old(void)
{
    struct node *old = mf_new_array(&node_type, stores);
    mf_collect();
    uint64_t before = read_stats().cycles;
    for (size_t i = 0; i < stores; i++)
        mf_store(&old[i].left, new_node(i));
    while (read_stats().cycles == before)
        usleep(1000);
    return 0;
}

Test(settings, the_grey_set_starts_cycles_with_no_setting)
{
    setenv("MAYFLY_LOG", "1", 1);
    stores = 60000;
    expect_child(store_new_objects_into_old, 0, "trigger=grey");
}

Test(settings, a_grey_threshold_starts_them_sooner)
{
    setenv("MAYFLY_LOG", "1", 1);
    setenv("MAYFLY_GREY_THRESHOLD", "100", 1);
    stores = 200;
    expect_child(store_new_objects_into_old, 0, "trigger=grey");
}

static int drop_garbage_and_rest(void)
{
    churn(MIB);
    while (!read_stats().full_cycles)
        usleep(10000);
    return 0;
}

Test(settings, a_program_that_goes_quiet_is_collected)
{
    setenv("MAYFLY_LOG", "1", 1);
    expect_child(drop_garbage_and_rest, 0, "trigger=idle");
}

Test(settings, growth_raises_the_goal)
{
    cr_assert(!mf_init(&(struct mf_options){.growth = 400}));
    void *live = mf_alloc_data(100 * MIB);
    mf_collect();
    size_t goal = read_stats().goal_bytes;
    cr_assert(goal > 250 * MIB && goal < 550 * MIB, "%zu", goal);
    mf_keep_alive(live);
}

Test(settings, the_limit_can_be_changed)
{
    cr_assert(!mf_init(&(struct mf_options){.heap_limit = 32 * MIB}));
    cr_assert(!mf_alloc_data(40 * MIB));
    cr_assert(!mf_set_heap_limit(48 * MIB) && read_stats().limit_bytes == 48 * MIB);
    cr_assert(mf_alloc_data(40 * MIB));
    cr_assert(!mf_set_heap_limit(8 * MIB) && !mf_alloc_data(10 * MIB));
    cr_assert(mf_set_heap_limit(100) == -1 && errno == EINVAL);
}

Test(settings, statistics_follow_what_the_program_does)
{
    struct mf_stats stats = read_stats();
    cr_assert(!stats.cycles && !stats.allocated_bytes && !stats.used_bytes && !stats.delays);
    cr_assert(stats.workers >= 1 && stats.goal_bytes > 0 && stats.goal_bytes <= stats.limit_bytes);

    void *live = mf_alloc_data(8 * MIB);
    for (size_t i = 0; i < 32 * MIB / 256; i++)
        mf_alloc(256);
    collect_afresh();
    stats = read_stats();
    cr_assert(stats.allocated_bytes >= 40 * MIB && stats.allocated_bytes < 42 * MIB);
    cr_assert(stats.live_bytes >= 8 * MIB && stats.live_bytes < 8 * MIB + 64 * KIB);
    cr_assert(stats.used_bytes >= stats.live_bytes && stats.used_bytes < 9 * MIB);
    cr_assert(stats.resident_bytes >= stats.used_bytes && stats.goal_bytes > stats.live_bytes);
    cr_assert(stats.full_cycles >= 1 && stats.cycles > stats.full_cycles);
    cr_assert(stats.delays > 0 && stats.delay_p50_ns > 0 &&
              stats.delay_p50_ns <= stats.delay_p99_ns);
    cr_assert(stats.delay_p99_ns <= stats.delay_p999_ns &&
              stats.delay_p999_ns <= stats.delay_max_ns);
    cr_assert(stats.collector_ns > 0 && stats.cpu_share > 0 && stats.cpu_share <= 1);
    mf_keep_alive(live);
}

static uint64_t delays_below(uint64_t limit_ns)
{
    struct mf_delay_bucket buckets[256];
    size_t count = mf_delay_histogram(buckets, 256);
    cr_assert(count > 1 && count <= 256 && buckets[count - 1].below_ns == UINT64_MAX);
    uint64_t delays = 0;
    for (size_t i = 0; i < count && buckets[i].below_ns <= limit_ns; i++) {
        cr_assert(!i || buckets[i].below_ns > buckets[i - 1].below_ns);
        delays += buckets[i].count;
    }
    return delays;
}

Test(settings, the_histogram_of_delays_agrees_with_the_statistics)
{
    cr_assert(delays_below(UINT64_MAX) == 0);
    churn(32 * MIB);
    mf_disable();
    struct mf_stats stats = read_stats();
    cr_assert(stats.delays > 0 && delays_below(UINT64_MAX) >= stats.delays);
    cr_assert(delays_below(stats.delay_p50_ns + stats.delay_p50_ns / 4 + 1) >= stats.delays / 2);
    cr_assert(delays_below(stats.delay_max_ns) < delays_below(UINT64_MAX));

    struct mf_delay_bucket two[2] = {{0}};
    cr_assert(mf_delay_histogram(two, 1) == mf_delay_histogram(NULL, 0));
    cr_assert(two[0].below_ns && !two[1].below_ns);
}
