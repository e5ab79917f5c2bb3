/* mayfly-cc puts this before every source file, so that the object switches its process to plain
 * stores however it is linked. It must suit every dialect of C and C++. Private. */
#if !defined(MAYFLY_DETAIL_CC_H) && !defined(__ASSEMBLER__)
#define MAYFLY_DETAIL_CC_H
#pragma GCC system_header

/* Under a name of its own, so that it agrees with any later declaration. */
extern void mf_cc_require_(const char *who) __asm__("mf_require_plain_stores_")
    __attribute__((__visibility__("default")));

/* 101 is the earliest that a program may ask for. */
static __attribute__((__constructor__(101))) void mf_cc_start_(void)
{
    mf_cc_require_("code from mayfly-cc");
}

#endif
