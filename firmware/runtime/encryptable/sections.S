/* Room for what the build and `semo encrypt` fill in. */

    .section .semo.blocks, "", @progbits
    .word 0

    .section .semo.iv, "a", @progbits
    .skip 10
