# The vessel of vessel.spec, with twice the cells on each axis.
state x       in [0, 10]   cells 30
state y       in [0, 6.5]  cells 30
state heading in [-pi, pi] cells 30 periodic

input surge in [0, 0.18]     levels 4
input sway  in [-0.05, 0.05] levels 4
input yaw   in [-0.1, 0.1]   levels 4

plant ode period 5 {
  x'       = surge*cos(heading) - sway*sin(heading)
  y'       = surge*sin(heading) + sway*cos(heading)
  heading' = yaw
}

region dock  = x in [7, 10] and heading in [pi/3, 2*pi/3]
region piers = (x in [2, 2.5] and y <= 3) or (x in [5, 5.5] and y >= 3.5)

abstraction sampled { mu = 0.1, delta = 1e-6 }
spec reach dock within 24 avoid piers
