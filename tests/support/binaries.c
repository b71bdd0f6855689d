#include "tests/support/binaries.h"

#include <sys/auxv.h>
#include <sys/utsname.h>

#include "lib/elf/elf_file.h"

const char *shell(const char *script)
{
    return run("env", ("SOURCES=" SOURCE_DIRECTORY "/tests/targets"),
               ("TARGETS=" BUILD_DIRECTORY "/tests/targets"), "sh", "-ec", script)
        ->output;
}

void require_programs(const char *programs)
{
    const char *missing = shell(
        scratch_printf("for p in %s; do command -v $p >&2 || printf '%%s ' $p; done", programs));
    if (*missing)
        skip_because(scratch_printf("it needs %s", missing));
}

uint64_t address_of(const char *path, const char *symbol, uint64_t *bytes)
{
    const char *line = shell(scratch_printf("nm -S '%s' | grep ' %s$'", path, symbol));
    char *rest;
    uint64_t address = g_ascii_strtoull(line, &rest, 16);
    if (bytes)
        *bytes = g_ascii_strtoull(rest, NULL, 16);
    return address;
}

void record_range(const char *path, uint64_t address, uint64_t bytes, unsigned step, bool grouped)
{
    struct elf_file *file = elf_file_open(path);
    if (!file)
        fail_test("%s is not an ELF file\n", path);
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    uint64_t module =
        emit(recording, RECORD_MODULE,
             .module = {MODULE_FILE, scratch_keep(g_canonicalize_filename(path, NULL)),
                        file->build_id, file->file_bytes, file->modified_unix_ns});
    elf_file_close(file);
    if (grouped)
        emit(recording, RECORD_FUNCTION, .function = {module, address, bytes, ""});
    for (uint64_t offset = 0; offset < bytes; offset += step) {
        uint64_t location =
            emit(recording, RECORD_LOCATION,
                 .location = {module, grouped, grouped ? offset : address + offset});
        synthetic_run(recording, synthetic_frame(recording, 0, location), 10);
    }
    synthetic_end(recording);
}

const char *build_id_of(const char *path)
{
    return shell(
        scratch_printf("readelf -n '%s' | sed -n 's/.*Build ID: //p' | tr -d '\\n'", path));
}

void require_architecture(const char *name)
{
    struct utsname system;
    if (uname(&system) != 0 || !g_str_equal(system.machine, name))
        skip_because(scratch_printf("it is about code for %s", name));
}

void require_sve(void)
{
    const unsigned long feature = 1 << 22; /* HWCAP_SVE */
    require_architecture("aarch64");
    if (!(getauxval(AT_HWCAP) & feature))
        skip_because("this processor has no SVE");
}
