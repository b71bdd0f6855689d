/* Which refusal follows from which facts, above all those that a test cannot arrange in the
 * kernel. */
#include "lib/base/privileges.h"
#include "sampler/access/refusal.h"
#include "tests/support/child.h"

enum {
    USER = 1000
};

static struct own_facts ordinary_user(enum yama_scope scope)
{
    return (struct own_facts){.pid = 1, .uid = USER, .gid = USER, .yama_scope = scope};
}

static struct own_facts root(enum yama_scope scope)
{
    return (struct own_facts){.pid = 1, .capabilities = UINT64_MAX, .yama_scope = scope};
}

static struct target_facts open_target(void)
{
    return (struct target_facts){
        .pid = 2,
        .may_inspect = true,
        .may_attach = true,
        .may_open_files = true,
        .supported = true,
        .uids = {USER, USER, USER},
        .gids = {USER, USER, USER},
    };
}

static struct target_facts closed_target(void)
{
    struct target_facts target = open_target();
    target.may_inspect = target.may_attach = target.may_open_files = target.supported = false;
    return target;
}

/* Empty if there is no refusal. */
static const char *judge(struct own_facts own, struct target_facts target)
{
    g_autoptr(Refusal) refusal = refusal_of_machine(&own) ?: refusal_of_target(&own, &target);
    return refusal ? scratch_keep(refusal_text(refusal)) : "";
}

TEST(what_the_kernel_allows_is_not_refused)
{
    struct target_facts target = open_target();
    assert_string_equal(judge(ordinary_user(YAMA_ABSENT), target), "");
    assert_string_equal(judge(ordinary_user(YAMA_DESCENDANTS), target), "");
    target.undumpable = target.in_other_user_namespace = true;
    assert_string_equal(judge(root(YAMA_ADMINISTRATORS), target), "");
}

TEST(a_kernel_thread_is_named)
{
    struct target_facts target = {.pid = 2, .state = TARGET_KERNEL_THREAD, .name = "kswapd0"};
    assert_contains(judge(root(YAMA_ABSENT), target), "kswapd0 is a kernel thread");
}

TEST(yama_scope_1_is_blamed_only_when_nothing_else_is_the_matter)
{
    struct target_facts target = open_target();
    target.may_attach = false;
    assert_matches(judge(ordinary_user(YAMA_DESCENDANTS), target), "scope is 1.*; launch it");
    assert_contains(judge(ordinary_user(YAMA_CLASSIC), target), "security module");
    assert_contains(judge(root(YAMA_DESCENDANTS), target), "security module");
    target = closed_target();
    target.undumpable = true;
    assert_contains(judge(ordinary_user(YAMA_DESCENDANTS), target), "not dumpable");
    assert_lacks(judge(ordinary_user(YAMA_DESCENDANTS), target), "Yama");
}

TEST(yama_scope_2_yields_to_root_and_scope_3_to_nobody)
{
    assert_matches(judge(ordinary_user(YAMA_ADMINISTRATORS), open_target()), "scope is 2.*as root");
    assert_string_equal(judge(root(YAMA_ADMINISTRATORS), open_target()), "");
    assert_matches(judge(root(YAMA_NOBODY), open_target()), "scope is 3.*reboot");
}

TEST(ids_come_before_the_dumpability_that_follows_from_them)
{
    struct target_facts target = closed_target();
    target.undumpable = true;
    target.gids[1] = target.gids[2] = 5;
    assert_contains(judge(ordinary_user(YAMA_ABSENT), target),
                    "set-gid, with the rights of group 5");
    target.gids[0] = 5;
    assert_contains(judge(ordinary_user(YAMA_ABSENT), target), "in group 5, and stopframe in");
    target.uids[2] = 0;
    assert_contains(judge(ordinary_user(YAMA_ABSENT), target),
                    "set-uid, with the rights of user 0");
}

TEST(root_is_no_remedy_where_the_capability_is_withheld)
{
    struct own_facts own = {.pid = 1, .ptrace_is_unobtainable = true};
    assert_contains(judge(own, closed_target()), "--cap-add=SYS_PTRACE");
    assert_lacks(judge(own, closed_target()), "as root");
}

TEST(an_architecture_is_blamed_only_if_the_executable_could_be_read)
{
    struct target_facts target = open_target();
    target.supported = false;
    assert_contains(judge(root(YAMA_ABSENT), target), "architecture that is not supported");
    target.may_open_files = false;
    assert_lacks(judge(root(YAMA_ABSENT), target), "architecture");
}

TEST(a_kernel_without_a_call_is_not_taken_for_a_filter)
{
    struct own_facts own = root(YAMA_ABSENT);
    own.forbidden_call = "process_vm_readv";
    assert_contains(judge(own, open_target()), "this kernel lacks process_vm_readv");
}

TEST(a_tracer_that_cannot_be_seen_still_has_its_id_told)
{
    struct target_facts target = open_target();
    target.tracer_pid = 77;
    assert_contains(judge(root(YAMA_ABSENT), target), "a hidden program (process 77)");
}

TEST(a_long_list_of_capabilities_is_cut_short)
{
    assert_string_equal(scratch_keep(privileges_name(CAPABILITY_BIT(CAP_KILL))), "CAP_KILL");
    assert_matches(scratch_keep(privileges_name(0x3ff)), "^CAP_CHOWN, .*CAP_FOWNER and 6 more$");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(what_the_kernel_allows_is_not_refused),
        scratch_test(a_kernel_thread_is_named),
        scratch_test(yama_scope_1_is_blamed_only_when_nothing_else_is_the_matter),
        scratch_test(yama_scope_2_yields_to_root_and_scope_3_to_nobody),
        scratch_test(ids_come_before_the_dumpability_that_follows_from_them),
        scratch_test(root_is_no_remedy_where_the_capability_is_withheld),
        scratch_test(an_architecture_is_blamed_only_if_the_executable_could_be_read),
        scratch_test(a_kernel_without_a_call_is_not_taken_for_a_filter),
        scratch_test(a_tracer_that_cannot_be_seen_still_has_its_id_told),
        scratch_test(a_long_list_of_capabilities_is_cut_short),
    };
    return run_test_group(tests);
}
