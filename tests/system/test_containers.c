/* In containers of crun, with the seccomp profile and the capabilities that Podman gives them. */
#include <string.h>
#include <yajl/yajl_tree.h>

#include "tests/support/stress.h"
#include "tests/support/users.h"

#define DEFAULTS "/usr/share/containers/"
#define CRUN "crun", "--root", "state", "--cgroup-manager=disabled"

/* Where stopframe runs, beside the target's container. */
enum place {
    INSIDE,
    SIDECAR,
    HOST,
};

/* As the elements of a JSON array. */
static const char *default_capabilities(void)
{
    const char *list =
        strstr(scratch_read(DEFAULTS "containers.conf", NULL), "default_capabilities = [");
    assert_non_null(list);
    g_auto(GStrv) parts =
        g_strsplit(scratch_printf("%.*s", (int)strcspn(list, "]"), list), "\"", 0);
    const char *json = "";
    for (unsigned index = 1; index < g_strv_length(parts); index += 2)
        json = scratch_printf("%s%s\"CAP_%s\"", json, *json ? "," : "", parts[index]);
    return json;
}

static yajl_val member(yajl_val object, const char *key, const char *inner_key)
{
    return yajl_tree_get(object, (const char *[]){key, inner_key, NULL}, yajl_t_any);
}

/* Whether one of the array's strings is in the text, in quotes. */
static bool has_one_of(const char *text, yajl_val array)
{
    for (size_t index = 0; YAJL_IS_ARRAY(array) && index < array->u.array.len; index++)
        if (strstr(text, scratch_printf("\"%s\"", array->u.array.values[index]->u.string)))
            return true;
    return false;
}

#define OWN_ARCHITECTURE BY_ARCHITECTURE("\"amd64\"", "\"arm64\"")

static bool applies(yajl_val rule, const char *capabilities)
{
    yajl_val architectures = member(rule, "includes", "arches");
    yajl_val needed = member(rule, "includes", "caps");
    return (!architectures || has_one_of(OWN_ARCHITECTURE, architectures)) &&
           (!needed || has_one_of(capabilities, needed)) &&
           !has_one_of(capabilities, member(rule, "excludes", "caps"));
}

/* The profile's strings need no escapes, and only an empty list is ever null. */
static void append_json(GString *json, yajl_val value) // NOLINT(misc-no-recursion)
{
    if (YAJL_IS_STRING(value)) {
        g_string_append_printf(json, "\"%s\"", value->u.string);
    } else if (YAJL_IS_NUMBER(value)) {
        g_string_append(json, value->u.number.r);
    } else if (YAJL_IS_OBJECT(value)) {
        g_string_append_c(json, '{');
        for (size_t index = 0; index < value->u.object.len; index++) {
            g_string_append_printf(json, "%s\"%s\":", index ? "," : "",
                                   value->u.object.keys[index]);
            append_json(json, value->u.object.values[index]);
        }
        g_string_append_c(json, '}');
    } else {
        g_string_append_c(json, '[');
        for (size_t index = 0; YAJL_IS_ARRAY(value) && index < value->u.array.len; index++) {
            g_string_append(json, index ? "," : "");
            append_json(json, value->u.array.values[index]);
        }
        g_string_append_c(json, ']');
    }
}

/* crun ignores the conditions of a rule. It is Podman that leaves out those that do not apply. */
static const char *default_profile(const char *capabilities)
{
    yajl_val profile = yajl_tree_parse(scratch_read(DEFAULTS "seccomp.json", NULL), NULL, 0);
    yajl_val rules = member(profile, "syscalls", NULL);
    size_t kept = 0;
    for (size_t index = 0; index < rules->u.array.len; index++) {
        yajl_val rule = rules->u.array.values[index];
        if (applies(rule, capabilities))
            rules->u.array.values[kept++] = rule;
        else
            yajl_tree_free(rule);
    }
    rules->u.array.len = kept;
    GString *json = g_string_new(NULL);
    append_json(json, profile);
    yajl_tree_free(profile);
    return scratch_keep(g_string_free(json, false));
}

/* The programs go in /bin, and have nothing with them but their libraries. */
#define build_root(name, ...)                                                                      \
    run("sh", "-ec",                                                                               \
        ("mkdir -p $0/bin; cp \"$@\" $0/bin; for each; do LD_TRACE_LOADED_OBJECTS=1 \"$each\"; "   \
         "done | grep -o '/[^ ]*' | sort -u | xargs cp -L --parents -t $0"),                       \
        name, __VA_ARGS__)

static void require_crun(void)
{
    if (!scratch_keep(g_find_program_in_path("crun")) || access(DEFAULTS "seccomp.json", R_OK) != 0)
        skip_because("it needs crun and golang-github-containers-common");
    if (access("/sys/fs/cgroup/unified/cgroup.procs", F_OK) == 0)
        skip_because("crun refuses cgroups in hybrid mode; make guests runs this test");
    require_users();
    require_namespaces();
    build_root("app", STOPFRAME, TARGET("transfers"));
}

/* The container has the name of its root, and works in the scratch directory. With a neighbour, it
 * joins the PID namespace of that process. */
