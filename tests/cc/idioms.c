/* The ways in which C can store a pointer. */
#include "idioms.h"

#include <getopt.h>
#include <iconv.h>
#include <inttypes.h>
#include <pthread.h>
#include <pwd.h>
#include <search.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>
#include <wchar.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#define APART static __attribute__((noinline))
#define WORD sizeof(void *)

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* ---- Scalars ---- */

IDIOM(typed)
{
    to[0] = from[0];
}

IDIOM(interior)
{
    to[0] = (char *)from[0] + 5;
}

IDIOM(as_volatile)
{
    *(void *volatile *)to = from[0];
}

IDIOM(as_integer)
{
    *(uintptr_t *)to = (uintptr_t)from[0];
}

/* The first slot is young, and alone would need no barrier. */
IDIOM(as_integer_twice)
{
    uintptr_t word = *(volatile uintptr_t *)from;
    ((uintptr_t *)from)[1] = word;
    ((uintptr_t *)to)[0] = word;
}

IDIOM(as_integer_in_every_slot)
{
    uintptr_t word = (uintptr_t)from[0];
    for (size_t i = 0; i < count; i++)
        ((uintptr_t *)to)[i] = word;
}

IDIOM(tagged)
{
    *(uintptr_t *)to = (uintptr_t)from[0] | 3;
}

IDIOM(from_two_halves)
{
    volatile unsigned low = (uintptr_t)from[0], high = (uintptr_t)from[0] >> 32;
    *(uintptr_t *)to = (uintptr_t)high << 32 | low;
}

APART void put_double(volatile double *slot, double value)
{
    *slot = value;
}

IDIOM(as_double)
{
    union {
        void *pointer;
        double number;
    } boxed = {from[0]};
    put_double((double *)to, boxed.number);
}

IDIOM(as_int128)
{
    *(volatile __int128 *)to = (__int128)(uintptr_t)from[1] << 64 | (uintptr_t)from[0];
}

IDIOM(in_packed_struct)
{
    struct __attribute__((packed)) packed {
        int before;
        void *pointer;
    } *packed = (void *)((char *)to + 4);
    packed->pointer = from[0];
}

IDIOM(in_bit_field)
{
    struct bits {
        uintptr_t address : 56, flags : 8;
    } *bits = (void *)to;
    bits->address = (uintptr_t)from[0];
}

APART void put_argument(void **to, ...)
{
    va_list arguments;
    va_start(arguments, to);
    *to = va_arg(arguments, void *);
    va_end(arguments);
}

IDIOM(from_variable_arguments)
{
    put_argument(to, from[0]);
}

/* ---- Places outside the heap ---- */

static void *global;
static _Thread_local void *thread_local;

IDIOM(to_global)
{
    global = from[0];
    plant(to, &global, WORD);
}

IDIOM(to_thread_local)
{
    thread_local = from[0];
    plant(to, &thread_local, WORD);
}

IDIOM(to_escaping_local)
{
    void *local = from[0];
    plant(to, &local, WORD);
}

IDIOM(to_local_or_heap)
{
    void *local[2] = {0};
    void *volatile *either = count ? to : local;
    *either = from[0];
}

IDIOM(to_local_that_escapes_by_a_variable)
{
    void *local, **alias = &local;
    *alias = from[0];
    plant(to, alias, WORD);
}

/* ---- Aggregates ---- */

struct two {
    void *a, *b;
};
struct mixed {
    int tag;
    union {
        float real;
        void *pointer;
    } as;
    char name[12];
};
struct many {
    void *at[40];
};

IDIOM(small_struct)
{
    *(struct two *)to = *(struct two *)from;
}

IDIOM(struct_with_union)
{
    *(struct mixed *)to = (struct mixed){.tag = 1, .as.pointer = from[0], .name = "x"};
}

IDIOM(large_struct)
{
    *(struct many *)to = *(struct many *)from;
}

APART struct two in_registers(void **from)
{
    return (struct two){from[0], from[1]};
}

IDIOM(returned_in_registers)
{
    *(struct two *)to = in_registers(from);
}

APART struct many in_memory(void **from)
{
    return *(struct many *)from;
}

IDIOM(returned_in_memory)
{
    *(struct many *)to = in_memory(from);
}

APART void show(void **to, struct many copy)
{
    plant(to, &copy, sizeof copy);
}

