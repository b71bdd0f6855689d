/* The file_writer program reads an unsigned count of batches from its standard input, runs them,
 * and writes a struct lap to the FIFO that its argument names. A batch takes about 10 ms. */
#pragma once

struct lap {
    double wall_ms;        /* as if the processor had kept the speed that it had at the start */
    double writer_percent; /* of a core, by that thread's own clock */
};
