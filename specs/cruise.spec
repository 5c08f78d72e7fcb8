# Adaptive cruise control: keep a safe headway behind a car whose speed we cannot choose.
# Metres and seconds; inputs are accelerations.
const headway = 1.2

state gap  in [0, 120] cells 60
state own  in [0, 30]  cells 30
state lead in [10, 25] cells 15

input pedal in [-3, 2] levels 6
disturbance whim in [-0.5, 0.5]

plant ode period 1 {
  gap'  = lead - own
  own'  = pedal - (0.1 + 5*own + 0.25*own^2)/1650
  lead' = 0.1*(17.5 - lead) + whim
}

abstraction sound
start gap in [55, 65] and own in [17, 19] and lead in [16, 19]
spec stay gap >= headway*own + 2
