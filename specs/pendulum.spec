# Swing a pendulum up with a motor too weak to lift it directly. Angle 0 hangs down.
const gravity = 9.81
const length  = 1
const mass    = 1
const damping = 0.05

state angle in [0, 2*pi] cells 160 periodic
state speed in [-8, 8]   cells 160

input torque in [-4, 4] levels 5

plant ode period 0.15 {
  angle' = speed
  speed' = -gravity/length*sin(angle) + (torque - damping*speed)/(mass*length^2)
}

region upright = abs(angle - pi) <= 15*deg and abs(speed) <= 1

start angle in [-10*deg, 10*deg] and abs(speed) <= 0.5
spec reach upright within 10 s
