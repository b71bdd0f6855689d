#include "sampler/target/modules/code_origins.h"

#include <unistd.h>

#include "sampler/target/memory.h"
#include "sampler/target/modules/loaded_segments.h"

enum {
    MAX_PROBES = 512,
    MAX_LINES_TO_MEMBER = 8, /* from a module's code back to its header */
    MAX_LINES_TO_COPY = 2,
    MAX_LINES_TO_FILE = 4, /* from a copy's header to a part that is still the file's */
};

static const struct maps_entry *line_at(const struct origin_search *search, unsigned index)
{
    return &g_array_index(search->lines, struct maps_entry, index);
}

static bool is_same_file(const struct maps_entry *left, const struct maps_entry *right)
{
    return left->inode == right->inode && left->device == right->device;
}

static bool is_anonymous(const struct maps_entry *line)
{
    return !line->inode && (!*line->path || g_str_has_prefix(line->path, "[anon:"));
}

/* Reading an absent page of anonymous or shared memory would allocate it, or wait for a
 * userfaultfd. */
static bool probe(struct origin_search *search, const struct maps_entry *line,
                  struct loaded_segments *segments)
{
    char magic[SELFMAG];
    bool has_device = line->device >> 32 != 0;
    bool is_plain_file =
        line->inode && (has_device || !g_str_has_suffix(line->path, DELETED_SUFFIX));
    return search->probes++ < MAX_PROBES &&
           (is_plain_file ||
            (memory_read_resident(search->memory, line->start, magic, SELFMAG) == SELFMAG &&
             memcmp(magic, ELFMAG, SELFMAG) == 0)) &&
           loaded_segments_read(segments, search->memory, line->start);
}

/* A segment with these flags that the line overlaps, or NULL. */
static const GElf_Phdr *segment_under(const struct loaded_segments *segments,
                                      const struct maps_entry *line, unsigned flags)
{
    for (unsigned index = 0; index < segments->count; index++) {
        const GElf_Phdr *segment = &segments->headers[index];
        uint64_t start = segments->bias + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (segment->p_flags & flags) && start < line->end &&
            line->start < start + segment->p_filesz)
            return segment;
    }
    return NULL;
}

/* Where in the module's file the byte at this address comes from. */
static uint64_t offset_of(const struct loaded_segments *segments, const GElf_Phdr *segment,
                          uint64_t address)
{
    return address - segments->bias - segment->p_vaddr + segment->p_offset;
}

/* The line at which a loader began to map the file, as far as the offsets tell. Two segments may
 * share a page of the file. */
static unsigned start_of_run(const struct origin_search *search, unsigned index)
{
    for (unsigned steps = 0; index > 0 && steps < MAX_LINES_TO_MEMBER; steps++, index--) {
        const struct maps_entry *line = line_at(search, index), *before = line - 1;
        if (!is_same_file(line, before) ||
            before->file_offset + (before->end - before->start) > line->file_offset + getpagesize())
            break;
    }
    return index;
}

static bool find_member(struct origin_search *search, unsigned index, struct code_entry *code)
{
    const struct maps_entry *line = line_at(search, index);
    for (unsigned back = 0; back <= MIN(index, MAX_LINES_TO_MEMBER); back++) {
        const struct maps_entry *header = line - back;
        struct loaded_segments segments;
        if (!is_same_file(header, line) || header->file_offset > line->file_offset ||
            !probe(search, header, &segments))
            continue;
        const GElf_Phdr *segment = segment_under(&segments, line, PF_X);
        uint64_t offset = line->file_offset - header->file_offset;
        if (!segment || offset_of(&segments, segment, line->start) != offset)
            continue;
        code->header_address = header->start;
        code->module_offset = header->file_offset;
        code->maps.file_offset = offset;
        return true;
    }
    return false;
}

