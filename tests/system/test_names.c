/* Names, inlined calls and lines in what real toolchains build, against llvm-symbolizer. */
#include <inttypes.h>
#include <string.h>

#include "lib/elf/demangler.h"
#include "lib/elf/elf_file.h"
#include "symbolize/profile/profile.h"
#include "tests/support/binaries.h"

enum {
    MAX_ADDRESSES = 20000
};

/* The script builds ./program. llvm-symbolizer reads ./reference instead, if there is one. */
struct build {
    const char *name;
    const char *programs;
    const char *script;
    const char *stacks[3]; /* patterns that the folded report must match */
};

#define C_STACKS                                                                                   \
    {                                                                                              \
        "^outer;middle;inner "                                                                     \
    }
#define CXX_STACKS                                                                                 \
    {                                                                                              \
        "^geometry::sorted_areas;geometry::Shape::area;geometry::\\(anonymous "                    \
        "namespace\\)::Mixer::mix "                                                                \
    }
#define C_BY(compiler) compiler " -O2 -o program $SOURCES/inlined_c.c;"
#define CXX_BY(compiler) compiler " -O2 -o program $SOURCES/inlined_cxx.cc;"
#define CXX_BUILT "cp $TARGETS/inlined_cxx program; cp program reference;"
#define SEPARATE(options)                                                                          \
    "objcopy --only-keep-debug " options " program symbols; strip program;"                        \
    "objcopy --add-gnu-debuglink=symbols program;"
#define RUST_BY(options) "rustc -O -g " options " -o program $SOURCES/naming/shapes.rs"
#define RUST_STACKS                                                                                \
    {                                                                                              \
        "^<shapes::Squares as shapes::Area>::area;.*::sum.*;.*closure", "^shapes::main "           \
    }

static const struct build builds[] = {
    {"gcc_dwarf_5", "gcc", C_BY("gcc -gdwarf-5"), C_STACKS},
    {"gcc_dwarf_4_for_i386", "gcc", C_BY("gcc -m32 -gdwarf-4"), C_STACKS},
    {"gcc_with_link_time_optimization", "gcc", C_BY("gcc -g -flto"), {"^outer.*;middle;inner "}},
    {"gcc_split_dwarf", "gcc", C_BY("gcc -g") "mv program reference;" C_BY("gcc -g -gsplit-dwarf"),
     C_STACKS},
    {"gxx_dwarf_5", "g++", CXX_BUILT, CXX_STACKS},
    {"gxx_dwarf_4", "g++", CXX_BY("g++ -gdwarf-4"), CXX_STACKS},
    {"gxx_lambdas",
     "g++",
     "g++ -O2 -g -o program $SOURCES/naming/lambdas.cc",
     {";main::{lambda at line 12}::operator\\(\\) ",
      ";main::{lambda at line 13}::operator\\(\\)<unsigned int> ",
      ";main::{unnamed type at line 14}::operator\\(\\) "}},
    {"clang_dwarf_4", "clang", C_BY("clang -gdwarf-4"), C_STACKS},
    {"clang_split_dwarf", "clang",
     "clang -O2 -g -gsplit-dwarf -c $SOURCES/inlined_c.c; clang -o program inlined_c.o", C_STACKS},
    {"clangxx_dwarf_5_by_lld", "clang++ ld.lld", CXX_BY("clang++ -gdwarf-5 -fuse-ld=lld"),
     CXX_STACKS},
    {"zstd_sections", "objcopy", CXX_BUILT "objcopy --compress-debug-sections=zstd program",
     CXX_STACKS},
    {"zstd_sections_for_i386", "gcc",
     C_BY("gcc -m32 -g") "cp program reference; objcopy --compress-debug-sections=zstd program",
     C_STACKS},
    {"gnu_zlib_sections", "objcopy", CXX_BUILT "objcopy --compress-debug-sections=zlib-gnu program",
     CXX_STACKS},
    {"debuglink_with_zlib", "objcopy", CXX_BUILT SEPARATE("--compress-debug-sections=zlib"),
     CXX_STACKS},
    {"dwz_with_zstd", "dwz",
     CXX_BUILT
     "cp program twin; dwz -m shared -M shared program twin;"
     "objcopy --compress-debug-sections=zstd shared;" SEPARATE("--compress-debug-sections=zstd"),
     CXX_STACKS},
    {"dwz_dwarf_5", "dwz", CXX_BUILT "cp program twin; dwz -5 -m shared -M shared program twin",
     CXX_STACKS},
    {"gfortran",
     "gfortran",
     "gfortran -O2 -g -fno-inline-functions-called-once -o program $SOURCES/naming/shapes.f90",
     {"^shapes::total_area;shapes::square ", "^show "}},
    {"gfortran_unoptimized",
     "gfortran",
     "gfortran -g -o program $SOURCES/naming/shapes.f90",
     {"^shapes::square ", "^survey "}},
    {"rustc_default_mangling", "rustc", RUST_BY(""), RUST_STACKS},
    {"rustc_v0_mangling", "rustc", RUST_BY("-C symbol-mangling-version=v0"), RUST_STACKS},
    {"go",
     "go",
     "GOCACHE=$PWD/cache GOPROXY=off GOTOOLCHAIN=local go build -o program "
     "$SOURCES/naming/shapes.go",
     {"^runtime.mallocgc\\w*;runtime.", "^runtime.systemstack "}},
};

