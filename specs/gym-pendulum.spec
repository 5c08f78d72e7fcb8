# Swing Gymnasium's pendulum up within one episode. Angle 0 is upright. Needs the extra "gym".
state angle in [-pi, pi] cells 80 periodic
state speed in [-8, 8]   cells 48

input torque in [-2, 2] levels 5

plant gym "Pendulum-v1" repeat 4  # hold each input for 4 of its steps

abstraction sampled { mu = 0.3 }
certify { risk = 0.005 }

start abs(speed) <= 1
spec reach abs(angle) <= 18*deg and abs(speed) <= 1 within 49
