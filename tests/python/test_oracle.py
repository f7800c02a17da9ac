import io

import pytest
import residua
import torch

X = torch.linspace(-1, 1, 32)[:, None]


def make(base="soap", staged=False):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(1, 8), torch.nn.Tanh(), torch.nn.Linear(8, 1))

    def at_once(rows):
        x = 2 * torch.rand(rows, 1) - 1
        return model(x) + model(-x)

    def in_stages(rows, generator):
        x = 2 * torch.rand(rows, 1, generator=generator) - 1
        return lambda: [model(x) + model(-x)]

    constraints = in_stages if staged else at_once
    optimizer = residua.torch.Oracle(model.parameters(), constraints, base, 0.02, rows=32)
    return model, optimizer, torch.optim.lr_scheduler.StepLR(optimizer, 5, 0.5)


def advance(model, optimizer, schedule, steps):
    """The loss pulls towards an even function, and the constraint asks for an odd one."""
    corrected = 0
    for _ in range(steps):
        optimizer.zero_grad()
        (model(X) - X - X**2).square().mean().backward()
        optimizer.step()
        schedule.step()
        corrected += optimizer.corrected
    return corrected


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.parameters())


def test_without_a_correction_it_is_adam():
    model, *_ = make()
    plain, *_ = make()
    options = {"lr": 0.02, "base_options": {"b1": 0.9, "b2": 0.999, "eps": 1e-8}}
    ours = residua.torch.Oracle(model.parameters(), lambda: 0 * model(X), "adam", **options)
    theirs = torch.optim.Adam(plain.parameters(), lr=0.02)
    assert advance(model, ours, torch.optim.lr_scheduler.StepLR(ours, 3), 8) == 0
    theirs.corrected = False
    advance(plain, theirs, torch.optim.lr_scheduler.StepLR(theirs, 3), 8)
    torch.testing.assert_close(weights(model), weights(plain))


@pytest.mark.parametrize("base", ["sgd", "adam", "soap", "kron"])
def test_a_state_dict_carries_on_bit_for_bit(base):
    whole = make(base)
    advance(*whole, 7)
    torch.save([part.state_dict() for part in whole], file := io.BytesIO())
    before = torch.get_rng_state()
    assert advance(*whole, 25) > 0
    assert torch.equal(torch.get_rng_state(), before)
    resumed = make(base, staged=True)
    for part, state in zip(resumed, torch.load(io.BytesIO(file.getvalue())), strict=True):
        part.load_state_dict(state)
    advance(*resumed, 25)
    assert torch.equal(weights(resumed[0]), weights(whole[0]))


def test_faults_reach_the_caller_and_leave_the_model_alone():
    model, *_ = make()
    with pytest.raises(residua.InputError, match="soap"):
        residua.torch.Oracle(model.parameters(), lambda: X, base="sope")
    with pytest.raises(residua.InputError, match="one group"):
        residua.torch.Oracle([{"params": [each]} for each in model.parameters()], lambda: X)
    optimizer, before = residua.torch.Oracle(model.parameters(), lambda: 1 / 0), weights(model)
    model(X).sum().backward()
    with pytest.raises(ZeroDivisionError):
        optimizer.step()
    assert torch.equal(weights(model), before)


def test_what_it_would_ignore_is_refused():
    model, optimizer, _ = make()
    with pytest.raises(residua.InputError, match="weight_decay"):
        residua.torch.Oracle([{"params": model.parameters(), "weight_decay": 1}], lambda: X)
    model[0].requires_grad_(False)
    with pytest.raises(residua.InputError, match="frozen"):
        optimizer.step()
