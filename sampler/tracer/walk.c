#include "sampler/tracer/walk.h"

#include <elf.h>
#include <libunwind-ptrace.h>

#include "sampler/procfs/process.h"

/* libunwind exports this for remote unwinders, but no header declares it. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
                                       unw_proc_info_t *, int, void *);

enum {
    MAX_VDSO_SEGMENTS = 16,
};

struct walk_space {
    unw_addr_space_t handle;
    unw_dyn_info_t vdso; /* libunwind-ptrace looks for tables in files only */
    bool lacked_table;
};

/* The accessors get libunwind-ptrace's own argument, which has no room for one of ours. */
static struct walk_space *walking;

static int find_procedure(unw_addr_space_t handle, unw_word_t pc, unw_proc_info_t *procedure,
                          int with_rules, void *thread)
{
    unw_dyn_info_t *vdso = &walking->vdso;
    int result =
        pc >= vdso->start_ip && pc < vdso->end_ip
            ? UNW_OBJ(dwarf_search_unwind_table)(handle, pc, vdso, procedure, with_rules, thread)
            : _UPT_find_proc_info(handle, pc, procedure, with_rules, thread);
    walking->lacked_table |= result < 0;
    return result;
}

static uint64_t find_vdso(pid_t tid)
{
    size_t bytes = 0;
    g_autofree Elf64_auxv_t *entries = (void *)procfs_read(tid, "auxv", &bytes);
    for (size_t index = 0; index < bytes / sizeof *entries; index++)
        if (entries[index].a_type == AT_SYSINFO_EHDR)
            return entries[index].a_un.a_val;
    return 0;
}

static unw_dyn_info_t describe_vdso(pid_t tid)
{
    uint64_t base = find_vdso(tid);
    unw_dyn_info_t table = {.format = UNW_INFO_FORMAT_REMOTE_TABLE, .start_ip = base};
    Elf64_Ehdr header = {0};
    Elf64_Phdr segments[MAX_VDSO_SEGMENTS] = {0};
    process_read_memory(tid, base, &header, sizeof header);
    process_read_memory(tid, base + header.e_phoff, segments, sizeof segments);
    for (unsigned index = 0; index < MIN(header.e_phnum, MAX_VDSO_SEGMENTS); index++) {
        const Elf64_Phdr *segment = &segments[index];
        const size_t index_header_bytes = 12;
        if (segment->p_type == PT_LOAD)
            table.end_ip = base + segment->p_offset + segment->p_filesz;
        if (segment->p_type == PT_GNU_EH_FRAME)
            table.u.rti = (unw_dyn_remote_table_info_t){
                .segbase = base + segment->p_offset,
                .table_data = base + segment->p_offset + index_header_bytes,
                .table_len = (segment->p_filesz - index_header_bytes) / sizeof(unw_word_t),
            };
    }
    return table;
}

struct walk_space *walk_space_create(pid_t tid)
{
    unw_accessors_t accessors = _UPT_accessors;
    accessors.find_proc_info = find_procedure;
    struct walk_space *space = g_new(struct walk_space, 1);
    *space = (struct walk_space){unw_create_addr_space(&accessors, 0), describe_vdso(tid), false};
    unw_set_caching_policy(space->handle, UNW_CACHE_GLOBAL);
    return space;
}

void walk_space_destroy(struct walk_space *space)
{
    unw_destroy_addr_space(space->handle);
    g_free(space);
}

struct walk_thread *walk_thread_create(pid_t tid)
{
    return _UPT_create(tid);
}

void walk_thread_destroy(struct walk_thread *thread)
{
    _UPT_destroy(thread);
}

unsigned walk_stack(struct walk_space *space, struct walk_thread *thread, uint64_t *pcs,
                    unsigned limit)
{
    walking = space;
    space->lacked_table = false;
    unw_cursor_t cursor;
    unsigned count = 0;
    bool more = unw_init_remote(&cursor, space->handle, thread) == 0;
    while (more && count < limit && unw_get_reg(&cursor, UNW_REG_IP, &pcs[count]) == 0) {
        count++;
        more = unw_step(&cursor) > 0 && !space->lacked_table;
    }
    return count;
}
