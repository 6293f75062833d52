import pytest
import torch
from torch import nn

from joyride.networks.sparse import Sparse, after_relu, sparse_if_faster


@pytest.mark.parametrize("bias", [-9.0, -1.5, -0.6, 1.0])
@pytest.mark.parametrize("shape", [(1, 5), (19, 32), (40, 333)])
def test_outputs_and_gradients_are_the_dense_layers(bias, shape):
    torch.manual_seed(0)
    layer, x = nn.Linear(shape[1], 21), (torch.randn(shape) + bias).requires_grad_()
    outputs = after_relu(layer, x.relu()), layer(x.relu())
    inputs = x, *layer.parameters()
    ours, theirs = ([y, *torch.autograd.grad(y.sin().sum(), inputs)] for y in outputs)
    torch.testing.assert_close(ours, theirs)


def test_only_a_matrix_of_mostly_zeros_is_made_sparse_and_it_keeps_a_nan():
    matrix = torch.eye(40)
    matrix[3, 35] = torch.nan
    sparse = sparse_if_faster(matrix)
    assert isinstance(sparse, Sparse)
    assert (sparse.T @ torch.ones(40, 1)).isnan().nonzero().tolist() == [[35, 0]]
    for dense in (matrix + 1, matrix.bfloat16()):
        assert sparse_if_faster(dense) is dense
