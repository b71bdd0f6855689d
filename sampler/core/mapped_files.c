#include "sampler/core/mapped_files.h"

#include "lib/elf/segments.h"
#include "sampler/target/modules/code_entry.h"
#include "sampler/target/modules/loaded_segments.h"

enum {
    MAX_BUILD_ID_BYTES = 256
};

static const struct file_mapping *mapping_at(const struct mapped_files *files, unsigned index)
{
    return &g_array_index(files->mappings, struct file_mapping, index);
}

static size_t read_held(void *core, uint64_t address, void *buffer, size_t bytes)
{
    return core_file_read(core, address, buffer, bytes);
}

static void add_if_code(struct mapped_file *file, GElf_Phdr segment, uint64_t bias)
{
    segment.p_vaddr += bias;
    if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
        file->code->len < MAX_LOADED_SEGMENTS)
        g_array_append_val(file->code, segment);
}

static void read_first_page(struct mapped_file *file, const struct core_file *core)
{
    struct dead_process held = {(void *)core, .read = read_held};
    struct memory memory = {.dead = &held};
    struct loaded_segments segments;
    if (!loaded_segments_read(&segments, memory, file->header_address) || segments.count == 0)
        return;
    struct memory_range note = loaded_segments_build_id(&segments);
    uint8_t id[MAX_BUILD_ID_BYTES];
    bool has_id =
        note.length <= sizeof id && memory_read_exactly(memory, note.address, id, note.length);
    file->build_id = build_id_text(id, has_id ? note.length : 0);
    for (unsigned index = 0; index < segments.count; index++)
        add_if_code(file, segments.headers[index], segments.bias);
}

static struct mapped_file *add_file(struct mapped_files *files, unsigned index)
{
    const struct file_mapping *mapping = mapping_at(files, index);
    bool is_deleted = g_str_has_suffix(mapping->path, DELETED_SUFFIX);
    struct mapped_file file = {
        .path = g_strndup(mapping->path,
                          strlen(mapping->path) - (is_deleted ? strlen(DELETED_SUFFIX) : 0)),
        .is_deleted = is_deleted,
        .number = files->files->len + 1,
        .first_mapping = index,
        .header_address = mapping->start,
        .code = g_array_new(false, false, sizeof(GElf_Phdr)),
    };
    read_first_page(&file, files->core);
    g_ptr_array_add(files->files, g_memdup2(&file, sizeof file));
    return files->files->pdata[files->files->len - 1];
}

static void destroy_file(void *pointer)
{
    struct mapped_file *file = pointer;
    g_free(file->path);
    g_free(file->build_id);
    g_array_unref(file->code);
    g_free(file->found_path);
    elf_file_close(file->binary);
    g_free(file);
}

/* In a small file from lld or mold, several segments begin in the first page. */
static bool begins_file(const struct mapped_files *files, unsigned index,
                        const struct mapped_file *latest)
{
    return mapping_at(files, index)->file_offset == 0 &&
           (!latest || latest->last_mapping != index - 1 ||
            mapping_at(files, index - 1)->file_offset != 0);
}

void mapped_files_init(struct mapped_files *files, const struct core_file *core,
                       const struct core_notes *notes)
{
    unsigned count = notes->mappings->len;
    *files = (struct mapped_files){core, notes->mappings, g_new0(struct mapped_file *, count),
                                   g_ptr_array_new_with_free_func(destroy_file)};
    g_autoptr(GTree) latest = g_tree_new((GCompareFunc)strcmp);
    for (unsigned index = 0; index < count; index++) {
        const char *path = mapping_at(files, index)->path;
        struct mapped_file *file = g_tree_lookup(latest, path);
        if (begins_file(files, index, file))
            g_tree_insert(latest, (void *)path, file = add_file(files, index));
        if (file)
            file->last_mapping = index;
        files->owners[index] = file;
    }
    /* V8 maps part of its program's code a second time, which may be below the first. */
    for (unsigned index = 0; index < count; index++)
        files->owners[index] =
            files->owners[index] ?: g_tree_lookup(latest, mapping_at(files, index)->path);
}

void mapped_files_deinit(struct mapped_files *files)
{
    g_free(files->owners);
    g_clear_pointer(&files->files, g_ptr_array_unref);
}

unsigned mapped_files_next(const struct mapped_files *files, uint64_t address)
{
    unsigned low = 0, high = files->mappings->len;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (mapping_at(files, middle)->end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct mapped_file *mapped_files_at(const struct mapped_files *files, uint64_t address)
{
    unsigned index = mapped_files_next(files, address);
    return index < files->mappings->len && mapping_at(files, index)->start <= address
               ? files->owners[index]
               : NULL;
}

/* gcore writes no segment for a mapping whose contents it leaves out. */
bool mapped_files_is_executable(const struct mapped_files *files, unsigned index)
{
    const struct file_mapping *mapping = mapping_at(files, index);
    const GElf_Phdr *load = core_file_find_load(files->core, mapping->start);
    if (load)
        return load->p_flags & PF_X;
    const struct mapped_file *file = files->owners[index];
    for (unsigned number = 0; file && number < file->code->len; number++) {
        const GElf_Phdr *code = &g_array_index(file->code, GElf_Phdr, number);
        bool is_in_place =
            code->p_vaddr < mapping->end && mapping->start < code->p_vaddr + code->p_filesz;
        bool is_second_mapping =
            index < file->first_mapping || mapping->start > code->p_vaddr + INT32_MAX;
        if (is_second_mapping ? mapping->file_offset - code->p_offset < code->p_filesz
                              : is_in_place)
            return true;
    }
    return false;
}

void mapped_file_set_binary(struct mapped_file *file, struct elf_file *binary, const char *path)
{
    file->binary = binary;
    file->found_path = g_strdup(path);
    GElf_Phdr first, segment;
    if (file->code->len > 0 || !segments_find(binary, PT_LOAD, &first))
        return;
    for (int index = 0; gelf_getphdr(binary->elf, index, &segment); index++)
        add_if_code(file, segment, file->header_address - (first.p_vaddr - first.p_offset));
}
