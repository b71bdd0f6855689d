/* Compares the cached unwinder with libunwind, on the same stops. */
#include <inttypes.h>
#include <stdio.h>

#include "sampler/sample_builder.h"
#include "sampler/tracer/link/link.h"
#include "tests/support/observe.h"

enum {
    STOPS = 3000
};

struct comparison {
    struct tracer_link *link;
    struct sample_builder *builder;
    unsigned stops;
    unsigned disagreements;
    unsigned deepest;
};

static void ignore_record(void *context G_GNUC_UNUSED, const struct record *record G_GNUC_UNUSED)
{
}

static void print_stack(const char *title, const struct call_stack *stack)
{
    fprintf(stderr, "%s (end %d):", title, stack->end);
    for (unsigned index = 0; index < stack->depth; index++)
        fprintf(stderr, " %" PRIx64, stack->addresses[index]);
    fputc('\n', stderr);
}

static void compare_stop(struct comparison *comparison, struct message *message)
{
    static struct call_stack reference;
    struct raw_sample *raw = &message->capture.raw;
    struct feedback feedback;
    reference = *sample_builder_add_sample(comparison->builder, raw, &feedback);
    link_send_feedback(comparison->link, message, feedback);
    raw->frame_count = 0;
    const struct call_stack *cached =
        sample_builder_add_sample(comparison->builder, raw, &feedback);
    link_send_feedback(comparison->link, message, feedback);
    comparison->stops++;
    comparison->deepest = MAX(comparison->deepest, cached->depth);
    if (cached->end == STACK_WHOLE && reference.end == STACK_WHOLE &&
        cached->depth == reference.depth &&
        memcmp(cached->addresses, reference.addresses, cached->depth * sizeof(uint64_t)) == 0)
        return;
    comparison->disagreements++;
    print_stack("libunwind", &reference);
    print_stack("cached", cached);
}

static void expect_agreement(const char *program)
{
    struct child *target = start_target(program);
    struct tracer_config config = {
        .options = {.pids = &target->pid, .pid_count = 1, .interval_ns = 1000000},
        .copy_stacks = true,
        .walk_stacks = true,
    };
    struct tracer_link link;
    assert_true(link_open(&link, &config, NULL));
    struct comparison comparison = {
        &link, .builder = sample_builder_create((struct record_sink){ignore_record, NULL})};
    do {
        for (struct message message; link_next(&link, &message);)
            if (message.type == MESSAGE_PROGRAM)
                sample_builder_add_program(comparison.builder, &message.program);
            else if (message.type == MESSAGE_CAPTURE && message.capture.raw.frame_count > 0)
                compare_stop(&comparison, &message);
        if (comparison.stops >= STOPS)
            link_request_end(&link);
    } while (link_receive(&link));
    sample_builder_destroy(comparison.builder);
    link_close(&link);
    assert_true(comparison.stops >= STOPS);
    assert_int_equal(comparison.disagreements, 0);
    assert_true(comparison.deepest > 20);
    child_expect(target, 0);
}

TEST(they_agree_without_frame_pointers)
{
    expect_agreement(TARGET("varied"));
}

TEST(they_agree_with_frame_pointers)
{
    expect_agreement(TARGET("varied-framed"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(they_agree_without_frame_pointers),
        scratch_test(they_agree_with_frame_pointers),
    };
    return run_test_group(tests);
}
