/* What reports say of the kernel's part, in made-up recordings. */
#include "tests/support/observe.h"
#include "tests/support/runs.h"

#define report(...) run(STOPFRAME, "report", ##__VA_ARGS__)->output
#define table(...) without_returns(report("-f", "csv", __VA_ARGS__))

enum {
    TICK_US = 10000,
    SECOND_US = 1000000,
};

static struct record_thread_end gains; /* of thread 1, that no record has yet */

/* Thread 1 of process 1, on a machine with four cores. */
static struct synthetic *begin_at(const char *path)
{
    struct synthetic *recording = scratch_keep(g_new0(struct synthetic, 1));
    gains = (struct record_thread_end){1};
    recording->writer = recording_writer_create(path, NULL);
    emit(recording, RECORD_START, .start = {.interval_ns = 10000000, .has_accounts = 1});
    emit(recording, RECORD_PROCESS, .process = {1, 100, .cores = 4, .name = "app"});
    synthetic_thread(recording, "app");
    recording->module = emit(recording, RECORD_MODULE, .module = {.path = "/nowhere/app"});
    return recording;
}

static uint64_t kernel_location(struct synthetic *recording, const char *name)
{
    uint64_t own = recording->module;
    recording->module = emit(recording, RECORD_MODULE, .module = {MODULE_KERNEL, RECORD_KERNEL});
    uint64_t location = synthetic_location(recording, name);
    recording->module = own;
    return location;
}

static uint64_t entering(struct synthetic *recording, uint64_t stack, const char *name)
{
    return synthetic_frame(recording, stack, kernel_location(recording, name));
}

/* The sample's times are those of each tick, so it is the next record that has them. */
static void work(struct synthetic *recording, unsigned ticks, struct record_sample sample)
{
    struct record_thread_end each = {1, sample.cpu_us ?: TICK_US, sample.core_wait_us, 1};
    for (unsigned tick = 0; tick < ticks; tick++) {
        emit(recording, RECORD_SAMPLE,
             .sample = {1, THREAD_RUNNING, sample.stack, gains.cpu_us, gains.core_wait_us,
                        .call = sample.call, .period_us = TICK_US,
                        .stayed_awake = gains.stayed_awake});
        synthetic_tick(recording, TICK_US);
        gains = each;
    }
}

static void finish(struct synthetic *recording)
{
    emit(recording, RECORD_THREAD_END, .thread_end = gains);
    synthetic_end(recording);
}

static void count(struct synthetic *recording, struct record_process_cpu counts)
{
    counts.process = 1;
    emit(recording, RECORD_PROCESS_CPU, .process_cpu = counts);
    emit(recording, RECORD_COST);
}

/* A second of faults in fill, and one of which half is in parse and half in its reads. */
static void record_faults_and_calls(void)
{
    struct synthetic *recording = begin_at(RECORDING);
    uint64_t fault =
        entering(recording, synthetic_stack(recording, "main;fill"), RECORD_PAGE_FAULT);
    work(recording, 100, (struct record_sample){.stack = fault});
    count(recording, (struct record_process_cpu){0, SECOND_US, 100000, 900000, 123456, 7});
    uint64_t parse = synthetic_stack(recording, "main;parse");
    work(recording, 50, (struct record_sample){.stack = parse});
    work(recording, 50,
         (struct record_sample){.stack = parse,
                                .call = emit(recording, RECORD_CALL, .call = {"read"})});
    count(recording, (struct record_process_cpu){0, SECOND_US, 500000, 500000, 4, 0});
    finish(recording);
}

TEST(the_summary_names_page_faults_and_their_function)
{
    record_faults_and_calls();
    const char *text = report();
    assert_matches(text,
                   "^Hottest +50.0% of the CPU time is in (fill|parse), 50.0% in (fill|parse)");
    assert_matches(text, "^Faults +page faults took 50.0% of the CPU time, most of all in fill; "
                         "there were 123,460 minor and 7 major ones$");
    assert_lacks(text, "debug info was found for [kernel]");
    assert_lacks(report("--from", "1s"), "Faults");
    assert_matches(report("--focus", "fill"), "^Faults +.* 100.0% .* in fill$");
    assert_contains(folded_report(RECORDING, "cpu"), "main;fill;[page fault] 1000000\n");
}

