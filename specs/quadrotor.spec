# A planar quadrotor flies over a wall: 6 coupled states and 5.4e8 cells.
state x    in [0, 8]      cells 64
state y    in [0, 4]      cells 32
state vx   in [-2, 2]     cells 16
state vy   in [-2, 2]     cells 16
state tilt in [-0.4, 0.4] cells 32
state rate in [-2, 2]     cells 32

input thrust in [9.81 - 4, 9.81 + 4] levels 5
input torque in [-6, 6] levels 9

plant ode period 0.35 {
  x' = vx;      vx' = -thrust*sin(tilt)
  y' = vy;      vy' = thrust*cos(tilt) - 9.81
  tilt' = rate; rate' = torque
}
hold 1

region wall = x in [3.5, 4.5] and y <= 2
region calm = abs(vx) <= 1 and abs(vy) <= 1 and abs(tilt) <= 0.3 and abs(rate) <= 1.5
region pad  = x in [5.5, 7.5] and y in [0.5, 2] and calm
region rest = abs(vx) <= 0.1 and abs(vy) <= 0.1 and abs(tilt) <= 0.02 and abs(rate) <= 0.1

abstraction sound
check at samples
start x in [0.9, 1.1] and y in [0.9, 1.1] and rest
spec reach pad avoid wall
