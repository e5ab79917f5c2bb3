/* The preprocessor's part of MF_TYPE: one table entry for each of up to 64 named fields. */
#ifndef MAYFLY_DETAIL_FIELDS_H
#define MAYFLY_DETAIL_FIELDS_H

#define MF_FIRST_(first, ...) first
#define MF_JOIN_(a, b) MF_JOIN_NOW_(a, b)
#define MF_JOIN_NOW_(a, b) a##b

/* The list with T in place of its first item, which may be its only one. */
#define MF_NEW_FIRST_(T, ...)                                                                      \
    MF_SECOND_(MF_JOIN_(MF_IF_COUNT_IS_, MF_COUNT_(__VA_ARGS__)), MF_BEFORE_REST_, ~)              \
    (T, __VA_ARGS__)
#define MF_IF_COUNT_IS_0_ ~, MF_FIRST_
#define MF_BEFORE_REST_(T, first, ...) T, __VA_ARGS__
#define MF_SECOND_(...) MF_SECOND_NOW_(__VA_ARGS__)
#define MF_SECOND_NOW_(first, second, ...) second

/* A type with a comma in it comes in brackets, which this takes off. */
#define MF_BARE_(T) MF_DROP_MARK_(MF_MARK_ T)
#define MF_MARK_(...) MF_MARK_ __VA_ARGS__
#define MF_DROP_MARK_(...) MF_DROP_MARK_NOW_(__VA_ARGS__)
#define MF_DROP_MARK_NOW_(...) MF_DROPPED_##__VA_ARGS__
#define MF_DROPPED_MF_MARK_
#define MF_OFFSETOF_(T, field) __builtin_offsetof(MF_BARE_(T), field)

#ifdef __cplusplus
#define MF_NULL_ nullptr
#define MF_TYPEOF_(T, field) decltype(static_cast<MF_BARE_(T) *>(nullptr)->field)
#define MF_SIZEOF_(T, field) sizeof(MF_TYPEOF_(T, field))
#define MF_OPAQUE_(T, field) mf_detail_::opaque<MF_TYPEOF_(T, field)>
/* Both compilers know the offsets in a class with bases or virtual functions, and refuse the
 * rest. */
#define MF_ALLOW_OFFSETS_                                                                          \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Winvalid-offsetof\"")
#define MF_END_ALLOWING_ _Pragma("GCC diagnostic pop")
#else
#define MF_NULL_ NULL
#define MF_ALLOW_OFFSETS_
#define MF_END_ALLOWING_
#define MF_SIZEOF_(T, field) sizeof(__typeof__(((T *)0)->field))
/* An array passes for a pointer, and is told from one by its size. */
#define MF_POINTS_(value)                                                                          \
    (__builtin_classify_type(((void)0, value)) == __builtin_classify_type((void *)0))
#define MF_ELEMENT_(value)                                                                         \
    __builtin_choose_expr(MF_POINTS_(value) && sizeof(__typeof__(value)) > sizeof(void *), value,  \
                          (void **)0)[0]
#define MF_OPAQUE_(T, field)                                                                       \
    !(MF_POINTS_(((T *)0)->field) && MF_POINTS_(MF_ELEMENT_(((T *)0)->field)) &&                   \
      sizeof(__typeof__(MF_ELEMENT_(((T *)0)->field))) == sizeof(void *))
#endif

/* clang-format off */
#define MF_FIELD_(T, field) {#field, MF_OFFSETOF_(T, field), MF_SIZEOF_(T, field), MF_OPAQUE_(T, field)},
#define MF_FIELDS_(...) MF_JOIN_(MF_FIELDS_, MF_COUNT_(__VA_ARGS__))(__VA_ARGS__)
#define MF_COUNT_(...) MF_PICK_(__VA_ARGS__, \
    64_, 63_, 62_, 61_, 60_, 59_, 58_, 57_, 56_, 55_, 54_, 53_, 52_, 51_, 50_, 49_, 48_, 47_, \
    46_, 45_, 44_, 43_, 42_, 41_, 40_, 39_, 38_, 37_, 36_, 35_, 34_, 33_, 32_, 31_, 30_, 29_, \
    28_, 27_, 26_, 25_, 24_, 23_, 22_, 21_, 20_, 19_, 18_, 17_, 16_, 15_, 14_, 13_, 12_, 11_, \
    10_, 9_, 8_, 7_, 6_, 5_, 4_, 3_, 2_, 1_, 0_, ~)
#define MF_PICK_(T, \
    f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16, f17, f18, f19, f20, \
    f21, f22, f23, f24, f25, f26, f27, f28, f29, f30, f31, f32, f33, f34, f35, f36, f37, f38, \
    f39, f40, f41, f42, f43, f44, f45, f46, f47, f48, f49, f50, f51, f52, f53, f54, f55, f56, \
    f57, f58, f59, f60, f61, f62, f63, f64, count, ...) count
