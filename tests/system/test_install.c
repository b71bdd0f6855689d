/* A new user's ways in: a clone, the package and the tarball. The tests share one clone of the last
 * commit, which an ordinary user builds once. Nothing is installed outside the scratch directory.
 */
#include <unistd.h>

#include "lib/base/version.h"
#include "tests/support/binaries.h"
#include "tests/support/users.h"

#define RELEASE "stopframe-" STOPFRAME_VERSION
#define MAKE "make -s -j$(nproc) CFLAGS=-O0 "
#define MAKE_IN_CLONE MAKE "-C 'my clone' "
#define DPKG "dpkg --root=\"$HOME/system\" --log=dpkg.log --force-not-root --path-include='*' "
/* A whole build on a slow machine takes longer than tests usually wait. */
#define BUILD_PATIENCE_S "500"

/* Runs a script that must succeed, as an ordinary user with a bare environment and a strict umask.
 * git, node and npm fail, unless the script takes ./absent out of PATH. Returns its output. */
static const char *as_user(const char *script)
{
    const char *home = scratch_keep(g_get_current_dir());
#define IN_SHELL                                                                                   \
    "env", "-i", scratch_printf("HOME=%s", home),                                                  \
        scratch_printf("PATH=%s/absent:/usr/sbin:/usr/bin:/sbin:/bin", home), "sh", "-ec",         \
        scratch_printf("umask 077; %s", script)
    return (getuid() == 0 ? run(AS(ALICE), IN_SHELL) : run(IN_SHELL))->output;
#undef IN_SHELL
}

static void clone_checkout(void)
{
    require_programs("git");
    const char *url = scratch_keep(g_filename_to_uri(SOURCE_DIRECTORY, NULL, NULL));
    struct child *probe = child_finish(start("git", "ls-remote", "--exit-code", url, "HEAD"));
    if (probe->status != 0)
        skip_because(scratch_printf("it needs a git checkout to clone\n%s", probe->errors));
    if (getuid() == 0)
        require_users();
    /* The user may be unable to reach the checkout itself. */
    run("git", "clone", "-q", "--depth=1", url, "my clone");
    shell("mkdir absent; for name in git node npm; do ln -s /bin/false absent/$name; done;"
          "cp \"$TARGETS/split\" .; chown -Rh --reference=. absent split 'my clone'");
}

static void require_built_clone(void)
{
    if (!g_file_test("my clone", G_FILE_TEST_EXISTS))
        clone_checkout();
    as_user(MAKE_IN_CLONE);
}

static void require_debian(void)
{
    require_programs("dpkg dpkg-deb dpkg-shlibdeps");
    if (!g_file_test("/etc/debian_version", G_FILE_TEST_EXISTS))
        skip_because("it needs a system of Debian's family");
}

static const char *files_under(const char *folder)
{
    return as_user(scratch_printf("find '%s' ! -type d -printf '%%m %%P\\n'", folder));
}

/* The clone is out of the way meanwhile, so the program can depend on nothing in it. */
static void expect_to_profile(const char *prefix)
{
    const char *report = as_user(scratch_printf(
        "chmod 0 'my clone'; trap 'chmod 755 \"$HOME/my clone\"' EXIT; PATH=\"$HOME/%s/bin\":$PATH;"
        "cd \"$(mktemp -d -p .)\"; test $(id -u) != 0;"
        "stopframe record --max-overhead 100 -F 500 -- ../split 500;"
        "stopframe report -o page.html; test -s page.html; stopframe report --format folded",
        prefix));
    assert_matches(report, "^_start;.*;main;sixty");
}

static void expect_installed(const char *root, const char *prefix)
{
    const char *folder = scratch_printf("%s%s", root, prefix);
    const char *files = files_under(folder);
    assert_contains(files, "755 bin/stopframe\n");
    assert_contains(files, "644 share/bash-completion/completions/stopframe\n");
    assert_contains(files, "644 share/doc/stopframe/examples/stopframe@.service\n");
    assert_matches(files, "^644 share/zsh/.*/_stopframe$");
    assert_string_equal(as_user(scratch_printf("find '%s' -type d ! -perm 755", folder)), "");
    as_user(scratch_printf("for page in 'my clone'/man/*; do "
                           "cmp \"$page\" '%s'/share/man/man${page##*.}/${page##*/}; done",
                           folder));
    expect_to_profile(folder);
}

