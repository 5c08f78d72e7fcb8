"""Every stated limit. Input past one is refused with `LimitError`; docs/limits.md lists them."""

from bddabs.core.errors import LimitError

SPEC_CHARACTERS = 1_000_000
AXES = 32
AXIS_CELLS = 2**20
CELLS = 2**52  # cell numbers are computed in doubles
INPUTS = 2**20
ROWS = 5 * 10**8  # the pairs that are sampled, or the rows of all tables
SAMPLED_POINTS = 10**12
BIT_ARRAY_BITS = 2**36  # of pairs and memories, each axis padded to a power of two
SUCCESSORS = 2**14  # of one pair
KEY_BITS = 64  # of a listed transition: cell, input and successor
REGION_BOXES = 2 * 10**7  # along the border of one region
KERNEL_OPERATIONS = 20_000  # in one integrator step
INTEGRATOR_STEPS = 1024
HELD_PERIODS = 256
FORMULA_SIZE = 2000  # operators, with one for each step of a bound
AUTOMATON_STATES = 2**17
AUTOMATON_NODES = 2 * 10**6  # of its guards
MONITOR_ENTRIES = 2 * 10**7  # automaton states times the labels that occur
MONITOR_MOVES = 10**6  # of an LTL formula's automaton, times the labels that occur
PATH_CONDITIONS = 16  # that a task asks between samples at some stages
FREE_ATOMS = 12  # where every combination of them is a label
MDP_STATES = 10**8  # times automaton states; also the entries of a Q table
MDP_TRANSITIONS = 3 * 10**8
SAMPLES_OF_A_PAIR = 10**7  # for a plant with noise
MODEL_BYTES = 4 * 10**9  # of a DRN file
LEARNING_STEPS = 10**12
COST_ROWS = 2**22  # combinations of the inputs and last inputs that a cost mentions
TASK_STEPS = 10**6
CERTIFICATE_RUNS = 10**9
EXPORTED_CELLS = 2 * 10**8  # times memories, in a format with a row for each
DRAWN_NODES = 50_000  # and edges of an automaton, in DOT
JOBS = 1024
SHIPPED_BYTES = 2**28  # of a plant's files, sent to a cluster
STORED_BYTES = 2**32  # of a controller file, unpacked


def require(amount: float, limit: float, what: str, advice: str) -> None:
    if amount > limit:
        raise LimitError(f"{rounded(amount)} {what}: the limit is {rounded(limit)}. {advice}")


def rounded(amount: float) -> str:
    """A count as people read it: 23,655 or 1e13."""
    if amount < 1e7:
        return f"{round(amount):,}"
    return f"{amount:.3g}".replace("e+0", "e").replace("e+", "e")
