#include "sampler/core/core.h"

#include "lib/base/figure.h"
#include "sampler/core/binary_search.h"
#include "sampler/core/core_memory.h"
#include "sampler/core/own_ids.h"
#include "sampler/target/procfs/program.h"

/* Where the input has failed, what the parser has made of that is beside the point. */
static bool parse(struct core *core, const char *path, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    bool is_parsed = core_file_open(&core->file, path, &refusal) &&
                     core_notes_read(&core->notes, &core->file, &refusal);
    struct core_input *input = core->file.input;
    core->held_bytes = is_parsed ? core_input_measure(input, core->file.bytes) : 0;
    if (input && !core_input_check(input, error))
        return false;
    if (!is_parsed && input && core_input_damage(input))
        return fail(error, "zstd cannot unpack it: %s", core_input_damage(input));
    return is_parsed || fail(error, "%s", refusal->message);
}

static void warn_of_gaps(const struct core *core, const char *title, GPtrArray *warnings)
{
    const char *damage = core_input_damage(core->file.input);
    if (damage)
        g_ptr_array_add(warnings,
                        g_strdup_printf("%s is damaged, so its stacks may be wrong; zstd says: %s",
                                        title, damage));
    else if (core->held_bytes < core->file.bytes)
        g_ptr_array_add(warnings,
                        g_strdup_printf("%s is cut short at %s of %s bytes, as by ulimit -c or a "
                                        "full disk; going on with what it holds",
                                        title, figure_count(core->held_bytes).text,
                                        figure_count(core->file.bytes).text));
    if (core->notes.mappings->len == 0)
        g_ptr_array_add(warnings, g_strdup_printf("%s does not list the files that were mapped, so "
                                                  "its stacks are cut and have no names",
                                                  title));
}

/* The kernel's vector names the dynamic loader, if that was run with the program as an argument. */
static const struct mapped_file *find_program(const struct core *core)
{
    const struct mapped_file *executed = mapped_files_at(
        &core->files,
        core_notes_auxiliary(&core->notes, core->file.architecture->word_bytes, AT_PHDR));
    const GPtrArray *files = core->files.files;
    for (unsigned index = 0; executed && is_loader(executed->path) && index < files->len; index++) {
        const struct mapped_file *file = files->pdata[index];
        if (file->code->len > 0 && !is_library(file->path))
            return file;
    }
    return executed;
}

static bool load(struct core *core, const char *path, const struct file_search *search,
                 GPtrArray *warnings, GError **error)
{
    const char *title = g_str_equal(path, "-") ? "standard input" : path;
    if (!parse(core, path, error)) {
        g_prefix_error(error, "cannot read %s: ", title);
        return false;
    }
    warn_of_gaps(core, title, warnings);
    mapped_files_init(&core->files, &core->file, &core->notes);
    core->program = find_program(core);
    if (!binary_search_run(&core->files, core->program, search, warnings, error))
        return false;
    core_memory_init(&core->process, &core->files, &core->notes);
    own_ids_find(&core->notes, &core->process);
    core_arguments_read(&core->arguments, core_memory(core), &core->file, &core->notes);
    return true;
}

struct core *core_open(const char *path, const struct file_search *search, GPtrArray *warnings,
                       GError **error)
{
    struct core *core = g_new0(struct core, 1);
    if (!load(core, path, search, warnings, error))
        g_clear_pointer(&core, core_close);
    return core;
}

void core_close(struct core *core)
{
    core_arguments_deinit(&core->arguments);
    core_memory_deinit(&core->process);
    mapped_files_deinit(&core->files);
    core_notes_deinit(&core->notes);
    core_file_deinit(&core->file);
    g_free(core);
}
