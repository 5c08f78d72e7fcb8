# Drive Gymnasium's car to its flag within one episode. Needs the extra "gym".
# The ranges are a little wider than its own, since it rounds observations to float32.
state position in [-1.201, 0.601]   cells 54
state velocity in [-0.0701, 0.0701] cells 42

input push in {0, 1, 2}  # left, none, right

plant gym "MountainCar-v0" repeat 10  # hold each input for 10 of its steps

abstraction sampled { mu = 0.3 }
certify { risk = 0.005 }

start position in [-0.6, -0.4] and velocity == 0
spec reach position >= 0.5 and velocity >= 0 within 20
