/* SIGINT, SIGTERM and SIGHUP, as requests to end in good order. */
#pragma once

#include <signal.h>

/* Holds them back, and makes a closed pipe or a file size limit a plain write error. Changes only
 * the signal mask, and gives the one from before. */
void interruption_defer(sigset_t *original_mask);

/* Lets them in. From the first one on, a write that stays blocked fails after some seconds. */
void interruption_listen(void);

/* The signal that has come, or 0. */
int interruption_signal(void);

/* How many have come. */
unsigned interruption_count(void);

/* Gives them their default effect again, also the one that has come, and restores the mask. */
void interruption_stop_listening(const sigset_t *original_mask);

/* SIGUSR1 asks for a pause, and SIGUSR2 for its end. These two are as the two above. */
void interruption_defer_pauses(void);
void interruption_listen_for_pauses(void);

/* The last of those to have come since the previous call, or 0. */
int interruption_take_pause_signal(void);
