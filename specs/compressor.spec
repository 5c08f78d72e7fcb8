# A Moore-Greitzer compressor moves to another working point, round a region to keep out of.
# The pressure hardly moves in a period, so an input is held for up to 8.
state flow     in [0.44, 0.54] cells 50
state pressure in [0.6, 0.7]   cells 250

input bleed    in [-0.05, 0.05] levels 11
input throttle in [0.5, 0.8]    levels 31

plant ode period 0.1 {
  let off = flow - 0.25
  flow'     = (1/3.5 + 0.18 + 5.76*off*(0.1875 - off^2) - pressure)/8 + bleed
  pressure' = (flow - throttle*sqrt(pressure))/128
}
hold 1, 8

region working  = abs(flow - 0.5039) <= 0.003 and abs(pressure - 0.6605) <= 0.003
region obstacle = flow in [0.52, 0.526] and pressure in [0.658, 0.664]

abstraction sound
spec settle working avoid obstacle
