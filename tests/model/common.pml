/* What every model uses. */

/* A model lists its breakages in an mtype; -DBREAK=NAME turns one on. */
#ifndef BREAK
#define BREAK 0
#endif
#define BROKEN(name) (BREAK == name)

/* "IF(c) ... fi" is an if with nothing to do otherwise. */
#define IF(condition) if :: !(condition) :: else ->

#define BIT(n) (1 << (n))
#define HAS(set, n) ((set) >> (n) & 1)
#define ADD(set, more) set = set | (more)
#define REMOVE(set, less) set = set & ~(less)

#define FREE 0
#define YOUNG_0 1
#define YOUNG_1 2
#define BLACK_0 4
#define BLACK_1 8
#define ANY_YOUNG (YOUNG_0 | YOUNG_1)
#define ANY_BLACK (BLACK_0 | BLACK_1)

/* Sets n to any member of a set. */
#define pick(n, set)        \
    n = set;                \
    if                      \
    :: HAS(n, 1) -> n = 1   \
    :: HAS(n, 2) -> n = 2   \
    :: HAS(n, 3) -> n = 3   \
    :: HAS(n, 4) -> n = 4   \
    :: HAS(n, 5) -> n = 5   \
    :: HAS(n, 6) -> n = 6   \
    :: HAS(n, 7) -> n = 7   \
    fi
