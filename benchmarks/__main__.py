import argparse
import logging
import os
import platform
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.workload import Workload

SPEED = [
    "release",
    "peers",
    "eggs",
    "scaling",
    "startup",
    "search",
    "gradient",
    "objects",
    "overhead",
    "store",
]
ACCURACY = ["refinement", "calibration", "intervals", "halves", "power", "design"]


def processor() -> str:
    described = Path("/proc/cpuinfo")
    lines = described.read_text().splitlines() if described.exists() else []
    return next((line.split(": ")[1] for line in lines if line.startswith("model name")), platform.machine())


def _parts() -> list[str]:
    return [
        f"{name}:{part}"
        for name in ("release", "peers", "calibration")
        for part in import_module(f"benchmarks.{name}").PARTS
    ]


def main() -> None:
    folder = os.environ.get("LOTFIT_TEST_DATA")
    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument(
        "names",
        nargs="*",
        help=f"by default {' '.join(SPEED)}; also {' '.join(ACCURACY)}. "
        "Choose a part of release, peers or calibration as in release:sample",
    )
    parser.add_argument(
        "--data",
        type=Path,
        default=folder and Path(folder) / "bigelow2016_trials.csv.gz",
        help="the paper's trials; by default those in LOTFIT_TEST_DATA, or else simulated ones",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {*SPEED, *ACCURACY, *_parts()}:
        parser.error(f"there is no benchmark {unknown.pop()!r}")
    logging.getLogger("lotfit").setLevel(logging.ERROR)
    for name in ("LOTFIT_DATABASE_URL", "LOTFIT_BROKER_URL"):
        os.environ.pop(name, None)
    print(f"{'Real' if arguments.data else 'Simulated'} data; {os.cpu_count()} cores of {processor()}.\n")
    print("| What | Measured | Target | Met |\n|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        workload = Workload.prepare(arguments.data, Path(scratch))
        for name in arguments.names or SPEED:
            module, *parts = name.split(":")
            for figure in import_module(f"benchmarks.{module}").run(workload, *parts):
                print(figure, flush=True)


if __name__ == "__main__":
    main()
