#include "lib/elf/search_paths.h"

#include <string.h>

#include "lib/elf/elf_file.h"

#define add_path(places, ...) g_ptr_array_add(places, g_build_filename(__VA_ARGS__, NULL))

static GPtrArray *create_list(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

GPtrArray *module_places(const struct file_search *search, const char *path)
{
    GPtrArray *places = create_list();
    if (path[0] != '/')
        return places;
    for (const char *const *root = search->sysroots; root && *root; root++)
        add_path(places, *root, path);
    add_path(places, path);
    return places;
}

static GPtrArray *debug_directories(const struct file_search *search)
{
    GPtrArray *directories = create_list();
    for (const char *const *given = search->debug_directories; given && *given; given++)
        add_path(directories, *given);
    g_ptr_array_extend_and_steal(directories, module_places(search, DEBUG_DIRECTORY));
    return directories;
}

/* The second layout is that of debuginfod's cache. */
static void add_by_build_id(GPtrArray *places, const GPtrArray *directories, const char *build_id)
{
    g_autofree char *name = debug_file_name(build_id);
    for (unsigned index = 0; name && index < directories->len; index++) {
        add_path(places, directories->pdata[index], name);
        add_path(places, directories->pdata[index], build_id, "debuginfo");
    }
}

static void add_by_name(GPtrArray *places, const struct file_search *search, const char *path,
                        const char *name)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GPtrArray) homes = module_places(search, folder);
    for (unsigned index = 0; index < homes->len; index++) {
        add_path(places, homes->pdata[index], name);
        add_path(places, homes->pdata[index], ".debug", name);
    }
    g_autoptr(GPtrArray) directories = debug_directories(search);
    for (unsigned index = 0; index < directories->len; index++) {
        add_path(places, directories->pdata[index], folder, name);
        add_path(places, directories->pdata[index], name);
    }
}

GPtrArray *debug_file_places(const struct file_search *search, const char *path,
                             const char *build_id, const char *link_name)
{
    GPtrArray *places = create_list();
    g_autoptr(GPtrArray) directories = debug_directories(search);
    add_by_build_id(places, directories, build_id);
    if (link_name)
        add_by_name(places, search, path, link_name);
    return places;
}

GPtrArray *copy_places(const struct file_search *search, const char *path)
{
    GPtrArray *places = create_list();
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *debug_name = g_strconcat(name, ".debug", NULL);
    add_by_name(places, search, path, name);
    add_by_name(places, search, path, debug_name);
    return places;
}

GPtrArray *supplement_places(const struct file_search *search, const char *owner_path,
                             const char *link_path, const char *identity)
{
    GPtrArray *places = module_places(search, link_path);
    g_autofree char *folder = g_path_get_dirname(owner_path);
    g_autofree char *name = g_path_get_basename(link_path);
    if (link_path[0] != '/')
        add_path(places, folder, link_path);
    add_path(places, folder, name);
    g_autoptr(GPtrArray) directories = debug_directories(search);
    add_by_build_id(places, directories, identity);
    const char *tail = strstr(link_path, ".dwz/") ?: name;
    for (unsigned index = 0; index < directories->len; index++)
        add_path(places, directories->pdata[index], tail);
    return places;
}
