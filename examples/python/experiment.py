"""How does rain depend on the time step, and what does a step cost? Writes experiment.png."""

import matplotlib.pyplot as plt
import taskrun

HOURS = 1


def rain_by_time_step(time_steps: list[float]) -> list[float]:
    """Steps one plan in arrays of our own."""
    job = taskrun.Job("physics")
    job.set(columns=64, levels=60, steps=1)
    state = job.allocate()
    rain = []
    for dt in time_steps:
        job.fill()
        job.set(dt=dt)
        total = 0.0
        for _ in range(round(HOURS * 3600 / dt)):
            job.run()
            total += state["precipitation"].mean()
        rain.append(total)
    return rain


def thrifty(workload: taskrun.Workload, goal: taskrun.Goal) -> list[list[taskrun.Choice]]:
    """HEFT, but a joule counts as a few milliseconds."""
    order = workload.by_priority(workload.upward_ranks())

    def schedule(weight: float) -> list[taskrun.Choice]:
        return workload.list_schedule(order, lambda _, plan: plan.delivered + weight * plan.joules)

    return [schedule(weight) for weight in (0, 1e-3, 1e-2)]


def main() -> None:
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")

    time_steps = [150.0, 300.0, 600.0, 1200.0, 3600.0]
    left.semilogx(time_steps, rain_by_time_step(time_steps), "o-")
    left.set(xlabel="time step (s)", ylabel=f"precipitation in {HOURS} h (mm)")

    taskrun.add_policy("thrifty", thrifty, objectives=["energy"])
    policies = {"offload": "s", "heft": "^", "thrifty": "x", "taskrun": "."}
    sizes = {"columns": [1024, 4096, 16384]}
    points = taskrun.sweep("physics", sizes, platform="h100", policy=list(policies))
    for policy, marker in policies.items():
        own = [point for point in points if point["policy"] == policy and not point["refusal"]]
        seconds, joules = ([point[column] for point in own] for column in ("seconds", "joules"))
        right.loglog(seconds, joules, marker, label=policy, fillstyle="none")
    right.set(xlabel="modelled time on an H100 node (s)", ylabel="modelled energy (J)")
    right.legend(title="policy")

    figure.savefig("experiment.png")


if __name__ == "__main__":
    main()
