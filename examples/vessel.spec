# The vessel of specs/vessel.spec, known only through a Python function.
state x       in [0, 10]   cells 15
state y       in [0, 6.5]  cells 15
state heading in [-pi, pi] cells 15 periodic

input surge in [0, 0.18]     levels 4
input sway  in [-0.05, 0.05] levels 4
input yaw   in [-0.1, 0.1]   levels 4

plant python "vessel.py:step"

region dock  = x in [7, 10] and heading in [pi/3, 2*pi/3]
region piers = (x in [2, 2.5] and y <= 3) or (x in [5, 5.5] and y >= 3.5)

abstraction sampled { mu = 0.1, delta = 1e-6 }
spec reach dock within 24 avoid piers
