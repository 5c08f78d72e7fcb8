# Gymnasium's CartPole-v1, as its own Euler map: a shield for it, on 1.3e8 cells.
const tau = 0.02

state x     in [-2.4, 2.4]       cells 64
state v     in [-3, 3]           cells 128
state angle in [-12*deg, 12*deg] cells 128
state rate  in [-3, 3]           cells 128

input action in {0, 1}

plant map {
  let force = 20*action - 10
  let push = (force + 0.05*rate^2*sin(angle))/1.1
  let spin = (9.8*sin(angle) - push*cos(angle))/(0.5*(4/3 - 0.1*cos(angle)^2/1.1))
  next x     = x + tau*v
  next v     = v + tau*(push - 0.05*spin*cos(angle)/1.1)
  next angle = angle + tau*rate
  next rate  = rate + tau*spin
}
hold 1, 2, 3, 4

abstraction sound
start abs(x) <= 0.05 and abs(v) <= 0.05 and abs(angle) <= 0.05 and abs(rate) <= 0.05
spec stay true
