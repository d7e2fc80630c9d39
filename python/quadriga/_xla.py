"""torch_xla as the loop sees it. device/lazy.h says what each method is for."""

import multiprocessing
import os
import threading
import time
from concurrent import futures
from multiprocessing import connection
from typing import Any

import torch

from quadriga._native import refusal

_MOST_DEVICES = 64  # of one process
_PATIENCE = 300  # seconds, for the workers of torch_xla.launch to reach the same call

# The first thread to reach a program compiles it, and the others find it. That saves their time,
# and on the CPU back end a sum joins only those who run the very same executable.
_COMPILING = threading.Lock()


class Xla:
    def __init__(self) -> None:
        # On the CPU back end each device holds one of these threads while it waits for a sum.
        os.environ.setdefault("XLA_THREAD_POOL_SIZE", str(_MOST_DEVICES))
        try:
            import torch_xla
            from torch_xla.core import xla_model
        except ImportError as error:
            raise refusal(
                f"XLA needs torch_xla, which cannot be imported: {error}",
                "Run: pip install 'torch==2.9.0' 'torch_xla[tpu]==2.9.0', and then in Quadriga's"
                " source folder: pip install '.[xla]'. It is built for the torch that it finds.",
            ) from error
        self.xla, self.model, self.core = torch_xla, xla_model, torch_xla._XLAC
        runtime = torch_xla.runtime
        if runtime.is_spmd() or runtime.process_count() > runtime.local_process_count():
            raise refusal(
                "torch_xla is in SPMD mode, or its devices are on several machines",
                "Use the devices of one machine, without XLA_USE_SPMD.",
            )
        # By default a TPU multiplies fp32 matrices in bf16.
        self.core._xla_set_mat_mul_precision("highest")

    def _real_name(self, device: str) -> str:
        return str(self.model.xla_real_devices([device])[0])

    def devices(self) -> list[dict[str, Any]]:
        names = self.model.get_xla_supported_devices()
        on_host = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") // len(names)
        if "PJRT_LOCAL_PROCESS_COUNT" in os.environ:
            names = [str(self.xla.device())]
        return [
            {
                "name": name,
                "uuid": self._real_name(name),
                "model": f"XLA on {self.model.xla_device_kind(name)}",
                "memory": self._memory(name).get("bytes_limit", on_host),
            }
            for name in names
        ]

    def _memory(self, device: str) -> dict[str, int]:
        """The CPU back end counts nothing."""
        if self.xla.runtime.device_type() == "CPU":
            return {}
        return dict(self.model.get_memory_info(torch.device(device)))

    def memory_use(self, device: str) -> dict[str, int]:
        memory = self._memory(device)
        return {"now": memory.get("bytes_used", 0), "peak": memory.get("peak_bytes_used", 0)}

    def open(self, device: str) -> None:
        self.core._xla_set_default_device(device)

    def seed(self, device: str, key: int) -> None:
        self.xla.manual_seed(key % 2**32, device)

    def run(self, device: str) -> None:
        """A marker may return only when its program has ended, which one with a sum cannot while
        the other workers wait for their turn. So a turn ends once the program has been found."""
        self.wait(device)
        with futures.ThreadPoolExecutor(1) as helper, _COMPILING:
            earlier = self._programs_found()
            marker = helper.submit(self._mark, device)
            while not futures.wait([marker], 1e-3).done and self._programs_found() == earlier:
                pass
        marker.result()

    def _programs_found(self) -> tuple[int | None, int]:
        in_cache = self.xla.runtime.get_num_cached_compilation_graph()
        return self.core._xla_counter_value("CachedCompile"), in_cache

    def _mark(self, device: str) -> None:
        self.open(device)
        try:
            self.xla.sync()
        except RuntimeError as error:
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            raise torch.OutOfMemoryError(str(error)) from error

    def wait(self, device: str) -> None:
        self.model.wait_device_ops([self._real_name(device)])

    def sum(self, tensors: list[torch.Tensor], uuids: list[str]) -> None:
        """Every device must be in some group, whether it has a worker or not."""
        ours = [int(uuid.partition(":")[2]) for uuid in uuids]
        idle = [[i] for i in range(self.xla.runtime.global_device_count()) if i not in ours]
        self.core._xla_all_reduce_inplace("sum", tensors, 1.0, [ours, *idle] if idle else [], True)
        # It holds the program's inputs. A marker would drop it with the GIL held, and on the CPU
        # back end wait there for a sum that the other workers then cannot join.
        self.core._set_all_reduce_token(str(tensors[0].device), None)

    def launched(self) -> dict[str, int]:
        """With debug_single_process there are no replicas, however many devices there are."""
        size = max(self.core._xla_get_replication_devices_count(), 1)
        return {"rank": self.xla.runtime.global_ordinal() if size > 1 else 0, "size": size}

    def from_first(self, text: str) -> str:
        """The workers are children of one process, and have its key.

        torch_xla's own rendezvous is a collective, which would not wait long for a late one.
        """
        place = self.launched()
        address = f"\0quadriga-{os.getppid()}"
        key = bytes(multiprocessing.current_process().authkey)
        if place["rank"] == 0:
            with connection.Listener(address, backlog=place["size"], authkey=key) as listener:
                listener._listener._socket.settimeout(_PATIENCE)  # type: ignore[attr-defined]
                for _ in range(place["size"] - 1):
                    try:
                        with listener.accept() as other:
                            other.send_bytes(text.encode())
                    except TimeoutError:
                        raise _absence() from None
            return text
        for _ in range(_PATIENCE * 20):
            try:
                with connection.Client(address, authkey=key) as first:
                    return first.recv_bytes().decode()
            except ConnectionRefusedError:
                time.sleep(1 / 20)
        raise _absence()


def _absence() -> Exception:
    return refusal(
        f"a worker of torch_xla.launch has not come to this call in {_PATIENCE} s",
        "Have every worker make the same calls of the trainer, and look for an earlier error.",
    )
