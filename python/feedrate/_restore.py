"""Puts a model, its optimiser and the random generators back after a tune."""

import contextlib
import copy
import random
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.utils.data import DataLoader, Dataset, Sampler

# Their own attributes mirror native state that cannot be put back.
_WRAPPERS = ("torch.distributed", "torch.nn.parallel", "torch._dynamo")
_SCALARS = (int, float, str, bytes)


def _on_host(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.detach().to("cpu", copy=True)
    if isinstance(value, dict):
        other = copy.copy(value)
        for key, part in value.items():
            other[key] = _on_host(part)
        return other
    return [_on_host(part) for part in value] if type(value) is list else copy.deepcopy(value)


def _holds_tensors(value: Any) -> bool:
    """As a moving average of weights does. Data sets, which are large, and loggers do not count."""
    if hasattr(type(value), "__getitem__") or isinstance(
        value, DataLoader | Dataset | ModuleType | type
    ):
        return False
    for part in vars(value).values():
        inner = (
            part.values()
            if isinstance(part, dict)
            else part
            if isinstance(part, list | tuple)
            else [part]
        )
        if isinstance(next(iter(inner), None), Tensor | nn.Module | Optimizer):
            return True
    return False


class Snapshot:
    """Restores in place, since load_state_dict leaves out gradients, modes and some buffers, and
    rounds an optimiser's state to its parameters' type."""

    def __init__(self) -> None:
        self._seen: dict[int, Any] = {}
        self._undo: list[Callable[[], object]] = []

    def add(self, value: Any, named: bool = False) -> None:
        """Plain objects are only looked into if the user `named` them, or they hold tensors."""
        if isinstance(value, _SCALARS) or value is None or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if isinstance(value, Tensor):
            self._add_tensor(value)
        elif isinstance(value, dict | list | tuple | set | deque):
            self._add_container(value, named)
        elif (numpy := sys.modules.get("numpy")) and type(value) is numpy.ndarray:
            if value.flags.writeable:
                self._undo.append(partial(numpy.copyto, value, value.copy()))
        elif not self._add_generator(value):
            self._add_object(value, named)

    def restore(self) -> None:
        """Every step is tried, even if one fails."""
        with contextlib.ExitStack() as stack:
            for undo in self._undo:
                stack.callback(undo)

    def _add_tensor(self, tensor: Tensor) -> None:
        if nn.parameter.is_lazy(tensor):
            raise ValueError("a lazy module cannot be put back; run it once before tuning")
        data, values, requires_grad = tensor.data, _on_host(tensor), tensor.requires_grad
        grad = _on_host(tensor.grad) if tensor.is_leaf else None

        def undo() -> None:
            # An expanded tensor cannot be written to, by the step either.
            if data.layout != torch.strided or data.is_contiguous() or 0 not in data.stride():
                with torch.inference_mode(data.is_inference()):
                    data.copy_(values)
            tensor.data = data
            if tensor.is_leaf:
                tensor.requires_grad_(requires_grad)
                tensor.grad = None if grad is None else grad.to(tensor.device)

        self._undo.append(undo)

    def _add_container(self, container: Any, named: bool) -> None:
        is_dict = isinstance(container, dict)
        parts = list(container.values() if is_dict else container)
        saved = dict(container) if is_dict else parts

        def refill() -> None:
            container.clear()
            (container.update if is_dict or isinstance(container, set) else container.extend)(saved)

        if not isinstance(container, tuple):
            self._undo.append(refill)
        for part in parts:
            self.add(part, named)

    def _add_generator(self, value: Any) -> bool:
        value = getattr(value, "bit_generator", value)
        for getter, setter in (("get_state", "set_state"), ("getstate", "setstate")):
            if callable(getattr(type(value), getter, None)) and hasattr(value, setter):
                state = getattr(value, getter)()
                self._undo.append(lambda: getattr(value, setter)(state))  # noqa: B023
                return True
        if (numpy := sys.modules.get("numpy.random")) and isinstance(value, numpy.BitGenerator):
            bits = value.state
            self._undo.append(lambda: setattr(value, "state", bits))
            return True
        return False

    def _add_object(self, value: Any, named: bool) -> None:
        if isinstance(value, nn.Module) and type(value).__module__.startswith(_WRAPPERS):
            training = value.training
            self._undo.append(lambda: setattr(value, "training", training))
            self.add((*value.children(), *value.parameters(), *value.buffers()))
            return
        known = isinstance(value, nn.Module | Optimizer | Sampler)
        stateful = hasattr(type(value), "state_dict") and hasattr(type(value), "load_state_dict")
        has_attributes = isinstance(getattr(value, "__dict__", None), dict)
        if has_attributes and (known or stateful or named or _holds_tensors(value)):
            self.add(vars(value))
        elif named and not stateful:
            raise TypeError(
                f"a {type(value).__name__} needs state_dict and load_state_dict to be restored"
            )
        if named and stateful and not known:
            state = _on_host(value.state_dict())
            self._undo.append(lambda: value.load_state_dict(state))


def _cuda_generators() -> Callable[[], object]:
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        states = torch.cuda.get_rng_state_all()
        return lambda: torch.cuda.set_rng_state_all(states)
    # If the step starts CUDA, its generators go back to the start of their seeds.
    return lambda: [each.manual_seed(each.initial_seed()) for each in torch.cuda.default_generators]


@contextlib.contextmanager
def restored(objects: Iterable[Any], also: Iterable[Any] = ()) -> Iterator[None]:
    """On leaving, puts back `objects`, the random generators, and what of `also` it can."""
    snapshot = Snapshot()
    for value in objects:
        snapshot.add(value, named=True)
    snapshot.add((*also, torch.default_generator))
    with contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        if numpy := sys.modules.get("numpy.random") or _numpy_random():
            stack.callback(numpy.set_state, numpy.get_state())
        stack.callback(_cuda_generators())
        stack.callback(snapshot.restore)
        # An optimiser that was left out is caught before it changes a weight.
        hook = register_optimizer_step_pre_hook(lambda optimizer, *_: snapshot.add(optimizer))
        stack.callback(hook.remove)
        yield


def _numpy_random() -> Any:
    """NumPy imports it on first use."""
    return sys.modules["numpy"].random if "numpy" in sys.modules else None


def to_restore(step: object, restore: Any) -> tuple[Any, ...]:
    """The objects that a `restore` argument names."""
    if step is not None and restore is None:
        raise ValueError(
            "step= would train the model, so it needs restore=(model, optimizer, ...) to put them "
            "back afterwards; give restore=() if the step changes nothing"
        )
    return (
        ()
        if restore is None
        else tuple(restore)
        if isinstance(restore, tuple | list)
        else (restore,)
    )
