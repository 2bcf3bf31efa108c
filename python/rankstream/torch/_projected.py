"""A step for matrices whose whole gradients are known.

A gradient is turned so that its rows are short. Adam runs on their coordinates in a basis. What
lies outside the basis is applied at once, scaled by running second moments of its rows and columns.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from rankstream.torch import _algebra
from rankstream.torch._algebra import LONGEST_STEP, NEWS, ROUNDING, Rule, State, squares, tiny
from rankstream.torch._batches import Blocks, Held, Matrices, Span, Workspace, cut, joined, spans
from rankstream.torch._layout import Layout

# The remainder has no momentum to calm it where the loss is steep. That is mostly along the outputs
# that the step in the basis moves, so it gives up this share there.
DAMPING = 0.8
NAMES = "basis", "first", "second", "rows", "columns", "shares"


def image_of(gradients: Blocks, basis: Tensor, layout: Layout) -> Tensor:
    """G'G times the basis."""
    own = layout.columns.own(basis, 1)
    if layout.columns.axis is None:
        image = gradients.sums(lambda _, block: torch.bmm(block.mT, torch.bmm(block, own)))
        return layout.rows.total(image)
    inside = layout.columns.total(joined([torch.bmm(block, own) for _, block in gradients]))
    image = gradients.sums(lambda span, block: torch.bmm(block.mT, cut(inside, span)))
    return layout.columns.joined(image, 1)


def outside_variance(rows: Tensor, columns: Tensor, directions: Tensor) -> Tensor:
    """The remainder's second moment along each direction, for each row."""
    relative = columns / columns.mean(dim=-1, keepdim=True).clamp_min_(tiny(columns))
    return rows.unsqueeze(-1) * (relative.unsqueeze(-2) @ directions.square())


def _refresh(gradients: Blocks, held: Held, layout: Layout, rule: Rule) -> None:
    basis = held["basis"]
    earlier = layout.rows.total(held["second"].sum(dim=1, keepdim=True))
    earlier /= max(1 - rule.betas[1] ** (rule.step - 1), 1e-30)
    moved = _algebra.follow(
        basis, (basis * earlier).lerp_(image_of(gradients, basis, layout), NEWS)
    )
    turn = torch.bmm(basis.mT, moved)
    _algebra.turn_moments(held, turn)
    # The part of a direction that is new to the basis brings the remainder's variance with it.
    fresh = torch.baddbmm(moved, basis, turn, alpha=-1)
    held["second"] += outside_variance(held["rows"], held["columns"], fresh)
    held["basis"] = moved


def _both_ways(parts: list[tuple[Tensor, Tensor]], layout: Layout) -> tuple[Tensor, Tensor]:
    """From each block's sums across its columns and down its rows, those of whole matrices."""
    across, (first, *rest) = zip(*parts, strict=True)
    down = layout.columns.joined(layout.rows.total(sum(rest, first)), 2)
    return layout.columns.total(joined(list(across))), down


def _scaled(
    remainders: Blocks, inside: Tensor, live: Tensor, held: Held, layout: Layout, rule: Rule
) -> Blocks:
    sums = [(squares(block, 2), squares(block, 1)) for _, block in remainders]
    by_row, by_column = _both_ways(sums, layout)
    within = squares(inside, 2)
    total = layout.rows.total(within.sum(dim=1))
    _algebra.record_error(held["shares"], total, by_column.sum(dim=2))
    news, rows, columns = 1 - rule.betas[1], held["rows"].unsqueeze(2), held["columns"].unsqueeze(1)
    rows.lerp_(by_row.add_(within, alpha=ROUNDING**2).div_(layout.short), news)
    by_column.addcmul_(live, total.unsqueeze(2), value=ROUNDING**2 / layout.short)
    columns.lerp_(by_column.div_(layout.long), news)
    row_scale = rule.root(rows).reciprocal_()
    relative = columns / columns.mean(dim=2, keepdim=True).clamp_min_(tiny(columns))
    column_scale = layout.columns.own(relative.clamp_min_(1e-12).rsqrt_(), 2)
    return remainders.then(
        lambda span, block: (
            block.mul_(cut(row_scale, span)).mul_(column_scale).clamp_(-LONGEST_STEP, LONGEST_STEP)
        )
    )


