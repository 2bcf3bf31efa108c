"""causal_lm_loss against each model's own loss, on small models with random weights."""

import copy

import peft
import pytest
import torch
from torch.nn.functional import cross_entropy
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from transformers import AutoConfig, AutoModelForCausalLM, Trainer, TrainingArguments

import rankstream
from rankstream.torch import StreamAdamW, causal_lm_loss, stream_layers, use_causal_lm_loss

WORDS = 501
SIZES = {
    "vocab_size": WORDS,
    "hidden_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": 0,
}
GROUPED = {"intermediate_size": 48, "num_key_value_heads": 1, "head_dim": 16}
# Tied and untied heads, a bias, a soft cap, a scale, a router's loss, and unshifted labels.
FAMILIES = {
    "gpt2": {},
    "llama": GROUPED,
    "phi": GROUPED,
    "gemma2": GROUPED | {"final_logit_softcapping": 0.1},
    "granite": GROUPED | {"logits_scaling": 3.0},
    "mixtral": GROUPED | {"output_router_logits": True, "router_aux_loss_coef": 0.5},
    "bart": {"decoder_layers": 1, "decoder_attention_heads": 2, "decoder_ffn_dim": 48},
}


def make(family, device="cpu"):
    config = AutoConfig.for_model(family, **SIZES, **FAMILIES[family])
    return AutoModelForCausalLM.from_config(config).to(device).eval()


def batch(device="cpu"):
    tokens = torch.randint(3, WORDS, (3, 11), device=device)
    mask = torch.arange(11, device=device) < torch.tensor([[11], [4], [9]], device=device)
    return {"input_ids": tokens, "attention_mask": mask, "labels": tokens.masked_fill(~mask, -100)}


class Logits(TorchDispatchMode):
    """Notes the most tokens that any tensor had logits for."""

    most = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        for x in tree_leaves(result):
            if isinstance(x, torch.Tensor) and x.shape[-1:] == (WORDS,) and x.is_contiguous():
                self.most = max(self.most, x.numel() // WORDS)
        return result


def check(model, inputs, **tolerances):
    twin = copy.deepcopy(model)
    expected = twin(**inputs).loss
    (0.3 * expected).backward()
    with Logits() as watch:
        loss = causal_lm_loss(model, **inputs)
        (0.3 * loss).backward()
    assert 0 < watch.most <= 17
    assert_close(loss, expected, **tolerances)
    assert_close(*([p.grad for p in each.parameters()] for each in (model, twin)), **tolerances)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("kind", ["plain", "converted"])
def test_the_loss_and_its_gradients_are_the_models_own(device, family, kind):
    model = make(family, device)
    if kind == "converted":
        stream_layers(model)
    check(model, batch(device))


@pytest.mark.parametrize("targets", ["all-linear", ["q_proj", "lm_head"]])
def test_pefts_models_work(targets):
    config = peft.LoraConfig(task_type="CAUSAL_LM", target_modules=targets, init_lora_weights=False)
    check(peft.get_peft_model(make("llama"), config), batch())


def test_a_count_of_tokens_from_other_batches_is_the_divisor():
    check(make("llama"), batch() | {"num_items_in_batch": torch.tensor(100)})


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_autocast(device, dtype):
    with torch.autocast(device, dtype, cache_enabled=False):
        check(make("llama", device), batch(device), atol=3e-3, rtol=0.02)


def test_it_can_be_differentiated_twice_or_never():
    model, inputs = make("llama"), batch()
    loss = causal_lm_loss(model, **inputs)
    first, second = (
        torch.autograd.grad(loss, model.lm_head.weight, retain_graph=True) for _ in "12"
    )
    assert_close(first, second)
    with torch.no_grad():
        assert_close(causal_lm_loss(model, **inputs), loss.detach())
    assert model(**inputs).logits.shape == (3, 11, WORDS)


def test_a_loss_that_needs_all_the_logits_is_still_right_and_says_so():
    model, inputs = make("llama"), batch()
    model.loss_function = lambda logits, **_: logits.logsumexp(-1).square().mean()
    with pytest.warns(rankstream.DataWarning, match="applies logsumexp"):
        assert_close(causal_lm_loss(model, **inputs), model(**inputs).loss)
    with pytest.raises(rankstream.InputError, match="has no head"):
        causal_lm_loss(torch.nn.Linear(2, 2), **inputs)


@pytest.mark.filterwarnings("ignore:.*pin_memory")
def test_a_trainer_takes_the_same_steps_and_still_evaluates(tmp_path):
    rows = [{"input_ids": row, "labels": row} for row in torch.randint(3, WORDS, (24, 9))]
    usual = make("llama").double()
    chunked = copy.deepcopy(usual)
    use_causal_lm_loss(chunked)
    logits = []
    for model in usual, chunked:
        arguments = TrainingArguments(
            tmp_path,
            max_steps=3,
            per_device_train_batch_size=4,
            gradient_accumulation_steps=2,
            gradient_checkpointing=True,
            use_cpu=True,
            report_to=[],
            disable_tqdm=True,
        )
        trainer = Trainer(
            model,
            arguments,
            train_dataset=rows,
            optimizer_cls_and_kwargs=(StreamAdamW, {"lr": 1e-3, "dense": True}),
        )
        with Logits() as watch:
            trainer.train()
        assert watch.most == (36 if model is usual else 18)
        logits.append(trainer.predict(rows).predictions)
    assert_close(*logits, atol=1e-4, rtol=0)


@pytest.mark.parametrize("more", [{}, {"num_items_in_batch": torch.tensor(0)}])
def test_a_batch_without_labels_has_gradients_of_zero(more):
    model, inputs = make("llama"), batch()
    inputs["labels"].fill_(-100)
    causal_lm_loss(model, **inputs, **more).backward()
    assert not any(parameter.grad.any() for parameter in model.parameters())


@pytest.mark.parametrize(
    "change", [lambda z: z.mul_(8), lambda z: z.__setitem__((..., slice(9)), 3.0)]
)
def test_logits_may_be_changed_in_place(change):
    model, inputs = make("llama"), batch()

    def loss(logits, labels, early=False, **_):
        view = logits.view(-1, WORDS)
        change(logits)
        return cross_entropy(view if early else logits.view(-1, WORDS), labels.flatten())

    model.loss_function = loss
    with pytest.warns(rankstream.DataWarning, match="needs all of them"):
        assert_close(causal_lm_loss(model, **inputs), model(**inputs).loss)
    with pytest.warns(rankstream.DataWarning), pytest.raises(rankstream.InputError, match="view"):
        causal_lm_loss(model, **inputs, early=True)


def test_the_heads_hooks_apply_once():
    model, inputs = make("llama").train(), batch()
    model.lm_head.register_forward_pre_hook(lambda _, args: 8 * args[0])
    hooks = use_causal_lm_loss(model)
    model.lm_head.register_forward_hook(lambda _, __, output: 3 * output)
    ours = model(**inputs)
    hooks.remove()
    assert ours.logits is None
    assert_close(ours.loss, model(**inputs).loss)