/* A line, from the header's on, that still maps a segment from the module's file. Or NULL. */
static const struct maps_entry *find_file(const struct origin_search *search, unsigned header,
                                          const struct loaded_segments *segments,
                                          const struct maps_entry *copy)
{
    for (unsigned index = header; index <= header + MAX_LINES_TO_FILE && index < search->lines->len;
         index++) {
        const struct maps_entry *line = line_at(search, index);
        const GElf_Phdr *segment = segment_under(segments, line, PF_R | PF_X);
        if (line->inode && !is_same_file(line, copy) && segment &&
            offset_of(segments, segment, line->start) == line->file_offset)
            return line;
    }
    return NULL;
}

static void assign_file(struct code_entry *code, const struct maps_entry *file)
{
    code->maps.device = file->device;
    code->maps.inode = file->inode;
    code->maps.path = file->path;
    code->file_start = file->start;
    code->file_end = file->end;
}

/* Memory from hugetlbfs or memfd_create has a file, but one that no path leads to. */
static bool may_be_copy(const struct maps_entry *line)
{
    return line->executable && (is_anonymous(line) || g_str_has_suffix(line->path, DELETED_SUFFIX));
}

/* Most copies fill a gap between two mappings of the file that is as long as their gap in the file,
 * which takes no header to see. */
static bool fills_gap(const struct origin_search *search, unsigned index, struct code_entry *code)
{
    const struct maps_entry *first = line_at(search, index - MIN(index, MAX_LINES_TO_MEMBER));
    const struct maps_entry *last =
        line_at(search, MIN(index + MAX_LINES_TO_MEMBER, search->lines->len - 1));
    const struct maps_entry *line = line_at(search, index), *below = line, *above = line;
    while (below > first && may_be_copy(below) && below[-1].end == below->start)
        below--;
    while (above < last && may_be_copy(above) && above[1].start == above->end)
        above++;
    uint64_t base = above->start - above->file_offset;
    if (!above->inode || !is_same_file(below, above) || is_same_file(line, above) ||
        below->start - below->file_offset != base)
        return false;
    code->maps.file_offset = line->start - base;
    code->header_address = 0;
    assign_file(code, above);
    return true;
}

/* A module that has no file is known only by its build ID. */
static bool adopt_copy(struct origin_search *search, unsigned header, struct code_entry *code)
{
    struct loaded_segments segments;
    struct maps_entry *copy = &code->maps;
    if (!probe(search, line_at(search, header), &segments))
        return false;
    const GElf_Phdr *segment = segment_under(&segments, copy, PF_X);
    const struct maps_entry *file = segment ? find_file(search, header, &segments, copy) : NULL;
    if (!segment || (!file && (copy->inode || !loaded_segments_build_id(&segments).length)))
        return false;
    uint64_t page_mask = getpagesize() - 1, start = segments.bias + segment->p_vaddr;
    uint64_t end = (start + segment->p_filesz + page_mask) & ~page_mask;
    if (end <= copy->start)
        return false;
    copy->start = MAX(copy->start, start & ~page_mask);
    copy->end = MIN(copy->end, end);
    copy->file_offset = offset_of(&segments, segment, copy->start);
    code->header_address = line_at(search, header)->start;
    if (file)
        assign_file(code, file);
    return true;
}

/* Any other copy lies just after its header, or begins with it. */
static bool find_copy(struct origin_search *search, unsigned index, struct code_entry *code)
{
    const struct maps_entry *line = line_at(search, index);
    if (!may_be_copy(line))
        return false;
    if (fills_gap(search, index, code))
        return true;
    for (unsigned back = 0; back <= MIN(index, MAX_LINES_TO_COPY); back++) {
        const struct maps_entry *header = line - back;
        if (back > 0 && header->end != header[1].start)
            return false;
        if ((header->inode ? header->file_offset == 0 : is_anonymous(header)) &&
            adopt_copy(search, index - back, code))
            return true;
    }
    return false;
}

bool find_code_origin(struct origin_search *search, unsigned index, struct code_entry *code)
{
    unsigned first = start_of_run(search, index);
    if (code->maps.inode && line_at(search, first)->file_offset != 0)
        return find_member(search, index, code) || find_copy(search, index, code);
    return (!code->maps.inode || first == index) && find_copy(search, index, code);
}
