#include "lib/elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/clock.h"

char *build_id_text(const uint8_t *bytes, size_t length)
{
    GString *text = g_string_new(NULL);
    for (size_t index = 0; index < length; index++)
        g_string_append_printf(text, "%02x", bytes[index]);
    return g_string_free(text, false);
}

static char *read_build_id(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t length = dwelf_elf_gnu_build_id(elf, &bytes);
    return build_id_text(bytes, MAX(length, 0));
}

static struct elf_file *wrap(struct elf_file contents)
{
    struct elf_file *file = g_memdup2(&contents, sizeof contents);
    file->decompressed = g_ptr_array_new_with_free_func(g_free);
    if (elf_kind(file->elf) != ELF_K_ELF || !elf_rawfile(file->elf, NULL)) {
        elf_file_close(file);
        return NULL;
    }
    file->build_id = read_build_id(file->elf);
    return file;
}

uint64_t modification_unix_ns(const struct stat *status)
{
    return status->st_mtim.tv_sec * (uint64_t)NS_PER_S + status->st_mtim.tv_nsec;
}

static int open_regular(const char *path, struct stat *status)
{
    if (stat(path, status) != 0 || !S_ISREG(status->st_mode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

struct elf_file *elf_file_open(const char *path)
{
    struct stat status;
    int descriptor = open_regular(path, &status);
    if (descriptor < 0)
        return NULL;
    elf_version(EV_CURRENT);
    struct file_guard *guard = file_guard_create();
    Elf *elf =
        fstat(descriptor, &status) == 0 ? elf_begin(descriptor, ELF_C_READ_MMAP, NULL) : NULL;
    elf_cntl(elf, ELF_C_FDREAD);
    close(descriptor);
    size_t bytes = 0;
    char *mapped = elf_rawfile(elf, &bytes);
    if (mapped)
        file_guard_cover(guard, mapped, bytes);
    return wrap((struct elf_file){
        .elf = elf,
        .guard = guard,
        .file_bytes = status.st_size,
        .modified_unix_ns = modification_unix_ns(&status),
        .inode = status.st_ino,
    });
}

bool elf_file_reopen(struct elf_file *file, const char *path)
{
    struct stat status;
    int descriptor = open_regular(path, &status);
    if (descriptor < 0)
        return false;
    bool reopened = fstat(descriptor, &status) == 0 && status.st_ino == file->inode &&
                    (uint64_t)status.st_size == file->file_bytes &&
                    modification_unix_ns(&status) == file->modified_unix_ns &&
                    file_guard_restore(file->guard, descriptor);
    close(descriptor);
    return reopened;
}

struct elf_file *elf_file_from_memory(void *image, size_t bytes)
{
    elf_version(EV_CURRENT);
    return wrap((struct elf_file){
        .elf = elf_memory(image, bytes),
        .file_bytes = bytes,
        .image = image,
    });
}

const char *elf_file_section_name(const struct elf_file *file, Elf_Scn *section)
{
    size_t names;
    GElf_Shdr header;
    if (elf_getshdrstrndx(file->elf, &names) != 0 || !gelf_getshdr(section, &header))
        return "";
    return elf_strptr(file->elf, names, header.sh_name) ?: "";
}

struct elf_section elf_file_section(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!g_str_equal(elf_file_section_name(file, section), name) ||
            !gelf_getshdr(section, &header))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        const uint8_t *bytes = data ? data->d_buf : NULL;
        return (struct elf_section){section, header.sh_addr, bytes, bytes ? data->d_size : 0};
    }
    return (struct elf_section){0};
}

Elf_Scn *elf_file_find_section(const struct elf_file *file, const char *ending, GElf_Shdr *header)
{
    GElf_Shdr unwanted;
    header = header ?: &unwanted;
    for (Elf_Scn *section = NULL; file && (section = elf_nextscn(file->elf, section));)
        if (g_str_has_suffix(elf_file_section_name(file, section), ending) &&
            gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS)
            return section;
    return NULL;
}

bool elf_file_has_changed(const struct elf_file *file)
{
    return file && file->guard && file_guard_has_changed(file->guard);
}

char *debug_file_name(const char *build_id)
{
    size_t length = strlen(build_id);
    if (length <= 2 || strspn(build_id, "0123456789abcdef") != length)
        return NULL;
    return g_strdup_printf(".build-id/%.2s/%s.debug", build_id, build_id + 2);
}

struct elf_file *elf_file_open_debug(const char *build_id)
{
    g_autofree char *name = debug_file_name(build_id);
    if (!name)
        return NULL;
    g_autofree char *path = g_build_filename(DEBUG_DIRECTORY, name, NULL);
    struct elf_file *file = elf_file_open(path);
    if (file && !g_str_equal(file->build_id, build_id))
        g_clear_pointer(&file, elf_file_close);
    return file;
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    g_clear_pointer(&file->guard, file_guard_destroy);
    g_ptr_array_unref(file->decompressed);
    g_free(file->image);
    g_free(file->build_id);
    g_free(file);
}
