#include "sampler/tracer/stop/stop_queue.h"

void stop_queue_push(struct stop_queue *queue, const struct stop_result *original,
                     const struct capture_buffer *copy)
{
    struct stop_result *result = g_memdup2(original, sizeof *original);
    result->copy = copy ? capture_keep(copy) : (struct capture_buffer){0};
    result->kernel_stack = g_strdup(original->kernel_stack);
    if (result->plan)
        result->plan->users++;
    queue->result_bytes += sizeof *result + result->copy.bytes;
    result->next = queue->results;
    while (!atomic_compare_exchange_weak(&queue->results, &result->next, result))
        continue;
}

void stop_result_destroy(struct stop_queue *queue, struct stop_result *result)
{
    queue->result_bytes -= sizeof *result + result->copy.bytes;
    if (result->plan)
        result->plan->users--;
    g_free(result->copy.capture);
    g_free(result->kernel_stack);
    g_free(result);
}
