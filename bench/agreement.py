#!/usr/bin/env python3
"""Checks each workload's loss and gradients against libtorch's, from the same weights and inputs.

Exits 1 if one differs by more than rounding explains.
"""

import sys
import tempfile

import harness


def tolerances(workload: str) -> tuple[float, float]:
    """For the loss and for each gradient, as the norm of the difference over the norm of libtorch's."""
    if workload == "scalar_chain":
        return 1e-12, 1e-12
    # Among a million units, rounding may put one on the other side of a ReLU or of a maximum, which moves a whole term.
    return 1e-5, 5e-3 if workload in ("wide_mlp", "cnn") else 1e-4


def main() -> int:
    parser = harness.parser(__doc__, "the workloads to check, by default all", rounds=None)
    options = parser.parse_args(namespace=harness.Options())
    workloads = harness.chosen(parser, options, list(harness.TARGETS))
    programs = harness.tapegrad_workloads(options), harness.libtorch_workloads(options)
    results: harness.Results = {}
    with tempfile.TemporaryDirectory() as folder:
        for program in programs:
            harness.measure(options, [*program, "--exchange", folder, *workloads], results)

    rows, unlike = [], []
    for name in workloads:
        (loss, *errors), limits = results[name], tolerances(name)
        checks = list(zip(errors, limits, strict=True))
        rows.append([f"`{name}`", f"{loss:.7g}", *(f"{number:.1e}" for check in checks for number in check)])
        if not all(error <= limit for error, limit in checks):
            unlike.append(name)
    harness.print_table(["Workload", "Loss", "Its error", "Limit", "Worst gradient's error", "Limit"], rows)
    return harness.verdict(unlike)


if __name__ == "__main__":
    sys.exit(main())