IDIOM(passed_by_value)
{
    show(to, *(struct many *)from);
}

IDIOM(complex_number)
{
    _Complex double number;
    memcpy(&number, from, sizeof number);
    *(volatile _Complex double *)to = number;
}

/* ---- Loops and vectors ---- */

IDIOM(loop)
{
    for (size_t i = 0; i < count; i++)
        to[i] = from[i];
}

IDIOM(reversing_loop)
{
    for (size_t i = 0; i < count; i++)
        to[i] = (char *)from[count - 1 - i] + 1;
}

APART void copy_some(uintptr_t *restrict to, const uintptr_t *restrict from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (from[i] % 5)
            to[i] = from[i];
}

IDIOM(conditional_loop)
{
    copy_some((uintptr_t *)to, (uintptr_t *)from, count);
}

IDIOM(strided_loop)
{
    for (size_t i = 0; i < count / 5; i++)
        to[5 * i] = from[i];
}

#define VECTOR_IDIOM(name, T)                                                                      \
    IDIOM(name)                                                                                    \
    {                                                                                              \
        typedef T vector __attribute__((vector_size(32), aligned(8), may_alias));                  \
        *(volatile vector *)to = *(volatile vector *)from;                                         \
    }

VECTOR_IDIOM(vector_of_words, long)
VECTOR_IDIOM(vector_of_doubles, double)
VECTOR_IDIOM(vector_of_floats, float)
VECTOR_IDIOM(vector_of_bytes, char)

#ifdef __x86_64__
IDIOM(sse_unaligned)
{
    for (size_t at = 3; at < 64; at += 16)
        _mm_storeu_si128((void *)((char *)to + at), _mm_loadu_si128((void *)((char *)from + at)));
    memset(to, 0, WORD);
    memset(to + 8, 0, WORD);
}

IDIOM(sse_streaming)
{
    _mm_stream_si128((void *)to, _mm_loadu_si128((void *)from));
}

IDIOM(sse_byte_mask)
{
    _mm_maskmoveu_si128(_mm_loadu_si128((void *)from), _mm_set1_epi8((char)count), (char *)to);
    _mm_sfence();
}
#endif

#ifdef __AVX2__
IDIOM(avx2_mask)
{
    __m256i mask = _mm256_set_epi64x(-(long)count, 0, -1, 0);
    _mm256_maskstore_epi64((long long *)to, mask, _mm256_loadu_si256((void *)from));
}
#endif

#ifdef __AVX512BW__
IDIOM(avx512_scatter)
{
    __m512i places = _mm512_set_epi64(1, 3, 5, 7, 9, 11, 13, 15);
    _mm512_i64scatter_epi64(to, places, _mm512_loadu_si512(from), 8);
}

IDIOM(avx512_compress)
{
    _mm512_mask_compressstoreu_epi64(to, count | 5, _mm512_loadu_si512(from));
}

IDIOM(avx512_byte_mask)
{
    __mmask64 three_words = (((__mmask64)1 << (count / 8 + 8)) - 1) << 5;
    _mm512_mask_storeu_epi8((char *)to + 3, three_words, _mm512_loadu_si512((char *)from + 3));
}
#endif

/* ---- Copies in pieces ---- */

IDIOM(bytes_forwards)
{
    char *out = (char *)to, *in = (char *)from;
    for (size_t left = count * WORD; left--;)
        *out++ = *in++;
}

IDIOM(bytes_backwards)
{
    for (size_t i = count * WORD; i--;)
        ((volatile char *)to)[i] = ((char *)from)[i];
}

IDIOM(bytes_out_of_order)
{
    for (size_t i = 0; i < WORD; i++)
        ((volatile char *)to)[(i * 3 + 4) % WORD] = ((char *)from)[(i * 3 + 4) % WORD];
}

APART void put_byte(unsigned char *slot, int byte)
{
    *slot = byte;
}

IDIOM(bytes_through_a_call)
{
    for (size_t i = 0; i < WORD; i++)
        put_byte((unsigned char *)to + i, ((unsigned char *)from)[i]);
}

IDIOM(bytes_by_shifting)
{
    uintptr_t word = (uintptr_t)from[0];
    for (size_t i = 0; i < WORD; i++)
        ((volatile unsigned char *)to)[i] = word >> 8 * i & 0xff;
}

