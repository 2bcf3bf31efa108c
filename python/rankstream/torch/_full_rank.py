"""A step for matrices whose whole momentum takes about as much room as their highest rank.

Nesterov's momentum is scaled by running second moments of the rows and columns, and then levelled.
"""

import torch
from torch import Tensor

from rankstream.torch import _algebra
from rankstream.torch._algebra import LONGEST_STEP, Rule, State, squares, tiny
from rankstream.torch._batches import Blocks, Held, Matrices, Span, Workspace, cut, joined
from rankstream.torch._layout import Layout


def is_full_rank(state: State) -> bool:
    return "first" in state and "basis" not in state


def adopt(state: State, layout: Layout) -> None:
    """Turns a state of low rank into one of full rank, and keeps what its moments know."""
    # A column that has never had a gradient gets no momentum.
    basis = state.pop("basis") * state["columns"].sign().unsqueeze(1)
    second = state.pop("second").to(basis.dtype)
    state["first"] = (state["first"].to(basis.dtype) @ basis.T).to(_algebra.moment_type(basis))
    state["rows"] += second.sum(dim=1) / layout.short
    state["columns"] += basis.square() @ layout.rows.total(second.sum(dim=0)) / layout.long
    state["shares"].zero_()


def _scales(gradients: Blocks, states: list[State], layout: Layout, rule: Rule) -> list[Tensor]:
    """For the rows and for the columns. Their product stands for one over Adam's divisor."""
    held, news = Held(states, "rows", "columns"), 1 - rule.betas[1]
    across, down = zip(*((squares(b, 2), squares(b, 1)) for _, b in gradients), strict=True)
    rows = held["rows"].unsqueeze(2).lerp_(joined(list(across)).div_(layout.short), news)
    by_column = layout.rows.total(sum(down[1:], down[0])).div_(layout.long)
    columns = held["columns"].unsqueeze(1).lerp_(by_column, news)
    held.store(rule.step)
    relative = columns / columns.mean(dim=2, keepdim=True).clamp_min_(tiny(columns))
    row_scale, column_scale = rule.root(rows).reciprocal_(), relative.clamp_min_(1e-12).rsqrt_()
    # After an outlier, the product is far too low in every other row and column. So, as in
    # Adafactor, the scaled gradient's root mean square is kept to 1.
    by_row = joined([squares(block * column_scale, 2) for _, block in gradients])
    size = layout.rows.total(squares(by_row.sqrt_().mul_(row_scale), 1))
    return [
        row_scale.div_(size.div_(layout.long * layout.short).clamp_min_(1).sqrt_()),
        column_scale,
    ]


def _levelled(directions: Blocks, layout: Layout) -> Blocks:
    """With singular values near one another, and their norm as it was.

    Weak directions must be raised further than a Gram matrix resolves, so it is formed twice.
    """

    def gram_of(blocks: Blocks) -> Tensor:
        return layout.rows.total(blocks.sums(lambda _, block: torch.bmm(block.mT, block)))

    before = gram_of(directions)
    first = _algebra.inverse_root(before)
    halfway = directions.then(lambda _, block: torch.bmm(block, first))
    gram = gram_of(halfway)
    second = _algebra.inverse_root(gram)
    after = torch.bmm(gram, second).mul_(second).sum(dim=(1, 2)).clamp_min_(tiny(gram))
    second *= before.diagonal(dim1=1, dim2=2).sum(dim=1).div_(after).sqrt_().view(-1, 1, 1)
    return halfway.then(lambda _, block: torch.bmm(block, second))


def step(
    members: list[tuple[Tensor, Tensor, State]],
    layout: Layout,
    rule: Rule,
    masked: bool,
    space: Workspace,
) -> None:
    """Each member is a parameter, its gradient and its state."""
    matrices = [layout.matrices(parameter)[0] for parameter, _, _ in members]
    weights = Matrices(matrices, layout.transposed, space)
    given = Matrices([layout.matrices(g)[0] for _, g, _ in members], layout.transposed, space)
    states, news = [state for _, _, state in members], 1 - rule.betas[0]
    runs = given.spans(layout.short)
    gradients = Blocks(runs, lambda span: layout.columns.joined(given.load(span), 2))
    row_scale, column_scale = _scales(gradients, states, layout, rule)
    row_scale /= 1 - rule.betas[0] ** (rule.step + 1)
    for span, block in gradients:
        held = Held(states, "first", span=span)
        held["first"].lerp_(block, news)
        held.store(rule.step)

    def scaled(span: Span, block: Tensor) -> Tensor:
        block.lerp_(Held(states, "first", span=span)["first"], rule.betas[0])
        block.mul_(cut(row_scale, span)).mul_(column_scale)
        return block.clamp_(-LONGEST_STEP, LONGEST_STEP)

    for span, update in _levelled(gradients.then(scaled), layout):
        own = layout.columns.own(update, 2)
        weights.descend(span, own.mul_(given.load(span).ne_(0)) if masked else own, rule)
    for (parameter, _, _), matrix in zip(members, matrices, strict=True):
        layout.write_back(parameter, matrix)