struct comparison {
    struct profile *profile;
    struct demangler *demangler;
    GHashTable *starts; /* the address of each symbol, as text, by its demangled name */
    uint64_t address;
    unsigned lines;
    unsigned names;
};

static const char *name_of(const struct comparison *comparison, const char *symbol)
{
    return demangle(comparison->demangler, text_pool_add(comparison->profile->texts, symbol));
}

static void read_starts(struct comparison *comparison)
{
    g_auto(GStrv) words =
        g_strsplit_set(shell("nm --defined-only reference | awk '{ print $1, $3 }'"), " \n", -1);
    for (char **word = words; word[0] && word[1]; word += 2) {
        const char *name = name_of(comparison, word[1]);
        const char *known = g_hash_table_lookup(comparison->starts, name);
        g_hash_table_insert(comparison->starts, (void *)name, g_strjoin(" ", word[0], known, NULL));
    }
}

/* Compilers merge equal functions, and then either name is right. */
static bool are_aliases(const struct comparison *comparison, const char *ours, const char *theirs)
{
    g_auto(GStrv) starts = g_strsplit(g_hash_table_lookup(comparison->starts, ours) ?: "", " ", -1);
    for (char **start = starts; *start; start++)
        if (strstr(g_hash_table_lookup(comparison->starts, theirs) ?: "", *start))
            return true;
    return false;
}

static const char *without_template_arguments(const char *name)
{
    g_autoptr(GRegex) arguments = g_regex_new("<([^<>]++|(?R))*>|\n", 0, 0, NULL);
    return scratch_keep(g_regex_replace_literal(arguments, name, -1, 0, "", 0, NULL));
}

/* libiberty cannot read all that a newer clang mangles. Then our name is from the debug info, which
 * spells types in another way than a demangler does. */
static bool llvm_demangles_to(const char *symbol, const char *ours)
{
    const char *theirs = run("llvm-cxxfilt", "--no-params", symbol)->output;
    return !is_mangled(ours) &&
           g_str_equal(without_template_arguments(ours), without_template_arguments(theirs));
}

/* Without a linkage name, llvm-symbolizer gives no scopes. It leaves Fortran its underscores. */
static void check_name(struct comparison *comparison, const char *ours, const char *symbol)
{
    const char *theirs = name_of(comparison, symbol);
    g_autofree char *scoped = g_strconcat("::", theirs, NULL);
    g_autofree char *external = g_strconcat(ours, "_", NULL);
    if (!g_str_equal(ours, theirs) && !g_str_has_suffix(ours, scoped) &&
        !g_str_equal(external, theirs) && !g_str_equal(theirs, "MAIN__") &&
        !are_aliases(comparison, ours, theirs) &&
        !(is_mangled(theirs) && llvm_demangles_to(theirs, ours)))
        fail_test("at %#" PRIx64 ", '%s' should be '%s'\n", comparison->address, ours, theirs);
    comparison->names++;
}

static void check_place(struct comparison *comparison, const struct profile_frame *frame,
                        const char *theirs)
{
    g_auto(GStrv) parts = g_strsplit(theirs, ":", -1);
    g_autofree char *file = g_canonicalize_filename(parts[0], "/");
    g_autofree char *our_file = g_canonicalize_filename(frame->file, "/");
    if (frame->line != g_ascii_strtoull(parts[1], NULL, 10) ||
        (frame->line && !g_str_equal(our_file, file)))
        fail_test("at %#" PRIx64 ", %s:%u should be %s\n", comparison->address, frame->file,
                  frame->line, theirs);
    comparison->lines += frame->line != 0;
}

