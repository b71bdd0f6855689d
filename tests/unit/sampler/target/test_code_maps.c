#include <inttypes.h>

#include "sampler/target/modules/code_maps.h"
#include "tests/support/child.h"

#define HEADER "1000-2000 r--p 00000000 08:01 7 /bin/server\n"
#define DATA "5000-6000 r--p 00004000 08:01 7 /bin/server\n"

/* Each entry's start, offset, header and path. */
static const char *entries_of(const char *maps)
{
    g_autoptr(GArray) entries = code_maps_parse((char *)scratch_printf("%s", maps), live_memory(0));
    GString *text = g_string_new(NULL);
    for (unsigned index = 0; index < entries->len; index++) {
        const struct code_entry *code = &g_array_index(entries, struct code_entry, index);
        g_string_append_printf(text, "%" PRIx64 " %" PRIx64 " %" PRIx64 " %s;", code->maps.start,
                               code->maps.file_offset, code->header_address, code->maps.path);
    }
    return scratch_keep(g_string_free(text, false));
}

TEST(a_copy_of_code_in_its_place_belongs_to_the_file)
{
    assert_string_equal(entries_of(HEADER "2000-3000 r-xp 00001000 08:01 7 /bin/server\n"
                                          "3000-4000 r-xp 00000000 00:00 0 \n"
                                          "4000-5000 r-xp 00003000 08:01 7 /bin/server\n" DATA),
                        "2000 1000 1000 /bin/server;3000 2000 1000 /bin/server;"
                        "4000 3000 1000 /bin/server;");
    assert_string_equal(entries_of(HEADER
                                   "2000-4000 r-xp 00000000 00:0f 9 /anon_hugepage (deleted)\n"
                                   "4000-5000 r-xp 00000000 00:00 0 \n" DATA),
                        "2000 1000 1000 /bin/server;4000 3000 1000 /bin/server;");
}

TEST(generated_code_beside_a_file_does_not)
{
    static const char *const maps[] = {
        HEADER "3000-5000 r-xp 00000000 00:00 0 \n" DATA,
        HEADER "2000-4000 r-xp 00000000 00:00 0 \n" DATA,
        HEADER "2000-5000 r-xp 00000000 00:00 0 \n5000-6000 r--p 00001000 08:01 7 /bin/server\n",
        HEADER "2000-5000 r-xp 00000000 00:00 0 \n5000-6000 r--p 00004000 08:01 8 /bin/other\n",
    };
    for (size_t index = 0; index < G_N_ELEMENTS(maps); index++)
        assert_matches(entries_of(maps[index]), "^\\d+ 0 0 ;$");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_copy_of_code_in_its_place_belongs_to_the_file),
        scratch_test(generated_code_beside_a_file_does_not),
    };
    return run_test_group(tests);
}
