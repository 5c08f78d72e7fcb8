# Keep two rooms comfortable with one heater that serves one room at a time.
# Temperatures are in degrees Celsius, time in minutes.
const outside  = 5
const water    = 55
const wall     = 0.02   # between the rooms
const leak     = 0.006  # to the outside
const radiator = 0.009

state kitchen in [17, 24] cells 140
state bedroom in [17, 24] cells 140

input valve in {0, 1, 2}  # off, kitchen, bedroom

plant ode period 2 {
  let heat_kitchen = if valve == 1 then radiator*(water - kitchen) else 0
  let heat_bedroom = if valve == 2 then radiator*(water - bedroom) else 0
  kitchen' = wall*(bedroom - kitchen) + leak*(outside - kitchen) + heat_kitchen
  bedroom' = wall*(kitchen - bedroom) + leak*(outside - bedroom) + heat_bedroom
}

region comfortable = kitchen in [20, 22] and bedroom in [18.5, 20.5]

spec stay comfortable
