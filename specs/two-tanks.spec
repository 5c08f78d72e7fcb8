# Two tanks joined at the bottom. A pump and a valve bring the second to its level and hold it there.
# Metres and seconds.
const area = 0.0154
const pipe = 3.6e-5
const g = 9.81

state first  in [0, 0.62] cells 31
state second in [0, 0.62] cells 31

input pump  in [0, 1e-4] levels 3
input valve in {0, 1}

plant ode period 10 {
  let across = valve*pipe*sign(first - second)*sqrt(2*g*abs(first - second))
  first'  = (pump - across)/area
  second' = (across - 0.5*pipe*sqrt(2*g*second))/area
}

certify { horizon = 60 }
start first in [0.05, 0.15] and second in [0.05, 0.15]
spec settle second in [0.18, 0.26] avoid first > 0.6
