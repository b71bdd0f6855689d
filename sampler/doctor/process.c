/* The doctor's checks of one process: the permission to attach, and the state of its modules. */
#include "sampler/target/procfs/process.h"
#include "sampler/access/preflight.h"
#include "sampler/doctor/findings.h"
#include "sampler/doctor/module_health.h"
#include "sampler/doctor/packages.h"
#include "sampler/target/modules/address_space.h"

static void clear_module(void *element)
{
    struct module_health *module = element;
    g_free(module->path);
    g_free(module->debug_package);
}

/* A container's file, or one that has been upgraded since, is not what this system's dpkg knows. */
static bool is_installed_here(const struct module *module)
{
    struct elf_file *file = elf_file_open_at(module->path, module->file->offset);
    bool same = file && g_str_equal(file->build_id, module->file->build_id);
    elf_file_close(file);
    return same;
}

static void add_modules(struct process_health *health, const GArray *mappings,
                        const char *executable, GPtrArray *without_debug_info)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (unsigned index = 0; index < mappings->len; index++) {
        const struct mapping *mapping = &g_array_index(mappings, struct mapping, index);
        const struct module *module = mapping->module;
        bool from_kernel = module->kind == MODULE_VDSO || g_str_equal(module->path, "[vsyscall]") ||
                           g_str_equal(module->path, "[uprobes]");
        if (from_kernel || !g_hash_table_add(seen, mapping->module))
            continue;
        struct module_health assessed = module_health_assess(mapping);
        bool first = g_strcmp0(module->path, executable) == 0;
        g_array_insert_val(health->modules, first ? 0 : health->modules->len, assessed);
        if (assessed.readable && !assessed.debug_info && is_installed_here(module))
            g_ptr_array_add(without_debug_info, assessed.path);
    }
}

/* Adds to without_debug_info the paths of installed files that have no debug info. */
static void read_modules(struct process_health *health, GPtrArray *without_debug_info)
{
    pid_t tid = procfs_live_thread(health->pid);
    struct task_stat stat;
    if (!procfs_stat(tid, &stat))
        return;
    g_autofree char *executable = procfs_read_link(tid, "exe");
    struct module_cache *modules = module_cache_create();
    struct address_space *space = address_space_create(
        modules, health->pid, NULL, procfs_architecture(tid), stat.image.initial_sp);
    address_space_refresh(space);
    add_modules(health, space->mappings, executable, without_debug_info);
    address_space_destroy(space);
    module_cache_destroy(modules);
}

static void check_modules(struct process_health *health)
{
    g_autoptr(GPtrArray) without_debug_info = g_ptr_array_new();
    privileges_raise();
    read_modules(health, without_debug_info);
    privileges_lower();
    if (health->modules->len == 0)
        findings_add(health->findings, "modules", VERDICT_FATAL, "try again",
                     "none could be read: the process has just exited or started another program");
    g_autoptr(GHashTable) packages = packages_find_debug(without_debug_info);
    for (unsigned index = 0; index < health->modules->len; index++) {
        struct module_health *module = &g_array_index(health->modules, struct module_health, index);
        module->debug_package = g_strdup(g_hash_table_lookup(packages, module->path));
    }
}

struct process_health *doctor_check_process(pid_t pid)
{
    struct own_facts own = facts_about_self();
    struct refusal *refusal = preflight_attach_refusal(&own, &pid);
    struct process_health *health = g_new(struct process_health, 1);
    *health = (struct process_health){
        .pid = pid,
        .command = procfs_command_line(procfs_live_thread(pid)),
        .findings = findings_create(),
        .modules = g_array_new(false, false, sizeof(struct module_health)),
    };
    g_array_set_clear_func(health->modules, clear_module);
    if (findings_add_refusal(health->findings, "permission", refusal))
        return health;
    findings_add(health->findings, "permission", VERDICT_GOOD, NULL, "stopframe may attach");
    check_modules(health);
    return health;
}

void process_health_destroy(struct process_health *health)
{
    g_array_unref(health->modules);
    g_array_unref(health->findings);
    g_free(health->command);
    g_free(health);
}
