/* A function with the debug info that GHC 9.0 writes: its own range is only that of its first block. */
        .text
local:
        nop
.Lsecond_block:
        nop
        ret
.Lend:
        .size   local, . - local

        .section .debug_abbrev
.Labbreviations:
        /* The code, the tag, whether it has children, and each attribute with its form. */
        .byte   1, 0x11, 1, 0x13, 0x0b, 0x11, 1, 0x12, 1, 0, 0 /* unit: language, low and high pc */
        .byte   2, 0x2e, 1, 0x03, 0x08, 0x11, 1, 0x12, 1, 0, 0 /* function: name, low and high pc */
        .byte   3, 0x0b, 0, 0x11, 1, 0x12, 1, 0, 0 /* block: low and high pc */
        .byte   0

        .section .debug_info
        .long   .Lunit_end - . - 4
        .short  3
        .long   .Labbreviations
        .byte   8
        .byte   1, 0x18 /* Haskell */
        .quad   local, .Lend
        .byte   2
        .asciz  "leaf"
        .quad   local, .Lsecond_block
        .byte   3
        .quad   .Lsecond_block, .Lend
        .byte   0, 0
.Lunit_end:

        .section .note.GNU-stack, "", @progbits
