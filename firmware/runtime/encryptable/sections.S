/* Room for what the build and `semo encrypt` fill in. */

    .section .semo.blocks, "", @progbits
    .word 0

/* Marked as code, or the linker would put a program's own sections of constants after it */
    .section .semo.iv, "ax", @progbits
    .skip 10

/* Code that runs past the end finds an undefined opcode. The address after it is never reached, and
 * sees to it that the code has a table of relocations. */
    .section .semo.end, "a", @progbits
    .balign 2
    .word 0, _start
