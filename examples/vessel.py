"""The vessel of specs/vessel.spec as a black box, called for one state at a time."""

from math import cos, sin

PERIOD = 5.0


def step(state, inputs):
    x, y, heading = state
    surge, sway, yaw = inputs
    turned = heading + PERIOD * yaw
    if yaw:
        along, across = (sin(turned) - sin(heading)) / yaw, (cos(heading) - cos(turned)) / yaw
    else:
        along, across = PERIOD * cos(heading), PERIOD * sin(heading)
    return x + surge * along - sway * across, y + surge * across + sway * along, turned
