/* Puts machine code in anonymous memory, as a compiler that runs in the program does. */
#pragma once

#include <sys/mman.h>

#include "tests/targets/target.h"

#ifdef __aarch64__
typedef uint32_t code_unit;
/* stp x29, x30, [sp, -16]!; mov x29, sp; 1: b 1b */
#define FRAMED_LOOP 0xa9bf7bfd, 0x910003fd, 0x14000000
#define FRAMED_LOOP_OFFSET 8
/* mov w9, count; 1: subs w9, w9, 1; b.ne 1b; ret */
#define COUNT_DOWN(count) 0x52800009 | (count) << 5, 0x71000529, 0x54ffffe1, 0xd65f03c0
#define COUNT_DOWN_BYTES 16
#else
typedef uint8_t code_unit;
/* push %rbp; mov %rsp, %rbp; 1: jmp 1b */
#define FRAMED_LOOP 0x55, 0x48, 0x89, 0xe5, 0xeb, 0xfe
#define FRAMED_LOOP_OFFSET 4
/* mov $count, %ecx; 1: dec %ecx; jnz 1b; ret */
#define COUNT_DOWN(count) 0xb9, (count) % 256, (count) / 256, 0, 0, 0xff, 0xc9, 0x75, 0xfc, 0xc3
#define COUNT_DOWN_BYTES 10
#endif

/* With an address, it replaces what is there. */
static inline char *load_code(void *address, const code_unit *code, size_t bytes)
{
    char *page = mmap(address, bytes, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
    CHECK(page != MAP_FAILED);
    memcpy(page, code, bytes);
    __builtin___clear_cache(page, page + bytes);
    return page;
}
