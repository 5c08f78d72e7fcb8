# Balance a pole on a cart, with Gymnasium's constants: 4 coupled states and 8.4e6 cells.
state x     in [-2.4, 2.4]   cells 32
state v     in [-3, 3]       cells 64
state angle in [-0.21, 0.21] cells 64
state rate  in [-1.5, 1.5]   cells 64

input force in [-10, 10] levels 11

plant ode period 0.1 {
  let push = (force + 0.05*rate^2*sin(angle))/1.1
  let spin = (9.8*sin(angle) - push*cos(angle))/(0.5*(4/3 - 0.1*cos(angle)^2/1.1))
  x'     = v
  v'     = push - 0.05*spin*cos(angle)/1.1
  angle' = rate
  rate'  = spin
}
hold 1

abstraction sound
spec stay true
