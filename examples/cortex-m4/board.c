/* Start-up for a Cortex-M4. The sensor and the console are the emulator's, through Arm's semihosting: on a board,
   put your drivers in their place. */
#include "board.h"

#include <stdint.h>

enum { OPEN = 0x01, WRITE_TEXT = 0x04, READ = 0x06, EXIT = 0x18 }; /* semihosting's calls */
enum { READ_BINARY = 1, FINISHED = 0x20026, FAILED = 0x20023 };    /* and their arguments */

#define UNTOUCHED 0x5ca1ab1eu
#define COPROCESSOR_ACCESS (*(volatile uint32_t *)0xe000ed88)

extern uint32_t data_in_flash[], data_begin[], data_end[], bss_begin[], bss_end[], stack_top[]; /* from memory.ld */
int main(void);
void reset(void);

static int host(int call, uintptr_t argument)
{
    register int r0 __asm__("r0") = call;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

int read_sample(float *sample, unsigned channels)
{
    static const char name[] = "samples.bin"; /* float32, as [time][channels] */
    static int file = -1;
    if (file < 0) {
        const uintptr_t opening[] = {(uintptr_t)name, READ_BINARY, sizeof name - 1};
        file = host(OPEN, (uintptr_t)opening);
    }
    const uintptr_t reading[] = {(uintptr_t)file, (uintptr_t)sample, channels * sizeof *sample};
    return file >= 0 && host(READ, (uintptr_t)reading) == 0; /* it gives the bytes that were not read */
}

void print(const char *text) { host(WRITE_TEXT, (uintptr_t)text); }

unsigned stack_used(void)
{
    const uint32_t *word = bss_end;
    while (*word == UNTOUCHED) word++;
    return (uintptr_t)stack_top - (uintptr_t)word;
}

static void fault(void)
{
    print("The processor faulted. Is the stack large enough?\n");
    for (;;) host(EXIT, FAILED);
}

void reset(void)
{
    uint32_t *stack;
    COPROCESSOR_ACCESS |= 0xfu << 20; /* the floating-point unit is off after a reset */
    __asm__ volatile("dsb\n isb\n mov %0, sp" : "=r"(stack) : : "memory");
    for (uint32_t *to = data_begin, *from = data_in_flash; to < data_end;) *to++ = *from++;
    for (uint32_t *to = bss_begin; to < bss_end;) *to++ = 0;
    for (volatile uint32_t *to = bss_end; to < stack;) *to++ = UNTOUCHED;
    host(EXIT, main() == 0 ? FINISHED : FAILED);
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
