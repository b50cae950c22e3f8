"""python from_lsl.py NAME | harda predict RUN - --columns time,acc_x,acc_y,acc_z"""

import sys

import pylsl

inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", sys.argv[1])[0])
while True:
    for sample, time in zip(*inlet.pull_chunk(timeout=0.2), strict=True):
        print(time, *sample, sep=",", flush=True)
