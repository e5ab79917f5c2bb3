/* The reader refuses what is cut, damaged or foreign, and no bytes crash it or a command. */
#include "exercise.h"
#include "synthetic.h"

#include <criterion/criterion.h>
#include <string.h>

static unsigned char sample[1024];
static size_t sample_bytes;

static void make_sample(void)
{
    static struct snapshot_encoder out;
    FILE *file = fmemopen(sample, sizeof sample, "wb");
    begin_in_file(&out, file);
    put_sample(&out);
    snapshot_put_note(&out, SNAPSHOT_CODE, "", (uint64_t[]){0x1000, 0x2000, 0, 'a', 'b'}, 5);
    snapshot_put_note(&out, SNAPSHOT_SITE, "", (uint64_t[]){0x3010, 0x3020}, 2);
    snapshot_put_note(&out, SNAPSHOT_SAMPLE, "", (uint64_t[]){0x7f0000000000, 0, 9}, 3);
    snapshot_put_note(&out, SNAPSHOT_THREAD, "main", (uint64_t[]){42, 0x7ffc0000, 0x3010}, 3);
    snapshot_put_note(&out, SNAPSHOT_LINK, "", (uint64_t[]){0x7ffc0008, 0x3020}, 2);
    cr_assert(snapshot_end(&out) == 0);
    sample_bytes = (size_t)ftell(file);
    fclose(file);
}

TestSuite(reader, .init = make_sample, .timeout = 120);

static void expect_error(const void *bytes, size_t count, const char *words)
{
    struct heap heap;
    char *error = read_bytes(&heap, bytes, count);
    cr_assert(error && strstr(error, words), "expected '%s', got '%s'", words, error ? error : "");
    free(error);
}

Test(reader, every_prefix_is_cut_short)
{
    cr_assert(exercise(sample, sample_bytes));
    expect_error(sample, 0, "empty");
    for (size_t count = 1; count < sample_bytes; count++)
        expect_error(sample, count, "cut short");
}

Test(reader, every_flipped_bit_is_noticed)
{
    for (size_t bit = 0; bit < 8 * sample_bytes; bit++) {
        sample[bit / 8] ^= 1 << bit % 8;
        cr_assert(!exercise(sample, sample_bytes), "bit %zu", bit);
        sample[bit / 8] ^= 1 << bit % 8;
    }
}

Test(reader, foreign_newer_and_overlong_files_are_named)
{
    expect_error("{\"traceEvents\": []}", 19, "not a Mayfly heap snapshot");
    expect_error(sample, sample_bytes + 1, "more follows");
    sample[SNAPSHOT_MAGIC_BYTES] = 9;
    expect_error(sample, sample_bytes, "version 9");
}

#define HEADER SNAPSHOT_MAGIC "\1"
#define ONE_TYPE HEADER "\1\1t\0\0\0\0"
#define SEALED(name, text)                                                                         \
    unsigned char name[sizeof(text) + SNAPSHOT_CHECKSUM_BYTES] = text "\3";                        \
    reseal(name, sizeof name)
#define EXPECT_ERROR(text, words)                                                                  \
    do {                                                                                           \
        SEALED(bytes, text);                                                                       \
        expect_error(bytes, sizeof bytes, words);                                                  \
    } while (0)

Test(reader, nonsense_under_a_right_checksum_is_named)
{
    EXPECT_ERROR(HEADER "\x3f", "no known kind");
    EXPECT_ERROR(HEADER "\x88\0\1\0", "an object's type");
    EXPECT_ERROR(HEADER "\1\xff\x7f", "a name's length");
    EXPECT_ERROR(HEADER "\1\xff\xff\xff\xff\xff\xff\xff\xff\xff\2", "more than 64 bits");
    EXPECT_ERROR(ONE_TYPE "\x80\0", "an object's size");
    EXPECT_ERROR(ONE_TYPE "\x88\0\1\x08\2\0", "leads to no object");
    EXPECT_ERROR(ONE_TYPE "\x88\0\1\x0c\0\2\0", "leads to no object");
    EXPECT_ERROR(ONE_TYPE "\x88\0\1\x08\1\0", "a pointer is out of range");
    EXPECT_ERROR(ONE_TYPE "\x88\0\1\0\2\0\0\0\0\0", "a root follows an object");
    EXPECT_ERROR(HEADER "\x41\2\0\x80\1", "a record's length");
    EXPECT_ERROR(HEADER "\x42\4\0\0\0\1", "a sample's site");
    EXPECT_ERROR(HEADER "\x41\1\0\x42\4\0\0\0\1", "a sample fits no object");
    EXPECT_ERROR(HEADER "\x44\1\0", "before any thread");
}

Test(reader, empty_heaps_and_optional_records_are_accepted)
{
    SEALED(empty, HEADER);
    SEALED(extended, HEADER "\x7f\2\3\3");
    cr_assert(exercise(empty, sizeof empty));
    cr_assert(exercise(extended, sizeof extended));
}

static size_t mutate(unsigned char *bytes, size_t count, uint64_t *seed)
{
    size_t at = next_random(seed) % count, choice = next_random(seed) % 5;
    if (choice == 0)
        memmove(bytes + at, bytes + at + 1, --count - at);
    else if (choice == 1)
        memmove(bytes + at + 1, bytes + at, count++ - at);
    else if (choice == 2)
        bytes[at] += 2;
    else
        bytes[at] = (unsigned char)next_random(seed);
    return count;
}

Test(reader, mutants_are_refused_or_survive_every_command)
{
    enum { ROUNDS = 4000 };
    unsigned accepted = 0;
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        unsigned char bytes[sizeof sample];
        size_t count = sample_bytes;
        memcpy(bytes, sample, count);
        for (int i = 0; i <= round % 3; i++)
            count = mutate(bytes, count, &seed);
        reseal(bytes, count);
        accepted += exercise(bytes, count);
    }
    cr_assert(accepted > ROUNDS / 20 && accepted < ROUNDS / 2, "%u were accepted", accepted);
}
