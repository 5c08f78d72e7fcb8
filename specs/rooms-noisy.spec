# Warm a draughty room to a narrow band within half an hour, without overheating it.
state temperature in [14, 26] cells 120
input heat in [0, 1] levels 5
noise draught ~ normal(0, 0.12)

plant ode period 3 { temperature' = 0.03*(10 - temperature) + 0.55*heat + draught }

start temperature in [16, 17]
spec reach temperature in [20.5, 21] within 10 avoid temperature > 21.5
