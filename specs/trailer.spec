# Park a car with a trailer in a bay, reversing where it must: 4 coupled states and 1.9e7 cells.
state x       in [0, 24]   cells 96
state y       in [0, 16]   cells 64
state heading in [-pi, pi] cells 96 periodic
state hitch   in [-1, 1]   cells 32

input speed in {-1, 1}
input steer in [-0.6, 0.6] levels 7

plant ode period 0.6 {
  let turn = speed*tan(steer)/2.5
  x'       = speed*cos(heading)
  y'       = speed*sin(heading)
  heading' = turn
  hitch'   = turn - speed*sin(hitch)/4
}
hold 1, 2, 4, 8

region kerb = y <= 6 and (x <= 10 or x >= 14)
region bay  = x in [11, 13] and y in [5, 7] and heading in [75*deg, 105*deg] and abs(hitch) <= 0.25

abstraction sound
start x in [4, 4.4] and y in [10, 10.4] and heading in [0, 0.1] and hitch in [0, 0.1]
spec reach bay avoid kerb
