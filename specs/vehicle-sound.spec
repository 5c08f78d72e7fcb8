# The maze of vehicle.spec with no growth bound, and with the walls avoided between samples too.
state x     in [-0.1, 10.1] cells 51
state y     in [-0.1, 10.1] cells 51
state theta in [-3.5, 3.5]  cells 35

input speed    in [-0.9, 0.9] levels 7
input steering in [-0.9, 0.9] levels 7

plant ode period 0.3 {
  let alpha = atan(tan(steering)/2)
  x'     = speed*cos(alpha + theta)/cos(alpha)
  y'     = speed*sin(alpha + theta)/cos(alpha)
  theta' = speed*tan(steering)
}

abstraction sound

region walls = (
     ((x in [1, 1.2] or x in [3.4, 3.6]) and y <= 9)
  or (x in [2.2, 2.4] and (y <= 5 or y >= 6))
  or ((x in [4.6, 4.8] or x in [7, 7.2]) and y >= 1)
  or (x in [5.8, 6] and (y <= 6 or y >= 7))
  or (x in [8.2, 8.4] and y <= 8.51)
  or (x in [8.4, 9.31] and (y in [3.49, 3.71] or y in [5.89, 6.11] or y in [8.29, 8.51]))
  or (x >= 9.29 and (y in [2.29, 2.51] or y in [4.69, 4.91] or y in [7.09, 7.31]))
)
region target = x in [9, 9.51] and y in [0, 0.51]

start x in [0.5, 0.7] and y in [0.5, 0.7] and theta in [0.5, 0.7]
spec reach target avoid walls
