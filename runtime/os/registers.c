/* In assembly, since a compiler keeps no store to a register that nobody reads. */
#include "os/registers.h"

__asm__(".pushsection .text\n"
        ".globl os_wipe_registers\n"
        ".hidden os_wipe_registers\n"
        ".type os_wipe_registers, %function\n"
        ".balign 16\n"
        "os_wipe_registers:\n"
        ".cfi_startproc\n"
#if defined(__x86_64__)
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n pxor %xmm\\n, %xmm\\n\n .endr\n"
        ".irp r, rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11\n xor %\\r, %\\r\n .endr\n"
#else
        ".irp n, 0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "movi d\\n, #0\n .endr\n"
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17\n mov x\\n, xzr\n .endr\n"
#endif
        "ret\n"
        ".cfi_endproc\n"
        ".size os_wipe_registers, . - os_wipe_registers\n"
        ".popsection");
