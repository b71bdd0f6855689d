/* Files that the assembler copies into the program at build time. */
#pragma once

/* At file scope, defines `const char name[]`: the file's bytes, and a zero after them. path counts
 * from the top of the sources. The compiler does not see the file, so a Makefile must name it as a
 * prerequisite of the object. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection");       \
    extern const char name[] // NOLINT(bugprone-macro-parentheses): it is a declarator
