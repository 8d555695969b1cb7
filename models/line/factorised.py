"""Fast factorised back-projection (Ulander, Hellsten and Stenstrom, 2003), along arcs.

Along an arc of constant range, the sum over a short subaperture changes slowly once the phase of
its centre is out. So it is made at a few angles, interpolated to those of a longer subaperture, and
given that phase back, and so on up to the image's columns. For each block of arcs, dynamic
programming chooses the stages that cost least.
"""

import numpy as np

from mmsar.models.arrays import BoolArray, Complex, IntArray, Real
from mmsar.models.kernels import f32, kernel
from mmsar.models.line.aperture import BLIND_M
from mmsar.models.line.arcs import IMAG, LANES, REAL, TAPS, add_element, lay_out, spread, tables_for
from mmsar.models.line.subapertures import (
    COUNT,
    DEPTH,
    FIRST,
    OUT,
    PARENT,
    SIZE,
    Band,
    Subapertures,
    rate,
)

# The most cycles from one step in angle or in sine to the next. In angle, few steps come near that.
_BAND, _SINE_BAND = 0.34, 0.305
# The time that an angle takes to be summed, interpolated to and laid out, and a stage's overhead.
_SUM, _SPREAD, _LAY_OUT, _STAGE = 1.0, 0.52, 0.2, 5.0
_FAR = 4.5  # half lengths of a straight track; beyond, even steps in sine take fewer angles
_FEWEST_STEPS = 9  # or the taps would reach so far past a sine of 1 that they meet the track


@kernel
def focus(
    profiles: IntArray,
    elements: Real,
    tree: Subapertures,
    band: Band,
    ranges: Real,
    tops: IntArray,
    sines: Real,
    weights: Real,
    image: Complex,
    first: int,
    stride: int,
) -> None:
    """Sum profiles[element, delay] into image[group, range, sine], every stride-th block.

    A block is the ranges from one of the tops to the next.
    """
    levels, columns = tree.links[:, DEPTH].max() + 2, len(sines)
    tables, scratch = tables_for(levels, columns), tables_for(1, 64)[0]
    # For the image and each open stage: its node, and where it is sampled.
    opened, sizes = np.empty(levels, np.int64), np.empty(levels, np.int64)
    angles, steps = np.empty((levels, columns), f32), np.empty(len(tree.links))
    costs, staged = np.empty((len(steps), levels)), np.empty((len(steps), levels), np.bool_)
    sizes[0] = columns
    for task in range(first, (len(tops) - 1) * len(image), stride):
        block, group = divmod(task, len(image))
        top, height, root = tops[block], tops[block + 1] - tops[block], tree.roots[group]
        width, near_m, far_m = -(-height // LANES) * LANES, np.inf, 0.0
        arcs = np.empty(width, f32)
        for arc in range(width):
            arcs[arc] = ranges[top + min(arc, height - 1)]
            near_m, far_m = min(near_m, arcs[arc]), max(far_m, arcs[arc])
        reach_m = tree.shapes[root, OUT] + tree.shapes[root, SIZE]
        by_sine = band.straight and near_m > _FAR * reach_m
        # Where an arc crosses a long rail, the sums need not be right within the blind zone.
        least_gap_m = 2 / 3 * BLIND_M if band.straight and near_m > 2 * BLIND_M else 1e-9
        end = root + 2 * tree.links[root, COUNT] - 1
        for node in range(root, end):
            cycles = rate(tree.shapes[node], band, near_m, far_m, least_gap_m, by_sine)
            steps[node] = (
                max(cycles * 2 / _SINE_BAND, _FEWEST_STEPS) if by_sine else cycles * np.pi / _BAND
            )
        _choose(tree.links, root, end, steps, columns, costs, staged)
        for k in range(columns):
            angles[0, k] = sines[k] if by_sine else np.arcsin(sines[k]) * (2 / np.pi)
        lay_out(tables[0], angles[0], columns, arcs, by_sine, tree.shapes[root], False)
        level = 0
        for node in range(root, end + 1):
            while level and node >= opened[level] + 2 * tree.links[opened[level], COUNT] - 1:
                shape, above = tree.shapes[opened[level]], angles[level - 1, : sizes[level - 1]]
                spread(
                    tables[level - 1 :], angles[level], above, width, weights, shape, band, scratch
                )
                level -= 1
            if node == end:
                break
            if staged[node, tree.links[opened[level], DEPTH] + 1 if level else 0]:
                low = high = angles[level, 0]
                for k in range(sizes[level]):
                    low, high = min(low, angles[level, k]), max(high, angles[level, k])
                size = int((high - low) * steps[node] / 2) + TAPS + 1
                if size <= columns:
                    level += 1
                    opened[level], sizes[level] = node, size
                    for k in range(size):
                        angles[level, k] = low + (k - (TAPS // 2 - 0.9)) * 2 / steps[node]
                    lay_out(
                        tables[level], angles[level], size, arcs, by_sine, tree.shapes[node], True
                    )
            if tree.links[node, COUNT] == 1:
                n = tree.order[tree.links[node, FIRST]]
                table, size, profile = tables[level], sizes[level] * width, profiles[n]
                add_element(table, size, profile, tree.antennas[n], elements[n], band, scratch)
        for arc in range(height):
            for k in range(columns):
                j = k * width + arc
                image[group, top + arc, k] = complex(tables[0, REAL, j], tables[0, IMAG, j])


@kernel
def _choose(
    links: IntArray, root: int, end: int, steps: Real, columns: int, costs: Real, staged: BoolArray
) -> None:
    """staged[node, depth + 1]: whether it gets its own angles, if its ancestor there has some."""
    for node in range(end - 1, root - 1, -1):
        depth, leaf = links[node, DEPTH], links[node, COUNT] == 1
        right = node if leaf else node + 2 * links[node + 1, COUNT]
        above, own = node, 0.0
        for level in range(depth + 1, -1, -1):
            size = steps[above] + TAPS + 2 if level else columns
            direct = _SUM * size if leaf else costs[node + 1, level] + costs[right, level]
            if level > depth:
                own = direct + _LAY_OUT * size + _STAGE
            else:
                staged[node, level] = own + _SPREAD * size < direct
                costs[node, level] = min(direct, own + _SPREAD * size)
            above = links[above, PARENT] if level else above
