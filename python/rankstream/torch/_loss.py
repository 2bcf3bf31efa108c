"""A causal language model's loss, without its whole logits."""

import threading
from typing import Any

from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

from rankstream._errors import InputError, warn
from rankstream.torch._logits import LazyLogits


class _Call(threading.local):
    """The model's call that this thread is in. DataParallel runs replicas in several."""

    waiting = False  # For the head.
    hidden: Tensor | None = None


_call = _Call()


def _withhold_input(head: nn.Module, args: tuple[Any, ...]) -> tuple[Any, ...] | None:
    """The head is called again for each chunk, so its other hooks must see no real tokens now."""
    if not _call.waiting or len(args) != 1:
        return None
    *others, _ = head._forward_hooks.items()
    for key in [key for key, hook in others if hook is _defer_output]:
        head._forward_hooks.move_to_end(key)  # type: ignore[attr-defined]
    _call.waiting, _call.hidden = False, args[0]
    return (args[0].detach().flatten(0, -2)[:0],)


def _defer_output(head: nn.Module, _: object, empty: Tensor) -> LazyLogits | None:
    hidden, _call.hidden = _call.hidden, None
    return None if hidden is None else LazyLogits(head, hidden, empty.detach())


def _hook_head(model: nn.Module) -> list[RemovableHandle]:
    owners = (module for module in model.modules() if hasattr(module, "get_output_embeddings"))
    owner: Any = next(owners, None)
    head = owner and owner.get_output_embeddings()
    if not isinstance(head, nn.Module):
        raise InputError(
            f"{type(model).__name__} has no head that get_output_embeddings() gives. Give a "
            "Hugging Face causal language model, as from AutoModelForCausalLM."
        )
    return [
        head.register_forward_pre_hook(_withhold_input, prepend=True),
        head.register_forward_hook(_defer_output),
    ]


def _end_call(output: Any) -> Any:
    missed, _call.waiting, _call.hidden = _call.waiting, False, None
    if missed and output is not None:
        warn(["The model did not call its head, so the loss is right but saves no memory."])
    if isinstance(output, tuple):
        return tuple(None if isinstance(part, LazyLogits) else part for part in output)
    if isinstance(output, dict) and any(isinstance(part, LazyLogits) for part in output.values()):
        return type(output)(
            **{key: part for key, part in output.items() if not isinstance(part, LazyLogits)}
        )
    return output


def causal_lm_loss(
    model: nn.Module, input_ids: Tensor | None = None, *, labels: Tensor, **inputs: Any
) -> Tensor:
    """`model(input_ids, labels=labels, ...).loss`, with the logits of only a few tokens at a time.

    The model is any of Hugging Face's causal language models. It may be converted, be peft's, or be
    in DistributedDataParallel. Other keywords, such as `attention_mask`, go to the model.

    >>> import torch, transformers
    >>> sizes = {"n_embd": 8, "n_layer": 1, "n_head": 1}
    >>> model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes)).eval()
    >>> tokens = torch.arange(12).view(2, 6)
    >>> loss = causal_lm_loss(model, tokens, labels=tokens)
    >>> torch.allclose(loss, model(tokens, labels=tokens).loss)
    True
    """
    hooks, output = _hook_head(model), None
    try:
        _call.waiting = True
        output = model(input_ids=input_ids, labels=labels, **{"use_cache": False} | inputs)
    finally:
        _end_call(output)
        for hook in hooks:
            hook.remove()
    loss: Tensor = output[0] if isinstance(output, tuple) else output.loss
    return loss


def _before_model(model: nn.Module, _: object, inputs: dict[str, Any]) -> None:
    if model.training and inputs.get("labels") is not None:
        _call.waiting = True


def _after_model(_: nn.Module, __: object, output: Any) -> Any:
    return _end_call(output)


class LossHooks(list[RemovableHandle]):
    def remove(self) -> None:  # type: ignore[override]
        """Gives the model its usual loss again."""
        for hook in self:
            hook.remove()


def use_causal_lm_loss(model: nn.Module) -> LossHooks:
    """Makes the model itself work as `causal_lm_loss` does, for loops such as `Trainer`'s.

    That holds for calls in training mode that give `labels=`, and their output has no `logits`.
    Evaluation and generation are unchanged. The result's `remove()` undoes it.

    >>> import torch, transformers
    >>> model = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_embd=8, n_layer=1, n_head=1))
    >>> hooks = use_causal_lm_loss(model)
    >>> tokens = torch.arange(12).view(2, 6)
    >>> model(tokens, labels=tokens).logits is None
    True
    """
    return LossHooks(
        [
            *_hook_head(model),
            model.register_forward_pre_hook(_before_model, with_kwargs=True),
            model.register_forward_hook(_after_model, always_call=True),
        ]
    )
