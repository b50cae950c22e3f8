"""python from_serial.py /dev/ttyUSB0 115200 | harda predict RUN -"""

import sys

import serial

with serial.Serial(sys.argv[1], int(sys.argv[2])) as port:
    port.readline()  # which may be cut
    while True:
        sys.stdout.buffer.write(port.read(port.in_waiting or 1))
        sys.stdout.buffer.flush()
