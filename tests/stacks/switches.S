/* Functions of the type void (void *top, void (*body)(void)), which run the body on another stack.
 * They keep the old stack pointer in different places. With -DBARE they have no tables. */
#ifdef BARE
#define CFI(...)
#else
#define CFI(...) __VA_ARGS__
#endif
#define BEGIN(name) .globl name; .type name, @function; name: CFI(.cfi_startproc)
#define END(name) CFI(.cfi_endproc); .size name, . - name

    .text
#ifdef __aarch64__
#define SAVE(name)                                                                                 \
    stp name, x30, [sp, -16]!;                                                                     \
    CFI(.cfi_def_cfa_offset 16; .cfi_offset name, -16; .cfi_offset x30, -8)
#define RETURN(name)                                                                               \
    CFI(.cfi_def_cfa sp, 16); ldp name, x30, [sp], 16;                                             \
    CFI(.cfi_def_cfa_offset 0; .cfi_restore name; .cfi_restore x30); ret
/* The CFA is 16 above the word that lies 8 above the stack pointer. */
#define CFA_IS_SAVED CFI(.cfi_escape 0x0f, 5, 0x8f, 8, 0x06, 0x23, 16)

#define IN_REGISTER(name, keeper)                                                                  \
    BEGIN(name); SAVE(keeper);                                                                     \
    mov keeper, sp; CFI(.cfi_def_cfa_register keeper);                                             \
    mov sp, x0; blr x1; mov sp, keeper;                                                            \
    RETURN(keeper); END(name)

IN_REGISTER(by_frame_pointer, x29)
IN_REGISTER(by_register, x28)

#define ON_NEW_STACK(name, ...)                                                                    \
    BEGIN(name); __VA_ARGS__; SAVE(x19);                                                           \
    mov x9, sp; str x9, [x0, -8];                                                                  \
    sub sp, x0, 16; CFA_IS_SAVED;                                                                  \
    blr x1; ldr x9, [sp, 8]; mov sp, x9;                                                           \
    RETURN(x19); END(name)

ON_NEW_STACK(by_saved_word)
ON_NEW_STACK(by_false_signal, CFI(.cfi_signal_frame))

/* This one stays on its stack. It makes a frame, and jumps to the body for good. */
BEGIN(host)
    SAVE(x29)
    sub sp, sp, 0x2000
    CFI(.cfi_adjust_cfa_offset 0x2000)
    mov x29, 0
    stp xzr, xzr, [sp, -16]
    br x1
END(host)

#else
#define SAVE(name) push name; CFI(.cfi_def_cfa_offset 16; .cfi_offset name, -16)
#define RETURN(name) CFI(.cfi_def_cfa %rsp, 16); pop name; CFI(.cfi_def_cfa_offset 8); ret
/* The CFA is 16 above the word that lies 8 above the stack pointer. */
#define CFA_IS_SAVED CFI(.cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 16)

#define IN_REGISTER(name, keeper)                                                                  \
    BEGIN(name); SAVE(keeper);                                                                     \
    mov %rsp, keeper; CFI(.cfi_def_cfa_register keeper);                                           \
    mov %rdi, %rsp; call *%rsi; mov keeper, %rsp;                                                  \
    RETURN(keeper); END(name)

IN_REGISTER(by_frame_pointer, %rbp)
IN_REGISTER(by_register, %r15)

#define ON_NEW_STACK(name, ...)                                                                    \
    BEGIN(name); __VA_ARGS__; SAVE(%rbx);                                                          \
    mov %rsp, -8(%rdi);                                                                            \
    lea -16(%rdi), %rsp; CFA_IS_SAVED;                                                             \
    call *%rsi; mov 8(%rsp), %rsp;                                                                 \
    RETURN(%rbx); END(name)

ON_NEW_STACK(by_saved_word)
ON_NEW_STACK(by_false_signal, CFI(.cfi_signal_frame))

/* This one stays on its stack. It makes a frame, and jumps to the body for good. */
BEGIN(host)
    SAVE(%rbp)
    sub $0x2000, %rsp
    CFI(.cfi_adjust_cfa_offset 0x2000)
    xor %ebp, %ebp
    movq $0, -8(%rsp)
    jmp *%rsi
END(host)
#endif

    .section .note.GNU-stack, "", @progbits
