#include "elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

static char *read_build_id(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t length = dwelf_elf_gnu_build_id(elf, &bytes);
    GString *text = g_string_new(NULL);
    for (ssize_t index = 0; index < length; index++)
        g_string_append_printf(text, "%02x", ((const uint8_t *)bytes)[index]);
    return g_string_free(text, false);
}

static struct elf_file *wrap(struct elf_file contents)
{
    struct elf_file *file = g_memdup2(&contents, sizeof contents);
    if (elf_kind(file->elf) != ELF_K_ELF) {
        elf_file_close(file);
        return NULL;
    }
    file->build_id = read_build_id(file->elf);
    return file;
}

struct elf_file *elf_file_open(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf =
        fstat(descriptor, &status) == 0 ? elf_begin(descriptor, ELF_C_READ_MMAP, NULL) : NULL;
    elf_cntl(elf, ELF_C_FDREAD);
    close(descriptor);
    return wrap((struct elf_file){
        .elf = elf,
        .file_bytes = status.st_size,
        .modified_unix_ns = status.st_mtim.tv_sec * UINT64_C(1000000000) + status.st_mtim.tv_nsec,
        .inode = status.st_ino,
    });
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

struct elf_file *elf_file_open_debug(const char *build_id)
{
    size_t length = strlen(build_id);
    if (length <= 2 || strspn(build_id, "0123456789abcdef") != length)
        return NULL;
    g_autofree char *path =
        g_strdup_printf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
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
    g_free(file->image);
    g_free(file->build_id);
    g_free(file);
}
