# Symbols as people write them by hand. Each instruction is as short as any, on x86 and on
# AArch64.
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
        nop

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
        .size   __internal, . - own
        .size   public, . - own
        .size   own, . - own

        .section .note.GNU-stack, "", @progbits
