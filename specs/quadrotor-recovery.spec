# A tumbling quadrotor rights itself and holds its height, within 5 s.
state y    in [1, 9]    cells 40
state v    in [-6, 6]   cells 40
state roll in [-pi, pi] cells 48 periodic
state rate in [-8, 8]   cells 48

input left  in [0, 18.388] levels 5
input right in [0, 18.388] levels 5

plant ode period 0.1 {
  y'    = v
  v'    = ((left + right)*cos(roll) - 0.25*v)/2.5 - 9.807
  roll' = rate
  rate' = right - left - 0.02255*rate
}
hold 1, 2, 4

region level = y in [3, 7] and abs(v) <= 1 and abs(roll) <= pi/12 and abs(rate) <= 1

abstraction sound
spec reach level within 5 s
