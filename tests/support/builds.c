#include "tests/support/builds.h"

#include "tests/support/binaries.h"

static char *builds_folder;

int builds_enter(void **state G_GNUC_UNUSED)
{
    g_setenv("ROOT", SOURCE_DIRECTORY, true);
    g_setenv("S", SOURCE_DIRECTORY "/tests/stacks", true);
    builds_folder =
        g_strdup(g_getenv("PREBUILT")) ?: g_dir_make_tmp("stopframe-builds-XXXXXX", NULL);
    return builds_folder ? 0 : -1;
}

int builds_leave(void **state G_GNUC_UNUSED)
{
    char *command[] = {"rm", "-rf", builds_folder, NULL};
    bool is_done = g_getenv("PREBUILT") || g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH,
                                                        NULL, NULL, NULL, NULL, NULL, NULL);
    g_free(builds_folder);
    return is_done ? 0 : -1;
}

bool is_prebuilding(void)
{
    return g_getenv("PREBUILD_WITH") != NULL;
}

static void require_cross_tools(const char *needs, const char *architecture)
{
    if (architecture && !g_str_equal(architecture, "aarch64"))
        skip_because("it is not for AArch64");
    if (*shell(scratch_printf("for p in %s; do test -e \"$PREBUILD_WITH/$p\" || echo $p; done",
                              needs)))
        skip_because("it cannot be built beforehand");
}

void build_once(const char *command, const char *needs, const char *architecture)
{
    const char *name = scratch_keep(g_compute_checksum_for_string(G_CHECKSUM_SHA1, command, -1));
    const char *folder = scratch_printf("%s/%s", builds_folder, name);
    bool is_built = g_file_test(folder, G_FILE_TEST_IS_DIR);
    if (is_prebuilding())
        require_cross_tools(needs, architecture);
    else if (architecture)
        require_architecture(architecture);
    if (!is_prebuilding() && !(is_built && g_getenv("PREBUILT")))
        require_programs(needs);
    if (!is_built) {
        const char *script = "mkdir -p \"$0.new\"; PATH=${PREBUILD_WITH:+$PREBUILD_WITH:}$PATH;"
                             "(cd \"$0.new\"; sh -c \"$1\"); mv \"$0.new\" \"$0\"";
        run("sh", "-ec", script, folder, command);
    }
    run("cp", "-R", scratch_printf("%s/.", folder), ".");
}
