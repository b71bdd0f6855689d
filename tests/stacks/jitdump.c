/* Runs generated code that it names in a jitdump file. The code has moved since it was loaded, and
 * a record that is longer than any buffer comes before it. With an argument it only writes a short
 * file. */
#include <fcntl.h>
#include <sys/mman.h>

#include "tests/stacks/generated.h"

enum {
    CODE_LOAD,
    CODE_MOVE,
    CODE_DEBUG_INFO,
    OLD_ADDRESS = 0x10000,
};

static const code_unit instructions[] = {FRAMED_LOOP};
static FILE *file;

#define PUT(type, ...) fwrite((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), 1, file)

static void put_load(const char *name, uint64_t address, uint32_t bytes)
{
    PUT(uint32_t, CODE_LOAD, 56 + (uint32_t)strlen(name) + 1 + bytes, 0, 0, 1, 1);
    PUT(uint64_t, address, address, bytes, 0);
    fwrite(name, strlen(name) + 1, 1, file);
    for (uint32_t count = 0; count < bytes; count++)
        fputc(0, file);
}

static void put_line(unsigned offset, uint32_t line)
{
    PUT(uint64_t, OLD_ADDRESS + offset);
    PUT(uint32_t, line, 0);
    fwrite("game.lua", sizeof "game.lua", 1, file);
}

int main(int argc, char **argv __attribute__((unused)))
{
    void *code = load_code(NULL, instructions, sizeof instructions);
    CHECK((file = fopen("jit-1.dump", "w+")));

    PUT(uint32_t, 0x4a695444, 1, 40, 62, 0, 1, 0, 0, 0, 0);
    put_load("large", 2 * OLD_ADDRESS, argc > 1 ? 1 : 200000);
    PUT(uint32_t, CODE_DEBUG_INFO, 32 + 3 * (16 + sizeof "game.lua"), 0, 0);
    PUT(uint64_t, OLD_ADDRESS, 3);
    put_line(0, 7);
    put_line(FRAMED_LOOP_OFFSET, 12);
    put_line(FRAMED_LOOP_OFFSET + 1, 30);
    put_load("update", OLD_ADDRESS, sizeof instructions);
    PUT(uint32_t, CODE_MOVE, 64, 0, 0, 1, 1);
    PUT(uint64_t, (uintptr_t)code, OLD_ADDRESS, (uintptr_t)code, sizeof instructions, 0);
    CHECK(fflush(file) == 0);
    if (argc > 1)
        return 0;

    CHECK(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0) != MAP_FAILED);
    say("ready");
    ((void (*)(void))code)();
}
