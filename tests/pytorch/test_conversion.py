"""A converted model is still a model: its flags, its storage, resizing, compiling and exporting."""

import copy
import pickle

import pytest
import torch
from torch import nn
from torch.testing import assert_close
from transformers import AutoConfig, AutoModelForCausalLM

import rankstream
from rankstream.torch import StreamAdamW, stream_layers, unstream_layers

TOKENS = torch.arange(24).view(2, 12) % 17


def language_model(family, **settings):
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 1, "head_dim": 16}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2, "pad_token_id": 0}
    config = AutoConfig.for_model(family, vocab_size=90, **sizes, **heads, **settings)
    return AutoModelForCausalLM.from_config(config)


def train(model, steps=3):
    optimizer = StreamAdamW([p for p in model.named_parameters() if p[1].requires_grad])
    for _ in range(steps):
        model(TOKENS, labels=TOKENS).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    return optimizer


@pytest.mark.parametrize("family", ["llama", "gemma2"])
def test_a_tied_embedding_adds_to_its_heads_sketch(family, picker):
    twin = language_model(family, tie_word_embeddings=True).double()
    model = copy.deepcopy(twin)
    assert not stream_layers(model).skipped
    for clone in model, copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
        twin.zero_grad()
        for each in clone, twin:
            each(TOKENS, labels=TOKENS).loss.backward()
        head = clone.lm_head
        assert head.weight.grad is None
        assert_close(head.sketch_weight.grad, twin.lm_head.weight.grad @ picker(head))


@pytest.mark.parametrize("tied", [False, True])
def test_a_resized_head_trains(tied):
    model = language_model("llama", tie_word_embeddings=tied)
    stream_layers(model)
    model.resize_token_embeddings(100, mean_resizing=False)
    before = copy.deepcopy(model.state_dict())
    train(model)
    assert not any(value.equal(before[name]) for name, value in model.state_dict().items())
    assert (model.lm_head.weight - before["lm_head.weight"])[90:].abs().mean() > 1e-4
    assert "lm_head" in stream_layers(model).converted
    assert "lm_head.weight" in [row["name"] for row in train(model).report() if row["converted"]]


@pytest.mark.parametrize("how", ["flag", "list"])
@pytest.mark.parametrize("trained", [False, True])
def test_a_tied_weight_is_chosen_by_the_embeddings_name(how, trained):
    model = language_model("llama", tie_word_embeddings=True)
    stream_layers(model)
    before, chosen = model.lm_head.weight.detach().clone(), []
    for name, parameter in model.named_parameters():
        wanted = "norm" in name or ("embed" in name) == trained
        parameter.requires_grad = wanted or how == "list"
        chosen += [parameter] * wanted
    model(TOKENS, labels=TOKENS).loss.backward()
    StreamAdamW(chosen if how == "list" else model.parameters()).step()
    assert model.lm_head.weight.equal(before) != trained


def test_a_tied_weight_may_be_given_to_exact_adamw():
    twin = language_model("llama", tie_word_embeddings=True)
    model, other = copy.deepcopy(twin), copy.deepcopy(twin)
    for each in model, other:
        stream_layers(each)
    optimizers = [torch.optim.AdamW([each.lm_head.weight]) for each in (twin, other)]
    other(TOKENS, labels=TOKENS).loss.backward()
    with pytest.warns(rankstream.DataWarning, match="shares with an embedding is in AdamW"):
        optimizers[1].step()
    optimizers.append(StreamAdamW([model.lm_head.weight], dense=True))
    for each, optimizer in zip((twin, other, model), optimizers, strict=True):
        each(TOKENS, labels=TOKENS).loss.backward()
        optimizer.step()
        assert_close(each.lm_head.weight, twin.lm_head.weight, rtol=0, atol=1e-5)


def test_experts_get_low_rank_state_and_are_listed():
    model = language_model("mixtral", num_local_experts=4)
    assert (
        "gate_up_proj and down_proj" in stream_layers(model).skipped["model.layers.0.mlp.experts"]
    )
    rows = [row for row in train(model, 9).report() if len(row["shape"]) == 3]
    assert len(rows) == 2
    assert all(row["rank"] and row["bytes"] <= row["adamw_bytes"] / 4 for row in rows)


