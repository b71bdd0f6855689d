#include "symbolize/views/lines/annotation.h"

#include <string.h>

const struct source_file *open_source(const struct annotation *annotation, const char *path,
                                      uint32_t module, uint32_t last_line)
{
    struct document *document = annotation->request->document;
    const struct source_file *file = source_files_find(annotation->sources, path);
    g_autofree char *mismatch = source_files_mismatch(annotation->sources, file, module, last_line);
    if (file->problem)
        document_add_text(document, BLOCK_WARNING, "No source: %s%s.", file->problem,
                          file->missing ? "; name its folder with --source-dir" : "");
    else if (mismatch)
        document_add_text(document, BLOCK_WARNING, "%s.", mismatch);
    return file;
}

const char *why_no_binary(const struct view_request *request, uint32_t module_number)
{
    const struct profile_module *module = profile_module(request->profile, module_number);
    if (module_number == 0 || module->kind == MODULE_ANONYMOUS)
        return "this is not code from a file";
    if (module->kind == MODULE_SCRIPT)
        return "this code was interpreted, or compiled just in time";
    if (module->kind == MODULE_VDSO || module->kind == MODULE_KERNEL)
        return "this is the kernel's code, which no file holds";
    return document_printf(request->document, "%s %s; name a copy with --sysroot or --debug-dir",
                           module->path,
                           module->file_status == FILE_DIFFERS ? "is not the file that was recorded"
                                                               : "was not found");
}

const char *why_no_lines(const struct view_request *request, uint32_t module_number)
{
    const struct profile_module *module = profile_module(request->profile, module_number);
    if (module_number == 0 || module->kind != MODULE_FILE || module->file_status != FILE_FOUND)
        return why_no_binary(request, module_number);
    if (module->has_debug_info)
        return document_printf(request->document, "the debug info of %s does not cover this code",
                               module->name);
    return document_printf(request->document, "%s has no debug info; build it with -g%s%s",
                           module->name, module->wanted_debug_file ? ", or install " : "",
                           module->wanted_debug_file ?: "");
}

void widen_to_context(const struct view_request *request, bool *hot, size_t count, size_t context)
{
    g_autofree bool *centres = g_memdup2(hot, count);
    for (size_t centre = 0; centre < count; centre++) {
        size_t first = centre - MIN(centre, context), end = MIN(count, centre + context + 1);
        if (centres[centre] || request->pruning.limit == 0)
            memset(hot + first, true, end - first);
    }
    /* To say that one row is hidden would take as much room as the row. */
    for (size_t row = 0; row < count; row++)
        hot[row] |= (row == 0 || hot[row - 1]) && (row + 1 == count || hot[row + 1]);
}
