# A boost converter must stay near its set point: SCOTS's `dcdc`, on SCOTS's grid.
const xc = 70
const xl = 3
const rc = 0.005
const rl = 0.05
const ro = 1
const vs = 1
const eta = 0.0005  # the size of a cell

state current in [1.1505 - eta/2, 1.55 + eta/2]   cells 800 error eta/1e10
state voltage in [5.4505 - eta/2, 5.8495 + eta/2] cells 799 error eta/1e10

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
spec stay current in [1.15, 1.55] and voltage in [5.45, 5.85]
