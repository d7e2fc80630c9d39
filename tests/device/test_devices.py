"""Choosing devices, and the same run on simulated ones."""

import re
import subprocess

import pytest

from tests.support.runs import GRADIENT_FLAGS, assert_same_tensors, sim


@pytest.fixture
def flags(tagging):
    """Dropout is on. The batch follows from the devices asked for."""
    return tagging | {"global_batch_size": None, "per_device_train_batch_size": 2, "crf": True}


@pytest.fixture
def driver(build):
    def environment(gpus, **more):
        folder = build / "tests" / "mock_driver"
        return {
            "LD_LIBRARY_PATH": str(folder),
            "QUADRIGA_SIM_DEVICES": "",
            "MOCK_GPUS": gpus,
        } | more

    return environment


def listing(quadriga, env):
    words = [quadriga.program, "devices"]
    return subprocess.run(words, env=env, capture_output=True, text=True, check=True).stdout


def test_one_device_gives_the_losses_of_the_four_asked_for(quadriga, flags):
    flags |= {"nproc_per_node": 4, "test_file": flags["train_file"], "num_train_epochs": 4}
    four = quadriga("train", **flags, env=sim(4))
    assert "4 workers over Gloo: sim:0" in four.log
    assert "Asked for" not in four.log
    for count, found in [(1, "1 device"), (3, "3 devices"), (0, "1 device")]:
        fewer = quadriga("train", **flags, env=sim(count))
        assert fewer.log.count(f"Asked for 4 workers, with {found}:") == 1
        assert fewer.results["global_batch_size"] == 8
        assert fewer.history("loss") == pytest.approx(four.history("loss"), 1e-4)
        assert fewer.history("grad_norm") == pytest.approx(four.history("grad_norm"), 1e-4)
        assert fewer.predictions == four.predictions


@pytest.mark.parametrize("devices", ["sim:0", "sim:1,cpu", "cuda:1,cuda:1", "1,0"])
def test_gradients_are_those_of_the_cpu(quadriga, tagging, devices):
    flags = tagging | GRADIENT_FLAGS | {"crf": True}
    found = quadriga("train", **flags, devices=devices, env=sim(2)).gradients()
    assert_same_tensors(found, quadriga("train", **flags).gradients(), 1e-5)


def test_only_visible_devices_are_used(quadriga, flags):
    env = sim(4, CUDA_VISIBLE_DEVICES="1,3")
    run = quadriga("train", **flags, nproc_per_node=4, max_steps=1, env=env)
    assert "Asked for 4 workers, with 2 devices" in run.log
    assert run.results["global_batch_size"] == 8
    assert re.findall(r"SIM-\d", listing(quadriga, env)) == ["SIM-1", "SIM-3"]
    log = quadriga("train", 2, **flags, devices="1,3", env=env).log
    assert 'no device "3". Present: cpu, sim:0, sim:1' in log
    assert "numbered from 0" in log


@pytest.mark.parametrize(("setting", "used"), [("[1, 2]", ["sim:1", "sim:2"]), ("-1", [])])
def test_cuda_device_in_a_file(quadriga, flags, tmp_path, setting, used):
    (tmp_path / "run.yaml").write_text(f"cuda_device: {setting}\n")
    words = quadriga.words("train", **flags, max_steps=1, output_dir=tmp_path / "out")
    words.insert(2, tmp_path / "run.yaml")
    done = subprocess.run(words, env=sim(3), capture_output=True, text=True, check=True)
    assert re.findall(r"(sim:\d) \(", done.stderr) == used


def test_use_cpu_leaves_a_broken_driver_alone(quadriga, flags, driver):
    run = quadriga("train", **flags, no_cuda=True, env=driver("90", MOCK_INIT="803"))
    assert "1 worker: cpu" in run.log


@pytest.mark.parametrize(
    ("precision", "capability", "used"),
    [
        ("bf16", "80", "bf16"),
        ("fp16", "80", "fp16"),
        ("fp16", "70", "fp16"),
        ("bf16", "75", "fp32"),
    ],
)
def test_sixteen_bits_and_their_fallbacks(quadriga, tagging, precision, capability, used):
    flags = tagging | {"crf": True, "validation_file": tagging["train_file"]}
    expected = quadriga("train", **flags)
    run = quadriga(
        "train", **flags, **{precision: True}, env=sim(2, QUADRIGA_GPU_CAPABILITY=capability)
    )
    assert run.log.count(f", {used})") == 2
    assert run.log.count("has no bf16") == (used == "fp32")
    assert run.history("loss") == pytest.approx(expected.history("loss"), 1e-2)
    assert (run.history("loss") == pytest.approx(expected.history("loss"), 1e-5)) == (
        used == "fp32"
    )
    assert run.history("grad_norm")[0] == pytest.approx(expected.history("grad_norm")[0], 2e-2)
    assert run.results["eval_loss"] == pytest.approx(expected.results["eval_loss"], 1e-2)
    assert {str(tensor.dtype) for tensor in run.weights.values()} == {"torch.float32"}
    # Under fp16 the first factor overflows here, and that costs no step.
    assert (run.json("trainer_state.json")["loss_scale"] < 2**16) == (used == "fp16")
    assert run.results["train_skipped_steps"] == 0


def test_sixteen_bits_on_the_cpu_are_fp32_and_say_so(quadriga, tagging):
    run = quadriga("train", **tagging, fp16=True)
    assert "--fp16 has no effect on the CPU" in run.log
    assert run.history("loss") == quadriga("train", **tagging).history("loss")


def test_the_listing(quadriga, driver):
    cpu, old, turing, hopper = re.split(r"\n(?=\S)", listing(quadriga, driver("35 75 90")))
    assert re.search(r"^cpu .* GiB\n +fp32; \d+ usable core", cpu)
    assert "cannot be used" in old
    assert turing.startswith("cuda:1  Mock 75, 11.00 GiB")
    assert "GPU-a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1" in turing
    if "without CUDA" not in old:
        assert "fp32, fp16; compute capability 7.5;" in turing
        assert "fp32, fp16, bf16; compute capability 9.0, flash attention" in hopper


@pytest.mark.parametrize(
    ("gpus", "more", "cause"),
    [
        ("35", {}, r"cuda:0 \(Mock 35\) cannot be used: (it is sm_35|.* without CUDA)"),
        ("90", {"MOCK_VERSION": "11040"}, "its driver is for CUDA 11|without CUDA"),
        ("90", {"MOCK_INIT": "803"}, r"cuInit gives error 803 \(mock fault\)"),
        # The mock lists a card, and cannot run one.
        ("90", {}, r"cuda:0 \(Mock 90\) cannot be used: (CUDA error|.* without CUDA)"),
    ],
)
def test_an_unusable_gpu_is_named_before_loading(quadriga, flags, driver, gpus, more, cause):
    log = quadriga("train", 2, **flags, env=driver(gpus, **more)).log
    assert re.search(cause, log)
    assert "--devices cpu" in log
    assert "sentences" not in log


def test_a_driver_without_gpus_means_the_cpu(quadriga, flags, driver):
    assert "1 worker: cpu" in quadriga("train", **flags, env=driver("", MOCK_INIT="100")).log
