/* Links change only inside mf_collect_links. */
#include "helpers.h"

#include <errno.h>
#include <stdlib.h>

TestSuite(links, .timeout = 120);

enum { COUNT = 3000 };

static void **links;
static struct node **kept;

static void *link_many(void *unused)
{
    links = malloc(COUNT * sizeof *links);
    mf_store(&kept, mf_alloc(COUNT * sizeof *kept));
    for (size_t i = 0; i < COUNT; i++) {
        struct node *node = new_pair(i);
        check(mf_link_add(&links[i], links[i] = node, MF_SHORT_LINK) == 0);
        mf_store(&kept[i], i % 2 ? NULL : node);
    }
    return unused;
}

static void *check_all_intact(void *unused)
{
    for (size_t i = 0; i < COUNT; i++)
        check(is_pair(links[i], i));
    return unused;
}

Test(links, they_are_strong_until_the_program_asks)
{
    elsewhere(link_many);
    mf_collect();
    elsewhere(check_all_intact);
    mf_collect_links();
    cr_assert(!race_faults && mf_link_count() == COUNT / 2);
    for (size_t i = 0; i < COUNT; i++)
        cr_assert(links[i] == kept[i]);
}

Test(links, add_move_and_remove_say_what_they_found)
{
    void *words[3];
    struct node *node = new_node(0);
    cr_assert(mf_link_remove(&words[0], MF_SHORT_LINK) == ENOENT);
    cr_assert(mf_link_add(&words[0], node, MF_SHORT_LINK) == 0);
    cr_assert(mf_link_add(&words[0], node, MF_SHORT_LINK) == EEXIST);
    cr_assert(mf_link_add(&words[1], node, MF_SHORT_LINK) == 0);
    cr_assert(mf_link_move(&words[0], &words[1], MF_SHORT_LINK) == EEXIST);
    cr_assert(mf_link_move(&words[0], &words[2], MF_LONG_LINK) == ENOENT);
    cr_assert(mf_link_move(&words[0], &words[2], MF_SHORT_LINK) == 0);
    cr_assert(mf_link_remove(&words[0], MF_SHORT_LINK) == ENOENT);
    cr_assert(mf_link_remove(&words[2], MF_SHORT_LINK) == 0 && mf_link_count() == 1);
    cr_assert(mf_link_add(NULL, node, MF_SHORT_LINK) == EINVAL);
}

static void *link_from_doomed_holder(void *unused)
{
    mf_store(&kept, mf_alloc(16));
    mf_link_add(mf_alloc_data(16), kept, MF_SHORT_LINK);
    return unused;
}

Test(links, one_lapses_with_its_holder)
{
    elsewhere(link_from_doomed_holder);
    cr_assert(mf_link_count() == 1);
    mf_collect();
    cr_assert(mf_link_count() == 0);
}

static void *short_link = &short_link, *long_link = &long_link;

static void see_links(void *object, void *arg)
{
    (void)object, (void)arg;
    check(!short_link && long_link);
}

static void *link_finalizable(void *unused)
{
    struct node *node = new_node(0);
    mf_link_add(&short_link, node, MF_SHORT_LINK);
    mf_link_add(&long_link, node, MF_LONG_LINK);
    mf_on_finalize(node, see_links, NULL);
    return unused;
}

static void *finalize_one(void *unused)
{
    check(mf_run_finalizers() == 1);
    return unused;
}

Test(links, a_long_one_outlasts_the_finalizer)
{
    mf_finalize_on_request();
    elsewhere(link_finalizable);
    mf_collect_links();
    elsewhere(finalize_one);
    mf_collect_links();
    cr_assert(!race_faults && !long_link);
}
