#include "sampler/target/cgroup/names.h"
#include "tests/support/testing.h"

#define ID "4f9a0c2b7d1e8f3a6b5c4d3e2f1a0b9c8d7e6f5a4b3c2d1e0f9a8b7c6d5e4f3a"

static const struct {
    const char *path, *text;
    bool is_called;
} cases[] = {
    {"/system.slice/nginx.service", "nginx", true},
    {"/system.slice/nginx.service", "nginx.service", true},
    {"/system.slice/nginx.service", "system.slice/nginx", true},
    {"/system.slice/nginx.service", "ginx", false},
    {"/system.slice/nginx.service", "nginx.socket", false},
    {"/system.slice/nginx.service", "system.slice", false},
    {"/system.slice/nginx-debug.service", "nginx", false},
    {"/system.slice/system-stopframe.slice/stopframe@nginx.service", "nginx", false},
    {"/system.slice/system-db.slice/db@a\\x2db.service", "db@a\\x2db", true},
    {"/system.slice/system-db.slice/db@a\\x2db.service", "db@a-b.service", true},
    {"/system.slice/_cpu.service", "cpu", true},
    {"/system.slice/_cpu.service", "_cpu.service", true},
    {"/jobs/_batch", "batch", false},
    {"/jobs/end\\x", "end\\x", true},
    {"/system.slice/docker-" ID ".scope", "4f9a0c2b7d1e", true},
    {"/system.slice/docker-" ID ".scope", ID, true},
    {"/system.slice/docker-" ID ".scope", "f9a0c2b7d1e", false},
    {"/system.slice/docker-" ID ".scope", "docker", false},
    {"/docker/" ID, "4f9a", true},
    {"/machine.slice/libpod-" ID ".scope", "4f9a", true},
    {"/machine.slice/libpod-conmon-" ID ".scope", "4f9a", false},
    {"/kubepods.slice/cri-containerd-" ID ".scope", "containerd://" ID, true},
    {"/kubepods.slice/cri-containerd-" ID ".scope", "containerd://", false},
    {"/system.slice/containerd.service/pod.slice:cri-containerd:" ID, "4f9a", true},
    {"/kubepods.slice/crio-" ID ".scope", "4f9a", true},
    {"/kubepods/pod1/crio-" ID, "4f9a", true},
    {"/kubepods.slice/crio-conmon-" ID ".scope", "4f9a", false},
    {"/system.slice/var-lib-docker-containers-" ID "-mounts-shm.mount", "4f9a", false},
    {"/docker/4f9a0c", "4f9a", false},
};

TEST(a_group_is_called_by_its_unit_or_its_container)
{
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++)
        if (cgroup_is_called(cases[index].path, cases[index].text) != cases[index].is_called)
            fail_test("%s is misjudged for %s\n", cases[index].text, cases[index].path);
}

TEST(a_similar_name_contains_the_text)
{
    assert_true(cgroup_is_called_like("/system.slice/redis-server.service", "Redis.service"));
    assert_true(cgroup_is_called_like("/system.slice/redis-server.service", "/wrong/redis"));
    assert_false(cgroup_is_called_like("/redis.slice/other.service", "redis"));
    assert_false(cgroup_is_called_like("/system.slice/other.service", ".service"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_group_is_called_by_its_unit_or_its_container),
        cmocka_unit_test(a_similar_name_contains_the_text),
    };
    return run_test_group(tests);
}
