/* SIGINT and SIGTERM, as a wish to save the run and stop. */
#ifndef CLI_TRAIN_INTERRUPTION_H
#define CLI_TRAIN_INTERRUPTION_H

/* The later outranks the earlier. */
typedef enum { GO_ON, SAVE, SAVE_AND_STOP } pause_wish;

/* A second SIGINT ends the process as usual. */
void catch_interruptions();
bool is_interrupted();

#endif
