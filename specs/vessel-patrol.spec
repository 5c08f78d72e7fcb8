# The vessel shuttles between the two ends of the harbour for ever, and turns no more than it must.
state x       in [0, 10]   cells 15
state y       in [0, 6.5]  cells 15
state heading in [-pi, pi] cells 15 periodic

input surge in [0, 0.18]     levels 4
input sway  in [-0.05, 0.05] levels 4
input yaw   in [-0.1, 0.1]   levels 4

plant ode period 5 {
  x'       = surge*cos(heading) - sway*sin(heading)
  y'       = surge*sin(heading) + sway*cos(heading)
  heading' = yaw
}

region piers = (x in [2, 2.5] and y <= 3) or (x in [5, 5.5] and y >= 3.5)
region west  = x <= 2 and y >= 3.9
region east  = x >= 7

cost abs(yaw - last.yaw)
spec patrol west, east avoid piers
