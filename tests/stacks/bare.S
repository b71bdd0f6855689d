/* Functions with no call-frame table, for either width. */
#ifdef __x86_64__
#define R(name) %r##name
#define CALLBACK %rdi
#else
#define R(name) %e##name
#define CALLBACK 8(%ebp)
#endif
#define BEGIN(name) .type name, @function; name:
#define END(name) .size name, . - name

    .text
    .globl bare_outer
BEGIN(bare_outer)
    push R(bp)
    mov R(sp), R(bp)
    push R(bx)
    mov CALLBACK, R(bx)
    and $-32, R(sp)
    call bare_frameless
    lea -__SIZEOF_POINTER__(R(bp)), R(sp)
    pop R(bx)
    pop R(bp)
    ret
END(bare_outer)

BEGIN(bare_frameless)
    push R(bp)
    sub $(32 - 2 * __SIZEOF_POINTER__), R(sp)
    mov $4, %ebp
1:  call bare_leaf
    call *R(bx)
    dec %ebp
    jnz 1b
    add $(32 - 2 * __SIZEOF_POINTER__), R(sp)
    pop R(bp)
    ret
END(bare_frameless)

BEGIN(bare_leaf)
    mov $5, %ecx
1:  push R(cx)
    pop R(cx)
    dec %ecx
    jnz 1b
    ret
END(bare_leaf)

    .section .note.GNU-stack, "", @progbits
