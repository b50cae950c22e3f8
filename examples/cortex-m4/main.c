/* Print the activity of each window as it completes, with every class's probability in millionths. */
#include "board.h"
#include "model.h"

static harda_stream stream;

static void print_number(unsigned number)
{
    char text[12], *digit = text + sizeof text - 1;
    *digit = '\0';
    do {
        *--digit = (char)('0' + number % 10);
    } while (number /= 10);
    print(digit);
}

int main(void)
{
    float sample[HARDA_CHANNELS]; /* in the order of harda_channel_names, and in harda_channel_units */
    harda_stream_start(&stream, HARDA_CAN_SMOOTH);
    while (read_sample(sample, HARDA_CHANNELS)) {
        const int activity = harda_stream_push(&stream, sample);
        if (activity < 0) continue;
        print(harda_class_names[activity]);
        for (int i = 0; i < HARDA_CLASSES; i++) {
            print("\t");
            print_number((unsigned)(1e6f * stream.probabilities[i] + 0.5f));
        }
        print("\n");
    }
    print_number(stack_used());
    print(" bytes of stack were used.\n");
    return 0;
}
