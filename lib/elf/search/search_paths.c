#include "lib/elf/search/search_paths.h"

#include <string.h>

#include "lib/elf/elf_file.h"

#define add_path(paths, ...) g_ptr_array_add(paths, g_build_filename(__VA_ARGS__, NULL))

static GPtrArray *create_list(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

GPtrArray *search_paths_of_module(const struct file_search *search, const char *path)
{
    GPtrArray *paths = create_list();
    if (path[0] != '/')
        return paths;
    for (const char *const *root = search->sysroots; root && *root; root++)
        add_path(paths, *root, path);
    add_path(paths, path);
    return paths;
}

static GPtrArray *debug_directories(const struct file_search *search)
{
    GPtrArray *directories = create_list();
    for (const char *const *given = search->debug_directories; given && *given; given++)
        add_path(directories, *given);
    g_ptr_array_extend_and_steal(directories, search_paths_of_module(search, DEBUG_DIRECTORY));
    return directories;
}

/* The second layout is that of debuginfod's cache. */
static void add_by_build_id(GPtrArray *paths, const GPtrArray *directories, const char *build_id)
{
    g_autofree char *name = debug_file_name(build_id);
    for (unsigned index = 0; name && index < directories->len; index++) {
        add_path(paths, directories->pdata[index], name);
        add_path(paths, directories->pdata[index], build_id, "debuginfo");
    }
}

static void add_by_name(GPtrArray *paths, const struct file_search *search, const char *path,
                        const char *name)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GPtrArray) folders = search_paths_of_module(search, folder);
    for (unsigned index = 0; index < folders->len; index++) {
        add_path(paths, folders->pdata[index], name);
        add_path(paths, folders->pdata[index], ".debug", name);
    }
    g_autoptr(GPtrArray) directories = debug_directories(search);
    for (unsigned index = 0; index < directories->len; index++) {
        add_path(paths, directories->pdata[index], folder, name);
        add_path(paths, directories->pdata[index], name);
    }
}

GPtrArray *search_paths_of_debug_file(const struct file_search *search, const char *path,
                                      const char *build_id, const char *link_name)
{
    GPtrArray *paths = create_list();
    g_autoptr(GPtrArray) directories = debug_directories(search);
    add_by_build_id(paths, directories, build_id);
    if (link_name)
        add_by_name(paths, search, path, link_name);
    return paths;
}

GPtrArray *search_paths_of_copy(const struct file_search *search, const char *path)
{
    GPtrArray *paths = create_list();
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *debug_name = g_strconcat(name, ".debug", NULL);
    add_by_name(paths, search, path, name);
    add_by_name(paths, search, path, debug_name);
    return paths;
}

/* A sysroot may be from before /lib was merged into /usr, or be a cross compiler's. */
static void add_in_sysroots(GPtrArray *paths, const struct file_search *search, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    for (const char *const *root = search->sysroots; root && *root; root++) {
        if (g_str_has_prefix(path, "/usr/"))
            add_path(paths, *root, path + strlen("/usr"));
        else
            add_path(paths, *root, "usr", path);
        add_path(paths, *root, "lib", name);
        add_path(paths, *root, name);
    }
}

/* Fedora links a binary under the name of its debug file, less the suffix. */
GPtrArray *search_paths_of_binary(const struct file_search *search, const char *path,
                                  const char *build_id)
{
    GPtrArray *paths = search_paths_of_copy(search, path);
    add_in_sysroots(paths, search, path);
    g_autofree char *debug_name = debug_file_name(build_id);
    if (!debug_name)
        return paths;
    g_autofree char *name = g_strndup(debug_name, strlen(debug_name) - strlen(".debug"));
    g_autoptr(GPtrArray) directories = debug_directories(search);
    g_ptr_array_extend_and_steal(directories, search_paths_of_module(search, "/usr/lib"));
    for (unsigned index = 0; index < directories->len; index++) {
        add_path(paths, directories->pdata[index], name);
        add_path(paths, directories->pdata[index], build_id, "executable");
    }
    return paths;
}

GPtrArray *search_paths_of_supplement(const struct file_search *search, const char *owner_path,
                                      const char *link_path, const char *identity)
{
    GPtrArray *paths = search_paths_of_module(search, link_path);
    g_autofree char *folder = g_path_get_dirname(owner_path);
    g_autofree char *name = g_path_get_basename(link_path);
    if (link_path[0] != '/')
        add_path(paths, folder, link_path);
    add_path(paths, folder, name);
    g_autoptr(GPtrArray) directories = debug_directories(search);
    add_by_build_id(paths, directories, identity);
    const char *tail = strstr(link_path, ".dwz/") ?: name;
    for (unsigned index = 0; index < directories->len; index++)
        add_path(paths, directories->pdata[index], tail);
    return paths;
}
