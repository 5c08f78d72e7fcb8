"""Random spec text."""

from hypothesis import strategies as st

UNARY = "sin cos tan asin acos atan exp log sqrt tanh abs sign floor -".split()  # noqa: SIM905
TEMPLATES = [
    *(f"{name}({{0}})" for name in UNARY),
    *(f"({{0}} {op} {{1}})" for op in "+-*/^+-*"),
    *(f"{name}({{0}}, {{1}})" for name in ("min", "max", "atan2")),
    "({0})^2",
    "({0})^-3",
    "clip({0}, -1, 1.5)",
    "(if {0} < 0.3 then {1} else {0})",
]


def numbers(*names, templates=TEMPLATES, leaves=6):
    leaf = st.sampled_from([*names, *names, "0.4", "2", "(-1.5)"])
    return st.recursive(
        leaf, lambda e: st.builds(str.format, st.sampled_from(templates), e, e), max_leaves=leaves
    )


def predicates(*names):
    term = numbers(*names, leaves=3)
    atom = st.builds("{} {} {}".format, term, st.sampled_from(["<", "<=", ">", ">="]), term)
    forms = st.sampled_from(["({} and {})", "({} or {})", "not ({} and {})", "not ({} or {})"])
    return st.recursive(atom, lambda p: st.builds(str.format, forms, p, p), max_leaves=4)


def formulas(*atoms, leaves=6):
    prefixes = ["!", "X", "WX", "F", "G", "F[1,3]", "G[0,2]"]
    forms = [f"({op} {{0}})" for op in prefixes]
    forms += [f"({{0}} {op} {{1}})" for op in ("&", "|", "->", "<->", "U", "R")]
    leaf = st.sampled_from([*atoms * 4, "true", "false"])
    return st.recursive(
        leaf, lambda f: st.builds(str.format, st.sampled_from(forms), f, f), max_leaves=2 * leaves
    )