static void expect_zsh_to_look_there(const char *root)
{
    require_programs("zsh");
    as_user(scratch_printf("zsh -fc 'found=(\"%s\"${^fpath}/_stopframe(N)); (($#found))'", root));
}

TEST(a_clone_installs_under_destdir_and_uninstalls)
{
    require_built_clone();
    as_user(MAKE_IN_CLONE "install DESTDIR=\"$HOME/stage area\"");
    expect_installed("stage area", "/usr/local");
    assert_string_equal(as_user("getcap -r 'stage area'"), "");
    expect_zsh_to_look_there("stage area");
    as_user("touch 'stage area/usr/local/bin/other';" MAKE_IN_CLONE
            "uninstall DESTDIR=\"$HOME/stage area\"");
    assert_string_equal(files_under("stage area"), "600 usr/local/bin/other\n");
}

TEST(a_prefix_may_hold_spaces_and_start_with_a_tilde)
{
    require_built_clone();
    as_user(MAKE_IN_CLONE "install PREFIX='~/my tools'");
    expect_installed("my tools", "");
    as_user(MAKE_IN_CLONE "uninstall PREFIX=\"$HOME/my tools\"");
    assert_string_equal(files_under("my tools"), "");
}

TEST(the_package_builds_without_root_installs_and_is_removed)
{
    require_debian();
    require_built_clone();
    as_user(MAKE_IN_CLONE "deb PREFIX=/ignored; cp 'my clone'/build/stopframe_*.deb package.deb");
    const char *control = as_user("dpkg-deb --field package.deb");
    assert_contains(control, "Version: " STOPFRAME_VERSION "\n");
    assert_matches(control, "^Depends: .*libc6 \\(>= .*libdw1.*libglib2");
    assert_string_equal(as_user("dpkg-deb -c package.deb | awk '$2 != \"root/root\"'"), "");

    /* An empty system lacks the libraries. With this machine's list of packages, it has them. */
    as_user("mkdir -p system/var/lib/dpkg; touch system/var/lib/dpkg/status");
    assert_contains(as_user("! " DPKG "-i package.deb 2>&1"), "depends on libc6");
    as_user("rm -r system; mkdir -p system/var/lib/dpkg;"
            "cp /var/lib/dpkg/status system/var/lib/dpkg;" DPKG "-i package.deb");
    assert_string_equal(as_user(DPKG "--verify stopframe"), "");
    expect_installed("system", "/usr");
    expect_zsh_to_look_there("system");
    as_user(DPKG "--remove stopframe; test ! -e system/usr");
}

TEST(the_tarball_has_every_source_and_builds_without_git)
{
    require_built_clone();
    as_user("PATH=${PATH#*:};" MAKE_IN_CLONE "dist");
    as_user("tar xf 'my clone/build/" RELEASE ".tar.gz'; test ! -e " RELEASE "/.git;"
            "diff -r -x .git -x build 'my clone' " RELEASE);
    /* The sources are the same, so most of the clone's objects can stand in for a second build. */
    as_user("cd " RELEASE "; find . -exec touch -d 2000-01-01 {} +; cp -a '../my clone/build' .;"
            "rm -r build/stopframe build/completion build/cli/main.o;" MAKE
            "install PREFIX=\"$HOME/unpacked\"");
    expect_installed("unpacked", "");
    assert_contains(as_user("! make -C " RELEASE " dist 2>&1"), "needs a git checkout");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clone_installs_under_destdir_and_uninstalls),
        cmocka_unit_test(a_prefix_may_hold_spaces_and_start_with_a_tilde),
        cmocka_unit_test(the_package_builds_without_root_installs_and_is_removed),
        cmocka_unit_test(the_tarball_has_every_source_and_builds_without_git),
    };
    g_setenv("PATIENCE", BUILD_PATIENCE_S, false);
    return run_chosen_tests(tests, G_N_ELEMENTS(tests), scratch_enter, scratch_leave);
}
