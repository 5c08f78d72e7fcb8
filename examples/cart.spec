# A cart on a short track must not hit the ends.
state x in [-1.2, 1.2] cells 96
state v in [-2, 2] cells 80

input force in [-2, 2] levels 5
disturbance gust in [-0.1, 0.1]

plant map {
  next x = x + 0.2*v + 0.02*(force + gust)
  next v = v + 0.2*(force + gust)
}

abstraction sound
start abs(x) <= 0.5 and abs(v) <= 0.5
spec stay abs(x) <= 1
