/* Gives more headroom to a program whose marking is dear, and none for what may be garbage. */
#include "collector/goal.h"

#include "os/system.h"

#define BASE_HEADROOM (8 * MIB) /* on top of the smallest nursery */

enum {
    GROWTH_PER_BYTE_OF_WORK = 3, /* at a growth of 70%, some 20 bytes for a unit of work */
    LEAST_GROWTH = 35,           /* in percent of live data, unless a growth is set */
    MOST_GROWTH = 80,
    THRIFTY_GROWTH = 70,
    CYCLES_OF_DOUBT = 5,
};

static const double memory_cost = 0.032; /* of as much headroom as there is live data */

/* What a cycle finds alive may be a chain of garbage that a passing word held, and the more room
 * that earns, the longer is the next chain. Such data comes and goes. So for some cycles after live
 * data has fallen, a rise earns no room, and even takes up what there was. The chain grows while
 * the thread that holds it is held up, so that takes more than one thread. */
void goal_note_live(struct goal *goal, size_t live, size_t lingering, bool many_threads)
{
    if (live < goal->live / 4 * 3 && many_threads)
        goal->doubting_cycles = CYCLES_OF_DOUBT;
    else if (goal->doubting_cycles)
        goal->doubting_cycles--;
    goal->trusted = goal->doubting_cycles ? MIN(live, goal->trusted / 8 * 9 + MIB) : live;
    goal->live = live;
    goal->lingering = MIN(lingering, live);
}

/* Twice the headroom halves the cost of marking. So the sum of that cost and a price for memory is
 * least where the two are equal, which is the square-root rule of Kirisame, Shenoy and Panchekha
 * (2022). This is a damped step of Newton's method towards that root. */
void goal_note_cost(struct goal *goal, double cost)
{
    double now = (double)goal_headroom(goal) / (double)(goal->live + 2 * BASE_HEADROOM);
    goal->balance = now + (MIN(cost / memory_cost, 4) - now) / 4;
}

struct range {
    size_t least, most;
};

/* The headroom that live data may earn. The most keeps the heap within twice what explicit frees
 * would take. */
static struct range growth_range(const struct goal *goal, const struct goal_terms *terms)
{
    size_t data = goal->live - goal->lingering, percent = data / 100;
    if (terms->growth)
        return (struct range){percent * terms->growth / 2, percent * terms->growth};
    if (terms->thrifty)
        return (struct range){percent * LEAST_GROWTH, percent * THRIFTY_GROWTH};
    return (struct range){percent * LEAST_GROWTH, percent * MOST_GROWTH + MIN(data, BASE_HEADROOM)};
}

/* A growth that is set depends only on how many pointers the live data has. */
static size_t wanted_growth(const struct goal *goal, const struct goal_terms *terms)
{
    if (terms->growth)
        return terms->live_work * terms->growth / GROWTH_PER_BYTE_OF_WORK;
    return subtract((size_t)(goal->balance * (double)(goal->live + 2 * BASE_HEADROOM)),
                    BASE_HEADROOM + terms->nursery);
}

/* Garbage that lingers uses up the base headroom: the more room, the more would linger. */
void goal_set(struct goal *goal, struct goal_terms terms)
{
    size_t base =
        goal->live + subtract(BASE_HEADROOM, goal->lingering) + terms.nursery + terms.roots;
    struct range range = growth_range(goal, &terms);
    size_t growth = clamp(wanted_growth(goal, &terms), range.least, range.most);
    size_t doubted = subtract(goal->live, goal->trusted);
    double doubted_share = (double)doubted / (double)(goal->live + 1);
    growth = subtract(growth, doubted + (size_t)((double)growth * doubted_share));
    size_t wanted = MAX(base + growth, terms.least);
    /* A cycle may overrun its goal, but at the limit threads would wait for all of it. */
    goal->bytes = MIN(wanted, terms.capacity - subtract(terms.capacity, goal->live) / 4);
    goal->ceiling = MAX(base + range.most, wanted) / 16 * 17;
}
