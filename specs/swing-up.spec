# Swing a hanging pole up, and keep the cart on its track: 4 coupled states and 5.3e6 cells.
state x     in [-2.4, 2.4] cells 24
state v     in [-4, 4]     cells 32
state angle in [-pi, pi]   cells 96 periodic
state rate  in [-9, 9]     cells 72

input force in [-10, 10] levels 5

plant ode period 0.04 {
  let push = (force + 0.05*rate^2*sin(angle))/1.1
  let spin = (9.8*sin(angle) - push*cos(angle))/(0.5*(4/3 - 0.1*cos(angle)^2/1.1))
  x'     = v
  v'     = push - 0.05*spin*cos(angle)/1.1
  angle' = rate
  rate'  = spin
}
hold 1, 2, 4

region upright = abs(x) <= 1.8 and abs(v) <= 1.5 and abs(angle) <= 0.2 and abs(rate) <= 1

abstraction sound
start x in [0, 0.1] and v in [0, 0.1] and angle in [3.1, 3.13] and rate in [0, 0.1]
spec reach upright
