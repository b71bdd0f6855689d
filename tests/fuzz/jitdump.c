#include <string.h>

#include "sampler/target/modules/jitdump.h"
#include "tests/fuzz/fuzzer.h"

static void check(struct jit_code code)
{
    g_assert(code.address + code.bytes >= code.address);
    g_assert(!code.name || strlen(code.name) > 0);
    g_assert(!code.file == (code.line_count == 0));
    for (unsigned index = 1; index < code.line_count; index++)
        g_assert(code.lines[index - 1].offset <= code.lines[index].offset);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jitdump dump = {0};
    for (size_t bytes, at = 0;
         at < size && (bytes = jitdump_record_bytes(&dump, data + at, size - at)); at += bytes)
        check(jitdump_parse(&dump, data + at, MIN(bytes, size - at)));
    jitdump_clear(&dump);
    return 0;
}
