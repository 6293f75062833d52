import copy

import torch

from joyride.learner.optimizer import ClippedAdam


def test_it_steps_as_torchs_adam_after_clipping_and_loads_its_state():
    torch.manual_seed(0)
    theirs, inputs = torch.nn.Linear(3, 2), torch.randn(6, 4, 3)
    reference = torch.optim.Adam(theirs.parameters(), 0.01, eps=1e-5)

    def their_step(x):
        reference.zero_grad()
        theirs(x).square().sum().backward()
        norm = torch.nn.utils.clip_grad_norm_(theirs.parameters(), 0.5)
        reference.step()
        return norm

    their_step(inputs[0])
    ours = copy.deepcopy(theirs)
    ours.zero_grad()
    optimizer = ClippedAdam(ours.parameters(), max_norm=0.5)
    optimizer.load(reference.state_dict()["state"])
    optimizer.rate.fill_(0.01)
    for x in inputs[1:]:
        ours(x).square().sum().backward()
        assert torch.isclose(optimizer.step(), their_step(x))
        assert torch.allclose(ours.weight, theirs.weight, atol=1e-6)
