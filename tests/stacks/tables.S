/* Functions that spin with oddities or garbage in their frames or their tables. */
#ifdef __aarch64__
#define JUMP b
#else
#define JUMP jmp
#endif
#define BEGIN(name) .globl name; .type name, @function; name: .cfi_startproc
#define END(name) 1: JUMP 1b; .cfi_endproc; .size name, . - name

    .text
BEGIN(modest_leaf)
    .hidden modest_leaf
END(modest_leaf)

/* The CFA is an expression that skips back to its own start. */
BEGIN(endless_table)
    .cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff
END(endless_table)

/* The CFA is an expression that reads three bytes at address 0. */
BEGIN(alien_table)
    .cfi_escape 0x0f, 3, 0x30, 0x94, 3
END(alien_table)

#ifdef __aarch64__
#define PUSH_RECORD(bytes) stp x29, x30, [sp, -bytes]!; .cfi_def_cfa_offset bytes; \
    .cfi_offset x29, -bytes; .cfi_offset x30, 8 - bytes

/* It keeps its CFA and its return address in caller-saved registers, which its callee does not
 * change. */
BEGIN(scratch_base)
    mov x9, sp
    .cfi_def_cfa_register x9
    mov x15, x30
    .cfi_register x30, x15
    and sp, x9, -128
    bl modest_leaf
END(scratch_base)

/* It overwrites its return address. */
BEGIN(wild_frame)
    add x30, x30, 2
END(wild_frame)

/* The table omits the frame, and the link register points into the function itself. */
BEGIN(wrong_table)
    str x30, [sp, -16]!
    bl 2f
    b 1f
2:  ret
END(wrong_table)

/* The table takes a register for the frame pointer that holds no address. */
BEGIN(wrong_register)
    PUSH_RECORD(16)
    .cfi_def_cfa_register x29
    mov x29, 4096
    bl modest_leaf
END(wrong_register)

/* The table omits the frame, and the instructions lead neither to the loop nor out of it. The frame
 * record is far from the top of the frame. */
BEGIN(wrong_and_opaque)
    stp x29, x30, [sp, -96]!
    mov x29, sp
    adr x30, 1f
    eor x9, x30, xzr
    br x9
END(wrong_and_opaque)

/* A handler returns here, and not to the vDSO, if sa_restorer says so. */
    .globl own_restorer
    .type own_restorer, @function
    nop
own_restorer:
    mov x8, 139
    svc 0
    .size own_restorer, . - own_restorer

#else
#ifdef __x86_64__
#define R(name) %r##name
#else
#define R(name) %e##name
#endif

/* It keeps its CFA in a caller-saved register, which its callee does not change. */
BEGIN(scratch_base)
    mov R(sp), R(ax)
    .cfi_def_cfa_register R(ax)
    and $-128, R(sp)
    call modest_leaf
END(scratch_base)

/* It overwrites its return address. */
BEGIN(wild_frame)
    addl $1, (R(sp))
END(wild_frame)

/* The table omits a push, so that a pointer to code passes for the return address. */
BEGIN(wrong_table)
    call 2f
2:  addl $(wild_frame + 1 - 2b), (R(sp))
END(wrong_table)

/* The table takes a register for the frame pointer that holds no address. */
BEGIN(wrong_register)
    push R(bp)
    .cfi_def_cfa_register R(bp)
    mov $4096, R(bp)
    call modest_leaf
END(wrong_register)

/* The table omits the frame, and the instructions lead neither to the loop nor out of it. */
BEGIN(wrong_and_opaque)
    push R(bp)
    mov R(sp), R(bp)
    push $1
#ifdef __x86_64__
    lea 1f(%rip), %rax
    jmp *%rax
#endif
END(wrong_and_opaque)
#endif

    .section .note.GNU-stack, "", @progbits
