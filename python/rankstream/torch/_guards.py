"""Hooks on all optimizers and wrappers, so that none leaves a converted layer untrained."""

import functools
import weakref

from torch import Tensor, distributed, nn
from torch.nn.modules.module import register_module_module_registration_hook
from torch.optim import Optimizer
from torch.optim.optimizer import register_optimizer_step_pre_hook

from rankstream._errors import warn
from rankstream.torch._layers import ONLY_OURS, layers_by_parameter, retire_resized_layers
from rankstream.torch._optimizer import StreamAdamW
from rankstream.torch._parameters import StreamedWeight

ZERO = (
    "ZeroRedundancyOptimizer gives each parameter to one process, but every process must move the "
    "basis of the converted layer {}. Use StreamAdamW itself, under DistributedDataParallel or "
    "fully_shard, or leave out stream_layers."
)
TIED = (
    "The weight that {} shares with an embedding is in {}, so it misses this step and then trains "
    "unconverted. Give that head to `exclude`."
)


def _before_step(optimizer: Optimizer, *_: object) -> None:
    if not (layers := layers_by_parameter()):
        return
    held = {id(parameter) for group in optimizer.param_groups for parameter in group["params"]}
    ours = isinstance(optimizer, StreamAdamW)
    for key in held & layers.keys() if ours else ():
        layers[key]._claimed = True  # A copy of an optimizer has not said so yet.
    for key, layer in layers.items():
        if not layer.sketch_weight.requires_grad:
            continue
        is_zero = type(optimizer).__name__ == "ZeroRedundancyOptimizer"
        if key in held and layer._tied and not (ours or is_zero):
            if key == id(layer._parts()[0]):
                layer._retire()
                warn([TIED.format(layer._label, type(optimizer).__name__)])
        elif key in held and not ours:
            raise RuntimeError((ZERO if is_zero else ONLY_OURS).format(layer._label))
        if not layer._claimed and id(layer.bias) in held:
            warn(
                [
                    f"The bias of {layer._label} is trained, but no StreamAdamW has its "
                    "`sketch_weight`. Add that, or freeze the weight."
                ]
            )


def _average(group: "distributed.ProcessGroup", weight: Tensor) -> None:
    if weight.grad is not None and isinstance(weight, StreamedWeight):
        distributed.all_reduce(weight.grad.div_(group.size()), group=group)


def _before_wrapping(wrapper: nn.Module, name: str, model: nn.Module | None) -> None:
    """DistributedDataParallel would hold a whole gradient for each converted weight, and wait.

    So it is told to ignore them, and what it would have done for them is done here: they start as
    the first process's, and a gradient from using one directly is averaged.
    """
    if not isinstance(wrapper, nn.parallel.DistributedDataParallel) or name != "module":
        return
    assert model is not None
    retire_resized_layers()
    layers, group, weights = layers_by_parameter(), wrapper.process_group, {}
    for path, parameter in model.named_parameters(remove_duplicate=False):
        layer = layers.get(id(parameter))
        if layer and parameter is layer.weight and path not in wrapper.parameters_to_ignore:
            wrapper.parameters_to_ignore |= {path, f".{path}"}  # The second is for a root layer.
            weights[id(parameter)] = parameter
    for weight in weights.values():
        distributed.broadcast(weight.detach(), distributed.get_global_rank(group, 0), group)
        if weight.requires_grad:
            hook = weight.register_post_accumulate_grad_hook(functools.partial(_average, group))
            weakref.finalize(wrapper, hook.remove)


register_optimizer_step_pre_hook(_before_step)
register_module_module_registration_hook(_before_wrapping)
