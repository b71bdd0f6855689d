/* Real servers under load, attached to with no options, against perf. */
#include <glob.h>
#include <netinet/in.h>
#include <signal.h>

#include "sampler/access/facts.h"
#include "tests/bench/harness/comparison.h"
#include "tests/bench/harness/perf.h"
#include "tests/bench/harness/redis.h"
#include "tests/support/synthetic.h"

#define LONGEST_LOAD_SECONDS "300"
#define POSTGRESQL_PROGRAMS "/usr/lib/postgresql/*/bin/postgres"
#define UNPACKED_POSTGRESQL (BUILD_DIRECTORY "/tests/postgresql/usr")

static void require_perf(struct table *table)
{
    const char *obstacle = perf_obstacle();
    if (obstacle)
        benchmark_skip(table, obstacle);
}

/* A server's workers do not inherit its leave to be traced. */
static void require_tracing_workers(struct table *table)
{
    if (getuid() != 0 && facts_about_self().yama_scope > YAMA_CLASSIC)
        benchmark_skip(table, "Yama restricts ptrace: run this as root");
}

static void compare(struct table *table, const struct child *server)
{
    struct comparison comparison = record_beside_perf(table, server, ARGUMENTS(STOPFRAME));
    compare_kernel_time(table, &comparison);
    compare_functions(table, &comparison);
}

BENCHMARK(server_redis)
{
    require_perf(table);
    compare(table, start_loaded_redis(table));
}

static unsigned free_loopback_port(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(probe, (struct sockaddr *)&address, length) != 0 ||
        getsockname(probe, (struct sockaddr *)&address, &length) != 0)
        fail_test("cannot find a free port: %s\n", g_strerror(errno));
    close(probe);
    return ntohs(address.sin_port);
}

BENCHMARK(server_nginx)
{
    require_perf(table);
    require_tracing_workers(table);
    benchmark_require(table, "nginx");
    benchmark_require(table, "wrk");
    static const char page[4096];
    write_bytes_to("index.html", page, sizeof page);
    unsigned port = free_loopback_port();
    const char *configuration =
        scratch_printf("daemon off; pid nginx.pid; error_log stderr; events {}\n"
                       "http { access_log off; client_body_temp_path temp; proxy_temp_path temp;\n"
                       "    fastcgi_temp_path temp; scgi_temp_path temp; uwsgi_temp_path temp;\n"
                       "    server { listen 127.0.0.1:%u; root .; } }\n",
                       port);
    write_bytes_to("nginx.conf", configuration, strlen(configuration));
    run("chmod", "a+r", "index.html", "nginx.conf");
    const char *directory = scratch_keep(g_get_current_dir());
    struct child *server = start_joined(
        as_ordinary_user(), ARGUMENTS(install_copy(scratch_keep(g_find_program_in_path("nginx"))),
                                      "-p", directory, "-c", "nginx.conf"));
    await(first_child(server->pid));
    start("wrk", "-t", "1", "-c", "32", "-d", LONGEST_LOAD_SECONDS,
          scratch_printf("http://127.0.0.1:%u/index.html", port));
    await(cpu_time_ns(process_family(server->pid)) > 200 * NS_PER_MS);
    compare(table, server);
}

/* The folder of its programs: the installed ones, or a copy of those that `make deps` unpacked. */
static const char *find_postgresql(struct table *table)
{
    glob_t found;
    if (glob(POSTGRESQL_PROGRAMS, 0, NULL, &found) != 0) {
        if (access(UNPACKED_POSTGRESQL, F_OK) != 0)
            benchmark_skip(table, "PostgreSQL is not installed");
        run("cp", "-a", UNPACKED_POSTGRESQL, ".");
        if (glob("." POSTGRESQL_PROGRAMS, 0, NULL, &found) != 0)
            fail_test("%s has no server\n", UNPACKED_POSTGRESQL);
    }
    return scratch_keep(g_path_get_dirname(found.gl_pathv[found.gl_pathc - 1]));
}

#define start_postgresql(program, ...)                                                             \
    start_joined(as_ordinary_user(),                                                               \
                 ARGUMENTS(scratch_printf("%s/" program, programs), __VA_ARGS__))

BENCHMARK(server_postgresql)
{
    require_perf(table);
    require_tracing_workers(table);
    const char *programs = find_postgresql(table), *directory = scratch_keep(g_get_current_dir());
    await_success(start_postgresql("initdb", "--no-sync", "--no-locale", "-A", "trust", "data"));
    struct child *server = start_postgresql("postgres", "-D", "data", "-k", directory, "-h", "",
                                            "--synchronous_commit=off", "--jit=off");
    await(strstr(scratch_read(server->errors_path, NULL), "ready to accept connections"));
    await_success(start_postgresql("pgbench", "-h", directory, "-i", "-s", "4", "postgres"));
    struct child *load = start_postgresql("pgbench", "-h", directory, "-c", "4", "-P", "1", "-T",
                                          LONGEST_LOAD_SECONDS, "postgres");
    await(strstr(scratch_read(load->errors_path, NULL), "progress:"));
    compare(table, server);
    /* Killed, it would leave its shared memory behind. */
    kill(server->pid, SIGQUIT);
    child_finish(server);
}
