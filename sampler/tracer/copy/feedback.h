/* Uses the unwinder's feedback on a thread's stack to make its next copy better. */
#pragma once

#include "sampler/tracer/tasks/task_table.h"

/* A sleeping thread whose stack would now come out better is sampled again at the next tick. */
void feedback_apply(struct task_table *table, const struct request *request);
