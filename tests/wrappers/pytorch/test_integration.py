"""What PyTorch's own machinery asks of every operator."""

import threading

import numpy as np
import pytest
import ragged3d_torch as r3
import torch
from cases import CASES, FIXED_SHAPE, arguments_of, as_list, assert_same_bits, inputs_on, with_gradients
from torch.autograd import forward_ad
from torch.utils._python_dispatch import TorchDispatchMode

every_case = pytest.mark.parametrize("case", CASES)


def run(case, inputs, with_grad=True):
    arguments = arguments_of(case, inputs, with_grad)
    return with_gradients(CASES[case](**arguments), arguments)


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = {}

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op.namespace == "ragged3d":
            self.calls[op, tuple(type(argument) for argument in args), *(of for of in args if isinstance(of, bool))] = (
                args
            )
        return op(*args, **(kwargs or {}))


@pytest.fixture
def filled_memory():
    """A map's block has bytes that nothing writes, and opcheck compares them all."""
    torch.use_deterministic_algorithms(True, warn_only=True)
    yield
    torch.use_deterministic_algorithms(False)


def test_opcheck_passes_for_every_operator(device, filled_memory):
    with Recorder() as recorder:
        for case in CASES:
            run(case, inputs_on(device), with_grad=False)
            run(case, inputs_on(device))
        torch.ops.ragged3d.report_bad_data(torch.empty(0, device=device))
    defined = {name for name in torch._C._dispatch_get_all_op_names() if name.startswith("ragged3d::")}
    assert {op.name() for op, *_ in recorder.calls} == defined
    for (op, *_), arguments in recorder.calls.items():
        is_gradient = op.name().endswith("_backward")

        def as_leaf(tensor, is_gradient=is_gradient):
            return tensor.detach().requires_grad_(tensor.requires_grad and not is_gradient)

        torch.library.opcheck(op, torch.utils._pytree.tree_map_only(torch.Tensor, as_leaf, arguments))


@every_case
def test_gradcheck_passes(device, case):
    arguments = arguments_of(case, inputs_on(device, torch.float64), with_grad=True)
    differentiable = [
        of.is_floating_point() and of.numel() > 0 and case != "three_nn" for of in as_list(CASES[case](**arguments))
    ]
    assert [of.requires_grad and of.numel() > 0 for of in as_list(CASES[case](**arguments))] == differentiable

    def finite_results(*tensors):
        results = zip(as_list(CASES[case](*tensors)), differentiable, strict=True)
        return [result.nan_to_num(posinf=0) for result, is_kept in results if is_kept]

    if any(differentiable):
        assert torch.autograd.gradcheck(finite_results, tuple(arguments.values()), fast_mode=device == "cuda")


@every_case
def test_asking_for_gradients_changes_no_result(device, case):
    plain = run(case, inputs_on(device), with_grad=False)
    assert_same_bits(run(case, inputs_on(device))[: len(plain)], plain)
    with torch.inference_mode():
        assert_same_bits(run(case, inputs_on(device), with_grad=False), plain)


def has_gradient(case):
    results = CASES[case](**arguments_of(case, inputs_on("cpu"), with_grad=True))
    return any(result.requires_grad for result in as_list(results))


@pytest.mark.parametrize("case", [case for case in CASES if has_gradient(case)])
def test_a_tangent_is_refused_rather_than_dropped(device, case):
    arguments = arguments_of(case, inputs_on(device), with_grad=True)
    with forward_ad.dual_level(), pytest.raises(RuntimeError, match="jvp is not implemented"):
        CASES[case](*(forward_ad.make_dual(of.detach(), of) if of.requires_grad else of for of in arguments.values()))


def test_an_index_of_points_that_have_moved_gives_no_gradient(device):
    x = inputs_on(device)
    index, before = r3.SpatialIndex(x["points"]), r3.knn(x["points"], x["queries"], 1)
    x["points"] += 1
    assert_same_bits(r3.knn(index, x["queries"], 1), before)
    for search in (r3.knn, r3.radius_search):
        with pytest.raises(ValueError, match="^points: they have changed"):
            search(index, x["queries"].requires_grad_(), 1)


def test_a_gradient_of_a_gradient_is_refused(device):
    arguments = arguments_of("group", inputs_on(device), with_grad=True)
    (gradient,) = torch.autograd.grad(
        r3.group(*arguments.values()).square().sum(), arguments["features"], create_graph=True
    )
    with pytest.raises(RuntimeError, match="group_backward is not implemented"):
        gradient.sum().backward()


@every_case
@pytest.mark.parametrize("layout", ["spaced", "wider", "transposed"])
def test_any_strides_give_the_same_results(device, case, layout):
    def relaid(tensor):
        if layout == "spaced":
            return torch.stack([tensor, tensor], -1)[..., 0]
        if layout == "wider":
            return torch.cat([tensor, tensor], -1)[..., tensor.shape[-1] :]
        return tensor.transpose(0, -1).contiguous().transpose(0, -1)

    arguments = arguments_of(case, inputs_on(device))
    assert_same_bits(CASES[case](*map(relaid, arguments.values())), CASES[case](**arguments))


@every_case
def test_autocast_takes_its_own_type_for_any_input(device, case):
    low = inputs_on(device, torch.bfloat16)
    exact = {name: of.float() if of.is_floating_point() else of for name, of in low.items()}
    with torch.autocast(device, torch.bfloat16):
        results = run(case, low | {"importance": exact["importance"]})
        plain = run(case, low | {"importance": exact["importance"]}, with_grad=False)
    assert_same_bits(results[: len(plain)], plain)
    if case != "rectified":
        torch.testing.assert_close(results, run(case, exact), check_dtype=False, rtol=0.03, atol=0.03)