TEST(kernel_time_comes_from_the_counts_unless_a_slice_divides_them)
{
    record_faults_and_calls();
    assert_matches(report(),
                   "^Of that +600 ms user .30.0%. and 1.40 s kernel .70.0%., by the kernel");
    assert_contains(table("--table", "totals"), "\n2000000,600000,1400000,true,123460,7\n");
    assert_contains(table("--table", "totals", "--from", "1s"), ",true,4,0\n");
    assert_contains(table("--table", "totals", "--process", "app"), ",true,123460,7\n");
    assert_contains(table("--table", "totals", "--focus", "parse"),
                    "\n1000000,500000,500000,false,,\n");
    assert_matches(report("--from", "1.1s", "--to", "1.4s"),
                   "^Of that .* user .100.0%.*by the samples$");
}

TEST(each_function_has_its_user_and_kernel_time)
{
    record_faults_and_calls();
    const char *csv = table("-v", "functions");
    assert_contains(csv, ",inlined,self_user_us,self_kernel_us,total_user_us,total_kernel_us\n");
    assert_matches(csv, ",parse,.*,500000,500000,500000,500000$");
    assert_matches(csv, ",fill,.*,0,0,0,1000000$");
    assert_matches(csv, ",main,.*,0,0,500000,1500000$");
    assert_matches(report("-v", "functions"), " 100.0% +25.0% +75.0% +main ");
}

TEST(a_recording_of_format_1_has_no_kernel_time_in_its_text)
{
    const char *text = report(SOURCE_DIRECTORY "/tests/recordings/format-1-locks.rec");
    assert_lacks(text, "KERNEL");
    assert_lacks(text, "Of that");
}

TEST(a_real_recording_of_format_2_keeps_what_the_kernel_told)
{
    const char *path = SOURCE_DIRECTORY "/tests/recordings/format-2.rec";
    const char *text = report(path);
    assert_matches(text, "^Stacks +100.0% whole$");
    assert_matches(text, "^Faults +.* in fill_table; there were 290,125 minor and 0 major ones$");
    assert_contains(
        text, "/example may use 0.50 cores, and was throttled in 15 of 15 periods, for 733 ms");
    assert_contains(table("--table", "totals", path), "\n740712,91321,649391,true,");
    assert_contains(table("-v", "waits", "--table", "wchans", path),
                    ",true,sleep,hrtimer_nanosleep,clock_nanosleep,");
    assert_contains(folded_report(path, "cpu"), ";fill_table;[page fault];asm_exc_page_fault_[k] ");
}

TEST(lines_lead_to_the_code_that_faulted)
{
    record_faults_and_calls();
    const char *text = report("-v", "lines");
    assert_matches(text, "^ *50.0% +1.00 s +50.0% +fill ");
    assert_lacks(text, RECORD_KERNEL);
    text = report("-v", "lines", "--asm", "--function", RECORD_PAGE_FAULT);
    assert_matches(text, "^ *50.0% +1.00 s +50.0% +fill ");
    assert_lacks(text, "parse");
}

static void record_sleep_under_kernel_frames(unsigned depth)
{
    struct synthetic *recording = begin_at(RECORDING);
    uint64_t stack = synthetic_stack(recording, "main;futex_wait;pthread_mutex_lock");
    for (unsigned level = 1; level < depth; level++)
        stack = entering(recording, stack, "do_futex");
    emit(recording, RECORD_SAMPLE,
         .sample = {1, THREAD_SLEEPING, entering(recording, stack, "futex_wait"),
                    .call = emit(recording, RECORD_CALL, .call = {"futex"}),
                    .object = emit(recording, RECORD_OBJECT, .object = {OBJECT_FUTEX, 1, 64}),
                    .period_us = TICK_US, .wchan = kernel_location(recording, "futex_do_wait")});
    synthetic_tick(recording, SECOND_US);
    finish(recording);
}

TEST(kernel_frames_are_marked_in_folded_stacks)
{
    record_sleep_under_kernel_frames(2);
    assert_string_equal(folded_report(RECORDING, "wait"),
                        "main;futex_wait;pthread_mutex_lock;do_futex_[k];futex_wait_[k] 1000000\n");
}

