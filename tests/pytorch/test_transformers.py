"""Hugging Face's GPT-2, small and with random weights, under its Trainer."""

import subprocess
import sys

import pytest
import torch
from torch.testing import assert_close
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

from rankstream.torch import StreamAdamW, stream_layers

TOKENS = (torch.arange(64)[:, None] + 3 * torch.arange(12)) % 50


def small_model(converts):
    torch.manual_seed(0)
    sizes = {"vocab_size": 50, "n_positions": 12, "n_embd": 48, "n_layer": 2, "n_head": 2}
    model = GPT2LMHeadModel(GPT2Config(**sizes, bos_token_id=0, eos_token_id=0))
    if converts:
        done = stream_layers(model)
        assert (len(done.converted), list(done.skipped)) == (10, ["transformer.wpe"])
    return model


def test_conversion_keeps_the_outputs_and_sketches_the_gradient(picker):
    model, twin = small_model(True).eval(), small_model(False).eval()
    ours, theirs = (each(TOKENS, labels=TOKENS) for each in (model, twin))
    assert torch.equal(ours.logits, theirs.logits)
    (ours.loss + theirs.loss).backward()
    layer = model.transformer.h[0].mlp.c_fc
    assert_close(
        layer.sketch_weight.grad, twin.transformer.h[0].mlp.c_fc.weight.grad.T @ picker(layer)
    )


@pytest.mark.filterwarnings("ignore:.*pin_memory")
@pytest.mark.parametrize("checkpointing", [False, True])
def test_a_trainer_resumes(rig, checkpointing, tmp_path):
    def train(folder, resume=None):
        model = small_model(rig.converts)
        if checkpointing:
            model.gradient_checkpointing_enable()
        arguments = TrainingArguments(
            tmp_path / folder,
            max_steps=14,
            save_steps=7,
            per_device_train_batch_size=4,
            gradient_accumulation_steps=2,
            warmup_steps=2,
            use_cpu=rig.device == "cpu",
            report_to=[],
            disable_tqdm=True,
        )
        rows = [{"input_ids": row, "labels": row} for row in TOKENS]
        choice = StreamAdamW, {"lr": 5e-3}
        trainer = Trainer(model, arguments, train_dataset=rows, optimizer_cls_and_kwargs=choice)
        trainer.train(resume)
        return model.cpu().eval()

    whole, start = train("whole"), small_model(False).eval()
    assert whole(TOKENS, labels=TOKENS).loss < start(TOKENS, labels=TOKENS).loss - 0.5
    assert not any(map(torch.equal, whole.state_dict().values(), start.state_dict().values()))
    resumed = train("resumed", str(tmp_path / "whole/checkpoint-7"))
    assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=1e-6)
    reloaded = GPT2LMHeadModel.from_pretrained(tmp_path / "whole/checkpoint-14")
    assert_close(reloaded.state_dict(), whole.state_dict(), rtol=0, atol=0)


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="Muon came with PyTorch 2.9.")
def test_the_gpu_benchmark_runs_every_side(root):
    command = [sys.executable, "-m", "benchmarks.pytorch.gpu", "cpu"]
    table = subprocess.run(command, cwd=root, capture_output=True, text=True, check=True).stdout
    rows = [line.split(" | ") for line in table.splitlines() if "tokens" in line]
    assert len(rows) == 21
    assert {"AdamW", "Adafactor", "Muon", "LoRA", "stream_layers"} < {row[1] for row in rows}
    assert all(float(row[3]) > 0 for row in rows)
