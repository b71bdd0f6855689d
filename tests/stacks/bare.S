/* Functions with no call-frame table, for each architecture. */
#define BEGIN(name) .type name, @function; name:
#define END(name) .size name, . - name

    .text
    .globl bare_outer
#ifdef __aarch64__
/* Its frame record lies in the middle of its frame. */
BEGIN(bare_outer)
    stp x19, x20, [sp, -64]!
    stp x29, x30, [sp, 16]
    add x29, sp, 16
    mov x19, x0
    mov x9, sp
    and sp, x9, -32
    bl bare_frameless
    sub sp, x29, 16
    ldp x29, x30, [sp, 16]
    ldp x19, x20, [sp], 64
    ret
END(bare_outer)

/* It keeps its return address in another register, and counts in the frame pointer's. */
BEGIN(bare_frameless)
    stp x20, x29, [sp, -32]!
    mov x20, x30
    mov x29, 4
1:  bl bare_leaf
    blr x19
    subs x29, x29, 1
    b.ne 1b
    mov x30, x20
    ldp x20, x29, [sp], 32
    ret
END(bare_frameless)

BEGIN(bare_leaf)
    mov x9, 5
1:  str x9, [sp, -16]!
    ldr x9, [sp], 16
    subs x9, x9, 1
    b.ne 1b
    ret
END(bare_leaf)

#else
#ifdef __x86_64__
#define R(name) %r##name
#define CALLBACK %rdi
#else
#define R(name) %e##name
#define CALLBACK 8(%ebp)
#endif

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
#endif

    .section .note.GNU-stack, "", @progbits
