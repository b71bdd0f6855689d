#include "sampler/core/core_memory.h"

#include "lib/base/compare.h"

enum {
    MAX_VDSO_BYTES = 1 << 20
};

/* The core has whatever the process had changed, unless it is cut short or its filter has left that
 * out. A read-only page may have been relocated first, but never that of the ELF header. */
static bool is_as_in_file(const struct mapped_files *files, const struct file_mapping *mapping,
                          uint64_t address)
{
    const GElf_Phdr *load = core_file_find_load(files->core, address);
    return !load || (!(load->p_flags & PF_W) &&
                     (address - load->p_vaddr >= load->p_filesz || mapping->file_offset == 0));
}

static size_t read_binary(const struct mapped_files *files, uint64_t address, void *buffer,
                          size_t bytes)
{
    const struct mapped_file *file = mapped_files_at(files, address);
    if (!file || !file->binary || elf_file_has_changed(file->binary))
        return 0;
    const struct file_mapping *mapping =
        &g_array_index(files->mappings, struct file_mapping, mapped_files_next(files, address));
    struct memory_range whole = {0};
    whole.bytes = (const uint8_t *)elf_rawfile(file->binary->elf, &whole.length);
    struct memory_range part =
        memory_range_from(whole, address - mapping->start + mapping->file_offset);
    bytes = MIN(bytes, MIN(part.length, mapping->end - address));
    if (bytes == 0 || !is_as_in_file(files, mapping, address))
        return 0;
    memcpy(buffer, part.bytes, bytes);
    return bytes;
}

static size_t read_memory(void *context, uint64_t address, void *buffer, size_t bytes)
{
    const struct mapped_files *files = context;
    size_t done = 0;
    for (size_t got = 1; got && done < bytes; done += got) {
        void *rest = (char *)buffer + done;
        got = core_file_read(files->core, address + done, rest, bytes - done)
                  ?: read_binary(files, address + done, rest, bytes - done);
    }
    return done;
}

static struct elf_file *open_module(void *files, uint64_t header_address)
{
    const struct mapped_file *file = mapped_files_at(files, header_address);
    struct elf_file *again = file && file->binary ? elf_file_open(file->found_path) : NULL;
    if (again && (again->inode != file->binary->inode ||
                  again->modified_unix_ns != file->binary->modified_unix_ns))
        g_clear_pointer(&again, elf_file_close);
    return again;
}

static int compare_entries(const void *left, const void *right)
{
    return COMPARE(((const struct maps_entry *)left)->start,
                   ((const struct maps_entry *)right)->start);
}

/* A core has no inodes, so the number of the file stands in. */
static void list_files(const struct mapped_files *files, GArray *entries)
{
    for (unsigned index = 0; index < files->mappings->len; index++) {
        const struct file_mapping *mapping =
            &g_array_index(files->mappings, struct file_mapping, index);
        const struct mapped_file *file = files->owners[index];
        struct maps_entry entry = {mapping->start,
                                   mapping->end,
                                   mapping->file_offset,
                                   .inode = file ? file->number : CORE_MAX_MAPPINGS + 1 + index,
                                   .executable = mapped_files_is_executable(files, index),
                                   .path = mapping->path};
        g_array_append_val(entries, entry);
    }
}

static void list_anonymous(const struct mapped_files *files, uint64_t vdso, GArray *entries)
{
    const GArray *loads = files->core->loads;
    for (unsigned index = 0; index < loads->len; index++) {
        const GElf_Phdr *load = &g_array_index(loads, GElf_Phdr, index);
        bool is_vdso = load->p_vaddr == vdso && load->p_memsz <= MAX_VDSO_BYTES;
        struct maps_entry entry = {load->p_vaddr, load->p_vaddr + load->p_memsz,
                                   .executable = load->p_flags & PF_X,
                                   .path = is_vdso ? "[vdso]" : ""};
        unsigned next = mapped_files_next(files, entry.start);
        if (next == files->mappings->len ||
            g_array_index(files->mappings, struct file_mapping, next).start >= entry.end)
            g_array_append_val(entries, entry);
    }
}

/* No file may pass for the vDSO, which is copied whole. */
static void append_entry(GString *maps, const struct maps_entry *entry)
{
    g_string_append_printf(maps, "%" PRIx64 "-%" PRIx64 " r-%cp %" PRIx64 " 0:0 %" PRIu64 " %s",
                           entry->start, entry->end, entry->executable ? 'x' : '-',
                           entry->file_offset, entry->inode,
                           entry->inode && *entry->path != '/' ? "/" : "");
    for (const char *at = entry->path; *at && at - entry->path < PATH_MAX; at++)
        if (*at == '\n')
            g_string_append(maps, "\\012");
        else
            g_string_append_c(maps, *at);
    g_string_append_c(maps, '\n');
}

static char *write_maps(const struct mapped_files *files, const struct core_notes *notes)
{
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct maps_entry));
    list_files(files, entries);
    list_anonymous(
        files, core_notes_auxiliary(notes, files->core->architecture->word_bytes, AT_SYSINFO_EHDR),
        entries);
    g_array_sort(entries, compare_entries);
    GString *maps = g_string_new(NULL);
    for (unsigned index = 0; index < entries->len; index++)
        append_entry(maps, &g_array_index(entries, struct maps_entry, index));
    return g_string_free(maps, false);
}

void core_memory_init(struct dead_process *process, const struct mapped_files *files,
                      const struct core_notes *notes)
{
    *process = (struct dead_process){(void *)files, read_memory, open_module,
                                     write_maps(files, notes), g_hash_table_new(NULL, NULL)};
}

void core_memory_deinit(struct dead_process *process)
{
    g_free((void *)process->maps);
    g_clear_pointer(&process->threads, g_hash_table_unref);
}
