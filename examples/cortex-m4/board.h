/* All that main.c needs of the hardware. */
#ifndef BOARD_H
#define BOARD_H

/* Wait for the sensor's next sample. It gives 0 when there are no more. */
int read_sample(float *sample, unsigned channels);

void print(const char *text);

/* The most bytes that the stack has held. */
unsigned stack_used(void);

#endif
