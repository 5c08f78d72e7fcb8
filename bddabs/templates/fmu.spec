# A cart parks short of a wall. Solve it with `bddabs synth` and this file's name.

# Each state is cut into cells. A step should cross more than one; `bddabs explain` helps if not.
state position in [0, 4]      cells 40
state speed    in [-1.5, 1.5] cells 20

# Inputs are a finite set. Each is held for one period.
input force in [-1, 1] levels 5

# A unit for FMI 2 or 3, with variables of these names. For others, add { speed = "cart.v" }.
plant fmu "NAME.fmu" period 0.6

# Fewer calls, for a weaker promise.
abstraction sampled { mu = 0.3 }
certify { risk = 0.01 }

region parked = abs(position - 3) <= 0.3 and abs(speed) <= 0.3
region wall   = position >= 3.7

# Every cell that the start touches must win. Leave it out to get the largest winning region.
start position in [0.4, 0.6] and abs(speed) <= 0.1

# Other tasks: stay R, settle R, patrol R1, R2, and ltlf FORMULA.
spec reach parked avoid wall
