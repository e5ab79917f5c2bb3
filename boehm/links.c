/* Boehm's disappearing links. */
#include "common.h"

#include <errno.h>

static int outcome(int error)
{
    switch (error) {
    case EEXIST:
        return GC_DUPLICATE;
    case ENOENT:
        return GC_NOT_FOUND;
    case ENOMEM:
        return GC_NO_MEMORY;
    default:
        return GC_SUCCESS;
    }
}

static void **aligned(void **link)
{
    if (!link || (uintptr_t)link % sizeof *link)
        die("the disappearing link at %p is not an aligned word", (void *)link);
    return link;
}

static int add(void **link, const void *object, enum mf_link_kind kind)
{
    return GC_get_find_leak() ? GC_UNIMPLEMENTED
                              : outcome(mf_link_add(aligned(link), object, kind));
}

int GC_general_register_disappearing_link(void **link, const void *object)
{
    return add(link, object, MF_SHORT_LINK);
}

int GC_register_disappearing_link(void **link)
{
    if (!mf_base(link))
        die("the disappearing link at %p is in no collected object", (void *)link);
    return add(link, mf_base(link), MF_SHORT_LINK);
}

int GC_move_disappearing_link(void **link, void **to)
{
    return outcome(mf_link_move(link, aligned(to), MF_SHORT_LINK));
}

int GC_unregister_disappearing_link(void **link)
{
    return mf_link_remove(link, MF_SHORT_LINK) == 0;
}

int GC_register_long_link(void **link, const void *object)
{
    return add(link, object, MF_LONG_LINK);
}

int GC_move_long_link(void **link, void **to)
{
    return outcome(mf_link_move(link, aligned(to), MF_LONG_LINK));
}

int GC_unregister_long_link(void **link)
{
    return mf_link_remove(link, MF_LONG_LINK) == 0;
}
