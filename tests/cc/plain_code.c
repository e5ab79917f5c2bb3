/* Code that provably stores no pointer where another thread or the collector could find it. The
 * pass must leave all of it alone. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct record {
    void *pointer;
    long total;
    int count;
    char kind;
    unsigned flag : 1;
};

void scale_and_add(double *sums, const double *terms, double factor, size_t count);
void insert_sorted(int *values, size_t count, int value);
void digest(unsigned char *state, const unsigned char *bytes, size_t count);
void set_fields(struct record *record, int count, char kind);
void clear(struct record *record);
void *middle(void **pointers, size_t count);

void scale_and_add(double *sums, const double *terms, double factor, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += factor * terms[i];
}

void insert_sorted(int *values, size_t count, int value)
{
    for (; count > 0 && values[count - 1] > value; count--)
        values[count] = values[count - 1];
    values[count] = value;
}

void digest(unsigned char *state, const unsigned char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        state[i % 16] = state[i % 16] * 31 + bytes[i];
}

void set_fields(struct record *record, int count, char kind)
{
    record->total = count;
    record->count = count;
    record->kind = kind;
    record->flag = 1;
}

void clear(struct record *record)
{
    static const struct record blank = {"none", 1, 2, 3, 0};
    *record = blank;
}

void *middle(void **pointers, size_t count)
{
    void *local[64];
    memcpy(local, pointers, sizeof local);
    local[count % 64] = pointers[count];
    return local[count / 2 % 64];
}
