"""The padding-free loop under torchrun, spread over CPU workers as --strategy says."""

import resource
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
import transformers
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.nn.parallel import DistributedDataParallel
from torch.optim import AdamW
from torch.utils.data import DataLoader, DistributedSampler

from bench.peers.padding_free import (
    Batch,
    Step,
    adamw_settings,
    plain_step,
    remove_padding,
    train,
    write_json,
)
from bench.peers.setup import Setup


def ddp(model: Any, args: Any, optimizer: Callable[..., torch.optim.Optimizer] = AdamW) -> Step:
    model = DistributedDataParallel(model, gradient_as_bucket_view=True)
    return plain_step(model, optimizer(model.parameters(), **adamw_settings(args)), args)


def fsdp(model: Any, args: Any, reshard: bool) -> Step:
    mesh = init_device_mesh("cpu", (dist.get_world_size(),))
    layers = next(part for part in model.modules() if isinstance(part, torch.nn.ModuleList))
    for part in (model.base_model.embeddings, *layers, model):
        fully_shard(part, mesh=mesh, reshard_after_forward=reshard)
    return plain_step(model, AdamW(model.parameters(), **adamw_settings(args)), args)


def deepspeed_zero(model: Any, args: Any, stage: int) -> Step:
    import deepspeed  # no dependency of the project

    # Otherwise it compiles an extension at the start, for an all-reduce that only inference uses.
    deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
    optimizer = AdamW(model.parameters(), **adamw_settings(args))
    engine, *_ = deepspeed.initialize(
        model=model,
        optimizer=optimizer,
        lr_scheduler=transformers.get_linear_schedule_with_warmup(optimizer, 0, args.max_steps),
        config={
            "train_micro_batch_size_per_gpu": args.per_device_train_batch_size,
            "gradient_clipping": args.max_grad_norm,
            "zero_optimization": {"stage": stage},
        },
    )

    def step(batch: Batch) -> tuple[float, int]:
        loss = engine(**batch).loss
        engine.backward(loss)
        engine.step()
        return loss.item(), sum(batch["lengths"])

    return step


STRATEGIES: dict[str | None, Callable[[Any, Any], Step]] = {
    "ddp": ddp,
    "ddp-zero": partial(ddp, optimizer=partial(ZeroRedundancyOptimizer, optimizer_class=AdamW)),
    "fsdp-keep": partial(fsdp, reshard=False),
    "fsdp": partial(fsdp, reshard=True),
    **{f"deepspeed{stage}": partial(deepspeed_zero, stage=stage) for stage in (1, 2, 3)},
}


def gathered(number: float) -> list[float]:
    """Each worker's, by rank."""
    numbers = torch.zeros(dist.get_world_size(), dtype=torch.float64)
    numbers[dist.get_rank()] = number
    dist.all_reduce(numbers)
    return numbers.tolist()


def main() -> None:
    setup = Setup()  # its arguments join the process group
    args = setup.args
    examples: Any = setup.train
    batches = DataLoader(
        examples,
        args.per_device_train_batch_size,
        sampler=DistributedSampler(examples),
        collate_fn=remove_padding(setup),
    )
    own_step = STRATEGIES[setup.inputs.strategy](setup.model.train(), args)

    def step(batch: Batch) -> tuple[float, int]:
        losses, tokens = map(gathered, own_step(batch))
        return sum(losses) / len(losses), int(sum(tokens))

    # The same dropout under each strategy, so that their losses can be compared.
    torch.manual_seed(args.seed + dist.get_rank())
    state = train(step, batches, args.max_steps)
    peaks = gathered(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)
    if dist.get_rank() == 0:
        devices = [{"device": "cpu", "peak_bytes": peak} for peak in peaks]
        results = {"peak_memory_bytes": sum(peaks), "device_memory": devices}
        write_json(Path(args.output_dir) / "trainer_state.json", state)
        write_json(Path(args.output_dir) / "all_results.json", results)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