static struct child *start_container(const char *name, const char *neighbour,
                                     const char *const *command)
{
    const char *capabilities = default_capabilities();
    const char *here = scratch_keep(g_get_current_dir());
    const char *config = scratch_printf(
        "{'ociVersion': '1.0.2', 'root': {'path': '%s/%s'},"
        " 'process': {'args': ['%s'], 'cwd': '/work', 'env': ['PATH=/bin'],"
        "  'user': {'uid': 0, 'gid': 0},"
        "  'capabilities': {'bounding': [%s], 'effective': [%s], 'permitted': [%s]}},"
        " 'mounts': [{'destination': '/proc', 'type': 'proc', 'source': 'proc'},"
        "  {'destination': '/dev', 'type': 'tmpfs', 'source': 'tmpfs'},"
        "  {'destination': '/work', 'type': 'bind', 'source': '%s', 'options': ['bind']}],"
        " 'linux': {'seccomp': %s, 'namespaces': [{'type': 'mount'}, {'type': 'network'},"
        "  {'type': 'ipc'}, {'type': 'uts'}, {'type': 'pid'%s}]}}",
        here, name, (char *)scratch_keep(g_strjoinv("','", (char **)command)), capabilities,
        capabilities, capabilities, here, default_profile(capabilities),
        neighbour ? scratch_printf(", 'path': '/proc/%s/ns/pid'", neighbour) : "");
    const char *path = scratch_printf("%s.json", name);
    assert_true(g_file_set_contents(path, g_strdelimit((char *)config, "'", '"'), -1, NULL));
    return start(CRUN, "run", "--config", path, "--pid-file", scratch_printf("%s.pid", name), name);
}

static const char *host_pid(void)
{
    await(access("app.pid", F_OK) == 0);
    return scratch_read("app.pid", NULL);
}

/* Starts stopframe on the first process of the container "app". */
static struct child *start_at(enum place place, const char *const *options)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (place == INSIDE)
        g_strv_builder_add_many(builder, CRUN, "exec", "--cwd", "/work", "app", NULL);
    g_strv_builder_add(builder, place == HOST ? STOPFRAME : "stopframe");
    g_strv_builder_addv(builder, (const char **)options);
    g_strv_builder_add_many(builder, "-p", place == HOST ? host_pid() : "1", NULL);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    return place == SIDECAR ? start_container("sidecar", host_pid(), (const char *const *)command)
                            : child_start((const char *const *)command);
}

#define RECORD "record", "-F", "1000", EVERY_TICK, "--log", LOG

/* The writer and its reader check every count and every byte. */
static void await_writer_sampled(struct child *writer, bool looks_first)
{
    await_in_log(writer, "transfer finished", looks_first ? 0 : 3);
    await_stack("wall", "^_start;.*;main\\b.*;by_write;");
    await_stack("wall", "^_start;.*;main\\b.*;read\\b");
}

static void expect_whole_and_unharmed(const struct child *recorder)
{
    assert_lacks(recorder->errors, "returned early");
    assert_lacks(recorder->errors, "missing");
    assert_between(folded_share(folded_report(RECORDING, "wall"), "^\\[truncated"), 0, 0.1);
}

static void expect_attach_from(enum place place)
{
    struct child *writer = start_container("app", NULL, ARGUMENTS("transfers", "write-unix"));
    child_await_output(writer, "ready");
    const char *told = child_expect(start_at(place, ARGUMENTS("doctor")), 0)->output;
    assert_matches(told, "^  ok +permission (.|\n)*^  yes +yes +yes +/.*/transfers$");
    assert_matches(told, "^  ok +facilities +timer_create, sched_setaffinity, process_vm_writev,");
    if (place != HOST) {
        assert_matches(told, "^  note +capabilities +this container .* withholds CAP_SYS_PTRACE");
        assert_matches(told, "^  ok +seccomp +a filter");
        assert_matches(told, "^  note +kernel stack (.|\n)*^  note +map_files ");
    }
    struct child *recorder = start_at(place, ARGUMENTS(RECORD));
    await_writer_sampled(writer, place == HOST);
    expect_whole_and_unharmed(end_recorder(recorder));
    child_expect(writer, 0);
}

TEST(a_command_is_launched_inside)
{
    require_crun();
    struct child *recorder =
        start_container("app", NULL, ARGUMENTS("stopframe", RECORD, "transfers", "write-unix"));
    await_writer_sampled(recorder, false);
    expect_whole_and_unharmed(child_expect(recorder, 0));
}

TEST(a_process_is_attached_to_inside)
{
    require_classic_ptrace();
    require_crun();
    expect_attach_from(INSIDE);
}

TEST(a_process_is_attached_to_from_a_sidecar_that_lacks_its_files)
{
    require_classic_ptrace();
    require_crun();
    build_root("sidecar", STOPFRAME);
    expect_attach_from(SIDECAR);
}

TEST(a_process_is_attached_to_from_the_host)
{
    require_crun();
    expect_attach_from(HOST);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_command_is_launched_inside),
        scratch_test(a_process_is_attached_to_inside),
        scratch_test(a_process_is_attached_to_from_a_sidecar_that_lacks_its_files),
        scratch_test(a_process_is_attached_to_from_the_host),
    };
    return run_test_group(tests);
}