TEST(a_wait_keeps_its_cause_and_site_and_names_its_kernel_function)
{
    record_sleep_under_kernel_frames(RECORD_MAX_KERNEL_DEPTH);
    assert_matches(table("-v", "waits", "--table", "sites"), "^1,1000000,false,lock,main,");
    assert_string_equal(table("-v", "waits", "--table", "wchans"),
                        "wait_share,wait_us,idle,cause,wchan,call,function,threads,thread_count\n"
                        "1,1000000,false,lock,futex_do_wait,futex,main,app,1\n");
    assert_matches(report("-v", "waits"), " lock +futex_do_wait +futex +main$");
    const char *text = report("-v", "stacks");
    assert_matches(text, "^sleeps in +the kernel's futex_do_wait$");
    assert_matches(text, "^ *0 +futex_wait +\\[kernel\\]$");
    assert_string_equal(csv_field(table("-v", "stacks"), "sleeping", "wchan"), "futex_do_wait");
}

TEST(a_thread_that_waits_for_its_pages_is_said_to)
{
    struct synthetic *recording = begin_at(RECORDING);
    uint64_t fault =
        entering(recording, synthetic_stack(recording, "main;scan"), RECORD_PAGE_FAULT);
    emit(recording, RECORD_SAMPLE, .sample = {1, THREAD_DISK, fault, .period_us = TICK_US});
    synthetic_tick(recording, SECOND_US);
    finish(recording);
    assert_matches(report(),
                   "^Faults +page faults blocked threads for 1.00 s, most of all in scan");
    assert_matches(report(), "^Worst wait +app waited 1.00 s for the disk in scan$");
}

/* A second in which the thread gets a quarter of a core, under these quotas. */
static void run_throttled(struct synthetic *recording, const char *throttler)
{
    uint64_t stack = synthetic_stack(recording, "main;spin");
    work(recording, 100,
         (struct record_sample){.stack = stack, .cpu_us = 2500, .core_wait_us = 7500});
    emit(recording, RECORD_QUOTA, .quota = {SECOND_US, throttler, 25000, 100000, 10, 10, 750000});
}

static void record_quota(const char *path, const char *own, const char *throttler)
{
    struct synthetic *recording = begin_at(path);
    emit(recording, RECORD_CGROUP, .cgroup = {1, own});
    run_throttled(recording, throttler);
    finish(recording);
}

TEST(an_ancestors_quota_explains_the_waiting_and_bounds_the_cores)
{
    record_quota(RECORDING, "/pod/app", "/pod");
    const char *text = report();
    assert_matches(text, "^Worst wait +app waited .* for a core, because of a cgroup's quota$");
    assert_matches(text, "^Quota +cgroup /pod may use 0.25 cores, and was throttled in 10 of 10 "
                         "periods, for 750 ms; that is why threads waited for a core$");
    assert_contains(text, "0.25 of 0.25 cores (its cgroup's quota) at work");
    assert_contains(report("-v", "waits"), "throttled in 10 of 10");
    const char *csv = table("-v", "concurrency", "--table", "totals");
    assert_string_equal(csv_field(csv, "1000000", "cores"), "1");
    assert_string_equal(csv_field(csv, "1000000", "allowed_cores"), "0.25");
    record_quota("same.rec", "/pod/app", "/pod");
    assert_contains(report(RECORDING, "same.rec"), "throttled in 10 of 10 periods, for 750 ms");
}

TEST(the_quota_of_another_cgroup_is_not_named)
{
    static const char *const pairs[][2] = {{"/pod2", "/pod"}, {"/../pod", "/"}, {"", "/"}};
    for (size_t index = 0; index < G_N_ELEMENTS(pairs); index++) {
        record_quota(RECORDING, pairs[index][0], pairs[index][1]);
        assert_lacks(report(), "uota");
        assert_contains(report(), "0.25 of 4 cores at work");
    }
}

TEST(limits_follow_a_range_of_time)
{
    struct synthetic *recording = begin_at(RECORDING);
    emit(recording, RECORD_CGROUP, .cgroup = {1, "", 2});
    work(recording, 100, (struct record_sample){.stack = synthetic_stack(recording, "main")});
    emit(recording, RECORD_STEAL, .steal = {SECOND_US, 10000, SECOND_US});
    emit(recording, RECORD_CGROUP, .cgroup = {1, "/", 2});
    run_throttled(recording, "/");
    emit(recording, RECORD_STEAL, .steal = {SECOND_US, 400000, 600000});
    finish(recording);
    const char *before = report("--to", "0.9s"), *after = report("--from", "1.5s");
    assert_contains(before, " of 2 cores (its cpuset) at work");
    assert_lacks(before, "uota");
    assert_lacks(before, "Steal");
    assert_contains(after, "throttled in 5 of 5 periods, for 375 ms");
    assert_contains(after, " of 0.25 cores");
    assert_matches(after, "^Steal +the host took 200 ms .* 40.0% of the time");
    assert_matches(report(), " of 1.1[23] cores");
}

