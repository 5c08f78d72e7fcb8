# Fill the lower tank without letting the upper one overflow. Levels are in metres.
state upper in [0, 1] cells 50
state lower in [0, 1] cells 50

input pump in [0, 0.08] levels 5

plant python "tank.py:step" batched

start upper <= 0.2 and lower <= 0.2
spec reach lower in [0.5, 0.7] avoid upper >= 0.95
