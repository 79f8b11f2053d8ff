import pytest
import torch
from torch import nn
from transformers.models.hgnet_v2.modeling_hgnet_v2 import HGNetV2LearnableAffineBlock

from punnet.core.errors import PunnetError
from punnet.core.settings.deim import DeimParts, DeimRecipe
from punnet.core.settings.training import Recipe
from punnet.models.deim.dfine import pretrained_dfine, random_dfine
from punnet.models.deim.dilated_reparam import DilatedReparamConv
from punnet.models.deim.layers import ScalarAffine
from punnet.models.deim.mona import Mona
from punnet.models.deim.network import DeimCmfNet
from punnet.models.deim.ssfusion import TwoWayMixing
from punnet.training.detectors.deim.ablation import FULL, PLAIN, variants
from punnet.training.detectors.deim.loss import deim_loss

VARIANTS = {name: recipe.deim.parts for name, recipe in variants(Recipe()).items()}
VARIANTS["light"] = DeimRecipe(preset="light").parts


def count(network):
    return sum(parameter.numel() for parameter in network.parameters())


def unsettle(network):
    """Batch norms start as the identity, which would hide a mistake in folding them."""
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            for tensor in layer.weight, layer.bias, layer.running_mean, layer.running_var:
                nn.init.uniform_(tensor, 0.5, 1.5)
    return network.eval()


@pytest.mark.parametrize(
    ("variant", "fused", "unfused"),
    [
        (PLAIN, 3_733_105, 3_733_105),
        ("+U", 3_754_225, 3_783_793),
        ("+U+V", 3_757_679, 3_787_247),
        ("+U+V+W1", 4_054_687, 4_123_679),
        ("+U+V+W1+W2", 4_591_775, 4_660_767),
        ("+U+V+W1+W3", 4_397_583, 4_466_575),
        (FULL, 4_934_671, 5_003_663),
        ("light", 4_504_591, 4_573_583),
    ],
)
def test_parameters_of_each_variant(variant, fused, unfused):
    network = DeimCmfNet(random_dfine(3, "silu"), VARIANTS[variant])
    assert (count(network.fused()), count(network)) == (fused, unfused)


def test_five_branches_fuse_into_one_convolution():
    block, features = unsettle(DilatedReparamConv(6)), torch.randn(2, 6, 11, 13)
    torch.testing.assert_close(block.fused()(features), block(features))


def test_monas_one_filter_is_the_mean_of_its_three():
    mona, inner = Mona(8, 8), torch.randn(1, 8, 9, 7)
    torch.testing.assert_close(
        mona._mean_of_filters(inner), sum(f(inner) for f in mona.filters) / 3
    )


def test_two_way_mixing_reaches_the_far_corner_and_keeps_a_constant():
    mixing, spot = TwoWayMixing(2), torch.zeros(1, 2, 5, 7)
    spot[..., 0, 0] = 1
    assert (mixing(spot)[..., 0, 0] > mixing(spot)[..., 4, 6]).all()
    assert (mixing(spot) > 0).all()
    torch.testing.assert_close(mixing(torch.ones_like(spot)), torch.ones_like(spot))


def test_the_affine_block_is_hgnets():
    theirs, features = HGNetV2LearnableAffineBlock(2.0, -0.5), torch.randn(1, 2, 3, 3)
    torch.testing.assert_close(ScalarAffine(theirs.scale, theirs.bias)(features), theirs(features))


@torch.no_grad()
def test_pretrained_weights_survive_new_classes_and_the_wider_kernels(tmp_path):
    given, pictures = random_dfine(80, "relu"), torch.rand(2, 3, 256, 256)
    for layer in given.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1
    given.train()(pictures)
    given.save_pretrained(tmp_path)
    network = DeimCmfNet(pretrained_dfine(3, str(tmp_path)), VARIANTS["+U"]).eval()
    wanted = given.eval()(pictures).encoder_last_hidden_state
    torch.testing.assert_close(network.encode(pictures), wanted, atol=1e-3, rtol=1e-3)
    ours, theirs = (one.model.decoder.bbox_embed[2].layers[0].weight for one in (network, given))
    assert torch.equal(ours, theirs)
    assert network(pictures)[0].shape == (2, 300, 3)

    given.model.enc_output[0] = nn.Linear(3, 3)
    given.save_pretrained(tmp_path)
    for wrong in tmp_path, tmp_path / "absent":
        with pytest.raises(PunnetError, match="does not hold a D-FINE-N"):
            pretrained_dfine(3, str(wrong))


def test_gradients_reach_every_parameter_on_an_odd_grid_with_an_empty_picture():
    network = DeimCmfNet(random_dfine(3, "silu"), DeimParts()).train()
    targets = [
        {"boxes": torch.tensor([[0.5, 0.4, 0.2, 0.3]] * 2), "class_labels": torch.tensor([1, 3])},
        {"boxes": torch.empty(0, 4), "class_labels": torch.empty(0, dtype=torch.long)},
    ]
    maps = network.encode(torch.rand(2, 3, 288, 352))
    deim_loss(network, network.decode(maps, 30, targets), targets).backward()
    for name, parameter in network.named_parameters():
        assert not parameter.requires_grad or parameter.grad.isfinite().all(), name

    empty = targets[1:] * 2
    assert deim_loss(network, network.decode(maps, 30, empty), empty).isfinite()


def test_a_preset_gives_way_to_what_is_written():
    recipe = Recipe(deim={"preset": "paper", "batch": 8}).deim
    assert (recipe.optimiser, recipe.rate, recipe.passes, recipe.size) == ("sgd", 0.001, 200, 640)
    assert recipe.batch == 8