TEST(a_quota_that_is_not_reached_is_no_reason_to_wait)
{
    struct synthetic *recording = begin_at(RECORDING);
    emit(recording, RECORD_CGROUP, .cgroup = {1, "/pod"});
    uint64_t stack = synthetic_stack(recording, "main");
    work(recording, 100,
         (struct record_sample){.stack = stack, .cpu_us = 5000, .core_wait_us = 5000});
    emit(recording, RECORD_QUOTA, .quota = {SECOND_US, "/pod", 150000, 100000, 10, 0, 0});
    finish(recording);
    assert_matches(report(), "^Worst wait +app waited .* for a core$");
    assert_lacks(report(), "throttled");
    assert_contains(report(), "0.50 of 1.50 cores");
}

TEST(impossible_counts_are_damage)
{
    const uint64_t huge = UINT64_MAX;
    const struct record records[] = {
        {RECORD_PROCESS_CPU, .process_cpu = {1, .user_us = huge}},
        {RECORD_PROCESS_CPU, .process_cpu = {1, .kernel_us = huge}},
        {RECORD_PROCESS_CPU, .process_cpu = {1, .minor_faults = huge}},
        {RECORD_PROCESS_CPU, .process_cpu = {1, .major_faults = huge}},
        {RECORD_THREAD_END, .thread_end = {1, .core_wait_us = huge}},
        {RECORD_THREAD_END, .thread_end = {1, .stayed_awake = 2}},
        {RECORD_SAMPLE, .sample = {1, .age_us = huge}},
        {RECORD_SAMPLE, .sample = {1, .period_us = huge}},
        {RECORD_SAMPLE, .sample = {1, .is_remote = 2}},
        {RECORD_SAMPLE, .sample = {1, .wchan = 1}},
        {RECORD_CGROUP, .cgroup = {2}},
        {RECORD_CGROUP, .cgroup = {1, .cpuset_cores = huge}},
        {RECORD_QUOTA, .quota = {huge, "/", 1, 1}},
        {RECORD_QUOTA, .quota = {1, "/", 1, 0}},
        {RECORD_QUOTA, .quota = {1, "/", 1, 1, .periods = 1, .throttled_periods = 2}},
        {RECORD_QUOTA, .quota = {1, "/", 1, 1, .throttled_us = huge}},
        {RECORD_STEAL, .steal = {1, huge}},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(records); index++) {
        struct synthetic *recording = begin_at(RECORDING);
        synthetic_add(recording, records[index]);
        synthetic_end(recording);
        assert_contains(run_expecting(1, STOPFRAME, "report")->errors, "damaged");
    }
}

int main(void)
{
    g_setenv("LC_ALL", "C", true);
    const struct CMUnitTest tests[] = {
        scratch_test(the_summary_names_page_faults_and_their_function),
        scratch_test(kernel_time_comes_from_the_counts_unless_a_slice_divides_them),
        scratch_test(each_function_has_its_user_and_kernel_time),
        scratch_test(a_recording_of_format_1_has_no_kernel_time_in_its_text),
        scratch_test(a_real_recording_of_format_2_keeps_what_the_kernel_told),
        scratch_test(lines_lead_to_the_code_that_faulted),
        scratch_test(kernel_frames_are_marked_in_folded_stacks),
        scratch_test(a_wait_keeps_its_cause_and_site_and_names_its_kernel_function),
        scratch_test(a_thread_that_waits_for_its_pages_is_said_to),
        scratch_test(an_ancestors_quota_explains_the_waiting_and_bounds_the_cores),
        scratch_test(the_quota_of_another_cgroup_is_not_named),
        scratch_test(limits_follow_a_range_of_time),
        scratch_test(a_quota_that_is_not_reached_is_no_reason_to_wait),
        scratch_test(impossible_counts_are_damage),
    };
    return run_test_group(tests);
}
