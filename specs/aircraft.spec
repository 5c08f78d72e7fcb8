# An airliner lands: SCOTS's `aircraft`, on SCOTS's grid of 8.1 million cells.
const m = 60000
const g = 9.81

# The size of a cell and the sensor error, on each axis.
const eta_V = 25/362
const eta_gamma = 3*deg/66
const eta_H = 56/334
const z_V = 0.0125
const z_gamma = 0.0025*deg
const z_H = 0.05

state V     in [839.5*eta_V, 1201.5*eta_V]      cells 362 error z_V      # speed
state gamma in [-66.5*eta_gamma, 0.5*eta_gamma] cells 67  error z_gamma  # path angle
state H     in [-0.5*eta_H, 334.5*eta_H]        cells 335 error z_H      # height

input thrust in {0, 32000}
input alpha  in [0, 7.875*deg] levels 8  # angle of attack

plant ode period 0.25 steps 5 {
  let c = 1.25 + 4.2*alpha
  let D = 2.7 + 3.08*c^2
  V'     = (thrust*cos(alpha) - D*V^2 - m*g*sin(gamma))/m
  gamma' = (thrust*sin(alpha) + 68.6*c*V^2 - m*g*cos(gamma))/(m*V)
  H'     = V*sin(gamma)
}

abstraction growth {
  radius.V'     = -0.00191867*D*radius.V + 9.81*radius.gamma + 0.108
  radius.gamma' = (0.002933 + 0.004802*alpha)*radius.V + 0.003623*radius.gamma + 0.002
  radius.H'     = 0.07483*radius.V + 83.22*radius.gamma
}

# SCOTS limits the sink rate by a formula in the centre of a cell. A region is judged on a cell's
# widened box, whose worst corner has the highest speed and the lowest angle, so the formula is
# written here in terms of that corner.
const r_V = eta_V/2 + z_V
const r_gamma = eta_gamma/2 + z_gamma
region gentle = (V - r_V)*sin(gamma + r_gamma) - r_V - V*(eta_gamma/2 - z_gamma) >= -0.91
region touchdown = V in [63, 75] and gamma in [-3*deg, 0] and H in [0, 2.5] and gentle

check at samples
spec reach touchdown