def test_autocast_lowers_convolutions_on_cuda_alone(device):
    with torch.autocast(device, torch.float16):
        result, *gradients = run("submanifold", inputs_on(device))
        assert run("knn", inputs_on(device))[1].dtype == torch.float32
    assert result.dtype == (torch.float16 if device == "cuda" else torch.float32)
    assert {gradient.dtype for gradient in gradients} == {torch.float32}


@pytest.mark.parametrize(("backend", "with_grad"), [("inductor", False), ("aot_eager", True)])
def test_compile_takes_every_operator_in_one_graph(device, backend, with_grad):
    """Inductor would spend its time on the gradients that are made of PyTorch's own operators."""
    functions = list(CASES.values())

    def all_cases(given):
        return [function(*arguments.values()) for function, arguments in zip(functions, given, strict=True)]

    compiled = torch.compile(all_cases, fullgraph=True, backend=backend)
    for seed in range(2):
        given = [arguments_of(case, inputs_on(device, seed=seed), with_grad) for case in CASES]
        every_input = dict(enumerate(tensor for arguments in given for tensor in arguments.values()))
        actual, expected = (
            with_gradients(tuple(of for results in function(given) for of in as_list(results)), every_input)
            for function in (compiled, all_cases)
        )
        torch.testing.assert_close(actual, expected)


def test_inductor_trains_the_modules_with_dynamic_shapes(device):
    layers = torch.nn.Sequential(
        r3.nn.SubmanifoldConv(2, 4), r3.nn.SparseConv(4, 4, 2, 2, capacity=16), r3.nn.SparseConvTranspose(4, 2, 2, 2)
    ).to(device)

    def network(features, coords):
        return layers(r3.nn.SparseTensor(features, r3.nn.Sites(coords))).features

    compiled = torch.compile(network, fullgraph=True, dynamic=True)
    inputs = inputs_on(device)
    for rows in (24, 17):
        given = inputs["features"][:rows].clone(), inputs["coords"][:rows].clone()
        actual, expected = (
            with_gradients(function(*given), dict(layers.named_parameters())) for function in (compiled, network)
        )
        torch.testing.assert_close(actual, expected)


def test_subclasses_and_function_modes_see_the_operators(device):
    class Marked(torch.Tensor):
        pass

    class Listing(torch.overrides.TorchFunctionMode):
        seen = []

        def __torch_function__(self, function, types, args=(), kwargs=None):
            self.seen.append(function)
            return function(*args, **(kwargs or {}))

    points = inputs_on(device)["points"]
    assert type(r3.farthest_point_sample(points.as_subclass(Marked), 2)) is Marked
    with Listing():
        r3.farthest_point_sample(points, 2)
    assert Listing.seen == [torch.ops.ragged3d.farthest_point_sample.default]


@pytest.mark.parametrize(
    ("size", "cap"),
    [
        ([1, 1, 1], 2),
        (np.float32(1), 2),
        (np.ones(3), 2),
        (torch.Size([1, 1, 1]), np.int64(2)),
        ((1.0, np.float32(1), 1), torch.tensor(2)),
    ],
)
def test_numbers_may_have_any_type_that_pytorch_takes(device, size, cap):
    points = 3 * inputs_on(device)["points"]
    assert_same_bits(r3.hard_voxelize(points, size, None, cap), r3.hard_voxelize(points, 1.0, None, 2))


@pytest.mark.parametrize("samples", [2**64, 2.5, "2", None])
def test_what_is_no_count_is_refused(device, samples):
    with pytest.raises(RuntimeError, match="argument 'samples'"):
        r3.farthest_point_sample(inputs_on(device)["points"], samples)


def test_threads_change_no_result():
    points = torch.rand(20_000, 3)
    threads = torch.get_num_threads()
    results = []
    for count in (1, 3, threads):
        torch.set_num_threads(count)
        results.append([*r3.knn(points, points, 4), *r3.voxelize_mean(points, 0.05)])
    assert_same_bits(results[0], results[1])


def test_python_threads_may_call_at_once(device):
    results = {}
    workers = [
        threading.Thread(target=lambda case=case: results.update({case: run(case, inputs_on(device))}))
        for case in CASES
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        for worker in workers:
            step(worker)
    assert_same_bits(results, {case: run(case, inputs_on(device)) for case in CASES})


@every_case
def test_cuda_gives_the_results_of_the_cpu(gpu, case):
    torch.testing.assert_close(
        run(case, inputs_on(gpu)), run(case, inputs_on("cpu")), check_device=False, rtol=1e-5, atol=1e-5
    )


@pytest.mark.parametrize("case", FIXED_SHAPE)
def test_a_cuda_graph_replays_on_new_data(gpu, case):
    arguments = arguments_of(case, inputs_on(gpu), with_grad=True)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = with_gradients(CASES[case](**arguments), arguments)
    fresh = inputs_on(gpu, seed=1)
    for name, tensor in arguments.items():
        tensor.detach().copy_(fresh[name])
    graph.replay()
    assert_same_bits(results, run(case, fresh))


def test_calls_follow_the_current_stream(gpu):
    points = torch.zeros(5000, 3, device=gpu)
    final = torch.rand_like(points)
    expected = r3.knn(final, final, 4)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        points.copy_(final)
        found = r3.knn(points, points, 4)
    torch.cuda.synchronize()
    assert_same_bits(found, expected)


def test_scratch_comes_from_the_caching_allocator_and_goes_back(gpu):
    points = torch.rand(100_000, 3, device=gpu)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    r3.farthest_point_sample(points, 4)
    assert torch.cuda.max_memory_allocated() > before + points.nbytes
    assert torch.cuda.memory_allocated() == before
