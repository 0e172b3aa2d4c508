"""For `taskrun bench`: prints the seconds of each timed step of a graph, through Python.

steps.py GRAPH DEVICE THREADS COLUMNS NPROMA REPEATS
"""

import sys
import timeit

import taskrun

graph, device, threads, columns, nproma, repeats = sys.argv[1:]
with taskrun.Job(graph, devices=device, threads=threads) as job:
    job.set(columns=int(columns), **({"steps": 1} if graph == "physics" else {}))
    job.allocate(int(nproma), resident=device.startswith("cuda"))
    job.fill()
    job.run()
    print(*timeit.repeat(job.run, number=1, repeat=int(repeats)))
