#include "sampler/core/core_file.h"

#include "lib/arch/architectures.h"
#include "lib/base/compare.h"

enum {
    MAX_NOTE_SEGMENTS = 64
};

static const struct {
    const char *magic, *title, *command;
} compressions[] = {
    {"\x04\x22\x4d\x18", "lz4", "lz4cat"},
    {"\xfd\x37\x7a\x58", "xz", "xzcat"},
    {"\x1f\x8b", "gzip", "zcat"},
    {"BZh", "bzip2", "bzcat"},
};

/* Both classes of ELF, as far as their fields are needed. */
struct header {
    bool wide;
    uint64_t segments_offset, sections_offset;
    uint32_t segment_bytes, segment_count;
};

union raw_header {
    Elf32_Ehdr narrow;
    Elf64_Ehdr wide;
};

static bool read_exactly(const struct core_file *file, uint64_t offset, void *buffer, size_t bytes)
{
    return core_input_read(file->input, offset, buffer, bytes) == bytes;
}

static bool check_magic(const union raw_header *raw, size_t bytes, GError **error)
{
    if (bytes == 0)
        return fail(error, "it is empty");
    for (size_t row = 0; row < G_N_ELEMENTS(compressions); row++)
        if (memcmp(raw, compressions[row].magic, strlen(compressions[row].magic)) == 0)
            return fail(error, "it is compressed with %s; try: %s FILE | stopframe dump --core -",
                        compressions[row].title, compressions[row].command);
    if (memcmp(raw, ELFMAG, SELFMAG) != 0)
        return fail(error, "it is not a core file");
    return bytes == sizeof *raw || fail(error, "it is cut short within its header");
}

static bool read_header(struct core_file *file, struct header *header, GError **error)
{
    union raw_header raw = {.wide = {.e_type = ET_NONE}};
    if (!check_magic(&raw, core_input_read(file->input, 0, &raw, sizeof raw), error))
        return false;
    unsigned class = raw.wide.e_ident[EI_CLASS];
    if (raw.wide.e_ident[EI_DATA] != ELFDATA2LSB)
        return fail(error, "it is not from a little-endian machine");
    if (raw.wide.e_type != ET_CORE)
        return fail(error, "it is a program or another ELF file, and not a core file");
    if (class == ELFCLASS32 || class == ELFCLASS64)
        file->architecture = architecture_for_elf(raw.wide.e_machine, class);
    if (!file->architecture)
        return fail(error, "it is of %s, and only x86-64, i386 and AArch64 are supported",
                    raw.wide.e_machine == EM_ARM ? "a 32-bit ARM program" : "another architecture");
    *header = class == ELFCLASS64 ? (struct header){true, raw.wide.e_phoff, raw.wide.e_shoff,
                                                    raw.wide.e_phentsize, raw.wide.e_phnum}
                                  : (struct header){false, raw.narrow.e_phoff, raw.narrow.e_shoff,
                                                    raw.narrow.e_phentsize, raw.narrow.e_phnum};
    return header->segment_bytes == (header->wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)) ||
           fail(error, "it is damaged: its program headers have the wrong size");
}

static bool read_segment(const struct core_file *file, const struct header *header, uint32_t index,
                         GElf_Phdr *segment)
{
    uint64_t offset = header->segments_offset + (uint64_t)index * header->segment_bytes;
    if (header->wide)
        return read_exactly(file, offset, segment, sizeof *segment);
    Elf32_Phdr narrow = {0};
    bool is_read = read_exactly(file, offset, &narrow, sizeof narrow);
    *segment = (GElf_Phdr){narrow.p_type,  narrow.p_flags,  narrow.p_offset, narrow.p_vaddr,
                           narrow.p_paddr, narrow.p_filesz, narrow.p_memsz,  narrow.p_align};
    return is_read;
}

/* A count of PN_XNUM or more is in a section header, at the file's very end. If that is cut off,
 * the count follows from the notes, which the kernel puts just after the program headers. */
static bool read_large_count(const struct core_file *file, struct header *header)
{
    size_t field = header->wide ? offsetof(Elf64_Shdr, sh_info) : offsetof(Elf32_Shdr, sh_info);
    if (header->sections_offset && read_exactly(file, header->sections_offset + field,
                                                &header->segment_count, sizeof(Elf32_Word)))
        return true;
    GElf_Phdr first;
    if (!read_segment(file, header, 0, &first) || first.p_type != PT_NOTE)
        return false;
    header->segment_count =
        MIN((first.p_offset - header->segments_offset) / header->segment_bytes, UINT32_MAX);
    return true;
}

