/* Keeps long loops short under a sanitizer or an emulator. */
#ifndef MAYFLY_TESTS_PACE_H
#define MAYFLY_TESTS_PACE_H

#if defined(__SANITIZE_THREAD__)
#define SCALED(count) (((count) + 24) / 25)
#elif defined(TESTS_ARE_SLOWED)
#define SCALED(count) (((count) + 9) / 10)
#else
#define SCALED(count) (count)
#endif

#endif
