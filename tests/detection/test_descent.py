"""The NumPy gradients and optimiser, against PyTorch's."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from stillthere.detection.descent import AdamW, backward, forward
from stillthere.detection.samples import UNDECIDED, Samples
from stillthere.detection.training import LABEL_SMOOTHING, describer_slopes, finder_slopes


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@pytest.mark.parametrize("network", ["finder", "describer"])
def test_the_gradients_are_those_of_the_stated_loss(network):
    classes = np.resize([UNDECIDED, -1, 0, 1], 20)
    batch = Samples(noise(20, 7), classes, noise(20, 4), np.linspace(0, 1, 20, dtype=np.float32))
    width = 5 if network == "finder" else 4
    layers = [(noise(out, wide), noise(out)) for wide, out in ((7, 9), (9, 6), (6, width))]
    head, values = noise(3, 7), forward(layers, batch.features)

    arrays = [*(part for pair in layers for part in pair), head]
    tensors = [torch.tensor(each, requires_grad=True) for each in arrays]
    hidden = functional.linear(torch.tensor(batch.features), *tensors[:2]).relu()
    hidden = functional.linear(hidden, *tensors[2:4]).relu()
    outputs, weights = functional.linear(hidden, *tensors[4:6]), torch.tensor(batch.weights)
    errors = (outputs[:, -4:] - torch.tensor(batch.boxes)).abs().sum(dim=1) * weights
    if network == "finder":
        loss = functional.binary_cross_entropy_with_logits(outputs[:, 0], weights)
        loss += 2 * (errors * (weights > 0.1)).mean()
        by_outputs, by_hidden, by_head = finder_slopes(*values[-2:], batch)
    else:
        logits = functional.linear(hidden, tensors[6][:, :-1], tensors[6][:, -1])
        options = {"ignore_index": UNDECIDED + 1, "label_smoothing": LABEL_SMOOTHING}
        confusion = functional.cross_entropy(
            logits, torch.tensor(classes + 1), reduction="sum", **options
        )
        loss = confusion / len(batch) + 8 * errors.mean()
        by_outputs, by_hidden, by_head = describer_slopes(head, *values[-2:], batch)
    loss.backward()

    ours = [*backward(layers, values, by_outputs, by_hidden), *by_head]
    theirs = [each.grad.numpy() for each in tensors if each.grad is not None]
    for mine, wanted in zip(ours, theirs, strict=True):
        assert mine == pytest.approx(wanted, rel=1e-4, abs=1e-5)


def test_adamw_takes_pytorchs_steps():
    values, tensor = noise(5, 3), torch.tensor(noise(5, 3), requires_grad=True)
    ours, theirs = AdamW([values], 0.1), torch.optim.AdamW([tensor], 0.01, weight_decay=0.1)
    for gradient in noise(70, 5, 3):
        tensor.grad = torch.tensor(gradient)
        theirs.step()
        ours.step([gradient], 0.01)
    assert values == pytest.approx(tensor.detach().numpy(), abs=1e-5)
