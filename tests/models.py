"""MDPs, automata and machines that several tests use."""

from pathlib import Path

from helpers import ROOT


def drn(states, name="model.drn"):
    """Each state is its labels and its actions; an action maps targets to probabilities."""
    choices = sum(len(actions) for _, actions in states)
    text = f"@type: MDP\n@parameters\n\n@reward_models\n\n@nr_states\n{len(states)}\n"
    text += f"@nr_choices\n{choices}\n@model\n"
    for number, (labels, actions) in enumerate(states):
        text += " ".join(["state", str(number), *labels]) + "\n"
        for k, action in enumerate(actions):
            text += f"\taction {k}\n" + "".join(
                f"\t\t{t} : {p}\n" for t, p in sorted(action.items())
            )
    Path(name).write_text(text)
    return name


# From 0, the first action gambles; the second is safe, and goes round 3 and 4.
GAMBLE = [
    (["init"], [{1: 0.7, 2: 0.3}, {3: 1}]),
    (["a", "b"], [{1: 1}]),
    ([], [{2: 1}]),
    (["a"], [{4: 1}]),
    (["b"], [{3: 1}]),
]


GENERALISED = """HOA: v1 /* GF a & GF b */ name: "both" States: 1 Start: 0
AP: 2 "b" "a" Alias: @a 1 acc-name: generalized-Buchi 2 Acceptance: 2 (Inf(0) & Inf(1))
--BODY-- State: 0 "only" [@a & !0] 0 {0} [0 & !@a] 0 {1} [0&1] 0 {0 1} [!(0 | 1)] 0 --END--"""


COFFEE = (ROOT / "specs/office-coffee.spec").read_text().rpartition("spec ")[0]


MACHINE = """
0 # the first state
[2]
(0,0,'!coffee&!plants',ConstantRewardFunction(0))
(0,1,'coffee&!plants',ConstantRewardFunction(0))

(1, 1, "!office&!plants", ConstantRewardFunction(0))
(1,2,'office&True',ConstantRewardFunction(1))
"""
