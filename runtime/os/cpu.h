/* What all of the runtime needs of the compiler, and what differs between x86-64 and AArch64: raw
 * system calls, spinning and byte vectors. */
#ifndef MAYFLY_OS_CPU_H
#define MAYFLY_OS_CPU_H

#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#else
#error "Mayfly runs on x86-64 and AArch64"
#endif

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline, unused))
#define NOINLINE __attribute__((noinline))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* It stops at 0. */
ALWAYS_INLINE size_t subtract(size_t a, size_t b)
{
    return a - MIN(a, b);
}

ALWAYS_INLINE size_t clamp(size_t value, size_t least, size_t most)
{
    return MAX(MIN(value, most), least);
}

/* For code that reads memory which the program may be writing, or which ASan has poisoned. */
#define UNSANITIZED __attribute__((no_sanitize("address", "thread")))

enum { CACHE_LINE = 64 };

/* Returns -errno on failure. It leaves errno alone, is no cancellation point, and cannot be
 * interposed. */
ALWAYS_INLINE long os_syscall(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#endif
}

ALWAYS_INLINE void os_relax(void)
{
#if defined(__x86_64__)
    _mm_pause();
#else
    __asm__ volatile("isb");
#endif
}

/* Sixteen bytes, at any alignment. Every processor of both kinds has this width. */
typedef uint8_t byte_vector __attribute__((vector_size(16), aligned(1), may_alias));
enum { VECTOR_BYTES = sizeof(byte_vector) };

/* The index of the first lane of a comparison's result that is true, or VECTOR_BYTES. */
ALWAYS_INLINE unsigned vector_first(byte_vector lanes)
{
#if defined(__x86_64__)
    return (unsigned)__builtin_ctz((unsigned)_mm_movemask_epi8((__m128i)lanes) | 1U << 16);
#else
    uint64_t nibbles = vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16((uint16x8_t)lanes, 4)), 0);
    return nibbles ? (unsigned)__builtin_ctzll(nibbles) / 4 : VECTOR_BYTES;
#endif
}

/* A bit for each lane of a comparison's result. */
ALWAYS_INLINE uint64_t vector_lane_bits(byte_vector lanes)
{
#if defined(__x86_64__)
    return (unsigned)_mm_movemask_epi8((__m128i)lanes);
#else
    lanes &= (byte_vector){1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    return vaddv_u8(vget_low_u8((uint8x16_t)lanes)) |
           (uint64_t)vaddv_u8(vget_high_u8((uint8x16_t)lanes)) << 8;
#endif
}

typedef int32_t int_vector __attribute__((vector_size(16), aligned(8), may_alias));

/* The upper halves of four words. */
ALWAYS_INLINE int_vector vector_upper_halves(int_vector first, int_vector second)
{
#if defined(__x86_64__)
    return (int_vector)_mm_shuffle_ps((__m128)first, (__m128)second, _MM_SHUFFLE(3, 1, 3, 1));
#else
    return (int_vector)vuzp2q_s32((int32x4_t)first, (int32x4_t)second);
#endif
}

/* A bit for each lane of a comparison's result. */
ALWAYS_INLINE uint64_t vector_bits(int_vector lanes)
{
#if defined(__x86_64__)
    return (unsigned)_mm_movemask_ps((__m128)lanes);
#else
    return (unsigned)vaddvq_s32((int32x4_t)(lanes & (int_vector){1, 2, 4, 8}));
#endif
}

ALWAYS_INLINE unsigned vector_sum(byte_vector lanes)
{
#if defined(__x86_64__)
    __m128i halves = _mm_sad_epu8((__m128i)lanes, _mm_setzero_si128());
    return (unsigned)(_mm_cvtsi128_si32(halves) + _mm_extract_epi16(halves, 4));
#else
    return vaddlvq_u8((uint8x16_t)lanes);
#endif
}

#endif
