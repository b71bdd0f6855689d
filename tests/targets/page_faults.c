/* Touches fresh memory, so that nearly all of its time is the kernel's. It does so under DEPTH more
 * calls. */
#include <sys/mman.h>

#include "tests/targets/target.h"

enum {
    TABLE_BYTES = 16 << 20,
    PAGE_BYTES = 4096, /* the smallest there is */
};

KEEP_FRAME static void fill_table(char *table)
{
    for (long offset = 0; offset < TABLE_BYTES; offset += PAGE_BYTES)
        table[offset] = 1;
}

KEEP_FRAME static void descend(int depth) // NOLINT(misc-no-recursion)
{
    if (depth > 0) {
        descend(depth - 1);
        return;
    }
    say("ready");
    while (input_is_open()) {
        char *table =
            mmap(NULL, TABLE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(table != MAP_FAILED);
        madvise(table, TABLE_BYTES, MADV_NOHUGEPAGE);
        fill_table(table);
        munmap(table, TABLE_BYTES);
    }
}

int main(int argc, char **argv)
{
    descend(argc > 1 ? atoi(argv[1]) : 0);
    return 0;
}