#define MF_FIELDS_0_(T)
#define MF_FIELDS_1_(T, f) MF_FIELD_(T, f)
#define MF_FIELDS_2_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_1_(T, __VA_ARGS__)
#define MF_FIELDS_3_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_2_(T, __VA_ARGS__)
#define MF_FIELDS_4_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_3_(T, __VA_ARGS__)
#define MF_FIELDS_5_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_4_(T, __VA_ARGS__)
#define MF_FIELDS_6_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_5_(T, __VA_ARGS__)
#define MF_FIELDS_7_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_6_(T, __VA_ARGS__)
#define MF_FIELDS_8_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_7_(T, __VA_ARGS__)
#define MF_FIELDS_9_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_8_(T, __VA_ARGS__)
#define MF_FIELDS_10_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_9_(T, __VA_ARGS__)
#define MF_FIELDS_11_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_10_(T, __VA_ARGS__)
#define MF_FIELDS_12_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_11_(T, __VA_ARGS__)
#define MF_FIELDS_13_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_12_(T, __VA_ARGS__)
#define MF_FIELDS_14_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_13_(T, __VA_ARGS__)
#define MF_FIELDS_15_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_14_(T, __VA_ARGS__)
#define MF_FIELDS_16_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_15_(T, __VA_ARGS__)
#define MF_FIELDS_17_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_16_(T, __VA_ARGS__)
#define MF_FIELDS_18_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_17_(T, __VA_ARGS__)
#define MF_FIELDS_19_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_18_(T, __VA_ARGS__)
#define MF_FIELDS_20_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_19_(T, __VA_ARGS__)
#define MF_FIELDS_21_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_20_(T, __VA_ARGS__)
#define MF_FIELDS_22_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_21_(T, __VA_ARGS__)
#define MF_FIELDS_23_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_22_(T, __VA_ARGS__)
#define MF_FIELDS_24_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_23_(T, __VA_ARGS__)
#define MF_FIELDS_25_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_24_(T, __VA_ARGS__)
#define MF_FIELDS_26_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_25_(T, __VA_ARGS__)
#define MF_FIELDS_27_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_26_(T, __VA_ARGS__)
#define MF_FIELDS_28_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_27_(T, __VA_ARGS__)
#define MF_FIELDS_29_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_28_(T, __VA_ARGS__)
#define MF_FIELDS_30_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_29_(T, __VA_ARGS__)
#define MF_FIELDS_31_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_30_(T, __VA_ARGS__)
#define MF_FIELDS_32_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_31_(T, __VA_ARGS__)
#define MF_FIELDS_33_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_32_(T, __VA_ARGS__)
#define MF_FIELDS_34_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_33_(T, __VA_ARGS__)
#define MF_FIELDS_35_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_34_(T, __VA_ARGS__)
#define MF_FIELDS_36_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_35_(T, __VA_ARGS__)
#define MF_FIELDS_37_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_36_(T, __VA_ARGS__)
#define MF_FIELDS_38_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_37_(T, __VA_ARGS__)
#define MF_FIELDS_39_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_38_(T, __VA_ARGS__)
#define MF_FIELDS_40_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_39_(T, __VA_ARGS__)
#define MF_FIELDS_41_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_40_(T, __VA_ARGS__)
#define MF_FIELDS_42_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_41_(T, __VA_ARGS__)
#define MF_FIELDS_43_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_42_(T, __VA_ARGS__)
#define MF_FIELDS_44_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_43_(T, __VA_ARGS__)
#define MF_FIELDS_45_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_44_(T, __VA_ARGS__)
#define MF_FIELDS_46_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_45_(T, __VA_ARGS__)
#define MF_FIELDS_47_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_46_(T, __VA_ARGS__)
#define MF_FIELDS_48_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_47_(T, __VA_ARGS__)
#define MF_FIELDS_49_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_48_(T, __VA_ARGS__)
#define MF_FIELDS_50_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_49_(T, __VA_ARGS__)
#define MF_FIELDS_51_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_50_(T, __VA_ARGS__)
#define MF_FIELDS_52_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_51_(T, __VA_ARGS__)
#define MF_FIELDS_53_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_52_(T, __VA_ARGS__)
#define MF_FIELDS_54_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_53_(T, __VA_ARGS__)
#define MF_FIELDS_55_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_54_(T, __VA_ARGS__)
#define MF_FIELDS_56_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_55_(T, __VA_ARGS__)
#define MF_FIELDS_57_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_56_(T, __VA_ARGS__)
#define MF_FIELDS_58_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_57_(T, __VA_ARGS__)
#define MF_FIELDS_59_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_58_(T, __VA_ARGS__)
#define MF_FIELDS_60_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_59_(T, __VA_ARGS__)
#define MF_FIELDS_61_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_60_(T, __VA_ARGS__)
#define MF_FIELDS_62_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_61_(T, __VA_ARGS__)
#define MF_FIELDS_63_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_62_(T, __VA_ARGS__)
#define MF_FIELDS_64_(T, f, ...) MF_FIELD_(T, f) MF_FIELDS_63_(T, __VA_ARGS__)
/* clang-format on */

#endif
