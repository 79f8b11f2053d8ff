import pytest
import torch

from punnet.models.egsa import EGSA


def attention(structure, edges):
    egsa = EGSA()
    weight = torch.tensor([structure, edges]).view(1, 2, 1, 1)
    egsa.mix.load_state_dict({"weight": weight, "bias": torch.zeros(1)})
    return egsa


def test_it_has_three_parameters():
    assert sum(parameter.numel() for parameter in EGSA().parameters()) == 3


@pytest.mark.parametrize(
    ("structure", "edges", "logits"), [(0.0, 2.0, [0, 2, 2, 0]), (1.0, 0.0, [2, 2, 4, 4])]
)
def test_a_step_edge_by_hand(structure, edges, logits):
    features = torch.tensor([[1.0, 1, 3, 3], [3, 3, 5, 5]]).view(1, 2, 1, 4).expand(1, 2, 3, 4)
    expected = features * torch.tensor(logits).sigmoid()
    assert torch.allclose(attention(structure, edges)(features), expected, atol=1e-4)


def test_edges_are_scaled_for_each_sample_alone():
    features = torch.rand(1, 4, 6, 6, generator=torch.Generator().manual_seed(0))
    egsa = attention(0.0, 2.0)
    assert torch.allclose(egsa(torch.cat([features, 50 * features]))[:1], egsa(features))


def test_flat_features_give_finite_gradients():
    features = torch.ones(1, 2, 4, 4, requires_grad=True)
    attention(1.0, 1.0)(features).sum().backward()
    assert features.grad.isfinite().all()
