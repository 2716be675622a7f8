import runpy
from pathlib import Path


def test_both_learners_balance_the_pole_far_longer_than_chance(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "gymnasium_cartpole.py"))
    lines = (line.split(": ") for line in capsys.readouterr().out.splitlines())
    steps = {name: float(figure) for name, figure in lines}
    assert min(steps["bottleneck"], steps["ktd"]) > 3 * steps["random"]
