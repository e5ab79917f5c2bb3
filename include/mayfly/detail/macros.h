/* The typed macros that stand in front of the functions of <mayfly.h>, for C and for C++. */
#ifndef MAYFLY_DETAIL_MACROS_H
#define MAYFLY_DETAIL_MACROS_H

#include <mayfly/detail/fast_paths.h>
#include <mayfly/detail/fields.h>

/* A sanitizer keeps a new thread's argument where no root scan looks. */
#ifdef MF_SANITIZED_
#pragma redefine_extname pthread_create mf_pthread_create_
#endif

#define MF_DEFINE_TYPE_(name, T, tail_offset, tail_bytes, ...)                                     \
    MF_ALLOW_OFFSETS_                                                                              \
    static const struct mf_field_ name##_mf_fields[] = {                                           \
        MF_FIELDS_(__VA_ARGS__){MF_NULL_, 0, 0, 0}};                                               \
    MF_END_ALLOWING_                                                                               \
    static struct name##_mf_wrapper {                                                              \
        struct mf_type mf_description_;                                                            \
        __typeof__(MF_BARE_(T)) *mf_pointer_;                                                      \
        char (*mf_bytes_)[sizeof(MF_BARE_(T))];                                                    \
    } name __attribute__((unused)) = {{0, MF_NULL_, MF_QUOTE_(MF_BARE_(T)), sizeof(MF_BARE_(T)),   \
                                       __alignof__(MF_BARE_(T)), tail_offset, tail_bytes,          \
                                       name##_mf_fields, MF_NULL_, MF_NULL_},                      \
                                      MF_NULL_,                                                    \
                                      MF_NULL_}
#define MF_DEFINE_FLEX_(name, T, tail, ...)                                                        \
    MF_DEFINE_TYPE_(name, T, MF_OFFSETOF_(T, tail), MF_SIZEOF_(T, tail[0]), __VA_ARGS__)
#define MF_QUOTE_(...) MF_QUOTE_NOW_(__VA_ARGS__)
#define MF_QUOTE_NOW_(...) #__VA_ARGS__

#define MF_DESCRIPTION_(type)                                                                      \
    ((void)sizeof((type)->mf_bytes_), MF_CAST_(const struct mf_type *, type))

#define mf_alloc(...) mf_alloc_((__VA_ARGS__), MF_ANY_RUNS_)
#define mf_alloc_data(...) mf_alloc_((__VA_ARGS__), MF_DATA_RUNS_)
#define mf_alloc_raw(...) mf_alloc_((__VA_ARGS__), MF_RAW_RUNS_)

#ifndef __cplusplus

/* An assignment, so that a caller may ignore the value without a warning. A statement expression
 * would end the life of any compound literal among the arguments. */
#define MF_RESULT_(T, value) ((T){0} = (T)(value))
#define MF_TYPED_(type, object) MF_RESULT_(__typeof__((void)0, (type)->mf_pointer_), object)
#define mf_new(type) MF_TYPED_(type, mf_new_(MF_DESCRIPTION_(type), sizeof *(type)->mf_bytes_))
#define mf_new_array(type, ...) MF_TYPED_(type, (mf_new_array)(MF_DESCRIPTION_(type), __VA_ARGS__))
#define mf_new_flex(type, ...) MF_TYPED_(type, (mf_new_flex)(MF_DESCRIPTION_(type), __VA_ARGS__))

/* The comma drops _Atomic and other qualifiers. */
#define MF_VALUE_TYPE_(slot) __typeof__((void)0, *(slot))
#define MF_REQUIRE_WORD_(slot)                                                                     \
    (void)sizeof(struct {                                                                          \
        _Static_assert(sizeof(MF_VALUE_TYPE_(slot)) == sizeof(uintptr_t) &&                        \
                           __builtin_classify_type((MF_VALUE_TYPE_(slot))0) !=                     \
                               __builtin_classify_type(0.0),                                       \
                       "a slot is a pointer or a uintptr_t; use mf_assign for anything else");     \
        char unused;                                                                               \
    })
#define MF_REQUIRE_WRITABLE_(slot) (void)sizeof(__typeof__(*(slot) = (MF_VALUE_TYPE_(slot))0))
/* Drops any qualifier without a warning. */
#define MF_SLOT_(slot) ((void *)(uintptr_t)(slot))
/* The compound literal converts as an assignment does. */
#define MF_WORD_FOR_(slot, ...)                                                                    \
    (MF_REQUIRE_WORD_(slot), MF_REQUIRE_WRITABLE_(slot),                                           \
     (uintptr_t)(MF_VALUE_TYPE_(slot)){(__VA_ARGS__)})

#define mf_store(slot, ...)                                                                        \
    MF_RESULT_(MF_VALUE_TYPE_(slot), mf_store_(MF_SLOT_(slot), MF_WORD_FOR_(slot, __VA_ARGS__)))
#define mf_load(slot)                                                                              \
    MF_RESULT_(MF_VALUE_TYPE_(slot), (MF_REQUIRE_WORD_(slot), mf_load_(MF_SLOT_(slot))))
#define mf_exchange(slot, ...)                                                                     \
    MF_RESULT_(MF_VALUE_TYPE_(slot), mf_exchange_(MF_SLOT_(slot), MF_WORD_FOR_(slot, __VA_ARGS__)))
#define mf_cas(slot, expected, ...)                                                                \
    mf_cas_(MF_SLOT_(slot), ((void)sizeof(__typeof__(*(expected) = *(slot))), (void *)(expected)), \
            (MF_REQUIRE_WORD_(expected), MF_WORD_FOR_(slot, __VA_ARGS__)))
/* An array's initializer takes braces too, but would also take the struct's first member alone. */
#define MF_REQUIRE_INITIALIZER_(slot, ...)                                                         \
    (void)sizeof(__typeof__(__extension__({                                                        \
        MF_VALUE_TYPE_(slot) mf_assigned_ = __VA_ARGS__;                                           \
        *(slot) = mf_assigned_;                                                                    \
        0;                                                                                         \
    })))
#define mf_assign(slot, ...)                                                                       \
    (MF_REQUIRE_INITIALIZER_(slot, __VA_ARGS__),                                                   \
     mf_assign_(MF_SLOT_(slot), __extension__(MF_VALUE_TYPE_(slot)[1]){__VA_ARGS__},               \
                sizeof(MF_VALUE_TYPE_(slot)), __alignof__(*(slot))))
#define mf_keep_alive(...) mf_keep_alive_((uintptr_t)(__VA_ARGS__))

#else

extern "C++" {
#include <atomic>
#include <new>
#include <type_traits>

namespace mf_detail_
{
template <class Slot> struct held {
    using type = Slot;
};
template <class T> struct held<std::atomic<T>> {
    using type = T;
};
template <class Slot> using value = typename held<std::remove_cv_t<Slot>>::type;

template <class Field>
inline constexpr bool opaque =
    !std::is_pointer_v<value<std::remove_all_extents_t<std::remove_reference_t<Field>>>>;

template <class To, class From> MF_INLINE_ To convert(From from)
{
    static_assert(sizeof(std::conditional_t<true, From, To>) == sizeof(uintptr_t) &&
                      !std::is_floating_point_v<From> && !std::is_floating_point_v<To>,
                  "a slot is a pointer or a uintptr_t; use mf_assign for anything else");
    if constexpr (std::is_pointer_v<To> || std::is_pointer_v<From>)
        return reinterpret_cast<To>(from);
    else
        return static_cast<To>(from);
}

/* What mf_new gives for a type: a T * for one from MF_TYPE, and a void * for one made at run
 * time. */
template <class Type> using pointer_for = decltype(Type::mf_pointer_);

/* Memory comes zeroed, so a plain struct needs no code. */
template <class Pointer, class... Arguments>
MF_INLINE_ Pointer construct(void *memory, [[maybe_unused]] size_t count, Arguments &&...arguments)
{
    using T = std::remove_cv_t<std::remove_pointer_t<Pointer>>;
    if constexpr (std::is_void_v<T>) {
        static_assert(!sizeof...(Arguments), "a type that is made at run time has no constructor");
    } else {
        static_assert(std::is_trivially_destructible_v<T>,
                      "the collector runs no destructors. To run this one from a finalizer, "
                      "allocate with new ((mf_new)(MF_TYPE_OF(&type))) T");
        if constexpr (sizeof...(Arguments) || !std::is_trivially_default_constructible_v<T>)
            for (size_t i = 0; memory && i < count; i++)
                ::new (static_cast<void *>(static_cast<T *>(memory) + i))
                    T(static_cast<Arguments &&>(arguments)...);
    }
    return static_cast<Pointer>(memory);
}
template <class Type, class... Arguments>
MF_INLINE_ pointer_for<Type> new_object(const Type *type, Arguments &&...arguments)
{
    return construct<pointer_for<Type>>(mf_new_(MF_DESCRIPTION_(type), sizeof *type->mf_bytes_), 1,
                                        static_cast<Arguments &&>(arguments)...);
}
template <class Type> MF_INLINE_ pointer_for<Type> new_array(const Type *type, size_t count)
{
    return construct<pointer_for<Type>>(mf_new_array(MF_DESCRIPTION_(type), count), count);
}
template <class Type> MF_INLINE_ pointer_for<Type> new_flex(const Type *type, size_t count)
{
    return construct<pointer_for<Type>>(mf_new_flex(MF_DESCRIPTION_(type), count), 1);
}

template <class Slot> MF_INLINE_ value<Slot> store(Slot *slot, value<Slot> stored)
{
    return convert<value<Slot>>(mf_store_(slot, convert<uintptr_t>(stored)));
}
template <class Slot> MF_INLINE_ value<Slot> load(Slot *slot)
{
    return convert<value<Slot>>(mf_load_(slot));
}
template <class Slot> MF_INLINE_ value<Slot> exchange(Slot *slot, value<Slot> stored)
{
    return convert<value<Slot>>(mf_exchange_(slot, convert<uintptr_t>(stored)));
}
template <class Slot> MF_INLINE_ bool cas(Slot *slot, value<Slot> *expected, value<Slot> desired)
{
    return mf_cas_(slot, expected, convert<uintptr_t>(desired));
}
template <class Slot> MF_INLINE_ void assign(Slot *slot, value<Slot> assigned)
{
    static_assert(std::is_trivially_copyable_v<value<Slot>> &&
                      std::is_copy_assignable_v<value<Slot>>,
                  "mf_assign copies bytes, in place of an assignment");
    mf_assign_(const_cast<void *>(static_cast<volatile void *>(slot)), &assigned, sizeof(Slot),
               alignof(Slot));
}
} // namespace mf_detail_
}

#define mf_new(...) mf_detail_::new_object(__VA_ARGS__)
#define mf_new_array(...) mf_detail_::new_array(__VA_ARGS__)
#define mf_new_flex(...) mf_detail_::new_flex(__VA_ARGS__)
#define mf_store(...) mf_detail_::store(__VA_ARGS__)
#define mf_load(...) mf_detail_::load(__VA_ARGS__)
#define mf_exchange(...) mf_detail_::exchange(__VA_ARGS__)
#define mf_cas(...) mf_detail_::cas(__VA_ARGS__)
#define mf_assign(...) mf_detail_::assign(__VA_ARGS__)
#define mf_keep_alive(...) mf_keep_alive_(mf_detail_::convert<uintptr_t>(__VA_ARGS__))

#endif

#endif
