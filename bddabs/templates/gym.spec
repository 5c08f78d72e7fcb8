# Gymnasium's car drives up to its flag. Solve it with `bddabs synth` and this file's name.

# The numbers of the unwrapped environment's `state`, in order.
state position in [-1.201, 0.601]   cells 36
state velocity in [-0.0701, 0.0701] cells 28

# The numbers of an action.
input push in {0, 2}

# Each input is held for `repeat` of its steps, so that a step crosses more than one cell.
plant gym "MountainCar-v0" repeat 20

# Fewer calls, for a weaker promise.
abstraction sampled { mu = 0.4 }
certify { risk = 0.02 }

start position in [-0.6, -0.4] and velocity == 0
spec reach position >= 0.5
