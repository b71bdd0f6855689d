# Symbols as people write them by hand. Each instruction is one byte.
        .text
        .globl  untyped, unsized, enclosing, nested, framed, public, __internal

untyped:
        nop
        ret

        .type   unsized, @function
unsized:
        nop
        ret

        .type   enclosing, @function
        .type   nested, @function
enclosing:
        nop
label:
        nop
nested:
        nop
        .size   nested, . - nested
        ret
        .size   enclosing, . - enclosing
        int3

framed:
        .cfi_startproc
        nop
        ret
        .cfi_endproc
        # A function that has no symbol.
        .cfi_startproc
        ret
        .cfi_endproc

        .type   __internal, @function
        .type   public, @function
        .type   own, @function
__internal:
public:
own:
        ret
        .size   __internal, 1
        .size   public, 1
        .size   own, 1

        .section .note.GNU-stack, "", @progbits