def _damping(
    scaled: Blocks, along: Tensor, inverse: Tensor, layout: Layout
) -> tuple[Tensor, Tensor]:
    """C and s, such that s R + along C is R, damped on the columns of `along`.

    It keeps its inner product with R, so a low rate makes the same progress as without.
    """
    parts = [
        (torch.bmm(cut(along, span).mT, block), squares(block, 2).sum(dim=1, keepdim=True))
        for span, block in scaled
    ]
    overlap, whole = (layout.rows.total(sum(rest, one)) for one, *rest in zip(*parts, strict=True))
    right = torch.bmm(inverse, overlap)
    lost = layout.columns.total(overlap.mul_(right).sum(dim=(1, 2), keepdim=True))
    share = lost.div_(layout.columns.total(whole).clamp_min_(tiny(whole))).clamp_(0, 1)
    stretch = share.mul_(-DAMPING).add_(1).reciprocal_()
    return right.mul_(stretch * -DAMPING), stretch


@dataclass(frozen=True)
class Plan:
    """What the matrices of a batch have in common."""

    layout: Layout
    rule: Rule
    refreshes: bool
    masked: bool


def _step_stack(weights: Matrices, gradients: Matrices, held: Held, plan: Plan) -> None:
    layout, rule = plan.layout, plan.rule
    blocks = Blocks(gradients.spans(), gradients.load)
    if plan.refreshes:
        _refresh(blocks, held, layout, rule)
    own = layout.columns.own(held["basis"], 1)
    inside, touched = _both_ways([(torch.bmm(b, own), squares(b, 1)) for _, b in blocks], layout)
    # A column that has never had a gradient is left out of the basis, and so does not move.
    live = touched.add_(held["columns"].unsqueeze(1)).sign_()
    across = own.mT * layout.columns.own(live, 2)
    remainders = blocks.then(
        lambda span, block: block.baddbmm_(cut(inside, span), across, alpha=-1)
    )
    scaled = _scaled(remainders, inside, live, held, layout, rule)

    along = _algebra.adam_direction_(held, inside.clone(), rule)
    gram = layout.rows.total(torch.bmm(along.mT, along))
    root = _algebra.inverse_root(gram)
    right, stretch = _damping(scaled, along, _algebra.inverse(gram, root), layout)
    right.baddbmm_(_algebra.levelling(gram, root), across, alpha=1 / rule.seen(0))

    def update(span: Span, block: Tensor) -> Tensor:
        block.mul_(stretch).baddbmm_(cut(along, span), right)
        return block.mul_(gradients.load(span, slot=1).ne_(0)) if plan.masked else block

    for span, block in scaled.then(update):
        weights.descend(span, block, rule)
    held.store(rule.step, plan.refreshes)


def step(members: list[tuple[Tensor, Tensor, State]], plan: Plan, space: Workspace) -> None:
    """Each member is a parameter, its gradient and its state."""
    layout = plan.layout
    weights = [matrix for parameter, _, _ in members for matrix in layout.matrices(parameter)]
    gradients = [matrix for _, gradient, _ in members for matrix in layout.matrices(gradient)]
    states = [state for _, _, state in members]
    if layout.stacked:
        states = [
            dict(zip(NAMES, parts, strict=True))
            for state in states
            for parts in zip(*(state[name].unbind() for name in NAMES), strict=True)
        ]
    for span in spans(len(states), layout.long * layout.short, space.entries) if states else ():
        some = span or slice(None)
        stacks = (Matrices(each[some], layout.transposed, space) for each in (weights, gradients))
        _step_stack(next(stacks), next(stacks), Held(states[some], *NAMES), plan)
    if not layout.stacked:
        for (parameter, _, _), matrix in zip(members, weights, strict=True):
            layout.write_back(parameter, matrix)
