"""Compares the time and memory that `submit` expects of small studies with what they take."""

import tempfile

from program import print_row, residua, settings


def cell(problem, optimizer, method, *more):
    axes = (f"problem={problem}", f"train.optimizer={optimizer}", f"train.method={method}")
    return ["q1", *settings("seeds=[0]", "reference.solver=none", "train.fork=0", *axes, *more)]


def paper(*words):
    return [*cell(*words, "train.stop=8", "train.warmup=0"), "--scale", "paper"]


STUDIES = {
    "Allen-Cahn, Adam, paper scale": paper("allen-cahn", "adam", "native"),
    "Kuramoto-Sivashinsky, SOAP, ORACLE": paper("kuramoto-sivashinsky", "soap", "oracle"),
    "Gray-Scott, Kron": paper("gray-scott", "kron", "native"),
    "Cavity, Adam, ORACLE": paper("cavity", "adam", "oracle"),
    "Burgers, Adam, desk scale": cell("burgers", "adam", "native"),
    "KdV, SOAP, ORACLE": cell("kdv", "soap", "oracle", "train.steps=1500"),
    "Wave, Kron, ORACLE": cell("wave", "kron", "oracle", "train.steps=1500"),
    "FNOs for Burgers": ["demo-ranking", *settings("train.runs=2", "train.epochs=[5,10]")],
    "U-Nets of the paper's size": [
        "rank-two-field",
        "--scale",
        "paper",
        *settings("inputs={training=2,validation=1,evaluation=1}", "train={epochs=1,batch=2}"),
        *settings("two_field={frames=30,duration=1.45}"),
    ],
}


def main():
    print_row("study", "expected s", "taken", "ratio", "expected GB", "taken", "ratio")
    for name, words in STUDIES.items():
        with tempfile.TemporaryDirectory() as folder:
            planned = residua("submit", *words, "--out", folder, "--dry-run").result
            done = residua("run", *words, "--out", folder, "--threads", 1)
        seconds = (planned["core_seconds"], done.seconds)
        memory = (max(job["node_bytes"] for job in planned["jobs"]) / 1e9, done.peak_bytes / 1e9)
        print_row(name, *seconds, seconds[0] / seconds[1], *memory, memory[0] / memory[1])


main()
