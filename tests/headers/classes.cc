/* mf_new runs constructors, and MF_TYPE takes templates and classes with virtual functions. Each
 * macro that check.sh may define adds a line that must not compile. */
#undef NDEBUG

#include <mayfly.h>

#include <cassert>
#include <cstring>
#include <utility>
#include <vector>

struct shape {
    shape *next = nullptr;
    int corners = 7;
    virtual int area() const
    {
        return 0;
    }
};
MF_TYPE(shape_type, shape, next);

struct square : shape {
    int side;
    square(int length, shape *after) : side(length)
    {
        mf_store(&next, after);
    }
    int area() const override
    {
        return side * side;
    }
};
MF_TYPE(square_type, square, next);

MF_TYPE(pair_type, (std::pair<int, shape *>), second);

struct owner {
    std::vector<int> numbers;
};
MF_TYPE(owner_type, owner);

int main()
{
    shape *shapes = mf_new_array(&shape_type, 3);
    assert(shapes[0].corners == 7 && shapes[2].corners == 7 && shapes[2].area() == 0);
    assert(!mf_new_array(&shape_type, SIZE_MAX / 64));

    std::pair<int, shape *> *pair = mf_new(&pair_type);
    mf_store(&pair->second, mf_new(&square_type, 5, mf_new(&shape_type)));
    mf_collect();
    assert(pair->second->area() == 25 && pair->second->next->corners == 7);
    assert(std::strcmp(MF_TYPE_OF(&pair_type)->name, "std::pair<int, shape *>") == 0);
    assert(std::strcmp(MF_TYPE_OF(&shape_type)->name, "shape") == 0);

    owner *placed = new ((mf_new)(MF_TYPE_OF(&owner_type))) owner{{1, 2}};
    assert(placed->numbers.size() == 2);
    placed->~owner();
#ifdef WITH_DESTRUCTOR
    mf_new(&owner_type);
#endif
#ifdef WITHOUT_ARGUMENTS
    mf_new(&square_type);
#endif
}
