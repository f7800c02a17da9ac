"""Times one Adam step in residua, in PyTorch and perhaps in JAX, side by side.

All train the same network in float32 on the same causally weighted objective, and take turns step
by step. Each baseline first checks its gradient against residua's, on the same points.

On the second-order MLP, nested autograd needs only a third more matrix products than our three
channels do, which limits the gain. JAX's Taylor mode carries the value twice, for time and space.
"""

import argparse
import contextlib
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BASELINES = Path(__file__).parent / "baselines"
CASES = {
    "allen-cahn-mlp": ("allen-cahn", "mlp"),
    "allen-cahn-piratenet": ("allen-cahn", "piratenet"),
    "ks-mlp": ("kuramoto-sivashinsky", "mlp"),
    "ks-piratenet": ("kuramoto-sivashinsky", "piratenet"),
}
# residua asks malloc to keep what a step frees, so the baselines get the same.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(512 << 20)}
# At this rate many steps overshoot, and so trigger.
ORACLE = ["train.method=oracle", "train.fork=1", "train.warmup=0", "train.lr=0.01"]


class Program(contextlib.AbstractContextManager):
    """A process on the first `threads` cores that answers each line with a line of JSON."""

    def __init__(self, command, threads):
        cores = sorted(os.sched_getaffinity(0))[:threads]
        self.name = " ".join(map(str, command[:2]))
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | KEEP_MEMORY,
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
        )
        self.first = self.ask("step")

    def __exit__(self, *error):
        self.process.communicate()

    def ask(self, request):
        print(request, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            raise SystemExit(f"{self.name} stopped; if memory ran out, lower --points")
        time.sleep(0.25)  # Its idle threads spin for a while.
        return json.loads(answer)

    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024


class Case:
    def __init__(self, name, threads, options, folder):
        self.problem, self.kind = CASES[name]
        self.threads, self.options, self.folder = threads, options, folder
        # PyTorch's graph of fourth derivatives would not fit a small machine's memory.
        self.points = options.points // (1 if self.problem == "allen-cahn" else 4)
        self.words = [self.problem, options.device, str(threads), folder]

    def residua(self, *more):
        settings = [f"model.kind={self.kind}", f"model.width={self.options.width}"]
        settings += ["train.optimizer=adam", "train.method=native", f"train.batch={self.points}"]
        return Program(["bench_step", *self.words, *settings, *more], self.threads)

    def baselines(self):
        commands = {"PyTorch": [sys.executable, "-B", BASELINES / "torch_step.py"]}
        if self.options.jax:
            jax = [os.environ["RESIDUA_JAX_PYTHON"], "-B", BASELINES / "jax_step.py"]
            commands["JAX, Taylor"] = [*jax, "taylor"]
            if self.problem == "allen-cahn":
                commands["JAX, nested"] = [*jax, "nested"]
        for name, command in commands.items():
            yield name, Program([*command, *self.words], self.threads)

    def measure(self):
        """The entries of this case's column."""
        with contextlib.ExitStack() as stack:
            programs = {"residua": stack.enter_context(self.residua())}
            about = json.loads(Path(self.folder, "step.json").read_text())
            programs |= {name: stack.enter_context(each) for name, each in self.baselines()}
            baselines = list(programs)[1:]
            blas = stack.enter_context(self.residua("model.width=8"))
            oracle = self.problem == "allen-cahn" and stack.enter_context(self.residua(*ORACLE))

            times = {name: [] for name in programs}
            shares, costs = [], []
            for _ in range(self.options.rounds * self.options.steps):
                for name in reversed(programs):
                    times[name].append(programs[name].ask("step")["seconds"])
                ours, sgemm = times["residua"][-1], blas.ask("sgemm")
                shares.append(about["operations"] / ours / (sgemm["operations"] / sgemm["seconds"]))
                steps = (oracle.ask("step") for _ in range(20 if oracle else 0))
                if triggered := next((step for step in steps if step["triggered"]), None):
                    costs.append(triggered["seconds"] / ours)
            peaks = {name: program.peak_megabytes() for name, program in programs.items()}

        ms = {name: 1e3 * statistics.median(seconds) for name, seconds in times.items()}
        column = {"Points": self.points, "Instructions": about["instructions"]}
        column |= {f"{name}, ms": f"{median:.0f}" for name, median in ms.items()}
        column |= {f"{name} over residua": f"{ms[name] / ms['residua']:.2f}" for name in baselines}
        column["Share of LibTorch's sgemm rate"] = f"{statistics.median(shares):.0%}"
        if costs:
            column["Triggered ORACLE over native"] = f"{statistics.median(costs):.2f}"
        if self.options.device == "cpu":
            column |= {f"{name}, peak MB": f"{peak:.0f}" for name, peak in peaks.items()}
            if self.problem == "allen-cahn" and self.kind == "piratenet":
                with self.residua(f"train.batch={10 * self.points}") as larger:
                    column["residua at ten times the points"] = f"{larger.peak_megabytes():.0f}"
        worst = max(programs[name].first["difference"] for name in baselines)
        return column | {"Gradients differ by": f"{worst:.0e}"}


def processor():
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def print_table(title, columns):
    labels = dict.fromkeys(label for c in sorted(columns.values(), key=len)[::-1] for label in c)
    print(f"\n{title:<32}" + "".join(f"{name:>22}" for name in columns))
    for label in labels:
        print(f"{label:<32}" + "".join(f"{c.get(label, '-'):>22}" for c in columns.values()))
    sys.stdout.flush()


def main():
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--jax", action="store_true", help="add JAX, in an environment of 1 GB")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--width", type=int, default=256)
    parser.add_argument("--points", type=int, default=8192, help="a quarter as many for ks")
    parser.add_argument("--steps", type=int, default=5, help="per round")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    if options.jax and options.device != "cpu":
        parser.error("the JAX baseline runs on the CPU alone")

    print(f"{processor()}; Adam in float32 at width {options.width} on the {options.device}")
    for threads in options.threads:
        columns = {}
        for name in options.cases:
            print(f"{name} on {threads} thread(s)", file=sys.stderr)
            with tempfile.TemporaryDirectory() as folder:
                columns[name] = Case(name, threads, options, folder).measure()
        print_table(f"{threads} thread(s)", columns)


if __name__ == "__main__":
    main()