IDIOM(bytes_swapped)
{
    char *a = (char *)to, *b = (char *)from;
    for (size_t i = 0; i < count; i++) {
        char kept = a[i];
        a[i] = b[i];
        b[i] = kept;
    }
}

IDIOM(halves_of_a_union)
{
    union halves {
        void *pointer;
        int half[2];
    };
    ((volatile union halves *)to)->half[0] = ((union halves *)from)->half[0];
    ((volatile union halves *)to)->half[1] = ((union halves *)from)->half[1];
}

IDIOM(memcpy_in_two_parts)
{
    memcpy(to, from, 3);
    memcpy((char *)to + 3, (char *)from + 3, count / 8 - 3);
}

/* ---- Atomics ---- */

typedef void *_Atomic atomic_pointer;

IDIOM(atomic_assignment)
{
    *(atomic_pointer *)to = from[0];
}

IDIOM(atomic_swap)
{
    require(!atomic_exchange((atomic_pointer *)to, from[0]));
}

IDIOM(atomic_cas)
{
    void *expected = NULL;
    require(atomic_compare_exchange_strong((atomic_pointer *)to, &expected, from[0]));
}

IDIOM(atomic_failed_cas)
{
    require(!atomic_compare_exchange_strong((atomic_pointer *)from, to, NULL));
}

IDIOM(atomic_or)
{
    atomic_fetch_or((atomic_uintptr_t *)to, (uintptr_t)from[0]);
}

IDIOM(atomic_xor)
{
    *(volatile uintptr_t *)to = UINTPTR_MAX;
    atomic_fetch_xor((atomic_uintptr_t *)to, ~(uintptr_t)from[0]);
}

IDIOM(sync_cas)
{
    require(__sync_bool_compare_and_swap(to, NULL, from[0]));
}

IDIOM(atomic_pair_cas)
{
    struct two expected = {0};
    require(
        atomic_compare_exchange_strong((_Atomic struct two *)to, &expected, *(struct two *)from));
}

IDIOM(atomic_int128)
{
    __atomic_store_n((__int128 *)to, (__int128)(uintptr_t)from[1] << 64 | (uintptr_t)from[0],
                     __ATOMIC_SEQ_CST);
}

IDIOM(atomic_large_store)
{
    __atomic_store((struct many *)to, (struct many *)from, __ATOMIC_SEQ_CST);
}

IDIOM(atomic_large_load)
{
    __atomic_load((struct many *)from, (struct many *)to, __ATOMIC_SEQ_CST);
}

/* ---- Spellings of memcpy ---- */

#define COPY_IDIOM(name, call)                                                                     \
    IDIOM(name)                                                                                    \
    {                                                                                              \
        call;                                                                                      \
    }

COPY_IDIOM(memcpy_of_a_word, memcpy(to, from, WORD))
COPY_IDIOM(memcpy_of_three_words, memcpy(to, from, 3 * WORD))
COPY_IDIOM(memcpy_of_any_size, memcpy(to, from, count))
COPY_IDIOM(memmove_of_any_size, memmove(to, from, count))
COPY_IDIOM(builtin_memcpy, __builtin_memcpy(to, from, count))
COPY_IDIOM(checked_memcpy, __builtin___memcpy_chk(to, from, count, count *WORD))
COPY_IDIOM(checked_memmove, __builtin___memmove_chk(to, from, count, count *WORD))
COPY_IDIOM(checked_mempcpy, __builtin___mempcpy_chk(to, from, count, count *WORD))
COPY_IDIOM(by_mempcpy, require(mempcpy(to, from, count) == (char *)to + count))
COPY_IDIOM(by_bcopy, bcopy(from, to, count)) /* NOLINT(clang-analyzer-security.*) */
COPY_IDIOM(by_memccpy, require(memccpy(to, from, 0, WORD)); memccpy(to, from, 0xff, WORD);
           memccpy(to, from, 0xfe, WORD); memccpy(to, from, 0xfd, WORD))
COPY_IDIOM(by_wmemcpy, wmemcpy((wchar_t *)to, (wchar_t *)from, count))
COPY_IDIOM(by_wmempcpy, wmempcpy((wchar_t *)to, (wchar_t *)from, count))

