"""What would the optical coprocessor need in order to win? Writes optical_sweep.png.

    optical_sweep.py [TRUNCATION]

The emulator measures the error of a direct spherical transform at each bit depth. The model gives
its time and energy at each frame rate, beside those of the host's CPU, which is assumed too.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import taskrun

BITS = [6, 8, 10, 12, 14]
RATES = [1e2, 2e4, 1e6, 1e8, 1e10]
FIELDS = 1000  # which share the calibration of the filters
ANY_ERROR = 1e3


def platform(folder: Path, bits: int, hertz: float, link: float = 8e9) -> str:
    """The panels have so many bits, and the camera four more, with noise of one step of theirs."""
    path = folder / "platform.txtpb"
    path.write_text(f"""
        host_bytes: 64e9
        devices {{ name: "cpu0" threads: 8 flops: 250e9 bandwidth: 40e9
          idle_watts: 15 busy_watts: 95 }}
        devices {{ name: "optical0" flops: 10e9 bandwidth: 10e9 memory_bytes: 4e9
          idle_watts: 20 busy_watts: 60
          optics {{ processors: "astigmatic" input_hertz: {hertz} filter_hertz: {hertz}
                    input_levels: {2**bits} filter_levels: {2**bits}
                    camera_bits: {bits + 4} camera_noise: {2 ** -(bits + 2)} }} }}
        links {{ devices: "optical0" rate_in: {link} rate_out: {link}
          latency: 0 joules_per_byte: 0 }}
        format_version: 1""")
    return str(path)


def main(folder: Path, truncation: int) -> None:
    sphere: dict[str, float | str] = {"grid": f"F{truncation + 1}", "truncation": truncation}

    def modelled(device: str, file: str) -> dict[str, Any]:
        many = sphere | {"fields": FIELDS}
        return taskrun.simulate(
            "sh-direct", many, platform=file, devices=device, tolerance=ANY_ERROR
        )

    errors = []
    for bits in BITS:
        file = platform(folder, bits, RATES[0])
        run = taskrun.run(
            "sh-direct", sphere, platform=file, devices="optical", tolerance=ANY_ERROR
        )
        errors.append(run.report["optical"][0]["measured_error"])
        print(f"{bits} bits: error {errors[-1]:.2g}")

    figure, axes = plt.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
    cpu = modelled("cpu", file)
    for hertz, link in [(hertz, 8e9) for hertz in RATES] + [(RATES[-1], 8e11)]:
        reports = [modelled("optical", platform(folder, bits, hertz, link)) for bits in BITS]
        label = f"{hertz:.0e} Hz, {link / 1e9:.0f} GB/s"
        for axis, figure_name in zip(axes, ("seconds", "joules"), strict=True):
            axis.loglog([one[figure_name] / FIELDS for one in reports], errors, "o-", label=label)
        time, energy = (reports[0][name] / cpu[name] for name in ("seconds", "joules"))
        print(f"{label}: {time:.3g} times the CPU's time, and {energy:.3g} times its energy")
    for axis, figure_name in zip(axes, ("seconds", "joules"), strict=True):
        axis.axvline(
            cpu[figure_name] / FIELDS, color="black", linestyle="--", label="the CPU, exact"
        )
        axis.set(xlabel=f"modelled {figure_name} for a field")
    for bits, error in zip(BITS, errors, strict=True):
        axes[0].annotate(f" {bits} bits", (cpu["seconds"] / FIELDS, error), fontsize="small")
    axes[0].set(ylabel="relative error, emulated")
    axes[1].legend(loc="upper left", bbox_to_anchor=(1, 1))
    figure.suptitle(f"The direct transform at T{truncation}, with assumed powers and links")
    figure.savefig("optical_sweep.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 63)
