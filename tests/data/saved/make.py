"""Writes the files of this folder, which tests/lib/io reads."""

import argparse
from collections import OrderedDict
from pathlib import Path
from unittest import mock

import numpy as np
import torch

HERE = Path(__file__).parent


def main() -> None:
    base = torch.arange(24.0).reshape(2, 3, 4)
    weights = OrderedDict(
        whole=base,
        strided=base[1].T[1::2],
        expanded=base[0, 0].expand(2, 4),
        negated=torch.complex(base, base).conj().imag,
        parameter=torch.nn.Parameter(base + 0),
        half=base.half(),
        brain=base.bfloat16(),
        double=base.double(),
        count=torch.tensor(-(2**40)),
        empty=torch.zeros(0, 3),
    )
    checkpoint = {
        "epoch": np.int64(300),
        "model_state_dict": OrderedDict((f"module.{k}", v) for k, v in weights.items()),
        "optimizer_state_dict": {"state": {0: {"step": torch.tensor(5.0)}}, "betas": (0.9, None)},
        "loss": np.float64(0.1),
        "options": argparse.Namespace(seed=2**70),
    }
    torch.save(checkpoint, HERE / "checkpoint.pt")
    torch.save(checkpoint, HERE / "legacy.pt", _use_new_zipfile_serialization=False)
    with mock.patch("torch.serialization.location_tag", return_value="cuda:1"):
        torch.save(checkpoint, HERE / "cuda-protocol-4.pt", pickle_protocol=4)
    layer = torch.nn.BatchNorm1d(3)
    torch.save(layer.state_dict(), HERE / "bare.pt")
    torch.save(layer, HERE / "whole.pt")
    np.savez_compressed(HERE / "arrays.npz", a=base.numpy(), b=np.float64(2.5))
    torch.serialization.set_crc32_options(False)
    torch.save(checkpoint, HERE / "no-checksums.pt")


if __name__ == "__main__":
    main()