static void *(*volatile copier)(void *, const void *, size_t) = memcpy;
COPY_IDIOM(memcpy_through_a_pointer, copier(to, from, count))

/* ---- The rest of libc ---- */

static long (*volatile parser)(const char *, char **, int) = strtol;

COPY_IDIOM(by_strtol, require(strtol(from[0], (char **)to, 10) == 12))
COPY_IDIOM(by_strtoull, require(strtoull(from[0], (char **)to, 10) == 12))
COPY_IDIOM(by_strtoimax, require(strtoimax(from[0], (char **)to, 10) == 12))
COPY_IDIOM(by_strtod, require(strtod(from[0], (char **)to) == 12))
COPY_IDIOM(by_strtold, require(strtold(from[0], (char **)to) == 12))
COPY_IDIOM(strtol_through_a_pointer, require(parser(from[0], (char **)to, 10) == 12))
COPY_IDIOM(by_wcstol, wcstol(wcscpy(from[0], L"7x"), (wchar_t **)to, 10))
COPY_IDIOM(by_strtok_r, strtok_r(from[0], ",", (char **)to))
COPY_IDIOM(by_wcstok, wcstok(wcscpy(from[0], L"a,b"), L",", (wchar_t **)to))
COPY_IDIOM(by_strsep, plant(to, from, WORD); strsep((char **)to, ","))

IDIOM(by_getsubopt)
{
    char *rest = from[0], *const names[] = {NULL};
    require(getsubopt(&rest, names, (char **)to) == -1);
}

IDIOM(by_mbsrtowcs)
{
    wchar_t wide[2];
    plant(to, from, WORD);
    require(mbsrtowcs(wide, (const char **)to, 2, &(mbstate_t){0}) == 2);
}

IDIOM(by_iconv)
{
    iconv_t converter = iconv_open("UTF-8", "ASCII");
    size_t input = 4, room = 4;
    plant(to, from, 2 * WORD);
    require(iconv(converter, (char **)to, &input, (char **)to + 1, &room) == 0);
    iconv_close(converter);
}

IDIOM(by_getpwuid_r)
{
    struct passwd *found;
    getpwuid_r(0, (struct passwd *)to, from[count - 1], 4096, &found);
}

IDIOM(by_sscanf)
{
    char text[32];
    snprintf(text, sizeof text, "%p", from[0]);
    require(sscanf(text, "%p", to) == 1);
}

IDIOM(through_a_pipe)
{
    int ends[2];
    require(pipe(ends) == 0 && write(ends[1], from, count) == (ssize_t)count);
    require(read(ends[0], to, count) == (ssize_t)count);
    close(ends[0]);
    close(ends[1]);
}

IDIOM(by_fread)
{
    FILE *file = fmemopen(from, count, "r");
    require(fread(to, WORD, 4, file) == 4);
    fclose(file);
}

static int descending(const void *a, const void *b)
{
    return (*(char *const *)a < *(char *const *)b) - (*(char *const *)a > *(char *const *)b);
}

static int descending_in_context(const void *a, const void *b, void *context)
{
    require(context == &global);
    return descending(a, b);
}

/* As an array looks that the marker has half scanned: whatever moves in it must be shaded. */
static void plant_ascending(void **to, void **from)
{
    bool is_ascending = (char *)from[0] < (char *)from[1];
    plant(to, from + !is_ascending, WORD);
    plant(to + 1, from + is_ascending, WORD);
}

COPY_IDIOM(by_qsort, plant_ascending(to, from); qsort(to, 2, WORD, descending))
COPY_IDIOM(by_qsort_r, plant_ascending(to, from);
           qsort_r(to, 2, WORD, descending_in_context, &global))
COPY_IDIOM(by_lsearch, lsearch(from, to, &(size_t){0}, WORD, descending))
COPY_IDIOM(by_insque, insque(memset(from[0], 0, 2 * WORD), to))

IDIOM(by_remque)
{
    plant(from[0], &(struct two){from[1], to}, 2 * WORD);
    remque(from[0]);
}

IDIOM(by_getopt)
{
    static const char *const words[] = {"program", NULL, "-x"};
    plant(to, words, sizeof words);
    plant(to + 1, from, WORD);
    optind = 0;
    while (getopt(3, (char **)to, "x") != -1) {
    }
    require(to[2] == from[0]);
}
