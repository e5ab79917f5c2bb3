/* The program's calls for links. */
#include "weak/links.h"

#include "collector/schedule.h"
#include "grey/features_in_use.h"
#include "mutator/start.h"

#include <errno.h>

static bool start_if_valid(void **link, enum mf_link_kind kind)
{
    if (!link || (uintptr_t)link % WORD || (unsigned)kind > MF_LONG_LINK)
        return false;
    runtime_start();
    features_use(LINKS);
    return true;
}

int mf_link_add(void **link, const void *object, enum mf_link_kind kind)
{
    return start_if_valid(link, kind) ? links_add(link, object, kind) : EINVAL;
}

int mf_link_remove(void **link, enum mf_link_kind kind)
{
    return start_if_valid(link, kind) ? links_remove(link, kind) : EINVAL;
}

int mf_link_move(void **link, void **to, enum mf_link_kind kind)
{
    return start_if_valid(to, kind) ? links_move(link, to, kind) : EINVAL;
}

size_t mf_link_count(void)
{
    return links_count();
}

void mf_collect_links(void)
{
    links_weaken_from(schedule_fulls_begun() + 1);
    mf_collect();
    links_weaken_from(0);
}