/* The answer's lines alternate between function and place, innermost first. */
static void check_location(struct comparison *comparison, const struct profile_location *location,
                           const char *answer)
{
    g_auto(GStrv) lines = g_strsplit(answer, "\n", -1);
    unsigned count = g_strv_length(lines) / 2;
    comparison->address = location->address;
    /* A part that GCC split off and inlined again is one frame for us, and two for them. */
    bool rejoined = count == location->frame_count + 1 && strstr(lines[2 * (count - 1)], ".part.");
    if (count != location->frame_count && !rejoined)
        fail_test("at %#" PRIx64 ", %u frames should be:\n%s\n", location->address,
                  location->frame_count, answer);
    for (unsigned level = 0; level < location->frame_count; level++) {
        const struct profile_frame *frame =
            profile_frame(comparison->profile, location->first_frame + level);
        const struct profile_function *function =
            profile_function(comparison->profile, frame->function);
        char **theirs = &lines[2 * (location->frame_count - 1 - level)];
        bool in_padding = function->unnamed && count == 1;
        if (!in_padding)
            check_name(comparison, function->plain_name,
                       level == 0 ? lines[2 * (count - 1)] : theirs[0]);
        check_place(comparison, frame, theirs[1]);
    }
}

/* g_strsplit takes quadratic time under AddressSanitizer, whose strstr measures the whole text. */
static char **split_paragraphs(const char *text)
{
    GPtrArray *paragraphs = g_ptr_array_new();
    for (const char *next = text; *next; next++) {
        if (next[0] != '\n' || next[1] != '\n')
            continue;
        g_ptr_array_add(paragraphs, g_strndup(text, next - text));
        text = ++next + 1;
    }
    g_ptr_array_add(paragraphs, NULL);
    return (char **)g_ptr_array_free(paragraphs, false);
}

static void compare_with_llvm(uint64_t start, uint64_t bytes, unsigned step)
{
    const char *output = shell(scratch_printf("test -e reference || ln -s program reference;"
                                              "seq %" PRIu64 " %u %" PRIu64
                                              " | llvm-symbolizer --no-demangle --obj=reference",
                                              start, step, start + bytes - 1));
    g_auto(GStrv) answers = split_paragraphs(output);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    struct profile *profile =
        profile_load(ARGUMENTS("stopframe.rec"), &(struct file_search){0}, warnings, NULL);
    struct comparison comparison = {profile, demangler_create(profile->texts),
                                    g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    read_starts(&comparison);
    for (uint32_t number = PROFILE_FIRST_RECORDED; number < profile->locations->len; number++) {
        const struct profile_location *location = profile_location(profile, number);
        check_location(&comparison, location, answers[(location->address - start) / step]);
    }
    print_message("%u addresses, %u names, %u lines\n",
                  profile->locations->len - PROFILE_FIRST_RECORDED, comparison.names,
                  comparison.lines);
    assert_true(comparison.lines > bytes / step / 4);
    assert_true(comparison.names > bytes / step * 3 / 4);
    g_hash_table_unref(comparison.starts);
    demangler_destroy(comparison.demangler);
    profile_destroy(profile);
}

static const struct build *current_build;

static int enter(void **state)
{
    current_build = *state;
    return scratch_enter(state);
}

TEST(agrees_with_llvm)
{
    const struct build *build = current_build;
    if (g_str_has_suffix(build->name, "_i386"))
        require_architecture("x86_64");
    require_programs(build->programs);
    shell(build->script);
    struct elf_file *file = elf_file_open("program");
    struct elf_section code = elf_file_section(file, ".text");
    elf_file_close(file);
    unsigned step = code.length / MAX_ADDRESSES + 1;
    record_range("program", code.address, code.length, step, false);
    struct child *report = run(STOPFRAME, "report", "--format", "folded");
    assert_string_equal(report->errors, "");
    for (size_t index = 0; index < G_N_ELEMENTS(build->stacks) && build->stacks[index]; index++)
        assert_matches(report->output, build->stacks[index]);
    compare_with_llvm(code.address, code.length, step);
}

int main(void)
{
    struct CMUnitTest tests[G_N_ELEMENTS(builds)];
    for (size_t index = 0; index < G_N_ELEMENTS(builds); index++)
        tests[index] = (struct CMUnitTest){builds[index].name, agrees_with_llvm, enter,
                                           scratch_leave, (void *)&builds[index]};
    return run_test_group(tests);
}
