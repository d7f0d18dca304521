import pytest
import ragged3d_torch as r3
import torch

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    torch.manual_seed(0)
    yield request.param
    r3.check(request.param)


@pytest.fixture(params=[pytest.param("cuda", marks=needs_gpu)])
def gpu(request):
    torch.manual_seed(0)
    yield request.param
    r3.check(request.param)
