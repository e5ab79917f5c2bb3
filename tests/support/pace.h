/* Keeps long loops short under a sanitizer or an emulator. */
#ifndef MAYFLY_TESTS_PACE_H
#define MAYFLY_TESTS_PACE_H

#ifdef TESTS_ARE_SLOWED
#define SCALED(count) (((count) + 9) / 10)
#else
#define SCALED(count) (count)
#endif

#endif