def test_trained_weights_say_so_and_their_flags_can_be_restored(converting):
    model, optimizer = converting.network()
    assert all(parameter.requires_grad for parameter in model.parameters())
    weight, before = model[0].weight, converting.weights(model)["0.weight"]
    flag, weight.requires_grad = weight.requires_grad, False
    assert converting.train(model, optimizer, [0])["0.weight"].equal(before)
    weight.requires_grad_(flag)
    assert not converting.train(model, optimizer, [1])["0.weight"].equal(before)


def test_a_weight_that_is_used_directly_trains_as_if_its_layer_were_called(converting):
    ends = []
    for direct in False, True:
        model, optimizer = converting.network(torch.float64)
        x = converting.batch(0)[0].double()
        model(x).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
        again = nn.functional.linear(x, model[0].weight, model[0].bias) if direct else model[0](x)
        (model(x).sum() + again.square().sum()).backward()
        optimizer.step()
        ends.append(converting.weights(model))
    assert_close(*ends, rtol=0, atol=1e-9)


def test_placeholders_have_no_storage_yet_can_be_written_to(converting):
    model, optimizer = converting.network(torch.float64)

    def storage():
        return [layer.sketch_weight.untyped_storage().nbytes() for layer in model[::2]]

    average = torch.optim.swa_utils.AveragedModel(model)
    assert storage() == [8, 8]
    for number in range(3):
        converting.train(model, optimizer, [number])
        assert storage() == [8, 8]
        average.update_parameters(model)
        vector = nn.utils.parameters_to_vector(model.parameters())
        with torch.no_grad():
            torch._foreach_mul_(list(model.parameters()), 1)
            for parameter in copy.deepcopy(model).parameters():
                torch.mul(parameter, 2, out=parameter)
    assert len(vector) == sum(parameter.numel() for parameter in model.parameters())
    assert 0 < (average.module[0].weight - model[0].weight).abs().max() < 0.05


def test_a_copy_by_data_parallel_names_the_cause(converting):
    model, _ = converting.network()
    replica = model[0]._replicate_for_data_parallel()
    vars(replica).update(model[0].named_parameters())
    with pytest.raises(RuntimeError, match=r"nn.DataParallel .* torchrun"):
        replica(converting.batch(0)[0])


def test_a_model_can_be_turned_back():
    plain = language_model("gemma2")
    model = copy.deepcopy(plain)
    done = stream_layers(model)
    train(model)
    assert unstream_layers(model) == list(done.converted)
    assert b"rankstream" not in pickle.dumps(model)
    plain.load_state_dict(model.state_dict())
    for each in model, plain:
        each(TOKENS, labels=TOKENS).loss.backward()
        torch.optim.SGD(each.parameters(), lr=0.1).step()
    assert_close(dict(model.named_parameters()), dict(plain.named_parameters()), rtol=0, atol=0)


def test_an_embedding_works_on_when_only_its_head_is_turned_back():
    model = language_model("llama", tie_word_embeddings=True)
    stream_layers(model)
    unstream_layers(model.lm_head)
    rows = {row["name"]: row for row in train(model).report()}
    assert not rows["model.embed_tokens.weight"]["converted"]


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.mixing = nn.Embedding(90, 32), nn.Linear(32, 32)
        self.head = nn.Linear(32, 90)
        self.head.weight = self.embedding.weight

    def forward(self, tokens):
        return self.head(self.mixing(self.embedding(tokens)).tanh())


@pytest.mark.parametrize("turned_back", [False, True])
def test_a_model_exports(turned_back, tmp_path):
    model = Tied()
    stream_layers(model)
    if turned_back:
        unstream_layers(model)
    torch.export.save(torch.export.export(model, (TOKENS,)), tmp_path / "model.pt2")
    assert_close(torch.export.load(tmp_path / "model.pt2").module()(TOKENS + 1), model(TOKENS + 1))


def test_one_graph_and_a_compiled_step_train_as_eager_ones_do(rig):
    ends = []
    for compiles in False, True:
        torch.manual_seed(0)
        torch.compiler.reset()
        model, optimizer = rig.adopt(Tied(), torch.float64)
        forward = torch.compile(model, fullgraph=True, backend="aot_eager", disable=not compiles)
        step = torch.compile(optimizer.step, backend="aot_eager", disable=not compiles)
        for number in range(12):
            with torch._dynamo.config.patch(error_on_recompile=True):
                forward((TOKENS * number % 90).to(rig.device)).sin().mean().backward()
                step()
            optimizer.zero_grad()
        ends.append(model.state_dict())
    assert_close(*ends, rtol=0, atol=1e-8)
