# A DC motor holds its speed against an unknown load, within its current limit. SI units.
const R = 1
const L = 0.5
const K = 0.01
const J = 0.01
const b = 0.1

state speed   in [-0.2, 2] cells 55
state current in [-2, 20] cells 50

input voltage in [0, 24] levels 7
disturbance load in [-0.005, 0.005]

plant ode period 0.04 {
  speed'   = (K*current - b*speed - load)/J
  current' = (voltage - R*current - K*speed)/L
}

abstraction sound
start speed <= 0.1 and abs(current) <= 0.5
spec settle speed in [0.85, 1.15] avoid current > 16
