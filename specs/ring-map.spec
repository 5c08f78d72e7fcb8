# 10 rooms in a ring, each with a heater, as a map: 6.0e7 cells.
state t0 in [19, 22] cells 6
state t1 in [19, 22] cells 6
state t2 in [19, 22] cells 6
state t3 in [19, 22] cells 6
state t4 in [19, 22] cells 6
state t5 in [19, 22] cells 6
state t6 in [19, 22] cells 6
state t7 in [19, 22] cells 6
state t8 in [19, 22] cells 6
state t9 in [19, 22] cells 6

input u0 in {0, 1}
input u1 in {0, 1}
input u2 in {0, 1}
input u3 in {0, 1}
input u4 in {0, 1}
input u5 in {0, 1}
input u6 in {0, 1}
input u7 in {0, 1}
input u8 in {0, 1}
input u9 in {0, 1}

disturbance outside in [-3, 3]

plant map {
  next t0 = t0 + 0.05*(t9 + t1 - 2*t0) + 0.016*(outside - t0) + 0.025*(50 - t0)*u0
  next t1 = t1 + 0.05*(t0 + t2 - 2*t1) + 0.016*(outside - t1) + 0.025*(50 - t1)*u1
  next t2 = t2 + 0.05*(t1 + t3 - 2*t2) + 0.016*(outside - t2) + 0.025*(50 - t2)*u2
  next t3 = t3 + 0.05*(t2 + t4 - 2*t3) + 0.016*(outside - t3) + 0.025*(50 - t3)*u3
  next t4 = t4 + 0.05*(t3 + t5 - 2*t4) + 0.016*(outside - t4) + 0.025*(50 - t4)*u4
  next t5 = t5 + 0.05*(t4 + t6 - 2*t5) + 0.016*(outside - t5) + 0.025*(50 - t5)*u5
  next t6 = t6 + 0.05*(t5 + t7 - 2*t6) + 0.016*(outside - t6) + 0.025*(50 - t6)*u6
  next t7 = t7 + 0.05*(t6 + t8 - 2*t7) + 0.016*(outside - t7) + 0.025*(50 - t7)*u7
  next t8 = t8 + 0.05*(t7 + t9 - 2*t8) + 0.016*(outside - t8) + 0.025*(50 - t8)*u8
  next t9 = t9 + 0.05*(t8 + t0 - 2*t9) + 0.016*(outside - t9) + 0.025*(50 - t9)*u9
}

abstraction sound
spec stay true
