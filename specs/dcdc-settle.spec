# A boost converter must get near its set point and remain there: SCOTS's `dcdc_bdd`, on SCOTS's grid.
const xc = 70
const xl = 3
const rc = 0.005
const rl = 0.05
const ro = 1
const vs = 1
const eta = 0.005  # the size of a cell

state current in [0.65 - eta/2, 1.65 + eta/2] cells 201 error eta/1e10
state voltage in [4.95 - eta/2, 5.95 + eta/2] cells 201 error eta/1e10

input mode in {1, 2}

plant ode period 0.5 steps 5 {
  let a11 = if mode == 1 then -rl/xl else -(rl + ro*rc/(ro + rc))/xl
  let a12 = if mode == 1 then 0 else -ro/(5*xl*(ro + rc))
  let a21 = if mode == 1 then 0 else 5*ro/(xc*(ro + rc))
  let a22 = -1/(xc*(ro + rc))
  current' = a11*current + a12*voltage + vs/xl
  voltage' = a21*current + a22*voltage
}

abstraction growth {
  radius.current' = a11*radius.current + abs(a12)*radius.voltage
  radius.voltage' = abs(a21)*radius.current + a22*radius.voltage
}

check at samples
spec settle current in [1.1, 1.6] and voltage in [5.4, 5.9]
