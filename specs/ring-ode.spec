# 6 rooms in a ring, each with a heater, as an ODE: 3.0e6 cells.
state t0 in [19, 22] cells 12
state t1 in [19, 22] cells 12
state t2 in [19, 22] cells 12
state t3 in [19, 22] cells 12
state t4 in [19, 22] cells 12
state t5 in [19, 22] cells 12

input u0 in {0, 1}
input u1 in {0, 1}
input u2 in {0, 1}
input u3 in {0, 1}
input u4 in {0, 1}
input u5 in {0, 1}

disturbance outside in [-3, 3]

plant ode period 1 {
  t0' = 0.05*(t5 + t1 - 2*t0) + 0.016*(outside - t0) + 0.025*(50 - t0)*u0
  t1' = 0.05*(t0 + t2 - 2*t1) + 0.016*(outside - t1) + 0.025*(50 - t1)*u1
  t2' = 0.05*(t1 + t3 - 2*t2) + 0.016*(outside - t2) + 0.025*(50 - t2)*u2
  t3' = 0.05*(t2 + t4 - 2*t3) + 0.016*(outside - t3) + 0.025*(50 - t3)*u3
  t4' = 0.05*(t3 + t5 - 2*t4) + 0.016*(outside - t4) + 0.025*(50 - t4)*u4
  t5' = 0.05*(t4 + t0 - 2*t5) + 0.016*(outside - t5) + 0.025*(50 - t5)*u5
}

abstraction sound
spec stay true
