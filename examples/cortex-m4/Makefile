# A whole program for a Cortex-M4 with its floating-point unit, on QEMU's board mps2-an386.
# Put model.c and model.h here (harda export SMALL --out model.c), and the sensor's samples in samples.bin.
CC = arm-none-eabi-gcc
CFLAGS = -std=c99 -O2 -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 \
	-Wall -Wextra -Wpedantic -Wdouble-promotion -Werror -ffunction-sections -fdata-sections
LDFLAGS = -nostartfiles --specs=nano.specs -T memory.ld -Wl,--gc-sections

program.elf: main.c board.c model.c board.h model.h memory.ld
	$(CC) $(CFLAGS) $(LDFLAGS) main.c board.c model.c -lm -o $@
	arm-none-eabi-size $@

run: program.elf samples.bin
	qemu-system-arm -machine mps2-an386 -display none -serial none -monitor none -chardev stdio,id=console \
		-semihosting-config enable=on,chardev=console $(QEMU_FLAGS) -kernel program.elf

.PHONY: run
