# The vessel docks. Whenever it is in the shipping lane, it is out again within eight steps.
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

region dock  = x in [7, 10] and heading in [pi/3, 2*pi/3]
region piers = (x in [2, 2.5] and y <= 3) or (x in [5, 5.5] and y >= 3.5)
region lane  = x in [4, 6]

spec ltlf G (lane -> F[0, 8] !lane) & F dock avoid piers
