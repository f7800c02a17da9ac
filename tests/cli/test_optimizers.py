"""SOAP and Kron against their published rules, written out in NumPy."""

import json
import subprocess

import numpy as np
import pytest
from conftest import BIN


def our_steps(settings, shapes, gradients):
    request = {"settings": settings, "shapes": shapes, "gradients": gradients.tolist()}
    done = subprocess.run(
        BIN / "optimizer_steps", input=json.dumps(request), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def split(flat, shapes):
    ends = np.cumsum([np.prod(shape) for shape in shapes])[:-1]
    parts = np.split(np.asarray(flat), ends)
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def soap_steps(gradients):
    """For a matrix; a vector is a column that is never rotated."""
    rotates = gradients[0].ndim == 2
    first, *later = [g.reshape(len(g), -1) for g in gradients]
    left, right = 0.001 * first @ first.T, 0.001 * first.T @ first
    el, er = (np.linalg.eigh(c)[1][:, ::-1] if rotates else np.eye(len(c)) for c in (left, right))
    m = v = np.zeros_like(first)
    yield m
    for k, g in enumerate(later, 1):
        m = 0.9 * m + 0.1 * g
        v = 0.999 * v + 0.001 * (el.T @ g @ er) ** 2
        h = np.sqrt(1 - 0.999**k) / (1 - 0.9**k)
        yield -h * el @ (el.T @ m @ er / (np.sqrt(v) + 1e-8)) @ er.T
        left, right = 0.999 * left + 0.001 * g @ g.T, 0.999 * right + 0.001 * g.T @ g
        if rotates and k % 2 == 0:
            rows = np.argsort(-np.diag(el.T @ left @ el))
            columns = np.argsort(-np.diag(er.T @ right @ er))
            v = v[rows][:, columns]
            el, er = np.linalg.qr(left @ el[:, rows])[0], np.linalg.qr(right @ er[:, columns])[0]


def test_soap_across_refreshes():
    # No side exceeds the other by more than one, so every eigenvector is determined.
    shapes = [[4, 4], [5], [3, 4]]
    gradients = np.random.default_rng(0).normal(size=(40, 33))
    ours = our_steps({"train": {"optimizer": "soap"}}, shapes, gradients)
    by_tensor = zip(*(split(g, shapes) for g in gradients), strict=True)
    for found, *expected in zip(ours, *map(soap_steps, by_tensor), strict=True):
        np.testing.assert_allclose(found["step"], np.concatenate(expected, None), atol=1e-9)


def refit_factor(q, aa, bb, diagonal):
    if diagonal:
        return q - 0.1 * q * np.diag(aa - bb) / np.diag(aa + bb).max()
    s = aa + bb
    y = s @ s[:, np.linalg.norm(s, axis=0).argmax()]
    return q - 0.1 * np.triu(aa - bb) @ q * np.linalg.norm(y) / np.linalg.norm(s @ y)


class KronTensor:
    def __init__(self, shape):
        self.is_matrix = len(shape) == 2
        self.q1, self.q2 = np.eye(shape[0]), np.eye(shape[1] if self.is_matrix else 1)

    def refit(self, mh, z, rebalances):
        if rebalances and self.is_matrix:
            top1, top2 = abs(self.q1).max(), abs(self.q2).max()
            mean = np.sqrt(top1 * top2)
            self.q1, self.q2 = self.q1 * mean / top1, self.q2 * mean / top2
        mh, z = mh.reshape(len(mh), -1), z.reshape(len(z), -1)
        a = self.q1 @ (mh + 3.4527e-4 * abs(mh).mean() * z) @ self.q2.T
        b = np.linalg.inv(self.q1).T @ z @ np.linalg.inv(self.q2)
        self.q1 = refit_factor(self.q1, a @ a.T, b @ b.T, not self.is_matrix)
        if self.is_matrix:
            self.q2 = refit_factor(self.q2, a.T @ a, b.T @ b, len(self.q2) == 1)

    def precondition(self, mh):
        return (self.q1.T @ self.q1 @ mh.reshape(len(mh), -1) @ self.q2.T @ self.q2).ravel()


@pytest.mark.parametrize("clip", ["rms", "elementwise"])
def test_kron_until_refits_grow_rare(clip):
    shapes = [[3, 5], [5], [5, 1]]
    gradients = np.random.default_rng(1).normal(size=(1300, 25)) * np.linspace(0.1, 3, 25)
    ours = our_steps({"train": {"optimizer": "kron"}, "kron": {"clip": clip}}, shapes, gradients)
    tensors = [KronTensor(shape) for shape in shapes]
    m, count, rebalanced = 0, 0, 0
    for k, (g, found) in enumerate(zip(gradients, ours, strict=True), 1):
        m = 0.9 * m + 0.1 * g
        parts = split(m / (1 - 0.9**k), shapes)
        count += 1
        if count >= 1 / np.clip(np.exp(-0.001 * (k - 500)), 0.03, 1):
            count = 0
            rebalanced += found["uniform"] < 0.01
            for tensor, mh, z in zip(tensors, parts, split(found["normal"], shapes), strict=True):
                tensor.refit(mh, z, found["uniform"] < 0.01)
        p = [tensor.precondition(mh) for tensor, mh in zip(tensors, parts, strict=True)]
        if clip == "rms":
            p = np.concatenate([x / max(1, np.sqrt(np.mean(x**2)) / 1.1) for x in p])
        else:
            p = np.concatenate(p)
            p = np.clip(p * 5 / max(5, np.linalg.norm(p)), -1, 1)
        np.testing.assert_allclose(found["step"], -p, atol=1e-9, err_msg=f"step {k}")
    assert rebalanced > 0