static bool add_segment(struct core_file *file, const GElf_Phdr *segment, GError **error)
{
    if (segment->p_type == PT_NULL)
        return true;
    if (segment->p_offset > INT64_MAX || segment->p_filesz > INT64_MAX - segment->p_offset ||
        (segment->p_type == PT_LOAD && (segment->p_filesz > segment->p_memsz ||
                                        segment->p_memsz > UINT64_MAX - segment->p_vaddr)))
        return fail(error, "it is damaged: a segment has an impossible size");
    if (segment->p_filesz)
        file->bytes = MAX(file->bytes, segment->p_offset + segment->p_filesz);
    if (segment->p_type == PT_LOAD && segment->p_memsz)
        g_array_append_vals(file->loads, segment, 1);
    if (segment->p_type == PT_NOTE)
        g_array_append_vals(file->notes, segment, 1);
    return file->notes->len <= MAX_NOTE_SEGMENTS ||
           fail(error, "it has more than %d segments of notes", MAX_NOTE_SEGMENTS);
}

static bool read_segments(struct core_file *file, struct header *header, GError **error)
{
    if (header->segment_count == PN_XNUM && !read_large_count(file, header))
        return fail(error, "it is cut short before the count of its segments");
    if (header->segment_count > CORE_MAX_MAPPINGS)
        return fail(error, "it has more than %d segments", CORE_MAX_MAPPINGS);
    for (uint32_t index = 0; index < header->segment_count; index++) {
        GElf_Phdr segment;
        if (!read_segment(file, header, index, &segment))
            return fail(error, "it is cut short within its program headers");
        if (!add_segment(file, &segment, error))
            return false;
    }
    return true;
}

static int compare_addresses(const void *left, const void *right)
{
    return COMPARE(((const GElf_Phdr *)left)->p_vaddr, ((const GElf_Phdr *)right)->p_vaddr);
}

/* Since Linux 6.12 the kernel may write them in the order of their sizes. */
static bool sort_loads(struct core_file *file, GError **error)
{
    g_array_sort(file->loads, compare_addresses);
    uint64_t end = 0, unclaimed_bytes = file->bytes;
    for (unsigned index = 0; index < file->loads->len; index++) {
        const GElf_Phdr *load = &g_array_index(file->loads, GElf_Phdr, index);
        if (load->p_vaddr < end || load->p_filesz > unclaimed_bytes)
            return fail(error, "it is damaged: its segments overlap");
        end = load->p_vaddr + load->p_memsz;
        unclaimed_bytes -= load->p_filesz;
    }
    return true;
}

bool core_file_open(struct core_file *file, const char *path, GError **error)
{
    *file = (struct core_file){
        .input = core_input_open(path, error),
        .loads = g_array_new(false, false, sizeof(GElf_Phdr)),
        .notes = g_array_new(false, false, sizeof(GElf_Phdr)),
    };
    struct header header;
    return file->input && read_header(file, &header, error) &&
           read_segments(file, &header, error) && sort_loads(file, error);
}

void core_file_deinit(struct core_file *file)
{
    core_input_close(file->input);
    g_array_unref(file->loads);
    g_array_unref(file->notes);
}

const GElf_Phdr *core_file_next_load(const struct core_file *file, uint64_t address)
{
    const GElf_Phdr *loads = (const void *)file->loads->data;
    unsigned low = 0, high = file->loads->len;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (loads[middle].p_vaddr + loads[middle].p_memsz <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < file->loads->len ? &loads[low] : NULL;
}

const GElf_Phdr *core_file_find_load(const struct core_file *file, uint64_t address)
{
    const GElf_Phdr *load = core_file_next_load(file, address);
    return load && load->p_vaddr <= address ? load : NULL;
}

size_t core_file_read(const struct core_file *file, uint64_t address, void *buffer, size_t bytes)
{
    const GElf_Phdr *load = core_file_find_load(file, address);
    uint64_t start = load ? address - load->p_vaddr : 0;
    return load && start < load->p_filesz
               ? core_input_read(file->input, load->p_offset + start, buffer,
                                 MIN(bytes, load->p_filesz - start))
               : 0;
}
