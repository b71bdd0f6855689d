/* The table of waiting time by the kernel function that threads slept in. */
#pragma once

#include "symbolize/views/wait_tables.h"

void add_wchan_table(const struct waits_view *view);
