/* In assembly, since a compiler drops stores that nobody reads, and leaves gaps of its own. */
#include "os/wipe.h"

#define FUNCTION(name, body)                                                                       \
    __asm__(".pushsection .text\n .globl " #name "\n .hidden " #name "\n"                          \
            ".type " #name ", %function\n .balign 16\n" #name ":\n .cfi_startproc\n" body          \
            "ret\n .cfi_endproc\n .size " #name ", . - " #name "\n .popsection")

/* clang-format off */
#if defined(__x86_64__)
void os_wipe_common_registers(void);

FUNCTION(os_wipe_common_registers,
         ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n pxor %xmm\\n, %xmm\\n\n .endr\n"
         ".irp r, rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11\n xor %\\r, %\\r\n .endr\n");

/* glibc's memcpy works in the registers that AVX-512 adds, and little else does. */
void os_wipe_registers(void)
{
    if (__builtin_cpu_supports("avx512vl"))
        __asm__ volatile(".irp n, 16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
                         "vpxord %xmm\\n, %xmm\\n, %xmm\\n\n .endr");
    os_wipe_common_registers();
}

FUNCTION(os_wipe_stack,
         "sub $4096, %rsp\n .cfi_adjust_cfa_offset 4096\n"
         "mov %rsp, %rdi\n mov $512, %ecx\n xor %eax, %eax\n rep stosq\n"
         "add $4096, %rsp\n .cfi_adjust_cfa_offset -4096\n");

FUNCTION(os_wipe_512_bytes,
         "sub $512, %rsp\n .cfi_adjust_cfa_offset 512\n pxor %xmm15, %xmm15\n"
         ".set .Lat, 0\n .rept 32\n movups %xmm15, .Lat(%rsp)\n .set .Lat, .Lat + 16\n .endr\n"
         "add $512, %rsp\n .cfi_adjust_cfa_offset -512\n");
#else
FUNCTION(os_wipe_registers,
         ".irp n, 0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
         "movi d\\n, #0\n .endr\n"
         ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17\n mov x\\n, xzr\n .endr\n");

FUNCTION(os_wipe_stack,
         "mov x0, sp\n sub sp, sp, #4096\n .cfi_adjust_cfa_offset 4096\n mov x1, sp\n"
         "1: stp xzr, xzr, [x1], #16\n cmp x1, x0\n b.lo 1b\n"
         "add sp, sp, #4096\n .cfi_adjust_cfa_offset -4096\n");

FUNCTION(os_wipe_512_bytes,
         ".rept 32\n stp xzr, xzr, [sp, #-16]!\n .cfi_adjust_cfa_offset 16\n .endr\n"
         "add sp, sp, #512\n .cfi_adjust_cfa_offset -512\n");
#endif
